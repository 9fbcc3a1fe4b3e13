"""`pad` and `roll`.

Stencils roll one array by a step in each direction. All such rolls are views of one copy with a wrapped border,
the *halo*, so they cost one pass between them and fuse into whatever reads them. Where arrays of some shape keep being
rolled only once, a halo would be one copy too many, and the next such array gets none.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import core
from ..dispatch import Declined, accepted, implements
from ..shapes import axis_order
from .arguments import along, axis_of, is_integer, operand, with_axes

_LONG_AXIS = 32  # times the width of a halo, which then adds little to the array
_MOST_HALOS = 16
_LONE_ROLLS = 2  # in a row, that are given a halo all the same


def _mirrored(axis: int, first: int, count: int) -> tuple[slice, ...]:
    return along(axis, first + count - 1, first - 1 if first else None, -1)


def _border_sources(mode: str, axis: int, before: int, length: int, after: int) -> Sequence[tuple[slice, ...]]:
    """Where in the padded array the two borders of an axis come from."""
    end = before + length
    if mode == "edge":
        return along(axis, before, before + 1), along(axis, end - 1, end)
    if mode == "wrap":
        return along(axis, end - before, end), along(axis, before, before + after)
    skipped = mode == "reflect"
    return _mirrored(axis, before + skipped, before), _mirrored(axis, end - skipped - after, after)


def _padded(a: Any, widths: Sequence[Sequence[int]], mode: str, order: list[int] | None, filler: Any = None) -> Any:
    shape = [before + length + after for length, (before, after) in zip(a.shape, widths, strict=True)]
    result = core.new_like(a, shape, a.dtype, order)
    inner = [slice(before, before + length) for length, (before, _) in zip(a.shape, widths, strict=True)]
    result[tuple(inner)] = a
    for axis, (before, after) in enumerate(widths):
        inner[axis] = slice(None)
        done, length = result[tuple(inner)], a.shape[axis]
        borders = along(axis, 0, before), along(axis, before + length, None)
        sources = _border_sources(mode, axis, before, length, after)
        for width, border, source in zip((before, after), borders, sources, strict=True):
            if width:
                done[border] = filler if mode == "constant" else done[source]
    return result


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    with_axes(array)
    given = operand(pad_width)
    if given.dtype.kind != "i" or given.shape not in ((), (1,), (2,), (1, 2), (array.ndim, 2)) or np.min(given) < 0:
        raise Declined("the widths need NumPy's own checks")
    widths = np.broadcast_to(np.asarray(given), (array.ndim, 2)).tolist()
    filler = np.empty((), array.dtype)
    if mode == "constant":
        value = operand(options.pop("constant_values", 0))
        if value.ndim or value.dtype.kind == "c":
            raise Declined("the filler is not one real number")
        filler[()] = value[()]
    elif mode not in ("edge", "wrap", "reflect", "symmetric"):
        raise Declined("the mode has no fused form")
    elif mode != "edge" and any(max(pair) >= length for pair, length in zip(widths, array.shape, strict=True)):
        raise Declined("the border is as wide as the array")
    if options:
        raise Declined("these arguments have no fused form")
    return _padded(array, widths, mode, axis_order(array, "A"), filler[()])


class _Halo(NamedTuple):
    """An array, as a window on its halo."""

    source: weakref.ref[Any]
    shape: tuple[int, ...]
    padded: Any  # None if it has none yet
    corner: list[int]
    write_count: int  # the window is stale once this has moved on


_halos: dict[int, _Halo] = {}  # by id of the source, and only for as long as that lives
_lone_rolls: dict[tuple[int, ...], int] = {}  # by shape: how many arrays in a row have been rolled only once


def _remember(source: Any, padded: Any, corner: list[int]) -> None:
    key = id(source)
    if len(_halos) >= _MOST_HALOS:
        _halos.clear()
    reference = weakref.ref(source, partial(_halos.pop, key))
    _halos[key] = _Halo(reference, source.shape, padded, corner, core.write_count())


def _new_halo(a: Any, shifts: list[int], order: list[int] | None) -> tuple[Any, list[int]]:
    width = max(map(abs, shifts))
    corner = [width if length >= _LONG_AXIS * width else 0 for length in a.shape]
    before = core.write_count()
    padded = _padded(a, [(each, each) for each in corner], "wrap", order)
    after = core.write_count()
    only_ours = after - before <= 1 + 2 * np.count_nonzero(corner)  # filling a new array leaves the others fresh
    for key, halo in list(_halos.items()):
        if only_ours and halo.write_count == before:
            _halos[key] = halo._replace(write_count=after)
        else:
            _halos.pop(key, None)
    _remember(a, padded, corner)
    return padded, corner


def _window(a: Any, padded: Any, corner: list[int], shifts: list[int]) -> list[int] | None:
    """The corner of the rolled array in a halo, if that is wide enough."""
    moved = [start - shift for start, shift in zip(corner, shifts, strict=True)]
    fits = all(0 <= start <= room - length for start, room, length in zip(moved, padded.shape, a.shape, strict=True))
    return moved if fits else None


def _count_lone_roll(shape: tuple[int, ...]) -> int:
    if len(_lone_rolls) >= _MOST_HALOS:
        _lone_rolls.clear()
    count = _lone_rolls[shape] = _lone_rolls.get(shape, 0) + 1
    return count


def _roll_in_halo(a: Any, shifts: list[int], order: list[int] | None) -> Any:
    halo = _halos.get(id(a))
    corner = None
    padded: Any = None
    is_same = halo is not None and halo.source() is a
    if halo is not None and is_same and (halo.shape, halo.write_count) == (a.shape, core.write_count()):
        corner = None if halo.padded is None else _window(a, halo.padded, halo.corner, shifts)
        padded = halo.padded
        _lone_rolls.pop(a.shape, None)
    elif _count_lone_roll(a.shape) > _LONE_ROLLS:
        result = _rolled_copy(a, shifts, order)
        for each in (a, result):
            _remember(each, None, [])
        return result
    if corner is None:
        padded, centre = _new_halo(a, shifts, order)
        corner = [start - shift for start, shift in zip(centre, shifts, strict=True)]
    window = padded[tuple(slice(start, start + length) for start, length in zip(corner, a.shape, strict=True))]
    result = accepted(core.convert(window, a.dtype, order))
    _remember(result, padded, corner)
    return result


def _roll_by_copying(target: Any, source: Any, shifts: list[int], axis: int = 0) -> None:
    if axis == len(shifts):
        target[...] = source
    elif shifts[axis] == 0:
        _roll_by_copying(target, source, shifts, axis + 1)
    else:
        cut = shifts[axis]
        _roll_by_copying(target[along(axis, cut, None)], source[along(axis, None, -cut)], shifts, axis + 1)
        _roll_by_copying(target[along(axis, None, cut)], source[along(axis, -cut, None)], shifts, axis + 1)


def _rolled_copy(a: Any, shifts: list[int], order: list[int] | None) -> Any:
    result = core.new_like(a, a.shape, a.dtype, order)
    _roll_by_copying(result, a, shifts)
    return result


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if with_axes(a).ndim > 1 and axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    steps, axes = (list(each) if type(each) in (list, tuple) else [each] for each in (shift, axis))
    if axis is None:
        axes = [0]
    if not all(map(is_integer, steps)) or not (len(steps) == len(axes) or 1 in (len(steps), len(axes))):
        raise Declined("the shifts need NumPy's own checks")
    shifts = [0] * a.ndim
    for step, each in zip(steps * len(axes) if len(steps) == 1 else steps, axes * len(steps), strict=False):
        shifts[axis_of(each, a.ndim)] += int(step)
    shifts = [(each + length // 2) % length - length // 2 for each, length in zip(shifts, a.shape, strict=True)]
    order, width = axis_order(a, "K"), max(map(abs, shifts))
    short = all(length >= _LONG_AXIS * width for each, length in zip(shifts, a.shape, strict=True) if each)
    if width and short and isinstance(a, core.Array) and not a._public and not a._volatile:
        return _roll_in_halo(a, shifts, order)
    return _rolled_copy(a, shifts, order)
