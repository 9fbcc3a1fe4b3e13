"""NumPy calls on tracers: which results are views, which calls write, and what happens when there is no gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._fuse.call import follow
from .._fuse.containers import leaves, map_leaves
from .._ndarray import core as arrays
from . import core, labels
from .core import Traced, expose
from .lost_gradient import ADVICE, LostGradientError, lost_gradient
from .views import keeps_long_axes


def _numpy(names: str) -> frozenset[str]:
    return frozenset(f"np.{name}" for name in names.split())


# Their results share memory with an argument just where the ops that they are written in say so.
_GIVE_VIEWS = _numpy(
    """rollaxis rot90 atleast_1d atleast_2d atleast_3d split array_split hsplit vsplit dsplit unstack astype"""
)
# Each gives one view of its first argument; the first four with its elements in their order.
_RESHAPE = _numpy("reshape ravel expand_dims squeeze")
_GIVE_A_VIEW = _RESHAPE | _numpy(
    "transpose matrix_transpose linalg.matrix_transpose moveaxis swapaxes broadcast_to flip flipud fliplr real imag"
)
# NumPy may give a view where these implementations make a copy.
_MAY_GIVE_VIEWS = _numpy("diagonal linalg.diagonal diag einsum broadcast_arrays lib.stride_tricks.sliding_window_view")
# Their results are arrays that can be written into even if they have no axes.
_GIVE_ARRAYS = _numpy("zeros_like ones_like empty_like full_like array where")
_ALIASING = _GIVE_VIEWS | _GIVE_A_VIEW
_NEED_CARE = _ALIASING | _MAY_GIVE_VIEWS | _GIVE_ARRAYS | _numpy("copy diff")
# They take a sequence of arrays, where other functions would make one array of a list.
_TAKE_SEQUENCES = _numpy(
    "concatenate stack hstack vstack dstack column_stack block select choose linalg.multi_dot result_type"
)
# Their results have no slope, or do not depend on the values, so there is no gradient to lose.
_DISCRETE = _numpy(
    """argsort argpartition lexsort nonzero flatnonzero argwhere nanargmax nanargmin searchsorted digitize isclose
    allclose array_equal array_equiv isin isneginf isposinf isreal iscomplex array2string array_str array_repr
    linalg.matrix_rank diag_indices_from tril_indices_from triu_indices_from can_cast min_scalar_type common_type
    savetxt save savez savez_compressed"""
)


class NoRule(LostGradientError):
    """A NumPy function has no implementation, though its own Python code may yet be followed."""

    function: Any = None


def _copy_to(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    dst[...] = src if where is True else np.where(where, src, dst)


def _fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
        return
    count = min(a.shape)
    a[(np.arange(count),) * a.ndim] = np.resize(val, count) if np.ndim(val) else val


def _put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> None:
    places = np.take(np.arange(a.size), np.ravel(ind), mode=mode)
    a[np.unravel_index(places, a.shape)] = np.resize(v, places.shape) if np.ndim(v) else v


def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    index = list(np.indices(arr.shape, sparse=True))
    index[axis] = indices
    arr[tuple(index)] = values


def _put_mask(a: Any, mask: Any, values: Any) -> None:
    values = np.resize(values, a.shape) if np.ndim(values) else values
    _copy_to(a, values, where=np.reshape(mask, a.shape) != 0)


def _place(arr: Any, mask: Any, vals: Any) -> None:
    mask = np.asarray(mask, bool).reshape(arr.shape)
    count, vals = np.count_nonzero(mask), np.ravel(vals)
    vals = vals if len(vals) == count else vals[:count] if len(vals) > count else np.resize(vals, count)
    if count == arr.size:
        arr[...] = vals.reshape(arr.shape)
    elif count:
        arr[mask] = vals


WRITERS: dict[str, Callable[..., None]] = {
    "np.add.at": lambda a, indices, b: a._change(indices, b, True),
    "np.subtract.at": lambda a, indices, b: a._change(indices, np.negative(b), True),
    "np.copyto": _copy_to,
    "np.place": _place,
    "np.put": _put,
    "np.put_along_axis": _put_along_axis,
    "np.putmask": _put_mask,
    "np.fill_diagonal": _fill_diagonal,
}


def call_back(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the user's function from ours, followed if the call around us is."""
    return follow(function, args, kwargs) if core.current_following() else function(*args, **kwargs)


def _apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    lines = np.moveaxis(arr, axis, -1)
    others, axis = lines.shape[:-1], axis % arr.ndim
    found = [expose(core.operand_of(call_back(func1d, lines[place], *args, **kwargs))) for place in np.ndindex(others)]
    results = np.stack(found)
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
            result[mask] = call_back(piece, x[mask], *args, **kwargs) if callable(piece) else piece
    return result


# These call the user's functions, which a graph could not store.
_CALLING_BACK: dict[str, Callable[..., Any]] = {"np.apply_along_axis": _apply_along_axis, "np.piecewise": _piecewise}


def _argument(value: Any, is_sequence: bool = False) -> Any:
    """With tracers for the user's arrays, but for a small one of integers, which may be a shape or a list of axes."""
    if isinstance(value, Traced) or value is None or isinstance(value, (int, float, str, np.generic)):
        return value
    if type(value) in (list, tuple) and (is_sequence or not _holds_numbers_only(value)):
        return type(value)([_argument(item, is_sequence and type(item) is list) for item in value])
    if not hasattr(type(value), "__array__") and not core.holds_tracers(value):
        return value
    constant = core.captured(value)
    if isinstance(constant, np.ndarray) and constant.dtype.kind not in "bfc":
        return core.operand_of(constant) if constant.dtype == object else constant
    return constant if isinstance(constant, Traced) else expose(constant)


def _holds_numbers_only(items: Any) -> bool:
    """Whether a list with tracers in it stands for one array. A pair such as `cho_factor` gives does not."""
    flat = leaves(items)
    if not any(isinstance(each, Traced) and each.dtype.kind in "fc" for each in flat):
        return False
    return len({np.shape(item) if not isinstance(item, (list, tuple)) else None for item in items} - {None}) <= 1


class _ViewTaker:
    """Takes the same view of another value."""

    def __init__(self, name: str, implementation: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self._call, self.keeps_order = (implementation, args, kwargs), name in _RESHAPE

    def __call__(self, parent: Any) -> Any:
        implementation, args, kwargs = self._call
        return core.call_by_program(implementation, (parent, *args), kwargs)


def _view(name: str, implementation: Any, source: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if name in ("np.real", "np.imag") and source.dtype.kind != "c":
        return source if name == "np.real" else implementation(source)
    take: Any = _ViewTaker(name, implementation, args, kwargs)
    view = take(source)
    view = view._frozen() if view is source or view._parent is not None else view
    if source._is_scalar:
        view._is_scalar = not view.shape and name != "np.broadcast_to"
    elif name in _RESHAPE and not (source._is_c_order() or keeps_long_axes(source.shape, view.shape)):
        view._link(source, None)
    else:
        view._link(source, getattr(np, name[3:]) if name in ("np.real", "np.imag") else take)
    return view


def call(name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Call an implementation on snapshots of the user's arrays, and give its results NumPy's aliasing."""
    args = tuple([_argument(value, name in _TAKE_SEQUENCES) for value in args])
    kwargs = {key: _argument(value, name in _TAKE_SEQUENCES) for key, value in kwargs.items()}
    if any(getattr(value, "_labels", None) for value in args if isinstance(value, Traced)):
        return labels.call(call, name, implementation, args, kwargs)
    is_in_order = not any(isinstance(each, str) and each != "C" for each in (*args, *kwargs.values()))
    if name in _GIVE_A_VIEW and args and isinstance(args[0], Traced) and is_in_order:
        return _view(name, implementation, args[0], args[1:], kwargs)
    if name in _ALIASING or name == "np.diff" and (*args[1:2], kwargs.get("n"))[0] == 0:
        return map_leaves(lambda leaf, _: _as_tracer(leaf), implementation(*args, **kwargs))

    def finished(result: Any, _: str = "") -> Any:
        if not isinstance(result, (Traced, arrays.Array)):
            return result
        fresh = _as_tracer(result)._frozen()
        if name in _GIVE_ARRAYS or (name == "np.copy" and not args[0]._is_scalar):
            fresh._is_scalar = False
        sources = [arg for arg in args if isinstance(arg, Traced)] if name in _MAY_GIVE_VIEWS else []
        is_copy = (name == "np.diag" and fresh.ndim == 2) or (name == "np.einsum" and len(args) > 2)
        if sources and fresh.shape and not is_copy:
            fresh._link(sources[0], None)
        return fresh

    result = core.call_by_program(implementation, args, kwargs)
    return finished(result) if isinstance(result, Traced) else map_leaves(finished, result)


def needs_no_care(name: str) -> bool:
    """Whether `call` only runs the implementation, so that `core` may replay that directly."""
    return name not in _NEED_CARE


def _as_tracer(value: Any) -> Any:
    return expose(core.captured(value), not value.shape) if isinstance(value, arrays.Array) else value


def contents_of(tree: Any) -> Any:
    """With each tracer's values in its place, cut off from the gradient."""
    return map_leaves(lambda leaf, _: leaf._plain_contents() if isinstance(leaf, Traced) else leaf, tree)


def is_followed(tree: Any) -> bool:
    """Whether a gradient is being taken of one of its leaves."""
    return any(isinstance(leaf, Traced) and leaf._is_followed for leaf in leaves(tree))


def call_without_gradient(what: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Hand a call that has no implementation to NumPy, unless that would lose a gradient."""
    if what in _CALLING_BACK:
        return _CALLING_BACK[what](*args, **kwargs)
    if what in WRITERS and args and isinstance(args[0], Traced):
        return WRITERS[what](*args, **kwargs)
    if what not in _DISCRETE and is_followed((args, kwargs)):
        cause = f"{what} into a plain array would lose the gradient" if what in WRITERS else f"{what} has no gradient"
        error = NoRule(*lost_gradient(cause, ADVICE).args)
        error.function = function
        raise error
    args, kwargs = contents_of((args, kwargs))
    return function(*args, **kwargs)
