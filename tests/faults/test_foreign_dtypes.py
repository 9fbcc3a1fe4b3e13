"""Dtypes that no kernel knows are left to NumPy."""

import numpy as np
import pytest

import nd4jpy as nd


@pytest.mark.parametrize("name", ["sum", "mean", "nansum", "nanmean", "nanvar"])
def test_a_reduction_in_long_complex_numbers(name):
    x = np.arange(20_000.0)
    actual, expected = (getattr(np, name)(each, dtype=np.clongdouble) for each in (nd.array(x), x))
    assert actual.dtype == expected.dtype and complex(actual) == complex(expected)
