"""NumPy functions that are not ufuncs: their values, dtypes, layouts and errors, and that they fuse."""

import numpy as np
import pytest
from calls import FLOATS, cases, check

import nd4jpy as nd

pytestmark = pytest.mark.usefixtures("tiny_tiles")
BLOCK = (5, 7, 3)


@cases(
    lambda a, b: np.concatenate([a, b * 2, a[:1]]),
    lambda a, b: np.concatenate((a[:, :0], a, b.astype(np.int8)), axis=-2),
    lambda a: np.concatenate([a, np.ones(BLOCK, np.float32, order="F")], 2),
    lambda a, b: np.concatenate([a, b[0]], axis=None),
    lambda a, b: np.concatenate([a, b], dtype=np.complex128),
    lambda a, b: np.stack([a, b + 1]),
    lambda a, b: np.stack((a, b, a), axis=-1),
    lambda a: np.stack([a.max(), a.min()]),
    lambda a, b: (np.vstack([a, b]), np.hstack([a, b]), np.dstack([a, b])),
    lambda a, b: (np.vstack([a[0, 0], b[1, 1]]), np.hstack([a[0, 0], 1, [2, 3]]), np.dstack([a[0], b[0]])),
    lambda a, b: np.column_stack([a[:, 0, 0], b[:, 1]]),
    lambda a, b: (np.append(a, b[0]), np.append(a, b, axis=1), np.append(0.5, a)),
    lambda a: (np.insert(a[0, :, 0], 0, 0), np.insert(a[0, :, 0], -2, [1, 2.5])),
    lambda a: (np.repeat(a, 2), a.repeat(3, axis=1), np.repeat(a, 1, -1)),
    lambda a: (np.tile(a, 2), np.tile(a, (2, 1, 1, 3)), np.tile(a[0, 0], [4, 1])),
    lambda a: (*np.meshgrid(a[0, 0], a[0, :, 0]), *np.meshgrid(a[0, 0], a[0, :, 0], a[:, 0, 0], indexing="ij")),
    lambda a: (np.pad(a, 1), np.pad(a * 2, (0, 2), constant_values=2.5)),
    lambda a: np.pad(a, ((2, 1), (0, 0), (4, 3)), mode="edge"),
    lambda a: np.pad(a, ((4, 1), (0, 6), (2, 2)), mode="wrap"),
    lambda a: np.pad(a, ((4, 1), (0, 6), (2, 2)), mode="reflect"),
    lambda a: np.pad(a, ((4, 0), (0, 6), (0, 2)), "symmetric"),
    lambda a: (np.roll(a, 1), np.roll(a, -9, 1), np.roll(a, (2, 1, 1), (0, -1, 0)), np.roll(a, 3, (0, 2))),
    lambda a: (np.roll(a, 0, 0), np.roll(a, (1, 2), 1)),
    lambda a: (np.diff(a), np.diff(a * 2, 2, 0)),
    lambda a, b: (np.diff(a, axis=1, prepend=0), np.diff(a, prepend=b[..., :1], append=b), np.ediff1d(a)),
    lambda a: np.gradient(a),
    lambda a: np.gradient(a, 0.3, np.float64(7), axis=(2, 0), edge_order=2),
    lambda a: np.gradient(a, np.array([0, 1, 3, 4, 9]), axis=0),
    lambda a: np.gradient(a, np.arange(7) / 2, axis=1),
    lambda a: (np.polyval([0.1, -2, 3], a), np.polyval(np.array([1, 2], np.int8), a)),
    lambda a: (np.cross(a, [0, 0.5, 1]), np.cross([1, 2, 3], a[0, 0])),
    lambda a, b: np.outer(a[0], b[1, 1]),
    lambda a, b: np.select([a > 2, b > 2], [a, b * 2], b),
    lambda a, b: np.select([a[0] > 2, b < 3], [0.5, a[0, 0]]),
    lambda a, b: (
        np.isclose(a, b, atol=2),
        np.isclose(a, 1),
        np.isclose(2.0, a, 0.5),
        np.isclose(a, a, equal_nan=True),
    ),
    lambda a, b: (np.allclose(a, b), np.allclose(a, a, equal_nan=True), np.array_equal(a, b), np.array_equal(a, a[0])),
    lambda a: (np.isin(a, [1, 3, -4, 700]), np.isin(a, [[0.0, np.nan]], invert=True)),
    lambda a: (np.tril(a), np.triu(a, 1), np.tril(a[0], -2)),
    lambda a: np.putmask(a, a > 1, 7),
    lambda a, b: (np.extract(b > 1, a) * 2, np.compress(b[:, 0, 0] > 0, a, 0), np.compress(b.ravel() > 0, a.ravel())),
    lambda a, b: np.place(a, np.ones_like(a, bool), b.ravel()),
    lambda a, b: np.putmask(a, b > 1, b),
    lambda a: (np.searchsorted([-3, 0, 0, 1, np.inf], a), np.searchsorted([1, 1, 4], a, side="right")),
    lambda a: [np.searchsorted(np.arange(-40, 40) // 3, a + 0 * a, side) for side in ("left", "right")],
    lambda a: [np.searchsorted(np.arange(-40, 40) // 3, a > 0, side) for side in ("left", "right")],
    lambda a: (np.digitize(a, np.arange(-6, 7) / 2), np.digitize(a, [1], right=True)),
    lambda a: (np.take([0.5, 2, 7], (a > 0).astype(int) - 3), np.take(np.eye(2), (a > 0).astype(np.uint8), axis=0)),
    lambda a, b: a.reshape(-1)[(b > 0) * -100 + 3],
    lambda a, b: a[(b[0] > 0).astype(np.int8)],
    lambda a, b: a.reshape(-1).repeat(3)[(b > 0).astype(np.uint8) * 255],
    lambda a: (np.ptp(a), np.ptp(a, 1, keepdims=True)),
    lambda a: (np.nanmax(a), np.nanmin(a, axis=0), np.nanmax(a, (1, 2), keepdims=True)),
    lambda a: (np.count_nonzero(a), np.count_nonzero(a, axis=1)),
    lambda a: (np.cumsum(a), a.cumprod(1), np.maximum.accumulate(a, 2), np.add.accumulate(a), np.nancumsum(a, 1)),
    lambda a: (np.zeros_like(a), np.ones_like(a, bool), np.full_like(a, 2.5), np.ones_like(a, shape=(9, 2, 2))),
    lambda a: (np.zeros(a.shape, like=a), np.ones(4, bool, like=a), np.full((2, 3), 7, like=a) * a[0, 0]),
    lambda a: (np.asarray(a, like=a), np.asarray(a, float, like=a), np.ascontiguousarray(a.T, like=a)),
    lambda a, b: (np.array(a, like=a), np.array([a, b > 0], like=a), np.full(3, -2.5, np.int8, like=a)),
    lambda a, b: np.add(a, b, out=a, where=b > 0),
    lambda a, b: np.divide(a, b, out=np.zeros_like(a, float), where=b != 0),
    lambda a: (np.clip(a, 1, 3), a.clip(min=2), np.clip(a, None, a[0])),
)
def test_forms_have_numpys_bits(function, stats):
    check(function, BLOCK, stats)


def test_a_cross_product_has_numpys_bits(stats):
    """NumPy 2.0 rounds a complex product in one of two ways, according to where its operands lie in memory."""
    check(lambda a, b: np.cross(a, b), BLOCK, stats, exact=np.lib.NumpyVersion(np.__version__) >= "2.1.0")


@cases(
    lambda a: (np.nan_to_num(a), np.nan_to_num(a, nan=np.inf, posinf=9, neginf=-0.1)),
    lambda a: np.nan_to_num(a, copy=False),
    lambda a: (np.isposinf(a), np.isneginf(a), np.fix(a)),
    lambda a: (np.unwrap(a), np.unwrap(a, axis=0, period=2)),
    lambda a: np.fill_diagonal(a[0], np.inf),
    lambda a: (a % 0.7, a // 0.3, np.fmod(a, a[0]), np.radians(a), np.degrees(a), np.heaviside(a, 0.5)),
    lambda a: (np.max(a, 1, initial=0.5), np.min(a, where=a > 0, initial=np.inf)),
    lambda a: np.power(a, 2, out=a, where=a > 0),
    lambda a, b: a / b,
    lambda a: np.piecewise(a, [a < 0, a > 1, a > np.inf], [lambda x: -x * 2, 5, np.max, np.square]),
)
def test_forms_for_floats_have_numpys_bits(function, stats):
    check(function, BLOCK, stats, fused=FLOATS)


@cases(
    lambda a: (np.sinc(a), np.angle(a), np.angle(a, deg=True)),
    lambda a: (np.logaddexp.reduce(a + 9, axis=1), np.logaddexp.reduce(a[0, 0] + 9)),
    lambda a: np.interp(a, [-4, 0, 1, 2.5], [3, 1, 1.5, 7]),
    lambda a: np.interp(a, np.arange(-3, 3), np.arange(6) ** 2 + 1, left=-1, right=np.nan),
    lambda a: (np.linalg.norm(a, axis=1), np.linalg.norm(a, np.inf, 0), np.linalg.norm(a, 1, 2)),
)
def test_rounded_forms_agree_on_special_values(function, stats):
    check(function, BLOCK, stats, fused=FLOATS, exact=False)


@cases(
    lambda a: (np.linalg.norm(a), np.linalg.norm(a, axis=-1, keepdims=True), np.linalg.norm(a, "fro", (0, 2))),
    lambda a: tuple(np.linalg.norm(a, order, axis=1) for order in (0, 1, 2, 3, 0.5, np.inf, -np.inf)),
    lambda a: (np.linalg.vector_norm(a), np.linalg.vector_norm(a, axis=0, ord=1, keepdims=True)),
    lambda a, b: (np.average(a, 1), np.average(a, weights=abs(b)), np.average(a, 1, np.arange(7), keepdims=True)),
    lambda a: (np.trapezoid(a), np.trapezoid(a, dx=0.5, axis=0), np.trapezoid(a, np.arange(7) ** 2, axis=1)),
    lambda a, b: np.trapezoid(a, b),
    lambda a: [np.convolve(a.ravel(), np.arange(n) / 2, mode) for n in (1, 4, 5) for mode in ("full", "same", "valid")],
    lambda a: [np.correlate(a[0, :, 0], np.arange(n) / 2, mode) for n in (2, 3, 7) for mode in ("full", "same")],
    lambda a, b: (np.vdot(a, b), np.linalg.vecdot(a, b), np.linalg.vecdot(a, b, axis=0)),
    lambda a: (a @ [1, 0.5, 2], np.dot(a, np.ones(3, np.float32)), np.inner(a, np.ones(3)), np.dot(a, np.eye(3, 4))),
    lambda a, b: (a @ b[0, :3], b[0, :2] @ a[0].T, a[:, :3] @ b[:, :3], a[:, :3] @ b[:, 0, :, None]),
    lambda a: a[..., :1] @ [[2]],
    lambda a, b: (-a.reshape(7, -1) @ b.reshape(7, -1)[0], b[0, :, 0] @ (a * 2).reshape(7, -1)),
    lambda a, b: ((a * 2).reshape(7, -1) @ b.reshape(-1, 7)[:, :1], (a * b).sum(), ((a - b) ** 2).mean((1, 2))),
    lambda a, b: (np.einsum("ijk,ijk->ij", a, b), np.einsum("...k,...k", a, b), np.einsum("ijk,ijk", a, b)),
    lambda a, b: (np.einsum("ijk,k->ji", a, b[0, 0]), np.einsum("i,j", a[0, 0], b[:, 0, 0]), np.einsum("kji->ik", a)),
    lambda a, b: (
        np.einsum("ijk,ik->ij", a, b[:, 0]),
        np.einsum("ijk,lk->ijl", a, b[0, :3]),
        np.einsum("ijk,i", a, b[:, 0, 0]),
    ),
    lambda a, b: np.einsum("i...,...,i->...i", a, b[0, 0], b[:, 0, 0]),
    lambda a: (np.sum(np.mean(a) * 2), a.max().max(), a.sum().mean()),
    lambda a: (a.sum(1), a.mean((0, 2), keepdims=True), a.var(0), a.std(ddof=1)),
)
def test_sums_agree(function, stats):
    check(function, BLOCK, stats, exact=False, awkward=False)


@pytest.mark.skipif(np.__version__.startswith("2.0."), reason="these calls crash NumPy 2.0.0 itself")
def test_masked_sums_agree(stats):
    def masked(a, b):
        return np.sum(a, where=b > 0), np.mean(a, 0, where=b > 0), np.std(a, 1, ddof=1, where=b[0] > -3)

    check(masked, BLOCK, stats, exact=False, awkward=False)


@cases(
    lambda a: (np.nansum(a), np.nansum(a, 0), np.nanprod(a, axis=2, keepdims=True), np.nancumprod(a, 2)),
    lambda a: (np.nanmean(a), np.nanmean(a, axis=(1, 2)), np.nanmean(a, 0, np.float64, keepdims=True)),
    lambda a: (np.nanvar(a), np.nanstd(a, axis=1), np.nanvar(a, 2, ddof=2), np.nanstd(a, 0, ddof=1, keepdims=True)),
    lambda a: (np.nanmax(a, 2), np.nanmin(a[1]), np.nanargmax(a), np.nanargmin(a[2:].reshape(3, -1), 1)),
    lambda a, b: np.nanmax(a.copy(), 0, out=b[0].copy()),
    lambda a: (np.fmax.reduce(a, 2), np.fmin.reduce(a)),
)
def test_reductions_leave_out_nans(function, stats):
    check(function, BLOCK, stats, exact=False, awkward=False, gaps=True)


@cases(
    lambda a: np.concatenate([a, a[0]]),
    lambda a: np.concatenate([a, a[:, 1:]]),
    lambda a: np.concatenate([a, a], 3),
    lambda a: np.concatenate([a, a], dtype=np.uint8),
    lambda a: np.concatenate([a.sum(), a.sum()]),
    lambda a: np.concatenate([a[0, 0], ["x"]]),
    lambda a: np.concatenate(a),
    lambda a: np.stack([a, a[1:]]),
    lambda a: np.hstack([a[0, 0], a[0]]),
    lambda a: np.insert(a[0, 0], 4, 0),
    lambda a: (np.repeat(a, 0), np.repeat(a, [1, 2, 0], axis=2), np.tile(a, 1), np.tile(a, 0)),
    lambda a: np.repeat(a, 2, axis=3),
    lambda a: np.pad(a, -1),
    lambda a: np.pad(a, 1.0),
    lambda a: np.pad(a, 1, constant_values=np.nan),
    lambda a: np.pad(a, 1, constant_values=-1),
    lambda a: np.pad(a, 1, "edge", constant_values=1),
    lambda a: (np.pad(a, 9, "reflect"), np.pad(a, 3, "wrap"), np.pad(a, 1, constant_values=(1, 2)), np.pad(a, 0)),
    lambda a: np.roll(a, (1, 2, 3), (0, 1)),
    lambda a: np.roll(a, 1, 3),
    lambda a: (np.roll(a, (), ()), np.roll(a, 1, ()), np.roll(a[:0], 1)),
    lambda a: (np.diff(a, 0), np.diff(a, 5)),
    lambda a: np.diff(a, -1),
    lambda a: np.diff(a, prepend=a[1:]),
    lambda a: np.gradient(a, 1, 2),
    lambda a: np.gradient(a, np.arange(4), axis=0),
    lambda a: np.gradient(a[:1]),
    lambda a: np.gradient(a[:2], np.array([0, 1, 3, 4, 9, 10, 12]), axis=1, edge_order=2),
    lambda a: np.trapezoid(a, np.arange(9)),
    lambda a: np.cross(a, a[1:]),
    lambda a: np.select([a], [a]),
    lambda a: np.select([a > 0], [a, a]),
    lambda a: np.select([a > 0], [300], a),
    lambda a: np.select([a > 0], [a], -1),
    lambda a: np.select([a > 0], [a[1:]]),
    lambda a: np.isclose(a, a[1:]),
    lambda a: np.average(a, weights=np.zeros_like(a)),
    lambda a: np.average(a, weights=np.ones(3)),
    lambda a: np.linalg.norm(a, 2),
    lambda a: np.linalg.norm(a, "fro", 0),
    lambda a: np.linalg.norm(a, axis=(0, 1, 2)),
    lambda a: np.linalg.norm(a, axis=(0, 0)),
    lambda a: np.einsum("ij", a),
    lambda a: np.einsum("ijk,ikj", a, a),
    lambda a: (np.einsum("ijk->kji", a), np.einsum("iji->j", a[:3]), np.einsum("ijk,ijk", a, a[:1])),
    lambda a: np.vdot(a, a[1:]),
    lambda a: (np.arange(3, like=a) * a, np.zeros((2, 3), order="F", like=a), np.array([1, 2], like=a)),
    lambda a: (np.zeros((), like=a), np.zeros(0, like=a), np.asarray(a.sum(), like=a), np.full(2, "x", like=a)),
    lambda a: np.zeros(-1, like=a),
    lambda a: np.full(3, 300, np.uint8, like=a),
    lambda a: np.array([a, a[1:]], like=a),
    lambda a: np.convolve(a, [1.0]),
    lambda a: np.convolve(a[0, 0], []),
    lambda a: (np.convolve(a[0, 0], [1, np.inf]), np.correlate(a[0, 0], np.arange(5.0), "same")),
    lambda a: np.piecewise(a, [a > 0], [1, 2, 3]),
    lambda a: np.piecewise(a, [a > 0], [np.cumsum]),
    lambda a: np.zeros_like(a, shape=(-1, 2)),
    lambda a: np.nanargmax(a * np.nan, 0),
    lambda a: np.nanmean(a, dtype=int),
    lambda a: np.nansum(a, initial=3),
    lambda a: (np.digitize(a, [3, 1, 0]), np.searchsorted([0, 1, np.nan], a), np.digitize(a, [])),
    lambda a: np.digitize(a, [0, 2, 1]),
    lambda a: np.interp(a, [0, 1], [1]),
    lambda a: np.interp(a, [0, 0, 1], [1, 2, np.inf]),
    lambda a: a[(a[0] > 0) * 5],
    lambda a: a[(a[0] > 0) * -6],
    lambda a: a.take((a > 0) * 999, mode="clip"),
    lambda a: np.putmask(a, a > 0, [1, 2]),
    lambda a, b: (np.place(a, a > 0, b[a > 0]), np.place(b, b < 0, 2.5), np.place(a, a > 1, b[0])),
    lambda a, b: np.place(a, a > 0, b[a > 0] * 1j),
    lambda a: np.place(a, a[0] > 0, 1),
    lambda a: np.place(a[0, :, 0], np.arange(7, like=a) > 0, a[0, :-1, 0]),
    lambda a: np.place(a[0, 0], np.arange(3, like=a) > 0, a[0, 0, :-1]),
    lambda a: (np.extract(a, a), np.extract(a[0] > 0, a), np.compress(a[0, 0] > 0, a), np.compress(a[0, 0] > 0, a, 2)),
    lambda a: np.fill_diagonal(np.broadcast_to(a[0], (7, 3)), 1),
)
def test_mistakes_and_rare_arguments_do_as_in_numpy(function, stats):
    check(function, BLOCK, stats, fused=(), exact=False, awkward=False)


def test_factories_give_the_kind_of_array_that_they_are_like():
    a = nd.array([1.0, 2.0])
    assert {type(make(3, like=a)) for make in (np.zeros, np.arange, np.eye, np.asarray)} == {nd.NDArray}


def test_work_on_an_array_made_with_like_fuses(stats):
    def tone(x):
        out = np.zeros(x.shape, like=x)
        out[x > 0] = np.sin(np.arange(len(x), like=x) / 9)[x > 0].sum()
        return out

    report = nd.explain(tone, np.arange(99.0))
    assert report.fallbacks == () and "arange" in report.passes[0].ops


@cases(lambda a: a @ a, lambda a: np.linalg.norm(a, 2), lambda a: np.vdot(a, a), lambda a: np.einsum("i,i", a, a))
def test_products_of_shared_memory_need_no_temporary(function, stats):
    x = np.arange(99.0)
    assert float(function(nd.asarray(x))) == pytest.approx(function(x))
    assert stats.buffers_allocated <= 1


def windows(a, width, axis=-1):
    return np.lib.stride_tricks.sliding_window_view(a, width, axis)


@cases(
    lambda a: [windows(a.ravel(), width).sum(-1) for width in (1, 2, 7, 8, 24, 25)],
    lambda a: (windows(a, 3, 1).mean(-1), windows(a, 2).max(-1, keepdims=True), windows(a, 4, 0).min(axis=-1)),
    lambda a: (windows(a.ravel(), 100).sum(0), windows(a.ravel(), 5).var(1), np.ptp(windows(a, 5, 1), -1)),
)
def test_windows_agree(function, stats):
    check(function, BLOCK, stats, exact=False, awkward=False)


def test_short_windows_are_reduced_along_the_long_axis():
    report = nd.explain(lambda x: windows(x, 5).max(axis=1), np.arange(100_000.0))
    assert [each.ops for each in report.passes] == [("maximum",) * 4]
