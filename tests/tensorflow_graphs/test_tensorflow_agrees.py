"""The examples and the importer against TensorFlow itself, where that happens to be installed."""

import inspect
import re

import numpy as np
import pytest
from graph_defs import assert_matches, reloaded
from more_op_examples import EXAMPLES

import nd4jpy as nd
from nd4jpy._formats.tensorflow import converters, lists

tf = pytest.importorskip("tensorflow", reason="TensorFlow is not a dependency; install it to check the examples")
registry = pytest.importorskip("tensorflow.python.framework.op_def_registry")
freezing = pytest.importorskip("tensorflow.python.framework.convert_to_constants")
NO_KERNEL = "Could not find device|has been removed|do not yet support|OpKernel 'TopK'"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.op)
def test_example(example):
    inputs, operands = list(map(tf.constant, example.inputs)), {}
    arguments = registry.get(example.op).input_arg
    function = getattr(tf.raw_ops, example.op)
    for place, (name, argument) in enumerate(zip(inspect.signature(function).parameters, arguments, strict=False)):
        if argument.number_attr or argument.type_list_attr:
            lists = sum(bool(each.number_attr or each.type_list_attr) for each in arguments[place:])
            operands[name] = [inputs.pop(0) for _ in range((len(inputs) - len(arguments) + place + lists) // lists)]
        else:
            operands[name] = inputs.pop(0)
    attributes = {
        key.replace("squeeze_dims", "axis"): value for key, value in example.attributes.items() if key not in ("N", "U")
    }
    try:
        found = function(**operands, **attributes)
    except tf.errors.OpError as error:
        if not str(attributes.get("data_format")).startswith("NC") and not re.search(NO_KERNEL, error.message):
            raise
        pytest.skip(f"TensorFlow has no CPU kernel for this: {error.message[:80]}")
    for result, expected in zip(found if isinstance(found, (list, tuple)) else [found], example.outputs, strict=False):
        assert_matches(np.asarray(result), expected, expected)


def test_a_frozen_keras_model():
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


def test_the_names_of_outputs():
    named = {op: each.outputs for op, each in converters._converters.items() if isinstance(each.outputs, tuple)}
    named |= {op: tuple(each.results) for op, each in lists.LIST_OPS.items()}
    for op in (*converters._converters, *lists.LIST_OPS):
        theirs = tuple(argument.name for argument in registry.get(op).output_arg)
        assert named.get(op) == theirs or (op not in named and len(theirs) < 2), op


def recurrent_model():
    layers = tf.keras.layers
    steps = [layers.Masking(), layers.Bidirectional(layers.LSTM(4, return_sequences=True))]
    steps += [layers.GRU(3, return_sequences=True), layers.SimpleRNN(2, go_backwards=True)]
    return tf.keras.Sequential([tf.keras.Input((None, 3)), *steps])


def branching(x):
    total = tf.zeros_like(x[0])
    for i in tf.range(tf.shape(x)[0]):
        if tf.reduce_sum(x[i]) > 0:
            for _ in tf.range(i):
                total = tf.tanh(total + x[i])
        else:
            total += tf.switch_case(i - 1, [lambda: x[0], lambda: 2 * x[1], lambda: x[2] ** 2])
    return total


def collecting(x):
    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    for i in tf.range(tf.shape(x)[0]):
        rows = rows.write(i, tf.boolean_mask(x[i], x[i, :, 0] > 0))
    return rows.concat()


PROGRAMS = {
    "recurrent": recurrent_model,
    "branching": lambda: branching,
    "collecting": lambda: collecting,
    "scan": lambda: (
        lambda x: tf.scan(lambda h, row: tf.sin(h * row), tf.map_fn(tf.function(tf.nn.softmax), x), reverse=True)
    ),
}


@pytest.mark.parametrize("is_lowered", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_control_flow_and_its_gradient(name, is_lowered):
    program = tf.function(PROGRAMS[name]())
    function = tf.function(lambda x: program(x)).get_concrete_function(tf.TensorSpec((None, None, 3)))
    frozen = freezing.convert_variables_to_constants_v2(function, lower_control_flow=is_lowered)
    sd = reloaded(nd.SameDiff.from_tensorflow(frozen.graph.as_graph_def().SerializeToString()))
    batch = np.random.default_rng(0).normal(size=(7, 4, 3)).astype(np.float32)
    batch[1, 2:] = 0
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(batch))
        loss = tf.reduce_sum((expected := program(x)) ** 2)
    np.testing.assert_allclose(sd.output({"x": batch})["Identity"], expected, atol=1e-5)
    gradient = sd.calculate_gradients({"x": batch}, ["x"], loss=(sd["Identity"] ** 2).sum())["x"]
    np.testing.assert_allclose(gradient, tf.convert_to_tensor(tape.gradient(loss, x)), atol=1e-4)
