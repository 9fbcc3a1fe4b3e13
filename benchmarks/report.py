"""Results as Markdown tables, JSON and charts."""

import json
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from .timing import geometric_mean, progress

_PACKAGES = ("numpy", "numexpr", "numba", "jax", "torch", "onnxruntime", "dask")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


@dataclass
class Table:
    """Rows of values by column heading. Put the unit in the heading or the title; None is an empty cell."""

    title: str
    rows: list[dict[str, Any]]
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        """The headings, in order of appearance."""
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def with_mean(self, columns: Sequence[str]) -> "Table":
        """The table with a last row of the geometric means of some columns, over the rows that have a value."""
        values = {column: [row[column] for row in self.rows if row.get(column)] for column in columns}
        means = {column: geometric_mean(found) for column, found in values.items() if found}
        return Table(self.title, [*self.rows, {self.columns[0]: "geometric mean", **means}], self.notes)

    def markdown(self) -> str:
        """The table, aligned so that it also reads well in a terminal."""
        lines = [self.columns, *([_cell(row.get(column)) for column in self.columns] for row in self.rows)]
        widths = [max(3, *map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        padded = [[line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines]
        return "\n\n".join([f"### {self.title}", "\n".join(f"| {' | '.join(line)} |" for line in padded), *self.notes])


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def describe_machine() -> dict[str, object]:
    """What a reader needs to compare these figures with others."""
    import nd4jpy as nd
    from nd4jpy import _kernels

    installed = {distribution.name.lower(): distribution.version for distribution in metadata.distributions()}
    return {
        "processor": _processor(),
        "cores": os.cpu_count(),
        "threads": nd.get_num_threads(),
        "simd": _kernels.level,
        "python": platform.python_version(),
        **{name: installed[name] for name in _PACKAGES if name in installed},
    }


def save(stem: Path, machine: Mapping[str, object], tables: list[Table], chart: Callable[..., None] | None) -> str:
    """Write `stem`.md, .json and, if there is a chart and Matplotlib, .png. Return the Markdown."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    heading = f"## {stem.name}\n\n{', '.join(f'{key} {value}' for key, value in machine.items())}"
    text = "\n\n".join([heading, *(table.markdown() for table in tables)]) + "\n"
    stem.with_suffix(".md").write_text(text, encoding="utf-8")
    record = {"machine": machine, "tables": [asdict(table) for table in tables]}
    stem.with_suffix(".json").write_text(json.dumps(record, indent=1, default=float), encoding="utf-8")
    if chart:
        try:
            from matplotlib.figure import Figure
        except ImportError:
            progress("no chart: it needs `pip install matplotlib`")
        else:
            figure = Figure(figsize=(9, 5), layout="constrained")
            chart(tables, figure)
            figure.savefig(stem.with_suffix(".png"), dpi=110)
    return text


def bar_chart(figure: Any, table: Table, columns: Sequence[str]) -> None:
    """Draw speed-ups over NumPy as one group of bars a row."""
    figure.set_size_inches(9, 1.2 + len(table.rows) * (0.12 + 0.09 * len(columns)))
    axes = figure.subplots()
    height = 0.8 / len(columns)
    for k, column in enumerate(columns):
        positions = [number - 0.4 + (k + 0.5) * height for number in range(len(table.rows))]
        axes.barh(positions, [row.get(column) or 0 for row in table.rows], height, label=column)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(table.rows)), [row[table.columns[0]] for row in table.rows])
    axes.set(title=table.title, xlabel="times as fast as NumPy", ylim=(len(table.rows) - 0.5, -0.5))
    if len(columns) > 1:
        figure.legend(loc="outside lower center", ncols=len(columns))
