"""Ops too small for the queue take shortcuts, which must agree with NumPy like any other road."""

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd
from nd4jpy._executioner import counters

CALLS = [
    lambda a, b: a + b,
    lambda a, b: 2 - a * 3.5,
    lambda a, b: (a > b) & (b < 7),
    lambda a, b: np.exp(a) / b,
    lambda a, b: a[:1] + b,
    lambda a, b: (a.T + b.T).strides,
    lambda a, b: (a + b)[1, 2],
    lambda a, b: (a.sum(), np.mean(a), a.max(), np.min(b, None)),
    lambda a, b: (a.sum(1), np.mean(a, axis=-2, keepdims=True), a.max(keepdims=True), a.mean(dtype="f8")),
    lambda a, b: float((a * 0 * -1).max()),
]


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("length", [3, 1500])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_small_ops_match_numpy(dtype, length):
    a, b = np.random.default_rng(0).integers(1, 9, (2, 2, length)).astype(dtype)
    counters.reset()
    for call in CALLS * 2:  # a shortcut needs the loop to be known
        assert_same(nd.fuse(call)(nd.array(a), nd.array(b)), call(a, b))
    assert counters.passes == 0


def test_mistakes_raise_as_in_numpy():
    a = nd.array(np.ones((2, 3), np.uint8))
    assert (a + 1)[0, 0] == 2
    with pytest.raises(OverflowError):
        a + 300
    with pytest.raises(np.exceptions.AxisError):
        nd.ones((2, 3)).sum(2)
    with pytest.raises(TypeError):
        nd.ones((2, 3)).sum(0, axis=0)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        nd.ones(3) / 0.0
