"""User cases from physics, chemistry and mathematics."""

import numpy as np

from .common import Array, Case, grid_shape


def case_particle_push(n: int) -> Case:
    """Physics: move (n, 3) particles under gravity and drag, bouncing off walls."""

    def f(pos: Array, vel: Array, mass: Array, dt: float, box: float) -> Array:
        r2 = np.sum(pos**2, axis=1, keepdims=True) + 0.01
        speed = np.linalg.norm(vel, axis=1)
        acc = -pos / r2**1.5 - 0.1 * (speed / mass)[:, None] * vel
        vel += acc * dt
        pos += vel * dt
        outside = np.abs(pos) > box
        vel[outside] *= -1
        np.clip(pos, -box, box, out=pos)
        return 0.5 * np.sum(mass * (vel**2).sum(axis=1))

    rng = np.random.default_rng(9)
    count = n * 4 // 15 + 1
    return f, (rng.uniform(-5, 5, (count, 3)), rng.standard_normal((count, 3)), rng.uniform(0.5, 2, count), 0.05, 5.0)


def case_lennard_jones(n: int) -> Case:
    """Molecular dynamics: energy and forces of all pairs in a periodic box."""

    def f(positions: Array, box: float, cutoff: float) -> tuple[Array, ...]:
        delta = positions[:, None] - positions[None, :]
        delta -= box * np.round(delta / box)
        r2 = (delta**2).sum(axis=-1)
        np.fill_diagonal(r2, np.inf)
        inverse6 = np.where(r2 < cutoff**2, 1 / r2**3, 0.0)
        energy = 2 * np.sum(inverse6 * (inverse6 - 1))
        forces = np.sum((24 * inverse6 * (2 * inverse6 - 1) / r2)[..., None] * delta, axis=1)
        return energy, forces

    side = max(2, round((n / 3) ** (1 / 6)))
    lattice = 1.1 * np.indices((side, side, side)).reshape(3, -1).T
    return f, (np.random.default_rng(40).normal(0, 0.05, lattice.shape) + lattice, 1.1 * side, 2.5)


def case_reaction_diffusion(n: int) -> Case:
    """Chemistry: two in-place steps of the Gray-Scott model, with walls that let nothing through."""

    def laplacian(field: Array) -> Array:
        padded = np.pad(field, 1, mode="edge")
        return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * field

    def f(u: Array, v: Array, feed: float, kill: float) -> tuple[Array, ...]:
        for _ in range(2):
            reaction = u * v * v
            u += 0.16 * laplacian(u) - reaction + feed * (1 - u)
            v += 0.08 * laplacian(v) + reaction - (feed + kill) * v
        return u, v

    rng = np.random.default_rng(41)
    shape = grid_shape(n // 2)
    return f, (rng.uniform(0.4, 0.6, shape), rng.uniform(0.2, 0.3, shape), 0.035, 0.06)


def case_game_of_life(n: int) -> Case:
    """Cellular automata: one generation on a torus."""

    def f(board: Array) -> tuple[Array, ...]:
        neighbours = sum(np.roll(board, (dy, dx), axis=(0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx)
        alive = (neighbours == 3) | ((board == 1) & (neighbours == 2))
        return alive, alive.sum()

    return f, (np.random.default_rng(42).integers(0, 2, grid_shape(n), dtype=np.uint8),)


def case_julia_set(n: int) -> Case:
    """Fractals: escape times over the complex plane."""

    def f(x: Array, y: Array, c: complex, steps: int) -> Array:
        z = x[np.newaxis, :] + 1j * y[:, np.newaxis]
        escape = np.zeros(z.shape, dtype=int)
        for _ in range(steps):
            inside = np.abs(z) <= 2
            z[inside] = z[inside] ** 2 + c
            escape += inside
        return escape

    height, width = grid_shape(n // 6)
    return f, (np.linspace(-1.6, 1.6, width), np.linspace(-1.2, 1.2, height), -0.8 + 0.156j, 10)
