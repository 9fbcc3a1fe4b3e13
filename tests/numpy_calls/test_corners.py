"""Calls in which a composition of simpler ops would part from NumPy unless it took care."""

import numpy as np
import pytest
from calls import FLOATS, cases, check

pytestmark = pytest.mark.usefixtures("tiny_tiles")
BLOCK = (5, 7, 3)


def stretched(a):
    return np.broadcast_to(a[:1], a.shape)


def write_to_frozen_selection(a):
    chosen = a[a.real > 0]
    chosen.flags.writeable = False
    chosen += chosen
    return chosen


@cases(
    lambda a: np.split(a + a, np.cumsum(a[0, 0].real > 0)),
    lambda a: np.array_split(a + a, indices_or_sections=(a[0, 0].real > 0).sum() + 1, axis=1),
    lambda a: np.hsplit(a + a, np.cumsum(a[0, 0].real > 0)),
)
def test_splits_at_computed_places(function, stats):
    check(function, BLOCK, stats)


@cases(
    lambda a: (stretched(a) ** 1.5, stretched(a) ** 7, 2.0 ** stretched(a)),
    lambda a, b: (np.clip(stretched(a), 0.5, np.float64(2)), np.clip(stretched(a), b, np.float64(2))),
    lambda a: np.nan_to_num(stretched(a)),
    lambda a: [each(stretched(a), axis=-1) for each in (np.nansum, np.nanmean, np.nanvar, np.nanmax, np.nancumsum)],
    lambda a: (np.isclose(1, stretched(a)), (stretched(a) > 0).cumsum(0, np.int8), stretched(a).sum(2, np.complex128)),
)
def test_casts_of_broadcast_operands_leave_the_layout_alone(function, stats):
    check(function, BLOCK, stats, fused=FLOATS, exact=False, awkward=False)


@cases(
    lambda a: (a.mean(0).imag, a.mean(-1, keepdims=True).real, a[:1].mean(0).imag),
    lambda a: a.var(0, np.complex128).imag,
)
def test_each_part_of_a_complex_mean_with_infinities(function, stats):
    check(function, (2, 40, 2), stats, fused=(), exact=False)


@cases(
    lambda a: (np.concatenate((a, 1), axis=None), np.concatenate((0.5, a), axis=None), np.append(a, 1)),
    lambda a: np.cumsum(a.max(), axis=0),
    lambda a: np.add.accumulate(a.max()),
    lambda a: a.cumsum(True),
    lambda a: [a.astype(a.dtype, order, copy=False) for order in "CFAKcfak"],
    lambda a: a.astype(np.float64, casting="same_value"),
    lambda a: a.astype(np.int8, casting="same_value"),
    lambda a: np.power(a, [1, 2, 2], out=a, where=a.real > 0),
    lambda a: a[:4].reshape(-1).view(None).shape,
    write_to_frozen_selection,
)
def test_rare_arguments(function, stats):
    check(function, BLOCK, stats, fused=(), exact=False, awkward=False)
