"""Updaters, losses and `fit`."""

import sys

import numpy as np
import pytest

import nd4jpy as nd

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 3))
DATA = {"x": X, "y": X @ [1.0, -2.0, 0.5]}


def linear_model():
    sd = nd.SameDiff()
    x, y = sd.placeholder("x", [None, 3]), sd.placeholder("y", [None])
    sd.loss_variables = sd.loss.mean_squared_error(y, x @ sd.var("w", np.zeros(3)), name="loss")
    return sd


@pytest.mark.parametrize(
    ("ours", "name", "options"),
    [
        (lambda: nd.Sgd(0.1), "SGD", {}),
        (lambda: nd.Sgd(0.1, 0.9), "SGD", {"momentum": 0.9}),
        (lambda: nd.Sgd(0.1, 0.9, nesterov=True), "SGD", {"momentum": 0.9, "nesterov": True}),
        (lambda: nd.Adam(0.1), "Adam", {}),
        (lambda: nd.Adam(0.1, 0.8, 0.9, weight_decay=0.3), "AdamW", {"betas": (0.8, 0.9), "weight_decay": 0.3}),
    ],
)
def test_updaters_take_the_steps_that_pytorch_does(ours, name, options, engine):
    torch = pytest.importorskip("torch")
    weight = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    optimizer, losses = getattr(torch.optim, name)([weight], lr=0.1, **options), []
    for _ in range(5):
        optimizer.zero_grad()
        (loss := ((torch.tensor(X) @ weight - torch.tensor(DATA["y"])) ** 2).mean()).backward()
        optimizer.step()
        losses.append(loss.item())
    sd, updater = linear_model(), ours()
    history = [sd.fit(DATA, updater, epochs=epochs, batch_size=None).loss for epochs in (2, 3)]
    np.testing.assert_allclose(sum(history, []), losses)
    np.testing.assert_allclose(sd["w"].value, weight.detach())


@pytest.mark.parametrize("updater", [lambda: nd.Sgd(0.1, 0.9), nd.Adam])
def test_an_update_is_one_pass_in_place(updater, stats):
    updater, weight, gradient = updater(), nd.array(np.ones(5000, np.float32)), nd.array(np.ones(5000, np.float32))
    for _ in range(2):
        stats.reset()
        updater.update({"w": weight}, {"w": gradient})
        nd.get_executioner().flush_queue()
    assert (stats.passes, stats.buffers_allocated, stats.fallbacks) == (1, 0, 0)
    assert weight.dtype == np.float32 and weight[0] < 1


def test_a_gradient_that_is_another_weight_is_read_before_that_changes(engine):
    sd = nd.SameDiff()
    a, b = sd.var("a", 2.0), sd.var("b", 3.0)
    assert sd.fit({}, nd.Sgd(1.0), loss=a * b).loss == [6]
    assert (a.value, b.value) == (-1, 1)


def test_minibatches_cover_every_row_once_and_follow_the_seed():
    sd = linear_model()
    history = sd.fit(DATA, nd.Sgd(0.0), batch_size=16, epochs=2, validation={"x": X[:5], "y": DATA["y"][:5]})
    np.testing.assert_allclose(history.loss, [np.mean(DATA["y"] ** 2)] * 2)
    np.testing.assert_allclose(history.validation_loss, [np.mean(DATA["y"][:5] ** 2)] * 2)
    first, again, other = (linear_model().fit(DATA, nd.Sgd(0.1), batch_size=8, seed=seed).loss for seed in (1, 1, 2))
    assert first == again != other
    ready = [{name: rows[start : start + 8] for name, rows in DATA.items()} for start in range(0, 50, 8)]
    in_order = linear_model().fit(DATA, nd.Sgd(0.1), batch_size=8, shuffle=False)
    assert linear_model().fit(iter(ready), nd.Sgd(0.1)) == in_order


def test_progress_shows_only_on_a_terminal(capsys, monkeypatch):
    linear_model().fit(DATA, nd.Adam(), epochs=2)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    history = linear_model().fit(DATA, nd.Adam(), epochs=2, validation=DATA)
    last = capsys.readouterr().err.split("\r")[-1]
    assert last.startswith(f"epoch 2/2 [{'#' * 20}]  loss {history.loss[-1]:.4g}  validation") and last.endswith("\n")


def test_training_stops_when_the_loss_is_not_finite():
    with pytest.warns(RuntimeWarning, match="the loss was nan in epoch 1"):
        assert len(linear_model().fit({**DATA, "y": DATA["y"] * np.nan}, nd.Sgd(), epochs=5).loss) == 1


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda sd: sd.fit({"x": X, "y": DATA["y"][1:]}, nd.Adam()), ValueError, "'x': 50, 'y': 49"),
        (lambda sd: sd.fit({"x": X}, nd.Adam()), ValueError, "placeholder.* 'y'"),
        (lambda sd: sd.fit(DATA, nd.Adam(), validation={"x": X}), ValueError, "placeholder.* 'y'"),
        (lambda sd: sd.fit({"x": X[:0], "y": []}, nd.Adam()), ValueError, "empty"),
        (lambda sd: sd.fit(DATA, nd.Adam(), batch_size=0), ValueError, "batch_size"),
        (lambda sd: sd.fit(iter([DATA]), nd.Adam(), epochs=2), ValueError, "one epoch"),
        (lambda sd: sd.fit(DATA, nd.Adam), TypeError, "updater"),
        (lambda sd: sd.fit(DATA, nd.Adam(), loss=sd["x"].sum()), ValueError, "no trainable variable"),
        (lambda sd: nd.Sgd(momentum=1), ValueError, "momentum"),
        (lambda sd: sd.loss.huber(sd["y"], sd["y"][:, None]), ValueError, "labels have shape"),
        (lambda sd: sd.loss.sparse_softmax_cross_entropy(sd["y"], sd["x"]), TypeError, "integers"),
        (lambda sd: sd.loss.sparse_softmax_cross_entropy([0, 3], X[:2]).eval(), ValueError, "0 to 3.* 3 classes"),
    ],
)
def test_mistakes_leave_the_weights_alone(mistake, error, message):
    sd = linear_model()
    with pytest.raises(error, match=message):
        mistake(sd)
    assert not sd["w"].value.any()


SCORES = np.array([[0.2, 0.7, 0.1], [0.9, 0.05, 0.6]], np.float32)
HOT = np.array([[0, 1, 0], [0, 0, 1]])
LOG_P = SCORES - np.log(np.exp(SCORES).sum(1, keepdims=True))


@pytest.mark.parametrize(
    ("name", "labels", "options", "expected"),
    [
        ("mean_squared_error", HOT, {}, (SCORES - HOT) ** 2),
        ("absolute_difference", HOT, {}, abs(SCORES - HOT)),
        ("huber", HOT, {"delta": 0.25}, [[0.02, 0.04375, 0.005], [0.19375, 0.00125, 0.06875]]),
        ("hinge", HOT, {}, 1 - (2 * HOT - 1) * SCORES),
        ("log_loss", HOT, {}, -np.log(np.where(HOT, SCORES, 1 - SCORES))),
        ("sigmoid_cross_entropy", HOT, {}, np.log1p(np.exp(-(2 * HOT - 1) * SCORES))),
        ("softmax_cross_entropy", HOT, {}, -LOG_P[HOT == 1]),
        ("sparse_softmax_cross_entropy", [1, 2], {"weights": np.float32([1, 3])}, -LOG_P[HOT == 1] * [1, 3]),
    ],
)
def test_losses(name, labels, options, expected):
    loss = getattr(nd.SameDiff().loss, name)
    for reduction, reduce in {"none": np.asarray, "sum": np.sum, "mean": np.mean}.items():
        found = loss(labels, SCORES, reduction=reduction, **options).eval()
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, reduce(expected), rtol=2e-5)


def test_a_column_of_weights_has_one_for_each_row():
    found = nd.SameDiff().loss.softmax_cross_entropy(HOT, SCORES, weights=[[1.0], [3.0]], reduction="none").eval()
    np.testing.assert_allclose(found, -LOG_P[HOT == 1] * [1, 3], rtol=2e-5)


@pytest.mark.parametrize("rows", [3, None])
def test_a_column_of_losses_has_one_weight_for_each_row(rows):
    sd = nd.SameDiff()
    x, w = sd.placeholder("x", (rows, 1)), sd.placeholder("w", (rows,))
    loss = sd.loss.mean_squared_error(x, 2 * x, weights=w, reduction="none")
    assert loss.eval({x: np.ones((3, 1)), w: np.arange(3.0)}).tolist() == [[0], [1], [2]]


def test_cross_entropy_survives_extreme_logits():
    sd = nd.SameDiff()
    logits = sd.var("logits", [[1000.0, -1000.0, -np.inf]])
    for loss in (sd.loss.softmax_cross_entropy([[0, 1, 0]], logits), sd.loss.sparse_softmax_cross_entropy([1], logits)):
        assert (loss.eval(), sd.calculate_gradients(loss=loss)["logits"].tolist()) == (2000, [[1, -1, 0]])


def test_a_network_learns_the_digits():
    images, digits = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    held_out, training = np.split(rng.permutation(len(images)), [450])
    sd = nd.SameDiff()
    x, labels = sd.placeholder("x", [None, 64], "float32"), sd.placeholder("labels", [None], int)
    hidden = sd.relu(x / 16 @ sd.var("w1", rng.normal(0, 0.2, (64, 64)), "float32") + sd.var("b1", np.zeros(64, "f4")))
    logits = hidden @ sd.var("w2", rng.normal(0, 0.2, (64, 10)), "float32")
    loss = sd.loss.sparse_softmax_cross_entropy(labels, logits)
    sd.fit({x: images[training], labels: digits[training]}, nd.Adam(0.01), loss=loss, epochs=15, seed=0)
    assert np.mean(logits.argmax(1).eval({x: images[held_out]}) == digits[held_out]) >= 0.95
