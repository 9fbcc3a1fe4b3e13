"""Custom ops that join, cut, repeat and pad arrays."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._ndarray import NDArray
from .._core.op import reads_no_values
from .._core.operands import Shape, V, as_array, dtype_of, shape_of, shapes_agree
from .arguments import FloatArg, IntArg, IntArgs, integers_in
from .base import DynamicCustomOp
from .linear import LinearOp, is_unknown, unknown_sizes

PAD_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")


def _along(x: NDArray, axis: int, index: int | slice) -> NDArray:
    return x[(*(slice(None),) * normalize_axis_index(axis, x.ndim), index, ...)]


def _cut(x: NDArray, axis: int, sizes: Sequence[int]) -> list[NDArray]:
    return [_along(x, axis, slice(*ends)) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def _with_size(shape: Shape, axis: int, size: int | None) -> Shape:
    if shape is None:
        return None
    axis = normalize_axis_index(axis, len(shape))
    return (*shape[:axis], size, *shape[axis + 1 :])


def _common_shape(shapes: Sequence[Shape], op: DynamicCustomOp) -> Any:
    """All that is known of shapes that must be equal."""
    common: Shape = None
    for shape in shapes:
        if not shapes_agree(common, shape):
            raise ValueError(
                f"custom op {op.op_name!r} cannot join shapes {', '.join(str(shape_of(v)) for v in op.args)}"
            )
        if shape is not None:
            common = tuple(a if b is None else b for a, b in zip(common or shape, shape, strict=True))
    return common


class _Joining(DynamicCustomOp):
    _num_inputs, _optional_inputs, _gives_views = -1, math.inf, False
    _is_plain = True
    axis = IntArg(0, default=0)

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        dtypes: list[Any] = [dtype_of(value) for value in self.args]
        return [None if any(dtype is None for dtype in dtypes) else np.result_type(*set(dtypes))]


class Concat(_Joining, name="concat", onnx="Concat", tf="ConcatV2", imports=False):
    """The inputs joined along an `axis` that they have."""

    def forward(self, *inputs: V) -> list[NDArray]:
        return [np.concatenate([as_array(value) for value in inputs], self.axis)]  # type: ignore[list-item]

    def calculate_output_shape(self) -> list[Shape]:
        shapes = [shape_of(value) for value in self.args]
        common = _common_shape([_with_size(shape, self.axis, None) for shape in shapes], self)
        sizes: Any = [None if shape is None else shape[self.axis] for shape in shapes]
        return [_with_size(common, self.axis, None if None in sizes else sum(sizes))]

    _rule_reads = staticmethod(reads_no_values)

    def do_diff(self, grads: list[V]) -> list[V]:
        return SplitLike._call(grads[0], *self.args, axis=self.axis)


class Stack(_Joining, name="stack", tf="Pack"):
    """Inputs of one shape joined along a new `axis`."""

    tensorflow_attributes = {"axis": "axis"}

    def forward(self, *inputs: V) -> list[NDArray]:
        return [np.stack([as_array(value) for value in inputs], self.axis)]  # type: ignore[list-item]

    def calculate_output_shape(self) -> list[Shape]:
        common = _common_shape([shape_of(value) for value in self.args], self)
        if common is None:
            return [None]
        axis = normalize_axis_index(self.axis, len(common) + 1)
        return [(*common[:axis], len(self.args), *common[axis:])]

    _rule_reads = staticmethod(reads_no_values)

    def do_diff(self, grads: list[V]) -> list[V]:
        return Unstack._call(grads[0], axis=self.axis, num=len(self.args))


class _Cutting(DynamicCustomOp):
    _num_outputs = -1

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)] * len(self.calculate_output_shape())

    def _filled(self, grads: list[V]) -> list[V]:
        """Zeros for the parts that nothing used."""
        return [self.f.zeros_like(z) if grad is None else grad for grad, z in zip(grads, self.outputs, strict=True)]

    def do_diff(self, grads: list[V]) -> list[V]:
        return Concat._call(*self._filled(grads), axis=self.properties["axis"]) + [None] * (len(self.args) - 1)


class Split(_Cutting, name="split", onnx="Split", tf=("Split", "SplitV"), imports=False):
    """x cut along `axis` into `num` equal parts, or into parts of the given `sizes`.

    The sizes may also be a second input. One of them may be -1, for whatever is left.
    """

    _num_i_args, _optional_inputs = 1, 1
    num = IntArg(0)
    axis = IntArg(1, default=0)
    sizes = IntArgs(2)

    def _part_sizes(self, shape: Any, others: Sequence[V]) -> Any:
        length = None if shape is None else shape[normalize_axis_index(self.axis, len(shape))]
        sizes = integers_in(others[0]) if others else self.sizes
        if self.num < 1 or ((sizes or others) and sizes is not None and len(sizes) != self.num):
            raise ValueError(f"split needs at least one part and a size for each, not {self.num} parts of {sizes}")
        if is_unknown(sizes) or (not sizes and length is None):
            return [None] * self.num
        if not sizes:
            if length % self.num:  # type: ignore[operator]
                raise ValueError(f"an axis of size {length} does not split into {self.num} equal parts")
            return [length // self.num] * self.num  # type: ignore[operator]
        rest = None if length is None else length - sum(size for size in sizes if size != -1)
        if min(sizes) < -1 or sizes.count(-1) > 1 or (rest is not None and (rest < 0 if -1 in sizes else rest)):
            raise ValueError(f"an axis of size {length} does not split into parts of {list(sizes)}")
        return [rest if size == -1 else size for size in sizes]

    def forward(self, *inputs: V) -> list[NDArray]:
        return _cut(inputs[0], self.axis, self._part_sizes(shape_of(inputs[0]), inputs[1:]))

    def calculate_output_shape(self) -> list[Shape]:
        shape = shape_of(self.x)
        return [_with_size(shape, self.axis, size) for size in self._part_sizes(shape, self.args[1:])]


class SplitLike(_Cutting, name="split_like"):
    """x cut along `axis` into parts as long as the other inputs: the gradient of `Concat`."""

    _num_inputs, _optional_inputs = 2, math.inf
    axis = IntArg(0, default=0)

    def forward(self, *inputs: V) -> list[NDArray]:
        x, sizes = inputs[0], [like.shape[self.axis] for like in inputs[1:]]
        if sum(sizes) != x.shape[self.axis]:
            raise ValueError(f"an axis of size {x.shape[self.axis]} does not split into parts of {sizes}")
        return _cut(x, self.axis, sizes)

    def calculate_output_shape(self) -> list[Shape]:
        sizes = [None if like.shape is None else like.shape[self.axis] for like in self.args[1:]]
        return [_with_size(shape_of(self.x), self.axis, size) for size in sizes]


class Unstack(_Cutting, name="unstack", tf="Unpack"):
    """The slices of x along `axis`. A graph that does not know that axis's size needs their number, `num`."""

    tensorflow_attributes = {"axis": "axis", "num": "num"}
    axis = IntArg(0, default=0)
    num = IntArg(1, default=-1)

    def _count(self, shape: Shape) -> int:
        length = None if shape is None else shape[normalize_axis_index(self.axis, len(shape))]
        if length is None and self.num < 0:
            raise ValueError(f"unstack needs num, because the size of axis {self.axis} is unknown")
        if length is not None and self.num not in (-1, length):
            raise ValueError(f"cannot unstack an axis of size {length} into {self.num} slices")
        return self.num if length is None else length

    def forward(self, *inputs: V) -> list[NDArray]:
        return [_along(inputs[0], self.axis, index) for index in range(self._count(shape_of(inputs[0])))]

    def calculate_output_shape(self) -> list[Shape]:
        shape = shape_of(self.x)
        count = self._count(shape)
        if shape is not None:
            shape = tuple(size for axis, size in enumerate(shape) if axis != self.axis % len(shape))
        return [shape] * count

    def do_diff(self, grads: list[V]) -> list[V]:
        return Stack._call(*self._filled(grads), axis=self.axis)


class Tile(LinearOp, name="tile", onnx="Tile", tf="Tile"):
    """x repeated `reps` times along each axis, as by `np.tile`."""

    _is_plain = True
    _num_i_args, _optional_inputs, _listed = -2, 1, "reps"
    reps = IntArgs(0)

    def _pairs(self, shape: Any, others: tuple[V, ...]) -> list[tuple[Any, Any]] | None:
        """The repeats and the size of each axis, with ones in front of the shorter list."""
        reps = self._integers(self.reps, others)
        if shape is None or reps is None:
            return None
        if any(count is not None and count < 0 for count in reps):
            raise ValueError(f"cannot tile a negative number of times: {reps}")
        return list(itertools.zip_longest(reps[::-1], shape[::-1], fillvalue=1))[::-1]

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return np.tile(x, self._integers(self.reps, others))  # type: ignore[return-value]

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        pairs: Any = self._pairs(x.shape, others)
        blocks = grad.reshape(tuple(itertools.chain.from_iterable(pairs)))
        return blocks.sum(tuple(range(0, blocks.ndim, 2)), dtype=grad.dtype).reshape(x.shape)

    def output_shape(self, shape: Any, *others: V) -> Shape:
        pairs = self._pairs(shape, others)
        return None if pairs is None else tuple(None if None in pair else math.prod(pair) for pair in pairs)


class Pad(LinearOp, name="pad", onnx="Pad", tf=("Pad", "PadV2", "MirrorPad"), imports=False):
    """x with a border. `widths` lists the amount before and after each axis, or one pair for all axes.

    `mode` is "constant" (0), which fills with `value`, "reflect" (1), "symmetric" (2), "edge" (3) or "wrap" (4).
    """

    _optional_inputs, _listed, _gives_views = 1, "widths", False
    mode = IntArg(0, default=0)
    widths = IntArgs(1)
    value = FloatArg(0, default=0)

    def _configure(self, operands: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, ...]:
        if isinstance(mode := settings.get("mode"), str):
            if mode not in PAD_MODES:
                raise ValueError(f"the pad mode must be one of {', '.join(PAD_MODES)}, not {mode!r}")
            settings["mode"] = PAD_MODES.index(mode)
        return super()._configure(operands, settings)

    def _pairs(self, rank: int, others: tuple[V, ...]) -> Any:
        if self.mode not in range(len(PAD_MODES)):
            raise ValueError(f"the pad mode must be from 0 to {len(PAD_MODES) - 1}, not {self.mode}")
        widths = self._integers(self.widths, others)
        if is_unknown(widths):
            return None
        if len(widths) in (1, 2):
            widths = (widths[0], widths[-1]) * rank
        if len(widths) != 2 * rank or min(widths, default=0) < 0:
            raise ValueError(f"pad needs two widths, neither negative, for each of {rank} axes, not {list(widths)}")
        return list(zip(widths[::2], widths[1::2], strict=True))

    def _linear_properties(self) -> dict[str, Any]:
        return {**self.properties, "value": 0}

    def apply(self, x: NDArray, *others: V) -> NDArray:
        pairs, mode = self._pairs(x.ndim, others), PAD_MODES[self.mode]
        options: Any = {"constant_values": self.value} if mode == "constant" else {}
        return np.pad(x, pairs, mode, **options) if pairs else x.copy()  # type: ignore[call-overload]

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        for axis, (before, after) in enumerate(self._pairs(x.ndim, others)):
            size, padded = x.shape[axis], grad
            grad = _along(padded, axis, slice(before, before + size))
            if self.mode and (before or after):
                grad = grad.copy()
                sources = np.pad(np.arange(size), (before, after), PAD_MODES[self.mode])  # type: ignore[call-overload]
                for position in (*range(before), *range(before + size, before + size + after)):
                    target = _along(grad, axis, int(sources[position]))
                    target += _along(padded, axis, position)
        return grad

    def output_shape(self, shape: Any, *others: V) -> Shape:
        pairs = None if shape is None else self._pairs(len(shape), others)
        if pairs is None:
            return unknown_sizes(shape)
        return tuple(None if size is None else size + sum(pair) for size, pair in zip(shape, pairs, strict=True))
