"""SameDiff's layers and other methods, each beside a reference in plain NumPy loops."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

rng = np.random.default_rng(0)


class Case(NamedTuple):
    """`build(sd, *variables)` should give `expected(*inputs)`. A shape among the inputs stands for random floats."""

    build: Callable
    expected: Callable
    inputs: list


CASES = {}


def case(name, build, expected, *inputs):
    arrays = [rng.normal(size=each) if isinstance(each, tuple) else np.asarray(each) for each in inputs]
    CASES[name] = Case(build, expected, arrays)


def method(label, expected, *inputs, then=(), **keywords):
    """A case that calls the method which its label starts with."""
    name = label.split()[0]
    case(label, lambda sd, *variables: getattr(sd, name)(*variables, *then, **keywords), expected, *inputs)


def windows(x, kernel, strides=1, pads=0, dilations=1, fill=0.0):
    """[N, C, positions..., kernel...]. `pads` broadcasts to a pair for each spatial axis."""
    rank = len(kernel)
    strides, dilations = np.broadcast_to(strides, rank), np.broadcast_to(dilations, rank)
    x = np.pad(x, [(0, 0), (0, 0), *np.broadcast_to(pads, (rank, 2))], constant_values=fill)
    spans = (np.array(kernel) - 1) * dilations + 1
    view = np.lib.stride_tricks.sliding_window_view(x, spans, tuple(range(2, 2 + rank)))
    return view[:, :, *(slice(None, None, step) for step in (*strides, *dilations))]


def conv(x, w, bias=0.0, **geometry):
    rank = w.ndim - 2
    taps = list(range(2 + rank, 2 + 2 * rank))
    z = np.tensordot(windows(x, w.shape[:rank], **geometry), w, ([*taps, 1], range(rank + 1)))
    return np.moveaxis(z + bias, -1, 1)


def depthwise(x, w, **geometry):
    return np.concatenate([conv(x[:, [c]], w[:, :, [c]], **geometry) for c in range(x.shape[1])], 1)


def deconv(x, w, stride, dilation=1):
    sizes = (np.array(x.shape[2:]) - 1) * stride + (np.array(w.shape[:2]) - 1) * dilation + 1
    z = np.zeros((len(x), w.shape[2], *sizes))
    for row, column, i, j in np.ndindex(*x.shape[2:], *w.shape[:2]):
        z[:, :, row * stride + i * dilation, column * stride + j * dilation] += x[:, :, row, column] @ w[i, j].T
    return z


def channels_last(function):
    return lambda x, *others: np.moveaxis(function(np.moveaxis(x, -1, 1), *others), 1, -1)


IMAGES, VOLUMES = (2, 3, 5, 6), (2, 2, 3, 4, 4)
method("conv1d", lambda x, w, b: conv(x, w, b, strides=2, pads=1), (2, 3, 7), (3, 3, 2), (2,), strides=2, padding=1)
method("conv1d causal", lambda x, w: conv(x, w, pads=(4, 0), dilations=2), (2, 3, 7), (3, 3, 2), padding="causal",
       dilations=2)  # fmt: skip
method("conv2d", lambda x, w, b: conv(x, w, b, strides=(2, 1), pads=[[1], [2]]), IMAGES, (2, 3, 3, 4), (4,),
       strides=(2, 1), padding=(1, 2))  # fmt: skip
method("conv2d dilated", lambda x, w: conv(x, w, pads=[[1], [2]], dilations=(2, 1)), IMAGES, (2, 3, 3, 4),
       dilations=(2, 1), padding=(1, 2))  # fmt: skip
method("conv2d same NHWC", channels_last(lambda x, w, b: conv(x, w, b, strides=2, pads=[(1, 1), (0, 1)])), (2, 5, 6, 3),
       (3, 3, 3, 2), (2,), strides=2, padding="same", data_format="NHWC")  # fmt: skip
method("conv3d", lambda x, w, b: conv(x, w, b, pads=(0, 1)), VOLUMES, (2, 2, 2, 2, 3), (3,), padding="same")
method("deconv2d", lambda x, w, b: deconv(x, w, 2, 2)[:, :, 1:-1] + b[:, None, None], (2, 3, 2, 3), (2, 3, 4, 3), (4,),
       strides=2, padding=(1, 0), dilations=2)  # fmt: skip
method("deconv2d same", lambda x, w: deconv(x, w, 2)[:, :, :4, :6], (2, 3, 2, 3), (3, 3, 1, 3), strides=2,
       padding="same")  # fmt: skip
method("deconv2d with gaps", lambda x, w: np.pad(deconv(x, w, 3), [(0, 0), (0, 0), (0, 1), (0, 1)]), (2, 3, 2, 3),
       (2, 2, 1, 3), strides=3, padding="same")  # fmt: skip
method("depth_wise_conv2d", lambda x, w: depthwise(x, w, pads=1), IMAGES, (2, 2, 3, 2), padding=1)
method("sconv2d", lambda x, w, p, b: conv(depthwise(x, w, strides=2), p, b), IMAGES, (2, 2, 3, 2), (1, 1, 6, 4), (4,),
       strides=2)  # fmt: skip
case("sconv2d with a bias alone", lambda sd, x, w, b: sd.sconv2d(x, w, bias=b),
     lambda x, w, b: depthwise(x, w) + b[:, None, None], IMAGES, (2, 2, 3, 1), (3,))  # fmt: skip


def dilated(x, w):
    around = windows(x, (2, 3), (1, 2), [(1, 1), (0, 1)], (2, 1), -np.inf)
    return (around + np.moveaxis(w, -1, 0)[:, None, None]).max((-1, -2))


method("dilation2d", channels_last(dilated), (2, 4, 6, 2), (2, 3, 2), strides=(1, 2), rates=(2, 1), padding="same")
method("max_pooling2d", lambda x: windows(x, (2, 3), (2, 1)).max((-1, -2)), IMAGES, then=[(2, 3)], strides=(2, 1))
method("max_pooling2d padded", lambda x: windows(x, (3, 3), 2, 1, fill=-np.inf).max((-1, -2)), IMAGES, then=[3],
       strides=2, padding=1)  # fmt: skip
method("max_pooling3d", channels_last(lambda x: windows(x, (2, 2, 2)).max((-1, -2, -3))), VOLUMES, then=[2],
       data_format="NDHWC")  # fmt: skip
method("avg_pooling2d", lambda x: np.nanmean(windows(x, (2, 2), pads=(0, 1), fill=np.nan), (-1, -2)), IMAGES, then=[2],
       padding="same")  # fmt: skip
method("avg_pooling3d", lambda x: windows(x, (2, 2, 2), 2, 1).mean((-1, -2, -3)), VOLUMES, then=[2], strides=2,
       padding=1, count_include_pad=True)  # fmt: skip


def normalized(x, mean, variance, gamma=1, beta=0):
    return (x - mean) / np.sqrt(variance + 0.01) * gamma + beta


def locally_normalized(x):
    sums = [(x[..., max(c - 1, 0) : c + 2] ** 2).sum(-1) for c in range(x.shape[-1])]
    return x / (2 + 0.3 * np.stack(sums, -1)) ** 0.75


def softmax_pulled(x, g):
    s = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    return np.stack([(np.diag(row) - np.outer(row, row)) @ seed for row, seed in zip(s, g, strict=True)])


VARIANCES = [0.5, 1.0, 2.0]
method("batch_norm", lambda x, *rest: np.moveaxis(normalized(np.moveaxis(x, 1, -1), *rest), -1, 1), IMAGES, (3,),
       VARIANCES, (3,), (3,), then=[0.01])  # fmt: skip
case("batch_norm without gamma", lambda sd, x, m, v, b: sd.batch_norm(x, m, v, None, b, 0.01, axis=-1),
     lambda x, m, v, b: normalized(x, m, v, 1, b), (2, 2, 3), (3,), VARIANCES, (3,))  # fmt: skip
method("local_response_normalization", locally_normalized, (2, 2, 2, 5), depth=1, bias=2, alpha=0.3, beta=0.75)
method("dropout", lambda x: x, (2, 3), then=[0.5])
method("bias_add", np.add, IMAGES, (6,))
method("bias_add nchw", lambda x, b: x + b[:, None, None], IMAGES, (3,), nchw=True)
method("xw_plus_b", lambda x, w, b: x @ w + b, (2, 3), (3, 4), (1, 4))
method("relu_layer", lambda x, w, b: np.maximum(x @ w + b, 0), (2, 3), (3, 4), (4,))
method("softmax_derivative", softmax_pulled, (2, 3), (2, 3))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm_step(x, state, w, r, bias=0, peepholes=None, projection=None, forget_bias=0, clip=np.inf, squash=np.tanh):
    (h, c), (i, f, g, o) = state, np.split(x @ w + state[0] @ r + bias, 4)
    to_i, to_f, to_o = (0, 0, 0) if peepholes is None else np.split(peepholes, 3)
    c = np.clip(sigmoid(f + to_f * c + forget_bias) * c + sigmoid(i + to_i * c) * squash(g), -clip, clip)
    h = sigmoid(o + to_o * c) * np.tanh(c)
    return h if projection is None else h @ projection, c


def gru_step(x, state, w, r, bias=0, late=None):
    (h,), (x_r, x_u, x_c) = state, np.split(x @ w + bias, 3)
    h_r, h_u, h_c = np.split(h @ r + (0 if late is None else late), 3)
    reset, update = sigmoid(x_r + h_r), sigmoid(x_u + h_u)
    candidate = np.tanh(x_c + ((reset * h) @ np.split(r, 3, 1)[2] if late is None else reset * h_c))
    return (update * h + (1 - update) * candidate,)


def layer(step, x, states, *weights, lengths=None, reverse=False, **options):
    """One sample at a time."""
    series, last = np.zeros((*x.shape[:2], states[0].shape[1])), [np.zeros_like(each) for each in states]
    for sample in range(x.shape[1]):
        state, times = [each[sample] for each in states], range(len(x) if lengths is None else lengths[sample])
        for time in reversed(times) if reverse else times:
            state = step(x[time, sample], state, *weights, **options)
            series[time, sample] = state[0]
            for whole, own in zip(last, state, strict=True):
                whole[sample] = own
    return series, *last


SEQUENCES, STATE, LENGTHS = (4, 3, 2), (3, 5), [2, 4, 0]
LSTM, GRU, START = [(2, 20), (5, 20), (20,)], [(2, 15), (5, 15), (15,)], np.zeros(STATE)
method("lstm", lambda x, *weights: layer(lstm_step, x, [START] * 2, *weights, forget_bias=1), SEQUENCES, *LSTM,
       forget_bias=1)  # fmt: skip
method("gru", lambda x, *weights: layer(gru_step, x, [START], *weights), SEQUENCES, *GRU[:2])
for backward in (False, True):
    case(f"lstm with lengths, reverse={backward}",
         lambda sd, x, w, r, b, h, c, n, way=backward: sd.lstm(x, w, r, b, h=h, c=c, lengths=n, reverse=way),
         lambda x, w, r, b, h, c, n, way=backward: layer(lstm_step, x, [h, c], w, r, b, lengths=n, reverse=way),
         SEQUENCES, *LSTM, STATE, STATE, LENGTHS)  # fmt: skip
    case(f"lstm with peepholes, reverse={backward}",
         lambda sd, x, w, r, b, p, n, way=backward: sd.lstm(x, w, r, b, peepholes=p, lengths=n, reverse=way),
         lambda x, w, r, b, p, n, way=backward: layer(lstm_step, x, [START] * 2, w, r, b, p, lengths=n, reverse=way),
         SEQUENCES, *LSTM, (15,), LENGTHS)  # fmt: skip
    case(f"gru reset after, reverse={backward}",
         lambda sd, x, w, r, b, q, h, way=backward: sd.gru(x, w, r, b, recurrent_bias=q, h=h, reset_after=True,
                                                           reverse=way),
         lambda x, w, r, b, q, h, way=backward: layer(gru_step, x, [h], w, r, b, q, reverse=way),
         SEQUENCES, *GRU, (15,), STATE)  # fmt: skip
case("lstm projected", lambda sd, x, w, r, b, p: sd.lstm(x, w, r, b, projection=p, cell_clip=0.5),
     lambda x, w, r, b, p: layer(lstm_step, x, [START[:, :3], START], w, r, b, None, p, clip=0.5),
     SEQUENCES, (2, 20), (3, 20), (20,), (5, 3))  # fmt: skip
case("lstm leaky, time last",
     lambda sd, x, w, r: sd.lstm(x, w, r, activations=["sigmoid", ("leaky_relu", 0.2), "tanh"], data_format="NST")[0],
     lambda x, w, r: layer(lstm_step, x.transpose(2, 0, 1), [START] * 2, w, r, squash=lambda g: np.maximum(g, 0.2 * g))[
         0].transpose(1, 2, 0), (3, 2, 4), *LSTM[:2])  # fmt: skip
case("gru batch first", lambda sd, x, w, r, b, n: sd.gru(x, w, r, b, lengths=n, data_format="NTS")[0],
     lambda x, w, r, b, n: layer(gru_step, x.swapaxes(0, 1), [START], w, r, b, lengths=n)[0].swapaxes(0, 1),
     (3, 4, 2), *GRU, LENGTHS)  # fmt: skip
case("lstm of one step", lambda sd, x, w, r, b, h, c: sd.lstm(x, w, r, b, h=h, c=c)[::2],
     lambda x, w, r, b, h, c: layer(lstm_step, x[None], [h, c], w, r, b)[1:], (3, 2), *LSTM, STATE, STATE)  # fmt: skip


def scattered(ufunc):
    return lambda x, indices, updates: (z := x.copy(), ufunc.at(z, indices, updates))[0]


def stitched(first, second, a, b):
    z = np.zeros((5, 2))
    z[first] = a
    z[second] = b
    return z


def to_batch(x):
    x = np.pad(x, [(0, 0), (1, 0), (0, 2), (0, 0)])
    return np.concatenate([x[:, i::2, j::3] for i in range(2) for j in range(3)])


def from_batch(x):
    z = np.zeros((2, 4, 6, 2))
    for part, (i, j) in zip(np.split(x, 6), np.ndindex(2, 3), strict=True):
        z[:, i::2, j::3] = part
    return z[:, 1:, :-2]


def to_depth(x):
    return np.concatenate([x[:, :, i::2, j::2] for i in range(2) for j in range(2)], 1)


def from_depth(x):
    z = np.zeros((len(x), x.shape[1] // 4, 2 * x.shape[2], 2 * x.shape[3]))
    for part, (i, j) in zip(np.split(x, 4, 1), np.ndindex(2, 2), strict=True):
        z[:, :, i::2, j::2] = part
    return z


method("one_hot", lambda i: np.array([[0.0, 0, 1], [0, 0, 0], [1, 0, 0]]), [2, -1, 0], then=[3])
method("one_hot along an axis", lambda i: np.where(np.eye(3)[i].swapaxes(1, 2), 5.0, -1), [[2, 0]], then=[3, 1, 5, -1])
method("gather_nd", lambda x, i: x[[1, 0, 1], [2, 0, 2]], (2, 3, 2), [[1, 2], [0, 0], [1, 2]])
for kind, ufunc in {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}.items():
    method(f"scatter_{kind}", scattered(ufunc), (4, 2), [3, 0, 3, 3], (4, 2))
method("dynamic_partition", lambda x, p: [x[p == k] for k in range(3)], (2, 2, 3), [[2, 0], [2, 2]], then=[3])
case("dynamic_stitch", lambda sd, i, j, a, b: sd.dynamic_stitch([i, j], [a, b]), stitched, [4, 0], [[0, 1]], (2, 2),
     (1, 2, 2))  # fmt: skip
method("reverse_sequence", lambda x, n: np.stack([x[0, [1, 0, 2, 3]], x[1, ::-1], x[2]]), (3, 4, 2), LENGTHS)
method("sequence_mask", lambda n: np.array([[1.0, 1, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]]), LENGTHS)
method("sequence_mask longer", lambda n: np.array([[True, False, False]]), [1], then=[3], dtype=bool)
method("invert_permutation", lambda p: np.array([2, 4, 3, 0, 1]), [3, 4, 0, 2, 1])
method("assign", lambda x, y: np.stack([y, y]), (2, 3), (3,))
method("shape", lambda x: np.array([2, 3]), (2, 3))
method("space_to_batch", to_batch, (2, 3, 4, 2), then=[(2, 3), [(1, 0), (0, 2)]])
method("batch_to_space", from_batch, (12, 2, 2, 2), then=[(2, 3), [(1, 0), (0, 2)]])
method("space_to_depth", to_depth, (2, 3, 4, 2), then=[2])
method("space_to_depth NHWC", channels_last(to_depth), (2, 4, 2, 3), then=[2, "NHWC"])
method("depth_to_space", from_depth, (2, 8, 1, 2), then=[2])
method("depth_to_space NHWC", channels_last(from_depth), (2, 1, 2, 8), then=[2, "NHWC"])

SAMPLE, SPARSE = rng.normal(size=(5, 3)), np.array([[0, 1, 0], [2, 0, 3]])
method("moments", lambda x: [x.mean((0, 2)), x.var((0, 2))], (2, 3, 4), then=[0, 2])
method("moments of all", lambda x: [x.mean(), x.var()], (2, 3))
method("normalize_moments", lambda *sums: [SAMPLE.mean(0), SAMPLE.var(0)], 5, (SAMPLE - 2).sum(0),
       ((SAMPLE - 2) ** 2).sum(0), then=[2])  # fmt: skip
method("count_zero", lambda x: np.array([2, 1]), SPARSE, then=[1])
method("zero_fraction", lambda x: 0.5, SPARSE)
method("confusion_matrix", lambda *_: np.array([[0, 0, 0], [0, 1, 0], [2, 0, 0]]), [2, 1, 2], [0, 1, 0])
case("confusion_matrix weighted", lambda sd, y, p, w: sd.confusion_matrix(y, p, 2, w),
     lambda y, p, w: np.array([[0, 0], [w[0] + w[2], w[1]]]), [1, 1, 1], [0, 1, 0], (3,))  # fmt: skip
method("merge_add", lambda a, b, c: a + b + c, (2, 3), (2, 3), (2, 3))
method("clip_by_norm", lambda x: 0.5 * x / np.linalg.norm(x), (2, 3), then=[0.5])
method("clip_by_norm of rows", lambda x: x * [[0.4], [1], [1]], [[3.0, 4], [1, 1], [0, 0]], then=[2, 1])
for (test, step), values in itertools.product(
    {"is_non_decreasing": 0, "is_strictly_increasing": 1}.items(),
    ([[1, 2], [3, 4]], [[1, 2], [2, 4]], [[1, 3], [2, 4]]),
):
    method(f"{test} {values}", lambda x, step=step: np.diff(x.ravel()).min() >= step, values)
method("is_numeric_tensor", lambda x: True, [1])
method("is_numeric_tensor of booleans", lambda x: False, [True])

SHARES, OTHER_SHARES = rng.dirichlet(np.ones(4), (2, 3))
for name, score in {
    "l1": lambda y, p: abs(y - p).sum(),
    "l2": lambda y, p: (y - p) @ (y - p),
    "mcxent": lambda y, p: -y @ np.log(p),
    "negative_log_likelihood": lambda y, p: -y @ np.log(p),
    "kld": lambda y, p: y @ (np.log(y) - np.log(p)),
    "msle": lambda y, p: np.mean(np.log((1 + p) / (1 + y)) ** 2),
    "poisson": lambda y, p: p.sum() - y @ np.log(p),
    "cosine_similarity": lambda y, p: -y @ p / np.sqrt((y @ y) * (p @ p)),
}.items():
    method(f"loss_{name}", lambda y, p, score=score: np.mean(list(map(score, y, p))), SHARES, OTHER_SHARES)
method("loss_l2 of columns", lambda y, p: ((y - p) ** 2).sum(0), (2, 3), (2, 3), then=[0], reduction="none")
method("loss_squared_hinge", lambda y, s: (np.maximum(1 - y * s, 0) ** 2).sum() / 2, [[1, -1], [-1, -1]], (2, 2))
method("weighted_cross_entropy_with_logits",
       lambda y, s, w: -w * y * np.log(sigmoid(s)) - (1 - y) * np.log(sigmoid(-s)), SHARES, (3, 4), (4,))  # fmt: skip
