"""Convolution and pooling against loops over their windows."""

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy.ops._custom import convolution
from nd4jpy.ops._custom.convolution import Convolution
from nd4jpy.ops._custom.pooling import AveragePool, LpPool, MaxPool, MaxPoolIndices

pytestmark = pytest.mark.usefixtures("engine")


def run(cls, *inputs, **settings):
    return cls(*inputs, **settings).exec().numpy()


def random_geometry(rng):
    rank = int(rng.integers(1, 4))
    kernel, strides, dilations = (rng.integers(1, top, rank).tolist() for top in (4, 4, 3))
    lengths = [int(rng.integers(5, 9)) for _ in range(rank)]
    padding = [int(rng.integers(size)) for size in kernel * 2]
    return lengths, kernel, {"strides": strides, "dilations": dilations, "padding": padding}


def windows(lengths, kernel, strides, dilations, padding, ceil_mode=False):
    """The output's shape, and for each position its (tap, pixel) pairs and how many taps lie within the padding."""
    lengths, before, after = np.array(lengths), *np.reshape(padding, (2, -1))
    steps = (lengths + before + after - (np.array(kernel) - 1) * dilations - 1) / strides
    shape = (np.ceil(steps) if ceil_mode else np.floor(steps)).astype(int) + 1
    shape -= ceil_mode & ((shape - 1) * strides >= lengths + before)
    found = {}
    for at in np.ndindex(*shape):
        taps = [(tap, np.multiply(at, strides) + np.multiply(tap, dilations) - before) for tap in np.ndindex(*kernel)]
        inside = [(tap, tuple(pixel)) for tap, pixel in taps if (pixel >= 0).all() and (pixel < lengths).all()]
        found[at] = inside, sum((pixel < lengths + after).all() for _, pixel in taps)
    return tuple(shape), found


def laid_out(values, order):
    """The same array, with its axes in the given order in memory."""
    return np.ascontiguousarray(values.transpose(order)).transpose(np.argsort(order))


@pytest.mark.parametrize("seed", range(24))
def test_convolution_and_its_gradients(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(convolution, "BLOCK_BYTES", int(rng.choice([1, 2000, 20000, 1 << 20])))
    lengths, kernel, geometry = random_geometry(rng)
    groups, inputs, outputs = [(1, 3, 2), (2, 2, 3), (3, 1, 1), (2, 1, 2), (1, 2, 1), (1, 1, 4)][seed % 6]
    x, w = rng.normal(size=(3, groups * inputs, *lengths)), rng.normal(size=(groups * outputs, inputs, *kernel))
    shape, found = windows(lengths, kernel, **geometry)
    seeds = rng.normal(size=(3, len(w), *shape))
    z, of_x, of_w = np.zeros_like(seeds), np.zeros_like(x), np.zeros_like(w)
    for m in range(len(w)):
        channels = slice(m // outputs * inputs, (m // outputs + 1) * inputs)
        for at, (inside, _) in found.items():
            for tap, pixel in inside:
                z[:, m, *at] += x[:, channels, *pixel] @ w[m, :, *tap]
                of_x[:, channels, *pixel] += np.outer(seeds[:, m, *at], w[m, :, *tap])
                of_w[m, :, *tap] += seeds[:, m, *at] @ x[:, channels, *pixel]
    spatial = range(2, x.ndim)
    for operands in [(x, w), (laid_out(x, (0, *spatial, 1)), laid_out(w, (*spatial, 1, 0)))]:
        op = Convolution(*operands, groups=groups, **geometry)
        np.testing.assert_allclose(op.exec().numpy(), z, atol=1e-12)
        for gradient, expected in zip(op.diff([seeds]), (of_x, of_w), strict=True):
            np.testing.assert_allclose(gradient.numpy(), expected, atol=1e-11)


@pytest.mark.parametrize("seed", range(16))
def test_pools(seed):
    rng = np.random.default_rng(seed)
    lengths, kernel, geometry = random_geometry(rng)
    geometry |= {"kernel": kernel, "ceil_mode": seed % 2 == 1}
    x = rng.integers(-3, 3, size=(2, 3, *lengths)).astype(float)  # many ties
    x = laid_out(x, (0, *range(2, x.ndim), 1)) if seed % 4 > 1 else x
    numbers = np.arange(x.size).reshape(x.shape)
    shape, found = windows(lengths, **geometry)
    largest, places, mean, padded_mean, norm = (np.zeros((2, 3, *shape)) for _ in range(5))
    for at, (inside, count) in found.items():
        pixels, names = (np.stack([source[:, :, *pixel] for _, pixel in inside]) for source in (x, numbers))
        largest[:, :, *at], mean[:, :, *at] = pixels.max(0), pixels.mean(0)
        padded_mean[:, :, *at], norm[:, :, *at] = pixels.sum(0) / count, np.linalg.norm(pixels, 3, axis=0)
        places[:, :, *at] = np.take_along_axis(names, pixels.argmax(0)[None], 0)[0]
    np.testing.assert_array_equal(run(MaxPool, x, **geometry), largest, strict=True)
    np.testing.assert_array_equal(run(MaxPoolIndices, x, **geometry), places.astype(np.int64), strict=True)
    np.testing.assert_allclose(run(AveragePool, x, **geometry), mean, strict=True)
    np.testing.assert_allclose(run(AveragePool, x, count_include_pad=True, **geometry), padded_mean, strict=True)
    np.testing.assert_allclose(run(LpPool, x, p=3, **geometry), norm, strict=True)


@pytest.mark.parametrize(("padding", "expected"), [("same_upper", [21, 43, 5]), ("same_lower", [10, 32, 54])])
def test_same_padding_is_resolved_when_the_graph_runs(padding, expected):
    sd = nd.SameDiff()
    x = sd.placeholder("x", (None, 1, None))
    z = Convolution(x, np.array([[[1.0, 10.0]]]), strides=[2], padding=padding).z
    assert z.shape == (None, 1, None)
    assert z.eval({"x": [[[1, 2, 3, 4, 5]]]}).tolist() == [[expected]]
    assert z.eval({"x": [[[1, 2, 3, 4]]]}).tolist() == [[[21, 43]]]


def test_padding_never_wins_a_tie():
    x = np.zeros((1, 1, 2, 2), np.uint8)
    geometry = {"kernel": [2, 2], "padding": [1, 1, 0, 0]}
    np.testing.assert_array_equal(run(MaxPool, x, **geometry), x, strict=True)
    assert run(MaxPoolIndices, x, **geometry).tolist() == [[[[0, 0], [0, 0]]]]


def test_indices_in_column_major_order_and_of_nan():
    x = np.array([[[[1, 9, 2], [3, 4, np.nan]]]])
    np.testing.assert_array_equal(run(MaxPool, x, kernel=[2, 2]), [[[[9, np.nan]]]])
    assert run(MaxPoolIndices, x, kernel=[2, 2]).tolist() == [[[[1, 5]]]]
    assert run(MaxPoolIndices, x, kernel=[2, 2], column_major=True).tolist() == [[[[2, 5]]]]


def test_wide_windows_and_float16_sums():
    x = np.full((1, 2, 40, 80), 60000, np.float16)
    np.testing.assert_array_equal(run(AveragePool, x, kernel=[40, 40], strides=[1, 40]), x[:, :, :1, :2], strict=True)


def test_empty_batches_and_channels():
    assert run(Convolution, np.ones((0, 2, 4)), np.ones((3, 2, 2))).shape == (0, 3, 3)
    assert run(Convolution, np.ones((1, 0, 3)), np.ones((1, 0, 2))).tolist() == [[[0, 0]]]
    assert run(MaxPool, np.ones((0, 2, 4)), kernel=[2]).shape == (0, 2, 3)


def test_a_depthwise_convolution_fuses_with_what_follows(stats):
    x, w = nd.array(np.ones((1, 4, 9, 9))), nd.array(np.ones((4, 1, 2, 2)))
    stats.reset()
    assert nd.relu(Convolution(x, w, groups=4).exec() - 1).numpy().min() == 3
    assert (stats.passes, stats.fallbacks) == (1, 0)


@pytest.mark.parametrize(
    ("w", "settings", "message"),
    [
        ((2, 3, 2), {}, r"images \(1, 4, 5\) with weights \(2, 3, 2\)"),
        ((3, 2, 2), {"groups": 2}, "in 2 group"),
        ((2, 4, 2, 2), {}, "over 2 spatial axes"),
        ((2, 4, 3), {"dilations": [3]}, "covers 7 pixels, but its axis has only 5"),
        ((2, 4, 3), {"strides": [0]}, "strides of convolution must be from 1"),
        ((2, 4, 3), {"padding": [1]}, r"padding \[1\]"),
        ((2, 4, 3), {"padding": "full"}, "not 'full'"),
    ],
)
def test_bad_geometry_is_named(w, settings, message):
    with pytest.raises(ValueError, match=message):
        Convolution(np.ones((1, 4, 5)), np.ones(w), **settings)


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [([1, 3, 3, 2], [0, 2, 1, 0]), ([1, np.nan, np.nan, 5], [0, 2, 1, 0]), ([-np.inf] * 4, [1, 1, 1, 0])],
)
def test_the_first_of_tied_pixels_gets_a_maximum_s_gradient(pixels, expected):
    found = nd.grad(lambda x: MaxPool(x, kernel=[2]).z.sum())(np.array([[pixels]], float))
    np.testing.assert_array_equal(found, [[expected]])
