"""ONNX's own node cases, through the backend interface."""

import re
import warnings

import numpy as np
import pytest
from onnx_helpers import assert_same, onnx

from nd4jpy import onnx_backend

pytestmark = pytest.mark.skipif(onnx.__version__ != "1.24.0", reason="the cases are those of onnx 1.24.0")

# docs/onnx.md gives the reasons.
FAILING = re.compile(
    r"test_logsoftmax_small_log_probability_float(32|64)_.*_expanded(_ver18)?"
    r"|test_attention_4d_causal_fp16(_expanded)?"
    r"|test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


def check(case):
    prepared = onnx_backend.prepare(case.model)
    for inputs, outputs in case.data_sets:
        expected = [np.asarray(onnx_backend._as_array(value)) for value in outputs]
        assert_same(prepared.run(list(inputs)), expected, case.rtol, case.atol)


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        return {case.name: case for case in collect_testcases()}


@pytest.fixture(scope="module")
def errors(cases):
    found = {}
    for name, case in cases.items():
        try:
            check(case)
        except (AssertionError, NotImplementedError) as error:
            found[name] = error
    return found


def test_no_case_gets_a_wrong_answer_but_the_documented_ones(cases, errors):
    wrong = {name for name, error in errors.items() if isinstance(error, AssertionError)}
    assert wrong == set(filter(FAILING.fullmatch, cases))
    assert len(cases) - len(errors) >= 1904


def test_no_case_in_scope_is_refused(errors, shared_dir):
    listed = {name for file in (shared_dir / "onnx").glob("*node-cases.txt") for name in file.read_text().split()}
    assert (len(listed), [name for name in listed if isinstance(errors.get(name), NotImplementedError)]) == (1695, [])


def test_cases_pass_through_the_kernels(cases, errors, tiny_tiles):
    for name in cases.keys() - errors.keys():
        if "expanded" not in name and "large" not in name:
            try:
                check(cases[name])
            except AssertionError as error:
                raise AssertionError(name) from error
