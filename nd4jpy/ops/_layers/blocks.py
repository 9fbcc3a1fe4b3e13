"""Ops that move blocks of pixels between the spatial axes and the batch or the channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.operands import V
from .._core.symbol import functions
from .._custom.arguments import IntArg, IntArgs
from .formula import FormulaOp, integers, known, product, require_shape, reshaped


def _divided(size: int | None, parts: int, what: str) -> Any:
    if size is not None and size % parts:
        raise ValueError(f"{what} of size {size} cannot be divided by {parts}")
    return None if size is None else size // parts


class _DepthMove(FormulaOp):
    """Within the channels the block's row comes first, then its column; `depth_first` puts the depth before both."""

    _num_i_args = 2
    block_size, channels_last, depth_first = IntArg(0), IntArg(1, 0), IntArg(2, 0)

    def _sizes(self, x: V) -> tuple[Any, ...]:
        """Of the batch, the channels, the rows and the columns."""
        if self.block_size < 1:
            raise ValueError(f"the block size must be positive, not {self.block_size}")
        count, *rest = require_shape(x, [None] * 4, "the images")
        return (count, rest[2], *rest[:2]) if self.channels_last else (count, *rest)

    def _moved(self, x: V, sizes: dict[str, Any], to_depth: bool) -> V:
        """The letters are n, d for depth, h and w for the blocks' places, and i and j for the places within one."""
        channels = "dij" if self.depth_first else "ijd"
        layouts = [["n", "d", "hi", "wj"], ["n", channels, "h", "w"]]
        if self.channels_last:
            layouts = [[count, rows, columns, depth] for count, depth, rows, columns in layouts]
        source, target = layouts if to_depth else layouts[::-1]
        letters, sizes = "".join(source), {**sizes, "i": self.block_size, "j": self.block_size}
        x = self.f.permute(reshaped(x, [sizes[each] for each in letters]), list(map(letters.index, "".join(target))))
        return reshaped(x, [product(*map(sizes.get, axis)) for axis in target])


class DepthToSpace(_DepthMove, name="depth_to_space"):
    """Images whose channels are spread over square blocks of pixels."""

    def compute(self, x: V) -> V:  # type: ignore[override]
        count, channels, rows, columns = self._sizes(x)
        depth = _divided(channels, self.block_size**2, "the channel axis")
        return self._moved(x, {"n": count, "d": depth, "h": rows, "w": columns}, to_depth=False)


class SpaceToDepth(_DepthMove, name="space_to_depth"):
    """Images whose square blocks of pixels are gathered into the channels."""

    def compute(self, x: V) -> V:  # type: ignore[override]
        count, depth, *pixels = self._sizes(x)
        rows, columns = (_divided(size, self.block_size, "a spatial axis") for size in pixels)
        return self._moved(x, {"n": count, "d": depth, "h": rows, "w": columns}, to_depth=True)


def _checked(x: V, blocks: Sequence[int], borders: Any) -> list[list[int]]:
    pairs = np.reshape(borders, (-1, 2)).tolist() if np.size(borders) == 2 * len(blocks) else None
    if pairs is None or min(blocks, default=1) < 1 or np.min(pairs, initial=0) < 0 or known(x.ndim) <= len(blocks):
        raise ValueError(f"x of shape {x.shape} cannot take blocks {list(blocks)} with the borders {np.ravel(borders)}")
    return pairs


def _space_to_batch(x: V, blocks: Sequence[int], paddings: Any) -> V:
    f, pairs, rank = functions(), _checked(x, blocks, paddings), len(blocks)
    if np.any(pairs):
        x = f.pad(x, [[0, 0], *pairs, *[[0, 0]] * (x.ndim - rank - 1)])
    count, rest = x.shape[0], x.shape[rank + 1 :]
    places = [_divided(size, block, "a padded axis") for size, block in zip(x.shape[1:], blocks, strict=False)]
    x = reshaped(x, [count, *(size for pair in zip(places, blocks, strict=True) for size in pair), *rest])
    x = f.permute(x, [*range(2, 2 * rank + 1, 2), 0, *range(1, 2 * rank, 2), *range(2 * rank + 1, x.ndim)])
    return reshaped(x, [product(count, *blocks), *places, *rest])


def _batch_to_space(x: V, blocks: Sequence[int], crops: Any) -> V:
    pairs, rank = _checked(x, blocks, crops), len(blocks)
    count = _divided(x.shape[0], product(*blocks), "the batch")
    places, rest = x.shape[1 : rank + 1], x.shape[rank + 1 :]
    lengths = list(map(product, places, blocks))
    if any(length is not None and sum(pair) > length for length, pair in zip(lengths, pairs, strict=True)):
        raise ValueError(f"the crops {pairs} are larger than the sizes {lengths}")
    x = reshaped(x, [*blocks, count, *places, *rest])
    woven = [axis for place in range(rank) for axis in (rank + 1 + place, place)]
    x = reshaped(functions().permute(x, [rank, *woven, *range(2 * rank + 1, x.ndim)]), [count, *lengths, *rest])
    return x[:, *(slice(before, -after or None) for before, after in pairs)]


class _BatchMove(FormulaOp):
    """The spatial axes follow the batch. Each has a block size and two borders, which are inputs or else `numbers`."""

    _optional_inputs, _num_i_args, _read_inputs = 2, -2, slice(1, None)
    numbers = IntArgs(0)
    _move: Any

    def _geometry(self, *inputs: V) -> tuple[Sequence[int], Any]:
        if len(inputs) == 2 and not self.numbers:
            return integers(inputs[0], "the blocks").ravel().tolist(), integers(inputs[1], "the borders")
        if inputs:
            raise ValueError(f"{self.op_name} takes the blocks and the borders, both as inputs or both as arguments")
        return self.numbers[: len(self.numbers) // 3], self.numbers[len(self.numbers) // 3 :]

    def compute(self, x: V, *others: V) -> V:  # type: ignore[override]
        return self._move(x, *self._geometry(*others))


class _SquareBatchMove(_BatchMove):
    """For images [N, H, W, C]. The one integer argument is the size of a square block, and the input the borders."""

    _num_inputs, _optional_inputs, _num_i_args = 2, 0, 1

    def _geometry(self, *inputs: V) -> tuple[Sequence[int], Any]:
        return self.numbers[:1] * 2, integers(inputs[0], "the borders")


class SpaceToBatchNd(_BatchMove, name="space_to_batch_nd"):
    """x padded with zeros, with each place within a block of pixels moved to a sample of its own."""

    _move = staticmethod(_space_to_batch)


class BatchToSpaceNd(_BatchMove, name="batch_to_space_nd"):
    """The inverse of `SpaceToBatchNd`, whose borders are cropped."""

    _move = staticmethod(_batch_to_space)


class SpaceToBatch(_SquareBatchMove, name="space_to_batch"):
    """`SpaceToBatchNd` with square blocks."""

    _move = staticmethod(_space_to_batch)


class BatchToSpace(_SquareBatchMove, name="batch_to_space"):
    """`BatchToSpaceNd` with square blocks."""

    _move = staticmethod(_batch_to_space)
