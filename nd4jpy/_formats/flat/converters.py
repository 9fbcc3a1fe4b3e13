"""The table from ND4J's op names to the functions that convert them, and what those functions share.

A converter takes a node's `Arguments` and then its inputs. It is written in ordinary ops, so it adds nodes when given
graph variables and computes when given arrays. If it needs a rank, a size or a value that is known only at run time,
its node becomes a `Deferred` op, which calls it then.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import NotKnownYet, values
from ..._samediff import SDVariable
from ...ops import _functions as f
from ...ops._core.op import Op
from ...ops._core.operands import Shape, V, as_array, as_operand
from ..nd4j_streams import MAX_RANK

F = TypeVar("F", bound=Callable[..., Any])

# Bounds the arguments that list sizes or axes. Multiplying far more of them would take long.
MANY = 1 << 12
# A larger constant is not read at import, since any number of nodes could each keep a copy.
_MAX_SETTING = 1 << 8
_ALL_AXES = 2**31 - 1
_NO_DEFAULT: Any = object()

# The ops of ours that ND4J has by the same name, and why a file's node is nevertheless refused.
REFUSED = {
    name: reason
    for names, reason in {
        "meta_predicate meta_postulate meta_predicate_inverted meta_reduce grid_free": "a file cannot hold its ops",
        "eps setrange shannonentropy confusion_matrix": "the releases that save graphs define it otherwise than ours",
        "dropout histogram linspace": "the meaning of its arguments in a file is not established",
        "choice reversemod reshapeas": "SameDiff has no way to add it to a graph",
    }.items()
    for name in names.split()
}


class Refused(NotImplementedError):
    """A use of an op that is not imported. The text follows the op's name, as in "reshape in column order"."""


class Arguments(NamedTuple):
    """All that a node has besides its inputs. `dtypes` has an entry for each output, None if the file gives none."""

    i: list[int]
    t: list[float]
    b: list[bool]
    dimensions: list[int]
    scalar: float | None
    properties: dict[str, list[Any]]
    dtypes: list[str | None]

    def i_arg(self, position: int, default: Any = _NO_DEFAULT) -> Any:
        """One of the integers."""
        return _argument(self.i, "iArg", position, default)

    def t_arg(self, position: int, default: Any = _NO_DEFAULT) -> Any:
        """One of the floats."""
        return _argument(self.t, "tArg", position, default)

    def b_arg(self, position: int, default: Any = _NO_DEFAULT) -> Any:
        """One of the booleans."""
        return _argument(self.b, "bArg", position, default)

    def choice(self, position: int, options: Sequence[Any], what: str, default: Any = _NO_DEFAULT) -> Any:
        """The option whose number is one of the integers."""
        if not 0 <= (number := self.i_arg(position, default)) < len(options):
            raise Refused(f"with the {what} {number}")
        return options[number]

    def flag(self, position: int, what: str, default: Any = _NO_DEFAULT) -> bool:
        """An integer that must be 0 or 1."""
        return self.choice(position, (False, True), what, default)

    def is_set(self, name: str, default: bool = False) -> bool:
        """A boolean property."""
        return bool(self.properties.get(name, [default])[0])


def _argument(given: list[Any], kind: str, position: int, default: Any) -> Any:
    if position >= len(given) and default is _NO_DEFAULT:
        raise ValueError(f"it needs {position + 1} {kind}(s), but has {len(given)}")
    return given[position] if position < len(given) else default


@dataclass(frozen=True)
class Converter:
    """How one op is imported.

    `i`, `t` and `b` say how many arguments of each kind the function understands. More are refused, since they would
    be settings from a later release. A `source` may have no input, so it first gets a 0 of its result's dtype.
    `predictions` is the position of the input that a loss judges.
    """

    function: Callable[..., Any]
    i: float = 0
    t: float = 0
    b: float = 0
    source: bool = False
    predictions: int | None = None

    def check(self, arguments: Arguments, inputs: Sequence[V]) -> None:
        """Refuse numbers of arguments or of inputs that the function does not expect."""
        for kind in "itb":
            if (count := len(getattr(arguments, kind))) > getattr(self, kind):
                raise Refused(f"with {count} {kind}Args")
        try:
            inspect.signature(self.function).bind(arguments, *inputs)
        except TypeError:
            raise Refused(f"with {len(inputs) - self.source} input(s)") from None

    def call(self, arguments: Arguments, inputs: Sequence[V]) -> list[V]:
        """The function's results in the file's dtypes, since NumPy's rules widen where ND4J's do not."""
        found = self.function(arguments, *inputs)
        results = [as_array(as_operand(x)) for x in (found if isinstance(found, list | tuple) else [found])]
        check_outputs(arguments, len(results))
        pairs = zip(results, arguments.dtypes, strict=True)
        return [x if dtype is None or x.dtype == dtype else f.cast(x, dtype) for x, dtype in pairs]


converters: dict[str, Converter] = {}


def converts(names: str, **options: Any) -> Callable[[F], F]:
    """Register the decorated function for these op names. See `Converter`."""

    def register(function: F) -> F:
        for name in names.split():
            if name in converters or name in REFUSED:
                raise ValueError(f"{name} is in the table already")
            converters[name] = Converter(function, **options)
        return function

    return register


class Deferred(CompositeOp, name="flat.deferred"):
    """An ND4J node that is turned into ops each time it runs, once its inputs' shapes and values are there."""

    def compute(self, *inputs: Any, op: str, arguments: dict[str, Any]) -> Any:
        """Call the converter."""
        try:
            return converters[op].call(Arguments(**arguments), inputs)
        except Refused as use:
            raise NotImplementedError(f"ND4J's {op} {use} is not supported") from None

    def infer(self, *inputs: Any, op: str, arguments: dict[str, Any]) -> Sequence[tuple[Shape, Any]]:
        """The dtypes that the file gives."""
        return [(None, dtype) for dtype in arguments["dtypes"]]


def check_outputs(arguments: Arguments, count: int) -> None:
    """Refuse a node that lists another number of outputs than its op gives."""
    if count != len(arguments.dtypes):
        raise ValueError(f"it gives {count} output(s), but the file lists {len(arguments.dtypes)}")


def results_of(op: Op) -> list[V]:
    """The op's outputs, whether its inputs are arrays or symbols."""
    return op.outputs if op._in_graph else op.forward(*op.args)


def result_of(op: Op) -> V:
    """The first of them."""
    return results_of(op)[0]


def at_run_time(x: V) -> None:
    """Defer a node that fills an array itself, since a few bytes of a file can ask for any size."""
    if isinstance(x, SDVariable):
        raise NotKnownYet


def _setting(x: V) -> np.ndarray:
    """The value of an input that shapes its op. A constant is read now, and may then no longer be changed."""
    if isinstance(x, SDVariable) and x.kind == "constant" and (x.size or 0) <= _MAX_SETTING:
        x._is_folded = True
        return x.value
    return values(x)


def number(x: V) -> Any:
    """The one number of an input that is a setting."""
    if (value := _setting(x)).size != 1:
        raise ValueError(f"a setting must be a single number, not an array of shape {value.shape}")
    return value.item()


def integers(x: V) -> list[int]:
    """The numbers of an input that lists axes or sizes. ND4J takes them in any dtype."""
    value = _setting(x).ravel()
    if value.dtype.kind == "b" or not (np.isfinite(value) & (value == np.trunc(value))).all():
        raise ValueError(f"axes and sizes must be whole numbers, not these of {value.dtype}")
    return list(map(int, value.tolist()))


def listed(arguments: Arguments, x: V | None, start: int = 0) -> list[int]:
    """Integers that come from the input x if the node has it, and else from the iArgs."""
    return arguments.i[start:] if x is None else integers(x)


def checked_axis(axis: int) -> int:
    """An axis that an index is to be built for, which takes a place for each axis before it."""
    if not -MAX_RANK <= axis < MAX_RANK:
        raise ValueError(f"no array has the axis {axis}")
    return axis


def axes_or_all(axes: list[int]) -> tuple[int, ...] | None:
    """ND4J's dimensions as NumPy's axis."""
    return None if axes in ([], [_ALL_AXES]) else tuple(axes)
