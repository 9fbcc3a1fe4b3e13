"""An import works in proportion to the file, and what it leaves for the run gives the same results."""

import numpy as np
import pytest
from graph_defs import add, constant, new_graph, placeholder, raw_constant

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._formats import allowance
from nd4jpy._formats.folding import Folder
from nd4jpy._formats.tensorflow import importer, support

load = nd.SameDiff.from_tensorflow
HUGE, SMALL, MOST_BYTES = 100_000_000, 300, 100_000_000
X = np.float32([3, 4])


def ints(graph, value):
    return constant(graph, f"c{len(graph.node)}", np.int32(value))


def pooled(graph, n):
    image = constant(graph, "image", np.ones((1, 1, 1, 1), np.float32))
    add(graph, "MaxPool", "pool", image, ksize=[1, 1, n, 1], strides=[1, 1, 1, 1], padding="SAME")
    return add(graph, "Cast", "a", "pool", DstT=np.int32)


def convolved(graph, n):
    image = constant(graph, "image", np.ones((1, 1, 1, 1), np.int32))
    geometry = {"strides": [1, 1, n + 1, 1], "padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 0, n, 0, 0]}
    return add(graph, "Conv2D", "a", image, image, **geometry)


def multiplied(graph, n):
    row = add(graph, "Fill", "row", ints(graph, [1, min(n, 60_000)]), ints(graph, 1))
    return add(graph, "MatMul", "a", row, row, transpose_a=True)


# Each adds a tensor of integers, the largest of them 1, whose making takes memory or time that grows with n.
GROWING = {
    "fill": lambda g, n: add(g, "Fill", "a", ints(g, [n]), ints(g, 1)),
    "tile": lambda g, n: add(g, "Tile", "a", ints(g, [1]), ints(g, [n])),
    "range": lambda g, n: add(g, "Range", "a", ints(g, 2 - n), ints(g, 2), ints(g, 1)),
    "repeated constant": lambda g, n: add(g, "Abs", "a", raw_constant(g, "ones", "int32", (n,), int_val=[1])),
    "zeros": lambda g, n: add(g, "OnesLike", "a", raw_constant(g, "zeros", "int32", (n,))),
    "padding": lambda g, n: add(g, "Pad", "a", ints(g, [1]), ints(g, [[0, n]])),
    "one hot": lambda g, n: add(g, "OneHot", "a", ints(g, 0), ints(g, n), ints(g, 1), ints(g, 0)),
    "scatter": lambda g, n: add(g, "ScatterNd", "a", ints(g, [[0]]), ints(g, [1]), ints(g, [n])),
    "counts": lambda g, n: add(g, "Bincount", "a", ints(g, [0]), ints(g, n), ints(g, [])),
    "resizing": lambda g, n: add(g, "ResizeNearestNeighbor", "a", ints(g, [[[[1]]]]), ints(g, [1, n])),
    "diagonal": lambda g, n: add(g, "MatrixDiagV3", "a", ints(g, [1]), *(ints(g, k) for k in (0, 1, n, 0))),
    "product": multiplied,
    "pooling": pooled,
    "convolution": convolved,
}


def growing(name, n):
    """y is x with a new axis, whose position is the largest element of the growing tensor."""
    graph = new_graph()
    flat = add(graph, "Reshape", "flat", GROWING[name](graph, n), ints(graph, [-1]))
    add(graph, "ExpandDims", "y", placeholder(graph, "x", X.shape), add(graph, "Max", "axis", flat, ints(graph, 0)))
    return graph


def waits(variable):
    return variable.op.op_name == "tensorflow.deferred"


@pytest.mark.parametrize("name", GROWING)
def test_a_huge_size_takes_no_memory_at_import(name):
    graph = growing(name, HUGE)
    sd, peak = peak_memory(lambda: load(graph))
    assert peak < MOST_BYTES and waits(sd["y"])


@pytest.mark.parametrize("name", GROWING)
def test_what_waits_for_a_run_gives_the_same_result(name, monkeypatch):
    graph = growing(name, 100 if name == "product" else SMALL)
    folded = load(graph)
    monkeypatch.setattr(allowance, "ELEMENTS", 0)
    waiting = load(graph)
    assert waits(waiting["y"]) and waits(folded["y"]) == (name in ("pooling", "convolution"))
    for sd in (folded, waiting):
        assert sd["y"].eval({"x": X}).tolist() == [[3], [4]]


def test_many_modest_tensors_share_the_allowance_and_shapes_still_fold():
    graph = new_graph()
    x, sizes, zero, one = placeholder(graph, "x", X.shape), ints(graph, [2**16]), ints(graph, 0), ints(graph, 1)
    for k in range(100):
        add(graph, "ExpandDims", f"y{k}", x, add(graph, "Max", f"m{k}", add(graph, "Fill", f"f{k}", sizes, one), zero))
    add(graph, "Fill", "z", add(graph, "AddV2", "more", add(graph, "Shape", "shape", x), one), one)
    sd = load(graph)
    assert not waits(sd["y0"]) and waits(sd["y99"]) and sd["z"].shape == (3,)


def test_data_that_the_file_holds_adds_to_the_allowance(monkeypatch):
    monkeypatch.setattr(allowance, "ELEMENTS", 10)
    graph = new_graph()
    axis = add(graph, "Max", "axis", ints(graph, np.ones(1000)), ints(graph, 0))
    add(graph, "ExpandDims", "y", placeholder(graph, "x", X.shape), axis)
    assert load(graph)["y"].shape == (2, 1)


def test_a_chain_of_constants_is_computed_once(monkeypatch):
    graph = new_graph()
    x, sizes = placeholder(graph, "x", X.shape), ints(graph, [2])
    for k in range(50):
        sizes = add(graph, "Abs", f"s{k}", sizes)
        x = add(graph, "Reshape", f"x{k}", x, sizes)
    computed, compute = [], Folder._compute
    monkeypatch.setattr(Folder, "_compute", lambda self, each: (computed.append(each), compute(self, each)))
    assert load(graph)[x].shape == (2,) and len(computed) == 51


@pytest.mark.parametrize(("op", "message"), [("GatherV2", "axes, and the limit is 64"), ("ConcatV2", "fit in 64 bits")])
def test_a_shape_that_keeps_doubling_is_refused(op, message):
    graph = new_graph()
    x, zero = placeholder(graph, "x", (1, 2), np.int32), ints(graph, 0)
    for k in range(70 if op == "ConcatV2" else 12):
        x = add(graph, op, f"x{k}", x, x, zero)
    with pytest.raises(ValueError, match=message):
        load(graph)


def unpacking(nodes):
    graph = new_graph()
    placeholder(graph, "x", None)
    for k in range(nodes):
        add(graph, "Unpack", f"u{k}", "x", num=200)
    return graph


@pytest.mark.parametrize("read", [load, importer.summarize, lambda graph: load(graph, outputs=["u0", "u1"])])
def test_outputs_that_nothing_reads_are_limited_for_the_whole_graph(read, monkeypatch):
    monkeypatch.setattr(support, "MAX_COUNT", 200)
    load(unpacking(1))
    with pytest.raises(ValueError, match="'u1': a graph of this size may have at most 240 outputs"):
        read(unpacking(2))


def test_outputs_that_are_read_are_not_limited(monkeypatch):
    monkeypatch.setattr(support, "MAX_COUNT", 0)
    graph = unpacking(2)
    add(graph, "AddN", "y", *(f"u{k}:{place}" for k in range(2) for place in range(200)))
    assert load(graph)["y"].eval({"x": np.ones(200, np.float32)}).item() == 400
