"""Other libraries take an NDArray whose ops are still queued, and memory maps go through without a copy."""

import tracemalloc

import numpy as np
import pytest

import nd4jpy as nd

VALUES = np.random.default_rng(0).random((40, 4))


def both(function):
    """The function's result for a queued NDArray, and for the same values in an ndarray."""
    return function(nd.array(VALUES) * 2), function(VALUES * 2)


def test_matplotlib(engine):
    pytest.importorskip("matplotlib")
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def draw(x):
        canvas = FigureCanvasAgg(Figure(figsize=(4, 3), dpi=50))
        lines, points, image, bars = canvas.figure.subplots(2, 2).flat
        lines.plot(x[:, 0], x[:, 1:] + 1)
        lines.axhline(x.mean())
        points.scatter(x[:, 0], x[:, 1], c=x[:, 2] - 1)
        image.imshow(x.T)
        image.contour(x.T * 3)
        bars.hist(x[:, 0] * 2)
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    np.testing.assert_array_equal(*both(draw))


def test_scipy(engine):
    scipy = pytest.importorskip("scipy")
    for function in (
        scipy.special.gammaln,
        scipy.fft.rfft,
        scipy.stats.zscore,
        lambda x: scipy.linalg.solve(x[:4], x[4]),
        lambda x: scipy.ndimage.gaussian_filter(x, 1.5),
        lambda x: scipy.signal.convolve(x[:, 0], x[0]),
        lambda x: scipy.spatial.distance.cdist(x, x + 1),
        lambda x: scipy.sparse.csr_array(x) @ x[0],
        lambda x: scipy.interpolate.CubicSpline(np.sort(x[:, 0]), x[:, 1])(x[:, 2]),
        lambda x: scipy.optimize.least_squares(lambda w: x[:, :3] @ w - x[:, 3], x[0, :3]).x,
    ):
        np.testing.assert_allclose(*both(function), rtol=1e-6)


def test_scikit_learn(engine):
    pytest.importorskip("sklearn")
    from sklearn import cluster, linear_model, metrics, model_selection, pipeline, preprocessing, tree

    model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
    for function in (
        lambda x: model.fit(x, x[:, 0] > 1).predict_proba(x + 1),
        lambda x: model_selection.cross_val_score(tree.DecisionTreeRegressor(random_state=0), x, x[:, 0], cv=2),
        lambda x: model_selection.train_test_split(x, random_state=0)[0],
        lambda x: cluster.KMeans(2, random_state=0).fit_transform(x),
        lambda x: metrics.roc_auc_score(x[:, 0] > 1, x[:, 1]),
    ):
        np.testing.assert_allclose(*both(function))


def test_pytorch_shares_memory_through_dlpack(engine):
    torch = pytest.importorskip("torch")
    array = (nd.array(VALUES) * 2).T
    tensor = torch.from_dlpack(array)
    np.testing.assert_array_equal(tensor.numpy(), VALUES.T * 2)
    earlier = array + 1
    tensor.zero_()
    array += 3
    assert (tensor == 3).all()
    np.testing.assert_array_equal(earlier, VALUES.T * 2 + 1)
    np.testing.assert_array_equal(nd.asarray(np.from_dlpack(tensor)) * 2, np.full((4, 40), 6))


@pytest.fixture
def mapped(tmp_path):
    np.save(tmp_path / "values.npy", np.linspace(0, 1, 1_000_000))
    return np.load(tmp_path / "values.npy", mmap_mode="r")


@pytest.mark.parametrize("part", [np.s_[:], np.s_[5::2]])
def test_a_memory_map_is_read_in_place(mapped, stats, part):
    def energy(x):
        return np.sum(np.sin(x) * x)

    tracemalloc.start()
    try:
        result = nd.fuse(energy)(mapped[part])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result == pytest.approx(energy(mapped[part]), rel=1e-13)
    assert (stats.passes, stats.fallbacks) == (1, 0) and peak < mapped.nbytes / 10
    assert np.shares_memory(nd.asarray(mapped).numpy(), mapped)


def test_a_memory_map_is_written_in_place(mapped, stats, tmp_path):
    @nd.fuse
    def scale(x, out):
        out[:] = x * 2 + 1
        return out

    out = np.memmap(tmp_path / "out", np.float64, "w+", shape=mapped.shape)
    assert scale(mapped, out) is out
    assert (stats.passes, stats.buffers_allocated) == (1, 0)
    out.flush()
    np.testing.assert_array_equal(np.fromfile(tmp_path / "out"), mapped * 2 + 1)
    with pytest.raises(ValueError, match="read-only"):
        scale(out, mapped)


def test_a_memory_map_keeps_its_own_methods(stats, tmp_path):
    @nd.fuse
    def fill(out):
        out += 2
        out.flush()
        return np.fromfile(out.filename)

    stored = fill(np.memmap(tmp_path / "out", np.float64, "w+", shape=100))
    assert (stored == 2).all() and stats.passes == 1
