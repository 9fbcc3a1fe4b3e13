"""The table from TensorFlow's op types to the functions that convert them, and what those functions share.

A converter takes a node's inputs and, as annotated keywords, its attributes. It is written in ordinary ops, so it adds
nodes when given graph variables and computes when given arrays. If it needs a rank, a size or an axis that is known
only at run time, its node becomes a `Deferred` op, which calls it then.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import NotKnownYet, values
from ..._samediff import SDVariable
from ...ops import _functions as f
from ...ops._core.op import Op, OpType
from ...ops._core.operands import Shape, V, as_operand, shapes_agree, working_dtype
from ...ops._core.registry import by_tensorflow_name
from .nodes import Node

F = TypeVar("F", bound=Callable[..., Any])

# The dtype kinds that an op's type T may have.
FLOAT, INEXACT, INTEGER, REAL, NUMBER, BOOL, ANY = "f", "fc", "iu", "iuf", "iufc", "b", "biufc"
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)
# Bounds the outputs of one node and the length of a list of sizes, which a few bytes could otherwise make huge.
MAX_COUNT = 1 << 16


@functools.cache  # `cached_property` has a lock in Python 3.11, which a forked child could inherit taken
def _keywords_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]


@dataclass(frozen=True)
class Converter:
    """How one op type is imported.

    `signature` has a letter for each input, and "*" after one that repeats: T for the op's own type, b for booleans,
    i for integers, f for floats and ? for anything. A setting, s for integers or S for the type T, is an input whose
    value shapes the op; the function gets it as a NumPy array.

    `result` is the outputs' dtype: "T", an attribute that names it, the position of an input that has it, a dtype, or
    None to leave it to the function.
    `outputs` is their number, or an attribute that gives it, or "inputs" for one each. An op with several outputs that
    are not one list gives their names instead, by which functions refer to them.
    `shape` takes the inputs and tells what it can of the result's shape when the function has to be deferred.
    Where the outputs differ, `result` is a list and `shape` returns one.
    """

    function: Callable[..., Any]
    signature: str
    kinds: str = ANY
    result: Any = "T"
    outputs: int | str | tuple[str, ...] = 1
    shape: Callable[..., Shape | list[Shape]] | None = None
    always_deferred: bool = False

    def roles(self, count: int) -> str:
        """The letter of each of `count` inputs."""
        before, star, after = self.signature.partition("*")
        least = len(before) + len(after)
        if count < least or (count > least and not star):
            raise ValueError(f"it takes {'at least ' * len(star)}{least} input(s), but has {count}")
        return before + before[-1:] * (count - least) + after

    def attributes(self, node: Node) -> dict[str, Any]:
        """The keywords for the function."""
        return {
            parameter.name: parameter.default
            if parameter.name not in node.attrs and parameter.default is not parameter.empty
            else node.attribute(parameter.name, parameter.annotation)
            for parameter in _keywords_of(self.function)
        }

    def count(self, node: Node) -> int:
        """The number of outputs."""
        if not isinstance(self.outputs, str):
            return self.outputs if isinstance(self.outputs, int) else len(self.outputs)
        count = len(node.inputs) if self.outputs == "inputs" else node.attribute(self.outputs, "int")
        if not 0 <= count <= MAX_COUNT:
            raise ValueError(f"a node may have from 0 to {MAX_COUNT} outputs, not {count}")
        return count

    def call(self, inputs: Sequence[V], attributes: dict[str, Any], dtype: Any) -> list[V]:
        """The function's results in `dtype`, since NumPy's rules widen where TensorFlow's do not."""
        found = self.function(*inputs, **attributes)
        results = found if isinstance(found, list) else [found]
        return results if dtype is None else list(map(cast, results, per_output(dtype, len(results))))


class _Registered(Converter):
    """An op type that is known only because an op class, perhaps a user's, declares it."""

    def attributes(self, node: Node) -> dict[str, Any]:
        mapping = by_tensorflow_name[node.op].tensorflow_attributes
        return {name: node.attribute(name) for name in mapping if name in node.attrs}


_converters: dict[str, Converter] = {}


def converts(op_types: str, signature: str, kinds: str = ANY, **options: Any) -> Callable[[F], F]:
    """Register the decorated function for these op types. See `Converter`."""

    def register(function: F) -> F:
        for op_type in op_types.split():
            if (
                _converters.setdefault(op_type, converter := Converter(function, signature, kinds, **options))
                is not converter
            ):
                raise ValueError(f"{op_type} has a converter already")
        return function

    return register


def declared(op_type: str, *inputs: V, **attributes: Any) -> Any:
    """The output, or a list of them, of the op class that declares `op_type` as its TensorFlow name."""
    op: Op = by_tensorflow_name[op_type].init_from_tensorflow(inputs, attributes)
    results = op.outputs if op._in_graph else op.forward(*op.args)
    return results[0] if len(results) == 1 else results


def as_declared(op_types: str, signature: str, kinds: str, **options: Any) -> None:
    """Register op types that have no attributes and mean just what the op classes that declare them do."""
    for op_type in op_types.split():
        converts(op_type, signature, kinds, **options)(functools.partial(declared, op_type))


def converter_for(op_type: str) -> Converter | None:
    """The converter of an op type, or None."""
    if op_type in _converters:
        return _converters[op_type]
    if op_type in by_tensorflow_name and by_tensorflow_name[op_type].op_type is not OpType.RANDOM:
        return _Registered(functools.partial(declared, op_type), "?*", result=None)
    return None


class Deferred(CompositeOp, name="tensorflow.deferred"):
    """A TensorFlow node that is turned into ops each time it runs, once its inputs' shapes and values are there."""

    _is_replayable = True

    def compute(self, *inputs: Any, op_type: str, attributes: dict[str, Any], dtype: Any, shape: Shape) -> Any:
        """Call the converter."""
        converter = _converters[op_type]
        pairs = zip(inputs, converter.roles(len(inputs)), strict=True)
        return converter.call([setting(values(x)) if role in "sS" else x for x, role in pairs], attributes, dtype)

    def infer(self, *inputs: Any, **properties: Any) -> Sequence[tuple[Shape, Any]]:
        """What the importer could tell."""
        return list(zip(*(per_output(properties[key], self.num_outputs) for key in ("shape", "dtype")), strict=True))


def per_output(stated: Any, count: int) -> list[Any]:
    """A list as it is, and anything else once for each output."""
    return stated if isinstance(stated, list) else [stated] * count


def setting(value: np.ndarray) -> np.ndarray:
    """A copy of an input that holds axes, sizes or the like."""
    if value.size > MAX_COUNT:
        raise ValueError(f"an input that lists axes or sizes may have at most {MAX_COUNT} values, not {value.size}")
    return np.array(value)


def cast(x: V, dtype: Any) -> V:
    """x in `dtype`, with no op if it has that already."""
    return x if x.dtype == dtype else x.astype(dtype) if isinstance(x, np.ndarray) else f.cast(as_operand(x), dtype)


def scalar(value: np.ndarray, what: str) -> Any:
    """The one number of a setting."""
    if value.size != 1:
        raise ValueError(f"{what} must be a single number, not an array of shape {value.shape}")
    return value.item()


def vector(value: np.ndarray, what: str, length: int | None = None) -> list[int]:
    """The integers of a setting, as many as `length` if that is known."""
    if value.ndim > 1 or length not in (None, value.size):
        wanted = "a vector" if length is None else f"a vector of length {length}"
        raise ValueError(f"{what} must be {wanted}, not an array of shape {value.shape}")
    return value.ravel().tolist()


def size_along(x: V, axis: int) -> int:
    """The size of one axis of x."""
    if x.shape is None or x.shape[axis] is None:
        raise NotKnownYet
    return x.shape[axis]


def require_rank(x: V, what: str, least: int, most: int | None = None) -> None:
    """Refuse x if it is known to have another rank than TensorFlow allows, even though NumPy might take it."""
    if x.shape is not None and (len(x.shape) < least or (most is not None and len(x.shape) > most)):
        raise ValueError(f"{what} must have rank {least}{' or more' * (most is None)}, but has shape {x.shape}")


def same_shape(x: V, *others: V, **attributes: Any) -> Shape:
    """The shape rule of an op that keeps its first input's shape."""
    return x.shape


def same_rank(x: V, *others: V, **attributes: Any) -> Shape:
    """The shape rule of an op that keeps its first input's rank."""
    return None if x.shape is None else (None,) * len(x.shape)


def widened(x: V) -> V:
    """x in the dtype for intermediate values."""
    return cast(x, working_dtype(x.dtype))


def limits_of(dtype: np.dtype) -> tuple[Any, Any]:
    """The lowest and the highest finite value."""
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return dtype.type(limits.min), dtype.type(limits.max)


def common_shape(*shapes: Shape) -> Shape:
    """All that several descriptions of one shape tell."""
    found: Shape = None
    for shape in shapes:
        if not shapes_agree(found, shape):
            raise ValueError(f"the shapes {found} and {shape} should be the same")
        if shape is not None:
            found = tuple(b if a is None else a for a, b in zip(found or shape, shape, strict=True))
    return found


def filled(like: V, shape: Sequence[int], value: Any = 0) -> V:
    """One number in the dtype of `like`, broadcast. In a graph that is an op, so that an import allocates nothing."""
    number = np.array(value, like.dtype)
    return f.broadcast_to(like.same_diff.constant(None, number) if isinstance(like, SDVariable) else number, shape)


def counted(setting: np.ndarray, what: str) -> int:
    """The one number of a setting that cannot be negative."""
    if (count := scalar(setting, what)) < 0:
        raise ValueError(f"{what} cannot be {count}")
    return count


def if_known(setting: V) -> int | None:
    """For a shape rule, the count in a setting if the import has its value."""
    return counted(setting, "a size") if isinstance(setting, np.ndarray) else None
