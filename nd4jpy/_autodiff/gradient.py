"""`grad` and `value_and_grad`, and what all derivatives of plain NumPy functions share."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .._fuse.call import follow, whole_call
from .._ndarray import NDArray
from ..ops._core.operands import V, is_literal
from . import core
from .core import Tape, Traced, watch
from .lost_gradient import LostGradientError
from .operations import plain
from .parameters import (
    derived_again,
    hand_over,
    input_value,
    is_numeric,
    is_scalar,
    kept_apart,
    like,
    map_numbers,
    numbers_in,
    own_copy,
    standing_for,
    value_of,
)


def walk_back(
    tape: Tape, outputs: Sequence[V], seeds: Sequence[V], inputs: Sequence[Any], keep: bool = False
) -> list[V]:
    """The gradients of the watched `inputs`, given those of the `outputs` (None is one)."""
    seeded = [
        (output._slot, core.filled(output.shape, output.dtype, 1) if seed is None else seed)
        for output, seed in zip(outputs, seeds, strict=True)
        if isinstance(output, Traced) and output._tape is tape
    ]
    found = tape.backward(seeded, [tracer._slot for tracer in inputs], keep)
    return [
        core.filled(x.shape, x.dtype, 0) if gradient is None else core.plain_value(gradient)
        for gradient, x in zip(found, inputs, strict=True)
    ]


def gradients_of(tape: Tape, outputs: Sequence[V], seeds: Sequence[V], inputs: Sequence[Any]) -> list[V]:
    """`walk_back` for graphs and ops, which take NDArrays and tracers."""
    return [*map(plain, walk_back(tape, [*map(core.plain_value, outputs)], seeds, inputs))]


def pull_back(function: Callable[..., Sequence[V]], inputs: Sequence[V], seeds: Sequence[V]) -> list[V]:
    """The gradient of each of the floating-point `inputs` of `function`, given those of its outputs; else None."""
    with Tape() as tape:
        traced = {i: watch(tape, x) for i, x in enumerate(inputs) if not is_literal(x) and x.dtype.kind in "fc"}
        outputs = function(*[traced[i]._frozen() if i in traced else x for i, x in enumerate(inputs)])
        found = dict(zip(traced, gradients_of(tape, outputs, seeds, list(traced.values())), strict=True))
    return [found.get(i) for i in range(len(inputs))]


class Run:
    """One call of a function with some of its arguments on a tape, which is closed once this has been made."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: dict[str, Any],
        positions: Sequence[int],
        has_aux: bool,
    ) -> None:
        self.label = getattr(function, "__name__", "the function")
        self.arguments = tuple(args[position] for position in positions)
        self.given = numbers_in(self.arguments)
        self.tape, self.aux = Tape(), None
        self.inputs: list[Any] = []
        following = core.current_following()
        following.for_ndarrays &= not any(isinstance(leaf, NDArray) for leaf in self.given)
        following.tapes.append(self.tape)
        try:
            self.result = self._call(function, list(args), kwargs, positions)
            if has_aux:
                if not isinstance(self.result, (tuple, list)) or len(self.result) != 2:
                    raise TypeError(f"with has_aux, {self.label} must return a pair: its result and anything else")
                self.result, self.aux = self.result
            self.outputs = [self._output(leaf) for leaf in numbers_in(self.result)]
            self.aux = map_numbers(lambda leaf, _: _Extra(leaf) if isinstance(leaf, Traced) else leaf, self.aux)
        finally:
            following.tapes.pop()
            self.tape.is_open = False
        following.prune_stores()

    def _call(self, function: Any, args: list[Any], kwargs: dict[str, Any], positions: Sequence[int]) -> Any:
        others = [value for place, value in enumerate(args) if place not in positions] + list(kwargs.values())

        def trace(leaf: Any, path: str) -> Any:
            self.inputs.append(watch(self.tape, input_value(leaf, path, others)))
            return standing_for(leaf, self.inputs[-1])  # its own object, since the function may write into it

        for position in positions:
            args[position] = map_numbers(trace, args[position], f"argument {position}", finish=derived_again)
        # NumPy and other libraries catch a conversion's error, and raise their own or take another branch.
        following = core.current_following()
        try:
            result = follow(function, tuple(args), kwargs)
        except Exception as error:
            refusal, following.refusal = following.refusal or error.__cause__, None
            if not isinstance(refusal, LostGradientError) or isinstance(error, LostGradientError):
                raise
            raise refusal.with_traceback(error.__traceback__) from None
        refusal, following.refusal = following.refusal, None
        if refusal is not None and not _was_expected(refusal):
            raise refusal
        return result

    def _output(self, leaf: Any) -> Any:
        return value_of(leaf) if is_numeric(leaf) or hasattr(type(leaf), "__array__") else leaf

    def checked_outputs(self) -> list[V]:
        """The outputs, which must all be numbers or arrays."""
        for output in self.outputs:
            if not is_numeric(output):
                raise TypeError(f"{self.label} must return numbers and arrays, not {type(output).__name__}")
        return self.outputs

    def pull(self, seeds: Sequence[V], keep: bool = False) -> list[V]:
        """The gradient of each input, given that of each output."""
        return walk_back(self.tape, self.outputs, seeds, self.inputs, keep)

    def handed_over(self, value: V, as_scalar: bool) -> Any:
        """As the kind of array that the caller gave."""
        return hand_over(value, as_scalar, self.given)

    def as_arguments(self, gradients: Sequence[V], also_given: Sequence[Any] = ()) -> tuple[Any, ...]:
        """The inputs' gradients, arranged as the arguments were."""
        pairs = zip(kept_apart(gradients), self.given, strict=True)
        given = [*self.given, *also_given]
        return like(self.arguments, [hand_over(value, is_scalar(leaf), given) for value, leaf in pairs], None)

    def values(self) -> Any:
        """The function's result."""
        pairs = zip(self.checked_outputs(), numbers_in(self.result), strict=True)
        return like(self.result, [self.handed_over(own_copy(_beneath(x)), is_scalar(leaf)) for x, leaf in pairs])

    def extras(self) -> Any:
        """The function's further results."""
        return _map_extras(
            self.aux, lambda extra: self.handed_over(own_copy(core.plain_value(extra.tracer)), extra.is_scalar)
        )


def _was_expected(refusal: Exception) -> bool:
    """Whether the code that caught it names its class, and so has chosen its other branch knowingly."""
    catcher = refusal.__traceback__
    return catcher is not None and LostGradientError.__name__ in catcher.tb_frame.f_code.co_names


def _beneath(output: V) -> V:
    """The output's value, which leaves the output itself on its closed tape, for the walks."""
    return core.plain_value(output._unsettled_copy()) if isinstance(output, Traced) else output


class _Extra(float):
    """A traced value among a function's further results, on its way out. As a float, it is found in a dataclass."""

    def __new__(cls, tracer: Any) -> _Extra:
        return super().__new__(cls)

    def __init__(self, tracer: Any) -> None:
        self.tracer, self.is_scalar = tracer._frozen(), tracer._is_scalar


def _map_extras(tree: Any, function: Callable[[_Extra], Any]) -> Any:
    return map_numbers(lambda leaf, _: function(leaf) if isinstance(leaf, _Extra) else leaf, tree)


class Derivative:
    """What `grad` and its kin return. A class, so that it pickles and binds as a method."""

    def __init__(self, function: Callable[..., Any], argnums: Any, has_aux: bool) -> None:
        if not callable(function):
            raise TypeError(f"a gradient is taken of a function, not of {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._has_aux = function, has_aux
        self._several = isinstance(argnums, (tuple, list))
        self._argnums = tuple(map(operator.index, argnums if self._several else (argnums,)))
        self._label = getattr(function, "__name__", "the function")

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return whole_call(self, args, kwargs)

    def _within_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The intermediates die on return, before the queue is flushed."""
        with core.differentiating():
            run = Run(self._function, args, kwargs, self._positions(len(args)), self._has_aux)
            with run.tape:
                return self._derive(run)

    def _derive(self, run: Run) -> Any:
        raise NotImplementedError

    def _positions(self, count: int) -> list[int]:
        for number in self._argnums:
            if not -count <= number < count:
                raise TypeError(f"argnums has {number}, but {self._label} was given {count} positional argument(s)")
        positions = [number % count for number in self._argnums]
        if len(set(positions)) < len(positions):
            raise ValueError(f"argnums {self._argnums} names an argument twice")
        return positions


class _Differentiated(Derivative):
    def __init__(self, function: Callable[..., Any], argnums: Any, has_aux: bool, with_value: bool) -> None:
        super().__init__(function, argnums, has_aux)
        self._with_value = with_value

    def _derive(self, run: Run) -> Any:
        loss = _checked_loss(run)
        value = run.handed_over(own_copy(_beneath(loss)), not loss.shape) if self._with_value else None
        run.result = None
        gradients = run.as_arguments(run.pull([None]))
        gradients = gradients if self._several else gradients[0]
        if not self._with_value:
            return (gradients, run.extras()) if self._has_aux else gradients
        return ((value, run.extras()) if self._has_aux else value), gradients


def _checked_loss(run: Run) -> V:
    if isinstance(run.result, (tuple, list, dict)) or len(run.outputs) != 1 or not is_numeric(run.outputs[0]):
        hint = "; pass has_aux=True if it returns a loss and something else" if isinstance(run.result, tuple) else ""
        kind = type(run.result).__name__
        raise TypeError(f"{run.label} must return a scalar to be differentiated, not {kind}{hint}")
    (loss,) = run.outputs
    if loss.size != 1:
        raise ValueError(f"{run.label} returned shape {loss.shape}; reduce it to a scalar with sum or mean")
    if loss.dtype.kind not in "biuf":
        raise TypeError(f"{run.label} returned {loss.dtype}, and a gradient needs a real number")
    return loss


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The gradient of `f`, a NumPy function that returns a real scalar, for the argument(s) at `argnums`.

    Such an argument is a float or a floating-point array, or tuples, lists, dicts and dataclasses of them; its gradient
    has the same form. `f` may branch, loop and write into arrays, and the caller's copy of those arguments is never
    changed. With `has_aux`, `f` returns ``(loss, aux)`` and the result is ``(gradient, aux)``. Nest calls for higher
    orders. Code that would lose the gradient raises `LostGradientError`.
    """
    return _Differentiated(f, argnums, has_aux, with_value=False)


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the function returns ``(value, gradient)``, or ``((value, aux), gradient)`` with `has_aux`."""
    return _Differentiated(f, argnums, has_aux, with_value=True)
