"""ND4J's ops, a class each.

A class is its op's only declaration. The build reads `kernel` from it to make the loops, and `tools/generate_ops.py`
derives the typed functions, the list of classes and the op reference. Given arrays, an op queues NumPy calls and
kernels on NDArrays, so it fuses like any other code. Given graph variables, it records itself through `Symbol`.

This package imports the ndarray layer and those above it, never the graph layer.
"""

from .._executioner.grid import GridDescriptor, GridPointers
from . import _catalogue, _custom
from ._catalogue import *  # noqa: F403
from ._core.counterparts import NoOpNameError
from ._core.elementwise import BroadcastOp, PairwiseOp, ScalarOp, TransformOp
from ._core.op import NoGradientError, Op, OpType
from ._core.reduction import ReduceOp
from ._core.registry import all_ops, by_name, by_num
from ._custom import *  # noqa: F403
from ._grid import GridOp, MetaOp, OpDescriptor
from ._numbered import distributions as _distributions
from ._numbered import dropout as _dropout
from ._numbered import special as _special
from ._numbered.distances import Reduce3Op
from ._numbered.distributions import *  # noqa: F403
from ._numbered.dropout import *  # noqa: F403
from ._numbered.index_reductions import IndexReduceOp
from ._numbered.special import *  # noqa: F403

__all__ = [
    "BroadcastOp",
    "GridDescriptor",
    "GridOp",
    "GridPointers",
    "IndexReduceOp",
    "MetaOp",
    "NoGradientError",
    "NoOpNameError",
    "Op",
    "OpDescriptor",
    "OpType",
    "PairwiseOp",
    "Reduce3Op",
    "ReduceOp",
    "ScalarOp",
    "TransformOp",
    "all_ops",
    "by_name",
    "by_num",
]
__all__ += _catalogue.__all__
__all__ += _custom.__all__
__all__ += _distributions.__all__
__all__ += _dropout.__all__
__all__ += _special.__all__
