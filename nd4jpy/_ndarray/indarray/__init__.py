"""The methods that ND4J's INDArray has and NumPy's ndarray lacks."""
