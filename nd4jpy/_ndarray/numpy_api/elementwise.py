"""Elementwise NumPy functions that are not ufuncs, and declared formulas by their number."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from nd4jpy._executioner.buffers.layout import DTYPES
from nd4jpy._executioner.descriptor.opcodes import Opcode, numbered

from .. import core
from ..core import Array
from .dispatch import Declined, accepted, implements, is_ours, require
from .lookups import nonzero
from .loops import formula_opcode, select_opcode
from .masks import SPARSE, is_rare
from .reductions import deliver
from .selections import on_selections
from .shapes import as_operand
from .ufuncs import assign_where

_ABSENT: Any = object()
_IS_NUMPY_2_0 = np.__version__.startswith("2.0.")


def result_dtype(*operands: Any) -> np.dtype[Any]:
    """NumPy's promotion of arrays and numbers, if it has kernels."""
    kinds = []
    for operand in operands:
        if type(operand) in (bool, int, float, complex):
            kinds.append(operand)
        elif isinstance(operand, (Array, np.generic)) or type(operand) in (np.ndarray, np.memmap):
            kinds.append(operand.dtype)
        else:
            raise Declined(f"an operand is a {type(operand).__name__}")
    try:
        dtype = np.result_type(*kinds)
    except TypeError:
        raise Declined("the dtypes have no common type") from None
    if dtype not in DTYPES:
        raise Declined(f"there are no kernels for dtype {dtype}")
    return dtype


def _where(condition: Any, x: Any = _ABSENT, y: Any = _ABSENT, /) -> Any:
    if x is _ABSENT:
        return nonzero(condition)
    result = accepted(core.apply_opcode(select_opcode(result_dtype(x, y)), (condition, x, y)))
    return core.as_array(result)  # np.where gives 0-d arrays, not scalars


def _clip(a: Any, a_min: Any = _ABSENT, a_max: Any = _ABSENT, out: Any = None, *, min: Any = None,
          max: Any = None) -> Any:  # fmt: skip
    if a_min is a_max is _ABSENT and not _IS_NUMPY_2_0:
        a_min, a_max = min, max
    elif min is not None or max is not None:
        raise Declined("the bounds are given twice")
    if a_min is _ABSENT or a_max is _ABSENT or not is_ours(a):
        raise Declined("these arguments have no fused form")
    require(a)
    if a.dtype.kind in "iu":  # bounds beyond the type's range cannot bind
        limits = np.iinfo(a.dtype)
        if _IS_NUMPY_2_0 and any(type(each) is int and not limits.min <= each <= limits.max for each in (a_min, a_max)):
            raise Declined("NumPy 2.0 refuses such a bound")
        a_min = None if type(a_min) is int and a_min <= limits.min else a_min
        a_max = None if type(a_max) is int and a_max >= limits.max else a_max
    if a_min is None or a_max is None:
        if a_min is a_max and _IS_NUMPY_2_0:
            raise Declined("NumPy 2.0 needs a bound")
        if a_min is a_max:
            return np.positive(a, out=out)
        return np.minimum(a, a_max, out=out) if a_min is None else np.maximum(a, a_min, out=out)
    dtype = result_dtype(a, a_min, a_max)
    if dtype.kind == "c":
        raise Declined("complex numbers are clipped")
    a = as_operand(a, dtype)
    if np.ndim(a_min) == np.ndim(a_max) == 0:  # then NumPy keeps the sign of a zero that equals a bound
        return np.minimum(a_max, np.maximum(a_min, a), out=out)
    return np.minimum(np.maximum(a, a_min), a_max, out=out)


def _round(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    require(a)
    if not is_ours(a) or a.dtype.char not in "fd" or type(decimals) is not int or abs(decimals) > 22:
        raise Declined("only float32 and float64 are rounded, to at most 22 places")
    scale = float(10 ** abs(decimals))
    if decimals == 0:
        return deliver(np.rint(a), out)
    if not (a._layout.c_contiguous or a._layout.f_contiguous):
        a = a.copy()  # NumPy's result is in C order then
    return deliver(np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale, out)


where = implements(np.where)(on_selections(_where, np.where, 3))
clip = implements(np.clip)(on_selections(_clip, np.clip, 3))
round_: Callable[..., Any] = implements(np.round, np.around)(on_selections(_round, np.round, 2))


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    require(dst)
    weak = type(src) in (int, float, complex)
    if not np.can_cast(result_dtype(dst, src) if weak else result_dtype(src), dst.dtype, casting) or (
        weak and casting != "same_kind"
    ):
        raise Declined("the cast needs NumPy's own checks")
    if where is True:
        accepted(core.assign(dst, src))
    elif getattr(where, "dtype", None) == np.bool_:
        if is_rare(where):
            raise Declined(SPARSE)
        assign_where(dst, src, where)
    else:
        raise Declined("`where` is not a mask")


@cache
def kernel_opcode(family: str, op_num: int, arity: int, dtype: Any) -> Opcode | None:
    """A declared formula at one dtype, or None if it has no such kernel."""
    row = numbered.get((family, op_num))
    return None if row is None else formula_opcode(row, arity, np.dtype(dtype))


def apply_kernel(family: str, op_num: int, operands: Sequence[Any], dtype: Any, out: Any = None) -> Any:
    """Apply a declared formula to arrays and scalars, which are broadcast together and cast to `dtype`."""
    opcode = kernel_opcode(family, op_num, len(operands), dtype)
    if opcode is None:
        row = numbered.get((family, op_num))
        if row is None:
            raise ValueError(f"{family} op {op_num} has no elementwise kernel")
        taken = dict.fromkeys(np.dtype(signature[0]).name for signature in row.signatures)
        raise TypeError(f"{row.name} takes {', '.join(taken)}, not {np.dtype(dtype)}")
    result = core.apply_opcode(opcode, tuple(operands), out)
    if result is core.DECLINED:  # NumPy has no such formula, so what is small but takes more than one call is queued
        result = core.apply_opcode(opcode, tuple(operands), out, skip_if_small=False)
    if result is core.DECLINED:
        result = core.apply_opcode(opcode, tuple(_native(each, dtype) for each in operands), skip_if_small=False)
        if result is core.DECLINED:
            name, shapes = numbered[family, op_num].name, ", ".join(str(np.shape(each)) for each in operands)
            raise ValueError(f"{name} cannot take operands of shapes {shapes}: {core.last_refusal()}")
        if out is not None:
            out[...] = result
            return out
    return result if out is not None else core.as_public(result)


def _native(operand: Any, dtype: Any) -> Any:
    """A byte-swapped, unaligned or otherwise foreign array as one that kernels can read."""
    if np.ndim(operand) or isinstance(operand, Array):
        return core.adopt(np.array(operand, dtype)) if core.refusal(operand) else operand
    return operand
