"""Distances, and the covariance matrices of `scipy.stats`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .. import core
from .complexes import is_complex
from .factorisations import eigh
from .matrices import substitute
from .routines import from_scipy
from .scipy_linalg import require_matrices
from .selecting import diagonal
from .table import Unsupported, implements, operand, rank, sizes, values

_METRICS: dict[str, Callable[..., V]] = {
    "euclidean": lambda u, v: f().norm2(u - v, -1),
    "sqeuclidean": lambda u, v: f().sum(np.square(u - v), -1),
    "cityblock": lambda u, v: f().norm1(u - v, -1),
    "chebyshev": lambda u, v: f().max(abs(u - v), -1),
    "cosine": lambda u, v: 1 - f().sum(u * v, -1) / (f().norm2(u, -1) * f().norm2(v, -1)),
}


def _points(x: Any, metric: Any) -> V:
    require_matrices(x := operand(x))
    if metric not in _METRICS or is_complex(x):
        raise Unsupported(f"complex points, or the metric {metric!r},")
    return x.astype(np.float64, copy=False)


@implements("scipy.spatial.distance.cdist")
def cdist(XA: Any, XB: Any, metric: Any = "euclidean") -> V:
    first, second = _points(XA, metric), _points(XB, metric)
    if sizes(first)[1] != sizes(second)[1]:
        raise ValueError(f"XA and XB must have the same number of columns, not {first.shape[1]} and {second.shape[1]}")
    return _METRICS[metric](first[:, None], second)


@implements("scipy.spatial.distance.pdist")
def pdist(X: Any, metric: Any = "euclidean") -> V:
    points = _points(X, metric)
    return _METRICS[metric](*(points[rows] for rows in np.triu_indices(sizes(points)[0], 1)))


@implements("scipy.spatial.distance.squareform")
def squareform(X: V, force: str = "no", checks: bool = True) -> V:
    arrange = from_scipy("spatial.distance", "squareform")
    if rank(X) == 1:
        return f().pad(X, [(1, 0)])[core.run_unseen(arrange, np.arange(1, sizes(X)[0] + 1), force)]
    core.run_unseen(arrange, values(X), force, checks)  # for its checks
    return X[np.triu_indices(sizes(X)[0], 1)]


class _Covariance(NamedTuple):
    """Stands for the object through which the multivariate distributions whiten their samples."""

    plain: Any
    matrix: V
    U: V
    log_pdet: V

    def __getattr__(self, name: str) -> Any:
        if name in ("rank", "eps", "V", "_support_mask"):
            return getattr(self.plain, name)
        if name in ("_M", "pinv"):
            return self.matrix if name == "_M" else self.U @ self.U.T
        raise AttributeError(name)


@implements("scipy.stats._multivariate._PSD")
def _covariance(M: Any, *args: Any, lower: bool = True, **kwargs: Any) -> _Covariance:
    """SciPy whitens by eigenvectors, which have no derivative where eigenvalues repeat, as they do in the identity."""
    M = operand(M)
    plain = core.run_unseen(from_scipy("stats._multivariate", "_PSD"), values(M), *args, lower=lower, **kwargs)
    read, size = M if lower else M.T, sizes(M)[0]
    if plain.rank < size:
        lengths, axes = (part[..., size - plain.rank :] for part in eigh(read))
        whitening = f().pad(axes / np.sqrt(lengths), [(0, 0), (size - plain.rank, 0)])
        return _Covariance(plain, M, whitening, f().sum(np.log(lengths)))
    factor = np.linalg.cholesky(read)
    whitening = substitute(factor.T, np.eye(size, dtype=factor.dtype), lower=False)
    return _Covariance(plain, M, whitening, 2 * f().sum(np.log(diagonal(factor))))
