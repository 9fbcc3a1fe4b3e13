"""`python -m nd4jpy inspect` and `run`."""

import numpy as np
import pytest
from onnx_helpers import onnx, parse

from nd4jpy.__main__ import main

GRAPH_DEF = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "file" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = parse("g (float[n] x) => (float[n] file) { size = Abs(x)  file = Neg(x) }")
    for name in ("model.onnx", "onnx.pb"):
        (tmp_path / name).write_bytes(model.SerializeToString())
    (tmp_path / "graph.pbtxt").write_text(GRAPH_DEF)
    (tmp_path / "damaged.onnx").write_bytes(b"\xff" * 9)
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved" / "saved_model.pb").write_bytes(b"\x08\x01\x12\x02\x12\x00")
    np.savez("in.npz", x=np.float32([1, -2]))
    np.savez("misnamed.npz", z=np.float32([1]))
    np.savez("pickled.npz", x=np.array([None]))


def test_inspect_lists_inputs_outputs_operators_and_what_is_missing(capsys):
    model = parse("g (float[n, 2, 2] x, int64 k) => (float[n] y) { a = Abs(x)  b = Abs(a)  y = DFT(b) }")
    model.graph.node[2].name = "\x1b[2J"
    onnx.save(model, "dft.onnx")
    assert main(["inspect", "dft.onnx"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        *("Inputs:", "  x: float32 [n, 2, 2]", "  k: int64 []", "Outputs:", "  y: float32 [n]"),
        *("Operators:", "  Abs: 2", "  DFT: 1", "Unsupported:", r"  DFT, used by the node '\x1b[2J'"),
    ]


@pytest.mark.parametrize("model", ["model.onnx", "onnx.pb", "graph.pbtxt"])
def test_both_formats_are_inspected_and_run(model, capsys):
    assert main(["inspect", model]) == main(["run", model, "in.npz", "-o", "out.npz"]) == 0
    printed = capsys.readouterr().out
    assert "  Neg: 1" in printed and printed.endswith("file: float32 [2]\n")
    assert {name: value.tolist() for name, value in np.load("out.npz").items()} == {"file": [-1, 2]}


def test_any_tensor_can_be_fetched():
    assert main(["run", "model.onnx", "in.npz", "-o", "out.npz", "--fetch", "size"]) == 0
    assert np.load("out.npz")["size"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.onnx in.npz", "No such file"),
        ("damaged.onnx in.npz", "is damaged"),
        ("saved in.npz", "must be frozen"),
        ("saved/saved_model.pb in.npz", "must be frozen"),
        ("model.onnx", "no value was fed for the placeholder(s) 'x'"),
        ("model.onnx misnamed.npz", "no tensor named 'z'; name the arrays after its inputs, ['x']"),
        ("model.onnx pickled.npz", "not an .npz file of arrays"),
        ("model.onnx graph.pbtxt", "not an .npz file of arrays"),
        ("model.onnx out.npz", "would overwrite"),
    ],
)
def test_a_mistake_is_reported_and_loses_nothing(arguments, message, tmp_path, capsys):
    (tmp_path / "out.npz").write_bytes(b"earlier")
    assert main(["run", *arguments.split(), "-o", "out.npz"]) == 1
    assert message in capsys.readouterr().err and (tmp_path / "out.npz").read_bytes() == b"earlier"


def test_an_array_for_an_axis_takes_effect():
    model = parse("g (float[2, 2] x) => (float[2] y) { y = ReduceSum<keepdims = 0>(x, axes) }", axes=np.int64([0]))
    onnx.save(model, "sum.onnx")
    np.savez("axis.npz", x=np.float32([[1, 2], [3, 4]]), axes=[1])
    assert main(["run", "sum.onnx", "axis.npz", "-o", "out.npz"]) == 0
    assert np.load("out.npz")["y"].tolist() == [3, 7]


def test_a_fetch_need_not_use_every_input(tmp_path, capsys):
    other = 'node { name: "other" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }'
    (tmp_path / "two.pbtxt").write_text(GRAPH_DEF + other)
    np.savez("both.npz", x=np.float32([1]), other=np.float32([2]))
    assert main(["run", "two.pbtxt", "both.npz", "-o", "out.npz", "--fetch", "file"]) == 0
    assert "'other' is not used" in capsys.readouterr().err and np.load("out.npz")["file"].tolist() == [-1]
