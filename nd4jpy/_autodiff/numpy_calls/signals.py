"""The convolutions and recursive filters of `scipy.signal`. Those that work by FFT are followed, and need no rule."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .arranging import atleast_1d
from .complexes import conjugate
from .linear_algebra import LinearAlgebra
from .routines import BilinearRoutine, from_scipy, routine
from .table import Unsupported, implements, operand, rank, sizes

_BOUNDARIES = {
    "fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap", "symm": "symmetric",
    "symmetric": "symmetric",
}  # fmt: skip


def _convolution_rule(a: V, b: V, z: V, g: V, **_: Any) -> list[Any]:
    """Every mode keeps the middle of the full convolution."""
    spare = [m + n - 1 - kept for m, n, kept in zip(a.shape, b.shape, z.shape, strict=True)]
    full = f().pad(g, [(count // 2, count - count // 2) for count in spare]) if any(spare) else g
    return [lambda: convolve(full, f().flip(b), "valid"), lambda: convolve(full, f().flip(a), "valid")]


_convolution = routine(BilinearRoutine, "scipy.convolve", from_scipy("signal", "convolve"))(_convolution_rule)
_convolution_2d = routine(BilinearRoutine, "scipy.convolve2d", from_scipy("signal", "convolve2d"))(_convolution_rule)


@implements("scipy.signal.convolve")
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> V:
    return _convolution(in1, in2, mode=mode, method=method)


@implements("scipy.signal.correlate")
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> V:
    return convolve(in1, f().flip(conjugate(in2)), mode, method)


def _with_boundary(image: V, kernel: V, mode: str, boundary: str, fill: Any, leans_late: bool) -> V:
    """An even kernel has no middle, and `leans_late` says which way the mode "same" then goes."""
    if rank(image) != 2 or rank(kernel) != 2:
        raise ValueError("the inputs must both be 2-D arrays")
    if mode not in ("full", "same", "valid") or boundary not in _BOUNDARIES:
        raise ValueError(f"there is no convolution with mode={mode!r} and boundary={boundary!r}")
    if mode != "valid":
        halves = [(size // 2, (size - 1) // 2)[:: -1 if leans_late else 1] for size in sizes(kernel)]
        widths = halves if mode == "same" else [(size - 1,) * 2 for size in kernel.shape]
        options = {"constant_values": fill} if _BOUNDARIES[boundary] == "constant" else {}
        image = np.pad(image, widths, _BOUNDARIES[boundary], **options)  # type: ignore[call-overload]
    return _convolution_2d(image, kernel, mode="valid")


@implements("scipy.signal.convolve2d")
def convolve2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> V:
    return _with_boundary(operand(in1), operand(in2), mode, boundary, fillvalue, False)


@implements("scipy.signal.correlate2d")
def correlate2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> V:
    return _with_boundary(operand(in1), f().flip(conjugate(in2)), mode, boundary, fillvalue, True)


# Recursive filters


@routine(LinearAlgebra, "scipy.lfilter", from_scipy("signal", "lfilter"))
def _filter(b: V, a: V, x: V, y: V, g: V) -> list[Any]:
    """Along the last axis. The transpose of a filter is the same filter, run from the end."""
    back, length = _filter(np.ones(1, a.dtype), a, g[..., ::-1])[..., ::-1], x.shape[-1]

    def at_lags(signal: V, count: int) -> V:
        return f().stack([f().sum(back[..., lag:] * signal[..., : max(length - lag, 0)]) for lag in range(count)], 0)

    return [
        lambda: at_lags(x, b.shape[0]),
        lambda: -at_lags(y, a.shape[0]),
        lambda: _filter(b, a, g[..., ::-1])[..., ::-1],
    ]


def _with_length(x: V, length: int) -> V:
    return f().pad(x[..., :length], [*[(0, 0)] * (x.ndim - 1), (0, max(length - x.shape[-1], 0))])


def _filter_from(state: V, b: V, a: V, x: V) -> tuple[V, V]:
    """The output and the last state. A state holds what the past has yet to add to the coming outputs."""
    length, order = sizes(x)[-1], max(sizes(a)[0], sizes(b)[0]) - 1
    if rank(state) != x.ndim or sizes(state)[-1] != order:
        raise ValueError(f"a state of shape {state.shape} does not suit a filter of order {order} on shape {x.shape}")
    y = _filter(b, a, x) + _filter(a[:1], a, _with_length(state, length))

    def overhang(taps: V, signal: V) -> V:
        start = max(length - order, 0)
        spread = _with_length(signal[..., start:], length - start + order)
        return _filter(taps, a[:1], spread)[..., length - start :]

    return y, overhang(b, x) - overhang(a, y) + _with_length(state[..., length:], order)


@implements("scipy.signal.lfilter")
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    b, a, x = atleast_1d(b), atleast_1d(a), np.moveaxis(operand(x), axis, -1)
    if zi is None:
        return np.moveaxis(_filter(b, a, x), -1, axis)
    return tuple(np.moveaxis(part, -1, axis) for part in _filter_from(np.moveaxis(operand(zi), axis, -1), b, a, x))


@implements("scipy.signal.sosfilt")
def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    sections, states = np.atleast_2d(operand(sos)), []
    if sizes(sections)[1:] != (6,) or zi is not None and sizes(zi := operand(zi))[:1] != sections.shape[:1]:
        raise Unsupported("sections or states of these shapes")
    if not bool(f().all(sections[:, 3] == 1)):
        raise ValueError("sos[:, 3] should be all ones")
    for place in range(len(sections)):
        x = lfilter(sections[place, :3], sections[place, 3:], x, axis, None if zi is None else zi[place])
        if zi is not None:
            x, state = x
            states.append(state)
    return x if zi is None else (x, f().stack(states, 0))
