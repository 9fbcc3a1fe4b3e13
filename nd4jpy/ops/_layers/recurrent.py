"""The one implementation of recurrent layers: LSTM, GRU and the plain RNN, in one direction, with time first.

ND4J's, ONNX's and TensorFlow's forms all call `recurrent`. A single cell is a sequence of one step.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._ndarray import adopt
from .._core.operands import V, float_dtype, result_dtype, working_dtype
from .._core.symbol import functions
from .._custom.arguments import Setting
from . import compiled_steps
from .formula import FormulaOp, Layout, choice, integers, known, product, require_shape, zeros
from .placing import ReverseSequence

# By name: a function of the namespace f, x, alpha and beta; and the alpha and beta that it has by default.
ACTIVATIONS: dict[str, tuple[Callable[..., V], float, float]] = {
    "tanh": (lambda f, x, a, b: f.tanh(x), 0, 0),
    "relu": (lambda f, x, a, b: f.relu(x), 0, 0),
    "sigmoid": (lambda f, x, a, b: f.sigmoid(x), 0, 0),
    "affine": (lambda f, x, a, b: a * x + b, 1, 0),
    "leaky_relu": (lambda f, x, a, b: f.where(x < 0, a * x, x), 0.01, 0),
    "thresholded_relu": (lambda f, x, a, b: f.where(x > a, x, 0), 1, 0),
    "scaled_tanh": (lambda f, x, a, b: a * f.tanh(b * x), 1, 1),
    "hard_sigmoid": (lambda f, x, a, b: f.clip(a * x + b, 0, 1), 0.2, 0.5),
    "elu": (lambda f, x, a, b: f.where(x < 0, a * f.expm1(f.minimum(x, 0)), x), 1, 0),
    "softsign": (lambda f, x, a, b: f.softsign(x), 0, 0),
    "softplus": (lambda f, x, a, b: f.softplus(x), 0, 0),
}
# By cell: the letters of its gates in their usual order, its usual activations, and the optional inputs of its own.
CELLS = {
    "lstm": ("ifco", ("sigmoid", "tanh", "tanh"), ("c", "peepholes", "projection")),
    "gru": ("ruc", ("sigmoid", "tanh"), ()),
    "rnn": ("c", ("tanh",), ()),
}
_SHARED_INPUTS = ("bias", "recurrent_bias", "lengths", "h")


def recurrent(cell: str, x: V, weights: V, recurrent_weights: V, **options: Any) -> list[V]:
    """A layer over x [T, B, I]. The options are the optional inputs and the settings of `Recurrence`, or None."""
    optional = {name: options.pop(name, None) for name in (*_SHARED_INPUTS, *CELLS["lstm"][2])}
    given = {name: value for name, value in optional.items() if value is not None}
    return Recurrence._call(x, weights, recurrent_weights, *given.values(), cell=cell, given=list(given), **options)


def activation_of(given: Any) -> tuple[str, float, float]:
    """A name, or a name followed by alpha and perhaps beta, as all three. None stands for a default."""
    parts: list[Any] = [given] if isinstance(given, str) else list(given)
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"an activation is a name, perhaps followed by alpha and beta, not {given!r}")
    name, alpha, beta = (parts + [None, None])[:3]
    _, usual_alpha, usual_beta = ACTIVATIONS[choice(name, ACTIVATIONS, "an activation")]
    return name, float(usual_alpha if alpha is None else alpha), float(usual_beta if beta is None else beta)


def _limited(x: V, bound: float) -> V:
    return functions().clip(x, -bound, bound) if bound else x


class Recurrence(FormulaOp, name="recurrence"):
    """A recurrent layer of n units with G gates over x [T, B, I], with weights [I, G n] and recurrent ones [n, G n].

    `given` names the further inputs: `bias` and `recurrent_bias` [G n]; `lengths` [B]; the first states `h` and `c`
    [B, n]; `peepholes` [3 n]; and a `projection` [n, m], with which h has m units.

    The outputs are every h, the last h and an LSTM's last c. Past a sequence's length h is 0, and so are the last
    states of an empty one. With `reverse` a sequence is read from its own end, and each h stays at its x's time.
    `with_gates` adds, each [T, B, n], an LSTM's i, f, o, candidate, c and activated c, or a GRU's r, u and candidate.

    `order` spells the gates' order in the weights and peepholes: input, forget, candidate and output, or reset, update
    and candidate. `activations` are those of the gates, of the candidate and of an LSTM's c. `clip` bounds what the
    gates and the candidate are computed from, `cell_clip` c and `projection_clip` the projected h; 0 is no bound. A
    `coupled` LSTM has f = 1 - i. With `linear_before_reset`, a GRU applies r after the recurrent weights and bias.
    """

    _num_inputs, _optional_inputs, _num_outputs = 3, 7, -1
    cell = Setting()
    given = Setting([])
    order = Setting("")
    activations = Setting([])
    reverse = Setting(False)
    clip = Setting(0.0)
    cell_clip = Setting(0.0)
    projection_clip = Setting(0.0)
    forget_bias = Setting(0.0)
    coupled = Setting(False)
    linear_before_reset = Setting(False)
    with_gates = Setting(False)

    @property
    def _order(self) -> str:
        usual = CELLS[choice(self.cell, CELLS, "the cell")][0]
        if self.order and sorted(self.order) != sorted(usual):
            raise ValueError(f"the order of the gates must have the letters {usual!r}, not {self.order!r}")
        return self.order or usual

    @property
    def _activations(self) -> list[tuple[str, float, float]]:
        usual = CELLS[self.cell][1]
        if len(self.activations or usual) != len(usual):
            raise ValueError(f"the {self.cell} cell takes {len(usual)} activation(s), not {list(self.activations)}")
        return list(map(activation_of, self.activations or usual))

    def _named(self, optional: Sequence[V]) -> dict[str, V]:
        allowed = (*_SHARED_INPUTS, *CELLS[choice(self.cell, CELLS, "the cell")][2])
        if len({*self.given}) != len(optional):
            raise ValueError(f"{len(optional)} optional inputs cannot be the {list(self.given)}")
        return {choice(name, allowed, "an input"): value for name, value in zip(self.given, optional, strict=True)}

    def infer(self, x: V, w: V, r: V, *optional: V) -> Sequence[Layout]:  # type: ignore[override]
        given, gates = self._named(optional), len(self._order)
        if self._activations and not all(bound >= 0 for bound in (self.clip, self.cell_clip, self.projection_clip)):
            raise ValueError("a recurrent layer cannot clip to a negative bound")
        steps, batch, features = require_shape(x, [None] * 3, "a sequence")
        _, width = require_shape(w, [features, None], "the weights")
        outputs, width = require_shape(r, [None, width], "the recurrent weights")
        if width is not None and width % gates:
            raise ValueError(f"the weights have {width} columns, which are not {gates} for each unit")
        units = None if width is None else width // gates
        if "projection" not in given:
            outputs = units = require_shape(r, [units, width], "the recurrent weights")[0]
        shapes = {"lengths": [batch], "h": [batch, outputs], "c": [batch, units], "projection": [units, outputs]}
        shapes |= {"bias": [width], "recurrent_bias": [width], "peepholes": [product(3, units)]}
        for name, value in given.items():
            require_shape(value, shapes[name], f"the {self.cell} layer's {name}")
        dtype = result_dtype(x, w, r, *(value for name, value in given.items() if name != "lengths"))
        found = [(steps, batch, outputs), (batch, outputs), *[(batch, units)] * (self.cell == "lstm")]
        found += [(steps, batch, units)] * ({"lstm": 6, "gru": 3, "rnn": 0}[self.cell] if self.with_gates else 0)
        return [(shape, None if dtype is None else float_dtype(dtype)) for shape in found]

    def compute(self, x: V, w: V, r: V, *optional: V) -> list[V]:  # type: ignore[override]
        f, layouts, given = self.f, self.infer(x, w, r, *optional), self._named(optional)
        (steps, batch, _), dtype = known(x.shape), layouts[0][1]
        lengths = integers(given.pop("lengths"), "the lengths") if "lengths" in given else None
        if lengths is not None and not 0 <= lengths.min(initial=0) <= lengths.max(initial=0) <= steps:
            raise ValueError(f"the lengths run from {lengths.min()} to {lengths.max()}, but there are {steps} steps")
        wide = working_dtype(dtype)

        def cast(value: V, wanted: np.dtype) -> V:
            return value if value.dtype == wanted else f.cast(value, wanted)

        x, w, r = cast(x, wide), cast(w, wide), cast(r, wide)
        given = {name: cast(value, wide) for name, value in given.items()}
        names = ("h", "c")[: 1 + (self.cell == "lstm")]
        state = [
            given.pop(name, zeros(known(shape), wide)) for name, (shape, _) in zip(names, layouts[1:], strict=False)
        ]
        if not steps or not batch or not r.size:
            results = [zeros(known(shape), wide) for shape, _ in layouts]
            results[1 : 1 + len(state)] = state if lengths is None else results[1 : 1 + len(state)]
        else:
            active = None if lengths is None else (np.arange(steps)[:, None] < lengths)[:, :, None]
            if active is not None:
                x = f.where(active, x, 0)  # a NaN in the padding would reach the weights' gradient
            if self._is_standard and compiled_steps.takes(self._order, [x, w, r]):
                results = self._compiled(x, w, r, state, lengths, given)
            else:
                results = self._unrolled(x, w, r, state, active, given)
            if active is not None:
                results = [f.where(active if z.ndim == 3 else active[0], z, 0) for z in results]
        return [cast(z, dtype) for z in results]

    @property
    def _is_standard(self) -> bool:
        usual = tuple(name for name, _, _ in self._activations) == CELLS[self.cell][1]
        further_inputs = {"peepholes", "projection"} & {*self.given}
        return usual and not (self.clip or self.cell_clip or self.coupled or self.with_gates or further_inputs)

    def _compiled(self, x: V, w: V, r: V, state: list[V], lengths: Any, given: dict[str, V]) -> list[V]:
        """Every sample takes all the steps, and its last states are picked out afterwards."""

        def turned(series: V) -> V:
            if self.reverse and lengths is not None:
                return ReverseSequence.of(series, lengths, sequence_axis=0, batch_axis=1)
            return series[::-1] if self.reverse else series

        late = [given.pop("recurrent_bias", zeros(w.shape[1:], x.dtype))] if self._resets_after else []
        biases = list(given.values())
        if self.forget_bias or not biases:
            of_gates = np.array([self.forget_bias * (letter == "f") for letter in self._order], x.dtype)
            biases.append(adopt(of_gates).repeat(r.shape[0]))
        inputs = turned(x), w, r, sum(biases[1:], biases[0]), *state, *late
        *series, _ = compiled_steps.CompiledSteps._call(*inputs, order=self._order, linear_before_reset=bool(late))
        last = -1 if lengths is None else (lengths - 1, np.arange(len(lengths)))
        return [turned(series[0]), *(each[last] for each in series)]

    @property
    def _resets_after(self) -> bool:
        return self.cell == "gru" and self.linear_before_reset

    def _unrolled(self, x: V, w: V, r: V, state: list[V], active: Any, given: dict[str, V]) -> list[V]:
        f, (steps, batch, features) = self.f, x.shape
        # One product serves all the steps.
        drives = f.reshape(x, (steps * batch, features)) @ w
        for name in ("bias",) if self._resets_after else ("bias", "recurrent_bias"):
            drives = drives + given.pop(name) if name in given else drives
        step = getattr(self, f"_{self.cell}")(r, **given)
        timed = list(enumerate(f.unstack(f.reshape(drives, (steps, batch, w.shape[1])))))
        rows: list[Any] = [None] * steps
        for time, drive in reversed(timed) if self.reverse else timed:
            new, gates = step(drive, *state)
            rows[time] = [new[0], *(gates if self.with_gates else ())]
            if active is not None and not active[time].all():
                new = [f.where(active[time], value, old) for value, old in zip(new, state, strict=True)]
            state = new
        series = [f.stack(column) for column in zip(*rows, strict=True)]
        return [series[0], *state, *series[1:]]

    def _functions(self) -> list[Callable[[V], V]]:
        def bound(name: str, alpha: float, beta: float, clip: float) -> Callable[[V], V]:
            return lambda x: ACTIVATIONS[name][0](self.f, _limited(x, clip), alpha, beta)

        return [bound(*each, self.clip if place < 2 else 0) for place, each in enumerate(self._activations)]

    def _parts(self, value: V, letters: str) -> dict[str, V]:
        return dict(zip(letters, self.f.split(value, len(letters), -1), strict=True))

    # Each cell gives a function from the input's product and the states to the new states and the gates.

    def _lstm(self, r: V, peepholes: V = None, projection: V = None) -> Callable[..., Any]:
        (gate, squash, squash_state), order = self._functions(), self._order
        peeps = {} if peepholes is None else self._parts(peepholes, order.replace("c", ""))

        def step(drive: V, h: V, c: V) -> Any:
            sums = self._parts(drive + h @ r, order)
            if self.forget_bias:
                sums["f"] = sums["f"] + self.forget_bias

            def opened(letter: str, c: V) -> V:
                return gate(sums[letter] + peeps[letter] * c if peeps else sums[letter])

            admit, candidate = opened("i", c), squash(sums["c"])
            keep = 1 - admit if self.coupled else opened("f", c)
            c = _limited(keep * c + admit * candidate, self.cell_clip)
            show, activated = opened("o", c), squash_state(c)
            h = show * activated
            if projection is not None:
                h = _limited(h @ projection, self.projection_clip)
            return [h, c], [admit, keep, show, candidate, c, activated]

        return step

    def _gru(self, r: V, recurrent_bias: V = None) -> Callable[..., Any]:
        (gate, squash), order = self._functions(), self._order
        weights = self._parts(r, order)

        def step(drive: V, h: V) -> Any:
            sums = self._parts(drive, order)
            if self.linear_before_reset:
                echoes = self._parts(h @ r if recurrent_bias is None else h @ r + recurrent_bias, order)
            else:
                echoes = {letter: h @ weights[letter] for letter in "ru"}
            reset, update = (gate(sums[letter] + echoes[letter]) for letter in "ru")
            candidate = squash(sums["c"] + (reset * echoes["c"] if "c" in echoes else (reset * h) @ weights["c"]))
            return [update * h + (1 - update) * candidate], [reset, update, candidate]

        return step

    def _rnn(self, r: V) -> Callable[..., Any]:
        (squash,) = self._functions()
        return lambda drive, h: ([squash(drive + h @ r)], [])
