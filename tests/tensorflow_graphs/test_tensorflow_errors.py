"""Files that are damaged, inconsistent or beyond the importer get an error that names the cause."""

import contextlib
import sys
import tracemalloc

import numpy as np
import pytest
from graph_defs import add, as_text, constant, new_graph, placeholder, raw_constant
from op_examples import as_tensor

import nd4jpy as nd
from nd4jpy._formats.model_graph import UnsupportedModelError

load = nd.SameDiff.from_tensorflow
IMAGES, ROW = np.ones((1, 4, 4, 2), np.float32), [1.0, 2.0]
ONES = [1, 1, 1, 1]


def single(op, inputs, **attributes):
    graph = new_graph()
    names = [constant(graph, f"in{place}", as_tensor(value)) for place, value in enumerate(inputs)]
    add(graph, op, "out", *names, **attributes)
    return graph


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def test_one_error_lists_everything_unsupported():
    graph = single("FFT", [ROW])
    add(graph, "FFT", "second", "out")
    add(graph, "RandomUniform", "noise", "in0")
    add(graph, "Cast", "narrow", "in0")
    graph.node[-1].attr["DstT"].type = 14
    with pytest.raises(UnsupportedModelError, match="FFT, used by the node 'out'") as caught:
        load(graph)
    assert caught.value.operators == {
        "Cast of bfloat16": "narrow",
        "RandomUniform": "noise",
        "FFT": "out",
    }


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("Neg", "a", "b"), ("Neg", "b", "a")], "cycle: 'a' reads 'b' reads 'a'"),
        ([("Neg", "a", "x", "^a")], "cycle: 'a' reads 'a'"),
        ([("Neg", "a", "gone:0")], "'a' reads 'gone', which nothing"),
        ([("Neg", "a", "x", "^gone")], "'a' reads 'gone', which nothing"),
        ([("Neg", "a", "x:1")], "Neg node 'a': there is no tensor 'x:1'"),
        ([("NoOp", "n"), ("Neg", "a", "n")], "there is no tensor 'n'"),
        ([("Neg", "a", "x:-1")], "'x:-1' is not a tensor's name"),
        ([("Neg", "x", "x")], "'x' is defined twice"),
        ([("Neg", "a:1", "x")], "cannot hold ':'"),
        ([("", "a")], "needs a name and an op"),
        ([("Neg", "a")], r"takes 1 input\(s\), but has 0"),
        ([("ConcatV2", "a", "x")], "takes at least 3"),
        ([("Const", "a")], "'value' is missing"),
        ([("Placeholder", "a", "x")], "takes no inputs"),
    ],
)
def test_broken_structure(nodes, message):
    graph = new_graph()
    placeholder(graph, "x", None)
    for node in nodes:
        add(graph, *node)
    with pytest.raises(ValueError, match=message):
        load(graph)


@pytest.mark.parametrize(
    ("dtype", "shape", "fields", "message"),
    [
        ("float32", (2, 3), {"tensor_content": bytes(20)}, "needs 24 bytes of data, but has 20"),
        ("float32", (2**40, 2**40), {"tensor_content": bytes(4)}, "bytes of data, but has 4"),
        ("float32", (2,), {"float_val": [1, 2, 3]}, "needs 2 values, but has 3"),
        ("float32", (2**40,), {"float_val": [1]}, "values, but has 1"),
        ("float32", (2**28,), {"float_val": [1, 2]}, "may leave out at most"),
        ("float32", (2,), {"int_val": [1, 2]}, "in float_val, not in int_val"),
        ("float32", (None,), {}, "fully known shape"),
        ("float32", (-2,), {}, "negative size"),
        ("float32", (1,) * 65, {}, "rank 65"),
        ("uint8", (1,), {"int_val": [256]}, "does not fit"),
        ("complex64", (1,), {"scomplex_val": [1]}, "two numbers for each"),
    ],
)
def test_data_and_shape_disagree(dtype, shape, fields, message):
    graph = new_graph()
    raw_constant(graph, "weights", dtype, shape, **fields)
    with little_memory(), pytest.raises(ValueError, match=f"Const node 'weights'.*{message}"):
        load(graph)


def test_importing_allocates_nothing_that_a_file_only_describes():
    graph = single("Tile", [[1], [2**30]])
    raw_constant(graph, "zeros", "float32", (2**28,))
    add(graph, "Range", "range", *(constant(graph, f"r{n}", np.int32(n)) for n in (0, 2**30, 1)))
    add(graph, "OneHot", "hot", "in0", f"r{2**30}", "r1", "r0")
    add(graph, "ExpandDims", "wide", "zeros", add(graph, "Min", "axis", "out", "r0"))
    with little_memory():
        sd = load(graph)
    assert [sd[name].size for name in ("out", "range", "hot")] == [2**30] * 3


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Add", [1.0, 1], {}, "'in0' is float32, but 'in1' is int32"),
        ("Neg", [1.0], {"T": np.float64}, "T is float64, but"),
        ("Exp", [1], {}, "must hold floats or complex numbers, not int32"),
        ("Reshape", [ROW, ROW], {}, "must hold integers"),
        ("Reshape", [ROW, [3]], {}, "cannot reshape"),
        ("Reshape", [ROW, [-2]], {}, "is not a shape"),
        ("Add", [ROW, ROW * 2], {}, "broadcast"),
        ("AddN", [ROW, 1.0], {}, "one shape"),
        ("Select", [[True], ROW, ROW], {}, "one shape"),
        ("Sum", [ROW, 1], {}, "out of bounds"),
        ("Sum", [ROW, 0], {"keep_dims": 1}, "'keep_dims' should set 'b', not 'i'"),
        ("Split", [0, ROW], {}, "'num_split' is missing"),
        ("Split", [0, ROW], {"num_split": 2**40}, "outputs, not"),
        ("Tile", [ROW, [2, 2]], {}, "a vector of length 1"),
        ("Pad", [IMAGES, [[1, 1]]], {}, r"paddings of shape \(4, 2\)"),
        ("MirrorPad", [ROW, [[2, 0]]], {"mode": "REFLECT"}, "too short"),
        ("MirrorPad", [ROW, [[1, 0]]], {"mode": "WRAP"}, "REFLECT or SYMMETRIC"),
        ("StridedSlice", [ROW, [0], [1], [0]], {}, "stride at position 0 is 0"),
        ("Range", [0, 5, -1], {}, "do not lead from 0 to 5"),
        ("OneHot", [[0], -1, 1, 0], {}, "depth of 0 or more"),
        ("GatherNd", [ROW, [0, 0]], {}, "do not end in coordinates"),
        ("GatherV2", [IMAGES, [[0], [0]], 1], {"batch_dims": 1}, "cannot have 1 batch axes"),
        ("MatMul", [ROW, ROW], {}, "must have rank 2"),
        ("BiasAdd", [IMAGES, [1.0]], {}, "one number for each channel"),
        ("BiasAdd", [IMAGES, ROW], {"data_format": "NCHW_VECT_C"}, "NHWC or NCHW"),
        ("Conv2D", [IMAGES, IMAGES], {"strides": ONES, "padding": "SAME"}, "for 4 channel"),
        ("Conv2D", [IMAGES, IMAGES], {"strides": [2, 1, 1, 1], "padding": "SAME"}, "1 for the batch"),
        ("MaxPool", [IMAGES], {"ksize": [2, 2], "strides": ONES, "padding": "SAME"}, "must have 4 entries"),
        ("MaxPool", [IMAGES], {"ksize": ONES, "strides": ONES, "padding": "EXPLICIT"}, "explicit_paddings"),
        ("AvgPool", [IMAGES], {"ksize": ONES, "strides": ONES, "padding": "same"}, "SAME, VALID or EXPLICIT"),
        ("ResizeBilinear", [IMAGES, [0, 2]], {}, "cannot resize 4 pixels to 0"),
        ("ResizeBicubic", [IMAGES, [2, 2]], {"align_corners": True, "half_pixel_centers": True}, "exclude each other"),
        ("SpaceToBatchND", [IMAGES, [3], [[0, 0]]], {}, "cannot be divided by 3"),
        ("MatrixInverse", [[ROW]], {}, "must be square"),
        ("MatrixSolve", [[ROW, ROW], [ROW]], {}, "should be the same"),
        ("MatrixDiagPartV3", [[ROW], 2, 0.0], {}, "does not have the diagonals"),
        ("MatrixSetDiag", [[ROW], ROW], {}, "do not suit matrices"),
        ("TensorScatterAdd", [ROW, [[0]], ROW], {}, "do not suit the shape"),
        ("UnsortedSegmentSum", [ROW, [0, 0], -1], {}, "cannot be -1"),
        ("EnsureShape", [ROW], {"shape": (3,)}, "should be the same"),
        ("BroadcastArgs", [[2], [3]], {}, "broadcast"),
    ],
)
def test_a_node_that_tensorflow_would_refuse(op, inputs, attributes, message):
    with pytest.raises(ValueError, match=f"{op} node 'out'.*{message}"):
        load(single(op, inputs, **attributes))


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("SegmentSum", [ROW, [1, 0]], "must be sorted"),
        ("UnsortedSegmentMax", [ROW, [0, 2], 2], "id 2 is out of bounds for 2 segments"),
        ("ScatterNd", [[[-1]], [1.0], [2]], "index -1 is out of bounds"),
        ("Bincount", [[-1], 2, [1.0]], "only numbers from 0"),
        ("TopKV2", [ROW, 3], "does not have 3 largest"),
        ("CheckNumerics", [[np.inf]], "must be finite"),
        ("MatrixInverse", [[ROW, ROW]], "Singular"),
        ("Lu", [[ROW, ROW]], "not invertible"),
        ("SparseSoftmaxCrossEntropyWithLogits", [[ROW], [2]], "index 2 is out of bounds"),
    ],
)
def test_values_that_tensorflow_would_refuse(op, inputs, message):
    sd = load(single(op, inputs))
    with pytest.raises((ValueError, IndexError), match=message):
        sd.output()


@pytest.mark.parametrize("index", [-1, 2])
@pytest.mark.parametrize(("op", "axis"), [("Gather", []), ("GatherNd", []), ("GatherV2", [0])])
def test_an_index_out_of_range_is_refused_when_the_graph_runs(op, axis, index):
    sd = load(single(op, [ROW, [0], *axis]))
    with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
        sd.output({"in1": [index]})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not a TensorFlow GraphDef with nodes"),
        (b"\x08\x01", "must be frozen"),
        (b"\x0a\xff\xff\xff\x7f\x12", "damaged, cut short"),
        (b'node {\n  name: "x"\n  colour: 3 }', 'text format: 3:3 .*no field named "colour"'),
        (b"node { name: '\xff' }", "text format"),
        (b'node { attr { key: "k" value { func {' + b'attr { key: "k" value { func {' * 2000, "text format"),
        (b"node { name: " + b"9" * 100_000, "text format: .{1,310}$"),
        ("node {\n}", "pass text.encode"),
        (".", "is a folder"),
    ],
    ids=range(9),
)
def test_what_is_not_a_graph(source, message):
    with pytest.raises(ValueError, match=message):
        load(source)


def test_wrong_arguments(tmp_path):
    graph = single("Neg", [ROW])
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent.pb")
    with pytest.raises(TypeError, match="a path, bytes or a GraphDef, not NodeDef"):
        load(graph.node[0])
    with pytest.raises(TypeError, match=r"\(shape, dtype\)"):
        load(graph, inputs=["in0"])
    for outputs, message in (("outt", "did you mean 'out'"), (["out:1"], "has no output 1"), ([], "is empty")):
        with pytest.raises(ValueError, match=message):
            load(graph, outputs=outputs)


@pytest.mark.parametrize("is_text", [False, True])
def test_damage_anywhere_gives_a_graph_or_a_clear_error(is_text):
    graph = single("Conv2D", [IMAGES[:, :2, :1], IMAGES[:, :1, :2]], strides=ONES, padding="SAME")
    data, rng = as_text(graph).encode() if is_text else graph.SerializeToString(), np.random.default_rng(0)
    refused = 0
    for place in rng.integers(len(data), size=200):
        for damaged in (data[:place], data[:place] + rng.bytes(1) + data[place + 1 :]):
            try:
                load(damaged)
            except (ValueError, UnsupportedModelError):
                refused += 1
    assert refused > 250


@pytest.mark.parametrize("module", ["tensorboard.compat.proto.graph_pb2", "scipy.special"])
def test_a_missing_extra_names_its_install_command(module, monkeypatch):
    data = single("Lgamma", [ROW]).SerializeToString()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"pip install .*\[tensorflow\]"):
        load(data)
