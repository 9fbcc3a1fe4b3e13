"""Each deterministic legacy op in plain NumPy, by family and opNum.

The definitions are written from ND4J's table and not from our declarations, so the tests use them too.
"""

import math

import numpy as np


def holds(v, compare, eps, mode):
    mode = int(mode)
    if mode < 2:
        v, compare = abs(v - compare), eps
    elif mode in (6, 7, 12, 13):
        v = abs(v)
    elif mode in (8, 9):
        return np.isinf(v) if mode == 8 else np.isnan(v)
    lt, le, gt, ge = np.less, np.less_equal, np.greater, np.greater_equal
    return (le, gt, lt, gt, le, ge, lt, gt, None, None, np.equal, np.not_equal, ge, le)[mode](v, compare)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    axis = None if x.ndim == 0 or x.shape[1:] == (1,) else -1
    weights = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return weights / weights.sum(axis, keepdims=True)


def is_max(x):
    z = np.zeros(x.shape, x.dtype)
    if x.size:
        z.flat[x.argmax()] = 1
    return z


def rational(x):
    u = abs(2 * x / 3)
    return u, 1 + u + u**2 + 1.41645 * u**4


def ieee_remainder(x, y):
    return math.remainder(x, y) if math.isfinite(x) and y else math.nan


def relative_error(x, y):
    return np.where((x == 0) & (y == 0), 0, abs(x - y) / (abs(x) + abs(y)))


def each(function):
    return np.vectorize(function, otypes=[float])


L, A, C = 1.0507009873554805, 1.6732632423543772, 3.79297773665

# fmt: off
TRANSFORMS = {
    0: np.abs, 1: np.ceil, 2: np.cos, 3: np.exp, 4: np.floor, 5: np.log, 6: np.negative, 7: np.power,
    8: lambda x: np.sign(x) * np.floor(abs(x) + 0.5), 9: np.clip, 10: sigmoid, 11: np.sign, 12: np.sin,
    13: lambda x: np.log1p(np.exp(x)), 14: np.sqrt, 15: np.tanh, 16: np.arccos, 17: np.arcsin, 18: np.arctan,
    19: lambda x: np.clip(x, -1, 1), 20: lambda x: x / (1 + abs(x)), 21: lambda x: np.where(x >= 0, x, np.expm1(x)),
    22: lambda x: np.where(x >= 0, 1, np.exp(x)), 23: lambda x: np.cosh(x) ** -2, 24: lambda x: x * (1 - x),
    25: lambda x: (x >= -1) & (x <= 1), 26: np.ones_like, 27: np.copy,
    28: lambda x, k: np.where(x * k > C, C / k, np.where(x * k < -C, -C / k, x)),
    29: lambda x: sigmoid(x) * sigmoid(-x), 30: lambda x: (1 + abs(x)) ** -2,
    31: lambda x, a: np.where(x < 0, a * x, x), 32: lambda x, a: np.where(x >= 0, 1, a),
    33: lambda x, c: np.where(x < c, c, x), 34: np.greater, 35: lambda x: 1 - x, 38: softmax,
    39: lambda x: softmax(x) * (1 - softmax(x)), 40: lambda x: np.log(softmax(x)), 41: is_max,
    42: lambda x: x * (1 - x), 45: lambda x, c, s, eps, mode: np.where(holds(x, c, eps, mode), s, x),
    46: lambda x, s: np.where(np.isnan(x), s, x), 47: lambda x: np.where(x <= 0, 0.001, x), 49: lambda x: x**3,
    50: lambda x: 3 * x**2, 51: lambda x: np.clip(0.2 * x + 0.5, 0, 1), 52: lambda x: 0.2 * (abs(x) <= 2.5),
    53: lambda x: 1.7159 * np.sign(x) * (1 - 1 / rational(x)[1]),
    54: lambda x: 1.7159 * 2 / 3 * np.polyval([4 * 1.41645, 0, 2, 1], rational(x)[0]) / rational(x)[1] ** 2,
    55: lambda x, base: np.log(x) / np.log(base), 59: np.equal, 61: lambda x: np.maximum(0, np.tanh(x)),
    62: lambda x: np.where(x > 0, np.cosh(x) ** -2, 0), 63: np.sinh, 64: np.cosh, 65: np.tan,
    66: lambda x: np.cos(x) ** -2, 67: lambda x: np.where(x > 0, L * x, L * A * np.expm1(x)),
    68: lambda x: np.where(x > 0, L, L * A * np.exp(x)), 70: np.flip, 72: holds, 73: np.clip,
    74: lambda x: x * sigmoid(x), 75: lambda x: sigmoid(x) * (1 + x * sigmoid(-x)), 76: lambda x: 1 / np.sqrt(x),
    77: np.log1p, 78: each(math.erf), 79: np.isinf, 80: np.isnan, 81: np.isfinite, 82: np.arccosh,
    83: lambda x: 1 / (np.sqrt(x - 1) * np.sqrt(x + 1)), 84: np.arcsinh, 85: lambda x: (x**2 + 1) ** -0.5,
    86: np.cosh, 87: np.rint, 88: lambda x: np.log(sigmoid(x)), 89: lambda x: 1 / (1 + np.exp(x)),
    90: each(math.erfc), 91: np.expm1, 92: lambda x, p: p * x ** (p - 1), 93: np.arctanh, 94: lambda x: 1 / x,
    95: np.square, 96: lambda x, c: np.minimum(np.maximum(x, c), 6),
}
PAIRWISE = {
    0: np.add, 1: lambda x, y: y + np.zeros_like(x), 2: np.divide, 3: np.equal, 4: np.greater, 5: np.less,
    6: np.multiply, 7: np.power, 8: lambda x, y: y - x, 9: np.subtract, 10: lambda x, y: abs(x - y) <= 1e-5,
    11: np.greater_equal, 12: np.less_equal, 13: np.maximum, 14: np.minimum, 15: np.not_equal,
    16: lambda x, y: y + np.zeros_like(x), 17: lambda x, y, a: a * x + y, 18: lambda x, y: y / x,
    19: lambda x, y: np.trunc(x / y), 20: lambda x, y: np.floor(x / y), 21: np.mod, 22: lambda x, y: (x - y) ** 2,
    23: lambda x, y: y % x, 24: lambda x, y: np.where(y == 0, 0, x / y), 25: np.mod, 26: relative_error,
    27: lambda x, y, t: relative_error(x, y) > t,
    28: lambda x, y, t, gap: (relative_error(x, y) > t) & (abs(x - y) >= gap),
    45: lambda x, y, c, _, eps, mode: np.where(holds(y, c, eps, mode), y, x),
    46: lambda x, y, c, _, eps, mode: np.where(holds(x, c, eps, mode), y, x),
    56: lambda x, y, c: (x != c) & (y != c), 57: lambda x, y, c: (x != c) | (y != c),
    58: lambda x, y, c: (x != c) != (y != c), 59: each(ieee_remainder), 60: np.fmod,
    69: lambda x, y: np.arctan2(y, x), 92: lambda x, y: np.where(y == 0, 0, y * x ** (y - 1)),
    93: lambda x, y: np.exp(y) - x * y,
    94: lambda x, y: np.exp(y) - x * y + np.where(x > 1, x * np.log(x) - x + np.log(2 * np.pi * x) / 2, 0),
}
SCALAR = {
    num: PAIRWISE[shared] for num, shared in
    enumerate([0, 9, 6, 2, 18, 8, 13, 5, 4, 3, 12, 15, 14, 1, 25, 23, 11, 59, 60, 19, 20, 21, 22, 24])
}
BROADCAST = {
    **{num: PAIRWISE[shared] for num, shared in enumerate([0, 9, 6, 2, 18, 8, 1, 3, 4, 11, 5, 12, 15, 14, 13])},
    15: lambda x, y: np.where(abs(x) < abs(y), x, y), 16: lambda x, y: np.where(abs(x) > abs(y), x, y),
    **{num: PAIRWISE[shared] for num, shared in enumerate([22, 21, 20, 23, 24, 25, 19], start=17)},
}

# Reductions take one flat slice.
REDUCE = {
    0: lambda x: x.sum() / np.float64(x.size), 1: np.sum, 3: np.max, 4: np.min, 5: lambda x: abs(x).sum(),
    6: np.linalg.norm, 7: lambda x: abs(x).max(), 8: np.prod, 9: lambda x, *_: np.std(x, ddof=1),
    10: lambda x, *_: np.var(x, ddof=1), 11: lambda x: abs(x).sum(), 12: lambda *given: holds(*given).sum(),
    13: lambda x: abs(x).max(), 14: lambda x: abs(x).min(), 15: lambda x: abs(x).sum() / np.float64(x.size),
    16: lambda x: -(x[x != 0] * np.log(x[x != 0])).sum(), 17: lambda x: np.log(REDUCE[16](x)),
    18: lambda x: REDUCE[16](x) / np.log(2), 19: lambda x: np.log(np.exp(x).sum()), 20: np.any, 21: np.all,
    22: np.count_nonzero, 23: np.linalg.norm, 24: lambda x, p: (abs(x) ** p).sum() ** (1 / p), 25: lambda x: x @ x,
    26: lambda x: (x == 0).sum(),
}
REDUCE3 = {
    0: lambda x, y: abs(x - y).sum(), 1: lambda x, y: np.linalg.norm(x - y),
    2: lambda x, y: x @ y / np.sqrt(x @ x) / np.sqrt(y @ y), 3: np.dot,
    4: lambda x, y, eps: (~(abs(x - y) <= eps * np.maximum(1, np.maximum(abs(x), abs(y))))).sum(),
    5: lambda x, y: 1 - REDUCE3[2](x, y), 6: lambda x, y: 1 - np.minimum(x, y).sum() / np.maximum(x, y).sum(),
    7: lambda x, y: (x != y).sum() / np.float64(x.size),
}
INDEX_REDUCE = {
    0: np.argmax, 1: np.argmin, 2: lambda x: abs(x).argmax(), 3: lambda x: abs(x).argmin(),
    4: lambda *given: min(np.flatnonzero(holds(*given)), default=-1),
    5: lambda *given: max(np.flatnonzero(holds(*given)), default=-1),
}
SUMMARY_STATS = {
    0: lambda x, corrected: np.var(x, ddof=corrected if x.size > 1 else 0),
    1: lambda x, corrected: np.sqrt(SUMMARY_STATS[0](x, corrected)),
}
EXTRA_ARGS = {
    "transform": {
        7: [3], 9: [-0.5, 1], 28: [2], 31: [0.25], 32: [0.25], 33: [0.3], 34: [0.3], 45: [0.3, 9, 1e-5, 3], 46: [7],
        55: [3], 59: [0], 72: [0.3, 1e-5, 2], 73: [-1, 0.6], 92: [3], 96: [0.3],
    },
    "pairwise": {
        17: [2.5], 27: [0.45], 28: [0.45, 0.6], 45: [0.3, 0, 1e-5, 3], 46: [0.3, 0, 1e-5, 2], 56: [0], 57: [0], 58: [0],
    },
    "reduce": {9: [0, 0], 10: [0, 0], 12: [0.3, 1e-5, 3], 24: [3]},
    "reduce3": {4: [0.3]},
    "index_reduce": {4: [0.8, 1e-5, 3], 5: [0.8, 1e-5, 3]},
    "summary_stats": {0: [1], 1: [0]},
}
# fmt: on

ELEMENTWISE = {"transform": TRANSFORMS, "pairwise": PAIRWISE, "scalar": SCALAR, "broadcast": BROADCAST}
REDUCTIONS = {"reduce": REDUCE, "reduce3": REDUCE3, "index_reduce": INDEX_REDUCE, "summary_stats": SUMMARY_STATS}


def keys_of(families):
    return [(family, num) for family, definitions in families.items() for num in definitions]


def extra_args(family, num):
    return EXTRA_ARGS.get(family, {}).get(num, [])
