"""A mask's two regimes: which one costs less, and the compacting and scattering of the sparse one."""

from __future__ import annotations

from typing import Any

import numpy as np

from nd4jpy._executioner import tuning
from nd4jpy._kernels import gathers

from .. import core
from ..core import Array

# Costs are in additions for each element, as an opcode's is.
_STREAM = 3  # of reading or writing an array in a pass
_MOVE = 12  # of compacting or scattering an array, for each part of it that the mask touches
_CUT = 8  # of computing a mask in a pass of its own
_CALLS = 16  # of the Python calls that either of those takes, for each element of the smallest queued array

_FEW = 1 / 32  # up to this share of the elements are moved by their positions
_LINE = 64  # bytes in a cache line
_BYTE = np.dtype(np.uint8)
SPARSE = "the mask is sparse"


def _bytes(array: Any) -> Any:
    return array.ravel("K").view(_BYTE)


def widened(mask: Any, axes: int) -> Any:
    """The mask with axes added, so that it broadcasts along the items that it chooses."""
    return mask[(..., *[None] * axes)] if axes else mask


def pays_to_count(size: int, cost: int) -> bool:
    """Whether ops of this cost, on `size` elements, are worth cutting a pass to see if the mask is sparse."""
    return (cost - _CUT) * size > _CALLS * tuning.small_size


def is_sparse(mask: Any, arrays: list[Any], cost: int = 0) -> bool:
    """Whether ops of this cost do better on what the mask chooses of the arrays. It is not if it is still queued."""
    if isinstance(mask, Array):
        if not core.is_ready(mask):
            return False
        mask = mask._value()
    chosen, touched = gathers.sample(_bytes(mask))
    saved = cost * (1 - chosen)
    for array in arrays:
        row = array.size // mask.size * array.dtype.itemsize
        saved -= _MOVE * min(touched, chosen * max(1, _LINE / row))
        # An array that is still queued is at hand in the pass, and would have to be stored to be compacted.
        saved += _STREAM if not isinstance(array, Array) or core.is_ready(array) else -_STREAM
    return saved > 0


class Mover:
    """Moves the items of ndarrays by a mask on their leading axes. It must always get a mask of the same values."""

    __slots__ = ("_count", "_places")

    def __init__(self) -> None:
        self._count = -1
        self._places: Any = None

    def _survey(self, mask: Any) -> Any:
        """Counts, and gives the flat positions if they are few."""
        if self._count < 0:
            flat, count = _bytes(mask), -1
            if gathers.sample(flat)[0] <= _FEW:
                places = np.empty(int(2 * _FEW * mask.size) + 8, np.intp)
                count = gathers.find(flat, places)
                self._places = places[:count] if count >= 0 else None
            self._count = count if count >= 0 else int(np.count_nonzero(mask))
        return self._places

    def compacted(self, values: Any, mask: Any) -> Any:
        """`values[mask]`."""
        if not (values.flags.c_contiguous and mask.flags.c_contiguous):
            return values[mask]
        trailing = values.shape[mask.ndim :]
        places = self._survey(mask)
        if places is not None:
            return values.reshape(mask.size, *trailing).take(places, 0)
        result = np.empty((self._count, *trailing), values.dtype)
        if result.size:
            gathers.compact(_bytes(values), _bytes(mask), _bytes(result))
        return result

    def scatter(self, target: Any, mask: Any, items: Any) -> None:
        """`target[mask] = items`. Whatever needs a check or a cast is left to NumPy."""
        if target.flags.carray and mask.flags.c_contiguous and not np.may_share_memory(target, mask):
            trailing = target.shape[mask.ndim :]
            places = self._survey(mask)
            fits = (
                type(items) is np.ndarray
                and (items.dtype, items.shape) == (target.dtype, (self._count, *trailing))
                and not np.may_share_memory(target, items)
            )
            if places is not None and (fits or (type(items) in (bool, int, float) and self._count)):
                target.reshape(mask.size, *trailing)[places] = items
                return
            if fits and items.size and items.flags.c_contiguous:
                gathers.expand(_bytes(items), _bytes(mask), _bytes(target))
                return
        target[mask] = items
