"""What the comparison of each opset with onnxruntime leaves out: other domains, gradients and malformed nodes."""

import pickle

import numpy as np
import pytest
from onnx_helpers import assert_same, declared, helper, in_onnxruntime, normal, onnx

import nd4jpy as nd

ML = "ai.onnx.ml"


def one_node(operator, inputs, domain="", opset=26, outputs=1, **attributes):
    feeds = {f"x{place}": np.asarray(value) for place, value in enumerate(inputs)}
    results = [f"y{place}" for place in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, list(feeds), results, domain=domain, **attributes)],
        "case",
        [declared(name, value, value.shape) for name, value in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(ML, 5)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def run(*args, **kwargs):
    model, feeds = one_node(*args, **kwargs)
    return list(pickle.loads(pickle.dumps(nd.SameDiff.from_onnx(model))).output(feeds).values())


def assert_agrees(*args, tolerance=1e-5, **kwargs):
    assert_same(run(*args, **kwargs), in_onnxruntime(*one_node(*args, **kwargs)), tolerance, tolerance)


def forest(**changes):
    """Two trees with a node of each mode between them."""
    attributes = {
        "tree_roots": [0, 4],
        "nodes_modes": np.uint8([0, 6, 2, 5, 1, 3, 6, 4]),
        "nodes_splits": np.float32([0, 0, 1, -1, 1, 0, 0, 2]),
        "membership_values": np.float32([1, -1, np.nan, 0, 2, np.nan]),
        "nodes_featureids": [0, 1, 2, 1, 2, 0, 1, 0],
        "nodes_missing_value_tracks_true": [1, 0, 1, 0, 0, 0, 1, 0],
        "nodes_trueleafs": [0, 1, 0, 1, 0, 1, 1, 1],
        "nodes_truenodeids": [1, 0, 3, 2, 5, 5, 7, 8],
        "nodes_falseleafs": [0, 1, 1, 1, 0, 1, 0, 1],
        "nodes_falsenodeids": [2, 1, 4, 3, 6, 6, 7, 9],
        "leaf_targetids": [0, 1, 2, 0, 1, 0, 1, 2, 2, 1],
        "leaf_weights": np.linspace(0.05, 0.45, 10, dtype=np.float32),
        "n_targets": 3,
    } | changes
    return {k: onnx.numpy_helper.from_array(v) if isinstance(v, np.ndarray) else v for k, v in attributes.items()}


SAMPLES = np.random.default_rng(0).choice(np.float32([-1, 0, 1, 2, np.nan]), (200, 3))


@pytest.mark.parametrize(("aggregate", "transform"), [(0, 0), (1, 0), (2, 0), (3, 0), (1, 3)])
def test_a_tree_ensemble_agrees_with_onnxruntime(aggregate, transform):
    assert_agrees("TreeEnsemble", [SAMPLES], ML, **forest(aggregate_function=aggregate, post_transform=transform))


def test_a_tree_ensembles_transforms_are_numbered_as_in_the_specification():
    """onnxruntime 1.32 has these two the other way round."""
    scores, softmax, logistic = (run("TreeEnsemble", [SAMPLES], ML, **forest(post_transform=n))[0] for n in range(3))
    assert_same([softmax, logistic], [np.exp(scores) / np.exp(scores).sum(1, keepdims=True), 1 / (1 + np.exp(-scores))])


def test_a_probit_agrees_as_far_as_onnxruntime_approximates_it():
    one_target = forest(post_transform=4, n_targets=1, leaf_targetids=[0] * 10)
    assert_agrees("TreeEnsemble", [SAMPLES], ML, tolerance=2e-3, **one_target)


def test_nodes_that_cannot_be_exported_again_agree_with_onnxruntime():
    assert_agrees("GridSample", [normal(2, 3, 4, 5), normal(2, 3, 3, 2)], opset=16, mode="bicubic")
    assert_agrees("MaxUnpool", [normal(1, 2, 2), [[[1, 2], [9, 5]]], [1, 2, 5]], kernel_shape=[2], strides=[2])
    assert_agrees("MelWeightMatrix", [20, 127, 16000, np.float32(60), np.float32(7600)])
    assert_agrees("MelWeightMatrix", [9, 16, 8000, np.float32(0), np.float32(4000)], output_datatype=11)


@pytest.mark.parametrize("shape", [(4,), (2, 3, 4)])
def test_features_are_picked_and_binarized(shape):
    assert_agrees("ArrayFeatureExtractor", [normal(*shape), np.int64([[3, 0, 3]])], ML)
    assert_agrees("Binarizer", [normal(*shape)], ML, threshold=0.3)


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 0), (1, 1)])
def test_products_accumulate_in_order(exclusive, reverse):
    x = np.float32([[1e-30, 1e-30, 1e30, 1e30], [2, -3, 0, 5]])
    assert_agrees("CumProd", [x, np.int64(-1)], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize(("mode", "starts"), [("linear", [3, 0]), ("circular", [4, 11])])
def test_a_cache_is_written_from_each_members_own_place(mode, starts):
    assert_agrees("TensorScatter", [normal(2, 5, 3, 4), normal(2, 2, 3, 4), starts], axis=1, mode=mode)


def test_an_integer_scale_does_not_cut_what_is_quantised():
    (y,) = run("QuantizeLinear", [np.float32([1.5, 5.8, -3.2, 8.5]), np.int32(2), np.int8(0)])
    assert y.tolist() == [1, 3, -2, 4]


def test_a_batch_first_layer_is_the_same_layer_transposed():
    x, h, weights = normal(5, 3, 2), normal(2, 3, 4), [normal(2, 12, 2), normal(2, 12, 4), normal(2, 24)]
    lengths, options = np.int32([2, 5, 0]), {"opset": 14, "outputs": 2, "hidden_size": 4, "direction": "bidirectional"}
    series, last = in_onnxruntime(*one_node("GRU", [x, *weights, lengths, h], **options))
    found = run("GRU", [x.swapaxes(0, 1), *weights, lengths, h.swapaxes(0, 1)], layout=1, **options)
    assert_same(found, [series.transpose(2, 0, 1, 3), last.swapaxes(0, 1)])


def wide(*shape):
    return normal(*shape, dtype=np.float64)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("GridSample", [wide(2, 2, 4, 3), wide(2, 3, 2, 2)], {"mode": "cubic", "padding_mode": "reflection"}),
        ("GridSample", [wide(1, 2, 5), wide(1, 4, 1)], {}),
        ("AffineGrid", [wide(2, 2, 3), [2, 1, 3, 2]], {}),
        ("DeformConv", [wide(1, 2, 4, 3), wide(3, 2, 2, 2), wide(1, 8, 3, 2), wide(3), wide(1, 4, 3, 2)], {}),
        ("Col2Im", [wide(1, 8, 4), [3, 3], [2, 2]], {}),
        ("MaxUnpool", [wide(1, 1, 2), [[[1, 2]]]], {"kernel_shape": [2], "strides": [2]}),
        ("CumProd", [wide(2, 5), 1], {"exclusive": 1, "reverse": 1}),
        ("Det", [wide(2, 3, 3)], {}),
        ("Unique", [wide(5)], {}),
        ("Celu", [wide(6)], {"alpha": -2.0}),
        ("TensorScatter", [wide(2, 4, 3), wide(2, 2, 3), [0, 2]], {}),
        ("ReverseSequence", [wide(3, 2), [2, 3]], {}),
        ("LSTM", [wide(3, 2, 2), wide(2, 8, 2), -wide(2, 8, 2), wide(2, 16)], {"direction": "bidirectional"}),
    ],
)
def test_gradients_agree_with_finite_differences(operator, inputs, attributes):
    model, feeds = one_node(operator, inputs, **attributes)
    sd = nd.SameDiff.from_onnx(model)
    loss = np.sin(sd["y0"] + 1).sum()
    floats = [name for name, value in feeds.items() if value.dtype.kind == "f"]
    for name, gradient in sd.calculate_gradients(feeds, floats, loss=loss).items():
        step = 1e-6 * np.cos(np.arange(gradient.size)).reshape(gradient.shape)
        high, low = (loss.eval(feeds | {name: feeds[name] + sign * step}) for sign in (1, -1))
        assert np.sum(gradient * step) == pytest.approx((high - low) / 2, rel=1e-5, abs=1e-13)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "message"),
    [
        ("TreeEnsemble", [SAMPLES], forest(nodes_truenodeids=[0, 0, 3, 2, 5, 5, 7, 8]), "cycle"),
        ("TreeEnsemble", [SAMPLES], forest(nodes_falsenodeids=[2, 1, 4, 3, 6, 6, 7, 10]), "nodes_falsenodeids"),
        ("TreeEnsemble", [SAMPLES], forest(membership_values=np.float32([1, np.nan])), "a set for each"),
        ("TreeEnsemble", [SAMPLES[:, :2]], forest(), "feature 2"),
        ("GridSample", [normal(1, 1, 2, 2), normal(1, 2, 2, 3)], {}, "does not suit"),
        ("Col2Im", [normal(1, 8, 5), [3, 3], [2, 2]], {}, "do not hold 4 blocks"),
        ("MaxUnpool", [normal(1, 1, 2), [[[1, -1]]]], {"kernel_shape": [2]}, "do not lie in"),
        ("TensorScatter", [normal(2, 4, 3), normal(2, 2, 3), [0, 3]], {}, "cannot write 2 of 4"),
        ("BitCast", [normal(2)], {"to": 7}, "another width"),
        ("RNN", [normal(3, 2, 2), normal(1, 4, 2), normal(1, 4, 4)], {"hidden_size": 5}, "R must have"),
        ("RNN", [normal(3, 2, 2), normal(1, 4, 2), normal(1, 4, 4)], {"activations": ["Gelu"]}, "an activation"),
    ],
)
def test_a_malformed_node_is_a_clear_error(operator, inputs, attributes, message):
    with pytest.raises(ValueError, match=message):
        run(operator, inputs, ML if operator == "TreeEnsemble" else "", **attributes)
