"""Graphs, gradients and training. May import from ops and every layer above it.

Two kinds of symbol record the same op classes. An `SDVariable` adds them to a `SameDiff` graph, which a `Schedule`
runs later. A `Tracer` runs them at once on queued arrays and notes them on a `Tape`, whose backward walk calls their
`do_diff`. A graph is differentiated by running its schedule on tracers, so there is one walk and it always sees
real shapes. The tape is dropped before the queue is flushed, which lets the forward and backward passes fuse.

The tape holds values that never change. `snapshots` makes that true of the user's arrays, `views` and `parts` let
traced code write all the same, and `retention` drops the values that no rule will read.
"""

from .._autodiff.gradient import grad, value_and_grad
from .._autodiff.lost_gradient import LostGradientError
from .graph import SameDiff
from .training import History
from .updaters import Adam, Sgd
from .variable import SDVariable

__all__ = ["Adam", "History", "LostGradientError", "SDVariable", "SameDiff", "Sgd", "grad", "value_and_grad"]
