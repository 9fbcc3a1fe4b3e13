"""INDArray's arithmetic and comparisons. A trailing `i` works in place, and a leading `r` swaps the operands."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core import Array
from ..numpy_api.elementwise import apply_kernel
from .arguments import as_vector, on_copy, operand, overwrites, require_matrix
from .conditions import EPS, distance
from .formulas import differs

_IEEE_REMAINDER = ("pairwise", 59)
_NUMBERS = frozenset({int, float})


class _Formula(NamedTuple):
    text: str
    apply: Callable[..., Any]  # (x, y, out=None)


def _by_operator(text: str, ufunc: np.ufunc, new: Any, in_place: Any = None) -> _Formula:
    """The ufunc, by way of the operators where they mean the same: they skip NumPy's dispatch.

    Without an operator for `in_place`, the operands are swapped.
    """

    def apply(x: Any, y: Any, out: Any = None) -> Any:
        if isinstance(x, Array) and not x._scalar and (type(y) is type(x) or type(y) in _NUMBERS):
            if out is None:
                return new(x, y) if in_place else new(y, x)
            if out is x and in_place:
                return in_place(x, y)
        operands = (x, y) if in_place else (y, x)
        return ufunc(*operands) if out is None else ufunc(*operands, out=out)

    return _Formula(text, apply)


def _fmod(x: Any, y: Any, out: Any = None) -> Any:
    return np.fmod(x, y) if out is None else np.fmod(x, y, out=out)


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


_ADD = _by_operator("self + other", np.add, operator.add, operator.iadd)
_SUB = _by_operator("self - other", np.subtract, operator.sub, operator.isub)
_MUL = _by_operator("self * other", np.multiply, operator.mul, operator.imul)
_DIV = _by_operator("self / other", np.divide, operator.truediv, operator.itruediv)
_RSUB = _by_operator("other - self", np.subtract, operator.sub)
_RDIV = _by_operator("other / self", np.divide, operator.truediv)
_FMOD = _Formula("the remainder of self / other that has the sign of self", _fmod)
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


def _with_vector(formula: _Formula, role: str, in_place: bool = False) -> Callable[..., Any]:
    apply, name, operand_name, axis = formula.apply, f"a {role} vector op", f"{role} operand", int(role == "row")

    def method(self: Any, other: Any) -> Any:
        vector = as_vector(other, require_matrix(self, name).shape[axis], operand_name)
        if axis == 0 and self.ndim == 2:
            vector = vector[:, None]
        return apply(self, vector, self if in_place else None)

    where = "in place" if in_place else "as a new array"
    method.__doc__ = f"Give {formula.text} for each {role} of a matrix and the vector `other`, {where}."
    return method


class ArithmeticMethods:
    __slots__ = ()

    add = _new(_ADD)
    addi = _in_place(_ADD)
    add_row_vector = _with_vector(_ADD, "row")
    addi_row_vector = _with_vector(_ADD, "row", in_place=True)
    add_column_vector = _with_vector(_ADD, "column")
    addi_column_vector = _with_vector(_ADD, "column", in_place=True)

    sub = _new(_SUB)
    subi = _in_place(_SUB)
    sub_row_vector = _with_vector(_SUB, "row")
    subi_row_vector = _with_vector(_SUB, "row", in_place=True)
    sub_column_vector = _with_vector(_SUB, "column")
    subi_column_vector = _with_vector(_SUB, "column", in_place=True)

    mul = _new(_MUL)
    muli = _in_place(_MUL)
    mul_row_vector = _with_vector(_MUL, "row")
    muli_row_vector = _with_vector(_MUL, "row", in_place=True)
    mul_column_vector = _with_vector(_MUL, "column")
    muli_column_vector = _with_vector(_MUL, "column", in_place=True)

    div = _new(_DIV)
    divi = _in_place(_DIV)
    div_row_vector = _with_vector(_DIV, "row")
    divi_row_vector = _with_vector(_DIV, "row", in_place=True)
    div_column_vector = _with_vector(_DIV, "column")
    divi_column_vector = _with_vector(_DIV, "column", in_place=True)

    rsub = _new(_RSUB)
    rsubi = _in_place(_RSUB)
    rsub_row_vector = _with_vector(_RSUB, "row")
    rsubi_row_vector = _with_vector(_RSUB, "row", in_place=True)
    rsub_column_vector = _with_vector(_RSUB, "column")
    rsubi_column_vector = _with_vector(_RSUB, "column", in_place=True)

    rdiv = _new(_RDIV)
    rdivi = _in_place(_RDIV)
    rdiv_row_vector = _with_vector(_RDIV, "row")
    rdivi_row_vector = _with_vector(_RDIV, "row", in_place=True)
    rdiv_column_vector = _with_vector(_RDIV, "column")
    rdivi_column_vector = _with_vector(_RDIV, "column", in_place=True)

    fmod = _new(_FMOD)
    fmodi = _in_place(_FMOD)
    remainder = _new(_REMAINDER)
    remainderi = _in_place(_REMAINDER)

    def neg(self: Any) -> Any:
        """Give -self as a new array."""
        return -self if isinstance(self, Array) and not self._scalar else np.negative(self)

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
