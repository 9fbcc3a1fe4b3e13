"""Finds the loop for an op at given dtypes: one of our kernels, or else the ufunc's own inner loop."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import numpy as np

from nd4jpy import _kernels
from nd4jpy._executioner.buffers.layout import DTYPES
from nd4jpy._executioner.descriptor.nodes import Loop, LoopKind, Reducer, inner_loop

_KINDS: tuple[Any, ...] = (*DTYPES, int, float, complex)
_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)

# Relative to an addition. They decide what is recomputed rather than stored, and when threads pay.
_DIVISION_COST, _FUNCTION_COST, _BORROWED_COST = 3, 12, 30
_DIVISIONS = frozenset({"divide", "sqrt", "reciprocal", "floor_divide", "remainder", "fmod"})
# On ARM the compiler fuses the products in NumPy's complex division, so only that loop has its bits.
_COMPLEX_UFUNCS = ("exp",) if _kernels.level == "neon" else ("exp", "divide")

# SciPy's that are known to be thread-safe and never to call Python, and the kernels that equal some of them.
_SCIPY_KERNELS = {"erf": 78, "erfc": 90, "expit": 10, "ndtr": 1100}  # opNums of transforms
_SCIPY_UFUNCS = (
    *_SCIPY_KERNELS, "logit", "log_expit", "xlogy", "xlog1py", "entr", "rel_entr", "kl_div", "huber", "gamma",
    "gammaln", "psi", "erfcx", "erfinv", "ndtri", "log_ndtr", "j0", "j1", "i0", "i0e", "i1", "i1e",
)  # fmt: skip

_REDUCTIONS = {
    "sum": ("reduce", 1), "max": ("reduce", 3), "min": ("reduce", 4), "prod": ("reduce", 8),
    "any": ("reduce", 20), "all": ("reduce", 21), "argmax": ("index_reduce", 0), "argmin": ("index_reduce", 1),
    "cumsum": ("transform", 2001), "cummax": ("transform", 2003), "cummin": ("transform", 2004),
    "cumprod": ("transform", 2008),
}  # fmt: skip


def _is_numpys(ufunc: np.ufunc) -> bool:
    return vars(np._core.umath).get(ufunc.__name__) is ufunc  # type: ignore[attr-defined]


def is_supported(ufunc: np.ufunc) -> bool:
    """Whether the ufunc's inner loops may run on our threads, without the GIL."""
    special = sys.modules.get("scipy.special")
    return _is_numpys(ufunc) or (ufunc.__name__ in _SCIPY_UFUNCS and getattr(special, ufunc.__name__, None) is ufunc)


def resolve_loop(ufunc: np.ufunc, kinds: list[int], dtype: np.dtype[Any] | None) -> Loop | None:
    """The loop that NumPy would choose for operands of these kinds, or None if it would raise or we have none."""
    try:
        *inputs, output = ufunc.resolve_dtypes(
            (*(_KINDS[kind] for kind in kinds), None), signature=(*(None for _ in kinds), dtype)
        )
    except TypeError:
        return None
    if not all(each in DTYPES for each in (*inputs, output)):
        return None
    name = ufunc.__name__
    if _is_numpys(ufunc):
        formula = _kernels.by_ufunc.get(name)
    else:
        formula = _kernels.formulas.get(("transform", _SCIPY_KERNELS.get(name, -1)))
    if formula is not None and len(set(inputs)) == 1 and output == (np.bool_ if formula.predicate else inputs[0]):
        loop = formula_loop(formula, inputs[0], name)
        if loop is not None:
            return loop
    if output.kind == "c" and name in _COMPLEX_UFUNCS:
        return complex_loop(name, output)
    addresses = inner_loop(ufunc, (*inputs, output))
    if addresses is None or (name == "power" and output.kind == "i"):  # that one raises through Python
        return None
    cheap = name in ("add", "subtract", "multiply", "conjugate", "negative")
    cost = _DIVISION_COST if cheap else _BORROWED_COST
    return Loop(name, formula.numbers if formula else {}, LoopKind.UFUNC, inputs, output, *addresses, cost=cost)


@cache
def formula_loop(formula: _kernels.Formula, dtype: np.dtype[Any], ufunc_name: str | None = None) -> Loop | None:
    """A declared formula at one dtype, or None if it has no such loop."""
    address = formula.loops.get((_SINGLE if dtype == _HALF else dtype).name)
    if address is None:
        return None
    ufunc_name = ufunc_name or next((name for name, each in _kernels.by_ufunc.items() if each is formula), None)
    cost = _FUNCTION_COST if formula.costly else _DIVISION_COST if ufunc_name in _DIVISIONS else 1
    output = np.dtype(np.bool_) if formula.predicate else dtype
    return Loop(ufunc_name or formula.name, formula.numbers, LoopKind.KERNEL, [dtype] * formula.arity, output,
                address, cost=cost, widened=dtype == _HALF, ufunc_name=ufunc_name)  # fmt: skip


@cache
def complex_loop(name: str, dtype: np.dtype[Any]) -> Loop:
    """`real`, `imag`, `complex` (from two parts), `divide` or `exp`, for one complex dtype."""
    part = np.finfo(dtype).dtype
    inputs = {"complex": [part, part], "divide": [dtype, dtype]}.get(name, [dtype])
    cost = {"divide": _FUNCTION_COST, "exp": _BORROWED_COST}.get(name, 1)
    numbers = _kernels.by_ufunc[name].numbers if name in _kernels.by_ufunc else {}
    output = part if name in ("real", "imag") else dtype
    return Loop(name, numbers, LoopKind.KERNEL, inputs, output, _kernels.complexes[name, dtype.name], cost=cost)


@cache
def select_loop(dtype: np.dtype[Any]) -> Loop:
    """`np.where` for results of one dtype."""
    return Loop("where", {}, LoopKind.KERNEL, (DTYPES[0], dtype, dtype), dtype, _kernels.selects[dtype.itemsize])


@cache
def reducer(name: str, dtype: np.dtype[Any]) -> Reducer | None:
    """A reduction or scan at one dtype, or None if there is no such kernel."""
    family, op_num = _REDUCTIONS[name]
    addresses = _kernels.load("tile_loops").folds.get((family, op_num, dtype.name))
    return addresses and Reducer(name, family, op_num, dtype, addresses, _identity(name, dtype))


def _identity(name: str, dtype: np.dtype[Any]) -> float:
    if name.endswith(("max", "min")):
        low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return low if name.endswith("max") else high
    return {"sum": 0, "any": 0, "cumsum": -0.0}.get(name, 1)  # -0.0 leaves a first element of either sign alone
