"""What it means for a result to match NumPy's."""

import numpy as np


def assert_same(actual, expected, exact=False, path="result"):
    """Types, dtypes, shapes and memory order are equal, and values are equal to within the rounding of sums."""
    assert type(actual) is type(expected), f"{path} is a {type(actual)}, not a {type(expected)}"
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key in expected:
            assert_same(actual[key], expected[key], exact, f"{path}[{key!r}]")
    elif isinstance(expected, (tuple, list)):
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, exact, f"{path}[{index}]")
    elif isinstance(expected, (np.ndarray, np.generic)):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), path
        for flag in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE"):
            assert actual.flags[flag] == expected.flags[flag], f"{path} differs in {flag}"
        if expected.dtype.kind in "fc" and not exact:
            rtol = {"e": 2e-3, "f": 1e-5, "F": 1e-5}.get(expected.dtype.char, 1e-11)
            np.testing.assert_allclose(actual, expected, rtol=rtol, err_msg=path)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=path)
    else:
        assert actual == expected, path
