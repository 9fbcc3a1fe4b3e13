"""ND4J's recurrent ops, each of which hands its own inputs and arguments to `recurrent`."""

from __future__ import annotations

from typing import Any

from .._core.operands import V
from .._custom.arguments import FloatArg, IntArg, as_real, spread
from .._custom.composed import BoolArg
from .formula import FormulaOp, as_vector, choice, known, require_shape
from .recurrent import ACTIVATIONS, recurrent

# How many of alpha and beta lstmLayer reads from its floating-point arguments for each activation.
PARAMETER_COUNTS = {"affine": 2, "leaky_relu": 1, "thresholded_relu": 1, "scaled_tanh": 2, "elu": 1}
# The axes of each of lstmLayer's layouts that are time, the batch and the features.
_LAYOUTS = {0: (0, 1, 2), 1: (1, 0, 2), 2: (2, 0, 1), 3: (0, 1, 2)}


class _FloatArgs(FloatArg):
    """A setting that takes up `t_args` from one position on."""

    def read(self, op: Any) -> Any:
        return list(op._t_args[self.position :])

    def write(self, op: Any, value: Any) -> None:
        self._put(op, [as_real(number) for number in spread([value])])


class LstmLayer(FormulaOp, name="lstmLayer"):
    """An LSTM over a sequence. After x and the two weights come those of the optional inputs that the flags announce.

    `layout` is 0 for [T, B, I], 1 for [B, T, I] and 2 for [B, I, T]. `direction` is 0 forward and 1 backward. The rest
    run both ways, with a first axis of 2 on all but x and the lengths, and add the results (2), join them (3), or give
    [T, 2, B, n] (4, with layout 3). Activations are numbered in the order of `ACTIVATIONS`.
    """

    _num_inputs, _optional_inputs, _num_outputs, _num_i_args, _num_t_args = 3, 5, -1, 5, 1
    layout, direction = IntArg(0, 0), IntArg(1, 0)
    gate_activation, cell_activation, output_activation = IntArg(2, 2), IntArg(3, 0), IntArg(4, 0)
    cell_clip, parameters = FloatArg(0, 0), _FloatArgs(1)
    has_bias, has_lengths, has_h, has_c, has_peepholes = (BoolArg(place, False) for place in range(5))
    gives_sequence, gives_h, gives_c = (BoolArg(place, True) for place in range(5, 8))

    def _activations(self) -> list[list[Any]]:
        names, numbers, found = list(ACTIVATIONS), self.parameters, []
        for code in (self.gate_activation, self.cell_activation, self.output_activation):
            name = names[choice(code, range(len(names)), "the number of an activation")]
            if len(numbers) < (count := PARAMETER_COUNTS.get(name, 0)):
                raise ValueError(f"the activation {name} of lstmLayer needs {count} more floating-point argument(s)")
            found.append([name, *numbers[:count]])
            numbers = numbers[count:]
        return found

    def compute(self, x: V, *others: V) -> list[V]:  # type: ignore[override]
        f, direction = self.f, choice(self.direction, range(5), "the direction")
        axes = _LAYOUTS[choice(self.layout, range(3) if direction < 4 else [3], f"in direction {direction} the layout")]
        names = ["weights", "recurrent_weights"]
        names += [name for name in ("bias", "lengths", "h", "c", "peepholes") if getattr(self, f"has_{name}")]
        if len(others) != len(names):
            raise ValueError(f"lstmLayer is told to take x, {', '.join(names)}, but has {len(others) + 1} inputs")
        given = dict(zip(names, others, strict=True))
        require_shape(x, [None] * 3, "a sequence")
        x = f.permute(x, axes) if axes[0] else x
        shared = {
            "lengths": given.pop("lengths", None),
            "activations": self._activations(),
            "cell_clip": self.cell_clip,
        }
        if direction == 0:
            series, *last = recurrent("lstm", x, **given, **shared)
        elif direction == 1:  # the lengths then count from the last step
            series, *last = recurrent("lstm", f.flip(x, 0), **given, **shared)
            series = f.flip(series, 0)
        else:
            halves = {name: f.unstack(value, 0, 2) for name, value in given.items()}
            ways = [{name: pair[way] for name, pair in halves.items()} for way in (0, 1)]
            runs = [recurrent("lstm", x, reverse=bool(way), **own, **shared) for way, own in enumerate(ways)]
            pair, *states = zip(*runs, strict=True)
            series = pair[0] + pair[1] if direction == 2 else f.concat(pair, 2) if direction == 3 else f.stack(pair, 1)
            last = [f.stack(state) for state in states]
        series = f.permute(series, [axes.index(axis) for axis in range(3)]) if axes[0] else series
        wanted = self.gives_sequence, self.gives_h, self.gives_c
        if not any(wanted):
            raise ValueError("lstmLayer is told to give none of its outputs")
        return [z for z, is_wanted in zip([series, *last], wanted, strict=True) if is_wanted]


class _ProjectedLstm(FormulaOp):
    """The inputs are x, h, c, the weights, the recurrent ones, the peepholes, the projection and the bias."""

    _num_inputs, _num_outputs, _num_i_args, _num_t_args = 8, 2, 2, 3
    has_peepholes, has_projection = IntArg(0), IntArg(1)
    cell_clip, projection_clip, forget_bias = FloatArg(0), FloatArg(1), FloatArg(2)

    def _steps(self, x: V, h: V, c: V, w: V, r: V, peepholes: V, projection: V, bias: V, **options: Any) -> list[V]:
        options["peepholes"] = as_vector(peepholes, None, "the peepholes") if self.has_peepholes else None
        options["projection"] = projection if self.has_projection else None
        options |= {"cell_clip": abs(self.cell_clip), "projection_clip": abs(self.projection_clip)}
        bias = as_vector(bias, None, "the bias")
        return recurrent("lstm", x, w, r, bias=bias, h=h, c=c, forget_bias=self.forget_bias, **options)


class LstmCell(_ProjectedLstm, name="lstmCell"):
    """One step on x [B, I], which gives the new h and c."""

    def compute(self, x: V, *others: V) -> list[V]:  # type: ignore[override]
        return self._steps(_one_step(self.f, x), *others)[1:]


class Lstm(_ProjectedLstm, name="lstm"):
    """The steps on x [T, B, I], which give every h and every c."""

    def compute(self, *inputs: V) -> list[V]:
        series, _, _, _, _, _, _, cells, _ = self._steps(*inputs, with_gates=True)
        return [series, cells]


def _one_step(f: Any, x: V) -> V:
    require_shape(x, [None, None], "the input of a cell")
    return f.expand_dims(x, 0)


def _unjoined(weights: V, x: V, h: V) -> tuple[V, V]:
    """The weights and the recurrent weights, from one matrix that multiplies x and h side by side."""
    features, units = x.shape and x.shape[-1], h.shape and h.shape[-1]
    require_shape(weights, [None if None in (features, units) else features + units, None], "the weights")
    cut = known(features) if not units else -units
    return weights[:cut], weights[cut:]


class _Cell(FormulaOp):
    """An op whose outputs are all shaped like its second input, a state."""

    def infer(self, *inputs: V) -> Any:
        found = super().infer(*inputs)
        return [((None, None) if shape is None else shape, dtype) for shape, dtype in found]


class LstmBlockCell(_Cell, name="lstmBlockCell"):
    """TensorFlow's cell: x, c, h, joined weights, three peepholes and a bias give i, c, f, o, candidate, tanh(c), h."""

    _num_inputs, _num_outputs, _num_i_args, _num_t_args = 8, 7, 1, 2
    has_peepholes = IntArg(0)
    forget_bias, cell_clip = FloatArg(0), FloatArg(1)

    def compute(self, x: V, c: V, h: V, weights: V, *others: V) -> list[V]:  # type: ignore[override]
        options: dict[str, Any] = {
            "forget_bias": self.forget_bias,
            "cell_clip": max(self.cell_clip, 0),
            "order": "icfo",
        }
        options |= {"bias": others[3], "peepholes": self.f.concat(others[:3]) if self.has_peepholes else None}
        x = _one_step(self.f, x)
        _, h, c, *gates = recurrent("lstm", x, *_unjoined(weights, x, h), h=h, c=c, with_gates=True, **options)
        admit, keep, show, candidate, _, activated = (gate[0] for gate in gates)
        return [admit, c, keep, show, candidate, activated, h]


class GruCell(_Cell, name="gruCell"):
    """x, h, the joined weights of the two gates and of the candidate, and their biases give r, u, candidate and h."""

    _num_inputs, _num_outputs = 6, 4

    def compute(self, x: V, h: V, *others: V) -> list[V]:  # type: ignore[override]
        f, x = self.f, _one_step(self.f, x)
        weights = _unjoined(f.concat(others[:2], 1), x, h)
        _, h, *gates = recurrent("gru", x, *weights, bias=f.concat(others[2:]), h=h, with_gates=True)
        return [*(gate[0] for gate in gates), h]


class Gru(FormulaOp, name="gru"):
    """x [T, B, I], the first h, the weights, the recurrent ones and the bias give every h.

    As libnd4j computes it, and unlike in `GruCell`, the reset gate comes after the recurrent weights.
    """

    _num_inputs = 5

    def compute(self, x: V, h: V, w: V, r: V, bias: V) -> V:  # type: ignore[override]
        return recurrent("gru", x, w, r, bias=as_vector(bias, None, "the bias"), h=h, linear_before_reset=True)[0]
