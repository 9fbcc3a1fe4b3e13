"""Unchanged calls into other people's libraries and small whole programs, beside NumPy; and what plain Python pays."""

import functools
from statistics import median
from typing import Any, NamedTuple

import nd4jpy as nd
from nd4jpy._executioner import counters

from ..cases import HELD_OUT_JOBS, LIBRARY_JOBS, PLAIN_PYTHON
from ..options import Options, choose
from ..report import Table, bar_chart
from ..results import check_result
from ..timing import compare, in_own_process, progress, timed

GROUPS = {"Library calls and programs": LIBRARY_JOBS, "Held-out library calls and programs": HELD_OUT_JOBS}
JOBS = LIBRARY_JOBS | HELD_OUT_JOBS | PLAIN_PYTHON
FIRST_CALL_TARGET = 0.25  # seconds more than NumPy's
PLAIN_PYTHON_TARGET = 1.1


class Measurement(NamedTuple):
    """One job, plain and fused."""

    passes: int
    plain: float
    fused: float
    plain_first: float
    fused_first: float


def check_job(name: str) -> int:
    """Compare the results of a plain and a fused run, and their arguments afterwards. Return the fused passes."""
    (plain, plain_arguments), (function, arguments) = JOBS[name](), JOBS[name]()
    expected = plain(*plain_arguments)
    counters.reset()
    actual = nd.fuse(function)(*arguments)
    passes = counters.passes
    check_result(actual, expected, name)
    check_result(arguments, plain_arguments, f"arguments of {name}")
    return passes


def _check_jobs(names: list[str]) -> dict[str, int]:
    """The passes of each job that can run here. Nothing is timed until all of them are right."""
    passes, faults = {}, []
    for number, name in enumerate(names, 1):
        try:
            passes[name] = check_job(name)
            progress(f"check {number}/{len(names)} {name}: agrees")
        except ModuleNotFoundError as error:
            hint = '`pip install ".[bench]"` in the clone adds it'
            progress(f"check {number}/{len(names)} {name}: left out, since it needs {error.name}; {hint}")
        except AssertionError as difference:
            faults.append(str(difference))
    if faults:
        raise AssertionError("\n".join(faults))
    return passes


def _first_call(name: str, is_fused: bool) -> float:
    function, arguments = JOBS[name]()
    return timed(lambda: (nd.fuse(function) if is_fused else function)(*arguments))[1]


def _later_calls(name: str, seconds: float) -> dict[str, float]:
    (plain, plain_arguments), (function, arguments) = JOBS[name](), JOBS[name]()
    calls = {
        "plain": functools.partial(plain, *plain_arguments),
        "fused": functools.partial(nd.fuse(function), *arguments),
    }
    for call in calls.values():
        call()
    return compare(calls, seconds)


def _measure(name: str, passes: int, options: Options) -> Measurement:
    progress(f"timing {name}")
    later = _later_calls(name, options.seconds)
    first = (in_own_process(_first_call, name, is_fused) for is_fused in (False, True))
    return Measurement(passes, later["plain"], later["fused"], *first)


def _speed_table(title: str, results: dict[str, Measurement]) -> Table:
    rows = [
        {
            "job": name,
            "NumPy, ms": own.plain * 1e3,
            "nd4jpy, ms": own.fused * 1e3,
            "speed-up": own.plain / own.fused,
            "passes": own.passes,
        }
        for name, own in results.items()
    ]
    table = Table(title, rows).with_mean(["speed-up"])
    table.rows.append({"job": "median", "speed-up": median(row["speed-up"] for row in rows)})
    return table


def _first_call_table(title: str, results: dict[str, Measurement]) -> Table:
    rows = [
        {
            "job": name,
            "NumPy, ms": own.plain_first * 1e3,
            "nd4jpy, ms": own.fused_first * 1e3,
            "difference, ms": (own.fused_first - own.plain_first) * 1e3,
        }
        for name, own in results.items()
    ]
    misses = [name for name, own in results.items() if own.fused_first - own.plain_first > FIRST_CALL_TARGET]
    notes = [
        "Each figure is one call, with `nd.fuse(f)` itself. Importing the libraries and making the inputs come before.",
        f"Over the target of {FIRST_CALL_TARGET} s more than NumPy: {', '.join(misses) or 'none'}.",
    ]
    return Table(title, rows, notes)


def _plain_python_table(title: str, results: dict[str, Measurement]) -> Table:
    rows = [
        {
            "workload": name,
            "plain, ms": own.plain * 1e3,
            "first call": own.fused_first / own.plain_first,
            "later calls": own.fused / own.plain,
        }
        for name, own in results.items()
    ]
    misses = [name for name, own in results.items() if own.fused / own.plain > PLAIN_PYTHON_TARGET]
    note = f"Over the target of {PLAIN_PYTHON_TARGET} for later calls: {', '.join(misses) or 'none'}."
    return Table(title, rows, [note]).with_mean(["first call", "later calls"])


def run(options: Options) -> list[Table]:
    """Steady speed of each group of jobs, their first calls, and the cost to Python that has nothing to fuse."""
    names = choose(options.rows, JOBS, "row")
    results = {name: _measure(name, passes, options) for name, passes in _check_jobs(names).items()}
    layout = [
        *((title, jobs, _speed_table) for title, jobs in GROUPS.items()),
        ("First call in a new process", LIBRARY_JOBS | HELD_OUT_JOBS, _first_call_table),
        ("Python that meets no large array, fused time over plain time", PLAIN_PYTHON, _plain_python_table),
    ]
    tables = []
    for title, jobs, make_table in layout:
        if measured := {name: own for name, own in results.items() if name in jobs}:
            tables.append(make_table(title, measured))
            if absent := [name for name in names if name in jobs and name not in results]:
                tables[-1].notes.append(f"Left out, since their libraries are not installed: {', '.join(absent)}.")
    return tables


def chart(tables: list[Table], figure: Any) -> None:
    """The speed-up of each job."""
    if rows := [row for table in tables if table.title in GROUPS for row in table.rows if row["job"] in JOBS]:
        bar_chart(figure, Table("Library calls and programs", rows), ["speed-up"])
