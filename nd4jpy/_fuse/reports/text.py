"""An explanation as one screen of text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .wording import count, duration, file_label, headline, printable, remarks, size, totals

if TYPE_CHECKING:
    from ..explanation import Explanation, Line

_ROWS = 36
_WIDTH = 120
_LEAST_SHARE = 0.01
_FEW_LINES = 8
_LIBRARY_LINES = 3
_MOST_OPS = 16
_INDENT = " " * 15


def render(report: Explanation) -> str:
    """The totals, the costliest lines, and then the events in their order if they all fit."""
    rows = [headline(report), totals(report)] if report.seconds else [totals(report)]
    left_out = list(report.lines)
    for line in filter(_worth_showing(report), report.lines):
        block = [""] * (len(left_out) == len(report.lines)) + _rows_of(line)
        if len(rows) + len(block) >= _ROWS:
            break
        rows += block
        left_out.remove(line)
    if left_out:
        seconds, others = sum(line.seconds for line in left_out), count(len(left_out), "other line", "other lines")
        rows.append(f"{seconds / report.seconds:4.0%} {duration(seconds):>8}  {others}")
    if report._story and (len(rows) + len(report._story) + 1 <= _ROWS or not report.lines):
        rows += ["", *report._story]
    return "\n".join(map(printable, rows))


def _worth_showing(report: Explanation) -> Callable[[Line], bool]:
    """A short function's quick lines are shown too, if there is something to say of them."""
    is_short = len(report.lines) <= _FEW_LINES
    return lambda line: line.share >= _LEAST_SHARE or is_short and bool(line.fused or line.reasons or line.library)


def _rows_of(line: Line, indent: str = "") -> list[str]:
    head = f"{indent}{line.share:4.0%} {duration(line.seconds):>8}  {file_label(line.file)}:{line.line}  "
    room = max(_WIDTH - len(head), 30)
    source = line.source if len(line.source) <= room else line.source[: room - 3] + "..."
    rows = [(head + source).rstrip(), *(indent + _INDENT + remark for _, remark in remarks(line))]
    costly = [
        each
        for each in line.library[:_LIBRARY_LINES]
        if each.share >= _LEAST_SHARE or each.seconds >= line.seconds / 10
    ]
    for beneath in costly or line.library[: not line.reasons]:
        rows += _rows_of(beneath, " " * 6)
    return rows


def story(events: Mapping[tuple[bool, Any], int]) -> tuple[str, ...]:
    """A row or two for each different event, given with whether it is a cut and how often it came."""
    rows: list[str] = []
    number = 0
    for (is_cut, event), times in events.items():
        if len(rows) > _ROWS:
            break
        repeats = f" ({times:,} times)" if times > 1 else ""
        if hasattr(event, "ops"):
            number += 1
            hidden = len(event.ops) - _MOST_OPS
            ops = (*event.ops[:_MOST_OPS], f"and {hidden} more") if hidden > 0 else event.ops
            moved = f"reads {size(event.bytes_read)}, writes {size(event.bytes_written)}"
            rows.append(f"pass {number}{repeats}: {count(event.elements, 'element', 'elements')}, {moved}")
            rows.append("    " + ", ".join(ops))
        else:
            rows.append(f"{'cut' if is_cut else 'fallback'}{repeats}: {event}")
    return tuple(rows)
