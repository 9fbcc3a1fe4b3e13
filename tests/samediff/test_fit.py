"""What `fit` does beyond plain feeds: data sets, dropout, recorded steps, and the example."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy.ops._layers.dense import XwPlusB

rng = np.random.default_rng(0)
X, Y, MASK = rng.normal(size=(6, 2)), rng.normal(size=(6, 2)), rng.integers(2, size=(6, 2)).astype(float)


def regression(*names):
    """Placeholders of these names, of which "x" and "y" are the data, and "mask" weights the errors."""
    sd = nd.SameDiff()
    for name in names:
        sd.placeholder(name, [None, 2])
    labels, mask = sd["y" if "y" in sd else "labels"], sd["mask"] if "mask" in sd else None
    sd.loss_variables = [sd.loss.mean_squared_error(labels, sd["x"] @ sd.one("w", (2, 2)), weights=mask)]
    return sd


def trained(sd, data, **options):
    history = sd.fit(data, nd.Sgd(0.1), epochs=2, batch_size=3, shuffle=False, **options)
    return sd["w"].value, history.loss, history.validation_loss


@pytest.mark.parametrize(
    "data",
    [
        nd.DataSet(X, Y),
        nd.DataSet(nd.array(X), nd.array(Y)),
        nd.MultiDataSet([X], [Y]),
        [nd.DataSet(X[:3], Y[:3]), nd.MultiDataSet([X[3:]], [Y[3:]])],
    ],
)
def test_data_sets_go_to_the_placeholders_that_the_loss_needs_in_order(data):
    expected = trained(regression("x", "y"), {"x": X, "y": Y}, validation={"x": Y, "y": X})
    np.testing.assert_equal(trained(regression("unused", "x", "y"), data, validation=nd.DataSet(Y, X)), expected)


def test_a_mapping_comes_from_the_keyword_or_else_from_the_graph():
    expected = trained(regression("x", "y", "mask"), {"x": X, "y": Y, "mask": MASK})
    mapping = {"features": ["x"], "labels": ["y"], "features_masks": [], "labels_masks": ["mask"]}
    own, overridden = regression("mask", "y", "x"), regression("mask", "y", "x")
    own.data_set_mapping, overridden.data_set_mapping = mapping, {"features": ["y"], "labels": ["x"]}
    np.testing.assert_equal(trained(own, nd.DataSet(X, Y, labels_mask_array=MASK)), expected)
    data = nd.MultiDataSet([X], [Y], [None], [MASK])
    np.testing.assert_equal(trained(overridden, data, data_set_mapping=mapping), expected)


def test_a_mapping_is_saved_as_lists_of_names(tmp_path):
    sd = regression("y", "x")
    sd.data_set_mapping = {"features": sd["x"], "labels": ("y", None), "labels_masks": None}
    sd.save(tmp_path / "graph.sd")
    expected = {"features": ["x"], "labels": ["y", None], "labels_masks": []}
    assert nd.SameDiff.load(tmp_path / "graph.sd").data_set_mapping == expected


@pytest.mark.parametrize(
    ("names", "data", "mapping", "message"),
    [
        (["x", "y", "mask"], nd.DataSet(X, Y), None, "has 2 array.*needs"),
        (["x", "y", "mask"], nd.DataSet(X, Y, None, MASK), None, "has masks"),
        (["labels", "x"], nd.DataSet(X, Y), None, "'labels' would take the features"),
        (["x", "y"], nd.DataSet(X, Y), {"feature": ["x"]}, "keys among"),
        (["x", "y"], nd.DataSet(X, Y), {"features": [0]}, "placeholders or their names"),
        (["x", "y"], nd.DataSet(X, Y), {"features": ["x", "y"]}, r"1 array\(s\) of features"),
        (["x", "y"], nd.DataSet(X, Y), {"features": ["x"], "labels": ["x"]}, "'x' twice"),
        (["x", "y"], nd.DataSet(X), {"features": ["x"], "labels": ["y"]}, "no value was fed.*'y'"),
    ],
)
def test_an_unclear_data_set_is_refused(names, data, mapping, message):
    sd = regression(*names)
    with pytest.raises(ValueError, match=message):
        trained(sd, data, data_set_mapping=mapping)
    np.testing.assert_array_equal(sd["w"].value, 1)


def test_fit_counts_epochs():
    sd, updater = regression("x", "y"), nd.Sgd()
    for epochs in (2, 3):
        sd.fit({"x": X, "y": Y}, updater, epochs=epochs, batch_size=3)
    assert (updater.epoch, updater.iteration) == (5, 10)


def kept_in_each_step(steps, seed, in_branch=False):
    """For two dropouts, which values each step kept."""
    sd = nd.SameDiff()
    w = sd.zero("w", (2, 500))

    def dropped(w):
        return sd.dropout(w[0] + 1, 0.8).sum() + sd.dropout(w[1] + 1, 0.8).sum()

    sd.loss_variables = [sd.if_statement(True, dropped, lambda w: w.sum(), w) if in_branch else dropped(w)]
    generator, kept = np.random.default_rng(seed), []
    for _ in range(steps):
        history = sd.fit({}, nd.Sgd(0.8), seed=generator, validation={})
        assert history.validation_loss == [pytest.approx((w.value + 1).sum())]
        np.testing.assert_allclose(np.unique(w.value), [-1, 0])
        kept.append(w.value != 0)
        w.value = np.zeros((2, 500))
    np.testing.assert_array_equal(sd.calculate_gradients()["w"], 1)
    return np.array(kept)


@pytest.mark.parametrize("in_branch", [False, True])
def test_dropout_draws_anew_for_each_node_and_step_of_fit_alone(in_branch):
    kept = kept_in_each_step(6, 1, in_branch)
    assert len(np.unique(kept.reshape(12, 500), axis=0)) == 12
    assert 0.77 < kept.mean() < 0.83
    np.testing.assert_array_equal(kept_in_each_step(6, 1, in_branch), kept)
    assert not np.array_equal(kept_in_each_step(1, 2, in_branch), kept[:1])


def classifier():
    sd = nd.SameDiff()
    x, labels = sd.placeholder("x", [None, 4, 3]), sd.placeholder("labels", [None], "int64")
    start = np.random.default_rng(0)
    w, r, dense = (
        sd.var(name, start.normal(size=s)) for name, s in {"w": (3, 8), "r": (2, 8), "dense": (2, 3)}.items()
    )
    last = sd.lstm(x * sd.constant("scale", np.ones(3)), w, r, data_format="NTS")[1]
    sd.loss_variables = [sd.loss.sparse_softmax_cross_entropy(labels, sd.xw_plus_b(last, dense, np.zeros(3)))]
    return sd


def batches(*sizes):
    return [{"x": rng.normal(size=(size, 4, 3)), "labels": rng.integers(3, size=size)} for size in sizes]


def test_recorded_steps_skip_python_and_follow_every_change(monkeypatch):
    calls, compute = [], XwPlusB.compute
    monkeypatch.setattr(XwPlusB, "compute", lambda *args: calls.append(1) or compute(*args))
    sd, twin = classifier(), classifier()
    for name in ("scale", "dense", None):
        data = batches(*[5, 2] * 4)
        sd.fit(data[:-2], nd.Sgd(0.1))
        calls.clear()
        sd.fit(data[-2:], nd.Sgd(0.1))
        assert not calls
        for feeds in data:
            for weight, gradient in twin.calculate_gradients(feeds).items():
                twin[weight].value -= 0.1 * gradient
        for weight in ("w", "r", "dense"):
            np.testing.assert_allclose(sd[weight].value, twin[weight].value, rtol=1e-10)
        for graph in (sd, twin) if name else ():
            graph[name].value *= 2


@pytest.mark.parametrize("label", [-1, 3])
def test_a_recorded_step_refuses_a_bad_label_before_it_changes_anything(label):
    sd, updater, (bad,) = classifier(), nd.Adam(), batches(5)
    sd.fit(batches(*[5] * 4), updater)
    before, bad["labels"][2] = sd["w"].value, label
    with pytest.raises(ValueError, match="but there are 3 classes"):
        sd.fit([bad], updater)
    np.testing.assert_array_equal(sd["w"].value, before)
    assert updater.iteration == 4


def test_steps_that_cannot_be_recorded_still_read_their_indices():
    sd = nd.SameDiff()
    sd.loss_variables = [sd.gather(sd.zero("table", 30), sd.placeholder("row", [1], "int64")).sum()]
    sd.fit([{"row": [row]} for row in range(25)], nd.Sgd(1.0))
    np.testing.assert_array_equal(sd["table"].value, [-1] * 25 + [0] * 5)


def test_the_example_learns_the_digits(tmp_path):
    for module in ("sklearn", "onnx", "onnxruntime"):
        pytest.importorskip(module)
    script = Path(__file__).parents[2] / "examples" / "samediff" / "train_digits.py"
    finished = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert float(re.search(r"unseen images: ([\d.]+)%", finished.stdout)[1]) >= 95
    assert "onnxruntime agrees" in finished.stdout and "epoch 12/12 [####################]" in finished.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["digits.onnx", "digits.sd"]
