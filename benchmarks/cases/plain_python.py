"""Python that meets no large array, where `nd.fuse` has nothing to gain and should cost little."""

from collections.abc import Iterable, Iterator

import numpy as np

from .common import Array, Case


def case_float_loop() -> Case:
    """A tight loop of float arithmetic: an oscillator with a cubic spring."""

    def f(steps: int) -> tuple[float, float]:
        position, speed = 1.0, 0.0
        for _ in range(steps):
            speed -= 0.001 * (position + 0.3 * position * position * position)
            position += 0.001 * speed
        return position, speed

    return f, (500_000,)


def case_recursion() -> Case:
    """Many shallow calls of one function: counting the paths through a grid."""

    def paths(right: int, down: int) -> int:
        return paths(right - 1, down) + paths(right, down - 1) if right and down else 1

    return paths, (11, 10)


def case_strings_and_dicts() -> Case:
    """Parsing log lines and totalling them by key."""

    def f(lines: list[str]) -> dict[str, int]:
        totals: dict[str, int] = {}
        for line in lines:
            method, path, size = line.split()
            key = f"{method.lower()} {path.strip('/').partition('/')[0]}"
            totals[key] = totals.get(key, 0) + int(size)
        return dict(sorted(totals.items()))

    return f, ([f"{('GET', 'PUT')[n % 7 == 0]} /shelf{n % 53}/item{n} {n % 997}" for n in range(80_000)],)


def case_method_calls() -> Case:
    """Many small objects, methods and properties: a ball bouncing on a floor."""

    class Vector:
        def __init__(self, x: float, y: float) -> None:
            self.x, self.y = x, y

        def plus(self, other: "Vector") -> "Vector":
            return Vector(self.x + other.x, self.y + other.y)

        def times(self, factor: float) -> "Vector":
            return Vector(self.x * factor, self.y * factor)

        @property
        def is_below_floor(self) -> bool:
            return self.y < 0

    def f(steps: int) -> tuple[float, float]:
        place, speed, gravity = Vector(0, 2), Vector(1, 0), Vector(0, -9.81)
        for _ in range(steps):
            speed = speed.plus(gravity.times(0.001))
            place = place.plus(speed.times(0.001))
            if place.is_below_floor:
                speed = Vector(speed.x, abs(speed.y))
        return place.x, place.y

    return f, (40_000,)


def case_generator_pipeline() -> Case:
    """Generators that feed one another: a sensor's readings, filtered and smoothed."""

    def readings(count: int) -> Iterator[float]:
        state = 1
        for _ in range(count):
            state = state * 75 % 65537
            yield state / 65537

    def smoothed(values: Iterable[float]) -> Iterator[float]:
        level = 0.0
        for value in values:
            level += 0.1 * (value - level)
            yield level

    def f(count: int) -> float:
        return sum(level * level for level in smoothed(value for value in readings(count) if value > 0.1))

    return f, (200_000,)


def case_small_arrays() -> Case:
    """NumPy on arrays of a few elements: an alpha-beta filter that tracks a point in space."""

    def f(fixes: Array) -> tuple[Array, Array]:
        place, speed = np.zeros(3), np.zeros(3)
        for fix in fixes:
            predicted = place + 0.1 * speed
            miss = np.asarray(fix) - predicted
            miss = miss / max(1.0, np.sqrt(miss @ miss))
            place, speed = predicted + 0.5 * miss, speed + 0.2 * miss
        return place, speed

    return f, (np.random.default_rng(201).normal(size=(8000, 3)).cumsum(axis=0),)
