"""`grad` and `value_and_grad`: derivatives of plain NumPy functions."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from .._fuse.call import Loans, admit, follow, present, whole_call
from .._fuse.containers import leaves, map_leaves
from .._ndarray import NDArray, adopt, array, asarray, core
from ..ops._core.operands import V, is_literal
from .lost_gradient import LostGradientError
from .tape import Tape
from .tracer import Tracer, expose, plain, watch


def gradients_of(tape: Tape, outputs: Sequence[V], seeds: Sequence[V], inputs: Sequence[Tracer]) -> list[V]:
    """Walk `tape` back from `outputs`, whose gradients are `seeds` (None is one), to the watched `inputs`."""
    seeded = [
        (output._slot, adopt(np.ones(output.shape, output.dtype)) if seed is None else seed)
        for output, seed in zip(outputs, seeds, strict=True)
        if isinstance(output, Tracer) and output._settled()._tape is tape
    ]
    slots = [tracer._slot for tracer in inputs]
    found = tape.backward(seeded, set(slots))
    return [plain(found[slot] if slot in found else np.zeros_like(x)) for slot, x in zip(slots, inputs, strict=True)]


def pull_back(function: Callable[..., Sequence[V]], inputs: Sequence[V], seeds: Sequence[V]) -> list[V]:
    """The gradient of each of the floating-point `inputs` of `function`, given those of its outputs; else None."""
    with Tape() as tape:
        traced = {i: watch(tape, x) for i, x in enumerate(inputs) if not is_literal(x) and x.dtype.kind == "f"}
        outputs = function(*[traced.get(i, x) for i, x in enumerate(inputs)])
        found = dict(zip(traced, gradients_of(tape, outputs, seeds, list(traced.values())), strict=True))
    return [found.get(i) for i in range(len(inputs))]


def kept_apart(gradients: Sequence[V]) -> list[V]:
    """The gradients as arrays of their own: one may be a broadcast view, or be shared between two inputs."""
    uses = collections.Counter(map(id, gradients))
    return [
        x if type(x) is NDArray and x.shape and uses[id(x)] == 1 and not x.is_view else np.copy(x) for x in gradients
    ]


def hand_over(value: V, as_scalar: bool, given: Collection[Any]) -> Any:
    """A finished result as the kind of array that the caller gave: traced, an NDArray, or NumPy's."""
    if isinstance(value, Tracer) or any(isinstance(item, Tracer) for item in given):
        return expose(value, as_scalar)
    value = core.as_result(value) if as_scalar else core.as_array(value)
    return value if any(isinstance(item, NDArray) for item in given) else present(value)


def _is_scalar(value: Any) -> bool:
    if isinstance(value, (Tracer, core.Array)):
        return value._is_scalar if isinstance(value, Tracer) else value._scalar
    return isinstance(value, (float, np.generic))


def _as_input(leaf: Any, path: str, others: Sequence[Any], loans: Loans) -> V:
    """The value of a differentiated leaf, which the function cannot change by writing through another name."""
    exact = isinstance(leaf, (Tracer, core.Array, np.generic, float)) or type(leaf) in (np.ndarray, np.memmap)
    if not exact and not isinstance(leaf, (int, complex)):
        raise TypeError(
            f"{path} is of type {type(leaf).__name__}; a gradient needs floats or plain arrays, "
            "alone or in tuples, lists and dicts"
        )
    value: V
    if isinstance(leaf, NDArray):
        value = array(leaf) if leaf._volatile or any(other is leaf for other in others) else leaf
    elif isinstance(leaf, Tracer):
        value = leaf
    else:
        value = array(admit(leaf)) if (loan := loans.borrow(leaf)) is None else asarray(loan)
    if value.dtype.kind != "f":
        raise TypeError(f"{path} is {value.dtype}; only real floating-point values have gradients")
    return value


def _as_loss(result: Any, name: str) -> V:
    if not isinstance(result, (Tracer, core.Array, np.ndarray, np.generic, int, float)):
        hint = "; pass has_aux=True if it returns a loss and something else" if isinstance(result, tuple) else ""
        raise TypeError(f"{name} must return a scalar to be differentiated, not {type(result).__name__}{hint}")
    loss = result if isinstance(result, Tracer) else asarray(admit(result))
    if loss.size != 1:
        raise ValueError(f"{name} returned shape {loss.shape}; reduce it to a scalar with sum or mean")
    if loss.dtype.kind not in "biuf":
        raise TypeError(f"{name} returned {loss.dtype}, and a gradient needs a real number")
    return loss


class _Differentiated:
    """What `grad` and `value_and_grad` return. A class, so that it pickles and binds as a method."""

    def __init__(self, function: Callable[..., Any], argnums: Any, has_aux: bool, with_value: bool) -> None:
        if not callable(function):
            raise TypeError(f"a gradient is taken of a function, not of {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._has_aux, self._with_value = function, has_aux, with_value
        self._several = isinstance(argnums, (tuple, list))
        self._argnums = tuple(map(operator.index, argnums if self._several else (argnums,)))
        self._label = getattr(function, "__name__", "the function")

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return whole_call(self, args, kwargs)

    def _within_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        positions = self._positions(len(args))
        chosen = tuple(args[position] for position in positions)
        given = leaves(chosen)
        loss, found, aux = self._queue(args, kwargs, positions)

        results = iter([hand_over(x, _is_scalar(leaf), given) for x, leaf in zip(found, given, strict=True)])
        gradients = map_leaves(lambda leaf, _: next(results), chosen if self._several else chosen[0])
        aux = map_leaves(lambda x, _: hand_over(x.value, x.is_scalar, given) if isinstance(x, _Extra) else x, aux)
        if not self._with_value:
            return (gradients, aux) if self._has_aux else gradients
        value = hand_over(loss, not loss.shape, given)
        return ((value, aux) if self._has_aux else value), gradients

    def _positions(self, count: int) -> list[int]:
        for number in self._argnums:
            if not -count <= number < count:
                raise TypeError(f"argnums has {number}, but {self._label} was given {count} positional argument(s)")
        positions = [number % count for number in self._argnums]
        if len(set(positions)) < len(positions):
            raise ValueError(f"argnums {self._argnums} names an argument twice")
        return positions

    def _queue(self, args: Any, kwargs: dict[str, Any], positions: list[int]) -> tuple[V, list[V], Any]:
        """Queue both passes. The intermediates die with this frame, before the queue is flushed."""
        args = list(args)
        others = [value for place, value in enumerate(args) if place not in positions] + list(kwargs.values())
        inputs: list[Tracer] = []
        with Loans() as loans, Tape() as tape:

            def trace(leaf: Any, path: str) -> Tracer:
                inputs.append(watch(tape, _as_input(leaf, path, others, loans)))
                return expose(inputs[-1], _is_scalar(leaf))  # its own object, since the function may write into it

            for position in positions:
                args[position] = map_leaves(trace, args[position], f"argument {position}")
            result, aux = self._call(args, kwargs), None
            if self._has_aux:
                if not isinstance(result, (tuple, list)) or len(result) != 2:
                    raise TypeError(f"with has_aux, {self._label} must return a pair: the loss and anything else")
                result, aux = result
            loss = _as_loss(result, self._label)
            gradients = gradients_of(tape, [loss], [None], inputs)
        aux = map_leaves(lambda leaf, _: _Extra(leaf) if isinstance(leaf, Tracer) else leaf, aux)
        return np.copy(plain(loss)) if self._with_value else None, kept_apart(gradients), aux

    def _call(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        try:
            return follow(self._function, tuple(args), kwargs)
        except ValueError as error:
            # NumPy answers `plain_array[i] = tracer` with an error of its own, which hides the cause.
            if isinstance(error.__cause__, LostGradientError):
                raise error.__cause__.with_traceback(error.__traceback__) from None
            raise


class _Extra:
    """A traced value among a function's further results, on its way out."""

    def __init__(self, tracer: Tracer) -> None:
        self.value, self.is_scalar = np.copy(plain(tracer)), tracer._is_scalar


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False) -> Callable[..., Any]:
    """The gradient of `f`, a NumPy function that returns a real scalar, for the argument(s) at `argnums`.

    Such an argument is a float or a floating-point array, or tuples, lists and dicts of them; its gradient has the
    same form. `f` may branch, loop and write into arrays, and the caller's copy of those arguments is never changed.
    With `has_aux`, `f` returns ``(loss, aux)`` and the result is ``(gradient, aux)``. Nest calls for higher orders.
    Code that would lose the gradient raises `LostGradientError`.
    """
    return _Differentiated(f, argnums, has_aux, with_value=False)


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the function returns ``(value, gradient)``, or ``((value, aux), gradient)`` with `has_aux`."""
    return _Differentiated(f, argnums, has_aux, with_value=True)
