"""ND4J's ops, a class each.

A class is its op's only declaration. The build reads `kernel` from it to make the loops, and `tools/generate_ops.py`
derives the typed functions, the list of classes and the op reference. Given arrays, an op queues NumPy calls and
kernels on NDArrays, so it fuses like any other code. Given graph variables, it records itself through `Symbol`.

`_core` says what an op is, `_custom` holds the ops found by name, `_numbered` ND4J's numbered ones, and `_layers` those
that are formulas in the others. Each imports only those before it, and the meta ops and functions beside them may
import them all. The package imports `_ndarray` and the layers above it.
"""

from .._executioner.grid import GridDescriptor, GridPointers
from . import _adapters, _catalogue, _core, _custom, _functions, _layers, _numbered  # noqa: F401
from ._catalogue import *  # noqa: F403
from ._core.counterparts import NoOpNameError
from ._core.elementwise import BroadcastOp, PairwiseOp, ScalarOp, TransformOp
from ._core.op import NoGradientError, Op, OpType
from ._core.reduction import ReduceOp
from ._core.registry import all_ops, by_name, by_num
from ._custom import *  # noqa: F403
from ._grid import GridOp, MetaOp, OpDescriptor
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
__all__ += _numbered.distributions.__all__
__all__ += _numbered.dropout.__all__
__all__ += _numbered.special.__all__

_core.symbol.connect(_functions)
Op._as_custom_op = _adapters.as_custom_op
