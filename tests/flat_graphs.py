"""Writes graphs as ND4J's SameDiff does, with the Builder of the `flatbuffers` package."""

import io
import json

import flatbuffers
import numpy as np

import nd4jpy as nd

CODES = {"bool": 1, "float16": 3, "float32": 5, "float64": 6, "int8": 7, "int16": 8, "int32": 9, "int64": 10,
         "uint8": 11, "uint16": 12, "uint32": 13, "uint64": 14, "bfloat16": 17, "string": 50, None: 0}  # fmt: skip


def encode(builder, value):
    """A dict from field numbers is a table, a list a vector of references, and a NumPy scalar a field in place."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        written = {id(item): item for item in value}
        written = {key: encode(builder, item) for key, item in written.items()}
        builder.StartVector(4, len(value), 4)
        for item in reversed(value):
            builder.PrependUOffsetTRelative(written[id(item)])
        return builder.EndVector()
    fields = {field: item for field, item in value.items() if item is not None}
    references = {field: encode(builder, item) for field, item in fields.items() if not isinstance(item, np.generic)}
    builder.StartObject(max(fields, default=0) + 1)
    for field, item in fields.items():
        if field in references:
            builder.PrependUOffsetTRelativeSlot(field, references[field], 0)
        else:
            getattr(builder, f"PrependInt{8 * item.itemsize}Slot")(field, int(item), 0)
    return builder.EndObject()


def flat_array(value, order=">", dtype=None):
    value = np.array(value)  # without gaps, in the order that it has
    strides = [stride // value.itemsize for stride in value.strides]
    words = [value.ndim, *value.shape, *strides, 0 if value.size else 8, 1, ord("c")]
    data = np.frombuffer(value.ravel("K").astype(value.dtype.newbyteorder(order)).tobytes(), np.uint8)
    return {0: np.int64(words), 1: data, 2: np.int8(CODES[dtype or value.dtype.name]), 3: np.int8(order == ">")}


def flat_property(name, value):
    values = np.atleast_1d(value)
    return {0: name, {"i": 2, "f": 3, "b": 5}[values.dtype.kind]: values}


class Graph:
    """Variables and nodes as tables, which a test may change before it takes the bytes."""

    def __init__(self):
        self.variables, self.nodes, self.ids, self.losses, self.config = [], [], {}, [], None

    def declare(self, name, kind, dtype, fields=(), key=None):
        self.ids[name] = key = key or (len(self.ids) + 1, 0)
        table = {0: dict(enumerate(np.int32(key))), 1: name, 2: np.int8(CODES[dtype]), 6: np.int8(kind), **dict(fields)}
        self.variables.append(table)
        return name

    def placeholder(self, name, shape, dtype="float64"):
        return self.declare(name, 3, dtype, {3: np.int64(shape)})

    def stored(self, name, value, trainable=False, **options):
        array = flat_array(value, **options)
        return self.declare(name, 0 if trainable else 1, options.get("dtype", np.asarray(value).dtype.name), {4: array})

    def node(self, op, inputs, outputs, dtypes=None, i=(), t=(), b=(), dimensions=(), scalar=None, **properties):
        number = len(self.ids) + 1
        for index, name in enumerate(outputs):
            self.declare(name, 2, dtypes[index] if dtypes else "float64", key=(number, index))
        self.nodes.append({
            0: np.int32(number), 1: f"{op}_node", 4: [flat_property(*item) for item in properties.items()],
            6: [dict(enumerate(np.int32(self.ids[name]))) for name in inputs], 8: np.float64(t), 9: np.int64(i),
            10: np.array(b, bool), 11: np.int32(dimensions), 15: list(outputs), 16: op,
            18: None if scalar is None else flat_array(scalar),
        })  # fmt: skip

    def __bytes__(self):
        builder = flatbuffers.Builder()
        config = self.config if isinstance(self.config, str | None) else json.dumps(self.config)
        builder.Finish(encode(builder, {1: self.variables, 2: self.nodes, 6: self.losses, 7: config}))
        return bytes(builder.Output())

    def load(self):
        return nd.SameDiff.from_flat_file(io.BytesIO(bytes(self)))


def one_node(op, inputs, dtypes=("float64",), fed=1, **arguments):
    """A graph whose first `fed` inputs are placeholders and the others constants, and the feeds for it."""
    graph, arrays = Graph(), {f"x{index}": np.asarray(value) for index, value in enumerate(inputs)}
    feeds = dict(list(arrays.items())[:fed])
    for name, value in arrays.items():
        graph.placeholder(name, value.shape, value.dtype.name) if name in feeds else graph.stored(name, value)
    graph.node(op, list(arrays), [f"z{index}" for index in range(len(dtypes))], dtypes, **arguments)
    return graph, feeds


WEIGHTS = np.array([[0.5, -1.0], [0.25, 2.0], [-0.5, 1.0]])


def small_model():
    """out = x @ w, and the mean squared error against y as the loss."""
    graph = Graph()
    inputs = graph.placeholder("y", [4, 2]), graph.placeholder("x", [-1, 3]), graph.stored("w", WEIGHTS, trainable=True)
    graph.node("mmul", inputs[1:], ["out"], i=[0, 0, 0])
    graph.node("mean_sqerr_loss", ["out", graph.stored("one", 1.0), "y"], ["loss"], i=[3])
    graph.losses, graph.config = ["loss"], {"dataSetFeatureMapping": ["x"], "dataSetLabelMapping": ["y"]}
    return graph
