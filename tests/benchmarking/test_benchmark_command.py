import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.report import Table
from benchmarks.timing import check_close

ROOT = Path(__file__).parents[2]


def benchmark(output, *arguments):
    command = [sys.executable, "-m", "benchmarks", "--size=2e4", "--seconds=0", f"--output={output}", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("suite", "row"),
    [
        ("workloads", "gelu"),
        ("sizes", "softmax"),
        ("users", "game_of_life"),
        ("memory", "nd4jpy"),
        ("flush", "chain"),
        ("scripts", "loan_stress_test"),
        ("fields", "tracer_advection"),
        ("masks", "costly_update"),
        ("training", "lstm_8x8_64"),
        ("small_ops", "in_place_slice"),
        ("small_ops", "AddOp"),
        ("small_ops", "a.addi"),
    ],
)
def test_a_suite_prints_and_saves_its_tables(tmp_path, suite, row):
    finished = benchmark(tmp_path, suite, f"--rows={row}", "--engines=nd4jpy", "--threads=1")
    assert finished.returncode == 0, finished.stderr
    assert f"| {row}" in finished.stdout
    record = json.loads((tmp_path / f"{suite}.json").read_text())
    assert record["machine"]["threads"] == 1
    assert row in json.dumps(record["tables"][0]["rows"])


@pytest.mark.parametrize(("argument", "message"), [("wrkloads", "unknown suite"), ("--rows=glu", "unknown row: glu")])
def test_an_unknown_name_is_refused_with_the_choices(tmp_path, argument, message):
    finished = benchmark(tmp_path, argument)
    assert finished.returncode == 2
    assert message in finished.stderr and "the choices are" in finished.stderr


@pytest.mark.parametrize(
    "wrong",
    [
        np.array([1.0, 2.00001, np.nan]),
        np.array([1.0, np.nan, np.nan]),
        np.array([1.0, 2.0, 3.0]),
        np.array([1.0, 2.0, np.nan], np.float32),
        np.array([[1.0, 2.0, np.nan]]),
    ],
)
def test_a_wrong_result_stops_a_benchmark(wrong):
    with pytest.raises(AssertionError, match="sample, result 0"):
        check_close(wrong, np.array([1.0, 2.0, np.nan]), "sample")


def test_the_mean_leaves_out_empty_cells():
    rows = [{"row": "a", "speed": 2.0}, {"row": "b", "speed": None}, {"row": "c", "speed": 8.0}]
    assert Table("", rows).with_mean(["speed"]).rows[-1] == {"row": "geometric mean", "speed": pytest.approx(4)}
