"""A feed or a new value for any tensor of an imported model takes effect, or is refused with the way out."""

import pickle

import numpy as np
import pytest
from onnx_helpers import assert_same, in_onnxruntime, normal, parse

import nd4jpy as nd

X = normal(2, 3, 4)
SUM = parse("g (float[2, 3, 4] x) => (float[a, b] y) { axes = Neg(back)  y = ReduceSum<keepdims = 0>(x, axes) }",
            back=np.int64([1]))  # fmt: skip
VIEW = parse(
    """g (float[n, 3, 4] x) => (float[a, b, c] y) {
        shape = Shape(x)  same = Identity(shape)  count = Gather(same, first)
        target = Concat<axis = 0>(count, rest)  y = Reshape(x, target)
    }""",
    first=np.int64([0]),
    rest=np.int64([6, 2]),
)
POWER = parse("g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Pow(x, p) }", p=np.float32(2))


@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize(
    ("model", "name", "value", "expected"),
    [
        (SUM, "back", [2], X.sum(1)),
        (SUM, "axes", [0], X.sum(0)),
        (VIEW, "first", [1], None),
        (VIEW, "rest", [1, 12], X.reshape(2, 1, 12)),
        (VIEW, "shape", [3, 3, 4], None),
        (VIEW, "target", [1, 1, 24], X.reshape(1, 1, 24)),
        (POWER, "p", 4, X**4),
    ],
)
def test_a_folded_tensor_is_fed_only_as_an_input(model, name, value, expected, reload):
    sd = nd.SameDiff.from_onnx(model)
    sd = pickle.loads(pickle.dumps(sd)) if reload else sd
    with pytest.raises(ValueError, match=f"'{name}' cannot be fed .* inputs={{'{name}'"):
        sd.output({"x": X, name: value})
    if expected is not None:
        sd = nd.SameDiff.from_onnx(model, inputs={name: (sd[name].shape, sd[name].dtype)})
        assert_same([sd.output({"x": X, name: value})["y"]], [expected])


def test_a_folded_constant_may_be_given_its_own_value():
    sd = nd.SameDiff.from_onnx(SUM)
    sd["back"].value = [1]
    assert_same([sd.output({"x": X, "back": [1], "axes": [-1]})["y"]], [X.sum(-1)])


def test_a_folded_constant_is_not_changed_trained_or_differentiated():
    sd = nd.SameDiff.from_onnx(POWER)
    with pytest.raises(ValueError, match="'p' cannot be changed"):
        sd["p"].value = 3
    with pytest.raises(ValueError, match="'p' cannot be trained"):
        sd.convert_to_variables("p")
    with pytest.raises(ValueError, match="'p' cannot be given a gradient"):
        sd.calculate_gradients({"x": X}, "p", loss=sd["y"].sum())
    assert (sd["p"].value, sd["p"].kind) == (2, "constant")


def test_the_scales_of_a_resize_are_not_taken_for_weights():
    model = parse("g (float[1, 1, 2, 2] x) => (float[1, 1, 4, 4] y) { h = Mul(x, w)  y = Resize(h, , scales) }",
                  w=normal(2), scales=np.float32([1, 1, 2, 2]))  # fmt: skip
    assert [each.name for each in nd.SameDiff.from_onnx(model).convert_to_variables()] == ["w"]


def test_a_float16_tensor_that_its_reader_goes_round_is_not_fed():
    model = parse("g (float16[2] x) => (float16[2] y) { h = Exp(x)  y = Neg(h) }")
    feeds = {"x": np.float16([0, 0]), "h": np.float16([5, 6])}
    with pytest.raises(ValueError, match="'h' cannot be fed"):
        nd.SameDiff.from_onnx(model).output(feeds)
    assert nd.SameDiff.from_onnx(model, inputs={"h": ((2,), "float16")}).output(feeds)["y"].tolist() == [-5, -6]


@pytest.mark.parametrize("copy", ["Identity(x)", "Identity(w)", "Cast<to = 1>(x)", "Dropout(x)", "Sum(w)"])
def test_feeding_a_copy_leaves_its_source_alone(copy):
    model = parse(f"g (float[2] x) => (float[2] y) {{ c = {copy}  y = Sum(c, x, w) }}", w=np.float32([10, 20]))
    assert nd.SameDiff.from_onnx(model).output({"x": [1, 2], "c": [100, 200]})["y"].tolist() == [111, 222]


def test_inputs_cut_off_what_is_unsupported_and_redeclare_shapes():
    model = parse("g (float[2, 2] m, float[1] x) => (float[1] y) { d = Det(m)  y = Add(d, x) }")
    sd = nd.SameDiff.from_onnx(model, inputs={"d": ((), "float32"), "x": (("n",), "float32")})
    assert sd.output({"d": 1, "x": [1, 2, 3]})["y"].tolist() == [2, 3, 4]
    with pytest.raises(ValueError, match="nothing in the model defines the input 'e'"):
        nd.SameDiff.from_onnx(model, inputs={"e": ((), "float32")})


def test_one_of_a_nodes_outputs_can_be_an_input():
    model = parse("g (float[4] x) => (float[2] y) { a, b = Split<num_outputs = 2>(x)  y = Add(a, b) }")
    x = np.float32([1, 2, 3, 4])
    sd = nd.SameDiff.from_onnx(model, inputs={"b": ((2,), "float32")})
    assert_same([sd.output({"x": x, "b": x[2:] + 1})["y"] - 1], in_onnxruntime(model, {"x": x}))
