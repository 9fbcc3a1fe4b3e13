"""The phrases and units that the text and the page share."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..explanation import Explanation, Line

_MOST_OPS = 8
_MOST_REASONS = 2
_LEAST_SHARE = 0.05  # of its line's time, for a reason other than the first


def count(number: int, one: str, many: str) -> str:
    """A number with its noun."""
    return f"{number:,} {one if number == 1 else many}"


def size(bytes_: float) -> str:
    """A number of bytes."""
    for unit in ("B", "kB", "MB"):
        if bytes_ < 999.5:
            return f"{bytes_:.3g} {unit}"
        bytes_ /= 1000
    return f"{bytes_:,.0f} GB" if bytes_ >= 100 else f"{bytes_:.3g} GB"


def duration(seconds: float) -> str:
    """A time, to three digits."""
    for unit, scale in (("us", 1e6), ("ms", 1e3), ("s", 1)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}" if seconds >= 1e-6 else "0 us"
    return f"{seconds:,.0f} s"


def printable(text: str) -> str:
    """Control characters, which could move a terminal's cursor or reorder a line, are spelt out."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text.expandtabs(4))


def file_label(file: str) -> str:
    """A cell's number, or a path from the installed packages or from the working directory."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and (cell := shell.compile.format_code_name(file)):
        return " ".join(cell)
    if f"-packages{os.sep}" in file:
        return file.rpartition(f"-packages{os.sep}")[2]
    try:
        return file.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:  # the program has removed it
        return file


def headline(report: Explanation) -> str:
    """The total time, and the share that fused."""
    return f"{duration(report.seconds)} in all, {report.fused_seconds / report.seconds:.0%} of it in fused passes"


def totals(report: Explanation) -> str:
    """The exact counts."""
    counts = (count(report.pass_count, "pass", "passes"), count(report.cut_count, "cut", "cuts"),
              count(report.fallback_count, "fallback", "fallbacks"))  # fmt: skip
    small = f"; {count(report.small_ops, 'call was', 'calls were')} too small to queue" if report.small_ops else ""
    return f"{', '.join(counts)}; {size(report.bytes_moved)} moved{small}"


def remarks(line: Line) -> Iterator[tuple[str, str]]:
    """What is worth saying of a line itself, each with its kind: "fused", "reason" or "advice"."""
    if line.fused:
        names = [name for name, _ in Counter(line.fused).most_common()]
        more = f" and {len(names) - _MOST_OPS} more" if len(names) > _MOST_OPS else ""
        yield "fused", f"fused: {', '.join(names[:_MOST_OPS])}{more} ({count(sum(line.fused.values()), 'op', 'ops')})"
    cuts = [reason for reason in line.reasons if reason.kind == "cut" and "the queue is full" not in reason.text]
    shown = [
        reason
        for place, reason in enumerate(line.reasons)
        if reason.kind != "cut" and (reason.seconds >= _LEAST_SHARE * line.seconds or not (place or line.library))
    ][:_MOST_REASONS] + sorted(cuts, key=lambda reason: -reason.count)[:1]
    for reason in shown:
        yield "reason", reason.text + (f" ({reason.count:,} times)" if reason.count > 1 else "")
    if not (line.fused or line.reasons or line.library):
        yield "reason", "no array work: this is Python's own time"
    for advice in dict.fromkeys(reason.advice for reason in shown if reason.advice):
        yield "advice", f"advice: {advice}"
