"""Differences, integrals, short filters and polynomials."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..dispatch import Declined, implements, require_waiting
from ..shapes import empty_like
from .arguments import NUMBERS, along, axis_of, is_integer, operand, with_axes
from .joining import join

_ABSENT: Any = object()
_MODES = ("valid", "same", "full")
_MOST_TAPS = 32  # each is a multiplication and an addition in the pass


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = _ABSENT, append: Any = _ABSENT) -> Any:
    axis = axis_of(axis, with_axes(a).ndim)
    if not is_integer(n) or n < 1:
        raise Declined("the order is not positive")
    if prepend is not _ABSENT or append is not _ABSENT:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [operand(part) for part in (prepend, a, append) if part is not _ABSENT]
        a = join([part if part.ndim else np.broadcast_to(np.asarray(part), edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = a[along(axis, 1, None)], a[along(axis, None, -1)]
        a = later != earlier if a.dtype == np.bool_ else later - earlier
    return a


@implements(np.ediff1d)
def ediff1d(ary: Any) -> Any:
    flat = with_axes(ary).ravel()
    return flat[1:] - flat[:-1]


def _spacing(given: Any, length: int) -> Any:
    """One step if the coordinates are evenly spaced, or else all the steps."""
    if type(given) in NUMBERS or operand(given).ndim == 0:
        return given
    coordinates = operand(given)
    if coordinates.shape != (length,) or coordinates.dtype.kind not in "iuf":
        raise Declined("the coordinates do not match the axis")
    steps = np.diff(coordinates if coordinates.dtype.kind == "f" else coordinates.astype(np.float64))
    return steps[0] if np.all(steps == steps[0]) else steps


def _slope(f: Any, axis: int, step: Any, edge_order: int) -> Any:
    def part(start: int | None, stop: int | None) -> Any:
        return f[along(axis, start, stop)]

    result = empty_like(f)
    inside, first, last = along(axis, 1, -1), along(axis, None, 1), along(axis, -1, None)
    if np.ndim(step) == 0:
        result[inside] = (part(2, None) - part(None, -2)) / (2.0 * step)
        first_step = last_step = step
    else:
        column = step.reshape(-1, *[1] * (f.ndim - axis - 1))
        back, ahead = column[:-1], column[1:]
        result[inside] = (
            -ahead / (back * (back + ahead)) * part(None, -2)
            + (ahead - back) / (back * ahead) * part(1, -1)
            + back / (ahead * (back + ahead)) * part(2, None)
        )
        first_step, last_step = column[:1], column[-1:]
    if edge_order == 1:
        result[first] = (part(1, 2) - part(0, 1)) / first_step
        result[last] = (part(-1, None) - part(-2, -1)) / last_step
    else:
        result[first] = -1.5 / step * part(0, 1) + 2.0 / step * part(1, 2) + -0.5 / step * part(2, 3)
        result[last] = 0.5 / step * part(-3, -2) + -2.0 / step * part(-2, -1) + 1.5 / step * part(-1, None)
    return result


@implements(np.gradient)
def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    ndim = with_axes(f).ndim
    listed = range(ndim) if axis is None else axis if type(axis) in (list, tuple) else [axis]
    axes = [axis_of(each, ndim) for each in listed]
    if len(spacings) <= 1 and all(np.ndim(each) == 0 for each in spacings):
        spacings = (spacings or (1.0,)) * len(axes)
    if not len(set(axes)) == len(axes) == len(spacings) or edge_order not in (1, 2) or f.dtype.kind == "b":
        raise Declined("the arguments need NumPy's own checks")
    if any(f.shape[each] < 3 for each in axes):
        raise Declined("an axis has no interior")
    steps = [_spacing(given, f.shape[each]) for given, each in zip(spacings, axes, strict=True)]
    if edge_order == 2 and any(map(np.ndim, steps)):
        raise Declined("uneven steps have no fused form with second-order edges")
    f = f if f.dtype.kind in "fc" else f.astype(np.float64)
    slopes = tuple(_slope(f, each, step, edge_order) for each, step in zip(axes, steps, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    place = axis_of(axis, with_axes(y).ndim)
    if x is None:
        widths = dx if type(dx) in NUMBERS else operand(dx)
    elif (x := operand(x)).ndim == 1:
        widths = np.diff(x).reshape(len(x) - 1 if len(x) else 0, *[1] * (y.ndim - place - 1))
    else:
        widths = np.diff(x, axis=axis)
    return (widths * (y[along(place, 1, None)] + y[along(place, None, -1)]) / 2.0).sum(axis)


@implements(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: Any = -1, *, period: Any = 2 * np.pi) -> Any:
    axis = axis_of(axis, with_axes(p).ndim)
    if p.dtype.kind != "f" or type(period) not in (int, float) or type(discont) not in (int, float, type(None)):
        raise Declined("only floats with a constant period have a fused form")
    steps, half = diff(p, axis=axis), period / 2
    wrapped = (steps + half) % period - half
    wrapped = np.where((wrapped == -half) & (steps > 0), half, wrapped)
    corrections = np.where(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    result = empty_like(p)
    result[along(axis, 0, 1)] = p[along(axis, 0, 1)]
    result[along(axis, 1, None)] = p[along(axis, 1, None)] + corrections.cumsum(axis)
    return result


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    return _filtered(a, _taps(a, v, mode).conj(), mode)


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    return _filtered(a, _taps(a, v, mode)[::-1], mode)


def _taps(a: Any, v: Any, mode: Any) -> Any:
    require_waiting(with_axes(a))
    taps = operand(v)
    if not a.ndim == taps.ndim == 1 or not 0 < len(taps) <= min(_MOST_TAPS, len(a)) or mode not in _MODES:
        raise Declined("only a short filter of a longer vector has a fused form")
    dtype = np.promote_types(a.dtype, taps.dtype)
    if dtype.char not in "fd":
        raise Declined("only filters in float32 and float64 have a fused form")
    taps = np.array(taps, dtype)
    if not np.isfinite(taps).all():  # the zeros beyond the ends would turn into NaNs
        raise Declined("the filter is not finite")
    return taps


def _filtered(a: Any, taps: Any, mode: str) -> Any:
    reach = len(taps) - 1
    a = a.astype(taps.dtype, copy=False)
    if mode != "valid":
        a = np.pad(a, reach if mode == "full" else (reach - reach // 2, reach // 2))
    return sum(a[start : len(a) - reach + start] * tap for start, tap in enumerate(taps))


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    with_axes(x)
    if operand(p).ndim != 1:
        raise Declined("the coefficients are not a vector")
    result = np.zeros_like(x)
    for coefficient in np.array(p):
        result = result * x + coefficient
    return result
