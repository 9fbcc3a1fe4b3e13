"""Adding values into the totals that an index names: `np.add.at`, `bincount` and `histogram`.

Each chunk of the pass keeps totals of its own, so these pay only where there are far fewer totals than values.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from nd4jpy._executioner import tuning

from .. import core
from ..core import Array
from .dispatch import Declined, implements, require, require_waiting
from .lookups import extremes, from_start, is_index, look_up
from .loops import opcode_named

_INT64, _DOUBLE = np.dtype(np.int64), np.dtype(np.float64)
_VALUES_A_TOTAL = 8
_LEAST_WIDTH = 64  # of a bin, in steps of the edges' dtype; NumPy may misplace a value among narrower ones


def _require_few(totals: int, values: Any) -> None:
    if totals * _VALUES_A_TOTAL > values.size and tuning.small_size or totals > 1 << 30:
        raise Declined("there are too many totals for the values")


def _totals(places: Any, weights: Any, length: int, dtype: np.dtype[Any] = _DOUBLE) -> Any:
    if weights is None:
        return core.scatter(opcode_named("bincount", _INT64, _INT64), places, None, length)
    return core.scatter(opcode_named("add_at", _INT64, dtype, dtype), places, weights, length)


def _require_weights(weights: Any, values: Any, letters: str) -> None:
    if weights is not None:
        if not isinstance(weights, Array) or weights.shape != values.shape or weights.dtype.char not in letters:
            raise Declined("the weights differ in shape, or have no fused form in their dtype")
        require(weights)


def add_at(target: Any, index: Any, values: Any) -> None:
    """`np.add.at` on a vector. The values for one place are summed first."""
    if not (isinstance(target, Array) and isinstance(index, Array) and is_index(index) and target.ndim == 1):
        raise Declined("only a vector and one array of integers have a fused form")
    require(index)
    if type(values) in (int, float) or isinstance(values, np.number):
        values = core.adopt(np.array(values), False)
    if not isinstance(values, Array) or values.shape not in ((), index.shape) or core.refusal(target, values):
        raise Declined("the values are not a number, or an array like the index")
    exact = target.dtype.kind == "i" and values.dtype.kind in "bi"
    if not (exact or target.dtype.char in "fd" and values.dtype.kind in "biuf"):
        raise Declined("these dtypes have no fused form")
    if target._readonly or not target._layout.distinct or target.size == 0:
        raise Declined("the array cannot take the result")
    _require_few(len(target), index)
    totals = _totals(from_start(index, len(target)), values, len(target), _INT64 if exact else _DOUBLE)
    target -= 0 - totals  # adding a zero would clear the sign of -0.0


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    if not (isinstance(x, Array) and is_index(x) and x.ndim == 1 and type(minlength) is int and minlength >= 0):
        raise Declined("the arguments need NumPy's own checks")
    require(x)
    _require_weights(weights, x, "?bhilBHILefd")
    _require_few(minlength, x)
    lowest, highest = extremes(x, "the number of bins is needed")
    if lowest < 0:
        raise Declined("a value is negative")
    length = max(int(highest) + 1, minlength)
    _require_few(length, x)
    return _totals(x, weights, length)


def _is_exact(value: Any) -> bool:
    return type(value) is int and abs(value) < 2**53


def _even_edges(a: Any, count: int, limits: Any) -> Any:
    if limits is None:
        sample = np.array(extremes(a, "the range of a histogram is needed"))
    elif type(limits) in (tuple, list) and all(isinstance(each, float) or _is_exact(each) for each in limits):
        sample = np.empty(0, a.dtype)
    else:
        raise Declined("the range is not of plain numbers")
    try:
        edges = np.histogram_bin_edges(sample, count, limits)
    except ValueError:
        raise Declined("the range needs NumPy's own checks") from None
    if a.dtype.kind == "f" and edges.dtype != a.dtype:
        raise Declined("NumPy may compare with the range in one dtype and with the edges in another")
    with np.errstate(all="ignore"):
        width, step = (edges[-1] - edges[0]) / count, np.spacing(abs(edges).max())
    if not _LEAST_WIDTH * max(step, np.finfo(edges.dtype).tiny) < width < np.inf:
        raise Declined("the bins are too narrow or too wide for their dtype")
    return edges


def _places_between(a: Any, edges: Any) -> Any:
    if edges.ndim != 1 or len(edges) < 2 or edges.dtype.kind not in "iuf" or not np.all(edges[:-1] <= edges[1:]):
        raise Declined("the edges need NumPy's own checks")
    if np.promote_types(edges.dtype, a.dtype).char in "gL":
        raise Declined("these dtypes have no fused form")
    return np.where(a == edges[-1], len(edges) - 2, np.searchsorted(edges, a, "right") - 1)


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if not isinstance(a, Array) or a.ndim == 0 or a.dtype.char not in "bhilBHIfd":
        raise Declined("the values are not an array of real numbers")
    require(a)
    require_waiting(a)
    _require_weights(weights, a, "fd")
    if type(bins) is int and bins > 0:
        _require_few(bins, a)
        edges = _even_edges(a, bins, range)
        places = look_up("bin", a, _DOUBLE, _INT64, edges.astype(_DOUBLE))
    elif weights is None and (isinstance(bins, Array) or type(bins) in (list, tuple, np.ndarray)):
        edges = np.array(bins._value() if isinstance(bins, Array) else bins)
        _require_few(edges.size, a)
        places = _places_between(a, edges)
    else:
        raise Declined("these bins have no fused form")
    counts = _totals(places, weights, len(edges) - 1)
    counts = counts if weights is None else counts.astype(weights.dtype, copy=False)
    if density:
        counts = counts / np.diff(edges).astype(_DOUBLE) / counts.sum()
    return counts, bins if isinstance(bins, (Array, np.ndarray)) else core.adopt(edges) if counts._public else edges
