"""NumPy's functions under nd.grad and in graphs: NumPy's values, and gradients that match finite differences."""

import copy
import inspect
import io

import numpy as np
import pytest
from finite_differences import as_list, check_gradients, weighted_loss
from numpy.lib.stride_tricks import sliding_window_view

import nd4jpy as nd

RNG = np.random.default_rng(3)
SHAPES = {"s": (), "u": (3,), "v": (4,), "w": (4,), "a": (3, 4), "b": (4, 3), "m": (3, 3), "t": (2, 3, 4)}
DATA = {name: np.asarray(RNG.uniform(0.1, 0.9, shape)) for name, shape in SHAPES.items()}
FIXED, ROWS = RNG.normal(size=(5, 4)), np.array([2, 0, 2])

# Each function's parameters name its inputs.
# fmt: off
CALLS = [
    lambda a, v: (a + v, a - v, a * v, a / v, a**v, 2**a, 1 / a, -a, +a, abs(a), a % 0.3, a // 0.3, *divmod(a, 0.3)),
    lambda v: (FIXED * v, v - FIXED, FIXED @ v, v @ FIXED.T, FIXED.dot(np.ones(4))[:4] * v, v * [1, 2, 3, 4]),
    lambda v: (np.float32(2) * v, np.fabs(v), np.deg2rad(v), np.degrees(v), np.sinc(v), np.round(v, 1), np.fix(v)),
    lambda v, w: (np.hypot(v, w), np.arctan2(v, w), np.logaddexp2(v, w), np.float_power(v, w), np.heaviside(v, w)),
    lambda v, w: (np.where(v > w, v, w), np.where(v > 0.5, 0, v), np.select([v < 0.3, v > 0.6], [v, w], 2.0)),
    lambda v, w: (np.clip(v, 0.3, 0.6), v.clip(min=0.5), np.clip(v, None, w), np.nan_to_num(v), v.real, v.conj()),
    lambda v, u: (np.polyval(u, v), np.polyval([1.0, 2, 3], v), np.interp(v, [0.2, 0.5, 0.7], u)),
    lambda s, v: (np.linspace(s, 2, 5), np.linspace(0, v, 3, endpoint=False), np.full_like(v, s)),
    lambda t: (t.sum(), t.sum(1), np.sum(t, (0, 2), keepdims=True), t.mean(axis=-1), t.prod(0), np.amax(t, 1), t.min()),
    lambda t: (t.var(), t.std(1, ddof=1), np.ptp(t, axis=0), np.sum(t, where=t > 0.5), np.max(t, 0, initial=0.6)),
    lambda t: (np.mean(t, (1, 2), where=t > 0.3), t.sum(dtype=float), t * t.argmax(0), t * (t > 0.5).any(1)[:, None]),
    lambda a, v: (np.average(a), np.average(a, 1, v), np.average(a, weights=a), np.average(FIXED, 1, weights=v)),
    lambda a: [f(np.where(a > 0.8, np.nan, a), axis=1) for f in (np.nansum, np.nanmean, np.nanstd, np.nanmax)],
    lambda a: (np.add.reduce(a), np.maximum.reduce(a, 1), np.logaddexp.reduce(a), np.multiply.reduce(a, None)),
    lambda a: [ufunc.accumulate(a, 1) for ufunc in (np.add, np.multiply, np.maximum, np.logaddexp)],
    lambda u, a: (np.subtract.outer(u, a), np.multiply.outer(FIXED[0], u), np.outer(u, a), np.kron(u, a)),
    lambda a: [np.linalg.norm(a, order, 1) for order in (None, 1, 2, 3, 0.5, np.inf, -np.inf, 0)],
    lambda a: [np.linalg.norm(a, order, keepdims=True) for order in (None, "fro", 1, -1, np.inf)],
    lambda a: (a.cumsum(), np.cumsum(a, 1), a.cumprod(), np.cumprod(a, 0), np.diff(a), np.diff(a, 2, axis=0)),
    lambda a, v: (np.diff(a, prepend=0), np.diff(a, axis=0, append=v[None]), *np.gradient(a, 0.5), np.gradient(v)),
    lambda a, v: (np.trapezoid(a), np.trapezoid(a, v), np.trapezoid(a, dx=0.5, axis=0)),
    lambda t: (np.sort(t), np.sort(t, None), np.median(t), np.median(t, 1), np.median(t, (0, 2), keepdims=True)),
    lambda t: (np.quantile(t, 0.3), np.quantile(t, [0, 0.55, 1], axis=2), np.percentile(t, 80, axis=0)),
    lambda a, v, w: (np.cov(a), np.cov(v), np.cov(v, w, bias=True), np.corrcoef(a), np.cov(a, rowvar=False)),
    lambda t: (t.reshape(4, -1), t.reshape((6, 4), order="F"), t.ravel(), t.flatten("F"), t.T, t.mT, t.copy()),
    lambda t: (t.transpose(1, 0, 2), np.moveaxis(t, 0, -1), t.swapaxes(0, 2), np.rollaxis(t, 2), np.rot90(t, 3)),
    lambda a: (np.expand_dims(a, (0, 2)), a[None].squeeze(), np.broadcast_to(a, (2, 3, 4)), np.tile(a, (2, 1, 2))),
    lambda a: (np.flip(a), np.flipud(a), np.fliplr(a), np.roll(a, 5), np.roll(a, (1, -1), (0, 1)), a.repeat(2, 1)),
    lambda s, v: (np.atleast_1d(s), np.atleast_2d(v), np.atleast_3d(v), *np.broadcast_arrays(s, v, FIXED)),
    lambda u, v: (*np.meshgrid(u, v), *np.meshgrid(u, v, indexing="ij", sparse=True), np.append(u, v)),
    lambda a, v: (np.concatenate([a, FIXED]), np.concatenate((a, v), None), np.vstack([v, a]), np.hstack([v, 1.0])),
    lambda v, w: (np.stack([v, w], -1), np.column_stack([v, w]), np.dstack([v, w]), np.stack([v[0], 2.0, w[1]])),
    lambda a, m, u: (np.block([[a, m], [a, np.eye(3)]]), np.block([u, 1.0])),
    lambda a: (*np.split(a, [1, 3], 1), *np.hsplit(a, [2]), *np.vsplit(a, [1])),
    lambda a: [np.pad(a, ((1, 2), (0, 1)), mode) for mode in ("constant", "edge", "reflect", "symmetric", "wrap")],
    lambda a, s: (np.pad(a, 1, constant_values=3), np.pad(a, (1, 2), constant_values=(3, 4)), np.pad(a, 1) * s),
    lambda a: (a[1], a[-1, 2], a[::-2, None, 1:], a[..., 0], a[ROWS], a[ROWS, [0, 1, 0]], a[a > 0.5], a[:, [1, 1]]),
    lambda a: (a.take([5, 5, 0]), np.take(a, [7, -1], 1, mode="wrap"), np.take_along_axis(a, ROWS[:, None], 1)),
    lambda a, v: (np.delete(a, 1, 0), np.insert(a, 1, v, 0), np.insert(v, [0, 2], 7.0), np.repeat(v, [1, 0, 2, 1])),
    lambda a, t, v: (np.diag(a, 1), np.diag(v, -1), t.diagonal(-1, 2, 1), a.trace(), np.tril(a), np.triu(t, 1)),
    lambda a, u: (sliding_window_view(a, (2, 2)), np.bincount(ROWS, u, minlength=4)),
    lambda u, v: [f(*pair, mode) for f in (np.convolve, np.correlate)
                  for pair in ((u, v), (v, u), (u[:2], v), (v, u[:2]))
                  for mode in ("full", "same", "valid")],
    lambda a, b, t, v, s: (a @ b, t @ b, a.dot(v), np.dot(v, b), np.dot(a, t.mT), np.dot(s, v), np.inner(a, t)),
    lambda v, w, a, u: (np.vdot(v, w), np.vecdot(a, v), np.cross(u, a.T), np.linalg.multi_dot([u, a, v])),
    lambda t, a, b: (np.tensordot(t, a), np.tensordot(t, b, 1), np.tensordot(t, b, ([1, 2], [1, 0])),
                     np.tensordot(a, b, 0)),
    lambda a, b, m: (np.einsum("ij,jk", a, b), np.einsum("ij,ji->i", a, b), np.einsum("ii", m), np.einsum("ii->i", m)),
    lambda t, b, u, v: (np.einsum("...j,jk->...k", t, b), np.einsum("i,j,kij", u, v, t), np.einsum("ijk->kj", t)),
    lambda t, a, s: (np.einsum("bij,bkj->bik", t, t), np.einsum("...,...", t, a[:1]), np.einsum(",ij->j", s, a)),
    lambda m, u, a: (np.linalg.solve(m + np.eye(3), u), np.linalg.solve(m, a), np.linalg.inv(m + np.eye(3))),
    lambda m: (np.linalg.det(m), *np.linalg.slogdet(m), np.linalg.cholesky(m @ m.T + np.eye(3))),
    lambda m: (np.linalg.cholesky(m + 3 * np.eye(3)), np.linalg.eigvalsh(m), np.linalg.eigh(m).eigenvectors ** 2),
    lambda a, t: [factor**2 for x in (a, a.T, a[:, :3], t) for factor in np.linalg.svd(x, full_matrices=False)],
    lambda a: (np.linalg.pinv(a), np.linalg.pinv(a.T), np.linalg.svd(a, compute_uv=False), np.linalg.matrix_norm(a)),
    lambda t: [np.linalg.norm(t, order, (2, 0), keep) for order, keep in ((2, True), (-2, False), ("nuc", True))],
    lambda t, v: (np.linalg.trace(t), np.linalg.diagonal(t), np.diagflat(v), np.ediff1d(t), np.resize(v, (2, 3))),
    lambda v, w: (np.vander(v, 3), *np.modf(3 * v), np.nancumsum(v), np.choose([0, 1, 1, 0], [v, w])),
    lambda v, a: (np.compress([1, 0, 1], a, 0), np.partition(v, 2)[2], np.array([[v[0], 1], [2, v[1]]], like=v)),
    lambda v: (np.stack([v[:2], [1.0, v[3]]]), np.dot([v[0], 2], v[2:]), np.where(v[:2] > 0.5, [v[3], 0], v[2:])),
    lambda m: [np.linalg.matrix_power(m + np.eye(3), n) for n in (-2, 0, 1, 3)],
    lambda v: (np.zeros_like(v), np.ones_like(v, shape=(2, 4)) * v, np.zeros_like(v, dtype=int) + v, v.astype(float)),
]
# These need lengths or values, which only a trace has.
TRACED_ONLY = [
    lambda b, m, t: (*np.linalg.qr(b), *np.linalg.qr(m), np.linalg.svd(m).S, *np.dsplit(t, 2), np.extract(m > 0.5, m)),
    lambda t: (np.apply_along_axis(np.linalg.norm, 1, t), np.apply_along_axis(lambda x: np.outer(x, x), -2, t)),
    lambda v: (np.piecewise(v, [v < 0.2, v > 0.6], [np.sin, 2, np.exp]), v[:2] * [v[3], 2], [[v[0], 1]] @ v[:2]),
    lambda a: (*np.split(a, 2, 1), *np.array_split(a, 2), *a, sum(a), max(a[0]), a[len(a) - 1]),
    lambda v, w: (v[np.argsort(w)], v[w.argmax()], v[np.where(w > 0.4)], v[np.nonzero(w > 0.4)[0]], v[: int(w.sum())]),
    lambda v: (FIXED[0][v > 0.4].sum() * v, v * float(np.floor(3 * v[0])), copy.deepcopy(v), v * np.isclose(v, v[0])),
    lambda v, w: (nd.softmax(v), nd.relu(v - w), nd.sum(v), nd.ops.Tanh(v).z, nd.asarray(FIXED) * v),
]
# fmt: on


def inputs_of(function):
    return [DATA[name] for name in inspect.signature(function).parameters]


def each(functions):
    return pytest.mark.parametrize("function", functions, ids=lambda f: f"line{f.__code__.co_firstlineno}")


def assert_same_results(found, expected):
    for got, wanted in zip(as_list(found), as_list(expected), strict=True):
        assert (got.shape, got.dtype) == (np.shape(wanted), np.asarray(wanted).dtype)
        np.testing.assert_allclose(got, wanted, rtol=1e-12, atol=1e-14)


@each(CALLS + TRACED_ONLY[:-1])
def test_traced_calls(function):
    inputs = inputs_of(function)
    _, results = nd.grad(lambda xs: (0.0, list(function(*xs))), has_aux=True)(inputs)
    assert_same_results(results, function(*inputs))
    check_gradients(weighted_loss(function), inputs)


def test_functions_and_ops_of_nd4jpy_take_tracers():
    def plain(v, w):
        return np.exp(v) / np.exp(v).sum(), np.maximum(v - w, 0), v.sum(), np.tanh(v), FIXED * v

    check_gradients(weighted_loss(TRACED_ONLY[-1]), inputs_of(plain), weighted_loss(plain))


@each(CALLS)
def test_queued_calls_give_the_same_gradients(function, request):
    gradient = nd.grad(lambda xs: weighted_loss(function)(*xs))
    expected = gradient(inputs_of(function))
    request.getfixturevalue("engine")
    for found, wanted in zip(gradient(inputs_of(function)), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("known", ["shape", "rank"])
@each(CALLS)
def test_calls_in_a_saved_graph(function, known):
    sd = nd.SameDiff()
    feeds = {name: DATA[name] for name in inspect.signature(function).parameters}
    variables = [sd.placeholder(name, x.shape if known == "shape" else [None] * x.ndim) for name, x in feeds.items()]
    results = [sd.identity(result) for result in function(*variables)]
    sd.outputs = results
    sd.save(file := io.BytesIO())
    found = list(nd.SameDiff.load(file).output(feeds).values())
    assert_same_results(found, function(*feeds.values()))
    for variable, value in zip(results, found, strict=True):
        assert variable.dtype in (None, value.dtype)
        assert variable.shape is None or all(a in (None, b) for a, b in zip(variable.shape, value.shape, strict=True))


def test_scipy_special_functions():
    special = pytest.importorskip("scipy.special")
    unary = "erf erfc expit log_expit logit ndtr log1p expm1 exp2 cbrt entr gamma gammaln digamma erfinv erfcinv erfcx"
    for name in [*unary.split(), "ndtri", "log_ndtr", "i0", "i1", "j0", "j1"]:
        check_gradients(weighted_loss(getattr(special, name)), [DATA["v"]])
    for name in ("xlogy", "xlog1py", "rel_entr", "betaln"):
        check_gradients(weighted_loss(getattr(special, name)), [DATA["a"], DATA["v"]])
    value, gradient = nd.value_and_grad(lambda p: special.xlogy(np.array([0.0, 2.0]), p).sum())(np.array([0.0, 1.0]))
    assert (value, gradient.tolist()) == (0, [0, 2])


@pytest.mark.parametrize("subscripts", ["ij,jk->ii", "ij,jk->z", "ij", "i,jk", "ij,ij", "...j,jk->k", "i1,jk"])
def test_bad_einsum_subscripts_fail_as_in_numpy(subscripts):
    for function in (np.einsum, nd.grad(np.einsum, 1)):
        with pytest.raises(ValueError, match="einsum|broadcast|operand|subscript|dimension"):
            function(subscripts, DATA["a"], DATA["b"])
