"""The commands `inspect` and `run`, for ONNX models and frozen TensorFlow graphs."""

from __future__ import annotations

import argparse
import functools
import importlib
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._base.atomic import atomic_write
from .model_graph import printable

_IMPORTERS = {"onnx": "import_model", "tensorflow": "import_graph"}
# An ONNX model opens with the tag of its IR version, which no GraphDef has. Both may be named .pb.
_ONNX_FIRST_BYTE = b"\x08"
# A SavedModel opens with that tag too. The TensorFlow importer says what to do with one.
_SAVED_MODEL = "saved_model.pb"
_USER_ERRORS = (
    OSError, ValueError, TypeError, LookupError, ArithmeticError, NotImplementedError, ImportError, MemoryError
)  # fmt: skip


def add_commands(commands: Any) -> None:
    """Add both commands to the subparsers of `python -m nd4jpy`."""
    inspect = commands.add_parser("inspect", help="list a model's inputs, outputs, operators and what is unsupported")
    run = commands.add_parser("run", help="run a model on the arrays of an .npz file")
    for parser, handler in ((inspect, _inspect), (run, _run)):
        parser.add_argument("model", type=Path, help="an ONNX model or a frozen TensorFlow graph")
        parser.add_argument("--format", choices=list(_IMPORTERS), help="by default, told from the file")
        parser.set_defaults(handler=functools.partial(_reporting_errors, handler))
    run.add_argument("inputs", type=Path, nargs="?", help="an .npz file with an array for each input, by name")
    run.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    run.add_argument("--fetch", action="append", metavar="NAME", help="a tensor to compute instead of the outputs")


def _reporting_errors(handler: Callable[[argparse.Namespace], None], arguments: argparse.Namespace) -> int:
    try:
        handler(arguments)
    except _USER_ERRORS as error:
        message = error.args[0] if isinstance(error, KeyError) and error.args else error
        lines = [*str(message).split("\n"), *getattr(error, "__notes__", ())]
        print("error:", "\n".join(map(printable, lines)), file=sys.stderr)
        return 1
    return 0


def _format_of(arguments: argparse.Namespace) -> str:
    if arguments.format:
        return arguments.format
    if arguments.model.name == _SAVED_MODEL or (arguments.model / _SAVED_MODEL).is_file():
        return "tensorflow"
    with open(arguments.model, "rb") as file:
        return "onnx" if arguments.model.suffix.lower() == ".onnx" or file.read(1) == _ONNX_FIRST_BYTE else "tensorflow"


def _inspect(arguments: argparse.Namespace) -> None:
    print(importlib.import_module(f".{_format_of(arguments)}", __package__).summarize(arguments.model))


def _run(arguments: argparse.Namespace) -> None:
    for source in filter(None, (arguments.model, arguments.inputs)):
        if arguments.output.exists() and arguments.output.samefile(source):
            raise ValueError(f"the output would overwrite {str(source)!r}")
    feeds = _read_arrays(arguments.inputs) if arguments.inputs else {}
    kind = _format_of(arguments)
    importer = getattr(importlib.import_module(f".{kind}", __package__), _IMPORTERS[kind])
    sd = importer(arguments.model, outputs=arguments.fetch)
    # An array for an axis or a shape takes effect only if that tensor is imported as an input.
    folded = {name: (x.shape, sd[name].dtype) for name, x in feeds.items() if name in sd and sd[name]._is_folded}
    if folded:
        sd = importer(arguments.model, inputs=folded, outputs=sd.outputs)
    for name in [name for name in feeds if name not in sd]:
        if not (arguments.fetch or folded):  # either may have left an input out of the graph
            inputs = [variable.name for variable in sd.placeholders]
            raise ValueError(f"the model has no tensor named {name!r}; name the arrays after its inputs, {inputs}")
        print(f"note: the array {name!r} is not used", file=sys.stderr)
        del feeds[name]
    results = sd.output(feeds)
    # Not np.savez, whose own keywords a tensor's name could clash with.
    with atomic_write(arguments.output) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in results.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
    for name, value in results.items():
        print(f"{printable(name)}: {value.dtype} {list(value.shape)}")


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ValueError(f"{str(path)!r} is not an .npz file of arrays: {error}") from None
