"""Rules that turn gradients into weight updates. Each is a few in-place ops, which the queue fuses into one pass."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def _check_range(name: str, value: float, below: float = math.inf) -> float:
    if not 0 <= value < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, not {value!r}")
    return float(value)  # a Python float leaves float32 weights in float32


class Updater:
    """Base of the update rules. An updater keeps its moments by variable name, so use one for each graph."""

    # The number of finished passes over the data, which schedules by epoch read. `SameDiff.fit` advances it.
    epoch: int = 0

    def __init__(self, learning_rate: float, weight_decay: float) -> None:
        self.learning_rate = _check_range("learning_rate", learning_rate)
        self.weight_decay = _check_range("weight_decay", weight_decay)
        self._moments: dict[str, list[Any]] = {}
        self._steps: dict[str, int] = {}

    def update(self, weights: Mapping[str, Any], gradients: Mapping[str, Any]) -> None:
        """Change each array of `weights` in place by one step against the gradient of the same name."""
        for name, gradient in gradients.items():
            if name not in weights:
                raise KeyError(f"there is a gradient for {name!r} but no weight of that name")
            shapes = {np.shape(array) for array in (weights[name], gradient, *self._moments.get(name, ()))}
            if len(shapes) > 1:
                raise ValueError(f"{name!r}, its gradient and its earlier updates differ in shape: {sorted(shapes)}")
        for name in gradients:
            self._steps[name] = self._steps.get(name, 0) + 1
        # All the steps come first, since one weight's gradient may be a view of another weight.
        steps = [(weights[name], self._step(name, weights[name], gradient)) for name, gradient in gradients.items()]
        for weight, step in steps:
            if self.weight_decay:
                weight *= 1 - float(self.learning_rate) * self.weight_decay
            weight -= step

    def _step(self, name: str, weight: Any, gradient: Any) -> Any:
        raise NotImplementedError

    def _moments_of(self, name: str, weight: Any, count: int) -> list[Any]:
        if name not in self._moments:
            dtype = np.promote_types(weight.dtype, np.float32)  # squared gradients vanish in float16
            self._moments[name] = [np.zeros_like(weight, dtype=dtype) for _ in range(count)]
        return self._moments[name]


class Sgd(Updater):
    """Stochastic gradient descent: `v = momentum * v + g`, then `w -= learning_rate * v`.

    With `nesterov` the step is `g + momentum * v`. `weight_decay` shrinks the weights apart from the gradient.
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.0, *, nesterov: bool = False, weight_decay: float = 0.0
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.momentum = _check_range("momentum", momentum, 1)
        self.nesterov = nesterov

    def _step(self, name: str, weight: Any, gradient: Any) -> Any:
        if self.momentum:
            (velocity,) = self._moments_of(name, weight, 1)
            velocity *= self.momentum
            velocity += gradient
            gradient = gradient + self.momentum * velocity if self.nesterov else velocity
        return float(self.learning_rate) * gradient


class Adam(Updater):
    """Adam with bias correction. `weight_decay` shrinks the weights apart from the gradient, as in AdamW."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        *,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.beta1 = _check_range("beta1", beta1, 1)
        self.beta2 = _check_range("beta2", beta2, 1)
        self.epsilon = _check_range("epsilon", epsilon)

    def _step(self, name: str, weight: Any, gradient: Any) -> Any:
        mean, square = self._moments_of(name, weight, 2)
        gradient = gradient.astype(mean.dtype, copy=False)
        mean *= self.beta1
        mean += (1 - self.beta1) * gradient
        square *= self.beta2
        square += (1 - self.beta2) * gradient * gradient
        steps = self._steps[name]
        rate = float(self.learning_rate) / (1 - self.beta1**steps)
        return rate * mean / (np.sqrt(square * (1 / (1 - self.beta2**steps))) + self.epsilon)
