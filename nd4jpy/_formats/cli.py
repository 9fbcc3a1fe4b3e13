"""The arguments of the commands `inspect` and `run`. Their work is in `commands`, which loads only when one runs."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

_FORMATS = ("onnx", "tensorflow", "nd4j", "nd4jpy")
_MODEL = "an ONNX model, a frozen TensorFlow graph, or a graph saved by ND4J or nd4jpy"


def add_commands(commands: Any) -> None:
    """Add both commands to the subparsers of `python -m nd4jpy`."""
    inspect = commands.add_parser("inspect", help="list a model's inputs, outputs, operators and what is unsupported")
    run = commands.add_parser("run", help="run a model on the arrays of an .npz file or of a data set")
    for parser, what in ((inspect, f"{_MODEL}; or an ND4J data set or array"), (run, _MODEL)):
        parser.add_argument("model", type=Path, help=what)
        parser.add_argument("--format", choices=_FORMATS, help="by default, told from the file")
        parser.set_defaults(handler=_handle)
    inputs = "an .npz file with an array for each input, by name, or an ND4J data set"
    run.add_argument("inputs", type=Path, nargs="?", help=inputs)
    run.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    run.add_argument("--fetch", action="append", metavar="NAME", help="a tensor to compute instead of the outputs")


def _handle(arguments: argparse.Namespace) -> int:
    from .commands import handle

    return handle(arguments)
