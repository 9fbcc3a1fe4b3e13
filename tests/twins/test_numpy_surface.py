"""Each of NumPy's functions and ndarray's methods gives its plain outcome on pending arguments of each kind."""

import types
import warnings

import numpy as np
import pytest
from agreement import assert_same
from following import SMALL, function_of, values

import nd4jpy as nd

LEFT_OUT = {
    "empty_like",  # its contents are not set
    "tile", "resize",  # an array as a shape asks for gigabytes
    "poly", "roots",  # their code takes a scalar, though NumPy's search for overrides does not
    "save", "savez", "savez_compressed", "savetxt", "tofile", "dump",  # they write files
}
CALLEES = [
    f"{prefix}.{name}"
    for prefix, owner in [("np", np), ("np.linalg", np.linalg), ("np.fft", np.fft), ("np.ndarray", np.ndarray)]
    for name, member in sorted(vars(owner).items())
    if isinstance(member, (type(np.sum), np.ufunc, types.MethodDescriptorType))
    and not name.startswith("_") and name not in LEFT_OUT
]
OPERANDS = ("y = x + 1; square = y[:36].reshape(6, 6) + np.eye(6); chosen = x[x > 1]; peak = x.max(); "
            "two = (x > 0).sum() // 24; index = (x > 2).astype(int); mask = x > 1; ")
ARGUMENTS = [
    "y", "square", "chosen", "peak", "index", "[y, y]", "y, x", "y, two", "y, index", "mask, y", "square, square.T",
    "chosen, chosen", "peak, two", "square, axis=two - 1", "y, mask, peak", "y, index, x", "y, two, two", "x, x, y",
    "x, out=y",
]


def outcome(function):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(values(SMALL))
    except Exception as error:
        return type(error)


def comparable(value):
    """Sums that cancel may differ in their last bits, which no relative tolerance allows for."""
    if isinstance(value, (tuple, list)):
        return [comparable(item) for item in value]
    if isinstance(value, (np.ndarray, np.inexact)) and value.dtype.kind in "fc":
        return [type(value), np.asarray(value + 1e3)]
    return value


@pytest.mark.filterwarnings("ignore::FutureWarning")  # looking at the flags of broadcast arrays
@pytest.mark.parametrize("callee", CALLEES)
def test_callee(callee, stats):
    differences = []
    for arguments in ARGUMENTS:
        function = function_of(f"{OPERANDS}{callee}({arguments}), x, y, square, index, mask", {"np": np})
        expected, actual = outcome(function), outcome(nd.fuse(function))
        try:
            with np.errstate(all="ignore"):
                assert_same(comparable(actual), comparable(expected))
        except AssertionError as error:
            differences.append(f"({arguments}): {' '.join(str(error).split())[:150]}")
    assert not differences and stats.passes > 0, differences
