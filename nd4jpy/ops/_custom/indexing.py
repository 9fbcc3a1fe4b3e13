"""Custom ops that select elements, and their counterparts that write or add to a copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._ndarray import NDArray, adopt, array, asarray
from .._core.operands import Shape, V, as_array, broadcast_shapes, dtype_of, result_dtype, shape_of, shapes_agree
from .._core.symbol import Graph, Symbol
from . import keys
from .arguments import IntArg, IntArgs, Setting, integers_in, spread
from .base import DynamicCustomOp
from .linear import LinearOp, is_unknown, unknown_sizes


def _plain(index: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(np.asarray(item) if isinstance(item, NDArray) else item for item in index)


def _positions(shape: tuple[int, ...], index: tuple[Any, ...]) -> np.ndarray:
    """The row-major position of each selected element."""
    return np.arange(math.prod(shape)).reshape(shape)[_plain(index)]


def _scattered(values: NDArray, like: NDArray, index: tuple[Any, ...]) -> NDArray:
    """Zeros of `like`'s shape, with `values` added at `index`."""
    if not keys.may_repeat(index):
        result: Any = np.zeros_like(like, dtype=values.dtype)
        result[index] = values
        return result
    positions, flat = _positions(like.shape, index), np.zeros(like.size, values.dtype)
    # ufunc.at is fast only with one flat index and flat values.
    np.add.at(flat, positions.ravel(), np.broadcast_to(np.asarray(values), positions.shape).ravel())
    return adopt(flat.reshape(like.shape))


class _Selecting(LinearOp):
    """An op that is ``x[index]`` for some index."""

    def index(self, shape: Any, others: tuple[V, ...]) -> tuple[Any, ...]:
        raise NotImplementedError

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return asarray(x[keys.as_view_index(self.index(x.shape, others))])

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        return _scattered(grad, x, self.index(x.shape, others))

    def output_shape(self, shape: Any, *others: V) -> Shape:
        return None if shape is None else keys.selected_shape(shape, self.index(shape, others))


class GetItem(_Selecting, name="get_item"):
    """``x[index]`` for any NumPy index. `key` describes the index, and its arrays are the further inputs."""

    _optional_inputs = math.inf
    key = Setting([])

    def index(self, shape: Any, others: tuple[V, ...]) -> tuple[Any, ...]:
        return keys.decode(self.key, others)


class Slice(_Selecting, name="slice", onnx="Slice", tf="Slice", imports=False):
    """A block of x: ``Slice(x, begin, size)``, with an entry of each for every axis. A size of -1 runs to the end.

    `bounds` holds begin and then size. They may instead be the second and third inputs.
    """

    _is_plain = True
    _num_i_args, _optional_inputs, _listed = -2, 2, "bounds"
    bounds = IntArgs(0)

    def _configure(self, operands: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, ...]:
        if "begin" in settings or "size" in settings:
            operands = (*operands, *(settings.pop(name) for name in ("begin", "size") if name in settings))
        count = 1 + isinstance(operands[0], Graph) if operands else 0
        given = operands[count:]
        if any(isinstance(value, (NDArray, Symbol)) for value in given):
            operands = (*operands[:count], *(value if isinstance(value, Symbol) else asarray(value) for value in given))
        elif len(given) == 2 and len(spread(given[:1])) != len(spread(given[1:])):
            raise ValueError(f"slice needs begin and size of one length, not {given[0]} and {given[1]}")
        return super()._configure(operands, settings)

    def index(self, shape: Any, others: tuple[V, ...]) -> tuple[Any, ...]:
        bounds = [number for other in others for number in integers_in(other)] if others else self.bounds
        begin, size = list(bounds[: len(shape)]), list(bounds[len(shape) :])
        if len(bounds) != 2 * len(shape):
            raise ValueError(f"slice needs a begin and a size for each of {len(shape)} axes, not {list(bounds)}")
        for start, count, length in zip(begin, size, shape, strict=True):
            if start < 0 or count < -1 or (length is not None and start + max(count, 0) > length):
                raise ValueError(f"a slice from {begin} of size {size} leaves the shape {shape}")
        return tuple(slice(start, None if n < 0 else start + n) for start, n in zip(begin, size, strict=True))

    def output_shape(self, shape: Any, *others: V) -> Shape:
        if any(is_unknown(integers_in(other)) for other in others):
            return unknown_sizes(shape)
        return super().output_shape(shape, *others)


class Gather(_Selecting, name="gather", onnx="Gather", tf=("GatherV2", "Gather"), imports=False):
    """The slices of x along `axis` at `indices`, as by `np.take`: ``Gather(x, indices, axis=0)``."""

    _num_i_args, _optional_inputs = -2, 1
    axis = IntArg(0, default=0)
    indices = IntArgs(1)

    def index(self, shape: Any, others: tuple[V, ...]) -> tuple[Any, ...]:
        if bool(others) == bool(self.indices):
            raise ValueError("gather needs its indices once: as a second input, or as integer arguments after the axis")
        indices = as_array(others[0]) if others else array(self.indices)
        if indices.dtype is not None and indices.dtype.kind not in "iu":
            if indices.size != 0:
                raise TypeError(f"gather needs integer indices, not {indices.dtype}")
            indices = indices.astype(np.intp)
        return keys.along_axis(self.axis, len(shape), indices)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        indices = self.index(x.shape, others)[-1]
        # np.take fuses a look-up in a short table and copies rows whole, but would first copy all of a strided x.
        if indices.ndim and x.size and x.flags.c_contiguous and indices.dtype != np.uint64:
            return asarray(np.take(x, indices, self.axis))
        return super().apply(x, *others)


def _reads_the_index(wanted: Sequence[bool], place: int | None) -> bool:
    return place not in (0, 1, None)


class _Updating(DynamicCustomOp):
    """An op that gives a copy of x changed at an index. Its inputs are x, the values and the index's arrays."""

    _num_inputs, _optional_inputs, _allows_inplace, _gives_views = 2, math.inf, True, False
    key = Setting([])

    def calculate_output_shape(self) -> list[Shape]:
        selected = keys.selected_shape(shape_of(self.x), keys.decode(self.key, self.args[2:]))
        values = shape_of(self.y)
        if selected is not None and values is not None:
            selected = (1,) * (len(values) - len(selected)) + selected
            if not shapes_agree(broadcast_shapes(selected, values), selected):
                raise ValueError(f"values of shape {values} do not fit a selection of shape {selected}")
        return [shape_of(self.x)]

    def _picked(self, grad: V) -> V:
        """The part of `grad` that the values went into, with at least the values' rank."""
        (picked,) = GetItem._call(grad, *self.args[2:], key=self.key)
        values = shape_of(self.y)
        if values is None or picked.shape is None:
            return picked + self.f.zeros_like(self.y)
        extra = len(values) - len(picked.shape)
        return self.f.expand_dims(picked, tuple(range(extra))) if extra > 0 else picked


class SetItem(_Updating, name="set_item"):
    """A copy of x after ``x[index] = y``. Where the index repeats a position, the last value stays."""

    def forward(self, *inputs: V) -> list[NDArray]:
        result = array(inputs[0])
        result[keys.decode(self.key, inputs[2:])] = inputs[1]
        return [result]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)]

    _rule_reads = staticmethod(_reads_the_index)

    def do_diff(self, grads: list[V]) -> list[V]:
        indices = self.args[2:]
        of_x = SetItem._call(grads[0], 0, *indices, key=self.key)[0] if self._wants(0) else None
        of_values = self._picked(grads[0]) if self._wants(1) else None
        if of_values is not None and keys.may_repeat(keys.decode(self.key, indices)):
            of_values = self.f.where(LastWrites._call(self.x, *indices, key=self.key)[0], of_values, 0)
        return [of_x, of_values] + [None] * len(indices)


class ScatterAdd(_Updating, name="scatter_add_at"):
    """x with y added at an index, as by `np.add.at`: a repeated position gets every one of its values."""

    def forward(self, *inputs: V) -> list[NDArray]:
        x, values = as_array(inputs[0]), as_array(inputs[1]).astype(result_dtype(*inputs[:2]), copy=False)
        return [x + _scattered(values, x, keys.decode(self.key, inputs[2:]))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [result_dtype(self.x, self.y)]

    _rule_reads = staticmethod(_reads_the_index)

    def do_diff(self, grads: list[V]) -> list[V]:
        return [grads[0], self._picked(grads[0]) if self._wants(1) else None] + [None] * (len(self.args) - 2)


class LastWrites(GetItem, name="last_writes"):
    """For each element of ``x[index]``, whether an assignment to it would be the one that stays."""

    def apply(self, x: NDArray, *others: V) -> NDArray:
        index = _plain(self.index(x.shape, others))
        writers = np.zeros(x.shape, np.intp)
        selected = np.shape(writers[index])
        turns = np.arange(math.prod(selected)).reshape(selected)
        writers[index] = turns
        return adopt(np.asarray(writers[index] == turns))

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [np.dtype(bool)]

    def do_diff(self, grads: list[V]) -> list[V]:
        return [None] * len(self.args)
