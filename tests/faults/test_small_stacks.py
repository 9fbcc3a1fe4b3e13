"""What plain Python survives on a small thread stack must not overflow it under nd4jpy."""

import functools

import numpy as np
import pytest
from processes import isolated, on_a_small_stack

import nd4jpy as nd
from nd4jpy._executioner import counters

SIZE = 20_000


@isolated
def test_a_long_formula_is_one_pass():
    def chain(x):
        for _ in range(1000):
            x = x * 1.0 + 1.0
        return x

    assert (on_a_small_stack(nd.fuse(chain), np.zeros(SIZE)) == 1000).all()
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


class Link:
    def __init__(self, x, length):
        self.x, self.next = x, Link(x + 1, length - 1) if length else None

    @property
    def last(self):
        return self.next.last if self.next else self.x

    def __mul__(self, factor):
        return self.next * factor if self.next else self.x * factor


def by_calls(x, depth):
    return by_calls(x + 1, depth - 1) if depth else x


def by_generators(x, depth):
    return sum(by_generators(x + 1, depth - 1) for _ in "a") if depth else x


def by_callbacks(x, depth):
    count = functools.cache(lambda left: count(left - 1) + 1 if left else 0)
    return x * 1 + count(depth)


@isolated
def test_followed_code_may_recurse_as_deeply_as_plain_code():
    for recursion, depth in [
        (by_calls, 900),
        (by_generators, 60),
        (by_callbacks, 100),
        (lambda x, depth: Link(x, depth).last, 100),
        (lambda x, depth: Link(x, depth) * 1, 100),
    ]:
        assert (on_a_small_stack(nd.fuse(recursion), np.zeros(SIZE), depth) == depth).all()


@isolated
def test_a_few_levels_of_calls_still_share_a_pass():
    assert (on_a_small_stack(nd.fuse(by_calls), np.zeros(SIZE), 5) == 5).all() and counters.passes == 1


@isolated
def test_fused_calls_that_would_overflow_it_raise():
    @nd.fuse
    def function(x, depth):
        return function(x + 1, depth - 1) if depth else x

    @nd.fuse
    def generator(x, depth):
        yield from generator(x + 1, depth - 1) if depth else [x]

    for recursion in (function, lambda x, depth: next(generator(x, depth))):
        with pytest.raises(RecursionError, match="stack is too small"):
            on_a_small_stack(recursion, np.zeros(SIZE), 300)
        assert (on_a_small_stack(recursion, np.zeros(SIZE), 10) == 10).all()


@isolated
def test_the_gradient_of_a_deeply_nested_argument():
    def innermost(tree):
        while isinstance(tree, list):
            (tree,) = tree
        return tree

    tree = functools.reduce(lambda inner, _: [inner], range(400), np.ones(SIZE))
    gradient = on_a_small_stack(nd.grad(lambda tree: (3 * innermost(tree)).sum()), tree)
    assert (innermost(gradient) == 3).all()
