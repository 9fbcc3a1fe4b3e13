"""Custom ops whose class of the same name takes ND4J's inputs and arguments as they are."""

from __future__ import annotations

import functools
from typing import Any

from ...ops._core.operands import V
from ...ops._custom.base import DynamicCustomOp
from .converters import MANY, Arguments, check_outputs, converts, results_of

# With the numbers of arguments that ND4J reads. Some of our classes read more, with meanings of their own.
_AS_THEY_ARE: dict[str, dict[str, Any]] = {
    "assign mergeadd gather_nd dynamic_stitch invert_permutation zero_fraction gru gruCell": {},
    "is_non_decreasing is_strictly_increasing is_numeric_tensor space_to_batch_nd batch_to_space_nd": {},
    "scatter_upd scatter_add scatter_sub scatter_mul scatter_div scatter_max scatter_min": {"b": 2},
    "scatter_nd_update scatter_nd_add scatter_nd_sub": {"b": 2},
    "space_to_batch batch_to_space": {"i": 1},
    "space_to_depth depth_to_space reverse_sequence": {"i": 2},
    "biasadd": {"b": 1},
    "relu_layer": {},
    "normalize_moments": {"t": 1},
    "batchnorm clipbynorm": {"i": MANY, "t": 1},
    "lrn": {"i": 1, "t": 3},
    "dilation2d": {"i": 9},
    "col2im": {"i": 9},
    "lstmLayer": {"i": 5, "t": 7, "b": 8},
    "lstmCell lstm": {"i": 2, "t": 3},
    "lstmBlockCell": {"i": 1, "t": 2},
}


def as_built(name: str, arguments: Arguments, *inputs: V) -> list[V]:
    """The outputs of the custom op that Java's builder would make of these."""
    if not inputs:
        raise ValueError("it has no input")
    builder = DynamicCustomOp.builder(name).add_inputs(*inputs).add_integer_arguments(arguments.i)
    return results_of(builder.add_floating_point_arguments(arguments.t).add_boolean_arguments(arguments.b).build())


for _names, _counts in _AS_THEY_ARE.items():
    for _name in _names.split():
        converts(_name, **_counts)(functools.partial(as_built, _name))
converts("mergesum")(functools.partial(as_built, "mergeadd"))


@converts("dynamic_partition", i=1)
def dynamic_partition(arguments: Arguments, x: V, partitions: V) -> list[V]:
    """iArgs: the number of outputs, which is checked before they are made."""
    check_outputs(arguments, arguments.i_arg(0))
    return as_built("dynamic_partition", arguments, x, partitions)
