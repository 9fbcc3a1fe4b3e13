"""The ops that are written as ONNX nodes directly. A writer takes the builder, the op and the op's inputs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from .... import ops
from ...._autodiff.numpy_calls import NumPyCall
from ....ops._core import layout as _layout
from ....ops._core.elementwise import ElementwiseOp
from ....ops._core.operands import is_known, resolve_axes
from ....ops._core.registry import by_onnx_name
from ....ops._custom.convolution import Convolution, ConvolutionGradient
from ....ops._custom.indexing import GetItem, ScatterAdd, SetItem
from ....ops._custom.joining import PAD_MODES
from ....ops._custom.pooling import AveragePool, LpPool, MaxPool, MaxPoolIndices
from ..dtypes import TYPE_STRINGS
from ..operators import DeferredNode, rules
from ..support import allowed_types
from . import indexing
from .builder import INT64, OPSET, Builder, NoCounterpart, Value, widened
from .formulas import IN_FLOAT64, loop_dtype
from .layers import ANY_LENGTH, layer_writer

Writer = Callable[..., Any]

_writers: dict[Any, Writer] = {}
_ON_BOOLEANS = {"BitwiseAnd": "And", "BitwiseOr": "Or", "BitwiseXor": "Xor", "BitwiseNot": "Not"}


def _writes(*classes: Any) -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        _writers.update(dict.fromkeys(classes, writer))
        return writer

    return register


def writer_of(op: Any) -> Writer | None:
    """The function that writes `op`, or None if it needs a formula."""
    cls = type(op)
    if cls is NumPyCall and op.properties["function"] == "np.einsum":
        return _einsum
    if cls is ops.TruncateDiv and op.z.dtype.kind != "f":
        return functools.partial(_division, operator="Div")
    if cls in _writers:
        return _writers[cls]
    if isinstance(op, ElementwiseOp) and _is_its_operator(op):
        return functools.partial(_elementwise, operator=op.onnx_name)
    return layer_writer(op)


# Elementwise ops


def _is_its_operator(op: Any) -> bool:
    """Whether the op is the one that imports its operator, which exists at our opset and has all its settings."""
    cls: Any = type(op)
    if not op.onnx_names or by_onnx_name.get(op.onnx_name) is not cls or not onnx.defs.has(op.onnx_name, OPSET):
        return False
    if (cls in IN_FLOAT64 and op.z.dtype == np.float64) or (op.onnx_name == "Relu" and op.z.dtype.kind != "f"):
        return False
    return all(name in op.onnx_attributes.values() or value == op.extra[name] for name, value in op._extras.items())


def _elementwise(b: Builder, op: Any, *inputs: Any, operator: str, **attributes: Any) -> Value:
    dtype = loop_dtype(op)
    operator = _ON_BOOLEANS.get(operator, operator) if dtype.kind == "b" else operator
    schema = onnx.defs.get_schema(operator, OPSET)
    allowed = allowed_types(schema, schema.inputs[0])
    # Rounding and tests of integers go through float64, and logic takes any number as a boolean.
    candidates = widened(dtype), np.dtype(np.float64 if operator != "Neg" else INT64), np.dtype(bool)
    working = next((each for each in candidates if TYPE_STRINGS.get(each) in allowed), dtype)
    if operator in ("Floor", "Ceil", "Round") and dtype.kind != "f":
        return inputs[0]
    attributes |= {theirs: float(op._extras[ours]) for theirs, ours in op.onnx_attributes.items()}
    is_test = list(allowed_types(schema, schema.outputs[0])) == ["tensor(bool)"]
    operands = (b.cast(each, working) for each in inputs)
    return b.node(operator, *operands, dtype=bool if is_test else working, **attributes)


def _division(b: Builder, op: Any, x: Any, y: Any, **operator: Any) -> Value:
    """An integer divided by zero gives 0 here, but is an error in ONNX. It is written as 0 / 1."""
    if op.z.dtype.kind != "f" and (isinstance(y, Value) or not y):
        x, y, zero, one = (b.cast(each, widened(op.z.dtype)) for each in (x, y, 0, 1))
        is_zero = b.cast(b.node("Equal", y, zero, dtype=bool), y.dtype)
        x, y = b.node("Mul", x, b.node("Sub", one, is_zero)), b.node("Add", y, is_zero)
    return _elementwise(b, op, x, y, **operator)


_writes(ops.FModOp)(functools.partial(_division, operator="Mod", fmod=1))
_writes(ops.Cast, ops.Identity, ops.OldIdentity, ops.StopGradient)(lambda b, op, x: x)


@_writes(ops.Where)
def _where(b: Builder, op: Any, condition: Any, x: Any, y: Any) -> Value:
    dtype = INT64 if op.z.dtype == np.uint64 else widened(op.z.dtype)
    return b.node("Where", b.cast(condition, bool), b.cast(x, dtype), b.cast(y, dtype), dtype=dtype)


@_writes(ops.LeftShift, ops.RightShift)
def _shift(b: Builder, op: Any, x: Any, count: Any) -> Value:
    """BitShift takes unsigned integers only, so a negative number goes right with its bits flipped."""
    x, count = (b.cast(b.cast(each, op.z.dtype), INT64) for each in (x, count))
    is_left, count = type(op) is ops.LeftShift, b.cast(count, np.uint64)
    is_signed = op.z.dtype.kind == "i" and not is_left
    flips = b.node("Neg", b.cast(b.node("Less", x, 0, dtype=bool), INT64)) if is_signed else 0
    bits = b.cast(b.node("BitwiseXor", x, flips), np.uint64)
    moved = b.cast(b.node("BitShift", bits, count, direction="LEFT" if is_left else "RIGHT"), INT64)
    in_range = b.node("Less", count, b.constant(64, np.uint64), dtype=bool)
    return b.node("BitwiseXor", b.node("Where", in_range, moved, 0, dtype=INT64), flips)


# Reductions and ops on slices


def _rank(op: Any) -> int:
    if op.x.shape is None:
        raise NoCounterpart("on a value of unknown rank")
    return op.x.ndim


@_writes(ops.Sum, ops.Mean, ops.Prod, ops.Max, ops.Min, ops.Norm1, ops.Norm2, ops.NormFrobenius)
def _reduce(b: Builder, op: Any, x: Value) -> Value:
    dtype = widened(op.z.dtype)
    if dtype == np.uint64 and type(op) in (ops.Sum, ops.Prod):
        dtype = INT64  # the same bits
    axes = op.dimensions if op.dimensions is None or op.x.shape is None else resolve_axes(op.dimensions, op.x.ndim)
    result = b.node(op.onnx_name, b.cast(x, dtype), axes, keepdims=int(op.keepdims))
    if type(op) not in (ops.Max, ops.Min) or dtype.kind != "f":
        return result
    has_nan = b.cast(b.node("ReduceMax", _nans(b, x), axes, keepdims=int(op.keepdims)), bool)
    return b.node("Where", has_nan, b.constant(np.nan, dtype), result, dtype=dtype)


def _nans(b: Builder, x: Value) -> Value:
    """1 for each NaN. ONNX leaves open whether a NaN is an extreme, and onnxruntime goes by where it stands."""
    return b.cast(b.node("IsNaN", x, dtype=bool), np.int32)


def _first_extreme(b: Builder, operator: str, x: Value, axis: int, keepdims: int) -> Value:
    """ArgMax or ArgMin, in which the first NaN wins."""
    found = b.node(operator, b.cast(x, widened(x.dtype)), dtype=INT64, axis=axis, keepdims=keepdims)
    if x.dtype.kind != "f":
        return found
    nans = _nans(b, x)
    has_nan = b.cast(b.node("ReduceMax", nans, [axis], keepdims=keepdims), bool)
    first_nan = b.node("ArgMax", nans, dtype=INT64, axis=axis, keepdims=keepdims)
    return b.node("Where", has_nan, first_nan, found, dtype=INT64)


def _with_one_axis(b: Builder, op: Any, x: Value, axes: Any) -> tuple[Value, list[int], Value]:
    """x with `axes` moved to the end and joined; the order that moved them; and the shape before they were joined."""
    within = sorted(resolve_axes(axes, _rank(op)))
    order = [axis for axis in range(op.x.ndim) if axis not in within] + within
    x = b.transpose(x, order)
    shape = b.shape(x)
    joined = b.node("Concat", b.node("Slice", shape, [0], [op.x.ndim - len(within)]), [-1], axis=0)
    return b.node("Reshape", x, joined), order, shape


@_writes(ops.IMax, ops.IMin)
def _search(b: Builder, op: Any, x: Value) -> Value:
    axes = op.dimensions
    if axes is not None and len(axes) == 1:
        return _first_extreme(b, op.onnx_name, x, axes[0], int(op.keepdims))
    found = _first_extreme(b, op.onnx_name, _with_one_axis(b, op, x, axes)[0], -1, 0)
    return b.node("Unsqueeze", found, resolve_axes(axes, op.x.ndim)) if op.keepdims and op.x.ndim else found


@_writes(ops.SoftMax, ops.LogSoftMax, ops.IsMax)
def _on_slices(b: Builder, op: Any, x: Value) -> Value:
    def along(x: Value, axis: int) -> Value:
        if type(op) is not ops.IsMax:
            return b.node(op.onnx_name, x, axis=axis)
        first = _first_extreme(b, "ArgMax", x, axis, 1)
        positions = b.positions(x)
        return b.node("Equal", positions, b.node("GatherElements", positions, first, axis=axis), dtype=bool)

    x, axes = b.cast(x, op.z.dtype), op.dimensions if type(op) is ops.IsMax else op._axes(op.x.shape)
    if axes is not None and len(axes) == 1:
        return along(x, axes[0])
    joined, order, shape = _with_one_axis(b, op, x, axes)
    return b.transpose(b.reshape(along(joined, -1), shape), np.argsort(order).tolist())


@_writes(ops.CumSum)
def _cumsum(b: Builder, op: Any, x: Value, axis: Any = None) -> Value:
    axis = op.axis if axis is None else b.reshape(b.cast(axis, INT64), [])
    x = b.cast(x, INT64 if op.z.dtype.kind != "f" else op.z.dtype)
    return b.node("CumSum", x, axis, exclusive=int(op.exclusive), reverse=int(op.reverse))


# Shapes


def _listed(b: Builder, numbers: Any, given: Any) -> Value:
    """Integers that an op holds, unless they are an input."""
    return b.vector(numbers if given is None else given)


_writes(ops.ShapeOf)(lambda b, op, x: b.shape(x))
_writes(ops.Reshape)(lambda b, op, x, shape=None: b.reshape(x, _listed(b, [max(n, -1) for n in op.shape], shape)))
_writes(ops.BroadcastTo)(lambda b, op, x, shape=None: b.node("Expand", x, _listed(b, op.shape, shape)))
_writes(ops.ExpandDims)(lambda b, op, x, axes=None: b.node("Unsqueeze", x, _listed(b, op.axes, axes)))
_writes(ops.Squeeze)(
    lambda b, op, x, axes=None: b.node("Squeeze", x, b.vector(axes or op.axes) if axes or op.axes else None)
)
_writes(ops.Concat)(lambda b, op, *parts: b.node("Concat", *(b.cast(x, op.z.dtype) for x in parts), axis=op.axis))
_writes(ops.Gather)(
    lambda b, op, x, at=None: b.node("Gather", x, b.cast(op.indices if at is None else at, INT64), axis=op.axis)
)
_writes(GetItem)(indexing.get_item)
_writes(SetItem)(functools.partial(indexing.update, reduction="none"))
_writes(ScatterAdd)(functools.partial(indexing.update, reduction="add"))
_writes(_layout.ReshapeAs)(lambda b, op, x, like: b.reshape(b.cast(x, op.z.dtype), b.shape(like)))
_writes(_layout.BroadcastLike)(lambda b, op, x, like: b.node("Expand", b.cast(x, op.z.dtype), b.shape(like)))


@_writes(_layout.ElementCount)
def _element_count(b: Builder, op: Any, x: Value) -> Value:
    sizes = b.shape(x) if op.dimensions is None else b.node("Gather", b.shape(x), op.dimensions)
    return b.node("ReduceProd", sizes, keepdims=0)


@_writes(_layout.Align, _layout.KeepDims)
def _with_unit_axes(b: Builder, op: Any, x: Value, like: Value) -> Value:
    if op.y.shape is None:
        raise NoCounterpart("on a value of unknown rank")
    named = np.isin(range(op.y.ndim), resolve_axes(op.dimensions, op.y.ndim))
    spanned = named if type(op) is _layout.Align else ~named
    if is_known(op.z.shape):
        return b.reshape(x, op.z.shape)
    if type(op) is _layout.Align and list(op.dimensions or ()) != sorted(op.dimensions or ()):
        raise NoCounterpart("with dimensions out of order")
    return b.reshape(x, b.node("Where", b.constant(spanned), b.shape(like), 1, dtype=INT64))


@_writes(ops.Transpose, ops.Permute)
def _transpose(b: Builder, op: Any, x: Value, dims: Any = None) -> Value:
    if dims is not None:
        raise NoCounterpart("with computed axes")
    return b.node("Transpose", x, perm=[axis % len(op.dims) for axis in op.dims])


@_writes(ops.Tile)
def _tile(b: Builder, op: Any, x: Value, reps: Any = None) -> Value:
    count = len(op.reps) if reps is None else op.y.size
    if count is None:
        raise NoCounterpart("with an unknown number of repeats")
    extra = count - _rank(op)
    repeats = _listed(b, op.reps, reps)
    x = b.node("Unsqueeze", x, list(range(extra))) if extra > 0 else x
    return b.node("Tile", x, b.node("Concat", [1] * -extra, repeats, axis=0) if extra < 0 else repeats)


@_writes(ops.Split)
def _split(b: Builder, op: Any, x: Value, sizes: Any = None) -> list[Value]:
    dtypes = [x.dtype] * op.num
    if sizes is None and not op.sizes:
        return b.nodes("Split", [x], dtypes, axis=op.axis, num_outputs=op.num)
    parts = _listed(b, op.sizes, sizes)
    if sizes is not None or -1 in op.sizes:  # -1 stands for what is left
        short = b.node("Sub", b.size(x, op.axis), b.node("ReduceSum", parts))
        parts = b.node("Add", parts, b.node("Mul", short, b.cast(b.node("Less", parts, 0, dtype=bool), INT64)))
    return b.nodes("Split", [x, parts], dtypes, axis=op.axis)


@_writes(ops.Roll)
def _roll(b: Builder, op: Any, x: Value) -> Value:
    rolled = x if op.axes else b.reshape(x, [-1])
    for axis in op.axes or (0,):
        size = b.size(rolled, axis)
        sources = b.node("Mod", b.node("Sub", b.node("Range", 0, size, 1), op.shift), size)
        rolled = b.node("Gather", rolled, sources, axis=axis)
    return rolled if op.axes else b.reshape(rolled, b.shape(x))


@_writes(ops.Pad)
def _pad(b: Builder, op: Any, x: Value, widths: Any = None) -> Value:
    if widths is not None:
        raise NoCounterpart("with computed widths")
    pairs, mode = op._pairs(_rank(op), ()), PAD_MODES[op.mode]
    if mode == "constant":
        x = b.cast(x, widened(x.dtype))
        return b.node("Pad", x, np.transpose(pairs).ravel(), b.constant(op.value, x.dtype)) if pairs else x
    for axis, (size, pair) in enumerate(zip(op.x.shape, pairs, strict=True)):
        if any(pair) and size is not None:  # which also serves for borders wider than x
            x = b.node("Gather", x, np.pad(np.arange(size), pair, mode), axis=axis)  # type: ignore[call-overload]
        elif any(pair):
            if mode == "symmetric":
                raise NoCounterpart("in symmetric mode along an axis of unknown size")
            x = b.node("Pad", x, pair, None, [axis], mode=mode)
    return x


# Products, convolution and pooling


@_writes(ops.MatMul)
def _matmul(b: Builder, op: Any, *inputs: Value) -> Value:
    operands = []
    for x, variable, flipped in zip(inputs, op.args, (op.transpose_a, op.transpose_b), strict=True):
        if flipped and variable.shape is None:
            raise NoCounterpart("on a value of unknown rank")
        if flipped and (rank := variable.ndim) > 1:
            x = b.transpose(x, [*range(rank - 2), rank - 1, rank - 2])
        operands.append(b.cast(x, widened(op.z.dtype)))
    return b.node("MatMul", *operands)


def _einsum(b: Builder, op: Any, *inputs: Value) -> Value:
    """A call that was put off because a size is not known."""
    (equation, *listed), _ = op.properties["arguments"]
    remaining = iter(inputs)
    operands = [b.constant(each) if np.ndim(each) else next(remaining, None) for each in listed]
    if not isinstance(equation, str) or None in operands:
        raise NoCounterpart("with these arguments")
    dtype = np.result_type(*(each.dtype for each in operands if each))
    return b.cast(b.node("Einsum", *(b.cast(each, widened(dtype)) for each in operands), equation=equation), dtype)


def _geometry(op: Any, sweeps: list[Any]) -> dict[str, Any]:
    """The window's attributes. Padding is spelled out if it can be, as onnxruntime's own ignores dilations."""
    if sweeps and None not in sweeps:
        padding: Any = {"pads": [sweep.before for sweep in sweeps] + [sweep.after for sweep in sweeps]}
    else:
        padding = {"auto_pad": op.padding.upper()} if isinstance(op.padding, str) else {"pads": op.padding}
    return {"strides": op.strides, "dilations": op.dilations, **padding}


def _shape_to_pad(op: Any) -> Any:
    """The shape of the images. With strides of 1 the padding is the same for any size, so one may be assumed."""
    if op.x.shape is None or any(stride != 1 for stride in op.strides):
        return op.x.shape
    return (*op.x.shape[:2], *(ANY_LENGTH if size is None else size for size in op.x.shape[2:]))


@_writes(Convolution)
def _convolution(b: Builder, op: Any, x: Value, w: Value) -> Value:
    geometry = _geometry(op, op._layout(_shape_to_pad(op), op.y.shape)[1])
    return b.node("Conv", b.cast(x, op.z.dtype), b.cast(w, op.z.dtype), group=op.groups, **geometry)


@_writes(ConvolutionGradient)
def _transposed_convolution(b: Builder, op: Any, x: Value, w: Value, grad: Value) -> Value:
    if op.position or not is_known(op.x.shape and op.x.shape[2:]) or not is_known(op.y.shape):
        raise NoCounterpart
    sweeps = op._layout(op.x.shape, op.y.shape)[1]
    reaches = [(sweep.positions - 1) * sweep.stride + sweep.span - sweep.before - sweep.length for sweep in sweeps]
    return b.node(
        "ConvTranspose",
        b.cast(grad, op.z.dtype),
        b.cast(w, op.z.dtype),
        group=op.groups,
        strides=op.strides,
        dilations=op.dilations,
        pads=[sweep.before for sweep in sweeps] + [max(reach, 0) for reach in reaches],
        output_padding=[max(-reach, 0) for reach in reaches],
    )


@_writes(MaxPool, MaxPoolIndices, AveragePool, LpPool)
def _pool(b: Builder, op: Any, x: Value) -> Value:
    geometry = _geometry(op, op._sweeps_over(_shape_to_pad(op)))
    window = {"kernel_shape": op.kernel, "ceil_mode": int(op.ceil_mode), **geometry}
    if type(op) is MaxPoolIndices:
        return b.nodes("MaxPool", [x], [x.dtype, INT64], storage_order=int(op.column_major), **window)[1]
    if type(op) is AveragePool:
        window["count_include_pad"] = int(op.count_include_pad)
    if type(op) is LpPool:
        if op.p % 1:
            raise NoCounterpart("with a fractional p")
        window["p"] = int(op.p)
    return b.node(op.onnx_name, b.cast(x, op.z.dtype), **window)


# Imported nodes


def _is_unchanged(operator: str, settings: dict[str, Any]) -> bool:
    """Whether a node means at our opset what it meant at its own."""
    if settings.get("legacy") or not onnx.defs.has(operator, OPSET) or onnx.defs.get_schema(operator, OPSET).deprecated:
        return False
    return settings.get("reduction") != "mean" and (operator, settings.get("mode")) != ("SpaceToDepth", "CRD")


def _as_input(b: Builder, op: Any, schema: Any, formal: Any, value: Any) -> Value:
    """A setting as the constant that the input `formal` takes."""
    if formal.type_str == schema.outputs[0].type_str:
        return b.constant(value, op.z.dtype)
    allowed, is_real = allowed_types(schema, formal), np.size(value) and np.asarray(value).dtype.kind == "f"
    choices = map(np.dtype, ("float32", "int64") if is_real else ("int64", "float32", "bool"))
    return b.constant(value, next((each for each in choices if TYPE_STRINGS[each] in allowed), INT64))


@_writes(DeferredNode)
def _deferred(b: Builder, op: Any, *inputs: Value) -> list[Value]:
    """The node that was imported, with the settings that are inputs at our opset as constants."""
    operator, settings = op.properties["operator"], op.properties["settings"]
    if not _is_unchanged(operator, settings):
        raise NoCounterpart("of this opset, on sizes that are not known")
    schema, rule = onnx.defs.get_schema(operator, OPSET), rules[operator]
    operands = dict(zip(op.properties["names"], inputs, strict=True))
    for name, formal in zip(rule.inputs, schema.inputs, strict=False):
        if name in settings:
            value = np.ravel(settings[name]) if operator == "TopK" else settings[name]  # once a plain number
            operands[name] = _as_input(b, op, schema, formal, value)
    # The other attributes that opsets differ in concern only types that a graph cannot hold.
    attributes = {name: value for name, value in settings.items() if name in schema.attributes}
    if isinstance(attributes.get("value"), np.ndarray):
        attributes["value"] = onnx.numpy_helper.from_array(attributes["value"])
    if operator == "Split" and "split" not in operands:
        attributes["num_outputs"] = len(op.outputs)
    ordered = inputs if rule.is_variadic else [operands.get(name) for name in rule.inputs]
    return b.nodes(operator, ordered, [z.dtype for z in op.outputs], **attributes)
