"""The solvers, inverses and determinants of `np.linalg`."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .complexes import is_complex
from .matrices import by_columns, outer, turned
from .routines import Routine, routine
from .selecting import trace
from .table import implements, operand, sizes


class LinearAlgebra(Routine, name="linear_algebra"):
    """A routine whose rule may read all its inputs and outputs."""


def named(function: str, results: Any) -> Any:
    """The results as the named tuple that a function of `np.linalg` gives, whose class has no public name."""
    return type(getattr(np.linalg, function)(np.eye(1)))(*results)


@routine(LinearAlgebra, "solve", np.linalg.solve)
def _solve(a: V, b: V, z: V, g: V) -> list[Any]:
    back = _solve(turned(a), g)
    return [lambda: outer(-back, z), back]


@implements("linalg.solve", "scipy._lib.array_api_compat.numpy.linalg.solve")  # that one calls NumPy's private loop
def solve(a: Any, b: Any) -> V:
    return by_columns(_solve, a, b)


def inverse_rule(a: V, z: V, g: V, **_: Any) -> list[V]:
    return [-turned(z) @ g @ turned(z)]


_inverse = routine(LinearAlgebra, "inv", np.linalg.inv)(inverse_rule)
inv = implements("linalg.inv")(lambda a: _inverse(a))


@implements("linalg.tensorsolve")
def tensorsolve(a: Any, b: Any, axes: Any = None) -> V:
    a, b = operand(a), operand(b)
    a = a if axes is None else np.moveaxis(a, axes, range(-len(axes), 0))
    shape = sizes(a)[len(sizes(b)) :]
    if a.size != math.prod(shape) ** 2:
        raise np.linalg.LinAlgError(f"a tensor of shape {a.shape} is not square for a right side of shape {b.shape}")
    return solve(a.reshape(math.prod(shape), -1), b.reshape(-1)).reshape(shape)


@implements("linalg.matrix_power")
def matrix_power(a: V, n: int) -> V:
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else f().zeros_like(a) + np.eye(sizes(a)[-1], dtype=a.dtype)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


# Determinants. The first two derivatives divide by nothing, so they hold for singular matrices.


def _products_of_others(x: np.ndarray) -> np.ndarray:
    before, after = np.ones_like(x), np.ones_like(x)
    before[..., 1:], after[..., :-1] = np.cumprod(x[..., :-1], -1), np.cumprod(x[..., :0:-1], -1)[..., ::-1]
    return before * after


def _on_singular_axes(a: np.ndarray, find: Callable[..., np.ndarray]) -> np.ndarray:
    """Cofactors multiply as their matrices do, so it is enough to `find` those of the singular values' diagonal."""
    is_finite = np.isfinite(a).all((-2, -1), keepdims=True)
    u, s, vh = np.linalg.svd(np.where(is_finite, a, 0))
    phase = (np.linalg.det(u) * np.linalg.det(vh))[..., None, None]
    return np.where(is_finite, phase * (u.conj() @ find(u, s, vh) @ vh.conj()), np.nan)


def _find_cofactors(a: np.ndarray) -> np.ndarray:
    with contextlib.suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        determinant = np.linalg.det(a)[..., None, None]
        if determinant.all() and np.isfinite(found := determinant * np.linalg.inv(a).mT).all():
            return found
    return _on_singular_axes(a, lambda u, s, vh: _products_of_others(s)[..., None] * np.eye(s.shape[-1], dtype=s.dtype))


def _find_cofactor_slope(a: np.ndarray, direction: np.ndarray) -> np.ndarray:
    def find(u: np.ndarray, s: np.ndarray, vh: np.ndarray) -> np.ndarray:
        step, diagonal = u.conj().mT @ direction @ vh.conj().mT, np.eye(s.shape[-1], dtype=bool)
        pairs = np.where(diagonal, 0, _products_of_others(np.where(diagonal, 1, s[..., None, :])))
        return diagonal * (pairs @ np.linalg.diagonal(step)[..., None]) - pairs * step.mT

    return _on_singular_axes(a, find)


@routine(LinearAlgebra, "cofactor_slope", _find_cofactor_slope)
def _cofactor_slope(a: V, direction: V, z: V, g: V) -> list[Any]:
    def of_matrix() -> V:
        p, q = solve(a, direction), solve(a, g)
        of_p, of_q, of_both = (trace(x, 0, -2, -1)[..., None, None] for x in (p, q, p @ q))
        cofactors = _cofactors(a)
        return (of_p * of_q - of_both) * cofactors + cofactors @ turned(p @ q + q @ p - of_p * q - of_q * p)

    return [of_matrix, lambda: _cofactor_slope(a, g)]


_cofactors = routine(LinearAlgebra, "cofactors", _find_cofactors)(lambda a, z, g: [_cofactor_slope(a, g)])


def determinant_rule(a: V, z: V, g: V, **_: Any) -> list[V]:
    return [g[..., None, None] * _cofactors(a)]


_determinant = routine(LinearAlgebra, "det", np.linalg.det)(determinant_rule)
implements("linalg.det")(lambda a: _determinant(a))


@routine(LinearAlgebra, "slogdet", np.linalg.slogdet, 2)
def _slogdet(a: V, sign: V, logarithm: V, of_sign: V, g: V) -> list[V]:
    if is_complex(a):
        g = g + 1j * np.imag(of_sign * sign)
    return [g[..., None, None] * turned(inv(a))]


@implements("linalg.slogdet")
def slogdet(a: V) -> Any:
    sign, logarithm = _slogdet(a)
    return named("slogdet", (sign if is_complex(a) else f().stop_gradient(sign), logarithm))


# Saved graphs hold the two halves apart.
routine(LinearAlgebra, "det_sign", lambda a: np.linalg.slogdet(a)[0])(lambda a, z, g: [None])
routine(LinearAlgebra, "log_det", lambda a: np.linalg.slogdet(a)[1])(
    lambda a, z, g: [g[..., None, None] * turned(inv(a))]
)
