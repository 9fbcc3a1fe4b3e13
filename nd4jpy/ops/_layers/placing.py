"""Ops that pick or place elements by arrays of positions. A negative position counts from the end, as in NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core.operands import V, result_dtype, shapes_agree
from .._core.symbol import functions
from .._custom.arguments import IntArg, Setting
from .formula import FormulaOp, Layout, choice, integers, known, require_shape, zeros

REDUCTIONS = ("none", "add", "sub", "mul", "div", "max", "min")


def as_indices(indices: V) -> V:
    """Positions of an integer dtype. ND4J may hold them as floats."""
    return indices if indices.dtype is None or indices.dtype.kind in "iu" else functions().cast(indices, np.int64)


def scatter(x: V, index: Sequence[V], updates: V, reduction: str = "none") -> V:
    """A copy of x with `updates` combined into ``x[*index]``, one after another where a position is repeated."""
    if choice(reduction, REDUCTIONS, "the reduction") == "none":
        return functions().setitem(x, tuple(index), updates)
    if reduction in ("add", "sub"):
        return functions().scatter_add(x, tuple(index), updates if reduction == "add" else -updates)
    return ScatterInRounds.of(x, updates, *index, reduction=reduction)


class ScatterInRounds(FormulaOp, name="scatter_in_rounds"):
    """`scatter` of x, the updates and the index's arrays, for the reductions that have no op of their own."""

    _num_inputs, _optional_inputs, _read_inputs = 3, math.inf, slice(2, None)
    reduction = Setting()

    @property
    def key(self) -> list[str]:
        """The index, as `SetItem` describes one."""
        return ["input"] * (len(self.args) - 2)

    def infer(self, x: V, updates: V, *index: V) -> Sequence[Layout]:  # type: ignore[override]
        choice(self.reduction, REDUCTIONS[3:], "the reduction")
        return [(x.shape, result_dtype(x, updates))]

    def compute(self, x: V, updates: V, *index: V) -> V:  # type: ignore[override]
        f, ((_, dtype),) = self.f, self.infer(x, updates)
        divide = f.divide if dtype is None or dtype.kind in "fc" else lambda a, b: (a - f.fmod(a, b)) // b
        combine = {"mul": f.multiply, "div": divide, "max": f.maximum, "min": f.minimum}[self.reduction]
        plain = tuple(integers(each, "the indices") for each in index)
        leading, rest = known(x.shape)[: len(plain)], x.shape[len(plain) :]
        places = np.arange(math.prod(leading)).reshape(leading)[plain]
        updates = f.reshape(f.broadcast_to(updates, (*places.shape, *rest)), (places.size, *rest))
        result, places = f.reshape(f.cast(x, dtype), (math.prod(leading), *rest)), places.ravel()
        # In each round a position takes at most one update, so that plain assignment will do and gradients follow.
        order = np.argsort(places, kind="stable")
        rounds = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        for chosen in np.split(order[np.argsort(rounds, kind="stable")], np.cumsum(np.bincount(rounds))[:-1]):
            result = f.setitem(result, places[chosen], combine(result[places[chosen]], updates[chosen]))
        return f.reshape(result, x.shape)


def _coordinates(x: V, indices: V) -> list[V]:
    """The tuples along the last axis of `indices`, as an array for each of the first axes of x."""
    if indices.ndim == 0 or known(indices.shape and indices.shape[-1]) > known(x.ndim):
        raise ValueError(f"indices of shape {indices.shape} do not end in coordinates within the shape {x.shape}")
    indices = as_indices(indices)
    return [indices[..., place] for place in range(indices.shape[-1])]


class _Scatter(FormulaOp):
    """A copy of x, given the indices and the updates. The indices are of its first axis, or tuples for several."""

    _num_inputs, _allows_inplace, _read_inputs = 3, True, slice(1, 2)
    _reduction: ClassVar[str]
    _takes_tuples: ClassVar[bool]

    def __init_subclass__(cls, *, reduction: str, takes_tuples: bool = False, **names: Any) -> None:
        cls._reduction, cls._takes_tuples = reduction, takes_tuples
        super().__init_subclass__(**names)

    def compute(self, x: V, indices: V, updates: V) -> V:  # type: ignore[override]
        index = _coordinates(x, indices) if self._takes_tuples else [as_indices(indices)]
        if not index:  # an empty tuple addresses all of x
            return scatter(x[None], [zeros(indices.shape[:-1], np.int64)], updates, self._reduction)[0]
        if updates.ndim and None not in (x.ndim, indices.ndim):
            require_shape(updates, (*index[0].shape, *x.shape[len(index) :]), "the updates")
        return scatter(x, index, updates, self._reduction)


class ScatterUpdate(_Scatter, name="scatter_upd", reduction="none"):
    """x with slices replaced. Of the updates for one position, the last stays."""


class ScatterPlus(_Scatter, name="scatter_add", reduction="add"):
    """x with the updates added to slices."""


class ScatterSub(_Scatter, name="scatter_sub", reduction="sub"):
    """x with the updates subtracted from slices."""


class ScatterMul(_Scatter, name="scatter_mul", reduction="mul"):
    """x with slices multiplied by the updates."""


class ScatterDiv(_Scatter, name="scatter_div", reduction="div"):
    """x with slices divided by the updates."""


class ScatterMax(_Scatter, name="scatter_max", reduction="max"):
    """x with slices raised to the updates."""


class ScatterMin(_Scatter, name="scatter_min", reduction="min"):
    """x with slices lowered to the updates."""


class ScatterNdUpdate(_Scatter, name="scatter_nd_update", reduction="none", takes_tuples=True):
    """`ScatterUpdate` at tuples of coordinates."""


class ScatterNdAdd(_Scatter, name="scatter_nd_add", reduction="add", takes_tuples=True):
    """`ScatterPlus` at tuples of coordinates."""


class ScatterNdSub(_Scatter, name="scatter_nd_sub", reduction="sub", takes_tuples=True):
    """`ScatterSub` at tuples of coordinates."""


class GatherNd(FormulaOp, name="gather_nd"):
    """The elements or slices of x at the tuples of coordinates along the last axis of the second input."""

    _num_inputs, _keeps_rank, _read_inputs = 2, False, slice(1, 2)

    def compute(self, x: V, indices: V) -> V:  # type: ignore[override]
        index = _coordinates(x, indices)
        return x[tuple(index)] if index else self.f.broadcast_to(x, known(indices.shape[:-1] + x.shape))


class ReverseSequence(FormulaOp, name="reverse_sequence"):
    """x with each sample's first steps reversed. The second input says how many, for each place along `batch_axis`."""

    _num_inputs, _num_i_args, _read_inputs = 2, 1, slice(1, 2)
    sequence_axis, batch_axis = IntArg(0), IntArg(1, 0)

    def _axes(self, x: V, lengths: V) -> tuple[int, ...]:
        axes = normalize_axis_tuple((self.sequence_axis, self.batch_axis), known(x.ndim))
        require_shape(lengths, [x.shape[axes[1]]], "the lengths")
        return axes

    def infer(self, x: V, lengths: V) -> Sequence[Layout]:  # type: ignore[override]
        if x.ndim is not None:
            self._axes(x, lengths)
        return [(x.shape, x.dtype)]

    def compute(self, x: V, lengths: V) -> V:  # type: ignore[override]
        axes, counts = self._axes(x, lengths), integers(lengths, "the lengths")
        steps = known(x.shape[axes[0]])
        if not 0 <= counts.min(initial=0) <= counts.max(initial=0) <= steps:
            raise ValueError(f"the lengths run from {counts.min()} to {counts.max()}, but there are {steps} steps")
        times = np.arange(steps)[:, None]
        sources = np.where(times < counts, counts - 1 - times, times)
        return self.f.moveaxis(self.f.moveaxis(x, axes, (0, 1))[sources, np.arange(len(counts))], (0, 1), axes)


def _rest(x: V, indices: V) -> Any:
    """The shape of the slices of x, whose first axes are those of the indices; None if a rank is unknown."""
    if x.ndim is None or indices.ndim is None:
        return None
    if not shapes_agree(x.shape[: indices.ndim], indices.shape):
        raise ValueError(f"data of shape {x.shape} does not start with the shape {indices.shape} of its indices")
    return x.shape[indices.ndim :]


class DynamicPartition(FormulaOp, name="dynamic_partition"):
    """The slices of x, in order, dealt into `count` outputs. The second input has each slice's output."""

    _num_inputs, _num_outputs, _num_i_args, _read_inputs = 2, -1, 1, slice(1, 2)
    MOST_PARTS: ClassVar[int] = 2**16
    count = IntArg(0)

    def infer(self, x: V, partitions: V) -> Sequence[Layout]:  # type: ignore[override]
        if not 1 <= self.count <= self.MOST_PARTS:
            raise ValueError(f"the number of partitions must be from 1 to {self.MOST_PARTS}, not {self.count}")
        rest = _rest(x, partitions)
        return [(None if rest is None else (None, *rest), x.dtype)] * self.count

    def compute(self, x: V, partitions: V) -> list[V]:  # type: ignore[override]
        self.infer(x, partitions)
        numbers = integers(partitions, "the partitions").ravel()
        if not 0 <= numbers.min(initial=0) <= numbers.max(initial=0) < self.count:
            raise ValueError(f"the partitions run from {numbers.min()} to {numbers.max()}, but there are {self.count}")
        rows = self.f.reshape(x, (numbers.size, *known(_rest(x, partitions))))
        ends = np.cumsum(np.bincount(numbers, minlength=self.count))[:-1]
        return [self.f.gather(rows, chosen) for chosen in np.split(np.argsort(numbers, kind="stable"), ends)]


class DynamicStitch(FormulaOp, name="dynamic_stitch"):
    """The first half of the inputs say where the slices of the second half go. The last to a place stays, else 0."""

    _num_inputs, _optional_inputs, _read_inputs = 2, math.inf, slice(0, 1)

    def _pairs(self, inputs: Sequence[V]) -> list[tuple[V, V]]:
        if len(inputs) % 2:
            raise ValueError(f"dynamic_stitch needs as many arrays of indices as of data, but has {len(inputs)} in all")
        return list(zip(inputs[len(inputs) // 2 :], inputs, strict=False))

    def infer(self, *inputs: V) -> Sequence[Layout]:
        pairs = self._pairs(inputs)
        rests = [rest for pair in pairs if (rest := _rest(*pair)) is not None]
        if not all(shapes_agree(rest, rests[0]) for rest in rests):
            raise ValueError(f"dynamic_stitch cannot join slices of the shapes {rests}")
        return [((None, *rests[0]) if rests else None, result_dtype(*(data for data, _ in pairs)))]

    def compute(self, *inputs: V) -> V:
        f, pairs, ((shape, dtype),) = self.f, self._pairs(inputs), self.infer(*inputs)
        places = np.concatenate([integers(indices, "the indices").ravel() for _, indices in pairs])
        if places.min(initial=0) < 0:
            raise IndexError(f"dynamic_stitch cannot place a slice at {places.min()}")
        rest = known(shape and shape[1:])
        rows = f.concat([f.reshape(data, (indices.size, *rest)) for data, indices in pairs])
        return f.setitem(zeros((int(places.max(initial=-1)) + 1, *rest), dtype), places, rows)
