"""nd.exp and its kin: NumPy's names have NumPy's meaning, on arrays and on graph variables."""

import inspect
import itertools

import numpy as np
import pytest
from op_cases import assert_close

import nd4jpy as nd
from nd4jpy.ops import _declared_functions
from nd4jpy.ops._core import registry as _registry

pytestmark = [pytest.mark.filterwarnings("ignore::RuntimeWarning"), pytest.mark.usefixtures("engine")]
X, Y = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 4))
TRANSFORMS = """
    abs neg sign ceil floor round exp expm1 log log1p pow sqrt sin cos asin acos atan atan2 sinh cosh tanh atanh
    maximum minimum identity reverse unit_vec sigmoid softmax softplus softsign relu relu6 leaky_relu elu hard_tanh
    step stabilize sigmoid_derivative softsign_derivative leaky_relu_derivative elu_derivative hard_tanh_derivative
    logical_and logical_or logical_xor logical_not eps greater_than_or_equal less_than_or_equal cosine_sim
    cosine_distance euclidean_distance manhattan_distance jaccard_distance hamming_distance all_cosine_similarities
    all_euclidean_distances
""".split()
NUMPY_UFUNCS = [name for name in _declared_functions.__all__ if isinstance(getattr(np, name, None), np.ufunc)]
DTYPES = [bool, np.int8, np.uint16, np.int64, np.float16, np.float32, np.float64]


def same_as_numpy(ours, theirs):
    try:
        expected = np.asarray(theirs())
    except TypeError:
        with pytest.raises(TypeError):
            ours()
        return
    actual = ours()
    assert isinstance(actual, nd.NDArray) and (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=8 * np.finfo(np.result_type(expected, 1.0)).eps)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_each_of_nd4js_transforms_works_on_arrays_and_in_a_graph(name):
    function = getattr(nd, name)
    required = [key for key, spec in inspect.signature(function).parameters.items() if spec.default is spec.empty]
    sd = nd.SameDiff()
    arrays = {"x": X, "y": Y, "k": 7.0}
    variables = {"x": sd.placeholder("x", (None, 4)), "y": sd.placeholder("y", (None, 4)), "k": 7.0}
    node = function(*(variables[key] for key in required))
    expected = function(*(arrays[key] for key in required))
    assert node.dtype == expected.dtype
    assert_close(sd.output({"x": X, "y": Y}, [node.name])[node.name], expected)


@pytest.mark.parametrize("name", NUMPY_UFUNCS)
def test_ufunc_names_mean_what_numpy_means(name):
    ufunc = getattr(np, name)
    for dtype in DTYPES:
        values = [np.array(row, dtype) for row in ([0, 1, 2, 5], [3, 1, 0, 2])][: ufunc.nin]
        same_as_numpy(lambda: getattr(nd, name)(*map(nd.array, values)), lambda: ufunc(*values))  # noqa: B023


@pytest.mark.parametrize("ufunc", _registry.by_ufunc, ids=lambda ufunc: ufunc.__name__)
def test_ops_predict_numpys_dtypes(ufunc):
    kinds = [*(np.ones(2, dtype) for dtype in DTYPES), 2, 2.0, True]
    for operands in itertools.product(kinds[: len(DTYPES)], *[kinds] * (ufunc.nin - 1)):
        try:
            expected = ufunc(*operands).dtype
        except TypeError:
            continue
        assert _registry.by_ufunc[ufunc](*operands).calculate_output_data_types() == [expected]


@pytest.mark.parametrize("name", "sum prod mean max min any all count_nonzero var std argmax argmin".split())
def test_reductions_mean_what_numpy_means(name):
    axes = [None, 0, -1] + ([] if name.startswith("arg") else [(0, 2), ()])
    for dtype, axis, keepdims in itertools.product([bool, np.uint8, np.float32], axes, [False, True]):
        x = (np.arange(24) % 5).reshape(2, 3, 4).astype(dtype)
        settings = {"axis": axis, "keepdims": keepdims}
        same_as_numpy(lambda: getattr(nd, name)(x, **settings), lambda: getattr(np, name)(x, **settings))  # noqa: B023


def test_the_hand_written_functions():
    assert_close(nd.std(X, 1, ddof=1), X.std(1, ddof=1))
    assert_close(nd.where(X > Y, X, 0), np.where(X > Y, X, 0))
    assert_close(nd.clip(X, 0.3, Y), np.clip(X, 0.3, Y))
    assert_close(nd.clip(X, max=0.5), np.minimum(X, 0.5))
    assert_close(nd.round([0.5, 1.5, 2.5]), [0, 2, 2])
    assert_close(nd.reverse(X, 1), X[:, ::-1])
    assert_close(nd.softmax(X, 0), np.exp(X) / np.exp(X).sum(0))
    assert_close(nd.log_softmax(X), X - np.log(np.exp(X).sum(1, keepdims=True)))
    assert_close(nd.is_max(X, 1), X == X.max(1, keepdims=True))
    assert_close(nd.unit_vec([[3, 4], [0, 0]], 1), [[0.6, 0.8], [0, 0]])
    assert_close(nd.identity(2), np.eye(2))
    assert nd.cast(X, np.float32).dtype == np.float32


def test_python_numbers_and_lists_are_operands():
    assert nd.exp(0).item() == 1 and nd.sigmoid([0]).tolist() == [0.5] and nd.add(1, 2).item() == 3
    assert nd.leaky_relu(np.float32([-2]), alpha=np.float64(0.5)).dtype == np.float32


def test_functions_fuse(stats):
    x = nd.array(X)
    nd.get_executioner().flush_queue()
    stats.reset()
    total = nd.sum(nd.relu(nd.softplus(x) - 1) * nd.hard_tanh(x))
    assert_close(total, (np.maximum(np.logaddexp(0, X) - 1, 0) * X).sum())
    assert (stats.passes, stats.fallbacks) == (1, 0)


def test_softmax_is_one_pass(stats):
    x = nd.array(np.tile(X, (50, 50)))
    nd.get_executioner().flush_queue()
    stats.reset()
    assert_close(np.asarray(nd.softmax(x)).sum(1), np.ones(150))
    assert (stats.passes, stats.fallbacks) == (1, 0)
