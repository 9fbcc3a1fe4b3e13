"""Long kernels on three-dimensional fields, as ocean and weather models have them.

Each takes its array namespace first and writes into no array, so that JAX runs the same text.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any  # of whichever library `xp` is

_LEVELS = 64
_DEGREE = 6
# An equation of state has the form below. Only the number of terms matters here, so the coefficients are made up.
_COEFFICIENTS = np.random.default_rng(0).uniform(-1, 1, (_DEGREE + 1,) * 3).tolist()


def _horner(x: Array, terms: list[Array]) -> Array:
    total = terms[-1]
    for term in terms[-2::-1]:
        total = total * x + term
    return total


def _polynomial(s: Array, t: Array, p: Array, weight: Callable[[int, int, int], int], lowest: tuple[int, ...]) -> Array:
    """In three variables, of total degree six. `lowest` and `weight` turn it into one of its derivatives."""
    first_s, first_t, first_p = lowest

    def in_salinity(j: int, k: int) -> Array:
        return _horner(s, [weight(i, j, k) * _COEFFICIENTS[i][j][k] for i in range(first_s, _DEGREE + 1 - j - k)])

    def in_temperature(k: int) -> Array:
        return _horner(t, [in_salinity(j, k) for j in range(first_t, _DEGREE + 1 - k - first_s)])

    return _horner(p, [in_temperature(k) for k in range(first_p, _DEGREE + 1 - first_s - first_t)])


def equation_of_state(xp: Any, salinity: Array, temperature: Array, pressure: Array) -> tuple[Array, ...]:
    """Seawater's density, and its expansion with heat and salt, in about 390 ops."""
    s, t, p = xp.sqrt(salinity * 0.025 + 0.6), temperature * 0.025, pressure * 1e-4
    volume = 100 + _polynomial(s, t, p, lambda i, j, k: 1, (0, 0, 0))
    by_heat = _polynomial(s, t, p, lambda i, j, k: j, (0, 1, 0))
    by_salt = _polynomial(s, t, p, lambda i, j, k: i, (1, 0, 0))
    return 1 / volume, 0.025 * by_heat / volume, -0.0125 * by_salt / (s * volume)


def _along(axis: int, start: int, stop: int | None) -> tuple[slice, ...]:
    """The interior of the other axes."""
    return tuple(slice(start, stop) if each == axis else slice(2, -2) for each in range(3))


def _limited_flux(xp: Any, tracer: Array, velocity: Array, wet: Array, axis: int) -> Array:
    far_back, back, ahead, far_ahead = (_along(axis, start, start - 3 or None) for start in range(4))
    speed = velocity[back] * wet[back] * wet[ahead]
    jump = tracer[ahead] - tracer[back]
    behind = (tracer[back] - tracer[far_back]) * wet[far_back]
    upstream = xp.where(speed > 0, behind, (tracer[far_ahead] - tracer[ahead]) * wet[far_ahead])
    ratio = upstream / xp.where(xp.abs(jump) < 1e-20, 1e-20, jump)
    limiter = xp.maximum(0.0, xp.maximum(xp.minimum(1.0, 2 * ratio), xp.minimum(2.0, ratio)))
    damping = xp.abs(speed) * ((1 - limiter) + xp.abs(speed) * 0.1 * limiter)
    return 0.5 * (speed * (tracer[ahead] + tracer[back]) - damping * jump)


def tracer_advection(xp: Any, tracer: Array, u: Array, v: Array, w: Array, wet: Array) -> Array:
    """One step of a flux-limited scheme between coasts."""
    east, north, up = (_limited_flux(xp, tracer, speed, wet, axis) for axis, speed in enumerate((u, v, w)))
    outflow = (east[1:] - east[:-1]) + (north[:, 1:] - north[:, :-1]) + (up[:, :, 1:] - up[:, :, :-1])
    return tracer[2:-2, 2:-2, 2:-2] - 0.1 * wet[2:-2, 2:-2, 2:-2] * outflow


MODEL_KERNELS = {kernel.__name__: kernel for kernel in (equation_of_state, tracer_advection)}


def inputs(name: str, size: int) -> tuple[np.ndarray, ...]:
    """Fields of about `size` cells."""
    rng, side = np.random.default_rng(0), max(int((size / _LEVELS) ** 0.5), 6)
    shape = side, side, _LEVELS
    if name == "equation_of_state":
        return rng.uniform(30, 38, shape), rng.uniform(-2, 30, shape), np.linspace(0, 5000, _LEVELS)
    return rng.random(shape), *rng.uniform(-1, 1, (3, *shape)), (rng.random(shape) < 0.9).astype(float)
