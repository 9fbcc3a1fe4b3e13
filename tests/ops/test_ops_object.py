"""The op object, the registry and the executioner, with the errors that each gives."""

import copy
import json
import pickle

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, REDUCTIONS, extra_args, keys_of
from nd4jpy import ops
from nd4jpy.ops._core import registry as _registry

VALUES = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]


@pytest.fixture
def x():
    return nd.array(VALUES)


def test_what_an_op_holds(x):
    y = nd.array(VALUES, np.float32)
    op = ops.Axpy(y, y, extra_args=[2, 6])
    assert op.x is y and op.y is y and op.larg is y and op.rarg is y
    assert (op.n, op.extra_args, op.alpha, op.dimensions, op.scalar) == (6, [2], 2, None, None)
    assert (op.op_num, op.op_name, op.op_type) == (17, "axpy", ops.OpType.PAIRWISE)
    assert not (op.in_place or op.pass_through or op.is_exec_special)
    assert op.extra_args_buffer.dtype == np.float32 and op.extra_args_buffer.tolist() == [2]
    assert repr(op) == "Axpy(float32[2, 3], float32[2, 3], alpha=2)"
    assert repr(ops.ScalarAdd(x, scalar=1.5, z=x)) == "ScalarAdd(float64[2, 3], scalar=1.5, z=x)"
    assert ops.SoftMax(x).is_exec_special and ops.SoftMax(x).op_type is ops.OpType.SPECIAL
    assert (op.same_diff, op.output_variables, op.has_placeholder_inputs) == (None, [], False)


def test_nothing_runs_before_exec_and_z_is_the_same_array_after(x):
    op = ops.ScalarAdd(x, scalar=1)
    z = op.z
    x += 10
    assert nd.get_executioner().exec(op) is z
    assert_close(z, np.array(VALUES) + 11)


def test_in_place_on_a_numpy_array():
    x = np.array(VALUES)
    op = ops.Sqr(x, z=x)
    op.exec()
    assert op.in_place and x.tolist() == [[1, 4, 9], [16, 25, 36]]


def test_ops_on_one_numpy_array_share_it_until_it_changes():
    x = np.array(VALUES)
    first = ops.Exp(x)
    assert first == ops.Exp(x) != ops.Exp(x.copy())
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ops.Exp(x, z=x)
    x.shape = (3, 2)
    assert ops.Exp(x).exec().shape == (3, 2)


def test_passing_views_of_an_ndarray_are_told_apart():
    rows = nd.arange(40.0).reshape(20, 2).numpy()
    held = [ops.Sum(rows[i]) for i in range(20)]
    assert [op.exec().item() for op in held] == rows.sum(1).tolist()


def test_the_result_of_a_whole_reduction_is_an_ordinary_array(x):
    op = ops.Sum(x)
    total = op.exec()
    ops.Sqr(total, z=total).exec()
    assert total.item() == 441
    assert op.exec() is total and total.item() == 21


@pytest.mark.parametrize("cls", [ops.OldIdentity, ops.Identity, ops.CopyOp, ops.Reverse, ops.Permute])
def test_a_copy_of_a_scalar_has_its_own_memory(cls, x):
    total = x.sum()
    cls(total).exec()[...] = 0
    assert total.item() == 21


def test_an_output_that_the_op_made_follows_its_operands(x):
    op = ops.Negative(x)
    before = op.exec()
    op.x = nd.ones(2, np.float32)
    np.testing.assert_array_equal(op.exec().numpy(), np.float32([-1, -1]), strict=True)
    assert before.tolist()[0] == [-1, -2, -3]


def test_a_new_output_has_the_layout_of_x(x):
    assert ops.Exp(x.T).z.ordering == ops.Exp(x.T).exec().ordering == "f"


@pytest.mark.parametrize("n", range(25))
def test_n_may_end_anywhere(n):
    values = np.arange(1.0, 25).reshape(2, 3, 4)
    expected = np.where(values <= n, -values, values)
    ops.Negative(values, z=values, n=n).exec()
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda op: pickle.loads(pickle.dumps(op))])
def test_ops_can_be_copied_and_pickled(x, clone):
    twin = clone(ops.LeakyReLU(-x, alpha=2))
    assert twin.exec().tolist()[0] == [-2, -4, -6]
    assert clone(ops.Pow()).extra_args == [None]


def test_every_kind_of_op_has_the_same_attributes(x):
    scaled = ops.ScalarMultiplication(x, scalar=2.0)
    meta = ops.ReduceMetaOp(scaled, ops.NormP(scaled.z, p=3), [1])
    for op, expected in ((ops.Pad(x, 1, value=5), (6, None, None, [5])), (meta, (6, 2, (1,), [3]))):
        assert (op.n, op.scalar, op.dimensions, op.extra_args) == expected
        assert op.extra_args_buffer.tolist() == op.extra_args
        assert_close(op.to_custom_op().exec(), op.exec())


@pytest.mark.parametrize("cls", [ops.Exp, ops.AddOp, ops.ScalarAdd, ops.Sum, ops.Dot, ops.Identity, ops.Constant])
def test_an_empty_op_has_no_shape_or_dtype_to_give(cls):
    for ask in (cls().calculate_output_shape, cls().calculate_output_data_types):
        with pytest.raises(ValueError, match="empty"):
            ask()


def test_a_condition_stands_for_its_three_extra_args(x):
    above = nd.Conditions.greater_than(4)
    assert ops.MatchCondition(x, above) == ops.MatchCondition(x, compare=4, mode=3)
    assert ops.CompareAndSet(x, above, set=0).exec().tolist()[1] == [4, 0, 0]
    assert ops.CompareAndSet(-x, x, condition=above).exec().tolist()[1] == [-4, 5, 6]
    with pytest.raises(TypeError, match="not both"):
        ops.MatchCondition(x, above, mode=2)


def test_a_scalar_that_is_an_array_is_read_only_when_the_op_runs(x):
    scalar = nd.scalar(1)
    op = ops.ScalarAdd(x, scalar)
    twin, code = op.dup(), hash(op)
    scalar.assign(10)
    assert hash(op) == code and repr(op) == "ScalarAdd(float64[2, 3], scalar=float64[])"
    assert twin.exec().tolist()[0] == [11, 12, 13]


def test_z_may_overlap_x():
    x = nd.array(np.arange(5.0))
    ops.ScalarMultiplication(x[:-1], scalar=2, z=x[1:]).exec()
    assert x.tolist() == [0, 0, 2, 4, 6]


def test_n_takes_the_first_elements_in_row_major_order(x):
    z = nd.array(np.full((2, 3), -1.0), order="F")
    ops.AddOp(x, x, z=z, n=4).exec()
    assert z.tolist() == [[2, 4, 6], [8, -1, -1]]
    assert ops.Negative(x, n=1).exec().tolist() == [[-1, 0, 0], [0, 0, 0]]
    assert ops.Mean(x.T, n=2).exec().item() == 2.5
    assert ops.Dot(x, x, n=2).exec().item() == 5


def test_num_processed_counts_until_an_operand_changes(x):
    op = ops.Exp(x, n=4)
    assert op.num_processed == 0
    op.exec(), op.exec()
    assert op.num_processed == 8
    op.x = x + 1
    assert op.num_processed == 0


def test_settings_can_change_between_runs(x):
    op = ops.LeakyReLU(-x)
    op.alpha = 0.5
    assert op.extra_args == [0.5] and op.exec().tolist()[0] == [-0.5, -1, -1.5]
    op.extra_args = [2]
    assert op.exec().tolist()[0] == [-2, -4, -6]


def test_a_wide_scalar_does_not_widen_x():
    x = nd.array(VALUES, np.float32)
    for scalar in (np.float64(0.1), np.array([0.1]), nd.array(0.1)):
        np.testing.assert_array_equal(
            np.asarray(ops.ScalarAdd(x, scalar=scalar).exec()), np.float32(VALUES) + 0.1, strict=True
        )


def test_a_class_shared_by_two_families_goes_by_y(x):
    assert ops.Pow(x, pow=2).family == "transform" and ops.Pow(x, x).family == "pairwise"
    assert ops.Pow(x=x, y=x).exec().tolist()[0] == [1, 4, 27]


@pytest.mark.parametrize(("family", "num"), keys_of(ELEMENTWISE) + keys_of(REDUCTIONS))
def test_properties_rebuild_the_op(family, num):
    x = nd.array(VALUES) / 8
    settings = {"scalar": 2} if family == "scalar" else {"extra_args": extra_args(family, num)}
    operands = [x] * (1 + (family in ("pairwise", "broadcast", "reduce3")))
    op = ops.by_num(family, num)(*operands, **settings, **({"dimensions": [1]} if family in REDUCTIONS else {}))
    rebuilt = ops.by_name(family, op.op_name)(*op.args, **json.loads(json.dumps(op.properties)))
    assert rebuilt == op == op.dup() and hash(rebuilt) == hash(op)
    assert rebuilt.z is not op.z
    np.testing.assert_array_equal(rebuilt.exec(), op.exec())


def test_ops_differ_by_class_operands_and_settings(x):
    other = nd.array(VALUES)
    distinct = [
        *(ops.Exp(x), ops.Exp(other), ops.Log(x), ops.Exp(x, n=2), ops.Exp(x, z=x)),
        *(ops.ScalarAdd(x, scalar=1), ops.ScalarAdd(x, scalar=2), ops.Sum(x), ops.Sum(x, dimensions=[0])),
    ]
    assert len(set(distinct)) == len(distinct)


def test_to_custom_op_keeps_the_meaning(x):
    custom = ops.ScalarSubtraction(x, scalar=1).to_custom_op()
    assert isinstance(custom, ops.DynamicCustomOp)
    assert_close(custom.exec(), np.array(VALUES) - 1)


def test_names_in_other_frameworks(x):
    assert (ops.Rint(x).onnx_name, ops.Rint(x).tensorflow_names) == ("Round", ("Rint", "Round"))
    with pytest.raises(ops.NoOpNameError, match="no ONNX operator matches Cube"):
        _ = ops.Cube(x).onnx_name
    with pytest.raises(ops.NoOpNameError, match="no TensorFlow op matches HardTanh"):
        _ = ops.HardTanh(x).tensorflow_name
    assert ops.LeakyReLU.init_from_onnx([x], {"alpha": 0.5, "other": 1}).alpha == 0.5
    assert ops.LeakyReLU.init_from_tensorflow([x], {"alpha": 0.25}).alpha == 0.25


def read_only():
    array = np.zeros((2, 3))
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda x: ops.by_num("reduce", 2), ValueError, "no reduce op with opNum 2; that family has 0-1, 3-26"),
        (lambda x: ops.by_num("reduction", 1), ValueError, "unknown op family 'reduction'"),
        (lambda x: ops.by_name("transform", "sigmod"), ValueError, "did you mean 'sigmoid'"),
        (lambda x: ops.Pow(x, z=x), ValueError, "missing the extra arg 'pow'"),
        (lambda x: ops.MatchCondition(x, extra_args=[1.0]), ValueError, "missing the extra arg 'mode'"),
        (lambda x: ops.Exp(x, z=x, extra_args=[1]), ValueError, "no extra args"),
        (lambda x: ops.LeakyReLU(x, z=x, slope=1), TypeError, "no argument 'slope'; its extra args are alpha"),
        (lambda x: ops.LeakyReLU(x, z=x, alpha="1"), TypeError, "must be a real number"),
        (lambda x: ops.LeakyReLU(x, z=x, alpha=1, extra_args=[1]), TypeError, "both by name"),
        (lambda x: ops.CompareAndSet(x, z=x, compare=0, set=0, mode=14), ValueError, "mode"),
        (lambda x: ops.ScalarAdd(x, z=x), TypeError, "needs a scalar"),
        (lambda x: ops.Exp(x, x), TypeError, "the output is given as z="),
        (lambda x: ops.AddOp(x, z=x), TypeError, "takes x and y"),
        (lambda x: ops.Exp("text"), TypeError, "array of numbers"),
        (lambda x: ops.Exp(), ValueError, "empty"),
        (lambda x: ops.AddOp(x, x.T, z=x), ValueError, r"AddOp.*\(2, 3\) \(3, 2\)"),
        (lambda x: ops.BroadcastAddOp(x, x[0], z=x, dimensions=[0]), ValueError, r"does not match dimensions \[0\]"),
        (lambda x: ops.BroadcastAddOp(x[0], x), ValueError, "does not broadcast to x"),
        (lambda x: ops.Dot(x, x[0]), ValueError, "does not match x"),
        (lambda x: ops.Dot(x, x.T, all_pairs=True), ValueError, "slices of x have shape"),
        (lambda x: ops.Exp(x, z=x.T), ValueError, r"z has shape \(3, 2\)"),
        (lambda x: ops.Exp(x[0], z=x), ValueError, "z has shape"),
        (lambda x: ops.Exp(x, z=read_only()), ValueError, "read-only"),
        (lambda x: ops.Exp(x, z=np.zeros((2, 3), int)), TypeError, "cannot hold"),
        (lambda x: ops.Exp(x, z=VALUES), TypeError, "must be an array"),
        (lambda x: ops.Exp(x, z=x, n=7), ValueError, "n of Exp is 7"),
        (lambda x: ops.Exp(x, z=x, n=-1), ValueError, "n of Exp is -1"),
        (lambda x: ops.SoftMax(x, z=x, n=2), ValueError, "whole slices"),
        (lambda x: ops.Sum(x, dimensions=[2]), np.exceptions.AxisError, "out of bounds"),
        (lambda x: ops.Sum(x, dimensions=[0, 0]), ValueError, "repeated"),
        (lambda x: ops.Sum(x, dimensions=[0], n=2), ValueError, "n or dimensions"),
        (lambda x: ops.IsMax(x, z=x, extra_args=[2, 0]), ValueError, "a count and then"),
        (lambda x: ops.NormP(x, p=0), ValueError, "cannot be 0"),
        (lambda x: ops.SetRange(x, z=x, min=2, max=1), ValueError, "range of SetRange is empty"),
        (lambda x: ops.SoftPlus(x * 1j), TypeError, "real numbers"),
        (lambda x: ops.Exp, TypeError, "takes an op object"),
    ],
)
def test_a_mistake_is_named_and_changes_no_data(x, make, error, message):
    with pytest.raises(error, match=message):
        nd.get_executioner().exec(make(x))
    assert x.tolist() == VALUES


def test_operands_set_later_are_checked_at_exec(x):
    op = ops.AddOp(x, x, z=x)
    op.y = nd.array([1.0, 2.0])
    with pytest.raises(ValueError, match="broadcast"):
        op.exec()
    assert x.tolist() == VALUES


@pytest.mark.parametrize("taken", [{"num": 3}, {"name": "exp"}, {"onnx": "Exp"}, {"tf": "Exp"}])
def test_the_registry_rejects_a_duplicate_and_keeps_no_part_of_it(taken):
    before = ops.all_ops()
    with pytest.raises(ValueError, match="Exp has it"):

        class Twin(ops.TransformOp, **{"num": 9999, "name": "twin", **taken}):
            pass

    assert ops.all_ops() == before


def test_a_users_op_composed_of_others(x):
    class Mish(ops.TransformOp, num=9999, name="mish"):
        compose = staticmethod(lambda x: x * np.tanh(nd.softplus(x)))

    try:
        assert_close(ops.by_num("transform", 9999)(x).exec(), VALUES * np.tanh(np.logaddexp(0, VALUES)))
        with pytest.raises(ops.NoGradientError, match="Mish"):
            Mish(x).diff([x])
    finally:
        _registry.unregister(Mish)


def test_the_executioner_takes_dimensions(x):
    assert nd.get_executioner().exec(ops.Sum(x), [0]).tolist() == [5, 7, 9]
    op = ops.Sum(x[:, :2])
    assert [z.tolist() for z in [nd.get_executioner().exec(op, axis) for axis in (0, 1)]] == [[5, 7], [3, 9]]
    assert nd.get_executioner().exec(ops.Sum(x), [2**31 - 1]).item() == 21
    with pytest.raises(TypeError, match="does not run along dimensions"):
        nd.get_executioner().exec(ops.Exp(x), [0])


def test_the_executioner_shows_its_queue(x, stats):
    executioner = nd.get_executioner()
    executioner.flush_queue()
    stats.reset()
    z = executioner.exec(ops.Tanh(executioner.exec(ops.ScalarMultiplication(x, scalar=2.0))))
    grid = executioner.grid_descriptor()
    assert executioner.queue_length == grid.grid_depth == 2 and stats.passes == 0
    assert [(step.family, step.op_num) for step in grid.grid_pointers] == [("scalar", 2), ("transform", 15)]
    executioner.flush_queue()
    assert (executioner.queue_length, stats.passes) == (0, 1)
    assert_close(z, np.tanh(2 * np.array(VALUES)))
