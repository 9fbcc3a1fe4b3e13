"""Each operator at every version of it from opset 7, against onnxruntime.

A case names its arguments once. They become attributes or inputs as each version has them, and the node is imported
with all, some and nothing known of its inputs.
"""

import itertools

import numpy as np
import pytest
from onnx_helpers import assert_exports, assert_same, declared, helper, in_onnxruntime, normal, onnx

import nd4jpy as nd
from nd4jpy import onnx_backend

NEWEST_IN_ONNXRUNTIME = 23
X, IMAGES, VOLUMES = normal(2, 3, 4), normal(2, 4, 7, 6), normal(1, 2, 4, 5, 3)
INTS, CHANNELS = (X * 4).astype(np.int32), normal(4)
CASES = []


def case(operators, *inputs, outputs=1, opsets=range(7, 99), **arguments):
    CASES.extend((operator, inputs, outputs, opsets, arguments) for operator in operators.split())


def since(opset):
    return range(opset, 99)


case("Abs Ceil Floor Neg Relu Sigmoid Sign Sin Cos Tan Tanh Atan Sinh Cosh Asinh Erf Exp Round Reciprocal", X)
case("Softplus Softsign Identity Dropout HardSwish Mish Elu Selu HardSigmoid LeakyRelu Gelu IsNaN Shape Size", X)
case("Sqrt Log Acosh", abs(X) + 1)
case("Asin Acos Atanh", np.tanh(X))
case("Elu LeakyRelu ThresholdedRelu Celu", X, alpha=0.3)
case("Elu", X, alpha=-0.5)
case("Selu", X, alpha=1.2, gamma=0.7)
case("HardSigmoid", X, alpha=0.6, beta=0.1)
case("Shrink", X, lambd=0.4, bias=0.2)
case("Gelu", X, approximate="tanh")
case("IsInf", np.float32([np.inf, -np.inf, np.nan, 1]), detect_negative=0)
case("IsInf", np.float32([np.inf, -np.inf, np.nan, 1]), detect_positive=0)
case("Add Sub Mul Div Greater Less GreaterOrEqual LessOrEqual PRelu", X, normal(3, 1))
case("Add Sub Mul Div Equal Mod BitwiseAnd BitwiseOr BitwiseXor", INTS, np.int32([3, -2, 5, -1]))
case("Mod", X, CHANNELS, fmod=1)
case("And Or Xor", X > 0, CHANNELS > 0)
case("BitShift", INTS.astype(np.uint8), np.uint8([0, 1, 3, 7]), direction="LEFT")
case("Max Min Sum Mean", X, X[::-1].copy(), -X)
case("Max Min Sum Mean", X, CHANNELS, opsets=since(8))
case("Pow", abs(X), CHANNELS)
case("Pow", X, Y=np.float32(3))
case("Pow", INTS, np.int64([0, 1, 2, 3]), opsets=since(12))
case("Pow", np.int32([1, -1, -1, 2, 5]), np.int32([-2, -2, -3, -1, 2]), opsets=since(12))
case("Pow", abs(INTS), Y=np.float32(0.5), opsets=since(12))
case("Where", X > 0, X, CHANNELS)
case("Clip", X, min=np.float32(-0.5), max=np.float32(0.25))
case("Clip", X, max=np.float32(0.25))
case("Clip", X, min=np.float32(1), max=np.float32(-1), opsets=since(11))
case("Clip", INTS, min=np.int32(-1), opsets=since(12))
for to in (onnx.TensorProto.INT8, onnx.TensorProto.BOOL, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE):
    case("Cast", X * 9, to=to)

REDUCTIONS = "ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare"
case(f"{REDUCTIONS} ReduceLogSum ReduceLogSumExp", abs(X))
case(f"{REDUCTIONS} ReduceLogSum ReduceLogSumExp", abs(X), axes=[2, 0], keepdims=0)
case(REDUCTIONS, INTS, axes=[-1])
case(REDUCTIONS, X, noop_with_empty_axes=1)
case("ReduceSum ReduceMax ReduceMin ReduceProd", normal(2, 0, 3), axes=[1])
case("ArgMax ArgMin", INTS)
case("ArgMax ArgMin", INTS // 4, axis=-1, keepdims=0, select_last_index=1)
case("Softmax LogSoftmax Hardmax Flatten", X)
for axis in (0, 1, 2, -1, -2):
    case("Softmax LogSoftmax Hardmax Flatten", X, axis=axis, opsets=since(7 if axis >= 0 else 11))
case("Softmax LogSoftmax Hardmax", normal(3, 1), axis=1)
case("Flatten", X, axis=3)
case("CumSum", X, axis=np.int64(-2), exclusive=1, reverse=1)
case("TopK", INTS.astype(np.float32), outputs=2, k=2, opsets=range(7, 10))
case("TopK", INTS.astype(np.float32), outputs=2, K=[2], axis=1)
case("TopK", INTS, outputs=2, K=[3], largest=0)

case("Reshape", X, shape=[0, -1, 2])
case("Reshape", X, shape=[0, 0, 2, 2])
case("Reshape", normal(0, 3), shape=[3, 0], allowzero=1)
case("Shape", X, start=-2, end=9)
case("Transpose", X)
case("Transpose", X, perm=[1, 2, 0])
case("Squeeze", normal(1, 3, 1))
case("Squeeze", normal(1, 3, 1), axes=[2])
case("Unsqueeze", X, axes=[4, 0])
case("Unsqueeze", X, axes=[-1, 1], opsets=since(11))
case("Expand", normal(3, 1), shape=[2, 1, 4])
case("Tile", X, repeats=[2, 1, 3])
case("Concat", X, X[:, :1].copy(), axis=1)
case("Split", X, outputs=2, axis=2, opsets=range(7, 18))
case("Split", X, outputs=3, axis=-1, split=[1, 0, 3])
case("Split", IMAGES, outputs=3, axis=2, num_outputs=3)
case("Slice", X, starts=[1, -3], ends=[1000, -1])
case("Slice", X, starts=[0], ends=[-1], axes=[2])
case("Slice", X, starts=[9, -9], ends=[-9, -(2**63)], axes=[-1, 1], steps=[-2, -1])
for mode in ("constant", "reflect", "edge"):
    case("Pad", X, pads=[0, 1, 2, 0, 2, 0], mode=mode)
    case("Pad", X, pads=[0, 1, -1, 0, -1, 1], mode=mode)
case("Pad", X, pads=[1, 0, 0, 0, 0, 1], value=2.5)
case("Pad", INTS, pads=[1, 2], constant_value=np.int32(7), axes=[-2])
case("Pad", X, pads=[0, 1, 2, 0, 2, 0], mode="wrap", opsets=since(19))
case("DepthToSpace", IMAGES, blocksize=2)
case("DepthToSpace", normal(1, 8, 2, 3), blocksize=2, mode="CRD")
case("SpaceToDepth", normal(1, 2, 4, 6), blocksize=2)
case("Gather", X, indices=np.int64(-1), axis=1)
case("Gather", X, np.int32([[0, -1], [2, 2]]), axis=-1)
case("GatherElements", X, np.int64([[[0, -1], [2, 2]]]), axis=2)
case("GatherND", X, np.int64([[1, -1], [0, 2]]))
case("GatherND", X, np.int64([[[1], [0]], [[2], [-1]]]), batch_dims=1)
case("ScatterND", X, np.int64([[1, -1], [0, 2]]), normal(2, 4))
case("ScatterND", X, np.int64([[1, 2], [1, 2]]), normal(2, 4), reduction="mul")
case("ScatterElements", X, np.int64([[[0, 0], [2, 1]]]), normal(1, 2, 2), axis=2, reduction="add")
case("OneHot", np.int64([[0, 2], [5, 1]]), depth=np.int64(3), values=np.float32([-1, 2]), axis=1)
case("OneHot", np.int64([-1, -4]), depth=np.int64(3), values=np.float32([0, 1]), opsets=since(11))
case("Trilu", X, k=np.int64(-1), upper=0)
case("NonZero", INTS)
case("Compress", X, np.array([True, False, True]), axis=1)
case("EyeLike", normal(3, 4), k=1)
case("Range", start=np.int64(9), limit=np.int64(-2), delta=np.int64(-3))
case("Range", start=np.float32(0.5), limit=np.float32(2), delta=np.float32(0.25))
case("ConstantOfShape", input=[2, 3], value=onnx.numpy_helper.from_array(np.int32([7])))

case("MatMul", X, normal(4, 5))
case("MatMul", CHANNELS, normal(2, 4, 5))
case("Gemm", normal(4, 3), normal(5, 4), normal(5), transA=1, transB=1, alpha=0.5, beta=2.0)
case("Gemm", normal(3, 4), normal(4, 5), opsets=since(11))
case("Einsum", X, normal(2, 4, 5), equation="bij, bjk -> bki")
case("Conv", IMAGES, normal(6, 2, 3, 2), normal(6), group=2, strides=[2, 1], pads=[1, 0, 2, 1], dilations=[1, 2])
case("Conv", IMAGES, normal(4, 1, 3, 3), group=4, auto_pad="SAME_LOWER", strides=[2, 2])
case("Conv", X, normal(2, 3, 2), auto_pad="SAME_UPPER", kernel_shape=[2])
case("Conv", VOLUMES, normal(3, 2, 2, 2, 2), normal(3), auto_pad="VALID")
case(
    "ConvTranspose",
    IMAGES,
    normal(4, 3, 3, 2),
    normal(6),
    group=2,
    strides=[2, 3],
    pads=[1, 0, 0, 1],
    output_padding=[1, 0],
    dilations=[1, 2],
)
case("ConvTranspose", X, normal(3, 2, 3), strides=[2], auto_pad="SAME_UPPER")
case("MaxPool AveragePool LpPool", IMAGES, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1])
case("MaxPool AveragePool LpPool", IMAGES, kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_LOWER")
case("MaxPool AveragePool LpPool", IMAGES, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)
case("MaxPool AveragePool LpPool", VOLUMES, kernel_shape=[2, 2, 2], dilations=[2, 1, 1])
case("AveragePool", X, kernel_shape=[3], pads=[1, 2], count_include_pad=1)
case("LpPool", X, kernel_shape=[2], p=3)
case("MaxPool", IMAGES, outputs=2, kernel_shape=[2, 2], strides=[2, 2], storage_order=1)
case("GlobalAveragePool GlobalMaxPool MeanVarianceNormalization", IMAGES)
case("GlobalLpPool", VOLUMES, p=3, opsets=range(7, 22))
case("BatchNormalization", IMAGES, CHANNELS, -CHANNELS, CHANNELS / 2, abs(CHANNELS), epsilon=0.01)
case("BatchNormalization", normal(5, 4), CHANNELS, -CHANNELS, CHANNELS / 2, abs(CHANNELS))
case("BatchNormalization", X, X[0], X[1], X[0] / 2, abs(X[1]), spatial=0)
case("InstanceNormalization", IMAGES, CHANNELS, -CHANNELS, epsilon=0.1)
case("GroupNormalization", IMAGES, CHANNELS, -CHANNELS, num_groups=2, opsets=since(21))
case("LayerNormalization", X, X[0], X[1], outputs=3, axis=1)
case("LayerNormalization RMSNormalization", X, CHANNELS)
case("LpNormalization", X, axis=1, p=1)
case("LRN", IMAGES, size=3, alpha=0.5)
for mode in ("nearest", "linear"):
    case("Upsample", IMAGES, scales=np.float32([1, 1, 2, 3]), mode=mode, opsets=range(7, 10))
    case("Resize", IMAGES, scales=np.float32([1, 1, 1.5, 0.5]), mode=mode, opsets=[10])
for mode, places in itertools.product(("nearest", "linear", "cubic"), ("half_pixel", "align_corners", "asymmetric")):
    case("Resize", IMAGES, sizes=[2, 4, 10, 5], mode=mode, coordinate_transformation_mode=places, opsets=since(13))
case("QuantizeLinear", X, np.float32(0.01), np.uint8(100))
case("DequantizeLinear", INTS.astype(np.int8), abs(normal(3)), np.int8([1, -2, 3]), opsets=since(13))
case("DynamicQuantizeLinear", X, outputs=3)
case("MatMulInteger", INTS.astype(np.uint8), np.arange(8, dtype=np.uint8).reshape(4, 2), np.uint8(9), np.uint8(3))
BYTES, FILTERS = (IMAGES * 40 + 128).astype(np.uint8), (normal(6, 2, 3, 2) * 40 + 128).astype(np.uint8)
case("ConvInteger", BYTES, FILTERS, np.uint8(120), np.uint8(7), group=2, pads=[1, 0, 2, 1], strides=[2, 1])
case("ConvInteger", BYTES, FILTERS, group=2, auto_pad="SAME_LOWER")
case(
    "QLinearConv",
    *(BYTES, np.float32(0.02), np.uint8(128), FILTERS, abs(normal(6)) / 50, np.full(6, 126, np.uint8)),
    *(np.float32(0.03), np.uint8(100), np.int32([0, 900, -900, 5, 70, -3000])),
    **{"group": 2, "dilations": [2, 1], "pads": [1, 1, 0, 2]},
)
case(
    "QLinearMatMul",
    *(BYTES, np.float32(0.02), np.uint8(128), FILTERS.reshape(6, 12), abs(normal(12)) / 50, FILTERS[0, 0, 0].repeat(6)),
    *(np.float32(0.03), np.uint8(100)),
)
case("Celu Elu LeakyRelu ThresholdedRelu", X, alpha=-2.0)
case("LeakyRelu", X, alpha=3.0)
case("Selu", X, alpha=-1.2, gamma=-0.7)
case("HardSigmoid", X, alpha=-0.6, beta=1.1)
case("Det", normal(2, 3, 4, 4))
case("ReverseSequence", X, np.int64([2, 0, 1]))
case("ReverseSequence", X, np.int64([2, 3]), time_axis=1, batch_axis=0)
for ordered in (0, 1):
    case("Unique", np.round(X), outputs=4, sorted=ordered)
    case("Unique", np.sign(normal(2, 9)), outputs=4, sorted=ordered, axis=-1)

GRID = normal(2, 3, 5, 2) * 1.5
for border, corners in itertools.product(("zeros", "border", "reflection"), (0, 1)):
    sampling = {"padding_mode": border, "align_corners": corners}
    for mode in ("nearest", "linear", "cubic"):
        case("GridSample", IMAGES, GRID, mode=mode, opsets=range(20, 22), **sampling)
    case("GridSample", VOLUMES, normal(1, 2, 3, 2, 3), opsets=since(22), **sampling)
case("AffineGrid", normal(2, 2, 3), size=[2, 1, 3, 4], align_corners=1)
case("AffineGrid", normal(2, 3, 4), size=[2, 1, 3, 1, 2])
case(
    "DeformConv",
    *(IMAGES, normal(6, 2, 3, 2), normal(2, 48, 4, 5) * 2, normal(6), normal(2, 24, 4, 5)),
    **{"group": 2, "offset_group": 4, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]},
)
case("Col2Im", normal(2, 12, 20), image_shape=[7, 6], block_shape=[3, 2], strides=[2, 1], dilations=[1, 2],
     pads=[1, 0, 2, 1])  # fmt: skip
case("Col2Im", normal(1, 8, 12), image_shape=[3, 4, 2], block_shape=[2, 2, 1])
case("MaxUnpool", X, np.arange(24).reshape(2, 3, 4) * 2, kernel_shape=[3], strides=[2], pads=[1, 0])
for centred in (0, 1):
    BOXES, SCORES = abs(normal(2, 30, 4)), np.round(normal(2, 3, 30), 1)
    limits = {"max_output_boxes_per_class": [9], "iou_threshold": np.float32([0.2])}
    case("NonMaxSuppression", BOXES, SCORES, center_point_box=centred, score_threshold=np.float32([0.1]), **limits)
case("NonMaxSuppression", BOXES, SCORES, max_output_boxes_per_class=[99])
case("NonMaxSuppression", BOXES, SCORES)
POOL = {"pool_int64s": [0, 1, 0, 1, 1, 1, 2, 0, 0, 1, 0], "ngram_counts": [0, 2, 8], "max_gram_length": 3}
POOL |= {"ngram_indexes": [3, 0, 5, 1, 2, 4], "weights": [0.5, 2.0, 3.0, 4.0, 5.0, 6.0]}
for mode, shortest in (("TF", 1), ("IDF", 1), ("TFIDF", 2)):
    case("TfIdfVectorizer", abs(INTS).reshape(2, 12) % 3, mode=mode, min_gram_length=shortest, max_skip_count=2, **POOL)

for operator, gates, states in (("LSTM", 4, 2), ("GRU", 3, 1), ("RNN", 1, 1)):
    for direction, ways in (("reverse", 1), ("bidirectional", 2)):
        operands = normal(5, 3, 2), normal(ways, gates * 4, 2), normal(ways, gates * 4, 4) / 2
        layer = {"outputs": 1 + states, "hidden_size": 4, "direction": direction, "opsets": range(7, 15)}
        case(operator, *operands, **layer)
        layer |= {"B": normal(ways, gates * 8), "initial_h": normal(ways, 3, 4), "sequence_lens": np.int32([3, 5, 1])}
        layer |= {"initial_c": -normal(ways, 3, 4), "P": normal(ways, 12)} if operator == "LSTM" else {}
        case(operator, *operands, clip=0.7, **layer)
    names = ["HardSigmoid", "LeakyRelu", "Softsign", "Sigmoid", "ScaledTanh", "Elu"]
    names = {"LSTM": names, "GRU": names[:2] + names[3:5], "RNN": names[:1] + names[4:5]}[operator]
    case(operator, *operands, activations=names, activation_alpha=[0.3, 0.1, 0.9, 0.7], activation_beta=[0.4, 1.2],
         **layer)  # fmt: skip
    if operator != "RNN":
        case(operator, *operands, **{"input_forget" if operator == "LSTM" else "linear_before_reset": 1}, **layer)


def versions(operator, outputs, opsets, arguments):
    """The first opset of each version of the operator that takes these arguments, with its schema."""
    seen = set()
    for opset in range(7, NEWEST_IN_ONNXRUNTIME + 1):
        if opset in opsets and onnx.defs.has(operator, opset):
            schema = onnx.defs.get_schema(operator, opset)
            takes = {*schema.attributes, *(formal.name for formal in schema.inputs)}
            if schema.since_version not in seen and takes >= arguments.keys() and outputs <= schema.max_output:
                seen.add(schema.since_version)
                yield opset, schema


def build(schema, opset, inputs, outputs, arguments, knowledge):
    arrays = {f"x{position}": np.asarray(value) for position, value in enumerate(inputs)}
    later = [formal.name for formal in schema.inputs][len(inputs) :]
    given = {name: np.asarray(arguments[name]) for name in later if name in arguments}
    names = [*arrays, *(name if name in given else "" for name in later)]
    while not names[-1]:
        names.pop()
    attributes = {
        name: np.asarray(value).tolist() if isinstance(value, (np.generic, np.ndarray)) else value
        for name, value in arguments.items()
        if name not in given
    }
    results = [f"y{position}" for position in range(outputs)]
    feeds = arrays | (given if knowledge == "nothing" else {})
    shape_of = {"all": lambda x: x.shape, "ranks": lambda x: [None] * x.ndim, "nothing": lambda x: None}[knowledge]
    graph = helper.make_graph(
        [helper.make_node(schema.name, names, results, **attributes)],
        "case",
        [declared(name, value, shape_of(value)) for name, value in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [onnx.numpy_helper.from_array(value, name) for name, value in given.items() if name not in feeds],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10), feeds


@pytest.mark.parametrize(("operator", "inputs", "outputs", "opsets", "arguments"), CASES, ids=[c[0] for c in CASES])
def test_an_operator_agrees_with_onnxruntime(operator, inputs, outputs, opsets, arguments, engine):
    found = list(versions(operator, outputs, opsets, arguments))
    assert found
    for opset, schema in found:
        expected = in_onnxruntime(*build(schema, opset, inputs, outputs, arguments, "all"))
        for knowledge in ("all", "ranks", "nothing"):
            model, feeds = build(schema, opset, inputs, outputs, arguments, knowledge)
            sd = nd.SameDiff.from_onnx(model)
            assert_same(list(sd.output(feeds).values()), expected)
            for name, value in zip(sd.outputs, expected, strict=True):
                assert sd[name].dtype == value.dtype
                known = value.shape if sd[name].shape is None else sd[name].shape
                assert all(size in (None, real) for size, real in zip(known, value.shape, strict=True))
            if knowledge == "all" or (knowledge == "ranks" and opset > 10 and sd["y0"].shape is not None):
                assert_exports(sd, feeds)


def test_group_normalization_had_one_scale_for_each_group():
    node = helper.make_node("GroupNormalization", ["x", "scale", "bias"], ["y"], num_groups=2)
    (result,) = onnx_backend.run_node(node, [IMAGES, np.float32([2, 3]), np.float32([1, -1])], opset_version=18)
    groups = result.reshape(2, 2, -1)
    np.testing.assert_allclose([groups.mean(2), groups.std(2)], [[[1, -1]] * 2, [[2, 3]] * 2], rtol=1e-4)


def test_one_hot_took_negative_indices_as_out_of_range():
    node = helper.make_node("OneHot", ["indices", "depth", "values"], ["y"])
    (result,) = onnx_backend.run_node(node, [np.int64([-1, 1]), np.int64(2), np.int32([0, 1])], opset_version=9)
    assert result.tolist() == [[0, 0], [0, 1]]
