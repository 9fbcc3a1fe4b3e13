"""User cases from imaging, earth observation, audio and radio."""

import numpy as np

from .common import Array, Case, grid_shape


def case_vegetation_indices(n: int) -> Case:
    """Remote sensing: NDVI and EVI from uint16 bands, with clouds masked out."""

    def f(red: Array, nir: Array, blue: Array, quality: Array) -> tuple[Array, ...]:
        r = red.astype(np.float32) / 10000
        n = nir.astype(np.float32) / 10000
        b = blue.astype(np.float32) / 10000
        ndvi = (n - r) / (n + r + 1e-6)
        evi = np.clip(2.5 * (n - r) / (n + 6 * r - 7.5 * b + 1), -1, 1)
        bad = ((quality & 0b1000) != 0) | (red == 0)
        ndvi[bad] = np.nan
        evi[bad] = np.nan
        return ndvi, evi, np.nanmean(ndvi)

    rng = np.random.default_rng(3)
    height, width = shape = grid_shape(n * 3 // 5)
    quality = rng.integers(0, 8, shape, dtype=np.uint8)
    clouds = np.kron(rng.random((height // 50 + 1, width // 50 + 1)) < 0.2, np.ones((50, 50), bool))
    quality[clouds[:height, :width]] |= 8
    bands = [rng.integers(low, high, shape, dtype=np.uint16) for low, high in ((0, 2500), (1500, 6000), (100, 1000))]
    return f, (*bands, quality)


def case_photo_grade(n: int) -> Case:
    """Photography: undo sRGB gamma, balance, saturate and vignette a uint8 photo."""

    def f(img: Array, gains: Array, saturation: float) -> Array:
        x = img.astype(np.float32) / 255
        lin = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4) * gains
        luma = 0.2126 * lin[..., 0] + 0.7152 * lin[..., 1] + 0.0722 * lin[..., 2]
        lin = luma[..., None] + saturation * (lin - luma[..., None])
        h, w = luma.shape
        yy, xx = np.ogrid[:h, :w]
        lin *= (1 - 0.8 * ((yy / h - 0.5) ** 2 + (xx / w - 0.5) ** 2))[..., None]
        lin = np.clip(lin, 0, 1)
        out = np.where(lin <= 0.0031308, 12.92 * lin, 1.055 * lin ** (1 / 2.4) - 0.055)
        return (out * 255 + 0.5).astype(np.uint8)

    photo = np.random.default_rng(6).integers(0, 256, (*grid_shape(n * 2 // 3), 3), dtype=np.uint8)
    return f, (photo, np.array([1.08, 1.0, 0.91], np.float32), 1.2)


def case_hillshade(n: int) -> Case:
    """Mapping: shaded relief from an elevation model."""

    def f(elevation: Array, cell: float, azimuth: float, altitude: float) -> Array:
        dy, dx = np.gradient(elevation, cell)
        slope = np.arctan(np.hypot(dx, dy))
        aspect = np.arctan2(-dx, dy)
        zenith = np.radians(90 - altitude)
        light = np.cos(zenith) * np.cos(slope) + np.sin(zenith) * np.sin(slope) * np.cos(np.radians(azimuth) - aspect)
        return (255 * light.clip(0, 1)).astype(np.uint8)

    return f, (np.random.default_rng(30).normal(0, 0.4, grid_shape(n)).cumsum(0).cumsum(1), 30.0, 315.0, 45.0)


def case_feels_like(n: int) -> Case:
    """Weather: dew point and apparent temperature over a forecast grid."""

    def f(kelvin: Array, humidity: Array, u: Array, v: Array) -> tuple[Array, ...]:
        t = kelvin - 273.15
        vapour = humidity / 100 * 6.112 * np.exp(17.67 * t / (t + 243.5))
        gamma = np.log(vapour / 6.112)
        dew_point = 243.5 * gamma / (17.67 - gamma)
        wind = 3.6 * np.sqrt(u**2 + v**2)
        chill = 13.12 + 0.6215 * t + (0.3965 * t - 11.37) * wind**0.16
        humidex = t + 0.5555 * (vapour - 10)
        return dew_point, np.select([(t < 10) & (wind > 4.8), t > 20], [chill, humidex], t)

    rng = np.random.default_rng(31)
    ranges = ((245, 315), (5, 100), (-15, 15), (-15, 15))
    return f, tuple(rng.uniform(low, high, grid_shape(n // 2)).astype(np.float32) for low, high in ranges)


def case_track_summary(n: int) -> Case:
    """Navigation: distance, climb and moving speed along a logged track."""

    def f(east: Array, north: Array, height: Array, seconds: Array) -> tuple[Array, ...]:
        step = np.hypot(np.diff(east), np.diff(north))
        dt = np.diff(seconds)
        speed = step / dt
        moving = speed > 0.5
        climb = np.diff(height).clip(min=0).sum()
        return np.cumsum(step), climb, np.sum(step, where=moving) / np.sum(dt, where=moving), speed.max()

    rng = np.random.default_rng(32)
    return f, (*rng.normal(0, 1, (3, n // 2 + 8)).cumsum(axis=1), rng.uniform(0.8, 1.2, n // 2 + 8).cumsum())


def case_compress_audio(n: int) -> Case:
    """Audio: compress the dynamics of 16-bit stereo, and fade it in."""

    def f(pcm: Array, threshold_db: float, ratio: float, rate: int) -> Array:
        x = pcm.astype(np.float32) / 32768
        level_db = 20 * np.log10(np.abs(x).max(axis=1) + 1e-6)
        gain_db = np.minimum(0, (threshold_db - level_db) * (1 - 1 / ratio))
        y = np.tanh(1.5 * x * (10 ** (gain_db / 20))[:, np.newaxis])
        fade = min(rate, len(y))
        y[:fade] *= np.linspace(0, 1, fade, dtype=np.float32)[:, np.newaxis]
        return np.rint(y * 32767).astype(np.int16)

    pcm = np.random.default_rng(33).normal(0, 6000, (n // 2 + 1, 2)).clip(-32768, 32767).astype(np.int16)
    return f, (pcm, -18.0, 4.0, 44_100)


def case_fm_demodulate(n: int) -> Case:
    """Radio: shift complex samples, decimate by 8 and recover the audio."""

    def f(iq: Array, offset: float, rate: float) -> tuple[Array, ...]:
        t = np.arange(len(iq)) / rate
        shifted = (iq - iq.mean()) * np.exp(-2j * np.pi * offset * t)
        base = shifted.reshape(-1, 8).mean(axis=1)
        audio = np.angle(base[1:] * np.conj(base[:-1]))
        power_db = 10 * np.log10(np.mean(np.abs(base) ** 2))
        return audio / np.abs(audio).max(), power_db

    rng = np.random.default_rng(13)
    samples, rate = 8 * (n // 10 + 2), 2.4e6
    t = np.arange(samples) / rate
    iq = 0.5 * np.exp(1j * (2 * np.pi * 250e3 * t + 20 * np.sin(2 * np.pi * 1e3 * t)))
    iq += 0.02 * (rng.standard_normal(samples) + 1j * rng.standard_normal(samples))
    return f, (iq.astype(np.complex64), 250e3, rate)
