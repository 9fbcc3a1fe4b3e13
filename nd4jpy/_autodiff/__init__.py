"""Gradients of NumPy code. It imports `_fuse`, `ops` and the layers above them, and knows nothing of graphs.

A `Tracer` runs ops at once, on queued arrays or on small plain ones, and the compiled `core` notes them on a `Tape`,
whose backward walk uses the ops' own `do_diff`. `numpy_calls` writes NumPy's and SciPy's functions in those ops, and
`recording` turns both into programs that skip their Python next time. The tape is dropped before the queue is flushed,
which lets the forward and backward passes fuse.

The function's twins hand their work on tracers to `followed`, and `hosting` lets plain arrays hold traced values.
`compiled` guards the calls that cannot be followed.
`gradient`, `derivatives`, `custom` and `checking` are the public faces.
"""

from . import compiled, core, followed, hosting, labels, operations, recording, views
from .checking import check_grad
from .composite import CompositeOp
from .custom import checkpoint, custom_vjp
from .derivatives import hessian, jacobian, jvp, vjp
from .gradient import grad, pull_back, value_and_grad
from .lost_gradient import LostGradientError
from .tracer import Tracer

__all__ = [
    "LostGradientError", "check_grad", "checkpoint", "custom_vjp", "grad", "hessian", "jacobian", "jvp",
    "value_and_grad", "vjp",
]  # fmt: skip

CompositeOp._pull_back = pull_back
core.connect(
    Tracer, operations=operations, recording=recording, views=views, labels=labels, hosting=hosting, followed=followed,
    compiled=compiled,
)  # fmt: skip
