"""Ordinary calls that could free a long chain by recursion, or reach a kernel with an unknown dtype."""

import numpy as np
import pytest
from agreement import assert_same
from processes import isolated

import nd4jpy as nd

SIZE = 120_000


@isolated
def test_an_array_that_went_back_and_forth_many_times_can_be_freed():
    x = np.ones(SIZE)
    for _ in range(200_000):
        x = np.asarray(nd.asarray(x))
    assert x.sum() == SIZE
    del x


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "cumsum", "nansum", "nanmean"])
@pytest.mark.parametrize("dtype", [">f8", ">i8", ">c16"])
def test_a_reduction_in_a_byte_swapped_dtype_does_as_in_numpy(name, dtype, engine):
    def outcome(x):
        try:
            return getattr(np, name)(x * 2, dtype=dtype)
        except TypeError as error:
            return str(error)

    assert_same(nd.fuse(outcome)(np.ones(50)), outcome(np.ones(50)))
