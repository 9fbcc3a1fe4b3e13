"""A step of training with Adam, in float32, beside eager PyTorch: forward, backward, update and reading the loss."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engines import is_installed
from ..options import Options, choose
from ..report import Table
from ..timing import compare, progress

Batches = list[dict[str, np.ndarray]]
# Takes a step for each batch, and gives the mean loss.
Epoch = Callable[[], float]

# For a recurrent row: its cell, the batch, the steps, the features and the units.
ROWS: dict[str, Any] = {
    "digits_cnn": None,
    "lstm_8x8_64": ("lstm", 32, 8, 8, 64),
    "lstm_32x32_128": ("lstm", 32, 32, 32, 128),
    "lstm_100x64_256": ("lstm", 64, 100, 64, 256),
    "gru_32x32_128": ("gru", 32, 32, 32, 128),
}
STEPS, CLASSES, LEARNING_RATE = 8, 10, 0.003
TOLERANCE = 2e-3
_TIME_FACTOR = 4


def _recurrent_network(rng: np.random.Generator, cell: str, features: int, units: int) -> Any:
    """The layer over sequences [batch, steps, features], and a dense one on its last output."""
    import nd4jpy as nd

    sd, width = nd.SameDiff(), units * (4 if cell == "lstm" else 3)

    def weights(name: str, *shape: int) -> Any:
        return sd.var(name, rng.uniform(-1, 1, shape) / np.sqrt(units), np.float32)

    x, labels = sd.placeholder("x", [None, None, features], np.float32), sd.placeholder("labels", [None], np.int64)
    layer = sd.lstm if cell == "lstm" else functools.partial(sd.gru, reset_after=True)
    own = weights("w", features, width), weights("r", units, width), weights("b", width)
    last = layer(x, *own, data_format="NTS")[1]
    logits = sd.xw_plus_b(last, weights("dense/weights", units, CLASSES), weights("dense/bias", CLASSES))
    sd.loss_variables = [sd.loss.sparse_softmax_cross_entropy(labels, logits)]
    return sd


def _torch_network(sd: Any, cell: str | None) -> tuple[Callable[[Any], Any], list[Any]]:
    """The same network from PyTorch's modules, starting from the same weights; and its parameters."""
    import torch
    from torch import nn

    def loaded(module: Any, **values: np.ndarray) -> Any:
        module.load_state_dict({name: torch.tensor(value) for name, value in values.items()})
        return module

    def convolution(name: str) -> Any:
        weight = sd[f"{name}/weights"].value.transpose(3, 2, 0, 1)
        return loaded(nn.Conv2d(*weight.shape[1::-1], 3, padding=1), weight=weight, bias=sd[f"{name}/bias"].value)

    weight = sd["dense/weights"].value
    dense = loaded(nn.Linear(*weight.shape), weight=weight.T, bias=sd["dense/bias"].value)
    if cell is None:
        layers = convolution("first"), nn.ReLU(), convolution("second"), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
        network = nn.Sequential(*layers, dense)
        return network, list(network.parameters())
    w, r, b = (sd[name].value for name in "wrb")
    layer = (nn.LSTM if cell == "lstm" else nn.GRU)(len(w), len(r), batch_first=True)
    loaded(layer, weight_ih_l0=w.T, weight_hh_l0=r.T, bias_ih_l0=b, bias_hh_l0=0 * b).bias_hh_l0.requires_grad_(False)
    trained = [each for each in (*layer.parameters(), *dense.parameters()) if each.requires_grad]
    return lambda x: dense(layer(x)[0][:, -1]), trained


def _torch_epoch(sd: Any, cell: str | None, batches: Batches) -> Epoch:
    import torch

    network, parameters = _torch_network(sd, cell)
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE)
    tensors = [[torch.tensor(value) for value in batch.values()] for batch in batches]

    def step(x: Any, labels: Any) -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(x), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return lambda: sum(step(*batch) for batch in tensors) / len(tensors)


def epochs_of(row: str, with_torch: bool) -> dict[str, Epoch]:
    """Each engine's way to train the row's network on the same random batches."""
    import nd4jpy as nd
    from examples.samediff.train_digits import build_network

    rng = np.random.default_rng(0)
    if ROWS[row] is None:
        cell, sd, shape = None, build_network(rng), (32, 1, 8, 8)
    else:
        cell, *shape, units = ROWS[row]
        sd = _recurrent_network(rng, cell, shape[-1], units)
    name, updater = sd.placeholders[0].name, nd.Adam(LEARNING_RATE)
    batches = [
        {name: rng.random(shape, np.float32), "labels": rng.integers(CLASSES, size=shape[0])} for _ in range(STEPS)
    ]
    ours = {"nd4jpy": lambda: sd.fit(batches, updater, progress=False).loss[0]}
    return ours | ({"torch": _torch_epoch(sd, cell, batches)} if with_torch else {})


def run(options: Options) -> list[Table]:
    """The engines take turns in one process, once their first epochs' losses are found to agree."""
    with_torch = "torch" in choose(options.engines, ["nd4jpy", "torch"], "engine") and is_installed("torch")
    rows = []
    for row in choose(options.rows, ROWS, "row"):
        progress(f"training: {row}")
        epochs = epochs_of(row, with_torch)
        losses = {engine: [epoch(), epoch()] for engine, epoch in epochs.items()}
        if with_torch:
            np.testing.assert_allclose(losses["nd4jpy"], losses["torch"], TOLERANCE, err_msg=f"the losses of {row}")
        seconds = compare(epochs, options.seconds * _TIME_FACTOR)
        rows.append({"network": row, **{f"{engine}, ms": value / STEPS * 1e3 for engine, value in seconds.items()}})
        if with_torch:
            rows[-1]["nd4jpy / torch"] = seconds["nd4jpy"] / seconds["torch"]
    notes = ["digits_cnn is the network of examples/samediff/train_digits.py, on batches of 32."]
    notes.append(
        "A recurrent row is named by its steps, features and units. Its batches are of 32, or 64 at 256 units."
    )
    notes.append(f"The losses of the first {2 * STEPS} steps agree." if with_torch else "No peer checked the losses.")
    return [Table("One training step", rows, notes)]
