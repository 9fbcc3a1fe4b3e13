"""An explanation as one screen of text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .wording import count, duration, file_label, headline, printable, remarks, size, totals

if TYPE_CHECKING:
    from ..explanation import Explanation, Line

_ROWS = 36
_WIDTH = 120
_LEAST_SHARE = 0.01
_LIBRARY_LINES = 3
_MOST_OPS = 16
_INDENT = " " * 15


def render(report: Explanation) -> str:
    """The totals, the costliest lines, and then the events in their order if they all fit."""
    rows = [headline(report), totals(report)] if report.seconds else [totals(report)]
    shown = 0
    for line in report.lines:
        block = ([] if shown else [""]) + _rows_of(line)
        if len(rows) + len(block) >= _ROWS or (line.share < _LEAST_SHARE and not _is_short(report, line)):
            break
        rows += block
        shown += 1
    if rest := report.lines[shown:]:
        seconds = sum(line.seconds for line in rest)
        rows.append(f"{seconds / report.seconds:4.0%} {duration(seconds):>8}  {count(len(rest), 'other line', 'other lines')}")
    if report._story and (len(rows) + len(report._story) + 1 <= _ROWS or not report.lines):
        rows += ["", *report._story]
    return "\n".join(map(printable, rows))


def _is_short(report: Explanation, line: Line) -> bool:
    """A short function's quick lines are shown too, if there is something to say of them."""
    return len(report.lines) <= 8 and any(each.fused or each.reasons for each in report.lines if each.seconds <= line.seconds)


def _rows_of(line: Line, indent: str = "") -> list[str]:
    head = f"{indent}{line.share:4.0%} {duration(line.seconds):>8}  {file_label(line.file)}:{line.line}  "
    room = max(_WIDTH - len(head), 30)
    source = line.source if len(line.source) <= room else line.source[: room - 3] + "..."
    rows = [(head + source).rstrip(), *(indent + _INDENT + remark for _, remark in remarks(line))]
    for place, beneath in enumerate(line.library[:_LIBRARY_LINES]):
        if not place or beneath.share >= _LEAST_SHARE:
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
            rows += [f"pass {number}{repeats}: {count(event.elements, 'element', 'elements')}, "
                     f"reads {size(event.bytes_read)}, writes {size(event.bytes_written)}", "    " + ", ".join(ops)]  # fmt: skip
        else:
            rows.append(f"{'cut' if is_cut else 'fallback'}{repeats}: {event}")
    return tuple(rows)
