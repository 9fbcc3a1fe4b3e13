"""The chain rule over a list of steps: the backward walk of grids and composed ops."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .op import Op
from .operands import V, as_array


class Step(NamedTuple):
    """One op that ran. Values are known by slot number, and no two steps make the same slot."""

    op: Op  # bound to the values that it ran on, as far as its rule reads them
    sources: Sequence[int | None]  # the slot of each input, or None for one that needs no gradient
    targets: Sequence[int]  # the slots of the outputs


def walk_backward(steps: list[Step], seeds: Iterable[tuple[int, V]], wanted: Collection[int]) -> dict[int, V]:
    """The gradients of those `wanted` slots that the seeded ones depend on, each shaped and typed like its value.

    It empties `steps` as it goes, so that a value dies once the last rule that reads it has run.
    """
    found: dict[int, V] = {}

    def add(slot: int, gradient: V) -> None:
        earlier = found.get(slot)
        found[slot] = gradient if earlier is None else earlier + gradient

    for seed in seeds:
        add(*seed)
    while steps:
        op, sources, targets = steps.pop()
        if found.keys().isdisjoint(targets):
            continue
        incoming = [found.get(slot) if slot in wanted else found.pop(slot, None) for slot in targets]
        if len(incoming) > 1:
            incoming = [op.f.zeros_like(z) if g is None else g for g, z in zip(incoming, op._outputs, strict=True)]
        outgoing = op.do_diff(incoming)
        for source, value, gradient in zip(sources, op.args, outgoing, strict=True):
            if source is not None and gradient is not None:
                gradient, shape = as_array(gradient), value.shape
                # In a graph, two unknown sizes may yet differ.
                if gradient.shape != shape or gradient.dtype != value.dtype or shape is None or None in shape:
                    gradient = op._fitted(gradient, value)
                add(source, gradient)
    return {slot: found[slot] for slot in wanted if slot in found}
