"""A custom op's lists of inputs, outputs and numbers, and the names that ops give to places in them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray
from .._core.legacy import REQUIRED, as_number
from .._core.op import Op
from .._core.operands import V, as_array, held_operand
from .._core.symbol import Symbol


def as_integer(value: Any) -> int:
    number = operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"the integer argument {number} does not fit in 64 bits")
    return number


def as_real(value: Any) -> float:
    return as_number(value, "a floating-point argument")


def as_boolean(value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"a boolean argument must be True or False, not {type(value).__name__}")
    return bool(value)


def spread(values: Iterable[Any]) -> list[Any]:
    """Java's varargs: numbers given one by one, or in sequences."""
    flat: list[Any] = []
    for value in values:
        if type(value) is int:
            flat.append(value)
            continue
        if isinstance(value, (np.ndarray, NDArray)):
            value = value.tolist()
        flat.extend(spread(value) if isinstance(value, (list, tuple, range)) else [value])
    return flat


def integers_in(value: V) -> Any:
    """The integers that an input holds. A graph knows at most how many: a tuple of None, or just None."""
    if isinstance(value, Symbol):
        return None if value.size is None else (None,) * value.size
    numbers = spread([as_array(value)])
    if any(isinstance(number, (bool, complex)) or number % 1 != 0 for number in numbers):
        raise TypeError(f"expected an array of whole numbers, not {numbers[:8]}")
    return tuple(map(int, numbers))


class Setting:
    """A constructor keyword that is also a read-only attribute and an entry of `properties`."""

    def __init__(self, default: Any = REQUIRED) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, op: Any, owner: type | None = None) -> Any:
        if op is None:
            return self
        value = self.read(op)
        if value is REQUIRED:
            raise ValueError(f"custom op {op.op_name!r} is missing its argument {self.name!r}")
        return value

    def __set__(self, op: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} cannot be assigned; use set_value_for({self.name!r}, value)")

    def read(self, op: Any) -> Any:
        return op._other_settings.get(self.name, self.default)

    def write(self, op: Any, value: Any) -> None:
        op._other_settings = {**op._other_settings, self.name: value}

    def reset(self, op: Any) -> None:
        if self.default is REQUIRED:
            raise ValueError(f"custom op {op.op_name!r} needs its argument {self.name!r}")
        self.write(op, self.default)


class IntArg(Setting):
    """A setting kept at one position of `i_args`."""

    store: ClassVar[str] = "_i_args"
    convert: ClassVar[Any] = staticmethod(as_integer)

    def __init__(self, position: int, default: Any = REQUIRED) -> None:
        super().__init__(default)
        self.position = position

    def read(self, op: Any) -> Any:
        numbers = getattr(op, self.store)
        return numbers[self.position] if self.position < len(numbers) else self.default

    def write(self, op: Any, value: Any) -> None:
        self._put(op, [value])

    def _put(self, op: Any, values: Sequence[Any], are_last: bool = False) -> None:
        """Write `values` from this position on, filling in earlier settings that were left out."""
        numbers, later = getattr(op, self.store), ()
        if len(numbers) > self.position:
            numbers, later = numbers[: self.position], () if are_last else numbers[self.position + len(values) :]
        elif len(numbers) < self.position:
            peers = [peer for peer in op._settings.values() if getattr(peer, "store", None) == self.store]
            numbers = tuple(type(self).convert(peer.__get__(op)) for peer in peers[: self.position])
        setattr(op, self.store, (*numbers, *map(type(self).convert, values), *later))


class FloatArg(IntArg):
    """A setting kept at one position of `t_args`."""

    store = "_t_args"
    convert = staticmethod(as_real)


class IntArgs(IntArg):
    """A setting that takes up `i_args` from one position on."""

    def read(self, op: Any) -> Any:
        return op._i_args[self.position :]

    def write(self, op: Any, value: Any) -> None:
        self._put(op, spread([value]), True)

    def reset(self, op: Any) -> None:
        self.write(op, ())


def _without(values: Sequence[Any], unwanted: Any, what: str, same: Callable[[Any, Any], Any]) -> tuple[Any, ...]:
    for position, value in enumerate(values):
        if same(value, unwanted):
            return (*values[:position], *values[position + 1 :])
    raise ValueError(f"the op has no such {what}")


def _with_item(values: Sequence[Any], index: int, value: Any, what: str) -> tuple[Any, ...]:
    """`values` with one replaced, or with one more if `index` is their number."""
    if not -len(values) <= operator.index(index) <= len(values):
        raise IndexError(f"the op has {len(values)} {what}(s), so it cannot be given one at index {index}")
    place = index + len(values) if index < 0 else index
    return *values[:place], value, *values[place + 1 :]


def _as_inputs(arrays: Sequence[Any]) -> tuple[V, ...]:
    if any(isinstance(array, Symbol) for array in arrays):
        raise TypeError("give graph variables to the op's constructor or builder")
    return tuple(map(held_operand, arrays))


class ArgumentLists(Op):
    """ND4J's methods to add, get, replace, remove and count each kind of argument."""

    is_inplace_call: bool = False
    _i_args: tuple[int, ...] = ()
    _t_args: tuple[float, ...] = ()
    _b_args: tuple[bool, ...] = ()

    def _change(self, **lists: Any) -> None:
        self._require_arrays("changed")
        self._forget_outputs()  # they were made for the old arguments
        for name, values in lists.items():
            setattr(self, name, values)
        self.num_processed = 0

    @property
    def input_arguments(self) -> list[V]:
        """The inputs."""
        return list(self.args)

    @property
    def output_arguments(self) -> list[V]:
        """The outputs given or made so far."""
        return list(self._outputs)

    @property
    def i_args(self) -> list[int]:
        """The integer arguments."""
        return list(self._i_args)

    @property
    def t_args(self) -> list[float]:
        """The floating-point arguments."""
        return [float(value) for value in self._t_args]

    @property
    def b_args(self) -> list[bool]:
        """The boolean arguments."""
        return list(self._b_args)

    num_input_arguments = property(lambda self: len(self.args), doc="The number of inputs.")
    num_output_arguments = property(lambda self: len(self._outputs), doc="The number of outputs given or made.")
    num_i_arguments = property(lambda self: len(self._i_args), doc="The number of integer arguments.")
    num_t_arguments = property(lambda self: len(self._t_args), doc="The number of floating-point arguments.")
    num_b_arguments = property(lambda self: len(self._b_args), doc="The number of boolean arguments.")

    def add_input_argument(self, *arrays: Any) -> None:
        """Append inputs."""
        self._change(args=(*self.args, *_as_inputs(arrays)))

    def add_output_argument(self, *arrays: Any) -> None:
        """Append arrays for the results to be written into."""
        given = () if self._owns_outputs else self._outputs
        self._change(_outputs=(*given, *map(self._as_output, arrays)))

    def add_i_argument(self, *values: Any) -> None:
        """Append integer arguments."""
        self._change(_i_args=(*self._i_args, *map(as_integer, spread(values))))

    def add_t_argument(self, *values: Any) -> None:
        """Append floating-point arguments."""
        self._change(_t_args=(*self._t_args, *map(as_real, spread(values))))

    def add_b_argument(self, *values: Any) -> None:
        """Append boolean arguments."""
        self._change(_b_args=(*self._b_args, *map(as_boolean, spread(values))))

    def set_input_argument(self, index: int, array: Any) -> None:
        """Replace the input at `index`."""
        self.set_input_arguments(*_with_item(self.args, index, array, "input"))

    def set_input_arguments(self, *arrays: Any) -> None:
        """Replace all the inputs."""
        self._require_arrays("changed")
        self.args, self.num_processed = _as_inputs(arrays), 0
        if self.is_inplace_call:  # its output is the first input, whichever that is
            self._outputs = ()

    def set_output_argument(self, index: int, array: Any) -> None:
        """Replace the output at `index`."""
        self._require_arrays("changed")
        outputs = self.outputs if index else self._outputs  # those before it may be yet to make
        self._change(_outputs=_with_item(outputs, index, self._as_output(array), "output"))

    def as_properties(self) -> dict[str, Any]:
        """The op's `name`, its `properties` as `field_names`, and its `i_args` and `t_args` as l and d."""
        return {**super().as_properties(), "l": self.i_args, "d": self.t_args}

    def get_input_argument(self, index: int) -> V:
        """The input at `index`."""
        return self.args[index]

    def get_output_argument(self, index: int) -> V:
        """The output at `index`."""
        return self.outputs[index]

    def get_i_argument(self, index: int) -> int:
        """The integer argument at `index`."""
        return self._i_args[index]

    def get_t_argument(self, index: int) -> float:
        """The floating-point argument at `index`."""
        return float(self._t_args[index])

    def get_b_argument(self, index: int) -> bool:
        """The boolean argument at `index`."""
        return self._b_args[index]

    def remove_input_argument(self, array: V) -> None:
        """Remove the first input that is this very array."""
        self._change(args=_without(self.args, held_operand(array), "input", operator.is_))

    def remove_output_argument(self, array: V) -> None:
        """Remove the first output that is this very array."""
        self._change(_outputs=_without(self._outputs, held_operand(array), "output", operator.is_))

    def remove_i_argument(self, value: int) -> None:
        """Remove the first integer argument equal to `value`."""
        self._change(_i_args=_without(self._i_args, value, "integer argument", operator.eq))

    def remove_t_argument(self, value: float) -> None:
        """Remove the first floating-point argument equal to `value`."""
        self._change(_t_args=_without(self._t_args, value, "floating-point argument", operator.eq))

    def remove_b_argument(self, value: bool) -> None:
        """Remove the first boolean argument equal to `value`."""
        self._change(_b_args=_without(self._b_args, value, "boolean argument", operator.eq))
