"""Indexing by a mask."""

import numpy as np
import pytest
from calls import FLOATS, cases, check

import nd4jpy as nd

pytestmark = pytest.mark.usefixtures("tiny_tiles")


def set_to_a_number(a, b):
    a[b > 1] = 3
    a[b[:, 0] > 1] = 4
    a[:, b[0] > 1] = 5
    a[b[:, 1] > 1, 2] = 6
    a[1, b[1] > 1, ...] = 7


def set_rows(a, b):
    a[b[:, 0] > 1] = [1, 2, 3, 4]
    a[b[:, 1] > 1] = b[0]


def update(a, b):
    mask = b > 1
    a[mask] *= 2
    a[mask] = a[mask] * b[mask] + 1


def update_rows(a, b):
    rows = b[:, 0] > 1
    a[rows] += b[rows] * b[0]
    a[rows, 1] *= 3
    a[rows, 1:3] = b[rows, 2:]


def update_through_functions(a, b):
    mask = b > 1
    a[mask] = np.where(a[mask] > 2, np.clip(b[mask], 2, 3), a[mask].astype(np.float32))


def change_the_mask_meanwhile(a, b):
    mask = b > 1
    chosen = a[mask]
    mask[...] = mask[::-1].copy()
    a += 1
    b[mask] = chosen


@pytest.mark.parametrize("function", [set_to_a_number, set_rows, update, update_rows, update_through_functions])
def test_masked_writes_fuse(function, stats):
    check(function, (23, 4), stats)


def test_a_selection_keeps_the_values_and_mask_that_it_was_made_from(stats):
    check(change_the_mask_meanwhile, (23, 4), stats, fused=())


@cases(
    lambda a: (a[a > 1].sum(), a[a > 1].mean(), np.std(a[a > 0], ddof=1), np.count_nonzero(a[a < 2])),
    lambda a: (a[a[:, 0] > 1].mean(), a[a > 99].mean(), a[a > 99].var(), a[a > 0].all(), a[a > 99].any()),
)
def test_a_reduced_selection_is_never_compacted(function, stats):
    check(function, (23, 4), stats, fused=FLOATS, exact=False, awkward=False)


@cases(
    lambda a, b: (a[b > 1], a[b > 99], a[b[:, 0] > 1], a[b[:, 0] > 1, 1:], a[:, b[0] > 1], a[2, b[0] > 1]),
    lambda a: (a[np.eye(23, 4, dtype=bool)], a[a == a], a[a > 1].max(), len(a[a > 1])),
    lambda a: (a[a[:, 0] > 1] * a[:, 0][a[:, 0] > 1][:, None], a[a[:, 0] > 1].sum(0), a[a[:, 0] > 1].round(1)),
    lambda a: a[a > 99].max(),
    lambda a: a[a[1:] > 1],
    lambda a: a[a[:, 0] > 1, 4],
    lambda a: a[a > 1, 0],
    lambda a: a.__setitem__(a > 1, [1, 2]),
    lambda a: a.__setitem__(a[:, 0] > 1, [1, 2, 3, -4]),
    lambda a: a.__setitem__(a[:, 0] > 1, a[:, 0][a[:, 0] > 1]),
    lambda a: a.__setitem__(a > 1, a[a > 2]),
)
def test_compacted_selections_and_mistakes_do_as_in_numpy(function, stats):
    check(function, (23, 4), stats, fused=(), awkward=False, exact=False)


def test_masked_updates_are_one_pass(stats):
    a, b = np.arange(200.0), np.arange(200.0) % 3
    nd.fuse(update)(a, b)
    assert (stats.passes, stats.buffers_allocated, stats.fallbacks) == (1, 0, 0)
