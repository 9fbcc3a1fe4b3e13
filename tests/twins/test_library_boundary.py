"""Where a fused function hands its arrays and scalars to other code, the outcome is the plain function's."""

import json
import sqlite3
import statistics
from contextlib import closing

import numpy as np
import pytest
from following import fused

from nd4jpy._executioner import counters


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def plain_and_fused(f, *arrays):
    """The arguments are pending when the fused function starts."""
    want = f(*(array.copy() for array in arrays))
    got = fused(lambda *arrays: f(*[array * 1 for array in arrays]), *arrays)
    assert counters.passes > 0
    return want, got


def test_library_fills_an_output_array():
    """remove_small_objects removes the same specks, which it finds by having SciPy fill an array of labels."""
    remove_small_objects = pytest.importorskip("skimage.morphology").remove_small_objects

    want, got = plain_and_fused(lambda image: remove_small_objects(image > 0, max_size=9), normal(400, 400))
    assert np.array_equal(got, want), f"{got.sum()} pixels are left, not {want.sum()}"


def test_library_asks_for_an_ndarray():
    """SciPy's iterative solvers take an argument as a dense matrix."""
    lsqr = pytest.importorskip("scipy.sparse.linalg").lsqr

    want, got = plain_and_fused(lambda table: lsqr(table, table[:, 0] + 1)[0], normal(30_000, 4))
    np.testing.assert_allclose(got, want, atol=1e-9)


def test_library_passes_an_array_to_compiled_code():
    """hough_line accepts a computed edge map, which it hands to its own extension module."""
    hough_line = pytest.importorskip("skimage.transform").hough_line

    want, got = plain_and_fused(lambda image: hough_line(image > 3)[0], normal(400, 400))
    assert np.array_equal(got, want)


def test_callback_result_reaches_compiled_code():
    """L-BFGS-B accepts a gradient that was computed from an argument."""
    minimize = pytest.importorskip("scipy.optimize").minimize

    def fit(table):
        def loss(weights):
            residual = table @ weights - 1
            return np.mean(residual**2), 2 * table.T @ residual / len(table)
        return minimize(loss, np.ones(4), jac=True, method="L-BFGS-B").x

    want, got = plain_and_fused(fit, normal(30_000, 4))
    np.testing.assert_allclose(got, want, atol=1e-6)


def test_library_sees_one_array_twice():
    """scikit-learn notices that both arguments are one array, so each point is exactly zero from itself."""
    pairwise_distances = pytest.importorskip("sklearn.metrics").pairwise_distances

    want, got = plain_and_fused(lambda points: pairwise_distances(points, points), normal(400, 300))
    assert np.array_equal(got.diagonal(), want.diagonal()), f"{np.count_nonzero(got.diagonal())} are not zero"


def test_pandas_is_given_a_mask():
    """A computed mask selects rows."""
    pd = pytest.importorskip("pandas")

    class Survey:
        def __init__(self, heights):
            self.tall = pd.DataFrame({"height": heights})[heights > 1]

    want, got = plain_and_fused(lambda heights: Survey(heights).tall, normal(120_000))
    pd.testing.assert_frame_equal(got, want)


def test_pandas_is_given_scalars():
    """Computed scalars make a Series of floats, not of objects."""
    pd = pytest.importorskip("pandas")

    class Summary:
        def __init__(self, values):
            self.ends = pd.Series({"low": values.min(), "high": values.max()})

    want, got = plain_and_fused(lambda values: Summary(values).ends, normal(120_000))
    assert got.dtype == want.dtype, f"{got.dtype}, not {want.dtype}"
    pd.testing.assert_series_equal(got, want)


def test_shuffle_in_a_constructor():
    """Shuffling keeps every row."""
    class Batches:
        def __init__(self, rows):
            self.rows = rows
            np.random.default_rng(1).shuffle(self.rows)

    want, got = plain_and_fused(lambda table: Batches(table * 2).rows, normal(3000, 40))
    assert np.array_equal(got, want), f"{len(np.unique(got, axis=0))} of {len(want)} rows are left"


def test_computed_integer_in_numpy_random():
    """A computed count is an integer to NumPy's generators."""
    want, got = plain_and_fused(lambda x: np.random.default_rng(1).permutation((x > 0).sum()), normal(120_000))
    assert np.array_equal(got, want)


def test_library_reads_the_type_of_a_scalar():
    """SciPy's exact factorial accepts a computed count."""
    factorial = pytest.importorskip("scipy.special").factorial

    want, got = plain_and_fused(lambda x: factorial((x > 3.5).sum(), exact=True), normal(120_000))
    assert got == want


def test_scalar_among_text():
    """A computed scalar can share an array with text."""
    want, got = plain_and_fused(lambda x: np.array(["peak", x.max()]), normal(120_000))
    assert got.dtype == want.dtype and np.array_equal(got, want)


def test_scalar_is_stored_as_a_number():
    """sqlite3 stores a computed float64 as a number, not silently as eight bytes."""
    def log_peak(x):
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("create table peaks (height real)")
            database.execute("insert into peaks values (?)", (x.max(),))
            return database.execute("select height from peaks").fetchall()

    want, got = plain_and_fused(log_peak, normal(120_000))
    assert got == want, f"{got}, not {want}"


def test_many_returned_objects_hold_real_arrays():
    """Each of thousands of returned regions gives a real ndarray, as the first does."""
    label = pytest.importorskip("skimage.measure").label
    regionprops = pytest.importorskip("skimage.measure").regionprops

    want, got = plain_and_fused(lambda image: regionprops(label(image > 1.8), image * 2), normal(400, 400))
    kinds = [{type(region.image_intensity) for region in regions} for regions in (got, want)]
    assert kinds[0] == kinds[1], kinds[0]


def test_scalars_in_the_standard_library():
    def summary(x):
        return json.dumps({"peak": x.max(), "middle": statistics.mean([x.min(), x.max()])})

    want, got = plain_and_fused(summary, normal(120_000))
    assert got == want


def test_compiled_callee_gets_an_ndarray():
    last = pytest.importorskip("numba").njit(lambda a: a[-1])
    want, got = plain_and_fused(lambda x: last(x * 2 + 1), normal(120_000))
    assert got == want


def test_numba_compiles_a_function_made_in_the_call():
    numba = pytest.importorskip("numba")
    want, got = plain_and_fused(lambda x: numba.njit(lambda a: a[-1] + 1)(x * 2), normal(120_000))
    assert got == want


def test_sparse_matrix_of_computed_arrays():
    sparse = pytest.importorskip("scipy.sparse")

    def product(x):
        places = np.arange(len(x))
        matrix = sparse.csr_array((x * 2, (places, places[::-1])))
        matrix.data += 1
        return matrix @ (x + 1)

    want, got = plain_and_fused(product, normal(120_000))
    assert np.array_equal(got, want)


def test_masked_and_record_arrays_of_computed_arrays():
    def wrap(x):
        masked, records = np.ma.array(x * 2, mask=x > 0), np.rec.fromarrays([x + 1, x > 0], names="a,b")
        return (masked + x * 3).filled(0), masked.max(), records.a * 2, records[3].a

    for want, got in zip(*plain_and_fused(wrap, normal(120_000)), strict=True):
        assert np.array_equal(got, want)


def test_files_hold_computed_values(tmp_path):
    def round_trip(x):
        np.save(tmp_path / "saved.npy", x * 2)
        mapped = np.load(tmp_path / "saved.npy", mmap_mode="r+")
        mapped += 1
        return np.load(tmp_path / "saved.npy")

    want, got = plain_and_fused(round_trip, normal(120_000))
    assert np.array_equal(got, want)
