"""Jobs from other libraries and fields than `library_jobs`, which show whether its gains carry over.

They were chosen and sized in plain NumPy, before any was run fused. Do not change them to suit a result.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .common import Array, Case


def case_thermofeel_heat_stress() -> Case:
    """Public health: the universal thermal climate index on a global grid."""
    from thermofeel import calculate_utci

    def f(air: Array, wind: Array, radiant: Array, dewpoint: Array) -> Array:
        return calculate_utci(air, wind, radiant, td_k=dewpoint)

    rng, shape = np.random.default_rng(101), (361, 720)
    air = rng.uniform(260, 315, shape)
    return f, (air, rng.uniform(0.5, 15, shape), air + rng.uniform(-5, 30, shape), air - rng.uniform(1, 20, shape))


def case_ambiance_flight_conditions() -> Case:
    """Aeronautics: Mach number, dynamic pressure and Reynolds number along recorded flights."""
    from ambiance import Atmosphere

    def f(altitude: Array, speed: Array) -> tuple[Array, ...]:
        air = Atmosphere(altitude)
        return speed / air.speed_of_sound, 0.5 * air.density * speed**2, speed * 4.2 / air.kinematic_viscosity

    rng, n = np.random.default_rng(102), 200_000
    return f, (rng.uniform(0, 18_000, n), rng.uniform(70, 280, n))


def case_pyet_evapotranspiration() -> Case:
    """Agronomy: a year of FAO-56 reference evapotranspiration from gridded weather, in xarray DataArrays."""
    import pandas as pd
    import xarray as xr
    from pyet import pm_fao56

    def f(mean: Any, wind: Any, radiation: Any, highest: Any, lowest: Any, humidity: Any, elevation: Any) -> Any:
        return pm_fao56(mean, wind, rn=radiation, tmax=highest, tmin=lowest, rh=humidity, elevation=elevation)

    rng = np.random.default_rng(103)
    place = {"y": np.linspace(45, 50, 60), "x": np.linspace(5, 13, 80)}
    coords = {"time": pd.date_range("2022-01-01", periods=365), **place}

    def field(low: float, high: float) -> Any:
        return xr.DataArray(rng.uniform(low, high, (365, 60, 80)), coords)

    mean, elevation = field(2, 26), xr.DataArray(rng.uniform(100, 1800, (60, 80)), place)
    return f, (mean, field(0.5, 7), field(1, 18), mean + field(2, 7), mean - field(2, 7), field(30, 95), elevation)


def case_windpowerlib_turbine_output() -> Case:
    """Wind energy: a turbine's power from mast readings, in pandas Series."""
    import pandas as pd
    from windpowerlib import density, power_output, temperature, wind_speed

    speeds = np.arange(26.0)
    coefficients = 0.48 * np.exp(-(((speeds - 8) / 6) ** 2)) * (speeds >= 3)

    def f(weather: pd.DataFrame) -> pd.Series:
        wind = wind_speed.logarithmic_profile(weather["wind"], 10, 135, weather["roughness"])
        air = density.barometric(weather["pressure"], 0, 135, temperature.linear_gradient(weather["kelvin"], 2, 135))
        return power_output.power_coefficient_curve(wind, speeds, coefficients, 127, air)

    rng, n = np.random.default_rng(104), 2_000_000
    columns = {
        "wind": 6 * rng.weibull(2, n),
        "roughness": rng.uniform(0.05, 0.3, n),
        "pressure": rng.normal(100_500, 900, n),
        "kelvin": rng.normal(283, 8, n),
    }
    return f, (pd.DataFrame(columns, pd.date_range("2020-01-01", periods=n, freq="min")),)


def case_hydroeval_calibration_scores() -> Case:
    """Hydrology: Kling-Gupta and log Nash-Sutcliffe efficiency of many simulated river flows."""
    from hydroeval import evaluator, kge, nse

    def f(simulated: Array, observed: Array) -> tuple[Array, Array]:
        return evaluator(kge, simulated, observed), evaluator(nse, simulated, observed, transform="log")

    rng = np.random.default_rng(105)
    observed = rng.lognormal(2, 0.8, 3650)
    return f, (observed[:, None] * rng.lognormal(0, 0.3, (3650, 1000)), observed)


def case_pymoo_population_objectives() -> Case:
    """Evolutionary optimisation: the three objectives of DTLZ3 for a large population."""
    from pymoo.problems.many import DTLZ3

    return DTLZ3(n_var=30, n_obj=3).evaluate, (np.random.default_rng(106).random((120_000, 30)),)


def case_statsmodels_claim_deviance() -> Case:
    """Insurance: deviance, residuals and working weights of a Tweedie model of claims."""
    from statsmodels.genmod.families import Tweedie

    family = Tweedie(var_power=1.5)

    def f(claims: Array, predictor: Array) -> tuple[Any, ...]:
        expected = family.fitted(predictor)
        return family.deviance(claims, expected), family.resid_dev(claims, expected), family.weights(expected)

    rng, n = np.random.default_rng(107), 1_000_000
    return f, (rng.gamma(2, 400, n) * (rng.random(n) < 0.2), rng.normal(5, 0.5, n))


def case_trimesh_mass_properties() -> Case:
    """CAD: the area, volume, centre of mass and inertia of a finely meshed part."""
    from trimesh import creation, triangles

    def f(faces: Array) -> tuple[Any, ...]:
        solid = triangles.mass_properties(faces, density=2700.0)
        return triangles.area(faces).sum(), solid.volume, solid.center_mass, solid.inertia

    sphere = creation.icosphere(subdivisions=7)
    return f, (np.array(sphere.triangles) * [3.0, 2.0, 1.0] + [0.5, -0.25, 1.0],)


def case_magpylib_magnet_field() -> Case:
    """Magnetics: the field of a cuboid magnet at many sensor positions."""
    from magpylib.magnet import Cuboid

    magnet = Cuboid(dimension=(0.02, 0.01, 0.005), polarization=(0.1, 0.2, 1.2))
    return magnet.getB, (np.random.default_rng(109).uniform([-0.03, -0.03, 0.004], [0.03, 0.03, 0.03], (100_000, 3)),)


def case_findiff_vorticity() -> Case:
    """Fluid dynamics: the vorticity and divergence of a flow, by fourth-order finite differences."""
    from findiff import Diff

    def f(u: Array, v: Array, spacing: float) -> tuple[Array, Array]:
        d_dx, d_dy = Diff(0, spacing, acc=4), Diff(1, spacing, acc=4)
        return d_dx(v) - d_dy(u), d_dx(u) + d_dy(v)

    u, v = np.random.default_rng(110).normal(size=(2, 1200, 1200))
    return f, (u, v, 0.01)


def case_skfuzzy_site_suitability() -> Case:
    """Land planning: fuzzy memberships of each parcel's slope, distance and soil, combined into one score."""
    from skfuzzy import gaussmf, gbellmf, sigmf, zmf

    def f(slope: Array, distance: Array, acidity: Array, depth: Array) -> Array:
        access = np.fmin(zmf(slope, 5, 25), gbellmf(distance, 3, 2, 2))
        return np.fmin(access, gaussmf(acidity, 6.5, 0.8) * sigmf(depth, 40, 0.15))

    rng, n = np.random.default_rng(111), 1_500_000
    return f, (rng.gamma(2, 6, n), rng.uniform(0, 15, n), rng.normal(6.3, 1, n), rng.uniform(5, 120, n))


def case_mir_eval_melody_accuracy() -> Case:
    """Music analysis: the accuracy of a pitch tracker over a corpus of frames."""
    from mir_eval import melody

    def f(reference: Array, estimate: Array) -> dict[str, Any]:
        reference, is_sung = melody.freq_to_voicing(reference)
        estimate, is_heard = melody.freq_to_voicing(estimate)
        frames = is_sung, melody.hz2cents(reference), is_heard, melody.hz2cents(estimate)
        return {
            "pitch": melody.raw_pitch_accuracy(*frames),
            "chroma": melody.raw_chroma_accuracy(*frames),
            "overall": melody.overall_accuracy(*frames),
        }

    rng, n = np.random.default_rng(112), 1_000_000
    sung = rng.uniform(110, 880, n)
    return f, (sung * (rng.random(n) < 0.7), sung * rng.lognormal(0, 0.03, n) * (rng.random(n) < 0.75))


def case_matplotlib_hillshade() -> Case:
    """Cartography: shaded relief from an elevation model."""
    from matplotlib.colors import LightSource

    def f(elevation: Array, spacing: float) -> Array:
        return LightSource(azdeg=315, altdeg=45).hillshade(elevation, vert_exag=2, dx=spacing, dy=spacing)

    steps = np.random.default_rng(118).normal(0, 0.1, (1200, 1500))
    return f, (steps.cumsum(axis=0).cumsum(axis=1), 30.0)


def case_program_plasma_parameters() -> Case:
    """Plasma physics in astropy quantities: the characteristic scales of each cell of a simulation."""
    from astropy import units
    from astropy.constants import e, eps0, k_B, m_p, mu0

    def f(density: Any, temperature: Any, field: Any) -> dict[str, Any]:
        energy = k_B * temperature
        return {
            "Debye length": np.sqrt(eps0 * energy / (density * e.si**2)).to(units.m),
            "Alfven speed": (field / np.sqrt(mu0 * density * m_p)).to(units.km / units.s),
            "gyroradius": (np.sqrt(2 * m_p * energy) / (e.si * field)).to(units.km),
            "beta": (2 * mu0 * density * energy / field**2).decompose(),
        }

    rng, shape = np.random.default_rng(113), (128, 128, 128)
    density = rng.lognormal(1.6, 0.5, shape) / units.cm**3
    return f, (density, rng.lognormal(11.5, 0.4, shape) * units.K, rng.lognormal(1.7, 0.3, shape) * units.nT)


def case_program_pipe_losses() -> Case:
    """Process engineering in pint quantities: pressure drop and pumping power for many candidate pipes."""
    import pint

    units: Any = pint.get_application_registry()
    density, viscosity, roughness = units("998 kg/m**3"), units("1.0 mPa*s"), units("0.045 mm")

    def f(flow: Any, diameter: Any, length: Any) -> tuple[Any, Any]:
        speed = flow / (np.pi / 4 * diameter**2)
        reynolds = (density * speed * diameter / viscosity).to("")
        friction = 0.25 / np.log10((roughness / diameter).to("") / 3.7 + 5.74 / reynolds**0.9) ** 2
        drop = friction * length / diameter * density * speed**2 / 2
        return drop.to("kPa"), (drop * flow / 0.7).to("kW")

    rng, n = np.random.default_rng(114), 1_500_000
    ranges = {"L/s": (5, 80), "mm": (80, 400), "m": (20, 2000)}
    return f, tuple(units.Quantity(rng.uniform(*ends, n), unit) for unit, ends in ranges.items())


def case_program_expression_scores() -> Case:
    """Genomics in whole-DataFrame arithmetic: read counts with gaps, as standardised log transcripts per million."""
    import pandas as pd

    def f(counts: pd.DataFrame, kilobases: pd.Series) -> pd.DataFrame:
        rates = counts.div(kilobases, axis=0)
        logs = np.log2(rates / rates.sum() * 1e6 + 1)
        return ((logs - logs.mean()) / logs.std()).clip(-3, 3)

    rng, genes = np.random.default_rng(115), pd.Index([f"gene {number}" for number in range(20_000)])
    counts = rng.poisson(rng.lognormal(3, 1.5, (len(genes), 1)), (len(genes), 150)).astype(float)
    counts[rng.random(counts.shape) < 0.01] = np.nan
    table = pd.DataFrame(counts, genes, [f"sample {number}" for number in range(150)])
    return f, (table, pd.Series(rng.uniform(0.5, 12, len(genes)), genes))


def case_program_epidemic_ensemble() -> Case:
    """Epidemiology with dataclasses and operators: Runge-Kutta steps of an SEIR model for many parameter draws."""

    @dataclass(frozen=True)
    class State:
        susceptible: Array
        exposed: Array
        infectious: Array

        def __add__(self, other: "State") -> "State":
            return State(*(mine + theirs for mine, theirs in zip(self.parts, other.parts, strict=True)))

        def __rmul__(self, factor: float) -> "State":
            return State(*(factor * part for part in self.parts))

        @property
        def parts(self) -> tuple[Array, ...]:
            return self.susceptible, self.exposed, self.infectious

    def f(contact: Array, incubation: Array, recovery: Array, days: int) -> dict[str, Array]:
        def change(now: State) -> State:
            infected, onset = contact * now.susceptible * now.infectious, now.exposed / incubation
            return State(-infected, infected - onset, onset - now.infectious / recovery)

        count = len(contact)
        state, peak = State(np.full(count, 0.99), np.zeros(count), np.full(count, 0.01)), np.zeros(count)
        for _ in range(days):
            k1 = change(state)
            k2 = change(state + 0.5 * k1)
            k3 = change(state + 0.5 * k2)
            state = state + 1 / 6 * (k1 + 2 * k2 + 2 * k3 + change(state + k3))
            peak = np.maximum(peak, state.infectious)
        return {"attack rate": 1 - state.susceptible, "peak": peak}

    rng, n = np.random.default_rng(116), 200_000
    return f, (rng.uniform(0.3, 0.9, n), rng.uniform(2, 6, n), rng.uniform(4, 9, n), 8)


def case_program_modem_error_rate() -> Case:
    """Telecommunications, with a generator of blocks: the symbol error rate of 16-QAM over a fading channel."""

    def blocks(count: int, length: int, rng: np.random.Generator) -> Any:
        for _ in range(count):
            yield 2 * rng.integers(0, 4, length) - 3 + 1j * (2 * rng.integers(0, 4, length) - 3)

    def nearest_level(value: Array) -> Array:
        return np.clip(2 * np.floor(value / 2) + 1, -3, 3)

    def f(decibels: float, length: int, seed: int) -> float:
        rng, errors = np.random.default_rng(seed), 0
        deviation = np.sqrt(5 / 10 ** (decibels / 10))
        for sent in blocks(3, length, rng):
            fading = rng.rayleigh(np.sqrt(0.5), length) * np.exp(2j * np.pi * rng.random(length))
            received = fading * sent + deviation * (rng.standard_normal(length) + 1j * rng.standard_normal(length))
            equalised = received * fading.conj() / np.abs(fading) ** 2
            errors += np.count_nonzero(nearest_level(equalised.real) + 1j * nearest_level(equalised.imag) != sent)
        return errors / (3 * length)

    return f, (22.0, 300_000, 117)
