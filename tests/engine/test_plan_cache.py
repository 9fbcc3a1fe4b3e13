"""A plan is reused for other data and scalars, and never for a batch that differs in anything else."""

import gc
import weakref

import numpy as np
from agreement import assert_same

import nd4jpy as nd
from nd4jpy._executioner import flush
from nd4jpy._executioner.queueing.plan_cache import cached_ops
from tests.conftest import tuned

X = np.linspace(-1, 1, 600).reshape(20, 30)


def test_other_data_and_scalars_reuse_the_plan(stats):
    def damped(x, rate):
        return (x * rate + 0.375).sum(axis=1) / rate

    nd.fuse(damped)(X, 2.0)
    stats.reset()
    for rate in (3.0, -5.0, 7.0):
        assert_same(nd.fuse(damped)(X + rate, rate), damped(X + rate, rate))
    assert (stats.passes, stats.plans) == (3, 0)


def test_scalars_that_were_equal_once_are_told_apart(engine):
    def spread(x, low, high):
        return x * high - x * low

    for low, high in [(2.0, 2.0), (2.0, 3.0), (0.0, -0.0), (5.0, 5.0)]:
        assert_same(nd.fuse(spread)(X, low, high), spread(X, low, high), exact=True)


def test_a_temporary_that_is_now_kept_is_stored(engine):
    def twice(x, keep):
        doubled = x * 2
        return doubled + 1, doubled if keep else None

    for keep in (False, True, False):
        assert_same(nd.fuse(twice)(X, keep), twice(X, keep), exact=True)


def test_arguments_that_now_overlap_are_planned_again(tiny_tiles):
    def update(target, source):
        target += 1
        return source * 2

    for shift in (300, 1, 0, 299, 300):
        ours, numpys = X.flatten(), X.flatten()
        assert_same(nd.fuse(update)(ours[:300], ours[shift : shift + 300]), update(numpys[:300], numpys[shift:][:300]))


def test_the_cache_is_bounded_and_holds_no_arrays(engine):
    data = X.copy()
    alive = weakref.ref(data)
    with tuned(max_planned_ops=100):
        for length in range(1, 30):
            nd.fuse(lambda x, n: x[:, :n] @ np.ones(n) + 1)(data, length)
        flush()
        assert 0 < cached_ops() <= 100
    del data
    gc.collect()
    assert alive() is None
