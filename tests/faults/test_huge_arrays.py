"""Arrays of more than 2^31 elements. Set ND4JPY_HUGE_TESTS=1 to run these; they need about 7 GB of memory."""

import os

import numpy as np
import pytest

import nd4jpy as nd

pytestmark = pytest.mark.skipif(not os.environ.get("ND4JPY_HUGE_TESTS"), reason="opt-in: set ND4JPY_HUGE_TESTS=1")

WIDTH = 1 << 16
ROWS = (1 << 15) + 2
SIZE = ROWS * WIDTH
LATE = SIZE - 5  # past 2^31


@pytest.fixture
def x():
    """Ones, but for a 9 at LATE."""
    array = nd.ones(SIZE, "int8")
    array[LATE] = 9
    yield array
    nd.release_pool()


def test_indexing_and_views(x):
    assert x.size == len(x) == SIZE > 2**31
    assert x[LATE] == x[-5] == x[::-1][4] == x.reshape(ROWS, WIDTH).T[-5, -1] == x[[0, LATE]][1] == 9
    assert (x[LATE - 2**31 :: 2**31] * 2).tolist() == [2, 18]
    with pytest.raises(IndexError, match=str(SIZE)):
        x[SIZE]


def test_whole_reductions(x):
    results = x.sum(), x.max(), x.argmax(), (-x).argmin(), np.count_nonzero(x), (x > 1).any(), x.astype("f4").argmax()
    assert [each.item() for each in results] == [SIZE + 8, 9, LATE, LATE, SIZE, True, LATE]
    assert x.mean() == (SIZE + 8) / SIZE and x.sum(dtype="float32") == np.float32(SIZE + 8)


@pytest.mark.parametrize("width", [WIDTH, 64])
def test_reductions_along_an_axis(x, width):
    table = x.reshape(-1, width)
    columns, winners, rows = table.sum(axis=0), table.argmax(axis=0), table.max(axis=1)
    assert columns.tolist() == [len(table) + 8 * (column == width - 5) for column in range(width)]
    assert winners[-5] == len(table) - 1 and rows[-1] == 9 and rows.sum() == len(table) + 8


def test_elementwise_results_and_writes(x):
    y = x[::-1] * 2 + x
    assert (y[4], y[LATE], y[2**31], y.sum()) == (19, 11, 3, 3 * SIZE + 24)
    x[1::2] += y[::2]
    assert (x[5], x[SIZE - 1], x.sum()) == (20, 4, SIZE + 8 + 3 * SIZE // 2 + 16)


def test_a_fused_function_with_a_scan_and_a_broadcast(x):
    @nd.fuse
    def f(a):
        table = a.reshape(ROWS, WIDTH)
        return a.cumsum().argmax(), (table - table.max(axis=1, keepdims=True)).sum(), a[a > 1]

    last, total, large = f(x.numpy())
    assert (last, total, large.tolist()) == (SIZE - 1, -8 * (WIDTH - 1), [9])
