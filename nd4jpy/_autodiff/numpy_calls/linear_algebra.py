"""The functions of `np.linalg` whose values LAPACK computes, with their derivatives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ndarray import adopt
from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from ..composite import CompositeOp
from .arranging import swapaxes
from .selecting import tril, triu
from .table import Unsupported, implements, operand, rank, sizes


def _turned(x: V) -> V:
    return swapaxes(x, -1, -2)


def _lower_half(gradient: V) -> V:
    """The gradient of a symmetric matrix, moved into its lower triangle, which is all that NumPy reads."""
    return tril(gradient) + tril(_turned(gradient), -1)


def _over_gaps(numerators: V, values: V) -> V:
    """numerators[i, j] / (values[j] - values[i]), but 0 on the diagonal and for 0 / 0."""
    gaps = values[..., None, :] - values[..., None]
    unused = np.eye(sizes(values)[-1], dtype=bool) | ((gaps == 0) & (numerators == 0))
    return f().where(unused, 0, numerators / f().where(unused, 1, gaps))


def _solve_rule(a: V, b: V, z: V, g: V) -> list[V]:
    back = solve(_turned(a), g)
    return [-back @ _turned(z), back]


def _cholesky_rule(a: V, z: V, g: V) -> list[V]:
    lower, inverse = tril(_turned(z) @ g), inv(z)
    return [_lower_half(_turned(inverse) @ (0.5 * (lower + tril(lower, -1))) @ inverse)]


def _eigh_rule(a: V, values: V, vectors: V, of_values: V, of_vectors: V) -> list[V]:
    mixed = vectors * of_values[..., None, :] + vectors @ _over_gaps(_turned(vectors) @ of_vectors, values)
    return [_lower_half(mixed @ _turned(vectors))]


def _svd_rule(a: V, u: V, s: V, vh: V, of_u: V, of_s: V, of_vh: V) -> list[V]:
    left, right = _turned(u) @ of_u, vh @ _turned(of_vh)
    row, column = s[..., None, :], s[..., None]
    turning = _over_gaps((left - _turned(left)) * row + column * (right - _turned(right)), s * s)
    gradient = (u * of_s[..., None, :] + u @ turning) @ vh
    if sizes(a)[-2] > sizes(a)[-1]:
        return [gradient + _quotient(of_u - u @ left, row) @ vh]
    return [gradient + u @ _quotient(of_vh - _turned(right) @ vh, column) if a.shape[-2] < a.shape[-1] else gradient]


def _quotient(x: V, y: V) -> V:
    return x / f().where((x == 0) & (y == 0), 1, y)


def _qr_rule(a: V, q: V, r: V, of_q: V, of_r: V) -> list[V]:
    mixed = r @ _turned(of_r) - _turned(of_q) @ q
    return [_turned(solve(r, _turned(of_q + q @ (tril(mixed) + triu(_turned(mixed), 1)))))]


def _pinv_rule(a: V, z: V, g: V) -> list[V]:
    back, inner = _turned(z), _turned(g)
    of_range, of_null_space = inner @ z @ back, back @ z @ inner
    return [-back @ g @ back + (of_range - a @ z @ of_range) + (of_null_space - of_null_space @ z @ a)]


# Each rule takes the inputs, the outputs and the outputs' gradients.
_RULES: dict[str, tuple[Callable[..., Any], Callable[..., list[V]]]] = {
    "solve": (np.linalg.solve, _solve_rule),
    "inv": (np.linalg.inv, lambda a, z, g: [-_turned(z) @ g @ _turned(z)]),
    "pinv": (np.linalg.pinv, _pinv_rule),
    "det": (np.linalg.det, lambda a, z, g: [(g * z)[..., None, None] * _turned(np.linalg.inv(a))]),
    "log_det": (lambda a: np.linalg.slogdet(a)[1], lambda a, z, g: [g[..., None, None] * _turned(np.linalg.inv(a))]),
    "det_sign": (lambda a: np.linalg.slogdet(a)[0], lambda a, z, g: [None]),
    "cholesky": (np.linalg.cholesky, _cholesky_rule),
    "eigh": (np.linalg.eigh, _eigh_rule),
    "svd": (lambda a: np.linalg.svd(a, full_matrices=False), _svd_rule),
    "qr": (np.linalg.qr, _qr_rule),
}


class LinearAlgebra(CompositeOp, name="linear_algebra"):
    """A function of `np.linalg` whose values LAPACK computes and whose derivative is known."""

    def compute(self, *matrices: Any, function: str) -> Any:
        """Call NumPy."""
        found = _RULES[function][0](*map(np.asarray, matrices))
        return [*map(adopt, found)] if isinstance(found, tuple) else adopt(found)

    def do_diff(self, grads: list[V]) -> list[V]:
        """The function's rule."""
        return _RULES[self._settings["function"]][1](*self.args, *self._outputs, *grads)


def _factors(function: str, a: Any, count: int) -> Any:
    """The results as NumPy's named tuple, whose class has no public name."""
    op = LinearAlgebra(operand(a), function=function, num_outputs=count)
    return type(getattr(np.linalg, function)(np.eye(1)))(*op.results())


@implements("linalg.solve")
def solve(a: Any, b: Any) -> V:
    if rank(b := operand(b)) == 1:
        return solve(a, b[:, None])[..., 0]
    return LinearAlgebra.of(operand(a), b, function="solve")


@implements("linalg.inv")
def inv(a: V) -> V:
    return LinearAlgebra.of(a, function="inv")


implements("linalg.pinv")(lambda a: LinearAlgebra.of(a, function="pinv"))
implements("linalg.det")(lambda a: LinearAlgebra.of(a, function="det"))
implements("linalg.cholesky")(lambda a: LinearAlgebra.of(a, function="cholesky"))


@implements("linalg.slogdet")
def slogdet(a: V) -> Any:
    pair = type(np.linalg.slogdet(np.eye(1)))
    return pair(LinearAlgebra.of(f().stop_gradient(a), function="det_sign"), LinearAlgebra.of(a, function="log_det"))


@implements("linalg.eigh")
def eigh(a: V, UPLO: str = "L") -> Any:
    if UPLO != "L":
        raise Unsupported(f"UPLO={UPLO!r}")
    return _factors("eigh", a, 2)


implements("linalg.eigvalsh")(lambda a, UPLO="L": eigh(a, UPLO)[0])
singular_values = implements("linalg.svdvals")(lambda x: _factors("svd", x, 3)[1])


@implements("linalg.svd")
def svd(a: V, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not compute_uv:
        return singular_values(a)
    if full_matrices and (rank(a) < 2 or a.shape[-1] is None or a.shape[-1] != a.shape[-2]):
        raise Unsupported("full_matrices=True, for a matrix that may not be square,")
    return _factors("svd", a, 3)


@implements("linalg.qr")
def qr(a: V) -> Any:
    if rank(a) < 2 or None in a.shape[-2:] or a.shape[-2] < a.shape[-1]:
        raise Unsupported("a matrix that may have fewer rows than columns")
    return _factors("qr", a, 2)


@implements("linalg.matrix_power")
def matrix_power(a: V, n: int) -> V:
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else f().zeros_like(a) + np.eye(sizes(a)[-1], dtype=a.dtype)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half
