"""The table behind `__array_function__`, and the convention by which an implementation passes a call on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import core

Function = TypeVar("Function", bound=Callable[..., Any])

_implementations: dict[Callable[..., Any], Callable[..., Any]] = {}
load_forms: Any = None  # they are built on this module, so the package hands over the function
FACTORIES = frozenset[Any]({
    np.zeros, np.ones, np.empty, np.full, np.arange, np.eye, np.identity, np.tri, np.fromfunction, np.fromiter,
    np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray, np.linspace,
})  # fmt: skip
_SNAPSHOT_BYTES = 256 << 10  # the engine copies a plain operand up to this size, so that its op can wait
WRITERS = frozenset({"copyto", "fill", "fill_diagonal", "nan_to_num", "place", "putmask"})


class Declined(Exception):
    """The engine cannot do exactly what NumPy would. Raise it before writing to any existing array.

    `why` is shown by `explain`; None means only that the call is too small to be worth queueing.
    """

    @property
    def why(self) -> str | None:
        return self.args[0]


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


def is_ours(value: Any) -> bool:
    """Whether it is an NDArray or a stand-in. Unlike `isinstance`, this leaves a type checker its NumPy methods."""
    return isinstance(value, core.Array)


def can_wait(*arrays: Any) -> bool:
    """Whether ops on these arrays wait in the queue. If not, each step of a composition is a pass and a temporary."""
    return not any(each._volatile if is_ours(each) else each.nbytes > _SNAPSHOT_BYTES for each in arrays)


def require_waiting(*arrays: Any) -> None:
    """Decline a composition that NumPy does in one step, unless it will be one pass here too."""
    if not can_wait(*arrays):
        raise Declined("an operand is memory that NumPy can see")


def accepted(result: Any) -> Any:
    """The result of a core function, unless that declined."""
    if result is core.DECLINED:
        raise Declined(core.last_refusal())
    return result


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], receiver: Any) -> Any:
    """A NumPy function on our arrays: queued if there is an implementation that accepts, else run in NumPy.

    `receiver` is the array that NumPy dispatched on. For a factory that is `like`, which is not among the arguments.
    """
    implementation = form_of(function)
    if function in FACTORIES:
        return _create(implementation, function, args, kwargs, receiver)
    if implementation is None:
        return core.run_in_numpy(function, args, kwargs, "it has no fused form")
    return attempt(implementation, function, args, kwargs)


def _create(
    implementation: Any, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], like: Any
) -> Any:
    if implementation is None:
        result = core.run_in_numpy(function, args, kwargs, "it has no fused form")
    else:
        result = attempt(partial(implementation, like), function, args, kwargs)
    return core.as_public(result) if is_ours(result) and core.as_public(like) is like else result


def attempt(
    implementation: Callable[..., Any], function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Try an implementation, and run `function` in NumPy if it declines."""
    try:
        return implementation(*args, **kwargs)
    except Declined as declined:
        why = declined.args[0]
    except TypeError as error:
        if not _is_from_the_call(error):
            raise
        why = "these arguments have no fused form"  # they did not fit the implementation's signature
    # A call that only reads need not wait for queued readers. No function with a fused form takes `out` second.
    writing = why is not None or len(args) > 2 or function.__name__ in WRITERS
    return core.run_in_numpy(function, args, kwargs, why, writing, lazy_scalar=True)


def _is_from_the_call(error: TypeError) -> bool:
    """Whether the error came before any body ran, but for those of wrappers that only pass their arguments on."""
    entry = error.__traceback__.tb_next if error.__traceback__ else None
    while entry is not None and entry.tb_frame.f_code.co_name == "forward":
        entry = entry.tb_next
    return entry is None


def implementation_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The fused form of a NumPy function; declines if there is none."""
    implementation = form_of(function)
    if implementation is None:
        raise Declined("it has no fused form")
    return implementation


def form_of(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """The fused form of a NumPy function, or None."""
    if function not in _implementations:
        load_forms()
    return _implementations.get(function)
