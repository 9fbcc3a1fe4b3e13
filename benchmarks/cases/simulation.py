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


def case_shallow_water(n: int) -> Case:
    """Fluids: a Lax-Friedrichs step of the shallow-water equations on a ring."""

    def step(q: Array, flux: Array, ratio: float) -> Array:
        return 0.5 * (np.roll(q, 1) + np.roll(q, -1)) - 0.5 * ratio * (np.roll(flux, -1) - np.roll(flux, 1))

    def f(h: Array, hu: Array) -> tuple[Array, ...]:
        ratio = 0.9 / np.max(np.abs(hu / h) + np.sqrt(9.81 * h))
        return step(h, hu, ratio), step(hu, hu**2 / h + 0.5 * 9.81 * h**2, ratio)

    rng = np.random.default_rng(43)
    return f, (rng.uniform(1, 2, n // 2 + 2), rng.normal(0, 0.3, n // 2 + 2))


def case_lorenz_ensemble(n: int) -> Case:
    """Dynamics: a Runge-Kutta step for an ensemble of Lorenz systems."""

    def slope(state: Array) -> Array:
        x, y, z = state
        return np.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    def f(state: Array, dt: float) -> Array:
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        return state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + dt * k3))

    return f, (np.random.default_rng(44).normal(0, 8, (3, n // 3 + 1)), 0.01)


def case_ising_sweep(n: int) -> Case:
    """Statistical physics: a Metropolis update of one colour of a chessboard of spins."""

    def f(spins: Array, colour: Array, chance: Array, beta: float) -> Array:
        field = np.roll(spins, 1, 0) + np.roll(spins, -1, 0) + np.roll(spins, 1, 1) + np.roll(spins, -1, 1)
        flip = colour & (chance < np.exp(-2 * beta * spins * field))
        spins[flip] = -spins[flip]
        return spins.mean()

    rng = np.random.default_rng(45)
    shape = grid_shape(n * 2 // 3)
    return f, (rng.choice(np.array([-1, 1], np.int8), shape), np.indices(shape).sum(0) % 2 == 0, rng.random(shape), 0.4)


def case_neuron_step(n: int) -> Case:
    """Neuroscience: steps of a population of spiking neurons."""

    def f(v: Array, u: Array, current: Array, reset: Array) -> int:
        spikes = 0
        for _ in range(3):
            v += 0.5 * (0.04 * v**2 + 5 * v + 140 - u + current)
            u += 0.5 * 0.02 * (0.2 * v - u)
            fired = v >= 30
            v[fired] = reset[fired]
            u[fired] += 8
            spikes += np.count_nonzero(fired)
        return spikes

    rng = np.random.default_rng(46)
    return f, tuple(rng.uniform(*span, n // 3 + 1) for span in ((-70, 0), (-15, -10), (0, 15), (-65, -50)))


def case_split_step_wave(n: int) -> Case:
    """Quantum mechanics: the potential half of a split step, and the wave's norm and current."""

    def f(psi: Array, potential: Array, dt: float, dx: float) -> tuple[Array, ...]:
        psi = psi * np.exp(-1j * dt * (potential + 0.5 * np.abs(psi) ** 2))
        psi /= np.sqrt(np.vdot(psi, psi).real * dx)
        return psi, np.imag(psi.conj() * np.gradient(psi, dx))

    x = np.linspace(-5, 5, n // 3 + 3)
    return f, (np.exp(-(x**2) + 4j * x), x**2 / 2, 0.01, x[1] - x[0])


def case_collider_kinematics(n: int) -> Case:
    """Particle physics: the invariant mass of pairs of particles that pass some cuts."""

    def f(pt: Array, eta: Array, phi: Array) -> tuple[Array, ...]:
        gap = (phi[0] - phi[1] + np.pi) % (2 * np.pi) - np.pi
        mass = np.sqrt(2 * pt[0] * pt[1] * (np.cosh(eta[0] - eta[1]) - np.cos(gap)))
        passed = (pt.min(axis=0) > 20) & np.all(np.abs(eta) < 2.4, axis=0) & (np.hypot(eta[0] - eta[1], gap) > 0.4)
        return mass[passed], (pt * np.sinh(eta)).sum(axis=0)

    rng = np.random.default_rng(47)
    shape = (2, n // 4 + 9)
    return f, (rng.exponential(40, shape), rng.normal(0, 1.5, shape), rng.uniform(-np.pi, np.pi, shape))
