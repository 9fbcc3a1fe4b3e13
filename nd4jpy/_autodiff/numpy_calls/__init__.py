"""NumPy's functions written in ops, so that they work on graph variables and tracers and have gradients.

Importing the modules here fills the table `implementations`.
"""

from . import (
    complexes,
    fourier,
    ordering,
    products,
    scipy_others,
    scipy_solvers,
    signals,
    sparse,
    special_families,
    windows,
)
from .table import NotKnownYet, NumPyCall, Unsupported, implementation_of, name_of

__all__ = ["NotKnownYet", "NumPyCall", "Unsupported", "complexes", "implementation_of", "name_of", "sparse"]
del fourier, ordering, products, scipy_others, scipy_solvers, signals, special_families, windows
