"""Custom ops: those that ND4J finds by name, and whatever else graphs need to shape, join and index arrays.

Each is a few NumPy calls on NDArrays, so it queues and fuses like any other code.
"""

from . import convolution, pooling  # noqa: F401  (they register ops that saved graphs name)
from .arithmetic import Add, CumSum, Divide, MatMul, Multiply, ReverseDivide, ReverseSubtract, Subtract
from .base import DynamicCustomOp
from .composed import composed_op
from .descriptor import CustomOpDescriptor
from .indexing import Gather, Slice
from .joining import Concat, Pad, Split, Stack, Tile, Unstack
from .shapes import BroadcastTo, ExpandDims, Flip, Identity, Permute, Reshape, Roll, ShapeOf, Squeeze, Transpose

__all__ = [
    "Add",
    "BroadcastTo",
    "Concat",
    "CumSum",
    "CustomOpDescriptor",
    "Divide",
    "DynamicCustomOp",
    "ExpandDims",
    "Flip",
    "Gather",
    "Identity",
    "MatMul",
    "Multiply",
    "Pad",
    "Permute",
    "Reshape",
    "ReverseDivide",
    "ReverseSubtract",
    "Roll",
    "ShapeOf",
    "Slice",
    "Split",
    "Squeeze",
    "Stack",
    "Subtract",
    "Tile",
    "Transpose",
    "Unstack",
]

DynamicCustomOp._composed_op = composed_op
