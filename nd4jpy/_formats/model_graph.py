"""What the model importers share: ordering a model's nodes, and saying what it holds or lacks."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._samediff.archive import MAX_RANK


class UnsupportedModelError(NotImplementedError):
    """A model uses operators that cannot be imported. `operators` maps each of them to a node that uses it."""

    def __init__(self, operators: dict[str, str]) -> None:
        super().__init__(operators)
        self.operators = operators

    def __str__(self) -> str:
        lines = [f"  {printable(operator)}, used by the node {node!r}" for operator, node in self.operators.items()]
        return "\n".join([f"the model needs {len(lines)} unsupported operator(s):", *lines])


def refuse_unsupported(operators: dict[str, str]) -> None:
    """Raise the one error that lists every operator of `operators`, if there are any, each with its node."""
    if operators:
        raise UnsupportedModelError(dict(sorted(operators.items())))


def checked_inputs(inputs: Any) -> Mapping[str, tuple[Any, Any]]:
    """An importer's argument `inputs`: the shape and dtype of each tensor that is to be a placeholder."""
    if inputs is None:
        return {}
    if not (isinstance(inputs, Mapping) and all(type(v) in (tuple, list) and len(v) == 2 for v in inputs.values())):
        raise TypeError('inputs must map names to (shape, dtype), as in {"x": ((None, 3), "float32")}')
    return inputs


def possible(variable: Any) -> Any:
    """Refuse a shape that no array can have. Each node of a chain can double a rank, or the digits of a size."""
    if (variable.ndim or 0) > MAX_RANK:
        raise ValueError(f"its result would have {variable.ndim} axes, and the limit is {MAX_RANK}")
    if any(size is not None and size >= 2**63 for size in variable.shape or ()):
        raise ValueError("its result would have an axis whose size does not fit in 64 bits")
    return variable


class Links(NamedTuple):
    """A node's name, and the names of the values that it reads and writes."""

    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]


def execution_order(nodes: Sequence[Links], given: Collection[str] = ()) -> list[int]:
    """The indices of `nodes`, each after those whose outputs it reads and otherwise in the file's order.

    `given` are the values that no node has to write. A cycle, a dangling input or a value written twice is refused.
    """
    writers: dict[str, int] = {}
    for index, node in enumerate(nodes):
        for name in node.outputs:
            if name in writers or name in given:
                raise ValueError(f"{name!r} is defined twice, the second time by the node {node.name!r}")
            writers[name] = index

    readers: list[list[int]] = [[] for _ in nodes]
    waiting = [0] * len(nodes)
    for index, node in enumerate(nodes):
        for name in node.inputs:
            if name in writers:
                readers[writers[name]].append(index)
                waiting[index] += 1
            elif name not in given:
                raise ValueError(f"the node {node.name!r} reads {name!r}, which nothing in the model defines")

    ready = [index for index, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(index := heapq.heappop(ready))
        for reader in readers[index]:
            waiting[reader] -= 1
            if not waiting[reader]:
                heapq.heappush(ready, reader)
    if len(order) < len(nodes):
        raise ValueError(f"the model has a cycle: {_cycle(nodes, writers, waiting)}")
    return order


def _cycle(nodes: Sequence[Links], writers: dict[str, int], waiting: list[int]) -> str:
    """Every node that still waits reads another, so going back from one must come round."""
    visited: dict[int, int] = {}
    index = next(index for index, count in enumerate(waiting) if count)
    while index not in visited:
        visited[index] = len(visited)
        index = next(writers[name] for name in nodes[index].inputs if name in writers and waiting[writers[name]])
    names = [repr(nodes[member].name) for member in [*list(visited)[visited[index] :], index]]
    return " reads ".join(names if len(names) <= 10 else [*names[:8], "...", names[-1]])


def printable(text: str) -> str:
    """`text`, quoted if it holds characters that a terminal would act on."""
    return text if text.isprintable() else repr(text)


class TensorInfo(NamedTuple):
    """An input or output of a model. What the file does not say is None; a size may be a name."""

    name: str
    dtype: str | None = None
    shape: tuple[int | str | None, ...] | None = None

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else printable(str(size)) for size in self.shape or ())
        return f"{printable(self.name)}: {self.dtype or '?'} {'(any shape)' if self.shape is None else f'[{sizes}]'}"


@dataclass(frozen=True)
class ModelSummary:
    """What `python -m nd4jpy inspect` shows. `unsupported` maps each missing operator to a node that uses it."""

    format: str
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    operators: Counter[str]
    unsupported: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = [f"{printable(name)}: {count}" for name, count in sorted(self.operators.items())]
        missing = [f"{printable(name)}, used by the node {node!r}" for name, node in sorted(self.unsupported.items())]
        sections: dict[str, Iterable[object]] = {
            "Inputs": self.inputs,
            "Outputs": self.outputs,
            "Operators": counts,
            "Unsupported": missing,
        }
        lines = [self.format]
        for title, items in sections.items():
            lines += [f"{title}:", *([f"  {item}" for item in items] or ["  none"])]
        return "\n".join(lines)
