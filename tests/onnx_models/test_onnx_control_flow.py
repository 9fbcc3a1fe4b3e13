"""If, Loop and Scan, against onnxruntime."""

import pickle

import numpy as np
import pytest
from onnx_helpers import assert_exports, assert_same, helper, in_onnxruntime, normal, onnx, parse

import nd4jpy as nd
from nd4jpy._formats.onnx import summarize

from_onnx = nd.SameDiff.from_onnx
X, ONE = normal(2, 3), np.float32(1)

BRANCHES = """g (bool c, float[2, 3] x) => (y, z) {
    later = Neg(x)
    y, z = If(c) <then_branch = t () => (a, b) <float[3] w = {1, 2, 3}> { a = Mul(x, w)  b = Identity(later) },
                  else_branch = e () => (a, b) <float[3] w = {4, 5, 6}> { a = Add(x, w)  b = Transpose(a) }>
}"""
GROWING = """g (int64 n, bool go, float[2, 3] x) => (y, sums) {
    y, sums = Loop(LIMIT, GO, x) <body = b (int64 i, bool c, float[?, 3] v) => (bool more, float[?, 3] u, float[3] s) {
        first = Constant<value_ints = [0]>()
        s = ReduceSum<keepdims = 0>(v, first)
        size = Size(v)
        most = Constant<value_int = 20>()
        more = Less(size, most)
        turn = Cast<to = 1>(i)
        scaled = Mul(x, turn)
        u = Concat<axis = 0>(v, scaled)
    }>
}"""
SCAN_BODY = """body = b (float[3] s, float[3] a, float[3] b) => (float[3] t, float[3] u, float[3] v) {
    p = Mul(s, a)  t = Add(p, b)  u = Tanh(t)  v = Add(p, one) }"""
NESTED = """g (int64 n, float[2, 3] x) => (y) {
    y = Loop(n, "", x) <body = b (int64 i, bool c, float[2, 3] v) => (bool d, float[2, 3] u) {
        d = Identity(c)
        two = Constant<value_int = 2>()
        rest = Mod(i, two)
        odd = Cast<to = 9>(rest)
        u = If(odd) <then_branch = t () => (r) { r = Mul(v, w) },
                     else_branch = e () => (r) {
                         r = Scan(v) <num_scan_inputs = 1, body = s (row) => (q) { h = Add(row, w)  q = Sin(h) }> }>
    }>
}"""


def assert_agrees(model, *all_feeds):
    sd = from_onnx(model)
    for graph in (sd, pickle.loads(pickle.dumps(sd))):
        for feeds in all_feeds:
            assert_same(list(graph.output(feeds).values()), in_onnxruntime(model, feeds))
    if all(sd[name].shape is not None for name in sd.outputs):
        assert_exports(sd, all_feeds[-1])
    return sd


@pytest.mark.parametrize("opset", [11, 21])
def test_branches_read_outer_tensors_and_have_weights_of_their_own(opset):
    model = parse(BRANCHES, opset)
    sd = assert_agrees(model, {"c": True, "x": X}, {"c": False, "x": X})
    assert [each.value.tolist() for each in sd.convert_to_variables()] == [[1, 2, 3], [4, 5, 6]]
    model.graph.node.reverse()
    assert_same([from_onnx(model, outputs=["z"]).output({"c": True, "x": X})["z"]], [-X])


def test_a_known_condition_leaves_only_its_branch():
    sd = assert_agrees(parse(BRANCHES.replace("bool c, ", ""), c=np.array(False)), {"x": X})
    assert "if" not in [op.op_name for op in sd.ops]
    with pytest.raises(ValueError, match="folded"):
        sd.output({"c": True, "x": X})


def test_a_branch_that_does_not_suit_the_shapes_fails_only_if_it_is_taken():
    sd = from_onnx(parse(BRANCHES.replace("b = Transpose(a)", "b = MatMul(a, a)")))
    assert_same([sd["z"].eval({"c": True, "x": X})], [-X])
    with pytest.raises(ValueError, match="in 'b'"):
        sd["z"].eval({"c": False, "x": X})


@pytest.mark.parametrize(("limit", "go"), [("n", "go"), ("n", '""'), ('""', "go"), ('""', '""')])
def test_a_loop_ends_by_its_count_or_its_condition(limit, go):
    model = parse(GROWING.replace("LIMIT", limit).replace("GO", go))
    starts = [(0, True), (2, True), (9, False), (9, True)]
    assert_agrees(model, *({"n": np.int64(n), "go": going, "x": X} for n, going in starts))


@pytest.mark.parametrize(
    "layout",
    [
        "scan_input_directions = [1, 0], scan_output_directions = [0, 1]",
        "scan_input_axes = [-1, 1], scan_output_axes = [1, -2], scan_input_directions = [0, 1]",
    ],
)
def test_a_scan_takes_any_axes_and_directions(layout):
    text = f"""g (float[3] s0, float[?, ?] x, float[?, ?] z) => (s1, p1, q1) {{
        s1, p1, q1 = Scan(s0, x, z) <num_scan_inputs = 2, {layout}, {SCAN_BODY}> }}"""
    x = normal(3, 4) if "axes" in layout else normal(4, 3)
    assert_agrees(parse(text, one=ONE), {"s0": X[0], "x": x, "z": x * x})


def test_a_scan_moves_the_axes_of_values_whose_rank_is_unknown():
    layout = "scan_input_axes = [1, 1], scan_output_axes = [1, 0]"
    text = f"""g (float[] s0, float[] x) => (s1, p1, q1) {{
        s1, p1, q1 = Scan(s0, x, x) <num_scan_inputs = 2, {layout}, {SCAN_BODY}> }}"""
    model, feeds = parse(text, one=ONE), {"s0": X[0], "x": normal(3, 4)}
    assert_same(from_onnx(model).output(feeds).values(), in_onnxruntime(model, feeds))


def test_a_scan_of_opset_8_has_a_batch_with_lengths():
    text = f"""g (int64[2] n, float[2, 3] s0, float[2, 4, 3] x, float[2, 4, 3] z) => (s1, p1, q1) {{
        s1, p1, q1 = Scan(n, s0, x, z) <num_scan_inputs = 2, directions = [1, 0], {SCAN_BODY}> }}"""
    x = normal(2, 4, 3)
    assert_agrees(parse(text, 8, one=ONE), {"n": np.int64([2, 4]), "s0": X, "x": x, "z": -x})


def test_nested_control_flow_has_gradients():
    sd = assert_agrees(parse(NESTED, w=X[0]), {"n": np.int64(3), "x": X})
    found = sd.calculate_gradients({"n": 3, "x": X}, ["x", "w"], loss=sd["y"].sum())
    assert_same(found.values(), nd.grad(lambda x, w: np.sin(np.sin(x + w) * w + w).sum(), (0, 1))(X, X[0]))


def test_float16_forms_do_not_leak_out_of_a_branch():
    text = """g (bool c, float16[2, 3] x) => (y) {
        h = If(c) <then_branch = t () => (a) { a = Add(x, x) }, else_branch = e () => (a) { a = Mul(x, x) }>
        y = Sub(h, x) }"""
    x = np.float16([[1, 2, 3], [4, 5, 6]])
    assert_agrees(parse(text), {"c": True, "x": x}, {"c": False, "x": x})


def test_a_function_hands_its_attributes_and_absent_inputs_to_its_subgraphs():
    function = """<domain: "local", opset_import: ["" : 18]> F <slope> (c, x, low) => (y) {
        y = If(c) <then_branch = t () => (a) { a = LeakyRelu<alpha: float = @slope>(x) },
                   else_branch = e () => (a) { a = Clip(x, low) }> }"""
    sd = from_onnx(parse("g (bool c, float[2, 3] x) => (y) { y = local.F<slope = 0.5>(c, x) }", functions=function))
    assert_same([sd["y"].eval({"c": c, "x": X}) for c in (True, False)], [np.maximum(X, X / 2), X])


def test_an_endless_loop_is_not_run_for_a_shape():
    text = """g (float[2, 3] x) => (y) {
        s = Loop("", "", start) <body = b (i, c, v) => (d, u) { d = Identity(c)  u = Identity(v) }>
        y = Reshape(x, s) }"""
    assert [op.op_name for op in from_onnx(parse(text, start=np.int64([6]))).ops][-2:] == ["while", "onnx.deferred"]


@pytest.mark.parametrize("turns", [0, 5])
def test_a_graphs_own_statements_are_exported(turns):
    sd = nd.SameDiff()
    x, n, w = sd.placeholder("x", ("rows", 3), np.float32), sd.placeholder("n", (), np.int64), sd.var("w", X[0])

    def body(i, v):
        return i + 1, sd.if_statement(i % 2, lambda: np.concatenate([v, x]), lambda: np.tanh(v * w + X[1]))

    sd.outputs = sd.while_statement(lambda i, v: i < n, body, 0, x)
    assert_exports(sd, {"x": X, "n": np.int64(turns)})


def test_what_onnx_cannot_say_is_refused_by_name():
    sd = nd.SameDiff()
    x = sd.placeholder("x", (3,))
    sd.if_statement(x[0], lambda: x, lambda: x > 0)
    sd.while_statement(lambda v: v[0] < 3, lambda v: v + x, np.zeros(3, int))
    sd.if_statement(x[0], lambda: np.nextafter(x, 1), lambda: x)
    with pytest.raises(NotImplementedError) as caught:
        sd.to_onnx()
    assert list(caught.value.operators) == [
        "If that holds nextafter",
        "If whose branches give different dtypes",
        "While whose state changes its dtype",
    ]


def test_inspect_looks_inside_subgraphs():
    summary = summarize(parse(NESTED.replace("q = Sin(h)", "[deep] q = DFT(h)"), w=X[0]))
    assert summary.unsupported == {"DFT": "deep"} and summary.operators["Add"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BRANCHES.replace("Transpose(a)", "Shape(a)"), "different types for the output 1"),
        (BRANCHES.replace("e () => (a, b)", "e () => (a)"), "returns 1 value"),
        (BRANCHES.replace("Identity(later)", "Identity(nowhere)"), "reads 'nowhere'"),
        (BRANCHES.replace("Identity(later)", "Identity(y)"), "cycle"),
        (BRANCHES.replace("If(c)", "If(x)"), "must be one bool"),
        (NESTED.replace("int64 i, bool c, ", "int64 i, bool c, extra, "), "takes 4 input"),
        (GROWING.replace("LIMIT, GO", "n, go").replace("Concat<axis = 0>(v, scaled)", "Shape(v)"), "into int64"),
        (NESTED.replace("num_scan_inputs = 1", "num_scan_inputs = 2"), "cannot scan 2 of 1"),
    ],
)
def test_a_malformed_node_is_a_clear_error(text, message):
    with pytest.raises(ValueError, match=message):
        from_onnx(parse(text, **({} if "w = " in text else {"w": X[0]})))


def test_nesting_has_a_limit_through_protos_and_through_functions():
    model = parse("g (bool c) => (y) { y = Not(c) }")
    graph = model.graph
    for _ in range(2000):
        graph = graph.node.add(op_type="If", input=["c"]).attribute.add(type=onnx.AttributeProto.GRAPH).g
    graph.node.append(helper.make_node("Not", ["c"], ["z"]))
    calls = [
        f"""<domain: "local", opset_import: ["" : 18, "local" : 1]> F{n} (c) => (y) {{ y = If(c)
            <then_branch = t () => (a) {{ a = {f"local.F{n + 1}" if n < 40 else "Not"}(c) }},
             else_branch = e () => (a) {{ a = Not(c) }}> }}"""
        for n in range(41)
    ]
    for deep in (model, parse("g (bool c) => (y) { y = local.F0(c) }", functions="\n".join(calls))):
        with pytest.raises(ValueError, match="nested more than 32 deep"):
            from_onnx(deep)
