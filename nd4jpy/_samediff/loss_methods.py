"""The losses that ND4J has as methods of the graph and `sd.loss` lacks. The formulas are its loss classes'."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops._core.symbol import functions
from ..ops._custom.arguments import spread
from .losses import Losses
from .methods import Methods
from .variable import SDVariable

_LEAST = 1e-5  # ND4J's floor for the probabilities of a divergence and for the norms of a cosine
_LEAST_PROBABILITY = 1e-10  # and for those of a cross-entropy


def _axes(dimensions: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(spread(dimensions)) or (-1,)


def _times_log(y: Any, p: Any) -> Any:
    """y * log(p), and 0 where both are 0."""
    return y * np.log(np.where((y == 0) & (p == 0), 1, p))


class LossMethods(Methods):
    """Each takes the labels, the predictions, and the axes that one example spans, by default the last.

    The options are those of `sd.loss`: `weights` for the examples, `reduction` over them, and `name`.
    """

    def _loss(
        self: Any, formula: Callable[[Any, Any], Any], labels: Any, predictions: Any, **options: Any
    ) -> SDVariable:
        return Losses(self)._loss(formula, labels, predictions, **options)

    def loss_l1(self, labels: Any, predictions: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """The sum of the absolute errors."""
        return self._loss(lambda y, p: abs(p - y).sum(_axes(dimensions)), labels, predictions, **options)

    def loss_l2(self, labels: Any, predictions: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """The sum of the squared errors."""
        return self._loss(lambda y, p: np.square(p - y).sum(_axes(dimensions)), labels, predictions, **options)

    def loss_squared_hinge(self, labels: Any, scores: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """The sum of the squares of `sd.loss.hinge`, whose labels are 1, and -1 or 0."""

        def formula(y: Any, s: Any) -> Any:
            return np.square(functions().relu(1 - np.where(y > 0, s, -s))).sum(_axes(dimensions))

        return self._loss(formula, labels, scores, **options)

    def loss_mcxent(self, labels: Any, probabilities: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """Multi-class cross-entropy, -sum(label * log(p)), with p raised to at least 1e-10."""

        def formula(y: Any, p: Any) -> Any:
            return -_times_log(y, np.maximum(p, _LEAST_PROBABILITY)).sum(_axes(dimensions))

        return self._loss(formula, labels, probabilities, **options)

    def loss_negative_log_likelihood(
        self, labels: Any, probabilities: Any, *dimensions: Any, **options: Any
    ) -> SDVariable:
        """The same as `loss_mcxent`, as in ND4J."""
        return self.loss_mcxent(labels, probabilities, *dimensions, **options)

    def loss_kld(self, labels: Any, probabilities: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """The Kullback-Leibler divergence, sum(label * log(label / p)), with both limited to [1e-5, 1]."""

        def formula(y: Any, p: Any) -> Any:
            y, p = np.clip(y, _LEAST, 1), np.clip(p, _LEAST, 1)
            return (y * np.log(y / p)).sum(_axes(dimensions))

        return self._loss(formula, labels, probabilities, **options)

    def loss_msle(self, labels: Any, predictions: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """The mean of (log(1 + prediction) - log(1 + label)) ** 2."""

        def formula(y: Any, p: Any) -> Any:
            return np.square(np.log1p(p) - np.log1p(y)).mean(_axes(dimensions))

        return self._loss(formula, labels, predictions, **options)

    def loss_poisson(self, labels: Any, rates: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """The sum of rate - label * log(rate)."""
        return self._loss(lambda y, p: (p - _times_log(y, p)).sum(_axes(dimensions)), labels, rates, **options)

    def loss_cosine_similarity(self, labels: Any, predictions: Any, *dimensions: Any, **options: Any) -> SDVariable:
        """Minus the cosine of the angle between the two, whose norms are raised to at least 1e-5."""

        def formula(y: Any, p: Any) -> Any:
            first, second = (np.maximum(functions().norm2(each, _axes(dimensions)), _LEAST) for each in (y, p))
            return -(y * p).sum(_axes(dimensions)) / (first * second)

        return self._loss(formula, labels, predictions, **options)

    def weighted_cross_entropy_with_logits(
        self, targets: Any, logits: Any, weights: Any, *, name: str | None = None
    ) -> SDVariable:
        """The binary cross-entropy of each sigmoid(logit), with its positive term multiplied by `weights`."""

        def formula(y: Any, s: Any) -> Any:
            return y * weights * functions().softplus(-s) + (1 - y) * functions().softplus(s)

        return self._loss(formula, targets, logits, reduction="none", name=name)
