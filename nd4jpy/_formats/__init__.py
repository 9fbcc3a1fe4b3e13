"""Files and models: ND4J's binary and text arrays here, ONNX and TensorFlow in the subpackages.

Both importers compute constants with `folding`, as far as an `allowance` in proportion to the file reaches.

This is the last layer, so it may import any other. The subpackages need optional extras and load on first use.
"""

from nd4jpy._formats.nd4j_binary import from_byte_array, read, to_byte_array, write
from nd4jpy._formats.nd4j_text import read_txt, write_txt

__all__ = ["from_byte_array", "read", "read_txt", "to_byte_array", "write", "write_txt"]
