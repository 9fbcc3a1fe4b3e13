"""`python -m nd4jpy inspect` and `run` on saved graphs and data sets."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nd4jpy as nd
from nd4jpy.__main__ import main

pytest.importorskip("flatbuffers")
from flat_graphs import WEIGHTS, small_model  # noqa: E402

X, Y = np.arange(6.0).reshape(2, 3), np.eye(2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = bytes(small_model())
    contents = {"m.fb": data, "m.zip": data, "m.onnx": data, "cut": data[:99], "gz": gzip.compress(data)}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    sd = nd.SameDiff()
    (sd.placeholder("x", ("n", 3)) @ WEIGHTS).rename("out")
    sd.save("own.zip")
    np.savez("x.npz", x=X)
    nd.DataSet(X, Y).save("data")
    nd.MultiDataSet(X, Y).save("multi")
    nd.MultiDataSet([X, X], Y, [None, Y]).save("two")
    nd.write(X, "array")


@pytest.mark.parametrize("model", ["m.fb", "m.zip", "m.onnx"])
def test_a_graph_is_told_from_its_contents(model, capsys):
    assert main(["inspect", model]) == 0
    assert capsys.readouterr().out.splitlines() == [
        *("ND4J SameDiff graph", "Inputs:", "  y: float64 [4, 2]", "  x: float64 [?, 3]"),
        *("Outputs:", "  out: float64 [?, 2]", "  loss: float64 []"),
        *("Operators:", "  mean_sqerr_loss: 1", "  mmul: 1", "Unsupported:", "  none"),
    ]


def test_inspect_lists_what_is_unsupported(tmp_path, capsys):
    graph = small_model()
    graph.node("\x1b[2J", ["x"], ["z"])
    (tmp_path / "other.fb").write_bytes(bytes(graph))
    assert main(["inspect", "other.fb"]) == 0
    assert capsys.readouterr().out.endswith("Unsupported:\n  '\\x1b[2J', used by the node '\\x1b[2J_node'\n")


@pytest.mark.parametrize(
    ("file", "start"),
    [
        ("own.zip", "nd4jpy graph\nInputs:\n  x: float64 [n, 3]\nOutputs:\n  out: float64 [?, 2]\n"),
        ("data", "ND4J DataSet\n  features: float64 [2, 3]\n  labels: float64 [2, 2]\n"),
        ("two", "ND4J MultiDataSet\n  features[0]: float64 [2, 3]\n  features[1]: float64 [2, 3]\n  labels[0]: "),
        ("array", "ND4J array\n  array: float64 [2, 3]\n"),
    ],
)
def test_inspect_shows_the_other_files(file, start, capsys):
    assert main(["inspect", file]) == 0
    assert capsys.readouterr().out.startswith(start)


@pytest.mark.parametrize(
    ("arguments", "names"),
    [("m.zip x.npz", "out"), ("m.fb data", "out loss"), ("m.fb multi", "out loss"), ("m.fb data --fetch loss", "loss"),
     ("own.zip x.npz", "out"), ("own.zip data", "out")],
)  # fmt: skip
def test_run_computes_what_its_inputs_allow(arguments, names):
    assert main(["run", *arguments.split(), "-o", "out.npz"]) == 0
    results, expected = np.load("out.npz"), {"out": X @ WEIGHTS, "loss": np.mean((X @ WEIGHTS - Y) ** 2)}
    assert list(results) == names.split()
    for name, result in results.items():
        assert_allclose(result, expected[name])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cut x.npz", "truncated"),
        ("gz x.npz", "gzip"),
        ("m.fb gz", "gzip"),
        ("m.fb", "no value was fed"),
        ("data m.fb", "not a model"),
        ("m.fb two", "2 array(s) of features"),
        ("own.zip two", "do not match"),
    ],
)
def test_a_mistake_is_reported(arguments, message, capsys):
    assert main(["run", *arguments.split(), "-o", "out.npz"]) == 1
    assert message in capsys.readouterr().err


def test_the_command_line_loads_no_ops_until_a_command_needs_them():
    code = "import sys, nd4jpy.__main__; print({'nd4jpy.ops', 'nd4jpy._samediff', 'flatbuffers'} & set(sys.modules))"
    root = nd.__path__[0].removesuffix("nd4jpy")
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=root).stdout == "set()\n"
