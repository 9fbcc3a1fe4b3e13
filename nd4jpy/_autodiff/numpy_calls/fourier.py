"""The transforms of `np.fft` and `scipy.fft`. Each is linear, and its transpose is another of them."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...ops._core.operands import V, as_axes
from ...ops._core.symbol import functions as f
from .complexes import conjugate
from .routines import LinearRoutine, from_scipy, routine
from .table import Unsupported, along, implements, operand, rank, sizes

_OPPOSITE = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}
_TRANSPOSED_TYPE = {1: 1, 2: 3, 3: 2, 4: 4}


def _opposite(norm: Any) -> Any:
    return _OPPOSITE.get(norm, norm)  # the library refuses a bad one


def _run(x: np.ndarray, *, library: str, kind: str, **options: Any) -> np.ndarray:
    if kind not in ("fftn", "ifftn", "rfftn", "irfftn", "dctn", "dstn"):
        raise ValueError(f"there is no transform named {kind!r}")
    return (from_scipy("fft", kind) if library == "scipy" else getattr(np.fft, kind))(x, **options)


def _weighted(x: V, axis: int, factor: float, part: Any) -> V:
    """`x` with this part of an axis multiplied by `factor`."""
    weights = np.ones(x.shape[axis], np.finfo(x.dtype).dtype)
    weights[part] = factor
    return x * weights.reshape(-1, *[1] * (x.ndim - 1 - axis))


@routine(LinearRoutine, "fourier", _run)
def _transform(x: V, z: V, g: V, *, kind: str, **options: Any) -> list[V]:
    if kind in ("fftn", "ifftn"):
        return [_transform(g, kind=kind, **options)]
    if kind in ("dctn", "dstn"):
        return [_transposed_cosine(g, kind, options)]
    options["norm"], axis = _opposite(options["norm"]), options["axes"][-1]
    paired = slice(1, (options["s"][-1] + 1) // 2)  # each of these terms stands for its mirror image too
    if kind == "rfftn":
        return [_transform(_weighted(conjugate(g), axis, 0.5, paired), kind="irfftn", **options)]
    return [_weighted(conjugate(_transform(g, kind="rfftn", **options)), axis, 2, paired)]


def _transposed_cosine(g: V, kind: str, options: dict[str, Any]) -> V:
    """Unless they are orthogonalised, some types count an end once and the other elements twice."""
    number = options["type"]
    is_even = options["orthogonalize"] or number == 4 or (kind, number) == ("dstn", 1)
    ends = [0, -1] if number == 1 else 0 if kind == "dctn" else -1
    for axis in () if is_even or number == 3 else options["axes"]:
        g = _weighted(g, axis, 2, ends)
    g = _transform(g, kind=kind, **options | {"type": _TRANSPOSED_TYPE[number]})
    for axis in () if is_even or number == 2 else options["axes"]:
        g = _weighted(g, axis, 0.5, ends)
    return g


def _resized(x: V, axis: int, length: int) -> V:
    if length <= x.shape[axis]:
        return x if length == x.shape[axis] else x[along(axis, slice(length))]
    return f().pad(x, [(0, length - size if each == axis else 0) for each, size in enumerate(x.shape)])


def _over_axes(library: str, kind: str, x: Any, s: Any, axes: Any, norm: Any, **options: Any) -> V:
    if kind in ("hfftn", "ihfftn"):
        if kind == "hfftn":
            return _over_axes(library, "irfftn", conjugate(x), s, axes, _opposite(norm))
        return conjugate(_over_axes(library, "rfftn", x, s, axes, _opposite(norm)))
    shape = sizes(x := operand(x))
    s = s if s is None or np.ndim(s) else (s,)
    axes = range(-len(shape if s is None else s), 0) if axes is None else as_axes(axes)
    axes = normalize_axis_tuple(axes, len(shape), allow_duplicate=True)
    if not axes or len(set(axes)) < len(axes):
        raise Unsupported("no axes, or repeated ones")
    if s is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    lengths = []
    for axis, length in zip(axes, [None] * len(axes) if s is None else s, strict=True):
        is_halved = kind == "irfftn" and axis == axes[-1]
        if length is None:
            length = 2 * (shape[axis] - 1) if is_halved else shape[axis]
        length = shape[axis] if length == -1 else operator.index(length)
        if length < 1:
            raise ValueError(f"Invalid number of FFT data points ({length}) specified.")
        x = _resized(x, axis, length // 2 + 1 if is_halved else length)
        lengths.append(length)
    return _transform(x, library=library, kind=kind, s=tuple(lengths), axes=axes, norm=norm, **options)


def _one_length(n: Any) -> Any:
    if n is not None and n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    return None if n is None else (n,)


def _register_fourier(name: str) -> None:
    numpy, scipy = (functools.partial(_over_axes, library, f"{name}n") for library in ("numpy", "scipy"))
    implements(f"fft.{name}")(lambda a, n=None, axis=-1, norm=None: numpy(a, _one_length(n), axis, norm))
    implements(f"scipy.fft.{name}")(
        lambda x, n=None, axis=-1, norm=None, overwrite_x=False, workers=None: scipy(x, _one_length(n), axis, norm)
    )
    for suffix, usual in (("2", (-2, -1)), ("n", None)):
        if "h" not in name:
            implements(f"fft.{name}{suffix}")(lambda a, s=None, axes=usual, norm=None: numpy(a, s, axes, norm))
        implements(f"scipy.fft.{name}{suffix}")(
            lambda x, s=None, axes=usual, norm=None, overwrite_x=False, workers=None: scipy(x, s, axes, norm)
        )


def _register_cosine(name: str) -> None:
    @implements(f"scipy.fft.{name}n")
    def over_axes(
        x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: bool = False,
        workers: Any = None, orthogonalize: Any = None,
    ) -> V:  # fmt: skip
        orthogonalize = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
        if name.startswith("i"):
            type, norm = _TRANSPOSED_TYPE.get(type, type), _opposite(norm)
        return _over_axes("scipy", f"{name[-3:]}n", x, s, axes, norm, type=type, orthogonalize=orthogonalize)

    implements(f"scipy.fft.{name}")(
        lambda x, type=2, n=None, axis=-1, norm=None, overwrite_x=False, workers=None, orthogonalize=None: over_axes(
            x, type, _one_length(n), axis, norm, orthogonalize=orthogonalize
        )
    )


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    _register_fourier(_name)
for _name in ("dct", "idct", "dst", "idst"):
    _register_cosine(_name)


def _shifted(direction: int, x: Any, axes: Any = None) -> V:
    x = operand(x)
    axes = tuple(range(rank(x))) if axes is None else as_axes(axes)
    return f().roll(x, tuple(direction * (sizes(x)[axis] // 2) for axis in axes), axes)


implements("fft.fftshift", "scipy.fft.fftshift")(functools.partial(_shifted, 1))
implements("fft.ifftshift", "scipy.fft.ifftshift")(functools.partial(_shifted, -1))
