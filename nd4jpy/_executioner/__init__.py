"""The executioner: queues ops, writes each batch of them as a grid descriptor, and runs that in passes.

    queueing -> descriptor -> (on a miss of the plan cache: planner -> cpu) -> cpu

Each folder imports only those before it in this order: `buffers`, `descriptor`, `planner`, `cpu`, `queueing`.
`grid` is the descriptor's public face. docs/architecture.md tells the story. It imports only `_base` and `_kernels`.
"""

from .buffers.controls import counters, tuning
from .queueing.queue import current_queue

__all__ = ["counters", "current_queue", "flush", "queue_length", "tuning"]


def flush() -> None:
    """Run all that this thread has queued."""
    current_queue().flush("the queue was flushed")


def queue_length() -> int:
    """The number of this thread's ops that have yet to run."""
    return len(current_queue())
