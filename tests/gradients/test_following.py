"""Code that was written for plain arrays, differentiated as it stands."""

import array
import concurrent.futures
import dataclasses
import functools
import pickle
import statistics
import struct
import threading
import types

import numpy as np
import pytest
from finite_differences import check_gradients, weighted_loss
from idioms import IDIOMS, TABLE, Cell, Model, X

import nd4jpy as nd

scipy = pytest.importorskip("scipy")


def flattened(value):
    return [each for item in value for each in flattened(item)] if isinstance(value, (tuple, list)) else [value]


@pytest.mark.parametrize("function", IDIOMS, ids=lambda function: function.__name__)
def test_idiom(function, either_path):
    check_gradients(weighted_loss(lambda x: flattened(function(x))), [X])


def test_what_the_function_stored_is_real_afterwards():
    model, box, log = Model(), types.SimpleNamespace(), {}

    def f(x):
        global latest
        box.pair, log["first"], latest = (x[0], [x * 2]), float(x[1]), x + 1
        return model(x).sum()

    nd.grad(f)(X)
    stored = model.weights, model.buffer, model.history[0], box.pair[0], box.pair[1][0], log["first"], latest
    assert [*map(type, stored)] == [np.ndarray] * 3 + [np.float64, np.ndarray, float, np.ndarray]
    np.testing.assert_allclose(model.buffer, TABLE @ X / (X @ X))
    np.testing.assert_array_equal(latest, X + 1)


def test_a_buffer_is_a_constant_in_the_next_call():
    buffer = np.ones(6)

    def f(x):
        buffer[:] = buffer * x
        return buffer.sum()

    np.testing.assert_allclose([nd.grad(f)(X), nd.grad(f)(X)], [np.ones(6), X])


def test_a_dataclass_has_a_gradient_of_its_own_class():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Line:
        slopes: np.ndarray
        offset: float
        name: str = "line"

        def __post_init__(self):
            assert self.offset > 0

    gradient = nd.grad(lambda line: np.sum(line.slopes**2) / line.offset * len(line.name))(Line(X, 2))
    assert (type(gradient), gradient.name) == (Line, None)
    np.testing.assert_allclose([*gradient.slopes, gradient.offset], [*(4 * X), -(X @ X)])


def test_a_pandas_column_may_be_on_either_side():
    frame = pytest.importorskip("pandas").DataFrame(TABLE.T, columns=[*"abcd"])
    check_gradients(lambda p: ((frame["a"] * p[0] + p[1] * frame.b - frame["c"]) ** 2).mean(), [X])


def test_what_a_dataclass_derives_follows_its_fields():
    @dataclasses.dataclass
    class Disc:
        radius: float

        def __post_init__(self):
            self.area = 3 * self.radius**2

        @functools.cached_property
        def rim(self):
            return 6 * self.radius

    disc = Disc(2.0)
    assert disc.rim == 12 and vars(nd.grad(lambda disc: disc.area + disc.rim)(disc)) == {"radius": 18}


def test_a_dataclass_keeps_the_state_that_it_does_not_derive():
    @dataclasses.dataclass
    class Rod:
        angle: float
        in_degrees: bool = False

        def __post_init__(self):
            self.angle *= np.pi / 180 if self.in_degrees else 1
            self.state, self.noise, self.height = np.zeros(3), np.random.normal(), np.sin(self.angle)

    def f(rod):
        return rod.angle * rod.state.sum() + rod.height + rod.noise

    rod = Rod(2.0)
    rod.state = np.arange(3.0)
    value, gradient = nd.value_and_grad(f)(rod)
    assert (value, gradient.angle) == pytest.approx((f(rod), 3 + np.cos(2))) and nd.check_grad(f, rod)
    with pytest.raises(TypeError, match="Rod.height depends on the fields"):
        nd.grad(f)(Rod(60.0, True))


def test_a_cached_method_keeps_its_constants_and_no_traced_value():
    cell = Cell(X)
    noise, energy = functools.cache(lambda cell: cell.rng.normal()), functools.cache(lambda cell: cell.state @ X)

    def f(x):
        cell.state[:] = x
        return noise(cell) * energy(cell)

    np.testing.assert_allclose([nd.grad(f)(X), nd.grad(f)(X)], [noise(cell) * X] * 2)


def test_labelled_operands_give_their_librarys_value_or_are_refused():
    pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    frame, column, gaps = pd.DataFrame(TABLE), pd.Series(TABLE[0]), pd.Series(np.where(TABLE[0] > 0, 1, np.nan))
    check_gradients(lambda x: (frame @ x).std() + (frame * x).sum(axis=1).max() + (column * x)[2:].var(), [X])
    check_gradients(lambda x: (frame * x).std().max() + np.mean((frame - x) ** 2) + (column * x)[[0, 2]].sum(), [X])
    assert nd.value_and_grad(lambda x: (gaps * x).mean())(X)[0] == pytest.approx((gaps * X).mean())
    for ambiguous in (
        lambda x: (frame * x).cumsum().sum().sum(),
        lambda x: ((column * x)[1:] - column[:-1]).sum(),
        lambda x: (np.cumsum(column * x) * column[::-1]).sum(),
        lambda x: (x[0] * xr.DataArray(X, dims="a") * xr.DataArray(X, dims="b")).sum(),
    ):
        with pytest.raises(nd.LostGradientError, match="to_numpy"):
            nd.grad(ambiguous)(X)


def test_a_cache_never_stands_in_for_a_traced_value():
    memo = {}

    def f(x):
        return memo.setdefault(x, x**2)

    assert nd.grad(f)(3.0) == 6
    with pytest.raises(nd.LostGradientError, match="another key"):
        nd.grad(f)(3.0)


class Field:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __float__(self):
        return float(self.values[0, 0])


def in_a_pool(buffer):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return sum(pool.map(lambda row: buffer[row].sum(), range(2)))


@pytest.mark.parametrize(
    "call",
    [
        in_a_pool,
        lambda buffer: threading.Thread(target=buffer.sum).start(),
        lambda buffer: np.sum(Field(buffer)),
        lambda buffer: (np.ones(3) * Field(buffer)).sum(),
        lambda buffer: float(Field(buffer)),
        lambda buffer: eval("buffer[0, 0]"),
        lambda buffer: buffer.data[0, 0],
        lambda buffer: pickle.loads(pickle.dumps(Field(buffer))).values.sum(),
        lambda buffer: np.array([tuple(buffer[0])], "f8,f8,f8")["f0"].sum(),
        lambda buffer: nd.unfused(lambda: buffer.sum())(),
    ],
)
def test_code_that_is_not_followed_cannot_read_a_buffer(call):
    with pytest.raises(nd.LostGradientError, match=r"test_following\.py:\d+"):
        nd.grad(through_a_buffer(call))(X)


def swallowing(a):
    try:
        return array.array("d", a[0])[0]  # swallowing
    except TypeError:
        return 0.0


def through_a_buffer(call):
    def f(x):
        buffer = np.zeros((2, 3))
        buffer[:] = x.reshape(2, 3)
        return call(buffer)

    return f


@pytest.mark.parametrize(
    "wrap", [lambda call: lambda x: call(x.reshape(2, 3)), through_a_buffer], ids=["own", "buffer"]
)
@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda a: scipy.spatial.ConvexHull(a.T).volume, "ConvexHull"),
        (lambda a: scipy.ndimage.median_filter(a, 2).sum(), "median_filter"),
        (lambda a: scipy.spatial.cKDTree(a).data.sum(), "cKDTree"),
        (lambda a: np.random.default_rng(0).normal(a).sum(), "normal"),
        (lambda a: np.frombuffer(a).sum(), "frombuffer"),
        (lambda a: sum(memoryview(a[0])), "memoryview"),
        (lambda a: np.frombuffer(a.tobytes()).sum(), "tobytes"),
        (lambda a: a.view(np.int64).view(float).sum(), "view"),
        (lambda a: array.array("d", a[0])[0], "array"),
        (lambda a: struct.unpack("d", struct.pack("d", a[0, 0]))[0], "pack"),
        (lambda a: pickle.loads(pickle.dumps(a)).sum(), "dumps"),
        (lambda a: scipy.sparse.lil_array((2, 2)).setdiag(a[0, :2]), "setdiag"),
        (lambda a: scipy.optimize.brentq(lambda t: t - a[0, 0], -9, 9), "brentq"),
        (lambda a: swallowing(a), "swallowing"),
        (lambda a: statistics.harmonic_mean(abs(a[0])), "harmonic_mean"),
    ],
)
def test_compiled_code_is_refused_by_name_and_line(wrap, call, name):
    with pytest.raises(nd.LostGradientError, match=rf"(?s)test_following\.py:\d+: .*{name}.*nd\.custom_vjp"):
        nd.grad(wrap(call))(X)
