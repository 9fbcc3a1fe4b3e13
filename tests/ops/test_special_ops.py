"""Im2col, Col2Im, LegacyPooling2D and Histogram against their definitions, written as plain loops."""

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import ops

# kH, kW, sH, sW, pH, pW, dH, dW
WINDOWS = [(2, 2, 1, 1, 0, 0, 1, 1), (3, 2, 2, 3, 1, 1, 1, 1), (2, 3, 1, 2, 2, 1, 3, 2), (5, 6, 1, 1, 0, 0, 1, 1)]
POOLS = [(0, 0), (1, 0), (1, 1), (2, 2), (2, 3), (2, 1)]
IMAGES = np.random.default_rng(0).normal(size=(2, 3, 5, 6))
each_window = pytest.mark.parametrize("window", WINDOWS)


def unfolded(x, window, outside=0, size=None):
    kh, kw, sh, sw, ph, pw, dh, dw = window
    height, width = x.shape[2:]
    size = size or ((height + 2 * ph - (kh - 1) * dh - 1) // sh + 1, (width + 2 * pw - (kw - 1) * dw - 1) // sw + 1)
    z = np.full((*x.shape[:2], kh, kw, *size), outside, x.dtype)
    for i, j, r, q in np.ndindex(z.shape[2:]):
        row, column = r * sh - ph + i * dh, q * sw - pw + j * dw
        if 0 <= row < height and 0 <= column < width:
            z[:, :, i, j, r, q] = x[:, :, row, column]
    return z


def pooled(x, window, kind, extra):
    if kind == 0:
        return unfolded(x, window, -np.inf).max((2, 3))
    if kind == 1:
        return unfolded(x, window).sum((2, 3)) / unfolded(np.ones_like(x), window, extra).sum((2, 3))
    return (np.abs(unfolded(x, window)) ** extra).sum((2, 3)) ** (1 / extra)


@each_window
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i4", "u8"])
def test_im2col(window, dtype):
    x = np.abs(IMAGES * 50).astype(dtype)
    for view in (x, np.asfortranarray(x), x[:, ::-2], x[:0]):
        np.testing.assert_array_equal(
            ops.Im2col(view, extra_args=window).exec().numpy(), unfolded(view, window), strict=True
        )


def test_im2col_takes_its_size_from_z():
    z = nd.ones((2, 3, 2, 2, 7, 2))
    ops.Im2col(IMAGES, z=z, kH=2, kW=2).exec()
    np.testing.assert_array_equal(z.numpy(), unfolded(IMAGES, WINDOWS[0], size=(7, 2)))


@each_window
def test_col2im(window):
    sources = unfolded(np.arange(IMAGES.size).reshape(IMAGES.shape), window, IMAGES.size)
    columns = np.random.default_rng(1).normal(size=sources.shape)
    expected = np.bincount(sources.ravel(), columns.ravel(), IMAGES.size + 1)[:-1].reshape(IMAGES.shape)
    z = nd.ones(IMAGES.shape)
    ops.Col2Im(np.asfortranarray(columns), z=z, extra_args=[*window[2:6], 5, 6, *window[6:]]).exec()
    np.testing.assert_allclose(z.numpy(), expected, atol=1e-14)


@each_window
@pytest.mark.parametrize(("kind", "extra"), POOLS)
def test_pooling(window, kind, extra):
    with_nan = IMAGES.copy()
    with_nan[0, 0, 2, 3] = np.nan
    for x in (IMAGES, np.asfortranarray(IMAGES, np.float32), with_nan, IMAGES[:, :0]):
        z = ops.LegacyPooling2D(x, extra_args=[*window, 0, kind, extra]).exec().numpy()
        np.testing.assert_allclose(z, pooled(x, window, kind, extra), atol=50 * np.finfo(x.dtype).eps, strict=True)


@each_window
@pytest.mark.parametrize(("kind", "extra"), POOLS)
def test_pooling_gradients(window, kind, extra):
    direction = np.random.default_rng(2).normal(size=IMAGES.shape)
    sd = nd.SameDiff()
    op = ops.LegacyPooling2D(sd.placeholder("x"), extra_args=[*window, 0, kind, extra])
    op.diff([2 * op.z])[0].rename("grad")
    ahead, behind = ((pooled(IMAGES + step * direction, window, kind, extra) ** 2).sum() for step in (1e-6, -1e-6))
    assert (sd.output({"x": IMAGES}, ["grad"])["grad"] * direction).sum() == pytest.approx(
        (ahead - behind) / 2e-6, 1e-5
    )


def test_tied_maxima_share_the_gradient_and_padding_gets_none():
    op = ops.LegacyPooling2D(np.array([[[[0.0, 0.0], [-1.0, 0.0]]]]), kh=4, kw=4, ph=1, pw=1)
    assert op.diff([np.full((1, 1, 1, 1), 3.0)])[0].tolist() == [[[[1, 1], [0, 1]]]]


def test_pooling_in_place_and_its_names():
    x = nd.array(IMAGES)
    op = ops.LegacyPooling2D(x, z=x, kh=3, kw=3, ph=1, pw=1, type=1)
    np.testing.assert_allclose(op.exec().numpy(), pooled(IMAGES, (3, 3, 1, 1, 1, 1, 1, 1), 1, 0), atol=1e-14)
    assert (op.onnx_name, op.tensorflow_name) == ("AveragePool", "AvgPool")


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("x", "settings", "expected"),
    [
        ([-9, 0, 0.9, 1, 2.5, 3, 9, np.inf, -np.inf, np.nan], {"num_bins": 3, "min": 0, "max": 3}, [4, 1, 4]),
        ([1, 2, 3, 5, np.inf], {"num_bins": 2}, [2, 3]),
        ([1, 2, 2, 3], {"num_bins": 3, "min": 2, "max": 2}, [3, 0, 1]),
        ([-1, 1], {"num_bins": 3, "min": -1e308, "max": 1e308}, [0, 2, 0]),
        ([], {"num_bins": 2}, [0, 0]),
    ],
)
def test_histogram(x, settings, expected, dtype):
    z = ops.Histogram(np.array(x, dtype), **settings).exec().numpy()
    np.testing.assert_array_equal(z, np.array(expected, dtype), strict=True)


def test_histogram_clears_z_and_follows_strides():
    z, x = nd.ones(7), IMAGES[:, ::2].T
    ops.Histogram(x, z=z).exec()
    assert z.tolist() == np.histogram(x, 7)[0].tolist()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ops.Im2col(IMAGES[0], kh=2, kw=2), r"\[N, C, H, W\]"),
        (lambda: ops.Im2col(IMAGES, kh=2), "missing the extra arg 'kw'"),
        (lambda: ops.Im2col(IMAGES, kh=2, kw=2, sh=0), "stride"),
        (lambda: ops.Im2col(IMAGES, kh=2, kw=2.5), "whole number"),
        (lambda: ops.Im2col(IMAGES, kh=6, kw=2), "does not fit"),
        (lambda: ops.Im2col(IMAGES, kh=2, kw=2, n=3), "takes no n"),
        (lambda: ops.Col2Im(np.ones((1,) * 6), h=-1, w=2), "size -1"),
        (lambda: ops.LegacyPooling2D(IMAGES, kh=2, kw=2, type=3), "type 3"),
        (lambda: ops.LegacyPooling2D(IMAGES, kh=2, kw=2, type=2), "extra_param 0"),
        (lambda: ops.Histogram(IMAGES, num_bins=0), "at least one bin"),
        (lambda: ops.Histogram(IMAGES, num_bins=2, min=1, max=0), "min <= max"),
    ],
)
def test_bad_arguments(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
