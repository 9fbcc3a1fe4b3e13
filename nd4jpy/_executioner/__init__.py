"""The executioner: queues ops, plans a batch of them into passes, and runs those on tiles and threads.

    queue -> slicing -> plan_cache -> (stages -> grouping -> assembler -> plans) -> passes -> tiles

`layout`, `storage`, `memory` and `nodes` are the data that flows along. docs/architecture.md tells the story.
It imports only `_base` and `_kernels`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .buffers.controls import counters, tuning
from .queueing.queue import current_queue

if TYPE_CHECKING:
    from .grid import GridPointers

__all__ = ["counters", "current_queue", "flush", "pending_ops", "queue_length", "tuning"]


def flush() -> None:
    """Run all that this thread has queued."""
    current_queue().flush("the queue was flushed")


def queue_length() -> int:
    """The number of this thread's ops that have yet to run."""
    return len(current_queue())


def pending_ops() -> list[GridPointers]:
    """This thread's queued ops, in order."""
    from .grid import describe_node  # dataclasses would double our import time

    return [describe_node(node) for node in current_queue().nodes]
