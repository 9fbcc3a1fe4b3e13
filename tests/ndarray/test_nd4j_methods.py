"""INDArray's methods against NumPy: run at once, queued, and cut into tiny tiles."""

import math
import operator

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import Conditions

A = np.array([[1.0, -2.0, 3.0], [-4.0, 5.0, 0.5]])
B = np.array([[2.0, -2.0, 1.0], [3.0, 7.0, 0.500001]])
CUBE = np.arange(24.0).reshape(2, 3, 4)
ARITHMETIC = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "rsub": lambda x, y: y - x,
    "rdiv": lambda x, y: y / x,
}
PAIRWISE = ARITHMETIC | {
    "fmod": np.fmod,
    "remainder": np.vectorize(math.remainder),
    "eq": operator.eq,
    "neq": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "eps": lambda x, y: abs(x - y) <= 1e-5,
}


@pytest.fixture(autouse=True, params=[None, "engine", "tiny_tiles"])
def route(request):
    if request.param:
        request.getfixturevalue(request.param)


def check(array, expected):
    assert isinstance(array, nd.NDArray)
    np.testing.assert_allclose(array.numpy(), np.asarray(expected), rtol=1e-6, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", PAIRWISE)
@pytest.mark.parametrize("other", [2, B.astype(np.float32), B[0].astype(np.float32)], ids=["number", "array", "row"])
def test_pairwise_methods(name, other):
    values = A.astype(np.float32)
    expected = PAIRWISE[name](values, other).astype(np.float32)
    a, result = nd.array(values), nd.zeros((2, 3), np.float32)
    check(getattr(a, name)(other), expected)
    assert getattr(a, name)(other, result) is result
    check(result, expected)
    check(a, values)
    assert getattr(a, name + "i")(other) is a
    check(a, expected)


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize(("role", "vector"), [("row", B[:1]), ("column", B[:, :1])])
def test_vector_methods(name, role, vector):
    expected = ARITHMETIC[name](A, vector)
    for form in (vector, vector.ravel().tolist(), nd.array(vector.T)):
        a = nd.array(A)
        check(getattr(a, f"{name}_{role}_vector")(form), expected)
        assert getattr(a, f"{name}i_{role}_vector")(form) is a
        check(a, expected)


def test_a_chain_of_methods_is_one_pass(stats):
    a = nd.array(A)
    stats.reset()
    check(a.mul(2).addi(1).rsub(3).gt(0).muli(a).norm1(1), (np.abs(A) * (3 - (A * 2 + 1) > 0)).sum(1))
    assert (stats.passes, stats.fallbacks) == (1, 0)


def test_negation_and_products():
    a = nd.array(A)
    check(a.neg(), -A)
    check(a.mmul(B.T), A @ B.T)
    assert a.negi().mmuli(B.T @ B) is a
    check(a, -A @ (B.T @ B))


def test_layout():
    a = nd.array(CUBE)
    assert (a.rank, a.length, a.slices, a.stride, a.ordering, a.element_wise_stride) == (3, 24, 2, (12, 4, 1), "c", 1)
    assert (a.T.ordering, a.T.element_wise_stride, a.dup("f").stride) == ("f", 1, (1, 2, 6))
    assert (a[..., ::2].element_wise_stride, a[:, :2].element_wise_stride) == (2, -1)
    assert (a.is_view, a.offset, a[1, 1:].is_view, a[1, 1:].offset) == (False, 0, True, 16)
    assert (a[0].rows, a[0].columns, a[0, 0].rows, a[0, 0].columns) == (3, 4, 1, 4)
    assert not hasattr(a, "columns")


@pytest.mark.parametrize(
    ("shape", "kinds"),
    [
        ((), "scalar"),
        ((1, 1), "scalar square"),
        ((3,), "vector row_vector"),
        ((1, 3), "vector row_vector"),
        ((3, 1), "vector column_vector"),
        ((2, 3), "matrix"),
        ((2, 2), "matrix square"),
        ((1, 1, 1), ""),
    ],
)
def test_kinds_of_shape(shape, kinds):
    names = "scalar vector row_vector column_vector matrix square".split()
    assert [name for name in names if getattr(nd.zeros(shape), f"is_{name}")] == kinds.split()


def test_views_and_copies():
    a = nd.array(CUBE)
    check(a.swap_axes(0, 2), CUBE.T)
    check(a.slice(1, -1), CUBE[..., 1])
    check(a.tensor_along_dimension(2, 2, 0), CUBE[:, 2])
    check(a.vector_along_dimension(5, 1), CUBE[1, :, 1])
    check(a.tensor_along_dimension(-1, [1]), CUBE[1, :, 3])
    check(a[0].repmat(2, 1), np.tile(CUBE[0], (2, 1)))
    check(a[0, 0].broadcast(2, 4).addi(1), [[1.0, 2, 3, 4]] * 2)
    a.dup().assign(0)
    check(a, CUBE)
    a.tensor_along_dimension(1, 1, 2).assign(0)
    assert a.sum_number() == CUBE[0].sum()
    assert a.tensors_along_dimension(1) == 8


def test_rearranging_in_place_moves_no_data():
    a = nd.array(CUBE)
    before, pending = a[...], a + 1
    assert a.permutei(1, 0, 2).transposei() is a
    check(a, CUBE.transpose(2, 0, 1))
    check(pending, CUBE + 1)
    a[3, 0, 1] = -1
    assert before.get_double(0, 1, 3) == -1


def test_reading_elements():
    a = nd.array(A, order="F")
    assert (a.get_double(1, 0), a.get_double(4), a.get_double([0, -1]), a.get_int(-1)) == (-4, 5, 3, 0)
    assert nd.scalar(0.1).get_float() == float(np.float32(0.1)) != 0.1
    check(a.get_scalar(1), -2.0)
    check(a.get(slice(None), 1), A[:, 1])
    check(a.get_rows(1, 1, 0), A[[1, 1, 0]])
    check(a.get_columns([2, 0]), A[:, [2, 0]])
    assert a.to_double_matrix() == A.tolist()
    assert a.get_row(1).to_int_vector() == [-4, 5, 0]
    assert a[:, 2:].to_double_vector() == a.get_column(2).to_float_vector() == [3, 0.5]


def test_writing_elements():
    a = nd.zeros((3, 2))
    a.put_row(0, [[1, 2]]).put_column(1, nd.array([3, 4, 5])).put_scalar(1, 0, 6).put_scalar(3, 7).put_slice(2, [8, 9])
    a.get_row(0).muli(2)
    a.get_scalar(0).assign(99)
    assert a.tolist() == [[2, 6], [6, 7], [8, 9]]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (Conditions.eps_equals(2, eps=1), [2, 3]),
        (Conditions.eps_not_equals(2), [0, 1, 3, 4]),
        (Conditions.less_than(2), [0, 1]),
        (Conditions.greater_than(2), [3, 4]),
        (Conditions.less_than_or_equal(2), [0, 1, 2]),
        (Conditions.greater_than_or_equal(2), [2, 3, 4]),
        (Conditions.abs_less_than(2), [1]),
        (Conditions.abs_greater_than(2), [3, 4]),
        (Conditions.is_infinite(), [4]),
        (Conditions.is_nan(), [5]),
        (Conditions.equals(2), [2]),
        (Conditions.not_equals(2), [0, 1, 3, 4, 5]),
        (Conditions.abs_greater_than_or_equal(2), [0, 2, 3, 4]),
        (Conditions.abs_less_than_or_equal(2), [0, 1, 2]),
        (lambda v: v * v == 4, [0, 2]),
    ],
)
def test_conditions(condition, holds):
    check(nd.array([-2, 0, 2, 3, np.inf, np.nan]).cond(condition), np.isin(range(6), holds).astype(float))


def test_conditions_against_an_array():
    a = nd.array(A)
    check(a.match(B, Conditions.less_than()), (A < B).astype(float))
    check(a.get_where(0, np.greater), A[A > 0])
    check(a.put_where(B, 9, Conditions.equals()), np.where(A == B, 9, A))
    check(a, A)
    assert a.replace_where(B, Conditions.less_than(0)) is a
    check(a, np.where(A < 0, B, A))


def test_equals_with_eps():
    a = nd.array([1e6, 0, np.inf])
    assert a.equals_with_eps([1e6 + 5, 1e-6, np.inf])
    assert not a.equals_with_eps([1e6 + 5, 0, np.inf], 1e-7)
    assert not a.equals_with_eps([1e6, 0, 1e300])
    assert not a.equals_with_eps(a[None])
    assert not nd.array([np.nan]).equals_with_eps([np.nan])


def entropy(x, axis):
    return -np.sum(x * np.log(x + (x == 0)), axis)


REDUCTIONS = {
    "amax": (A, lambda x, axis: np.abs(x).max(axis)),
    "amin": (A, lambda x, axis: np.abs(x).min(axis)),
    "amean": (A, lambda x, axis: np.abs(x).mean(axis)),
    "norm1": (A, lambda x, axis: np.abs(x).sum(axis)),
    "norm2": (A, lambda x, axis: np.sqrt((x * x).sum(axis))),
    "normmax": (-A, lambda x, axis: np.abs(x).max(axis)),
    "median": (A, np.median),
    "entropy": (CUBE[0] / 20, entropy),
    "shannon_entropy": (CUBE[0] / 20, lambda x, axis: entropy(x, axis) / np.log(2)),
    "log_entropy": (CUBE[0] / 20, lambda x, axis: np.log(entropy(x, axis))),
}


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_reductions(name, dtype):
    values, reference = REDUCTIONS[name]
    a = nd.array(values, dtype)
    for dimensions, axis in [((), None), ((0,), 0), (([-1],), 1), ((0, 1), None)]:
        check(getattr(a, name)(*dimensions), reference(values, axis).astype(dtype))
    number = getattr(a, f"{name}_number")()
    assert type(number) is float and number == pytest.approx(reference(values, None))


def test_numbers_and_distances():
    a = nd.array(A)
    assert [a.sum_number(), a.prod_number(), a.max_number(), a.min_number()] == [3.5, 60, 5, -4]
    assert [a.mean_number(), a.var_number(), a.std_number(False)] == pytest.approx([A.mean(), A.var(ddof=1), A.std()])
    assert nd.scalar(3).var_number() == 0
    assert a.percentile_number(25) == np.percentile(A, 25)
    check(a.percentile(75, 1), np.percentile(A, 75, 1))
    gap = (A - B).ravel()
    expected = [np.abs(gap).sum(), np.linalg.norm(gap), gap @ gap]
    assert [a.distance1(B), a.distance2(B), a.squared_distance(B)] == pytest.approx(expected)
    assert nd.array([1.0, 2.0]).distance1([[2], [4]]) == 3


def test_small_types_do_not_overflow():
    assert nd.array([-128, 0], np.int8).norm2_number() == 128
    assert nd.array([1], np.uint8).distance1(np.uint8([3])) == 2
    check(nd.array([300, 400], np.float16).norm2(), np.float16(500))


def test_norms_and_distances_do_not_overflow():
    a = nd.array([3e200, -4e200])
    assert a.norm2_number() == a.distance2(nd.zeros(2)) == pytest.approx(5e200)


@pytest.mark.parametrize("name", ["amax", "amin", "amean", "norm1", "norm2", "normmax", "entropy", "arg_max"])
def test_reductions_run_on_the_engine(name, stats):
    getattr(nd.array(CUBE), name)(2).numpy()
    assert stats.passes and not stats.fallbacks


def test_the_result_of_a_whole_reduction_can_be_changed_in_place():
    total = nd.array(CUBE).sum()
    before = total.dup()
    assert total.divi(2).negi() is total
    assert (total.item(), before.item()) == (-138, 276)
    assert total.assign(1).item() == total.put_scalar(0, 1).item() == 1


def test_arg_max():
    values = np.sin(CUBE)
    a = nd.array(values)
    check(a.arg_max(), values.argmax())
    check(nd.arg_max(values, 1), values.argmax(1))
    check(a.arg_max(2, 0), values.transpose(1, 0, 2).reshape(3, 8).argmax(1))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda a: a.addi_row_vector([1, 2]), ValueError, "length 3"),
        (lambda a: a.addi_column_vector([1]), ValueError, "length 2"),
        (lambda a: a[None].add_row_vector([1, 2, 3]), ValueError, "needs a matrix"),
        (lambda a: a.addi(np.ones((2, 2, 3))), ValueError, "shape"),
        (lambda a: a.mmuli(np.ones((3, 1))), ValueError, "does not fit"),
        (lambda a: a.put_row(2, [1, 2, 3]), IndexError, "out of bounds"),
        (lambda a: a.put_scalar(6, 0), IndexError, "6 elements"),
        (lambda a: a.get_double(0, 0, 0), IndexError, "1 or 2 indices"),
        (lambda a: a.tensor_along_dimension(2, 1), IndexError, "2 tensors"),
        (lambda a: a.norm2(2), np.exceptions.AxisError, "axis 2"),
        (lambda a: a.distance2([1, 2, 3]), ValueError, "one shape"),
        (lambda a: a.to_double_vector(), ValueError, "not a vector"),
    ],
)
def test_mistakes_change_nothing(call, error, cause):
    a = nd.array(A)
    with pytest.raises(error, match=cause):
        call(a)
    check(a, A)
