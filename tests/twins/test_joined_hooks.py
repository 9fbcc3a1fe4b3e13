"""Hooks that stand for two instructions, and the arithmetic on NumPy's integer scalars that they do themselves."""

import itertools
import operator
import traceback
import warnings

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd
from nd4jpy._executioner import counters


def test_equal_constants_of_other_types_or_signs_stay_apart(engine):
    def function(n, x):
        return n * 1, n * 1.0, n * True, x * 0.0, x * -0.0, n + 2**70, n - 1 if n > 1 else None

    assert repr(nd.fuse(function)(3, 2.0)) == repr(function(3, 2.0))


def test_a_jump_may_land_between_an_operand_and_its_operator(engine):
    def function(a, flag, key):
        a[key if flag else (0, 1)] = 5 - (a[1, 1] if flag else 2)
        return a * (3 if flag else 4), a[key if flag else (1, 0)], "big" if (flag or a[0, 0] > 1) else "small"

    for flag in (False, True):
        assert_same(nd.fuse(function)(np.eye(2), flag, (1, 0)), function(np.eye(2), flag, (1, 0)), exact=True)


def test_other_containers_get_the_tuple(engine):
    def function(table):
        for k in range(2):
            table[k, 2, 3, 4], table[k, 1, 2, 3, 4], table[k, "a"] = k, 7, 8
        return table, table[1, 2, 3, 4], table[0, 1, 2, 3, 4]

    assert nd.fuse(function)({}) == function({})


@pytest.mark.parametrize("function", [lambda a, k: 1 + a[k, 9], lambda a, k: 2 + k // 0, lambda a, k: not None < 3.0])
def test_an_error_names_the_same_columns(function, engine):
    places = []
    for each in (function, nd.fuse(function)):
        with pytest.raises((IndexError, ZeroDivisionError, TypeError)) as caught:
            each(np.eye(2), 1)
        frame = traceback.extract_tb(caught.tb)[-1]
        places.append((str(caught.value), frame.lineno, frame.colno, frame.end_colno))
    assert places[0] == places[1]


NUMBERS = [0, -3, 2**29, 2**40, 2.5, np.float64(-3), np.float64("nan"), True, np.int16(4), np.uint32(5)]
NUMBERS += [np.int32(each) for each in (-3, 50_000, 2**31 - 1, -(2**31))]
NUMBERS += [np.int64(each) for each in (-3, 2**31 - 1, -(2**31), 2**31, 2**62)]
FORMULAS = [lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a < b, lambda a, b: a == b,
            lambda a, b: 1 if a >= b else 0, lambda a, b: max(a, b), lambda a, b: min(a, b)]  # fmt: skip


@pytest.mark.parametrize("formula", FORMULAS)
def test_scalars_give_numpys_values_and_types(formula, engine):
    fused = nd.fuse(formula)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for a, b in itertools.product(NUMBERS, repeat=2):
            try:
                expected = formula(a, b)
            except OverflowError:
                pytest.raises(OverflowError, fused, a, b)
            else:
                assert repr(fused(a, b)) == repr(expected), (a, b)
    counters.reset()
    fused(np.int32(3), np.int32(4))
    assert counters.direct_ops == 1


def test_an_overflow_is_raised_if_asked_for(engine):
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        nd.fuse(lambda a: operator.pos(a) * 50_000)(np.int32(50_000))
