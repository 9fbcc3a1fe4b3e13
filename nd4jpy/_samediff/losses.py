"""The usual losses, as `sd.loss`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._autodiff.composite import CompositeOp
from ..ops._core.operands import Shape, is_literal, shapes_agree
from ..ops._core.symbol import functions
from .pass_state import current_pass
from .variable import SDVariable

if TYPE_CHECKING:
    from .graph import SameDiff


class MatchingLabels(CompositeOp, name="matching_labels"):
    """Labels in the dtype of the predictions. Shapes (n,) and (n, 1) would broadcast to a wrong loss, so they fail."""

    _is_replayable = True

    def compute(self, labels: Any, predictions: Any) -> Any:
        """Check the shapes and cast."""
        self.infer(labels, predictions)
        return labels.astype(predictions.dtype, copy=False) if predictions.dtype.kind == "f" else labels

    def infer(self, labels: Any, predictions: Any) -> Sequence[tuple[Shape, Any]]:
        """Check the shapes as far as they are known."""
        if not shapes_agree(labels.shape, predictions.shape):
            raise ValueError(f"the labels have shape {labels.shape}, but the predictions {predictions.shape}")
        if predictions.dtype is None:
            return [(labels.shape, None)]
        return [(labels.shape, predictions.dtype if predictions.dtype.kind == "f" else labels.dtype)]


class ClassMask(CompositeOp, name="class_mask"):
    """Booleans shaped like the logits, true at each row's class."""

    _is_replayable, _read_inputs = True, slice(1)

    def compute(self, labels: Any, logits: Any) -> Any:
        """Check that every label is a class, and compare."""
        self.infer(labels, logits)
        classes, training = logits.shape[-1], current_pass.get()
        if training is not None and training.checks is not None:
            training.checks.append(np.all((labels >= 0) & (labels < classes)))
        elif (numbers := np.asarray(labels)).size and not 0 <= numbers.min() <= numbers.max() < classes:
            raise ValueError(f"the labels run from {numbers.min()} to {numbers.max()}, but there are {classes} classes")
        return labels[..., None] == np.arange(classes)

    def infer(self, labels: Any, logits: Any) -> Sequence[tuple[Shape, Any]]:
        """Check the dtype and shapes as far as they are known."""
        if labels.dtype is not None and labels.dtype.kind not in "iu":
            raise TypeError(f"class labels must be integers, not {labels.dtype}")
        if logits.shape is not None and not (logits.shape and shapes_agree(labels.shape, logits.shape[:-1])):
            raise ValueError(f"labels of shape {labels.shape} are not one for each row of logits {logits.shape}")
        return [(logits.shape, bool)]


def _fitted_weights(weights: SDVariable, loss: SDVariable) -> SDVariable:
    """A vector and a column both have one entry a row. Broadcasting them would weight every example by every weight."""
    if weights.shape is None or loss.shape is None or not (weights.shape and loss.shape):
        return weights
    if weights.shape[len(loss.shape) :] == (1,):
        return weights[..., 0]
    return weights[..., None] if loss.shape[len(weights.shape) :] == (1,) else weights


class Losses:
    """Losses that add their ops to a graph. Each takes the labels first, as in ND4J.

    `weights` multiplies the loss of each element (for softmax, of each row). If there is one loss a row, they may be a
    vector or a column. `reduction` is "mean", "sum" or "none".
    """

    def __init__(self, same_diff: SameDiff) -> None:
        self._sd = same_diff

    def mean_squared_error(self, labels: Any, predictions: Any, **options: Any) -> SDVariable:
        """(prediction - label) ** 2."""
        return self._loss(lambda y, p: np.square(p - y), labels, predictions, **options)

    def absolute_difference(self, labels: Any, predictions: Any, **options: Any) -> SDVariable:
        """abs(prediction - label)."""
        return self._loss(lambda y, p: abs(p - y), labels, predictions, **options)

    def huber(self, labels: Any, predictions: Any, delta: float = 1.0, **options: Any) -> SDVariable:
        """Half the squared error up to an error of `delta`, and linear beyond."""
        if not delta > 0:
            raise ValueError(f"delta must be positive, not {delta!r}")

        def formula(y: Any, p: Any) -> Any:
            error = p - y
            return np.where(abs(error) <= delta, 0.5 * error * error, delta * (abs(error) - 0.5 * delta))

        return self._loss(formula, labels, predictions, **options)

    def hinge(self, labels: Any, scores: Any, **options: Any) -> SDVariable:
        """max(0, 1 - score) where the label is positive, and max(0, 1 + score) where it is 0 or -1."""
        return self._loss(lambda y, s: functions().relu(1 - np.where(y > 0, s, -s)), labels, scores, **options)

    def log_loss(self, labels: Any, probabilities: Any, epsilon: float = 1e-7, **options: Any) -> SDVariable:
        """Binary cross-entropy of probabilities, with `epsilon` added inside the logarithms."""

        def formula(y: Any, p: Any) -> Any:
            return -y * np.log(p + epsilon) - (1 - y) * np.log(1 - p + epsilon)

        return self._loss(formula, labels, probabilities, **options)

    def sigmoid_cross_entropy(self, labels: Any, logits: Any, **options: Any) -> SDVariable:
        """Binary cross-entropy of sigmoid(logits), finite for logits of any size."""
        softplus = functions().softplus
        return self._loss(lambda y, s: y * softplus(-s) + (1 - y) * softplus(s), labels, logits, **options)

    def softmax_cross_entropy(self, labels: Any, logits: Any, **options: Any) -> SDVariable:
        """Cross-entropy of softmax(logits) along the last axis, against one-hot labels or probabilities."""

        def formula(y: Any, s: Any) -> Any:
            log_p = functions().log_softmax(s)
            # A class masked out by a logit of -inf adds nothing, where 0 * -inf would add NaN.
            return -(y * np.where((y == 0) & np.isinf(log_p), 0, log_p)).sum(-1)

        return self._loss(formula, labels, logits, **options)

    def sparse_softmax_cross_entropy(self, labels: Any, logits: Any, **options: Any) -> SDVariable:
        """Cross-entropy of softmax(logits) along the last axis, against class numbers."""

        def formula(mask: Any, s: Any) -> Any:
            return -np.where(mask, functions().log_softmax(s), 0).sum(-1)

        return self._loss(formula, labels, logits, ClassMask, **options)

    def _loss(
        self,
        formula: Callable[[Any, Any], Any],
        labels: Any,
        predictions: Any,
        prepare: type[CompositeOp] = MatchingLabels,
        /,
        *,
        weights: Any = None,
        reduction: str = "mean",
        name: str | None = None,
    ) -> SDVariable:
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")

        def build() -> SDVariable:
            predicted = self._sd._adopt(predictions)
            loss = formula(prepare.of(self._sd._adopt(labels), predicted), predicted)
            if weights is not None:
                loss = loss * (weights if is_literal(weights) else _fitted_weights(self._sd._adopt(weights), loss))
            return loss if reduction == "none" else getattr(loss, reduction)()

        return self._sd._built(name, build)
