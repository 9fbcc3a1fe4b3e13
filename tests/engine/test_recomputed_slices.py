"""Parts of a temporary that are computed where they are read, from the same parts of its operands."""

import numpy as np
import pytest
from agreement import assert_same
from twins.following import each_line, function_of

import nd4jpy as nd

pytestmark = pytest.mark.usefixtures("tiny_tiles")


def laplacian(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def field(order):
    return np.random.default_rng(0).random((14, 13, 12)).copy(order)


@pytest.mark.parametrize("order", "CF")
@each_line("""
    laplacian(laplacian(x))
    np.diff(laplacian(x), axis=2)
    np.diff(x[1:, ::-1] * x[0, 0] + x[1:, :1, :1], axis=1)
    (x[:, 1:] + x[:, :-1])[1:, 1:].transpose(2, 0, 1) * 2
    (x[:, 1:] + x[:, :-1])[None, 1:, None, :, :-1] * 2
    (x[1:2, 1:] - x[0, 0])[0, 1:, 1:] * 2
    (x[:2, 1:] * 3)[1] + 1
""")
def test_boxes_need_no_memory(source, order, stats):
    function, x = function_of(source, {"np": np, "laplacian": laplacian}), field(order)
    assert_same(nd.fuse(function)(x), function(x), exact=True)
    assert (stats.passes, stats.buffers_allocated) == (1, 1)


@each_line("""
    (x[:, 1:] + x[:, :-1]).ravel()[5:] * 2
    (x[:, 1:] + x[:, :-1]).reshape(-1, 12)[1:] * 2
    (x[:, 1:] + x[:, :-1]).ravel()[7:1591].reshape(11, 12, 12) * 2
    (x[:, 1:] + x[:, :-1])[::-1, 1:] * 2
    (x[:, 1:] + x[:, :-1])[:, :, ::2] * 2
    t = laplacian(x); x[1:-1, 1:-1] = 1; y = t[1:] + t[:-1]; del t; y, x
    x[2:-2, 2:-2] = laplacian(laplacian(x)); x
""")
def test_other_parts_and_overwritten_operands(source, stats):
    function = function_of(source, {"np": np, "laplacian": laplacian})
    assert_same(nd.fuse(function)(field("C")), function(field("C")), exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0
