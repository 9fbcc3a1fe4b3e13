"""The executioner as ND4J's users know it: a handle on this thread's queue."""

from __future__ import annotations

from typing import Any

from .. import _executioner as engine
from .._executioner.grid import GridDescriptor, queued_grid
from ._core.op import Op
from ._core.operands import Axes

__all__ = ["get_executioner"]


class OpExecutioner:
    """Runs op objects. Each thread has its own queue, which operators and NumPy calls on NDArrays share."""

    def exec(self, op: Op, dimensions: Axes = None) -> Any:
        """Queue `op`, along `dimensions` if given, and return its output. Reading the output runs it."""
        if not isinstance(op, Op):
            raise TypeError(f"exec takes an op object, such as nd.ops.Exp(x), not {op!r}")
        if dimensions is not None:
            op._set_dimensions(dimensions)
        return op.exec()

    @property
    def queue_length(self) -> int:
        """The number of ops that this thread has queued and not yet run."""
        return engine.queue_length()

    def grid_descriptor(self) -> GridDescriptor:
        """The queued ops as plain data. Nothing is run."""
        return queued_grid()

    def flush_queue(self) -> None:
        """Run everything that is queued. Results never depend on calling this; timings do."""
        engine.flush()

    def __repr__(self) -> str:
        return f"OpExecutioner(queue_length={self.queue_length})"


_EXECUTIONER = OpExecutioner()


def get_executioner() -> OpExecutioner:
    """The executioner, which runs op objects and shows the queue."""
    return _EXECUTIONER
