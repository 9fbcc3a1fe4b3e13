"""Branches and loops in a graph. Each is one op that holds `bodies`, and gets its gradient by being traced as it runs.

Importers call `branch` and `loop` with functions that import a subgraph's nodes into the same graph `sd`:

    def body(count, total, row):                     # the state, then a row of each scanned input
        return count + 1, total + row, total * row   # the next state, then any values to be stacked

    count, total, products = loop(sd, lambda count, total: count < limit, body, [0, start], scanned=[rows])

- A function reads outer variables by using them. The ops and unnamed constants that it adds move into the body when it
  returns, so nothing made inside may be kept for use outside or in another body. Import what it needs beforehand.
- A loop's body is called again, with looser layouts, if it changes a shape or a dtype of the state. All
  that the first call added is taken back. With `keeps_dtypes`, a dtype that changes is an error instead.
- Scanning and stacking cost time in proportion to the turns, and so do their gradients. For an array that a loop
  writes at computed places, stack the places and the values, and scatter them afterwards.
- If a loop takes no turn, sizes of a stacked value that the graph does not know come from `row_shapes`, or are 0.
- Both raise ValueError past `bodies.MAX_DEPTH` levels, before they call anything. Neither op is ever folded.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._autodiff.composite import CompositeOp
from .._autodiff.numpy_calls.table import values
from .._autodiff.operations import plain
from ..ops._core.operands import Shape, V, is_literal
from ..ops._core.symbol import functions
from .bodies import Additions, Body, Layout, all_or_nothing, trace
from .methods import Methods
from .variable import SDVariable

if TYPE_CHECKING:
    from .graph import SameDiff

Function = Callable[..., Any]
# Tracing a loop again traces those inside it again, which could multiply at each level. After so many repeats within
# one outermost statement, loops assume nothing about the shapes of their state.
_MOST_REPEATS = 16


class _ControlOp(CompositeOp):
    """An op whose last inputs are the outer variables that its bodies read, first those of one and then the other's."""

    deterministic = False  # a body may draw random numbers, cost any amount or never end

    def _check(self) -> None:
        input_count = self._checked_input_count(**self._settings)
        if self.args and (len(self.args) != input_count or any(map(is_literal, self.args))):
            raise ValueError(f"the bodies of this {self.op_name} need {input_count} arrays as its inputs")

    def _checked_input_count(self, *bodies: Any, **properties: Any) -> int:
        """The number of inputs that the properties call for. Raises unless they suit each other and the outputs."""
        raise NotImplementedError

    def _identity(self) -> tuple[Any, ...]:
        return *super()._identity(), *(id(each) for each in self._settings.values() if isinstance(each, Body))


def _check_body(body: Any, role: str, result_count: int, least_parameters: int) -> None:
    if not isinstance(body, Body):
        raise TypeError(f"{role} must be a body, not {type(body).__name__}")
    if len(body.results) != result_count:
        raise ValueError(f"{role} returns {len(body.results)} value(s) instead of {result_count}")
    if len(body.parameters) < least_parameters:
        raise ValueError(f"{role} takes {len(body.parameters)} value(s), but is given {least_parameters}")


def _check_condition(value: V) -> None:
    if any(size not in (1, None) for size in value.shape or ()):
        raise ValueError(f"a condition must be one value, not of shape {value.shape}; reduce it with any or all")


def _holds(condition: V) -> bool:
    _check_condition(condition)
    return bool(values(condition).item())


class If(_ControlOp, name="if"):
    """Runs one of two bodies. Its inputs are the condition, the arguments of `true_body`, and those of `false_body`."""

    def _checked_input_count(self, true_body: Body, false_body: Body) -> int:  # type: ignore[override]
        _check_body(true_body, "the true body", self.num_outputs, 0)
        _check_body(false_body, "the false body", self.num_outputs, 0)
        return 1 + len(true_body.parameters) + len(false_body.parameters)

    def compute(self, condition: V, *arguments: V, true_body: Body, false_body: Body) -> list[V]:  # type: ignore[override]
        """The results of the body that the condition chooses."""
        split = len(true_body.parameters)
        return true_body.run(arguments[:split]) if _holds(condition) else false_body.run(arguments[split:])

    def infer(self, *inputs: Any, true_body: Body, false_body: Body) -> Sequence[tuple[Shape, Any]]:  # type: ignore[override]
        """What the two bodies' results have in common."""
        pairs = zip(true_body.results, false_body.results, strict=True)
        return [Layout.of(one).joined(Layout.of(other)) for one, other in pairs]  # type: ignore[misc]


class While(_ControlOp, name="while"):
    """Runs `body` while `condition` holds and the scanned inputs have rows left. It has one or both of those.

    The inputs are the state, the scanned arrays, and what `body` and then `condition` read besides. The outputs are the
    final state, and each further result of the body, stacked over the turns.
    """

    def _checked_input_count(  # type: ignore[override]
        self, condition: Body | None, body: Body, states: int, scanned: int, row_shapes: Sequence[Any] = ()
    ) -> int:
        if not (type(states) is type(scanned) is int and 0 <= states <= self.num_outputs and scanned >= 0):
            raise ValueError(f"a loop with {self.num_outputs} outputs cannot carry {states!r} and scan {scanned!r}")
        _check_body(body, "the loop's body", self.num_outputs, states + scanned)
        if row_shapes and len(row_shapes) != self.num_outputs - states:
            raise ValueError(f"a loop stacks {self.num_outputs - states} value(s), but has {len(row_shapes)} shapes")
        if condition is None and scanned:
            return len(body.parameters)
        _check_body(condition, "the loop's condition", 1, states)
        return len(body.parameters) + len(condition.parameters) - states  # type: ignore[union-attr]

    def compute(  # type: ignore[override]
        self, *inputs: V, condition: Body | None, body: Body, states: int, scanned: int, row_shapes: Sequence[Any] = ()
    ) -> list[V]:
        """Take the turns, one at a time."""
        state, sequences = list(inputs[:states]), inputs[states : states + scanned]
        for_body, for_condition = inputs[states + scanned : len(body.parameters)], inputs[len(body.parameters) :]
        stacks: list[list[V]] = [[] for _ in body.results[states:]]
        for turn in range(_common_length(sequences)) if sequences else itertools.count():
            if condition is not None:
                if not _holds(condition.run([*state, *for_condition])[0]):
                    break
                condition.record()
            state = body.run([*state, *(plain(each[turn, ...]) for each in sequences), *for_body])
            body.record()
            for stack in reversed(stacks):
                stack.append(state.pop())
        return [*state, *itertools.starmap(_stacked, itertools.zip_longest(stacks, body.results[states:], row_shapes))]

    def infer(  # type: ignore[override]
        self, *inputs: Any, condition: Body | None, body: Body, states: int, scanned: int, row_shapes: Any = ()
    ) -> Sequence[tuple[Shape, Any]]:
        """The state is as the body takes it. The number of turns is known only if nothing but scanning ends them."""
        turns = inputs[states].shape[0] if condition is None and inputs[states].shape else None
        stacked = [(None if z.shape is None else (turns, *z.shape), z.dtype) for z in body.results[states:]]
        return [*map(Layout.of, body.parameters[:states]), *stacked]  # type: ignore[list-item]


def _common_length(sequences: Sequence[V]) -> int:
    lengths = {each.shape[:1] for each in sequences}
    if len(lengths) > 1 or () in lengths:
        raise ValueError(f"scanned inputs must be of one length, not of shapes {[each.shape for each in sequences]}")
    return lengths.pop()[0]


def _stacked(rows: list[V], result: SDVariable, declared: Any) -> V:
    if rows:
        return functions().stack(rows, 0)
    shape = (declared or ()) if result.shape is None else result.shape
    if declared is not None and len(declared) == len(shape):
        shape = [other if size is None else size for size, other in zip(shape, declared, strict=True)]
    return np.zeros((0, *(size if isinstance(size, int) else 0 for size in shape)), result.dtype)


def branch(sd: SameDiff, condition: Any, true_body: Function, false_body: Function, *inputs: Any) -> Any:
    """Add an `If`. Returns a tuple of its outputs, or just the one if `true_body` returns a bare value."""
    with all_or_nothing(sd):
        arguments = [sd._adopt(each) for each in inputs]
        condition = sd._adopt(condition(*arguments) if callable(condition) else condition)
        _check_condition(condition)
        layouts = [Layout.of(each) for each in arguments]
        true = trace(sd, true_body, layouts, "the true body")
        false = trace(sd, false_body, layouts, "the false body")
        operands = [condition, *arguments, *true.captured, *arguments, *false.captured]
        outputs = If(*operands, true_body=true.body, false_body=false.body, num_outputs=len(true.body.results)).outputs
    return outputs[0] if true.is_bare else tuple(outputs)


def loop(
    sd: SameDiff,
    condition: Function | None,
    body: Function,
    state: Sequence[Any],
    *,
    scanned: Sequence[Any] = (),
    keeps_dtypes: bool = False,
    row_shapes: Sequence[Any] = (),
) -> Any:
    """Add a `While`. Returns a tuple of its outputs, or just the one if `body` returns a bare value."""
    if not sd._open_bodies:
        sd._repeated_traces = 0
    with all_or_nothing(sd):
        state, scanned = [sd._adopt(each) for each in state], [sd._adopt(each) for each in scanned]
        rows = [Layout(each.symbolic_shape and each.symbolic_shape[1:], each.dtype) for each in scanned]
        layouts = [Layout.of(each) for each in state]
        while True:
            if sd._repeated_traces >= _MOST_REPEATS:
                layouts = [Layout(None, each.dtype if keeps_dtypes else None) for each in layouts]
            attempt = Additions(sd)
            traced = trace(sd, body, layouts + rows, "the loop's body")
            if (looser := _loosened(layouts, traced.body.results, keeps_dtypes)) is None:
                break
            attempt.undo()
            layouts = looser
            sd._repeated_traces += 1
        test = None if condition is None else trace(sd, condition, layouts, "the loop's condition")
        if test is not None:
            _check_condition(test.body.results[0])
        operands = [*state, *scanned, *traced.captured, *(test.captured if test else ())]
        settings: dict[str, Any] = {"condition": test and test.body, "body": traced.body}
        settings |= {"states": len(state), "scanned": len(scanned)}
        if row_shapes:
            settings["row_shapes"] = list(row_shapes)
        outputs = While(*operands, num_outputs=len(traced.body.results), **settings).outputs
    return outputs[0] if traced.is_bare else tuple(outputs)


def _loosened(layouts: list[Layout], results: list[SDVariable], keeps_dtypes: bool) -> list[Layout] | None:
    """The layouts that the state needs if it is to hold the results too; None if it has them already."""
    if len(results) < len(layouts):
        raise ValueError(f"the loop's body returns {len(results)} value(s) for a state of {len(layouts)}")
    looser, has_changed = [], False
    for place, (layout, result) in enumerate(zip(layouts, results, strict=False)):
        shape, dtype = layout.joined(Layout.of(result))
        if dtype is None and layout.dtype is not None:
            if keeps_dtypes and result.dtype is not None:
                raise ValueError(f"the loop's body turns its state {place} from {layout.dtype} into {result.dtype}")
            dtype = layout.dtype if keeps_dtypes else None
            has_changed |= not keeps_dtypes
        has_changed |= _sizes(shape) != _sizes(layout.shape)
        looser.append(Layout(shape, dtype))
    return looser if has_changed else None


def _sizes(shape: Any) -> Shape:
    return shape and tuple(size if isinstance(size, int) else None for size in shape)


class ControlFlow(Methods):
    """SameDiff's branches and loops."""

    _open_bodies = 0  # those that are being traced
    _repeated_traces = 0

    def if_statement(
        self: Any, condition: Any, true_body: Function, false_body: Function, *inputs: Any, name: str | None = None
    ) -> Any:
        """``true_body(*inputs)`` if `condition` holds when the graph runs, else ``false_body(*inputs)``.

        Only the branch taken runs. `condition` is a variable of one element, or a function of `inputs` that gives one.
        Each body is called once, now, and returns a variable or a tuple of them. It may use any variable of the graph.
        """
        return self._built(name, lambda: branch(self, condition, true_body, false_body, *inputs))

    def while_statement(self: Any, condition: Function, body: Function, *state: Any, name: str | None = None) -> Any:
        """The state after ``while condition(*state): state = body(*state)``, as a tuple if `body` returns one.

        The functions are called once, now, and may use any variable of the graph. If `body` turns out to change a
        shape or a dtype of the state, it is called again with that unknown.
        """
        if not state:
            raise ValueError("a loop needs at least one value as its state")
        if not (callable(condition) and callable(body)):
            raise TypeError("a loop's condition and body must be functions of its state")

        def next_state(*current: SDVariable) -> Any:
            results = body(*current)
            if isinstance(results, (tuple, list)) and len(results) > len(state):
                raise ValueError(f"the loop's body returns {len(results)} value(s) for a state of {len(state)}")
            return results

        return self._built(name, lambda: loop(self, condition, next_state, state))
