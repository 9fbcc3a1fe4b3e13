"""TensorFlow's ops on the diagonals of matrices. Diagonal k has the elements whose column is their row plus k."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..._autodiff.numpy_calls.table import rank, sizes
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, shapes_agree
from ..allowance import elements_of, reserve
from .converters import converts, filled, require_rank, same_shape, scalar, size_along, vector

_MAIN = np.zeros((), np.int32)
_INDEX_ARRAYS = 8  # about how many are alive at once


class _Band(NamedTuple):
    """The diagonals from `low` to `high` of a matrix. Packed, they are rows of one length, the highest first."""

    rows: int
    columns: int
    low: int
    high: int
    align: str

    @classmethod
    def of(cls, rows: int, columns: int, k: np.ndarray, align: str) -> _Band:
        low, high = _ends(k)
        if (low and low <= -rows) or (high and high >= columns) or (low and low >= columns) or (high and high <= -rows):
            raise ValueError(f"a matrix of {rows} by {columns} does not have the diagonals from {low} to {high}")
        if align not in ("LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"):
            raise ValueError(f"the alignment must be LEFT or RIGHT for each side, as in RIGHT_LEFT, not {align!r}")
        return cls(rows, columns, low, high, align)

    @property
    def length(self) -> int:
        return min(self.rows + min(self.high, 0), self.columns - max(self.low, 0))

    @property
    def packed_shape(self) -> tuple[int, ...]:
        return (self.length,) if self.low == self.high else (self.high - self.low + 1, self.length)

    def padding(self, k: np.ndarray) -> np.ndarray:
        """How far to the right each of these diagonals starts when packed."""
        shortfall = self.length - np.minimum(self.rows + np.minimum(k, 0), self.columns - np.maximum(k, 0))
        return np.where(np.where(k > 0, self.align.startswith("RIGHT"), self.align.endswith("RIGHT")), shortfall, 0)


def _ends(k: np.ndarray) -> tuple[int, int]:
    ends = vector(k, "k")
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"k must be one diagonal, or the lowest and the highest, not {ends[:3]}")
    return ends[0], ends[-1]


def _matrix_size(x: V) -> tuple[int, int]:
    require_rank(x, "the input", 2)
    return size_along(x, -2), size_along(x, -1)


def _offsets(rows: int, columns: int) -> np.ndarray:
    """The diagonal of each element."""
    reserve(_INDEX_ARRAYS * elements_of((rows, columns)))
    return np.arange(columns) - np.arange(rows)[:, None]


def _set_diagonals(x: V, packed: V, k: np.ndarray = _MAIN, *, align: str = "RIGHT_LEFT") -> V:
    band = _Band.of(*_matrix_size(x), k, align)
    if not shapes_agree(packed.shape, x.shape[:-2] + band.packed_shape):
        raise ValueError(f"diagonals of shape {packed.shape} do not suit matrices of shape {x.shape}")
    offsets = _offsets(band.rows, band.columns)
    inside = (band.low <= offsets) & (offsets <= band.high)
    places = np.arange(band.columns) - np.maximum(offsets, 0) + band.padding(offsets)
    index = [np.where(inside, each, 0) for each in (band.high - offsets, places)]
    return f.where(inside, f.getitem(packed, (..., *index[-len(band.packed_shape) :])), x)


def _diagonals(x: V, k: np.ndarray = _MAIN, padding: V = None, *, align: str = "RIGHT_LEFT") -> V:
    band = _Band.of(*_matrix_size(x), k, align)
    reserve(_INDEX_ARRAYS * elements_of(band.packed_shape))
    offsets = np.arange(band.high, band.low - 1, -1)[:, None]
    steps = np.arange(band.length) - band.padding(offsets)
    rows, columns = steps - np.minimum(offsets, 0), steps + np.maximum(offsets, 0)
    inside = (steps >= 0) & (rows < band.rows) & (columns < band.columns)
    picked = f.getitem(x, (..., *(np.where(inside, each, 0).reshape(band.packed_shape) for each in (rows, columns))))
    return picked if inside.all() else f.where(inside, picked, f.reshape(padding, ()))


def _from_diagonals(packed: V, k: np.ndarray = _MAIN, *others: Any, align: str = "RIGHT_LEFT") -> V:
    """The others are the numbers of rows and of columns, where -1 leaves one open, and the value off the band."""
    low, high = _ends(k)
    require_rank(packed, "the diagonals", 1 + (low != high))
    least = [size_along(packed, -1) + extra for extra in (-min(high, 0), max(low, 0))]
    stated = [scalar(each, "a number of rows or columns") for each in others[:2]] or [-1, -1]
    size = [max(least)] * 2 if stated == [-1, -1] else [a if b == -1 else b for a, b in zip(least, stated, strict=True)]
    batch = packed.shape[: -1 - (low != high)]
    zeros = f.expand_dims(f.sum(f.zeros_like(packed), tuple(range(len(batch), packed.ndim))), (-2, -1))
    background = f.reshape(others[2], ()) if others else filled(packed, ())
    matrices = f.where(f.cast(zeros, bool), filled(packed, size), background)  # which broadcasts over any batch
    return _set_diagonals(matrices, packed, k, align=align)


def _rank_changed(change: int, x: V, k: V = _MAIN, *others: V, **attributes: Any) -> Shape:
    if x.ndim is None or not isinstance(k, np.ndarray):
        return None
    return (None,) * (x.ndim + change * (len(set(_ends(k))) == 1))


for _op_type, _function, _first, _later, _shape in (
    ("MatrixDiag", _from_diagonals, "T", "TsssT", functools.partial(_rank_changed, 1)),
    ("MatrixDiagPart", _diagonals, "T", "TsT", functools.partial(_rank_changed, -1)),
    ("MatrixSetDiag", _set_diagonals, "TT", "TTs", same_shape),
):
    converts(_op_type, _first, shape=_shape)(_function)
    converts(f"{_op_type}V2", _later, shape=_shape)(functools.partial(_function, align="LEFT_LEFT"))
    converts(f"{_op_type}V3", _later, shape=_shape)(_function)


@converts("MatrixBandPart", "Tss", shape=same_shape)
def band_part(x: V, below: np.ndarray, above: np.ndarray) -> V:
    """A negative number of diagonals keeps all on that side."""
    offsets, lower, upper = _offsets(*_matrix_size(x)), scalar(below, "num_lower"), scalar(above, "num_upper")
    return f.where(((lower < 0) | (-offsets <= lower)) & ((upper < 0) | (offsets <= upper)), x, filled(x, ()))


@converts("Diag", "T", shape=lambda x: x.shape and x.shape * 2)
def tensor_from_diagonal(x: V) -> V:
    require_rank(x, "the diagonal", 1)
    return f.reshape(_from_diagonals(f.reshape(x, math.prod(sizes(x)))), x.shape * 2)


@converts("DiagPart", "T", shape=lambda x: x.shape and x.shape[: x.ndim // 2])
def tensor_diagonal(x: V) -> V:
    half = sizes(x)[: rank(x) // 2]
    if not half or x.shape != half * 2:
        raise ValueError(f"the two halves of the shape {x.shape} must be equal")
    return f.reshape(_diagonals(f.reshape(x, [math.prod(half)] * 2)), half)
