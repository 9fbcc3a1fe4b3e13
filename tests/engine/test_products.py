"""Our own kernel for thin products and convolutions, and the products that share a pass."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from agreement import assert_same
from conftest import TINY, tuned
from numpy.lib.stride_tricks import sliding_window_view

import nd4jpy as nd
from nd4jpy import _kernels
from nd4jpy._executioner import counters
from nd4jpy._executioner.cpu.products import multiply
from nd4jpy.ops._custom.convolution import Convolution

both_widths = pytest.mark.parametrize("dtype", ["f4", "f8"])


def whole_numbers(dtype, *shape):
    """Their products and sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


@both_widths
@pytest.mark.parametrize("threads", [1, 3])
def test_the_kernel_fills_its_result_and_nothing_beside(dtype, threads):
    sizes = itertools.product([1, 5, 6, 7, 13, 49, 200], [1, 31, 33, 300, 2100], [1, 3, 8, 16, 17, 40, 64, 130, 300])
    with tuned(threads=threads, parallel_work=0):
        for turn, (rows, depth, columns) in enumerate(sizes):
            a, b = whole_numbers(dtype, rows, depth), whole_numbers(dtype, depth, columns)
            a = (a, np.asfortranarray(a), a[::-1, ::-1])[turn % 3]
            b = (b, b, b[::-1], np.asfortranarray(b), b[:, ::-1])[turn % 5]
            frame = np.full((rows + 2, columns + 40), 99, dtype)
            multiply(frame[1:-1, 20:-20], a, b)
            np.testing.assert_array_equal(frame, np.pad(a @ b, [(1, 1), (20, 20)], constant_values=99))


@both_widths
def test_the_kernel_keeps_special_values_in_their_places(dtype):
    for rows in (5, 60):
        a, b = whole_numbers(dtype, rows, 40), whole_numbers(dtype, 40, 37)
        a[1, 3], b[7, 36], b[39, 0] = np.nan, np.inf, -np.inf
        multiply(out := np.empty((rows, 37), dtype), a, b)
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(out, (a[:, :, None] * b).sum(1))


def test_a_deep_product_stays_accurate():
    a, b = np.full((4, 100_003), 0.1, "f4"), np.ones((100_003, 37), "f4")
    multiply(out := np.empty((4, 37), "f4"), a, b)
    np.testing.assert_allclose(out, 100_003 * float(a[0, 0]), rtol=4e-6)


def test_the_kernels_bits_do_not_depend_on_the_threads():
    rng, results = np.random.default_rng(0), set()
    a, b = rng.random((2, 250, 700), "f4"), rng.random((700, 333), "f4")
    for threads in (1, 2, 5):
        with tuned(threads=threads, parallel_work=0):
            multiply(many := np.empty((2, 250, 333), "f4"), a, b)
            multiply(few := np.empty((9, 333), "f4"), a[0, :9], b)
        results.add(many.tobytes() + few.tobytes())
    assert len(results) == 1
    np.testing.assert_allclose(many, a.astype("f8") @ b, rtol=2e-6)


@pytest.mark.parametrize("shapes", [[(2, 3), (2, 4), (5, 3)], [(3, 3), (2, 4), (4, 3)], [(2, 2, 3), (3, 2, 4), (4, 3)]])
def test_the_kernel_refuses_shapes_that_do_not_suit(shapes):
    with pytest.raises(ValueError, match="the factors"):
        multiply(*map(np.zeros, shapes))


PRODUCTS = {
    "few rows": ((16, 70), (70, 150), lambda a, b: a @ b, 1),
    "few rows in a batch": ((2, 7, 70), (70, 150), lambda a, b: np.matmul(a, b), 1),
    "transposed weights": ((9, 300), (50, 300), lambda a, b: a @ b.T, 0),
    "large transposed weights": ((7, 600), (500, 600), lambda a, b: a @ b.T, 1),
    "attention": ((2, 3, 60, 16), (2, 3, 60, 16), lambda a, b: a @ b.swapaxes(-1, -2), 1),
    "a batch that broadcasts": ((2, 1, 60, 16), (3, 16, 20), lambda a, b: a @ b, 1),
    "large": ((100, 70), (70, 150), lambda a, b: a @ b, 0),
    "one row": ((1, 70), (70, 150), lambda a, b: np.dot(a, b), 0),
}


@both_widths
@pytest.mark.parametrize(("left", "right", "function", "by_kernel"), PRODUCTS.values(), ids=PRODUCTS)
def test_thin_products_take_the_kernel(left, right, function, by_kernel, dtype, stats):
    a, b = whole_numbers(dtype, *left), whole_numbers(dtype, *right) + 1
    assert_same(nd.fuse(function)(a, b), function(a, b), exact=True)
    assert (stats.products, stats.fallbacks) == (by_kernel, 0)


@both_widths
@pytest.mark.parametrize("side", [3, 7, 14, 30])
@pytest.mark.parametrize(
    ("size", "stride", "dilation", "groups"), [(3, 1, 1, 1), (1, 2, 1, 2), (2, 1, 2, 3), (3, 2, 1, 1)]
)
def test_convolutions_take_the_kernel(side, size, stride, dilation, groups, dtype, stats):
    x, w = whole_numbers(dtype, 2, 36, side + 1, side), whole_numbers(dtype, 18, 36 // groups, size, size)
    op = Convolution(nd.array(x), nd.array(w), padding=[1] * 4, strides=[stride] * 2, dilations=[dilation] * 2,
                     groups=groups)  # fmt: skip
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), [(size - 1) * dilation + 1] * 2, (2, 3))
    windows = windows[:, :, ::stride, ::stride, ::dilation, ::dilation]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    expected = np.concatenate([np.einsum("nchwij,mcij->nmhw", *part) for part in parts], 1)
    np.testing.assert_array_equal(op.exec(), expected)
    assert stats.products == 1


@pytest.mark.parametrize("level", [level for level in _kernels.available_levels() if level != _kernels.level])
def test_the_other_simd_levels(level):
    tests = [__file__, os.path.join(os.path.dirname(__file__), "test_row_sums.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *tests, "-k", "not other_simd"]
    run = subprocess.run(command, env=os.environ | {"ND4JPY_SIMD": level}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


# Each with the orders of the matrix in which it shares a pass.
PAIRS = {
    "a gradient": (lambda a, x, y: a.T @ (a @ x - y), "C"),
    "the other way round": (lambda a, x, y: a @ (y @ a), "F"),
    "independent": (lambda a, x, y: (y @ a, a @ x), "CF"),
    "strided vectors": (lambda a, x, y: (np.dot(y[::-1], a), np.dot(a, x[::-1])), "CF"),
    "alone": (lambda a, x, y: a @ x, ""),
    "the same way twice": (lambda a, x, y: (a @ x, (x + 1) @ a.T), ""),
}


@both_widths
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("function", "orders"), PAIRS.values(), ids=PAIRS)
def test_a_pair_of_vector_products_reads_the_matrix_once(function, orders, order, dtype):
    arguments = whole_numbers(dtype, 90, 30).copy(order), whole_numbers(dtype, 30), whole_numbers(dtype, 90)
    with tuned(threads=3, **TINY | {"uncached_bytes": 1000, "max_row_size": 100, "wide_columns": 100}):
        assert_same(nd.fuse(function)(*arguments), function(*arguments), exact=True)
        report = nd.explain(function, *arguments)
    assert any("matmul" in each.ops for each in report.passes) != (order in orders)
    if order in orders:
        assert sum(each.bytes_read for each in report.passes) < 1.5 * arguments[0].nbytes


def test_a_write_between_a_pair_of_products_is_seen(stats):
    def function(a, x, y):
        first = a @ x
        a[3] = 7
        return first, y @ a

    def outcome(function):
        return function(whole_numbers("f8", 90, 30), whole_numbers("f8", 30), whole_numbers("f8", 90))

    with tuned(threads=3, **TINY, uncached_bytes=1000):
        assert_same(outcome(nd.fuse(function)), outcome(function), exact=True)
    assert stats.passes > 0 and stats.fallbacks == 0


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_thin_complex_products_run_in_the_pass(dtype, tiny_tiles):
    a, b = whole_numbers(dtype, 2, 2) + 1j, whole_numbers(dtype, 2, 100) - 2j
    assert_same(nd.fuse(np.matmul)(a, b), a @ b, exact=True)
    assert not any("matmul" in each.ops for each in nd.explain(np.matmul, a, b).passes)


def shortest_paths(a):
    for k in range(0, len(a), 7):
        a[:] = np.minimum(a, a[:, k, None] + a[k])
    return a


def eliminate(a):
    for k in (0, 5):
        a -= np.outer(a[:, k], a[k] % 2)
    return a


@pytest.mark.parametrize("function", [shortest_paths, eliminate])
@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_a_line_is_copied_and_not_the_array_that_overwrites_it(function, dtype, tiny_tiles):
    a = abs(whole_numbers(dtype, 40, 40))
    assert_same(nd.fuse(function)(a.copy()), function(a.copy()), exact=True)
    counters.reset()
    passes = nd.explain(function, a).passes
    steps = sum(each.ops.count("minimum") + each.ops.count("subtract") for each in passes)
    assert sum(each.bytes_written for each in passes) < 1.2 * steps * a.nbytes and counters.fallbacks == 0
