"""Whole graphs: where they come from, what their tensors are called, and that they are ordinary SameDiff graphs."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from graph_defs import add, as_text, constant, new_graph, placeholder, raw_constant, reloaded

import nd4jpy as nd
from nd4jpy._formats.tensorflow import summarize
from nd4jpy.ops._core.elementwise import FLOATING, TransformOp
from nd4jpy.ops._core.registry import unregister

load = nd.SameDiff.from_tensorflow
X = np.float32([[1, 2, 3, 4], [5, 6, 7, 8]])


def halves():
    """product = the left half of x times its right half."""
    graph = new_graph()
    add(graph, "Mul", "product", "split:0", "split:1", "^ready")
    add(graph, "Split", "split", constant(graph, "axis", np.int32(1)), placeholder(graph, "x", (None, 4)), num_split=2)
    add(graph, "NoOp", "ready", "^x")
    return graph


def product_of(sd):
    return sd.output({"x": X})["product"].tolist()


def test_sources(tmp_path):
    graph = halves()
    binary, text = graph.SerializeToString(), as_text(graph)
    (tmp_path / "binary.pbtxt").write_bytes(binary)
    (tmp_path / "text.pb").write_bytes(text.encode())
    for source in (graph, binary, memoryview(binary), text.encode(), tmp_path / "binary.pbtxt", f"{tmp_path}/text.pb"):
        assert product_of(load(source)) == [[3, 8], [35, 48]]
    assert graph == halves()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_editors_save_it(encoding, newline):
    text = f"\n# caf\xe9\u2028 node {{\n{as_text(halves())}".replace("\n", newline)
    assert product_of(load(text.encode(encoding))) == [[3, 8], [35, 48]]


def test_a_binary_graph_that_starts_like_text():
    graph = new_graph()
    graph.node.add(name="node_1234", op="Placeholder").attr["dtype"].type = 1
    data = graph.SerializeToString()
    assert data[2:].lstrip().startswith(b"node") and load(data).outputs == ["node_1234"]


def test_tensors_are_named_as_in_tensorflow():
    sd = load(halves())
    assert (sd.outputs, [x.name for x in sd.placeholders], sd["split:1"].shape) == (["product"], ["x"], (None, 2))
    assert sd["split"] is sd["split:0"] is not sd["split:1"]
    found = sd.output({"x:0": X}, ["split:1", "product:0"])
    assert found["split:1"].tolist() == [[3, 4], [7, 8]] and list(found) == ["split:1", "product:0"]


def test_default_outputs_are_all_those_of_the_unread_nodes():
    graph = halves()
    del graph.node[0]
    constant(graph, "stray", X)
    assert load(graph).outputs == ["split", "split:1"]


def test_names_of_our_own_ops_give_way():
    graph = new_graph()
    add(graph, "L2Loss", "loss", constant(graph, "x", X))
    for name in ("sqr", "sum", "constant"):
        add(graph, "Neg", name, "loss")
    assert {name: float(value) for name, value in load(graph).output().items()} == dict.fromkeys(
        ("sqr", "sum", "constant"), -102
    )


def test_feeding_a_copy_leaves_its_source_alone():
    graph = new_graph()
    add(graph, "IdentityN", "copies", constant(graph, "x", X), "x")
    add(graph, "AddN", "total", "x", "copies", "copies:1")
    np.testing.assert_array_equal(load(graph).output({"copies": X * 0})["total"], X * 2)


def test_a_part_of_a_graph_leaves_unsupported_nodes_out():
    graph = new_graph()
    add(graph, "DecodeJpeg", "image", add(graph, "ReadFile", "file"))
    add(graph, "Sqrt", "root", "image", "^" + add(graph, "Assert", "check", "image"))
    add(graph, "TopKV2", "best", "root")
    sd = load(graph, inputs={"image:0": ((None,), "float32")}, outputs=["root:0"])
    assert sd.output({"image": [4, 9]})["root:0"].tolist() == [2, 3]


def test_a_setting_can_be_made_an_input():
    sd = load(halves(), inputs={"axis": ((), np.int32)})
    assert sd.output({"x": X, "axis": 0})["product"].tolist() == [[5, 12, 21, 32]]


@pytest.mark.parametrize(("version", "shape"), [(0, None), (21, None), (22, ())])
def test_an_empty_shape_meant_any_shape_in_old_graphs(version, shape):
    graph = new_graph()
    graph.versions.producer = version
    placeholder(graph, "x", ())
    assert load(graph)["x"].shape == shape


@pytest.mark.parametrize(
    ("dtype", "fields", "expected"),
    [
        ("float32", {}, [0, 0, 0]),
        ("float64", {"double_val": [0.1]}, [0.1] * 3),
        ("int16", {"int_val": [1, -2]}, [1, -2, -2]),
        ("int64", {"int64_val": [2**62, 0, -1]}, [2**62, 0, -1]),
        ("uint32", {"uint32_val": [2**32 - 1]}, [2**32 - 1] * 3),
        ("uint64", {"uint64_val": [2**64 - 1, 1]}, [2**64 - 1, 1, 1]),
        ("float16", {"half_val": [0x3C00, 0xC000, 0x7C00]}, [1, -2, math.inf]),
        ("complex64", {"scomplex_val": [1, 2, 3, 4]}, [1 + 2j, 3 + 4j, 3 + 4j]),
        ("bool", {"bool_val": [False, True]}, [False, True, True]),
        ("bool", {"tensor_content": b"\x00\x01\x02"}, [False, True, True]),
    ],
)
def test_encodings_of_constants(dtype, fields, expected):
    graph = new_graph()
    raw_constant(graph, "c", dtype, (3,), **fields)
    found = load(graph).output()["c"]
    assert found.tobytes() == np.array(expected, dtype).tobytes() and found.dtype == dtype


def flattening(batch):
    graph, one = new_graph(), np.int32([1])
    add(graph, "Shape", "shape", placeholder(graph, "x", (batch, 2, 2)))
    bounds = constant(graph, "zero", one - 1), constant(graph, "one", one), "one"
    add(graph, "StridedSlice", "batch", "shape", *bounds, shrink_axis_mask=1)
    add(graph, "Reshape", "flat", "x", add(graph, "Pack", "target", "batch", constant(graph, "rest", np.int32(-1))))
    return load(graph)


def test_shape_arithmetic_is_done_at_import_where_it_can_be():
    fixed, free = flattening(2), flattening(None)
    assert (fixed["flat"].shape, fixed["flat"].op.op_name, free["flat"].shape) == ((2, 4), "reshape", (None, None))
    for rows in (2, 0, 1):
        np.testing.assert_array_equal(free.output({"x": X[:rows].reshape(rows, 2, 2)})["flat"], X[:rows], strict=True)


@pytest.mark.parametrize("shape", [(None, 4), None])
def test_imported_nodes_fuse(shape, stats):
    graph = new_graph()
    add(graph, "Identity", "bias/read", constant(graph, "bias", X[0]))
    add(graph, "BiasAdd", "shifted", placeholder(graph, "x", shape), "bias/read")
    add(graph, "Mul", "gated", add(graph, "Identity", "copy", add(graph, "Sigmoid", "gate", "shifted")), "x")
    add(graph, "Sum", "total", add(graph, "Relu6", "capped", "gated"), constant(graph, "axis", np.int32(-1)))
    sd, x = load(graph), np.tile(X, (50, 1))
    sd.output({"x": x})
    stats.reset()
    found = sd.output({"x": x})["total"]
    assert stats.passes == 1
    np.testing.assert_allclose(found, np.minimum(x / (1 + np.exp(-x - X[0])), 6).sum(-1), rtol=1e-6)


def test_imported_weights_can_be_trained():
    rng, graph = np.random.default_rng(0), new_graph()
    filters, bias = (
        raw_constant(graph, "filters", "float32", (2, 2, 1, 1)),
        raw_constant(graph, "bias", "float32", (1,)),
    )
    add(graph, "Conv2D", "conv", placeholder(graph, "x", (None, 4, 4, 1)), filters, strides=[1] * 4, padding="VALID")
    add(graph, "BiasAdd", "y", "conv", bias)
    sd = load(graph)
    assert [weight.name for weight in sd.convert_to_variables()] == ["filters", "bias"]
    loss = ((sd["y"] - sd.placeholder("target", None, np.float32)) ** 2).mean()
    x = rng.normal(size=(16, 4, 4, 1)).astype(np.float32)
    data = {"x": x, "target": x[:, :3, :3] - 2 * x[:, 1:, 1:] + 0.5}
    sd.fit(data, nd.Sgd(0.2), loss=loss, epochs=40, batch_size=None)
    np.testing.assert_allclose([*sd["filters"].value.ravel(), *sd["bias"].value], [1, 0, 0, -2, 0.5], atol=1e-3)


def test_stop_gradient_stops_it():
    graph = new_graph()
    add(graph, "Mul", "y", constant(graph, "x", X), add(graph, "StopGradient", "held", "x"))
    sd = load(graph)
    np.testing.assert_array_equal(sd.calculate_gradients({}, "x", loss=sd["y"].sum())["x"], X)


def test_an_op_that_declares_a_tensorflow_name_is_imported():
    class Scaled(TransformOp, num=9001, name="scaled_for_test", tf="MyScale"):
        extra = {"factor": 1}
        dtype_rule = FLOATING
        compose = staticmethod(lambda x, factor: x * factor)
        tensorflow_attributes = {"by": "factor"}

    try:
        graph = new_graph()
        add(graph, "MyScale", "y", constant(graph, "x", X), by=2.5)
        np.testing.assert_array_equal(load(graph).output()["y"], X * 2.5)
    finally:
        unregister(Scaled)


def test_a_deep_graph_in_reverse_order():
    graph, depth = new_graph(), 3000
    for layer in range(depth, 0, -1):
        add(graph, "AddV2", f"n{layer}", f"n{layer - 1}", "n0")
    placeholder(graph, "n0", ())
    assert load(graph).output({"n0": 1})[f"n{depth}"] == depth + 1


def test_a_saved_graph_loads_without_the_extra(tmp_path):
    flattening(None).save(tmp_path / "graph.sd")
    code = (
        "import sys; sys.modules['tensorboard'] = sys.modules['google'] = None\n"
        "import numpy as np, nd4jpy as nd\n"
        "print(nd.SameDiff.load(sys.argv[1]).output({'x': np.ones((3, 2, 2))})['flat'].shape)"
    )
    root = Path(nd.__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", code, tmp_path / "graph.sd"], cwd=root, capture_output=True, text=True)
    assert run.stdout == "(3, 4)\n", run.stderr


def test_summary():
    graph = halves()
    summary = summarize(graph)
    assert (summary.inputs, summary.outputs) == ([("x", "float32", (None, 4))], [("product", "float32", (None, 2))])
    assert (summary.operators["Split"], summary.operators.total(), summary.unsupported) == (1, 5, {})
    add(graph, "FFT", "factors", "product")
    graph.node.add(name="words", op="Placeholder").attr["dtype"].type = 7
    summary = summarize(graph)
    assert (summary.inputs[1], summary.outputs) == (("words", "string", None), [("factors", None, None)])
    assert summary.unsupported == {"FFT": "factors", "Placeholder of string": "words"}


@pytest.mark.parametrize(("name", "value"), [("back", 2), ("axis", 0), ("axis:0", 0)])
def test_a_tensor_that_was_read_at_import_is_fed_only_as_an_input(name, value):
    graph = new_graph()
    axis = add(graph, "Neg", "axis", constant(graph, "back", np.int32(1)))
    add(graph, "Sum", "y", placeholder(graph, "x", (2, 2)), axis)
    x = [[1, 2], [3, 4]]
    sd = reloaded(nd.SameDiff.from_tensorflow(graph))
    assert sd.output({"x": x, "back": 1})["y"].tolist() == [3, 7]
    with pytest.raises(ValueError, match="cannot be fed .* inputs="):
        sd.output({"x": x, name: value})
    with pytest.raises(ValueError, match="'back' cannot be changed"):
        sd["back"].value = 2
    sd = nd.SameDiff.from_tensorflow(graph, inputs={name: ((), "int32")})
    assert sd.output({"x": x, name: value})["y"].tolist() == [4, 6]
