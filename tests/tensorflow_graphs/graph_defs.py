"""Building GraphDefs without TensorFlow, and comparing results at the corpus's tolerances."""

import io

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy.ops._core.operands import shapes_agree

pytest.importorskip("tensorboard")

from google.protobuf.text_format import MessageToString  # noqa: E402
from tensorboard.compat.proto.graph_pb2 import GraphDef  # noqa: E402
from tensorboard.compat.tensorflow_stub.dtypes import as_dtype  # noqa: E402
from tensorboard.util.tensor_util import make_ndarray  # noqa: E402


def new_graph():
    graph = GraphDef()
    graph.versions.producer = 2000
    return graph


def add(graph, op, name, /, *inputs, **attributes):
    """Add a node and return its name."""
    node = graph.node.add(name=name, op=op, input=inputs)
    for key, value in attributes.items():
        attribute = node.attr[key]
        if isinstance(value, (np.dtype, type)):
            attribute.type = as_dtype(np.dtype(value)).as_datatype_enum
        elif isinstance(value, list):
            attribute.list.SetInParent()
            attribute.list.i.extend(value)
        elif isinstance(value, tuple):
            set_shape(attribute.shape, value)
        elif isinstance(value, str):
            attribute.s = value.encode()
        else:
            setattr(attribute, {bool: "b", int: "i", float: "f"}[type(value)], value)
    return name


def set_shape(proto, shape):
    proto.SetInParent()
    proto.unknown_rank = shape is None
    for size in shape or ():
        proto.dim.add(size=-1 if size is None else size)


def raw_constant(graph, name, dtype, shape, **fields):
    """A constant whose TensorProto has just these fields."""
    add(graph, "Const", name, dtype=np.dtype(dtype))
    tensor = graph.node[-1].attr["value"].tensor
    tensor.MergeFrom(type(tensor)(dtype=graph.node[-1].attr["dtype"].type, **fields))
    set_shape(tensor.tensor_shape, shape)
    return name


def constant(graph, name, value):
    return raw_constant(graph, name, value.dtype, value.shape, tensor_content=value.tobytes())


def placeholder(graph, name, shape, dtype=np.float32):
    add(graph, "Placeholder", name, dtype=np.dtype(dtype))
    set_shape(graph.node[-1].attr["shape"].shape, shape)
    return name


def with_constants_fed(graph, kinds, shapes):
    """The graph with its constants of those dtype kinds as placeholders, and their feeds.

    `shapes` says what the placeholders tell: "known", "rank" or "unknown".
    """
    fed, feeds = GraphDef(versions=graph.versions), {}
    for node in graph.node:
        value = make_ndarray(node.attr["value"].tensor) if node.op == "Const" else None
        if value is None or value.dtype.kind not in kinds:
            fed.node.append(node)
        else:
            shape = {"known": value.shape, "rank": [None] * value.ndim, "unknown": None}[shapes]
            feeds[placeholder(fed, node.name, shape, value.dtype)] = value
            fed.node[-1].input.extend(node.input)  # what it waits for places it in its branch or loop
    return fed, feeds


def as_text(graph):
    return MessageToString(graph)


def reloaded(sd):
    file = io.BytesIO()
    sd.save(file)
    file.seek(0)
    return nd.SameDiff.load(file)


def assert_matches(found, expected, variable):
    """Check a result, and what the graph said of it beforehand."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert variable.dtype == expected.dtype and shapes_agree(variable.shape, expected.shape)
    if expected.dtype.kind in "fc":
        rtol, atol = (1e-3, 1e-4) if expected.dtype == np.float16 else (1e-5, 1e-6)
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(found, expected)
