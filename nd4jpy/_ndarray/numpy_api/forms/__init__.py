"""Fused forms of the NumPy functions that are compositions of ufuncs, reductions and copies.

Each repeats NumPy's arithmetic in NumPy's order, so that its bits, dtype and layout follow, and declines whatever
NumPy would refuse. `dispatch` imports this package the first time that it meets a function it does not know.
"""

from . import borders, calculus, choices, factories, gaps, joining, picking, products, searching

__all__ = ["borders", "calculus", "choices", "factories", "gaps", "joining", "picking", "products", "searching"]
