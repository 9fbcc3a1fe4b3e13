"""Twelve hot functions in both float widths, on every installed engine, each in a process of its own."""

import os
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._executioner.buffers.memory import release_pool

from ..cases.workloads import WORKLOADS, inputs
from ..engines import ENGINES, JITS, UnsupportedError, is_installed
from ..options import OptionError, Options, choose
from ..report import Table, bar_chart
from ..timing import as_tuple, check_close, copy_time, in_own_process, progress, steady_time, timed

SIZE = 4_000_000


class Measurement(NamedTuple):
    """One engine on one row."""

    first: float
    steady: float
    peak_bytes: int
    bytes_moved: int


Results = dict[str, dict[str, Measurement]]  # by engine, then by row


def _measure(engine: str, name: str, dtype: str, options: Options) -> Measurement:
    arguments = inputs(name, dtype, options.size or SIZE)
    call = ENGINES[engine](WORKLOADS[name], arguments)
    result, first = timed(call)
    expected = WORKLOADS[name](np, *arguments)
    # Numba widens float32 where it meets a Python float.
    check_close(result, expected, f"{engine}, {name} {dtype}", same_dtype=engine != "numba")
    bytes_moved = sum(array.nbytes for array in (*arguments, *as_tuple(expected)))
    del result, expected
    steady = steady_time(call, options.seconds)
    release_pool()
    return Measurement(first, steady, peak_memory(call)[1], bytes_moved)


def _measure_engine(engine: str, rows: list[tuple[str, str]], options: Options) -> dict[str, Measurement]:
    found = {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", cache)  # or an earlier run would pay for the first call
        for number, (name, dtype) in enumerate(rows, 1):
            row = f"{name} {dtype}"
            try:
                found[row] = _measure(engine, name, dtype, options)
                progress(f"{engine} {number}/{len(rows)} {row}: {found[row].steady * 1e3:.3g} ms")
            except UnsupportedError:
                progress(f"{engine} {number}/{len(rows)} {row}: not supported as written")
            except AssertionError as difference:
                if engine == "nd4jpy":
                    raise
                progress(f"{engine} {number}/{len(rows)} {row}: left out, since {difference}")
    return found


def _table(title: str, results: Results, value: Callable[[Measurement, str], float]) -> Table:
    rows = [
        {"workload": row, **{engine: value(own[row], row) if row in own else None for engine, own in results.items()}}
        for row in results["numpy"]
    ]
    return Table(title, rows)


def _speed_table(results: Results) -> Table:
    others = {engine: own for engine, own in results.items() if engine != "numpy"}
    table = _table("Steady speed, times NumPy's", results, lambda own, row: results["numpy"][row].steady / own.steady)
    for row in table.rows:
        del row["numpy"]
        if jits := [row[engine] for engine in JITS if row.get(engine)]:
            row["nd4jpy / faster JIT"] = row["nd4jpy"] / max(jits)
    if any(len(own) < len(table.rows) for own in others.values()):
        table.notes.append("A dash is a workload that the engine cannot run as written, or gets wrong; means omit it.")
    return table.with_mean(table.columns[1:])


def _choose_engines(options: Options) -> list[str]:
    chosen = choose(options.engines and [*options.engines, "numpy", "nd4jpy"], ENGINES, "engine")
    missing = [engine for engine in chosen if not is_installed(engine)]
    if missing:
        message = f'not installed: {", ".join(missing)}; `pip install ".[bench]"` in the clone adds them'
        if options.engines:
            raise OptionError(message)
        progress(message)
    return [engine for engine in chosen if engine not in missing]


def run(options: Options) -> list[Table]:
    """Speed, steady time, first call, peak memory and distance from a copy."""
    dtypes = choose(options.dtypes, ["float32", "float64"], "dtype")
    rows = [(name, dtype) for name in choose(options.rows, WORKLOADS, "row") for dtype in dtypes]
    results = {engine: in_own_process(_measure_engine, engine, rows, options) for engine in _choose_engines(options)}
    copies = {row: copy_time(own.bytes_moved, nd.get_num_threads()) for row, own in results["numpy"].items()}
    size = f"{options.size or SIZE:,} elements"
    engines = list(results)
    return [
        _speed_table(results),
        _table(f"Steady time at {size}, ms", results, lambda own, _: own.steady * 1e3).with_mean(engines),
        _table("First call, ms", results, lambda own, _: own.first * 1e3).with_mean(engines),
        _table("Peak memory of a call, result included, MB", results, lambda own, _: round(own.peak_bytes / 1e6)),
        _table(
            "Steady time over a threaded copy of the same bytes", results, lambda own, row: own.steady / copies[row]
        ),
    ]


def chart(tables: list[Table], figure: Any) -> None:
    """Each engine's speed on each row."""
    bar_chart(figure, tables[0], [column for column in tables[0].columns if column in ENGINES])
