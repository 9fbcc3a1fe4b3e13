"""NumPy calls on tracers: which results are views, which calls write, and what happens when there is no gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._ndarray import NDArray
from ..ops._symbol import functions
from .containers import leaves, map_leaves
from .lost_gradient import lost_gradient

if TYPE_CHECKING:
    from .tracer import Tracer


def _numpy(names: str) -> frozenset[str]:
    return frozenset(f"np.{name}" for name in names.split())


# Their results share memory with an argument just where the ops that they are written in say so.
_GIVE_VIEWS = _numpy(
    """reshape ravel transpose matrix_transpose linalg.matrix_transpose moveaxis swapaxes rollaxis expand_dims squeeze
    broadcast_to flip flipud fliplr rot90 atleast_1d atleast_2d atleast_3d split array_split hsplit vsplit unstack
    real diff astype"""
)
# NumPy may give a view where these implementations make a copy.
_MAY_GIVE_VIEWS = _numpy("diagonal diag einsum broadcast_arrays lib.stride_tricks.sliding_window_view")
# Their results are integers or booleans, so there is no gradient to lose.
_DISCRETE = _numpy(
    """argsort argpartition lexsort nonzero flatnonzero argwhere nanargmax nanargmin searchsorted digitize isclose
    allclose array_equal array_equiv isin isneginf isposinf isreal iscomplex array2string array_str array_repr
    linalg.matrix_rank diag_indices_from tril_indices_from triu_indices_from can_cast"""
)


def _add_at(a: Any, indices: Any, b: Any) -> None:
    a[...] = functions().scatter_add(a, indices, a._captured(b))


def _copy_to(dst: Any, src: Any, *, where: Any = True) -> None:
    dst[...] = src if where is True else np.where(where, src, dst)


def _fill_diagonal(a: Any, val: Any) -> None:
    a[(np.arange(min(a.shape)),) * a.ndim] = val


_WRITERS: dict[str, Callable[..., None]] = {
    "np.add.at": _add_at,
    "np.subtract.at": lambda a, indices, b: _add_at(a, indices, np.negative(b)),
    "np.copyto": _copy_to,
    "np.fill_diagonal": _fill_diagonal,
}


def call(tracer: Tracer, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Call an implementation on snapshots of the user's arrays, and give its results NumPy's aliasing."""
    kind = type(tracer)

    def captured(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(captured, value))
        if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
            return value.copy()  # it may be a shape or a list of axes
        return tracer._captured(value)

    def finished(result: Any, _: str = "") -> Any:
        if isinstance(result, NDArray):
            result = kind(result.copy())
        if not isinstance(result, kind) or name in _GIVE_VIEWS:
            return result
        fresh = result._frozen()
        sources = [arg for arg in args if isinstance(arg, kind)] if name in _MAY_GIVE_VIEWS else []
        is_copy = (name == "np.diag" and fresh.ndim == 2) or (name == "np.einsum" and len(args) > 2)
        if sources and fresh.shape and not is_copy:
            fresh._link(sources[0], None)
        return fresh

    result = implementation(*map(captured, args), **{key: captured(value) for key, value in kwargs.items()})
    return finished(result) if isinstance(result, kind) else map_leaves(finished, result)


def call_without_gradient(tracer: Tracer, what: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Hand a call that has no implementation to NumPy, unless that would lose a gradient."""
    kind = type(tracer)
    if what in _WRITERS and args and isinstance(args[0], kind):
        return _WRITERS[what](*args, **kwargs)
    followed = any(isinstance(leaf, kind) and leaf._is_followed for leaf in leaves((args, kwargs)))
    if followed and what not in _DISCRETE:
        raise lost_gradient(
            f"{what} has no gradient" if what not in _WRITERS else f"{what} into a plain array would lose the gradient",
            "docs/gradients.md lists what has one. Use nd.stop_gradient(x) for a value that is meant to be constant.",
        )
    args, kwargs = map_leaves(lambda leaf, _: leaf._contents() if isinstance(leaf, kind) else leaf, (args, kwargs))
    return function(*args, **kwargs)
