"""What kind of file a path holds, going by its first bytes."""

from __future__ import annotations

import re
from pathlib import Path

# A SavedModel opens as an ONNX model does. The TensorFlow importer says what to do with one.
_SAVED_MODEL = "saved_model.pb"
# An array opens with the length of its allocation mode's name, a DataSet with its flags and then that, a MultiDataSet
# with a big-endian count, and a FlatBuffer with the little-endian position of its root, which lies near the start.
_OPENINGS = {
    "array": rb"\0[\x04-\x10][A-Z]",
    "data set": rb"[\x01-\x3f]\0[\x04-\x10]",
    "multi data set": rb"\0\0",
    "nd4j": rb"..\0\0",
    "nd4jpy": rb"PK\x03\x04",
    "onnx": rb"\x08",  # the tag of the IR version, which no GraphDef has
}


def format_of(path: Path) -> str:
    """A key of `_OPENINGS`, or else "tensorflow", whose text has no fixed opening."""
    if path.name == _SAVED_MODEL or (path / _SAVED_MODEL).is_file():
        return "tensorflow"
    with open(path, "rb") as file:
        head = file.read(4)
    if head.startswith(b"\x1f\x8b"):
        raise ValueError(f"{str(path)!r} is gzip data; unzip it first")
    otherwise = "onnx" if path.suffix.lower() == ".onnx" else "tensorflow"
    return next((kind for kind, opening in _OPENINGS.items() if re.match(opening, head, re.DOTALL)), otherwise)
