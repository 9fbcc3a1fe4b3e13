"""Each legacy op on a million elements against plain NumPy or SciPy, and meta ops against their two ops run apart."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nd4jpy as nd
from nd4jpy import ops

from ..cases.legacy_ops import ELEMENTWISE, REDUCTIONS, extra_args, keys_of
from ..options import Options, choose
from ..report import Table
from ..timing import check_close, compare, progress

SIZE = 1_000_000
_COLUMNS = 1000
_DEFINITIONS = {**ELEMENTWISE, **REDUCTIONS}
# Inputs lie in (-3, 3), or in these ranges for ops with a narrower domain. A product of a million stays near 1.
_DOMAINS = {
    (0.1, 3): "Log LogX Log1p Sqrt RSqrt PairwisePow PairwisePowDerivative LogPoissonLossFull JaccardDistance",
    (0.1, 0.9): "ASin ACos ATanh Entropy LogEntropy ShannonEntropy",
    (1.1, 3): "ACosh ACoshDerivative",
    (0.9999, 1.0001): "Prod",
    (-1.5, 1.5): "Tan TanDerivative",
}


def _baselines() -> dict[tuple[str, int], Callable[..., Any] | None]:
    """The usual code where a definition is written for clarity, and None where NumPy alone has no equivalent."""
    usual: dict[tuple[str, int], Callable[..., Any] | None] = {
        ("transform", 49): lambda x: x * x * x,
        ("transform", 78): None,
        ("transform", 90): None,
        ("pairwise", 1): lambda x, y: y.copy(),
        ("pairwise", 16): lambda x, y: y.copy(),
        ("scalar", 13): np.full_like,
        ("broadcast", 6): lambda x, y: np.broadcast_to(y, x.shape).copy(),
        ("pairwise", 59): None,
        ("scalar", 17): None,
        ("reduce", 16): lambda x: -(x * np.log(x)).sum(),
        ("reduce", 17): lambda x: np.log(-(x * np.log(x)).sum()),
        ("reduce", 18): lambda x: -(x * np.log2(x)).sum(),
        ("transform", 70): lambda x: np.flip(x).copy(),
        ("index_reduce", 4): lambda x, compare, *_: np.flatnonzero(x > compare)[0],
        ("index_reduce", 5): lambda x, compare, *_: np.flatnonzero(x > compare)[-1],
    }
    try:
        from scipy import special
    except ImportError:
        return usual
    return {**usual, ("transform", 78): special.erf, ("transform", 90): special.erfc}


def _finished(op: ops.Op) -> Any:
    z = op.exec()
    nd.get_executioner().flush_queue()
    return z


def _inputs(name: str, dtype: str, size: int) -> np.ndarray:
    low, high = next((bounds for bounds, names in _DOMAINS.items() if name in names.split()), (-3, 3))
    columns = min(size, _COLUMNS)
    return np.random.default_rng(0).uniform(low, high, (2, size // columns, columns)).astype(dtype)


def _time_op(cls: Any, plain: Callable[..., Any], dtype: str, size: int, seconds: float) -> dict[str, float]:
    """Both sides make a new result of the same dtype, and ours pays for building the op object."""
    x, y = _inputs(cls.__name__, dtype, size)
    extras = extra_args(cls.family, cls.op_num)
    if cls.family in REDUCTIONS:
        x, y = x.ravel(), y.ravel()
    arrays = {"pairwise": [x, y], "reduce3": [x, y], "broadcast": [x, y[0]]}.get(cls.family, [x])
    settings = {"scalar": {"scalar": 1.5}, "broadcast": {"dimensions": [1]}}.get(cls.family, {"extra_args": extras})
    operands, numbers = [nd.array(array) for array in arrays], [1.5] if cls.family == "scalar" else extras
    result_dtype = cls(*operands, **settings).z.dtype
    calls = {
        "numpy": lambda: np.asarray(plain(*arrays, *numbers), result_dtype),
        "nd4jpy": lambda: _finished(cls(*operands, **settings)),
    }
    # Checked in float64 alone: a long float32 sum or product in NumPy is less accurate than the tolerance.
    if dtype == "float64":
        check_close(calls["nd4jpy"](), calls["numpy"](), cls.__name__)
    return compare(calls, seconds)


def _meta_ops(x: Any, y: Any) -> dict[str, ops.MetaOp]:
    scaled, squashed, added = ops.ScalarMultiplication(x, scalar=2.0), ops.HardTanh(x), ops.AddOp(x, y)
    shifted = ops.ScalarAdd(x, scalar=1.0)
    return {
        "Predicate: HardTanh, MulOp": ops.PredicateMetaOp(squashed, ops.MulOp(squashed.z, y)),
        "Postulate: ScalarMultiplication, Sum": ops.PostulateMetaOp(scaled, ops.Sum(scaled.z)),
        "InvertedPredicate: AddOp, ScalarMax": ops.InvertedPredicateMetaOp(
            added, ops.ScalarMax(added.z, scalar=0.0, z=added.z)
        ),
        "Reduce: ScalarAdd, Norm1 of rows": ops.ReduceMetaOp(shifted, ops.Norm1(shifted.z), [1]),
    }


def _apart(meta: ops.MetaOp) -> Any:
    return [_finished(step.op) for step in meta.queued_ops][-1]


def _time_meta_ops(dtype: str, size: int, seconds: float) -> list[dict[str, Any]]:
    rows = []
    for name, meta in _meta_ops(*map(nd.array, _inputs("", dtype, size))).items():
        check_close(np.array(_finished(meta)), np.array(_apart(meta)), name)
        times = compare({"apart": partial(_apart, meta), "fused": partial(_finished, meta)}, seconds)
        milliseconds = {f"{way}, ms": time * 1e3 for way, time in times.items()}
        rows.append({"meta op": name, "dtype": dtype, **milliseconds, "speed-up": times["apart"] / times["fused"]})
    return rows


def run(options: Options) -> list[Table]:
    """A row is an op class. There are hundreds, so each gets an eighth of the usual time."""
    size, dtypes = options.size or SIZE, choose(options.dtypes, ["float32", "float64"], "dtype")
    classes = {ops.by_num(*key).__name__: ops.by_num(*key) for key in keys_of(_DEFINITIONS)}
    baselines, rows, left_out = _baselines(), [], []
    for name in choose(options.rows, classes, "op"):
        cls = classes[name]
        plain = baselines.get((cls.family, cls.op_num), _DEFINITIONS[cls.family][cls.op_num])
        if plain is None:
            left_out.append(name)
            continue
        progress(f"ops: {name}")
        rows.append({"op": name})
        for dtype in dtypes:
            times = _time_op(cls, plain, dtype, size, options.seconds / 8)
            rows[-1] |= {f"{dtype}, ms": times["nd4jpy"] * 1e3, f"{dtype} speed-up": times["numpy"] / times["nd4jpy"]}
    speed_ups = [f"{dtype} speed-up" for dtype in dtypes]
    slower = [row["op"] for row in rows if min(row[column] for column in speed_ups) < 1]
    notes = [f"Slower than NumPy in some dtype: {', '.join(slower) or 'none'}."]
    notes += [f"Left out for want of an equivalent: {', '.join(left_out)}."] * bool(left_out)
    meta_rows = [row for dtype in dtypes for row in _time_meta_ops(dtype, size, options.seconds)]
    return [
        Table(f"Op objects on {size:,} elements, against NumPy", rows, notes).with_mean(speed_ups),
        Table(f"Meta ops on {size:,} elements, against their two ops run apart", meta_rows),
    ]
