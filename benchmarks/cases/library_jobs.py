"""Calls into scientific libraries, and small whole programs: the jobs that guide the work on `nd.fuse`."""

from typing import Any

import numpy as np

from .common import Array, Case

RADIUS: Array
SPEED: Array
ERROR: Array


def case_pvlib_plane_of_array() -> Case:
    """Solar: irradiance on a tilted panel for each minute of a year, by the Hay-Davies model."""
    from pvlib import irradiance

    def f(zenith: Array, azimuth: Array, dni: Array, ghi: Array, dhi: Array) -> dict[str, Array]:
        return dict(irradiance.get_total_irradiance(30, 180, zenith, azimuth, dni, ghi, dhi, 1361.0, model="haydavies"))

    rng, n = np.random.default_rng(1), 525_600
    zenith, dni, dhi = rng.uniform(5, 88, n), rng.uniform(0, 950, n), rng.uniform(20, 250, n)
    return f, (zenith, rng.uniform(60, 300, n), dni, dni * np.cos(np.radians(zenith)) + dhi, dhi)


def case_pvlib_clear_sky_series() -> Case:
    """Solar: air mass and Ineichen clear-sky irradiance from a time-indexed Series, as a DataFrame."""
    import pandas as pd
    from pvlib import atmosphere, clearsky

    def f(zenith: pd.Series, turbidity: pd.Series) -> pd.DataFrame:
        airmass = atmosphere.get_absolute_airmass(atmosphere.get_relative_airmass(zenith), 93_000.0)
        return clearsky.ineichen(zenith, airmass, turbidity, altitude=700)

    rng, times = np.random.default_rng(2), pd.date_range("2021-01-01", periods=1_000_000, freq="min")
    return f, (pd.Series(rng.uniform(0, 89, len(times)), times), pd.Series(rng.uniform(2, 5, len(times)), times))


def case_financial_loan_book() -> Case:
    """Finance: this month's instalment and its interest part for two million loans."""
    import numpy_financial as npf

    def f(rate: Array, month: Array, term: Array, principal: Array) -> tuple[Array, Array]:
        return npf.pmt(rate, term, principal), npf.ipmt(rate, month, term, principal)

    rng, n = np.random.default_rng(3), 2_000_000
    return f, (
        rng.uniform(0.01, 0.09, n) / 12,
        rng.integers(1, 120, n),
        rng.choice([120, 240, 360], n),
        rng.uniform(2e4, 8e5, n),
    )


def case_colour_difference() -> Case:
    """Colour: CIEDE2000 differences between measured and intended Lab values."""
    import colour

    rng = np.random.default_rng(4)
    intended = rng.uniform([5, -70, -70], [95, 70, 70], (300_000, 3))
    return colour.delta_E, (intended, intended + rng.normal(0, 2, intended.shape))


def case_pymap3d_look_angles() -> Case:
    """Geodesy: azimuth, elevation and range of aircraft positions from one radar."""
    import pymap3d

    rng, n = np.random.default_rng(5), 800_000
    return pymap3d.geodetic2aer, (
        rng.uniform(46, 50, n),
        rng.uniform(8, 14, n),
        rng.uniform(500, 12_000, n),
        48.1,
        11.3,
        560.0,
    )


def case_metpy_equivalent_potential_temperature() -> Case:
    """Weather: equivalent potential temperature on model levels, with units attached."""
    from metpy.calc import equivalent_potential_temperature
    from metpy.units import units

    def f(pressure: Any, temperature: Any, dewpoint: Any) -> Array:
        return equivalent_potential_temperature(pressure, temperature, dewpoint).m_as("K")

    rng, shape = np.random.default_rng(6), (20, 181, 360)
    pressure = np.linspace(1000, 400, 20)[:, None, None] + rng.normal(0, 3, shape)
    celsius = rng.normal(0, 4, shape) + (pressure - 750) / 12
    return f, (
        units.Quantity(pressure, "hPa"),
        units.Quantity(celsius, "degC"),
        units.Quantity(celsius - rng.uniform(0, 15, shape), "degC"),
    )


def case_astropy_galaxy_model() -> Case:
    """Astronomy: residuals of an image from a Sersic galaxy plus a Moffat star."""
    from astropy.modeling import models

    def f(image: Array, x: Array, y: Array) -> Array:
        scene = models.Sersic2D(3, 90, 2.5, 900, 880, 0.4, 0.7) + models.Moffat2D(40, 300, 850, 4, 2.5)
        return image - scene(x, y)

    y, x = np.mgrid[:1800, :1800] + 0.5
    return f, (np.random.default_rng(7).normal(1, 0.2, x.shape), x, y)


def case_scipy_normal_likelihood() -> Case:
    """Statistics: log-likelihood of observations that each have their own mean and error."""
    from scipy import stats

    def f(observed: Array, predicted: Array, error: Array) -> Any:
        return stats.norm.logpdf(observed, predicted, error).sum()

    rng, n = np.random.default_rng(8), 4_000_000
    return f, (rng.normal(size=n), rng.normal(0, 0.3, n), rng.uniform(0.5, 2, n))


def case_scipy_describe() -> Case:
    """Statistics: range, mean, variance, skewness and kurtosis of each sensor."""
    from scipy import stats

    def f(readings: Array) -> tuple[Array, ...]:
        summary = stats.describe(readings, axis=1)
        return *summary.minmax, summary.mean, summary.variance, summary.skewness, summary.kurtosis

    return f, (np.random.default_rng(9).gamma(3, 2, (200, 20_000)),)


def case_scipy_simpson() -> Case:
    """Spectroscopy: the area under each of many spectra, sampled at uneven wavelengths."""
    from scipy.integrate import simpson

    rng = np.random.default_rng(10)
    return simpson, (rng.random((3500, 2001)), np.cumsum(rng.uniform(0.1, 0.3, (3500, 2001)), axis=1))


def case_sklearn_naive_bayes() -> Case:
    """ML: class log-probabilities from a fitted Gaussian naive Bayes model."""
    from sklearn.naive_bayes import GaussianNB

    rng = np.random.default_rng(11)
    labels = rng.integers(0, 6, 100_000)
    features = rng.normal(size=(100_000, 30)) + 0.2 * labels[:, None]
    return GaussianNB().fit(features[:5000], labels[:5000]).predict_log_proba, (features,)


def case_skimage_lab_to_rgb() -> Case:
    """Image: raise the chroma of a Lab photo and convert it to sRGB."""
    from skimage.color import lab2lch, lab2rgb, lch2lab

    def f(lab: Array) -> Array:
        polar = lab2lch(lab)
        polar[..., 1] *= 1.2
        return lab2rgb(lch2lab(polar))

    return f, (np.random.default_rng(12).uniform([30, -25, -25], [85, 25, 25], (800, 1000, 3)),)


def case_skimage_total_variation() -> Case:
    """Image: fifteen rounds of Chambolle's total-variation denoising."""
    from skimage.restoration import denoise_tv_chambolle

    def f(image: Array) -> Array:
        return denoise_tv_chambolle(image, weight=0.15, eps=0, max_num_iter=15)

    rng = np.random.default_rng(13)
    return f, (np.kron(rng.random((14, 14)), np.ones((50, 50))) + rng.normal(0, 0.1, (700, 700)),)


def case_program_reaction_diffusion() -> Case:
    """A simulation class with its state in `self`: ten steps of the Gray-Scott equations."""

    class Reactor:
        def __init__(self, n: int, rng: np.random.Generator) -> None:
            self.u, self.v = 1 - 0.5 * rng.random((n, n)), 0.25 * rng.random((n, n))
            self.feed, self.kill = 0.037, 0.06

        @staticmethod
        def laplacian(a: Array) -> Array:
            return a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] - 4 * a[1:-1, 1:-1]

        def step(self) -> None:
            u, v = self.u[1:-1, 1:-1], self.v[1:-1, 1:-1]
            reacted = u * v * v
            u += 0.16 * self.laplacian(self.u) - reacted + self.feed * (1 - u)
            v += 0.08 * self.laplacian(self.v) + reacted - (self.feed + self.kill) * v

        def run(self, steps: int) -> tuple[Array, Array]:
            for _ in range(steps):
                self.step()
            return self.u, self.v

    return Reactor(800, np.random.default_rng(14)).run, (10,)


def case_program_rotation_curve_fit() -> Case:
    """A script with its data in module globals: chi-squared of a model over a few trial parameters."""
    global RADIUS, SPEED, ERROR
    rng, n = np.random.default_rng(15), 2_000_000
    RADIUS, ERROR = rng.uniform(0.2, 25, n), rng.uniform(5, 20, n)
    SPEED = 210 * np.sqrt(1 - 2 / RADIUS * np.arctan(RADIUS / 2)) + ERROR * rng.normal(size=n)

    def chi_squared(plateau: float, core: float) -> Any:
        model = plateau * np.sqrt(1 - core / RADIUS * np.arctan(RADIUS / core))
        return np.sum(((SPEED - model) / ERROR) ** 2)

    def main() -> Array:
        return np.array([[chi_squared(plateau, core) for core in (1.5, 2, 2.5)] for plateau in (200, 210)])

    return main, ()


def case_program_projectile_monte_carlo() -> Case:
    """A Monte Carlo that draws inside: where projectiles with uncertain launch and drag come down."""

    def f(shots: int, seed: int) -> dict[str, Any]:
        rng = np.random.default_rng(seed)
        speed, angle = rng.normal(60, 2, shots), np.radians(rng.uniform(35, 45, shots))
        drag = rng.uniform(0.05, 0.15, shots)
        up, along = speed * np.sin(angle), speed * np.cos(angle)
        flight = 2 * up / 9.81
        for _ in range(4):  # Newton's method on the height
            decay = np.exp(-drag * flight)
            height = (up + 9.81 / drag) * (1 - decay) / drag - 9.81 * flight / drag
            flight -= height / ((up + 9.81 / drag) * decay - 9.81 / drag)
        reach = along * (1 - np.exp(-drag * flight)) / drag
        return {"mean": reach.mean(), "spread": reach.std(), "hits": np.mean(np.abs(reach - 230) < 10)}

    return f, (800_000, 16)


def case_program_interference_grid() -> Case:
    """A grid built by linspace and meshgrid: the intensity of waves from a row of sources."""

    def f(n: int, wavelength: float, sources: list[float]) -> Array:
        x, y = np.meshgrid(np.linspace(-5, 5, n), np.linspace(0.5, 10, n))
        height = np.zeros((n, n))
        for position in sources:
            distance = np.sqrt((x - position) ** 2 + y**2)
            height += np.cos(2 * np.pi * distance / wavelength) / np.sqrt(distance)
        return height**2 / np.max(height**2)

    return f, (1000, 0.4, [-1.5, -0.5, 0.5, 1.5])


def case_program_trip_features() -> Case:
    """A function over DataFrame columns: distance, speed and a surcharge for each taxi trip."""
    import pandas as pd

    def f(trips: pd.DataFrame) -> pd.DataFrame:
        lat0, lat1 = np.radians(trips["lat0"]), np.radians(trips["lat1"])
        turn = np.radians(trips["lon1"] - trips["lon0"])
        chord = np.sin((lat1 - lat0) / 2) ** 2 + np.cos(lat0) * np.cos(lat1) * np.sin(turn / 2) ** 2
        km = 2 * 6371 * np.arcsin(np.sqrt(chord))
        speed = km / (trips["minutes"] / 60)
        return trips.assign(km=km, speed=speed, surcharge=np.where(speed < 12, 0.4 * trips["minutes"], 0.0))

    rng, n = np.random.default_rng(17), 1_000_000
    columns = {
        name: rng.normal(centre, 0.05, n)
        for name, centre in {"lat0": 40.7, "lon0": -74.0, "lat1": 40.7, "lon1": -74.0}.items()
    }
    return f, (pd.DataFrame(columns | {"minutes": rng.uniform(3, 60, n)}),)
