"""Stages that follow each other a few rows apart. Small blocks give small arrays many chunks, seams and laps."""


import numpy as np
import pytest
from agreement import assert_same
from conftest import TINY, tuned, without_sanitizer

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._executioner import counters
from nd4jpy._executioner.buffers.memory import release_pool

INNER = (slice(1, -1), slice(1, -1))


def neighbours(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


def in_place(u, v):
    for _ in range(3):
        u[INNER] = neighbours(u) * 0.25 + v[INNER]


def alternating(u, v):
    for _ in range(2):
        v[INNER] = neighbours(u) * 0.25
        u[INNER] = neighbours(v) * 0.25


def with_walls(u, v):
    for _ in range(2):
        new = u.copy()
        new[INNER] += 0.1 * neighbours(u)
        new[0], new[-1], new[:, 0], new[:, -1] = new[1], 0, new[:, 1], v[:, 0]
        u = new
    return u


def fluxes(u, v):
    curvature = np.sqrt(np.abs(neighbours(u) - neighbours(v))) / (1 + v[INNER])
    down = np.sqrt(np.abs(curvature[1:, 1:-1] - curvature[:-1, 1:-1])) / (u[2:-1, 2:-2] + v[2:-1, 2:-2])
    across = np.sqrt(np.abs(curvature[1:-1, 1:] - curvature[1:-1, :-1])) / (u[2:-2, 2:-1] + v[2:-2, 2:-1])
    return down[1:] - down[:-1] + across[:, 1:] - across[:, :-1]


def with_totals(u, v):
    before = u.copy()
    u[INNER] = neighbours(before)
    change = np.abs(u[1:] - before[:-1])
    return change.max(), change.argmax(), (change > 2).sum(), change.max(axis=1), np.cumsum(u[2:], axis=1)


def counted(u, v):
    u[INNER] = neighbours(u) + np.arange(u[INNER].size).reshape(u[INNER].shape)


def padded(u, v):
    wide = np.pad(u * 2, [(1, 1)] * 2 + [(0, 0)] * (u.ndim - 2))
    return neighbours(wide) + v


def flat(u, v):
    u, v = u.reshape(-1), v.reshape(-1)
    for _ in range(3):
        v[1:-1] = (u[:-2] + u[1:-1] + u[2:]) / 3
        u[2:] = v[2:] - v[:-2]
        u[:1] = u[1:2]


SETTINGS = [TINY, {**TINY, "tile_bytes": 4096, "min_run": 192, "block_size": 100}, {**TINY, "block_size": 1}]
SETTINGS += [{**TINY, "large_bytes": 1 << 20}]


def outcome(function, shape, dtype="f8"):
    arguments = [each.astype(dtype) for each in np.random.default_rng(0).random((2, *shape))]
    return function(*arguments), arguments


@pytest.mark.parametrize("function", [in_place, alternating, with_walls, fluxes, with_totals, counted, padded, flat])
@pytest.mark.parametrize("shape", [(150, 9), (60, 60), (97, 23), (64, 8, 5)])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("settings", SETTINGS)
def test_one_pass_gives_numpys_bits(function, shape, dtype, settings):
    with tuned(threads=3, **{**settings, "max_row_size": 4}):
        counters.reset()
        assert_same(outcome(nd.fuse(function), shape, dtype), outcome(function, shape, dtype), exact=True)
    assert counters.passes == 1 and counters.fallbacks == 0


def swap_walls(u, v):
    u *= 2
    u[0] = u[-1]
    u[-1] = 0
    v += 1
    v[-1] = v[1]
    v[0] = v[-1] + 1


def reshape_staggered(u, v):
    doubled = u * 2
    v += 1
    v.reshape(v.shape[::-1])[:] *= 2
    return doubled, doubled.reshape(u.shape[::-1]) + 1


@pytest.mark.parametrize("function", [swap_walls, reshape_staggered, with_walls, fluxes, padded])
@pytest.mark.parametrize("shape", [(100, 120), (300, 320), (500, 530)])
def test_stages_that_are_kept_apart_stay_in_order(function, shape, stats):
    assert_same(outcome(nd.fuse(function), shape), outcome(function, shape), exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0


def random_stencils(seed, shape):
    """Statements on shifted, strided and reversed boxes of a few arrays, some of which die."""
    rng = np.random.default_rng(seed)

    def box(lengths):
        index = []
        for axis, (length, whole) in enumerate(zip(lengths, shape, strict=True)):
            start = rng.integers(whole - length + 1)
            if axis == 0 and length <= 2 and rng.random() < 0.9:
                start = rng.integers(3) if seed % 2 else whole - length - rng.integers(3)
            index.append(slice(start, start + length))
        return tuple(index)

    statements = []
    for _ in range(rng.integers(2, 12)):
        lengths = [whole - rng.integers(4) for whole in shape]
        if rng.random() < 0.3:
            lengths[rng.integers(len(shape))] = rng.integers(1, 3)
        operands = [(rng.integers(4), box(lengths)) for _ in range(3)]
        statements.append((rng.choice(7, p=[0.35, 0.2, 0.2, 0.1, 0.05, 0.05, 0.05]), operands))

    def program(u, v):
        arrays, totals = [u, v, u * 0.5, v + 1], []
        for kind, ((target, place), (first, here), (second, there)) in statements:
            a, b = arrays[first][here], arrays[second][there]
            if kind == 0:
                arrays[target][place] = a * 0.5 - b
            elif kind == 1:
                arrays[target][place] += a
            elif kind == 2:
                arrays[target] = arrays[target].copy()
                arrays[target][place] = np.maximum(a, b)
            elif kind == 3:
                totals += [(a - b).max(), (a > b).sum(axis=-1), a.argmin()]
            elif kind == 4:
                arrays[target][place] = a[::-1] + b
            elif kind == 5:
                arrays[target][place][::2] = a[::2] * b[:1]
            else:
                arrays[target][place] = a - b.max(axis=-1, keepdims=True)
        return arrays[seed % 4], totals

    return program


@pytest.mark.parametrize("shape", [(300,), (90, 7), (41, 41), (70, 6, 5)])
@pytest.mark.parametrize("settings", SETTINGS)
def test_random_stencils_agree_with_numpy(shape, settings):
    passes = {}
    for sweep_size in (0, 1 << 40):
        counters.reset()
        for seed in range(60):
            program = random_stencils(seed, shape)
            with tuned(threads=1 + seed % 5, **{**settings, "sweep_size": sweep_size}):
                assert_same(outcome(nd.fuse(program), shape), outcome(program, shape), exact=True)
        passes[sweep_size] = counters.passes
    assert passes[0] < 0.7 * passes[1 << 40]


def test_a_sum_in_a_sweep_has_the_same_bits_on_any_threads():
    def residual(u, v):
        u[INNER] = neighbours(u)
        return (u[1:] - v[:-1]).sum()

    found = set()
    for threads in (1, 2, 5):
        with tuned(threads=threads, **TINY):
            counters.reset()
            found.add((outcome(nd.fuse(residual), (300, 20), "f4")[0], counters.passes))
    assert len(found) == 1 and found.pop()[1] == 1


def test_a_periodic_boundary_ends_the_sweep():
    def periodic(u, v):
        for _ in range(2):
            u[INNER] = neighbours(u)
            u[0], u[-1] = u[-2], u[1]

    with tuned(threads=3, **{**TINY, "sweep_chunks": 4}):
        counters.reset()
        assert_same(outcome(nd.fuse(periodic), (80, 10)), outcome(periodic, (80, 10)), exact=True)
    assert counters.passes > 1


@without_sanitizer
@pytest.mark.parametrize("function", [in_place, fluxes])
def test_temporaries_need_only_a_window(function):
    u, v = np.random.default_rng(0).random((2, 3000, 1000))
    with tuned(threads=2):
        release_pool()
        result, peak = peak_memory(lambda: nd.fuse(function)(u, v))
    assert peak < (0 if result is None else result.nbytes) + u.nbytes / 4
