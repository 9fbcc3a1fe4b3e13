"""Running a graph, forwards or for gradients, as one batch of queued ops."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._autodiff.core import Tape, watch
from .._autodiff.gradient import gradients_of
from .._autodiff.operations import apply, plain
from .._autodiff.parameters import hand_over, kept_apart
from .._autodiff.tracer import Tracer
from .._ndarray import NDArray, asarray, batch
from ..ops._core.operands import V
from .variable import SDVariable

if TYPE_CHECKING:
    from .graph import SameDiff


def checked_losses(losses: Iterable[SDVariable]) -> list[SDVariable]:
    """The losses, unless one is already known not to be a floating-point scalar."""
    return [_checked_loss(loss, loss) for loss in losses]


def _checked_loss(loss: SDVariable, value: V) -> V:
    if value.shape is not None and any(size != 1 for size in value.shape):
        raise ValueError(f"the loss {loss.name!r} has shape {value.shape}; reduce it to a scalar with sum or mean")
    if value.dtype is not None and value.dtype.kind != "f":
        raise TypeError(f"the loss {loss.name!r} is {value.dtype}, which has no gradient")
    return value


def by_variable(sd: SameDiff, feeds: Mapping[Any, Any] | None) -> dict[SDVariable, Any]:
    """`feeds` with variables as keys."""
    if feeds is not None and not isinstance(feeds, Mapping):
        raise TypeError(f"feeds must be a dict from placeholders or their names to arrays, not {type(feeds).__name__}")
    found: dict[SDVariable, Any] = {}
    for name, value in (feeds or {}).items():
        if (variable := sd[name]) in found:
            raise ValueError(f"{variable.name!r} is fed twice")
        found[variable] = value
    return found


def checked_feeds(sd: SameDiff, feeds: Mapping[Any, Any] | None) -> dict[SDVariable, V]:
    """The feeds as NDArrays (or tracers) of the right dtypes, once their shapes are found to fit."""
    checked = {}
    named_sizes: dict[str, tuple[int, SDVariable]] = {}
    for variable, value in by_variable(sd, feeds).items():
        value = variable._checked(value, "the feed for")
        variable._require_effective(value, "fed another value")
        for name, size in zip(variable.symbolic_shape or (), value.shape, strict=False):
            if isinstance(name, str):
                first_size, first = named_sizes.setdefault(name, (size, variable))
                if size != first_size:
                    raise ValueError(f"{name!r} is {first_size} in the feed for {first.name!r}, "
                                     f"but {size} in the feed for {variable.name!r}")  # fmt: skip
        checked[variable] = value._frozen() if isinstance(value, Tracer) else asarray(value)
    return checked


def _handed_over(names: Iterable[str], results: list[V], feeds: Mapping[Any, Any] | None) -> dict[str, Any]:
    given = list((feeds or {}).values())
    return {name: hand_over(result, False, given) for name, result in zip(names, results, strict=True)}


def output(sd: SameDiff, feeds: Mapping[Any, Any] | None, wanted: dict[str, SDVariable]) -> dict[str, Any]:
    """See `SameDiff.output`."""
    values = checked_feeds(sd, feeds)
    with batch():
        if any(isinstance(value, Tracer) for value in values.values()):
            # Training may change the weights before the caller's backward walk reads them.
            for variable in sd.trainable_variables:
                values.setdefault(variable, variable._value.copy())
            values = {key: value.copy() if isinstance(value, NDArray) else value for key, value in values.items()}
            results = (schedule := sd._schedule(wanted.values(), values)).run(values, apply)
        else:
            results = (schedule := sd._schedule(wanted.values(), values)).run(values)
        # Copies, as a result may be a view of a feed, of a weight or of another result. They fuse with the last op.
        results = [np.copy(result) for result in results]
    outputs = _handed_over(wanted, results, feeds)
    schedule.record()
    return outputs


def calculate_gradients(
    sd: SameDiff, feeds: Mapping[Any, Any] | None, wanted: dict[str, SDVariable], losses: Sequence[SDVariable]
) -> dict[str, Any]:
    """See `SameDiff.calculate_gradients`."""
    values = checked_feeds(sd, feeds)
    for variable in wanted.values():
        variable._require_unfolded("given a gradient")
    with batch():
        results = kept_apart(loss_and_gradients(sd, values, list(wanted.values()), losses)[1])
    return _handed_over(wanted, results, feeds)


def total_loss(losses: Sequence[SDVariable], values: Sequence[V]) -> V:
    """The sum of the losses' values, as a 0-d array."""
    checked = map(_checked_loss, losses, values)
    scalars = [value.reshape(()) if value.shape else value for value in checked]
    return sum(scalars[1:], start=scalars[0])


def loss_and_gradients(
    sd: SameDiff, feeds: dict[SDVariable, V], wanted: Sequence[SDVariable], losses: Sequence[SDVariable]
) -> tuple[V, list[V]]:
    """Queue the forward and backward passes. Nothing but the results is referred to afterwards."""
    schedule = sd._schedule([*losses, *wanted], feeds, wanted)
    with Tape() as tape:

        def watched(variable: SDVariable, value: V) -> V:
            if value.dtype.kind != "f":
                raise TypeError(f"{variable.name!r} is {value.dtype}, and only floating-point values have gradients")
            return watch(tape, value)

        results = schedule.run(feeds, apply, watched)
        loss = total_loss(losses, results[: len(losses)])
        gradients = gradients_of(tape, [loss], [None], results[len(losses) :])
    return plain(loss), gradients
