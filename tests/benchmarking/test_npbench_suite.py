"""The npbench suite, on a small checkout with NPBench's layout."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.isolation import ProcessFailure, in_limited_process
from benchmarks.npbench.validation import Disagreement, validate

ROOT = Path(__file__).parents[2]
INITIALISER = "import numpy as np\ndef initialize(N):\n    return np.linspace(1, 2, N), np.zeros(N)\n"
# Each kernel's NumPy version. `next(calls)` gives every call another answer.
KERNELS = {
    "right": "assert not y.any()\n    y += scale * x\n    return x.sum(), x * x",
    "wrong_result": "return x + next(calls)",
    "wrong_argument": "x += next(calls)",
    "wrong_later": "return x + (next(calls) > 1)",
    "tolerant": "return x + 1e-3 * next(calls)",
    "nbody": "return x + next(calls) * (x.size > 100)",
    "raises": "raise KeyError('gone')",
    "crashes": "os._exit(3)",
}
PORTS = {"numba_n": KERNELS["right"], "numba_np": "return x.sum(), x * x"}  # the second does not write y


def write_kernel(root, name, versions):
    (folder := root / "npbench" / "benchmarks" / "group" / name).mkdir(parents=True)
    (folder / f"{name}.py").write_text(INITIALISER)
    for version, body in versions.items():
        source = f"import itertools, os\ncalls = itertools.count()\ndef kernel(scale, x, y):\n    {body}\n"
        (folder / f"{name}_{version}.py").write_text(source)
    info = {
        "relative_path": f"group/{name}",
        "module_name": name,
        "func_name": "kernel",
        "parameters": {"S": {"N": 100, "scale": 2.0}, "M": {"N": 50_000, "scale": 3.0}},
        "init": {"func_name": "initialize", "input_args": ["N"], "output_args": ["x", "y"]},
        "input_args": ["scale", "x", "y"],
        "array_args": ["x", "y"],
        "output_args": ["y"],
        **({"norm_error": 0.1} if name == "tolerant" else {}),
    }
    (root / "bench_info" / f"{name}.json").write_text(json.dumps({"benchmark": info}))


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout" / "bench_info").mkdir(parents=True)
    for name, body in KERNELS.items():
        write_kernel(tmp_path / "checkout", name, {"numpy": body, **(PORTS if name == "right" else {})})
    return tmp_path / "checkout"


def benchmark(output, *arguments):
    command = [sys.executable, "-m", "benchmarks", "npbench", "--seconds=0", f"--output={output}", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def tables_of(checkout, *arguments):
    finished = benchmark(checkout.parent, f"--checkout={checkout}", *arguments)
    assert finished.returncode == 0, finished.stderr
    return json.loads((checkout.parent / "npbench.json").read_text())["tables"]


def test_wrong_and_failing_kernels_are_named_and_the_rest_are_timed(checkout):
    speeds, first_calls, failures = tables_of(checkout, "--engines=nd4jpy")
    checked = {row["kernel"]: row.get("checked at") for row in speeds["rows"]}
    assert checked == {"nbody": "S", "right": "M", "tolerant": "M", "geometric mean": None}
    assert [row["kernel"] for row in first_calls["rows"]] == list(checked)
    reasons = {row["kernel"]: row["why"] for row in failures["rows"]}
    expected = {
        "crashes": "exit code 3",
        "raises": "KeyError: 'gone'",
        "wrong_argument": "argument x has a relative error",
        "wrong_later": "result 0 has a relative error",
        "wrong_result": "result 0 has a relative error",
    }
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in why for name, why in reasons.items()), reasons
    assert not list(checkout.rglob("__pycache__"))


def test_only_a_valid_numba_port_is_compared(checkout):
    pytest.importorskip("numba")
    _, _, numba, failures = tables_of(checkout, "--rows=right,tolerant", "--preset=S")
    assert [row.get("port") for row in numba["rows"]] == ["numba_n", None]
    assert "No valid port (1): tolerant." in numba["notes"]
    assert [(row["kernel"], row["version"]) for row in failures["rows"]] == [("right", "numba_np")]


@pytest.mark.parametrize("arguments", [[], ["--checkout=docs"]])
def test_without_a_checkout_it_says_how_to_get_one(tmp_path, arguments):
    finished = benchmark(tmp_path, *arguments)
    assert finished.returncode == 2 and "git clone" in finished.stderr


def test_a_call_that_does_not_end_is_stopped():
    with pytest.raises(ProcessFailure, match="stopped after 0.1 s"):
        in_limited_process(0.1, time.sleep, 3600)


def test_an_output_may_be_close_element_by_element_or_as_a_whole():
    expected = {"x": np.array([1e6, 1.0])}
    validate({"x": np.array([1e6, 2.0])}, expected, {})
    validate({"x": np.array([1.0005e6, 1.0])}, expected, {"rtol": 1e-3})


@pytest.mark.parametrize("wrong", [[[1.0005e6, 1.0]], [[1e6, np.nan]], [[[1e6, 1.0]]], [], [[1e6, 1.0], 0]])
def test_a_wrong_value_shape_or_count_of_outputs_disagrees(wrong):
    with pytest.raises(Disagreement):
        validate(dict(enumerate(wrong)), {0: np.array([1e6, 1.0])}, {})
