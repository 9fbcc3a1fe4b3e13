"""SameDiff: building, naming, running and showing graphs."""

import gc
import weakref

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import ops
from nd4jpy._autodiff.composite import CompositeOp

X = np.arange(6.0).reshape(2, 3) / 5
W = np.array([[1.0, -1.0], [0.5, 2.0], [0.0, 1.0]])


@pytest.fixture
def sd():
    graph = nd.SameDiff()
    x, w = graph.placeholder("x", ("rows", 3)), graph.var("w", W)
    hidden = graph.tanh(x @ w + 1, name="hidden")
    graph.loss_variables = [(hidden**2).sum().rename("loss")]
    return graph


class Probe(CompositeOp, name="test.probe"):
    """Doubles its input, and tells `seen` that it ran."""

    def compute(self, x, *, seen):
        seen(x)
        return 2 * x


def test_output_and_gradients(sd, engine):
    hidden = np.tanh(X @ W + 1)
    back = 2 * hidden * (1 - hidden**2)
    np.testing.assert_allclose(sd.output({"x": X}, ["hidden"])["hidden"], hidden)
    assert sd.output({sd["x"]: X.tolist()}) == {"loss": pytest.approx((hidden**2).sum())}
    np.testing.assert_allclose(sd.calculate_gradients({"x": X})["w"], X.T @ back)
    found = sd.calculate_gradients({"x": X}, ["x", "hidden", "loss", sd.var("apart", 1.0)])
    for name, expected in {"x": back @ W.T, "hidden": 2 * hidden, "loss": 1, "apart": 0}.items():
        np.testing.assert_allclose(found[name], expected)


def test_shapes_and_dtypes_are_inferred(sd):
    assert (sd["x"].shape, sd["x"].symbolic_shape, sd["hidden"].shape) == ((None, 3), ("rows", 3), (None, 2))
    narrow, anything = sd.placeholder("narrow", [-1, 1], "float32"), sd.placeholder("anything", dtype=None)
    assert [(v.shape, v.dtype) for v in (narrow * 2.0, narrow > 0, narrow + sd["x"], narrow.argmax(0), -anything)] == [
        *(((None, 1), np.float32), ((None, 1), bool), ((None, 3), np.float64), ((1,), np.int64), (None, None))
    ]


def test_only_what_is_needed_runs_and_constants_fold_once():
    sd, calls = nd.SameDiff(), []
    x, c = sd.placeholder("x"), sd.constant("c", [1.0, 2.0])
    Probe(sd.placeholder("unfed"), seen=lambda _: calls.append("unneeded"))
    y = x + Probe(c, seen=lambda _: calls.append("constant")).z
    assert [y.eval({"x": k}).tolist() for k in (0, 1)] == [[2, 4], [3, 5]]
    assert calls == ["constant"]
    c.value = [2, 2]
    assert y.eval({"x": 0}).tolist() == [4, 4]
    assert y.eval({"x": 0, "c": [0, 1]}).tolist() == [0, 2]
    assert sd.calculate_gradients({"x": 0}, "c", loss=y.sum())["c"].tolist() == [2, 2]


def test_random_ops_are_not_folded_and_their_gradient_sees_the_same_draws():
    sd = nd.SameDiff()
    dropped = ops.DropOutInverted(sd.constant("ones", np.ones(200)), p=0.5).z
    assert not np.array_equal(dropped.eval(), dropped.eval())
    w = sd.var("w", np.zeros(200))
    found = sd.calculate_gradients({}, ["ones", "w"], loss=(dropped * (w + 1)).sum())
    np.testing.assert_array_equal(found["ones"], found["w"])


def test_values_are_freed_after_their_last_use():
    class Tracked(CompositeOp):
        op_name = "tracked"

        def compute(self, x):
            gc.collect()
            alive.append(sum(reference() is not None for reference in made))
            made.append(weakref.ref(result := np.array(x) + 1))
            return result

    sd, made, alive = nd.SameDiff(), [], []
    y = sd.placeholder("x")
    for _ in range(4):
        y = Tracked(y).z
    assert (y.eval({"x": [0.0]}), alive) == (4, [0, 1, 1, 1])


def test_results_share_memory_with_nothing(sd, engine):
    feed = X.copy()
    for result in sd.output({"x": feed}, ["x", "w", sd["w"].T, sd.constant("c", W)[0]]).values():
        result[...] = 9
    sd["w"].value[...] = 9
    np.testing.assert_equal([feed, sd["w"].value, sd["c"].eval()], [X, W, W])


def test_the_kind_of_the_feeds_is_the_kind_of_the_results(sd):
    assert type(sd["hidden"].eval({"x": X})) is np.ndarray
    assert type(sd["hidden"].eval({"x": nd.array(X)})) is nd.NDArray
    np.testing.assert_allclose(nd.fuse(lambda x: sd["loss"].eval({"x": 2 * x}))(X), sd["loss"].eval({"x": 2 * X}))
    by_trace = nd.grad(lambda x: sd["loss"].eval({"x": x}))(X)
    np.testing.assert_allclose(by_trace, sd.calculate_gradients({"x": X}, "x")["x"])


def test_a_graph_and_its_gradient_each_take_one_pass(stats):
    sd, x = nd.SameDiff(), np.linspace(0, 1, 5000)
    y = sd.exp(sd.placeholder("x", [None]) * 2) + 1
    loss = (y * y).sum()
    for run in (lambda: y.eval({"x": x}), lambda: sd.calculate_gradients({"x": x}, "x", loss=loss)):
        stats.reset()
        run()
        assert (stats.passes, stats.buffers_allocated, stats.fallbacks) == (1, 1, 0)


def test_a_graph_100_000_ops_deep():
    sd = nd.SameDiff()
    y = sd.var("x", 1.0)
    for _ in range(100_000):
        y = y * 1.00001
    assert sd.calculate_gradients(loss=y)["x"] == pytest.approx(1.00001**100_000)


def test_ops_know_their_graph(sd):
    x, hidden = sd["x"], sd["hidden"]
    op = ops.MulOp(x, np.array([1.0, 2.0, 3.0]))
    assert op.same_diff is sd and op.larg is x and op.rarg.kind == "constant" and op.z.op is op
    assert op.has_placeholder_inputs and not hidden.op.has_placeholder_inputs
    assert op.dup().output_variables[0] is not op.output_variables[0]
    by_x, by_constant = op.diff([x])
    np.testing.assert_allclose(by_x.eval({"x": X}), X * [1, 2, 3])
    np.testing.assert_allclose(by_constant.eval({"x": X}), (X * X).sum(0))
    built = ops.DynamicCustomOp.same_diff_builder("permute", sd).add_inputs(x).add_integer_arguments(1, 0).build()
    np.testing.assert_array_equal(built.z.eval({"x": X}), X.T)


def test_a_composite_has_a_gradient_node(sd):
    op = np.cumprod(sd["x"], 1).op
    (gradient,) = op.diff([sd["x"]])
    np.testing.assert_allclose(gradient.eval({"x": X}), nd.grad(lambda x: (np.cumprod(x, 1) * X).sum())(X))


def test_shapes_can_be_computed_at_run_time():
    sd = nd.SameDiff()
    x, sizes = sd.placeholder("x"), sd.placeholder("sizes", [2], int)
    y = x.reshape(sizes * 2)
    assert y.eval({"x": np.zeros(8), "sizes": [1, 2]}).shape == (2, 4)


def test_names(sd):
    total = sd["x"] + 1
    generated = total.name
    assert sd.constant(generated, 0).name == generated != total.name and sd[total.name] is total
    assert sd.alias("scope/total:0", total.rename("scope/total")) is total
    sd.outputs = ["scope/total:0", "hidden"]
    sd["hidden"].rename("h")
    assert list(sd.output({"x": X})) == ["scope/total:0", "h"] and "hidden" not in sd
    assert [part.name for part in sd.split(sd["x"], 3, 1, name="part")] == ["part", "part:1", "part:2"]


def test_constants_become_trainable_and_back(sd):
    bias, _ = sd.constant("bias", [1.0, 1.0]), sd.constant("count", [1, 1])
    shifted = (2 * bias).sum()
    assert shifted.eval() == 4 and [v.name for v in sd.convert_to_variables()] == ["bias"]
    sd.fit({}, nd.Sgd(0.25), loss=shifted)
    assert shifted.eval() == 2
    sd.convert_to_constants("w")
    assert [v.name for v in sd.trainable_variables] == ["bias"]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda sd: sd.output(), ValueError, "no value was fed for the placeholder.* 'x'"),
        (lambda sd: sd.output({"x": X.T}), ValueError, r"'x' has shape \(3, 2\), but \('rows', 3\)"),
        (lambda sd: sd.output({"x": X * 1j}), TypeError, "'x' is complex128"),
        (lambda sd: sd.output({"x": "abc"}), TypeError, "'x' must hold numbers"),
        (lambda sd: sd.output({"x": [[1], [2, 3]]}), ValueError, "'x' is not an array"),
        (lambda sd: sd.output({"x": X, sd["x"]: X}), ValueError, "'x' is fed twice"),
        (lambda sd: sd.output({"x": X, sd.placeholder("y", ["rows"]): [1]}), ValueError, "'rows' is 2 .* 1 .*'y'"),
        (lambda sd: sd.placeholder("n", dtype="int8").eval({"n": 300}), ValueError, "'n' has values that int8"),
        (lambda sd: sd.output({"x": X}, "hiden"), KeyError, "'hiden'; did you mean 'hidden'"),
        (lambda sd: sd.output({"y": X}), KeyError, "'y'"),
        (lambda sd: sd.output([X]), TypeError, "dict"),
        (lambda sd: sd.var("x", 1.0), ValueError, "already has a variable named 'x'"),
        (lambda sd: sd.exp(sd["x"], name="w"), ValueError, "already has a variable named 'w'"),
        (lambda sd: sd["hidden"].rename(""), TypeError, "non-empty string"),
        (lambda sd: sd.var("n", [1, 2]), TypeError, "'n' must be floating-point"),
        (lambda sd: sd.placeholder("p", [2.5]), ValueError, "shape of 'p'"),
        (lambda sd: sd["x"] + nd.SameDiff().var("other", 1.0), ValueError, "'other' belongs to another graph"),
        (lambda sd: sd.exp(nd.SameDiff().var("other", 1.0)), ValueError, "'other' belongs to another graph"),
        (lambda sd: sd["x"] + sd["hidden"], ValueError, "broadcast.*'x', 'hidden'"),
        (lambda sd: (sd.placeholder("p") @ sd["w"]).rename("q").eval({"p": W}), ValueError, "'q' = matmul"),
        (lambda sd: sd.calculate_gradients({"x": X}, loss="hidden"), ValueError, "loss 'hidden' has shape"),
        (lambda sd: sd.calculate_gradients({"p": X}, loss=sd.placeholder("p")), ValueError, "loss 'p' has shape"),
        (lambda sd: sd.calculate_gradients({"x": X}, sd.constant("n", 1)), TypeError, "'n' is int64"),
        (lambda sd: nd.SameDiff().calculate_gradients(), ValueError, "no loss"),
        (lambda sd: sd.convert_to_variables("x"), ValueError, "'x' holds no value"),
        (lambda sd: setattr(sd["w"], "value", X), ValueError, "'w' has shape"),
        (lambda sd: bool(sd["loss"]), TypeError, "'loss' has no value yet"),
        (lambda sd: list(sd["x"]), TypeError, "length of 'x'"),
        (lambda sd: np.packbits(sd["x"]), TypeError, "np.packbits cannot be a node"),
    ],
)
def test_mistakes_name_the_variable(sd, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(sd)


def test_a_refused_op_leaves_the_graph_as_it_was(sd):
    before = sd.summary()
    with pytest.raises(ValueError, match="broadcast"):
        sd["x"] + np.ones(4)
    assert sd.summary() == before


def test_summary_and_drawing_keep_names_as_text(sd):
    sd["hidden"].rename('a"]; b\\N\n\x1b&lt;')
    lines = sd.summary().splitlines()
    assert lines[1].split() == ["x", "placeholder", "float64", "[rows,", "3]"]
    assert lines[-2:] == ["7 variables, 5 ops, 6 trainable parameters", "loss: loss"] and len(lines) == 10
    dot = sd.to_dot()
    assert r'[label="a\"]; b\\N\\n\\x1b&amp;lt;\ntanh(_)\nfloat64[?, 2]"' in dot
    assert "v0 -> v2;" in dot and dot.count("->") == 6
