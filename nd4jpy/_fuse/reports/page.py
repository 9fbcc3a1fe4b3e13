"""An explanation as HTML: the source with bars for time. It has no script and loads nothing."""

from __future__ import annotations

import html
import linecache
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .wording import count, duration, file_label, headline, printable, remarks, totals

if TYPE_CHECKING:
    from ..explanation import Explanation, Line

_COSTLIEST = 5
_LIBRARY_LINES = 5
_MOST_FILES = 20
_WHOLE_FILE = 120  # lines; of a longer one, only those near a line that ran are shown
_MOST_LINES = 300  # of one file, the costliest
_CONTEXT = 2
_LEAST_SHARE = 0.002  # for a remark on a line that only ran Python

# A notebook's theme need not be the browser's, so text keeps the colour that it is given and all tints are translucent.
_STYLE = """
.nd4jpy { font: 13px/1.45 system-ui, sans-serif; color: inherit; max-width: 76em; }
.nd4jpy h2 { font-size: 1.35em; margin: 0 0 .2em; }
.nd4jpy h3 { font-size: 1.05em; margin: 1.3em 0 .3em; overflow-wrap: anywhere; }
.nd4jpy p { margin: .2em 0; }
.nd4jpy .row { display: grid; grid-template-columns: 9em 3em 4.8em 3.4em minmax(0, 1fr); gap: 0 .5em; }
.nd4jpy .row.timed { background: rgba(128, 128, 128, .1); margin-bottom: 1px; }
.nd4jpy .figure { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.nd4jpy .faint { opacity: .7; }
.nd4jpy .row code { font: 12.5px/1.5 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere;
  color: inherit; background: none; padding: 0; }
.nd4jpy .bar { display: flex; height: .85em; margin-top: .3em; }
.nd4jpy .key { display: inline-block; width: .85em; height: .85em; margin: 0 .35em -.08em 0; }
.nd4jpy .in-pass { background: #2f86d6; }
.nd4jpy .outside { background: #e08a1e; }
.nd4jpy .remark { border-left: 3px solid #e08a1e; padding-left: .5em; margin: 0 0 2px 1em; overflow-wrap: anywhere; }
.nd4jpy .remark.fused { border-color: #2f86d6; }
.nd4jpy .remark.advice { border-color: #2ea36b; font-weight: 600; }
.nd4jpy .library { margin-left: 1em; }
"""


def document(report: Explanation) -> str:
    """A whole page, which follows the browser's light or dark theme."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        "<title>nd4jpy: where the time went</title>\n"
        "<style>:root { color-scheme: light dark; } body { margin: 1.5em; }\n"
        "@media (prefers-color-scheme: dark) { body { background: #16181c; color: #e6e6e6; } }</style>\n"
        f"<body>\n{fragment(report)}\n</body>\n</html>\n"
    )


def fragment(report: Explanation) -> str:
    """The same for a notebook's output. MathJax is told to leave the dollar signs of the source alone."""
    parts = [f'<div class="nd4jpy tex2jax_ignore mathjax_ignore">\n<style>{_STYLE}</style>']
    if report.seconds:
        parts.append(f"<h2>{headline(report)}</h2>")
    parts.append(f"<p>{totals(report)}</p>")
    if report.lines:
        parts.append('<p><span class="key in-pass"></span>in fused passes &nbsp; '
                     '<span class="key outside"></span>in NumPy, Python or compiled code</p>')  # fmt: skip
        parts.append("<h3>The lines that cost most</h3>")
        parts += [_row(line, "", f"{_place(line)} {_code(line.source)}") for line in report.lines[:_COSTLIEST]]
    by_file: dict[str, list[Line]] = defaultdict(list)
    for line in report.lines:
        by_file[line.file].append(line)
    for file, lines in list(by_file.items())[:_MOST_FILES]:
        parts += [f"<h3>{_escaped(file_label(file))}</h3>", *_listing(file, lines[:_MOST_LINES])]
    if len(by_file) > _MOST_FILES:
        parts.append(f"<p>Left out: {count(len(by_file) - _MOST_FILES, 'file', 'files')} that took less time.</p>")
    return "\n".join([*parts, "</div>"])


def _listing(file: str, lines: Sequence[Line]) -> Iterator[str]:
    source, timed = linecache.getlines(file), {line.line: line for line in lines}
    near = {number + step for number in timed for step in range(-_CONTEXT, _CONTEXT + 1)}
    numbers = {number for number in range(1, len(source) + 1) if len(source) <= _WHOLE_FILE or number in near}
    previous = 0
    for number in sorted(numbers | timed.keys()):
        if number > previous + 1:
            yield _row(None, "", '<span class="faint">...</span>')
        previous, code = number, _code(source[number - 1].rstrip() if 0 < number <= len(source) else "")
        line = timed.get(number)
        yield _row(line, str(number), code + _remarks(line) if line else code)
        for beneath in line.library[:_LIBRARY_LINES] if line else ():
            if beneath.share >= _LEAST_SHARE:
                content = f"{_place(beneath)} {_code(beneath.source)}{_remarks(beneath)}"
                yield _row(beneath, "", f'<div class="library">{content}</div>')


def _row(line: Line | None, number: str, content: str) -> str:
    cells = "<div></div>" * 3
    if line is not None:
        fused = line.share * line.fused_seconds / line.seconds if line.seconds else 0.0
        cells = (
            f'<div class="bar"><span class="in-pass" style="width:{fused:.1%}"></span>'
            f'<span class="outside" style="width:{max(line.share - fused, 0):.1%}"></span></div>'
            f'<div class="figure">{line.share:.0%}</div><div class="figure">{duration(line.seconds)}</div>'
        )
    kind = "row" if line is None else "row timed"
    return f'<div class="{kind}">{cells}<div class="figure faint">{number}</div><div>{content}</div></div>'


def _remarks(line: Line) -> str:
    is_telling = (
        line.share >= _LEAST_SHARE or line.fused or any(each.kind in ("cut", "no kernel") for each in line.reasons)
    )
    return "".join(f'<div class="remark {kind}">{_escaped(text)}</div>' for kind, text in remarks(line) if is_telling)


def _place(line: Line) -> str:
    return f'<span class="faint">{_escaped(file_label(line.file))}:{line.line}</span>'


def _code(source: str) -> str:
    return f"<code>{_escaped(source)}</code>"


def _escaped(text: str) -> str:
    return html.escape(printable(text))
