"""NumPy releases a buffer of plain bytes at once, and trusts its exporter to keep the memory."""

import numpy as np
import pytest

import nd4jpy as nd

SIZE = 20_000
pytestmark = pytest.mark.parametrize(
    "view_of", [np.frombuffer, lambda source: np.ndarray(1, float, source)], ids=["frombuffer", "ndarray"]
)


def test_a_scalar_keeps_its_memory_and_cannot_be_changed(view_of):
    view = view_of(nd.ones(SIZE).sum())
    others = [np.full((), -1.0) for _ in range(50)]
    assert view[0] == SIZE and not view.flags.writeable and others[0] == -1


def test_later_ops_on_the_memory_do_not_wait(view_of):
    x = nd.ones(SIZE)
    view = view_of(x)
    x += 1
    assert view[0] == 2


def test_the_memory_outlives_a_resize(view_of):
    x = nd.ones(SIZE)
    view = view_of(x)
    x.resize(2 * SIZE)
    other = nd.full(SIZE, -1.0).numpy()
    assert view[0] == 1 and not np.shares_memory(view, other)
