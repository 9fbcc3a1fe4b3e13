"""Finds each weight and its gradient in nested containers, and puts new values back."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np

from .._fuse.containers import rebuilt_sequence
from .._ndarray import NDArray, array

# The keys, indices and field names that lead to a weight.
Path = tuple[Any, ...]


class Pair(NamedTuple):
    """A weight and its gradient, as arrays. For a weight that is a scalar, they are 0-d copies."""

    path: Path
    weight: Any
    gradient: Any


def spelled(path: Path) -> str:
    """The place of a weight, for a message."""
    return " / ".join(map(repr, path)) or "the top"


def homeless(path: Path) -> TypeError:
    """The error for a scalar whose new value has nowhere to go."""
    return TypeError(
        f"the weight at {spelled(path)} is a scalar in no container that can be changed; "
        "keep it in a dict, a list or a dataclass that is not frozen, or make it a 0-d array"
    )


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, (type, Mapping, tuple, list))


def _members(tree: Any) -> Mapping[Any, Any] | None:
    """What a container holds, by key; None for anything else."""
    if isinstance(tree, Mapping):
        return tree
    if isinstance(tree, (tuple, list)):
        return dict(enumerate(tree))
    if _is_record(tree):
        return {field.name: getattr(tree, field.name, None) for field in dataclasses.fields(tree)}
    return None


def _is_changeable(tree: Any) -> bool:
    return not tree.__dataclass_params__.frozen if _is_record(tree) else isinstance(tree, (MutableMapping, list))


def _is_scalar(weight: Any) -> bool:
    return weight._scalar if isinstance(weight, NDArray) else isinstance(weight, (int, float, complex, np.generic))


def _as_array(scalar: Any) -> np.ndarray:
    return np.array(scalar, float if type(scalar) is int else None)


def pairs_of(weights: Any, gradients: Any, path: Path = (), has_home: bool = False) -> Iterator[Pair]:
    """Each gradient with its weight, checked. `has_home` says whether a new `weights` could be stored in its place."""
    if gradients is None:
        return
    members = _members(weights)
    if members is None:
        yield _pair(weights, gradients, path, has_home)
        return
    found = _members(gradients)
    is_sequence = isinstance(weights, (tuple, list))
    if found is None or is_sequence != isinstance(gradients, (tuple, list)):
        kinds = f"a {type(weights).__name__}, but the gradients are of type {type(gradients).__name__}"
        raise TypeError(f"at {spelled(path)} the weights are {kinds}")
    if is_sequence and len(members) != len(found):
        raise ValueError(f"at {spelled(path)} there are {len(members)} weights, but {len(found)} gradients")
    has_home = _is_changeable(weights) or (has_home and not isinstance(weights, Mapping))
    for key, gradient in found.items():
        if key not in members:
            raise KeyError(f"there is a gradient for {spelled((*path, key))} but no weight of that name")
        yield from pairs_of(members[key], gradient, (*path, key), has_home)


def _pair(weight: Any, gradient: Any, path: Path, has_home: bool) -> Pair:
    if _is_scalar(weight):
        if not has_home:
            raise homeless(path)
        weight, gradient = _as_array(weight), np.array(gradient)
    elif not hasattr(gradient, "dtype"):
        gradient = np.asarray(gradient)
    for role, value, kinds in (("weight", weight, "fc"), ("gradient", gradient, "biufc")):
        if getattr(getattr(value, "dtype", None), "kind", "O") not in kinds:
            found = getattr(value, "dtype", type(value).__name__)
            raise TypeError(f"the {role} at {spelled(path)} must hold floating-point numbers, not {found}")
    if gradient.dtype.kind == "c" and weight.dtype.kind != "c":
        raise TypeError(f"the weight at {spelled(path)} is real, but its gradient is {gradient.dtype}")
    if isinstance(weight, (NDArray, np.ndarray)) and not weight.flags.writeable:
        raise ValueError(f"the weight at {spelled(path)} is read-only")
    return Pair(path, weight, gradient)


def change(tree: Any, path: Path, move: Callable[[Any], Any]) -> Any:
    """Apply `move`, in place if it can, to the weight at `path`, and give `tree` or what must replace it."""
    if not path:
        return _moved(tree, move)
    old = getattr(tree, path[0]) if _is_record(tree) else tree[path[0]]
    new = change(old, path[1:], move)
    return tree if new is old else _with_member(tree, path[0], new)


def _moved(weight: Any, move: Callable[[Any], Any]) -> Any:
    if not _is_scalar(weight):
        return move(weight)
    value = move(_as_array(weight))
    if isinstance(weight, NDArray):
        return array(value)
    return value[()] if isinstance(weight, np.generic) else value.item()


def _with_member(tree: Any, key: Any, value: Any) -> Any:
    if isinstance(tree, (MutableMapping, list)):
        tree[key] = value
    elif isinstance(tree, tuple):
        return rebuilt_sequence(tree, [*tree[:key], value, *tree[key + 1 :]])
    elif _is_changeable(tree):
        setattr(tree, key, value)
    else:
        tree = copy.copy(tree)
        object.__setattr__(tree, key, value)
    return tree
