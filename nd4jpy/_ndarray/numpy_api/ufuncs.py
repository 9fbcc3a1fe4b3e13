"""Ufunc calls with keywords, ufunc methods, and matrix products."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import numpy as np

from nd4jpy._executioner import tuning

from .. import core
from ..core import Array
from . import reductions
from .dispatch import Declined, accepted, attempt, can_wait, implementation_of, implements, require
from .loops import row_of, select_opcode
from .masks import COUNT_NEEDED, SPARSE, is_rare, pays_to_count
from .recipes import compute_mask
from .scatters import add_at

_REDUCTIONS: dict[np.ufunc, Any] = {
    np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min, np.fmax: np.nanmax,
    np.fmin: np.nanmin, np.logical_or: np.any, np.logical_and: np.all, np.logaddexp: np.logaddexp,
}  # fmt: skip
_ORDER_FREE = (np.maximum, np.minimum, np.fmax, np.fmin, np.logical_or, np.logical_and)
SHORT_VECTOR = 8  # a product with one no longer is quicker in the pass than in BLAS
_THIN = 4  # as is one of matrices, if two of its three lengths are no greater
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
    if ufunc is np.power and np.result_type(*map(_listed, inputs)).kind == "i":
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


def _listed(operand: Any) -> Any:
    return np.array(operand) if type(operand) in (list, tuple) else operand


def _is_fresh(matrix: Any) -> bool:
    return isinstance(matrix, Array) and matrix.ndim == 2 and core.is_fresh(matrix)


def _product_in_pass(a: Any, b: Any) -> Any:
    """A product that is bound by memory, as elementwise ops and sums; or None."""
    if b.ndim == 1:
        return np.sum(a * b, axis=-1) if a.ndim == 1 or len(b) <= SHORT_VECTOR or _is_fresh(a) else None
    if max(a.size, b.size) < tuning.small_size:  # one call of BLAS costs less than queueing several ops
        return None
    if a.ndim == 1:
        return np.sum(a[:, None] * b, axis=0) if _is_fresh(b) else None
    if a.shape[-1] <= _THIN and min(a.shape[-2], b.shape[-1]) <= _THIN:
        return sum(a[..., k, None] * b[..., k, None, :] for k in range(a.shape[-1]))
    if b.shape[1:] == (1,) and _is_fresh(a):
        return np.sum(a * b[:, 0], axis=-1, keepdims=True)
    return None


def matmul(a: Any, b: Any) -> Any:
    """Queued, so that it does not cut short what is around it. A large one is computed by NumPy's BLAS."""
    a, b = _listed(a), _listed(b)
    require(a, b)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise Declined("the shapes do not match")
    for batch_strides in (a.strides[:-2], b.strides[:-2]):
        spans = [abs(stride) for stride in batch_strides if stride]
        if spans != sorted(spans, reverse=True):
            raise Declined("the result would not be in C order")
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if max(a.ndim, b.ndim) > 2 else ()
    except ValueError:
        raise Declined("the shapes do not match") from None
    if np.promote_types(a.dtype, b.dtype).char in "fd" and can_wait(a, b):
        result = _product_in_pass(a, b)
        if result is not None:
            return result if result.ndim < 2 or result.flags.c_contiguous else result.copy()
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
    return queue_product(a, b, shape, np.promote_types(a.dtype, b.dtype))


def queue_product(a: Any, b: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """`a @ b` by BLAS, once the operands have been checked."""
    return core.defer("matmul", _multiply_into, (a, b), shape, dtype, not shape)


def _multiply_into(out: Any, a: Any, b: Any) -> None:
    if a.ndim > 2 and b.ndim == 2 and a.flags.c_contiguous:  # one product, so that BLAS packs b once
        a, out = a.reshape(-1, a.shape[-1]), out.reshape(-1, out.shape[-1])
    np.matmul(a, b, out=out)


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    a, b = _listed(a), _listed(b)
    require(a, b)
    if b.ndim > 2 or (a.ndim > 2 and not a.flags.c_contiguous and b.ndim > 1):
        raise Declined("an operand has more than two axes")
    return matmul(a, b)
