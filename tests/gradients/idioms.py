"""Functions of one vector that were written for plain arrays, each in some idioms of NumPy or Python."""

import cmath
import collections
import copy
import dataclasses
import functools
import itertools
import json
import math
import numbers
import operator
import pickle
import statistics
import types

import numpy as np
import pytest

import nd4jpy as nd

scipy = pytest.importorskip("scipy")

X = np.array([0.7, -1.3, 0.4, 2.1, 1.6, -0.2])
TABLE = np.cos(np.arange(24.0)).reshape(4, 6)
SCRATCH = np.zeros(6)
IDIOMS = []


def idiom(function):
    IDIOMS.append(function)
    return function


@idiom
def converters(x):
    same = np.asarray(x, dtype=float)
    assert same is x and np.array(x) is not x
    return np.atleast_2d(x), np.ascontiguousarray(x[::2]), np.array(x, ndmin=3), np.float64(x[0]), np.require(x, "f8")


@idiom
def arrays_of_traced_values(x):
    a, b, c = x[:3]
    return np.array([[a, 1], [b * c, 2.5]]), np.asarray([x, x**2]), np.mean([a, b, 3]), np.dot([a, b], (c, a))


@idiom
def index_tricks(x):
    return np.r_[0.0, x, np.full(2, x[1])], np.c_[x, x**2], np.linspace(x[0], x[1], 4), np.append(x, x[0])


@idiom
def filled_zeros(x):
    out = np.zeros((3, 6))
    out[0] = x
    out[1, ::2] = x[:3] * x[3:]
    out[2] += out[0] * out[1]
    out.flat[1] = x[5]
    return out


@idiom
def views_taken_before_the_write(x):
    state = np.ones((2, 6))
    first, second, turned, flat = *state, state.T, state.ravel()
    first *= x
    second[1:] -= first[:-1]
    turned[0] += x[1]
    return flat * flat[::-1], state.sum(0), turned[::-2]


@idiom
def out_arguments(x):
    a, b = np.empty(6), np.empty(4)
    np.multiply(x, x, out=a)
    np.add(a, x, a)
    np.dot(TABLE, a, out=b)
    np.exp(x, where=TABLE[0] > 0, out=a)
    return a, b


@idiom
def writing_functions(x):
    a, b = np.zeros(4), np.zeros((3, 3))
    np.add.at(a, [0, 1, 1, 3, 3, 3], x)
    np.fill_diagonal(b, x[:3])
    np.copyto(b[0], x[3:])
    np.putmask(a, a > 1, x[:4])
    b[1].fill(x[0])
    return a, b


@idiom
def methods_of_plain_arrays(x):
    return TABLE.dot(x), TABLE.clip(x[1], x[0]), TABLE.__mul__(x), np.ndarray.dot(TABLE, x)


@idiom
def python_numbers(x):
    a, b, c, *_ = map(float, x)
    d = x[3].item()
    assert type(a) is type(d) is float
    return math.exp(a) * math.atan2(b, c) + math.hypot(a, b) ** d + math.fsum(x) + max(a, b) + abs(b) + math.log(d, 3)


@idiom
def complex_numbers(x):
    z = complex(x[0], x[1])
    w = np.exp(1j * x) / (z + 2)
    return abs(cmath.exp(z)), w.real * w.imag, np.angle(w), np.abs(w.conj() @ w**2)


@idiom
def type_checks(x):
    assert isinstance(x, np.ndarray) and type(x) is np.ndarray and not np.isscalar(x) and hasattr(x, "shape")
    assert isinstance(x[0], (float, np.floating)) and isinstance(x[0], numbers.Real) and np.isscalar(x[0])
    assert not isinstance(x[0], np.ndarray) and not hasattr(x, "toarray") and not callable(x)
    match np.exp(TABLE).sum() * x[0]:
        case float():
            return x**2
    return x


@functools.singledispatch
def dispatched(value):
    return 0.0


dispatched.register(np.ndarray, np.sin)
dispatched.register(float, lambda value: value**3)


@idiom
def single_dispatch(x):
    return dispatched(x), dispatched(x[0])


@idiom
def builtins(x):
    ordered = sorted(x)
    return sum(a * b for a, b in zip(x, ordered, strict=True)), min(x), max(x, key=abs), ordered, list(reversed(x))


@idiom
def standard_library(x):
    queue = collections.deque(x, maxlen=3)
    running = list(itertools.accumulate(x, operator.mul))
    return sum(queue), running, functools.reduce(operator.add, x), copy.deepcopy({"x": x})["x"], math.prod(x)


@idiom
def statistics_of_a_list(x):
    return statistics.mean(x), statistics.stdev([*x]), statistics.pvariance(x), statistics.median(x)


@idiom
def calls_that_lose_nothing(x):
    kept = np.zeros(6)
    kept[:] = x**2
    order, whole = np.argsort(kept), int(kept[3])
    print(kept, f"{x[0]:.2f}", str(x), repr(kept[1]), len(kept), np.isfinite(kept).all(), x.argmax())
    assert json.loads(json.dumps({"loss": x[0], "all": kept.tolist()}))["loss"] == x[0] and not x[0].is_integer()
    return kept[order] * whole, x[np.searchsorted(np.arange(3.0), kept[0])]


@idiom
def a_global_buffer(x):
    SCRATCH[:] = np.sin(x)
    return read_scratch()


def read_scratch():
    return SCRATCH * SCRATCH[::-1]


class Model:
    __slots__ = ("buffer", "history", "weights")

    def __init__(self):
        self.buffer, self.history = np.zeros(4), []

    @property
    def scale(self):
        return self.weights @ self.weights

    def __call__(self, x):
        self.weights = x
        self.buffer[:] = TABLE @ x
        self.history.append(self.buffer.copy())
        self.buffer /= self.scale
        return self.buffer + self.history[-1]


@idiom
def attributes(x):
    return Model()(x)


@dataclasses.dataclass(frozen=True)
class Vector:
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)


@idiom
def operators_of_the_users_class(x):
    return dataclasses.astuple(float(x[0]) * Vector(x[1], 2.0) + Vector(*x[2:4]))


@idiom
def generators(x):
    def states(y):
        while True:
            y = np.tanh(y) + x
            yield y

    return list(itertools.islice(states(np.zeros(6)), 3)), np.fromiter((v * v for v in x), float)


@idiom
def callbacks_of_numpy(x):
    return (
        np.apply_along_axis(lambda row: row @ row, 1, TABLE * x),
        np.piecewise(x, [x < 0], [lambda v: v**2, np.sin]),
        np.vectorize(lambda v: math.exp(v) if v > 0 else v)(x),
        np.fromfunction(lambda i, j: x[0] * i + j, (2, 3)),
    )


@idiom
def polynomials(x):
    return (
        np.polyval(x, TABLE[0]),
        np.polynomial.polynomial.polyval(TABLE[0], x),
        np.polynomial.chebyshev.chebval(0.3, x),
    )


@idiom
def a_loop_over_an_array_that_it_fills(x):
    a = np.ones(6)
    for place, value in enumerate(a[:-1]):
        a[place + 1] = value * x[place] + 1
    return a


@idiom
def swapped_buffers(x):
    old, new = np.zeros(6), np.zeros(6)
    for _ in range(4):
        new[1:-1] = 0.3 * (old[2:] + old[:-2]) + x[1:-1] * (1 + old[1:-1])
        old, new = new, old
    return old, new


@idiom
def masks(x):
    y = np.zeros_like(TABLE)
    y[TABLE > 0] = (TABLE * x)[TABLE > 0] ** 2
    y[y > 1] = x[0]
    x = x.copy()
    x[x < 0] *= x[3]
    return y, x


@idiom
def a_shape_that_is_set(x):
    y = x * 2
    part = y[2:]
    part.shape = (2, -1)
    part[1] *= x[0]
    return y, part.sum(0)


@idiom
def rarer_methods(x):
    y = x.astype(float, casting="safe")
    y.partition(2)
    y.setflags(write=False)
    return y[2], x.compress([1, 0, 1]), np.histogram2d(TABLE[0], TABLE[1], 2, weights=x)[0]


def filled(values):
    buffer = np.zeros(np.shape(values))
    buffer[...] = values
    return buffer


Pair = collections.namedtuple("Pair", "first second")


@idiom
def buffers_in_other_containers(x):
    recent, pair = collections.deque([filled(x), filled(x**2)]), Pair(filled(x), x)
    boxes = np.empty(2, object)
    boxes[0] = types.SimpleNamespace(state=filled(x))
    return np.mean(recent, axis=0), TABLE[0] * recent, np.stack(pair), boxes[0].state, np.array(recent[0], object)[1]


@idiom
def buffers_in_compiled_loops(x):
    frames = [filled(np.eye(2) + value) for value in x[:3]]
    return (
        list(itertools.accumulate(frames, np.matmul)),
        sum(itertools.chain.from_iterable(frames)),
        math.prod(frame for frame in frames),
        math.fsum(value**2 for value in x),
        sum(map(frames[0].__getitem__, range(2))),
        [place[0] * value for place, value in np.ndenumerate(frames[1])],
        np.apply_along_axis(lambda row: row @ x, 1, TABLE),
        np.vectorize(lambda value: value * frames[0][0, 0])(TABLE[0]),
    )


@idiom
def keys(x):
    cube = functools.cache(lambda value: value**3)
    own = {x[0]: x[1]}
    return {0.0: x[2], 1.0: x[3]}[np.floor(x[4])] * (np.sign(x[1]) in {1, -1}), cube(x[0]) + cube(x[0]), [*own.values()]


@idiom
def constants_that_compiled_code_writes(x):
    noise, order = np.zeros_like(x), np.zeros_like(x) + np.arange(6)
    np.random.default_rng(0).random(out=noise)
    np.random.default_rng(0).shuffle(order)
    return noise * x * order


@idiom
def a_solver_beside_an_unrelated_buffer(x):
    holder = types.SimpleNamespace(state=filled(x), level=2.0)
    return holder.state * scipy.optimize.brentq(lambda t: t * t - holder.level, 0, 2)


class Cell:
    def __init__(self, state):
        self.state, self.rate, self.rng = filled(state), 2.0, np.random.default_rng(0)

    def growth(self, t):
        return self.rate * t


@idiom
def objects_with_buffers_that_are_only_moved(x):
    cells = [Cell(x), Cell(x**2)]
    np.random.default_rng(1).shuffle(cells)
    first = np.array(cells).ravel()[0]
    area = scipy.integrate.quad(lambda t, cell: cell.growth(t), 0, 1, args=(first,))[0]
    steps = np.piecewise(TABLE[0], [TABLE[0] > 0], [first.growth])
    return copy.deepcopy(first).state * area * steps * operator.methodcaller("growth", 3)(first)


@idiom
def sets(x):
    tied, seen = [x[0], x[0] * 1, 0 * x[1]], set()
    for value in tied:
        seen.add(value)
    return x * len(seen) * len(set(tied)) * (tied[2] in {0.0, 1.0})


@idiom
def a_refusal_that_is_expected(x):
    try:
        pickle.dumps(x)
    except nd.LostGradientError:
        pass
    return x**2


@idiom
def exceptions(x):
    try:
        y = x**2
        y[0] = math.sqrt(x[1])
    except ValueError:
        y[1] = x[0]
    return y


@idiom
def objects_in_an_array(x):
    boxes = np.empty(2, object)
    boxes[0], boxes[1] = x[0] * x[1], x[2]
    return boxes[0] * boxes[1]
