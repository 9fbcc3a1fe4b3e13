"""The values, shapes, gradients, files, exports and errors of SameDiff's layers and other methods."""

import io

import numpy as np
import pytest
from finite_differences import as_list
from layer_cases import CASES, LENGTHS, conv, gru_step, layer, lstm_step, rng

import nd4jpy as nd
from nd4jpy.ops import DynamicCustomOp
from nd4jpy.ops._layers.recurrent import ACTIVATIONS

each_case = pytest.mark.parametrize("label", CASES)
NOT_IN_ONNX = {"lstm projected": "Recurrence with cell_clip", "confusion_matrix": "ConfusionMatrix"}


def graph_of(label, declared, dtype=np.float64):
    """The case on placeholders whose shapes are `declared(shape)`, and its feeds."""
    build, _, inputs = CASES[label]
    feeds = {f"x{place}": x.astype(dtype) if x.dtype.kind == "f" else x for place, x in enumerate(inputs)}
    sd = nd.SameDiff()
    results = build(sd, *(sd.placeholder(name, declared(x.shape), x.dtype) for name, x in feeds.items()))
    sd.outputs = as_list(results)
    return sd, feeds


def reloaded(sd):
    sd.save(file := io.BytesIO())
    return nd.SameDiff.load(file)


@each_case
def test_values_match_the_reference_whatever_the_graph_knows(label):
    expected = list(map(np.asarray, as_list(CASES[label].expected(*CASES[label].inputs))))
    # Whether x is one step or a sequence is decided by its rank.
    unranked = [] if label == "lstm of one step" else [lambda shape: None]
    for declared in (tuple, lambda shape: [None] * len(shape), *unranked):
        sd, feeds = graph_of(label, declared)
        for name, found, wanted in zip(sd.outputs, reloaded(sd).output(feeds).values(), expected, strict=True):
            assert (found.shape, found.dtype, sd[name].dtype) == (wanted.shape, wanted.dtype, wanted.dtype)
            np.testing.assert_allclose(found, wanted, rtol=1e-10, atol=1e-12)
            if declared is tuple and not label.startswith(("dynamic", "sequence_mask", "confusion_matrix")):
                assert sd[name].shape == wanted.shape
            assert all(size in (None, real) for size, real in zip(sd[name].shape or (), found.shape, strict=False))


@pytest.mark.parametrize("label", [label for label in CASES if any(x.dtype.kind == "f" for x in CASES[label].inputs)])
def test_gradients_match_finite_differences_in_a_run_and_in_fit(label):
    build, _, inputs = CASES[label]
    sd = nd.SameDiff()
    variables = [(sd.var if x.dtype.kind == "f" else sd.constant)(f"x{place}", x) for place, x in enumerate(inputs)]
    results = [z for z in as_list(build(sd, *variables)) if z.dtype.kind == "f"]
    if not results:
        return np.testing.assert_equal(label, "shape")
    sd.loss_variables = [(z * np.cos(np.arange(z.eval().size)).reshape(z.eval().shape)).sum() for z in results]
    gradients = sd.calculate_gradients()
    for name, gradient in gradients.items():
        start, direction = sd[name].value, rng.normal(size=gradient.shape)
        high, low = (sum(sd.output({name: start + h * direction}, sd.loss_variables).values()) for h in (1e-6, -1e-6))
        np.testing.assert_allclose(np.sum(gradient * direction), (high - low) / 2e-6, rtol=1e-5, atol=1e-7)
    if label != "dropout":
        sd.fit({}, nd.Sgd(0.0), epochs=2)  # so that the next step is a replay, if it can be one
        sd.fit({}, nd.Sgd(1.0))
        for name, gradient in gradients.items():
            np.testing.assert_allclose(inputs[int(name[1:])] - sd[name].value, gradient, rtol=1e-9, atol=1e-12)


@each_case
def test_onnxruntime_agrees_with_the_export(label):
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    # The first input's first size is left open, as a batch's would be.
    declared = iter([(None, *CASES[label].inputs[0].shape[1:])[: CASES[label].inputs[0].ndim]])
    sd, feeds = graph_of(label, lambda shape: next(declared, shape), np.float32)
    if label in NOT_IN_ONNX:
        with pytest.raises(NotImplementedError, match=NOT_IN_ONNX[label]):
            sd.to_onnx()
        return
    model = sd.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    theirs = session.run(None, {each.name: feeds[each.name] for each in session.get_inputs()})
    for found, wanted in zip(sd.output(feeds).values(), theirs, strict=True):
        assert found.dtype == wanted.dtype
        assert found.dtype != np.float64 or not any(x.dtype == np.float32 for x in feeds.values())
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5, strict=True)


def test_dilated_same_padding_is_exported_for_images_of_any_size():
    onnxruntime = pytest.importorskip("onnxruntime")
    x, w = (each.astype(np.float32) for each in CASES["conv2d dilated"].inputs)
    sd, window = nd.SameDiff(), {"padding": "same", "dilations": 2}
    z = sd.max_pooling2d(sd.conv2d(sd.placeholder("x", [None] * 4, np.float32), w, **window), 2, **window)
    (found,) = onnxruntime.InferenceSession(sd.to_onnx().SerializeToString()).run(None, {"x": x})
    np.testing.assert_allclose(found, z.eval({"x": x}), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_onnxruntime_agrees_on_each_activation(name):
    onnxruntime = pytest.importorskip("onnxruntime")
    x, w, r = (each.astype(np.float32) for each in CASES["gru"].inputs)
    sd = nd.SameDiff()
    series, _ = sd.gru(x, w, r, activations=[("hard_sigmoid", 0.1, 0.4), (name, 0.3, 0.6)])
    (found,) = onnxruntime.InferenceSession(sd.to_onnx(outputs=series).SerializeToString()).run(None, {})
    np.testing.assert_allclose(found, series.eval(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("batch", "features", "units"), [(1, 1, 1), (7, 3, 17), (101, 9, 32)])
@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_compiled_steps_at_awkward_sizes(cell, batch, features, units, dtype):
    gates, step, states = (4, lstm_step, 2) if cell == "lstm" else (3, gru_step, 1)
    shapes = (3, batch, features), (features, gates * units), (units, gates * units)
    arrays = [np.asfortranarray(rng.normal(0, 0.5, shape).astype(dtype)) for shape in shapes]
    sd = nd.SameDiff()
    variables = [sd.var(name, value) for name, value in zip("xwr", arrays, strict=True)]
    series = getattr(sd, cell)(*variables)[0]
    x, w, r = (array.astype(float) for array in arrays)
    close = {"rtol": 0, "atol": 200 * np.finfo(dtype).eps if dtype != "float16" else 2e-3}
    assert series.eval().dtype == dtype
    np.testing.assert_allclose(series.eval(), layer(step, x, [np.zeros((batch, units))] * states, w, r)[0], **close)
    # An activation that is spelled another way takes the steps that are written in ops.
    same = ["sigmoid", ("scaled_tanh", 1, 1), "tanh"][: gates - 1]
    unrolled = getattr(sd, cell)(*variables, activations=same)[0]
    found, wanted = (sd.calculate_gradients(loss=(z * z).mean()) for z in (series, unrolled))
    for name in "xwr":
        np.testing.assert_allclose(found[name], wanted[name], **close)


def test_the_padding_of_a_sequence_reaches_nothing():
    _, _, (x, w, r, *_) = CASES["lstm"]
    x = np.where((np.arange(4)[:, None] < LENGTHS)[..., None], x, np.nan)
    sd = nd.SameDiff()
    loss = sum(z.sum() for z in sd.lstm(x, sd.var("w", w), sd.var("r", r), lengths=LENGTHS))
    assert np.isfinite(loss.eval())
    assert all(np.isfinite(gradient).all() for gradient in sd.calculate_gradients(loss=loss).values())


def test_a_sequence_of_no_steps_keeps_its_state():
    sd, h = nd.SameDiff(), np.ones((3, 5))
    series, last = sd.gru(np.zeros((0, 3, 2)), np.ones((2, 15)), np.ones((5, 15)), h=h)
    assert series.eval().shape == (0, 3, 5)
    np.testing.assert_array_equal(last.eval(), h)


def built(name, inputs, integers=(), floats=(), booleans=()):
    builder = DynamicCustomOp.builder(name).add_inputs(*inputs).add_integer_arguments(*integers)
    return builder.add_floating_point_arguments(*floats).add_boolean_arguments(*booleans).build().exec()


@pytest.mark.parametrize(("weights_format", "order"), [(0, (0, 1, 2, 3)), (1, (3, 2, 0, 1)), (2, (3, 0, 1, 2))])
def test_conv2d_takes_nd4js_arguments(weights_format, order):
    _, _, (x, w, b) = CASES["conv2d"]
    found = built("conv2d", [x, w.transpose(order), b], [2, 3, 2, 1, 1, 2, 1, 1, 0, 0, weights_format])
    np.testing.assert_allclose(found, conv(x, w, b, strides=(2, 1), pads=[[1], [2]]), atol=1e-12)


@pytest.mark.parametrize("direction", range(5))
def test_lstm_layer_takes_nd4js_arguments(direction):
    x, w, r, lengths = rng.normal(size=(4, 3, 2)), rng.normal(size=(2, 2, 20)), rng.normal(size=(2, 5, 20)), [2, 4, 1]

    def run(x, way, reverse=False):
        options = {"lengths": lengths, "reverse": reverse, "squash": lambda g: np.maximum(g, 0.2 * g), "clip": 0.7}
        return layer(lstm_step, x, [np.zeros((3, 5))] * 2, w[way], r[way], **options)

    (ahead, _, first_c), (back, _, second_c), (flipped, _, flipped_c) = run(x, 0), run(x, 1, True), run(x[::-1], 0)
    series = [ahead, flipped[::-1], ahead + back, np.concatenate([ahead, back], 2), np.stack([ahead, back], 1)]
    inputs = [x, *((w, r) if direction > 1 else (w[0], r[0])), np.array(lengths)]
    flags = [False, True, False, False, False, True, False, True]
    found, last = built("lstmLayer", inputs, [3 * (direction == 4), direction, 2, 4, 0], [0.7, 0.2], flags)
    np.testing.assert_allclose(found, series[direction], atol=1e-12)
    np.testing.assert_allclose(last, [first_c, flipped_c, [first_c, second_c]][min(direction, 2)], atol=1e-12)


def test_cells_take_nd4js_arguments():
    x, h, c, w, r, p, b = (rng.normal(size=s) for s in [(3, 2), (3, 5), (3, 5), (2, 20), (5, 20), 15, 20])
    _, *expected = layer(lstm_step, x[None], [h, c], w, r, b, p, forget_bias=1)
    np.testing.assert_allclose(built("lstmCell", [x, h, c, w, r, p, np.eye(5), b], [1, 0], [0, 0, 1]), expected)
    swapped = np.r_[0:5, 10:15, 5:10, 15:20]
    block = built("lstmBlockCell", [x, c, h, np.vstack([w, r])[:, swapped], *np.split(p, 3), b[swapped]], [1], [1, 0])
    np.testing.assert_allclose([block[6], block[1]], expected)
    joined = np.vstack([w, r])
    _, new = layer(gru_step, x[None], [h], w[:, :15], r[:, :15], b[:15])
    np.testing.assert_allclose(built("gruCell", [x, h, joined[:, :10], joined[:, 10:15], b[:10], b[10:15]])[3], new)
    drives, echoes = np.split(x @ w[:, :15] + b[:15], 3, 1), np.split(h @ r[:, :15], 3, 1)
    reset, update = (1 / (1 + np.exp(-drives[gate] - echoes[gate])) for gate in (0, 1))
    new = update * h + (1 - update) * np.tanh(drives[2] + reset * echoes[2])
    np.testing.assert_allclose(built("gru", [x[None], h, w[:, :15], r[:, :15], b[:15]])[0], new)


def test_xw_plus_b_can_transpose_its_weights():
    _, _, (x, w, b) = CASES["xw_plus_b"]
    np.testing.assert_allclose(built("xw_plus_b", [x, w.T, b], [1]), x @ w + b)


def test_results_take_the_name():
    sd = nd.SameDiff()
    mean, variance = sd.moments(sd.one("x", (2, 3)), 0, name="m")
    assert (mean.name, variance.name, sd.conv1d(np.ones((1, 1, 2)), np.ones((1, 1, 1)), name="c").name) == (
        "m",
        "m:1",
        "c",
    )


ONES = np.ones((2, 3, 4, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sd: sd.conv2d(ONES, np.ones((2, 2, 5, 1))), "cannot convolve"),
        (lambda sd: sd.conv2d(ONES[0], np.ones((2, 2, 3, 1))), "images of conv2d must have the shape"),
        (lambda sd: sd.conv2d(ONES, np.ones((2, 2, 3, 4)), np.ones(1)), r"bias must have the shape \[4\]"),
        (lambda sd: sd.conv2d(ONES, np.ones((2, 2, 3, 1)), strides=(1, 1, 1)), "strides of conv2d must be 2"),
        (lambda sd: sd.conv2d(ONES, np.ones((2, 2, 3, 1)), strides=0), "strides"),
        (lambda sd: sd.conv2d(ONES, np.ones((2, 2, 3, 1)), padding="causal"), "padding must be one of"),
        (lambda sd: sd.conv2d(ONES, np.ones((2, 2, 3, 1)), data_format="NCW"), "data_format"),
        (lambda sd: sd.deconv2d(ONES, np.ones((2, 2, 1, 3)), padding=3), "cannot cut"),
        (lambda sd: sd.max_pooling2d(ONES, 7), "covers 7 pixels"),
        (lambda sd: sd.batch_norm(ONES, np.ones(4), np.ones(4)), r"mean must have the shape \[3\]"),
        (lambda sd: sd.dropout(ONES, 0), "chance to keep"),
        (lambda sd: sd.lstm(ONES[0], np.ones((4, 6)), np.ones((2, 6))), "not 4 for each unit"),
        (lambda sd: sd.gru(ONES[0], np.ones((4, 6)), np.ones((2, 6)), h=np.ones((1, 2))), "h must have the shape"),
        (lambda sd: sd.gru(ONES[0], np.ones((4, 6)), np.ones((2, 6)), activations=["relu", "gelu"]), "gelu"),
        (lambda sd: sd.space_to_depth(ONES, 3), "cannot be divided by 3"),
        (lambda sd: sd.batch_to_space(ONES, [2], [[4, 3]]), "crops"),
        (lambda sd: sd.scatter_add(ONES, [0, 1], np.ones((2, 4))), "updates must have the shape"),
        (lambda sd: sd.assign(np.ones(3), np.ones((2, 3))), "cannot be assigned"),
        (lambda sd: sd.merge_add(np.ones(3), np.ones(1)), "one shape"),
        (lambda sd: sd.loss_l1(np.ones((3, 1)), np.ones(3)), "labels have shape"),
        (lambda sd: sd.moments(ONES, name="taken"), "already has"),
    ],
)
def test_a_bad_call_raises_and_adds_nothing(call, message):
    sd = nd.SameDiff()
    sd.zero("taken:1", 2)
    with pytest.raises(ValueError, match=message):
        call(sd)
    assert (list(sd.variable_map), sd.ops) == (["taken:1"], [])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda sd: sd.gru(ONES[0], np.ones((4, 6)), np.ones((2, 6)), lengths=[1, 4, 1, 1])[0],
            "but there are 3 steps",
        ),
        (lambda sd: sd.reverse_sequence(ONES, [1, -1]), "lengths run from -1"),
        (lambda sd: sd.dynamic_partition(ONES, [0, 2], 2)[0], "partitions run from 0 to 2"),
        (lambda sd: sd.invert_permutation([0, 0]), "each number"),
        (lambda sd: sd.confusion_matrix([0, 3], [0, 1], 3), "classes run from 0 to 3"),
        (lambda sd: sd.sequence_mask([1.5]), "whole numbers"),
        (lambda sd: sd.scatter_mul(ONES, [2], ONES[:1]), "out of bounds"),
    ],
)
def test_a_bad_value_raises_when_the_graph_runs(call, message):
    with pytest.raises((ValueError, IndexError), match=message):
        call(nd.SameDiff()).eval()


@pytest.mark.parametrize(("dtype", "unit"), [("float16", 100), ("float16", 15000), ("float32", 1e37)])
def test_clipping_by_norm_does_not_overflow(dtype, unit):
    found = nd.SameDiff().clip_by_norm(np.array([3 * unit, 4 * unit], dtype), 250).eval()
    np.testing.assert_allclose(found, np.array([150, 200], dtype), rtol=1e-3, strict=True)


def test_a_confusion_matrix_takes_weights_in_third_place():
    sd = nd.SameDiff()
    found = sd.confusion_matrix([0, 1, 1], [1, 1, 1], sd.constant("weights", [2.0, 3.0, 4.0])).eval()
    assert found.tolist() == [[0, 2], [0, 7]]


def test_a_recurrent_layer_takes_its_bias_as_a_row():
    x, w, r, b = (rng.normal(size=shape) for shape in [(2, 3, 2), (2, 20), (5, 20), (1, 20)])
    expected, *_ = layer(lstm_step, x, [np.zeros((3, 5))] * 2, w, r, b[0])
    np.testing.assert_allclose(nd.SameDiff().lstm(x, w, r, b)[0].eval(), expected)


def test_three_dimensional_layers_and_the_lstm_op_are_exported():
    onnxruntime = pytest.importorskip("onnxruntime")
    sd, x = nd.SameDiff(), rng.normal(size=(2, 5, 4, 3, 2)).astype(np.float32)
    kernels, w, r = (rng.normal(size=shape).astype(np.float32) for shape in [(2, 3, 2, 2, 3), (2, 3, 8), (2, 2, 8)])
    window = {"padding": "same", "data_format": "NDHWC"}
    maps = sd.conv3d(sd.placeholder("x", [None, *x.shape[1:]], "float32"), kernels, strides=(2, 1, 2), **window)
    pooled = sd.max_pooling3d(maps, 2, strides=(1, 2, 2), **window).reshape(-1, 6, 3)
    build = DynamicCustomOp.same_diff_builder("lstmLayer", sd).add_inputs(pooled, w, r).add_floating_point_arguments(0)
    sd.outputs = build.add_integer_arguments(1, 3, 2, 0, 0).build().output_variables
    exported = onnxruntime.InferenceSession(sd.to_onnx().SerializeToString()).run(None, {"x": x})
    for theirs, ours in zip(exported, sd.output({"x": x}).values(), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-5)


def test_a_misspelled_keyword_is_named():
    with pytest.raises(TypeError, match="no keyword 'stride'"):
        nd.SameDiff().max_pooling2d(ONES, 2, stride=2)


def test_dup_is_independent():
    sd = nd.SameDiff()
    sd.loss_variables = [(sd.one("w", 2) * sd.placeholder("x", [None, 2], "float32")).sum().rename("loss")]
    sd.data_set_mapping = {"features": ["x"]}
    twin = sd.dup()
    twin.fit(nd.DataSet(np.ones((1, 2))), nd.Sgd(1.0))
    twin.data_set_mapping["features"].clear()
    assert list(twin.variable_map) == list(sd.variable_map)
    assert (twin["w"].value.tolist(), sd["w"].value.tolist(), sd.data_set_mapping) == (
        [0, 0],
        [1, 1],
        {"features": ["x"]},
    )


def test_the_graph_counts_what_it_knows():
    sd = nd.SameDiff()
    sd.zero("w", (2, 3), "float32").sum(0) + sd.placeholder("x", [None, 3])
    assert (sd.num_elements, sd.memory_for_graph, sd.variable_map["w"].kind) == (9, 36, "variable")
