"""Sliding windows and convolutions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from ...ops._core.operands import V, as_axes
from ...ops._core.symbol import functions as f
from .complexes import conjugate
from .routines import BilinearRoutine, LinearRoutine, routine
from .table import Unsupported, along, implements, in_graph, operand, rank, rearranged, sizes

_FEW_TAPS = 4  # so many shifted copies are summed in one pass, which fuses with the ops around it


def _overlapped(windows: np.ndarray, *, lengths: Any, axes: Any) -> np.ndarray:
    """Adds each window onto the place that it came from."""
    for length, axis in zip(lengths[::-1], axes[::-1], strict=True):
        count = windows.shape[axis]
        total = np.zeros((*windows.shape[:axis], count + length - 1, *windows.shape[axis + 1 : -1]), windows.dtype)
        parts = windows if length <= count else windows.swapaxes(axis, -1)
        for start in range(parts.shape[-1]):
            total[along(axis, slice(start, start + parts.shape[axis]))] += parts[..., start]
        windows = total
    return windows


def _view_of_a_copy(x: np.ndarray, *, lengths: Any, axes: Any) -> np.ndarray:
    return sliding_window_view(x.copy(), lengths, axes)


_windows: Any = routine(LinearRoutine, "windows", _view_of_a_copy)(lambda x, z, g, **at: [_overlap_add(g, **at)])
_overlap_add: Any = routine(LinearRoutine, "overlap_add", _overlapped)(lambda x, z, g, **at: [_windows(g, **at)])


@implements("lib.stride_tricks.sliding_window_view")
def sliding_windows(x: V, window_shape: Any, axis: Any = None) -> V:
    if in_graph(x):  # a gather can be exported
        return rearranged(x, lambda positions: sliding_window_view(positions, window_shape, axis))
    axes = normalize_axis_tuple(range(rank(x)) if axis is None else axis, rank(x), allow_duplicate=True)
    return _windows(x, lengths=as_axes(window_shape), axes=axes)


@routine(BilinearRoutine, "convolve", np.convolve)
def _convolution(a: V, v: V, z: V, g: V, *, mode: str) -> list[Any]:
    """`a` is no shorter than `v`."""
    if mode == "same":
        g = f().pad(g, [((v.shape[0] - 1) // 2, v.shape[0] // 2)])
    return [lambda: convolve(g, v[::-1], "full" if mode == "valid" else "valid"), lambda: convolve(g, a[::-1], "valid")]


@implements("convolve")
def convolve(a: Any, v: Any, mode: str = "full") -> V:
    a, v = sorted((np.atleast_1d(operand(a)), np.atleast_1d(operand(v))), key=lambda x: -sizes(x)[0])
    if rank(a) != 1 or rank(v) != 1 or not len(v):
        raise ValueError("convolve needs two vectors that are not empty")
    reach = len(v) - 1
    widths = {"full": (reach, reach), "same": (len(v) // 2, reach // 2), "valid": (0, 0)}
    if mode not in widths:
        raise Unsupported(f"mode={mode!r}")
    if len(v) > _FEW_TAPS and not (in_graph(a) or in_graph(v)):
        return _convolution(a, v, mode=mode)
    a = np.pad(a, widths[mode])
    return sum(
        (a[tap : len(a) - reach + tap] * v[reach - tap] for tap in range(1, len(v))), a[: len(a) - reach] * v[-1]
    )


@implements("correlate")
def correlate(a: Any, v: Any, mode: str = "valid") -> V:
    a, v = operand(a), conjugate(v)
    return convolve(a, v[::-1], mode) if sizes(a) >= sizes(v) else convolve(v, a[::-1], mode)[::-1]
