"""Calls that leave followed code while a gradient is being taken. None may take part of the gradient with it.

A tracer defends itself, since it refuses to give up its value. A plain array that holds traced values cannot, so each
such call is searched for one.
"""

from __future__ import annotations

import functools
import itertools
import operator
import sys
from collections.abc import Callable
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from .._fuse.call import follow
from .._fuse.containers import leaves, map_leaves
from . import calls, core
from .core import Following, Traced
from .lost_gradient import ADVICE, LostGradientError, lost_gradient
from .python_calls import DECLINED

CACHED = type(functools.cache(id))
# The modules of Python whose compiled code looks into objects, or hands them to another thread or process.
_READING_MODULES = frozenset("_operator operator math cmath _pickle marshal array _struct _ctypes _queue".split())
_READING_BUILTINS = (float, complex, bytes, bytearray, memoryview)
HANDING_OVER = frozenset(
    "start submit map map_async imap imap_unordered starmap starmap_async apply apply_async".split()
)
_PROTOCOLS = [f"__{name}__" for name in "array array_interface float complex getitem iter call add mul getattr".split()]
_MOST_IN_A_TASK = 20_000  # objects that are searched
_WORKER_MODULES = ("threading", "concurrent.futures", "multiprocessing")


def is_compiled(callee: Any) -> bool:
    if isinstance(callee, type):
        return not any(
            isinstance(vars(cls).get(name), (FunctionType, staticmethod))
            for cls in callee.__mro__
            for name in ("__new__", "__init__")
        )
    return type(callee) is not FunctionType and type(getattr(type(callee), "__call__", None)) is not FunctionType  # noqa: B004


def is_compiled_library(callee: Any) -> bool:
    """Python's own compiled code asks a tracer for its value, and so cannot lose a gradient unnoticed."""
    if not is_compiled(callee) or hasattr(type(callee), "_within_call"):
        return False
    return any(module not in sys.stdlib_module_names | {"nd4jpy"} for module in _packages_of(callee))


def _packages_of(callee: Any) -> list[str]:
    owner = getattr(callee, "__self__", None) if type(callee) in (BuiltinFunctionType, MethodWrapperType) else callee
    owner = getattr(owner, "__objclass__", owner)
    if isinstance(owner, type(sys)):
        modules = [owner.__name__]
    elif owner is None:
        modules = [str(callee.__module__)]
    else:
        classes = (owner if isinstance(owner, type) else type(owner)).__mro__
        modules = [
            cls.__module__ for cls in classes if not cls.__flags__ & 0x200 or cls is classes[0] and _is_extension(cls)
        ]
    return [module.partition(".")[0] for module in modules]


def _is_extension(cls: type) -> bool:
    """A type on the heap may have been made by C code too."""
    return any(type(member) in (WrapperDescriptorType, MethodDescriptorType) for member in vars(cls).values())


def _name_of(callee: Any) -> str:
    if type(callee) is BuiltinFunctionType and callee.__qualname__.startswith(("pybind11", "PyCapsule")):
        return callee.__name__
    return str(getattr(callee, "__qualname__", None) or getattr(callee, "__name__", None) or type(callee).__name__)


def _copied(value: Any) -> Any:
    if not isinstance(value, Traced):
        return value
    return core.real_value(core.bottom_of(value), value._is_scalar, value._is_weak)


def call_with_constants(following: Following, call: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Tracers that no tape follows are plain values. The call gets copies, and what it writes into them is kept."""
    given = (args, kwargs)
    lifted = map_leaves(lambda leaf, _: following.lift(leaf), given)
    real = map_leaves(lambda leaf, _: _copied(leaf), lifted)
    result = call(*real)
    core.finish_arrays()
    for original, tracer, copy in zip(leaves(given), leaves(lifted), leaves(real), strict=True):
        if isinstance(tracer, Traced) and not tracer._is_scalar and copy.tobytes() != tracer._contents().tobytes():
            tracer[...] = copy
            result = original if result is copy else result
    return result


def call_library(following: Following, callee: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """It gets the values. That loses nothing if it keeps none, and gives only a truth, an index or a name."""
    lifted = map_leaves(lambda leaf, _: following.lift(leaf), (args, kwargs))
    if any(map(_is_python_function, leaves(lifted))):
        try:  # it may only pass the tracers on
            return follow(_Unseen(callee), *_with_callbacks_followed(following, callee, *lifted))
        except LostGradientError as error:
            raise _compiled_error(callee) from error
    if not calls.is_followed(lifted):
        return call_with_constants(following, _Unseen(callee)._within_call, args, kwargs)
    args, kwargs = map_leaves(lambda leaf, _: _copied(leaf), lifted)
    core.finish_arrays()
    if not all(map(_cannot_keep_floats, leaves((args, kwargs)))):
        raise _compiled_error(callee)
    # It may give its real results through an argument, and some libraries write even into a read-only one.
    floats = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "fc"]
    before = [each.tobytes() for each in floats]
    try:
        result = callee(*args, **kwargs)
    except Exception as error:
        raise _compiled_error(callee) from error
    if result is None or not all(map(_is_discrete, leaves(result))) or before != [each.tobytes() for each in floats]:
        raise _compiled_error(callee)
    return result


class _Unseen:
    """Calls compiled code with its arguments as they are."""

    def __init__(self, callee: Any) -> None:
        self._callee = callee

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        core.finish_arrays()
        return self._callee(*args, **kwargs)

    def _within_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self(*args, **kwargs)


class _Callback:
    """A function that is followed although compiled code calls it, and that gives it no hosted array."""

    __slots__ = ("_function",)

    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result, following = calls.call_back(self._function, *args, **kwargs), core.current_following()
        core.finish_arrays()
        return result if following is None else following.lift_all(result)


def _is_python_function(value: Any) -> bool:
    return type(value) in (FunctionType, MethodType, functools.partial)


def _with_callbacks_followed(following: Following, callee: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    others = [leaf for leaf in leaves((args, kwargs)) if not _is_python_function(leaf)]
    receiver = getattr(callee, "__self__", None)
    if following.reaches(
        _readable((receiver, others)) if type(receiver) is np.ndarray else (callee, _readable(others)), False
    ):
        raise _compiled_error(callee)
    if not following.reaches((args, kwargs), False):
        return args, kwargs
    return map_leaves(lambda leaf, _: _Callback(leaf) if _is_python_function(leaf) else leaf, (args, kwargs))


def _readable(tree: Any) -> list[Any]:
    """The leaves that compiled code could look into. It knows special methods, but not a class's own attributes."""
    found = []
    for leaf in leaves(tree):
        if type(leaf) is np.ndarray and leaf.dtype.kind == "O" and leaf.size <= _MOST_IN_A_TASK:
            found += [item for item in leaf.flat if _has_protocols(item)]
        elif _has_protocols(leaf):
            found.append(leaf)
    return found


def _has_protocols(value: Any) -> bool:
    return any(name in vars(cls) for cls in type(value).__mro__ for name in _PROTOCOLS)


def _cannot_keep_floats(value: Any) -> bool:
    if isinstance(value, (np.ndarray, np.generic)):
        return not value.dtype.hasobject
    return value is None or isinstance(value, (int, float, complex, str, bytes, np.dtype, type, slice))


def _is_discrete(value: Any) -> bool:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.dtype.kind in "biuSU"
    return isinstance(value, (int, str, np.dtype, type))


def _compiled_error(callee: Any) -> LostGradientError:
    return lost_gradient(f"{_name_of(callee)} is compiled code, which has no gradient", ADVICE)


def call_near_hosts(following: Following, callee: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A call with no traced argument, whose callee or arguments lead to a plain array that holds traced values."""
    if type(callee) is CACHED:
        return _call_cache(following, callee, args, kwargs)
    if type(callee) is FunctionType:
        receiver = args[:1] if callee.__name__ == "start" else ()  # a thread holds its own work
        is_worker = str(callee.__module__).startswith(_WORKER_MODULES)
        if is_worker and following.reaches((receiver, args[1:], kwargs), False, _MOST_IN_A_TASK):
            raise unfollowed_reader(f"the worker of {callee.__qualname__}")
    elif is_compiled_library(callee):
        return follow(_Unseen(callee), *_with_callbacks_followed(following, callee, args, kwargs))
    elif type(callee) is operator.attrgetter:
        found = [_attribute(args[0], path) for path in callee.__reduce__()[1]]
        return found[0] if len(found) == 1 else tuple(found)
    elif type(callee) is operator.methodcaller and callee.__reduce__()[0] is operator.methodcaller:  # no keywords
        given = callee.__reduce__()[1]
        return calls.call_back(_attribute(args[0], given[0]), *given[1:])
    elif is_compiled(callee) and not (type(callee) is operator.itemgetter or core.hooks_follow(callee)):
        if any(callee is each for each in _READING_BUILTINS) or not _READING_MODULES.isdisjoint(_packages_of(callee)):
            raise _compiled_error(callee)
    return DECLINED


def _call_cache(following: Following, cache: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A miss runs the function plainly. If following it then gives traced values, the cache must forget it."""
    misses = cache.cache_info().misses
    result = _Unseen(cache)(*args, **kwargs)
    if cache.cache_info().misses == misses:
        return result
    traced = follow(cache.__wrapped__, args, kwargs)
    if not following.reaches((traced,), True):
        return result
    cache.cache_clear()
    return traced


def _attribute(owner: Any, path: str) -> Any:
    return functools.reduce(functools.partial(calls.call_back, getattr), path.split("."), owner)


def check_evaluation(following: Following, callee: Any, args: Any, frame: Any) -> None:
    """For `eval` and `exec`, whose code runs plainly."""
    try:
        source = args[0] if isinstance(args[0], CodeType) else compile(args[0].strip(), "<string>", callee.__name__)
    except (AttributeError, IndexError, SyntaxError, ValueError):  # the call itself will say so
        return
    codes, spaces = [source], [each for each in args[1:] if each is not None] or [frame.f_globals, frame.f_locals]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    names = itertools.chain.from_iterable(code.co_names for code in codes)
    if following.reaches([space[name] for name in names for space in spaces if name in space], False):
        raise unfollowed_reader(f"the code that is given to {callee.__name__}")


def check_unfollowed(following: Following, callee: Any, args: Any, kwargs: Any) -> None:
    """For a call that is about to run plainly, and whose arguments lead to hosted memory."""
    calls_methods = type(callee) is np.ufunc or any(map(_is_python_function, leaves((callee, args, kwargs))))
    if calls_methods or following.reaches((callee, _readable((args, kwargs))), False):
        raise unfollowed_reader(callee)


def unfollowed_reader(function: Any) -> LostGradientError:
    """The error for code that runs plainly, and could read traced values from a plain array."""
    name = function if isinstance(function, str) else _name_of(function)
    return lost_gradient(f"{name} is not followed, and can reach an array that holds traced values", ADVICE)
