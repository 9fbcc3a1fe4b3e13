"""Fit the polynomials behind the kernels' maths and write them out as Cython.

Run `python tools/fit_polynomials.py` after changing a fit below. It needs mpmath and SciPy; the build does not run it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from scipy.optimize import linprog

OUTPUT = Path(__file__).resolve().parents[1] / "nd4jpy" / "_kernels" / "maths" / "polynomials.pxi"
GRID_POINTS = 400
HEADER = """\
# Written by tools/fit_polynomials.py: change the fits there.
#
# Each polynomial minimises the largest error that it causes in its function's result (a weighted minimax fit, in
# 200-bit arithmetic). Coefficients are rounded one at a time, lowest power first, and the rest refitted after each.
# Most are evaluated in groups of four terms, since one long Horner chain would leave the vector units waiting.
"""

mp.mp.prec = 200
Real = Any  # mpmath has no type annotations


@dataclass(frozen=True)
class Width:
    """The size and interval of a polynomial for one C type."""

    terms: int
    low: float
    high: float
    horner: bool = False  # one chain saves a multiplication, which pays if it is short and its loop is interleaved
    lift: float = 0  # this times x is added to the target


@dataclass(frozen=True)
class Fit:
    """A function to approximate; `weight(x)` turns an error in it into the relative error of the final result."""

    name: str
    meaning: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    single: Width | None
    double: Width


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    """Restate an even function of s as a function of s**2."""
    return lambda x: function(mp.sqrt(x))


def atanh_tail(s: Real) -> Real:
    """The series of 2 atanh(s) after its first term, divided by s**3."""
    return 2 * (mp.atanh(s) - s) / s**3


def erf_exponent(a: Real) -> Real:
    """The q for which erfc(a) = exp(-a - a q)."""
    return -mp.log(mp.erfc(a)) / a - 1


def excess(scaled_tail: Callable[[Real], Real], pivot: int) -> Callable[[Real], Real]:
    """The P for which scaled_tail(a) = 1 + u P(2 u - 1), where u = a / (a + pivot)."""
    return lambda x: (scaled_tail(pivot * (1 + x) / (1 - x)) - 1) * 2 / (1 + x)


# fmt: off
FITS = [
    Fit("exp_tail", "exp(x) = 1 + x + x**2 P(x)",
        lambda r: (mp.expm1(r) - r) / r**2, lambda r: r / mp.expm1(r) * r,
        Width(5, -0.3467, 0.3467), Width(10, -0.3467, 0.3467)),
    Fit("exp_slope", "exp(x) = 1 + x P(x)",
        lambda r: mp.expm1(r) / r, lambda r: r if r < 0 else r / 2,  # the last place is twice as large above 1
        Width(5, -0.3467, 0.3467, horner=True), Width(10, -0.3467, 0.3467)),
    Fit("coth_tail", "r coth(r) = 1 + r**2 P(r**2)",
        of_root(lambda r: (r * mp.coth(r) - 1) / r**2), lambda x: x,
        Width(2, 0, 0.0301), Width(5, 0, 0.0301)),
    Fit("erf_exponent", "erfc(x) = exp(-x - x P(x))",
        erf_exponent, lambda a: a * max(mp.erfc(a), mp.erfc(0.9 * a) / 16) / mp.erf(a),
        Width(8, 0, 4), Width(23, 0, 6)),
    Fit("log_tail", "2 atanh(s) = 2 s + s**3 P(s**2)",
        of_root(atanh_tail), lambda x: x / 2,
        Width(3, 0, 0.02944), Width(7, 0, 0.02944)),
    Fit("softplus_tail", "2 atanh(s) = 2 s + s**3 P(s**2)",
        of_root(atanh_tail), lambda x: x / 2,
        Width(4, 0, 0.11112), Width(10, 0, 0.11112)),
    Fit("sin_tail", "sin(r) = r + r**3 P(r**2)",
        of_root(lambda r: (mp.sin(r) - r) / r**3), lambda x: x,
        Width(3, 0, 0.69), Width(6, 0, 0.62)),
    Fit("wide_sin_tail", "sin(r) = r + r**3 P(r**2), lifted by 0.9 ULP at pi / 2",
        of_root(lambda r: (mp.sin(r) - r) / r**3), lambda x: x**1.5 / mp.sin(mp.sqrt(x)),
        Width(4, 0, 2.78, horner=True, lift=5.6e-9), Width(8, 0, 2.48, horner=True, lift=1.05e-17)),
    Fit("cos_tail", "cos(r) = 1 + r**2 P(r**2)",
        of_root(lambda r: (mp.cos(r) - 1) / r**2), lambda x: x,
        Width(4, 0, 0.69), Width(7, 0, 0.62)),
    Fit("tan_tail", "tan(r) = r + r**3 P(r**2)",
        of_root(lambda r: (mp.tan(r) - r) / r**3), lambda x: x,
        Width(7, 0, 0.69), Width(14, 0, 0.62)),
    Fit("sinh_tail", "sinh(a) = a + a**3 P(a**2)",
        of_root(lambda a: (mp.sinh(a) - a) / a**3), lambda x: x,
        Width(4, 0, 1), Width(7, 0, 1)),
    Fit("erfc_excess", "(1 + 2 a) exp(a**2) erfc(a) = 1 + u P(2 u - 1), where u = a / (a + 3)",
        excess(lambda a: (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a), 3), lambda x: (x + 1) / 2,
        Width(10, -1, 0.55), Width(22, -1, 0.81)),
    Fit("ndtr_excess", "2 (1 + a) exp(a**2 / 2) ndtr(-a) = 1 + u P(2 u - 1), where u = a / (a + 4)",
        excess(lambda a: 2 * (1 + a) * mp.exp(a * a / 2) * mp.ncdf(-a), 4), lambda x: (x + 1) / 2,
        Width(10, -1, 0.57), Width(22, -1, 0.82)),
    Fit("asin_tail", "asin(s) = s + s**3 P(s**2)",
        of_root(lambda s: (mp.asin(s) - s) / s**3), lambda x: x,
        Width(5, 0, 0.25, horner=True), Width(12, 0, 0.25)),
    Fit("atan_tail", "atan(s) = s + s**3 P(s**2)",
        of_root(lambda s: (mp.atan(s) - s) / s**3), lambda x: x**1.5 / mp.atan(mp.sqrt(x)),
        Width(8, 0, 1), Width(19, 0, 1)),
    Fit("pow_log_tail", "2 atanh(s) = 2 s + 2/3 s**3 + s**5 P(s**2)",
        of_root(lambda s: (atanh_tail(s) - mp.mpf(2) / 3) / s**2), lambda x: x * x / 2,
        None, Width(7, 0, 0.02944)),
    Fit("short_log2", "2 atanh(s) / log(2) = s P(s**2)",
        of_root(lambda s: 2 * mp.atanh(s) / s / mp.ln2), lambda x: mp.ln2 / 2,
        None, Width(4, 0, 0.02944)),
    Fit("short_exp2", "2**x = 1 + x P(x)",
        lambda r: (2**r - 1) / r, lambda r: r / 2**r,
        None, Width(6, -0.5, 0.5)),
]
# fmt: on


def minimax(fit: Fit, width: Width, rounded: Callable[[Real], float]) -> tuple[list[float], float]:
    """Return representable coefficients, lowest power first, and the largest weighted error that they leave."""
    nodes = [(1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID_POINTS))) / 2 for i in range(GRID_POINTS)]
    grid = np.array([width.low + (width.high - width.low) * node for node in nodes])
    weights = np.array([fit.weight(x) for x in grid])
    residual = weights * np.array([fit.target(x) + width.lift * x for x in grid])
    columns = [weights * grid**power for power in range(width.terms)]

    # Orthonormalised from the highest power down, the powers still free at each step form a leading part of the
    # basis, and are well enough conditioned for a float64 linear program.
    basis: list[Any] = []
    for column in reversed(columns):
        for vector in basis:
            column = column - vector * (column @ vector)
        basis.append(column / mp.sqrt(column @ column))

    coefficients = []
    for column in columns:
        projections = [residual @ vector for vector in basis]
        rest = residual - sum(vector * projection for vector, projection in zip(basis, projections, strict=True))
        scale = max(abs(rest))
        correction = chebyshev_solution(np.array(basis, dtype=float).T, (rest / scale).astype(float))
        coefficients.append(rounded((projections[-1] + scale * correction[-1]) / (column @ basis.pop())))
        residual = residual - column * coefficients[-1]
    return coefficients, float(max(abs(residual)))


def chebyshev_solution(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the c that minimises max |matrix @ c - values|."""
    bound = -np.ones((len(values), 1))
    cost = [0] * matrix.shape[1] + [1]
    constraints = np.block([[matrix, bound], [-matrix, bound]])
    return linprog(cost, constraints, np.concatenate([values, -values]), bounds=(None, None)).x[:-1]


def body(fit: Fit, width: Width, dtype: type[np.floating], indent: str) -> list[str]:
    """Return the statements that evaluate one polynomial."""
    coefficients, error = minimax(fit, width, lambda value: float(dtype(float(value))))
    lines = [f"# On [{width.low}, {width.high}]; relative error {error:.1e}."]
    size = 2 if width.horner else 4
    for start in reversed(range(0, width.terms, size)):
        group = [str(dtype(value)) for value in coefficients[start : start + size]]
        if len(lines) == 1:
            lines.append(f"p = {group[0]}" if len(group) == 1 else f"p = poly{len(group)}(x, {', '.join(group)})")
        else:
            lines.append(f"p = prepend{size}(x, {', '.join(group)}, p)")
    wrapped = []
    for line in lines:
        if len(indent + line) > 120:
            parts = line.split(", ")
            wrapped += [", ".join(parts[:3]) + ",", " " * (line.index("(") + 1) + ", ".join(parts[3:])]
        else:
            wrapped.append(line)
    return [indent + line for line in wrapped]


def source(fit: Fit) -> str:
    """Return the Cython function for one fit."""
    ctype = "real" if fit.single else "double"
    lines = [f"cdef inline {ctype} {fit.name}({ctype} x) noexcept nogil:", f'    """P in {fit.meaning}."""']
    lines.append(f"    cdef {ctype} p")
    if fit.single:
        lines += ["    if real is float:", *body(fit, fit.single, np.float32, " " * 8), "    else:"]
    lines += [*body(fit, fit.double, np.float64, " " * (8 if fit.single else 4)), "    return p"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text("\n\n".join([HEADER, *map(source, FITS)]))
