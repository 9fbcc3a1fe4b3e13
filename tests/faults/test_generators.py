"""What a fused generator shares with its caller between yields."""

import types

import numpy as np
from agreement import assert_same

import nd4jpy as nd


def test_the_caller_may_change_a_container_between_yields():
    @nd.fuse
    def doubles(items):
        while True:
            yield items[-1] * 2

    items = [np.ones(50_000)]
    generator = doubles(items)
    next(generator)
    items.append(np.zeros(3))
    assert_same(next(generator), np.zeros(3))


def test_what_is_stored_or_yielded_inside_an_object_is_real_and_may_be_the_argument():
    @nd.fuse
    def steps(a, holder):
        holder.kept = a
        yield types.SimpleNamespace(doubled=a * 2)
        tripled = a * 3
        holder.kept[:] = 0
        yield tripled

    x, holder = np.ones(50_000), types.SimpleNamespace()
    generator = steps(x, holder)
    assert_same(next(generator).doubled, x * 2)
    assert holder.kept is x
    assert_same(next(generator), np.full(50_000, 3.0))
