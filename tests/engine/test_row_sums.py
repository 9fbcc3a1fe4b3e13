"""Reductions that take two operands where they are, several short rows at once, or wide rows one by one."""

import numpy as np
import pytest
from agreement import assert_same
from conftest import tuned

import nd4jpy as nd

pytestmark = pytest.mark.parametrize("dtype", ["f4", "f8"])
WIDTHS = [*range(1, 20), 23, 24, 31, 32, 33, 63, 64, 100, 128, 129, 191, 192, 256, 257, 513, 1030, 4100, 9000]


def reductions(a, b):
    column = b[:, :1]
    along = a.sum(1), a.max(1), b.min(1), (a * b).sum(1), (a * a).sum(1)
    distances = ((a - b) ** 2).sum(1), ((a - b[0]) ** 2).sum(1), ((a - column) ** 2).sum(1), ((3 - a) ** 2).sum()
    return *along, *distances, a.sum(0), (a * column).sum(0), (column * b).mean(0)


@pytest.mark.parametrize("rows", [1, 3, 37])
def test_every_width_agrees_with_numpy(rows, dtype, stats):
    for width in WIDTHS:
        a, b = np.random.default_rng(width).integers(-3, 4, (2, rows, width)).astype(dtype)
        if rows > 1:
            a[0], a[1, -1], b[2, 0], b[-1, width // 2] = -0.0, np.nan, np.inf, -np.inf
        with tuned(threads=2, parallel_work=0), np.errstate(all="ignore"):
            expected = reductions(a, b)
            assert_same(nd.fuse(reductions)(a, b), expected, exact=True)
            for place in (3, 4, 5, 10):  # alone, these need no registers
                assert_same(nd.fuse(lambda a, b, k=place: reductions(a, b)[k])(a, b), expected[place], exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0


def test_equal_rows_have_equal_sums(dtype, stats):
    for width in (9, 50, 100, 300):
        a = np.tile(np.random.default_rng(0).random(width).astype(dtype), (45, 1))
        assert all(len(set(sums)) == 1 for sums in nd.fuse(lambda a: (a.sum(1), (a * a).sum(1)))(a))
    assert stats.passes > 0 and stats.fallbacks == 0


def test_sums_of_wide_rows_and_long_products_stay_accurate(dtype, stats):
    a = np.random.default_rng(0).random((3000, 1100)).astype(dtype)
    wide, line = a.astype(np.longdouble), a.reshape(-1)
    found = nd.fuse(lambda: (a.sum(0), (a * a[:, :1]).sum(0)))() + (nd.fuse(lambda: (line * line).sum())(),)
    for ours, exact in zip(
        found, (wide.sum(0), (a * a[:, :1]).astype(wide.dtype).sum(0), (wide * wide).sum()), strict=True
    ):
        assert np.max(abs(ours / exact - 1)) < 2 * np.finfo(dtype).eps
    assert stats.passes > 0 and stats.fallbacks == 0


@pytest.mark.parametrize("shape", [(5, 32, 64), (3, 7, 30), (4, 300, 25), (2, 2000, 100), (3, 9, 191)])
@pytest.mark.parametrize("blocks", [{}, {"block_size": 70, "chunk_size": 140, "max_row_size": 10, "tile_bytes": 64}])
def test_every_pair_of_rows(shape, blocks, dtype, stats):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, (count, shape[2] + 3)).astype(dtype)[:, 3:] for count in shape[:2])
    for function in (
        lambda a, b: ((a[:, None] - b) ** 2).sum(2),
        lambda a, b: ((b * a[:, None]).sum(2), (a[:, None] * b).sum(), (a[:, None] + b).max(2)),
    ):
        for arguments in ((a, b), (a.copy(), b.copy())):
            with tuned(threads=3, parallel_work=0, **blocks):
                assert_same(nd.fuse(function)(*arguments), function(*arguments), exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0


def test_the_first_wide_rows_are_added_in_numpys_order(dtype, stats):
    a = np.zeros((64, 10_000), dtype)
    a[0], a[1], a[2:16] = 1e20, -1e20, 1
    np.testing.assert_array_equal(nd.fuse(lambda: a.sum(0))(), 14)
    assert stats.passes > 0 and stats.fallbacks == 0


def test_rows_scaled_by_their_own_numbers(dtype, stats):
    a = np.random.default_rng(0).integers(0, 4, (20, 5000)).astype(dtype)
    for function in (
        lambda: (a * np.indices(a.shape, dtype)[0]).sum(0),
        lambda: (a * np.mgrid[0.0:20, 0.0:5000][0]).sum(0),
        lambda: (a * np.broadcast_to(np.arange(20, dtype=dtype)[:, None], a.shape)).sum(0),
    ):
        assert_same(nd.fuse(function)(), function(), exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0
