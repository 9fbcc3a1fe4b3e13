"""The functions of complex numbers that are not holomorphic, in terms of their real and imaginary parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._ndarray import adopt, asarray
from ...ops._core.op import Op, reads_no_values
from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from ..composite import CompositeOp
from .table import dtype_of, implements, operand


class ComplexPart(CompositeOp, name="complex_part"):
    """The "real" or the "imag" part of complex numbers, their "conjugate", or their "absolute" value."""

    takes_complex = True

    def compute(self, z: Any, *, part: str) -> Any:
        """As NumPy's function of that name."""
        if part not in ("real", "imag", "conjugate", "absolute"):
            raise ValueError(f"complex numbers have no part named {part!r}")
        result = getattr(np, part)(z)
        return adopt(np.array(result)) if isinstance(result, (np.ndarray, np.generic)) else asarray(result)

    def infer(self, z: Any, *, part: str) -> Any:
        """The shape of z."""
        return [(z.shape, z.dtype if z.dtype is None or part == "conjugate" else np.finfo(z.dtype).dtype)]

    def do_diff(self, grads: list[V]) -> list[V]:
        """A gradient is the conjugate of the direction of steepest ascent. At zero that of `abs` is zero."""
        (grad,), part = grads, self._settings["part"]
        if part == "absolute":
            return [f().safe_divide(grad, self.z) * conjugate(self.x)]
        return [conjugate(grad) if part == "conjugate" else grad * (-1j if part == "imag" else 1 + 0j)]


class LinearComplexPart(ComplexPart, name="linear_complex_part"):
    """Any but the absolute value. Its rule reads no values, so the tape keeps none."""

    _rule_reads = staticmethod(reads_no_values)


def is_complex(z: Any) -> bool:
    """Whether an array or a symbol is known to be complex."""
    return z.dtype is not None and z.dtype.kind == "c"


def _is_complex(z: V) -> bool:
    return dtype_of(z).kind == "c"


@implements("real")
def real(val: V) -> V:
    return LinearComplexPart.of(val, part="real") if _is_complex(val) else val


@implements("imag")
def imag(val: V) -> V:
    return LinearComplexPart.of(val, part="imag") if _is_complex(val) else f().zeros_like(val)


def conjugate(z: V) -> V:
    """`np.conjugate`, which leaves a real value as it is."""
    return LinearComplexPart.of(z, part="conjugate") if _is_complex(z := operand(z)) else z


def _absolute(z: V) -> V:
    return ComplexPart.of(z, part="absolute")


def _sign(z: V) -> V:
    return z * f().safe_divide(1.0, _absolute(z))


@implements("angle")
def angle(z: Any, deg: bool = False) -> V:
    radians = np.arctan2(imag(z := operand(z)), real(z))
    return radians * (180 / np.pi) if deg else radians


_FORMULAS = {np.absolute: _absolute, np.conjugate: conjugate, np.sign: _sign}


def formula_for(op: Op) -> Callable[[V], Sequence[V]] | None:
    """What stands for an op of one complex input, if its own rule is for real numbers."""
    formula = _FORMULAS.get(getattr(op, "ufunc", None))  # type: ignore[arg-type]
    return None if formula is None else lambda z: [formula(z)]
