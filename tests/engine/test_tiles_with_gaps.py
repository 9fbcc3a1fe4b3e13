"""Stencils on short rows, whose tiles keep the operands' gaps. What is computed there must never show."""

import numpy as np
import pytest
from agreement import assert_same
from conftest import tuned

import nd4jpy as nd

INNER = (..., slice(1, -1), slice(1, -1))


def neighbours(u):
    return u[..., 2:, 1:-1] + u[..., :-2, 1:-1] + u[..., 1:-1, 2:] + u[..., 1:-1, :-2]


def relax(u, v):
    for _ in range(2):
        v[INNER] = neighbours(u) * 3 - v[INNER]
        u[INNER] = neighbours(u) - neighbours(v)


def with_other_operands(u, v):
    rows, columns = u[INNER].shape[-2:]
    dense = v[INNER].copy()
    return (neighbours(u) + dense + np.arange(columns) + np.arange(rows)[:, None] + v[..., :1, :1]) // 7


def limited(u, v):
    step = neighbours(u) - 4 * u[INNER]
    rises = step > v[INNER]
    return np.where(rises & (u[INNER] < 50), step, 0), rises, np.abs(step).astype(np.int16), neighbours(v).sum(-1)


def counted(u, v):
    return neighbours(u) + np.arange(u[INNER].size).reshape(u[INNER].shape) + v[INNER][..., ::-1]


@pytest.mark.parametrize("function", [relax, with_other_operands, limited, counted])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize("shape", [(301, 9), (47, 40), (30, 121), (5, 31, 19), (40, 4, 12), (3, 2, 25, 14)])
@pytest.mark.parametrize("blocks", [{}, {"block_size": 37, "chunk_size": 111, "large_bytes": 64, "stream_bytes": 64}])
def test_agrees_with_numpy(function, dtype, shape, blocks, stats):
    def outcome(function):
        arguments = list(np.random.default_rng(0).integers(0, 100, (2, *shape)).astype(dtype))
        return function(*arguments), arguments

    with tuned(threads=3, small_size=0, parallel_work=0, **blocks):
        assert_same(outcome(nd.fuse(function)), outcome(function), exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0
