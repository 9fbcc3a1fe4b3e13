"""Rules that turn gradients into weight updates. Each is a few in-place ops, which the queue fuses into one pass."""

from __future__ import annotations

import functools
import math
from typing import Any, TypeAlias

import numpy as np

from .learning_rates import ISchedule
from .weights import Path, change, homeless, pairs_of, spelled

Scheduled: TypeAlias = "float | ISchedule"


def _check_range(name: str, value: float, below: float = math.inf) -> float:
    if not 0 <= value < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, not {value!r}")
    return float(value)  # a Python float leaves float32 weights in float32


def _check_scheduled(name: str, value: Scheduled, below: float = math.inf) -> Scheduled:
    return value if isinstance(value, ISchedule) else _check_range(name, value, below)


def _name_of(path: Path) -> Any:
    """The key of a weight's moments. In a flat dict that is the weight's own key, as in older pickles."""
    return path[0] if len(path) == 1 and not isinstance(path[0], tuple) else path


def _descend(step: Any, kept: float, weight: Any) -> Any:
    if kept != 1:
        weight *= kept
    weight -= step
    return weight


def _blend(average: Any, value: Any, decay: float) -> None:
    """Move a running average toward `value`."""
    average *= decay
    average += (1 - decay) * value


def _blend_square(average: Any, value: Any, decay: float) -> None:
    average *= decay
    average += (1 - decay) * value * value


class Updater:
    """Base of the update rules. An updater keeps its moments by each weight's place, so use one for each model.

    `learning_rate` is a number or a schedule. `weight_decay` shrinks the weights apart from the gradient.
    """

    # What schedules count: the calls of `update` so far, and the passes over the data, which `SameDiff.fit` advances.
    iteration: int = 0
    epoch: int = 0

    def __init__(self, learning_rate: Scheduled, weight_decay: float) -> None:
        self.learning_rate = _check_scheduled("learning_rate", learning_rate)
        self.weight_decay = _check_range("weight_decay", weight_decay)
        self._moments: dict[Any, list[Any]] = {}
        self._steps: dict[Any, int] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"iteration": max(state["_steps"].values(), default=0), **state})  # older pickles lack it

    def update(self, weights: Any, gradients: Any) -> None:
        """Move `weights` one step against `gradients`, which have the same form, as those of `nd.grad` do.

        Both are arrays or scalars, in nested dicts, lists, tuples and dataclasses. Arrays change in place, and scalars
        are replaced in their containers. A weight whose gradient is None or left out of a dict stays as it is.
        An error leaves all of them as they were.
        """
        pairs = list(pairs_of(weights, gradients))
        for path, weight, gradient in pairs:
            shapes = {array.shape for array in (weight, gradient, *self._moments.get(_name_of(path), ()))}
            if len(shapes) > 1:
                differing = f"the weight at {spelled(path)}, its gradient and its earlier updates"
                raise ValueError(f"{differing} differ in shape: {sorted(shapes)}")
        rates = self._rates()
        # All the steps come first, since one weight's gradient may be a view of another weight.
        steps = []
        for path, weight, gradient in pairs:
            name = _name_of(path)
            self._steps[name] = self._steps.get(name, 0) + 1
            steps.append((path, self._step(name, weight, gradient, *rates)))
        for path, step in steps:
            descend = functools.partial(_descend, step, 1 - rates[0] * self.weight_decay)
            if change(weights, path, descend) is not weights:  # a traced scalar shows itself only now
                raise homeless(path)
        self.iteration += 1

    def _now(self, name: str, below: float = math.inf) -> float:
        """The present value of a setting that may be a schedule."""
        value = getattr(self, name)
        if not isinstance(value, ISchedule):
            return float(value)
        what = f"{name} at iteration {self.iteration} and epoch {self.epoch}"
        return _check_range(what, value.value_at(self.iteration, self.epoch), below)

    def _rates(self) -> tuple[float, ...]:
        """The learning rate of this update, then any other scheduled values that `_step` takes."""
        return (self._now("learning_rate"),)

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float, /) -> Any:
        """What to subtract from the weight."""
        raise NotImplementedError

    def _state(self, name: Any, weight: Any, gradient: Any, count: int, start: float = 0) -> list[Any]:
        """The gradient in the dtype of the weight's moments, and then those, which begin at `start`."""
        if name not in self._moments:
            dtype = np.promote_types(weight.dtype, np.float32)  # squared gradients vanish in float16
            self._moments[name] = [np.full_like(weight, start, dtype=dtype) for _ in range(count)]
        moments = self._moments[name]
        return [gradient.astype(moments[0].dtype, copy=False), *moments]


class Sgd(Updater):
    """Stochastic gradient descent: `v = momentum * v + g`, then `w -= learning_rate * v`.

    With `nesterov` the step is `g + momentum * v`. `weight_decay` shrinks the weights apart from the gradient.
    """

    def __init__(
        self,
        learning_rate: Scheduled = 0.01,
        momentum: float = 0.0,
        *,
        nesterov: bool = False,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.momentum = _check_range("momentum", momentum, 1)
        self.nesterov = nesterov

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        if self.momentum:
            _, velocity = self._state(name, weight, gradient, 1)
            velocity *= self.momentum
            velocity += gradient
            gradient = gradient + self.momentum * velocity if self.nesterov else velocity
        return rate * gradient


class NoOp(Sgd):
    """As in ND4J, leaves the gradient as it is, so that all of it is subtracted. It does not freeze the weights."""

    def __init__(self, *, learning_rate: Scheduled = 1.0, weight_decay: float = 0.0) -> None:
        super().__init__(learning_rate, weight_decay=weight_decay)


class Nesterovs(Updater):
    """Nesterov's momentum: `v = momentum * v + learning_rate * g`, then `w -= learning_rate * g + momentum * v`.

    The momentum may be a schedule too. Unlike in Java, a lone argument is the learning rate.
    """

    def __init__(self, learning_rate: Scheduled = 0.1, momentum: Scheduled = 0.9, *, weight_decay: float = 0.0) -> None:
        super().__init__(learning_rate, weight_decay)
        self.momentum = _check_scheduled("momentum", momentum, 1)

    def _rates(self) -> tuple[float, ...]:
        return *super()._rates(), self._now("momentum", 1)

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float, momentum: float = 0.0) -> Any:
        gradient, velocity = self._state(name, weight, gradient, 1)
        push = rate * gradient
        velocity *= momentum
        velocity += push
        return push + momentum * velocity


class AdaGrad(Updater):
    """Divides each gradient by the root of the sum of its squares so far."""

    _FIRST_SUM = 1e-6  # ND4J starts there, whatever epsilon is

    def __init__(self, learning_rate: Scheduled = 0.1, epsilon: float = 1e-6, *, weight_decay: float = 0.0) -> None:
        super().__init__(learning_rate, weight_decay)
        self.epsilon = _check_range("epsilon", epsilon)

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, squares = self._state(name, weight, gradient, 1, self._FIRST_SUM)
        squares += gradient * gradient
        return rate * gradient / (np.sqrt(squares) + self.epsilon)


class RmsProp(Updater):
    """Divides each gradient by the root of a running mean of its squares, which starts at `epsilon`."""

    def __init__(
        self,
        learning_rate: Scheduled = 0.1,
        rms_decay: float = 0.95,
        epsilon: float = 1e-8,
        *,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.rms_decay = _check_range("rms_decay", rms_decay, 1)
        self.epsilon = _check_range("epsilon", epsilon)

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, square = self._state(name, weight, gradient, 1, self.epsilon)
        _blend_square(square, gradient, self.rms_decay)
        return rate * gradient / (np.sqrt(square) + self.epsilon)


class AdaDelta(Updater):
    """Scales each gradient by the ratio of two running root mean squares: of the steps, and of the gradients.

    It needs no learning rate; one that is given scales the step.
    """

    def __init__(
        self, rho: float = 0.95, epsilon: float = 1e-6, *, learning_rate: Scheduled = 1.0, weight_decay: float = 0.0
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        if isinstance(rho, ISchedule):
            raise TypeError("the first argument of AdaDelta is rho; give the schedule as learning_rate=")
        self.rho = _check_range("rho", rho, 1)
        self.epsilon = _check_range("epsilon", epsilon)

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, square, step_square = self._state(name, weight, gradient, 2)
        _blend_square(square, gradient, self.rho)
        step = gradient * (np.sqrt(step_square + self.epsilon) / np.sqrt(square + self.epsilon))
        _blend_square(step_square, step, self.rho)
        return rate * step


class _TwoMoments(Updater):
    """Adam and its kin, which follow the mean of each gradient and some measure of its size."""

    def __init__(
        self,
        learning_rate: Scheduled = 0.001,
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

    def _follow(self, gradient: Any, mean: Any, square: Any) -> None:
        _blend(mean, gradient, self.beta1)
        _blend_square(square, gradient, self.beta2)

    def _filled(self, name: Any, beta: float) -> float:
        """The share of a running mean that its start at zero has left to the gradients."""
        return 1 - beta ** self._steps[name]


class Adam(_TwoMoments):
    """Adam with bias correction. `weight_decay` shrinks the weights apart from the gradient, as in AdamW."""

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, mean, square = self._state(name, weight, gradient, 2)
        self._follow(gradient, mean, square)
        rate /= self._filled(name, self.beta1)
        return rate * mean / (np.sqrt(square * (1 / self._filled(name, self.beta2))) + self.epsilon)


class AMSGrad(_TwoMoments):
    """Adam that divides by the largest mean square so far, so that no weight's own rate ever grows."""

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, mean, square, largest = self._state(name, weight, gradient, 3)
        self._follow(gradient, mean, square)
        np.maximum(largest, square, out=largest)
        rate *= math.sqrt(self._filled(name, self.beta2)) / self._filled(name, self.beta1)
        return rate * mean / (np.sqrt(largest) + self.epsilon)


class Nadam(_TwoMoments):
    """Adam with Nesterov's momentum. As in ND4J, only the mean has its bias corrected."""

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, mean, square = self._state(name, weight, gradient, 2)
        self._follow(gradient, mean, square)
        ahead = self.beta1 * mean + (1 - self.beta1) * gradient
        return rate / self._filled(name, self.beta1) * ahead / (np.sqrt(square) + self.epsilon)


class AdaMax(_TwoMoments):
    """Adam that divides by a decaying maximum of each gradient's magnitude. As in ND4J, `epsilon` plays no part."""

    _LEAST_PEAK = 1e-32  # so that a gradient of zero gives a step of zero

    def _step(self, name: Any, weight: Any, gradient: Any, rate: float) -> Any:
        gradient, mean, peak = self._state(name, weight, gradient, 2)
        _blend(mean, gradient, self.beta1)
        np.maximum(self.beta2 * peak, abs(gradient), out=peak)
        peak += self._LEAST_PEAK
        return rate / self._filled(name, self.beta1) * mean / peak
