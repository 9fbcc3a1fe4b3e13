"""What release 0.1.0 pickled and saved still loads, and does what it did then."""

import importlib
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from frozen_objects import FUSED, OBJECTS, X, plain, read_pickles, use_op

import nd4jpy as nd

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FROZEN = read_pickles()
NEEDS = {"ONNX": "onnx", "onnx": "onnx", "UnsupportedModel": "onnx", "TensorFlow": "tensorboard"}


def require_extras(name):
    for word, module in NEEDS.items():
        if word in name:
            pytest.importorskip(module)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert actual.keys() >= expected.keys()  # an op may gain a setting
        for key, item in expected.items():
            assert_same(actual[key], item)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, (np.ndarray, float)) and np.result_type(expected).kind in "fc":
        tolerance = 256 * np.finfo(np.result_type(expected)).eps if np.result_type(expected).itemsize > 2 else 0
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("name", FROZEN["names"])
def test_a_public_name_loads_as_what_it_names(name):
    require_extras(name)
    module, _, attribute = name.rpartition(".")
    assert pickle.loads(FROZEN["names"][name][0]) == getattr(importlib.import_module(module), attribute)


@pytest.mark.parametrize("name", FROZEN["objects"])
def test_an_object_loads_and_works(name):
    require_extras(name)
    (data, observed), (make, use) = FROZEN["objects"][name], OBJECTS[name]
    loaded, fresh = pickle.loads(data), make()
    assert type(loaded) is type(fresh)
    # An attribute that was added since needs a default on its class.
    attributes = [each for each in getattr(fresh, "__dict__", ()) if not each.startswith("__")]
    assert [each for each in attributes if not hasattr(loaded, each)] == []
    assert_same(plain(use(loaded)), observed)


@pytest.mark.parametrize("name", FUSED)
def test_a_fused_function_still_fuses(name, stats):
    pickle.loads(FROZEN["objects"][f"fused, {name}"][0])(X)
    assert stats.passes >= 1


@pytest.mark.parametrize("name", FROZEN["ops"])
def test_an_op_loads_and_runs(name):
    data, observed = FROZEN["ops"][name]
    op = pickle.loads(data)
    assert type(op) is nd.ops.by_name(*observed[:2])
    assert_same(plain(use_op(op)), observed)


@pytest.mark.parametrize("name", FROZEN["graphs"])
def test_a_saved_graph_of_each_op_loads_and_runs(name):
    data, (feeds, outputs) = FROZEN["graphs"][name]
    assert_same(plain(nd.SameDiff.load(io.BytesIO(data)).output(feeds)), plain(outputs))


def test_numpy_calls_are_saved_with_the_places_that_old_graphs_have():
    def places(sd):
        sd.save(file := io.BytesIO())
        with zipfile.ZipFile(file) as archive:
            nodes = json.loads(archive.read(next(n for n in archive.namelist() if n.endswith(".json"))))["nodes"]
        return {place for node in nodes if node.get("op") == "numpy_call" for place in node["properties"]["places"]}

    old = places(pickle.loads(FROZEN["objects"]["SameDiff, composites"][0]))
    assert old >= {"[0][0]", "[0][0][1]", "[1]['weights']"}
    assert places(OBJECTS["SameDiff, composites"][0]()) <= old


@pytest.mark.parametrize("wrong", [[X + 1e-9, 1], [X.astype(np.float32), 1], [X[:1], 1], [X, 2], [X, True], [X]])
def test_a_change_would_be_noticed(wrong):
    with pytest.raises((AssertionError, ValueError)):
        assert_same(wrong, [X, 1])
