"""The members that all ops inherit: names in a graph, setters, and descriptions."""

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from nd4jpy import ops

X = np.arange(1.0, 7.0).reshape(2, 3)
CUBE = np.arange(8.0).reshape(2, 2, 2)


def warm(op):
    """The op after enough runs that its route and recording are remembered."""
    for _ in range(4):
        op.exec()
    return op


def test_names_in_a_graph():
    sd = nd.SameDiff()
    v, w = sd.var("v", X), sd.var("w", X)
    first = ops.MulOp(v, w)
    meta, parts = ops.PostulateMetaOp(first, ops.Sum(first.z)), ops.Unstack(v, axis=0, num=2)
    meta.z.rename("total")
    assert meta.arg is v and meta.output_variable is meta.z
    assert (meta.arg_names, meta.output_variables_names) == (["v", "w"], ["total"])
    assert (meta.x_vertex_id, meta.y_vertex_id, meta.z_vertex_id) == ("v", "w", "total")
    assert parts.output_variables_names == [z.name for z in parts.outputs] and parts.y_vertex_id is None
    assert ops.AddOp(v, 2.0).arg_names == ["v"]


def test_an_op_on_arrays_has_no_names():
    op = warm(ops.AddOp(X, X))
    assert op.arg is op.x and ops.CopyOp().arg is None
    assert (op.arg_names, op.output_variables_names) == ([], [])
    assert (op.output_variable, op.x_vertex_id, op.y_vertex_id, op.z_vertex_id) == (None,) * 4


def test_init_replaces_every_operand():
    op, z = warm(ops.CopyOp(nd.array(X), nd.array(-X))), np.zeros((2, 3))
    op.init(X, None, z, 2)
    assert op.num_processed == 0 and op.y is None
    op.exec()
    assert z.tolist() == [[1, 2, 0], [0, 0, 0]]
    op.init(z, X, z, None)
    assert op.in_place and op.exec().tolist() == z.tolist() == X.tolist()
    op.init(CUBE, None, None, 8)
    assert_close(op.exec(), CUBE)
    with pytest.raises(TypeError, match="must be an array"):
        op.init(X, None, "z", 6)
    assert_close(op.exec(), CUBE)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda x: ops.Sqr(x), CUBE**2),
        (lambda x: ops.ScalarAdd(x, 1.0), CUBE + 1),
        (lambda x: ops.Reverse(x), np.flip(CUBE)),
        (lambda x: ops.Add(x, 1.0), CUBE + 1),
        (lambda x: ops.Permute(x, 2, 0, 1), CUBE.transpose(2, 0, 1)),
        (lambda x: ops.Sqr(x).to_custom_op(), CUBE**2),
    ],
)
def test_in_place_can_be_turned_on_and_off(make, expected):
    x = nd.array(CUBE)
    op = warm(make(x))
    op.in_place = True
    assert op.in_place and op.exec() is x
    assert_close(x, expected)
    x.assign(CUBE)
    op.in_place = False
    assert not op.in_place
    assert_close(op.exec(), expected)
    assert_close(x, CUBE)


def test_in_place_where_it_cannot_be():
    x = nd.array(X)
    for op, message in [(ops.Sum(x), "z has shape"), (ops.Tile(x, 1, 1), "in place"), (ops.Exp(), "needs an array")]:
        with pytest.raises(ValueError, match=message):
            op.in_place = True
        assert not op.in_place
    node = ops.Exp(nd.SameDiff().var("v", X), in_place=True)
    node.in_place = True
    assert_close(node.z.eval({}), np.exp(X))
    assert_close(node.x.value, X)


@pytest.mark.parametrize(
    ("make", "changes", "expected"),
    [
        (lambda x: ops.LeakyReLU(-x), {"alpha": 2}, -2 * CUBE),
        (lambda x: ops.SetRange(x, min=0, max=1), {"min": 2, "max": 3}, CUBE.clip(2, 3)),
        (lambda x: ops.ScalarAdd(x, 1.0), {"scalar": 2.5}, CUBE + 2.5),
        (lambda x: ops.Sum(x, dimensions=[0]), {"dimensions": [1]}, CUBE.sum(1)),
        (lambda x: ops.Sum(x), {"dimensions": [1], "keepdims": True}, CUBE.sum(1, keepdims=True)),
        (lambda x: ops.Sum(x), {"n": 3}, 3),
        (lambda x: ops.Sum(x, n=3), {"n": None}, 28),
        (lambda x: ops.Reverse(x), {"dimensions": [1]}, CUBE[:, ::-1]),
        (lambda x: ops.Cast(x / 2, dtype="float32"), {"dtype": "int8"}, CUBE // 2),
        (lambda x: ops.Permute(x, 2, 0, 1), {"dims": [1, 0, 2]}, CUBE.transpose(1, 0, 2)),
        (lambda x: ops.Permute(x, 2, 0, 1), {"dims": None}, CUBE.T),
        (lambda x: ops.Reshape(x, 2, 4), {"shape": [8]}, CUBE.ravel()),
        (lambda x: ops.Roll(x, shift=2, axes=[1]), {"shift": 1}, np.roll(CUBE, 1, 1)),
        (lambda x: ops.CumSum(x), {"axis": 2}, CUBE.cumsum(2)),
        (lambda x: ops.Pad(x, 1), {"mode": "edge"}, np.pad(CUBE, 1, "edge")),
        (lambda x: ops.ScalarAdd(x, 1.0).to_custom_op(), {"scalar": 3}, CUBE + 3),
    ],
)
@pytest.mark.parametrize("has_run", [False, True])
def test_the_next_exec_uses_a_changed_setting(make, changes, expected, has_run, engine):
    op = make(nd.array(CUBE))
    before = warm(op).z if has_run else op.z
    op.set_properties_for_function(changes)
    assert op.z.shape == np.shape(expected) and (op.z is before or has_run)
    assert_close(op.exec(), expected)
    assert_close(warm(op).z, expected)


def test_a_changed_setting_reaches_a_meta_op_and_a_gradient():
    first = ops.Pow(nd.array(X), pow=2)
    meta = warm(ops.PostulateMetaOp(first, ops.Sum(first.z)))
    first.set_value_for("pow", 3)
    assert first.get_value("pow") == 3 and meta.exec().item() == (X**3).sum()
    softmax = warm(ops.SoftMax(nd.array(X)))
    softmax.set_value_for("dimensions", [0])
    assert_close(softmax.diff([X])[0], ops.SoftMax(X, dimensions=[0]).diff([X])[0])


def test_the_other_settings_stay_as_they_are():
    images = np.arange(25.0).reshape(1, 1, 5, 5)
    pool = ops.DynamicCustomOp.by_name("maxpool2d")(images, kernel=(2, 2), strides=(2, 2), dilations=(1, 2))
    pool.set_value_for("strides", (3, 2))
    assert_close(pool.exec(), images[..., 1::3, 2::2])
    pool.set_value_for("strides", None)
    assert_close(pool.exec(), images[..., 1:, 2:])


def test_an_empty_op_takes_settings():
    power, permute = ops.Pow(), ops.Permute()
    power.set_value_for("pow", 2)
    permute.set_value_for("dims", [1, 0])
    power.x = permute.x = X
    assert_close(power.exec(), X**2)
    assert_close(permute.exec(), X.T)


def test_a_refused_setting_changes_nothing():
    op = ops.Roll(X, shift=1, axes=[1])
    with pytest.raises(KeyError, match="Roll has no setting 'z'; it has shift, axes"):
        op.set_properties_for_function({"shift": 2, "z": X})
    with pytest.raises(ValueError, match="out of bounds"):
        op.set_properties_for_function({"shift": 2, "axes": [5]})
    with pytest.raises(ValueError, match="needs its argument 'shift'"):
        op.set_value_for("shift", None)
    with pytest.raises(KeyError, match="no setting 'dims'"):
        op.get_value("dims")
    assert op.i_args == [1, 1]
    with pytest.raises(TypeError, match="node of a graph"):
        ops.Permute(nd.SameDiff().var("v", X), 1, 0).set_value_for("dims", [0, 1])


def test_the_operands_of_a_meta_op_cannot_be_set():
    first = ops.Exp(X)
    meta = ops.PostulateMetaOp(first, ops.Sum(first.z))
    with pytest.raises(TypeError, match="those of its ops"):
        meta.init(X, None, None, 6)
    with pytest.raises(TypeError, match="those of its ops"):
        meta.in_place = True


def test_exec_takes_dimensions():
    op = warm(ops.Sum(nd.array(CUBE)))
    assert op.exec(0, 2).tolist() == op.exec([0, 2]).tolist() == op.exec().tolist() == [10, 18]
    assert_close(ops.SoftMax(X).exec(0), np.exp(X) / np.exp(X).sum(0))
    with pytest.raises(TypeError, match="does not run along dimensions"):
        ops.CopyOp(X).exec(0)


def test_the_arrays_of_a_custom_op_can_be_replaced():
    op, z = warm(ops.Subtract(nd.array(X), nd.array(X))), np.zeros((2, 3))
    op.set_input_argument(1, -X)
    assert_close(op.exec(), 2 * X)
    op.set_input_arguments(CUBE, 1.0)
    assert_close(op.exec(), CUBE - 1)
    op.set_input_argument(-2, X)
    op.set_output_argument(0, z)
    op.exec()
    assert_close(z, X - 1)
    with pytest.raises(IndexError, match="has 2 input"):
        op.set_input_argument(3, X)

    rows, row = ops.Unstack(X, axis=0), nd.zeros(3)
    rows.set_output_argument(0, row)
    rows.set_output_argument(1, z[0])
    assert rows.exec()[0] is row and [row.tolist(), z[0].tolist()] == X.tolist()


def test_an_in_place_call_follows_its_first_input():
    a, b = nd.array(X), nd.array(X)
    op = ops.DynamicCustomOp.builder("add").add_inputs(a, 1.0).call_inplace().build()
    op.exec()
    op.set_input_argument(0, b)
    assert op.exec() is b and a.tolist() == b.tolist() == (X + 1).tolist()


def test_the_kind_of_an_op_by_its_operands():
    kinds = {
        "TRANSFORM": [ops.CopyOp(X), ops.Exp(X), ops.Constant()],
        "PAIRWISE": [ops.CopyOp(X, X)],
        "SPECIAL": [ops.SoftMax(X)],
        "REDUCE": [ops.Sum(X), ops.Variance(X)],
        "REDUCE3": [ops.Dot(X, X)],
        "INDEXREDUCE": [ops.IMax(X)],
        "SCALAR": [ops.ScalarAdd(X, 1)],
        "META": [ops.PostulateMetaOp()],
        "CUSTOM": [ops.Add(X, X)],
    }
    for kind, examples in kinds.items():
        assert {ops.Op.get_op_type(op).name for op in examples} == {kind}


def test_an_op_describes_its_settings():
    assert ops.Pad(X, 1, value=5).as_properties() == {
        "name": "pad", "field_names": {"mode": 0, "widths": [1], "value": 5}, "l": [0, 1], "d": [5]
    }  # fmt: skip
    assert ops.LeakyReLU(X).as_properties() == {"name": "leakyrelu", "field_names": {"alpha": 0.01}, "l": [], "d": []}
    assert ops.LeakyReLU().mappings_for_function == {
        "LeakyRelu": {"alpha": {"onnx_attr_name": "alpha", "tf_attr_name": "alpha"}}
    }
    assert ops.Permute().mappings_for_function == {
        "Transpose": {"dims": {"onnx_attr_name": "perm", "tf_input_position": 1}}
    }
    for op in (ops.CopyOp(), ops.Identity(), ops.Constant(), ops.PostulateMetaOp()):
        assert op.mappings_for_function == op.attribute_adapters_for_function == {}
        assert (op.is_config_properties, op.config_field_name) == (False, None)


def test_the_classes_of_the_builders():
    base, sd = ops.DynamicCustomOp, nd.SameDiff()
    on_arrays, in_graph = base.builder("identity"), base.same_diff_builder("identity", sd)
    assert (type(on_arrays), type(in_graph)) == (base.DynamicCustomOpsBuilder, base.SameDiffBuilder)
    assert isinstance(in_graph, base.DynamicCustomOpsBuilder) and in_graph.build().same_diff is sd
