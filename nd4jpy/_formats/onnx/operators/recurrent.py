"""LSTM, GRU and RNN, each direction of which is one `Recurrence`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....ops import _functions as f
from ....ops._core.operands import V, is_known
from ....ops._layers.formula import require_shape
from ....ops._layers.recurrent import CELLS, recurrent
from .table import choice, imports

# Our name for each activation, and how many of alpha and beta it takes from the node's lists.
_ACTIVATIONS = {
    "relu": ("relu", 0),
    "tanh": ("tanh", 0),
    "sigmoid": ("sigmoid", 0),
    "affine": ("affine", 2),
    "leakyrelu": ("leaky_relu", 1),
    "thresholdedrelu": ("thresholded_relu", 1),
    "scaledtanh": ("scaled_tanh", 2),
    "hardsigmoid": ("hard_sigmoid", 2),
    "elu": ("elu", 1),
    "softsign": ("softsign", 0),
    "softplus": ("softplus", 0),
}
_REVERSALS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def _activations(names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]) -> list[list[Any]]:
    supplies = iter(alphas), iter(betas)
    chosen = [choice(name.lower(), _ACTIVATIONS, "an activation") for name in names]
    return [[name, *(next(supply, None) for supply in supplies[:count])] for name, count in chosen]


def _layer(
    cell: str,
    x: V,
    inputs: dict[str, V],
    lengths: V,
    settings: dict[str, Any],
    *,
    direction: str,
    hidden_size: int | None = None,
    layout: int = 0,
    clip: float = 0.0,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
) -> list[V]:
    """`inputs` have an axis of directions, and are named as `recurrent` names them, as are the `settings`."""
    reversals, each = choice(direction, _REVERSALS, "direction"), len(CELLS[cell][1])
    listed = _activations(activations, activation_alpha, activation_beta)
    if listed and len(listed) not in (each * len(reversals), 2 * each):  # RNN's default is always a pair
        raise ValueError(f"expected {each * len(reversals)} activation(s), not {list(activations)}")
    if layout not in (0, 1):
        raise ValueError(f"layout must be 0 or 1, not {layout}")
    r = inputs["recurrent_weights"]
    require_shape(r, [None, None, hidden_size], "R")
    if hidden_size and not is_known(r.shape):  # so that the graph knows the number of units
        inputs["recurrent_weights"] = f.reshape(r, (len(reversals), len(CELLS[cell][0]) * hidden_size, hidden_size))
    ways: list[dict[str, V]] = [{} for _ in reversals]
    for name, value in inputs.items():
        if value is not None:
            value = f.swapaxes(value, 0, 1) if layout and name in ("h", "c") else value
            for own, part in zip(ways, f.unstack(value, 0, len(ways)), strict=True):
                own[name] = f.permute(part, 1, 0) if name.endswith("weights") else part

    x, runs = f.swapaxes(x, 0, 1) if layout else x, []
    for way, (own, reverse) in enumerate(zip(ways, reversals, strict=True)):
        if "bias" in own:
            own["bias"], own["recurrent_bias"] = f.split(own["bias"], 2)
        own |= {"reverse": reverse, "clip": clip, "activations": listed[way * each : (way + 1) * each], **settings}
        runs.append(recurrent(cell, x, lengths=lengths, **own))
    series, *states = zip(*runs, strict=True)
    joined = f.stack(series, 1)
    return [f.permute(joined, 2, 0, 1, 3) if layout else joined, *(f.stack(state, layout) for state in states)]


@imports("LSTM")
def lstm(
    x: V,
    w: V,
    r: V,
    bias: V = None,
    lengths: V = None,
    h: V = None,
    c: V = None,
    peepholes: V = None,
    *,
    input_forget: int,
    **attributes: Any,
) -> list[V]:
    inputs = {"weights": w, "recurrent_weights": r, "bias": bias, "h": h, "c": c, "peepholes": peepholes}
    return _layer("lstm", x, inputs, lengths, {"order": "iofc", "coupled": bool(input_forget)}, **attributes)


@imports("GRU")
def gru(
    x: V, w: V, r: V, bias: V = None, lengths: V = None, h: V = None, *, linear_before_reset: int, **attributes: Any
) -> list[V]:
    inputs = {"weights": w, "recurrent_weights": r, "bias": bias, "h": h}
    settings = {"order": "urc", "linear_before_reset": bool(linear_before_reset)}
    return _layer("gru", x, inputs, lengths, settings, **attributes)


@imports("RNN")
def rnn(x: V, w: V, r: V, bias: V = None, lengths: V = None, h: V = None, **attributes: Any) -> list[V]:
    return _layer("rnn", x, {"weights": w, "recurrent_weights": r, "bias": bias, "h": h}, lengths, {}, **attributes)
