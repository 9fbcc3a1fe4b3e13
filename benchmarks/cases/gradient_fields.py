"""Differentiation jobs from fourteen fields, in plain NumPy and SciPy.

Each `case_NAME()` returns `(f, inputs)`. `f(*inputs)` is a scalar, smooth at `inputs`, and is differentiated with
respect to its first argument, a float64 ndarray.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, special, stats


def case_pharmacokinetics():
    """Two-compartment oral dosing of 40 subjects, stepped between samples by matrix exponentials."""
    @dataclass
    class Subject:
        ka: float
        clearance: float
        v1: float
        q: float
        v2: float

        def __post_init__(self):
            if min(self.v1, self.v2) <= 0:
                raise ValueError("volumes must be positive")

        def concentrations(self, dose, times):
            k10, k12, k21 = self.clearance / self.v1, self.q / self.v1, self.q / self.v2
            rates = np.array([[-self.ka, 0, 0], [self.ka, -k10 - k12, k21], [0, k12, -k21]])
            amounts, out = np.array([dose, 0.0, 0.0]), []
            for dt in np.diff(times, prepend=0):
                amounts = linalg.expm(rates * dt) @ amounts
                out.append(amounts[1] / self.v1)
            return np.array(out)

    def objective(eta, times, seen):
        total = 0.0
        for row, levels in zip(eta, seen, strict=True):
            predicted = Subject(*(typical * np.exp(row))).concentrations(100.0, times)
            total -= stats.lognorm.logpdf(levels, 0.2, scale=predicted).sum()
        return total - stats.norm.logpdf(eta, scale=0.3).sum()

    rng = np.random.default_rng(1)
    typical, times = np.array([1.2, 4.0, 30.0, 6.0, 50.0]), np.array([0.5, 1, 2, 4, 8, 12, 24])
    seen = Subject(*typical).concentrations(100.0, times) * rng.lognormal(0, 0.3, (40, 7))
    return objective, (rng.normal(0, 0.2, (40, 5)), times, seen)


def case_epidemic():
    """Weekly transmission rates of an age-structured SEIR model, from negative binomial case counts."""
    def incidence(log_beta):
        state = np.zeros((4, len(people)))
        s, e, i, r = state
        s[:] = people - 20
        i[:] = 20
        cases = np.zeros((7 * len(log_beta), len(people)))
        for day in range(len(cases)):
            force = math.exp(log_beta[day // 7]) * contacts.dot(i / people)
            infected, onset, recovered = -s * np.expm1(-force), e / 3, i / 5
            s -= infected
            e += infected - onset
            i += onset - recovered
            r += recovered
            cases[day] = onset
        return cases

    def objective(log_beta, reported):
        mean = 0.4 * incidence(log_beta) + 0.1
        return 50 * np.sum(np.diff(log_beta) ** 2) - stats.nbinom.logpmf(reported, 10, 10 / (10 + mean)).sum()

    rng = np.random.default_rng(2)
    people, contacts = rng.uniform(2e5, 8e5, 8), rng.uniform(0.3, 1.5, (8, 8)) + 3 * np.eye(8)
    return objective, (rng.normal(-3.6, 0.1, 40), rng.poisson(0.4 * incidence(np.full(40, -3.65))))


def case_truss():
    """Bar areas of a cantilever truss, assembled member by member, by compliance, stress and volume."""
    class Truss:
        def __init__(self, nodes, bars):
            self.nodes, self.bars = nodes, bars
            self.stiffness = np.zeros((nodes.size, nodes.size))
            self.free = np.repeat(nodes[:, 0] > 0, 2)

        def cost(self, areas, load):
            if np.any(areas <= 0):
                raise ValueError("areas must be positive")
            self.stiffness.fill(0.0)
            volume, members = 0.0, []
            for area, (a, b) in zip(areas, self.bars, strict=True):
                dx, dy = self.nodes[b] - self.nodes[a]
                length = math.hypot(dx, dy)
                cosines = np.array([-dx, -dy, dx, dy]) / length
                dofs = [2 * a, 2 * a + 1, 2 * b, 2 * b + 1]
                self.stiffness[np.ix_(dofs, dofs)] += 2e4 * area / length * np.outer(cosines, cosines)
                volume += area * length
                members.append((dofs, 2e4 * cosines / length))
            u = np.zeros_like(load)
            u[self.free] = linalg.solve(self.stiffness[self.free][:, self.free], load[self.free], assume_a="pos")
            stress = [row @ u[dofs] for dofs, row in members]
            return float(load @ u + np.linalg.norm(stress, 8) / 100 + volume)

    nodes = np.array([(x, y) for x in range(16) for y in range(6)], dtype=float)
    bars = [(a, b) for a in range(96) for b in range(a) if math.dist(nodes[a], nodes[b]) < 1.5]
    load = np.zeros(nodes.size)
    load[-1] = -5.0
    return Truss(nodes, bars).cost, (np.random.default_rng(3).uniform(0.005, 0.015, len(bars)), load)


def case_robot_arm():
    """Joint angles of a six-axis arm at 50 waypoints, through Denavit-Hartenberg transforms."""
    links = [(0.089, 0, math.pi / 2), (0, -0.425, 0), (0, -0.392, 0), (0.109, 0, math.pi / 2),
             (0.095, 0, -math.pi / 2), (0.082, 0, 0)]

    def pose(angles):
        frame = np.eye(4)
        for theta, (d, a, alpha) in zip(angles, links, strict=True):
            c, s, ca, sa = math.cos(theta), math.sin(theta), math.cos(alpha), math.sin(alpha)
            frame = frame @ np.array([[c, -s * ca, s * sa, a * c], [s, c * ca, -c * sa, a * s],
                                      [0, sa, ca, d], [0, 0, 0, 1]])
        return frame

    def cost(path, targets):
        total = 0.0
        for angles, target in zip(path, targets, strict=True):
            tool = pose(angles)
            tilt = np.cross(tool[:3, 2], [0, 0, -1])
            total += np.linalg.norm(tool[:3, 3] - target) + 0.1 * tilt.dot(tilt)
        return total + np.square(np.gradient(path, axis=0)).sum()

    t = np.linspace(0, np.pi, 50)
    path = np.random.default_rng(4).normal(0, 0.1, (50, 6)).cumsum(axis=0)
    return cost, (path, np.column_stack([0.5 * np.cos(t), 0.5 * np.sin(t), 0.2 + 0.05 * t]))


def case_kalman_filter():
    """Noise levels of a constant-velocity tracker, from the innovations of 250 fixes with dropouts."""
    class Tracker:
        def __init__(self, accel, noise, dt=0.5):
            self.F = np.kron(np.eye(2), [[1, dt], [0, 1]])
            self.H = np.eye(4)[::2]
            block = np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
            self.Q, self.R = linalg.block_diag(accel[0] * block, accel[1] * block), np.diag(noise)
            self.x, self.P, self.loglik = np.zeros(4), 10 * np.eye(4), 0.0

        def step(self, z):
            self.x = self.F @ self.x
            self.P = self.F @ self.P @ self.F.T + self.Q
            if np.isnan(z).any():
                return
            innovation, cov = z - self.H @ self.x, self.H @ self.P @ self.H.T + self.R
            factor = linalg.cho_factor(cov)
            gain = linalg.cho_solve(factor, self.H @ self.P).T
            self.x += gain @ innovation
            self.P -= gain @ self.H @ self.P
            self.loglik -= 0.5 * (innovation @ linalg.cho_solve(factor, innovation) + math.log(linalg.det(cov)))

    def objective(theta, fixes):
        tracker = Tracker(np.exp(theta[:2]), np.exp(theta[2:]))
        for z in fixes:
            tracker.step(z)
        return -tracker.loglik

    rng = np.random.default_rng(5)
    fixes = rng.normal(0, 0.1, (250, 2)).cumsum(0).cumsum(0) + rng.normal(size=(250, 2))
    fixes[rng.random(250) < 0.1] = np.nan
    return objective, (np.array([-1.0, -1.5, 0.5, -0.6]), fixes)


def case_thin_film():
    """Thicknesses of a 24-layer edge filter, by characteristic matrices over wavelength and angle."""
    def merit(quarter_waves, indices, wavelengths, angles):
        sines = np.sin(angles)[:, None]
        total = np.tile(np.eye(2, dtype=complex), (len(angles), len(wavelengths), 1, 1))
        layer = np.empty_like(total)
        for d, n in zip(0.13 * quarter_waves / indices.real, indices, strict=True):
            eta = np.sqrt(n**2 - sines**2)
            delta = 2 * np.pi * eta * d / wavelengths
            layer[..., 0, 0] = layer[..., 1, 1] = np.cos(delta)
            layer[..., 0, 1] = 1j * np.sin(delta) / eta
            layer[..., 1, 0] = 1j * np.sin(delta) * eta
            total = total @ layer
        air, glass = np.cos(angles)[:, None], np.sqrt(1.52**2 - sines**2)
        b, c = np.moveaxis(total[..., 0] + total[..., 1] * glass[..., None], -1, 0)
        r = (air * b - c) / (air * b + c)
        return np.mean(((r * r.conj()).real - (wavelengths < 0.6)) ** 2)

    indices = np.tile([2.35 - 0.002j, 1.46], 12)
    quarter_waves = np.random.default_rng(6).uniform(0.9, 1.1, 24)
    return merit, (quarter_waves, indices, np.linspace(0.4, 0.8, 300), np.radians([0, 10, 20, 30]))


def case_quantum_control():
    """Pulses that steer a chain of five spins into a GHZ state, with all time slices diagonalised at once."""
    def on_site(op, k):
        return np.kron(np.kron(np.eye(2**k), op), np.eye(2 ** (4 - k)))

    def infidelity(pulses, drift, controls):
        energies, vectors = np.linalg.eigh(drift + np.einsum("tc,cij->tij", pulses, controls))
        steps = (vectors * np.exp(-0.1j * energies)[:, None, :]) @ vectors.conj().swapaxes(1, 2)
        psi, target = np.zeros(32, dtype=complex), np.zeros(32)
        psi[0], target[[0, -1]] = 1, math.sqrt(0.5)
        for step in steps:
            psi = step @ psi
        return 1 - abs(np.vdot(target, psi)) ** 2 + 1e-4 * np.sum(pulses**2)

    x, y, z = np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
    drift = sum(on_site(z, k) @ on_site(z, k + 1) + 0.3 * (k + 1) * on_site(z, k) for k in range(4))
    controls = np.array([on_site(op, k) for k in range(5) for op in (x, y)])
    return infidelity, (np.random.default_rng(7).normal(0, 0.7, (50, 10)), drift, controls)


def case_option_calibration():
    """Five Heston parameters, from call prices at twelve maturities by the Carr-Madan transform."""
    def prices(params, maturities):
        kappa, theta, sigma, rho, v0 = map(float, params)
        if not -1 < rho < 1:
            raise ValueError(f"correlation {rho:.3f} is out of range")
        n, spacing, alpha = 4096, 0.25, 1.5
        v, t = spacing * np.arange(n), maturities[:, None]
        u = v - (alpha + 1) * 1j
        xi = kappa - 1j * rho * sigma * u
        d = np.sqrt(xi**2 + sigma**2 * (u**2 + 1j * u))
        g, decay = (xi - d) / (xi + d), np.exp(-d * t)
        level = kappa * theta * ((xi - d) * t - 2 * np.log((1 - g * decay) / (1 - g)))
        phi = np.exp((level + v0 * (xi - d) * (1 - decay) / (1 - g * decay)) / sigma**2)
        psi = phi / (alpha**2 + alpha - v**2 + 1j * (2 * alpha + 1) * v) * np.exp(1j * np.pi * v / spacing)
        psi[:, 0] *= 0.5
        k = (2 * np.arange(n) / n - 1) * np.pi / spacing
        calls = np.exp(-alpha * k) * spacing / np.pi * np.fft.fft(psi).real
        return 100 * np.array([np.interp(np.log(np.linspace(0.8, 1.2, 21)), k, row) for row in calls])

    def error(params, maturities, quotes):
        return math.sqrt(np.average((prices(params, maturities) - quotes) ** 2, axis=0, weights=1 / maturities).mean())

    maturities = np.linspace(0.25, 3, 12)
    return error, (np.array([1.5, 0.06, 0.5, -0.5, 0.05]), maturities, prices([2, 0.04, 0.4, -0.7, 0.03], maturities))


def case_survival():
    """A Cox model of 100,000 patients with tied days, by Breslow's partial likelihood."""
    def objective(beta, covariates, days, died):
        beta = np.asarray(beta, dtype=np.float64).ravel()
        if not np.isfinite(beta).all():
            raise ValueError("coefficients must be finite")
        score = covariates @ beta
        score -= score.max()
        at_risk = np.bincount(days, weights=np.exp(score))[::-1].cumsum()[::-1]
        return -np.mean(score[died] - np.log(at_risk[days[died]])) + 0.01 * beta @ beta

    rng = np.random.default_rng(9)
    covariates = rng.normal(size=(100_000, 40))
    days = np.minimum(rng.exponential(700 * np.exp(-0.5 * covariates[:, 0])), 1825).astype(int)
    return objective, (rng.normal(0, 0.1, 40), covariates, days, (days < 1825) & (rng.random(days.size) < 0.7))


def case_spectroscopy():
    """Positions and widths of 20 Voigt lines shared by 60 spectra, with amplitudes and baselines projected out."""
    def basis(lines, shift):
        columns = []
        for centre, sigma, gamma in lines:
            z = (shift - centre + 1j * gamma) / (sigma * math.sqrt(2))
            columns.append(special.wofz(z).real / (sigma * math.sqrt(2 * math.pi)))
        return np.column_stack([*columns, np.vander(shift / shift.max(), 3)])

    def residual(lines, shift, spectra):
        design = basis(lines, shift)
        amplitudes, *_ = np.linalg.lstsq(design, spectra, rcond=None)
        return np.linalg.norm(spectra - design @ amplitudes, "fro") ** 2

    rng = np.random.default_rng(10)
    shift = np.linspace(200, 1800, 4000)
    lines = np.c_[np.linspace(300, 1700, 20), rng.uniform(3, 8, (20, 2))]
    spectra = basis(lines, shift) @ rng.uniform(1, 50, (23, 60)) + rng.normal(0, 0.01, (4000, 60))
    return residual, (lines + rng.normal(0, 0.7, lines.shape), shift, spectra)


def case_seismic_inversion():
    """A velocity section, from one shot of 200 acoustic time steps in rotating work buffers."""
    class Solver:
        def __init__(self, shape):
            self.old, self.now, self.laplacian = np.zeros(shape), np.zeros(shape), np.zeros(shape)
            arg = (np.pi * 15 * (0.002 * np.arange(200) - 0.07)) ** 2
            self.wavelet = (1 - 2 * arg) * np.exp(-arg)

        def shoot(self, velocity):
            courant = (velocity * 0.002 / 0.01) ** 2
            assert courant.max() < 0.5, "unstable time step"
            self.old[:] = self.now[:] = 0
            traces = []
            for amplitude in self.wavelet:
                p = self.now
                self.laplacian[1:-1, 1:-1] = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]
                np.subtract(2 * p, self.old, out=self.old)
                self.old += courant * self.laplacian
                self.old[4, 80] += amplitude
                self.old, self.now = self.now, self.old
                traces.append(self.now[3, 4:-4:2].copy())
            return np.stack(traces)

        def misfit(self, velocity, seen):
            return 0.5 * np.sum((self.shoot(velocity) - seen) ** 2)

    start = np.linspace(1.8, 3.0, 80)[:, None] * np.ones(160)
    truth, solver = start.copy(), Solver(start.shape)
    truth[10:25, 60:100] += 0.4
    return solver.misfit, (start, solver.shoot(truth))


def case_item_response():
    """A three-parameter logistic test of 60 items and 8,000 pupils, with ability summed out by quadrature."""
    def objective(items, answers):
        slope, difficulty, guess = items.T
        nodes, weights = special.roots_hermitenorm(41)
        p = guess + (1 - guess) * special.expit(slope * (nodes[:, None] - difficulty))
        p = np.clip(p, 1e-9, 1 - 1e-9)
        loglik = (answers == 1) @ np.log(p).T + (answers == 0) @ np.log1p(-p).T
        marginal = special.logsumexp(loglik, b=weights / weights.sum(), axis=1)
        prior = stats.beta.logpdf(guess, 5, 17) + stats.gamma.logpdf(slope, 4, scale=0.3)
        return -(marginal.sum() + prior.sum()) / len(answers)

    rng = np.random.default_rng(12)
    answers = (rng.random((8000, 60)) < special.expit(rng.normal(size=(8000, 1)) - rng.normal(size=60))).astype(int)
    answers[rng.random(answers.shape) < 0.15] = -1
    return objective, (np.c_[rng.uniform(0.6, 1.8, 60), rng.normal(size=60), rng.uniform(0.1, 0.3, 60)], answers)


def case_hydrology():
    """Soil capacities of 3,000 catchments, routed down a sparse river network and scored by Kling-Gupta efficiency."""
    def objective(log_capacity, rain, network, gauges, seen):
        capacity = np.exp(log_capacity)
        soil, channel = 0.5 * capacity, np.zeros(capacity.shape)
        flow = np.empty(seen.shape)
        for day, fall in enumerate(rain):
            wet = fall > 0
            runoff = np.zeros_like(soil)
            runoff[wet] = fall[wet] * (soil[wet] / capacity[wet]) ** 2
            soil += fall - runoff
            soil *= np.exp(-3 / capacity)
            channel = 0.4 * channel + network @ (0.6 * channel) + runoff
            flow[day] = 0.6 * channel[gauges]
        scores = []
        for sim, obs in zip(flow[20:].T, seen[20:].T, strict=True):
            parts = [np.corrcoef(sim, obs)[0, 1], sim.std() / obs.std(), sim.mean() / obs.mean()]
            scores.append(math.sqrt(sum((part - 1) ** 2 for part in parts)))
        return np.mean(scores)

    rng = np.random.default_rng(13)
    upstream = np.arange(1, 3000)
    network = sparse.csr_matrix((np.ones(2999), ((upstream - 1) // 2, upstream)), shape=(3000, 3000))
    rain = rng.gamma(2, 4, (120, 3000)) * (rng.random((120, 3000)) < rng.random((120, 1)) ** 2)
    return objective, (rng.normal(5, 0.2, 3000), rain, network, np.arange(60, 68), rng.gamma(8, 10, (120, 8)))


def case_image_registration():
    """An affine warp between two images, by cubic B-spline sampling and normalised cross-correlation."""
    def weights(t):
        return [(1 - t) ** 3 / 6, (3 * t**3 - 6 * t**2 + 4) / 6, (-3 * t**3 + 3 * t**2 + 3 * t + 1) / 6, t**3 / 6]

    def dissimilarity(params, moving, fixed):
        matrix = np.identity(3)
        matrix[:2] += params.reshape(2, 3)
        rows, cols = np.mgrid[28:228, 28:228]
        y, x, _ = np.linalg.inv(matrix) @ np.vstack([rows.ravel(), cols.ravel(), np.ones(rows.size)])
        i, j = np.floor(y).astype(int), np.floor(x).astype(int)
        warped, across = np.zeros(rows.size), weights(x - j)
        for di, wy in enumerate(weights(y - i), -1):
            for dj, wx in enumerate(across, -1):
                warped += wy * wx * moving[i + di, j + dj]
        reference = fixed[rows, cols].ravel()
        return 1 - np.mean((warped - warped.mean()) * (reference - reference.mean())) / (warped.std() * reference.std())

    k = np.hypot(np.fft.fftfreq(256)[:, None], np.fft.rfftfreq(256))
    fixed = np.fft.irfft2(np.fft.rfft2(np.random.default_rng(14).normal(size=(256, 256))) * np.exp(-900 * k**2))
    return dissimilarity, (np.array([0.011, -0.007, 0.3, 0.005, -0.013, 0.6]), np.roll(fixed, (3, -2), (0, 1)), fixed)
