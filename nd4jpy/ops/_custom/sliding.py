"""The geometry that convolution and pooling share: windows over images [N, C, ...] with any number of spatial axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.operands import Shape, V, as_axes
from .arguments import Setting
from .base import DynamicCustomOp

SAME_PADDINGS = ("same_upper", "same_lower")
# Beyond this many taps, queueing an op for each costs more than unfolding or indexing.
MOST_SHIFTED_VIEWS = 81


class Sweep(NamedTuple):
    """A window's way along one spatial axis of `length` pixels, with padding `before` and `after` them."""

    length: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int
    positions: int

    @property
    def span(self) -> int:
        """The distance that one window covers."""
        return (self.size - 1) * self.dilation + 1

    @property
    def border(self) -> tuple[int, int]:
        """The padding that the windows need. A last window in ceil mode reaches beyond `after`."""
        reach = (self.positions - 1) * self.stride + self.span
        return self.before, max(reach - self.before - self.length, 0)

    @property
    def pixels(self) -> slice:
        """Where the image lies in the padded axis."""
        return slice(self.before, self.before + self.length)

    def tap(self, offset: int) -> slice:
        """The same place of every window, in the padded axis."""
        start = offset * self.dilation
        return slice(start, start + self.positions * self.stride, self.stride)

    def window(self, position: int) -> slice:
        """One window, in the padded axis."""
        start = position * self.stride
        return slice(start, start + self.span, self.dilation)


def is_channels_last(x: V) -> bool:
    """Whether the channels of a pixel lie side by side in memory, whatever the order of x's axes."""
    spatial = [abs(stride) for stride, size in zip(x.strides[2:], x.shape[2:], strict=True) if size > 1]
    return x.shape[1] > 1 and 0 < abs(x.strides[1]) < min(spatial, default=0)


def padded(x: V, sweeps: Sequence[Sweep], fill: Any, channels_last: bool) -> V:
    """x with the border that the windows need, in the given memory layout if that takes a copy."""
    borders = [sweep.border for sweep in sweeps]
    if not any(map(any, borders)):
        return x
    if not channels_last:
        return np.pad(x, [(0, 0), (0, 0), *borders], constant_values=fill)
    return np.moveaxis(np.pad(np.moveaxis(x, 1, -1), [(0, 0), *borders, (0, 0)], constant_values=fill), -1, 1)


def positions_of(sweeps: Sequence[Sweep | None]) -> tuple[Any, ...]:
    """The spatial sizes of the result."""
    return tuple(None if sweep is None else sweep.positions for sweep in sweeps)


class SlidingOp(DynamicCustomOp):
    """An op on the windows of x [N, C, ...].

    `strides` and `dilations` have an entry for each spatial axis, and default to ones. `padding` lists the amounts
    before each spatial axis and then those after. "same_upper" and "same_lower" pad so that there is a window for
    every stride, with an odd pixel going to the end or to the start.
    """

    _gives_views = False
    strides = Setting([])
    dilations = Setting([])
    padding = Setting([])

    def _configure(self, operands: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, ...]:
        for name, least in (("kernel", 1), ("strides", 1), ("dilations", 1), ("padding", 0)):
            value = settings.get(name)
            if name == "padding" and isinstance(value, str):
                if value not in SAME_PADDINGS:
                    raise ValueError(f"padding must be a list of sizes or one of {SAME_PADDINGS}, not {value!r}")
            elif value is not None:
                settings[name] = sizes = list(as_axes(value) or ())
                if not all(least <= size < 2**31 for size in sizes):
                    raise ValueError(f"the {name} of {self.op_name} must be from {least} to 2**31 - 1, not {sizes}")
        return super()._configure(operands, settings)

    def _image_shape(self, shape: Shape, rank: int) -> tuple[Any, ...]:
        """The shape of x, given the number of spatial axes."""
        if rank < 1 or (shape is not None and len(shape) != rank + 2):
            raise ValueError(f"{self.op_name} over {rank} spatial axes cannot take x of shape {shape} as [N, C, ...]")
        return (None,) * (rank + 2) if shape is None else shape

    def _sweeps(self, lengths: Sequence[Any], kernel: Sequence[Any], ceil_mode: bool = False) -> list[Any]:
        """A `Sweep` for each spatial axis, or None where a graph does not know the sizes yet."""
        rank, same = len(kernel), isinstance(self.padding, str)
        strides, dilations = self.strides or [1] * rank, self.dilations or [1] * rank
        amounts = [0] * 2 * rank if same or not self.padding else self.padding
        if (len(strides), len(dilations), len(amounts)) != (rank, rank, 2 * rank):
            raise ValueError(
                f"{self.op_name} over {rank} spatial axes cannot take strides {self.strides}, "
                f"dilations {self.dilations} and padding {self.padding}"
            )
        rows = zip(lengths, kernel, strides, dilations, amounts[:rank], amounts[rank:], strict=True)
        return [None if None in row else self._placed(Sweep._make((*row, 0)), ceil_mode) for row in rows]

    def _placed(self, sweep: Sweep, ceil_mode: bool) -> Sweep:
        if sweep.size < 1:
            raise ValueError(f"{self.op_name} needs a kernel of at least one pixel")
        if isinstance(self.padding, str):
            positions = -(-sweep.length // sweep.stride)
            total = max((positions - 1) * sweep.stride + sweep.span - sweep.length, 0)
            before = total // 2 if self.padding == "same_upper" else total - total // 2
            return sweep._replace(before=before, after=total - before, positions=positions)
        extent = sweep.before + sweep.length + sweep.after
        positions = (extent - sweep.span + (sweep.stride - 1 if ceil_mode else 0)) // sweep.stride + 1
        if positions < 0:  # a window that is up to one stride too long gives an empty result, as in TensorFlow
            raise ValueError(f"the window of {self.op_name} covers {sweep.span} pixels, but its axis has only {extent}")
        if ceil_mode and (positions - 1) * sweep.stride >= sweep.before + sweep.length:
            positions -= 1  # it would start past the image
        return sweep._replace(positions=positions)
