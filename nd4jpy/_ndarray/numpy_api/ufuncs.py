"""Ufunc calls with keywords, and ufunc methods."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import numpy as np

from .. import core
from ..core import Array
from . import reductions
from .dispatch import Declined, accepted, attempt, implementation_of, require
from .loops import row_of, select_opcode
from .masks import COUNT_NEEDED, SPARSE, is_rare, pays_to_count
from .matrices import listed, matmul
from .recipes import compute_mask
from .scatters import add_at

_REDUCTIONS: dict[np.ufunc, Any] = {
    np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min, np.fmax: np.nanmax,
    np.fmin: np.nanmin, np.logical_or: np.any, np.logical_and: np.all, np.logaddexp: np.logaddexp,
}  # fmt: skip
_ORDER_FREE = (np.maximum, np.minimum, np.fmax, np.fmin, np.logical_or, np.logical_and)
_SCANS = {np.add: "cumsum", np.multiply: "cumprod", np.maximum: "cummax", np.minimum: "cummin"}


def general_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Whatever reaches `__array_ufunc__` and is not a plain elementwise call."""
    if core.any_symbol(map(type, (*inputs, *kwargs.get("out", ())))):
        return NotImplemented
    in_numpy = ufunc if method == "__call__" else getattr(ufunc, method)
    return attempt(partial(forward, ufunc, method), in_numpy, inputs, kwargs)


def forward(ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """The fused form of a ufunc's method, with arguments as `__array_ufunc__` gets them."""
    if ufunc is np.matmul and method == "__call__":
        return matmul(*inputs, **kwargs)
    if method not in _METHODS or ufunc.nout != 1 or ufunc.signature is not None:
        raise Declined("it has no fused form")
    return _METHODS[method](ufunc, *inputs, **kwargs)


def _call(ufunc: np.ufunc, *inputs: Any, out: Any = (None,), where: Any = True, dtype: Any = None) -> Any:
    (target,) = out
    if len(inputs) > 3 or isinstance(dtype, type) and not issubclass(dtype, (np.generic, bool, int, float, complex)):
        raise Declined("these arguments have no fused form")
    dtype = None if dtype is None else np.dtype(dtype)
    if where is True:
        return accepted(core.call_ufunc(ufunc, inputs, target, dtype))
    if target is None or getattr(where, "dtype", None) != np.bool_:
        raise Declined("`where` needs a mask and an `out`")
    if ufunc is np.power and np.result_type(*map(listed, inputs)).kind == "i":
        raise Declined("an exponent that is left out must not raise")
    require(target)
    if (row := row_of(ufunc)) and pays_to_count(row.cost) and np.ndim(where):
        compute_mask(where, COUNT_NEEDED)
    if is_rare(where):
        raise Declined(SPARSE)
    # Computed everywhere and then selected, which vectorises; nothing is raised or warned for the rest.
    values = accepted(core.call_ufunc(ufunc, inputs, None, dtype))
    if not np.can_cast(values.dtype, target.dtype, "same_kind"):
        raise Declined("the result cannot be cast to the output")
    return assign_where(target, values, where)


def assign_where(target: Any, values: Any, mask: Any) -> Any:
    """Cast `values` into `target` where the mask is true."""
    return accepted(core.apply_opcode(select_opcode(target.dtype), (mask, values, target), target))


def _reduce(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, out: Any = (None,), **options: Any) -> Any:
    if ufunc not in _REDUCTIONS or not options.keys() <= {"keepdims"}:
        raise Declined("it has no fused form")
    if type(a) in (list, tuple) and ufunc in _ORDER_FREE and (axis, dtype, out, options) == (0, None, (None,), {}):
        return _reduce_parts(ufunc, a)
    if ufunc in (np.add, np.multiply):
        options["dtype"] = dtype
    elif dtype is not None:
        raise Declined("it has no fused form with a dtype")
    return implementation_of(_REDUCTIONS[ufunc])(a, axis, out=out[0], **options)


def _reduce_parts(ufunc: np.ufunc, parts: Any) -> Any:
    """As in `np.maximum.reduce([a, b, c])`, with no array of all the parts."""
    require(*parts)
    kinds = {(part.shape, part.dtype) for part in parts}
    if len(parts) < 2 or len(kinds) > 1 or not all(part.ndim < 2 or part.flags.c_contiguous for part in parts):
        raise Declined("the parts differ in shape or dtype, or are not in C order")
    return reduce(lambda left, right: accepted(core.call_ufunc(ufunc, (left, right))), parts)


def _accumulate(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, out: Any = (None,)) -> Any:
    if ufunc not in _SCANS or axis is None:
        raise Declined("it has no fused form")
    return reductions.scan(_SCANS[ufunc], a, axis, dtype, out[0])


def _outer(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    if not all(isinstance(each, Array) or type(each) is np.ndarray for each in (a, b)) or not (a.ndim and b.ndim):
        raise Declined("an operand is not an array")
    return accepted(core.call_ufunc(ufunc, (a[(..., *[None] * b.ndim)], b)))


def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any) -> None:
    if ufunc is not np.add:
        raise Declined("it has no fused form")
    add_at(a, indices, b)


_METHODS: dict[str, Any] = {
    "__call__": _call, "reduce": _reduce, "accumulate": _accumulate, "outer": _outer, "at": _at,
}  # fmt: skip
