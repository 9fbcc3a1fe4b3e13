"""CopyOp and Constant, in each of ND4J's forms."""

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from nd4jpy import ops

X, Y = np.array([[0.5, 1.5], [2.5, 3.5]]), np.array([[-1.0, -2.0], [-3.0, -4.0]])


@pytest.mark.parametrize(
    ("operands", "n", "expected"),
    [([X, Y], None, Y), ([X, Y], 3, [[-1, -2], [-3, 9]]), ([X], None, X), ([X], 1, [[0.5, 9], [9, 9]])],
)
def test_copy_into_z(operands, n, expected):
    z = nd.array(np.full((2, 2), 9.0))
    assert ops.CopyOp(*operands, z=z, n=n).exec() is z
    assert_close(z, expected)


def test_a_copy_is_independent_of_its_source():
    x, y = nd.array(X), nd.array(Y)
    of_x, of_y = ops.CopyOp(x).exec(), ops.CopyOp(x, y).exec()
    x += 1
    of_y *= 2
    assert_close(of_x, X)
    assert_close(y, Y)


def test_copy_in_place():
    x = nd.array(X)
    assert ops.CopyOp(x, z=x).exec() is x
    assert_close(x, X)
    assert ops.CopyOp(x, Y[0], in_place=True).exec() is x
    assert_close(x, [Y[0], Y[0]])
    with pytest.raises(ValueError, match="in place and also"):
        ops.CopyOp(x, z=nd.array(X), in_place=True)


def test_copy_keeps_every_bit():
    y = np.array([-0.0, np.nan, np.inf, 5e-324])
    assert np.asarray(ops.CopyOp(np.full(4, np.nan), y).exec()).tobytes() == y.tobytes()


def test_an_empty_copy_is_filled_in_later():
    op = ops.CopyOp()
    assert (op.x, op.y, op.z, op.n, op.op_num, op.op_name, op.pass_through) == (None, None, None, 0, 1, "copy", False)
    op.x, op.y = X, Y
    assert_close(op.exec(), Y)


@pytest.mark.parametrize("cls", [ops.CopyOp, ops.Constant])
@pytest.mark.parametrize("name", ["onnx_name", "tensorflow_name"])
def test_neither_has_a_foreign_name(cls, name):
    with pytest.raises(ops.NoOpNameError, match=cls.__name__):
        getattr(cls(), name)


def test_copy_in_a_graph():
    sd = nd.SameDiff()
    x, y = sd.placeholder("x", (None, 2)), sd.placeholder("y", (None, 2))
    one, two = ops.CopyOp(sd, x, in_place=True), ops.CopyOp(sd, x, y, shape=(2, 2))
    assert one.same_diff is sd and two.args == (x, y) and ops.CopyOp(sd).x is None
    found = sd.output({"x": X, "y": Y}, [one.z.name, two.z.name])
    assert_close(found[one.z.name], X)
    assert_close(found[two.z.name], Y)
    with pytest.raises(ValueError, match="expect shape"):
        ops.CopyOp(sd, x, shape=(2, 3))
    with pytest.raises(TypeError, match="node of a graph"):
        one.exec()


def test_copy_passes_the_gradient_on():
    assert_close(ops.CopyOp(X).diff([Y])[0], Y)
    grad_x, grad_y = ops.CopyOp(X, Y[0]).diff([Y])
    assert_close(grad_x, np.zeros((2, 2)))
    assert_close(grad_y, Y.sum(0))


def test_constant_has_a_placeholder_number_and_no_kernel():
    empty = ops.Constant()
    assert (empty.op_num, empty.op_name, empty.op_type, empty.x) == (0, "constant", ops.OpType.TRANSFORM, None)
    assert ops.by_num("transform", 0) is ops.Abs
    with pytest.raises(TypeError, match="no kernel"):
        ops.Constant(X).exec()


def test_constant_holds_a_value_of_the_recorded_shape():
    sd = nd.SameDiff()
    x = sd.placeholder("x", (None,))
    op = ops.Constant(sd, x, [3, 2])
    twin = op.dup()
    assert op.z.shape == twin.z.shape == (3, 2) and twin.x is op.z
    assert_close(sd.output({"x": Y[0]}, [twin.z.name])[twin.z.name], [Y[0]] * 3)
    with pytest.raises(ValueError, match=r"cannot give shape \(3,\)"):
        ops.Constant(sd, op.z, [3])


def test_no_gradient_passes_through_a_constant():
    assert_close(ops.Constant(X, [2, 2]).do_diff([nd.array(Y)])[0], np.zeros((2, 2)))
    assert_close(nd.grad(lambda x: np.sum(x * ops.Constant(x).z))(X), X)
