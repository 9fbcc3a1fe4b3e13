"""Reductions, running sums, differences and statistics."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...ops._core.operands import V, as_axes, reduced_shape, resolve_axes
from ...ops._core.symbol import functions as f
from .complexes import conjugate, is_complex
from .factorisations import singular_values
from .linear_algebra import LinearAlgebra, inv
from .matrices import real_part
from .routines import routine
from .table import Unsupported, along, dtype_of, implements, in_graph, operand, rank, sizes, values

_SHORT_SCAN = 32  # elements; so few cost less to scan by a program than to check for zeros


def _cast(x: V, dtype: Any) -> V:
    return x if dtype is None else f().cast(x, dtype)


def _magnitudes(x: V) -> V:
    """Real numbers of the same size."""
    return abs(x) if is_complex(x) else x


def _masked(x: V, where: Any, neutral: Any) -> V:
    return x if where is True else f().where(where, x, neutral)


def _accumulation(name: str, neutral: int, combine: np.ufunc) -> Callable[..., V]:
    def reduce(
        a: V, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> V:
        result = getattr(f(), name)(_masked(_cast(a, dtype), where, neutral), axis, keepdims=keepdims)
        return _cast(result if initial is None else combine(result, initial), dtype)

    return reduce


def _extreme(name: str, combine: np.ufunc) -> Callable[..., V]:
    def reduce(a: V, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True) -> V:
        if where is not True and initial is None:
            raise ValueError(f"{name} has no identity, so `where` needs `initial` too")
        result = getattr(f(), name)(_masked(a, where, initial), axis, keepdims=keepdims)
        return result if initial is None else combine(result, initial)

    return reduce


def _plain(name: str) -> Callable[..., V]:
    return lambda a, axis=None, *, keepdims=False: getattr(f(), name)(a, axis, keepdims=keepdims)


total = implements("sum")(_accumulation("sum", 0, np.add))
product = implements("prod")(_accumulation("prod", 1, np.multiply))
largest = implements("max", "amax")(_extreme("max", np.maximum))
smallest = implements("min", "amin")(_extreme("min", np.minimum))
for _name in ("any", "all", "argmax", "argmin", "count_nonzero"):
    implements(_name)(_plain(_name))


@implements("mean")
def mean(a: V, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> V:
    a = _cast(a, dtype)
    if where is True:
        return _cast(f().mean(a, axis, keepdims=keepdims), dtype)
    count = total(f().ones_like(a), axis, keepdims=keepdims, where=where)
    return total(a, axis, keepdims=keepdims, where=where) / count


def _spread(name: str) -> Callable[..., V]:
    def spread(
        a: V, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, where: Any = True,
        correction: Any = None,
    ) -> V:  # fmt: skip
        if correction is not None and ddof:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = ddof if correction is None else correction
        if where is not True:
            variance = _variance_where(where, _cast(a, dtype), axis, ddof, keepdims)
            return variance if name == "var" else np.sqrt(variance)
        if is_complex(a):
            real, imag = (f().var(_cast(part, dtype), axis, ddof=ddof, keepdims=keepdims) for part in (a.real, a.imag))
            return real + imag if name == "var" else np.sqrt(real + imag)
        return getattr(f(), name)(_cast(a, dtype), axis, ddof=ddof, keepdims=keepdims)

    return spread


implements("var")(_spread("var"))
implements("std")(_spread("std"))


@implements("ptp")
def ptp(a: V, axis: Any = None, *, keepdims: bool = False) -> V:
    return largest(a, axis, keepdims=keepdims) - smallest(a, axis, keepdims=keepdims)


@implements("average")
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> V:
    a = operand(a)
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    weights = operand(weights)
    if sizes(weights) != sizes(a):
        axes = resolve_axes(as_axes(axis), a.ndim)
        if axis is None or weights.shape != tuple(a.shape[each] for each in axes):
            raise ValueError(f"weights of shape {weights.shape} do not fit shape {a.shape} along axis {axis}")
        spread = [size if each in axes else 1 for each, size in enumerate(a.shape)]
        weights = np.transpose(weights, np.argsort(axes).tolist()).reshape(spread)
    return total(a * weights, axis, keepdims=keepdims) / total(weights, axis, keepdims=keepdims)


def _skipping_nan(reduce: Callable[..., V]) -> Callable[..., V]:
    return lambda a, axis=None, dtype=None, *, keepdims=False: reduce(
        a, axis, dtype, keepdims=keepdims, where=~np.isnan(a)
    )


implements("nansum")(_skipping_nan(total))
implements("nanprod")(_skipping_nan(product))
nanmean = implements("nanmean")(_skipping_nan(mean))


def _variance_where(present: V, a: V, axis: Any, ddof: float, keepdims: bool) -> V:
    deviations = _magnitudes(f().where(present, a - mean(a, axis, keepdims=True, where=present), 0))
    freedom = total(f().ones_like(deviations), axis, keepdims=keepdims, where=present) - ddof
    return total(deviations * deviations, axis, keepdims=keepdims) / f().where(freedom > 0, freedom, np.nan)


@implements("nanvar")
def nanvar(a: V, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> V:
    return _variance_where(~np.isnan(a), _cast(a, dtype), axis, ddof, keepdims)


@implements("nanstd")
def nanstd(a: V, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> V:
    return np.sqrt(nanvar(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _nan_extreme(reduce: Callable[..., V], neutral: float) -> Callable[..., V]:
    def extreme(a: V, axis: Any = None, *, keepdims: bool = False) -> V:
        if dtype_of(a).kind != "f":
            return reduce(a, axis, keepdims=keepdims)
        found = reduce(f().where(np.isnan(a), neutral, a), axis, keepdims=keepdims)
        return f().where(f().all(np.isnan(a), axis, keepdims=keepdims), np.nan, found)

    return extreme


nanmax = implements("nanmax")(_nan_extreme(largest, -np.inf))
nanmin = implements("nanmin")(_nan_extreme(smallest, np.inf))

for _name, _reduce in {
    "add": total,
    "multiply": product,
    "maximum": largest,
    "minimum": smallest,
    "fmax": nanmax,
    "fmin": nanmin,
    "logaddexp": _plain("logsumexp"),
    "logical_and": _plain("all"),
    "logical_or": _plain("any"),
}.items():
    implements(f"{_name}.reduce")(lambda a, axis=0, _reduce=_reduce, **options: _reduce(a, axis, **options))


@implements("add.reduceat")
def add_reduceat(array: V, indices: Any, axis: int = 0) -> V:
    length, starts = sizes(array)[axis], values(indices).astype(np.intp)
    np.add.reduceat(np.empty((length, 0)), starts)  # for its checks
    counts = np.maximum(np.diff(starts, append=length), 1)
    runs = np.repeat(np.arange(len(starts)), counts)
    positions = np.arange(len(runs)) + (starts - (np.cumsum(counts) - counts))[runs]
    terms = _cast(array[along(axis, positions)], np.zeros(0, dtype_of(array)).sum().dtype)
    shape = [len(starts) if each == axis % array.ndim else size for each, size in enumerate(array.shape)]
    return f().scatter_add(np.zeros(shape, terms.dtype), along(axis, runs), terms)


@implements("linalg.norm")
def norm(x: V, ord: Any = None, axis: Any = None, keepdims: bool = False) -> V:
    if ord is None or ord in ("fro", "f"):
        return f().norm2(_magnitudes(x), axis, keepdims=keepdims)
    axes = resolve_axes(as_axes(axis), rank(x))
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"a norm is taken along one axis or two, not {len(axes)}")
    if ord in (2, -2, "nuc"):
        lengths = singular_values(np.moveaxis(x, axes, (-2, -1)))
        result = total(lengths, -1) if ord == "nuc" else lengths[..., 0 if ord > 0 else -1]
        return f().expand_dims(result, axes) if keepdims else result
    if ord not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"there is no matrix norm of order {ord!r}")
    sums = total(abs(x), axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
    return (largest if ord > 0 else smallest)(sums, axes, keepdims=keepdims)


implements("linalg.matrix_norm")(lambda x, *, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims))


@implements("linalg.vector_norm")
def vector_norm(x: V, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> V:
    if ord in (1, 2):
        return (f().norm1 if ord == 1 else f().norm2)(_magnitudes(x), axis, keepdims=keepdims)
    if ord in (np.inf, -np.inf):
        return (largest if ord > 0 else smallest)(abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return total(x != 0, axis, np.finfo(np.result_type(dtype_of(x), 1.0)).dtype, keepdims=keepdims)
    return total(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


@implements("linalg.cond")
def cond(x: V, p: Any = None) -> V:
    if p not in (None, 2, -2):
        return norm(x, p, (-2, -1)) * norm(inv(x), p, (-2, -1))
    lengths = singular_values(x)
    return lengths[..., -1] / lengths[..., 0] if p == -2 else lengths[..., 0] / lengths[..., -1]


# Running results


def flattened_unless(a: V, axis: int | None) -> tuple[V, int]:
    return (f().reshape(a, (-1,)), 0) if axis is None else (a, axis)


@implements("cumsum")
def cumsum(a: V, axis: int | None = None, dtype: Any = None) -> V:
    return _cast(f().cumsum(*flattened_unless(_cast(a, dtype), axis)), dtype)


def _scan(combine: Callable[[V, V], V], a: V, axis: int = 0) -> V:
    """Running results in log2(n) steps, each of which doubles how far back an element has looked."""
    reach = 1
    while reach < sizes(a)[axis]:
        later = combine(a[along(axis, slice(-reach))], a[along(axis, slice(reach, None))])
        a, reach = f().concat([a[along(axis, slice(reach))], later], axis), 2 * reach
    return a


def _records(better: np.ufunc, a: V, axis: int = 0) -> V:
    """Running extremes, gathered from where each was last reached."""
    contents = values(a)
    steps = np.arange(contents.shape[axis]).reshape(-1, *[1] * (a.ndim - 1 - axis % a.ndim))
    reached = (contents == better.accumulate(contents, axis)) | (contents != contents)
    return np.take_along_axis(a, np.maximum.accumulate(reached * steps, axis), axis)


@routine(LinearAlgebra, "cumprod", np.cumprod)
def _running_product(x: V, z: V, g: V, *, axis: int) -> list[V]:
    return [f().cumsum(g * z, axis, reverse=True) / x]


def _is_safe_divisor(x: V, least: float) -> bool:
    magnitudes = abs(f().stop_gradient(x))
    return bool(values((f().min(magnitudes) > least) & (f().max(magnitudes) < np.inf)))


@implements("cumprod")
def cumprod(a: V, axis: int | None = None, dtype: Any = None) -> V:
    if dtype is None and dtype_of(a).kind in "biu":
        dtype = np.uint64 if a.dtype.kind == "u" else np.int64
    a, axis = flattened_unless(_cast(a, dtype), axis)
    if not in_graph(a) and a.dtype.kind in "fc" and a.size > _SHORT_SCAN:
        limits, products = np.finfo(a.dtype), _running_product(a, axis=axis)
        if _is_safe_divisor(a, math.sqrt(limits.eps)) and _is_safe_divisor(products, float(limits.tiny / limits.eps)):
            return products
    return _scan(np.multiply, a, axis)  # no division, so zeros are fine


implements("nancumsum")(lambda a, axis=None, dtype=None: cumsum(_masked(a, ~np.isnan(a), 0), axis, dtype))
implements("add.accumulate")(lambda a, axis=0, dtype=None: cumsum(a, axis, dtype))
implements("multiply.accumulate")(lambda a, axis=0, dtype=None: cumprod(a, axis, dtype))
implements("logaddexp.accumulate")(functools.partial(_scan, np.logaddexp))
implements("maximum.accumulate")(functools.partial(_records, np.maximum))
implements("minimum.accumulate")(functools.partial(_records, np.minimum))


@implements("diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> V:
    a = operand(a)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if n and (prepend is not None or append is not None):
        parts = [operand(part) for part in (prepend, a, append) if part is not None]
        edge = reduced_shape(sizes(a), (axis,), keepdims=True)
        a = f().concat([part if rank(part) else f().broadcast_to(part, edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = a[along(axis, slice(1, None))], a[along(axis, slice(-1))]
        a = later != earlier if dtype_of(a).kind == "b" else later - earlier
    return a


@implements("ediff1d")
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> V:
    steps = diff(f().reshape(operand(ary), (-1,)))
    if to_end is None and to_begin is None:
        return steps
    parts = [f().reshape(operand(part), (-1,)) for part in (to_begin, steps, to_end) if part is not None]
    return f().cast(f().concat(parts, 0), dtype_of(steps))


@implements("gradient")
def gradient(samples: V, *spacings: Any, axis: Any = None) -> V:
    axes = resolve_axes(as_axes(axis), rank(samples))
    spacings = (spacings or (1.0,)) * (len(axes) if len(spacings) < 2 else 1)
    if any(rank(operand(spacing)) for spacing in spacings):
        raise Unsupported("coordinates for the spacing")
    slopes = []
    for each, spacing in zip(axes, spacings, strict=True):
        if samples.shape[each] is not None and samples.shape[each] < 2:
            raise ValueError("a numerical gradient needs at least 2 elements along each axis")
        first, last = (diff(samples[along(each, part)], axis=each) for part in (slice(2), slice(-2, None)))
        middle = (samples[along(each, slice(2, None))] - samples[along(each, slice(-2))]) / 2
        slopes.append(f().concat([first, middle, last], each) / spacing)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@implements("trapezoid")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> V:
    y = operand(y)
    if x is not None and rank(x := operand(x)) == 1:
        dx = diff(x)[(slice(None), *[None] * (rank(y) - 1 - normalize_axis_index(axis, rank(y))))]
    elif x is not None:
        dx = diff(x, axis=axis)
    return total(dx * (y[along(axis, slice(1, None))] + y[along(axis, slice(-1))]) / 2, axis)


# Covariances


@implements("cov")
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> V:
    parts = [operand(part) for part in (m, y) if part is not None]
    rows = f().concat([part[None] if rank(part) == 1 else part if rowvar else part.T for part in parts], 0)
    rows = f().cast(rows, np.complex128 if is_complex(rows) else np.float64)
    centred = rows - mean(rows, 1, keepdims=True)
    return np.squeeze(centred @ conjugate(centred).T / (sizes(rows)[1] - (int(not bias) if ddof is None else ddof)))


@implements("corrcoef")
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> V:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    deviations = np.sqrt(real_part(np.diagonal(covariance)))
    return covariance / deviations[:, None] / deviations
