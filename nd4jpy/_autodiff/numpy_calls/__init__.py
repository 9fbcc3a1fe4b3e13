"""NumPy's functions written in ops, so that they work on graph variables and tracers and have gradients.

Importing the modules here fills the table `implementations`.
"""

from . import arranging, complexes, elementwise, linear_algebra, products, reducing, selecting, sparse
from .table import NotKnownYet, NumPyCall, Unsupported, implementation_of, name_of

__all__ = ["NotKnownYet", "NumPyCall", "Unsupported", "implementation_of", "complexes", "name_of", "sparse"]
del arranging, elementwise, linear_algebra, products, reducing, selecting
