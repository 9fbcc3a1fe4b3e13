"""INDArray's arithmetic and comparisons. A trailing `i` works in place, and a leading `r` swaps the operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core import Array
from ..numpy_api.elementwise import apply_kernel
from .arguments import as_vector, on_copy, operand, overwrites, require_matrix
from .conditions import EPS, distance
from .formulas import differs

_IEEE_REMAINDER = ("pairwise", 59)


class _Formula(NamedTuple):
    text: str
    apply: Callable[..., Any]  # (x, y, out=None)


def _by_ufunc(text: str, ufunc: np.ufunc, swapped: bool = False) -> _Formula:
    def apply(x: Any, y: Any, out: Any = None) -> Any:
        operands = (y, x) if swapped else (x, y)
        return ufunc(*operands) if out is None else ufunc(*operands, out=out)

    return _Formula(text, apply)


def _ieee_remainder(x: Any, y: Any, out: Any = None) -> Any:
    if not np.isscalar(y):
        y = operand(y)
    dtype = np.result_type(x.dtype, getattr(y, "dtype", y), 0.0)
    if dtype.kind != "f":
        raise TypeError(f"remainder needs real numbers, not {dtype}")
    result = apply_kernel(*_IEEE_REMAINDER, (x, y), dtype)
    return result if out is None else np.positive(result, out=out)


def _ones_where(text: str, test: Callable[[Any, Any], Any]) -> _Formula:
    def apply(x: Any, y: Any, out: Any = None) -> Any:
        if out is None:
            return test(x, y).astype(x.dtype)
        np.copyto(out, test(x, y))
        return out

    return _Formula(f"1 where {text} and 0 elsewhere, in this array's dtype", apply)


_ADD = _by_ufunc("self + other", np.add)
_SUB = _by_ufunc("self - other", np.subtract)
_MUL = _by_ufunc("self * other", np.multiply)
_DIV = _by_ufunc("self / other", np.divide)
_RSUB = _by_ufunc("other - self", np.subtract, swapped=True)
_RDIV = _by_ufunc("other / self", np.divide, swapped=True)
_FMOD = _by_ufunc("the remainder of self / other that has the sign of self", np.fmod)
_REMAINDER = _Formula("the IEEE remainder of self / other, which unlike `%` is the one nearest zero", _ieee_remainder)
_EQ = _ones_where("self == other", np.equal)
_NEQ = _ones_where("self != other", np.not_equal)
_GT = _ones_where("self > other", np.greater)
_GTE = _ones_where("self >= other", np.greater_equal)
_LT = _ones_where("self < other", np.less)
_LTE = _ones_where("self <= other", np.less_equal)
_EPS = _ones_where("|self - other| <= 1e-5", lambda x, y: distance(x, y) <= EPS)


def _new(formula: _Formula) -> Callable[..., Any]:
    apply = formula.apply

    def method(self: Any, other: Any, result: Any = None) -> Any:
        return apply(self, other, result)

    method.__doc__ = f"Give {formula.text}, as a new array or in `result`."
    return method


def _in_place(formula: _Formula) -> Callable[..., Any]:
    apply = formula.apply

    def method(self: Any, other: Any, result: Any = None) -> Any:
        if self._scalar:
            return on_copy(method, self, other, result)
        return apply(self, other, self if result is None else result)

    method.__doc__ = f"Overwrite this array, or `result`, with {formula.text}, and return it."
    return method


def _with_vector(formula: _Formula, plain: str, role: str) -> Callable[..., Any]:
    """The method named `plain`, which has a shortcut, with a vector that is checked and turned to fit."""
    name, operand_name, axis = f"a {role} vector op", f"{role} operand", int(role == "row")

    def method(self: Any, other: Any) -> Any:
        vector = as_vector(other, require_matrix(self, name).shape[axis], operand_name)
        if axis == 0 and self.ndim == 2:
            vector = vector[:, None]
        return getattr(self, plain)(vector)

    where = "in place" if plain.endswith("i") else "as a new array"
    method.__doc__ = f"Give {formula.text} for each {role} of a matrix and the vector `other`, {where}."
    return method


class ArithmeticMethods:
    __slots__ = ()

    add = _new(_ADD)
    addi = _in_place(_ADD)
    add_row_vector = _with_vector(_ADD, "add", "row")
    addi_row_vector = _with_vector(_ADD, "addi", "row")
    add_column_vector = _with_vector(_ADD, "add", "column")
    addi_column_vector = _with_vector(_ADD, "addi", "column")

    sub = _new(_SUB)
    subi = _in_place(_SUB)
    sub_row_vector = _with_vector(_SUB, "sub", "row")
    subi_row_vector = _with_vector(_SUB, "subi", "row")
    sub_column_vector = _with_vector(_SUB, "sub", "column")
    subi_column_vector = _with_vector(_SUB, "subi", "column")

    mul = _new(_MUL)
    muli = _in_place(_MUL)
    mul_row_vector = _with_vector(_MUL, "mul", "row")
    muli_row_vector = _with_vector(_MUL, "muli", "row")
    mul_column_vector = _with_vector(_MUL, "mul", "column")
    muli_column_vector = _with_vector(_MUL, "muli", "column")

    div = _new(_DIV)
    divi = _in_place(_DIV)
    div_row_vector = _with_vector(_DIV, "div", "row")
    divi_row_vector = _with_vector(_DIV, "divi", "row")
    div_column_vector = _with_vector(_DIV, "div", "column")
    divi_column_vector = _with_vector(_DIV, "divi", "column")

    rsub = _new(_RSUB)
    rsubi = _in_place(_RSUB)
    rsub_row_vector = _with_vector(_RSUB, "rsub", "row")
    rsubi_row_vector = _with_vector(_RSUB, "rsubi", "row")
    rsub_column_vector = _with_vector(_RSUB, "rsub", "column")
    rsubi_column_vector = _with_vector(_RSUB, "rsubi", "column")

    rdiv = _new(_RDIV)
    rdivi = _in_place(_RDIV)
    rdiv_row_vector = _with_vector(_RDIV, "rdiv", "row")
    rdivi_row_vector = _with_vector(_RDIV, "rdivi", "row")
    rdiv_column_vector = _with_vector(_RDIV, "rdiv", "column")
    rdivi_column_vector = _with_vector(_RDIV, "rdivi", "column")

    fmod = _new(_FMOD)
    fmodi = _in_place(_FMOD)
    remainder = _new(_REMAINDER)
    remainderi = _in_place(_REMAINDER)

    def neg(self: Any) -> Any:
        """Give -self as a new array."""
        return np.negative(self)

    @overwrites
    def negi(self: Any) -> Any:
        """Negate this array in place, and return it."""
        return np.negative(self, out=self)

    def mmul(self: Any, other: Any, result: Any = None) -> Any:
        """Give the matrix product `self @ other`, as a new array or in `result`."""
        are_arrays = isinstance(self, Array) and isinstance(other, Array) and self.ndim
        product = self @ other if are_arrays else np.matmul(self, other)
        if result is None:
            return product
        if result.shape != product.shape:
            raise ValueError(f"a product of shape {product.shape} does not fit a result of shape {result.shape}")
        np.copyto(result, product)
        return result

    def mmuli(self, other: Any, result: Any = None) -> Any:
        """Overwrite this array, or `result`, with the matrix product `self @ other`, and return it."""
        return self.mmul(other, self if result is None else result)


class ComparisonMethods:
    __slots__ = ()

    eq = _new(_EQ)
    eqi = _in_place(_EQ)
    neq = _new(_NEQ)
    neqi = _in_place(_NEQ)
    gt = _new(_GT)
    gti = _in_place(_GT)
    gte = _new(_GTE)
    gtei = _in_place(_GTE)
    lt = _new(_LT)
    lti = _in_place(_LT)
    lte = _new(_LTE)
    ltei = _in_place(_LTE)
    eps = _new(_EPS)
    epsi = _in_place(_EPS)

    def cond(self: Any, condition: Callable[[Any], Any]) -> Any:
        """Give 1 where `condition(self)` holds and 0 elsewhere, in this array's dtype. See `nd.Conditions`."""
        return condition(self).astype(self.dtype)

    def match(self: Any, compare: Any, condition: Callable[[Any, Any], Any]) -> Any:
        """Give 1 where `condition(self, compare)` holds and 0 elsewhere; `compare` may be an array."""
        return condition(self, compare).astype(self.dtype)

    def equals_with_eps(self: Any, other: Any, eps: float = EPS) -> bool:
        """Whether the shapes are equal and |x - y| <= eps * max(1, |x|, |y|) everywhere."""
        other = operand(other)
        if self.shape != other.shape:
            return False
        floats = self if self.dtype.kind in "fc" else self.astype(np.float64)
        return not np.any(differs(floats, other, eps))
