"""Files and models: ND4J's arrays and data sets here, its graphs, ONNX and TensorFlow in the subpackages.

The ONNX and TensorFlow importers compute constants with `folding`, as far as an `allowance` in proportion to the file
reaches. `cli`, `commands` and `detection` are the command line for all of these files.

This is the last layer, so it may import any other. The subpackages need optional extras and load on first use.
"""

from nd4jpy._formats.nd4j_binary import from_byte_array, read, to_byte_array, write
from nd4jpy._formats.nd4j_data_sets import DataSet, MultiDataSet
from nd4jpy._formats.nd4j_text import read_txt, write_txt

__all__ = ["DataSet", "MultiDataSet", "from_byte_array", "read", "read_txt", "to_byte_array", "write", "write_txt"]
