"""The table behind `__array_function__`, and the convention by which an implementation passes a call on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from . import core

Function = TypeVar("Function", bound=Callable[..., Any])

_implementations: dict[Callable[..., Any], Callable[..., Any]] = {}


class Declined(Exception):
    """The engine cannot do exactly what NumPy would. Raise it before writing to any existing array.

    `why` is shown by `explain`; None means only that the call is too small to be worth queueing.
    """

    def __init__(self, why: str | None) -> None:
        self.why = why


def implements(*functions: Callable[..., Any]) -> Callable[[Function], Function]:
    """Route NumPy functions to the decorated one. Arguments that it lacks, or a Declined, send a call to NumPy."""

    def register(implementation: Function) -> Function:
        _implementations.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def require(*arrays: Any) -> None:
    """Decline unless these are non-empty arrays with kernels, and worth queueing."""
    why = core.refusal(*arrays)
    if why is not False:
        raise Declined(why)


def accepted(result: Any) -> Any:
    """The result of a core function, unless that declined."""
    if result is core.DECLINED:
        raise Declined(core.last_refusal())
    return result


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A NumPy function on our arrays: queued if there is an implementation that accepts, else run in NumPy."""
    implementation = _implementations.get(function)
    if implementation is None:
        return core.run_in_numpy(function, args, kwargs, "it has no fused form")
    return attempt(implementation, function, args, kwargs)


def attempt(
    implementation: Callable[..., Any], function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Try an implementation, and run `function` in NumPy if it declines."""
    try:
        return implementation(*args, **kwargs)
    except Declined as declined:
        why = declined.why
    except TypeError as error:
        if error.__traceback__ is None or error.__traceback__.tb_next is not None:
            raise
        why = "these arguments have no fused form"  # they did not fit the implementation's signature
    return core.run_in_numpy(function, args, kwargs, why, lazy_scalar=True)


def implementation_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The fused form of a NumPy function; declines if there is none."""
    if function not in _implementations:
        raise Declined("it has no fused form")
    return _implementations[function]
