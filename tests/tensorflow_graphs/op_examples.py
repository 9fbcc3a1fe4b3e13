"""Single nodes with the results that TensorFlow's documentation gives them, worked out without the importer."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

f16, f32, f64, i32, i64 = np.float16, np.float32, np.float64, np.int32, np.int64
inf, nan = math.inf, math.nan
rng = np.random.default_rng(0)


class Example(NamedTuple):
    op: str
    inputs: list[np.ndarray]
    outputs: list[np.ndarray]
    attributes: dict[str, Any]


EXAMPLES = []


def as_tensor(value):
    """Python's numbers are int32 or float32, as in TensorFlow."""
    array = np.asarray(value)
    if isinstance(value, (np.ndarray, np.generic)) or array.dtype == bool:
        return array
    return array.astype(f32 if array.dtype.kind == "f" and array.size else i32)


def example(ops, inputs, *outputs, **attributes):
    for op in ops.split():
        EXAMPLES.append(Example(op, list(map(as_tensor, inputs)), list(map(as_tensor, outputs)), attributes))


def normal(*shape, dtype=f32):
    return rng.normal(size=shape).astype(dtype)


def counting(*shape, dtype=f32):
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def each(function, *arrays, dtype=None):
    """A function of Python numbers, applied to the broadcast elements."""
    return np.vectorize(lambda *numbers: function(*numbers), otypes=[dtype or arrays[0].dtype])(*arrays)


# Elementwise

UNARY = {
    (-3, 3): {
        "Abs": abs, "Neg": lambda x: -x, "Sign": lambda x: (x > 0) - (x < 0), "Square": lambda x: x * x,
        "Ceil": math.ceil, "Floor": math.floor, "Rint Round": round, "Reciprocal": lambda x: 1 / x,
        "Exp": math.exp, "Expm1": math.expm1, "Erf": math.erf, "Erfc": math.erfc, "Lgamma": math.lgamma,
        "Sin": math.sin, "Cos": math.cos, "Atan": math.atan,
        "Sinh": math.sinh, "Cosh": math.cosh, "Tanh": math.tanh, "Asinh": math.asinh,
        "Sigmoid": lambda x: 1 / (1 + math.exp(-x)), "Softplus": lambda x: math.log(1 + math.exp(x)),
        "Softsign": lambda x: x / (1 + abs(x)), "Relu": lambda x: max(x, 0), "LeakyRelu": lambda x: max(x, 0.2 * x),
        "Elu": lambda x: x if x > 0 else math.expm1(x),
        "Selu": lambda x: 1.05070098736 * (x if x > 0 else 1.67326324235 * math.expm1(x)),
        "Identity StopGradient": lambda x: x, "OnesLike": lambda x: 1, "ZerosLike": lambda x: 0,
    },
    (-0.9, 0.9): {"Asin": math.asin, "Acos": math.acos, "Atanh": math.atanh, "Tan": math.tan, "Log1p": math.log1p},
    (1.1, 9): {
        "Sqrt": math.sqrt, "Rsqrt": lambda x: x**-0.5, "Log": math.log, "Acosh": math.acosh,
        "Relu6": lambda x: min(x, 6),
    },
}  # fmt: skip
for (low, high), functions in UNARY.items():
    for (ops, function), dtype in itertools.product(functions.items(), (f32, f64)):
        x = rng.uniform(low, high, (2, 5)).astype(dtype)
        example(ops, [x], each(function, x))

BINARY = {
    "Add AddV2": lambda x, y: x + y, "Sub": lambda x, y: x - y, "Mul": lambda x, y: x * y,
    "Maximum": max, "Minimum": min, "SquaredDifference": lambda x, y: (x - y) ** 2,
    "FloorDiv": lambda x, y: x // y, "FloorMod": lambda x, y: x % y,
    "TruncateDiv": lambda x, y: math.trunc(x / y), "Mod TruncateMod": math.fmod,
}  # fmt: skip
COMPARISONS = {"Equal": "eq", "NotEqual": "ne", "Less": "lt", "LessEqual": "le", "Greater": "gt", "GreaterEqual": "ge"}
for dtype in (f64, i32):
    x, y = np.array([[7.3], [-7.3], [2.1]]).astype(dtype), np.array([2.2, -2.2, 3.3, -5.5]).astype(dtype)
    for ops, function in BINARY.items():
        example(ops, [x, y], each(function, x, y))
    for op, name in COMPARISONS.items():
        example(op, [x, y], getattr(x, f"__{name}__")(y))
x, y = normal(3, 1, dtype=f64), normal(4, dtype=f64)
example("Div RealDiv DivNoNan", [x, y], x / y)
example("Atan2", [x, y], each(math.atan2, x, y))
example("Pow", [abs(x), y], each(math.pow, abs(x), y))
example("Pow", [[2, -3], [10, 3]], [1024, -27])
example("Div", [[7, -7, 7, -7], [2, 2, -2, -2]], [3, -3, -3, 3])
example("TruncateDiv", [i64([2**62 + 3, -(2**62) - 3]), i64(2)], i64([2**61 + 1, -(2**61) - 1]))
example("DivNoNan", [[1.0, 0.0, 3.0], [0.0, 0.0, 2.0]], [0.0, 0.0, 1.5])
example("FloorDiv", [f64(1), f64(0.1)], f64(10))
example("FloorDiv", [f16([-1, -2.5]), f16(0.1)], f16([-10, -25]))
example("Round Rint", [[0.5, 1.5, 2.5, -0.5, -2.5]], [0.0, 2.0, 2.0, 0.0, -2.0])
example("Round", [i64([2**62 + 1])], i64([2**62 + 1]))
example("Sign", [[-4, 0, 9]], [-1, 0, 1])
example("Sign", [[nan, -0.0, -inf]], [nan, 0.0, -1.0])
example("Relu", [np.int8([-3, 5])], np.int8([0, 5]))
example("Relu6", [[-1, 3, 8]], [0, 3, 6])
example("LeakyRelu", [[-2.0, 3.0]], [-4.0, 3.0], alpha=2.0)
example("Expm1", [f64(1e-20)], f64(1e-20))
example("IsNan", [[nan, inf, -inf, 1.0]], [True, False, False, False])
example("IsInf", [[nan, inf, -inf, 1.0]], [False, True, True, False])
example("IsFinite", [[nan, inf, -inf, 1.0]], [False, False, False, True])
example("Equal", [[1, 2], [1, 2, 3]], False, incompatible_shape_error=False)
example("NotEqual", [[1, 2], [1, 2, 3]], True, incompatible_shape_error=False)
example("Equal", [[1, 2], [2]], [False, True], incompatible_shape_error=False)
example("LogicalNot", [[True, False]], [False, True])
example("LogicalAnd", [[[True], [False]], [True, False]], [[True, False], [False, False]])
example("LogicalOr", [[[True], [False]], [True, False]], [[True, True], [True, False]])
example("Invert", [np.uint8([0, 5])], np.uint8([255, 250]))
example("BitwiseAnd", [[12, -1], [10, 6]], [8, 6])
example("BitwiseOr", [[12, -1], [10, 6]], [14, -1])
example("BitwiseXor", [[12, -1], [10, 6]], [6, -7])
example("LeftShift", [np.int8([-2, 64, 101, 32]), np.int8([-1, -5, -3, -14])], np.int8([-2, 64, 101, 32]))
example("LeftShift", [[-1, -5, 1], [5, 0, 99]], [-32, -5, -(2**31)])
example("RightShift", [[-16, 16, 16, -1], [2, 2, -1, 99]], [-4, 4, 16, -1])
example("AddN", [[1, 2], [3, 4], [5, 6]], [9, 12], N=3)
example("AddN", [[1.0, 2.0]], [1.0, 2.0], N=1)
example("IdentityN", [[1, 2], 3.0], [1, 2], 3.0)
example("Select", [[True, False], [[1.0, 2], [3, 4]], [[5.0, 6], [7, 8]]], [[1.0, 2], [7, 8]])
example("SelectV2", [[True, False], [[1.0, 2], [3, 4]], [[5.0, 6], [7, 8]]], [[1.0, 6], [3, 8]])
example("SelectV2", [[[True], [False]], [1.0, 2.0], 9.0], [[1.0, 2], [9, 9]])
example("Select", [False, [1, 2], [3, 4]], [3, 4])
example("Select", [[False, True], [1, 2], [3, 4]], [3, 2])
example("Cast", [[1.9, -1.9]], [1, -1], DstT=i32)
example("Cast", [[0.0, 0.1, nan]], [False, True, True], DstT=bool)
example("Cast", [[257, -1]], np.uint8([1, 255]), DstT=np.uint8)
example("Cast", [[2051.0, -2051.0, nan]], f16([2052, -2052, nan]), DstT=f16)
example("Cast", [[2055.9, -2055.9, nan]], f16([2054, -2054, nan]), DstT=f16, Truncate=True)

z = np.complex64([[1 + 2j, -0.5j], [3, 0.5 - 1j]])
example("Cast", [z], z.real, DstT=f32)
example("Conj", [z], z.conj())
example("Rsqrt", [z], z**-0.5)
example("Sigmoid", [z], np.exp(z) / (1 + np.exp(z)))
example("DivNoNan", [z, np.complex64([0, 2j])], z * np.complex64([0, -0.5j]))
example("SquaredDifference", [z, z.T], np.complex64(abs(z - z.T) ** 2))
example("BatchMatMulV2", [z, z], z.conj().T @ z, adj_x=True)

# Special functions, where they have closed forms

EULER, x = 0.5772156649015329, f64([0.3, 0.6, 0.9])
example("Digamma", [f64([1, 2, 0.5])], f64([-EULER, 1 - EULER, -EULER - math.log(4)]))
example("Digamma", [[0.0, -1.0]], [-inf, nan])
example("Lgamma", [[0.0, -inf]], [inf, inf])
example("Polygamma", [f64([0, 1, 3]), f64(1)], f64([-EULER, math.pi**2 / 6, math.pi**4 / 15]))
example("Polygamma", [[0.5, 1.0, 2.0], [1.0, 0.0, 0.0]], [nan, inf, nan])
example("Zeta", [f64([2, 4]), f64([1, 2])], f64([math.pi**2 / 6, math.pi**4 / 90 - 1]))
example("Zeta", [[2.0, 3.0, 1.0], [-1.0, -1.0, 2.0]], [inf, nan, inf])
example("Igamma", [f64(2), x], 1 - (1 + x) * np.exp(-x))
example("Igammac", [f64(0.5), x], each(math.erfc, np.sqrt(x)))
example("Igamma", [[-1.0, 0.0, 1.0], [1.0, 0.0, -1.0]], [nan, 0.0, nan])
example("Betainc", [f64(1), f64(3), x], 1 - (1 - x) ** 3)

# Reductions

x = normal(2, 3, 4, dtype=f64)
for op, function in {"Sum": np.sum, "Prod": np.prod, "Mean": np.mean, "Max": np.max, "Min": np.min}.items():
    example(op, [x, [0, -1]], function(x, (0, 2)))
    example(op, [x, i64(1)], function(x, 1, keepdims=True), keep_dims=True)
    example(op, [x, []], x)
for op, value in {"Sum": 0, "Prod": 1, "Mean": nan, "Max": -inf, "Min": inf}.items():
    example(op, [normal(2, 0), 1], f32([value, value]))
example("Max", [counting(0, dtype=i32), 0], -(2**31))
example("Min", [counting(0, dtype=np.uint8), 0], np.uint8(255))
example("Sum", [np.int8([100, 100]), 0], np.int8(-56))
example("Mean", [[[1, 0, 1, 0], [-7, 0, 0, 0], [9, 9, 9, 8]], 1], [0, -1, 8])
example("All", [[[True, False], [True, True]], 1], [False, True])
example("Any", [[[True, False], [False, False]], [0]], [[True, False]], keep_dims=True)
example("ArgMax", [x, -2], x.argmax(1))
example("ArgMin", [x, 2], i32(x.argmin(2)), output_type=i32)
example("ArgMax", [[nan, 3.0, 1.0, 3.0], 0], i64(1))
example("ArgMin", [[nan, 3.0, 1.0, 1.0], 0], i64(2))
example("Cumsum", [[1, 2, 3], 0], [1, 3, 6])
example("Cumsum", [[[1.0, 2, 3]], -1], [[0.0, 1, 3]], exclusive=True)
example("Cumsum", [[1.0, 2, 3], 0], [5.0, 3, 0], exclusive=True, reverse=True)
example("L2Loss", [x], (x * x).sum() / 2)
example("Softmax", [x], np.exp(x) / np.exp(x).sum(-1, keepdims=True))
example("LogSoftmax", [x], x - np.log(np.exp(x).sum(-1, keepdims=True)))
example("Softmax", [[[1.0], [2.0]]], [[1.0], [1.0]])

# Shapes

example("Shape", [x], [2, 3, 4])
example("Shape", [1.0], i64([]), out_type=i64)
example("ShapeN", [x, x[0]], [2, 3, 4], [3, 4], N=2)
example("Size", [x], i64(24), out_type=i64)
example("Rank", [x], 3)
example("Fill", [[2, 1], 1.5], [[1.5], [1.5]])
example("Fill", [[], True], True)
example("BroadcastTo", [[1.0, 2.0], [2, 2]], [[1.0, 2], [1, 2]])
example("Range", [3, 18, 5], [3, 8, 13])
example("Range", [3.0, 1.0, -0.5], [3, 2.5, 2, 1.5])
example("Range", [0.0, 0.3, 0.1], [0, 0.1, 0.2])
example("Range", [2, 2, 1], [])
example("Reshape", [x, [4, -1]], x.reshape(4, 6))
example("Reshape", [[7], []], 7)
example("Reshape", [x[:0], [0, -1]], x[:0].reshape(0, 12))
example("Transpose", [x, [1, 2, 0]], np.einsum("ijk->jki", x))
example("ExpandDims", [x, -2], x[:, :, None])
example("Squeeze", [x[:1, :, :1]], x[0, :, 0])
example("Squeeze", [x[:1, :, :1]], x[:1, :, 0], squeeze_dims=[-1, 2])
example("ReverseV2", [x, [0, -1]], x[::-1, :, ::-1])
example("ReverseV2", [x, []], x)
example("Tile", [[[1.0, 2]], [2, 2]], [[1.0, 2, 1, 2], [1, 2, 1, 2]])
example("ConcatV2", [x[:, :1], x[:, 1:], x[:, :0], -2], x, N=3)
example("Pack", [x[:, 0], x[:, 1], x[:, 2]], x, N=3, axis=-2)
example("Unpack", [x], x[0], x[1], num=2)
example("Unpack", [x[:, :1]], x[:, 0], num=1, axis=1)
example("Split", [-1, x], x[..., :2], x[..., 2:], num_split=2)
example("SplitV", [x, i64([1, -1, 0]), 2], x[..., :1], x[..., 1:], x[..., :0], num_split=3)
t = [[1.0, 2, 3], [4, 5, 6]]
example("Pad", [t, [[1, 0], [0, 1]]], [[0.0, 0, 0, 0], [1, 2, 3, 0], [4, 5, 6, 0]])
example("PadV2", [t, [[0, 0], [2, 0]], -inf], [[-inf, -inf, 1, 2, 3], [-inf, -inf, 4, 5, 6]])
example("PadV2", [[1.0], [[1, 2]], 5.0], [5.0, 1, 5, 5])
example(
    "MirrorPad", [t, [[1, 0], [2, 1]]], [[6.0, 5, 4, 5, 6, 5], [3, 2, 1, 2, 3, 2], [6, 5, 4, 5, 6, 5]], mode="REFLECT"
)
example("MirrorPad", [t[0], [[3, 1]]], [3.0, 2, 1, 1, 2, 3, 3], mode="SYMMETRIC")

# Selections

example("Slice", [x, [1, 0, 1], [1, -1, 2]], x[1:, :, 1:3])
example("StridedSlice", [x, [0, -1], [9, -9], [1, -2]], x[0:9, -1:-9:-2])
example("StridedSlice", [x, [1, 1, 1], [1, 2, 1], [-1, 1, 1]], x[::-1, :2, 1:], begin_mask=3, end_mask=5)
example("StridedSlice", [x, [0, 0, -1], [0, 0, 0], [1, 1, 1]], x[None, ..., -1],
        new_axis_mask=1, ellipsis_mask=2, shrink_axis_mask=4)  # fmt: skip
example("StridedSlice", [x, [1, 1], [2, 2], [1, 1]], x[None, 1], new_axis_mask=1, shrink_axis_mask=3)
example("Gather", [x, [[1], [1]]], np.stack([x[1:], x[1:]]))
example("GatherV2", [x, [3, 0], -1], np.stack([x[..., 3], x[..., 0]], -1))
example("GatherV2", [x, i64(2), 1], x[:, 2])
example("GatherV2", [x, [], 1], x[:, :0])
rows = i32([[3, 0, 3, 2, 1], [1, 1, 0, 0, 2]])
example("GatherV2", [x, rows, 2], np.stack([x[b][:, rows[b]] for b in range(2)]), batch_dims=1)
example("GatherV2", [x, rows % 3, 1], np.stack([x[b][rows[b] % 3] for b in range(2)]), batch_dims=-1)
example("GatherV2", [x, rows[:, :3], 2], np.take_along_axis(x, rows[:, :3, None], 2)[..., 0], batch_dims=2)
example("GatherNd", [x, [[[1, 2]], [[0, 1]]]], np.array([[x[1, 2]], [x[0, 1]]]))
example("GatherNd", [x, [1, 2, 3]], x[1, 2, 3])
example("GatherNd", [x, counting(2, 0, dtype=i32)], np.stack([x, x]))
example("OneHot", [[0, 2, -1, 3], 3, 5.0, 1.0], [[5.0, 1, 1], [1, 1, 5], [1, 1, 1], [1, 1, 1]])
example("OneHot", [np.uint8([[0, 1]]), 2, True, False], [[[True, False]], [[False, True]]], axis=0)
example("OneHot", [i64(1), 2, 7, 0], [0, 7])

# Networks

a, b = normal(2, 1, 3, 4, dtype=f64), normal(5, 3, 2, dtype=f64)
example("MatMul", [a[0, 0], b[0].T], np.einsum("ki,kj->ij", a[0, 0], b[0]), transpose_a=True, transpose_b=True)
example("MatMul", [[[1, 2]], [[3], [4]]], [[11]])
example("BatchMatMul", [b, b], np.einsum("bik,bjk->bij", b, b), adj_y=True)
example("BatchMatMulV2", [a, b], np.einsum("aki,bkj->abij", a[:, 0], b), adj_x=True)
example("BiasAdd", [x, x[0, 0]], x + x[0, 0])
example("BiasAdd", [x, x[0, :, 0]], x + x[0, :, :1], data_format="NCHW")
example("BiasAdd", [x[0], x[1, 0]], x[0] + x[1, 0], data_format="NCHW")


def windows(images, kernel, strides, padding, dilations=None):
    """For channels-last images: each output position, with the (tap, pixel) pairs of its window inside the image."""
    lengths, strides, dilations = np.array(images.shape[1:-1]), np.array(strides), np.array(dilations or 1)
    span = (np.array(kernel) - 1) * dilations + 1
    if padding == "SAME":
        shape = -(-lengths // strides)
        before = np.maximum((shape - 1) * strides + span - lengths, 0) // 2
    else:
        before, after = (0, 0) if padding == "VALID" else np.transpose(padding)
        shape = (lengths + before + after - span) // strides + 1
    taps = {
        at: [(tap, at * strides + tap * dilations - before) for tap in np.ndindex(*kernel)] for at in np.ndindex(*shape)
    }
    inside = [
        [(tap, pixel) for tap, pixel in found if ((0 <= pixel) & (pixel < lengths)).all()] for found in taps.values()
    ]
    return tuple(shape), inside


def sliding_example(op, images, others, combine, padding, **per_axis):
    """The example in both layouts. `combine` makes one position's [N, C] from its (tap, [N, C]) pairs."""
    kernel = per_axis.get("ksize") or others[0].shape[:-2]
    shape, found = windows(images, kernel, per_axis["strides"], padding, per_axis.get("dilations"))
    columns = [combine([(tap, images[:, *pixel]) for tap, pixel in window]) for window in found]
    result = np.stack(columns, 1).reshape(len(images), *shape, -1).astype(images.dtype)
    axes = "DHW"[-len(shape) :]
    for data_format, channels in ((f"N{axes}C", -1), (f"NC{axes}", 1)):

        def spread(spatial, neutral, last=channels == -1):
            return np.ravel([neutral, *spatial, neutral] if last else [neutral, neutral, *spatial]).tolist()

        attributes = {name: spread(numbers, 1) for name, numbers in per_axis.items()}
        if not isinstance(padding, str):
            attributes["explicit_paddings"] = spread(padding, [0, 0])
        attributes.update(padding=padding if isinstance(padding, str) else "EXPLICIT", data_format=data_format)
        example(op, [np.moveaxis(images, -1, channels), *others], np.moveaxis(result, -1, channels), **attributes)


def convolving(filters):
    def combine(window):
        groups = window[0][1].shape[1] // filters.shape[-2]
        parts = [
            zip(np.split(pixel, groups, 1), np.split(filters[tap], groups, 1), strict=True) for tap, pixel in window
        ]
        return sum(np.hstack([left @ right for left, right in pairs]) for pairs in parts)

    return combine


def depthwise(filters):
    return lambda window: sum((pixel[..., None] * filters[tap]).reshape(len(pixel), -1) for tap, pixel in window)


def pooling(reduce):
    return lambda window: reduce([pixel for _, pixel in window], 0)


images, volumes = normal(2, 5, 6, 4), normal(1, 4, 3, 5, 2)
for padding in ("SAME", "VALID", [[1, 0], [2, 1]]):
    for channels, geometry in ((4, {"strides": [2, 1]}), (2, {"strides": [1, 1], "dilations": [2, 1]})):
        w = normal(2, 3, channels, 6) / 4
        sliding_example("Conv2D", images, [w], convolving(w), padding, **geometry)
    for multiplier in (1, 3):
        w = normal(2, 3, 4, multiplier)
        sliding_example("DepthwiseConv2dNative", images, [w], depthwise(w), padding, strides=[2, 2])
    sliding_example("MaxPool", images, [], pooling(np.max), padding, ksize=[2, 3], strides=[2, 2])
for padding in ("SAME", "VALID"):
    w = normal(2, 2, 3, 2, 3) / 4
    sliding_example("Conv3D", volumes, [w], convolving(w), padding, strides=[2, 1, 2])
    sliding_example("AvgPool", images, [], pooling(np.mean), padding, ksize=[3, 2], strides=[1, 2])
    sliding_example("MaxPool3D", volumes, [], pooling(np.max), padding, ksize=[2, 2, 3], strides=[1, 2, 2])
    sliding_example("AvgPool3D", volumes, [], pooling(np.mean), padding, ksize=[2, 2, 3], strides=[1, 2, 2])
example(
    "MaxPool",
    [images],
    images.reshape(2, 5, 6, 2, 2).max(-1),
    ksize=[1, 1, 1, 2],
    strides=[1, 1, 1, 2],
    padding="VALID",
)
example("Conv2D", [images[:0], normal(2, 2, 4, 3)], normal(0, 5, 6, 3), strides=[1] * 4, padding="SAME")
example("Conv2D", [images, normal(6, 1, 4, 3)], normal(2, 0, 6, 3), strides=[1] * 4, padding="VALID")

scale, offset, mean, variance = statistics = list(abs(normal(4, 4)))
for attributes in ({}, {"epsilon": 0.5}):
    y = (images - mean) / np.sqrt(variance + f32(attributes.get("epsilon", 1e-4))) * scale + offset
    example("FusedBatchNorm", [images, *statistics], y, mean, variance, is_training=False, **attributes)
for data_format, order in {"NCHW": (0, 3, 1, 2), "NHWC": (0, 1, 2, 3)}.items():
    example("FusedBatchNormV2 FusedBatchNormV3", [images.transpose(order), *statistics], y.transpose(order),
            U=f32, is_training=False, epsilon=0.5, data_format=data_format)  # fmt: skip
example("FusedBatchNormV3", [images[:, None], *statistics], y[:, None],
        U=f32, is_training=False, epsilon=0.5, data_format="NDHWC")  # fmt: skip
example("FusedBatchNormV3", [np.moveaxis(images[:, None], -1, 1), *statistics], np.moveaxis(y[:, None], -1, 1),
        U=f32, is_training=False, epsilon=0.5, data_format="NCDHW")  # fmt: skip
y = (f32(f16(images)) - mean) / np.sqrt(variance + f32(0.5)) * scale + offset
example("FusedBatchNormV3", [f16(images), *statistics], f16(y), mean, U=f32, is_training=False, epsilon=0.5)
