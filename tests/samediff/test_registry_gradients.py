"""Every registered op's gradient: traced to second order, in a saved and loaded graph, and as further graph nodes."""

import io

import numpy as np
import pytest
from finite_differences import as_list, check_gradients, weighted_loss

import nd4jpy as nd
from nd4jpy import ops
from nd4jpy.ops import _functions as f

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NO_GRADIENT = {"NextAfter", "Histogram", "Choice", "BernoulliDistribution", "BinomialDistribution"}
NO_GRADIENT |= {"BinomialDistributionEx"}
INTEGERS_ONLY = {"Gcd", "Lcm", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift", "Invert"}
CUT_ON_PURPOSE = {"Constant", "StopGradient"}
WITHOUT_INPUTS = {"UniformDistribution", "Linspace", "LogNormalDistribution", "TruncatedNormalDistribution"}
WITHOUT_INPUTS |= {"ExponentialDistribution"}

EXTRA = {
    "pow": 3, "min": 0.3, "max": 0.7, "k": 2, "alpha": 0.25, "cutoff": 0.4, "compare": 0.5, "set": 9, "eps": 1e-5,
    "mode": 3, "base": 3, "threshold": 0.3, "threshold_relative": 0.3, "threshold_absolute": 0.1, "p": 0.7,
    "probability": 0.5, "a": 1.1, "b": 0.2, "alpha_prime": -1.7, "num_bins": 3, "trials": 3, "prob": 0.5,
}  # fmt: skip
IMAGE, WINDOW = (1, 2, 4, 5), {"kh": 2, "kw": 3, "sh": 1, "sw": 2, "ph": 1, "pw": 1, "dh": 2, "dw": 1}
COLUMNS, FOLD = (1, 2, 2, 2, 2, 3), {"sh": 1, "sw": 1, "ph": 0, "pw": 0, "h": 3, "w": 4, "dh": 1, "dw": 1}
ALL_PAIRS = ((2, 3), (4, 3))
SLIDING = {"strides": [1, 2], "dilations": [2, 1], "padding": [1, 1, 0, 1]}
REPEATING = np.array([2, 0, 2])


def made(*shapes, then=(), **settings):
    """A case: the class is given inputs of these shapes, `then` some arrays that have no gradient, and settings."""
    return shapes, lambda cls, *inputs: cls(*inputs, *then, **settings)


def meta(first, second, *shapes):
    def build(cls, *inputs):
        head = first(*inputs)
        return cls(head, second(head.z))

    return shapes or [(3, 4)], build


BY_FAMILY = {
    "transform": [made((3, 4))],
    "pairwise": [made((3, 1), (1, 4)), made((), (2,))],
    "scalar": [made((3, 4), scalar=0.37)],
    "broadcast": [made((3, 4), (3,), dimensions=[0]), made((3, 4), (4,))],
    "reduce": [made((2, 3)), made((2, 3, 2), dimensions=[0, 2]), made((2, 3), dimensions=[-1], keepdims=True)],
    "reduce3": [made((2, 3), (2, 3)), made((2, 3), (2, 3), dimensions=[1]), made(*ALL_PAIRS, all_pairs=True)],
    "index_reduce": [made((2, 3), dimensions=[1])],
    "summary_stats": [made((2, 3)), made((2, 3, 2), dimensions=[0, 2])],
    "random": [made((3, 4), seed=5)],
}
ARITHMETIC = [made((3, 1), (4,))]
BY_NAME = {
    "Where": [([(3, 1), (4,)], lambda cls, x, y: cls(x > y, x, y))],
    "Clip": [([(3, 4), (4,), (3, 1)], lambda cls, x, low, high: cls(x, low / 2, high / 2 + 0.5))],
    "Cast": [made((3,), dtype="float64")],
    "NormP": [made((2, 3), dimensions=[1], p=3)],
    "Im2col": [made(IMAGE, **WINDOW)],
    "Unfold": [made(IMAGE, **WINDOW)],
    "Col2Im": [made(COLUMNS, **FOLD)],
    "Fold": [made(COLUMNS, **FOLD)],
    "LegacyPooling2D": [
        made(IMAGE, **WINDOW, type=kind, extra_param=extra) for kind, extra in [(0, 0), (1, 0), (1, 1), (2, 3)]
    ],
    "Convolution": [made(IMAGE, (2, 1, 2, 2), groups=2, **SLIDING), made(IMAGE, (3, 2, 2, 3), padding="same_upper")],
    "ConvolutionGradient": [made(IMAGE, (3, 2, 2, 2), (1, 3, 3, 3), position=at, **SLIDING) for at in (0, 1)],
    **dict.fromkeys(["MaxPool", "MaxPoolIndices", "SumPool", "AveragePool"], [made(IMAGE, kernel=[2, 3], **SLIDING)]),
    "LpPool": [made(IMAGE, kernel=[2, 3], p=3, ceil_mode=True, **SLIDING)],
    "LegacyDropOut": [made((3, 4), seed=5)],
    "LegacyDropOutInverted": [made((3, 4), seed=5)],
    "ProbabilisticMerge": [made((3, 4), (3, 4), seed=5)],
    **dict.fromkeys(["Add", "Subtract", "Multiply", "Divide", "ReverseSubtract", "ReverseDivide"], ARITHMETIC),
    "MatMul": [
        *(made(*pair) for pair in [((2, 3), (3, 4)), ((3,), (3,)), ((3,), (2, 3, 4)), ((2, 1, 2, 3), (4, 3, 2))]),
        made((2, 4, 3), (3,)),
        made((3, 2), (4, 3), transpose_a=True, transpose_b=True),
    ],
    "CumSum": [made((2, 3), axis=1), made((2, 3), axis=0, exclusive=True, reverse=True)],
    "Identity": [made((2, 3))],
    "Transpose": [made((2, 3, 4))],
    "Permute": [made((2, 3, 4), dims=[1, 2, 0])],
    "Reshape": [made((2, 3), shape=[3, -1])],
    "ExpandDims": [made((2, 3), axes=[1])],
    "Squeeze": [made((2, 1, 3), axes=[1])],
    "BroadcastTo": [made((3, 1), shape=[2, 3, 4])],
    "Flip": [made((2, 3), axes=[1])],
    "Roll": [made((2, 3), shift=1, axes=[1])],
    "Tile": [made((2, 3), reps=[2, 1, 2])],
    "Pad": [made((3, 3), widths=[1, 2, 0, 1], mode=mode, value=2) for mode in range(5)],
    "Concat": [made((2, 3), (2, 1), axis=1)],
    "Stack": [made((2, 3), (2, 3), axis=-1)],
    "Split": [made((2, 4), num=2, axis=1), made((5,), num=2, sizes=[2, -1])],
    "SplitLike": [made((2, 4), (2, 3), (2, 1), axis=1)],
    "Unstack": [made((2, 3), axis=1, num=3)],
    "Slice": [made((3, 4), bounds=[1, 0, 2, 3])],
    "Gather": [made((2, 3), then=[REPEATING], axis=1)],
    "GetItem": [made((3, 4), key=[[None, None, -2], None, 1]), made((3, 4), then=[REPEATING], key=["input"])],
    "SetItem": [made((3, 4), (4,), key=[[1, None, None]]), made((3, 4), (3, 1), then=[REPEATING], key=["input"])],
    "ScatterAdd": [made((3, 4), (3, 1), then=[REPEATING], key=["input"])],
    "LastWrites": [made((3, 4), then=[REPEATING], key=["input"])],
    "ShapeOf": [made((2, 3))],
    "AsMatrix": [made((3,))],
    "Backprop": [made((2, 6), (2, 3), of="tile", settings={"reps": [1, 2]})],
    "ReshapeAs": [made((2, 3), (6,))],
    "Align": [made((3,), (3, 4), dimensions=[0])],
    "KeepDims": [made((3,), (3, 4), dimensions=[1])],
    "BroadcastLike": [made((3, 1), (2, 3, 4))],
    "SumLike": [made((2, 3, 4), (3, 1))],
    "ElementCount": [made((2, 3), dtype="float64")],
    "FreeGridOp": [meta(ops.MulOp, ops.SoftMax, (3, 1), (4,))],
    "PredicateMetaOp": [meta(ops.Tanh, ops.Exp)],
    "PostulateMetaOp": [meta(ops.Tanh, lambda z: ops.Sum(z, dimensions=[1])), meta(ops.Norm2, ops.Exp)],
    "InvertedPredicateMetaOp": [meta(ops.DivOp, lambda z: ops.ScalarMultiplication(z, scalar=3), (3, 1), (4,))],
    "ReduceMetaOp": [meta(lambda x: ops.ScalarAdd(x, scalar=1), lambda z: ops.Prod(z, dimensions=[0]))],
}


def indexed(indices, *shapes, **settings):
    """A case whose second input is an array of integers."""
    return shapes, lambda cls, x, *others: cls(x, np.array(indices), *others, **settings)


def recurrence(cell, gates, *shapes, **settings):
    return made((3, 2, 2), (2, 2 * gates), (2, 2 * gates), *shapes, cell=cell, **settings)


def compiled(order, *last, **settings):
    """The memo has no gradient, so the case joins the other outputs."""
    shapes = [(3, 2, 2), (2, 2 * len(order)), (2, 2 * len(order)), (2 * len(order),), (2, 2), *last]
    return shapes, lambda cls, *inputs: ops.Concat(*cls(*inputs, order=order, **settings).outputs[:-1])


LENGTHS = [np.array([2, 3])]
PROJECTED = [(2, 1), (2, 2), (3, 8), (1, 8), (6,), (2, 1), (8,)]
PROJECTING = {"has_peepholes": 1, "has_projection": 1, "cell_clip": 0.9, "projection_clip": 0.6, "forget_bias": 1}
BY_NAME |= {
    "Recurrence": [
        recurrence("gru", 3, (6,), then=LENGTHS, given=["recurrent_bias", "lengths"], linear_before_reset=True),
        recurrence("rnn", 1, (2, 2), given=["h"], activations=[["elu", 0.5]], reverse=True),
        recurrence("lstm", 4, (8,), (2, 2), (2, 2), given=["bias", "h", "c"]),
    ],
    "LstmLayer": [
        made((2, 3, 2), (2, 3, 4), (2, 1, 4), layout=2, direction=3, output_activation=0, cell_clip=0, gives_c=True)
    ],
    "CompiledSteps": [compiled("icfo", (2, 2)), compiled("ruc"), compiled("urc", (6,), linear_before_reset=True)],
    "LstmCell": [made((2, 3), *PROJECTED, **PROJECTING)],
    "Lstm": [made((2, 2, 3), *PROJECTED, **PROJECTING)],
    "LstmBlockCell": [
        made((2, 3), (2, 1), (2, 1), (4, 4), (1,), (1,), (1,), (4,), has_peepholes=1, forget_bias=1, cell_clip=0)
    ],
    "GruCell": [made((2, 3), (2, 2), (5, 4), (5, 2), (4,), (2,))],
    "Gru": [made((2, 2, 3), (2, 2), (3, 6), (2, 6), (6,))],
    "FormulaGradient": [made((3, 2), (3, 2), op="lrn", settings=dict(depth=1, bias=1, alpha=2, beta=0.7), count=1)],
    "TransposedConvolution": [made(IMAGE, (2, 1, 2, 2), groups=2, output_padding=[0, 1], **SLIDING)],
    "Dilation": [made(IMAGE, (2, 2, 2), **SLIDING)],
    "LocalResponseNormalization": [made((2, 4), depth=1, bias=1, alpha=2, beta=0.7)],
    "DepthToSpace": [made((1, 8, 1, 2), block_size=2, channels_last=0)],
    "SpaceToDepth": [made((1, 2, 4, 2), block_size=2, channels_last=1)],
    "SpaceToBatchNd": [made((1, 3, 2), numbers=[2, 1, 0])],
    "BatchToSpaceNd": [made((2, 3, 2), numbers=[2, 1, 0])],
    "SpaceToBatch": [indexed([[1, 0], [0, 0]], (1, 3, 2, 1), numbers=[2])],
    "BatchToSpace": [indexed([[1, 0], [0, 0]], (4, 2, 1, 1), numbers=[2])],
    "ScatterInRounds": [made((3, 2), (3, 2), then=[REPEATING], reduction="mul")],
    **{f"Scatter{kind}": [indexed(REPEATING, (3, 2), (3, 2))] for kind in "Update Plus Sub Mul Div Max Min".split()},
    **{f"ScatterNd{kind}": [indexed([[1, 0], [1, 0]], (3, 2), (2,))] for kind in ("Update", "Add", "Sub")},
    "GatherNd": [indexed([[1, 0], [1, 0]], (3, 2, 2))],
    "ReverseSequence": [indexed([2, 3], (2, 3), sequence_axis=1)],
    **{f"Conv{n}d": [made((1, 2, *[3] * n), (*[2] * n, 2, 3), (3,), padding=1, strides=2)] for n in (1, 2, 3)},
    **{f"Deconv{n}d": [made((1, 2, *[2] * n), (*[2] * n, 1, 2), mode=1, strides=2)] for n in (2, 3)},
    "DepthwiseConv2d": [made(IMAGE, (2, 2, 2, 2), (4,), dilations=2)],
    "SeparableConv2d": [made(IMAGE, (2, 2, 2, 2), (1, 1, 4, 3), (3,), mode=1)],
    **{f"{kind}Pool2d": [made(IMAGE, kernel=2, extra_param=1, padding=1)] for kind in ("Max", "Average", "Norm")},
    **{f"{kind}Pool3d": [made((1, 2, 3, 2, 2), kernel=2, channels_last=1)] for kind in ("Max", "Average")},
    "Dilation2d": [made((1, 3, 3, 2), (2, 2, 2), mode=1)],
    "BatchNorm": [made((2, 3, 2), *[(3,)] * 4, has_gamma=1, has_beta=1, axes=[1], epsilon=0.1)],
    "ClipByNorm": [made((3, 3), limit=1, axes=[1])],
    "BiasAdd": [made(IMAGE, (2,), nchw=True)],
    **dict.fromkeys(["XwPlusB", "ReluLayer"], [made((2, 3), (3, 2), (2,))]),
    **dict.fromkeys(["SoftmaxGradient", "MergeAdd"], [made((2, 3), (2, 3))]),
    "Assign": [made((2, 3), (3,))],
    "Moments": [made((2, 3), axes=[1])],
    "NormalizeMoments": [made((), (2,), (2,), shift=1)],
    **dict.fromkeys(["ZeroFraction", "IsNonDecreasing", "IsStrictlyIncreasing", "IsNumericTensor"], [made((3,))]),
    "OneHot": [made((3,), axis=0, depth=3)],
    "SequenceMask": [([(3,)], lambda cls, x: cls(f.floor(x * 3), dtype="float64"))],
    "InvertPermutation": [([(1,)], lambda cls, x: cls(x * 0))],
    "ConfusionMatrix": [([(3,)], lambda cls, weights: cls(REPEATING, REPEATING // 2, weights))],
    "DynamicPartition": [indexed(REPEATING, (3, 2), count=3)],
    "DynamicStitch": [([(3, 2), (2,)], lambda cls, *data: cls(REPEATING, np.array(3), *data))],
}
BUILT_IN = [cls for cls in ops.all_ops() if cls.__module__.startswith("nd4jpy.ops")]


def cases_of(cls):
    """The op's cases, as input shapes and a function that makes the op from symbols."""
    extras = {name: EXTRA[name] for name in getattr(cls, "extra", ()) if name in EXTRA}

    def with_extras(*inputs, **settings):
        return cls(*inputs, **(extras | settings))

    listed = BY_NAME.get(cls.__name__) or BY_FAMILY[cls.family]
    return [(shapes, lambda *inputs, build=build: build(with_extras, *inputs)) for shapes, build in listed]


def graph_of(build, shapes):
    """The op on placeholders whose sizes are unknown."""
    sd = nd.SameDiff()
    declared = [[None] * len(shape) for shape in shapes]
    if shapes == ALL_PAIRS:
        declared = [(None, shape[1]) for shape in shapes]  # their gradient nodes need the length of a slice
    op = build(*[sd.placeholder(f"x{place}", shape) for place, shape in enumerate(declared)])
    sd.outputs = [z.rename(f"z{place}") for place, z in enumerate(op.outputs)]
    return sd, op


def feeds(inputs):
    return {f"x{place}": x for place, x in enumerate(inputs)}


def check_op(build, shapes, low, high):
    """Check the op on inputs from `low` to `high`, and return whether they lie in its domain."""
    rng = np.random.default_rng(0)
    inputs = [np.asarray(rng.uniform(low, high, shape)) for shape in shapes]
    sd, op = graph_of(build, shapes)

    def forward(*values):
        return list(sd.output(feeds(values)).values())

    results = forward(*inputs)
    if not all(np.isfinite(z).all() for z in results + forward(*[x + 1e-4 for x in inputs])):
        return False
    check_gradients(weighted_loss(lambda *xs: build(*xs).outputs), inputs, weighted_loss(forward))

    seeds = [rng.normal(size=z.shape) for z in results]
    expected = nd.grad(lambda xs: sum(np.sum(z * g) for z, g in zip(build(*xs).outputs, seeds, strict=True)))(inputs)
    sum((z * seed).sum() for z, seed in zip(op.outputs, seeds, strict=True)).rename("loss")
    pairs = zip(op.args, op.diff([sd.constant(None, seed) for seed in seeds]), strict=True)
    as_nodes = {arg.name: sd.identity(grad) for arg, grad in pairs if grad is not None and arg.op is None}
    file = io.BytesIO()
    sd.save(file)
    loaded = nd.SameDiff.load(file)
    by_walk = loaded.calculate_gradients(feeds(inputs), feeds(inputs), loss="loss")
    for name, gradient in feeds(expected).items():
        np.testing.assert_allclose(by_walk[name], gradient, rtol=1e-12, atol=1e-14)
        if sd[name] in set(op.args):
            by_nodes = loaded[as_nodes[name].name].eval(feeds(inputs)) if name in as_nodes else 0
            np.testing.assert_allclose(by_nodes, gradient, rtol=1e-12, atol=1e-14)
    return True


def named(names, wanted=True):
    chosen = [cls for cls in BUILT_IN if (cls.__name__ in names) == wanted]
    return pytest.mark.parametrize("cls", chosen, ids=lambda cls: f"{cls.family}-{cls.__name__}")


@named(NO_GRADIENT | INTEGERS_ONLY | CUT_ON_PURPOSE | WITHOUT_INPUTS, wanted=False)
def test_gradient_matches_finite_differences(cls):
    for shapes, build in cases_of(cls):
        positive = check_op(build, shapes, 0.1, 0.9) or check_op(build, shapes, 1.1, 3)
        assert positive, "no input was in the op's domain"
    check_op(build, shapes, -2.5, 2.5)


@named(NO_GRADIENT)
def test_an_op_without_a_gradient_says_so_by_name(cls):
    shapes, build = ([(3,), (3,)], cls) if cls.__name__ == "Choice" else cases_of(cls)[0]
    inputs = [np.full(shape, 1 / 3) for shape in shapes]
    with pytest.raises(ops.NoGradientError, match=f"{cls.__name__}.*test_registry_gradients.py"):
        nd.grad(lambda xs: np.sum(build(*xs).z))(inputs)
    sd, op = graph_of(build, shapes)
    with pytest.raises(ops.NoGradientError, match=f"{cls.__name__}.*'z0'"):
        sd.calculate_gradients(feeds(inputs), "x0", loss=op.z.sum())


@named(CUT_ON_PURPOSE)
def test_constants_have_zero_gradient(cls):
    x = np.array([1.0, 2.0])
    np.testing.assert_array_equal(nd.grad(lambda x: np.sum(x * cls(x).z))(x), x)
    np.testing.assert_array_equal(nd.grad(lambda x: np.sum(nd.grad(lambda y: np.sum(y * cls(y).z))(x)))(x), [0, 0])


@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (f.relu, [0, 1], [0, 1]),
        (np.max, [3, 1, 3], [0.5, 0, 0.5]),
        (lambda x: np.maximum(x, 1), [1, 2, 0], [0.5, 1, 0]),
        (lambda x: np.maximum(x, x), [1], [1]),
        (lambda x: np.clip(x, 0, 1), [-1, 0.5, 2], [0, 1, 0]),
        (np.maximum.accumulate, [2, 1, 2, 3, 0], [2, 0, 1, 2, 0]),
        (np.prod, [2, 0, 3], [0, 6, 0]),
        (np.cumprod, [2, 0, 3], [1, 8, 0]),
        (np.linalg.norm, [0, 0], [0, 0]),
        (lambda x: x**2, [0, -3], [0, -6]),
        (lambda x: x**0, [0], [0]),
        (np.sinc, [0], [0]),
        (np.floor, [1, 1.5], [0, 0]),
        (np.nanmean, [1, np.nan, 3], [0.5, 0, 0.5]),
        (np.nanstd, [1, np.nan, 3], [-0.5, 0, 0.5]),
        (lambda x: np.sort(x) * [1, 2, 3], [5, 1, 5], [2, 1, 3]),
    ],
)
def test_kinks_and_ties(function, at, expected):
    np.testing.assert_allclose(nd.grad(lambda x: np.sum(as_list(function(x))[0]))(np.array(at, float)), expected)


@pytest.mark.parametrize(("at", "expected"), [([2, 0, 3], [3, 5, 2]), ([0, 0, 3], [3, 3, 0])])
def test_second_derivatives_of_a_product_with_zeros(at, expected):
    np.testing.assert_allclose(nd.grad(lambda x: np.sum(nd.grad(np.prod)(x)))(np.array(at, float)), expected)
