"""A standard LSTM or GRU as one op with a gradient of its own, both of which run in `_executioner.cpu.recurrence`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._executioner.cpu import recurrence
from ..._executioner.cpu.products import multiply
from ..._ndarray import defer
from .._core import registry
from .._core.operands import V, result_dtype
from .._core.symbol import Symbol
from .._custom.arguments import Setting
from .formula import FormulaOp, Layout, product


def _multiply_aligned(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    multiply(out, np.require(left, requirements="A"), np.require(right, requirements="A"))


def _product(left: V, right: V) -> V:
    """On our own threads, since those of BLAS would go on spinning beside the next steps."""
    return defer("matmul", _multiply_aligned, (left, right), (len(left), right.shape[1]), left.dtype)


def takes(order: str, inputs: Sequence[V]) -> bool:
    """Whether there are compiled steps for gates in this order, and for these arrays."""
    dtype: Any = result_dtype(*inputs)
    has_steps = len(order) == 4 or order in ("ruc", "urc")
    return has_steps and dtype.char in "fd" and all(value.dtype == dtype and value.size for value in inputs)


class CompiledSteps(FormulaOp, name="compiled_steps"):
    """Every h, an LSTM's every c, and a memo that is for the gradient alone. The gates' `order` tells the cell.

    The inputs are x, the two weights, the bias and h; then an LSTM's c, or the recurrent bias of a GRU that is
    `linear_before_reset`.
    """

    _num_inputs, _optional_inputs, _num_outputs = 5, 1, -1
    order = Setting()
    linear_before_reset = Setting(False)

    @property
    def _cell(self) -> str:
        return "lstm" if len(self.order) == 4 else "gru"

    def _general(self) -> Any:
        """The same layer as a `Recurrence`, which is built on this op unless it is asked for the gates."""
        last = ["c"] if self._cell == "lstm" else ["recurrent_bias"] if self.linear_before_reset else []
        general: Any = registry.by_name("custom", "recurrence")
        return general(cell=self._cell, given=["bias", "h", *last], with_gates=True, **self.properties)

    def _in_simpler_ops(self, *inputs: V) -> list[V]:
        series, *others = self._general().forward(*inputs)
        return [series, *others[6:7], np.zeros(())]

    def infer(self, *inputs: V) -> Sequence[Layout]:
        series = (steps, batch, units), dtype = self._general().infer(*inputs)[0]
        memo = None if steps is None else steps + 1, batch, product(recurrence.PLACES[self._cell], units)
        return [series] * (2 if self._cell == "lstm" else 1) + [(memo, dtype)]

    def _deferred(self, fill: Callable[..., None], inputs: Sequence[V], shape: Any) -> V:
        fill = functools.partial(fill, self.order, bool(self.linear_before_reset))
        return defer(self.op_name, fill, inputs, shape, inputs[0].dtype)

    def compute(self, *inputs: V) -> list[V]:
        shape, _ = self.infer(*inputs)[-1]
        if not takes(self.order, inputs):
            raise ValueError(f"{self.op_name} needs arrays that are all float32 or all float64, and not empty")
        x, w, r, bias, h, *rest = inputs
        n = len(r)
        if self._cell == "lstm":
            memo = self._deferred(recurrence.forward, inputs, shape)
            return [memo[1:, :, -n:], memo[1:, :, 4 * n : 5 * n], memo]
        late = rest[0] if rest else np.zeros_like(bias)
        bias = np.concatenate([bias[: 2 * n] + late[: 2 * n], bias[2 * n :], late[2 * n :]])
        memo = self._deferred(recurrence.forward, (x, w, r, bias, h), shape)
        return [memo[1:, :, -n:], memo]

    def do_diff(self, grads: list[V]) -> list[V]:
        if any(value is None or isinstance(value, Symbol) for value in (*self.args, *grads)):
            return super().do_diff(grads)  # a gradient that is itself to be differentiated
        (x, w, r, *_), memo = self.args, self.outputs[-1]
        (steps, batch, features), n, is_lstm = x.shape, len(r), self._cell == "lstm"
        inputs = memo, r, *(grad.astype(x.dtype, copy=False) for grad in grads[:-1])
        found = self._deferred(recurrence.backward, inputs, (steps + 1, batch, 4 * n))
        of_places, past_h = found[:-1].reshape(-1, 4 * n), memo[:-1, :, -n:].reshape(-1, n)
        of_sums, totals = of_places[:, : w.shape[1]], of_places.sum(0)

        def of_gru_weights() -> V:
            if self.linear_before_reset:
                of_candidate = _product(past_h.T, of_places[:, 3 * n :])
            else:
                of_candidate = _product(memo[1:, :, 3 * n : 4 * n].reshape(-1, n).T, of_sums[:, 2 * n :])
            return np.concatenate([_product(past_h.T, of_sums[:, : 2 * n]), of_candidate], 1)

        rules = (
            lambda: _product(of_sums, w.T).reshape(x.shape),
            lambda: _product(x.reshape(-1, features).T, of_sums),
            lambda: _product(past_h.T, of_sums) if is_lstm else of_gru_weights(),
            lambda: totals[: w.shape[1]],
            lambda: found[-1, :, :n],
            lambda: found[-1, :, n : 2 * n] if is_lstm else np.concatenate([totals[: 2 * n], totals[3 * n :]]),
        )
        return [rules[place]() if self._wants(place) else None for place in range(len(self.args))]
