"""The functions of `scipy.linalg`. SciPy computes the values, and so makes its own checks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .. import core
from . import factorisations as shared
from .arranging import atleast_2d, block
from .complexes import conjugate, is_complex
from .linear_algebra import LinearAlgebra, determinant_rule, inverse_rule
from .matrices import adjoint, folded, over_gaps, substitute, triangle, turned
from .reducing import norm
from .routines import FactorRoutine, LinearRoutine, from_scipy, routine
from .table import Unsupported, dtype_of, implements, operand, rank, sizes, values

_linalg = functools.partial(from_scipy, "linalg")


def require_matrices(*arrays: V) -> None:
    """For the functions whose rules are not written for stacks."""
    if any(rank(x) != 2 for x in arrays):
        raise Unsupported("arrays that are not single matrices")


def is_stack(*arrays: V) -> bool:
    """Whether one of them has axes before those of a matrix."""
    return any(rank(x) > 2 for x in arrays)


def over_stack(function: Callable[..., Any], *pairs: tuple[V, int]) -> Any:
    """Call it for each member of a stack, as SciPy does. Each array comes with the rank of one of its members."""
    stacks = [sizes(x)[: max(x.ndim - member, 0)] for x, member in pairs]
    stack = np.broadcast_shapes(*stacks)
    if 0 in stack:
        raise Unsupported("an empty stack")
    arrays = [f().broadcast_to(x, stack + x.shape[len(own) :]) for (x, _), own in zip(pairs, stacks, strict=True)]
    found = [function(*[x[place] for x in arrays]) for place in np.ndindex(stack)]

    def joined(parts: Any) -> V:
        return f().stack([operand(part) for part in parts], 0).reshape(stack + np.shape(parts[0]))

    return tuple(map(joined, zip(*found, strict=True))) if isinstance(found[0], tuple) else joined(found)


_inverse = routine(FactorRoutine, "scipy.inv", _linalg("inv"))(inverse_rule)
_determinant = routine(LinearAlgebra, "scipy.det", _linalg("det"))(determinant_rule)
_checked = routine(LinearRoutine, "check_finite", np.asarray_chkfinite)(lambda x, z, g: [g])
implements("scipy.linalg.inv")(lambda a, overwrite_a=False, check_finite=True: _inverse(a, check_finite=check_finite))
implements("scipy.linalg.det")(
    lambda a, overwrite_a=False, check_finite=True: _determinant(a, check_finite=check_finite)
)
implements("scipy.linalg.norm")(
    lambda a, ord=None, axis=None, keepdims=False, check_finite=True: norm(
        _checked(a) if check_finite else operand(a), ord, axis, keepdims
    )
)

# Factorisations

_cholesky = routine(FactorRoutine, "scipy.cholesky", _linalg("cholesky"))(
    lambda a, z, g, lower, **_: shared.cholesky_rule(a, z, g, upper=not lower)
)


@implements("scipy.linalg.cholesky")
def cholesky(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> V:
    return _cholesky(atleast_2d(a), lower=lower, check_finite=check_finite)


def _factor_in_place(a: V, lower: bool, check_finite: bool) -> V:
    return cholesky(a, lower, False, check_finite) + triangle(a, not lower, strict=True)


@implements("scipy.linalg.cho_factor")
def cho_factor(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    if is_stack(a := operand(a)):
        return _factor_in_place(a, lower, check_finite), np.full(a.shape[:-2], lower)
    require_matrices(a)
    return core.call_by_program(_factor_in_place, (a, lower, check_finite), {}), lower  # a program gives only arrays


def _swapped(x: np.ndarray, pivots: np.ndarray, *, undo: bool) -> np.ndarray:
    order = list(range(len(x)))
    for row, other in enumerate(pivots.tolist()):
        order[row], order[other] = order[other], order[row]
    return x[np.argsort(order) if undo else order]


@routine(LinearRoutine, "swap_rows", _swapped)
def swap_rows(x: V, pivots: V, z: V, g: V, *, undo: bool) -> list[V]:
    """Make LAPACK's exchanges of rows, or undo them."""
    return [swap_rows(g, pivots, undo=not undo)]


def lu_parts(lu: V) -> tuple[V, V]:
    """The two triangles that `lu_factor` packs into one matrix."""
    count = min(sizes(lu))
    lower = f().where(np.eye(lu.shape[0], count, dtype=bool), 1, triangle(lu[:, :count], True))
    return lower, triangle(lu[:count], False)


@routine(FactorRoutine, "scipy.lu_factor", _linalg("lu_factor"), 2)
def _lu_factor(a: V, lu: V, pivots: V, g: V, of_pivots: V, **_: Any) -> list[V]:
    count, rest = min(lu.shape), []
    lower, upper = lu_parts(lu[:count, :count])
    of_lower = of_upper = g[:count, :count]
    if lu.shape[1] > count:  # what lies past the square is solved for with one of its triangles
        rest = [substitute(turned(lower), g[:, count:], lower=False)]
        of_lower = of_lower - rest[0] @ turned(lu[:, count:])
    elif lu.shape[0] > count:
        rest = [turned(substitute(upper, turned(g[count:]), lower=False))]
        of_upper = of_upper - turned(lu[count:]) @ rest[0]
    mixed = triangle(turned(lower) @ of_lower, True, strict=True) + triangle(of_upper @ turned(upper), False)
    square = turned(substitute(upper, turned(substitute(turned(lower), mixed, lower=False)), lower=False))
    return [swap_rows(f().concat([square, *rest], int(lu.shape[1] > count)) if rest else square, pivots, undo=True)]


@implements("scipy.linalg.lu_factor")
def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    if is_stack(a := operand(a)):
        return over_stack(lambda a: lu_factor(a, False, check_finite), (a, 2))
    require_matrices(a)
    return _lu_factor(a, check_finite=check_finite)


@implements("scipy.linalg.lu")
def lu(
    a: Any, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True, p_indices: bool = False
) -> Any:
    if is_stack(a := operand(a)):
        return over_stack(lambda a: lu(a, permute_l, False, check_finite, p_indices), (a, 2))
    packed, pivots = lu_factor(a, check_finite=check_finite)
    (lower, upper), rows = lu_parts(packed), _swapped(np.arange(len(packed), dtype=np.int32), values(pivots), undo=True)
    if permute_l:
        return lower[rows], upper
    return rows if p_indices else np.eye(len(rows), dtype=np.finfo(packed.dtype).dtype)[rows], lower, upper


_qr = routine(FactorRoutine, "scipy.qr", _linalg("qr"), 2)(shared.qr_rule)


@implements("scipy.linalg.qr")
def qr(
    a: Any, overwrite_a: bool = False, lwork: Any = None, mode: str = "full", pivoting: bool = False,
    check_finite: bool = True,
) -> Any:  # fmt: skip
    if is_stack(a := operand(a)):
        return over_stack(lambda a: qr(a, False, None, mode, pivoting, check_finite), (a, 2))
    require_matrices(a)
    if mode == "raw":
        raise Unsupported("mode='raw'")
    order = []
    if pivoting:
        order = [core.run_unseen(_linalg("qr"), values(a), mode="r", pivoting=True, check_finite=check_finite)[1]]
        a = a[:, order[0]]
    q, r = _qr(a, mode="economic" if mode == "r" else mode, check_finite=check_finite)
    return (f().pad(r, [(0, sizes(a)[0] - len(r)), (0, 0)]), *order) if mode == "r" else (q, r, *order)


_svd = routine(FactorRoutine, "scipy.svd", _linalg("svd"), 3)(shared.svd_rule)


@implements("scipy.linalg.svd")
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, overwrite_a: bool = False, check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:  # fmt: skip
    parts = _svd(a, full_matrices=compute_uv and full_matrices, check_finite=check_finite, lapack_driver=lapack_driver)
    return parts if compute_uv else parts[1]


implements("scipy.linalg.svdvals")(
    lambda a, overwrite_a=False, check_finite=True: svd(a, compute_uv=False, check_finite=check_finite)
)
_pinv = routine(LinearAlgebra, "scipy.pinv", _linalg("pinv"))(shared.pinv_rule)


@implements("scipy.linalg.pinv")
def pinv(a: Any, *, atol: Any = None, rtol: Any = None, check_finite: bool = True) -> V:
    truncated = shared.truncated_inverse(operand(a), rtol or 0, atol or 0)
    return _pinv(a, atol=atol, rtol=rtol, check_finite=check_finite) if truncated is None else truncated


def _run_lstsq(a: np.ndarray, b: np.ndarray, *, rcond: float, **options: Any) -> Any:
    return shared.without_residuals(_linalg("lstsq")(a, b, rcond, **options))


_lstsq = routine(LinearAlgebra, "scipy.lstsq", _run_lstsq, 3)(shared.least_squares_rule)


@implements("scipy.linalg.lstsq")
def lstsq(
    a: Any, b: Any, cond: Any = None, overwrite_a: bool = False, overwrite_b: bool = False, check_finite: bool = True,
    lapack_driver: Any = None,
) -> Any:  # fmt: skip
    require_matrices(a := operand(a))
    if lapack_driver == "gelsy":
        raise Unsupported("the driver 'gelsy'")
    cond = shared.precision_of(a) if cond is None or cond < 0 else float(cond)
    options = {"check_finite": check_finite, "lapack_driver": lapack_driver}
    x, residuals, count, s = shared.least_squares(_lstsq, a, operand(b), cond, **options)
    return x, np.empty(0, x.dtype) if residuals is None else residuals, int(count), s


# Eigenvalues

_eigh = routine(FactorRoutine, "scipy.eigh", _linalg("eigh"), 2)(
    lambda *parts, lower, **_: shared.eigh_rule(*parts, UPLO="L" if lower else "U")
)


@routine(FactorRoutine, "scipy.generalised_eigh", _linalg("eigh"), 2)
def _generalised_eigh(a: V, b: V, w: V, v: V, of_w: V, of_v: V, *, lower: bool, **_: Any) -> list[Any]:
    of_v = conjugate(of_v)
    mixed = shared.eigenvector_mix(w, v, of_w, of_v)

    def of_metric() -> V:
        stretch = f().sum(conjugate(v) * of_v, -2, keepdims=True)  # the vectors keep unit length under b
        return conjugate(folded(-(mixed * w[..., None, :] + 0.5 * stretch * v) @ adjoint(v), lower))

    return [lambda: conjugate(folded(mixed @ adjoint(v), lower)), of_metric]


def _subset(solver: Any, inputs: list[V], bounds: Any, values_only: bool, selection: dict[str, Any]) -> Any:
    """Some eigenpairs. Their derivatives need all the others, and their signs are those that SciPy gives for a few."""
    w, v = solver(*inputs)
    if bounds is None:
        return w if values_only else (w, v)
    if not 0 <= bounds[0] <= bounds[1] < sizes(w)[-1]:
        raise ValueError(f"the eigenvalue indices {bounds} are not in order between 0 and {w.shape[-1] - 1}")
    w, v = (x[..., bounds[0] : bounds[1] + 1] for x in (w, v))
    if values_only:
        return w
    signed = solver(*map(f().stop_gradient, inputs), **selection)[1]
    return w, v * f().stop_gradient(np.sign(f().sum(conjugate(v) * signed, -2, keepdims=True)))


def _bounds(pair: Any) -> Any:
    return None if pair is None else tuple(int(each) for each in pair)


@implements("scipy.linalg.eigh")
def eigh(
    a: Any, b: Any = None, *, lower: bool = True, eigvals_only: bool = False, overwrite_a: bool = False,
    overwrite_b: bool = False, check_finite: bool = True, subset_by_index: Any = None, driver: Any = None,
) -> Any:  # fmt: skip
    inputs, bounds = [operand(x) for x in (a, b) if x is not None], _bounds(subset_by_index)
    if b is not None and not eigvals_only and any(map(is_complex, inputs)):
        raise Unsupported("the eigenvectors of a complex pair of matrices")
    solver = functools.partial(_eigh if b is None else _generalised_eigh, lower=lower, check_finite=check_finite)
    return _subset(functools.partial(solver, driver=driver), inputs, bounds, eigvals_only, {"subset_by_index": bounds})


implements("scipy.linalg.eigvalsh")(functools.partial(eigh, eigvals_only=True))


_eig = routine(FactorRoutine, "scipy.eig", _linalg("eig"), 2)(shared.eig_rule)


@implements("scipy.linalg.eig")
def eig(
    a: Any, b: Any = None, left: bool = False, right: bool = True, overwrite_a: bool = False,
    overwrite_b: bool = False, check_finite: bool = True,
) -> Any:  # fmt: skip
    if b is not None or left:
        raise Unsupported("a second matrix, or left eigenvectors,")
    w, v = _eig(a, check_finite=check_finite)
    values(v)  # whether they are complex depends on the values, so no program may stand for this call
    return (w, v) if right else w


implements("scipy.linalg.eigvals")(
    lambda a, b=None, overwrite_a=False, check_finite=True: eig(a, b, right=False, check_finite=check_finite)
)


@routine(FactorRoutine, "scipy.eigh_tridiagonal", _linalg("eigh_tridiagonal"), 2)
def _eigh_tridiagonal(d: V, e: V, w: V, v: V, of_w: V, of_v: V, **_: Any) -> list[V]:
    mixed = v * of_w + v @ over_gaps(turned(v) @ of_v, w)
    return [f().sum(mixed * v, 1), f().sum(mixed[1:] * v[:-1] + mixed[:-1] * v[1:], 1)]


@implements("scipy.linalg.eigh_tridiagonal")
def eigh_tridiagonal(
    d: Any, e: Any, eigvals_only: bool = False, select: str = "a", select_range: Any = None, check_finite: bool = True
) -> Any:
    if select not in ("a", "i") or rank(d := operand(d)) != 1:
        raise Unsupported("a stack of matrices, or a selection by value")
    solver = functools.partial(_eigh_tridiagonal, check_finite=check_finite)
    bounds = _bounds(tuple(select_range)) if select == "i" else None
    return _subset(solver, [d, operand(e)], bounds, eigvals_only, {"select": select, "select_range": bounds})


implements("scipy.linalg.eigvalsh_tridiagonal")(
    lambda d, e, select="a", select_range=None, check_finite=True: eigh_tridiagonal(
        d, e, True, select, select_range, check_finite
    )
)

# Functions of matrices, and matrix equations


def _find_exponential_slope(a: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """A corner of the exponential of a block triangle. The direction is scaled, or its size would cost accuracy."""
    size, scale = a.shape[-1], abs(direction).max((-2, -1), keepdims=True, initial=np.finfo(direction.dtype).tiny)
    blocks = np.zeros((*a.shape[:-2], 2 * size, 2 * size), np.result_type(a, direction))
    blocks[..., :size, :size] = blocks[..., size:, size:] = a
    blocks[..., :size, size:] = direction / scale
    return _linalg("expm")(blocks)[..., :size, size:] * scale


@routine(LinearAlgebra, "scipy.expm_slope", _find_exponential_slope)
def _exponential_slope(a: V, direction: V, z: V, g: V) -> list[Any]:
    def of_matrix() -> V:
        size, zeros = a.shape[-1], f().zeros_like(g)
        found = _exponential_slope(turned(block([[a, direction], [zeros, a]])), block([[zeros, g], [zeros, zeros]]))
        return found[..., :size, :size] + found[..., size:, size:]

    return [of_matrix, lambda: _exponential_slope(turned(a), g)]


_expm = routine(LinearAlgebra, "scipy.expm", _linalg("expm"))(lambda a, z, g: [_exponential_slope(turned(a), g)])
implements("scipy.linalg.expm")(lambda A: _expm(atleast_2d(A)))


def _in_one_dtype(solver: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """SciPy's solvers take real Schur forms of real matrices, which do not suit a complex right-hand side."""
    return lambda *inputs, **options: solver(*[x.astype(np.result_type(*inputs)) for x in inputs], **options)


@routine(LinearAlgebra, "scipy.solve_sylvester", _in_one_dtype(_linalg("solve_sylvester")))
def _sylvester(a: V, b: V, q: V, z: V, g: V) -> list[Any]:
    back = _sylvester(turned(a), turned(b), g)
    return [lambda: -back @ turned(z), lambda: -turned(z) @ back, back]


@routine(LinearAlgebra, "scipy.solve_discrete_lyapunov", _in_one_dtype(_linalg("solve_discrete_lyapunov")))
def _discrete_lyapunov(a: V, q: V, z: V, g: V, **options: Any) -> list[Any]:
    back = _discrete_lyapunov(turned(a), g, **options)
    return [lambda: back @ conjugate(a) @ turned(z) + adjoint(back) @ conjugate(a @ z), back]


implements("scipy.linalg.solve_sylvester")(lambda a, b, q: _sylvester(a, b, q))
implements("scipy.linalg.solve_continuous_lyapunov")(lambda a, q: _sylvester(a, adjoint(operand(a)), q))
implements("scipy.linalg.solve_discrete_lyapunov")(lambda a, q, method=None: _discrete_lyapunov(a, q, method=method))
_sqrtm = routine(FactorRoutine, "scipy.sqrtm", _linalg("sqrtm"))(lambda a, z, g: [_sylvester(turned(z), turned(z), g)])


@implements("scipy.linalg.sqrtm")
def sqrtm(A: Any) -> V:
    values(root := _sqrtm(A))  # whether it is complex depends on the values, so no program may stand for this call
    return root


@routine(LinearAlgebra, "scipy.logm", _linalg("logm"))
def _logm(a: V, z: V, g: V) -> list[V]:
    """A corner of the logarithm of a block triangle."""
    size, scale = a.shape[-1], np.maximum(f().stop_gradient(f().max(abs(g))), 1)
    return [_logm(block([[turned(a), g / scale], [f().zeros_like(a), turned(a)]]))[..., :size, size:] * scale]


@implements("scipy.linalg.logm")
def logm(A: Any) -> V:
    values(logarithm := _logm(A))  # as for sqrtm
    return logarithm


# Matrices made of vectors


def _by_pattern(name: str, *vectors: Any) -> V:
    """SciPy's function is shown the elements' positions."""
    parts = [operand(x) for x in vectors]
    if any(rank(x) != 1 for x in parts):
        raise Unsupported("arrays that are not vectors")
    ends = np.cumsum([sizes(x)[0] for x in parts])
    return f().concat(parts, 0)[core.run_unseen(_linalg(name), *np.split(np.arange(ends[-1]), ends[:-1]))]


implements("scipy.linalg.circulant")(lambda c: _by_pattern("circulant", c))
implements("scipy.linalg.toeplitz")(lambda c, r=None: _by_pattern("toeplitz", c, conjugate(c) if r is None else r))
implements("scipy.linalg.hankel")(
    lambda c, r=None: _by_pattern("hankel", c, f().zeros_like(operand(c)) if r is None else r)
)


@implements("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> V:
    require_matrices(*(parts := [atleast_2d(x) for x in arrs]))
    ends, dtype = np.cumsum([sizes(x)[1] for x in parts]).tolist(), np.result_type(*map(dtype_of, parts))
    rows = [f().pad(x, [(0, 0), (end - x.shape[1], ends[-1] - end)]) for x, end in zip(parts, ends, strict=True)]
    return f().cast(f().concat(rows, 0), dtype)
