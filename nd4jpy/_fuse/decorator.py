"""`nd.fuse` and `nd.unfused`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Generator
from types import FrameType, FunctionType, MethodType
from typing import Any, ParamSpec, TypeVar, cast

from .call import Fused, fused_stretch, plain_result, whole_call
from .twins.hooks import leave_unfollowed

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_GENERATOR, _ASYNCHRONOUS = 0x20, 0x80 | 0x100 | 0x200  # code flags; importing `inspect` for them takes too long
_NAMES = ("__module__", "__name__", "__qualname__", "__doc__")


def fuse(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make NumPy code run fused, vectorised and threaded, unchanged and from its first call.

    The whole call is followed, into methods and libraries, and any array that it meets or makes joins in without a
    copy. All code sees real ndarrays and NumPy scalars. The body runs on every call, so control flow and new shapes
    need nothing special. NumPy's default floating-point warnings are not emitted.
    """
    if not callable(function):
        raise TypeError(f"nd.fuse needs a callable, not {type(function).__name__}")
    if isinstance(function, FusedFunction):
        return function
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    if flags & _ASYNCHRONOUS:
        return function  # other tasks run while it waits, and could change its arguments
    if flags & _GENERATOR and isinstance(function, MethodType):  # a function in its place would bind again
        return MethodType(fuse(function.__func__), function.__self__)
    if flags & _GENERATOR:
        return cast("Callable[Arguments, Result]", _fused_generator(function))
    return cast("Callable[Arguments, Result]", FusedFunction(function))


def unfused(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a callable as one that a fused call never follows, and give it back.

    It then runs in plain NumPy, with all that it calls. For a method the mark holds for every object of its class.
    """
    if not callable(function):
        raise TypeError(f"nd.unfused needs a callable, not {type(function).__name__}")
    leave_unfollowed(getattr(function, "__func__", function))
    return function


def _of_the_original(name: str) -> property:
    return property(
        lambda self: getattr(self.__wrapped__, name), lambda self, value: setattr(self.__wrapped__, name, value)
    )


class FusedFunction(Fused):
    """A function that `nd.fuse` made. `__wrapped__` is the original."""

    __code__, __defaults__, __kwdefaults__, __globals__, __closure__, __builtins__ = map(
        _of_the_original, ("__code__", "__defaults__", "__kwdefaults__", "__globals__", "__closure__", "__builtins__")
    )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A function, to `inspect` and to IPython's reloading. cloudpickle would then send only the original."""
        is_function = type(self.__wrapped__) is FunctionType and _modules_by_value(sys._getframe().f_back) is None
        return FunctionType if is_function else type(self)

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        for name in functools.WRAPPER_ASSIGNMENTS:
            if hasattr(function, name):
                setattr(self, name, getattr(function, name))
        if isinstance(function, FunctionType):
            vars(self).update({name: value for name, value in vars(function).items() if name != "__wrapped__"})

    if sys.version_info >= (3, 14):

        def __getattr__(self, name: str) -> Any:
            """Annotations are evaluated when they are first read, which may be long after the decoration."""
            return self.__wrapped__.__annotations__ if name == "__annotations__" else self.__getattribute__(name)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        original = self.__wrapped__
        binds = type(original) is FunctionType or (
            hasattr(type(original), "__get__")
            and not isinstance(original, staticmethod)
            and original.__get__(instance, owner) is not original  # a bound method has `__get__` from Python 3.13
        )
        return super().__get__(instance, owner) if binds else self

    def __repr__(self) -> str:
        return f"nd.fuse({self.__wrapped__!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # As a decorator we have taken the original's name, so that name is the only way to find either again.
        module, name = vars(self).get("__module__") or "", vars(self).get("__qualname__", "<locals>")
        by_value = _modules_by_value(sys._getframe().f_back) or ()
        if found_by_name(module, name) is self and not any(f"{module}.".startswith(f"{each}.") for each in by_value):
            return name
        # The names are repeated because a recursive function is fused again before cloudpickle has filled it in.
        state = {
            key: value
            for key, value in vars(self).items()
            if key in _NAMES or value is not getattr(self.__wrapped__, key, self)
        }
        return FusedFunction, (self.__wrapped__,), state


def found_by_name(module: str, qualified_name: str) -> Any:
    """What pickle would find under a name, or None."""
    found: Any = sys.modules.get(module)
    for part in qualified_name.split("."):
        found = getattr(found, part, None)
    return found


def _modules_by_value(caller: FrameType | None) -> list[str] | None:
    """If the caller is cloudpickle, or a copy as in joblib, the modules whose functions it sends as code."""
    registry = caller.f_globals.get("list_registry_pickle_by_value") if caller else None
    return None if registry is None else ["__main__", *registry()]


def _fused_generator(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each stretch between two yields is fused, and has run completely when it yields."""

    @functools.wraps(function)
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        body = whole_call(function, args, kwargs)
        resume, message = body.send, None
        while True:
            try:
                value = fused_stretch(resume, message)
            except StopIteration as stop:
                return plain_result(stop.value)
            except BaseException as error:
                _hide_our_frames(error)
                raise
            try:
                resume, message = body.send, (yield value)
            except BaseException as error:
                _hide_our_frames(error)
                resume, message = body.throw, error

    return generator


def _hide_our_frames(error: BaseException) -> None:
    while (entry := error.__traceback__) and entry.tb_frame.f_globals.get("__name__", "").startswith("nd4jpy."):
        error.__traceback__ = entry.tb_next
