"""An import works in proportion to the file, and what it leaves for the run gives the same results."""

import sys

import numpy as np
import pytest
from conftest import without_sanitizer
from onnx_helpers import assert_exports, assert_same, in_onnxruntime, normal, onnx, parse

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._formats import allowance
from nd4jpy._formats.folding import Folder
from nd4jpy._formats.onnx import expansion, reading

from_onnx = nd.SameDiff.from_onnx
HUGE, SMALL, MOST_BYTES = 100_000_000, 300, 100_000_000
ONES = "ConstantOfShape<value = int64[1] {1}>"
CONSTANTS = {"zero": np.int64(0), "one": np.int64(1), "first": np.int64([0]), "pair": np.float32([0, 1])}
# The inputs and the nodes of models that take memory or time in proportion to N, which `n` and `ns` hold too.
GROWING = {
    "range": ("", "y = Range(zero, n, one)"),
    "folded fill": ("float[1] x", f"a = {ONES}(ns)  b = CumSum(a, zero)  c = Gather(b, first)  y = Reshape(x, c)"),
    "folded range": ("float[1] x", "a = Range(one, n, one)  b = Gather(a, first)  y = Reshape(x, b)"),
    "folded search": (
        "float[1] x",
        f"a = {ONES}(ns)  b = NonZero(a)  c = ReduceMin<keepdims = 0>(b)  y = CumSum(x, c)",
    ),
    "folded window": (
        "float[1] x",
        """a = Constant<value = float[1, 1, 1] {1}>()  b = Conv<pads = [0, N], strides = [1N]>(a, a)
           c = Cast<to = 7>(b)  d = ReduceMax<keepdims = 0>(c)  e = Unsqueeze(d, first)  y = Reshape(x, e)""",
    ),
    "eye": ("float[2, N] x", "y = EyeLike(x)"),
    "triangle": ("float[2, N] x", "y = Trilu(x)"),
    "one hot": ("int64[2] x", "y = OneHot(x, n, pair)"),
    "gather elements": ("float[N, 2] x, int64[N, 1] at", "y = GatherElements<axis = 1>(x, at)"),
    "gather batches": ("float[N, 2] x, int64[N, 1] at", "y = GatherND<batch_dims = 1>(x, at)"),
    "empty maximum": ("float[0, N] x", "y = ReduceMax(x, first)"),
    "diagonal": ("float[N, N] x", 'y = Einsum<equation = "ii->i">(x)'),
    "enlarge": ("float[2] x", 'y = Resize(x, "", "", ns)'),
    "shrink": (
        "float[1, N] x",
        's = Constant<value_ints = [1, 1]>()  y = Resize<mode = "linear", antialias = 1>(x, "", "", s)',
    ),
    "blocks": ("int8[N] x, float[2] scale", "y = DequantizeLinear<axis = 0, block_size = HALF>(x, scale)"),
    "affine grid": ("float[1, 2, 3] x", "s = Constant<value_ints = [1, 1, 1, N]>()  y = AffineGrid(x, s)"),
    "mel weights": ("", "hertz = Constant<value_float = 0.25>()  y = MelWeightMatrix(one, n, one, hertz, hertz)"),
    "transposed convolution": ("float[1, 1, 2] x, float[1, 1, 1] w", "y = ConvTranspose<strides = [N]>(x, w)"),
}
HEADER = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def growing(name, size):
    inputs, body = GROWING[name]
    text = f"g ({inputs}) => (y) {{ {body} }}".replace("HALF", str(size // 2))
    text = text.replace("N]", f"{size}]").replace("[N,", f"[{size},")
    return parse(text, 21, n=np.int64(size), ns=np.int64([size]), **CONSTANTS)


def feeds_for(sd):
    kinds = {"f": lambda shape: normal(*shape), "i": lambda shape: np.indices(shape).sum(0) % 2}
    return {each.name: kinds[each.dtype.kind](each.shape).astype(each.dtype) for each in sd.placeholders}


def deferred(sd):
    return sd.summary().count("onnx.deferred")


def doubling(depth, last):
    calls = [f"{HEADER} F{n} (x) => (y) {{ h = local.F{n + 1}(x)  y = local.F{n + 1}(h) }}" for n in range(depth)]
    functions = "\n".join([*calls, f"{HEADER} F{depth} (x) => (y) {{ {last} }}"])
    return parse("g (float[1] x) => (y) { y = local.F0(x) }", functions=functions)


@pytest.mark.parametrize("name", GROWING)
def test_a_huge_size_takes_no_memory_at_import_or_load(name, tmp_path):
    model = growing(name, HUGE)
    assert peak_memory(lambda: from_onnx(model))[1] < MOST_BYTES
    if name not in ("folded fill", "folded search"):  # saving writes a fill out in full
        from_onnx(model).save(tmp_path / "graph.sd")
        assert peak_memory(lambda: nd.SameDiff.load(tmp_path / "graph.sd"))[1] < MOST_BYTES


@pytest.mark.parametrize("name", GROWING)
def test_what_waits_for_a_run_gives_the_same_result(name, monkeypatch):
    model = growing(name, SMALL)
    folded = from_onnx(model)
    feeds = feeds_for(folded)
    monkeypatch.setattr(allowance, "ELEMENTS", 0)
    waiting = from_onnx(model)
    if name not in ("folded window", "transposed convolution"):
        assert deferred(waiting) > deferred(folded)
    expected = in_onnxruntime(model, feeds)
    for sd in (folded, waiting):
        assert_same(sd.output(feeds).values(), expected)


def test_a_range_that_waits_can_be_exported(monkeypatch):
    monkeypatch.setattr(allowance, "ELEMENTS", 0)
    assert_exports(from_onnx(growing("range", SMALL)), {})


@without_sanitizer
def test_many_modest_tensors_share_the_allowance_and_shapes_still_fold():
    ranges = "  ".join(f"r{k} = Range(zero, n, one)" for k in range(64))
    body = f"{ranges}  s = Shape(x)  t = Add(s, one)  y = ConstantOfShape(t)"
    model = parse(f"g (float[2, 3] x) => (y) {{ {body} }}", n=np.int64(2**20), **CONSTANTS)
    sd, peak = peak_memory(lambda: from_onnx(model))
    assert peak < MOST_BYTES and sd["y"].op is None and sd["y"].shape == (3, 4)


def test_an_empty_tensor_is_not_listed_row_by_row():
    model = parse("g (float[1] x) => (y) { y = Reshape(x, to) }", to=np.zeros((HUGE // 10, 0), np.int64))
    assert peak_memory(lambda: from_onnx(model))[1] < MOST_BYTES


def test_a_chain_of_constants_is_computed_once(monkeypatch):
    steps = "  ".join(f"s{k + 1} = Abs(s{k})  x{k + 1} = Reshape(x{k}, s{k + 1})" for k in range(50))
    computed, compute = [], Folder._compute
    monkeypatch.setattr(Folder, "_compute", lambda self, each: (computed.append(each), compute(self, each)))
    sd = from_onnx(parse(f"g (float[2] x0) => (x50) {{ {steps} }}", s0=np.int64([2])))
    assert not deferred(sd) and len(computed) == 51


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("x{1} = Gather(x{0}, x{0})", "axes, and the limit is 64"),
        ("t{0} = Transpose(x{0})  p{0} = Mul(x{0}, t{0})  x{1} = Flatten<axis = 0>(p{0})", "does not fit in 64 bits"),
    ],
)
def test_a_shape_that_keeps_doubling_is_refused(step, message):
    steps = "  ".join(step.format(k, k + 1) for k in range(12))
    with pytest.raises(ValueError, match=message):
        from_onnx(parse(f"g (int64[1, 2] x0) => (x12) {{ {steps} }}"))


@pytest.mark.parametrize(
    ("depth", "last"),
    [
        (18, "y = Abs(x)"),
        (5, f"y = Sum({', '.join('x' * 400)})"),
        (8, f"c = Constant<value_floats = [{', '.join(['1.0'] * 4000)}]>()  y = Abs(x)"),
    ],
    ids=["many nodes", "many inputs", "large attribute"],
)
def test_functions_expand_in_proportion_to_the_file(depth, last, monkeypatch):
    monkeypatch.setattr(expansion, "NODES", 100)
    from_onnx(doubling(1, last))
    with pytest.raises(ValueError, match="the most for a file its size"):
        from_onnx(doubling(depth, last))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked for small pages")
def test_a_sparse_initializer_takes_memory_only_for_its_values():
    model, places = parse("g (int64[2] at) => (y) { y = Gather(w, at) }"), np.arange(200) << 19
    values, indices = onnx.numpy_helper.from_array(np.ones(200, np.float32), "w"), onnx.numpy_helper.from_array(places)
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [200 << 19]))
    sd, peak = peak_memory(lambda: from_onnx(model))
    assert peak < MOST_BYTES and sd["y"].eval({"at": [1, 1 << 19]}).tolist() == [0, 1]


def test_external_data_may_be_shared_but_not_without_end(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SPARE_BYTES", 0)
    (tmp_path / "data").write_bytes(normal(4).tobytes())

    def sharing(count):
        names = [f"w{k}" for k in range(count)]
        model = parse(f"g () => (y) {{ y = Sum({', '.join(names)}) }}")
        for name in names:
            tensor = model.graph.initializer.add(name=name, data_type=1, dims=[4], data_location="EXTERNAL")
            tensor.external_data.add(key="location", value="data")
        return from_onnx(model, external_data_dir=tmp_path)

    assert_same([sharing(2)["y"].eval()], [2 * normal(4)])
    with pytest.raises(ValueError, match="read 'data' more than 16 times over"):
        sharing(17)
