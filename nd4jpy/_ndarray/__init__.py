"""The array types: NumPy's operators, methods and functions become queued ops, or else run in NumPy.

`small` runs small calls at once, `core` is the compiled path to the queue, and `construct` the way into it. `numpy_api`
builds NumPy's functions on those, and `indarray` ND4J's methods. The other files make the public types and factories.
It imports `_base`, `_kernels` and `_executioner`.
"""

from functools import cache
from types import SimpleNamespace

from .._base import lazy
from . import core, small
from .core import adopt, defer, release
from .numpy_api import dispatch, loops, powers, selections, shapes, ufuncs
from .numpy_api.elementwise import apply_kernel

from .construct import always_queue, array, asarray, batch, empty  # isort: skip
from .ndarray import NDArray  # isort: skip
from .stand_ins import ScalarStandIn, StandIn  # isort: skip

__all__ = ["NDArray", "adopt", "always_queue", "apply_kernel", "array", "asarray", "batch", "defer", "empty", "release"]

# The rarer forms are left out of `import nd4jpy`, to keep that quick.
dispatch.load_forms = cache(lambda: lazy.load("nd4jpy._ndarray.numpy_api.forms"))
small.connect(loops.row_of, loops.resolve_opcode)
core.connect(
    SimpleNamespace(
        call_function=dispatch.call,
        general_ufunc=ufuncs.general_ufunc,
        simplify_power=powers.simplify_power,
        get_advanced=selections.get_advanced,
        set_advanced=selections.set_advanced,
        ufunc_of_selections=selections.ufunc_of_selections,
        set_shape=shapes.set_shape,
    ),
    NDArray,
    StandIn,
    ScalarStandIn,
)
