"""TensorFlow's fused recurrent cells. Its other cells are graphs of ordinary nodes."""

from __future__ import annotations

import functools

import numpy as np

from ...ops import _functions as f
from ...ops._core.operands import V
from ...ops._layers.recurrent import recurrent
from ...ops._layers.recurrent_forms import GruCell, LstmBlockCell
from .converters import FLOAT, converts, counted, require_rank, size_along

_LSTM_OUTPUTS = ("i", "cs", "f", "o", "ci", "co", "h")


@converts("LSTMBlockCell", "T" * 8, FLOAT, outputs=_LSTM_OUTPUTS)
def lstm_cell(*inputs: V, forget_bias: float = 1.0, cell_clip: float = 3.0, use_peephole: bool = False) -> list[V]:
    return LstmBlockCell._call(*inputs, has_peepholes=int(use_peephole), forget_bias=forget_bias, cell_clip=cell_clip)


@converts("GRUBlockCell", "T" * 6, FLOAT, outputs=("r", "u", "c", "h"))
def gru_cell(*inputs: V) -> list[V]:
    return GruCell._call(*inputs)


def _block_lstm(
    order: str,
    length: np.ndarray,
    x: V,
    c: V,
    h: V,
    weights: V,
    *others: V,
    forget_bias: float = 1.0,
    cell_clip: float = 3.0,
    use_peephole: bool = False,
) -> list[V]:
    """The cell over the first `length` steps of x [T, B, I]; the rest give zeros. The others are peepholes and bias."""
    require_rank(x, "the sequence", 3, 3)
    steps, features, taken = size_along(x, 0), size_along(x, 2), counted(length, "seq_len_max")
    if taken > steps:
        raise ValueError(f"seq_len_max is {taken}, but the sequence has {steps} steps")
    peepholes = f.concat(others[:3]) if use_peephole else None
    series, _, _, admit, keep, show, candidate, cells, activated = recurrent(
        "lstm", x[:taken], weights[:features], weights[features:], bias=others[3], h=h, c=c, peepholes=peepholes,
        forget_bias=forget_bias, cell_clip=max(cell_clip, 0), order=order, with_gates=True,
    )  # fmt: skip
    results = [admit, cells, keep, show, candidate, activated, series]
    return results if taken == steps else [f.pad(z, [(0, steps - taken), (0, 0), (0, 0)]) for z in results]


for _op_type, _function in {
    "BlockLSTM": functools.partial(_block_lstm, "icfo"),
    "BlockLSTMV2": functools.partial(_block_lstm, "ifco", forget_bias=0.0, cell_clip=0.0),
}.items():
    converts(_op_type, "s" + "T" * 8, FLOAT, outputs=_LSTM_OUTPUTS, shape=lambda *inputs, **attributes: (None,) * 3)(
        _function
    )
