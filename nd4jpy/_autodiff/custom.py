"""`custom_vjp` and `checkpoint`: functions that choose how they are differentiated."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.signatures import signature_of
from .._fuse.call import follow, whole_call
from .._fuse.containers import map_leaves
from .._fuse.decorator import found_by_name
from ..ops._core.operands import V
from . import core
from .core import Traced
from .lost_gradient import lost_gradient
from .parameters import is_numeric, is_scalar, like, numbers_in, standing_for, value_of


class _Wrapper:
    """A function that is called as it is, except under differentiation."""

    def __init__(self, fun: Callable[..., Any]) -> None:
        if not callable(fun):
            raise TypeError(f"{type(self).__name__.strip('_').lower()} needs a function, not {type(fun).__name__}")
        functools.update_wrapper(self, fun, updated=())
        self.__wrapped__ = fun

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return whole_call(self, args, kwargs) if core.current_following() else self.__wrapped__(*args, **kwargs)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # As a decorator this has taken the original's name, so that name is the only way to find either again.
        name = getattr(self, "__qualname__", "<locals>")
        return name if found_by_name(self.__module__, name) is self else super().__reduce_ex__(protocol)


class custom_vjp(_Wrapper):
    """Give a function a gradient rule of your own, so that it may run compiled code. Use it as a decorator.

    Then call ``defvjp(fwd, bwd)``. ``fwd(*args)`` returns the function's result and whatever `bwd` will need.
    ``bwd(saved, gradient)`` returns a tuple with a gradient for each argument, or None for one that has none. Both are
    given plain arrays, unless a higher derivative is being taken. The arguments at `nondiff_argnums` are left out of
    that tuple, and are passed to `bwd` first.
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        super().__init__(fun)
        self._fixed = sorted(nondiff_argnums)
        self._rule: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """Set the rule."""
        if not (callable(fwd) and callable(bwd)):
            raise TypeError("defvjp needs two functions")
        self._rule = fwd, bwd

    def _within_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        following = core.current_following()
        if following is None:
            return follow(self.__wrapped__, args, kwargs)
        args = self._positional(args, kwargs)
        varying = tuple(value for place, value in enumerate(args) if place not in self._fixed)
        leaves = [following.lift(leaf) for leaf in numbers_in(varying)]
        if any(_is_followed(following.lift(leaf)) for place in self._fixed for leaf in numbers_in(args[place])):
            raise lost_gradient(f"an argument of {self.__name__} that is in nondiff_argnums is being differentiated")  # type: ignore[attr-defined]
        use = _Use(self, args, varying, leaves)
        if not any(map(_is_followed, leaves)):
            return follow(self.__wrapped__, use.arguments([*map(core.plain_value, use.inputs)]), {})
        if self._rule is None:
            raise AttributeError(f"{self.__name__} has no rule yet: call its defvjp(fwd, bwd)")  # type: ignore[attr-defined]
        results = core.apply_primitive(core.Custom(use.forward), use.inputs)
        return like(use.result, [*map(standing_for, numbers_in(use.result), results)])

    def _positional(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = signature_of(self.__wrapped__).bind(*args, **kwargs)
        except ValueError:  # compiled code may have no signature
            if kwargs:
                raise TypeError("pass the arguments of this custom_vjp function by position") from None
            return args
        bound.apply_defaults()
        if kwargs.keys() & bound.kwargs.keys():
            raise TypeError("a custom_vjp function cannot be given keyword-only arguments")
        return bound.args


def _is_followed(value: Any) -> bool:
    return isinstance(value, Traced) and value._is_followed


def _for_user(value: V, like_a_scalar: bool) -> Any:
    """A plain array of its own, unless an older tape follows the value."""
    value = core.plain_value(value)
    return core.expose(value, like_a_scalar) if isinstance(value, Traced) else core.real_value(value, like_a_scalar)


def _snapshot(value: Any) -> Any:
    """What `fwd` saves may be a work array that its next call fills again."""
    is_array = type(value) is np.ndarray and value.dtype.kind in "biufc" and value.flags.writeable
    return _for_user(value_of(value), False) if is_array else value


class _Use:
    """One call of a `custom_vjp` function."""

    def __init__(
        self, function: custom_vjp, args: tuple[Any, ...], varying: tuple[Any, ...], leaves: list[Any]
    ) -> None:
        self._function, self._fixed = function, {place: args[place] for place in function._fixed}
        self._places = [place for place, leaf in enumerate(leaves) if is_numeric(leaf) and not isinstance(leaf, int)]
        self.inputs = [value_of(leaves[place]) for place in self._places]
        self._scalars = [is_scalar(leaves[place]) for place in self._places]
        self._shapes = [value.shape for value in self.inputs]
        self._leaves = [0.0 if place in self._places else leaf for place, leaf in enumerate(leaves)]
        self._varying = like(varying, self._leaves)
        self.result: Any = None

    def arguments(self, values: Sequence[V]) -> tuple[Any, ...]:
        leaves = list(self._leaves)
        for place, value, like_a_scalar in zip(self._places, values, self._scalars, strict=True):
            leaves[place] = _for_user(value, like_a_scalar)
        args = list(like(self._varying, leaves))
        for place, value in self._fixed.items():
            args.insert(place, value)
        return tuple(args)

    def forward(self, values: Sequence[V], is_recorded: bool) -> tuple[list[V], Callable[[list[V]], list[V]]]:
        fwd, bwd = self._function._rule  # type: ignore[misc]
        answer = follow(fwd, self.arguments(values), {})
        if not isinstance(answer, (tuple, list)) or len(answer) != 2:
            raise TypeError("the fwd of a custom_vjp must return a pair: the result, and what bwd will need")
        result, saved = answer[0], map_leaves(lambda leaf, _: _snapshot(leaf), answer[1])
        leaves = numbers_in(result)
        if not all(map(is_numeric, leaves)):
            raise TypeError("a custom_vjp function must return numbers and arrays")
        outputs, scalars = [value_of(leaf) for leaf in leaves], [is_scalar(leaf) for leaf in leaves]
        level = max((each._tape.level for each in values if _is_followed(each)), default=0)
        if any(_is_followed(each) and each._tape.level > level for each in outputs):
            raise lost_gradient("a custom_vjp function uses a traced value that is not among its arguments")
        self.result = like(result, [0.0 if scalar else np.empty(0) for scalar in scalars])
        arranged, self.inputs = self.result, []

        def backward(gradients: list[V]) -> list[V]:
            gradient = like(arranged, map(_for_user, gradients, scalars))
            return self._checked(follow(bwd, (*self._fixed.values(), saved, gradient), {}))

        return outputs, backward

    def _checked(self, found: Any) -> list[V]:
        if not isinstance(found, (tuple, list)) or len(found) != len(self._varying):
            raise TypeError(f"the bwd of a custom_vjp must return a tuple with {len(self._varying)} gradient(s)")
        leaves = [leaf for pair in zip(found, self._varying, strict=True) for leaf in _gradient_leaves(*pair)]
        if len(leaves) != len(self._leaves):
            raise TypeError("the gradients that bwd returns must be arranged as the arguments are")
        gradients = [None if leaves[place] is None else value_of(leaves[place]) for place in self._places]
        for gradient, shape in zip(gradients, self._shapes, strict=True):
            if gradient is not None and gradient.shape != shape:
                raise ValueError(f"bwd returned a gradient of shape {gradient.shape} for an argument of shape {shape}")
        return gradients


def _gradient_leaves(gradient: Any, argument: Any) -> list[Any]:
    """None stands for all the leaves of its argument."""
    if gradient is None:
        return [None] * len(numbers_in(argument))
    if isinstance(argument, dict) and isinstance(gradient, dict):
        return [leaf for key, item in argument.items() for leaf in _gradient_leaves(gradient.get(key), item)]
    if isinstance(argument, (tuple, list)) and isinstance(gradient, (tuple, list)) and len(gradient) == len(argument):
        return [leaf for pair in zip(gradient, argument, strict=True) for leaf in _gradient_leaves(*pair)]
    return numbers_in(gradient)


class _Checkpoint(_Wrapper):
    def _within_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        following = core.current_following()
        tapes = [] if following is None else [tape for tape in following.tapes if tape.is_open]
        for tape in tapes:
            core.begin_segment(tape)
        try:
            return follow(self.__wrapped__, args, kwargs)
        finally:
            for tape in tapes:
                core.end_segment(tape)


def checkpoint(fun: Callable[..., Any], *, static_argnums: Any = (), prevent_cse: bool = True) -> Callable[..., Any]:
    """Make a function keep only its inputs for the gradient, and have the rest computed again on the way back.

    A loop of n steps that runs them in checkpoints of about the square root of n steps needs memory for only so many.
    The recorded ops are repeated and not `fun` itself, so it may use closures, random numbers and side effects.
    The keywords are JAX's, and have no effect.
    """
    return _Checkpoint(fun)
