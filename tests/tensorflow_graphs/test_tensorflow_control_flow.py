"""Branches and loops in both of TensorFlow's spellings, and what happens when they are damaged."""

import numpy as np
import pytest
from flow_graphs import assert_gradients, calling, cond, counted_loop, function, inside, node, while_loop
from graph_defs import add, constant, new_graph, placeholder, reloaded

import nd4jpy as nd
from nd4jpy._formats.tensorflow import summarize
from nd4jpy._samediff.bodies import MAX_DEPTH

load = nd.SameDiff.from_tensorflow
X = np.array([1.0, -2.0, 3.0])


@pytest.fixture
def g():
    """A graph with a vector x, a boolean p and an integer n."""
    graph = new_graph()
    placeholder(graph, "x", (None,), np.float64)
    placeholder(graph, "p", (), bool)
    placeholder(graph, "n", (), np.int32)
    return graph


def result(graph, name, **feeds):
    """It must survive saving, and not depend on whether the whole graph is imported."""
    whole = reloaded(load(graph))[name].eval({"x": X, **feeds})
    part = load(graph, outputs=[name])
    found = part[name].eval({key: value for key, value in {"x": X, **feeds}.items() if key in part})
    np.testing.assert_array_equal(found, whole)
    return whole.tolist()


def op_names(sd):
    return [op.op_name for op in sd.ops]


# Switch and Merge


def test_only_the_branch_taken_runs(g):
    (y,) = cond(g, "p", lambda _, x, n: [node(g, "Gather", x, n)], lambda _, x, n: [node(g, "Neg", x)], "x", "n")
    assert result(g, y, p=True, n=1) == -2 and result(g, y, p=False, n=99) == [-1, 2, -3]
    assert [result(g, f"{y}:1", p=p, n=0) for p in (False, True)] == [0, 1]
    assert load(g).outputs == [y]
    with pytest.raises(IndexError, match=r"index 99.*in 'Gather"):
        result(g, y, p=True, n=99)


def test_constants_belong_to_a_branch_by_what_they_wait_for(g):
    (y,) = cond(g, "p", lambda pivot: [inside(g, pivot, 1)], lambda pivot: [inside(g, pivot, 2)])
    assert [result(g, y, p=p) for p in (True, False)] == [1, 2]


def test_shapes_that_suit_only_the_other_branch_fail_only_when_run(g):
    row = constant(g, "row", X)
    (y,) = cond(g, "p", lambda _, x: [node(g, "Squeeze", x, squeeze_dims=[1])], lambda _, x: [x], row)
    assert result(g, y, p=False) == X.tolist()
    with pytest.raises(ValueError, match="axis 1 is out of bounds"):
        result(g, y, p=True)


def test_the_merges_of_a_conditional_share_one_op_and_later_ones_get_their_own(g):
    def both(op):
        return lambda _, a, b: [node(g, op, a, b), a]

    first = cond(g, "p", both("AddV2"), both("Sub"), "x", node(g, "Square", "x"))
    second = cond(g, "p", both("Mul"), both("Maximum"), *first)
    assert result(g, second[0], p=True) == ((X + X * X) * X).tolist()
    assert result(g, second[0], p=False) == np.maximum(X - X * X, X).tolist()
    assert op_names(load(g)).count("if") == 2


def test_a_merge_of_several_switches(g):
    outer = node(g, "Switch", "x", "p")
    inner = node(g, "Switch", f"{outer}:1", node(g, "Greater", "n", 0))
    y = node(g, "Merge", node(g, "Neg", inner), outer, node(g, "Square", f"{inner}:1"))
    for p, n, position, expected in ((True, 0, 0, -X), (False, 1, 1, X), (True, 1, 2, X * X)):
        assert (result(g, y, p=p, n=n), result(g, f"{y}:1", p=p, n=n)) == (expected.tolist(), position)


def test_a_conditional_within_one_on_the_same_predicate(g):
    twice = node(g, "Switch", f"{(once := node(g, 'Switch', 'x', 'p'))}:1", "p")
    y = node(g, "Merge", once, node(g, "Merge", node(g, "Neg", twice), node(g, "Square", f"{twice}:1")))
    assert (result(g, y, p=True), result(g, y, p=False)) == ([1, 4, 9], X.tolist())


def test_a_switch_on_a_number(g):
    switch = node(g, "_SwitchN", "x", "n", num_outs=3)
    y = node(g, "Merge", *(node(g, op, f"{switch}:{way}") for way, op in enumerate(["Neg", "Abs", "Square"])))
    assert [result(g, y, n=n)[1] for n in (0, 1, 2, 7, -1)] == [2, 2, 4, 4, 4] and result(g, y, n=0)[0] == -1


def test_a_tensor_of_a_branch_has_a_value_only_if_that_is_taken(g):
    y = node(g, "Neg", f"{node(g, 'Switch', 'x', 'p')}:1")
    assert result(g, y, p=True) == [-1, 2, -3]
    with pytest.raises(ValueError, match=f"'{y}' has no value, since it is in a branch that was not taken"):
        result(g, y, p=False)


def test_a_copy_of_a_predicate_cannot_be_fed_in_vain(g):
    flag = node(g, "Identity", "p")
    (y,) = cond(g, flag, lambda _, x: [x], lambda _, x: [node(g, "Neg", x)], "x")
    with pytest.raises(ValueError, match="import the model with inputs="):
        result(g, y, p=True, **{flag: False})
    assert load(g, inputs={flag: ((), bool)})[y].eval({"x": X, flag: False}).tolist() == [-1, 2, -3]


def test_a_branch_leaves_outer_names_alone(g):
    y = cond(g, flag := node(g, "LogicalNot", "p"), lambda pivot: [pivot], lambda pivot: [pivot])[0]
    assert load(g, outputs=y)[flag].name == flag and result(g, y, p=False) is True


def test_a_default_predicate_can_be_overridden(g):
    flag = node(g, "PlaceholderWithDefault", False, shape=())
    (y,) = cond(g, flag, lambda _, x: [x], lambda _, x: [node(g, "Neg", x)], "x")
    assert (result(g, y)[0], result(g, y, **{flag: True})[0]) == (-1, 1)


# Loop frames


def nested(g):
    """For each i below n: i times, x = tanh(w * x) if x sums to more than 0, else x + w."""

    def inner(pivot, j, x, w):
        total = node(g, "Sum", x, inside(g, pivot, 0))
        is_positive = node(g, "Greater", total, inside(g, pivot, np.float64(0)))
        bodies = lambda _, x, w: [node(g, "Tanh", node(g, "Mul", x, w))], lambda _, x, w: [node(g, "AddV2", x, w)]
        return cond(g, is_positive, *bodies, x, w)

    def outer(pivot, i, x, w):
        return counted_loop(g, i, inner, [x], [w], first=inside(g, pivot, 0))

    return counted_loop(g, "n", outer, ["x"], [constant(g, "w", np.array([-0.5, 0.75, 0.25]))])[0]


@pytest.mark.parametrize("n", [0, 1, 4])
def test_branches_and_loops_nest(g, n):
    expected, w = X, np.array([-0.5, 0.75, 0.25])
    for _ in range(n * (n - 1) // 2):
        expected = np.tanh(w * expected) if expected.sum() > 0 else expected + w
    np.testing.assert_allclose(result(g, nested(g), n=n), expected)


def test_gradients_reach_the_weights_of_a_loop(g):
    y = nested(g)
    assert_gradients(load(g), y, {"x": X, "n": 4}, ["x", "w"])


def test_a_constant_inside_a_loop_can_be_trained(g):
    (y,) = counted_loop(g, 2, lambda pivot, i, x: [node(g, "Mul", x, inside(g, pivot, np.ones(3)))], ["x"])
    sd = load(g)
    (weights,) = sd.convert_to_variables()
    sd.fit({"x": X}, nd.Sgd(0.01), loss=((sd[y] - 4 * X) ** 2).mean(), epochs=150, batch_size=None)
    np.testing.assert_allclose(weights.value, 2, atol=0.01)


def test_a_loop_in_a_branch_that_is_not_taken_never_starts(g):
    def endless(_, x):
        return while_loop(g, lambda pivot, x: inside(g, pivot, True), lambda _, x: [node(g, "Neg", x)], [x])

    assert result(g, cond(g, "p", endless, lambda _, x: [x], "x")[0], p=False) == X.tolist()


def test_the_state_may_change_its_shape(g):
    def grow(pivot, i, x):
        return [node(g, "ConcatV2", x, node(g, "Shape", x), inside(g, pivot, 0))]

    assert result(g, counted_loop(g, "n", grow, [[7]])[0], n=3) == [7, 1, 2, 3]


def test_what_a_loop_only_passes_on_is_known_inside_it(g):
    y, _ = counted_loop(g, "n", lambda _, i, x, shape: [node(g, "Reshape", x, shape), shape], [X[:, None], [3, 1]])
    assert load(g)[y].shape == (3, 1) and result(g, y, n=2) == [[1], [-2], [3]]


def test_the_placeholders_that_freezing_leaves_behind_are_no_inputs(g):
    placeholder(g, "unused_control_flow_input_1", None)
    g.node[-1].attr["dtype"].type = 21
    assert result(g, node(g, "Neg", "x"))[0] == -1 and [each.name for each in summarize(g).inputs] == ["x", "p", "n"]


# Functions


def test_calls_are_inlined(g):
    function(g, "pair", 1, lambda f, x: [x, node(f, "TopKV2", x, 1) + ":indices:0"])
    function(g, "twice", 1, lambda f, x: [node(f, "Gather", x, node(f, "pair", node(f, "Neg", x)) + ":r1:0")])
    assert result(g, calling(g, "StatefulPartitionedCall", "x", f="twice")) == [-2]
    assert summarize(g).operators["TopKV2"] == 1


@pytest.mark.parametrize("op", ["If", "StatelessIf"])
def test_if(g, op):
    function(g, "picked", 2, lambda f, x, n: [node(f, "Gather", x, n)])
    function(g, "same", 2, lambda f, x, n: [x])
    by_flag, by_number, by_size = (calling(g, op, c, "x", "n", then_branch="picked", else_branch="same") for c in "pnx")
    assert (result(g, by_flag, p=True, n=2), result(g, by_flag, p=False, n=9)) == (3, X.tolist())
    assert (result(g, by_number, n=1), result(g, by_number, n=0)) == (-2, X.tolist())
    assert (result(g, by_size, x=[0.0], n=0), result(g, by_size, x=[], n=0)) == (0, [])


def test_case_takes_its_last_branch_for_any_other_index(g):
    names = [function(g, f"f{k}", 0, lambda f, k=k: [node(f, "Identity", 10 * k)]) for k in range(5)]
    y = calling(g, "StatelessCase", "n", branches=names)
    sd = load(g)
    assert [sd[y].eval({"n": n}).item() for n in range(-1, 6)] == [40, 0, 10, 20, 30, 40, 40]


def test_while(g):
    function(g, "more", 3, lambda f, n, x, w: [n])
    function(g, "step", 3, lambda f, n, x, w: [node(f, "Sub", n, 1), node(f, "Sin", node(f, "Mul", x, w)), w])
    loop = calling(g, "StatelessWhile", "n", "x", constant(g, "w", X / 2), cond="more", body="step")
    np.testing.assert_allclose(result(g, f"{loop}:1", n=2), np.sin(np.sin(X * X / 2) * X / 2))
    assert result(g, f"{loop}:2", n=2) == (X / 2).tolist()
    assert_gradients(load(g), f"{loop}:1", {"x": X, "n": 3}, ["x", "w"])


def test_what_a_function_lacks_is_reported_unless_nothing_needs_it(g):
    function(g, "noisy", 1, lambda f, x: [node(f, "RandomUniform", x)])
    function(g, "checked", 1, lambda f, x: [node(f, "Identity", x, "^" + node(f, "Assert", x))])
    calling(g, "If", "p", "x", then_branch="noisy", else_branch="checked")
    assert summarize(g).unsupported == {"RandomUniform": "noisy/RandomUniform0"}
    with pytest.raises(NotImplementedError, match="RandomUniform, used by the node 'noisy/RandomUniform0'"):
        load(g)


# Damage


def rewired(op, change):
    def damage(g):
        counted_loop(g, "n", lambda _, i, x: [node(g, "Neg", x)], ["x"])
        for each in [each for each in g.node if each.op == op]:
            change(g, each)

    return damage


def with_inputs(inputs):
    def change(g, each):
        each.input[:] = inputs(list(each.input))

    return change


def chain_of_calls(g, depth, width):
    function(g, "f0", 1, lambda f, x: [x])
    for level in range(1, depth):
        function(
            g,
            f"f{level}",
            1,
            lambda f, x, below=f"f{level - 1}": [node(f, "AddN", *(node(f, below, x) for _ in range(width)))],
        )
    return node(g, f"f{depth - 1}", "x")


def nested_switches(g, depth):
    switches, x = [], "x"
    for level in range(depth):
        switches.append(node(g, "Switch", x, node(g, "Greater", "n", level)))
        x = node(g, "Neg", f"{switches[-1]}:1")
    for switch in reversed(switches):
        x = node(g, "Merge", switch, x)
    return x


def entangled(g):
    """Each level has two conditionals that both need both of the next level's."""
    switches, x = [], "x"
    for level in range(25):
        x = f"{node(g, 'Switch', x, node(g, 'Greater', 'n', level))}:1"
        switches.append(x[:-2])
    for level, switch in enumerate(reversed(switches)):
        x = node(g, "AddV2", *(add(g, "Merge", f"{side}{level}/merge", switch, x) for side in "ab"))


def loop_of(g, results):
    function(g, "more", 1, lambda f, x: [x])
    calling(g, "While", "x", cond="more", body=function(g, "step", 1, results))


DAMAGE = [
    (rewired("Exit", lambda g, each: g.node.remove(each)), "does not close: no Exit node leads out"),
    (rewired("NextIteration", lambda g, each: g.node.remove(each)), "reads 'frame3/next0', which nothing"),
    (rewired("Merge", with_inputs(lambda names: names[:1])), "does not close: no NextIteration node follows"),
    (rewired("Merge", with_inputs(lambda names: ["x", names[1]])), "must read one Enter node and one NextIteration"),
    (rewired("NextIteration", with_inputs(lambda names: ["x"])), "it is in no loop"),
    (rewired("NextIteration", with_inputs(lambda names: ["Enter3"])), "goes on whatever its condition says"),
    (rewired("Exit", with_inputs(lambda names: [names[0] + ":1"])), "must read the false output of a Switch"),
    (rewired("Neg", with_inputs(lambda names: [*names, "^x"])), "from outside any loop and from the loop 'frame3'"),
    (rewired("Neg", with_inputs(lambda names: ["frame3/next0"])), "only a Merge may read the NextIteration"),
    (rewired("Neg", with_inputs(lambda names: ["frame3/next1"])), "has a cycle"),
    (rewired("Neg", lambda g, each: setattr(each, "op", "Size")), r"starts with \[.*'float64'\], but goes on with"),
    (rewired("Enter", lambda g, each: each.attr.pop("frame_name")), "'frame_name' is missing"),
    (lambda g: node(g, "Exit", "x"), "it is in no loop"),
    (lambda g: node(g, "Enter", "x", frame_name="f"), "is inside the loop 'f', and no Exit node leads it out"),
    (lambda g: node(g, "Switch", "x"), r"takes 2 input\(s\), but has 1"),
    (lambda g: node(g, "Switch", "x", "n"), "must choose by one boolean, not by int32"),
    (lambda g: node(g, "_SwitchN", "x", "n", num_outs=2**16), "from 1 to 32 outputs"),
    (lambda g: node(g, "Merge", "x", "x"), "no Switch decides between its inputs"),
    (lambda g: cond(g, "p", lambda _, x, n: [x], lambda _, x, n: [n], "x", "n"), "one of its branches gives"),
    (lambda g: nested_switches(g, MAX_DEPTH + 1), f"nested more than {MAX_DEPTH} deep"),
    (entangled, "so entangled"),
    (lambda g: calling(g, "If", "p", then_branch="a", else_branch="b"), "library has no function named 'b'"),
    (lambda g: calling(g, "Case", "n"), "'branches' is missing"),
    (lambda g: node(g, function(g, "f", 1, lambda f, x: [node(f, "f", x)]), "x"), "the function 'f' calls itself"),
    (lambda g: node(g, function(g, "f", 2, lambda f, x, y: [x]), "x"), "do not suit the function 'f'"),
    (lambda g: node(g, function(g, "f", 0, lambda f: ["gone"])), "returns 'gone', which it does not define"),
    (lambda g: node(g, function(g, "f", 1, lambda f, x: [node(f, "Unique", x)]), "x"), r"outputs are \['y', 'idx'\]"),
    (lambda g: loop_of(g, lambda f, x: [x, x]), "must return one value and its body 1"),
    (lambda g: chain_of_calls(g, 1000, 1), f"functions are nested more than {MAX_DEPTH} deep"),
    (lambda g: chain_of_calls(g, 30, 2), "calls in a graph of this size may come to at most"),
]


@pytest.mark.parametrize(("damage", "message"), DAMAGE, ids=[message for _, message in DAMAGE])
def test_damage_is_refused(g, damage, message):
    damage(g)
    with pytest.raises(ValueError, match=message):
        load(g)


def test_the_deepest_nesting_works(g):
    y, z = nested_switches(g, MAX_DEPTH), chain_of_calls(g, MAX_DEPTH, 1)
    found = reloaded(load(g)).output({"x": X, "n": MAX_DEPTH - 1}, [y, z])
    assert (found[y].tolist(), found[z].tolist()) == ((-X).tolist(), X.tolist())


def test_any_rewiring_gives_a_graph_or_a_clear_error(g):
    nested(g)
    rng, names, refused = np.random.default_rng(0), [each.name for each in g.node], 0
    for _ in range(150):
        damaged = type(g).FromString(g.SerializeToString())
        victim = rng.choice([each for each in damaged.node if each.input])
        victim.input[rng.integers(len(victim.input))] = rng.choice(["{}", "{}:1", "^{}"]).format(rng.choice(names))
        try:
            load(damaged)
        except ValueError:
            refused += 1
    assert refused > 100
