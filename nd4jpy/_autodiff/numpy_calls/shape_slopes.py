"""The slopes of special functions in those shape parameters that models fit, for which there are no closed forms."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .elementwise import call_special
from .table import operand

_STEP = 0.005  # of a difference, as a share of the distance over which the function bends


def _logarithmic_slope(function: Callable[[V], V], at: V, step: V) -> V:
    """The slope of the logarithm of a positive function.

    It is close to linear, even far into a tail, so a central difference of the sixth order gives about ten digits.
    """
    at, tiny = f().cast(operand(at), np.float64), np.finfo(float).tiny

    def rise(reach: int) -> V:
        above, below = function(at + reach * step), function(at - reach * step)
        is_lost = (above < tiny) | (below < tiny)
        return np.log(f().where(is_lost, 1, above) / f().where(is_lost, 1, below))

    return (45 * rise(1) - 9 * rise(2) + rise(3)) / (60 * step)


def _shape_slope(function: str, place: int, *args: V) -> V:
    """Of an incomplete gamma or beta function, from whichever tail is the smaller, and so has all its digits."""
    args = tuple(f().cast(operand(each), np.float64) for each in args)
    args = (*args[:-1], f().where(args[-1] < 0, 0, args[-1]))  # a NaN would spoil even a branch that is left out
    is_lower = call_special(function, *args) < 0.5

    def tail(shape: V) -> V:
        given = (*args[:place], shape, *args[place + 1 :])
        return f().where(is_lower, call_special(function, *given), call_special(f"{function}c", *given))

    shape = args[place]
    step = f().stop_gradient(_STEP * shape / np.sqrt(1 + shape))
    return f().where(is_lower, 1, -1) * tail(shape) * _logarithmic_slope(tail, shape, step)


gamma_shape_slope = functools.partial(_shape_slope, "gammainc", 0)
beta_shape_slope = functools.partial(_shape_slope, "betainc")


def freedom_slope(df: V, t: V) -> V:
    """Of Student's distribution function."""
    left = -abs(f().cast(operand(t), np.float64))
    slope = _logarithmic_slope(lambda df: call_special("stdtr", df, left), df, _STEP * f().stop_gradient(operand(df)))
    return -np.sign(t) * call_special("stdtr", df, left) * slope


def order_slope(v: V, x: V, z: V) -> V:
    """Of the Bessel function K, scaled or not."""
    return z * _logarithmic_slope(lambda v: call_special("kve", v, x), v, _STEP / 2)
