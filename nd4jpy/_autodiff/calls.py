"""NumPy calls on tracers: which results are views, which calls write, and what happens when there is no gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._fuse.containers import leaves, map_leaves
from .._ndarray import array, core
from ..ops._core.symbol import functions
from .lost_gradient import lost_gradient

if TYPE_CHECKING:
    from .tracer import Tracer


def _numpy(names: str) -> frozenset[str]:
    return frozenset(f"np.{name}" for name in names.split())


# Their results share memory with an argument just where the ops that they are written in say so.
_GIVE_VIEWS = _numpy(
    """reshape ravel transpose matrix_transpose linalg.matrix_transpose moveaxis swapaxes rollaxis expand_dims squeeze
    broadcast_to flip flipud fliplr rot90 atleast_1d atleast_2d atleast_3d split array_split hsplit vsplit dsplit
    unstack real diff astype"""
)
# NumPy may give a view where these implementations make a copy.
_MAY_GIVE_VIEWS = _numpy("diagonal linalg.diagonal diag einsum broadcast_arrays lib.stride_tricks.sliding_window_view")
# Their results are arrays that can be written into even if they have no axes.
_GIVE_ARRAYS = _numpy("zeros_like ones_like empty_like full_like array where")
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


def _put(a: Any, ind: Any, v: Any) -> None:
    places = np.ravel(ind)
    a[np.unravel_index(np.take(np.arange(a.size), places), a.shape)] = np.resize(v, places.shape)


def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    index = list(np.indices(arr.shape, sparse=True))
    index[axis] = indices
    arr[tuple(index)] = values


_WRITERS: dict[str, Callable[..., None]] = {
    "np.add.at": _add_at,
    "np.subtract.at": lambda a, indices, b: _add_at(a, indices, np.negative(b)),
    "np.copyto": _copy_to,
    "np.put": _put,
    "np.put_along_axis": _put_along_axis,
    "np.putmask": lambda a, mask, values: _copy_to(a, np.resize(values, a.shape), where=np.reshape(mask, a.shape)),
    "np.fill_diagonal": _fill_diagonal,
}


def _apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    lines = np.moveaxis(arr, axis, -1)
    others, axis = lines.shape[:-1], axis % arr.ndim
    results = np.stack([func1d(lines[place], *args, **kwargs) for place in np.ndindex(others)])
    results, added = results.reshape(others + results.shape[1:]), results.ndim - 1
    return np.moveaxis(results, range(len(others), results.ndim), range(axis, axis + added))


def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(condlist, (list, tuple)):
        condlist = [condlist]
    masks = [np.asarray(condition, bool) for condition in condlist]
    if len(funclist) == len(masks) + 1:
        masks.append(~np.any(masks, axis=0))
    result = np.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if mask.any():
            result[mask] = piece(x[mask], *args, **kwargs) if callable(piece) else piece
    return result


# These call the user's functions, which a graph could not store.
_CALLING_BACK: dict[str, Callable[..., Any]] = {"np.apply_along_axis": _apply_along_axis, "np.piecewise": _piecewise}


def _captured(tracer: Tracer, value: Any) -> Any:
    # Not a closure of `call`: a recursive one is a cycle, which would keep the tracer's value alive past the flush.
    if type(value) in (list, tuple):
        return type(value)([_captured(tracer, item) for item in value])
    if type(value) is np.ndarray and value.dtype.kind in "iu":
        return value.copy()  # it may be a shape or a list of axes
    return tracer._captured(value)


def call(tracer: Tracer, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Call an implementation on snapshots of the user's arrays, and give its results NumPy's aliasing."""
    kind = type(tracer)

    def finished(result: Any, _: str = "") -> Any:
        if isinstance(result, core.Array):
            result = kind(array(result))
        if not isinstance(result, kind) or name in _GIVE_VIEWS:
            return result
        fresh = result._frozen()
        if name in _GIVE_ARRAYS or (name == "np.copy" and not args[0]._is_scalar):
            fresh._is_scalar = False
        sources = [arg for arg in args if isinstance(arg, kind)] if name in _MAY_GIVE_VIEWS else []
        is_copy = (name == "np.diag" and fresh.ndim == 2) or (name == "np.einsum" and len(args) > 2)
        if sources and fresh.shape and not is_copy:
            fresh._link(sources[0], None)
        return fresh

    result = implementation(*_captured(tracer, args), **{key: _captured(tracer, kwargs[key]) for key in kwargs})
    return finished(result) if isinstance(result, kind) else map_leaves(finished, result)


def call_without_gradient(tracer: Tracer, what: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Hand a call that has no implementation to NumPy, unless that would lose a gradient."""
    kind = type(tracer)
    if what in _CALLING_BACK:
        return _CALLING_BACK[what](*args, **kwargs)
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
