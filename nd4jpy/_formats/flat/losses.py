"""ND4J's losses. Most take predictions, weights and labels, and an iArg that says how to reduce."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from ..._autodiff.numpy_calls.table import rank
from ..._samediff.losses import ClassMask
from ...ops import _functions as f
from ...ops._core.operands import V
from .converters import Arguments, Refused, converts

_NONE, _SUM, _MEAN_BY_WEIGHT, _MEAN_BY_NONZERO_WEIGHTS = _REDUCTIONS = range(4)


def _reduced(arguments: Arguments, losses: V, weights: V) -> V:
    reduction, weighted = arguments.choice(0, _REDUCTIONS, "reduction"), losses * weights
    if reduction in (_NONE, _SUM):
        return f.sum(weighted) if reduction == _SUM else weighted
    shares = weights if reduction == _MEAN_BY_WEIGHT else f.cast(weights != 0, weighted.dtype or float)
    return f.safe_divide(f.sum(weighted), f.sum(f.broadcast_like(shares, weighted)))


def _weighted(formula: Callable[..., V], arguments: Arguments, predictions: V, weights: V, labels: V) -> V:
    if predictions.dtype is not None and labels.dtype != predictions.dtype:
        labels = f.cast(labels, predictions.dtype)
    return _reduced(arguments, formula(arguments, predictions, labels), weights)


def _loss(name: str, i: int = 1, t: int = 0) -> Callable[[Any], Any]:
    """Register a formula of the arguments, the predictions and the labels."""
    return lambda formula: converts(name, i=i, t=t, predictions=0)(functools.partial(_weighted, formula))


@_loss("absolute_difference_loss")
def _absolute_difference(arguments: Arguments, predictions: V, labels: V) -> V:
    return abs(predictions - labels)


@_loss("mean_sqerr_loss")
def _squared_error(arguments: Arguments, predictions: V, labels: V) -> V:
    return f.squared_difference(predictions, labels)


@_loss("huber_loss", t=1)
def _huber(arguments: Arguments, predictions: V, labels: V) -> V:
    error, delta = abs(predictions - labels), arguments.t_arg(0)
    return f.where(error <= delta, 0.5 * error * error, delta * (error - 0.5 * delta))


@_loss("hinge_loss")
def _hinge(arguments: Arguments, scores: V, labels: V) -> V:
    return f.relu(1 - (2 * labels - 1) * scores)


@_loss("log_loss", t=1)
def _log_loss(arguments: Arguments, p: V, labels: V) -> V:
    epsilon = arguments.t_arg(0)
    return -labels * f.log(p + epsilon) - (1 - labels) * f.log((1 + epsilon) - p)


@_loss("log_poisson_loss", i=2)
def _log_poisson(arguments: Arguments, log_rates: V, counts: V) -> V:
    """The second iArg adds Stirling's formula for log(counts!), even where that is poor."""
    losses = f.exp(log_rates) - counts * log_rates
    if arguments.i_arg(1, 0):
        return losses + (counts * f.log(counts) - counts + 0.5 * f.log(2 * math.pi * counts))
    return losses


@_loss("sigm_cross_entropy_loss", t=1)
def _sigmoid_cross_entropy(arguments: Arguments, logits: V, labels: V) -> V:
    if smoothing := arguments.t_arg(0):
        labels = (1 - smoothing) * labels + smoothing / 2
    return _logistic(logits, labels)


def _logistic(logits: V, labels: V, positive_weights: V = 1) -> V:
    return positive_weights * labels * f.softplus(-logits) + (1 - labels) * f.softplus(logits)


@converts("weighted_cross_entropy_with_logits", predictions=1)
def weighted_cross_entropy(arguments: Arguments, labels: V, logits: V, weights: V) -> V:
    """The weights apply to the positive labels alone."""
    return _logistic(logits, labels, weights)


@converts("cosine_distance_loss", i=2, predictions=0)
def cosine_distance(arguments: Arguments, predictions: V, weights: V, labels: V) -> V:
    """The second iArg is the axis. Nothing is normalised, and this loss alone counts its own nonzero terms."""
    losses = 1 - f.sum(predictions * labels, arguments.i_arg(1), keepdims=True)
    if arguments.i[0] == _MEAN_BY_NONZERO_WEIGHTS and rank(weights):
        return _reduced(arguments, losses, f.where(losses != 0, weights, 0))
    return _reduced(arguments, losses, weights)


@converts("softmax_cross_entropy_loss", i=1, t=1, predictions=0)
def softmax_cross_entropy(arguments: Arguments, logits: V, weights: V, labels: V) -> V:
    """tArgs: the smoothing of the labels. There is a weight for each row, perhaps as a column."""
    if smoothing := arguments.t_arg(0):
        if rank(labels) != 2:
            raise Refused("with smoothing, of labels that are not a matrix")  # ND4J would count the wrong axis
        labels = (1 - smoothing) * labels + smoothing / f.element_count(labels, 1, logits.dtype or float)
    if weights.shape != () and (rank(logits), rank(weights)) == (2, 2):
        weights = f.reshape(weights, -1)
    return _reduced(arguments, -f.sum(labels * f.log_softmax(logits, -1), -1), weights)


@converts("softmax_cross_entropy_loss_with_logits", i=1, predictions=0)
def softmax_cross_entropy_of_rows(arguments: Arguments, logits: V, labels: V) -> V:
    """iArgs: the axis of the classes."""
    axis = arguments.i_arg(0, -1)
    return -f.sum(labels * f.log_softmax(logits, axis), axis)


@converts("sparse_softmax_cross_entropy_loss_with_logits", predictions=1)
def sparse_softmax_cross_entropy(arguments: Arguments, labels: V, logits: V) -> V:
    """The labels are the numbers of classes."""
    return -f.sum(f.where(ClassMask.of(labels, logits), f.log_softmax(logits, -1), 0), -1)


@converts("l2_loss")
def l2_loss(arguments: Arguments, x: V) -> V:
    """Half the sum of the squares."""
    return f.sum(f.square(x)) / 2
