"""A GraphDef from a file or from bytes, in protobuf's binary or text format."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path
from typing import Any

from ..._base.extras import require
from ..model_graph import printable

# Text has none of these bytes, and every binary node has one: the tag of its op is 0x12.
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FREEZE_FIRST = "a SavedModel, a Keras model or a checkpoint must be frozen into a GraphDef first"


def read_graph(source: Any) -> Any:
    """The GraphDef that `source` is, holds or names. It has at least one node."""
    label = "the data"
    if isinstance(source, (str, os.PathLike)):
        if isinstance(source, str) and "\n" in source:
            raise ValueError("a string is taken as a path; to import the text of a graph, pass text.encode()")
        label = repr(os.fspath(source))
        if os.path.isdir(source):
            raise ValueError(f"{label} is a folder; {_FREEZE_FIRST}")
        source = Path(source).read_bytes()
    if isinstance(source, (bytes, bytearray, memoryview)):
        source = _parse(bytes(source), label)
    elif getattr(getattr(source, "DESCRIPTOR", None), "name", None) != "GraphDef":
        raise TypeError(f"a TensorFlow graph is given as a path, bytes or a GraphDef, not {type(source).__name__}")
    if not source.node:
        raise ValueError(f"{label} is not a TensorFlow GraphDef with nodes; {_FREEZE_FIRST}")
    return source


def _parse(data: bytes, label: str) -> Any:
    graph = require("tensorboard.compat.proto.graph_pb2", extra="tensorflow").GraphDef()
    text_format = require("google.protobuf.text_format", extra="tensorflow")
    damaged = require("google.protobuf.message", extra="tensorflow").Error
    is_utf16 = data.startswith(_UTF16_MARKS)
    if not is_utf16 and _CONTROL_BYTE.search(data):
        try:
            graph.ParseFromString(data)
        except (damaged, UnicodeError, RecursionError):
            raise ValueError(f"{label} is damaged, cut short or not a TensorFlow GraphDef; {_FREEZE_FIRST}") from None
        return graph
    try:
        # Not splitlines: a comment runs on past form feeds and Unicode's separators.
        text_format.ParseLines(re.split(r"\r\n?|\n", data.decode("utf-16" if is_utf16 else "utf-8-sig")), graph)
    except (text_format.Error, damaged, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{label} is not a TensorFlow GraphDef in text format: {_shortened(str(error))}") from None
    return graph


def _shortened(message: str) -> str:
    """The parser quotes the whole line, which may hold all of a model's weights."""
    return printable(message if len(message) <= 300 else f"{message[:140]} ... {message[-140:]}")
