import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import ops
from nd4jpy.ops import DynamicCustomOp

builder = DynamicCustomOp.builder
CUBE = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("name", "descriptor"),
    [
        ("identity", (1117335895801582653, 1, 1, True, 0, 0)),
        ("permute", (3578359525807851459, 1, 1, True, 0, -2)),
        ("add", (-5176033361941572836, 2, 1, True, 0, 0)),
    ],
)
def test_descriptors_are_nd4js(name, descriptor):
    op = builder(name).build()
    assert op.descriptor == ops.CustomOpDescriptor(*descriptor)
    assert (op.op_hash, op.op_name, op.op_type) == (descriptor[0], name, ops.OpType.CUSTOM)


def test_lookup():
    assert (ops.Identity.op_num, ops.Permute.op_num) == (-871640003, -1637251133)
    assert DynamicCustomOp.by_name("Permute") is ops.by_num("custom", -1637251133) is ops.Permute
    assert type(builder("linear").build()) is ops.Identity
    with pytest.raises(ValueError, match="did you mean 'permute'"):
        builder("Permut")
    with pytest.raises(TypeError, match="builder"):
        DynamicCustomOp()


class TestIdentity:
    def test_gives_a_new_array(self, engine):
        x = nd.array([1.0, np.nan], np.float32)
        z = nd.get_executioner().exec(ops.Identity(x))
        x[0] = 9
        np.testing.assert_array_equal(z.numpy(), np.float32([1, np.nan]), strict=True)

    def test_empty_op_is_filled_in(self):
        op, z = ops.Identity(), np.zeros(2)
        with pytest.raises(ValueError, match="at least 1 input"):
            op.assert_valid_for_execution()
        op.add_input_argument(nd.array([1.0, 2.0]))
        op.add_output_argument(z)
        op.exec()
        assert (z.tolist(), op.num_processed) == ([1, 2], 2)

    def test_overlapping_output(self, engine):
        x = nd.arange(5.0)
        ops.Identity(x[:-1], z=x[1:]).exec()
        assert x.tolist() == [0, 0, 1, 2, 3]

    def test_names_and_gradient(self):
        op = ops.Identity(nd.ones(2))
        assert (op.onnx_name, op.tensorflow_name) == ("Identity", "Identity")
        assert op.do_diff([nd.array([3.0, 4.0])])[0].tolist() == [3, 4]


class TestPermute:
    @pytest.mark.parametrize(
        "make",
        [
            lambda x: ops.Permute(x, (2, 0, 1)),
            lambda x: ops.Permute(x, 2, 0, 1),
            lambda x: ops.Permute(x, dims=[-1, 0, -2]),
            lambda x: ops.Permute(x, np.array([2, 0, 1])),
            lambda x: ops.Permute(x, nd.array([-1.0, 0.0, 1.0])),
            lambda x: builder("permute").add_inputs(x).add_integer_arguments(2, 0, 1).build(),
            lambda x: builder("permute").add_inputs(x, [2, 0, 1]).add_output_shape(4, 2, 3).build(),
        ],
    )
    def test_forms(self, engine, make):
        x = nd.array(CUBE)
        op = make(x)
        assert op.calculate_output_shape() == [(4, 2, 3)]
        z = op.exec()
        x[...] = 0
        np.testing.assert_array_equal(z.numpy(), CUBE.transpose(2, 0, 1))
        np.testing.assert_array_equal(op.do_diff([z])[0].numpy(), CUBE)

    def test_reverses_by_default(self):
        op = ops.Permute(CUBE)
        np.testing.assert_array_equal(op.exec().numpy(), CUBE.T)
        assert isinstance(op, ops.Transpose)
        assert (op.onnx_name, op.tensorflow_name, op.i_args) == ("Transpose", "Transpose", [])

    @pytest.mark.parametrize("dims", [(0, 1), (0, 0, 1), (0, 1, 3), (0, 1, 2, 3), (0, 2, -1)])
    def test_bad_axes(self, dims):
        with pytest.raises(ValueError, match="dims"):
            ops.Permute(CUBE, dims)

    def test_in_place(self, engine):
        x, square = nd.array(CUBE), np.arange(4.0).reshape(2, 2)
        assert builder("permute").add_inputs(x).add_integer_arguments([1, 0, 2]).call_inplace().build().exec() is x
        np.testing.assert_array_equal(x.numpy(), CUBE.transpose(1, 0, 2))
        ops.Permute(square, z=square).exec()
        assert square.tolist() == [[0, 2], [1, 3]]

    def test_graph_and_import_forms(self):
        sd = nd.SameDiff()
        x = sd.placeholder("x", (None, 3, 4))
        assert ops.Permute(sd, x, [1, 2, 0]).z.shape == (3, 4, None)
        assert ops.Permute.init_from_onnx([x], {"perm": [0, 2, 1]}).i_args == [0, 2, 1]


def test_arguments_are_added_read_counted_and_removed():
    x, y, z = nd.ones((2, 1)), nd.zeros((2, 1)), nd.zeros((2, 2))
    op = builder("concat").add_inputs(x).add_floating_point_arguments(0.5).add_boolean_arguments(True).build()
    assert op.exec().shape == (2, 1)
    op.add_input_argument(y)
    assert op.exec().shape == (4, 1)
    op.add_i_argument(7, 1)
    op.remove_i_argument(7)
    op.add_t_argument(2)
    op.add_b_argument(False)
    op.add_output_argument(z)
    assert (op.i_args, op.t_args, op.b_args) == ([1], [0.5, 2.0], [True, False])
    assert (op.get_i_argument(0), op.get_t_argument(1), op.get_b_argument(1)) == (1, 2.0, False)
    assert op.get_input_argument(1) is y and op.get_output_argument(0) is z
    assert op.exec() is z and z.tolist() == [[1, 0], [1, 0]]
    op.remove_input_argument(x)
    op.remove_output_argument(z)
    op.remove_t_argument(0.5)
    op.remove_b_argument(True)
    assert (op.num_input_arguments, op.num_output_arguments) == (1, 0)
    assert (op.num_i_arguments, op.num_t_arguments, op.num_b_arguments) == (1, 1, 1)
    with pytest.raises(ValueError, match="no such input"):
        op.remove_input_argument(x)
    with pytest.raises(TypeError):
        op.add_i_argument(1.5)


def test_in_place_call(engine):
    x = nd.ones((2, 2))
    op = builder("add").add_inputs(x, [1.0, 2.0]).call_inplace(True).build()
    assert op.is_inplace_call and op.in_place
    assert op.exec() is op.exec() is x
    assert x.tolist() == [[3, 5], [3, 5]]
    assert op.dup().exec() is not x


def test_an_ndarray_is_found_again_but_never_reshaped_in_place():
    values = np.ones((2, 3))
    op = ops.Identity(values)
    op.remove_input_argument(values)
    assert op.num_input_arguments == 0
    with pytest.raises(ValueError, match="cannot change the shape of a NumPy array"):
        ops.Permute(values, z=values)


def test_several_outputs_may_overlap_the_input(engine):
    x = nd.arange(4.0)
    builder("split").add_inputs(x).add_integer_arguments(2).add_outputs(x[2:], x[:2]).build().exec()
    assert x.tolist() == [2, 3, 0, 1]


def test_equality_follows_arguments():
    x = nd.array(CUBE)
    op = ops.Permute(x, (1, 0, 2))
    assert op == op.dup() and hash(op) == hash(op.dup())
    assert op != ops.Permute(x, (0, 1, 2))
    assert repr(op) == "Permute(float64[2, 3, 4], dims=[1, 0, 2])"


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda x: builder("add").add_inputs(x), ValueError, "at least 2 input"),
        (lambda x: builder("add").add_inputs(x, x, x), ValueError, "at most 2 input"),
        (lambda x: builder("add").add_inputs(x, None), TypeError, "NoneType"),
        (lambda x: builder("add").add_inputs(x, x).add_outputs(None), TypeError, "NoneType"),
        (lambda x: builder("split").add_inputs(x), ValueError, "at least 1 integer argument"),
        (lambda x: builder("split").add_inputs(x).add_integer_arguments(2).add_outputs(x), ValueError, "2 output"),
        (lambda x: builder("matmul").add_inputs(x, x).call_inplace(), ValueError, "in place"),
        (lambda x: builder("add").add_inputs(x, np.ones((3, 2))).call_inplace(), ValueError, "shape"),
        (lambda x: builder("add").add_inputs(x, x).add_output_shape(3), ValueError, "stated"),
        (lambda x: builder("add").add_inputs(x, x).add_outputs(np.broadcast_to(0.0, 2)), ValueError, "read-only"),
        (lambda x: builder("add").add_inputs(x, x).add_outputs(np.zeros(2, int)), TypeError, "cannot hold"),
        (lambda x: builder("gather").add_inputs(x, [0, 2]).add_outputs(x), IndexError, "out of bounds"),
    ],
)
def test_bad_ops_change_nothing(engine, build, error, cause):
    x = nd.array([1.0, 2.0])
    with pytest.raises(error, match=cause):
        build(x).build().exec()
    assert x.tolist() == [1, 2]


@pytest.fixture
def blend():
    @DynamicCustomOp.register("blend", num_inputs=2, allows_inplace=True)
    def blend(a, b, weight, power: int = 1, negate=False):
        """A weighted sum."""
        mixed = weight * a**power + (1 - weight) * nd.tanh(b)
        return -mixed if negate else mixed

    yield blend
    DynamicCustomOp.unregister("blend")


def test_a_registered_op_runs_in_one_pass(stats, blend):
    a, b = nd.array([1.0, 2.0]), nd.array([0.0, 0.0])
    op = builder("blend").add_inputs(a, b).add_floating_point_arguments(0.5).add_integer_arguments(2).build()
    stats.reset()
    assert op.exec().tolist() == [0.5, 2]
    assert (stats.passes, stats.buffers_allocated) == (1, 1)
    assert blend(a, b, weight=1.0, negate=True).exec().tolist() == [-1, -2]
    assert (op.descriptor.num_t_args, op.descriptor.num_i_args) == (1, 0)
    with pytest.raises(ValueError, match="1 floating-point argument"):
        blend(a, b)


def test_a_registered_op_has_a_gradient(blend):
    a, b = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([0.5, -1.0])
    expected = [0.5 * a, 2 * 0.75 / np.cosh(b) ** 2]
    for got, want in zip(blend(a, b, weight=0.25, power=2).diff([np.ones((2, 2))]), expected, strict=True):
        np.testing.assert_allclose(got.numpy(), want)

    sd = nd.SameDiff()
    make = DynamicCustomOp.same_diff_builder("blend", sd).add_inputs(sd.var("a", a), b)
    op = make.add_floating_point_arguments(0.25).add_integer_arguments(2).build()
    assert op.same_diff is sd and op.calculate_output_shape() == [(2, 2)]
    np.testing.assert_allclose(sd.calculate_gradients({}, ["a"], loss=op.z.sum())["a"], expected[0])
    grad = op.diff([sd.constant("ones", np.ones((2, 2)))])[1]
    np.testing.assert_allclose(sd.output({}, [grad.name])[grad.name], expected[1])


def test_a_registered_op_casts_each_gradient_back_to_its_value(blend):
    a, b = np.float32([0.1, 0.7, 1.3]), np.array([0.3, -1.1, 0.9])
    grads = blend(a, b, weight=0.3, power=3).do_diff([nd.array(b)])
    assert [grad.dtype for grad in grads] == [np.float32, np.float64]
    expected = nd.grad(lambda a: np.sum((0.3 * a**3 + 0.7 * np.tanh(b)) * b))(a)
    np.testing.assert_array_equal(grads[0].numpy(), expected, strict=True)


def test_a_setting_may_be_called_arg():
    scaled = DynamicCustomOp.register("scaled")(lambda x, arg=2.0: x * arg)
    try:
        assert scaled(nd.array([1.0, 2.0]), arg=3.0).exec().tolist() == [3, 6]
    finally:
        DynamicCustomOp.unregister("scaled")


def test_names_are_guarded(blend):
    for name in ("blend", "permute", "linear"):
        with pytest.raises(ValueError, match=name):
            DynamicCustomOp.register(name)(lambda x: x)
    with pytest.raises(ValueError, match="built-in"):
        DynamicCustomOp.unregister("permute")
    with pytest.raises(TypeError, match="raise num_inputs"):
        DynamicCustomOp.register("two")(lambda x, y: x + y)


def test_a_subclass_needs_only_forward():
    class Double(DynamicCustomOp, name="double"):
        def forward(self, x):
            return [2 * x]

    try:
        op = builder("double").add_inputs(np.float32([1, 2])).build()
        assert (op.exec().tolist(), op.calculate_output_data_types()) == ([2, 4], [np.float32])
        assert Double(nd.SameDiff().placeholder("x", (3,))).z.shape == (3,)
        with pytest.raises(ops.NoGradientError, match="double"):
            op.do_diff([op.z])
    finally:
        DynamicCustomOp.unregister("double")


def test_legacy_ops_convert(engine):
    x, z = nd.array([[-1.0, 2.0], [3.0, -4.0]]), nd.zeros((2, 2))
    leaky = ops.LeakyReLU(x, z=z, alpha=0.5).to_custom_op()
    assert isinstance(leaky, DynamicCustomOp)
    assert (leaky.op_name, leaky.t_args, leaky.input_arguments[0] is x) == ("leakyrelu", [0.5], True)
    assert leaky.exec() is z and z.tolist() == [[-0.5, 2], [3, -2]]
    assert leaky.diff([nd.ones((2, 2))])[0].tolist() == [[0.5, 1], [1, 0.5]]

    total = ops.Sum(x, dimensions=[0]).to_custom_op()
    assert (total.i_args, total.exec().tolist()) == ([0], [2, -2])
    total.remove_i_argument(0)
    total.add_i_argument(1)
    assert total.exec().tolist() == [1, -1]
    scaled = ops.ScalarMultiplication(x, scalar=2).to_custom_op()
    assert (scaled.t_args, scaled.dup().exec().tolist()) == ([2], [[-2, 4], [6, -8]])
