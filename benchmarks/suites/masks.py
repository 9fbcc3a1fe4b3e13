"""Indexing by a boolean mask, at each density and size, in a fused call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nd4jpy as nd

from ..options import Options, choose
from ..report import Table
from ..timing import check_close, compare, progress

SHARES = (0, 0.0001, 0.01, 0.1, 0.5, 0.99, 1)
SIZES = (20_000, 300_000, 4_000_000)
# `mask` is `y < share`. Each can be repeated on the same arrays without changing its cost.
STATEMENTS = {
    "take": "x = x[mask]",
    "take_by_new_mask": "x = x[y < share]",
    "fill": "x[mask] = 0.5",
    "fill_by_new_mask": "x[y < share] = 0.5",
    "fill_a_temporary": "x = y * 2; x[x < 2 * share] = 0",
    "update": "x[mask] *= -1",
    "costly_update": "x[mask] = np.arctan(np.exp(np.sin(y[mask])))",
    "mean": "x = x[y < share].mean()",
    "sum_of_a_temporary": "x = y * 2; x = x[x < 2 * share].sum()",
    "rows": "x = x.reshape(-1, 4); x[mask[: len(x)]] *= -1",
}


def _function(statement: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {"np": np}
    exec(f"def run(x, y, mask, share):\n    {statement}\n    return x", namespace)
    return namespace["run"]


def _speed_up(name: str, size: int, share: float, seconds: float) -> float:
    x, y = np.random.default_rng(0).random((2, size))
    functions = {"numpy": _function(STATEMENTS[name]), "fused": nd.fuse(_function(STATEMENTS[name]))}
    calls = {way: partial(function, x.copy(), y, y < share, share) for way, function in functions.items()}
    check_close(calls["fused"](), calls["numpy"](), name)
    times = compare(calls, seconds)
    return times["numpy"] / times["fused"]


def run(options: Options) -> list[Table]:
    """There are many cells, so each measurement gets a quarter of the usual time."""
    tables = []
    for size in [options.size // 4 * 4] if options.size else SIZES:
        rows: list[dict[str, Any]] = []
        for name in choose(options.rows, STATEMENTS, "row"):
            progress(f"masks: {name} at {size:,}")
            with np.errstate(invalid="ignore"):
                cells = {f"{100 * share:g}%": _speed_up(name, size, share, options.seconds / 4) for share in SHARES}
            rows.append({"statement": name, **cells})
        note = "Each column is the share of the mask's elements that are true, at random places."
        tables.append(Table(f"Speed-up over NumPy on {size:,} float64 elements", rows, [note]))
    return tables
