"""A function of nd4jpy's that has one of NumPy's names takes NumPy's arguments."""

import inspect
import pickle

import numpy as np
import pytest

import nd4jpy as nd

pytestmark = pytest.mark.usefixtures("engine")

X = np.arange(1.0, 13).reshape(3, 4)
MASK = X % 2 == 0
SHARED = [name for name in nd.__all__ if name in vars(np) and name != "show_config"]
UFUNCS = [name for name in SHARED if isinstance(getattr(np, name), np.ufunc) and name != "matmul"]
CALLS = [
    "sum(x, dtype=np.float32)", "sum(x, 0, np.int64, None, True)", "sum(a=x, where=MASK, initial=2)",
    "prod(x, 1, dtype=int)", "mean(x, axis=0, where=X > 2)", "max(x, initial=20)", "min(x, 1, None, True)",
    "std(x, dtype=np.float32, correction=1)", "var(x, 0, None, None, 1)", "any(x > 11, where=~MASK)",
    "all(x > 1, where=MASK)", "argmax(x, 0, None)", "count_nonzero(a=x, axis=0)", "cumsum(x, 1, np.float32)",
    "exp(x, dtype=np.float32)", "add(x, 1, casting='unsafe', dtype=int)", "matmul(x, x.T, dtype=np.float32)",
    "clip(x, a_min=2, a_max=5)", "round(a=x / 3, decimals=1)", "where(x > 5)", "reshape(x, (4, 3), 'F')",
    "concat([x, x], dtype=np.float32)", "stack([x, x], 1, dtype=np.float32)", "hstack([x, x], dtype=np.float32)",
    "sort(-x, kind='stable')", "pad(x, 1, 'mean')", "pad(x, 1, constant_values=(1, 2))",
    "pad(x, 2, 'reflect', reflect_type='odd')", "flip(m=x)", "split(ary=x, indices_or_sections=3)",
    "broadcast_to(x, (2, 3, 4), subok=True)", "linspace(0, 1, 5, True, True)[0]", "zeros(3, device='cpu')",
    "ones_like(x, subok=False)", "identity(n=2)", "meshgrid(x[0], x[1], copy=False)", "array(x, ndmin=3)",
    "asarray(x, None, 'F')", "asarray(x, copy=True)",
]  # fmt: skip


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("make", [np.array, nd.array])
def test_a_call_gives_numpys_result_as_ndarrays(call, make):
    actual, expected = eval(f"nd.{call}", globals(), {"x": make(X)}), eval(f"np.{call}", globals(), {"x": X})
    several = isinstance(expected, (list, tuple))
    for ours, numpys in zip(actual, expected, strict=True) if several else [(actual, expected)]:
        assert type(ours) is nd.NDArray and (ours.dtype, ours.shape) == (numpys.dtype, numpys.shape)
        np.testing.assert_allclose(np.asarray(ours), numpys, rtol=1e-6)


@pytest.mark.parametrize("name", UFUNCS)
@pytest.mark.parametrize("make", [np.array, nd.array])
def test_a_ufunc_writes_to_out_where_it_is_told(name, make):
    ufunc = getattr(np, name)
    operands = [np.array([1, 1, 1])] * ufunc.nin
    with np.errstate(all="ignore"):
        expected = ufunc(*operands, out=np.full(3, 7.0), where=[True, False, True])
        out = make(np.full(3, 7.0))
        assert getattr(nd, name)(*map(nd.array, operands), out=out, where=[True, False, True]) is out
    np.testing.assert_allclose(np.asarray(out), expected)


def test_what_numpy_would_share_is_shared():
    x = X.copy()
    same, doubled = nd.asarray(x, copy=False), nd.array(x, copy=None) * 2
    x[0, 0] = 0
    assert (same[0, 0], doubled[0, 0]) == (0, 2)


def test_a_mistake_is_numpys_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'reverse'.*\n.*all of it went to numpy.cumsum"):
        nd.cumsum(X, reverse=True, dtype=int)


def test_the_arguments_work_in_fused_and_differentiated_code(stats):
    def total(x):
        nd.exp(x, out=x)
        return nd.sum(x, dtype=np.float32)

    x = np.zeros(100_000)
    result = nd.fuse(total)(x)
    assert (result, result.dtype, x[-1]) == (100_000, np.float32, 1) and stats.passes > 0
    np.testing.assert_array_equal(nd.grad(lambda x: nd.sum(x * x, dtype=float))(X), 2 * X)


def test_the_functions_pickle_and_show_their_own_parameters():
    assert all(pickle.loads(pickle.dumps(getattr(nd, name))) is getattr(nd, name) for name in SHARED)
    assert "keepdims" in inspect.signature(nd.sum).parameters
