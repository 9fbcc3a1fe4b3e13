"""Branches and loops in graphs, against the same programs in plain Python."""

import io
import json
import pickle
import signal
import zipfile

import numpy as np
import pytest
from finite_differences import check_gradients
from timers import signalled

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._samediff.bodies import MAX_DEPTH
from nd4jpy._samediff.control_flow import loop

X, W = np.array([0.5, -1.0, 2.0]), np.array([1.1, 0.7, -0.4])


def in_python(x, w, turns):
    for turn in range(turns):
        x = np.tanh(x * w) if turn % 2 else x + w**2
    return x


def example():
    """`in_python` as a graph."""
    sd = nd.SameDiff()
    x, turns, w = sd.placeholder("x", (3,)), sd.placeholder("turns", (), np.int64), sd.var("w", W)

    def body(turn, x):
        return turn + 1, sd.if_statement(turn % 2 == 1, lambda x: np.tanh(x * w), lambda x: x + w**2, x)

    _, y = sd.while_statement(lambda turn, x: turn < turns, body, 0, x)
    sd.outputs = y.rename("y")
    sd.loss_variables = (y**2).sum().rename("loss")
    return sd


def saved(sd):
    sd.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("copied", [lambda sd: sd, lambda sd: pickle.loads(pickle.dumps(sd))], ids=["built", "saved"])
@pytest.mark.parametrize("turns", [0, 1, 7])
def test_values_and_gradients_are_those_of_python(copied, turns, engine):
    sd, feeds = copied(example()), {"x": X, "turns": turns}
    expected = nd.grad(lambda x, w: np.sum(in_python(x, w, turns) ** 2), (0, 1))(X, W)
    for _ in range(3):  # later runs replay recordings
        np.testing.assert_allclose(sd.output(feeds)["y"], in_python(X, W, turns))
    np.testing.assert_allclose(list(sd.calculate_gradients(feeds, ["x", "w"]).values()), expected)


def test_derivatives_of_a_run_agree_with_finite_differences():
    sd = example()
    check_gradients(lambda x: sd["loss"].eval({"x": x, "turns": 4}), [X])


def test_fit_trains_a_weight_that_a_body_makes():
    sd = nd.SameDiff()
    x = sd.placeholder("x", (None,))
    _, y = sd.while_statement(lambda i, v: i < 3, lambda i, v: (i + 1, v * sd.var("w", 1.5)), 0, x)
    sd.fit({"x": X}, nd.Adam(0.05), loss=((y - 8 * x) ** 2).mean(), epochs=150)
    assert sd["w"].value == pytest.approx(2, abs=0.01)


def test_dropout_in_a_body_drops_only_in_fit():
    sd, feeds = nd.SameDiff(), {"x": np.ones((4, 50))}
    x, w = sd.placeholder("x", (None, 50)), sd.var("w", 1.0)
    loss = ((sd.if_statement(x.sum() > 0, lambda: sd.dropout(x * w, 0.5), lambda: x) - x) ** 2).mean()
    assert (loss.eval(feeds), sd.fit(feeds, nd.Sgd(1e-9), loss=loss).loss) == (0, [1])


@pytest.mark.parametrize("pick", [lambda x, i: x[-1 - i, i:], lambda x, i: nd.gather(x, i, 1)], ids=["index", "gather"])
def test_the_gradient_of_parts_picked_in_turns_adds_up(pick):
    sd, data = nd.SameDiff(), np.sin(np.arange(40_000.0)).reshape(200, 200)
    x = sd.placeholder("x", data.shape)
    _, total = sd.while_statement(lambda i, t: i < 200, lambda i, t: (i + 1, t + (pick(x, i) ** 2).sum()), 0, 0.0)
    gradient = sd.calculate_gradients({x: data}, [x], loss=total)["x"]
    np.testing.assert_allclose(gradient, nd.grad(lambda x: sum((pick(x, i) ** 2).sum() for i in range(200)))(data))


def test_bodies_are_traced_once_and_see_later_values_of_outer_constants():
    sd, calls = nd.SameDiff(), []
    step = sd.constant("step", 4)
    total = sd.while_statement(lambda v: calls.append("if") or v < 10, lambda v: calls.append("do") or v + step, 0)
    assert total.eval() == 12
    step.value = 5
    assert (total.eval(), sorted(calls), total.shape, total.dtype) == (10, ["do", "if"], (), np.int64)


def test_statements_name_their_results():
    sd = nd.SameDiff()
    _, power = sd.while_statement(lambda i, x: i < 3, lambda i, x: (i + 1, 2 * x), 0, 1.0, name="loop")
    sd.if_statement(power > 5, lambda: -power, lambda: power, name="signed")
    assert sd.output(names=["loop", "loop:1", "signed"]) == {"loop": 3, "loop:1": 8, "signed": -8}


def test_only_the_branch_taken_runs():
    sd = nd.SameDiff()
    x, at = sd.placeholder("x", (None,)), sd.placeholder("at", (), np.int64)
    y = sd.if_statement(at < 3, lambda: x[at], lambda: -1.0)
    assert [y.eval({"x": X, "at": at}) for at in (2, 99)] == [2, -1]
    root = sd.if_statement(lambda v: v > 0, np.sqrt, lambda v: 3 * v, x[1])
    assert sd.calculate_gradients({"x": X}, [x], loss=root)["x"].tolist() == [0, 3, 0]


def test_branches_may_differ_in_shape_and_dtype():
    sd = nd.SameDiff()
    x, flag = sd.placeholder("x", (3,)), sd.placeholder("flag", (1,), bool)
    a, b = sd.if_statement(flag, lambda: (x, x), lambda: (x[:2], x.argmax()))
    assert (a.shape, a.dtype, b.shape, b.dtype) == ((None,), np.float64, None, None)
    np.testing.assert_equal(list(sd.output({x: X, flag: [False]}, [a, b]).values()), [X[:2], 2])


@pytest.mark.parametrize(
    "body",
    [lambda v: np.concatenate([v, v + np.full_like(v, 2)]), lambda v: np.stack([v, v * 2]), lambda v: v + np.mean(v)],
    ids=["size", "rank", "dtype"],
)
def test_the_state_may_change_its_layout(body):
    sd, expected = nd.SameDiff(), np.arange(3)
    result = sd.while_statement(lambda v: v.sum() < 100, body, expected)
    while expected.sum() < 100:
        expected = body(expected)
    np.testing.assert_allclose(result.eval(), expected, strict=True)


def test_loops_that_all_change_shape_are_traced_a_bounded_number_of_times():
    sd, calls = nd.SameDiff(), []

    def nested(depth):
        def body(v):
            calls.append(depth)
            return np.concatenate([v, nested(depth - 1) if depth else v])

        return sd.while_statement(lambda v: v.sum() < 2, body, np.ones(1))

    assert nested(20).eval().shape == (22,) and len(calls) < 400


@pytest.mark.parametrize("length", [0, 5])
def test_a_scan_stacks_what_each_turn_gives(length):
    sd, rows = nd.SameDiff(), np.arange(3.0 * length).reshape(length, 3)
    x = sd.placeholder("x", (None, 3))
    total, totals = loop(sd, None, lambda total, row: [total + row] * 2, [np.zeros(3)], scanned=[x])
    np.testing.assert_allclose(totals.eval({x: rows}), rows.cumsum(0), strict=True)
    gradient = sd.calculate_gradients({x: rows}, [x], loss=totals.sum() + total.sum())["x"]
    np.testing.assert_equal(gradient, np.arange(length + 1, 1, -1)[:, None] * np.ones(3))


def test_an_endless_loop_is_not_folded_and_yields_to_ctrl_c():
    sd = nd.SameDiff()
    endless = sd.while_statement(lambda v: True, lambda v: v, 1.0)
    skipped = sd.if_statement(False, lambda: sd.while_statement(lambda v: v > 0, lambda v: v + 1, 1), lambda: 7)
    loaded = pickle.loads(pickle.dumps(sd))
    assert skipped.eval() == 7 and sd._constant_value(endless) is None
    with signalled(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        loaded[endless.name].eval()
    assert loaded[skipped.name].eval() == 7


def test_a_long_loop_keeps_no_earlier_states():
    sd = nd.SameDiff()
    w = sd.var("w", 1.0)
    _, y = sd.while_statement(lambda i, v: i < 1000, lambda i, v: (i + 1, v + w), 0, np.zeros(50_000))
    result, peak = peak_memory(y.eval)
    assert result[-1] == 1000 and peak < 40e6  # a tenth of what all the states take


def nested_branches(sd, x, depth):
    return sd.if_statement(True, lambda: nested_branches(sd, x, depth - 1), lambda: -x) if depth else x * x


def test_nesting_has_a_limit():
    sd = nd.SameDiff()
    x = sd.placeholder("x", ())
    with pytest.raises(ValueError, match=f"nested more than {MAX_DEPTH} deep"):
        nested_branches(sd, x, 5000)
    assert len(sd.variables) == 1
    nested_branches(sd, x, MAX_DEPTH).rename("y")
    assert pickle.loads(pickle.dumps(sd)).calculate_gradients({"x": 3}, "x", loss="y") == {"x": 6}


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda sd, x: sd.if_statement(x, lambda: x, lambda: x), ValueError, "one value, not of shape"),
        (lambda sd, x: sd.if_statement(True, lambda: (x, x), lambda: x), ValueError, "false body returns 1"),
        (lambda sd, x: sd.if_statement(True, lambda: None, lambda: x), TypeError, "true body must return"),
        (lambda sd, x: sd.if_statement(True, x, x), TypeError, "must be a function"),
        (lambda sd, x: sd.if_statement(True, lambda: nd.SameDiff().var("v", 1.0), lambda: x), ValueError, "another"),
        (lambda sd, x: sd.while_statement(lambda v: v > 0, lambda v: v, x), ValueError, "one value, not of shape"),
        (lambda sd, x: sd.while_statement(lambda v: True, lambda v: (v, v), x), ValueError, "2 value.* state of 1"),
        (lambda sd, x: sd.while_statement(lambda a, b: True, lambda a, b: a, x, x), ValueError, "state of 2"),
        (lambda sd, x: sd.while_statement(True, lambda v: v, x), TypeError, "must be functions"),
        (lambda sd, x: sd.while_statement(lambda: True, lambda: x), ValueError, "at least one value"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_graph_as_it_was(build, error, message):
    sd = example()
    before = saved(sd)
    with pytest.raises(error, match=message):
        build(sd, sd["x"])
    assert saved(sd) == before


def test_what_a_body_computes_stays_inside_it():
    sd, inner = nd.SameDiff(), []
    x = sd.placeholder("x", ())
    y = sd.if_statement(x > 0, lambda: inner.append(sd.exp(x, name="h")) or inner[0], lambda: sd.neg(x, name="h"))
    assert "h" not in sd and sd.outputs == [y.name]
    with pytest.raises(ValueError, match="another graph"):
        x + inner[0]


def test_bodies_are_shown():
    sd = example()
    assert all("tanh" in text and "true_body(" in text for text in (sd.summary(), sd.to_dot()))
    assert sd.to_dot().count("subgraph cluster_") == 4


def edited(sd, edit):
    with zipfile.ZipFile(io.BytesIO(saved(sd))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(manifest := json.loads(members["graph.json"]))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in (members | {"graph.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    return file


def test_only_files_with_bodies_get_version_2():
    found = []
    for sd in (nd.SameDiff(), example()):
        edited(sd, lambda top: found.append((top["version"], "bodies" in top)))
    assert found == [(1, False), (2, True)]
    assert saved(nd.SameDiff.load(io.BytesIO(saved(sd)))) == saved(sd)


def the_loop(top):
    return next(node for node in top["nodes"] if node.get("op") == "while")


def nest_deeply(top):
    scalar = {"shape": [], "dtype": "bool"}
    leaf = {"nodes": [{"kind": "placeholder", "name": "c", **scalar}], "results": ["c"]}
    top["bodies"] = [leaf]
    for last in range(0, 2000, 2):
        properties = {"true_body": {"body": last}, "false_body": {"body": last + 1}}
        node = {"kind": "op", "family": "composite", "op": "if", "inputs": ["c"] * 3, "properties": properties}
        top["bodies"] += [leaf, {"nodes": [*leaf["nodes"], node | {"outputs": [{"name": "z"}]}], "results": ["z"]}]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda top: top.update(version=1), "body 0 is missing"),
        (lambda top: top.update(bodies=7), "'bodies' should be of type list"),
        (lambda top: top["bodies"].reverse(), "comes after its reader"),
        (lambda top: top["bodies"][0].update(results=["nothing"]), "body 0: there is no variable"),
        (lambda top: top["bodies"][0].update(results=[]), "condition returns 0"),
        (lambda top: the_loop(top)["properties"].update(body={"body": 0}), "used twice"),
        (lambda top: the_loop(top)["properties"].update(body=3), "must be a body"),
        (lambda top: the_loop(top)["properties"].update(condition=None), "must be a body"),
        (lambda top: the_loop(top)["properties"].update(states=10**9), "cannot carry"),
        (lambda top: the_loop(top)["properties"].update(scanned=9), "is given 11"),
        (lambda top: the_loop(top)["inputs"].pop(), "need 4 arrays"),
        (nest_deeply, f"nested more than {MAX_DEPTH} deep"),
    ],
)
def test_a_damaged_file_is_a_clear_error(edit, message):
    with pytest.raises(ValueError, match=f"cannot load the file: .*{message}"):
        nd.SameDiff.load(edited(example(), edit))
