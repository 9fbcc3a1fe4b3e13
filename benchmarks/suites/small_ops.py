"""What one small op costs in a Python loop: inside a fused call, on NDArrays, and as ND4J's op objects and methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nd4jpy as nd
from nd4jpy import ops

from ..cases.small_statements import METHODS, OP_OBJECTS, STATEMENTS
from ..options import Options, choose
from ..report import Table
from ..timing import check_close, compare, progress

LARGE = 1_000_000
TURNS = 1000
# The length of the vectors, and whether they are views of the large argument.
OPERANDS = {"16": (16, False), "200": (200, False), "views of 16": (16, True)}

_LOOP = """
def loop(large, a, b, m, picks, s, t):
    r = 0.0
    {before}
    for _ in range({turns}):
        {statement}
    return r, a, m
"""
# Cut inside the call, where nd.fuse sees whose views they are.
_VIEWS = "a, b, m = large[:16], large[16:32], large[32:48].reshape(4, 4)"
_ROW = "row = b[:4].copy()"


def _loop(statement: str, before: str = "") -> Callable[..., Any]:
    namespace = {"np": np, "nd": nd, "ops": ops, "executioner": nd.get_executioner()}
    exec(_LOOP.format(statement=statement, before=before, turns=TURNS), namespace)
    return namespace["loop"]


def _arguments(length: int, wrap: Callable[[np.ndarray], Any] = np.asarray) -> list[Any]:
    random, side = np.random.default_rng(0).random, int(length**0.5)
    arrays = [random(LARGE), random(length), random(length), random((side, side)), np.arange(0, 16, 2)]
    return [*map(wrap, arrays), *random(2)]


def _turn_times(calls: dict[str, Callable[[], Any]], label: str, seconds: float) -> dict[str, float]:
    """The time of one turn of each loop, all of which must give the result of the first."""
    expected, *others = (call() for call in calls.values())
    for actual in others:
        check_close(actual, expected, label)
    return {name: time / TURNS for name, time in compare(calls, seconds).items()}


def _time_statement(name: str, length: int, on_views: bool, seconds: float) -> dict[str, float]:
    make = partial(_loop, STATEMENTS[name], _VIEWS if on_views else "")
    calls = {
        "numpy": partial(make(), *_arguments(length)),
        "fused": partial(nd.fuse(make()), *_arguments(length)),
        "ndarray": partial(make(), *_arguments(length, nd.array)),
    }
    return _turn_times(calls, name, seconds)


def _statement_tables(names: list[str], seconds: float) -> list[Table]:
    titles = {"fused": "in a fused call with one large argument", "ndarray": "on NDArrays, outside any fused call"}
    rows: dict[str, list[dict[str, Any]]] = {way: [{"op": name} for name in names] for way in titles}
    for number, name in enumerate(names):
        progress(f"small_ops: {name}")
        for label, operands in OPERANDS.items():
            times = _time_statement(name, *operands, seconds)
            for way in titles:
                rows[way][number] |= {
                    f"{label}: NumPy, ns": times["numpy"] * 1e9,
                    f"{label}: ours, ns": times[way] * 1e9,
                    f"{label}: ratio": times[way] / times["numpy"],
                }
    notes = [f"Times are for one of {TURNS:,} turns, on float64 vectors. A ratio is our time over NumPy's."]
    ratios = [f"{label}: ratio" for label in OPERANDS]
    return [Table(f"A loop of one small op {titles[way]}", rows[way], notes).with_mean(ratios) for way in titles]


def _beyond_operator(name: str, operator: str, loops: dict[str, Callable[..., Any]], seconds: float) -> dict[str, Any]:
    progress(f"small_ops: {name}")
    loops = {"operator": _loop(operator, _ROW), **loops}
    times = _turn_times({way: partial(loop, *_arguments(16, nd.array)) for way, loop in loops.items()}, name, seconds)
    own = times.pop("operator")
    return {"op": name, "operator": own * 1e6} | {f"{way}, more": (time - own) * 1e6 for way, time in times.items()}


def _op_object_row(name: str, seconds: float) -> dict[str, Any]:
    operator, op = OP_OBJECTS[name]
    kept, made = "r = " * operator.startswith("r = "), f"{_ROW}; op = {op}"
    loops = {
        "exec": _loop(f"{kept}executioner.exec(op)", made),
        "make and exec": _loop(f"{kept}executioner.exec({op})", _ROW),
        "exec and flush": _loop(f"{kept}executioner.exec(op); executioner.flush_queue()", made),
    }
    return _beyond_operator(name, operator, loops, seconds)


def _method_row(name: str, seconds: float) -> dict[str, Any]:
    operator, method = METHODS[name]
    return _beyond_operator(name, operator, {"method": _loop(method, _ROW)}, seconds)


def run(options: Options) -> list[Table]:
    """There are many rows, so each measurement gets a quarter of the usual time."""
    names, seconds = choose(options.rows, STATEMENTS | OP_OBJECTS | METHODS, "row"), options.seconds / 4
    statements = [name for name in names if name in STATEMENTS]
    tables = _statement_tables(statements, seconds) if statements else []
    if rows := [_op_object_row(name, seconds) for name in names if name in OP_OBJECTS]:
        notes = [
            "Each way's time beyond the operator's or NumPy call's. `exec` runs an op that was made beforehand.",
            "An op object is queued, and a result that is dropped unread is never computed. A flush computes each one.",
        ]
        tables.append(Table("ND4J's op objects on NDArrays of 16 elements, microseconds", rows, notes))
    if rows := [_method_row(name, seconds) for name in names if name in METHODS]:
        tables.append(Table("INDArray's methods on NDArrays of 16 elements, microseconds", rows))
    return tables
