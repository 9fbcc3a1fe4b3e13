"""The transforms whose output has another shape than x: Im2col, Col2Im, LegacyPooling2D and Histogram."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._kernels import special
from ..._ndarray import NDArray, defer
from .._core.counterparts import NoOpNameError
from .._core.legacy import REQUIRED, LegacyOp
from .._core.op import OpType
from .._core.operands import Shape, V, as_array, dtype_of, float_dtype, shape_of, working_dtype
from .._custom.linear import Backprop
from .._custom.windows import Fold, Unfold, planes

__all__ = ["Col2Im", "Histogram", "Im2col", "LegacyPooling2D"]

_MAXIMUM, _AVERAGE, _P_NORM = range(3)
_WINDOW = {"kh": REQUIRED, "kw": REQUIRED, "sh": 1, "sw": 1, "ph": 0, "pw": 0, "dh": 1, "dw": 1}


class _ReshapingOp(LegacyOp):
    family = "transform"
    op_type = OpType.SPECIAL
    is_exec_special = True

    @classmethod
    def _gather_extras(cls, ordered: Sequence[float] | None, named: Mapping[str, Any]) -> dict[str, Any]:
        """ND4J's kH, sW and their kin have no word breaks to go by, so their case is ignored."""
        return super()._gather_extras(ordered, {name.lower(): value for name, value in named.items()})

    def _whole(self, name: str) -> int:
        value = self._extras[name]
        if value % 1 != 0:
            raise ValueError(f"{name} of {type(self).__name__} must be a whole number, not {value}")
        return int(value)

    def _check(self) -> None:
        super()._check()
        if self._is_partial:
            raise ValueError(f"{type(self).__name__} works on the whole of x, so it takes no n")

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The float type of x."""
        dtype = dtype_of(self.x)
        if dtype is not None and (dtype.kind == "c" or dtype.itemsize > 8):
            raise TypeError(f"{type(self).__name__} needs real numbers of up to 64 bits, not {dtype}")
        return [None if dtype is None else float_dtype(dtype)]

    def _defer(self, fill: Any, x: V, shape: Any) -> list[NDArray]:
        """Queue a float32 or float64 kernel."""
        x = as_array(x)
        dtype = float_dtype(x.dtype)
        working = np.dtype(working_dtype(dtype).type)
        return [defer(self.op_name, fill, [x.astype(working, copy=False)], shape, working).astype(dtype, copy=False)]


class _WindowOp(_ReshapingOp):
    """An op on the windows of images. `output_size`, or else the shape of a given z, sets oH and oW."""

    def __init__(self, *operands: Any, output_size: Sequence[int] | None = None, **keywords: Any) -> None:
        self.output_size = output_size
        super().__init__(*operands, **keywords)

    def _as_output(self, value: Any) -> NDArray:
        z = super()._as_output(value)
        if z.ndim >= 4:
            self.output_size = z.shape[-2:]
        return z

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return super().properties | ({} if self.output_size is None else {"output_size": list(self.output_size)})

    def _geometry(self) -> dict[str, int]:
        stated = {} if self.output_size is None else dict(zip(("oh", "ow"), self.output_size, strict=True))
        return {name: self._whole(name) for name in _WINDOW} | stated

    def _folded(self, columns: V) -> V:
        return Backprop._call(columns, self.x, of=Unfold.op_name, settings=self._geometry())[0]


class Im2col(_WindowOp, num=37, name="im2col"):
    """The sliding windows of x [N, C, H, W] as z [N, C, kH, kW, oH, oW], with 0 outside the image.

    k is the window's size, s its stride, p the padding and d the dilation, each for the height and the width.
    """

    extra = _WINDOW

    def forward(self, *inputs: V) -> list[NDArray]:
        return Unfold._call(*inputs, **self._geometry())

    def calculate_output_shape(self) -> list[Shape]:
        return [Unfold(**self._geometry()).output_shape(shape_of(self.x))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)]

    def do_diff(self, grads: list[V]) -> list[V]:
        return [self._folded(grads[0])]


class Col2Im(_ReshapingOp, num=36, name="col2im", onnx="Col2Im", imports=False):
    """The adjoint of `Im2col`: the windows in x [N, C, kH, kW, oH, oW] added up into images z [N, C, h, w]."""

    extra = {"sh": 1, "sw": 1, "ph": 0, "pw": 0, "h": REQUIRED, "w": REQUIRED, "dh": 1, "dw": 1}

    def _geometry(self) -> dict[str, int]:
        return {name: self._whole(name) for name in self.extra}

    def forward(self, *inputs: V) -> list[NDArray]:
        return Fold._call(*inputs, **self._geometry())

    def calculate_output_shape(self) -> list[Shape]:
        return [Fold(**self._geometry()).output_shape(shape_of(self.x))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)]

    def do_diff(self, grads: list[V]) -> list[V]:
        return Backprop._call(grads[0], self.x, of=Fold.op_name, settings=self._geometry())


class LegacyPooling2D(
    _WindowOp,
    num=71,
    name="legacypooling2d",
    onnx=("MaxPool", "AveragePool", "LpPool"),
    tf=("MaxPool", "AvgPool"),
    imports=False,
):
    """The maximum (`type` 0), average (1) or p-norm (2) of the pixels in each window of `Im2col`.

    `extra_param` is p for the p-norm. An average divides by the number of pixels if it is 0, and by kH * kW if it is 1.
    As in ND4J, `same_mode` is not read. Tied maxima share the gradient equally.
    """

    extra = {**_WINDOW, "same_mode": 0, "type": _MAXIMUM, "extra_param": 0}

    @classmethod
    def _gather_extras(cls, ordered: Sequence[float] | None, named: Mapping[str, Any]) -> dict[str, Any]:
        return super()._gather_extras(ordered, {"extra_param" if k == "extra" else k: v for k, v in named.items()})

    @property
    def onnx_name(self) -> str:
        """The ONNX operator for this `type` of pooling."""
        return self.onnx_names[self._whole("type")]

    @property
    def tensorflow_name(self) -> str:
        """The TensorFlow op for this `type` of pooling. There is none for the p-norm."""
        if self.type == _P_NORM:
            raise NoOpNameError("no TensorFlow op matches p-norm pooling")
        return self.tensorflow_names[self._whole("type")]

    def _shape(self, shape: Shape) -> Shape:
        allowed = {_MAXIMUM: True, _AVERAGE: self.extra_param in (0, 1), _P_NORM: 0 < self.extra_param < math.inf}
        if not allowed.get(self.type):
            raise ValueError(
                "LegacyPooling2D needs type 0 (max), 1 (average, with extra_param 0 or 1) or 2 (p-norm, with "
                f"extra_param above 0), not type {self.type} with extra_param {self.extra_param}"
            )
        columns = Unfold(**self._geometry()).output_shape(shape)
        return columns[:2] + columns[4:]

    def forward(self, *inputs: V) -> list[NDArray]:
        down, across = (window._asdict() for window in Unfold(**self._geometry())._windows())
        kind, extra = self._whole("type"), self.extra_param

        def fill(out: np.ndarray, images: np.ndarray) -> None:
            scratch = np.empty((2, max(images.shape[-1], out.shape[-1], 1)))
            special.pool(planes(images), planes(out), scratch, down, across, kind, extra)

        return self._defer(fill, inputs[0], self._shape(shape_of(inputs[0])))

    def calculate_output_shape(self) -> list[Shape]:
        return [self._shape(shape_of(self.x))]

    def do_diff(self, grads: list[V]) -> list[V]:
        f, taps, geometry = self.f, (2, 3), self._geometry()
        grad, z = f.expand_dims(grads[0], taps), f.expand_dims(self.z, taps)
        if self.type == _P_NORM:
            (pixels,) = Unfold._call(self.x, **geometry)
            ratios = f.where(pixels == 0, 1, f.abs(pixels)) / f.where(z == 0, 1, z)  # the slope at 0 is taken as 0
            return [self._folded(grad * f.sign(pixels) * ratios ** (self.extra_param - 1))]
        (shares,) = Unfold._call(f.ones_like(self.x), **geometry)
        if self.type == _MAXIMUM:
            shares = f.where(Unfold._call(self.x, **geometry)[0] == z, shares, 0)
        elif self.extra_param:
            return [self._folded(shares * (grad / (geometry["kh"] * geometry["kw"])))]
        return [self._folded(shares * (grad / f.maximum(f.sum(shares, taps, keepdims=True), 1)))]


class Histogram(_ReshapingOp, num=48, name="histogram", tf="HistogramFixedWidth", imports=False):
    """The counts of x in `num_bins` equal bins from `min` to `max`. Outliers land in the end bins, and NaN in none.

    `num_bins` defaults to the length of z. A bound that is NaN, the default, is taken from x's finite values.
    """

    extra = {"num_bins": REQUIRED, "min": math.nan, "max": math.nan}

    def _as_output(self, value: Any) -> NDArray:
        z = super()._as_output(value)
        if self._extras["num_bins"] is REQUIRED:
            self.num_bins = z.size
        return z

    def forward(self, *inputs: V) -> list[NDArray]:
        stated = self.min, self.max

        def fill(out: np.ndarray, values: np.ndarray) -> None:
            flat, counts = np.require(values.ravel("K"), requirements=["C", "A"]), np.zeros(out.size, np.int64)
            found = special.finite_range(flat) if any(map(math.isnan, stated)) else stated
            low, high = (seen if math.isnan(bound) else bound for bound, seen in zip(stated, found, strict=True))
            special.histogram(flat, counts, low, max(low, high))
            out[...] = counts

        return self._defer(fill, inputs[0], self.calculate_output_shape()[0])

    def calculate_output_shape(self) -> list[Shape]:
        if self.num_bins < 1 or self.min > self.max or math.isinf(self.min) or math.isinf(self.max):
            raise ValueError(f"Histogram needs at least one bin and finite bounds with min <= max, not {self._extras}")
        return [(self._whole("num_bins"),)]
