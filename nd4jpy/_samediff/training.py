"""The training loop behind `SameDiff.fit`."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from .._ndarray import adopt, batch
from . import running
from .data_sets import DataSetFeeder
from .progress import Progress
from .schedule import ops_for
from .training_pass import TrainingPass
from .updaters import Updater
from .variable import SDVariable

if TYPE_CHECKING:
    from .graph import SameDiff


@dataclasses.dataclass
class History:
    """What `SameDiff.fit` saw: each epoch's mean training loss, and the validation loss after it if there was one."""

    loss: list[float] = dataclasses.field(default_factory=list)
    validation_loss: list[float] = dataclasses.field(default_factory=list)


def _rows(feeds: Mapping[SDVariable, Any]) -> dict[str, int]:
    return {variable.name: len(value) for variable, value in feeds.items() if value.ndim}


class Batches:
    """Training data, which gives one epoch's checked feeds each time it is iterated."""

    def __init__(
        self, sd: SameDiff, data: Any, feeder: DataSetFeeder, size: int | None, shuffler: np.random.Generator | None
    ) -> None:
        self._sd, self._feeder, self._shuffler = sd, feeder, shuffler
        data = feeder(data)
        self._ready: Iterable[Mapping[Any, Any]] | None = None
        self.count: int | None
        if not isinstance(data, Mapping):
            self._ready, self.count = data, len(data) if isinstance(data, Sized) else None
            return
        if size is not None and (not isinstance(size, (int, np.integer)) or size < 1):
            raise ValueError(f"batch_size must be a positive integer or None, not {size!r}")
        self._columns = {variable: np.asarray(value) for variable, value in running.by_variable(sd, data).items()}
        rows = _rows(self._columns)
        if size is None or not rows:
            self._ready, self.count = [self._columns], 1
            return
        if len(set(rows.values())) > 1:
            raise ValueError(f"the training data must have equal numbers of rows, but they are {rows}")
        self._row_count, self._size = max(rows.values()), size
        self.count = math.ceil(self._row_count / size)
        if (
            last := self._row_count % size
        ):  # the one batch of another shape must not fail after the weights have changed
            running.checked_feeds(sd, self._cut(slice(last)))

    @property
    def is_one_shot(self) -> bool:
        """Whether a second epoch would find nothing left."""
        return isinstance(self._ready, Iterator)

    def __iter__(self) -> Iterator[dict[SDVariable, Any]]:
        for feeds in self._minibatches() if self._ready is None else self._ready:
            yield running.checked_feeds(self._sd, self._feeder(feeds))

    def _minibatches(self) -> Iterator[dict[SDVariable, Any]]:
        order = None if self._shuffler is None else self._shuffler.permutation(self._row_count)
        for start in range(0, self._row_count, self._size):
            rows = slice(start, start + self._size)
            yield self._cut(rows if order is None else order[rows])

    def _cut(self, rows: Any) -> dict[SDVariable, Any]:
        return {variable: column[rows] if column.ndim else column for variable, column in self._columns.items()}


class Step:
    """One update of the weights that the losses depend on. `generator` is for dropout; None is the shared one."""

    def __init__(
        self, sd: SameDiff, updater: Updater, losses: Sequence[SDVariable], generator: np.random.Generator | None
    ) -> None:
        from .._base.random import SHARED

        if not isinstance(updater, Updater):
            raise TypeError(f"updater must be one such as nd.Adam() or nd.Sgd(), not {updater!r}")
        self._sd, self.updater, self.losses, self._generator = sd, updater, losses, generator or SHARED
        used = {value for op in ops_for(losses) for value in op.args if isinstance(value, SDVariable)}
        self._weights = [variable for variable in sd.trainable_variables if variable in used]
        if not self._weights:
            names = ", ".join(repr(loss.name) for loss in losses)
            raise ValueError(f"the loss {names} depends on no trainable variable; see var and convert_to_variables")

    def __call__(self, feeds: dict[SDVariable, Any]) -> float:
        """Take the step, and return the loss before it."""
        sd, weights = self._sd, {weight.name: weight._value for weight in self._weights}
        given = dict(zip(self._weights, weights.values(), strict=True)) | feeds
        schedule, passes = sd._schedule([*self.losses, *self._weights], given, self._weights), sd._training_pass
        if passes is None or not passes.suits(schedule, list(given)):
            passes = sd._training_pass = TrainingPass(schedule, list(given), self.losses, len(weights))
        key = self._generator.integers(2**63, size=2) if passes.draws else np.zeros(2, np.int64)
        with batch():
            loss, *gradients = passes.run(adopt(key), list(given.values()))
            self.updater.update(weights, dict(zip(weights, gradients, strict=True)))
            del gradients  # so that they fuse into the updates and get no memory
        passes.record()
        return float(loss)


def fit(
    sd: SameDiff,
    batches: Batches,
    step: Step,
    epochs: int,
    validation: Mapping[Any, Any] | None,
    show_progress: bool | None,
) -> History:
    """See `SameDiff.fit`."""
    if not isinstance(epochs, (int, np.integer)) or epochs < 0:
        raise ValueError(f"epochs must be a non-negative integer, not {epochs!r}")
    if epochs > 1 and batches.is_one_shot:
        raise ValueError("an iterator of batches lasts for one epoch; pass a list, or an object with __iter__")
    if validation is not None:
        held_out = running.checked_feeds(sd, validation)
        validate = sd._schedule(step.losses, held_out)

    history, progress = History(), Progress(epochs, show_progress)
    try:
        for epoch in range(epochs):
            history.loss.append(_run_epoch(batches, step, epoch, progress))
            step.updater.epoch += 1
            if validation is not None:
                with batch():
                    held_out_loss = running.total_loss(step.losses, validate.run(held_out))
                history.validation_loss.append(float(held_out_loss))
            progress.epoch_done(epoch, history.loss[-1], None if validation is None else history.validation_loss[-1])
            if not math.isfinite(history.loss[-1]):
                message = f"training stopped: the loss was {history.loss[-1]} in epoch {epoch + 1}"
                warnings.warn(f"{message}; check the data, or lower the learning rate", RuntimeWarning, stacklevel=3)
                break
    finally:
        progress.close()
    return history


def _run_epoch(batches: Batches, step: Step, epoch: int, progress: Progress) -> float:
    """Take a step for each batch, and return the mean of their losses, weighted by their rows."""
    total, seen = 0.0, 0
    for number, feeds in enumerate(batches, 1):
        rows = next(iter(_rows(feeds).values()), 1)
        total, seen = total + rows * step(feeds), seen + rows
        progress.batch_done(epoch, number / batches.count if batches.count else None, total / max(seen, 1))
    if not seen:
        raise ValueError("the training data is empty")
    return total / seen
