"""Finds the branches and loops in a graph that spells them as Switch, Merge, Enter, Exit and NextIteration nodes.

A Switch gives its input to one of its outputs. The others are dead, and so is every node that reads or waits for a dead
value, up to a Merge, which passes on its one live input. So each tensor has a `Place`: the loop frame that it is in,
and what the Switches must have chosen for it to be alive. A branch is then the nodes whose places hold its choice.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable
from typing import NamedTuple

from ..._samediff.bodies import check_depth
from .nodes import Node, TensorName, blaming, in_order, needed_for

SWITCHES = ("Switch", "_SwitchN")
DATAFLOW = (*SWITCHES, "Merge", "Enter", "Exit", "NextIteration", "LoopCond")


class Choice(NamedTuple):
    """That a Switch on `selector` has taken `branch`, of those from 0 to `last`. False is 0 and true is 1."""

    selector: TensorName
    branch: int
    last: int


class Place(NamedTuple):
    """The names of the loops around a value, outermost first, and the choices on which it is alive."""

    frame: tuple[str, ...] = ()
    choices: frozenset[Choice] = frozenset()

    def after(self, *choices: Choice) -> Place:
        """The place within this one where these choices have been made too."""
        return Place(self.frame, self.choices.union(choices))

    def reaches(self, other: Place) -> bool:
        """Whether a node at `other` runs whenever one here does."""
        return other.frame == self.frame and other.choices <= self.choices

    @property
    def is_possible(self) -> bool:
        """Whether no selector would have to choose in two ways."""
        return len({choice.selector for choice in self.choices}) == len(self.choices)


OUTERMOST = Place()


class Structure:
    """The places of the `chosen` nodes, and an order in which the ends of each branch or loop come together.

    `given` are the tensors that come from outside, and `nodes` all that the graph or the function has.
    """

    def __init__(self, nodes: dict[str, Node], chosen: list[Node], given: Collection[TensorName]) -> None:
        self.nodes, self._given = nodes, given
        self._places: dict[str, Place] = {}
        self._selectors: dict[str, TensorName] = {}  # by Switch
        self._conditions: dict[tuple[str, ...], Choice] = {}  # by frame, the choice that leaves it
        # What a tensor repeats, through Identity nodes alone and through Switches too.
        self._unaliased: dict[TensorName, TensorName] = {}
        self._unswitched: dict[TensorName, TensorName] = {}
        self.bypassed: set[TensorName] = set()  # copies of a selector, in whose stead the original is read

        has_dataflow = any(node.op in DATAFLOW for node in chosen)
        if has_dataflow:  # a constant belongs to a branch only by what it waits for
            chosen = needed_for(nodes, map(TensorName.all_of, chosen), given, with_waits=True)
        ordered = in_order(chosen, nodes.keys() | {tensor.node for tensor in given}, given, self._is_back_edge)
        for node in ordered:
            with blaming(node):
                self._places[node.name] = self._locate(node) if has_dataflow else OUTERMOST
                self._note_copy(node)
        for node in filter(self.is_loop_state, ordered):
            with blaming(node):
                self._check_state(node)
        self._steps = self._scheduled(ordered)

    def place_of(self, tensor: TensorName) -> Place:
        """Where a tensor is alive."""
        if tensor in self._given:
            return OUTERMOST
        place, node = self._places[tensor.node], self.nodes[tensor.node]
        if node.op not in SWITCHES:
            return place
        return place.after(Choice(self._selectors[node.name], tensor.output, ways_of(node) - 1))

    def place_of_node(self, node: Node) -> Place:
        """Where a node runs. For an Enter or an Exit, that is where its result goes."""
        return self._places[node.name]

    def original(self, tensor: TensorName) -> TensorName:
        """The tensor that this one merely passes on."""
        return self._unswitched.get(tensor, tensor)

    def is_loop_state(self, node: Node) -> bool:
        """Whether it is the Merge of a value that enters a loop with its value for the next turn."""
        return any(self._is_back_edge(node, tensor) for tensor in node.inputs)

    def ends_of(self, merge: Node) -> tuple[TensorName, TensorName]:
        """The first value of a loop's state, and its next one."""
        first, following = sorted(merge.inputs, key=lambda tensor: self._is_back_edge(merge, tensor))
        return self.nodes[first.node].inputs[0], self.nodes[following.node].inputs[0]

    def leaving(self, frame: tuple[str, ...]) -> Choice:
        """The choice that ends a loop."""
        return self._conditions[frame]

    def needed(self, targets: Iterable[TensorName], done: Container[str] = ()) -> list[list[Node]]:
        """The nodes that `targets` need beyond those `done`, in order. The ends of a branch or a loop share a list."""
        seen: set[str] = set()
        pending = list(targets)
        while pending:
            tensor = pending.pop()
            if tensor not in self._given and tensor.node not in seen and tensor.node not in done:
                seen.add(tensor.node)
                pending += self._needs(self.nodes[tensor.node])
        steps = defaultdict(list)
        for name in sorted(seen, key=self._steps.__getitem__):
            if self.nodes[name].op != "NextIteration":  # a loop reads its input instead
                steps[self._steps[name][0]].append(self.nodes[name])
        return list(steps.values())

    def _needs(self, node: Node) -> list[TensorName]:
        if not node.waits_for:
            return node.inputs
        return node.inputs + [choice.selector for choice in self._places[node.name].choices]

    def _is_back_edge(self, node: Node, tensor: TensorName) -> bool:
        return node.op == "Merge" and self._op_of(tensor) == "NextIteration"

    def _op_of(self, tensor: TensorName) -> str | None:
        return None if tensor in self._given or tensor.node not in self.nodes else self.nodes[tensor.node].op

    def _note_copy(self, node: Node) -> None:
        if node.op == "Identity" and len(node.inputs) == 1 and (copy := TensorName(node.name)) not in self._given:
            self._unaliased[copy] = self._unaliased.get(node.inputs[0], node.inputs[0])
            self._unswitched[copy] = self.original(node.inputs[0])
        elif node.op == "Switch" and (copy := TensorName(node.name, 1)) not in self._given:
            self._unswitched[copy] = self.original(node.inputs[0])

    # Places

    def _locate(self, node: Node) -> Place:
        if node.op in DATAFLOW:
            _check_input_count(node)
        if node.op == "Merge":
            return self._merged(node)
        for tensor in node.inputs:
            if self._op_of(tensor) == "NextIteration":
                raise ValueError(f"only a Merge may read the NextIteration node {tensor.node!r}")
            if self._op_of(tensor) == "Enter" and not _is_constant(self.nodes[tensor.node]):
                raise ValueError(f"only a Merge may read the Enter node {tensor.node!r}, which is not constant")
        awaited = [self._places[name] for name in node.waits_for if name in self._places]
        places = [*map(self.place_of, node.inputs), *awaited]
        place = Place(_common_frame(places), frozenset().union(*(each.choices for each in places)))
        if node.op in SWITCHES:
            self._selectors[node.name] = self._selector(node.inputs[1])
        elif node.op == "Enter":
            place = Place((*place.frame, node.attribute("frame_name", "str")), place.choices)
        elif node.op in ("Exit", "NextIteration", "LoopCond") and not place.frame:
            raise ValueError("it is in no loop: no Enter node leads to it")
        elif node.op == "Exit":
            place = self._left(place)
        check_depth(max(len(place.frame), len(place.choices)))
        return place

    def _selector(self, tensor: TensorName) -> TensorName:
        """The Switches of one branch read their selector through different Identity nodes."""
        copy = tensor
        while copy in self._unaliased and copy not in self.bypassed:
            self.bypassed.add(copy)
            copy = self.nodes[copy.node].inputs[0]
        return self._unaliased.get(tensor, tensor)

    def _merged(self, merge: Node) -> Place:
        places = [self.place_of(tensor) for tensor in merge.inputs if not self._is_back_edge(merge, tensor)]
        if not self.is_loop_state(merge):
            for tensor in merge.inputs:
                if self._op_of(tensor) == "Enter" and not _is_constant(self.nodes[tensor.node]):
                    raise ValueError(f"its loop does not close: no NextIteration node follows {tensor.node!r}")
        elif sorted(map(str, map(self._op_of, merge.inputs))) != ["Enter", "NextIteration"]:
            raise ValueError("in a loop it must read one Enter node and one NextIteration node")
        possible = [place.choices for place in places if place.is_possible] or [places[0].choices]
        return Place(_common_frame(places), frozenset.intersection(*possible))

    def _left(self, inner: Place) -> Place:
        """The place of an Exit, which must be taken just when the loop's condition fails."""
        own = [choice for choice in inner.choices if self.place_of(choice.selector).frame == inner.frame]
        if [choice[1:] for choice in own] != [(0, 1)] or self._conditions.setdefault(inner.frame, own[0]) != own[0]:
            raise ValueError(f"it must read the false output of a Switch on the condition of {inner.frame[-1]!r}")
        return Place(inner.frame[:-1], inner.choices - {own[0]})

    def _check_state(self, merge: Node) -> None:
        (following,) = (self.place_of(tensor) for tensor in merge.inputs if self._is_back_edge(merge, tensor))
        frame = _common_frame([self._places[merge.name], following])
        if frame not in self._conditions:
            raise ValueError(f"the loop {frame[-1]!r} does not close: no Exit node leads out of it")
        if self._conditions[frame]._replace(branch=1) not in following.choices:
            raise ValueError(f"the loop {frame[-1]!r} does not close: it goes on whatever its condition says")

    # Order

    def _group_of(self, node: Node) -> Hashable:
        """What the ends of one branch or loop share, or None for any other node."""
        if node.op in ("Exit", "NextIteration"):
            return self.place_of(node.inputs[0]).frame
        if node.op != "Merge" or self.is_loop_state(node):
            return None
        # The scope of the name only saves work: it keeps apart two conditionals on one selector.
        return node.name.rpartition("/")[0], self._places[node.name], tuple(map(self.place_of, node.inputs))

    def _scheduled(self, ordered: list[Node]) -> dict[str, tuple[int, int]]:
        """Each node's step, and its position in `ordered`. A group waits for its members while others can go."""
        positions = {node.name: position for position, node in enumerate(ordered)}
        groups = list(map(self._group_of, ordered))
        readers: list[list[int]] = [[] for _ in ordered]
        waiting = [0] * len(ordered)
        for position, node in enumerate(ordered):
            for tensor in self._needs(node):
                if tensor not in self._given and not self._is_back_edge(node, tensor):
                    readers[positions[tensor.node]].append(position)
                    waiting[position] += 1

        missing = Counter(groups)
        steps: dict[str, tuple[int, int]] = {}
        held: dict[Hashable, list[int]] = {}
        ready = [position for position, count in enumerate(waiting) if not count]
        while ready or held:
            if ready:
                released = [position := heapq.heappop(ready)]
                if (group := groups[position]) is not None:
                    held.setdefault(group, []).append(position)
                    missing[group] -= 1
                    if missing[group]:
                        continue
                    released = held.pop(group)
            else:
                group = next((each for each, members in held.items() if ordered[members[0]].op == "Merge"), None)
                if group is None:
                    raise ValueError(f"{ordered[next(iter(held.values()))[0]]} is in a loop that reads its own result")
                released = held.pop(group)
            step = len(steps)
            for position in released:
                steps[ordered[position].name] = step, position
                for reader in readers[position]:
                    waiting[reader] -= 1
                    if not waiting[reader]:
                        heapq.heappush(ready, reader)
        return steps


def ways_of(switch: Node) -> int:
    """The number of a Switch's outputs."""
    return 2 if switch.op == "Switch" else switch.attribute("num_outs", "int")


def _is_constant(enter: Node) -> bool:
    return "is_constant" in enter.attrs and enter.attribute("is_constant", "bool")


def _check_input_count(node: Node) -> None:
    count = 2 if node.op in SWITCHES else max(len(node.inputs), 1) if node.op == "Merge" else 1
    if len(node.inputs) != count:
        raise ValueError(f"it takes {count} input(s), but has {len(node.inputs)}")


def _common_frame(places: list[Place]) -> tuple[str, ...]:
    frames = sorted({place.frame for place in places}) or [()]
    if len(frames) > 1:
        one, other = (f"the loop {frame[-1]!r}" if frame else "outside any loop" for frame in frames[:2])
        raise ValueError(f"it has inputs from {one} and from {other}, with no Enter or Exit node between them")
    return frames[0]
