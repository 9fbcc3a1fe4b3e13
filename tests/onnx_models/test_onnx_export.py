"""Exported graphs pass the checker and give our results in onnxruntime."""

import io

import numpy as np
import pytest
from onnx_helpers import assert_exports, assert_same, in_onnxruntime, normal, onnx

import nd4jpy as nd
from nd4jpy import ops
from nd4jpy.ops import _functions
from nd4jpy.ops._core import registry as _registry
from nd4jpy.ops._core.elementwise import ElementwiseOp, ScalarOp
from nd4jpy.ops._core.legacy import REQUIRED
from nd4jpy.ops._core.reduction import ReductionOp

TOLERANCES = {"float32": {"rtol": 2e-5, "atol": 2e-6}, "float64": {"rtol": 1e-12, "atol": 1e-13}}
# They have neither an operator nor a short formula.
LEFT_OUT = {"FirstIndex", "LastIndex", "Gcd", "Lcm", "NextAfter", "RemainderOp", "ScalarRemainder"}


def graph_of(function, *arrays, batch=False):
    sd = nd.SameDiff()
    feeds = {f"x{position}": array for position, array in enumerate(arrays)}
    inputs = [sd.placeholder(name, ("n", *x.shape[1:]) if batch else x.shape, x.dtype) for name, x in feeds.items()]
    results = function(*inputs)
    sd.outputs = results if isinstance(results, (list, tuple)) else [results]
    return sd, feeds


def operands(dtype):
    x, y = normal(3, 8, dtype=np.float64) * 2, normal(8, 3, dtype=np.float64).T * 2
    x[0, :4], y[0, :4] = [0, 1, -1, 1e-6], [2, 1, 3, -1]
    if np.dtype(dtype).kind != "f":
        x, y = x * 3, abs(y) + 1
    return [each.astype(np.int64 if np.dtype(dtype).kind != "f" else dtype).astype(dtype) for each in (x, y, y + 1)]


OPS = [cls for cls in _registry.all_ops() if issubclass(cls, (ElementwiseOp, ReductionOp))]


@pytest.mark.parametrize("cls", [cls for cls in OPS if cls.__name__ not in LEFT_OUT], ids=lambda cls: cls.__name__)
def test_every_elementwise_op_and_reduction(cls):
    settings = {name: 2 for name, default in cls.extra.items() if default is REQUIRED}
    settings |= {"scalar": 2} if issubclass(cls, ScalarOp) else {"dtype": "float32"} if cls is ops.Cast else {}
    settings |= {"dimensions": [1]} if issubclass(cls, ReductionOp) else {}
    exported = 0
    for dtype in ("float32", "float64", "int16", "bool"):
        arrays = operands(dtype)[: max(cls._input_counts)]
        try:
            sd, feeds = graph_of(lambda *inputs: cls(*inputs, **settings).z, *arrays, batch=True)
            (result,) = sd.output(feeds).values()
        except TypeError:  # the op is not defined for this dtype
            continue
        assert_exports(sd, feeds, **TOLERANCES.get(result.dtype.name, {"rtol": 2e-3, "atol": 1e-3}))
        exported += 1
    assert exported


@pytest.mark.parametrize("name", ["erf", "atan", "asinh", "softplus", "log1p", "expm1", "elu", "signbit", "trunc"])
def test_formulas_hold_over_the_whole_range(name):
    sizes = np.concatenate([np.logspace(-300, 300, 61), np.linspace(0, 7, 200), [np.inf]])
    assert_exports(*graph_of(getattr(nd, name), np.concatenate([sizes, -sizes, [np.nan]])), rtol=1e-13, atol=1e-300)


ROWS, PICKS = np.array([2, 0, -1]), np.array([[1], [0]])
PROGRAMS = {
    "slices": lambda x: [x[1], x[::-1, 1:, None, -2], x[..., ::-2], x[:, -9::-1], x[None, ..., None], x[:, 5:]],
    "one index array": lambda x: [x[ROWS], x[:, ROWS, 1], x[0, :, PICKS], x[:, None, PICKS], x[:, 0, ..., ROWS]],
    "several index arrays": lambda x: [x[PICKS, ROWS], x[:, PICKS, ROWS], x[PICKS, :, ROWS], x[1, PICKS, ROWS]],
    "masks": lambda x: [x[x > 0], x[x[:, :, 0] > 0], x[:, np.array([True, False, True, True])]],
    "computed bounds": lambda x: x[:, x[0, :, 0].argmax() :],
    "updates": lambda x: [_functions.setitem(x, np.s_[:, 1::2], 7), _functions.scatter_add(x, ROWS, x[0])],
    "shapes": lambda x: [
        x.reshape(-1, 10),
        x.T,
        x.permute(1, -1, 0),
        np.squeeze(x[:, :1], 1),
        np.expand_dims(x, (0, -1)),
    ],
    "broadcasting": lambda x: [
        np.broadcast_to(x[0, 0], (2, 5)),
        np.ones_like(x),
        np.tile(x, 2),
        np.tile(x, (2, 1, 1, 2)),
    ],
    "joining": lambda x: [np.concatenate([x, x > 0], -1), np.stack([x, -x], 1), *nd.unstack(x, 1), *nd.split(x, 2, 1)],
    "uneven parts": lambda x: ops.Split(x, num=2, axis=2, sizes=[-1, 2]).outputs,
    "turning": lambda x: [np.flip(x), np.flip(x, 1), np.roll(x, 4, 0), np.roll(x, -7), nd.reverse(x, -1)],
    "padding": lambda x: [
        nd.pad(x, 1, constant_values=2),
        nd.pad(x, (2, 0), "edge"),
        nd.pad(x, 1, "reflect"),
        nd.pad(x, [(0, 0), (5, 1), (0, 7)], "symmetric"),
        nd.pad(x, 2, "wrap"),
    ],
    "products": lambda x: [
        x @ x[0].T,
        nd.matmul(x, x, transpose_a=True),
        x @ x[0, 0],
        np.tanh(np.einsum("bij,bkj->bik", x, x)) * 2,
    ],
    "running sums": lambda x: [np.cumsum(x), nd.cumsum(x, 1, exclusive=True, reverse=True), np.cumsum(x > 0, 0)],
    "reductions": lambda x: [x.sum(), x.max((0, -1), keepdims=True), x.std(0, ddof=1), nd.logsumexp(x), (x > 1).any(2)],
    "searches": lambda x: [x.argmax(), x.argmin(1, keepdims=True), nd.argmax(x, (0, 2), keepdims=True)],
    "slice transforms": lambda x: [
        nd.softmax(x),
        nd.log_softmax(x, (0, 2)),
        nd.is_max(x),
        nd.is_max(x, 1),
        nd.unit_vec(x, 1),
    ],
    "promotion": lambda x: [
        x.astype(np.int8) * 2.5,
        x.astype(np.uint8) < 300,
        (x > 0) + (x > 1),
        np.where(x > 0, 1, x),
    ],
    "aligned vectors": lambda x: ops.BroadcastAddOp(x, x[0, :, 0], dimensions=[1]).z,
}


@pytest.mark.parametrize("batch", [False, True], ids=["fixed", "any batch"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_shaping_and_indexing(name, batch):
    x = normal(3, 4, 5, dtype=np.float64)
    assert_exports(*graph_of(PROGRAMS[name], abs(x) if name == "promotion" else x, batch=batch), rtol=1e-12, atol=1e-12)


def network():
    sd = nd.SameDiff()
    x, labels = sd.placeholder("x", ("batch", 4)), sd.placeholder("labels", ("batch",), np.int64)
    hidden = sd.tanh(x @ sd.var("w1", normal(4, 8, dtype=float)) + sd.var("b1", np.zeros(8)), name="hidden")
    logits = (hidden @ sd.var("w2", normal(8, 3, dtype=float))).rename("logits")
    sd.loss_variables = sd.loss.sparse_softmax_cross_entropy(labels, logits)
    sd.softmax(logits, name="p")
    return sd, {"x": normal(6, 4, dtype=float), "labels": np.arange(6) % 3}


def test_a_trained_network_keeps_its_names_weights_and_batch_size(tmp_path):
    sd, feeds = network()
    sd.fit(feeds, nd.Adam(0.1), epochs=3)
    count = len(sd.variables)
    assert_exports(sd, feeds)
    model = sd.to_onnx(tmp_path / "network.onnx", outputs="p")
    assert len(sd.variables) == count and onnx.load(tmp_path / "network.onnx") == model
    back = nd.SameDiff.from_onnx(tmp_path / "network.onnx")
    assert [(x.name, x.symbolic_shape) for x in back.placeholders] == [("x", ("batch", 4))]
    assert [each.name for each in back.convert_to_variables()] == ["w1", "b1", "w2"]
    x = {"x": normal(11, 4, dtype=float)}
    assert_same(back.output(x, ["p", "hidden"]).values(), sd.output(x, ["p", "hidden"]).values(), 1e-12)


def test_outputs_may_be_inputs_weights_and_aliases():
    sd, feeds = network()
    sd.alias("scores", "logits")
    file = io.BytesIO()
    model = sd.to_onnx(file, outputs=["x", "w2", "scores", "logits"])
    onnx.checker.check_model(file.getvalue(), full_check=True)
    assert_same(in_onnxruntime(model, feeds), sd.output(feeds, ["x", "w2", "scores", "logits"]).values())


def test_one_error_lists_every_op_without_a_counterpart_and_the_file_is_kept(tmp_path):
    sd, _ = graph_of(lambda x: [np.nextafter(x, 2).rename("next") + 1, np.sort(x).rename("sorted")], normal(3))
    (path := tmp_path / "model.onnx").write_bytes(b"earlier")
    with pytest.raises(NotImplementedError, match=r"(?s)2 unsupported.*NextAfter.*'next'.*np.sort.*'sorted'"):
        sd.to_onnx(path)
    assert path.read_bytes() == b"earlier"


def test_random_ops_are_refused():
    sd, _ = graph_of(lambda x: ops.DropOutInverted(x, p=0.5).z, normal(3))
    with pytest.raises(NotImplementedError, match="DropOutInverted"):
        sd.to_onnx()


@pytest.mark.parametrize(("shape", "dtype"), [(None, float), ((2,), None), ((2,), complex)])
def test_an_input_needs_a_rank_and_a_real_dtype(shape, dtype):
    sd = nd.SameDiff()
    sd.exp(sd.placeholder("signal", shape, dtype))
    with pytest.raises(ValueError, match="'signal'"):
        sd.to_onnx()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_a_nan_is_the_extreme_wherever_it_stands(axis, dtype):
    x = np.array([[1, np.inf, np.nan], [np.nan, 2, np.nan], [-np.inf, 5, 5], [0, np.nan, 1]], dtype)
    functions = np.max, np.min, np.argmax, np.argmin, nd.is_max
    assert_exports(*graph_of(lambda x: [function(x, axis) for function in functions], x, batch=True))


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("start", [-9, -4, -3, -2, 1, 9])
def test_a_backward_slice_from_before_the_first_element_is_empty(start, batch):
    sd, feeds = graph_of(lambda x: [x[start::-1], x[None, start:-9:-2]], normal(3, 2), batch=batch)
    sd.outputs = [*sd.outputs, sd["x0"][sd.placeholder("start", (), np.int64) :: -1]]
    assert_exports(sd, {**feeds, "start": start})
