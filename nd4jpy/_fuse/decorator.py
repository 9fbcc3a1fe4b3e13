"""`nd.fuse`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Generator
from types import FrameType, FunctionType
from typing import Any, ParamSpec, TypeVar, cast

from .calls import Fused, Scope
from .escapes import recover

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_GENERATOR, _ASYNCHRONOUS = 0x20, 0x80 | 0x200  # code flags; importing `inspect` for them takes too long
_NAMES = ("__module__", "__name__", "__qualname__", "__doc__")


def fuse(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make NumPy code run fused, vectorised and threaded, unchanged and from its first call.

    Arrays in arguments, keywords, tuples, lists and dicts go in without a copy, and real ndarrays and NumPy scalars
    come out. The body runs on every call, so control flow and new shapes need nothing special. During the call,
    reach the arguments' memory only through the arguments: writes to it land by the time the call returns.
    """
    if not callable(function):
        raise TypeError(f"nd.fuse needs a callable, not {type(function).__name__}")
    if isinstance(function, FusedFunction):
        return function
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    if flags & _ASYNCHRONOUS:
        return function  # other tasks run while it waits, and could change its arguments
    if flags & _GENERATOR:
        return cast("Callable[Arguments, Result]", _fused_generator(function))
    return cast("Callable[Arguments, Result]", FusedFunction(function))


class FusedFunction(Fused):
    """A function that `nd.fuse` made. `__wrapped__` is the original."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        for name in (*_NAMES, "__annotations__"):
            if hasattr(function, name):
                setattr(self, name, getattr(function, name))
        if isinstance(function, FunctionType):
            vars(self).update({name: value for name, value in vars(function).items() if name != "__wrapped__"})

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        binds = hasattr(type(self.__wrapped__), "__get__") and not isinstance(self.__wrapped__, staticmethod)
        return super().__get__(instance, owner) if binds else self

    def _recover(self, scope: Scope, roots: tuple[Any, ...]) -> None:
        recover(scope, (*roots, self.__wrapped__))

    def __repr__(self) -> str:
        return f"nd.fuse({self.__wrapped__!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # As a decorator we have taken the original's name, so that name is the only way to find either again.
        module, name = vars(self).get("__module__") or "", vars(self).get("__qualname__", "<locals>")
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is self and not _sent_by_value(module, sys._getframe().f_back):
            return name
        # The names are repeated because a recursive function is fused again before cloudpickle has filled it in.
        state = {
            key: value
            for key, value in vars(self).items()
            if key in _NAMES or value is not getattr(self.__wrapped__, key, self)
        }
        return FusedFunction, (self.__wrapped__,), state


def _sent_by_value(module: str, pickler: FrameType | None) -> bool:
    """Whether the pickler is cloudpickle, or a copy as in joblib, and would send this module's functions as code."""
    registry = pickler.f_globals.get("list_registry_pickle_by_value") if pickler else None
    return registry is not None and any(f"{module}.".startswith(f"{name}.") for name in ("__main__", *registry()))


def _fused_generator(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each stretch between two yields is fused, and has run completely when it yields."""

    @functools.wraps(function)
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        scope = Scope(function, lasting=True)
        body = function(*map(scope.admit, args), **{name: scope.admit(value) for name, value in kwargs.items()})
        if scope.needs_real_arrays:
            return (yield from function(*args, **kwargs))

        def hand_over(value: Any) -> Any:
            value = scope.restore(value)
            recover(scope, (value, args, kwargs, function))
            return value

        resume, message = body.send, None
        while True:
            scope.open()
            try:
                value = resume(message)
            except StopIteration as stop:
                scope.close()
                return hand_over(stop.value)
            except BaseException as error:
                scope.close(error)
                hand_over(error)
                raise
            scope.close()
            value = hand_over(value)
            try:
                resume, message = body.send, (yield value)
            except BaseException as error:
                resume, message = body.throw, error

    return generator
