"""The layers whose own formulas need sizes or values, as ONNX nodes or as formulas that need neither."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ...._samediff.dropout import TrainingDropout
from ....ops import _functions as f
from ....ops._core.operands import V, is_known
from ....ops._layers.blocks import DepthToSpace, SpaceToDepth
from ....ops._layers.classes import InvertPermutation, SequenceMask
from ....ops._layers.convolutions import TransposedConvolution
from ....ops._layers.formula import FormulaOp
from ....ops._layers.placing import DynamicPartition, DynamicStitch, ReverseSequence, ScatterInRounds, as_indices
from ....ops._layers.recurrent import Recurrence
from ....ops._layers.recurrent_forms import PARAMETER_COUNTS
from . import indexing
from .builder import INT64, Builder, NoCounterpart, Value

# How many of alpha and beta each activation takes.
_PARAMETER_COUNTS = PARAMETER_COUNTS | {"hard_sigmoid": 2}
_GATE_ORDERS = {"lstm": "iofc", "gru": "urc", "rnn": "c"}
# Stands for the unknown length of an axis whose padding does not depend on it.
ANY_LENGTH = 2**30


def _recurrence(b: Builder, op: Any, x: Value, w: Value, r: Value, *optional: Value) -> list[Value]:
    given, order, dtype = op._named(optional), op._order, op.z.dtype
    for setting in ("cell_clip", "with_gates"):
        if getattr(op, setting):
            raise NoCounterpart(f"with {setting.removeprefix('with_')}")
    if "projection" in given or not op.z.shape[-1]:
        raise NoCounterpart("with a projection" if "projection" in given else "of an unknown number of units")
    units = op.z.shape[-1]

    def arranged(value: Value, letters: str, is_matrix: bool = False) -> Value:
        """The gates in ONNX's order, as rows, for its one direction."""
        starts = [letters.index(letter) * units for letter in _GATE_ORDERS[op.cell] if letter in letters]
        value = b.node("Gather", b.cast(value, dtype), np.add.outer(starts, np.arange(units)).ravel(), axis=-1)
        return b.node("Unsqueeze", b.transpose(value, [1, 0]) if is_matrix else value, [0])

    nothing = b.constant(np.zeros(len(order) * units, dtype))
    bias, late = (b.cast(given.get(name, nothing), dtype) for name in ("bias", "recurrent_bias"))
    if op.forget_bias:
        bias = b.node("Add", bias, b.constant(np.repeat([op.forget_bias * (g == "f") for g in order], units), dtype))
    inputs = [b.cast(x, dtype), arranged(w, order, True), arranged(r, order, True)]
    inputs.append(b.node("Concat", arranged(bias, order), arranged(late, order), axis=1))
    optional_inputs = [b.cast(given["lengths"], np.int32) if "lengths" in given else None]
    optional_inputs += [b.node("Unsqueeze", b.cast(given[n], dtype), [0]) if n in given else None for n in ("h", "c")]
    optional_inputs.append(arranged(given["peepholes"], order.replace("c", "")) if "peepholes" in given else None)
    activations = [(name, _PARAMETER_COUNTS.get(name, 0), alpha, beta) for name, alpha, beta in op._activations]
    series, *last = b.nodes(
        op.cell.upper(),
        [*inputs, *optional_inputs],
        [dtype] * len(op.outputs),
        hidden_size=units,
        direction="reverse" if op.reverse else None,
        activations=[name.title().replace("_", "") for name, *_ in activations],
        activation_alpha=[alpha for _, count, alpha, _ in activations if count],
        activation_beta=[beta for _, count, _, beta in activations if count == 2],
        clip=float(op.clip) or None,
        input_forget=1 if op.coupled and op.cell == "lstm" else None,
        linear_before_reset=1 if op._resets_after else None,
    )
    return [b.node("Squeeze", series, [1]), *(b.node("Squeeze", state, [0]) for state in last)]


def _transposed_convolution(b: Builder, op: Any, x: Value, w: Value) -> Value:
    if op.y.shape is None or not is_known(kernel := op.y.shape[2:]):
        raise NoCounterpart("with kernels of unknown size")
    lengths = (op.x.shape or op.z.shape)[2:] if op.output_shape else [ANY_LENGTH] * len(kernel)
    if None in (axes := op._axes(lengths, kernel)):
        raise NoCounterpart("to a stated shape from an unknown one")
    amounts = [axis[side] for side in (1, 2) for axis in axes]
    geometry = {"strides": op.strides, "dilations": op.dilations, "pads": [max(amount, 0) for amount in amounts]}
    z = b.node("ConvTranspose", b.cast(x, op.z.dtype), b.cast(w, op.z.dtype), group=op.groups, **geometry)
    added = [max(-amount, 0) for amount in amounts]
    return b.node("Pad", z, added, None, list(range(2, 2 + len(kernel)))) if any(added) else z


def _depth_move(b: Builder, op: Any, x: Value) -> Value:
    x = b.transpose(x, [0, 3, 1, 2]) if op.channels_last else x
    z = b.node(type(op).__name__, x, blocksize=op.block_size, mode="CRD" if op.depth_first else None)
    return b.transpose(z, [0, 2, 3, 1]) if op.channels_last else z


def _reverse_sequence(b: Builder, op: Any, x: Value, lengths: Value) -> Value:
    if op.x.shape is None:
        raise NoCounterpart("on a value of unknown rank")
    order = list(op._axes(*op.args))
    order += [axis for axis in range(op.x.ndim) if axis not in order]
    z = b.node("ReverseSequence", b.transpose(x, order), b.cast(lengths, INT64), time_axis=0, batch_axis=1)
    return b.transpose(z, np.argsort(order).tolist())


def _scatter(b: Builder, op: Any, x: Value, updates: Any, *index: Value) -> Value:
    if op.reduction == "div":
        if op.z.dtype.kind != "f":
            raise NoCounterpart("that divides integers")
        updates = b.node("Reciprocal", b.cast(updates, op.z.dtype))
    return indexing.update(b, op, x, updates, *index, reduction="mul" if op.reduction == "div" else op.reduction)


_WRITERS: dict[Any, Any] = {
    Recurrence: _recurrence,
    TransposedConvolution: _transposed_convolution,
    DepthToSpace: _depth_move,
    SpaceToDepth: _depth_move,
    ReverseSequence: _reverse_sequence,
    ScatterInRounds: _scatter,
    TrainingDropout: lambda b, op, x: b.node("Identity", x),
}


def _counted(length: V) -> V:
    """The integers from 0 up to a computed length."""
    return f.cumsum(f.broadcast_to(length.same_diff.constant(None, 1), [length]), 0, exclusive=True)


def _largest(values: list[V], least: int) -> V:
    return f.max(f.concat([*(f.reshape(f.cast(each, np.int64), -1) for each in values), np.array([least])]))


def _stitched(op: Any, *inputs: V) -> V:
    pairs, rest = [(data, as_indices(indices)) for data, indices in op._pairs(inputs)], op.z.shape[1:]
    length = _largest([indices for _, indices in pairs], -1) + 1
    z = f.broadcast_to(length.same_diff.constant(None, 0, op.z.dtype), [length, *rest])
    return functools.reduce(lambda z, pair: f.setitem(z, pair[1], pair[0]), pairs, z)


# Each takes the op and then its operands.
_FORMULAS: dict[Any, Any] = {
    DynamicPartition: lambda op, x, partitions: [x[partitions == number] for number in range(op.count)],
    DynamicStitch: _stitched,
    InvertPermutation: lambda op, x: f.setitem(x, as_indices(x), f.cumsum(f.ones_like(x), 0, exclusive=True)),
    SequenceMask: lambda op, lengths, *more: _counted(_largest([lengths, *more], op.max_length)) < lengths[..., None],
}


def layer_writer(op: Any) -> Any:
    """The function that writes a layer as nodes, or None."""
    is_too_new = type(op) is SpaceToDepth and op.depth_first  # for our opset
    return None if is_too_new else _WRITERS.get(type(op))


def layer_formula(op: FormulaOp) -> Any:
    """A function of a layer's operands that gives its outputs by other ops."""
    return functools.partial(_FORMULAS[type(op)], op) if type(op) in _FORMULAS else op.forward
