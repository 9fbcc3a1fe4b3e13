"""`nd.explain`: where a call's time went, what fused, and why the rest did not."""

from __future__ import annotations

import dataclasses
import json
import linecache
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .decorator import fuse
from .reports import page, text
from .reports.reasons import Reason, note_of, reasons_of
from .twins import recorder

__all__ = ["explain"]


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


@dataclass(frozen=True)
class Line:
    """One line of source. Its times include those of the `library` lines that it led to."""

    file: str
    line: int
    seconds: float
    share: float
    """Of the whole report's time, from 0 to 1."""
    fused_seconds: float
    """Its part of the passes that ran its ops."""
    fused: dict[str, int]
    """How many of each op it queued."""
    reasons: tuple[Reason, ...]
    """What did not fuse, and why; the costliest first."""
    library: tuple[Line, ...]

    @property
    def source(self) -> str:
        """The line's text, or nothing if its file cannot be read."""
        return linecache.getline(self.file, self.line).strip()


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `nd.explain` found. Print it, or look at its parts.

    `passes`, `cuts` and `fallbacks` hold the first 5,000 of each. The counts and `bytes_moved` cover them all.
    """

    passes: tuple[PassSummary, ...]
    cuts: tuple[Note, ...]
    fallbacks: tuple[Note, ...]
    small_ops: int
    """The NumPy calls that were too small to be worth queueing."""
    _story: tuple[str, ...]
    pass_count: int
    cut_count: int
    fallback_count: int
    bytes_moved: int
    """The bytes that all the passes read and wrote."""
    seconds: float = 0.0
    fused_seconds: float = 0.0
    """The time spent in passes."""
    lines: tuple[Line, ...] = ()
    """The user's lines, the costliest first."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle lists all its events, and has no totals."""
        vars(self).update(
            pass_count=len(state["passes"]), cut_count=len(state["cuts"]), fallback_count=len(state["fallbacks"]),
            bytes_moved=sum(each.bytes_read + each.bytes_written for each in state["passes"]),
        )  # fmt: skip
        vars(self).update(state)

    def __repr__(self) -> str:
        return text.render(self)

    def to_html(self) -> str:
        """A self-contained page of the source, with bars for time."""
        return page.document(self)

    def to_json(self) -> str:
        """All the public attributes, as JSON."""
        fields = dataclasses.asdict(self)
        del fields["_story"]
        return json.dumps(fields, indent=1)

    def _repr_html_(self) -> str:
        return page.fragment(self)


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Call a function as `nd.fuse` would, and report each line's time, what fused, and why the rest did not.

    The function really runs, so it changes whatever it would change. A generator is run to its end.
    """
    fused = fuse(function)
    with recorder.Recorder() as recording:
        result = fused(*args, **kwargs)
        if hasattr(result, "__next__"):
            for _ in result:
                pass
    return explanation_of(recording)


def explanation_of(recording: recorder.Recorder) -> Explanation:
    """The report on a recording that has ended."""
    total = max(recording.stopped - recording.started, 1)
    beneath: dict[recorder.Tally | None, list[recorder.Tally]] = defaultdict(list)
    for tally in recording.tallies.values():
        beneath[tally.caller].append(tally)

    def lines_of(caller: recorder.Tally | None) -> tuple[Line, ...]:
        lines = []
        for tally in beneath.get(caller, ()):
            library = lines_of(tally)
            seconds = (tally.plain_time + tally.fused_time) / 1e9 + sum(each.seconds for each in library)
            fused_seconds = tally.fused_time / 1e9 + sum(each.fused_seconds for each in library)
            share = min(seconds * 1e9 / total, 1.0)
            lines.append(
                Line(tally.file, tally.line, seconds, share, fused_seconds, tally.ops, reasons_of(tally), library)
            )
        return tuple(sorted(lines, key=lambda line: -line.seconds))

    lines = lines_of(None)
    # A loop repeats a few events, so each is made once.
    made: dict[Any, Any] = {each: PassSummary(*each[:4]) for each in set(recording.passes)}
    made |= {each: Note(*note_of(each), each.file, each.line) for each in {*recording.cuts, *recording.fallbacks}}
    story: Counter[tuple[Any, Any]] = Counter()
    for event, times in Counter(recording.events).items():
        story[getattr(event, "kind", None) == recorder.Kind.CUT, made[event]] += times
    return Explanation(
        passes=tuple(map(made.__getitem__, recording.passes)),
        cuts=tuple(map(made.__getitem__, recording.cuts)),
        fallbacks=tuple(map(made.__getitem__, recording.fallbacks)),
        small_ops=recording.small_ops,
        _story=text.story(story),
        pass_count=recording.pass_count,
        cut_count=recording.cut_count,
        fallback_count=recording.fallback_count,
        bytes_moved=recording.bytes_moved,
        seconds=total / 1e9,
        fused_seconds=sum(line.fused_seconds for line in lines),
        lines=lines,
    )
