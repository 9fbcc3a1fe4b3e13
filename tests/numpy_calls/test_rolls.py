"""Short rolls of one array share a halo, which must never be read once it is stale."""

import numpy as np
import pytest
from calls import cases, check

import nd4jpy as nd
from nd4jpy._ndarray.numpy_api.forms import borders

pytestmark = pytest.mark.usefixtures("tiny_tiles")


def neighbours(a):
    return sum(np.roll(np.roll(a, dy, 0), dx, 1) for dy in (-1, 1) for dx in (-1, 1))


def write_between_rolls(a, b):
    first = np.roll(a, 1, 0)
    a[3:] += 1
    other = np.roll(b, 1, 0)
    second = np.roll(a, -1, 0)
    second[0] = 7
    return first, other, np.roll(second, 1, 0), np.roll(a, 1, 1)


def write_through_numpy_between_rolls(a):
    first = np.roll(a, 1, 0)
    alias = np.asarray(a)
    second = np.roll(a, 1, 0)
    alias[...] = 3
    return first, second, np.roll(a, 1, 0)


def second_difference(a):
    first = np.roll(a, 1, 0) - a
    return np.roll(first, -1, 0) - first


@cases(
    neighbours,
    second_difference,
    lambda a: np.roll(np.roll(a, 1, 0) * 2, 1, 1),
    write_between_rolls,
    write_through_numpy_between_rolls,
    lambda a: [np.roll(a, shift, 0) for shift in (1, -2, 2, 1, 65, 30)],
    lambda a: np.roll(np.roll(np.roll(a * 2, 1, 0), 1, 0), (1, -1), (0, 1)),
    lambda a: (np.roll(a, 1), np.roll(a[0], -1), np.roll(a[:, :3], 1, 0), np.roll(a[:, :3], 1, 1)),
)
def test_rolls_agree(function, stats, monkeypatch):
    monkeypatch.setattr(borders, "_LONE_ROLLS", np.inf)
    check(function, (66, 33), stats)
    assert not borders._halos


@cases(neighbours, second_difference, write_between_rolls)
def test_rolls_agree_after_lone_ones(function, stats, monkeypatch):
    monkeypatch.setattr(borders, "_LONE_ROLLS", 0)
    check(function, (66, 33), stats)


def test_lone_rolls_soon_take_no_halo(stats):
    a, roll = np.arange(66.0), nd.fuse(np.roll)
    for _ in range(4):
        stats.reset()
        np.testing.assert_array_equal(roll(a, 1), np.roll(a, 1))
    assert stats.buffers_allocated == 1


def test_rolls_of_one_array_cost_one_copy(stats):
    nd.fuse(neighbours)(np.ones((66, 33)))
    stats.reset()
    nd.fuse(neighbours)(np.ones((66, 33)))
    assert stats.buffers_allocated == 2
