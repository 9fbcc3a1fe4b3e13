"""The ops against data taken from ND4J: numbers, names and recorded results."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from op_cases import RECORDED, ROWS

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, REDUCTIONS, keys_of

RENAMED = {"RectifedLinear": "RectifiedLinear", "ProbablisticMerge": "ProbabilisticMerge"}
KEEP_OLD_PREFIX = {"OldIdentity", "OldMax", "OldMin"}


def test_the_table_is_whole():
    assert len(ROWS) == 241


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['family']}-{row['op_num']}")
def test_each_row_has_a_class_with_its_names(row):
    cls = nd.ops.by_num(row["family"], row["op_num"])
    assert (cls.family, cls.op_num) == (row["family"], row["op_num"])
    assert getattr(nd.ops, cls.__name__) is cls and cls.__name__ in nd.ops.__all__
    assert cls.op_name == row["op_name"] or not row["op_name"]
    if java := RENAMED.get(row["java_class"], row["java_class"]):
        name = java if java in KEEP_OLD_PREFIX else java.removeprefix("Old")
        assert cls is getattr(nd.ops, name) or cls is getattr(nd.ops, name).with_y
    for real, ours in ((row["onnx_name"], cls.onnx_names), (row["tensorflow_name"], cls.tensorflow_names)):
        assert ours[:1] == (real,) or not real


def test_no_op_claims_an_operator_that_the_table_denies_it():
    def names(family, num):
        cls = nd.ops.by_num(family, num)
        return cls.onnx_names + cls.tensorflow_names

    assert names("transform", 8) == names("transform", 53) == names("transform", 55) == names("reduce3", 3) == ()


def test_numbers_below_1000_are_exactly_nd4js():
    numbered = {(cls.family, cls.op_num) for cls in nd.ops.all_ops() if cls.family != "custom" and cls.op_num < 1000}
    assert numbered == {(row["family"], row["op_num"]) for row in ROWS}


def test_every_deterministic_row_has_an_independent_definition():
    elsewhere = {("transform", num) for num in (36, 37, 43, 44, 48, 71)}
    rows = {(row["family"], row["op_num"]) for row in ROWS if row["family"] not in ("random", "meta", "grid")}
    assert rows - elsewhere == set(keys_of(ELEMENTWISE) + keys_of(REDUCTIONS))


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: f"{case['family']}-{case['op_num']}")
def test_results_recorded_from_nd4j(case):
    operands = [nd.array(case[name]) for name in "xy" if name in case]
    settings = {name: case[name] for name in ("scalar", "dimensions", "extra_args") if name in case}
    z = np.asarray(nd.get_executioner().exec(nd.ops.by_num(case["family"], case["op_num"])(*operands, **settings)))
    expected = np.array(case["z"])
    assert z.shape == expected.shape
    assert np.all(abs(z - expected) <= case.get("tol", 1e-13) * np.maximum(1, abs(expected)))


def test_generated_files_are_current():
    script = Path(__file__).parents[2] / "tools" / "generate_ops.py"
    result = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
