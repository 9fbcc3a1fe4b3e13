"""Lets a public function that has one of NumPy's names take all the arguments that NumPy's takes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import core

_NUMPYS_PADDINGS = ("empty", "linear_ramp", "maximum", "mean", "median", "minimum")  # which no op has


def take_numpys_arguments(namespace: dict[str, Any]) -> dict[str, Any]:
    """Replace each function that a module defines and exports under one of NumPy's names, and give the new ones."""
    names = [name for name in namespace["__all__"] if name in vars(np)]
    own = {name: namespace[name] for name in names if namespace[name].__module__ == namespace["__name__"]}
    widened = {name: _widened(name, function) for name, function in own.items()}
    namespace.update(widened)
    return widened


def _widened(name: str, ours: Callable[..., Any]) -> Callable[..., Any]:
    """A call that does not fit our own parameters goes to NumPy's function, which queues or records what it can."""

    @functools.wraps(ours)
    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            if name != "pad" or _is_known_padding(*args, **kwargs):
                return ours(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__.tb_next is not None:  # type: ignore[union-attr]
                raise
        try:
            return call_numpy(getattr(np, name), *args, **kwargs)
        except TypeError as error:
            error.add_note(f"The call does not fit nd.{name}'s own parameters, so all of it went to numpy.{name}.")
            raise

    function.__doc__ = f"{(ours.__doc__ or '').rstrip()}\n\nIt also takes the other arguments of `numpy.{name}`."
    return function


def _is_known_padding(x: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> bool:
    return not (callable(mode) or mode in _NUMPYS_PADDINGS or np.ndim(constant_values))


def call_numpy(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call one of NumPy's functions, and give its new results as NDArrays. An `out` comes back as it was given."""
    result = function(*args, **kwargs)
    given = [*args, *kwargs.values()]
    outputs = [*args[1:], kwargs.get("out")]
    if any(result is each or type(each) is tuple and any(result is item for item in each) for each in outputs):
        return result
    if isinstance(result, np.generic):
        return core.as_result(core.adopt(np.array(result)))
    if type(result) in (tuple, list):
        return type(result)(_as_ours(each, given) for each in result)
    return _as_ours(result, given)


def _as_ours(value: Any, given: list[Any]) -> Any:
    if type(value) is not np.ndarray:
        return core.as_public(value) if isinstance(value, core.Array) else value
    # An object's `__array__` may hand out an array that the object keeps.
    is_lent = any(
        each is value or hasattr(type(each), "__array__") and not isinstance(each, (np.ndarray, np.generic))
        for each in given
    )
    return core.share(value) if is_lent or value.base is not None else core.adopt(value)
