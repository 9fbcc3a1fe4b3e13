"""Indexing by integers and adding by place, whose tables and totals are read and written in no order."""

import numpy as np
import pytest
from agreement import assert_same
from calls import FLOATS, cases, check
from engine.interpreter import interpreted

import nd4jpy as nd
from nd4jpy._executioner import counters

SHAPE = (6, 7, 3)
tiny = pytest.mark.usefixtures("tiny_tiles")


def picks(shape, length, lowest=0, dtype=np.int64):
    return np.random.default_rng(length).integers(lowest, length, shape).astype(dtype)


ITEMS, BACKWARDS, ROWS, COLUMNS = picks(200, 126), picks((9, 20), 126, -126), picks(50, 6, -6), picks(50, 7, 0, "i4")
ALONG, BYTES = picks((6, 9, 3), 7, -7), picks(200, 7, 0, np.uint8)


def ours(index, a):
    return nd.asarray(index) if type(a) is nd.NDArray else index


def permute_in_place(a):
    flat = a.reshape(-1).copy()
    flat[:] = flat[ours(ITEMS[:126], a)]
    return flat


def write_after_reading(a):
    table = a.reshape(-1).copy()
    before = table[ours(ITEMS, a)] + 1
    table *= 2
    return before * table[ours(ITEMS, a)], table


def add_twice(a):
    totals = np.zeros(7, "f8", like=a)
    totals[0] = -0.0
    np.add.at(totals, ours(BYTES[:126] | 1, a) % 7, a.reshape(-1))
    np.add.at(totals[::-1], ours(ROWS, a), 0.5)
    return totals


GATHERS = (
    lambda a: (a.reshape(-1)[ours(ITEMS, a)], (a + a).reshape(-1)[ours(BACKWARDS, a)] * 2),
    lambda a: (a.reshape(-1)[::-1][ours(BACKWARDS, a)], a[0, :, 1][ours(COLUMNS, a)], a[0, :, 1][ours(BYTES, a)]),
    lambda a: (a[ours(ROWS, a)], a[ours(ROWS, a), ours(COLUMNS, a)], a[ours(ROWS, a)[:, None], ours(COLUMNS, a)]),
    lambda a: (a[ours(ROWS, a), 2], a[ours(ROWS, a), ..., 1], a[ours(ROWS, a), ours(COLUMNS, a), ::-2]),
    lambda a: a[ours(ROWS, a), ours(COLUMNS, a), ours(COLUMNS, a) % 3][1:],
    lambda a: np.diff((a * 2).reshape(-1)[ours(ITEMS, a)]) + (a * 2).reshape(-1)[1:][ours(ITEMS, a)[1:] // 2],
    lambda a: (np.take_along_axis(a, ours(ALONG, a), 1), np.take_along_axis(a, ours(ALONG, a)[:, :7] % 3, axis=-1)),
    lambda a: np.take(a[0], ours(COLUMNS, a), axis=0),
    permute_in_place,
    write_after_reading,
)
SCATTERS = (
    lambda a: (np.bincount(ours(ITEMS, a)), np.bincount(ours(BYTES, a)[:126], a.reshape(-1), 9)),
    lambda a: np.bincount((a.reshape(-1) > 1) * 3, minlength=2),
    lambda a: (*np.histogram(a), *np.histogram(a * 1, 7, (-1, 2.5)), *np.histogram(a, 3, density=True)),
    lambda a: (*np.histogram(a, [-2, 0, 0, 0.5, 3]), *np.histogram(a, np.arange(5), density=True)),
    lambda a: np.histogram(a, 5, weights=a / 2),
    add_twice,
)


@tiny
@cases(*GATHERS)
def test_gathers_have_numpys_bits(function, stats):
    check(function, SHAPE, stats)


@tiny
@cases(*SCATTERS)
def test_scatters_agree(function, stats):
    check(function, SHAPE, stats, awkward=False)


@tiny
@cases(*GATHERS, *SCATTERS)
def test_the_descriptor_says_it_all(function, stats):
    with interpreted():
        check(function, SHAPE, stats, awkward=False)


@tiny
@cases(lambda a: np.histogram(a, 9, (-4, 1)), lambda a: np.histogram(a, [-np.inf, 0, 1, np.inf]))
def test_histograms_leave_out_what_is_beyond_them(function, stats):
    check(function, SHAPE, stats, fused=FLOATS)


@tiny
@cases(
    lambda a: a[ours(ROWS, a) + 1],
    lambda a: a[ours(ROWS, a), ours(COLUMNS, a) - 8],
    lambda a: a[ours(ROWS, a), ours(COLUMNS, a)[1:]],
    lambda a: a[ours(ROWS, a), 7],
    lambda a: a[0, 0][ours(BYTES, a) % 3, 0],
    lambda a: a[0, 0][ours(BYTES, a), ours(BYTES, a)],
    lambda a: a[:0][ours(ROWS, a)],
    lambda a: (a[ours(ROWS, a), :, 0], a[ours(ROWS, a), :0], a[ours(ALONG, a).T % 6], a[ours(ROWS, a), 1:, ::2]),
    lambda a: a.reshape(-1).repeat(3)[ours(-BYTES.astype(np.int8) - 120, a)],
    lambda a: np.take_along_axis(a, ours(ALONG, a), 0),
    lambda a: np.take_along_axis(a, ours(ALONG, a)[:1], 1),
    lambda a: np.bincount(ours(ROWS, a)),
    lambda a: np.bincount(ours(ALONG, a) + 7),
    lambda a: np.bincount(ours(ITEMS, a), a.reshape(-1)),
    lambda a: np.histogram(a),
    lambda a: np.histogram(a, 0),
    lambda a: np.histogram(a, 3, (1, 0)),
    lambda a: np.histogram(a, 3, (0, 1, 2)),
    lambda a: np.histogram(a, [1, 0]),
    lambda a: np.histogram(np.full_like(a, 0.2), 2, (np.float64(0), 0.2)),
    lambda a: a[0][np.broadcast_to(ours(BYTES, a), (3, 200)), 0],
    lambda a: a[ours(ROWS, a), np.full(50, 256, ">i2")],
    lambda a: np.histogram(np.ones_like(a), 4),
    lambda a: np.histogram(np.nan_to_num(a), 4),
    lambda a: np.add.at(a[0, 0], ours(BYTES, a), 1),
    lambda a: np.add.at(a[0, :, 0], ours(BYTES, a), 0.5),
    lambda a: np.add.at(a[0, :, 0], ours(BYTES, a), a),
    lambda a: np.add.at(a, ours(ROWS, a), 1),
    lambda a: np.negative.at(a[0, :, 0], ours(BYTES, a)),
)
def test_mistakes_and_rare_arguments_do_as_in_numpy(function, stats):
    check(function, SHAPE, stats, fused=(), exact=False)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("limits", [(0, 1), (-0.3, 0.7), (1000.1, 1000.9), (-1e30, 3e29)])
def test_values_beside_an_edge_fall_as_in_numpy(dtype, limits, stats):
    for bins in (1, 7, 10, 100):
        edges = np.linspace(*limits, bins + 1, dtype=dtype)
        x = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        for arguments in ((x, bins, limits), (x, bins)):
            assert_same(nd.fuse(np.histogram)(*arguments), np.histogram(*arguments), exact=True)
    assert stats.fallbacks == 0


@cases(
    lambda table, index: [table[index], table[index, 0], table[:, 0][index]],
    lambda table, index: [np.take_along_axis(table[:, 0], index, 0), np.bincount(index[:100], table[:, 0])],
    lambda table, index: [*np.histogram(table), *np.histogram(index[:100], 4, weights=table[:, 0])],
)
def test_what_is_made_of_an_ndarray_is_one(function, engine):
    def kinds(table, index):
        return {type(each) for each in function(table, index)}

    assert nd.fuse(kinds)(nd.array(picks((100, 3), 9) / 2), picks(500, 100)) == {nd.NDArray}


def test_gathers_and_scatters_share_a_pass():
    def forces(x, i, j, kinds):
        return np.bincount(kinds, np.exp(x[i] - x[j]))

    x, (i, j), kinds = np.linspace(0, 1, 300_000), picks((2, 100_000), 300_000), picks(100_000, 50)
    counters.reset()
    assert_same(nd.fuse(forces)(x, i, j, kinds), forces(x, i, j, kinds))
    assert (counters.passes, counters.buffers_allocated, counters.fallbacks) == (1, 1, 0)


def test_totals_do_not_depend_on_the_threads(tiny_tiles):
    results = set()
    for threads in (1, 2, 5):
        nd.set_num_threads(threads)
        results.add(nd.fuse(np.bincount)(picks(9000, 5), np.sin(np.arange(9000))).tobytes())
    assert len(results) == 1


@tiny
@pytest.mark.parametrize("shape", [SHAPE, (2, 64), (3, 1, 200), (300, 2)])
@cases(lambda a: np.nonzero(a), lambda a: np.where(a > 3), lambda a: (a > 99).nonzero(), lambda a: np.nonzero(a == a))
def test_nonzero_of_several_axes(function, shape, stats):
    check(function, shape, stats)


@pytest.mark.parametrize(("length", "fuses"), [(8, True), (9000, False)])
def test_many_totals_and_wide_rows_are_left_to_numpy(length, fuses):
    index, table = picks(40_000, length), np.arange(5.0 * min(length, 40)).reshape(5, -1)
    for function in (lambda: np.bincount(index + 0), lambda: table[index % 5]):
        assert_same(nd.fuse(function)(), function(), exact=True)
        assert (not nd.explain(function).fallbacks) == fuses
