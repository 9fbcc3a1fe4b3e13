"""nd.check."""

import dataclasses
import threading

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy._executioner import current_queue


@pytest.fixture
def x():
    return np.linspace(-1, 1, 100_000).reshape(500, 200)


def is_fused(array):
    """Lets a test's function differ on purpose."""
    return not current_queue().unfused_depth


def test_agreement_is_reported_with_the_largest_difference_and_both_times(x, stats):
    def f(a, *, scale):
        return {"curve": np.exp(a * scale), "total": (a * a).sum()}

    report = nd.check(f, x, scale=2)
    assert report and stats.passes == 1 and report.problems == ()
    fused, plain = nd.fuse(f)(x, scale=2), f(x, scale=2)
    assert report.largest_difference == max(np.abs(fused[key] - plain[key]).max() for key in plain)
    assert report.numpy_seconds > 0 and report.fused_seconds > 0
    assert str(report).startswith("agrees with NumPy: largest difference") and " ms, fused " in str(report)


def test_a_difference_is_located(x):
    def f(a):
        result = a * 2
        result[400, 7] += 0.25 * is_fused(a)
        return 1, result

    report = nd.check(f, x)
    assert not report and report.where == "result[1][400, 7]" and report.largest_difference == pytest.approx(0.25)
    assert "DIFFERS" in str(report) and "result[1][400, 7] is 1.45" in str(report)


@dataclasses.dataclass(slots=True)
class Fit:
    residual: object


DIFFERENCES = {
    "dtype": (lambda a: a.astype("f4" if is_fused(a) else "f8"), "result is float32 (500, 200), and in NumPy float64"),
    "shape": (lambda a: a[is_fused(a) :], "(499, 200)"),
    "type": (lambda a: [a] if is_fused(a) else (a,), "result is a list, and in NumPy a tuple"),
    "length": (lambda a: [a] * (1 + is_fused(a)), "only one run has result[1]"),
    "NaN": (lambda a: a * (np.nan if is_fused(a) else 1), "is nan"),
    "infinity": (lambda a: a + (np.inf if is_fused(a) else -np.inf), "is inf, and in NumPy -inf"),
    "large integer": (lambda a: np.int64(2**62 + is_fused(a)), "4611686018427387905"),
    "Python integer": (lambda a: 2**70 + is_fused(a), "other values"),
    "text": (lambda a: str(is_fused(a)), "'True', and in NumPy 'False'"),
    "attribute": (lambda a: Fit(a + is_fused(a)), "result.residual["),
    "mask": (lambda a: np.ma.array([1.0], mask=is_fused(a)), "result.mask[0]"),
    "argument": (lambda a: a.fill(is_fused(a)), "args[0][0, 0] is 1.0, and in NumPy 0.0"),
    "float32": (lambda a: a.astype("f4") + 1e-3 * is_fused(a), "result["),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_each_kind_of_difference_is_a_problem(name, x):
    function, words = DIFFERENCES[name]
    report = nd.check(function, x)
    assert not report and words in report.problems[0]


@pytest.mark.parametrize("function", [
    np.log, lambda a: 1 / (a * 0), lambda a: a.astype("f4").sum(0), lambda a: a[:0], lambda a: None, lambda a: a * 1j,
    lambda a: a > 0, lambda a: a.astype(str)[0], lambda a: a.astype(object)[0], lambda a: a.astype("m8[s]"),
    lambda a: a + np.random.rand(200), lambda a: lambda: a, lambda a: np.rec.fromarrays([a, a]), lambda a: a.T * 2,
])  # fmt: skip
def test_awkward_results_agree(function, x):
    assert nd.check(function, x)


def test_arguments_are_untouched_though_the_function_writes_to_them(x):
    def f(a, state, *, fit):
        a *= 2
        state["v"] += a
        state["steps"].append(1)
        fit.residual[:] = 0

    a, state, fit = x.copy(), {"v": nd.array(x), "steps": []}, Fit(x.copy())
    assert nd.check(f, a, state, fit=fit)
    assert (a == x).all() and (state["v"].numpy() == x).all() and state["steps"] == [] and (fit.residual == x).all()


def test_a_mapped_file_is_untouched(tmp_path):
    mapped = np.memmap(tmp_path / "data", "f8", "w+", shape=50_000)
    assert nd.check(lambda a: a.fill(3), mapped) and not mapped.any()


def test_copies_keep_their_strides_flags_and_shared_memory(x):
    def f(whole, part, again, frozen):
        seen.append((part.strides, whole is again, np.shares_memory(whole, part), frozen.flags.writeable))
        np.testing.assert_array_equal(np.asarray(part), x[::-2, 5::3])

    seen = []
    assert nd.check(f, x, x[::-2, 5::3], x, np.broadcast_to(1.0, 9))
    assert seen == [((-3200, 24), True, True, False)] * 2


def test_a_methods_object_is_copied_and_compared(x):
    class Model:
        def __init__(self):
            self.weights, self.lock, self.noise, self.xp = np.ones(200), threading.Lock(), np.random.default_rng(), np

        @nd.fuse
        def step(self, a, error=0):
            self.weights -= (a * self.noise.random(200)).mean(axis=0) + error * is_fused(a)

    model = Model()
    assert nd.check(model.step, x) and (model.weights == 1).all()
    assert nd.check(model.step, x, error=1).where.startswith("self.weights[")


def test_the_plain_run_fuses_nothing_even_in_nested_fused_functions(x):
    seen = []
    inner = nd.fuse(lambda a: seen.append(is_fused(a)))
    assert nd.check(nd.fuse(lambda a: inner(a)), x)
    inner(x)
    assert seen == [False, True, True]


def test_every_item_of_a_generator_is_compared(x):
    def f(a, error):
        for step in range(3):
            a[...] = error * (step == 1) * is_fused(a)
            yield a

    assert nd.check(f, x, 0) and nd.check(f, x, 1).where == "result[1][0, 0]"


def test_errors_are_passed_on(x):
    with pytest.raises(ValueError, match="broadcast"):
        nd.check(lambda a: a + a.T, x)
    assert nd.fuse(is_fused)(x)
    with pytest.raises(TypeError, match="needs a callable, not ndarray"):
        nd.check(x)
