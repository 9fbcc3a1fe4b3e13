"""Nested tuples, lists and dicts of arrays, as fused and differentiated functions take and return them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from nd4jpy._ndarray import NDArray, release

_MAX_DEPTH = 32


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
        return _rebuilt(tree, [map_leaves(function, item, f"{path}[{index}]") for index, item in enumerate(tree)])
    return function(tree, path)


def _rebuilt(sequence: Any, items: list[Any]) -> Any:
    return getattr(sequence, "_make", type(sequence))(items)  # a named tuple is built by `_make`


def leaves(tree: Any) -> list[Any]:
    """The leaves of `tree`, in the order that `map_leaves` visits them."""
    found: list[Any] = []
    map_leaves(lambda leaf, _: found.append(leaf), tree)
    return found


def release_arrays(tree: Any, seen: dict[int, tuple[Any, Any]], depth: int = 0) -> Any:
    """`tree` with an ndarray for each NDArray. Lists and dicts are changed in place, so they keep their identity."""
    if id(tree) in seen:
        return seen[id(tree)][1]
    if type(tree) is NDArray:
        seen[id(tree)] = tree, release(tree)
    elif depth < _MAX_DEPTH and isinstance(tree, (tuple, list, dict)):
        seen[id(tree)] = tree, tree
        before = dict(tree.items() if isinstance(tree, dict) else enumerate(tree))
        after = {key: release_arrays(item, seen, depth + 1) for key, item in before.items()}
        changed = [key for key in before if after[key] is not before[key]]
        if not isinstance(tree, tuple):
            for key in changed:
                tree[key] = after[key]
        elif changed:
            seen[id(tree)] = tree, _rebuilt(tree, list(after.values()))
    else:
        return tree
    return seen[id(tree)][1]
