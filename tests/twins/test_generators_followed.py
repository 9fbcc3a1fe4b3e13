"""Generators fuse with followed code that drives them, and give finished values to any other."""

import asyncio
import collections
import itertools
import sys

import numpy as np
import pytest
from agreement import assert_same
from following import Cases, agree, each_line, each_size, fail_alike, function_of, fused, values

import nd4jpy as nd
from nd4jpy._executioner import counters


def multiples(x, count=3):
    for k in range(1, count + 1):
        yield x * k
    return x + 100


def peaks(x):
    for k in range(1, 4):
        yield (x * k).max()


def accumulator(x):
    try:
        while True:
            try:
                x = x + (yield x * 2)
            except KeyError:
                x = x * 10
    finally:
        x += 1


def delegating(inner):
    result = yield from inner
    yield result


def failing(x):
    x += 1
    yield x * 2
    x += 1
    raise ValueError("failed")


def stops(x):
    yield x + 1
    raise StopIteration


def stubborn(x):
    try:
        yield x
    except GeneratorExit:
        yield x + 1


def drained(generator):
    items = []
    try:
        while True:
            items.append(next(generator))
    except (StopIteration, ValueError) as error:
        return items, error.args


async def later(x):
    await asyncio.sleep(0)
    return x * 2


NAMES = dict(globals(), collections=collections, itertools=itertools)


@each_size
@each_line("""
    list(multiples(x))
    tuple(multiples(x))
    [y + 1 for y in multiples(x)]
    a, b, c = multiples(x); a * b + c
    [*multiples(x)]
    sum(multiples(x))
    g = multiples(x, 1); next(g) + next(g, 5)
    sum(y + 1 for y in (z * 2 for z in multiples(x)))
""")
def test_followed(source, size):
    agree(function_of(source, NAMES), size, passes=1)


@each_size
@each_line("""
    g = accumulator(x); next(g), g.send(x + 1), g.send(2), g.throw(KeyError()), g.close()
    g = accumulator(x); y = next(g); del g; y, x + 0
    g = delegating(accumulator(x)); next(g), g.send(x + 1), g.throw(KeyError()), g.close()
    list(delegating(multiples(x)))
    list(delegating(delegating([x + 1, x + 2])))
    g = delegating(x); first = next(g); x += 1; first, next(g)
    g = delegating(memoryview(x)); first = next(g); x += 1; first, next(g)
    g = delegating(map(float, x)); first = next(g); x += 1; first, [k for k, _ in zip(g, "ab")]
    g = (k for k in x); first = next(g); x += 1; first, next(g)
    g = iter(x); first = next(g); x += 1; first, next(g)
    g = zip(x, x[1:]); first = next(g); x += 1; first, next(g)
    g = enumerate(reversed(x)); first = next(g); x += 1; first, next(g)
    drained(multiples(x)), drained(failing(x))
    np.fromiter(peaks(x), float)
    list(map(float, peaks(x)))
    list(itertools.accumulate(multiples(x)))
    list(itertools.chain(peaks(x), peaks(x + 1)))
    list(collections.deque(multiples(x), 1))
    sorted(peaks(x), reverse=True), max(peaks(x)), sorted(set(peaks(x))), 11.5 in peaks(x)
    dict(zip(peaks(x), multiples(x)))
    list(enumerate(zip(multiples(x), peaks(x))))
    g = peaks(x); next(g), list(map(str, itertools.islice(g, 1))), next(g)
    g = peaks(x); g.close(); list(g), next(g, x + 1)
    g = multiples(x); g.__name__, g.__qualname__, g.gi_running, g.gi_frame.f_lineno, sorted(g.gi_frame.f_locals)
    asyncio.run(later(x + 1)) + 1
""")
def test_right_whoever_drives(source, size):
    agree(function_of(source, NAMES), size)


@each_line("""
    list(failing(x))
    list(map(abs, failing(x)))
    list(stops(x))
    sum(stops(x))
    multiples(x).send(1)
    multiples(x).throw(KeyError("unstarted"))
    g = multiples(x); next(g); g.throw(KeyError("started"))
    g = stubborn(x); next(g); g.close()
    g = (next(g) for _ in [x + 1]); next(g)
    next(multiples(1, 0))
    a, b = multiples(x); a
""")
def test_errors(source):
    fail_alike(function_of(source, NAMES))


escapes = Cases()


@escapes
def unstarted(x):
    return multiples(x + 1)


@escapes
def started(x):
    generator = failing(x + 1)
    next(generator)
    return generator


@escapes
def expression(x):
    return ((x * k).sum() for k in (2, 3))


@escapes
def delegated(x):
    generator = delegating(multiples(x + 1, 200))
    next(generator)
    return generator


@escapes.each()
def test_a_generator_that_escapes_gives_finished_values(function):
    assert_same(drained(fused(function, values())), drained(function(values())), exact=True)


def test_a_generator_can_be_resumed_by_another_call():
    generator, x = fused(accumulator_of, values()), values()
    assert np.array_equal(fused(lambda x: generator.send(x + 1), x), (x + x + 1) * 2)


def accumulator_of(x):
    generator = accumulator(x)
    next(generator)
    return generator


def test_writes_have_landed_when_an_escaped_generator_raises():
    generator = fused(lambda x: failing(x), x := values())
    with pytest.raises(ValueError, match="failed"):
        list(generator)
    assert np.array_equal(x, values() + 2)


def test_a_generator_forgets_the_exception_that_its_caller_was_handling():
    def generator(x):
        yield x + 1
        yield sys.exc_info()[0]

    def drive(x):
        steps = generator(x)
        try:
            raise IndexError
        except IndexError:
            return next(steps), steps

    agree(lambda x: next(drive(x)[1]))


def test_a_fused_generator_runs_a_pass_for_each_stretch():
    counters.reset()
    assert_same(drained(nd.fuse(multiples)(values())), drained(multiples(values())), exact=True)
    assert counters.passes == 4
