"""Small models from text or from one node, and onnxruntime as the judge."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
helper = onnx.helper


def parse(text, opset=18, functions="", **weights):
    """A model in ONNX's text syntax, with `weights` as initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}\n{functions}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def declared(name, value, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def session_of(source):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(source, options)


def in_onnxruntime(model, feeds):
    session = session_of(model.SerializeToString())
    return session.run(None, {each.name: np.asarray(feeds[each.name]) for each in session.get_inputs()})


def assert_same(actual, expected, rtol=1e-5, atol=1e-5):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_exports(sd, feeds, **tolerances):
    """The exported graph passes the checker, and gives our results in onnxruntime."""
    model = sd.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    assert_same(list(sd.output(feeds).values()), in_onnxruntime(model, feeds), **tolerances)
    return model


def normal(*shape, dtype=np.float32):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(dtype)
