"""ND4J's convolutions and poolings, which hand their layouts of images, weights and arguments to the general ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .._core.operands import V, as_axes
from .._custom.arguments import IntArg
from .._custom.convolution import Convolution
from .._custom.pooling import AveragePool, LpPool, MaxPool
from .convolutions import Dilation, TransposedConvolution
from .formula import FormulaOp, as_vector, choice, is_abstract, known, product, require_shape, reshaped

VALID, SAME, CAUSAL = range(3)


class _Span(IntArg):
    """A setting that takes up `count` places of `i_args`. One number stands for them all."""

    def __init__(self, position: int, count: int, default: int) -> None:
        super().__init__(position, [default] * count)

    def read(self, op: Any) -> Any:
        return list(op._i_args[self.position : self.position + len(self.default)]) or self.default

    def write(self, op: Any, value: Any) -> None:
        numbers = list(as_axes(value) or ()) * (1 if hasattr(value, "__len__") else len(self.default))
        if len(numbers) != len(self.default):
            raise ValueError(f"the {self.name} of {op.op_name} must be {len(self.default)} number(s), not {value!r}")
        self._put(op, numbers)


class _Spanned(FormulaOp):
    """An op with settings of several places, so none can be left out before another."""

    def _configure(self, operands: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, ...]:
        given = {name: value for name, value in settings.items() if value is not None}
        defaults: Mapping[str, Any] = {name: each.default for name, each in self._settings.items()} if settings else {}
        return super()._configure(operands, {**defaults, **given})


class _OnImages(_Spanned):
    """The arguments are the `kernel`, `strides`, `padding` and `dilations` of each spatial axis, then those named."""

    _rank: ClassVar[int]
    _flags: ClassVar[tuple[str, ...]]
    kernel: Any
    strides: Any
    padding: Any
    dilations: Any
    mode: Any
    channels_last: Any

    def __init_subclass__(cls, *, rank: int = 0, **names: Any) -> None:
        if rank:
            cls._rank, cls._num_i_args = rank, 4 * rank + 1
            spans = {"kernel": -1, "strides": 1, "padding": 0, "dilations": 1}
            settings: dict[str, IntArg] = {name: _Span(n * rank, rank, spans[name]) for n, name in enumerate(spans)}
            settings |= {name: IntArg(position, 0) for position, name in enumerate(cls._flags, 4 * rank)}
            for name, setting in settings.items():
                setting.__set_name__(cls, name)
                setattr(cls, name, setting)
        super().__init_subclass__(**names)

    def _channels_first(self, x: V) -> V:
        require_shape(x, [None] * (self._rank + 2), f"the images of {self.op_name}")
        return self.f.permute(x, 0, self._rank + 1, *range(1, self._rank + 1)) if self.channels_last else x

    def _as_given(self, z: V) -> V:
        return self.f.permute(z, 0, *range(2, self._rank + 2), 1) if self.channels_last else z

    def _geometry(self, kernel: Sequence[Any]) -> dict[str, Any]:
        mode = choice(self.mode, range(3 if self._rank == 1 else 2), "the padding mode")
        padding = "same_upper" if mode == SAME else self.padding * 2
        if mode == CAUSAL:
            padding = [(known(kernel[0]) - 1) * self.dilations[0], 0]
        return {"strides": self.strides, "dilations": self.dilations, "padding": padding}

    def infer(self, *inputs: V) -> Any:
        return [(shape or (None,) * (self._rank + 2), dtype) for shape, dtype in super().infer(*inputs)]


class _Convolving(_OnImages):
    """The inputs are the images, the weights and perhaps a bias. A kernel size of -1 is taken from the weights.

    `weights_format` 0 is [kernel..., in, out], 1 is [out, in, kernel...] and 2 is [out, kernel..., in].
    """

    _num_inputs, _optional_inputs = 2, 1
    _flags = ("mode", "channels_last", "weights_format")
    weights_format: Any

    def _out_first(self, w: V, stated: Sequence[int]) -> V:
        """The weights as [out, in, kernel...]."""
        rank = self._rank
        require_shape(w, [None] * (rank + 2), f"the weights of {self.op_name}")
        orders = (rank + 1, rank, *range(rank)), range(rank + 2), (0, rank + 1, *range(1, rank + 1))
        w = self.f.permute(w, orders[choice(self.weights_format, range(3), "the format of the weights")])
        if any(size > 0 and own not in (None, size) for size, own in zip(stated, w.shape[2:], strict=True)):
            raise ValueError(f"the weights of {self.op_name} hold kernels of {list(w.shape[2:])}, not {list(stated)}")
        return w

    def _convolved(self, x: V, w: V) -> V:
        if not self.channels_last and not is_abstract(w):
            # The weights' layout chooses the kernel, and flattening copies them into that for channels first.
            w = self.f.reshape(self.f.reshape(w, -1), w.shape)
        return Convolution._call(x, w, **self._geometry(w.shape[2:]))[0]

    def _finished(self, z: V, bias: V) -> V:
        if bias is not None:
            z = z + self.f.expand_dims(as_vector(bias, z.shape[1], "the bias"), tuple(range(1, self._rank + 1)))
        return self._as_given(z)

    def compute(self, x: V, w: V, bias: V = None) -> V:  # type: ignore[override]
        return self._finished(self._convolved(self._channels_first(x), self._out_first(w, self.kernel)), bias)


class Conv1d(_Convolving, name="conv1d", rank=1):
    """Cross-correlation along one axis. Mode 2 pads only before it, so that no result sees a later step."""


class Conv2d(_Convolving, name="conv2d", rank=2):
    """Cross-correlation of images."""


class Conv3d(_Convolving, name="conv3dnew", rank=3):
    """Cross-correlation of volumes."""


class _Deconvolving(_Convolving):
    """The weights have out and in the other way round: [kernel..., out, in] in format 0."""

    def _convolved(self, x: V, w: V) -> V:
        if min(self.padding) < 0:
            raise ValueError(f"the padding of {self.op_name} cannot be negative: {self.padding}")
        return TransposedConvolution.of(x, w, **self._geometry(w.shape[2:]))


class Deconv2d(_Deconvolving, name="deconv2d", rank=2):
    """The adjoint of `Conv2d`."""


class Deconv3d(_Deconvolving, name="deconv3d", rank=3):
    """The adjoint of `Conv3d`."""


class DepthwiseConv2d(_Convolving, name="depthwise_conv2d", rank=2):
    """Each channel with kernels of its own: `out` is their number m, and result channel c m + k is c's kth."""

    def _convolved(self, x: V, w: V) -> V:
        multiplier, channels, *kernel = require_shape(w, [None, x.shape and x.shape[1], None, None], "the weights")
        w = reshaped(self.f.swapaxes(w, 0, 1), [product(channels, multiplier), 1, *kernel])
        return Convolution._call(x, w, groups=known(channels), **self._geometry(kernel))[0]


class SeparableConv2d(DepthwiseConv2d, name="sconv2d"):
    """`DepthwiseConv2d`, then a 1 x 1 convolution if its weights follow the first ones, then any bias."""

    _optional_inputs = 2

    def compute(self, x: V, w: V, *others: V) -> V:  # type: ignore[override]
        z = self._convolved(self._channels_first(x), self._out_first(w, self.kernel))
        if len(others) == 2 or (others and known(others[0].ndim) == 4):
            (z,), others = Convolution._call(z, self._out_first(others[0], [1, 1])), others[1:]
        return self._finished(z, others[0] if others else None)


class _Pooling(_OnImages):
    _flags = ("mode", "extra_param", "channels_last")
    extra_param: Any

    def _pooled(self, x: V, **window: Any) -> list[V]:
        raise NotImplementedError

    def compute(self, x: V) -> V:  # type: ignore[override]
        (z,) = self._pooled(self._channels_first(x), kernel=self.kernel, **self._geometry(self.kernel))
        return self._as_given(z)


class MaxPool2d(_Pooling, name="maxpool2d", rank=2):
    """The largest pixel of each window. `extra_param` is not read."""

    def _pooled(self, x: V, **window: Any) -> list[V]:
        return MaxPool._call(x, **window)


class MaxPool3d(MaxPool2d, name="maxpool3dnew", rank=3):
    """`MaxPool2d` of volumes."""


class AveragePool2d(_Pooling, name="avgpool2d", rank=2):
    """The mean of each window. Padding counts as pixels of 0 only if `extra_param` is 1."""

    def _pooled(self, x: V, **window: Any) -> list[V]:
        return AveragePool._call(
            x, count_include_pad=bool(choice(self.extra_param, (0, 1), "the divisor mode")), **window
        )


class AveragePool3d(AveragePool2d, name="avgpool3dnew", rank=3):
    """`AveragePool2d` of volumes."""


class NormPool2d(_Pooling, name="pnormpool2d", rank=2):
    """The norm of each window, whose p is `extra_param`."""

    def _pooled(self, x: V, **window: Any) -> list[V]:
        return LpPool._call(x, p=self.extra_param, **window)


class Dilation2d(_Spanned, name="dilation2d"):
    """`Dilation` of images [N, H, W, C] with weights [height, width, C]. The rates and strides list all four axes."""

    _num_inputs, _num_i_args = 2, 9
    mode, rates, strides = IntArg(0, VALID), _Span(1, 4, 1), _Span(5, 4, 1)

    def compute(self, x: V, w: V) -> V:  # type: ignore[override]
        f = self.f
        require_shape(w, [None, None, require_shape(x, [None] * 4, "the images of dilation2d")[3]], "the weights")
        if [*self.rates[::3], *self.strides[::3]] != [1] * 4:
            raise ValueError(f"the rates {self.rates} and strides {self.strides} must be 1 for the batch and channels")
        geometry = {"strides": self.strides[1:3], "dilations": self.rates[1:3]}
        padding = "same_upper" if choice(self.mode, (VALID, SAME), "the padding mode") else []
        z = Dilation.of(f.permute(x, 0, 3, 1, 2), f.permute(w, 2, 0, 1), padding=padding, **geometry)
        return f.permute(z, 0, 2, 3, 1)
