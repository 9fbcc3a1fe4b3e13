"""Gradients of NumPy code. It imports `_fuse`, `ops` and the layers above them, and knows nothing of graphs.

A `Tracer` runs ops at once on queued arrays and notes them on a `Tape`, whose backward walk calls their `do_diff`.
`numpy_calls` writes NumPy's functions in those ops. The tape is dropped before the queue is flushed, which lets the
forward and backward passes fuse.

The tape holds values that never change. `snapshots` makes that true of the user's arrays, `views` and `parts` let
traced code write all the same, and `retention` drops the values that no rule will read.
"""

from .composite import CompositeOp
from .gradient import grad, pull_back, value_and_grad
from .lost_gradient import LostGradientError

__all__ = ["LostGradientError", "grad", "value_and_grad"]

CompositeOp._pull_back = pull_back
