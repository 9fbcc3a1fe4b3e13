"""Lets a public function that has one of NumPy's names take all the arguments that NumPy's takes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import core

_PADDINGS = ("constant", "reflect", "symmetric", "edge", "wrap")  # what the op behind `nd.pad` knows


def with_numpys_arguments(name: str, ours: Any) -> Any:
    """What `nd.<name>` is. A call that does not fit our signature goes to NumPy's function, which queues what it can.

    Ops and graphs keep the plain functions, which have only the arguments that an op can record.
    """
    if name == "show_config" or name not in vars(np):
        return ours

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

    function.__module__ = "nd4jpy"  # where pickle finds this very object
    function.__doc__ = f"{(ours.__doc__ or '').rstrip()}\n\nIt also takes the other arguments of `numpy.{name}`."
    return function


def _is_known_padding(x: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> bool:
    return isinstance(mode, str) and mode in _PADDINGS and np.ndim(constant_values) == 0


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
