"""What must hold for any bytes: a reader raises ValueError, or gives something that can be written and read again.

tools/fuzz_readers.py searches for exceptions. Each check tells whether the bytes were accepted.
"""

import importlib.util
import inspect
import io
import json
import warnings
import zipfile
from pathlib import Path

import numpy as np

import nd4jpy as nd
import nd4jpy._formats
import nd4jpy._samediff
from nd4jpy._autodiff.composite import composites
from nd4jpy.ops._core.registry import all_ops

GRAPH = (Path(__file__).parents[1] / "data" / "graph-version-1.sd").read_bytes()
with zipfile.ZipFile(io.BytesIO(GRAPH)) as _archive:
    MEMBERS = {name: _archive.read(name) for name in _archive.namelist()}

ARRAYS = [
    np.float32(2), np.zeros((3, 0)), np.eye(2, dtype=bool), np.array([np.nan, -np.inf, -0.0, 1e-5]),
    np.arange(12, dtype=np.int16).reshape(2, 1, 3, 2).T, np.ones((1, 1), np.uint64),
]  # fmt: skip
OLD_TEXT = b'{\n"filefrom:" "dl4j",\n"ordering:" "c",\n"shape":\t[1, 2],\n"data":\n[1,234.50 ,  -2.00]\n}\n'


def written(write, value):
    write(value, file := io.BytesIO())
    return file.getvalue()


def survives(read, write, data):
    try:
        value = read(io.BytesIO(data))
    except ValueError as error:
        assert type(error) is ValueError and str(error), repr(error)
        return False
    repr(value)
    again = written(write, value)
    assert written(write, read(io.BytesIO(again))) == again
    return True


def check_binary(data):
    return survives(nd.read, nd.write, data)


def check_text(data):
    return survives(nd.read_txt, nd.write_txt, data)


def data_set_target(cls, *seeds):
    def check(data):
        with warnings.catch_warnings(action="ignore"):  # of Java metadata
            return survives(cls.load, cls.save, data)

    return check, lambda: [written(cls.save, cls(*seed)) for seed in seeds]


def show_and_save(sd, file):
    sd.summary()
    sd.to_dot()
    sd.save(file)


def check_graph(data):
    return survives(nd.SameDiff.load, show_and_save, data)


def zipped(manifest):
    """A graph file with correct checksums, which would stop nearly every changed byte."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in {**MEMBERS, "graph.json": manifest}.items():
            archive.writestr(name, content)
    return file.getvalue()


def check_manifest(data):
    return check_graph(zipped(data))


def graph_of(*nodes):
    """The manifest of a graph with the placeholder x and these nodes."""
    placeholder = {"kind": "placeholder", "name": "x", "shape": [2, 3], "dtype": "float32"}
    lists = {"nodes": [placeholder, *nodes], "aliases": {}, "outputs": [], "losses": []}
    return json.dumps({"format": "nd4jpy.samediff", "version": 1, **lists}).encode()


def op_node(family, op, inputs, properties, outputs=("y",)):
    listed = [{"name": name, "shape": None, "dtype": None} for name in outputs]
    return {"kind": "op", "family": family, "op": op, "inputs": inputs, "properties": properties, "outputs": listed}


OPS = [*all_ops(), *composites.values()]
ATOMS = [
    None, True, 0, 1, -1, 3, 2**31, 2**63, -(10**400), 0.5, 1e308, "x", "", "float32", {"float": "nan"},
    {"dtype": "int8"}, {"ellipsis": None}, {"bytes": "00"}, {"complex": [0.0, 1.0]}, {"slice": [None, 2**70, -1]},
    {"float": "inf"}, {"array": {"index": 0, "dtype": "float32", "shape": [3, 2]}},
    {"array": {"index": 1, "dtype": "int32", "shape": [2]}},
    {"scalar": {"index": 1, "dtype": "int64", "shape": []}},
]  # fmt: skip


def keywords_of(cls):
    parameters = inspect.signature(cls.__init__).parameters
    return sorted({*parameters, *getattr(cls, "extra", ()), *getattr(cls, "_settings", ())})


def check_op(data):
    """The bytes choose an op and what its constructor is given, which changing JSON's text would seldom reach."""
    choices = iter(data)

    def pick(options):
        return options[next(choices, 0) % len(options)]

    def value(depth=0):
        kind = pick(["atom", "atom", "list", "tuple"] if depth < 3 else ["atom"])
        if kind == "atom":
            return pick(ATOMS)
        items = [value(depth + 1) for _ in range(pick(range(4)))]
        return items if kind == "list" else {"tuple": items}

    cls = OPS[(next(choices, 0) * 256 + next(choices, 0)) % len(OPS)]
    inputs = ["x", *(pick(["x", "x", *ATOMS]) for _ in range(pick(range(4))))]
    properties = {pick(keywords_of(cls)): value() for _ in range(pick(range(4)))}
    return check_manifest(graph_of(op_node(cls.family, cls.op_name, inputs, properties, "yzw"[: pick([1, 1, 2, 3])])))


TARGETS = {
    "binary": (check_binary, lambda: [written(nd.write, array) for array in ARRAYS]),
    "text": (check_text, lambda: [OLD_TEXT, *(written(nd.write_txt, array) for array in ARRAYS)]),
    "data_set": data_set_target(nd.DataSet, ARRAYS[:4], [ARRAYS[3]] * 2),
    "multi_data_set": data_set_target(nd.MultiDataSet, [ARRAYS[:2], ARRAYS[2], [None, ARRAYS[3]]]),
    "graph": (check_graph, lambda: [GRAPH, zipped(graph_of())]),
    "manifest": (check_manifest, lambda: [MEMBERS["graph.json"], graph_of()]),
    "op": (check_op, lambda: [number.to_bytes(2) + bytes(8) for number in range(0, len(OPS), 3)]),
}
if importlib.util.find_spec("flatbuffers"):
    TARGETS |= importlib.import_module("flat_targets").TARGETS
