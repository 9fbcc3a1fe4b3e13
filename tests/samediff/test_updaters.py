"""Updaters and schedules against ND4J's formulas, worked out here one number at a time."""

import collections
import copy
import dataclasses
import math
import pickle
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nd4jpy as nd

ITERATION, EPOCH = nd.ScheduleType.ITERATION, nd.ScheduleType.EPOCH
GRADIENTS = np.array([[3.0, -1e-4, 0.0], [0.1, 2e-4, 0.0], [-0.2, 1e-5, 0.0], [0.01, -3.0, 0.0]])


def nesterovs(gradients, rates, momentum=0.9):
    v = 0
    for g, rate in zip(gradients, rates, strict=True):
        before, v = v, momentum * v - rate * g
        yield momentum * before - (1 + momentum) * v


def adagrad(gradients, rates, epsilon=1e-6):
    for t, rate in enumerate(rates):
        yield rate * gradients[t] / (math.sqrt(1e-6 + sum(gradients[: t + 1] ** 2)) + epsilon)


def decayed(values, decay):
    """The running mean of values, from zero, in closed form."""
    return sum((1 - decay) * decay**age * value for age, value in enumerate(values[::-1]))


def rmsprop(gradients, rates, rms_decay=0.95, epsilon=1e-8):
    for t, rate in enumerate(rates, 1):
        square = epsilon * rms_decay**t + decayed(gradients[:t] ** 2, rms_decay)
        yield rate * gradients[t - 1] / (math.sqrt(square) + epsilon)


def adadelta(gradients, rates, rho=0.95, epsilon=1e-6):
    squares = []
    for t, rate in enumerate(rates):
        ratio = (decayed(squares, rho) + epsilon) / (decayed(gradients[: t + 1] ** 2, rho) + epsilon)
        squares.append(gradients[t] ** 2 * ratio)
        yield rate * gradients[t] * math.sqrt(ratio)


def amsgrad(gradients, rates, beta1=0.9, beta2=0.999, epsilon=1e-8):
    for t, rate in enumerate(rates, 1):
        largest = max(decayed(gradients[: s + 1] ** 2, beta2) for s in range(t))
        alpha = rate * math.sqrt(1 - beta2**t) / (1 - beta1**t)
        yield alpha * decayed(gradients[:t], beta1) / (math.sqrt(largest) + epsilon)


def nadam(gradients, rates, beta1=0.9, beta2=0.999, epsilon=1e-8):
    for t, rate in enumerate(rates, 1):
        ahead = decayed([*gradients[:t], gradients[t - 1]], beta1) / (1 - beta1**t)
        yield rate * ahead / (math.sqrt(decayed(gradients[:t] ** 2, beta2)) + epsilon)


def adamax(gradients, rates, beta1=0.9, beta2=0.999):
    for t, rate in enumerate(rates, 1):
        peak = max(beta2**age * abs(g) for age, g in enumerate(gradients[:t][::-1]))
        yield rate / (1 - beta1**t) * decayed(gradients[:t], beta1) / (peak + 1e-32)


def adam(gradients, rates, beta1=0.9, beta2=0.999, epsilon=1e-8):
    for t, rate in enumerate(rates, 1):
        size = math.sqrt(decayed(gradients[:t] ** 2, beta2) / (1 - beta2**t))
        yield rate * decayed(gradients[:t], beta1) / (1 - beta1**t) / (size + epsilon)


def plain(gradients, rates):
    return gradients * rates


BETAS = {"beta1": 0.7, "beta2": 0.5}
# Each updater with its reference, its default learning rate and some other settings.
RULES = {
    nd.Sgd: (plain, 0.01, {}),
    nd.NoOp: (plain, 1, {}),
    nd.Nesterovs: (nesterovs, 0.1, {"momentum": 0.6}),
    nd.AdaGrad: (adagrad, 0.1, {"epsilon": 1e-3}),
    nd.RmsProp: (rmsprop, 0.1, {"rms_decay": 0.6, "epsilon": 1e-3}),
    nd.AdaDelta: (adadelta, 1, {"rho": 0.6, "epsilon": 1e-3}),
    nd.Adam: (adam, 1e-3, {**BETAS, "epsilon": 1e-3}),
    nd.AMSGrad: (amsgrad, 1e-3, {**BETAS, "epsilon": 1e-3}),
    nd.Nadam: (nadam, 1e-3, {**BETAS, "epsilon": 1e-3}),
    nd.AdaMax: (adamax, 1e-3, BETAS),
}
every_updater = pytest.mark.parametrize("cls", RULES, ids=lambda cls: cls.__name__)


@every_updater
@pytest.mark.parametrize("scheduled", [False, True])
@pytest.mark.parametrize("wrap", [np.array, nd.array, list], ids=["ndarray", "NDArray", "scalars"])
def test_the_steps_follow_the_formula(cls, scheduled, wrap, engine):
    rule, rate, settings = RULES[cls]
    if scheduled:
        updater = cls(learning_rate=nd.ExponentialSchedule(ITERATION, 0.4, 0.5), **settings)
        rates = [0.4, 0.2, 0.1, 0.05]
    else:
        updater, rates, settings = cls(), [rate] * 4, {}
    expected = -np.cumsum([list(rule(column, rates, **settings)) for column in GRADIENTS.T], axis=1).T
    weights = wrap(np.zeros(3))
    for gradient, after in zip(GRADIENTS, expected, strict=True):
        updater.update(weights, wrap(gradient))
        assert_allclose(np.asarray(weights), after, rtol=1e-11)
    assert updater.iteration == 4


@every_updater
def test_a_scheduled_update_is_one_pass_in_place(cls, stats):
    updater = cls(learning_rate=nd.InverseSchedule(ITERATION, 0.1, 1, 1), weight_decay=0.1)
    weight, gradient = nd.ones(5000, np.float32), nd.ones(5000, np.float32)
    for _ in range(2):
        stats.reset()
        updater.update({"layer": [weight]}, {"layer": [gradient]})
        nd.get_executioner().flush_queue()
    assert (stats.passes, stats.buffers_allocated, stats.fallbacks) == (1, 0, 0)
    assert weight.dtype == np.float32 and weight[0] < 1


@every_updater
def test_a_pickled_updater_carries_on(cls):
    updater = cls(learning_rate=nd.RampSchedule(nd.MapSchedule(EPOCH, {0: 0.1, 2: 0.3}), 5))
    weights, gradients = {"a": [np.ones(2), 1.0]}, {"a": [np.array([1.0, -2.0]), 3.0]}
    updater.update(weights, gradients)
    updater.epoch = 2
    twin, copied = pickle.loads(pickle.dumps(updater)), copy.deepcopy(weights)
    updater.update(weights, gradients)
    twin.update(copied, gradients)
    np.testing.assert_equal(copied, weights)
    assert (twin.iteration, twin.epoch) == (2, 2)


def test_an_older_pickle_finds_its_iteration():
    updater = nd.Adam()
    for _ in range(3):
        updater.update({"w": np.ones(2)}, {"w": np.ones(2)})
    del updater.iteration
    assert pickle.loads(pickle.dumps(updater)).iteration == 3


def test_the_momentum_of_nesterovs_may_be_a_schedule():
    updater, weights = nd.Nesterovs(1.0, nd.MapSchedule(ITERATION, {0: 0, 1: 0.5, 2: 1.5})), [0.0]
    for expected in (-1, -2.75):
        updater.update(weights, [1.0])
        assert weights == [expected]
    with pytest.raises(ValueError, match="momentum at iteration 2"):
        updater.update(weights, [1.0])
    assert weights == [-2.75] and updater.iteration == 2


def test_weight_decay_follows_the_schedule():
    updater, weights = nd.Sgd(nd.StepSchedule(EPOCH, 0.5, 0.5, 1), weight_decay=1), [8.0]
    for updater.epoch, expected in ((0, 4), (0, 2), (1, 1.5)):
        updater.update(weights, [0.0])
        assert weights == [expected]


Point = collections.namedtuple("Point", "w b")


@dataclasses.dataclass
class Layer:
    w: object
    b: object


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenLayer:
    w: object
    b: object


@pytest.mark.parametrize("container", [Point, Layer, FrozenLayer])
@pytest.mark.parametrize("scalar", [1, 1.0, np.float32(1), np.float64(1)], ids=lambda value: type(value).__name__)
def test_a_scalar_is_replaced_in_the_nearest_container_that_can_change(container, scalar):
    array = np.ones(2)
    layer = container(array, scalar)
    weights = {"layers": (layer, None), "frozen": 5.0}
    nd.Sgd(0.25).update(weights, {"layers": (container(np.ones(2), 2.0), None)})
    after = weights["layers"][0]
    assert after.w is array and array.tolist() == [0.75] * 2 and weights["frozen"] == 5
    assert after.b == 0.5 and type(after.b) is (float if type(scalar) is int else type(scalar))
    assert type(after) is container and (after is layer) == (container is Layer)


@pytest.mark.parametrize("wrap", [np.array, nd.array])
@pytest.mark.parametrize("fused", [False, True])
def test_what_grad_gives_can_be_applied(wrap, fused):
    def loss(p):
        return np.sum(p["layer"].w ** 2) + p["layer"].b ** 2 + p["rest"][0] ** 2 + p["rest"][1] ** 2

    def step(weights):
        updater.update(weights, nd.grad(loss)(weights))

    updater = nd.Sgd(0.125, 0.5)
    weights = {"layer": Point(wrap([1.0, 2.0]), 4.0), "rest": [wrap(8.0), wrap([7.0, 9.0]).sum()]}
    for _ in range(2):
        (nd.fuse(step) if fused else step)(weights)
    found = [*weights["layer"].w.tolist(), weights["layer"].b, *map(float, weights["rest"])]
    assert found == [0.4375 * start for start in (1, 2, 4, 8, 16)]


def test_weights_in_different_places_have_their_own_moments():
    weights = {"a": {"w": 0.0}, ("a", "w"): 0.0, "w": 0.0}
    nd.Sgd(1.0, 0.5).update(weights, {"a": {"w": 1.0}, ("a", "w"): 2.0, "w": 3.0})
    assert weights == {"a": {"w": -1}, ("a", "w"): -2, "w": -3}


@every_updater
def test_weights_and_gradients_may_be_different_kinds_of_array(cls):
    array = np.ones(3)
    weights = [np.ones(3), array, nd.ones(3), 1.0]
    cls().update(weights, [np.full(3, 2.0), nd.array([2.0] * 3), [2.0] * 3, nd.ones(2).sum()])
    assert weights[1] is array and weights[0][0] < 1
    assert_allclose(np.hstack(weights), weights[0][0])


def test_a_traced_scalar_is_replaced_too():
    def after_a_step(w, container):
        weights = container([w])
        nd.Sgd(0.125).update(weights, [2 * w])
        return weights[0]

    assert nd.grad(after_a_step)(1.0, list) == 0.75
    with pytest.raises(TypeError, match="scalar in no container"):
        nd.grad(after_a_step)(1.0, tuple)


def test_fit_advances_a_schedule_by_epoch():
    sd = nd.SameDiff()
    w = sd.var("w", np.zeros(1))
    loss = (w * sd.placeholder("x", (None, 1))).sum()
    updater = nd.Sgd(nd.ExponentialSchedule(EPOCH, 1, 0.5))
    sd.fit({"x": np.ones((2, 1))}, updater, loss=loss, epochs=3, batch_size=1)
    assert (np.asarray(w.value).item(), updater.iteration, updater.epoch) == (-3.5, 6, 3)


@pytest.mark.parametrize(
    ("weight", "gradient", "error", "message"),
    [
        (1.0, 1.0, TypeError, "at 1 is a scalar in no container that can be changed"),
        (FrozenLayer(None, 1.0), Layer(None, 1.0), TypeError, "at 1 / 'b' is a scalar"),
        ([types.MappingProxyType({"b": 1.0})], [{"b": 1.0}], TypeError, "is a scalar"),
        ({"w": 1.0}, {"v": 1.0}, KeyError, "gradient for 1 / 'v' but no weight"),
        ([1.0, 2.0], [1.0], ValueError, "2 weights, but 1 gradients"),
        ([1.0, 2.0], np.ones(2), TypeError, "weights are a list"),
        ({0: 1.0}, [1.0], TypeError, "weights are a dict"),
        (np.ones(2), np.ones(3), ValueError, "differ in shape"),
        (np.ones(2, int), np.ones(2), TypeError, "floating-point numbers, not int64"),
        (None, 1.0, TypeError, "not NoneType"),
        (np.ones(()), {"w": 1.0}, TypeError, "the gradient at 1"),
        (np.ones(2), np.ones(2) * 1j, TypeError, "is real"),
        (np.broadcast_to(1.0, 2), np.ones(2), ValueError, "read-only"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(weight, gradient, error, message):
    updater, first = nd.Adam(0.5), np.ones(2)
    with pytest.raises(error, match=message):
        updater.update((first, weight), (np.ones(2), gradient))
    assert first.tolist() == [1, 1] and updater.iteration == 0


@pytest.mark.parametrize(
    ("cls", "arguments", "expected"),
    [
        (nd.ExponentialSchedule, (8, 0.5), [8, 4, 2, 1]),
        (nd.InverseSchedule, (36, 1, 2), [36, 9, 4, 2.25]),
        (nd.PolySchedule, (1, 2, 2), [1, 2.25, 0, 0]),
        (nd.SigmoidSchedule, (4, -math.log(3), 1), [3, 2, 1, 0.4]),
        (nd.SigmoidSchedule, (4, -1000, 1), [4, 2, 0, 0]),
        (nd.StepSchedule, (8, 0.5, 2), [8, 8, 4, 4, 2]),
        (nd.MapSchedule, ({3: 1, 0: 5, 1: 2},), [5, 2, 2, 1, 1]),
        (nd.CycleSchedule, (2, 6, 7, 3, 0.5), [2, 4, 6, 4, 2, 1, 0.5, 2, 4]),
        (nd.CycleSchedule, (10, 5), [1, 5.5, 10, 5.5, 1, 1]),
        (nd.CycleSchedule, (2, 6, 7, 2, 0.5), [2, 4, 6, 4, 4, 2, 1, 2]),
    ],
)
def test_a_schedule_counts_iterations_or_epochs(cls, arguments, expected):
    counts = range(len(expected))
    assert_allclose([cls(ITERATION, *arguments).value_at(i, 99) for i in counts], expected)
    assert_allclose([cls(EPOCH, *arguments).value_at(99, i) for i in counts], expected)


def test_a_ramp_scales_another_schedule():
    ramp = nd.RampSchedule(nd.FixedSchedule(8), 4)
    assert [ramp.value_at(i, 7) for i in range(6)] == [2, 4, 6, 8, 8, 8]


def test_the_short_form_of_a_cycle_can_be_named():
    full = nd.CycleSchedule(EPOCH, 1, 10, 25, 3, 0.1)
    assert nd.CycleSchedule(EPOCH, 10, 25) == nd.CycleSchedule(EPOCH, 10, cycle_length=25) == full
    assert nd.CycleSchedule(EPOCH, max_learning_rate=10, cycle_length=25) == full


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: nd.ExponentialSchedule(0.1, 0.5, 2), ValueError, "takes ScheduleType.ITERATION or"),
        (lambda: nd.ExponentialSchedule(EPOCH, -1, 0.5), ValueError, "initial_value to be at least 0"),
        (lambda: nd.InverseSchedule(EPOCH, 1, 1, math.nan), ValueError, "finite power"),
        (lambda: nd.PolySchedule(EPOCH, 1, 1, 2.5), TypeError, "max_iter of PolySchedule must be an integer"),
        (lambda: nd.StepSchedule(EPOCH, 1, 1, 0), ValueError, "step above 0"),
        (lambda: nd.MapSchedule(EPOCH, {1: 0.1}), ValueError, "start at 0"),
        (lambda: nd.MapSchedule(EPOCH, {0: "fast"}), TypeError, "integers to numbers"),
        (lambda: nd.CycleSchedule(EPOCH, 2, 1, 10), ValueError, "at most the maximum"),
        (lambda: nd.CycleSchedule(EPOCH, 1, 2, 10, 9), ValueError, "two steps"),
        (lambda: nd.CycleSchedule(EPOCH, 1), TypeError, "needs max_learning_rate and cycle_length"),
        (lambda: nd.RampSchedule(0.1, 5), TypeError, "needs a schedule"),
        (lambda: nd.AdaDelta(nd.FixedSchedule(1)), TypeError, "learning_rate="),
        (lambda: nd.RmsProp(rms_decay=1), ValueError, "rms_decay"),
        (lambda: nd.Sgd(nd.FixedSchedule(-1)).update([1.0], [1.0]), ValueError, "learning_rate at iteration 0"),
    ],
)
def test_a_bad_setting_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
