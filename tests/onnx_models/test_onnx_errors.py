"""Models that are unsupported or damaged get one clear error."""

import os

import numpy as np
import pytest
from onnx_helpers import normal, onnx, parse

import nd4jpy as nd

from_onnx = nd.SameDiff.from_onnx


def unary(body, opset=18, functions="", **weights):
    return parse(f"g (float[2, 4] x) => (float[2, 4] y) {{ {body} }}", opset, functions, **weights)


def test_one_error_lists_every_missing_operator_with_a_node():
    functions = """<domain: "local", opset_import: ["" : 18]> Wrapped (x) => (y) { [inner] y = DFT(x) }"""
    body = """[first] a = STFT(x, x)  [second] b = STFT(a, a)  c = local.Wrapped(b)  [foreign] d = com.example.Fancy(c)
              [narrow] e = Cast<to = 16>(d)  [noise] f = Bernoulli(x)  [new] g = Gelu(x)
              [choice] y = If(e) <then_branch = t () => (float z) { [nested] z = RandomNormalLike(x) },
                                  else_branch = e () => (float z) { z = Abs(x) }>"""
    with pytest.raises(NotImplementedError) as caught:
        from_onnx(unary(body, functions=functions))
    expected = {
        "STFT": "first",
        "DFT": "inner",
        "com.example.Fancy": "foreign",
        "values of type bfloat16": "narrow",
        "Bernoulli": "noise",
        "Gelu (not part of opset 18)": "new",
        "RandomNormalLike": "nested",
    }
    assert caught.value.operators == expected
    assert all(f"{operator}, used by the node {node!r}" in str(caught.value) for operator, node in expected.items())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (unary("y = Add(x, x)", 6), r"Add \(at opset 6"),
        (unary("y = Add(x, x)", 999), r"Add \(at opset 999"),
        (parse("g (string[2] x) => (string[2] y) { y = Identity(x) }"), "type string"),
        (parse("g (seq(float[2]) x) => (seq(float[2]) y) { y = Identity(x) }"), "type sequence"),
        (unary("y = Dropout(x, p, on)", p=np.float32(0.5), on=np.True_), "training mode"),
        (unary("y, a, b, c, d = BatchNormalization(x, w, w, w, w)", 9, w=normal(4)), "output 1"),
    ],
)
def test_unsupported_forms_are_refused_at_import(model, message):
    with pytest.raises(NotImplementedError, match=message):
        from_onnx(model)


def doubling_functions(count):
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    calls = [f"{header} F{n} (x) => (y) {{ h = local.F{n + 1}(x)  y = local.F{n + 1}(h) }}" for n in range(count)]
    return "\n".join([*calls, f"{header} F{count} (x) => (y) {{ y = Abs(x) }}"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (unary("a = Add(x, y)  y = Abs(a)"), "cycle: 'a' reads 'y' reads 'a'"),
        (unary("y = Add(x, ghost)"), "'y' reads 'ghost', which nothing"),
        (unary("y = Abs(x)  y = Neg(x)"), "'y' is defined twice"),
        (unary("z = Abs(x)"), "defines the output 'y'"),
        (unary("y = local.F0(x)", functions=doubling_functions(1).replace("F1(h)", "F0(h)")), "'F0' calls itself"),
        (unary("y = local.F0(x)", functions=doubling_functions(40)), "expand to more than"),
        (unary("y = local.F0(x)", functions=doubling_functions(70)), "nested more than"),
        (unary("[adder] y = Add(x)"), "Add node 'adder': .*at least 2 input"),
        (unary('y = Add(x, "")'), "needs its input 'B'"),
        (unary("y = Add(x, w)", w=np.int64([1])), "one type, not float32 and int64"),
        (unary("y = Add(x, w)", w=normal(3)), "Add node 'y': .*broadcast"),
        (unary("y = Relu<alpha = 1.0>(x)"), "no attribute 'alpha'"),
        (unary('y = Softmax<axis = "last">(x)'), "'axis' must be of type INT"),
        (unary("y = Softmax<axis = 2>(x)"), "axis 2 is out of bounds"),
        (unary("y = Concat(x, x)"), "needs the attribute 'axis'"),
        (unary("y = Reshape(x, to)", to=np.int64([3, 3])), r"cannot reshape .*\(3, 3\)"),
        (unary("y = Reshape(x, to)", to=np.float32([4, 2])), "list of integers"),
        (unary("to = ConstantOfShape(n)  y = Reshape(x, to)", n=np.int64([10**10])), "cannot have 10000000000"),
        (unary('y = Pad<mode = "mirror">(x, by)', by=np.int64([0] * 4)), "mode must be one of"),
        (unary("y = MaxPool<kernel_shape = [1], strides = [0]>(x)"), "strides"),
    ],
)
def test_malformed_graphs(model, message):
    with pytest.raises(ValueError, match=message):
        from_onnx(model)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [4], "raw_data": b"\0" * 15}, "takes 16 bytes, but it has 15"),
        ({"dims": [4], "float_data": [1] * 5}, "takes 4 elements, but it has 5"),
        ({"dims": [4], "int64_data": [1] * 4}, "takes 4 elements, but it has 0"),
        ({"dims": [2**40, 2**40], "raw_data": b""}, "but it has 0"),
        ({"dims": [-2, -2], "float_data": [1] * 4}, "negative size"),
    ],
)
def test_a_tensor_whose_data_and_shape_disagree(fields, message):
    model = unary("y = Add(x, w)")
    model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, **fields)
    with pytest.raises(ValueError, match=f"tensor 'w': .*{message}"):
        from_onnx(model)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "../outside"}, "outside the model's folder"),
        ({"location": "inner/../../outside"}, "outside the model's folder"),
        ({"location": "{root}/outside"}, "outside the model's folder"),
        ({"location": "link"}, "outside the model's folder"),
        ({"location": "absent"}, "is not a file"),
        ({"location": "pipe"}, "is not a file"),
        ({}, "is not a file"),
        ({"location": "inside", "offset": "4"}, "takes 16 bytes of 'inside', but it has 12"),
        ({"location": "inside", "length": "8"}, "but it has 8"),
        ({"location": "inside", "offset": "-4"}, "the offset '-4'"),
    ],
)
def test_bad_external_data(entries, message, tmp_path):
    (folder := tmp_path / "model").mkdir()
    for path in (tmp_path / "outside", folder / "inside"):
        path.write_bytes(normal(4).tobytes())
    (folder / "link").symlink_to(tmp_path / "outside")
    os.mkfifo(folder / "pipe")
    model = unary("y = Add(x, w)")
    tensor = model.graph.initializer.add(name="w", data_type=1, dims=[4], data_location=onnx.TensorProto.EXTERNAL)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value.format(root=tmp_path))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match=f"tensor 'w': .*{message}"):
        from_onnx(folder / "model.onnx")


def test_damaged_files_are_refused_or_still_make_sense():
    model = unary("h = Gemm<transB = 1>(x, w)  r = Reshape(h, to)  y = Elu(r)", w=normal(4, 4), to=np.int64([0, -1]))
    del model.opset_import[1]
    data = model.SerializeToString()
    for length in range(len(data)):
        with pytest.raises(ValueError, match="ONNX model"):
            from_onnx(data[:length])
    for place in range(len(data)):
        for byte in (0, 0x7F, 0xFF):
            try:
                from_onnx(data[:place] + bytes([byte]) + data[place + 1 :])
            except (ValueError, NotImplementedError) as error:
                assert str(error)


def test_a_source_of_another_kind():
    with pytest.raises(TypeError, match="not GraphProto"):
        from_onnx(unary("y = Abs(x)").graph)


def test_an_error_in_a_run_names_the_node():
    sd = from_onnx(parse("g (float[3] x, int64[1] at) => (float[1] y) { y = Gather(x, at) }"))
    with pytest.raises(IndexError, match="index 3 is out of bounds.*'y'"):
        sd.output({"x": normal(3), "at": [3]})
