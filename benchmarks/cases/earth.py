"""User cases from geodesy, geophysics and astronomy."""

import numpy as np

from .common import Array, Case, grid_shape


def case_web_mercator_tiles(n: int) -> Case:
    """Mapping: the map tile under each position, and the ground that one of its pixels covers."""

    def f(lon: Array, lat: Array, zoom: int) -> tuple[Array, ...]:
        phi = np.deg2rad(np.clip(lat, -85.05, 85.05))
        x = (lon + 180) % 360 / 360 * 2**zoom
        y = (1 - np.arcsinh(np.tan(phi)) / np.pi) / 2 * 2**zoom
        return np.floor(x).astype(int), np.floor(y).astype(int), 156543.03 * np.cos(phi) / 2**zoom

    rng = np.random.default_rng(50)
    return f, (rng.uniform(-200, 200, n // 2 + 1), rng.uniform(-89, 89, n // 2 + 1), 12)


def case_earth_centred_coordinates(n: int) -> Case:
    """Geodesy: positions on the ellipsoid as (n, 3) Cartesian points, with their range from a station."""

    def f(lat: Array, lon: Array, height: Array, station: Array) -> tuple[Array, ...]:
        phi, lam = np.radians(lat), np.radians(lon)
        e2 = 6.69437999014e-3
        radius = 6378137.0 / np.sqrt(1 - e2 * np.sin(phi) ** 2)
        across = (radius + height) * np.cos(phi)
        up = (radius * (1 - e2) + height) * np.sin(phi)
        xyz = np.column_stack([across * np.cos(lam), across * np.sin(lam), up])
        return xyz, np.linalg.norm(xyz - station, axis=1)

    rng = np.random.default_rng(51)
    count = n // 3 + 1
    position = rng.uniform(-90, 90, count), rng.uniform(-180, 180, count), rng.uniform(0, 9000, count)
    return f, (*position, np.array([4.0e6, 3.0e5, 4.9e6]))


def case_solar_irradiance(n: int) -> Case:
    """Energy: clear-sky sunlight at many sites through a year, and each site's yield."""

    def f(latitude: Array, hours: Array) -> tuple[Array, ...]:
        declination = np.radians(23.45) * np.sin(2 * np.pi * (284 + hours // 24) / 365)
        hour_angle = np.radians(15 * (hours % 24 - 12))
        phi = np.radians(latitude)[:, None]
        cos_zenith = np.sin(phi) * np.sin(declination) + np.cos(phi) * np.cos(declination) * np.cos(hour_angle)
        zenith = np.degrees(np.arccos(np.clip(cos_zenith, -1, 1)))
        air_mass = 1 / (cos_zenith + 0.50572 * (96.08 - zenith) ** -1.6364)
        power = np.nan_to_num(1353 * 0.7 ** (air_mass**0.678) * cos_zenith) * (zenith < 90)
        return np.trapezoid(power, hours, axis=1), power.max(axis=1)

    return f, (np.random.default_rng(52).uniform(-60, 60, n // 8760 + 1), np.arange(8760.0))


def case_kepler_orbits(n: int) -> Case:
    """Astronomy: Newton's method on Kepler's equation, then each body's true anomaly."""

    def f(mean_anomaly: Array, e: Array) -> tuple[Array, ...]:
        anomaly = mean_anomaly.copy()
        for _ in range(4):
            anomaly -= (anomaly - e * np.sin(anomaly) - mean_anomaly) / (1 - e * np.cos(anomaly))
        solved = np.allclose(anomaly - e * np.sin(anomaly), mean_anomaly, atol=1e-6)
        return 2 * np.arctan(np.sqrt((1 + e) / (1 - e)) * np.tan(anomaly / 2)), solved

    rng = np.random.default_rng(53)
    return f, (rng.uniform(-3, 3, n // 3 + 1), rng.uniform(0, 0.5, n // 3 + 1))


def case_stack_exposures(n: int) -> Case:
    """Astronomy: calibrate a stack of exposures, and average it without its outliers."""

    def f(frames: Array, dark: Array, flat: Array) -> tuple[Array, ...]:
        calibrated = (frames - dark) / (flat / flat.mean())
        deviation = np.abs(calibrated - calibrated.mean(axis=0))
        calibrated[deviation > 2 * calibrated.std(axis=0)] = np.nan
        image = np.nanmean(calibrated, axis=0)
        return np.arcsinh((image - np.nanmin(image)) / 10), np.nanmax(calibrated, axis=0)

    rng = np.random.default_rng(54)
    shape = grid_shape(n // 12)
    dark, flat = rng.normal(100, 3, shape).astype(np.float32), rng.uniform(0.9, 1.1, shape).astype(np.float32)
    return f, (rng.poisson(900, (12, *shape)).astype(np.uint16), dark, flat)


def case_ocean_density(n: int) -> Case:
    """Oceanography: density, and the stability of the water column, on a grid with land in it."""

    def f(temperature: Array, salinity: Array, depth: Array) -> tuple[Array, ...]:
        pure = np.polyval([6.536e-9, -1.120e-6, 1.002e-4, -9.095e-3, 6.794e-2, 999.8426], temperature)
        density = pure + salinity * (0.8245 - 4.09e-3 * temperature) - 5.7e-3 * salinity**1.5
        buoyancy = 9.81 / density * np.gradient(density, depth, axis=0)
        return np.nanmean(density, axis=(1, 2)), np.sqrt(np.fmax(buoyancy, 0))

    rng = np.random.default_rng(55)
    shape = (30, *grid_shape(n // 60))
    temperature = rng.uniform(2, 25, shape)
    temperature[:, rng.random(shape[1:]) < 0.3] = np.nan
    return f, (temperature, rng.uniform(33, 37, shape), np.geomspace(5, 4000, 30))


def case_wind_statistics(n: int) -> Case:
    """Weather: wind direction, gusts and turbine output from its components."""

    def f(u: Array, v: Array) -> tuple[Array, ...]:
        speed = np.hypot(u, v)
        direction = np.mod(270 - np.rad2deg(np.arctan2(v, u)), 360)
        power = np.zeros(speed.shape)
        ramp = (speed >= 3) & (speed < 12)
        power[ramp] = 2000 * (speed[ramp] ** 3 - 27) / (12**3 - 27)
        power[(speed >= 12) & (speed < 25)] = 2000
        return direction, power, speed[speed > 15].mean(), np.ptp(speed)

    return f, tuple(np.random.default_rng(56).normal(2, 6, (2, n // 2 + 100)))
