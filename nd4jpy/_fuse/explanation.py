"""`nd.explain`: what the engine did with one call, and why it did not do more at once."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from nd4jpy._executioner import current_queue
from nd4jpy._executioner.planner.stages import Cut

from .decorator import fuse

__all__ = ["explain"]

_LIBRARIES = tuple(os.path.join(folder, "") for folder in (os.path.dirname(os.path.dirname(__file__)), *np.__path__))
_CUTS = {
    Cut.OTHER_SIZE: "runs over another number of elements",
    Cut.AFTER_REDUCTION: "needs the result of a reduction over the whole pass",
    Cut.OTHER_VIEW: "reads an earlier result through a different view",
    Cut.OVERLAPPING_WRITE: "overwrites elements that the pass before still uses",
    Cut.CROWDED: "would keep too many temporaries alive at once",
    Cut.WHOLE_ARRAY_OP: "is, or follows, an op on whole arrays",
}
_MOST_SHOWN = 40


@dataclass(frozen=True)
class PassSummary:
    """One trip through memory."""

    ops: tuple[str, ...]
    elements: int
    bytes_read: int
    bytes_written: int


@dataclass(frozen=True)
class Note:
    """A cut between passes or a call that NumPy ran, with its reason and the user's line."""

    name: str
    reason: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.name} {self.reason}"


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `nd.explain` found. Print it, or look at its parts."""

    passes: tuple[PassSummary, ...]
    cuts: tuple[Note, ...]
    fallbacks: tuple[Note, ...]
    small_ops: int
    """The NumPy calls that were too small to be worth queueing."""
    _story: tuple[str, ...]

    @property
    def bytes_moved(self) -> int:
        """The bytes that all the passes read and wrote."""
        return sum(each.bytes_read + each.bytes_written for each in self.passes)

    def __repr__(self) -> str:
        counts = (_count(len(self.passes), "pass", "passes"), _count(len(self.cuts), "cut", "cuts"),
                  _count(len(self.fallbacks), "fallback", "fallbacks"))  # fmt: skip
        lines = [f"{', '.join(counts)}; {_size(self.bytes_moved)} moved", *self._story]
        if self.small_ops:
            lines.append(f"{_count(self.small_ops, 'call was', 'calls were')} too small to queue, and ran at once")
        return "\n".join(lines)


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Call a function as `nd.fuse` would, and report its passes, their ops and bytes, and every cut and fallback.

    The function really runs, so it changes whatever it would change.
    """
    queue, trace = current_queue(), _Trace()
    queue.flush("nd.explain began")
    outer, queue.trace = queue.trace, trace
    try:
        result = fuse(function)(*args, **kwargs)
        if hasattr(result, "__next__"):
            for _ in result:
                pass
        queue.flush("the function returned")
    finally:
        queue.trace = outer
    return Explanation(tuple(trace.passes), tuple(trace.cuts), tuple(trace.fallbacks), trace.small_ops, trace.story())


class _Trace:
    """Hears from the queue while a call is being explained."""

    def __init__(self) -> None:
        self.passes: list[PassSummary] = []
        self.cuts: list[Note] = []
        self.fallbacks: list[Note] = []
        self.small_ops = 0
        self._events: list[PassSummary | tuple[str, Note]] = []

    def origin(self) -> tuple[str, int]:
        frame = _users_frame()[0]
        return frame.f_code.co_filename, frame.f_lineno

    def flushed(self, reason: str, reports: list[tuple[Any, ...]]) -> None:
        for index, (stages, bytes_read, bytes_written, cut, name, origin) in enumerate(reports):
            if index:
                self._note("cut", self.cuts, Note(name, _CUTS[cut], *(origin or self.origin())))
            ops = tuple(name for _, stage in stages for name in stage)
            self.passes.append(PassSummary(ops, max(size for size, _ in stages), bytes_read, bytes_written))
            self._events.append(self.passes[-1])
        if reason != "the function returned":
            self._note("cut", self.cuts, Note("the queue", f"ran because {reason}", *self.origin()))

    def fell_back(self, function: Any, why: str | None) -> None:
        if why is None:
            self.small_ops += 1
            return
        name = getattr(function, "__name__", None) or repr(function)
        if isinstance(getattr(function, "__self__", None), np.ufunc):
            name = f"{function.__self__.__name__}.{name}"
        callee = _users_frame()[1].f_code
        if callee.co_filename.startswith(_LIBRARIES[1:]):  # the user called that, not what NumPy calls in turn
            name, why = callee.co_name, "a part of it has no fused form"
        self._note("fallback", self.fallbacks, Note(name, f"ran in NumPy because {why}", *self.origin()))

    def _note(self, kind: str, notes: list[Note], note: Note) -> None:
        notes.append(note)
        self._events.append((kind, note))

    def story(self) -> tuple[str, ...]:
        """One entry for each different event, in the order first met, so that a long loop stays readable."""
        lines, number = [], 0
        for event, times in Counter(self._events).items():
            repeats = f" ({times} times)" if times > 1 else ""
            if isinstance(event, PassSummary):
                number += 1
                hidden = len(event.ops) - _MOST_SHOWN
                ops = (*event.ops[:_MOST_SHOWN], f"and {hidden} more") if hidden > 0 else event.ops
                lines.append(f"pass {number}{repeats}: {_count(event.elements, 'element', 'elements')}, "
                             f"reads {_size(event.bytes_read)}, writes {_size(event.bytes_written)}")  # fmt: skip
                lines.append("    " + ", ".join(ops))
            else:
                lines.append(f"{event[0]}{repeats}: {event[1]}")
        return tuple(lines)


def _users_frame() -> tuple[FrameType, FrameType]:
    """The innermost frame that is neither ours nor NumPy's, and the one that it called."""
    frame = callee = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame, callee = frame.f_back, frame
    return frame, callee


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _size(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} GB"
