"""One namespace of functions that take NDArrays and graph variables alike.

An op reaches all of it as `self.f`. The names in `__all__` are also nd4jpy's own: `nd.exp`, `nd.sum` and so on.
"""

from .._ndarray.numpy_arguments import take_numpys_arguments
from . import _array_functions, _declared_functions
from ._array_functions import *  # noqa: F403
from ._array_functions import (  # noqa: F401
    align,
    broadcast_like,
    element_count,
    keep_dims,
    ones_like,
    reshape_as,
    sum_like,
    zeros_like,
)
from ._custom import functions as _custom_functions
from ._custom.functions import *  # noqa: F403
from ._declared_functions import *  # noqa: F403

__all__ = [name for name in _custom_functions.__all__ if name not in _custom_functions.INTERNAL]
__all__ += _array_functions.__all__
__all__ += _declared_functions.__all__

for _module in (_array_functions, _custom_functions, _declared_functions):
    globals().update(take_numpys_arguments(vars(_module)))
