"""Imported models as graphs: names, sizes, functions, files, fusion, gradients and saving."""

import io
import os
import pickle
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import pytest
from onnx_helpers import assert_exports, assert_same, helper, in_onnxruntime, normal, onnx, parse

import nd4jpy as nd
from nd4jpy import onnx_backend, ops
from nd4jpy._samediff.schedule import ops_for


def dense():
    text = "dense (float[batch, 4] x) => (float[batch, 3] y) { h = Gemm(x, w, b)  y = Tanh(h) }"
    return parse(text, w=normal(4, 3), b=normal(3))


def attention():
    """Self-attention and layer norm as PyTorch's exporter writes them, for any batch and length."""
    text = """attention (float[batch, length, 8] x) => (float[batch, length, 8] y) {
        q = MatMul(x, w)
        shape = Shape(q)
        batch_ = Gather(shape, zero)    batch = Unsqueeze(batch_, first)
        length_ = Gather(shape, one)    length = Unsqueeze(length_, first)
        split = Concat<axis = 0>(batch, length, heads)
        parts = Reshape(q, split)
        rows = Transpose<perm = [0, 2, 1, 3]>(parts)
        columns = Transpose<perm = [0, 2, 3, 1]>(parts)
        scores = MatMul(rows, columns)
        shares = Softmax(scores)
        mixed = MatMul(shares, rows)
        turned = Transpose<perm = [0, 2, 1, 3]>(mixed)
        joined = Reshape(turned, shape)
        sum = Add(joined, x)
        y = LayerNormalization(sum, gain)
    }"""
    integers = {"zero": np.int64(0), "one": np.int64(1), "first": np.int64([0]), "heads": np.int64([2, 4])}
    return parse(text, w=normal(8, 8) / 3, gain=normal(8), **integers)


def convolutional():
    text = """net (float[batch, 3, height, width] x) => (float[batch, 5] y) {
        c1 = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w1)
        n1 = BatchNormalization(c1, scale, bias, mean, variance)
        r1 = Relu(n1)
        p1 = MaxPool<kernel_shape = [2, 2]>(r1)
        c2 = Conv<pads = [1, 1, 1, 1], group = 4>(p1, w2, bias)
        sum = Add(c2, p1)
        up = Resize<mode = "linear">(sum, "", scales)
        pooled = GlobalAveragePool(up)
        flat = Flatten(pooled)
        y = Gemm<transB = 1>(flat, w3)
    }"""
    norm = {"scale": normal(4), "bias": normal(4) + 1, "mean": normal(4) / 3, "variance": abs(normal(4)) + 1}
    weights = {"w1": normal(4, 3, 3, 3) / 4, "w2": normal(4, 1, 3, 3), "w3": normal(5, 4)}
    return parse(text, scales=np.float32([1, 1, 2, 2]), **norm, **weights)


NETWORKS = {attention: [(2, 5, 8), (1, 1, 8), (3, 9, 8)], convolutional: [(2, 3, 9, 8), (1, 3, 4, 12)]}


@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_runs_saves_and_exports_at_any_size(network, engine):
    sd = nd.SameDiff.from_onnx(network())
    restored = pickle.loads(pickle.dumps(sd))
    for shape in NETWORKS[network]:
        feeds = {"x": normal(*shape)}
        for graph in (sd, restored):
            assert_same(graph.output(feeds).values(), in_onnxruntime(network(), feeds))
        assert_exports(restored, feeds)


@pytest.mark.parametrize(("network", "weight"), [(attention, "w"), (convolutional, "w1")])
def test_gradients_agree_with_differences(network, weight):
    model = network()
    for tensor in model.graph.initializer:
        if tensor.data_type == tensor.FLOAT and tensor.name != "scales":
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(float), tensor.name))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    sd = nd.SameDiff.from_onnx(model)
    loss, x = sd.sin(sd["y"]).sum(), normal(*NETWORKS[network][0], dtype=float)
    point = {"x": x, weight: sd[weight].value}
    for name, gradient in sd.calculate_gradients({"x": x}, list(point), loss=loss).items():
        step = 1e-6 * normal(*gradient.shape, dtype=float)[::-1]
        above, below = (loss.eval(point | {name: point[name] + sign * step}) for sign in (1, -1))
        assert np.sum(gradient * step) == pytest.approx((above - below) / 2, rel=1e-5)


def test_initializers_can_be_trained_and_constant_nodes_stay_fixed():
    text = """g (float[batch, 4] x) => (float[batch, 3] y) {
        offset = Constant<value_floats = [1.0, 2.0, 3.0]>()  h = MatMul(x, w)  y = Add(h, offset) }"""
    sd = nd.SameDiff.from_onnx(parse(text, w=np.zeros((4, 3), np.float32)))
    assert [each.name for each in sd.convert_to_variables()] == ["w"]
    loss = ((sd["y"] - sd.placeholder("target", ("batch", 3), np.float32)) ** 2).mean()
    x, w = normal(32, 4), normal(4, 3)
    sd.fit({"x": x, "target": x @ w + np.float32([1, 2, 3])}, nd.Adam(0.1), loss=loss, epochs=200)
    np.testing.assert_allclose(sd["w"].value, w, atol=1e-2)


def test_nodes_are_the_ops_that_carry_their_names():
    text = "g (float[2, 3] x) => (float[3, 2] y) { a = LeakyRelu<alpha = 0.5>(x)  y = Transpose<perm = [1, 0]>(a) }"
    leaky, permute = nd.SameDiff.from_onnx(parse(text)).ops
    assert (type(leaky), leaky.properties["alpha"]) == (ops.LeakyReLU, 0.5)
    assert (type(permute), permute.dims) == (ops.Permute, (1, 0))


def test_shape_arithmetic_does_not_run_but_can_be_asked_for():
    sd = nd.SameDiff.from_onnx(attention())
    assert not {"shape_of", "concat"} & {op.op_name for op in ops_for([sd["shares"]])}
    assert (sd["parts"].shape, sd["parts"].op.onnx_name) == ((None, None, 2, 4), "Reshape")
    assert sd["split"].eval({"x": normal(3, 5, 8)}).tolist() == [3, 5, 2, 4]


def test_a_known_size_of_a_partly_known_shape_is_a_constant():
    text = "g (float[n, 6] x) => (int64 y) { shape = Shape(x)  y = Gather(shape, last) }"
    assert nd.SameDiff.from_onnx(parse(text, last=np.int64(-1))).output() == {"y": 6}


@pytest.mark.parametrize(
    "body",
    [
        "y = Softmax(x)",
        "y = LogSoftmax(x)",
        "y = LayerNormalization(x, w, w)",
        "y = Gelu(x)",
        """m = ReduceMean(x, last)  d = Sub(x, m)  s = Pow(d, two)  v = ReduceMean(s, last)  e = Add(v, two)
           r = Sqrt(e)  n = Div(d, r)  y = Mul(n, w)""",
    ],
)
def test_row_operators_are_one_pass(body, stats):
    text = f"g (float[n, 96] x) => (float[n, 96] y) {{ {body} }}"
    model, feeds = parse(text, 20, w=normal(96), two=np.float32(2), last=np.int64([-1])), {"x": normal(50, 96)}
    sd = nd.SameDiff.from_onnx(model)
    sd.output(feeds)  # folds the constants
    stats.reset()
    assert_same(sd.output(feeds).values(), in_onnxruntime(model, feeds))
    assert (stats.passes, stats.fallbacks) == (1, 0)


def test_float16_is_rounded_only_where_it_is_read():
    text = "g (float16[1] x) => (float16[1] big, float16[1] y) { big = Mul(x, x)  y = Sqrt(big) }"
    results = nd.SameDiff.from_onnx(parse(text)).output({"x": np.float16([1000])})
    assert_same(results.values(), [np.float16([np.inf]), np.float16([1000])])


def test_a_model_may_come_from_anywhere(tmp_path):
    model, feeds = dense(), {"x": normal(2, 4)}
    onnx.save(model, path := tmp_path / "dense.onnx")
    for source in (model, path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes())):
        assert_same(nd.SameDiff.from_onnx(source).output(feeds).values(), in_onnxruntime(model, feeds))
    assert model == dense()


def test_named_sizes_must_agree_between_feeds():
    sd = nd.SameDiff.from_onnx(parse("g (float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }"))
    assert sd["y"].symbolic_shape == ("n",)
    with pytest.raises(ValueError, match="'n' is 3"):
        sd.output({"a": normal(3), "b": normal(1)})


def test_stale_output_sizes_and_the_order_of_nodes_do_not_matter():
    sd = nd.SameDiff.from_onnx(parse("g (float[n] x) => (float[1] y) { y = Neg(h)  h = Abs(x) }"))
    assert sd["y"].var().eval({"x": np.float32([1, -3])}) == 1


def test_an_initializer_that_is_an_input_is_a_default():
    model = parse("g (float[6] x, int64[2] to) => (float[a, b] y) { y = Reshape(x, to) }", to=np.int64([2, 3]))
    sd, x = nd.SameDiff.from_onnx(model), normal(6)
    assert [sd["y"].eval(feeds).shape for feeds in ({"x": x}, {"x": x, "to": [3, 2]})] == [(2, 3), (3, 2)]


def test_outputs_can_leave_an_unsupported_tail_behind():
    model = parse("g (float[2, 2] x) => (float y) { h = Exp(x)  y = Det(h) }")
    assert nd.SameDiff.from_onnx(model, outputs=["h"]).output({"x": np.zeros((2, 2))})["h"].tolist() == [[1, 1], [1, 1]]


def test_the_models_own_functions_are_expanded():
    functions = """
        <domain: "local", opset_import: ["" : 18]>
        Leak <slope: float = 0.5> (x, low) => (y) { h = LeakyRelu<alpha: float = @slope>(x)  y = Clip(h, low) }
        <domain: "local", opset_import: ["" : 18, "local" : 1]>
        Twice <by> (x) => (y) { h = local.Leak<slope: float = @by>(x)  y = local.Leak(h) }"""
    text = "g (float[1] x) => (float[1] a, float[1] b) { a = local.Twice<by = 0.25>(x)  b = local.Leak(x, low) }"
    results = nd.SameDiff.from_onnx(parse(text, functions=functions, low=np.float32(-3))).output({"x": [-8]})
    assert (results["a"], results["b"]) == (-1, -3)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint32", "uint64", "float16", "float64"])
def test_tensors_in_typed_fields(dtype):
    limits = np.iinfo(dtype) if "int" in dtype else None
    value = np.array([limits.min, limits.max] if limits else [0, -1.5], dtype)
    model = parse("g () => (float[2] w) {}")
    model.graph.initializer.append(helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(value.dtype), [2], value))
    assert_same(nd.SameDiff.from_onnx(model).output().values(), [value], 0, 0)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(indices):
    model, tensor = parse("g () => (float[2, 3] w) {}"), onnx.numpy_helper.from_array
    sparse = helper.make_sparse_tensor(tensor(np.float32([7, 8]), "w"), tensor(np.int64(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    assert nd.SameDiff.from_onnx(model).output()["w"].tolist() == [[0, 7, 0], [0, 0, 8]]


def test_external_data_is_found_beside_the_model_or_where_we_are_told(tmp_path):
    (store := tmp_path / "store").mkdir()
    onnx.save(dense(), store / "model.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    (snapshot := tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights"):  # as in a download cache
        (snapshot / name).symlink_to(store / name)
    data, feeds = (store / "model.onnx").read_bytes(), {"x": normal(2, 4)}
    graphs = [nd.SameDiff.from_onnx(folder / "model.onnx") for folder in (store, snapshot)]
    for sd in (*graphs, nd.SameDiff.from_onnx(data, external_data_dir=store)):
        assert_same(sd.output(feeds).values(), in_onnxruntime(dense(), feeds))
    with pytest.raises(ValueError, match="external_data_dir"):
        nd.SameDiff.from_onnx(data)


def test_without_the_extra_a_saved_graph_runs_and_importing_names_the_command(tmp_path):
    nd.SameDiff.from_onnx(attention()).save(tmp_path / "graph.sd")
    code = """if True:
        import sys; sys.modules["onnx"] = None
        import numpy as np, nd4jpy as nd
        sd = nd.SameDiff.load("graph.sd")
        print(sd.output({"x": np.ones((1, 2, 8))})["y"].shape)
        for call in (sd.to_onnx, lambda: sd.from_onnx(b""), lambda: __import__("nd4jpy.onnx_backend")):
            try: call()
            except ImportError as error: print(error)"""
    environment = os.environ | {"PYTHONPATH": str(Path(nd.__file__).parents[1])}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.startswith("(1, 2, 8)") and run.stdout.count('pip install ".[onnx]"') == 3, run.stderr


def test_the_backend_takes_inputs_in_any_form():
    prepared, x = onnx_backend.prepare(dense()), normal(2, 4)
    for inputs in (x, [x], {"x": x}, [onnx.numpy_helper.from_array(x)]):
        results = prepared.run(inputs)
        assert results["y"] is results[0]
        assert_same(results, in_onnxruntime(dense(), {"x": x}))
    with pytest.raises(ValueError, match=r"inputs \['x'\], but got 2"):
        prepared.run([x, x])
    assert onnx_backend.run_node(helper.make_node("Mul", ["a", "a"], ["b"]), [np.int8(3)] * 2)[0] == 9


def test_the_backend_says_what_it_cannot_run():
    assert onnx_backend.is_compatible(dense()) and not onnx_backend.supports_device("CUDA")
    assert not onnx_backend.is_compatible(parse("g (float[2, 2] x) => (float y) { y = DFT(x) }"))
    with pytest.raises(ValueError, match="'CUDA'"):
        onnx_backend.prepare(dense(), "CUDA")


@pytest.mark.filterwarnings("ignore")
def test_onnxs_own_runner_accepts_the_backend():
    from onnx.backend.test import BackendTest

    tests = BackendTest(onnx_backend).test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestSuite([tests("test_add_cpu"), tests("test_top_k_cpu")]).run(unittest.TestResult())
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (2, [], [], [])


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Gather(table, i)", lambda table, i: table[i]),
        ("Concat<axis = 0>(table, table)", lambda table, i: np.concatenate([table, table])),
        ("Tile(table, twice)", lambda table, i: np.tile(table, (2, 2))),
        ("Pad(table, border)", lambda table, i: np.pad(table, 1)),
    ],
)
def test_look_ups_and_joins_need_no_fallback(node, expected, stats):
    model = parse(f"g (float[8, 4] table, int64[n] i) => (float[a, b] y) {{ z = {node}  y = Neg(z) }}",
                  twice=np.int64([2, 2]), border=np.int64([1] * 4))  # fmt: skip
    sd, feeds = nd.SameDiff.from_onnx(model), {"table": normal(8, 4), "i": np.arange(5000) % 16 - 8}
    stats.reset()
    assert_same(sd.output(feeds).values(), [-expected(**feeds)])
    assert stats.fallbacks == 0
