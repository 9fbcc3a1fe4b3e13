"""Meta and grid ops give what their ops give one after the other, in one pass."""

import dataclasses

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from nd4jpy import ops

X, Y = np.random.default_rng(0).normal(size=(2, 40, 50))


def scale_then_sum(x, y):
    first = ops.ScalarMultiplication(x, scalar=2.0)
    return ops.PostulateMetaOp(first, ops.Sum(first.z)), (2 * X).sum()


def transform_then_max(x, y):
    first = ops.Tanh(x)
    return ops.PostulateMetaOp(first, ops.Max(first.z, dimensions=[1])), np.tanh(X).max(1)


def transform_then_distance(x, y):
    first = ops.Exp(x)
    return ops.PostulateMetaOp(first, ops.ManhattanDistance(first.z, y)), abs(np.exp(X) - Y).sum()


def transform_then_pairwise(x, y):
    first = ops.Sigmoid(x)
    return ops.PredicateMetaOp(first, ops.MulOp(first.z, y)), Y / (1 + np.exp(-X))


def pairwise_then_scalar(x, y):
    first = ops.SubOp(x, y)
    return ops.InvertedPredicateMetaOp(first, ops.ScalarMax(first.z, scalar=0.5)), np.maximum(X - Y, 0.5)


def in_place_twice(x, y):
    return ops.InvertedPredicateMetaOp(ops.AddOp(x, y, z=x), ops.ScalarDivision(x, scalar=3, z=x)), (X + Y) / 3


def scalar_then_columns(x, y):
    first = ops.ScalarAdd(x, scalar=1)
    return ops.ReduceMetaOp(first, ops.Norm1(first.z), [0]), abs(X + 1).sum(0)


def free_grid(x, y):
    a = ops.MulOp(x, y)
    b = ops.Abs(a.z)
    c = ops.AddOp(b.z, x)
    return ops.FreeGridOp(a, b, c, ops.Mean(c.z)), (abs(X * Y) + X).mean()


def rows_then_root(x, y):
    first = ops.SquaredNorm(x, dimensions=[1])
    return ops.PostulateMetaOp(first, ops.Sqrt(first.z)), np.linalg.norm(X, axis=1)


def sum_then_scale(x, y):
    first = ops.Sum(x)
    return ops.PostulateMetaOp(first, ops.ScalarDivision(first.z, scalar=4)), X.sum() / 4


ONE_PASS = [
    *(scale_then_sum, transform_then_max, transform_then_distance, transform_then_pairwise),
    *(pairwise_then_scalar, in_place_twice, scalar_then_columns, free_grid),
]
REDUCTION_FIRST = [rows_then_root, sum_then_scale]


@pytest.mark.parametrize("wrap", [nd.array, np.array])
@pytest.mark.parametrize("build", ONE_PASS + REDUCTION_FIRST)
def test_the_result_is_that_of_the_ops_run_apart(build, wrap):
    (meta, expected), (apart, _) = (build(wrap(X), wrap(Y)) for _ in range(2))
    assert nd.get_executioner().exec(meta) is meta.z is meta.queued_ops[-1].op.z
    assert_close(meta.z, expected)
    for single in apart.queued_ops:
        single.op.exec()
        nd.get_executioner().flush_queue()
    for fused, single in zip(meta.queued_ops, apart.queued_ops, strict=True):
        assert_close(fused.op.z, single.op.z)


@pytest.mark.parametrize("wrap", [nd.array, np.array])
@pytest.mark.parametrize("build", ONE_PASS + REDUCTION_FIRST)
def test_one_pass_over_the_data(build, wrap, stats):
    meta, expected = build(wrap(X), wrap(Y))
    nd.get_executioner().flush_queue()
    stats.reset()
    assert_close(meta.exec(), expected)
    # What follows a reduction may take a pass of its own, over the reduced values alone.
    assert stats.passes == 1 or (build in REDUCTION_FIRST and stats.passes == 2)


def test_a_reduction_can_supply_the_scalar():
    x = nd.array(X)
    mean = ops.Mean(x)
    centre = ops.PostulateMetaOp(mean, ops.ScalarSubtraction(x, scalar=mean.z))
    assert_close(centre.diff([Y])[0], Y - Y.mean())
    assert_close(centre.dup().exec(), X - X.mean())
    assert_close(centre.exec(), X - X.mean())


def test_postulate_describes_its_two_ops():
    x = nd.array(X, np.float32)
    first = ops.ScalarMultiplication(x, scalar=2.0)
    second = ops.Sum(first.z)
    meta = ops.PostulateMetaOp(ops.OpDescriptor(first), ops.OpDescriptor(second, [1]))
    assert (meta.op_num, meta.op_name, meta.op_type, meta.pass_through) == (1, "meta_postulate", ops.OpType.META, False)
    assert meta.first_op is first and meta.second_op is second and meta.x is x and meta.n == X.size
    assert meta.queued_ops == [meta.first_op_descriptor, meta.second_op_descriptor]
    assert (meta.first_op_descriptor.dimensions, meta.second_op_descriptor.dimensions) == (None, (1,))
    assert (meta.calculate_output_shape(), meta.calculate_output_data_types()) == ([(40,)], [np.float32])
    grid = meta.grid_descriptor()
    a, b = grid.grid_pointers
    assert grid.grid_depth == 2 and (a, b) == (meta.first_pointers, meta.second_pointers)
    assert (a.family, a.op_num, a.extra_args, a.y, a.x.length) == ("scalar", 2, (2.0,), None, X.size)
    assert (b.family, b.op_num, b.dimensions, b.z.shape) == ("reduce", 1, (1,), (40,))
    meta.second_pointers = dataclasses.replace(b, op_name="renamed")
    assert meta.grid_descriptor().grid_pointers[1].op_name == "renamed"
    assert repr(meta).startswith("PostulateMetaOp(ScalarMultiplication(float32[40, 50], scalar=2.0), Sum(")
    for name in ("onnx_name", "tensorflow_name"):
        with pytest.raises(ops.NoOpNameError, match="PostulateMetaOp"):
            getattr(meta, name)


@pytest.mark.parametrize("arguments", [(), (X, Y)])
def test_the_empty_forms_of_postulate(arguments):
    meta = ops.PostulateMetaOp(*arguments)
    assert (meta.first_op, meta.second_op, meta.first_pointers, meta.x, meta.z) == (None,) * 5
    assert meta.queued_ops == [] and meta.grid_descriptor().grid_depth == 0
    with pytest.raises(ValueError, match="empty"):
        meta.exec()


@pytest.mark.parametrize(
    "cls", [ops.PostulateMetaOp, ops.PredicateMetaOp, ops.InvertedPredicateMetaOp, ops.ReduceMetaOp]
)
def test_the_wrong_kinds_of_op_are_refused(cls):
    with pytest.raises(TypeError, match=f"{cls.__name__} holds .* not Sum"):
        cls(ops.Sum(X), ops.Mean(X))
    with pytest.raises(TypeError, match="expected an op"):
        cls(ops.Exp(X), X)


def test_dimensions_may_come_after_the_second_op_has_taken_its_input():
    total = ops.SquaredNorm(X)
    root = ops.Sqrt(total.z)
    assert_close(ops.PostulateMetaOp(ops.OpDescriptor(total, [1]), root).exec(), np.linalg.norm(X, axis=1))
    meta, _ = scale_then_sum(X, Y)
    assert_close(nd.get_executioner().exec(meta, [0]), 2 * X.sum(0))
    assert meta.second_op_descriptor.dimensions == (0,)


def test_a_meta_op_fuses_with_what_follows(stats):
    meta, expected = pairwise_then_scalar(nd.array(X), nd.array(Y))
    stats.reset()
    assert_close(meta.exec().sum(), expected.sum())
    assert stats.passes == 1


def test_a_meta_op_as_a_custom_op_takes_other_inputs():
    meta, _ = scale_then_sum(nd.array(X), None)
    custom = meta.to_custom_op()
    custom.x = Y
    assert (custom.op_name, custom.op_type) == ("meta_postulate", ops.OpType.CUSTOM)
    assert_close(custom.exec(), 2 * Y.sum())
    assert_close(custom.diff([np.array(1.0)])[0], np.full(Y.shape, 2))


def test_a_bad_distribution_stops_the_ops_before_it():
    x = nd.array(X)
    noise = ops.GaussianDistribution(z=x)
    noise.stddev = -1
    with pytest.raises(ValueError, match="stddev"):
        ops.FreeGridOp(ops.Exp(x, z=x), noise).exec()
    assert_close(x, X)


def test_a_fault_in_the_second_op_stops_the_first_too():
    x = nd.array(X)
    meta = ops.PredicateMetaOp(ops.Exp(x, z=x), ops.AddOp(x, x))
    meta.second_op.y = Y.T
    with pytest.raises(ValueError, match="broadcast"):
        meta.exec()
    assert_close(x, X)


def test_a_duplicate_has_outputs_of_its_own():
    meta, expected = free_grid(nd.array(X), nd.array(Y))
    assert_close(meta.dup().exec(), expected)
    assert all(a.op.z is not b.op.z for a, b in zip(meta.queued_ops, meta.dup().queued_ops, strict=True))


def test_grids_nest_and_run_again():
    x = nd.array(X)
    inner, _ = in_place_twice(x, nd.array(Y))
    outer = ops.FreeGridOp([inner, ops.Sum(x)])
    outer.exec()
    assert_close(outer.exec(), (((X + Y) / 3 + Y) / 3).sum())


def test_the_gradient_chains_the_ops():
    meta, _ = free_grid(nd.array(X), nd.array(Y))
    grad_x, grad_y = meta.diff([np.array(2.0)])
    assert_close(grad_x, 2 * (np.sign(X * Y) * Y + 1) / X.size)
    assert_close(grad_y, 2 * np.sign(X * Y) * X / X.size)
    meta, _ = in_place_twice(nd.array(X), nd.array(Y))
    assert_close(meta.diff([Y])[0], Y / 3)


def test_the_gradient_passes_through_a_grid_within_a_grid():
    doubled = ops.ScalarMultiplication(nd.array(X), scalar=2.0)
    inner = ops.FreeGridOp(doubled, ops.Tanh(doubled.z))
    (grad,) = ops.FreeGridOp(inner, ops.Sum(inner.z)).diff([1.0])
    assert_close(grad, 2 / np.cosh(2 * X) ** 2)


def test_a_grid_passes_on_the_result_of_an_in_place_call():
    x = nd.array(X)
    added = ops.DynamicCustomOp.builder("add").add_inputs(x, nd.array(Y)).call_inplace().build()
    assert_close(ops.FreeGridOp(added).forward(*added.args)[0], X + Y)
    assert_close(ops.FreeGridOp(added, ops.MulOp(x, x)).diff([np.ones_like(X)])[0], 2 * (X + Y))


def test_an_output_that_the_grid_does_not_use_has_a_zero_gradient():
    halves = ops.Split(nd.array([1.0, 2.0, 3.0, 4.0]), num=2)
    (grad,) = ops.FreeGridOp(halves, ops.Pow(halves.outputs[1], extra_args=[2])).diff([np.ones(2)])
    assert grad.tolist() == [0, 0, 6, 8]


def test_the_gradient_of_a_grid_in_a_graph_sums_over_sizes_that_are_not_known_yet():
    sd = nd.SameDiff()
    a, b = sd.placeholder("a", [None]), sd.placeholder("b", [None])
    product = ops.MulOp(a, b)
    grad = ops.FreeGridOp(product, ops.Sum(product.z)).diff([sd.constant("one", 1.0)])[0]
    assert grad.eval({"a": [1.0], "b": [1.0, 2.0, 3.0]}).tolist() == [6]


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def assert_slopes(meta, function, operands):
    """Compare the gradient of each operand, along one direction, with a central difference."""
    direction, weights = np.cos(X * 7), np.cos(np.arange(meta.z.size)).reshape(meta.z.shape)
    for place, gradient in enumerate(meta.diff([weights])):
        moved = [[value + h * direction * (i == place) for i, value in enumerate(operands)] for h in (1e-6, -1e-6)]
        slope = np.sum(weights * (function(*moved[0]) - function(*moved[1]))) / 2e-6
        assert np.sum(np.asarray(gradient) * direction) == pytest.approx(slope, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    ("make", "function"),
    [
        (lambda x, y: ops.CopyOp(x), lambda x, y: x),
        (lambda x, y: ops.CopyOp(x, y, nd.create_uninitialized(X.shape)), lambda x, y: y),
        (lambda x, y: ops.MulOp(x, y), np.multiply),
        (lambda x, y: ops.SoftMax(x), lambda x, y: softmax(x)),
        (lambda x, y: ops.LogSoftMax(x), lambda x, y: np.log(softmax(x))),
        (lambda x, y: ops.IsMax(x, dimensions=[1]), lambda x, y: 1.0 * (x == x.max(1, keepdims=True))),
        (lambda x, y: ops.Reverse(x), lambda x, y: np.flip(x)),
    ],
)
def test_postulate_takes_any_transform_in_one_pass(make, function, axis, stats):
    first = make(nd.array(X), nd.array(Y))
    meta = ops.PostulateMetaOp(ops.OpDescriptor(first), ops.OpDescriptor(ops.SquaredNorm(first.z), axis))
    nd.get_executioner().flush_queue()
    stats.reset()
    assert_close(meta.exec(), np.sum(function(X, Y) ** 2, axis))
    assert stats.passes == 1
    assert_close(first.z, function(X, Y))
    assert_slopes(meta, lambda x, y: np.sum(function(x, y) ** 2, axis), (X, Y))


def test_postulate_takes_a_transform_of_the_whole_array():
    first = ops.IsMax(nd.array(X))
    assert ops.PostulateMetaOp(first, ops.IMax(first.z)).exec().item() == X.argmax()


LEADING = np.arange(X.size).reshape(X.shape) < 77


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (lambda x, y: ops.MulOp(x, y, None, 77), lambda x, y: np.where(LEADING, x * y, 0)),
        (lambda x, y: ops.CopyOp(x, nd.ones(X.shape), 77), lambda x, y: np.where(LEADING, x, 1)),
        (lambda x, y: ops.MulOp(x, y, x, 77), lambda x, y: np.where(LEADING, x * y, x)),
    ],
)
@pytest.mark.parametrize("n", [None, 99])
def test_the_gradient_of_a_meta_op_heeds_n(make, function, n):
    def expected(x, y):
        return np.linalg.norm(function(x, y).ravel()[:n])

    first = make(nd.array(X), nd.array(Y))
    meta = ops.PostulateMetaOp(first, ops.Norm2(first.z, n=n))
    assert_slopes(meta, expected, (X, Y))
    assert_close(meta.to_custom_op().exec(), expected(X, Y))
    assert_close(meta.exec(), expected(X, Y))


def test_elements_beyond_n_have_no_gradient():
    x = nd.array([4.0, 16.0, 0.0])
    assert ops.Sqrt(x, n=2).diff([np.ones(3)])[0].tolist() == [0.25, 0.125, 0]
    assert ops.Mean(x, n=2).diff([1.0])[0].tolist() == [0.5, 0.5, 0]
    assert [grad.tolist() for grad in ops.Dot(x + 1, x + 2, n=1).diff([1.0])] == [[6, 0, 0], [5, 0, 0]]
    assert nd.grad(lambda a: ops.Sqr(a, n=3).z.sum())(x).tolist() == [8, 32, 0]
