"""The methods of ND4J's INDArray that NumPy's arrays lack. Where both have a name, NDArray has NumPy's."""

from .access import AccessMethods
from .arithmetic import ArithmeticMethods, ComparisonMethods
from .layout import LayoutMethods
from .reductions import ReductionMethods
from .shortcuts import Shortcuts


class Nd4jMethods(Shortcuts, LayoutMethods, AccessMethods, ArithmeticMethods, ComparisonMethods, ReductionMethods):
    """INDArray's methods in snake_case, written as NumPy calls on the array so that they queue and fuse."""

    __slots__ = ()
