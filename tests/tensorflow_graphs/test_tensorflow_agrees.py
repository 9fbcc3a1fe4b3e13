"""The examples and the importer against TensorFlow itself, where that happens to be installed."""

import inspect

import numpy as np
import pytest
from graph_defs import assert_matches
from op_examples import EXAMPLES

import nd4jpy as nd

tf = pytest.importorskip("tensorflow", reason="TensorFlow is not a dependency; install it to check the examples")
registry = pytest.importorskip("tensorflow.python.framework.op_def_registry")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.op)
def test_example(example):
    inputs, operands = list(map(tf.constant, example.inputs)), {}
    arguments = registry.get(example.op).input_arg
    function = getattr(tf.raw_ops, example.op)
    for place, (name, argument) in enumerate(zip(inspect.signature(function).parameters, arguments, strict=False)):
        if argument.number_attr or argument.type_list_attr:
            operands[name] = [inputs.pop(0) for _ in range(len(inputs) - len(arguments) + place + 1)]
        else:
            operands[name] = inputs.pop(0)
    attributes = {
        key.replace("squeeze_dims", "axis"): value for key, value in example.attributes.items() if key not in ("N", "U")
    }
    try:
        found = function(**operands, **attributes)
    except tf.errors.OpError as error:
        if not str(attributes.get("data_format")).startswith("NC"):
            raise
        pytest.skip(f"no CPU kernel for channels first: {error.message[:80]}")
    for result, expected in zip(found if isinstance(found, (list, tuple)) else [found], example.outputs, strict=False):
        assert_matches(np.asarray(result), expected, expected)


def test_a_frozen_keras_model():
    freezing = pytest.importorskip("tensorflow.python.framework.convert_to_constants")
    layers = tf.keras.layers
    images = tf.keras.Input((12, 12, 3))
    x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same")(images)))
    x = layers.MaxPool2D()(x + layers.SeparableConv2D(8, 3, padding="same", activation="gelu")(x))
    x = layers.Dense(8)(layers.LayerNormalization()(layers.Reshape((-1, 8))(x)))
    model = tf.keras.Model(images, layers.Dense(5, activation="softmax")(layers.Flatten()(x)))
    function = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec((None, 12, 12, 3)))
    sd = nd.SameDiff.from_tensorflow(freezing.convert_variables_to_constants_v2(function).graph.as_graph_def())
    batch = np.random.default_rng(0).normal(size=(3, 12, 12, 3)).astype(np.float32)
    np.testing.assert_allclose(sd.output({"x": batch})["Identity"], model(batch), atol=1e-5)
