"""Cheaper forms of powers with a constant exponent or base. Each is within the error bound of the general kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import core
from ..core import Array
from .dispatch import is_ours
from .shapes import as_operand

_NUMBERS = (int, float, np.float32, np.float64, np.int32, np.int64)
_LARGEST_WHOLE_EXPONENT = 32


def simplify_power(base: Any, exponent: Any, dtype: np.dtype[Any], out: Any) -> Any:
    """`base ** exponent` by cheaper ops, DECLINED if NumPy must raise, or None to use the general kernel."""
    if dtype.kind == "i" and np.any(np.less(exponent, 0)):
        return core.DECLINED
    form: Any
    if type(base) in _NUMBERS and base == 2 and dtype.kind == "f":
        array, form = exponent, np.exp2
    else:
        array, form = base, _form(exponent, dtype) if type(exponent) in _NUMBERS else None
    if form is None or not (is_ours(array) and array.ndim) or dtype.char in "eFD":
        return None
    if out is not None and not (isinstance(out, Array) and out.shape == array.shape and not out._readonly):
        return None
    result = form(as_operand(array, dtype))
    if out is None:
        return result
    out[...] = result
    return out


def _form(exponent: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "f" and exponent in _FLOAT_FORMS:
        return _FLOAT_FORMS[exponent]
    if not 2 <= abs(exponent) <= _LARGEST_WHOLE_EXPONENT or exponent != int(exponent):
        return None
    if 2 <= exponent <= 4 or (dtype.kind != "f" and exponent > 0):  # three roundings at most, or none
        return partial(_by_squaring, int(exponent))
    return partial(_in_float64, int(exponent)) if dtype == np.float32 else None


def _by_squaring(exponent: int, x: Any) -> Any:
    if exponent == 1:
        return x
    even = np.square(_by_squaring(exponent // 2, x))
    return even * x if exponent % 2 else even


def _in_float64(exponent: int, x: Any) -> Any:
    wide = as_operand(x, np.float64)
    return _by_squaring(abs(exponent), wide if exponent > 0 else 1 / wide).astype(np.float32)


def _of_unsigned(form: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A fractional power drops the sign of -0 and of -inf, which a square root does not."""
    return lambda x: form(np.where(x == -np.inf, np.inf, x + 0.0))


_FLOAT_FORMS: dict[float, Any] = {
    -2: lambda x: np.square(1 / x),
    -1.5: _of_unsigned(lambda x: 1 / x / np.sqrt(x)),
    -1: lambda x: 1 / x,
    -0.5: _of_unsigned(lambda x: 1 / np.sqrt(x)),
    0.25: _of_unsigned(lambda x: np.sqrt(np.sqrt(x))),
    0.5: np.sqrt,  # as NumPy does for this exponent, so -inf gives NaN
    1: np.positive,
    1.5: _of_unsigned(lambda x: x * np.sqrt(x)),
    2: np.square,
    2.5: _of_unsigned(lambda x: np.square(x) * np.sqrt(x)),
}
