"""Every legacy op against its definition, on awkward input and where ND4J's own formulas went wrong."""

import math

import numpy as np
import pytest
from op_cases import assert_close, reduce_slices

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, REDUCE3, REDUCTIONS, extra_args, holds, keys_of
from nd4jpy import ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FLOATS = [np.float32, np.float64]


@pytest.fixture(params=["engine", "tiny_tiles"])
def tiling(request):
    request.getfixturevalue(request.param)


def sample(shape, dtype, seed=0, low=-24):
    """Multiples of 1/8, which are exact in either float type and bring zeros, ties and halves."""
    return (np.random.default_rng(seed).integers(low, 25, shape) / 8).astype(dtype)


def layouts(dtype, seed, low=-24):
    """Pairs of a NumPy array and an NDArray with the same values and layout."""
    base = sample((6, 20), dtype, seed, low)
    holed = base.copy()
    holed[seed::3, 1::4] = np.nan
    yield base, nd.array(base)
    yield base[::-2, 1::3], nd.array(base)[::-2, 1::3]
    yield base.T, nd.array(base).T
    yield holed, nd.array(holed)
    yield base[:0], nd.array(base[:0])
    yield base, base.copy()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("family", "num"), keys_of(ELEMENTWISE))
def test_elementwise_ops(family, num, dtype, tiling):
    cls, extras = ops.by_num(family, num), extra_args(family, num)
    for (x, given_x), (y, given_y) in zip(layouts(dtype, 0), layouts(dtype, 1), strict=True):
        values, operands, settings = [x], [given_x], {"extra_args": extras}
        if family == "pairwise":
            values, operands = [x, y], [given_x, given_y]
        elif family == "scalar":
            values, settings = [x, np.array(1.5)], {"scalar": 1.5}
        elif family == "broadcast":
            values, operands, settings = [x, y[:, 1:2]], [given_x, given_y[:, 1]], {"dimensions": [0]}
        expected = ELEMENTWISE[family][num](*(value.astype(float) for value in values), *extras)

        op = cls(*operands, **settings)
        assert (op.calculate_output_shape(), op.calculate_output_data_types()) == ([x.shape], [dtype])
        z = op.exec()
        assert z.dtype == dtype
        assert_close(z, expected, dtype)
        np.testing.assert_array_equal(given_x, x)

        cls(*operands, z=given_x, **settings).exec()
        assert_close(given_x, expected, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("family", "num"), keys_of(REDUCTIONS))
def test_reductions(family, num, dtype, tiling):
    cls, extras, count = ops.by_num(family, num), extra_args(family, num), 1 + (family == "reduce3")
    low = 0 if (family, num) in {("reduce", 16), ("reduce", 18), ("reduce3", 6)} else -24
    for pairs in zip(layouts(dtype, 0, low), layouts(dtype, 1, low), strict=True):
        values, operands = zip(*pairs[:count], strict=True)
        for dimensions in (None, [0], [-1]):
            try:
                expected = reduce_slices(REDUCTIONS[family][num], values, dimensions, extras)
            except ValueError:
                with pytest.raises(ValueError, match="empty slice"):
                    cls(*operands, dimensions=dimensions, extra_args=extras)
                continue
            op = cls(*operands, dimensions=dimensions, extra_args=extras)
            z = op.exec()
            assert [z.shape] == op.calculate_output_shape() and [z.dtype] == op.calculate_output_data_types()
            assert z.dtype == (np.int64 if family == "index_reduce" else dtype)
            assert_close(z, expected, dtype)


@pytest.mark.parametrize("dimensions", [[0, 2], [2, 1], [1], [0, 1, 2]])
@pytest.mark.parametrize(("family", "num"), keys_of(REDUCTIONS))
def test_reductions_along_several_dimensions_into_a_given_z(family, num, dimensions):
    values = [sample((3, 4, 5), float, seed, low=1) / 4 for seed in range(1 + (family == "reduce3"))]
    expected = reduce_slices(REDUCTIONS[family][num], values, dimensions, extra_args(family, num))
    z = nd.array(np.full([1 if axis in dimensions else size for axis, size in enumerate((3, 4, 5))], -7.0))
    op = ops.by_num(family, num)(*values, z=z, dimensions=dimensions, keepdims=True, extra_args=extra_args(family, num))
    assert op.exec() is z
    assert_close(z, expected.reshape(z.shape))


@pytest.mark.parametrize("num", REDUCE3)
def test_distances_between_all_pairs_and_to_one_slice(num):
    cls, definition, extras = ops.by_num("reduce3", num), REDUCE3[num], extra_args("reduce3", num)
    x, y = sample((4, 7), float, 0, low=1), sample((3, 7), float, 1, low=1)
    expected = np.array([[definition(row, other, *extras) for other in y] for row in x])
    assert_close(cls(x, y, all_pairs=True, extra_args=extras).exec(), expected)
    assert_close(cls(x.T, y.T, all_pairs=True, dimensions=[0], extra_args=extras).exec(), expected)
    assert_close(cls(x.T, y[0], dimensions=[0], extra_args=extras).exec(), expected[:, 0])
    assert_close(cls(x[0][:, None], y[0], extra_args=extras).exec(), expected[0, 0])


@pytest.mark.parametrize("mode", range(14))
def test_condition_modes(mode):
    x = np.array([-np.inf, -2, -1, 0, 0.75, 1, 1.25, 2, np.inf, np.nan])
    y, mask = np.arange(10.0) - 4, holds(x, 1, 0.25, mode)
    condition = {"compare": 1, "eps": 0.25, "mode": mode}
    assert_close(ops.MatchConditionTransform(x, **condition).exec(), mask)
    assert_close(ops.MatchCondition(x, **condition).exec(), mask.sum())
    assert_close(ops.CompareAndSet(x, set=9, **condition).exec(), np.where(mask, 9, x))
    assert_close(ops.CompareAndSet(y, x, **condition).exec(), np.where(mask, x, y))
    assert_close(ops.CompareAndReplace(x, y, **condition).exec(), np.where(mask, y, x))
    assert_close(ops.FirstIndex(x, **condition).exec(), np.flatnonzero(mask)[0])
    assert_close(ops.LastIndex(x, **condition).exec(), np.flatnonzero(mask)[-1])


@pytest.mark.parametrize("length", [1, 63, 64, 65, 200])
def test_first_and_last_index_find_a_hit_anywhere(length):
    x = np.vstack([np.eye(length), np.zeros(length), np.ones(length)])
    for cls, in_full_row in ((ops.FirstIndex, 0), (ops.LastIndex, length - 1)):
        for values, axis in ((x, 1), (x.T, 0)):
            found = cls(values, nd.Conditions.greater_than(0), dimensions=axis).exec()
            assert found.tolist() == [*range(length), -1, in_full_row]


@pytest.mark.parametrize("wrap", [nd.array, np.array])
@pytest.mark.parametrize(("family", "num"), keys_of(ELEMENTWISE) + keys_of(REDUCTIONS))
def test_an_op_is_one_pass_on_the_engine(family, num, wrap, stats):
    x, y = (wrap(sample((6, 20), float, seed, low=1)) for seed in range(2))
    cls = ops.by_num(family, num)
    settings = {"scalar": 2} if family == "scalar" else {"extra_args": extra_args(family, num)}
    place = {"dimensions": [1]} if family in REDUCTIONS or cls is ops.IsMax else {"z": x}
    op = cls(*[x, y][: 1 + (family in ("pairwise", "broadcast", "reduce3"))], **settings, **place)
    stats.reset()
    op.exec().numpy()
    finished_apart = (ops.Norm2, ops.NormP, ops.EuclideanDistance, ops.FirstIndex, ops.Reverse)
    assert stats.fallbacks == 0
    assert stats.passes <= 1 + issubclass(cls, finished_apart)


@pytest.mark.parametrize(
    ("cls", "operands", "expected"),
    [
        (ops.SoftPlus, [[800, -40]], [800, math.exp(-40)]),
        (ops.LogSigmoid, [[-800, 40]], [-800, -math.exp(-40)]),
        (ops.ELU, [[-1e-20]], [-1e-20]),
        (ops.TanhDerivative, [[20, -800]], [math.cosh(20) ** -2, 0]),
        (ops.SigmoidDerivative, [[40]], [math.exp(-40)]),
        (ops.SwishDerivative, [[400, -800]], [1, 0]),
        (ops.ASinh, [[-1e9, 1e-20]], [-math.asinh(1e9), 1e-20]),
        (ops.ASinhDerivative, [[1e200]], [1e-200]),
        (ops.RationalTanh, [[1e-20, -np.inf]], [1.7159 * 2 / 3 * 1e-20, -1.7159]),
        (ops.Round, [[2.5, -0.5, 0.49999999999999994, 2.0**52 + 1, np.inf]], [3, -1, 0, 2.0**52 + 1, np.inf]),
        (ops.SetRange, [[2, -3]], [1, 0]),
        (ops.Relu6, [[np.nan, 7]], [np.nan, 6]),
        (ops.LogSoftMax, [[0, -800]], [0, -800]),
        (ops.LogSoftMax, [[0, -40, -np.inf]], [-math.exp(-40), -40, -np.inf]),
        (ops.LogSoftMax, [[7, 7, 7]], [-math.log(3)] * 3),
        (ops.SoftMax, [[[1000], [1000]]], [[0.5], [0.5]]),
        (ops.SoftMax, [[[[0, 0], [-np.inf, 5]]]], [[[0.5, 0.5], [0, 1]]]),
        (ops.FloorDivOp, [[1], [0.1]], [10]),
        (ops.TruncateDiv, [[5, -5], [1.5, 0.4]], [3, -12]),
        (ops.Mod, [[7.5, -7], [2.5, 2]], [0, 1]),
        (ops.RemainderOp, [[5, 7], [2, 2]], [1, -1]),
        (ops.PowDerivative, [[0], [0]], [0]),
        (ops.LogPoissonLossFull, [[0, 1], [0, 0]], [1, 1]),
        (ops.Norm2, [[3e200, 4e200]], 5e200),
        (ops.Norm2, [[3e-200, 4e-200]], 5e-200),
        (ops.Norm2, [[np.inf, 1]], np.inf),
        (ops.EuclideanDistance, [[3e200, 0], [0, 4e200]], 5e200),
        (ops.LogSumExp, [[1000, 1000]], 1000 + math.log(2)),
        (ops.LogSumExp, [[-np.inf, -np.inf]], -np.inf),
        (ops.Entropy, [[0.5, 0.5, 0]], math.log(2)),
        (ops.ShannonEntropy, [[0.5, 0.5, 0]], 1),
        (ops.Any, [[1, -1]], 1),
        (ops.All, [[1e-200, -1e-200]], 1),
        (ops.IMax, [[-3e37, -2e37]], 1),
        (ops.IAMin, [[-5, 1, -1]], 1),
        (ops.Variance, [[3]], 0),
        (ops.Variance, [[1e9, 1e9 + 1, 1e9 + 2]], 1),
        (ops.EqualsWithEps, [[np.inf, np.inf, np.nan], [np.inf, 1, np.nan]], 2),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_values_at_the_edges(cls, operands, expected):
    z = cls(*(nd.array(operand, float) for operand in operands)).exec()
    np.testing.assert_allclose(np.asarray(z), np.array(expected, float), rtol=1e-14)


@pytest.mark.parametrize("dtype", FLOATS)
def test_norms_rescale_only_the_slices_that_need_it(dtype):
    scales = np.array([np.finfo(dtype).max / 8, 1, 0, np.finfo(dtype).tiny, np.nan], dtype)
    x = scales[:, None] * np.array([3, -4], dtype)
    np.testing.assert_allclose(np.asarray(ops.Norm2(x, dimensions=[1]).exec()), 5 * scales, rtol=1e-6)
    np.testing.assert_allclose(np.asarray(ops.NormP(x.T, p=3, dimensions=0).exec()), 91 ** (1 / 3) * scales, rtol=1e-6)


def test_is_max_marks_the_first_of_each_slice():
    x = np.array([[[1.0, 5], [5, 0]], [[2, 2], [2, 7]]])
    assert_close(ops.IsMax(x, extra_args=[1, 2]).exec(), [[[0, 1], [1, 0]], [[1, 0], [0, 1]]])
    assert_close(ops.IsMax(x, dimensions=[1, 2]).exec(), [[[0, 1], [0, 0]], [[0, 0], [0, 1]]])
    assert_close(ops.IsMax(x, dimensions=[0]).exec(), [[[0, 1], [1, 0]], [[1, 0], [0, 1]]])
    assert_close(ops.IsMax(x, extra_args=[0]).exec(), x == 7)
    assert ops.IsMax(x, dimensions=[1, 2]).extra_args == [2, 1, 2]


def test_broadcast_spans_any_dimensions():
    x, y = sample((2, 3, 4), float), sample((2, 4), float, 1)
    assert_close(ops.BroadcastSubOp(x, y, dimensions=[0, 2]).exec(), x - y[:, None])
    assert_close(ops.BroadcastSubOp(x, y[:1], dimensions=[-1]).exec(), x - y[0])
    square = sample((3, 3), float)
    assert_close(ops.BroadcastMulOp(square, square[:1], dimensions=[0]).exec(), square * square[0][:, None])


def test_integers_stay_exact_where_the_formula_allows():
    big = np.array([2**62 + 1, -(2**62) - 1, 7])
    assert ops.TruncateDiv(big, [2, 2, -2]).exec().tolist() == [2**61, -(2**61), -3]
    assert ops.FloorDivOp(big, [2, 2, -2]).exec().tolist() == [2**61, -(2**61) - 1, -4]
    assert ops.RectifiedLinear(big).exec().tolist() == [2**62 + 1, 0, 7]
    assert ops.CompareAndSet(big, compare=7, set=1, mode=10).exec().tolist() == [2**62 + 1, -(2**62) - 1, 1]
    assert ops.HammingDistance(big, big - [1, 0, 0]).exec().item() == 1 / 3
    assert ops.Dot(np.int8([100, 100]), np.int8([100, 1])).exec().item() == 10100
    assert ops.IAMax(np.int8([127, -128])).exec().item() == 1


@pytest.mark.parametrize("dtype", [np.float16, np.int32, np.uint8, bool])
def test_declared_dtypes_are_the_real_ones(dtype):
    x = nd.array(np.array([[1, 0, 1], [1, 1, 1]], dtype))
    refused = []
    for family, num in keys_of(ELEMENTWISE) + keys_of(REDUCTIONS):
        settings = {"scalar": 2} if family == "scalar" else {"extra_args": extra_args(family, num)}
        operands = [x] * (1 + (family in ("pairwise", "broadcast", "reduce3")))
        try:
            op = ops.by_num(family, num)(*operands, **settings)
        except TypeError:
            refused.append((family, num))
            continue
        assert [op.exec().dtype] == op.calculate_output_data_types(), op
    # NumPy has no negation, sign or difference of bools.
    no_loop = [
        ("transform", 6),
        ("transform", 11),
        ("pairwise", 8),
        ("pairwise", 9),
        ("broadcast", 1),
        ("broadcast", 5),
    ]
    assert refused == (no_loop if dtype is bool else [])
