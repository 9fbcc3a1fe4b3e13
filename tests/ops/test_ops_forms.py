"""ND4J's positional constructors, against the same ops made with keywords."""

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, extra_args, keys_of
from nd4jpy import ops

X = np.arange(1.0, 7.0).reshape(2, 3) / 8
Y = X[::-1] / 2


def graph():
    sd = nd.SameDiff()
    return sd, sd.var("v", X), sd.var("w", Y)


@pytest.mark.parametrize(("family", "num"), [key for key in keys_of(ELEMENTWISE) if key[0] != "broadcast"])
def test_every_transform_has_the_forms(family, num):
    cls, x, y = ops.by_num(family, num), nd.array(X), nd.array(Y) if family == "pairwise" else None
    settings = {"scalar": 2.0} if family == "scalar" else {"extra_args": extra_args(family, num)}
    expected = np.asarray(cls(x, y, **settings).exec())
    partial = 6 if cls.is_exec_special else 4
    for form, n in [((y, ...), 6), ((y, ..., partial), partial), *[((..., partial), partial)] * (y is None)]:
        z = nd.zeros((2, 3), expected.dtype)
        assert cls(x, *(z if value is ... else value for value in form), **settings).exec() is z
        np.testing.assert_array_equal(z.ravel(), [*expected.flat[:n], *[0] * (6 - n)])

    sd, v, w = graph()
    forms = [(w, True), (w, []), (w, None)] if y is not None else [(True,), ([],), (None,), ([2, 3], False, None)]
    named = cls(v, None if y is None else w, **settings)
    for form in forms:
        assert cls(sd, v, *form, **settings) == named
    assert cls(sd, **settings).same_diff is sd


def test_the_scalar_goes_where_java_has_it():
    sd, v, _ = graph()
    for rest in [(), (True,), (False, None), (False, []), ([],)]:
        assert ops.ScalarAdd(sd, v, 2, *rest) == ops.ScalarAdd(v, 2, *rest) == ops.ScalarAdd(v, scalar=2)
    z = np.zeros((2, 3))
    ops.ScalarAdd(X, None, z, 2, 3).exec()
    assert z.ravel().tolist() == [3.125, 3.25, 0, 0, 0, 0]


def test_extra_args_may_follow():
    (sd, v, w), x, z = graph(), nd.array(X), nd.zeros((2, 3))
    for made, named in [
        (ops.LeakyReLU(x, 0.5), ops.LeakyReLU(x, alpha=0.5)),
        (ops.SetRange(x, 0, 2), ops.SetRange(x, min=0, max=2)),
        (ops.Axpy(x, x, 2.0), ops.Axpy(x, x, alpha=2.0)),
        (ops.IsMax(x, 1), ops.IsMax(x, dimensions=[1])),
        (ops.LeakyReLU(sd, v, False, 0.5), ops.LeakyReLU(v, alpha=0.5)),
        (ops.LeakyReLU(sd, v, [0.5]), ops.LeakyReLU(v, alpha=0.5)),
        (ops.Pow(sd, v, False, 2.0), ops.Pow(v, pow=2.0)),
        (ops.Pow(sd, v, [2, 3], False, None, 2.0), ops.Pow(v, pow=2.0)),
        (ops.Axpy(sd, v, w, True, 2), ops.Axpy(v, w, alpha=2)),
        (ops.IsMax(sd, v, [1, 0]), ops.IsMax(v, dimensions=[0])),
        (ops.Reverse(sd, v, 0, 1), ops.Reverse(v, dimensions=[0, 1])),
    ]:
        assert made == named
    for made, named in [
        (ops.Pow(x, z, 2.0), ops.Pow(x, pow=2.0)),
        (ops.Pow(x, None, z, 4, 2.0), ops.Pow(x, pow=2.0, n=4)),
        (ops.Pow(x, x, z), ops.Pow(x, x)),
        (ops.LogX(x, z, 2.0, 4), ops.LogX(x, base=2.0, n=4)),
        (ops.IsMax(x, z, 6, 1), ops.IsMax(x, dimensions=[1])),
        (ops.CompareAndSet(x, x, z, nd.Conditions.less_than(0)), ops.CompareAndSet(x, x, compare=0, mode=2)),
        (ops.Clip(x, 0, 1, z, 4), ops.Clip(x, 0, 1, n=4)),
    ]:
        assert made == named and made.z is z


def test_what_can_be_y_still_is():
    sd, v, _ = graph()
    assert_close(ops.CopyOp(sd, v, [1.0, 2.0, 3.0]).z.eval({}), [[1, 2, 3]] * 2)
    assert_close(ops.CopyOp(sd, v, 2.0, False).z.eval({}), np.full((2, 3), 2))
    assert_close(ops.MulOp(sd, v, False).z.eval({}), 0 * X)
    assert_close(ops.CopyOp(X, 2).exec(), np.full((2, 3), 2))
    assert_close(ops.AddOp(X, 2, np.zeros((2, 3))).exec(), X + 2)


def test_copy_and_constant_in_a_graph():
    sd, v, w = graph()
    assert ops.CopyOp(sd, v, np.False_) == ops.CopyOp(v)
    assert ops.CopyOp(sd, v, w, True) == ops.CopyOp(v, w)
    assert ops.CopyOp(sd, v, [-1, 3], True, []) == ops.CopyOp(v, shape=[None, 3])
    assert ops.Constant(sd, v, [2, 3], True) == ops.Constant(v, shape=[2, 3])
    assert ops.Constant(sd).same_diff is ops.Permute(sd).same_diff is sd


@pytest.mark.parametrize("wrap", [np.array, nd.array])
def test_permute_into_a_result(wrap):
    cube = np.arange(24.0).reshape(2, 3, 4)
    for dims in [(2, 0, 1), ([2, 0, 1],), (nd.array([2, 0, 1]),)]:
        result = wrap(np.zeros((4, 2, 3)))
        ops.Permute(wrap(cube), result, *dims).exec()
        assert_close(result, cube.transpose(2, 0, 1))
        assert_close(ops.Permute(wrap(cube), None, *dims).exec(), result)
    assert ops.Permute(wrap(cube), wrap([1, 0, 2])).exec().shape == (3, 2, 4)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda x, sd, v: ops.Exp(x, x, x), TypeError, "takes x, but got 2"),
        (lambda x, sd, v: ops.AddOp(x, x, 6), TypeError, "takes x and y, but got 1"),
        (lambda x, sd, v: ops.Exp(x, x, 7), ValueError, "n of Exp is 7"),
        (lambda x, sd, v: ops.Exp(x, x, 2.0), TypeError, "no place for the argument 2.0"),
        (lambda x, sd, v: ops.Exp(x, x, 2, z=x), TypeError, "z both by position and by name"),
        (lambda x, sd, v: ops.Exp(x, x, 2, n=2), TypeError, "n both by position and by name"),
        (lambda x, sd, v: ops.LogX(x, x, 2, 6), TypeError, "cannot tell n from its extra args"),
        (lambda x, sd, v: ops.SetRange(x, x, 0, 1.0), TypeError, "cannot tell n from its extra args"),
        (lambda x, sd, v: ops.CopyOp(x, x, True), TypeError, "must be an array"),
        (lambda x, sd, v: ops.ScalarAdd(x, x, 6), TypeError, "the output is given as z="),
        (lambda x, sd, v: ops.BroadcastAddOp(x, x, x, 1), TypeError, "takes x and y"),
        (lambda x, sd, v: ops.IsMax(x, 1, dimensions=[0]), TypeError, "dimensions twice"),
        (lambda x, sd, v: ops.Permute(x, x.dup(), 1, 0), ValueError, "z has shape"),
        (lambda x, sd, v: ops.Permute(x, x, 0, 1, z=x), TypeError, "z both by position and by name"),
        (lambda x, sd, v: ops.Tanh(sd, v, [3, 2], False, None), ValueError, "expect shape"),
        (lambda x, sd, v: ops.CopyOp(sd, v, [3, 2], False, None), ValueError, "expect shape"),
        (lambda x, sd, v: ops.Tanh(sd, v, [1.0]), ValueError, "no extra args"),
        (lambda x, sd, v: ops.Tanh(sd, v, v, False), TypeError, "takes x, but got 2"),
        (lambda x, sd, v: ops.AddOp(sd, v, v, v), TypeError, "but got 3"),
    ],
)
def test_a_form_that_does_not_fit_is_refused(make, error, message):
    x, (sd, v, _) = nd.array(X), graph()
    with pytest.raises(error, match=message):
        make(x, sd, v).exec()
    assert_close(x, X)


def test_a_traced_value_takes_the_array_forms():
    assert_close(nd.grad(lambda x: ops.ScalarMultiplication(x, None, None, 6, 2.0).z.sum())(X), np.full((2, 3), 2))
