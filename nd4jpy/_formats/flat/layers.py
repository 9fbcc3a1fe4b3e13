"""Products and the layers of networks, where a node needs more than handing over to the op of its name."""

from __future__ import annotations

import functools

import numpy as np

from ..._autodiff.numpy_calls.table import rank, sizes
from ...ops import _functions as f
from ...ops._core.operands import V
from .converters import MANY, Arguments, Refused, at_run_time, axes_or_all, converts, listed
from .custom import as_built

_SAME = 1


@converts("mmul matmul", i=3, t=2)
def matmul(arguments: Arguments, a: V, b: V) -> V:
    """iArgs: whether to transpose a, b and the result. tArgs: factors of the product and of the output's contents."""
    if arguments.t_arg(1, 0):
        raise Refused("that adds to its output")
    flip_a, flip_b, flip_result = (arguments.flag(position, "transposition", 0) for position in range(3))
    if flip_result:
        a, b, flip_a, flip_b = b, a, not flip_b, not flip_a
    product = f.matmul(a, b, transpose_a=flip_a and rank(a) > 1, transpose_b=flip_b and rank(b) > 1)
    return product if (factor := arguments.t_arg(0, 1)) == 1 else factor * product


@converts("tensordot tensormmul", i=MANY, b=3)
def tensordot(arguments: Arguments, a: V, b: V) -> V:
    """iArgs: the count of a's axes and then those, and the same for b."""
    if any(arguments.b):
        raise Refused("with a transposition")
    count = arguments.i_arg(0)
    if count < 0 or len(arguments.i) != 2 * count + 2 or arguments.i[count + 1] != count:
        raise ValueError("its iArgs are not two lists of axes of one length")
    return np.tensordot(a, b, (arguments.i[1 : count + 1], arguments.i[count + 2 :]))


@converts("cross")
def cross(arguments: Arguments, a: V, b: V) -> V:
    """Along the last axis."""
    return np.cross(a, b)


@converts("xw_plus_b", i=1)
def dense(arguments: Arguments, x: V, weights: V, bias: V) -> list[V]:
    """iArgs: whether the weights are transposed."""
    weights = f.transpose(weights) if arguments.flag(0, "transposition", 0) else weights
    return as_built("xw_plus_b", arguments._replace(i=[]), x, weights, bias)


def _windowed(name: str, axes: int, arguments: Arguments, x: V, *others: V) -> list[V]:
    """iArgs: the kernel, strides, padding and dilations for each axis, and then the padding mode and the layouts."""
    if arguments.i_arg(4 * axes) == _SAME:
        kernel, strides, _, dilations = (arguments.i[part * axes :][:axes] for part in range(4))
        if others and min(kernel) < 1:
            start = arguments.choice(4 * axes + 2, (0, 2, 1), "format of weights", 0)
            kernel = list(sizes(others[0])[start : start + axes])
        # ND4J then pads by a negative amount for some sizes of image, which shifts the windows.
        if any(stride > (size - 1) * step + 2 for size, stride, step in zip(kernel, strides, dilations, strict=True)):
            raise Refused('with "same" padding and a stride that passes its window by two or more')
    return as_built(name, arguments, x, *others)


for _axes, _names in enumerate(
    ["conv1d", "conv2d deconv2d depthwise_conv2d sconv2d maxpool2d avgpool2d pnormpool2d",
     "conv3dnew deconv3d maxpool3dnew avgpool3dnew"], start=1
):  # fmt: skip
    for _name in _names.split():
        converts(_name, i=4 * _axes + 3)(functools.partial(_windowed, _name, _axes))


@converts("im2col", i=9, t=1)
def im2col(arguments: Arguments, x: V) -> list[V]:
    """iArgs: as for a convolution. tArgs: the value of the padding."""
    if arguments.i_arg(8, 0) or arguments.t_arg(0, 0):
        raise Refused('with "same" padding, or padding that is not 0')
    return as_built("im2col", arguments._replace(i=arguments.i[:8], t=[]), x)


def _upsampled(axes: int, arguments: Arguments, x: V) -> V:
    """iArgs: a factor for each spatial axis, and whether the channels come first."""
    factors, first = list(map(arguments.i_arg, range(axes))), 1 + arguments.flag(axes, "layout", 0)
    at_run_time(x)
    for axis, factor in enumerate(factors, first):
        x = np.repeat(x, factor, axis)
    return x


converts("upsampling2d", i=3)(functools.partial(_upsampled, 2))
converts("upsampling3d", i=4)(functools.partial(_upsampled, 3))


@converts("softmax", i=1)
def softmax(arguments: Arguments, x: V) -> V:
    """iArgs: the axis."""
    return f.softmax(x, arguments.i_arg(0, -1))


@converts("log_softmax", i=1)
def log_softmax(arguments: Arguments, x: V) -> V:
    """iArgs: the axis."""
    return f.log_softmax(x, arguments.i_arg(0, -1))


@converts("standardize", i=MANY)
def standardize(arguments: Arguments, x: V, axes: V = None) -> V:
    """There is no epsilon, and a slice that does not vary gives zeros."""
    along = axes_or_all(listed(arguments, axes))
    return f.safe_divide(x - f.mean(x, along, keepdims=True), f.std(x, along, keepdims=True))


@converts("layer_norm", i=MANY, b=1)
def layer_norm(arguments: Arguments, x: V, gain: V, bias: V = None) -> V:
    """iArgs: the axes. bArgs: whether the gain and the bias lie along axis 1 instead of the last."""
    shape = (-1, *[1] * (rank(x) - 2 if arguments.b_arg(0, True) else 0))
    scaled = standardize(arguments, x) * f.reshape(gain, shape)
    return scaled if bias is None else scaled + f.reshape(bias, shape)
