"""How ND4J describes an array's memory, in its binary streams and in its graphs alike."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from nd4jpy._formats.nd4j_streams import MAX_RANK, check_shape

EMPTY = 8  # a flag of `extra`


class ShapeInfo(NamedTuple):
    """What the words rank, sizes, strides, extra, element stride and order say."""

    shape: list[int]
    strides: list[int]
    extra: int

    @staticmethod
    def check_length(count: int) -> None:
        """Refuse a number of words that no rank has."""
        most = 2 * MAX_RANK + 4
        if not 4 <= count <= most:
            raise ValueError(f"the shape info claims {count} entries; ranks 0 to {MAX_RANK} need 4 to {most}")

    @classmethod
    def of(cls, words: list[int]) -> ShapeInfo:
        """Decode the words, or refuse them."""
        cls.check_length(len(words))
        rank, *sizes_and_strides, extra, _, order = words
        if len(words) != 2 * rank + 4:
            raise ValueError(f"the shape info has {len(words)} entries, which does not fit its rank of {rank}")
        if order not in (ord("c"), ord("f")):
            raise ValueError(f"the order code is {order}; expected 99 (c) or 102 (f)")
        check_shape(sizes_and_strides[:rank])
        if extra & EMPTY and not rank:
            return cls([0], [1], extra)  # ND4J's shapeless empty array
        return cls(sizes_and_strides[:rank], sizes_and_strides[rank:], extra)

    def check_count(self, count: int) -> None:
        """Refuse data of so many elements, unless the shape and strides visit each of them once."""
        shape, strides = self.shape, self.strides
        if math.prod(shape) != count:
            raise ValueError(f"the shape {shape} has {math.prod(shape)} elements, but the data buffer claims {count}")
        if not count:
            return
        moving = sorted((stride, size) for size, stride in zip(shape, strides, strict=True) if size > 1)
        if any(stride < 0 for stride, _ in moving) or sum((size - 1) * stride for stride, size in moving) >= count:
            raise ValueError(f"the strides {strides} of shape {shape} leave the {count} elements of the data")
        step = 1
        for stride, size in moving:
            if stride != step:
                raise ValueError(f"the strides {strides} of shape {shape} overlap")
            step *= size

    def arrange(self, flat: np.ndarray) -> np.ndarray:
        """A view with this shape and these strides, of data whose count has been checked."""
        axes = sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis] if flat.size else axis)
        return flat.reshape([self.shape[axis] for axis in axes]).transpose([axes.index(i) for i in range(len(axes))])


def as_values(flat: np.ndarray, *, is_bfloat16: bool) -> np.ndarray:
    """Stored elements as numbers. A bfloat16 comes as a uint16, and is the top half of a float32."""
    if is_bfloat16:
        return (flat.astype(np.uint32) << 16).view(np.float32)
    if flat.dtype == bool and flat.view(np.uint8).max(initial=0) > 1:
        raise ValueError("the BOOL data holds a byte other than 0 or 1")
    return flat
