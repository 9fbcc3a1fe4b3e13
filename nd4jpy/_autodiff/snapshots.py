"""Copies of the constants that a traced function uses, since it may change them before the backward walk."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._ndarray import NDArray, adopt, core

# Smaller arrays are copied at each use: looking for an earlier copy would cost as much.
_SHARED_BYTES = 4096


class Snapshots:
    """The copies made for one tape."""

    def __init__(self) -> None:
        self._copies: dict[tuple[Any, ...], NDArray] = {}
        self._loans: dict[tuple[Any, ...], tuple[NDArray, NDArray, int]] = {}

    def of(self, array: np.ndarray) -> NDArray:
        """The present contents of `array`. A loop that keeps using one unchanged matrix gets one copy of it."""
        if array.nbytes < _SHARED_BYTES:
            return adopt(array.copy(order="K"))
        if array.flags.owndata and not array.flags.writeable:
            return adopt(array)
        distinct = array[tuple(slice(None, None if stride else 1) for stride in array.strides)]
        key = (distinct.__array_interface__["data"][0], distinct.shape, distinct.strides, distinct.dtype)
        copy = self._copies.get(key)
        if copy is None or not _same_bits(copy._value(), distinct):
            # From the pool, whose pages are already mapped.
            order = np.argsort([-abs(stride) for stride in distinct.strides], kind="stable").tolist()
            copy = self._copies[key] = core.new_like(None, distinct.shape, distinct.dtype, order)
            copy._export()[...] = distinct
        return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)  # type: ignore[return-value]

    def borrowed(self, array: NDArray) -> NDArray:
        """A matrix product's operand, whose copy could not fuse. It is queued, but dropped unrun if nothing writes."""
        if array.size * array.itemsize < _SHARED_BYTES:
            return array.copy(order="K")
        key = (array.shape, array.strides, array.dtype)
        if key in self._loans:  # perhaps a loop, which must not queue a copy at each turn
            return self.of(array._value())
        loan = array[...]
        self._loans[key] = loan, array.copy(order="K"), core.write_count()
        return loan

    def settle_loans(self) -> None:
        """Before the backward walk, put the copy in place of each borrowed array that may have changed."""
        for loan, copy, writes in self._loans.values():
            if core.write_count() != writes:
                loan._become(copy)
        self._loans.clear()

    def clear(self) -> None:
        """Let go of every copy."""
        self._copies.clear()
        self._loans.clear()


def _same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    if a.itemsize not in (1, 2, 4, 8):
        return False
    bits = f"u{a.itemsize}"
    return np.array_equal(a.view(bits), b.view(bits))
