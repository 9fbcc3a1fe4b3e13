"""Ensembles of decision trees. All samples go down all trees together, a level at a time."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import values
from ....ops._core.operands import V
from .table import imports

_COMPARISONS = np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal
_MEMBER = len(_COMPARISONS)
_AVERAGE, _SUM, _MIN, _MAX = range(4)
_PAIRS_AT_ONCE = 2**18  # of a sample and a tree, which bounds the memory of a descent


def _numbers(listed: Any, count: int, limit: Any, name: str) -> np.ndarray:
    """An attribute as `count` whole numbers, each of which indexes something of the size `limit`."""
    numbers = np.asarray(listed, np.int64)
    if numbers.shape != (count,) or not np.all((numbers >= 0) & (numbers < limit)):
        raise ValueError(f"{name} must hold {count} numbers, none of them out of range")
    return numbers


class _Forest:
    """The interior nodes. A child is another's number, or the complement of a leaf's."""

    def __init__(self, leaf_count: int, nodes_splits: np.ndarray, membership_values: Any = (), **lists: Any) -> None:
        self._splits, count = nodes_splits.ravel(), nodes_splits.size

        def column(name: str, limit: Any) -> np.ndarray:
            return _numbers(lists.get(f"nodes_{name}", [0] * count), count, limit, f"nodes_{name}")

        self.features, self._modes = column("featureids", np.inf), column("modes", _MEMBER + 1)
        self._missing_is_true = column("missing_value_tracks_true", 2).astype(bool)
        children = []
        for side in ("false", "true"):
            is_leaf = column(f"{side}leafs", 2)
            numbers = column(f"{side}nodeids", np.where(is_leaf, leaf_count, count))
            children.append(np.where(is_leaf, ~numbers, numbers))
        self._children = np.stack(children)
        self.roots = _numbers(lists["tree_roots"], len(lists["tree_roots"]), count, "tree_roots")

        # A NaN ends each node's set. A node and a member are looked up together, as one complex number.
        members, owners = np.ravel(membership_values), np.flatnonzero(self._modes == _MEMBER)
        is_end = np.isnan(members)
        sets = np.cumsum(is_end)[~is_end]
        if not sets.max(initial=-1) < len(owners) <= is_end.sum() + (members.size and not is_end[-1]):
            raise ValueError(f"membership_values must hold a set for each of {len(owners)} nodes")
        self._members = _pairs(owners[sets], members[~is_end])

    def _decide(self, nodes: np.ndarray, x: np.ndarray) -> np.ndarray:
        holds, modes = self._missing_is_true[nodes] & np.isnan(x), self._modes[nodes]
        for mode in np.flatnonzero(np.bincount(modes)):
            if mode == _MEMBER:
                holds[modes == mode] |= np.isin(_pairs(nodes, x)[modes == mode], self._members)
            else:
                holds |= (modes == mode) & _COMPARISONS[mode](x, self._splits[nodes])
        return holds

    def leaves(self, samples: np.ndarray) -> np.ndarray:
        """The leaf that each sample reaches in each tree."""
        reached = np.tile(self.roots, len(samples))
        moving = np.arange(reached.size)
        for _ in range(len(self._splits) + 1):
            if not moving.size:
                return ~reached.reshape(len(samples), len(self.roots))
            nodes = reached[moving]
            holds = self._decide(nodes, samples[moving // len(self.roots), self.features[nodes]])
            reached[moving] = self._children[holds.astype(np.intp), nodes]
            moving = moving[reached[moving] >= 0]
        raise ValueError("the nodes of a tree form a cycle")


def _pairs(nodes: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.stack([nodes, x], -1, dtype=np.float64).view(np.complex128)[:, 0]


def _softmax(scores: np.ndarray, counted: Any = True) -> np.ndarray:
    powers = np.exp(scores - scores.max(1, keepdims=True)) * counted
    return powers / powers.sum(1, keepdims=True)


def _probit(chance: float) -> float:
    if 0 < chance < 1:
        return statistics.NormalDist().inv_cdf(chance)
    return {0.0: -np.inf, 1.0: np.inf}.get(chance, np.nan)


_TRANSFORMS: list[Callable[[np.ndarray], np.ndarray]] = [
    lambda scores: scores,
    _softmax,
    lambda scores: 1 / (1 + np.exp(-scores)),
    lambda scores: _softmax(scores, scores != 0),
    np.vectorize(_probit, otypes=[float]),
]


@imports("ai.onnx.ml.TreeEnsemble")
def tree_ensemble(
    x: V,
    *,
    aggregate_function: int,
    post_transform: int,
    leaf_targetids: Sequence[int],
    leaf_weights: np.ndarray,
    n_targets: int | None = None,
    **nodes: Any,
) -> V:
    if aggregate_function not in range(4) or post_transform not in range(len(_TRANSFORMS)):
        raise ValueError(f"there is no aggregate_function {aggregate_function}, or no post_transform {post_transform}")
    weights = leaf_weights.ravel().astype(np.float64)
    width = max(leaf_targetids, default=0) + 1 if n_targets is None else n_targets
    targets, forest = _numbers(leaf_targetids, weights.size, width, "leaf_targetids"), _Forest(weights.size, **nodes)
    samples = values(x)
    if samples.ndim != 2 or samples.shape[1] <= forest.features.max(initial=0):
        raise ValueError(f"the trees read feature {forest.features.max(initial=0)}, but X has shape {samples.shape}")

    combine: Any = {_MIN: np.fmin, _MAX: np.fmax}.get(aggregate_function, np.add)
    scores = np.full((len(samples), width), 0.0 if combine is np.add else np.nan)
    step = _PAIRS_AT_ONCE // max(len(forest.roots), 1) + 1
    for start in range(0, len(samples), step):
        leaves = forest.leaves(samples[start : start + step])
        combine.at(scores, (start + np.arange(len(leaves))[:, None], targets[leaves]), weights[leaves])
    if combine is not np.add:
        scores[np.isnan(scores)] = 0  # no leaf spoke for that target
    with np.errstate(all="ignore"):
        return _TRANSFORMS[post_transform](scores / len(forest.roots) if aggregate_function == _AVERAGE else scores)
