"""The functions that the benchmarks time give NumPy's results when fused."""

import copy

import numpy as np
import pytest

import nd4jpy as nd
from benchmarks.cases import USER_CASES
from benchmarks.cases.workloads import WORKLOADS, inputs
from benchmarks.timing import check_close


@pytest.mark.parametrize("size", [16, 1000, 150_000])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_workloads_agree_with_numpy_and_never_fall_back(name, dtype, size, stats):
    arguments = inputs(name, dtype, size)
    check_close(nd.fuse(WORKLOADS[name])(np, *arguments), WORKLOADS[name](np, *arguments), name)
    assert stats.passes >= 1
    assert stats.fallbacks == 0


@pytest.mark.parametrize("size", [2000, 200_000])
@pytest.mark.parametrize("name", USER_CASES)
def test_user_functions_agree_with_numpy_in_results_and_in_what_they_write(name, size, stats):
    try:
        function, arguments = USER_CASES[name](size)
    except ModuleNotFoundError as error:
        pytest.skip(f"needs {error.name}")
    originals = copy.deepcopy(arguments)
    check_close(nd.fuse(function)(*arguments), function(*originals), name, inputs=arguments)
    check_close(arguments, originals, f"arguments of {name}")
    assert stats.passes >= 1
