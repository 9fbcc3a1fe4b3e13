"""ND4J's schedules, which give a learning rate or a momentum for each iteration or epoch."""

from __future__ import annotations

import abc
import dataclasses
import enum
import math
import numbers
from collections.abc import Mapping
from typing import Any


class ScheduleType(enum.Enum):
    """What a schedule counts: an updater's `iteration` or its `epoch`."""

    ITERATION = "iteration"
    EPOCH = "epoch"


class ISchedule(abc.ABC):
    """A number that changes as training goes on. For one of your own, subclass this and define `value_at`."""

    @abc.abstractmethod
    def value_at(self, iteration: int, epoch: int) -> float:
        """The value after this many updates and epochs, both counted from 0."""

    def _require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise ValueError(f"{type(self).__name__} needs {rule}, but got {self!r}")

    def _require_numbers(self, *names: str, least: float = -math.inf, whole: bool = False) -> None:
        for name in names:
            value: Any = getattr(self, name)
            if not issubclass(type(value), numbers.Integral if whole else numbers.Real):
                kind = "an integer" if whole else "a number"
                raise TypeError(f"{name} of {type(self).__name__} must be {kind}, not {value!r}")
            self._require(math.isfinite(value), f"a finite {name}")
            self._require(least <= float(value), f"{name} to be at least {least}")
            setattr(self, name, int(value) if whole else float(value))


@dataclasses.dataclass
class FixedSchedule(ISchedule):
    """Always `value`."""

    value: float

    def __post_init__(self) -> None:
        self._require_numbers("value")

    def value_at(self, iteration: int, epoch: int) -> float:
        """`value`."""
        return self.value


@dataclasses.dataclass
class RampSchedule(ISchedule):
    """Another schedule, scaled by (iteration + 1) / num_iter until that reaches 1."""

    base_schedule: ISchedule
    num_iter: int

    def __post_init__(self) -> None:
        if not isinstance(self.base_schedule, ISchedule):
            raise TypeError(f"RampSchedule needs a schedule, such as FixedSchedule(0.1), not {self.base_schedule!r}")
        self._require_numbers("num_iter", least=1, whole=True)

    def value_at(self, iteration: int, epoch: int) -> float:
        """The scaled value of the other schedule."""
        return min((iteration + 1) / self.num_iter, 1) * self.base_schedule.value_at(iteration, epoch)


@dataclasses.dataclass
class _CountingSchedule(ISchedule):
    """A function of i, which is the iteration or the epoch."""

    schedule_type: ScheduleType

    def __post_init__(self) -> None:
        try:
            self.schedule_type = ScheduleType(self.schedule_type)
        except ValueError:
            wanted = "ScheduleType.ITERATION or ScheduleType.EPOCH"
            raise ValueError(f"{type(self).__name__} takes {wanted} first, not {self.schedule_type!r}") from None
        self._check()

    def value_at(self, iteration: int, epoch: int) -> float:
        """The value at the iteration or at the epoch, whichever the schedule counts."""
        return self._at(epoch if self.schedule_type is ScheduleType.EPOCH else iteration)

    @abc.abstractmethod
    def _check(self) -> None: ...

    @abc.abstractmethod
    def _at(self, i: int) -> float: ...


@dataclasses.dataclass
class ExponentialSchedule(_CountingSchedule):
    """initial_value * gamma ** i."""

    initial_value: float
    gamma: float

    def _check(self) -> None:
        self._require_numbers("initial_value", "gamma", least=0)

    def _at(self, i: int) -> float:
        return self.initial_value * self.gamma**i


@dataclasses.dataclass
class InverseSchedule(_CountingSchedule):
    """initial_value / (1 + gamma * i) ** power."""

    initial_value: float
    gamma: float
    power: float

    def _check(self) -> None:
        self._require_numbers("initial_value", "gamma", least=0)
        self._require_numbers("power")

    def _at(self, i: int) -> float:
        return self.initial_value * (1 + self.gamma * i) ** -self.power


@dataclasses.dataclass
class PolySchedule(_CountingSchedule):
    """initial_value * (1 + i / max_iter) ** power, and 0 from max_iter on. As in ND4J, a negative power decays."""

    initial_value: float
    power: float
    max_iter: int

    def _check(self) -> None:
        self._require_numbers("initial_value", least=0)
        self._require_numbers("power")
        self._require_numbers("max_iter", least=1, whole=True)

    def _at(self, i: int) -> float:
        return self.initial_value * (1 + i / self.max_iter) ** self.power if i < self.max_iter else 0.0


@dataclasses.dataclass
class SigmoidSchedule(_CountingSchedule):
    """initial_value / (1 + exp(-gamma * (i - step_size))). A negative gamma decays."""

    initial_value: float
    gamma: float
    step_size: float

    def _check(self) -> None:
        self._require_numbers("initial_value", least=0)
        self._require_numbers("gamma", "step_size")

    def _at(self, i: int) -> float:
        exponent = self.gamma * (i - self.step_size)
        small = math.exp(-abs(exponent))  # the other sign would overflow in a long run
        return self.initial_value * (1 if exponent >= 0 else small) / (1 + small)


@dataclasses.dataclass
class StepSchedule(_CountingSchedule):
    """initial_value * decay_rate ** floor(i / step)."""

    initial_value: float
    decay_rate: float
    step: float

    def _check(self) -> None:
        self._require_numbers("initial_value", "decay_rate", "step", least=0)
        self._require(self.step > 0, "a step above 0")

    def _at(self, i: int) -> float:
        return self.initial_value * self.decay_rate ** math.floor(i / self.step)


@dataclasses.dataclass
class MapSchedule(_CountingSchedule):
    """The entry of `values` whose key is the latest at or before i. One key must be 0."""

    values: Mapping[int, float]

    def _check(self) -> None:
        self.values = dict(self.values)
        for start, value in self.values.items():
            if not isinstance(start, numbers.Integral) or not isinstance(value, numbers.Real):
                raise TypeError(f"MapSchedule maps integers to numbers, not {start!r} to {value!r}")
        self._require(min(self.values, default=None) == 0, "keys that start at 0")

    def _at(self, i: int) -> float:
        return float(self.values[i if i in self.values else max(start for start in self.values if start < i)])


@dataclasses.dataclass(init=False)
class CycleSchedule(_CountingSchedule):
    """Rises in a straight line to `max_learning_rate`, falls back, decays for `annealing_length` steps, and repeats.

    The initial rate and the annealing length default to a tenth of the maximum and of the cycle.
    ``CycleSchedule(schedule_type, max_learning_rate, cycle_length)`` is ND4J's short form.
    """

    initial_learning_rate: float
    max_learning_rate: float
    cycle_length: int
    annealing_length: int
    annealing_decay: float

    def __init__(
        self,
        schedule_type: ScheduleType,
        initial_learning_rate: Any = None,
        max_learning_rate: Any = None,
        cycle_length: Any = None,
        annealing_length: int | None = None,
        annealing_decay: float = 0.1,
    ) -> None:
        initial, peak, length = initial_learning_rate, max_learning_rate, cycle_length
        if length is None and initial is not None:
            initial, peak, length = None, initial, peak
        elif peak is None:
            initial, peak = None, initial
        if peak is None or length is None:
            raise TypeError("CycleSchedule needs max_learning_rate and cycle_length")
        self.initial_learning_rate = 0.1 * peak if initial is None else initial
        self.max_learning_rate, self.cycle_length, self.annealing_decay = peak, length, annealing_decay
        self.annealing_length = math.floor(0.1 * length + 0.5) if annealing_length is None else annealing_length
        super().__init__(schedule_type)

    def _check(self) -> None:
        self._require_numbers("initial_learning_rate", "max_learning_rate", "annealing_decay", least=0)
        self._require_numbers("cycle_length", "annealing_length", least=0, whole=True)
        self._require(self.initial_learning_rate <= self.max_learning_rate, "an initial rate of at most the maximum")
        self._require(self.cycle_length - self.annealing_length >= 2, "at least two steps before the annealing")
        self._require(self.annealing_decay > 0, "annealing_decay above 0")

    def _at(self, i: int) -> float:
        place, annealing_start = i % self.cycle_length, self.cycle_length - self.annealing_length
        climb = annealing_start // 2
        if place >= 2 * climb:
            return self.initial_learning_rate * self.annealing_decay ** (place - annealing_start)
        height = min(place, 2 * climb - place) / climb
        return self.initial_learning_rate + height * (self.max_learning_rate - self.initial_learning_rate)
