"""User cases from image processing, graphics and sound."""

import numpy as np

from .common import Array, Case, grid_shape


def _photo(n: int, seed: int, channels: int = 3) -> Array:
    return np.random.default_rng(seed).integers(0, 256, (*grid_shape(n // channels), channels), dtype=np.uint8)


def case_sobel_edges(n: int) -> Case:
    """Vision: edge strength and direction of a colour photo."""

    def f(img: Array, threshold: float) -> tuple[Array, ...]:
        p = np.pad(np.dot(img[..., :3], [0.299, 0.587, 0.114]), 1, mode="reflect")
        gx = (p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:]) - (p[:-2, :-2] + 2 * p[1:-1, :-2] + p[2:, :-2])
        gy = (p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:]) - (p[:-2, :-2] + 2 * p[:-2, 1:-1] + p[:-2, 2:])
        strength = np.sqrt(gx**2 + gy**2)
        return strength > threshold * strength.max(), np.arctan2(gy, gx)

    return f, (_photo(n, 70), 0.3)


def case_hue_saturation_value(n: int) -> Case:
    """Colour: RGB to HSV."""

    def f(img: Array) -> Array:
        rgb = img / 255.0
        r, g, b = rgb[..., 0], rgb[..., 1], rgb[..., 2]
        value = rgb.max(axis=-1)
        chroma = value - rgb.min(axis=-1) + 1e-12
        hue = np.select([value == r, value == g], [(g - b) / chroma, 2 + (b - r) / chroma], 4 + (r - g) / chroma)
        return np.dstack([hue / 6 % 1, np.where(value > 0, chroma / value, 0), value])

    return f, (_photo(n, 71),)


def case_alpha_composite(n: int) -> Case:
    """Graphics: lay a translucent picture over another, and apply a tone curve from a table."""

    def f(top: Array, bottom: Array, curve: Array) -> Array:
        alpha = top[..., 3:] / np.float32(255)
        blended = top[..., :3] * alpha + bottom * (1 - alpha)
        return curve[blended.round().astype(np.uint8)]

    top = _photo(n, 72, 4)
    return f, (top, top[::-1, :, 1:].copy(), (255 * np.linspace(0, 1, 256) ** 0.8).astype(np.uint8))


def case_normalise_for_a_network(n: int) -> Case:
    """Vision: halve a batch of photos, standardise each channel, and put the channels first."""

    def f(batch: Array, mean: Array, std: Array) -> Array:
        count, height, width, channels = batch.shape
        small = batch.reshape(count, height // 2, 2, width // 2, 2, channels).mean(axis=(2, 4), dtype=np.float32)
        return np.ascontiguousarray(((small / 255 - mean) / std).transpose(0, 3, 1, 2))

    batch = np.random.default_rng(73).integers(0, 256, (n // 49152 + 1, 128, 128, 3), dtype=np.uint8)
    return f, (batch, np.array([0.485, 0.456, 0.406], "f"), np.array([0.229, 0.224, 0.225], "f"))


def case_shade_triangles(n: int) -> Case:
    """Graphics: the normals, total area and diffuse lighting of a mesh."""

    def f(a: Array, b: Array, c: Array, light: Array) -> tuple[Array, ...]:
        normal = np.cross(b - a, c - a)
        length = np.linalg.norm(normal, axis=1, keepdims=True)
        normal /= length
        return normal, length.sum() / 2, np.clip(normal @ light, 0, 1) ** 2.2

    return f, (*np.random.default_rng(74).standard_normal((3, n // 6 + 1, 3)), np.array([0.6, 0.0, 0.8]))


def case_radial_mask(n: int) -> Case:
    """Optics: a ring-shaped filter with a spiral phase, built on a grid of coordinates."""

    def f(field: Array, radius: float, charge: int) -> tuple[Array, ...]:
        height, width = field.shape
        x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
        ring = np.exp(-((np.sqrt(x**2 + y**2) - radius) ** 2) / 0.02)
        shaped = field * ring * np.exp(1j * charge * np.arctan2(y, x))
        return shaped, np.sum(np.abs(shaped) ** 2)

    real, imaginary = np.random.default_rng(75).standard_normal((2, *grid_shape(n // 3)))
    return f, (real + 1j * imaginary, 0.5, 3)


def case_spectral_features(n: int) -> Case:
    """Audio: loudness, centroid, flatness and flux of each frame of a spectrogram."""

    def f(spectrum: Array, frequencies: Array) -> tuple[Array, ...]:
        size = np.abs(spectrum)
        power = spectrum.real**2 + spectrum.imag**2 + 1e-10
        centroid = (size * frequencies).sum(axis=1) / size.sum(axis=1)
        flatness = np.exp(np.log(power).mean(axis=1)) / power.mean(axis=1)
        flux = np.maximum(np.diff(size, axis=0, prepend=size[:1]), 0).sum(axis=1)
        return 10 * np.log10(power), centroid, flatness, flux

    real, imaginary = np.random.default_rng(76).standard_normal((2, n // 1026 + 2, 513), np.float32)
    return f, (real + 1j * imaginary, np.linspace(0, 8000, 513, dtype=np.float32))


def case_mu_law_speech(n: int) -> Case:
    """Telephony: emphasise and compand speech, and measure each frame."""

    def f(signal: Array, mu: int) -> tuple[Array, ...]:
        x = np.append(signal[0], signal[1:] - 0.97 * signal[:-1])
        x = x / np.max(np.abs(x))
        codes = ((np.sign(x) * np.log1p(mu * np.abs(x)) / np.log1p(mu) + 1) / 2 * mu + 0.5).astype(np.uint8)
        frames = x.reshape(-1, 400)
        crossings = np.mean(np.diff(np.signbit(frames), axis=1), axis=1)
        return codes, crossings, np.sqrt(np.mean((frames * np.hanning(400)) ** 2, axis=1))

    return f, (np.random.default_rng(77).standard_normal((n // 400 + 1) * 400), 255)
