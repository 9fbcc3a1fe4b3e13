"""SameDiff's layers: convolution, pooling, normalisation, dense and recurrent ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

from ..ops._core.operands import as_axes
from ..ops._core.symbol import functions
from ..ops._layers import dense, image_forms, normalizing
from ..ops._layers.formula import as_vector, choice
from ..ops._layers.recurrent import recurrent
from .dropout import TrainingDropout
from .methods import Methods
from .variable import SDVariable

Sizes = int | Sequence[int]
_MODES = {"valid": image_forms.VALID, "same": image_forms.SAME, "causal": image_forms.CAUSAL}
_DATA_FORMATS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
# The axes that are time (T), the batch (N) and the features (S).
_SEQUENCE_FORMATS = {"TNS": (0, 1, 2), "NTS": (1, 0, 2), "NST": (2, 0, 1)}


def is_channels_last(data_format: str, rank: int) -> bool:
    """Whether a `data_format` for so many spatial axes has the channels last."""
    return choice(data_format, _DATA_FORMATS[rank], "data_format").endswith("C")


class Window(TypedDict, total=False):
    """The keywords of convolution and pooling. A size is one number for all spatial axes, or one for each."""

    strides: Sizes  # 1
    padding: Sizes | str  # 0 on both sides, or else "same" or "valid"
    dilations: Sizes  # 1
    data_format: str  # with the channels first, as in "NCHW"


class LayerMethods(Methods):
    """The layers of networks."""

    def _on_images(self, op: Any, name: str | None, inputs: list[Any], window: Window, **settings: Any) -> SDVariable:
        for keyword in window.keys() - Window.__annotations__.keys():
            raise TypeError(f"{op.op_name} has no keyword {keyword!r}; it has {', '.join(Window.__annotations__)}")
        settings |= window
        settings["channels_last"] = is_channels_last(settings.pop("data_format", _DATA_FORMATS[op._rank][0]), op._rank)
        if isinstance(settings.get("padding"), str):
            modes = list(_MODES)[: 3 if op._rank == 1 else 2]
            settings["mode"] = _MODES[choice(settings.pop("padding"), modes, "padding")]
        return self._node(op, name, *inputs, **settings)

    def conv1d(
        self, x: Any, weights: Any, bias: Any = None, *, name: str | None = None, **window: Unpack[Window]
    ) -> SDVariable:
        """`conv2d` along one axis, with weights (width, in, out). "causal" padding hides the later steps."""
        return self._on_images(image_forms.Conv1d, name, [x, weights, bias], window)

    def conv2d(
        self, x: Any, weights: Any, bias: Any = None, *, name: str | None = None, **window: Unpack[Window]
    ) -> SDVariable:
        """Cross-correlation of images with weights (height, width, in, out).

        The keywords are ``strides=(1, 1)``, ``padding=(0, 0)``, ``dilations=(1, 1)`` and ``data_format="NCHW"``.
        The padding may also be "same" or "valid".
        """
        return self._on_images(image_forms.Conv2d, name, [x, weights, bias], window)

    def conv3d(
        self, x: Any, weights: Any, bias: Any = None, *, name: str | None = None, **window: Unpack[Window]
    ) -> SDVariable:
        """`conv2d` of volumes, with weights (depth, height, width, in, out)."""
        return self._on_images(image_forms.Conv3d, name, [x, weights, bias], window)

    def deconv2d(
        self, x: Any, weights: Any, bias: Any = None, *, name: str | None = None, **window: Unpack[Window]
    ) -> SDVariable:
        """The transposed `conv2d`, with weights (height, width, out, in). "same" gives `strides` pixels for one."""
        return self._on_images(image_forms.Deconv2d, name, [x, weights, bias], window)

    def depth_wise_conv2d(
        self, x: Any, weights: Any, bias: Any = None, *, name: str | None = None, **window: Unpack[Window]
    ) -> SDVariable:
        """`conv2d` of each channel c with its own m kernels (height, width, in, m). The kth gives channel c * m + k."""
        return self._on_images(image_forms.DepthwiseConv2d, name, [x, weights, bias], window)

    def sconv2d(
        self, x: Any, depth_weights: Any, point_weights: Any = None, bias: Any = None, *, name: str | None = None,
        **window: Unpack[Window],
    ) -> SDVariable:  # fmt: skip
        """A separable convolution: `depth_wise_conv2d`, then `conv2d` with `point_weights` (1, 1, in * m, out)."""
        return self._on_images(image_forms.SeparableConv2d, name, [x, depth_weights, point_weights, bias], window)

    def dilation2d(
        self, x: Any, weights: Any, *, strides: Sizes = 1, rates: Sizes = 1, padding: str = "valid",
        name: str | None = None,
    ) -> SDVariable:  # fmt: skip
        """The largest sum of a pixel and its weight in each window of NHWC images, with weights (height, width, C)."""

        def of_all_axes(sizes: Any) -> Any:
            listed = list(as_axes(sizes) or ())
            return listed if len(listed) > 2 else [1, *(listed * 2)[:2], 1]

        mode = _MODES[choice(padding, ("valid", "same"), "padding")]
        settings = {"mode": mode, "strides": of_all_axes(strides), "rates": of_all_axes(rates)}
        return self._node(image_forms.Dilation2d, name, x, weights, **settings)

    def max_pooling2d(self, x: Any, kernel: Sizes, *, name: str | None = None, **window: Unpack[Window]) -> SDVariable:
        """The largest pixel of each window, with the keywords of `conv2d`. The first of a tie gets the gradient."""
        return self._on_images(image_forms.MaxPool2d, name, [x], window, kernel=kernel)

    def max_pooling3d(self, x: Any, kernel: Sizes, *, name: str | None = None, **window: Unpack[Window]) -> SDVariable:
        """`max_pooling2d` of volumes."""
        return self._on_images(image_forms.MaxPool3d, name, [x], window, kernel=kernel)

    def avg_pooling2d(
        self, x: Any, kernel: Sizes, *, count_include_pad: bool = False, name: str | None = None,
        **window: Unpack[Window],
    ) -> SDVariable:  # fmt: skip
        """The mean of each window, with the keywords of `conv2d`. Padding counts only with `count_include_pad`."""
        settings = {"kernel": kernel, "extra_param": bool(count_include_pad)}
        return self._on_images(image_forms.AveragePool2d, name, [x], window, **settings)

    def avg_pooling3d(
        self, x: Any, kernel: Sizes, *, count_include_pad: bool = False, name: str | None = None,
        **window: Unpack[Window],
    ) -> SDVariable:  # fmt: skip
        """`avg_pooling2d` of volumes."""
        settings = {"kernel": kernel, "extra_param": bool(count_include_pad)}
        return self._on_images(image_forms.AveragePool3d, name, [x], window, **settings)

    def batch_norm(
        self, x: Any, mean: Any, variance: Any, gamma: Any = None, beta: Any = None, epsilon: float = 1e-5, *,
        axis: int = 1, name: str | None = None,
    ) -> SDVariable:  # fmt: skip
        """``(x - mean) / sqrt(variance + epsilon) * gamma + beta``, with the four vectors lying along `axis`."""
        settings = {"has_gamma": gamma is not None, "has_beta": beta is not None, "axes": axis, "epsilon": epsilon}
        return self._node(normalizing.BatchNorm, name, x, mean, variance, gamma, beta, **settings)

    def local_response_normalization(
        self, x: Any, *, depth: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5, axis: int = -1,
        name: str | None = None,
    ) -> SDVariable:  # fmt: skip
        """``x / (bias + alpha * s) ** beta``, where s sums the squares up to `depth` places away along `axis`."""
        settings = {"depth": depth, "axis": axis, "bias": bias, "alpha": alpha, "beta": beta}
        return self._node(normalizing.LocalResponseNormalization, name, x, **settings)

    def dropout(self, x: Any, p: float, *, name: str | None = None) -> SDVariable:
        """In `fit`, each value divided by p with chance p, and else 0. In every other run, x."""
        return self._built(name, lambda: TrainingDropout.of(*self._operands(x), p=float(p)))

    def bias_add(self, x: Any, bias: Any, *, nchw: bool = False, name: str | None = None) -> SDVariable:
        """x plus a vector along its last axis, or with `nchw` along axis 1."""
        return self._node(dense.BiasAdd, name, x, bias, nchw=nchw)

    def xw_plus_b(self, x: Any, weights: Any, bias: Any, *, name: str | None = None) -> SDVariable:
        """``x @ weights + bias``."""
        return self._node(dense.XwPlusB, name, x, weights, bias)

    def relu_layer(self, x: Any, weights: Any, bias: Any, *, name: str | None = None) -> SDVariable:
        """``relu(x @ weights + bias)``."""
        return self._node(dense.ReluLayer, name, x, weights, bias)

    def softmax_derivative(self, x: Any, wrt: Any, *, name: str | None = None) -> SDVariable:
        """The gradient of x, where `wrt` is that of its softmax along the last axis."""
        return self._node(dense.SoftmaxGradient, name, x, wrt)

    def lstm(
        self, x: Any, weights: Any, recurrent_weights: Any, bias: Any = None, *, h: Any = None, c: Any = None,
        lengths: Any = None, peepholes: Any = None, projection: Any = None, reverse: bool = False,
        forget_bias: float = 0.0, cell_clip: float = 0.0, projection_clip: float = 0.0,
        activations: Sequence[Any] = (), data_format: str = "TNS", name: str | None = None,
    ) -> tuple[SDVariable, SDVariable, SDVariable]:  # fmt: skip
        """An LSTM of n units. Returns every step's h, the last h and the last c. A matrix x is one step.

        The weights are (in, 4n) and (n, 4n), with the gates in the order input, forget, candidate, output.
        """
        inputs = {"bias": bias, "h": h, "c": c, "lengths": lengths, "peepholes": peepholes, "projection": projection}
        numbers = {"forget_bias": forget_bias, "cell_clip": cell_clip, "projection_clip": projection_clip}
        settings = {key: float(value) for key, value in numbers.items()}
        settings |= {"reverse": bool(reverse), "activations": list(activations)}  # type: ignore[dict-item]
        return self._recurrent("lstm", (x, weights, recurrent_weights), inputs, settings, data_format, name)

    def gru(
        self, x: Any, weights: Any, recurrent_weights: Any, bias: Any = None, *, h: Any = None, lengths: Any = None,
        reverse: bool = False, reset_after: bool = False, recurrent_bias: Any = None, activations: Sequence[Any] = (),
        data_format: str = "TNS", name: str | None = None,
    ) -> tuple[SDVariable, SDVariable]:  # fmt: skip
        """A GRU of n units. Returns every step's h and the last h. A matrix x is one step.

        The weights are (in, 3n) and (n, 3n), with the gates in the order reset, update, candidate. The reset gate
        scales h, or with `reset_after` its product with the recurrent weights, plus `recurrent_bias`, as in PyTorch.
        """
        inputs = {"bias": bias, "recurrent_bias": recurrent_bias, "h": h, "lengths": lengths}
        settings = {"reverse": bool(reverse), "linear_before_reset": bool(reset_after), "activations": [*activations]}
        return self._recurrent("gru", (x, weights, recurrent_weights), inputs, settings, data_format, name)

    def _recurrent(
        self: Any, cell: str, required: Sequence[Any], optional: dict[str, Any], settings: dict[str, Any],
        data_format: str, name: str | None,
    ) -> Any:  # fmt: skip
        def build() -> list[SDVariable]:
            f, axes = functions(), _SEQUENCE_FORMATS[choice(data_format, _SEQUENCE_FORMATS, "data_format")]
            x, w, r = map(self._adopt, required)
            inputs = {key: self._adopt(value) for key, value in optional.items() if value is not None}
            for key in ("bias", "recurrent_bias", "peepholes"):
                if key in inputs:
                    inputs[key] = as_vector(inputs[key], None, f"the {cell} layer's {key}")
            if x.ndim == 2:
                series, *last = recurrent(cell, x[None], w, r, **inputs, **settings)
                return [series[0], *last]
            series, *last = recurrent(cell, f.permute(x, axes) if axes[0] else x, w, r, **inputs, **settings)
            return [f.permute(series, [axes.index(axis) for axis in range(3)]) if axes[0] else series, *last]

        return self._built(name, build)
