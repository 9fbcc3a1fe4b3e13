"""NumPy's functions written in ops, so that they work on graph variables and tracers and have gradients.

Importing the modules here fills the table `implementations`.
"""

from . import arranging, elementwise, linear_algebra, products, reducing, selecting
from .table import NotKnownYet, NumPyCall, Unsupported, implementation_of, name_of

__all__ = ["NotKnownYet", "NumPyCall", "Unsupported", "implementation_of", "name_of"]
del arranging, elementwise, linear_algebra, products, reducing, selecting
