"""The methods of ND4J's INDArray that NumPy's arrays lack. Where both have a name, NDArray has NumPy's."""

from nd4jpy._ndarray.nd4j_access import AccessMethods
from nd4jpy._ndarray.nd4j_arithmetic import ArithmeticMethods, ComparisonMethods
from nd4jpy._ndarray.nd4j_layout import LayoutMethods
from nd4jpy._ndarray.nd4j_reductions import ReductionMethods


class Nd4jMethods(LayoutMethods, AccessMethods, ArithmeticMethods, ComparisonMethods, ReductionMethods):
    """INDArray's methods in snake_case, written as NumPy calls on the array so that they queue and fuse."""

    __slots__ = ()
