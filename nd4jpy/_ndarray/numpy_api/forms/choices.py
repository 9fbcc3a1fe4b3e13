"""Elementwise NumPy functions that are made of comparisons and choices."""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from ... import core
from ...core import Array
from ..complexes import parts
from ..dispatch import Declined, accepted, implements, require
from ..elementwise import result_dtype
from ..ufuncs import assign_where
from .arguments import NUMBERS, in_order, is_integer, operand, operands, queued_where, require_ours, with_axes

_FEW_MEMBERS = 24  # each costs a comparison


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if not {type(condlist), type(choicelist)} <= {list, tuple} or not 0 < len(condlist) == len(choicelist):
        raise Declined("the conditions and choices are not matching lists")
    require_ours(*condlist, *choicelist, default)
    masks = [operand(mask) for mask in condlist]
    choices = [each if type(each) in NUMBERS else operand(each) for each in (*choicelist, default)]
    dtype = result_dtype(*choices)
    if any(mask.dtype != np.bool_ for mask in masks) or not any(mask.ndim for mask in masks):
        raise Declined("the conditions are not masks")
    if not all(np.can_cast(operand(each).dtype, dtype, "same_kind") for each in choices[:-1]):
        raise Declined("a choice needs NumPy's own checks")
    result = choices.pop()
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = queued_where(mask, choice, result, dtype)
    return in_order(result)


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    """The functions get selections, which stay uncompacted for as long as they are used elementwise."""
    with_axes(x)
    if not {type(condlist), type(funclist)} <= {list, tuple} or len(funclist) - len(condlist) not in (0, 1):
        raise Declined("the conditions and functions are not matching lists")
    if not condlist or not all(isinstance(each, Array) and each.shape == x.shape for each in condlist):
        raise Declined("the conditions are not masks of the array's shape")
    return piece_together(x, condlist, funclist)


def piece_together(x: Any, condlist: Any, funclist: Any) -> Any:
    """Plain NumPy code, so that a fused call can follow it into the user's functions."""
    masks = [each.astype(bool) for each in condlist]
    if len(funclist) > len(masks):
        masks.append(~reduce(or_, masks))
    result = np.zeros_like(x)
    used = [not callable(function) or np.any(mask) for mask, function in zip(masks, funclist, strict=True)]
    for mask, function, wanted in zip(masks, funclist, used, strict=True):
        if wanted:  # NumPy does not call a function on nothing
            result[mask] = function(x[mask]) if callable(function) else function
    return result


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    require_ours(a, b)
    if not all(isinstance(each, (int, float)) and abs(each) < np.inf for each in (rtol, atol)):
        raise Declined("a tolerance is not a finite number")
    a, b = (each if type(each) in NUMBERS else operand(each) for each in (a, b))
    if type(b) in (bool, int):
        b = float(b)
    elif type(b) not in NUMBERS:
        b = b.astype(np.result_type(b.dtype, 1.0), copy=False)
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> bool:
    every = np.all(isclose(a, b, rtol, atol, equal_nan))  # bound first, so that the mask is dead when it is read
    return bool(every)


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any) -> bool:
    first, second = operands(a1, a2)
    return first.shape == second.shape and bool(np.all(first == second))


@implements(np.isin)
def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False) -> Any:
    with_axes(element)
    members = operand(test_elements)
    if not 0 < members.size <= _FEW_MEMBERS or assume_unique:
        raise Declined("the members are not few")
    values = list(np.array(members).flat)
    if element.dtype.kind in "iu" and members.dtype.kind in "iu":  # compared in the array's own, narrower type
        limits = np.iinfo(element.dtype)
        values = [int(each) for each in values if limits.min <= int(each) <= limits.max] or values
    found = reduce(or_, (element == each for each in values))
    return in_order(~found if invert else found)


def _real_floats(x: Any) -> Any:
    if with_axes(x).dtype.kind != "f":
        raise Declined("only real floats have a fused form")
    return x


@implements(np.isposinf)
def isposinf(x: Any) -> Any:
    return _real_floats(x) == np.inf


@implements(np.isneginf)
def isneginf(x: Any) -> Any:
    return _real_floats(x) == -np.inf


@implements(np.fix)
def fix(x: Any) -> Any:
    return np.trunc(_real_floats(x))


@implements(np.sinc)
def sinc(x: Any) -> Any:
    if _real_floats(x).dtype == np.float16:
        raise Declined("its value at zero in float16 depends on NumPy's version")
    turned = np.pi * x
    return np.where(turned == 0, 1, np.sin(turned) / turned)


@implements(np.angle)
def angle(z: Any, deg: Any = False) -> Any:
    real, imaginary = parts(z) if with_axes(z).dtype.kind == "c" else (z, 0)
    radians = np.arctan2(imaginary, real)
    return radians * (180 / np.pi) if deg else radians


def _on_or_below(m: Any, k: Any) -> Any:
    """The mask of a matrix's elements on or below a diagonal."""
    if with_axes(m).ndim < 2 or not is_integer(k) or abs(int(k)) + max(m.shape) >= 2**31:
        raise Declined("the array is not a matrix, or the diagonal is out of reach")
    rows, columns = (core.new_like(m, [length], np.int32) for length in m.shape[-2:])
    rows[...], columns[...] = np.arange(len(rows)) + int(k), np.arange(len(columns))
    return rows[:, None] >= columns


@implements(np.tril)
def tril(m: Any, k: Any = 0) -> Any:
    return np.where(_on_or_below(m, k), m, m.dtype.type(0))


@implements(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    return np.where(_on_or_below(m, k - 1), m.dtype.type(0), m)


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any) -> None:
    if with_axes(a).ndim != 2 or a._readonly or type(val) not in (int, float) or a.dtype.kind not in "fc":
        raise Declined("only a real number in a matrix of floats has a fused form")
    accepted(core.assign(core.view_through(a, np.diagonal), val))


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    require(a, mask)
    if mask.shape != a.shape or mask.dtype != np.bool_:
        raise Declined("the mask does not match the array")
    if type(values) not in NUMBERS and operand(values).shape not in ((), a.shape):
        raise Declined("the values are repeated")
    if result_dtype(a, values) != a.dtype:
        raise Declined("the cast needs NumPy's own checks")
    assign_where(a, values, mask)
