import json
from pathlib import Path

import numpy as np
import pytest
from fresh_python import python

import nd4jpy as nd

da = pytest.importorskip("dask.array")

VALUES = np.random.default_rng(0).standard_normal((120, 90))
BLOCKS = 12


@pytest.fixture
def blocks(tiny_tiles):
    return da.from_array(VALUES, chunks=(30, 30))


def softplus(x, sharpness=1.0):
    return np.log1p(np.exp(sharpness * x)) / sharpness


def test_map_blocks(blocks, stats):
    job = da.map_blocks(nd.fuse(softplus), blocks, sharpness=2.0)
    assert job.name.startswith("softplus-") and job.dtype == np.float64 and type(job._meta) is np.ndarray
    stats.reset()
    np.testing.assert_allclose(job.compute(), softplus(VALUES, 2.0), rtol=1e-14)
    assert (stats.passes, stats.fallbacks) == (BLOCKS, 0)


def test_a_fused_library_call_in_dasks_threads(blocks, stats):
    softmax = pytest.importorskip("scipy.special").softmax
    job = blocks.rechunk((30, -1)).map_blocks(nd.fuse(softmax), axis=1, dtype=float)
    stats.reset()
    np.testing.assert_allclose(job.compute(scheduler="threads"), softmax(VALUES, axis=1), rtol=1e-14)
    assert stats.passes >= 4


def test_dask_sees_the_signature(blocks):
    def shifted(x, block_id=None):
        return x + block_id[0]

    expected = VALUES + np.repeat(np.arange(4), 30)[:, None]
    np.testing.assert_array_equal(blocks.map_blocks(nd.fuse(shifted), dtype=float).compute(), expected)


def test_map_overlap(blocks, stats):
    def laplacian(u):
        return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]

    job = blocks.map_overlap(nd.fuse(laplacian), depth=1, boundary="nearest", trim=False, chunks=blocks.chunks)
    stats.reset()
    np.testing.assert_array_equal(job.compute(), laplacian(np.pad(VALUES, 1, "edge")))
    assert stats.passes == BLOCKS


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_tree_reduction(blocks, stats, axis):
    squares = nd.fuse(lambda x, axis, keepdims: (x * x).sum(axis, keepdims=keepdims))
    root = nd.fuse(lambda x, axis, keepdims: np.sqrt(x.sum(axis, keepdims=keepdims)))
    job = da.reduction(blocks, squares, root, axis, combine=nd.fuse(np.sum), dtype=float, split_every=2)
    stats.reset()
    np.testing.assert_allclose(job.compute(), np.linalg.norm(VALUES, axis=axis), rtol=1e-14)
    assert stats.passes > BLOCKS


@pytest.mark.parametrize("chunks", [None, {"time": 30}])
def test_xarray_apply_ufunc(stats, chunks):
    xr = pytest.importorskip("xarray")

    def standardise(x):
        return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)

    field = xr.DataArray(VALUES, dims=["time", "place"], coords={"time": np.arange(120) * 0.5})
    options = {"input_core_dims": [["place"]], "output_core_dims": [["place"]], "dask": "parallelized"}
    result = xr.apply_ufunc(nd.fuse(standardise), field.chunk(chunks) if chunks else field, **options).compute()
    xr.testing.assert_allclose(result, xr.apply_ufunc(standardise, field, **options))
    assert type(result.data) is np.ndarray and stats.passes


def test_a_dask_array_in_a_fused_function_stays_lazy(blocks):
    result = nd.fuse(lambda lazy, eager: np.maximum(eager * 2, lazy) + eager.max())(blocks, VALUES)
    assert isinstance(result, da.Array)
    np.testing.assert_array_equal(result.compute(), np.maximum(VALUES * 2, VALUES) + VALUES.max())


def test_an_ndarray_as_the_source(engine):
    total = (da.from_array(nd.array(VALUES) * 2, chunks=50) + 1).sum(0)
    np.testing.assert_allclose(total.compute(), (VALUES * 2 + 1).sum(0))


def test_a_cluster_of_processes_that_loses_a_worker(tmp_path):
    pytest.importorskip("distributed")
    report = json.loads(python(Path(__file__).with_name("cluster_job.py"), tmp_path))
    assert report["killed"] in report["workers"] and len(report["workers"]) == 2
    assert report["error"] < 1e-13
    assert report["passes"] > 0 and report["library call"]
    assert report["worker threads"] == [1, 1]
    assert report["client threads"] == report["usable cores"]
