"""Gradients of ops on arrays: every setting against finite differences, and kinks and ties by example."""

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, REDUCTIONS, extra_args, keys_of
from nd4jpy import ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def check_gradient(cls, operands, settings):
    rng = np.random.default_rng(1)
    op = cls(*operands, **settings)
    weights = rng.normal(size=op.z.shape)
    narrow = cls(*map(np.float32, operands), **settings)
    narrow.exec()
    assert all(grad.dtype == np.float32 for grad in narrow.do_diff([nd.array(weights, np.float32)]))
    for place, grad in enumerate(op.diff([weights])):
        step = 1e-6 * rng.normal(size=operands[place].shape)
        moved = [[value + sign * step if i == place else value for i, value in enumerate(operands)] for sign in (1, -1)]
        high, low = (np.asarray(cls(*values, **settings).exec()) for values in moved)
        assert grad.shape == step.shape and np.isfinite(high).all()
        assert np.sum(np.asarray(grad) * step) == pytest.approx(np.sum(weights * (high - low)) / 2, rel=1e-5, abs=1e-14)


def uniform(*shapes, low=0.1, high=0.9):
    rng = np.random.default_rng(0)
    return [rng.uniform(low, high, shape) for shape in shapes]


@pytest.mark.parametrize(("family", "num"), keys_of(ELEMENTWISE))
def test_elementwise_gradients(family, num):
    shapes = {"pairwise": [(3, 1), (1, 4)], "broadcast": [(3, 4), (1, 3)]}.get(family, [(3, 4)])
    settings = {"scalar": {"scalar": 0.37}, "broadcast": {"dimensions": [0]}}.get(family, {})
    checked = 0
    for low, high in [(0.1, 0.9), (1.1, 7), (-7, 7)]:
        operands = uniform(*shapes, low=low, high=high)
        cls, given = ops.by_num(family, num), {**settings, "extra_args": extra_args(family, num)}
        if np.isfinite(cls(*operands, **given).exec()).all() and (low > 0 or "Pow" not in cls.__name__):
            check_gradient(cls, operands, given)
            checked += 1
    assert checked


@pytest.mark.parametrize("settings", [{}, {"dimensions": [1]}, {"dimensions": [0, 2], "keepdims": True}], ids=str)
@pytest.mark.parametrize(("family", "num"), [key for key in keys_of(REDUCTIONS) if key[0] != "index_reduce"])
def test_reduction_gradients(family, num, settings):
    operands = uniform(*[(2, 3, 4)] * (1 + (family == "reduce3")))
    check_gradient(ops.by_num(family, num), operands, {**settings, "extra_args": extra_args(family, num)})


@pytest.mark.parametrize("cls", ops.all_ops("reduce3"))
def test_gradients_for_all_pairs_and_for_one_slice(cls):
    check_gradient(cls, uniform((3, 4), (2, 4)), {"all_pairs": True})
    check_gradient(cls, uniform((4, 3, 2), (4, 5, 2)), {"all_pairs": True, "dimensions": [0, 2]})
    check_gradient(cls, uniform((3, 4), (3,)), {"dimensions": [0]})


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (ops.Abs([0.0]), [[1]]),
        (ops.RectifiedLinear([0.0]), [[0]]),
        (ops.Relu6([0.0, 6.0]), [[0, 0]]),
        (ops.LeakyReLU([0.0]), [[1]]),
        (ops.HardTanh([-1.0, 1.0]), [[1, 1]]),
        (ops.OldMax([1.0, 2.0], [1.0, 0.0]), [[0.5, 1], [0.5, 0]]),
        (ops.ScalarMin([1.0, 2.0], scalar=1), [[0.5, 0]]),
        (ops.FMax([np.nan], [1.0]), [[0], [1]]),
        (ops.Clip([0.0, 0.5, 1.0, 2.0], 0, 1), [[0.5, 1, 0.5, 0]]),
        (ops.Max([3.0, 1.0, 3.0]), [[0.5, 0, 0.5]]),
        (ops.NormMax([3.0, 1.0, -3.0]), [[0.5, 0, -0.5]]),
        (ops.NormP([3.0, 1.0, -4.0], p=np.inf), [[0, 0, -1]]),
        (ops.Prod([2.0, 0.0, 3.0]), [[0, 6, 0]]),
        (ops.Prod([0.0, 0.0, 3.0]), [[0, 0, 0]]),
        (ops.Pow([0.0, 0.0, 2.0], [0.0, 2.0, 0.0]), [[0, 0, 0], [0, 0, np.log(2)]]),
        (ops.Pow([0.0], pow=0), [[0]]),
        (ops.Pow([-3.0], pow=2), [[-6]]),
        (ops.Norm2([0.0, 0.0]), [[0, 0]]),
        (ops.EuclideanDistance([1.0], [1.0]), [[0], [0]]),
        (ops.StandardDeviation([1.0, 1.0]), [[0, 0]]),
        (ops.FloorModOp([1.0], [0.1]), [[1], [-9]]),
        (ops.SafeDivide([1.0], [0.0]), [[0], [0]]),
        (ops.LogAddExp([-np.inf, 2.0], [0.0, 2.0]), [[0, 0.5], [1, 0.5]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_kinks_and_ties(op, expected):
    found = [grad for grad in op.diff([np.ones(op.z.shape)]) if grad is not None]
    assert_close(found, expected)


def test_masks_and_indices_have_no_gradient_by_nature():
    x = np.array([1.0, 2.0])
    assert ops.Greater(x, x).diff([x]) == [None, None]
    assert ops.IMax(x).diff([1.0]) == ops.Cast(x, dtype=int).diff([x]) == ops.StopGradient(x).diff([x]) == [None]


def test_an_op_without_a_gradient_says_so_by_name():
    with pytest.raises(ops.NoGradientError, match="NextAfter"):
        ops.NextAfter([1.0], [2.0]).diff([[1.0]])


def test_a_rule_sees_the_result_of_an_op_that_has_not_run():
    assert_close(ops.Exp([0.0, 1.0]).do_diff([nd.array([2.0, 2.0])])[0], [2, 2 * np.e])


def test_an_input_that_was_overwritten_has_no_gradient_to_give():
    x = nd.array([1.0, 2.0])
    op = ops.Sqr(x, z=x)
    op.exec()
    with pytest.raises(ValueError, match="overwritten"):
        op.diff([x])
