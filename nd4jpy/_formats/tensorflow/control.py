"""Imports nodes in order, and turns both spellings of control flow into SameDiff's branches and loops.

TensorFlow 1 spells them as dataflow, which `structure` sorts out, and TensorFlow 2 as nodes that name functions. Either
way a body is a `Scope` that imports just the nodes which its results need.
"""

from __future__ import annotations

import functools
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._samediff import SDVariable
from ...ops import _functions as f
from ...ops._custom.shapes import Identity
from .building import Builder, Value, as_tensor
from .library import FUNCTIONAL, Function
from .lists import TensorList, refuse_stale_flow
from .nodes import SOURCES, Node, TensorName, blaming
from .statements import IfChosen, carry, choose, truth
from .structure import OUTERMOST, SWITCHES, Choice, Place, Structure, ways_of

_PASSING_ON = ("Identity", "Enter", "LoopCond")


class Scope:
    """The tensors of a graph or a function that have been imported for one place, and for the places around it."""

    def __init__(self, builder: Builder, structure: Structure, place: Place = OUTERMOST) -> None:
        self._builder, self._sd, self._structure, self._place = builder, builder.sd, structure, place
        self._values: ChainMap[TensorName, Value] = ChainMap()
        self._done: ChainMap[str, None] = ChainMap()
        self._gives_names = False
        self._hopeful: dict[Place, Scope] = {}  # for tensors that are wanted here, but belong to a branch

    def import_outermost(
        self, fed: Mapping[TensorName, SDVariable], targets: Iterable[TensorName], wanted: Iterable[TensorName]
    ) -> list[Value]:
        """Import the graph itself, whose variables get their tensors' names. Returns the values `wanted`."""
        self._gives_names = True
        for tensor, variable in fed.items():
            self._values[tensor] = self._named(tensor, variable)
        self._import(targets)
        found = {tensor: self.value(tensor) for tensor in wanted}
        for tensor, value in found.items():
            if self._structure.place_of(tensor) != OUTERMOST and self._structure.nodes[tensor.node].op not in SOURCES:
                self._named(tensor, value)
        return [found[tensor] for tensor in wanted]

    def value(self, tensor: TensorName) -> Value:
        """The value of a tensor. If it might be dead here, a run in which it is raises an error."""
        place = self._structure.place_of(tensor)
        if place.frame != self._place.frame[: len(place.frame)]:
            raise ValueError(f"{str(tensor)!r} is inside the loop {place.frame[-1]!r}, and no Exit node leads it out")
        if not (doubts := sorted(place.choices - self._place.choices)):
            self._import([tensor])
            return self._held(tensor)
        branch_place = self._place.after(*doubts)
        hopeful = self._hopeful.setdefault(branch_place, self._within(branch_place))
        value = hopeful.value(tensor)
        for selector, branch, last in doubts:
            chosen = as_tensor(hopeful.value(selector))
            value = IfChosen.of(as_tensor(value), chosen, branch=branch, last=last, tensor=str(tensor))
        return value

    def values(self, tensors: Sequence[TensorName]) -> list[Value]:
        """`value` of each. They are imported together, so that they share their branches and loops."""
        self._import(tensors)
        return list(map(self.value, tensors))

    def _within(self, place: Place, bound: Iterable[tuple[Node, Value]] = ()) -> Scope:
        inner = Scope(self._builder, self._structure, place)
        inner._values, inner._done = self._values.new_child(), self._done.new_child()
        for node, value in bound:
            inner._define(node, [value])
        return inner

    def _held(self, tensor: TensorName) -> Value:
        if tensor not in self._values:
            raise ValueError(f"there is no tensor {str(tensor)!r}: that node has no output {tensor.output}")
        return self._values[tensor]

    # Nodes in order

    def _import(self, targets: Iterable[TensorName]) -> None:
        """Import those nodes that the targets need which run here. Branches and loops import their own."""
        steps = self._structure.needed(targets, self._done)
        self._builder.spend(0, looks=sum(map(len, steps)))
        for step in steps:
            # Constants come out of any body, so that they can be changed and trained.
            own = [node for node in step if node.op in SOURCES or self._runs(node)]
            if not own:
                continue
            with blaming(node := own[0]):
                self._builder.spend(len(own))
                if node.op == "Exit":
                    results = self._leave_loop(own)
                elif node.op == "Merge":
                    results = self._merge(own)
                else:
                    results = [self._results(node, list(map(self._held, node.inputs)))]
                for node, values in zip(own, results, strict=True):
                    self._define(node, values)

    def _runs(self, node: Node) -> bool:
        return self._place.reaches(self._structure.place_of_node(node))

    def _results(self, node: Node, inputs: list[Value]) -> list[Value]:
        if self._builder.library.calls(node):
            return self._call(node, inputs)
        if node.op in SWITCHES:
            _check_selector(inputs[1], "b" if node.op == "Switch" else "iu")
            return inputs[:1] * ways_of(node)
        if node.op == "IdentityN" and inputs:
            return inputs
        only = inputs[0] if len(inputs) == 1 else None
        if node.op in _PASSING_ON and only is not None and (isinstance(only, TensorList) or not self._gives_names):
            return inputs
        if node.op == "StopGradient" and isinstance(only, TensorList):
            return [only._replace(pool=f.stop_gradient(only.pool))]
        if node.op == "Placeholder" and not self._gives_names:
            raise ValueError("a function cannot have placeholders")
        refuse_stale_flow(node, self._structure.nodes)
        results = self._builder.results(node, inputs)
        if results and self._sd._open_bodies and node.name not in self._sd:
            if isinstance(first := results[0], SDVariable) and first.op and not any(first is x for x in inputs):
                first.rename(node.name)  # for the errors of a run
        return results

    def _define(self, node: Node, values: Sequence[Value]) -> None:
        self._done[node.name] = None
        for output, value in enumerate(values):
            if (tensor := TensorName(node.name, output)) in self._values:
                continue  # a placeholder stands in for it
            if self._gives_names and node.op not in SWITCHES:
                value = self._named(tensor, value)
            self._values[tensor] = value

    def _named(self, tensor: TensorName, value: Value) -> Value:
        if isinstance(value, TensorList):
            return value
        if not value._name_is_generated and value.name != str(tensor):
            source, value = value, Identity(value).z  # a variable of its own, so that feeding one changes no other
            self._builder.inherit(value, [source])
        self._sd._name(value, str(tensor))
        if not tensor.output:
            self._sd.alias(f"{tensor}:0", value)
        value._is_folded |= tensor in self._structure.bypassed
        return value

    # Dataflow

    def _merge(self, merges: list[Node]) -> list[list[Value]]:
        """Each one's value and the position of its live input. Their inputs have the same places."""
        places = dict(enumerate(map(self._structure.place_of, merges[0].inputs)))
        found = self._live_inputs(merges, places)
        return [[value, found[-1]] for value in found[:-1]]

    def _live_inputs(self, merges: list[Node], places: dict[int, Place]) -> list[Value]:
        """`places` are those of the inputs that may be alive, by position. That of the live one ends the result."""
        self._builder.spend(1, looks=len(places))
        possible = {key: place for key, place in places.items() if place.after(*self._place.choices).is_possible}
        if len(possible) < 2:
            position = next(iter(possible or places))
            values = self.values([merge.inputs[position] for merge in merges])
            return [*values, self._sd.constant(None, np.int32(position))]
        selector, last, by_branch = _deciding(possible, self._place)

        def body(branch: int) -> Callable[[], list[Value]]:
            return lambda: self._within(self._place.after(Choice(selector, branch, last)))._live_inputs(
                merges, by_branch.get(branch, possible)
            )

        return choose(self._sd, as_tensor(self.value(selector)), list(map(body, range(last + 1))))

    def _leave_loop(self, exits: list[Node]) -> list[list[Value]]:
        structure, leaving = self._structure, [node.inputs[0] for node in exits]
        inside = Place(structure.place_of(leaving[0]).frame, self._place.choices)
        failed = structure.leaving(inside.frame)
        merges = [
            step[0]
            for step in structure.needed([*leaving, failed.selector], self._done)
            if structure.is_loop_state(step[0]) and structure.place_of_node(step[0]).frame == inside.frame
        ]
        first, following = ([structure.ends_of(merge)[end] for merge in merges] for end in (0, 1))

        def scope(state: list[Value], *choices: Choice) -> Scope:
            return self._within(inside.after(*choices), zip(merges, state, strict=True))

        final = carry(
            self._sd,
            lambda state: as_tensor(scope(state).value(failed.selector)),
            lambda state: scope(state, failed._replace(branch=1)).values(following),
            self.values(first),
            [structure.original(tensor) == (merge.name, 0) for merge, tensor in zip(merges, following, strict=True)],
        )
        return [[value] for value in scope(final, failed).values(leaving)]

    # Functions

    def _call(self, node: Node, inputs: list[Value]) -> list[Value]:
        functions = self._builder.library.called_by(node)
        attributes = FUNCTIONAL.get(node.op, ("f",))
        selects = attributes[0] in ("else_branch", "branches")
        for function in functions:
            if len(function.parameters) + selects != len(inputs):
                raise ValueError(f"its {len(inputs)} input(s) do not suit the function {function.name!r}")
        if selects:
            is_case = attributes == ("branches",)
            selector = _check_selector(inputs[0], "iu") if is_case else truth(as_tensor(inputs[0]))
            return choose(self._sd, selector, [functools.partial(self._run, each, inputs[1:]) for each in functions])
        if attributes == ("f",):
            return self._run(functions[0], inputs)
        condition, body = functions
        if len(condition.results) != 1 or len(body.results) != len(inputs):
            raise ValueError(f"its condition must return one value and its body {len(inputs)}")
        return carry(
            self._sd,
            lambda state: truth(as_tensor(self._run(condition, state)[0])),
            functools.partial(self._run, body),
            inputs,
            list(map(body.passes_on, range(len(inputs)))),
        )

    def _run(self, function: Function, arguments: list[Value]) -> list[Value]:
        scope = Scope(self._builder, function.structure)
        scope._values.update(zip(function.parameters, arguments, strict=True))
        return scope.values(function.results)


def _check_selector(value: Value, kinds: str) -> SDVariable:
    selector = as_tensor(value)
    if selector.dtype.kind not in kinds or selector.size not in (1, None):
        wanted = "boolean" if kinds == "b" else "integer"
        raise ValueError(f"it must choose by one {wanted}, not by {selector.dtype} of shape {selector.shape}")
    return selector


def _deciding(places: dict[int, Place], here: Place) -> tuple[TensorName, int, dict[int, dict[int, Place]]]:
    """A selector that tells some inputs of a Merge from the others, its last branch, and the inputs by branch."""
    splits: dict[Any, Any] = defaultdict(lambda: defaultdict(dict))
    for position, place in places.items():
        for selector, branch, last in place.choices - here.choices:
            splits[selector, last][branch][position] = place
    for (selector, last), by_branch in sorted(splits.items()):
        if len(by_branch) > 1 and sum(map(len, by_branch.values())) == len(places):
            return selector, last, by_branch
    raise ValueError("no Switch decides between its inputs, so several of them could be alive at once")
