"""Nodes of ND4J's saved graphs, with the results that libnd4j's definitions give, worked out in plain NumPy."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_rng = np.random.default_rng(0)
ALL = 2**31 - 1


class Case(NamedTuple):
    op: str
    inputs: list
    outputs: list
    arguments: dict


CASES = []


def case(ops, inputs, *outputs, **arguments):
    CASES.extend(Case(op, inputs, list(map(np.asarray, outputs)), arguments) for op in ops.split())


def normal(*shape):
    return _rng.normal(size=shape)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x, axis=-1):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


X, Y, ROW, CUBE = normal(3, 4), normal(3, 4), normal(4), normal(2, 3, 4)
P, M, N = sigmoid(X), np.array([7, -7, 6, 1]), np.array([2, 2, -4, 3])

# Element by element

for _ops, _function in {
    "add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide realdiv divide_no_nan": np.divide,
    "reversesubtract": lambda x, y: y - x, "reversedivide": lambda x, y: y / x, "floordiv": np.floor_divide,
    "mod floormod": np.mod, "squaredsubtract": lambda x, y: (x - y) ** 2, "maximum max_pairwise": np.maximum,
    "minimum min_pairwise": np.minimum, "tf_atan2": np.arctan2, "equals": np.equal, "not_equals": np.not_equal,
    "greater": np.greater, "greater_equal": np.greater_equal, "less": np.less, "less_equal": np.less_equal,
    "amax_pairwise": lambda x, y: np.where(abs(x) > abs(y), x, y), "assign": lambda x, y: y + 0 * x,
    "amin_pairwise": lambda x, y: np.where(abs(x) < abs(y), x, y),
}.items():  # fmt: skip
    case(_ops, [X, ROW], _function(X, ROW))
case("Pow pow_pairwise", [P, ROW], P**ROW)
case("divide floordiv truncatediv", [M, N], [3, -3, -1, 0])
case("mod", [M, N], [1, -1, 2, 1])
for _op, _function in {"bitwise_and": np.bitwise_and, "bitwise_or": np.bitwise_or, "bitwise_xor": np.bitwise_xor,
                       "shift_bits": np.left_shift, "rshift_bits": np.right_shift}.items():  # fmt: skip
    case(_op, [M, abs(N)], _function(M, abs(N)))
case("and boolean_and", [X > 0, Y > 0], (X > 0) & (Y > 0))
case("or", [X > 0, Y > 0], (X > 0) | (Y > 0), t=[0])
case("xor", [X > 0, Y > 0], (X > 0) ^ (Y > 0), t=[0])
case("bool_not", [X > 0], X <= 0)
case("identity stop_gradient", [X], X)
case("cast", [3 * X], (3 * X).astype("int32"), i=[9])
case("square", [X], X * X)
case("relu", [X], np.maximum(X, 0.5), scalar=0.5)
case("leakyrelu", [X], np.where(X < 0, 0.2 * X, X), scalar=0.2, t=[0.01])
case("pow", [P], P**3, scalar=3.0, t=[3])
case("rsub_scalar", [X, 2.0], 2 - X)
case("greaterthan_scalar", [X], X > 0.5, scalar=0.5)
case("ClipByValue", [X], X.clip(-0.5, 0.25), t=[-0.5, 0.25])
case("elu", [X], np.where(X < 0, 0.5 * np.expm1(X), X), t=[0.5])
case("thresholdedrelu", [X], X * (X > 0.5), t=[0.5])
case("gelu", [X], X * sigmoid(1.702 * X))
case("mish", [X], X * np.tanh(np.log1p(np.exp(X))))
case("mergeadd mergesum", [X, Y, P], X + Y + P)
case("mergeavg", [X, Y, P], (X + Y + P) / 3)
case("mergemax", [X, Y, P], np.max([X, Y, P], 0))
case("select Where", [X > 0, X, Y], np.where(X > 0, X, Y))
case("select", [[True, False, True], X, Y], [X[0], Y[1], X[2]])

# Along axes

for _op, _function in {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min, "prod": np.prod}.items():
    case(f"reduce_{_op}", [CUBE], _function(CUBE, (0, 2), keepdims=True), dimensions=[0, -1], b=[True, True])
case("reduce_sum", [CUBE], CUBE.sum(), dimensions=[ALL], b=[False, True])
case("reduce_sum", [CUBE, [1]], CUBE.sum(1))
case("reduce_sum", [CUBE, np.int32([])], CUBE)
case("reduce_norm1", [X], abs(X).sum(1, keepdims=True), dimensions=[1], keepDims=True)
case("reduce_norm2", [X], np.linalg.norm(X))
case("reduce_normmax", [X], abs(X).max(0), dimensions=[0])
case("reduce_sqnorm", [X], (X * X).sum(0), dimensions=[0])
case("any", [X > 1], (X > 1).any(0), dimensions=[0])
case("var", [X], X.var(1, keepdims=True), dimensions=[1], biasCorrected=False, keepDims=True)
case("std", [X], X.std(ddof=1))
case("dot", [X, Y], (X * Y).sum(1, keepdims=True), dimensions=[1], keepDims=True)
case("euclidean", [X, Y], np.linalg.norm(X - Y), t=[0, 0])
case("equals_with_eps", [X, X + 0.01 + np.eye(3, 4)], 3.0, t=[0, 0, 0.1])
case("argmax", [X], X.argmax(1, keepdims=True), i=[1], b=[True])
case("argmin", [X, 0], X.argmin(0))
case("argamax", [X], abs(X).argmax())
case("argamin", [X], abs(X).argmin(0), i=[0])
case("ismax", [X], X == X.max(0), i=[0])
case("reduce_logsumexp", [X], np.log(np.exp(X).sum(1, keepdims=True)), i=[1], t=[1])
case("moments", [X, [0]], X.mean(0), X.var(0))
case("normalize_moments", [3.0, X.sum(0), (X * X).sum(0)], X.mean(0) + 1, X.var(0), t=[1])
case("cumsum", [X], X[:, ::-1].cumsum(1)[:, ::-1], i=[0, 1, 1])
case("cumsum", [X], X.cumsum().reshape(3, 4) - X, i=[1, 0])
case("cumprod", [X, -1], X[:, ::-1].cumprod(1)[:, ::-1] / X, i=[1, 1])
case("trace", [CUBE], [np.trace(each) for each in CUBE])
case("zero_fraction", [[0.0, 1, 2, 3]], 0.25)
case("is_non_decreasing is_numeric_tensor", [[1.0, 1, 2]], True)
case("is_strictly_increasing", [[1.0, 1, 2]], False)
case("clipbynorm", [X], 0.1 * X / np.linalg.norm(X, axis=0), i=[0], t=[0.1])
case("softmax", [X], np.exp(log_softmax(X, 0)), i=[0])
case("log_softmax", [X], log_softmax(X))

# Shapes and positions

case("reshape", [X], X.reshape(2, 6), i=[-99, 2, -1])
case("reshape", [X, [-1, 2]], X.reshape(6, 2), i=[-99])
case("permute", [CUBE], CUBE.transpose(1, 2, 0), i=[1, 2, 0])
case("transpose", [CUBE], CUBE.T)
case("expand_dims", [X, -1], X[..., None])
case("squeeze", [X[None, :, None]], X[None], i=[2])
case("broadcast_to", [ROW, [2, 4]], [ROW, ROW])
case("concat", [X, Y], np.hstack([X, Y]), i=[1])
case("concat", [X, Y, 0], np.vstack([X, Y]), i=[1], b=[True])
case("stack", [X, Y], np.stack([X, Y], 2), i=[2])
case("parallel_stack", [X, Y], [X, Y])
case("unstack", [X], *X.T, i=[1])
case("split", [X], X[:, :2], X[:, 2:], i=[2, 1])
case("split", [1, X], X[:, :2], X[:, 2:], i=[2])
case("split_v", [X, [1, 3], -1], X[:, :1], X[:, 1:])
case("tile", [X], np.tile(X, (1, 2)), i=[1, 2])
case("repeat", [X], X.repeat([1, 0, 2], 0), i=[1, 0, 2, 0])
case("reverse reverse_v2", [X], X[:, ::-1], i=[1])
case("reverse", [X], X)
case("roll", [X], np.roll(X, 5), i=[5])
case("roll", [X], np.roll(X, 1, (0, 1)), i=[1, 0, 1])
case("pad", [X, [[1, 0], [0, 2]]], np.pad(X, [[1, 0], [0, 2]], constant_values=3), i=[0], t=[3])
case("pad", [X, [[1, 0], [0, 2]]], np.pad(X, [[1, 0], [0, 2]], "reflect"), i=[1], t=[0])
case("mirror_pad", [X, [[1, 0], [0, 2]]], np.pad(X, [[1, 0], [0, 2]], "symmetric"), i=[1])
case("shape_of", [X], np.int32([3, 4]))
case("size", [X], 12)
case("size_at", [X], 4, i=[-1])
case("rank", [X], np.int32(2))
case("zeroslike", [X], np.zeros((3, 4), "int32"))
case("ones_as", [X], np.ones((3, 4)))
case("fill", [[2, 1]], [[7], [7]], t=[7])
case("fill", [[2], 1.5], [1.5, 1.5])
case("range", [], [1.0, 1.5], t=[1, 2, 0.5])
case("range", [2, 9, 3], [2, 5, 8])
case("lin_space", [0.0, 1.0, 3], [0, 0.5, 1])
case("diag", [ROW], np.diag(ROW))
case("diag_part", [X[:, :3]], np.diag(X))
case("gather", [X, [[3, 0]]], X[:, [[3, 0]]], i=[1])
case("gather", [X], X[:, [2, 0]], i=[1, 2, 0])
case("gather", [X], X[2], i=[0, 2])
case("embedding_lookup", [X, [2, 2]], X[[2, 2]], i=[0])
case("gather_nd", [X, [[2, 1], [0, 3]]], [X[2, 1], X[0, 3]])
case("slice", [X], X[1:, 2:3], i=[1, 2, -1, 1])
case("slice", [X, [0, 1], [2, 2]], X[:2, 1:3])
case("strided_slice", [CUBE], CUBE[:1, 2, 3::-2], i=[1, 0, 4, 0, 2, 9, 2, 3, 1, 9, 9, 1, 1, -2])
case("strided_slice", [CUBE, [0, 0, 1], [0, 0, 3]], CUBE[..., None, 1:3], i=[0, 1, 0, 2, 0])
case("onehot", [[2, 0]], [[-1.0, 5], [-1, -1], [5, -1]], i=[0, 3], t=[5, -1])
case("onehot", [[1], 2, 4.0, 3.0], [[3.0, 4]], i=[-1])
case("sequence_mask", [[1, 2]], [[True, False, False], [True, True, False]], i=[3])
case("sequence_mask", [[1], 2], [[1.0, 0]], i=[6])
case("invert_permutation", [[2, 0, 1]], [1, 2, 0])
case("reverse_sequence", [X, [2, 1, 1]], [X[0, [1, 0, 2, 3]], X[1], X[2]], i=[1, 0])
case("dynamic_partition", [X, [1, 0, 1]], X[1:2], X[::2], i=[2])
case("dynamic_stitch", [[2, 0], [1], X[:2], X[2:]], X[[1, 2, 0]])
for _op, _function in {"upd": lambda x, y: y, "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide,
                       "max": np.maximum, "min": np.minimum}.items():  # fmt: skip
    case(f"scatter_{_op}", [X, [2], Y[:1]], [X[0], X[1], _function(X[2], Y[0])], b=[False])
for _op, _value in {"update": 5, "add": 7, "sub": -3}.items():
    case(f"scatter_nd_{_op}", [[[1.0, 2]], [[0, 1]], [5.0]], [[1.0, _value]])
case("scatter_nd", [[[1], [1]], [2.0, 3], [3]], [0.0, 5, 0])

# Layers

W = normal(4, 2)
case("mmul matmul", [X, W], X @ W, i=[0, 0, 0])
case("matmul", [X.T, W], 2 * (X @ W).T, i=[1, 0, 1], t=[2, 0])
case("tensordot", [CUBE, X.T], np.einsum("abc,cb->a", CUBE, X.T), i=[2, 1, 2, 2, 1, 0])
case("cross", [X.T, Y.T], np.cross(X.T, Y.T))
case("xw_plus_b", [X, W.T, ROW[:2]], X @ W + ROW[:2], i=[1])
case("relu_layer", [X, W, ROW[:2]], np.maximum(X @ W + ROW[:2], 0))
case("biasadd", [CUBE, ROW[:3]], CUBE + ROW[:3, None], b=[True])
case("batchnorm", [X, ROW, P[0], Y[0], Y[1]], (X - ROW) / np.sqrt(P[0] + 0.1) * Y[0] + Y[1], i=[1, 1, 1], t=[0.1])
STANDARD = (CUBE - CUBE.mean(2, keepdims=True)) / CUBE.std(2, keepdims=True)
case("standardize", [CUBE], STANDARD, i=[2])
case("layer_norm", [CUBE, ROW, Y[0]], STANDARD * ROW + Y[0], i=[2], b=[False])
case("layer_norm", [CUBE, ROW[:3]], STANDARD * ROW[:3, None], i=[2])

IMAGES, KERNELS = normal(2, 3, 6, 8), normal(2, 3, 3, 4)
LAST = IMAGES.transpose(0, 2, 3, 1)


def windows(padding, fill=0.0):
    """[N, C, rows, columns, 2, 3] for a kernel of 2 by 3, strides of 1 and 2, and dilations of 2 and 1."""
    padded = np.pad(IMAGES, [(0, 0), (0, 0), *padding], constant_values=fill)
    return sliding_window_view(padded, (3, 3), (2, 3))[:, :, :, ::2, ::2]


GEOMETRY, PADDED, SAME = [2, 3, 1, 2, 0, 1, 2, 1], [(0, 0), (1, 1)], [(1, 1), (0, 1)]
CONVOLVED = np.einsum("nchwij,ijco->nohw", windows(PADDED), KERNELS)
DEPTHWISE = np.einsum("nchwij,ijcm->ncmhw", windows(PADDED), KERNELS).reshape(2, 12, 4, 4)
case("conv2d", [IMAGES, KERNELS, ROW], CONVOLVED + ROW[:, None, None], i=[*GEOMETRY, 0, 0])
case("conv2d", [IMAGES, KERNELS.transpose(3, 2, 0, 1)], CONVOLVED, i=[*GEOMETRY, 0, 0, 1])
case("conv2d", [LAST, KERNELS], np.einsum("nchwij,ijco->nhwo", windows(SAME), KERNELS), i=[-1, -1, *GEOMETRY[2:], 1, 1])
case("conv3dnew", [IMAGES[:, :, None], KERNELS[None]], CONVOLVED[:, :, None], i=[1, 2, 3, 1, 1, 2, 0, 0, 1, 1, 2, 1, 0])
case("conv1d", [[[[1.0, 2, 3]]], [[[10.0]], [[1.0]]]], [[[1.0, 12, 23]]], i=[2, 1, 0, 1, 2, 0])
case("depthwise_conv2d", [IMAGES, KERNELS], DEPTHWISE, i=[*GEOMETRY, 0, 0])
case("sconv2d", [IMAGES, KERNELS, np.ones((1, 1, 12, 1))], DEPTHWISE.sum(1, keepdims=True), i=[*GEOMETRY, 0, 0])
case("deconv2d", [X[None, None], W[:, :, None, None]], np.kron(X, W)[None, None], i=[4, 2, 4, 2, 0, 0, 1, 1, 0, 0])
case("maxpool2d", [LAST], windows(SAME, -np.inf).max((4, 5)).transpose(0, 2, 3, 1), i=[*GEOMETRY, 1, 0, 1])
case("avgpool2d", [IMAGES], np.nanmean(windows(PADDED, np.nan), (4, 5)), i=[*GEOMETRY, 0, 0, 0])
case("avgpool2d", [IMAGES], windows(PADDED).mean((4, 5)), i=[*GEOMETRY, 0, 1, 0])
case("pnormpool2d", [IMAGES], (abs(windows(PADDED)) ** 3).sum((4, 5)) ** (1 / 3), i=[*GEOMETRY, 0, 3, 0])
for _op, _function in {"maxpool3dnew": np.max, "avgpool3dnew": np.mean}.items():
    _pooled = _function(CUBE, (0, 2)).reshape(1, 1, 1, 3, 1)
    case(_op, [CUBE[None, None]], _pooled, i=[2, 1, 4, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0])
case("im2col", [IMAGES], windows(PADDED).transpose(0, 1, 4, 5, 2, 3), i=[*GEOMETRY, 0])
case("col2im", [np.ones((1, 1, 1, 2, 1, 2))], [[[[1.0, 2, 1]]]], i=[1, 1, 0, 0, 1, 3, 1, 1, 0])
DILATED = (windows([(0, 0)] * 2) + KERNELS[..., 0].transpose(2, 0, 1)[:, None, None]).max((4, 5))
case("dilation2d", [LAST, KERNELS[..., 0]], DILATED.transpose(0, 2, 3, 1), i=[0, 1, 2, 1, 1, 1, 1, 2, 1])
NEIGHBOURS = sliding_window_view(np.pad(LAST**2, [(0, 0)] * 3 + [(1, 1)]), 3, 3).sum(-1)
case("lrn", [LAST], LAST / (2 + 0.5 * NEIGHBOURS) ** 0.75, i=[1], t=[2, 0.5, 0.75])
case("upsampling2d", [IMAGES], IMAGES.repeat(2, 2).repeat(3, 3), i=[2, 3, 1])
case("upsampling3d", [IMAGES[None]], IMAGES[None].repeat(2, 1), i=[2, 1, 1, 0])
BLOCKS = [LAST[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]
case("space_to_depth", [LAST], np.concatenate(BLOCKS, 3), i=[2, 1])
case("depth_to_space", [np.concatenate(BLOCKS, 3).transpose(0, 3, 1, 2)], IMAGES, i=[2, 0])
case("space_to_batch", [LAST, np.zeros((2, 2), int)], np.concatenate(BLOCKS), i=[2])
case("space_to_batch_nd", [LAST, [2, 2], np.zeros((2, 2), int)], np.concatenate(BLOCKS))
case("batch_to_space", [np.concatenate(BLOCKS), [[1, 0], [0, 2]]], LAST[:, 1:, :-2], i=[2])
case("batch_to_space_nd", [np.concatenate(BLOCKS), [2, 2], [[1, 0], [0, 2]]], LAST[:, 1:, :-2])

# Recurrent layers, of 2 units, over CUBE as 2 steps of 3 samples

H, C, WX, WH, BIAS, PEEP = normal(3, 2), normal(3, 2), normal(4, 8), normal(2, 8), normal(8), normal(3, 2)


def lstm_steps(steps, h, c, bound=np.inf):
    for x in steps:
        admit, keep, candidate, show = np.split(x @ WX + h @ WH + BIAS, 4, 1)
        c = (sigmoid(keep + PEEP[1] * c) * c + sigmoid(admit + PEEP[0] * c) * np.tanh(candidate)).clip(-bound, bound)
        h = sigmoid(show + PEEP[2] * c) * np.tanh(c)
        yield h, c


def gru_step(x, h, resets_first):
    r, u = np.split(sigmoid(x @ WX[:, :4] + h @ WH[:, :4] + BIAS[:4]), 2, 1)
    candidate = np.tanh(x @ WX[:, 4:6] + BIAS[4:6] + ((r * h) @ WH[:, 4:6] if resets_first else r * (h @ WH[:, 4:6])))
    return r, u, candidate, u * h + (1 - u) * candidate


HS, CS = map(np.array, zip(*lstm_steps(CUBE, H, C, 0.3), strict=True))
FLAGS = [True, False, True, True, True]
case("lstmLayer", [CUBE.swapaxes(0, 1), WX, WH, BIAS, H, C, PEEP.ravel()], HS.swapaxes(0, 1), HS[-1], CS[-1],
     i=[1, 0, 2, 0, 0], t=[0.3], b=[*FLAGS, True, True, True])  # fmt: skip
case("lstmLayer", [CUBE[::-1], WX, WH, BIAS, H, C, PEEP.ravel()], CS[-1],
     i=[0, 1, 2, 0, 0], t=[0.3], b=[*FLAGS, False, False, True])  # fmt: skip
case("lstm", [CUBE, H, C, WX, WH, PEEP.ravel(), np.eye(2), BIAS], HS, CS, i=[1, 0], t=[0.3, 0, 0])
case("lstmCell", [CUBE[0], H, C, WX, WH, PEEP.ravel(), np.eye(2), BIAS], HS[0], CS[0], i=[1, 0], t=[0.3, 0, 0])
JOINED = np.vstack([WX, WH])
ADMIT, CANDIDATE, KEEP, SHOW = np.split(np.hstack([CUBE[0], H]) @ JOINED + BIAS, 4, 1)
ADMIT, CANDIDATE, KEEP = sigmoid(ADMIT + PEEP[0] * C), np.tanh(CANDIDATE), sigmoid(KEEP + PEEP[1] * C + 1)
CELL = (ADMIT * CANDIDATE + KEEP * C).clip(-0.3, 0.3)
SHOW = sigmoid(SHOW + PEEP[2] * CELL)
case("lstmBlockCell", [CUBE[0], C, H, JOINED, *PEEP, BIAS],
     ADMIT, CELL, KEEP, SHOW, CANDIDATE, np.tanh(CELL), SHOW * np.tanh(CELL), i=[1], t=[1, 0.3])  # fmt: skip
case("gruCell", [CUBE[0], H, JOINED[:, :4], JOINED[:, 4:6], BIAS[:4], BIAS[4:6]], *gru_step(CUBE[0], H, True))
FIRST = gru_step(CUBE[0], H, False)[3]
case("gru", [CUBE, H, WX[:, :6], WH[:, :6], BIAS[:6]], [FIRST, gru_step(CUBE[1], FIRST, False)[3]])

# Losses

WEIGHTS, LABELS = np.array([[2.0], [0], [0.5]]), np.eye(4)[[1, 3, 0]]
ERRORS = abs(X - Y) * WEIGHTS
for _reduction, _loss in enumerate([ERRORS, ERRORS.sum(), ERRORS.sum() / 10, ERRORS.sum() / 8]):
    case("absolute_difference_loss", [X, WEIGHTS, Y], _loss, i=[_reduction])
case("absolute_difference_loss", [X, 0.0, Y], 0.0, i=[3])
case("mean_sqerr_loss", [X, 2.0, Y], np.mean((X - Y) ** 2), i=[2])
QUADRATIC = np.minimum(abs(X - Y), 0.7)
case("huber_loss", [X, 1.0, Y], QUADRATIC**2 / 2 + (abs(X - Y) - QUADRATIC) * 0.7, i=[0], t=[0.7])
case("hinge_loss", [X, 1.0, LABELS], np.maximum(1 - np.where(LABELS, X, -X), 0), i=[0])
case("log_loss", [P, 1.0, LABELS], -np.log(np.where(LABELS, P, 1 - P) + 0.01), i=[0], t=[0.01])
case("log_poisson_loss", [X, 1.0, P], np.exp(X) - P * X, i=[0])
case("log_poisson_loss", [X, 1.0, P], np.exp(X) - P * X + np.log((P / np.e) ** P * np.sqrt(2 * np.pi * P)), i=[0, 1])
SMOOTH = np.where(LABELS, 0.9, 0.1)
case("sigm_cross_entropy_loss", [X, 1.0, LABELS], -SMOOTH * np.log(P) - (1 - SMOOTH) * np.log(1 - P), i=[0], t=[0.2])
case("weighted_cross_entropy_with_logits", [LABELS, X, 3.0], -np.where(LABELS, 3 * np.log(P), np.log(1 - P)))
case("cosine_distance_loss", [X, WEIGHTS, Y], (1 - (X * Y).sum(1)) @ WEIGHTS[:, 0] / 2, i=[3, 1])
ENTROPIES = -(np.where(LABELS, 0.85, 0.05) * log_softmax(X)).sum(1)
case("softmax_cross_entropy_loss", [X, WEIGHTS, LABELS], ENTROPIES @ WEIGHTS[:, 0] / 2, i=[3], t=[0.2])
case("softmax_cross_entropy_loss_with_logits", [X, LABELS], -(LABELS * log_softmax(X, 0)).sum(0), i=[0])
case("sparse_softmax_cross_entropy_loss_with_logits", [[1, 3, 0], X], -(LABELS * log_softmax(X)).sum(1))
case("l2_loss", [X], (X * X).sum() / 2)

REFUSALS = [
    ("reshape", [X], {"i": [-102, 4, 3]}, "in column order"),
    ("add", [X, Y], {"i": [1]}, "with 1 iArgs"),
    ("Where", [X], {}, "with 1 input"),
    ("matmul", [X, W], {"t": [1, 1]}, "that adds to its output"),
    ("stabilize", [X], {}, "with 0 extra argument"),
    ("hinge_loss", [X, 1.0, Y], {"i": [4]}, "with the reduction 4"),
    ("dot", [X, Y], {"isComplex": True}, "between all pairs"),
    ("cumsum", [CUBE], {"i": [0, 0, 0, 1]}, "along several axes"),
    ("maxpool2d", [IMAGES], {"i": [1, 1, 3, 3, 0, 0, 1, 1, 1, 0, 0]}, 'with "same" padding'),
    ("im2col", [IMAGES], {"i": [*GEOMETRY, 1]}, 'with "same" padding'),
    ("roll", [X, [1], [0]], {}, "with its shifts as an input"),
]
