"""`check_grad`: a gradient beside finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .gradient import grad
from .parameters import derived_again, is_scalar, like, map_numbers, numbers_in

_MOST_ENTRIES = 64  # of one array, that are each checked; a larger one is also checked as a whole
_STEP_RATIO, _STEP_POWERS = 3.7, range(-9, 9)  # not a power of two, at which rounded slopes could agree by chance


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """What `nd.check_grad` found at the worst entry. It is true if that is within the tolerance."""

    where: str
    """The entry, as `args[0]['weights'][4, 7]`."""
    gradient: float
    finite_difference: float
    error: float
    """Their difference, relative to the larger of the two, beyond the uncertainty of the finite difference."""
    tolerance: float

    def __bool__(self) -> bool:
        return self.error <= self.tolerance

    def __repr__(self) -> str:
        verdict = "agrees with" if self else "DIFFERS from"
        return (
            f"the gradient {verdict} finite differences: the worst entry is {self.where}, where it is "
            f"{self.gradient:.8g} and they give {self.finite_difference:.8g} (error {self.error:.2g})"
        )


def check_grad(
    f: Callable[..., Any],
    /,
    *args: Any,
    argnums: int | Sequence[int] = 0,
    step: float = 1e-6,
    tolerance: float = 1e-5,
    **kwargs: Any,
) -> GradientCheck:
    """Compare ``nd.grad(f, argnums)(*args, **kwargs)`` with central differences of `f`, and name the worst entry.

    Both are taken in float64, and `step` is relative to each entry, or absolute below 1. Where they disagree, longer
    and shorter steps are tried too.

    Up to 64 entries of each array are checked one by one. A larger array is also checked along a random direction,
    which is halved until one entry remains, so a single wrong entry among millions is found. `f` must give the same
    value at every call.
    """
    positions = grad(f, argnums)._positions(len(args))  # type: ignore[attr-defined]
    trees = [map_numbers(lambda leaf, _: _in_doubles(leaf), args[place]) for place in positions]
    values = [np.array(leaf) for leaf in numbers_in(trees)]
    paths: list[str] = []
    for place, tree in zip(positions, trees, strict=True):
        map_numbers(lambda _, path: paths.append(path), tree, f"args[{place}]")

    def arguments(leaves: Sequence[np.ndarray]) -> list[Any]:
        fresh = [
            new.item() if is_scalar(old) else new.copy() for new, old in zip(leaves, numbers_in(trees), strict=True)
        ]
        changed = dict(zip(positions, like(trees, fresh, finish=derived_again), strict=True))
        return [changed.get(place, value) for place, value in enumerate(args)]

    gradients = [np.asarray(each) for each in numbers_in(grad(f, positions)(*arguments(values), **kwargs))]
    rng, checks = np.random.default_rng(0), []
    for number, (path, gradient) in enumerate(zip(paths, gradients, strict=True)):

        def at(moved: np.ndarray, number: int = number) -> float:
            return np.asarray(f(*arguments([*values[:number], moved, *values[number + 1 :]]), **kwargs), float).item()

        differences = _Differences(at, values[number], gradient, step)
        for entry in differences.entries_to_check(rng):
            found = float(gradient.flat[entry])
            slope, doubt = differences.slope_at(entry, tolerance)
            error = max(abs(found - slope) - doubt, 0.0) / (max(abs(found), abs(slope)) or 1.0)
            index = list(map(int, np.unravel_index(entry, gradient.shape)))
            error = float(error) if error == error else np.inf
            checks.append(GradientCheck(f"{path}{index or ''}", found, float(slope), error, float(tolerance)))
    if not checks:
        raise ValueError("the differentiated arguments have no entries to check")
    return max(checks, key=lambda check: (check.error, abs(check.gradient - check.finite_difference)))


def _in_doubles(leaf: Any) -> Any:
    if getattr(getattr(leaf, "dtype", None), "kind", "") != "f":
        return leaf
    return float(leaf) if is_scalar(leaf) else np.array(leaf, float)


class _Differences:
    """Central differences in one array."""

    def __init__(self, at: Callable[[np.ndarray], float], value: np.ndarray, gradient: np.ndarray, step: float) -> None:
        self._at, self._value, self._gradient = at, value, gradient.ravel()
        self._centre, self._step = at(value), step
        self.steps = step * np.maximum(np.abs(value.ravel()), 1)

    def along(self, entries: np.ndarray, signs: np.ndarray) -> tuple[float, float]:
        """The change of the function over one step of these entries, and how far rounding may have put that off."""
        shift = np.zeros(self._value.size)
        shift[entries] = signs * self.steps[entries]
        above, below = (self._at(np.asarray(self._value + side * shift.reshape(self._value.shape))) for side in (1, -1))
        # The moved entries are rounded too, which shows at a minimum, where the function itself may be near zero.
        moved = abs(above + below - 2 * self._centre) / np.abs(signs * self._step).min()
        return (above - below) / 2, 8 * np.finfo(float).eps * (max(abs(above), abs(below)) + moved)

    def slope_at(self, entry: int, tolerance: float) -> tuple[float, float]:
        """A slope and its uncertainty. If the first step disagrees with the gradient, the steadiest one is taken."""
        slope, _ = self._slope(entry, 1.0)
        if abs(slope - self._gradient[entry]) <= tolerance * abs(slope):
            return slope, 0.0
        slopes, roundings = np.array([self._slope(entry, _STEP_RATIO**power) for power in _STEP_POWERS]).T
        changes = np.abs(np.diff(slopes))
        doubts = changes[1:] + changes[:-1] + roundings[1:-1]
        # A slope of exactly zero may only mean that the step was lost in a float32 or a large sum.
        doubts[np.isnan(doubts) | (slopes[1:-1] == 0) & np.any(np.abs(slopes) > 0)] = np.inf
        best = int(np.argmin(doubts))
        return (slopes[best + 1], doubts[best]) if np.isfinite(doubts[best]) else (slope, 0.0)

    def _slope(self, entry: int, scale: float) -> tuple[float, float]:
        try:
            with np.errstate(all="ignore"):
                change, rounding = self.along(np.array([entry]), np.array([scale]))
        except (ArithmeticError, ValueError):  # the step has left the function's domain
            return np.nan, np.nan
        return change / (scale * self.steps[entry]), rounding / (scale * self.steps[entry])

    def entries_to_check(self, rng: np.random.Generator) -> list[int]:
        size = self._value.size
        if size <= _MOST_ENTRIES:
            return list(range(size))
        suspects, signs = np.arange(size), rng.uniform(0.5, 1, size) * rng.choice([-1, 1], size)
        while len(suspects) > 1:
            suspects = max(np.array_split(suspects, 2), key=lambda part: self._miss(part, signs[part]))
        return [int(suspects[0]), *rng.choice(size, _MOST_ENTRIES - 1, replace=False).tolist()]

    def _miss(self, entries: np.ndarray, signs: np.ndarray) -> float:
        miss = abs(self.along(entries, signs)[0] - self._gradient[entries] @ (signs * self.steps[entries]))
        return miss if miss == miss else np.inf
