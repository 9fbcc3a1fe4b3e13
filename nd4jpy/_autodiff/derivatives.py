"""`vjp`, `jvp`, `jacobian` and `hessian`.

A backward walk is linear in the gradients that it starts from. Recorded on a second tape, it can be walked backwards in
its turn, and that is forward mode. So no op needs a second rule.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._fuse.call import whole_call
from ..ops._core.operands import V
from . import core
from .core import Tape, watch
from .gradient import Derivative, Run, walk_back
from .parameters import hand_over, holds_floats, is_numeric, is_scalar, kept_apart, like, numbers_in, value_of


class _Task:
    """Work that is done within a call on the engine, and under differentiation."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self._work = work

    def __call__(self, *args: Any) -> Any:
        return whole_call(self, args, {})

    def _within_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with core.differentiating():
            return self._work(*args)


def _matching(given: Any, tree: Any, models: Sequence[V], what: str) -> list[V]:
    """The values of the leaves of `given`, which must be arranged and shaped as `tree`, whose values are `models`."""
    if is_numeric(tree) and isinstance(given, (list, tuple)):
        given = core.operand_of(given)
    found = _aligned(given, tree)
    if found is None or len(found) != len(models) or not all(map(is_numeric, found)):
        raise TypeError(f"the {what} must be numbers and arrays, arranged as the values that they belong to")
    values = [value_of(leaf) for leaf in found]
    for value, model in zip(values, models, strict=True):
        if value.shape != model.shape:
            raise ValueError(f"one of the {what} has shape {value.shape}, and its value has shape {model.shape}")
    return values


def _aligned(given: Any, tree: Any) -> list[Any] | None:
    if isinstance(tree, dict):
        if not isinstance(given, dict) or given.keys() != tree.keys():
            return None
        pairs = [(given[key], item) for key, item in tree.items()]
    elif isinstance(tree, (tuple, list)):
        if not isinstance(given, (tuple, list)) or len(given) != len(tree):
            return None
        pairs = list(zip(given, tree, strict=True))
    else:
        return numbers_in(given)
    parts = [_aligned(*pair) for pair in pairs]
    return None if None in parts else [leaf for part in parts for leaf in part or ()]


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Call ``fun(*primals)``, and return its result and a function that multiplies by its Jacobian from the left.

    That function takes a gradient for the result, arranged like it, and gives a tuple with one for each primal, or
    None for one that holds no floats. It may be called many times.
    With `has_aux`, `fun` returns ``(result, aux)``, and `aux` is returned last.
    """

    def begin() -> tuple[Any, ...]:
        positions = [place for place, primal in enumerate(primals) if holds_floats(primal)] or range(len(primals))
        run = Run(fun, primals, {}, positions, has_aux)
        result = run.values()
        core.current_following().keep_constants()

        def pull(cotangent: Any) -> tuple[Any, ...]:
            seeds = _matching(cotangent, result, run.outputs, "cotangents")
            found = run.as_arguments([*map(_copied, run.pull(seeds, keep=True))], numbers_in(cotangent))
            return tuple(map(dict(zip(positions, found, strict=True)).get, range(len(primals))))

        return (result, _Task(pull), run.extras()) if has_aux else (result, _Task(pull))

    return _Task(begin)()


def _copied(value: V) -> V:
    """A gradient may be a value that the tape still holds."""
    return value if isinstance(value, core.Traced) else value.copy()


class _Forward:
    """Multiplies a run's Jacobian by vectors from the right."""

    def __init__(self, run: Run, keep: bool) -> None:
        self._tape = Tape()
        self._seeds = [watch(self._tape, core.filled(z.shape, _inexact(z.dtype), 0)) for z in run.checked_outputs()]
        try:
            self._gradients = run.pull([seed._frozen() for seed in self._seeds], keep)
        finally:
            self._tape.is_open = False

    def push(self, tangents: Sequence[V], keep: bool = False) -> list[V]:
        """The tangent of each output, given that of each input; None leaves one out."""
        pairs = [pair for pair in zip(self._gradients, tangents, strict=True) if pair[1] is not None]
        return walk_back(self._tape, [x for x, _ in pairs], [tangent for _, tangent in pairs], self._seeds, keep)


def _inexact(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.kind in "fc" else np.dtype(float)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Call ``fun(*primals)``, and return its result and that result's derivative in the direction of `tangents`.

    `primals` and `tangents` are tuples or lists that are arranged alike. With `has_aux`, `fun` returns
    ``(result, aux)``, and `aux` is returned last.
    """
    if not (isinstance(primals, (tuple, list)) and isinstance(tangents, (tuple, list))):
        raise TypeError("jvp takes its primals and its tangents in tuples or lists, as in jvp(f, (x,), (v,))")

    def push() -> tuple[Any, ...]:
        models = [value_of(leaf) if is_numeric(leaf) else np.empty(0) for leaf in numbers_in(primals)]
        directions = _matching(tuple(tangents), tuple(primals), models, "tangents")
        run = Run(fun, primals, {}, range(len(primals)), has_aux)
        with run.tape:
            result, given = run.values(), [*run.given, *numbers_in(tangents)]
            pairs = zip(
                kept_apart(map(_copied, _Forward(run, keep=False).push(directions))), numbers_in(result), strict=True
            )
            derivative = like(result, [hand_over(value, is_scalar(leaf), given) for value, leaf in pairs], None)
            return (result, derivative, run.extras()) if has_aux else (result, derivative)

    return _Task(push)()


def _unit_vectors(model: V) -> Iterator[V]:
    for place in range(math.prod(model.shape)):
        unit = np.zeros(model.shape, _inexact(model.dtype))
        unit.flat[place] = 1
        yield core.in_best_form(unit)


def _block(slices: Sequence[V], output: V, argument: V, by_rows: bool) -> V:
    """One output's derivatives for one input, from its rows or its columns."""
    dtype = np.result_type(_inexact(output.dtype), argument.dtype)
    if not slices:
        return core.filled(output.shape + argument.shape, dtype, 0)
    stacked = core.expose(core.stacked([core.expose(each) for each in slices]))
    block = (stacked if by_rows else np.moveaxis(stacked, 0, -1)).flatten().reshape(output.shape + argument.shape)
    return core.plain_value(block.astype(dtype, copy=False))


class _Jacobian(Derivative):
    def _derive(self, run: Run) -> Any:
        outputs = run.checked_outputs()
        rows, columns = (sum(math.prod(each.shape) for each in side) for side in (outputs, run.inputs))
        is_complex = any(each.dtype.kind == "c" for each in outputs)
        blocks = None
        if is_complex or columns + 1 < rows and not run.tape.has_custom_rules:  # which need not be linear
            blocks = self._by_columns(run)
        results = []
        for row, leaf in zip(blocks or self._by_rows(run), numbers_in(run.result), strict=True):
            pairs = zip(kept_apart(row), run.given, strict=True)
            arranged = like(
                run.arguments, [run.handed_over(x, is_scalar(leaf) and is_scalar(at)) for x, at in pairs], None
            )
            results.append(arranged if self._several else arranged[0])
        jacobian = like(run.result, results, None)
        return (jacobian, run.extras()) if self._has_aux else jacobian

    @staticmethod
    def _by_rows(run: Run) -> list[list[V]]:
        blocks = []
        for output in run.outputs:
            rows = [walk_back(run.tape, [output], [unit], run.inputs, keep=True) for unit in _unit_vectors(output)]
            blocks.append([_block([row[i] for row in rows], output, x, True) for i, x in enumerate(run.inputs)])
        return blocks

    @staticmethod
    def _by_columns(run: Run) -> list[list[V]]:
        forward, count = _Forward(run, keep=True), len(run.inputs)
        columns = [
            [
                forward.push([unit if other == place else None for other in range(count)], True)
                for unit in _unit_vectors(x)
            ]
            for place, x in enumerate(run.inputs)
        ]
        return [
            [
                _block([column[i] for column in own], output, x, False)
                for own, x in zip(columns, run.inputs, strict=True)
            ]
            for i, output in enumerate(run.outputs)
        ]


def jacobian(fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The Jacobian of `fun` for the argument(s) at `argnums`, with the result's axes followed by the argument's.

    It is found by rows or by columns, whichever are fewer. If the result is a container, so is the Jacobian, and each
    of its leaves is arranged as the argument is. With `has_aux`, `fun` returns ``(result, aux)``, and so does this.
    """
    return _Jacobian(fun, argnums, has_aux)


def hessian(fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The second derivatives of `fun`: the Jacobian of its Jacobian. A scalar function of n numbers gives n by n."""
    return _Jacobian(_Jacobian(fun, argnums, has_aux), argnums, has_aux)
