"""Nested tuples, lists and dicts of arrays, as fused and differentiated functions take and return them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any


def map_leaves(function: Callable[[Any, str], Any], tree: Any, path: str = "") -> Any:
    """Rebuild `tree` with `function(leaf, path)` in place of each leaf, keeping the containers' types.

    `path` grows as Python would spell the access, such as `['layers'][0]`. None is an empty container.
    """
    if tree is None:
        return None
    if isinstance(tree, dict):
        rebuilt = copy.copy(tree)  # keeps a subclass and its state, such as a defaultdict's factory
        for key, item in tree.items():
            rebuilt[key] = map_leaves(function, item, f"{path}[{key!r}]")
        return rebuilt
    if isinstance(tree, (tuple, list)):
        items = [map_leaves(function, item, f"{path}[{index}]") for index, item in enumerate(tree)]
        return rebuilt_sequence(tree, items)
    return function(tree, path)


def rebuilt_sequence(sequence: Any, items: list[Any]) -> Any:
    """A list or tuple of the same type with these items."""
    return getattr(sequence, "_make", type(sequence))(items)  # a named tuple is built by `_make`


def leaves(tree: Any) -> list[Any]:
    """The leaves of `tree`, in the order that `map_leaves` visits them."""
    found: list[Any] = []
    map_leaves(lambda leaf, _: found.append(leaf), tree)
    return found
