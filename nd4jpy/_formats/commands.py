"""The commands `inspect` and `run`."""

from __future__ import annotations

import argparse
import importlib
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._base.atomic import atomic_write
from .._samediff import SameDiff, SDVariable, running
from .._samediff.data_sets import DataSetFeeder, is_data_set
from .._samediff.schedule import ops_for
from .detection import format_of
from .model_graph import ModelSummary, TensorInfo, printable
from .nd4j_binary import read
from .nd4j_data_sets import DataSet, MultiDataSet

_IMPORTERS: dict[str, Any] = {"onnx": SameDiff.from_onnx, "tensorflow": SameDiff.from_tensorflow}
_SAVED_GRAPHS: dict[str, Any] = {"nd4j": SameDiff.from_flat_file, "nd4jpy": SameDiff.load}
_DATA_SETS: dict[str, Any] = {"data set": DataSet, "multi data set": MultiDataSet}
_USER_ERRORS = (
    OSError, ValueError, TypeError, LookupError, ArithmeticError, NotImplementedError, ImportError, MemoryError
)  # fmt: skip


def handle(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    try:
        kind = arguments.format or format_of(arguments.model)
        if arguments.command == "inspect":
            print(_summary(arguments.model, kind))
        else:
            _run(arguments, kind)
    except _USER_ERRORS as error:
        message = error.args[0] if isinstance(error, KeyError) and error.args else error
        lines = [*str(message).split("\n"), *getattr(error, "__notes__", ())]
        print("error:", "\n".join(map(printable, lines)), file=sys.stderr)
        return 1
    return 0


def _summary(path: Path, kind: str) -> object:
    if kind == "array":
        return _listing("ND4J array", {"array": read(path)})
    if kind in _DATA_SETS:
        return _listing(f"ND4J {_DATA_SETS[kind].__name__}", vars(_DATA_SETS[kind].load(path)))
    if kind == "nd4jpy":
        sd = SameDiff.load(path)
        inputs, outputs = _described(sd, (each.name for each in sd.placeholders)), _described(sd, sd.outputs)
        return ModelSummary("nd4jpy graph", inputs, outputs, Counter(op.op_name for op in sd.ops))
    return importlib.import_module(f".{'flat' if kind == 'nd4j' else kind}", __package__).summarize(path)


def _described(sd: SameDiff, names: Iterable[str]) -> list[TensorInfo]:
    return [TensorInfo(name, sd[name].dtype and sd[name].dtype.name, sd[name].symbolic_shape) for name in names]


def _listing(title: str, parts: dict[str, Any]) -> str:
    """A line for each array of `parts`, whose values may be lists."""
    lines = [title]
    for name, part in parts.items():
        arrays = {f"{name}[{n}]": each for n, each in enumerate(part)} if isinstance(part, list) else {name: part}
        lines += [f"  {TensorInfo(key, x.dtype.name, x.shape)}" for key, x in arrays.items() if x is not None]
    return "\n".join(lines)


def _run(arguments: argparse.Namespace, kind: str) -> None:
    for source in filter(None, (arguments.model, arguments.inputs)):
        if arguments.output.exists() and arguments.output.samefile(source):
            raise ValueError(f"the output would overwrite {str(source)!r}")
    if kind not in _IMPORTERS and kind not in _SAVED_GRAPHS:
        raise ValueError(f"{str(arguments.model)!r} is an ND4J {kind}, not a model; the model comes first")
    given = _read_inputs(arguments.inputs) if arguments.inputs else {}
    if kind in _SAVED_GRAPHS:
        sd = _SAVED_GRAPHS[kind](arguments.model)
        feeds = _feeds(sd, given, is_pruned=False)
        names = arguments.fetch or _within_reach(sd, feeds)
    else:
        sd = _IMPORTERS[kind](arguments.model, outputs=arguments.fetch)
        # An array for an axis or a shape takes effect only if that tensor is imported as an input.
        arrays = {} if is_data_set(given) else given
        folded = {name: (x.shape, sd[name].dtype) for name, x in arrays.items() if name in sd and sd[name]._is_folded}
        if folded:
            sd = _IMPORTERS[kind](arguments.model, inputs=folded, outputs=sd.outputs)
        feeds, names = _feeds(sd, given, is_pruned=bool(arguments.fetch or folded)), None
    results = sd.output(feeds, names)
    # Not np.savez, whose own keywords a tensor's name could clash with.
    with atomic_write(arguments.output) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in results.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
    for name, value in results.items():
        print(f"{printable(name)}: {value.dtype} {list(value.shape)}")


def _read_inputs(path: Path) -> Any:
    """A data set, or a dict of arrays."""
    if (kind := format_of(path)) in _DATA_SETS:
        return _DATA_SETS[kind].load(path)
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ValueError(f"{str(path)!r} is not an .npz file of arrays, nor an ND4J data set: {error}") from None


def _feeds(sd: SameDiff, given: Any, is_pruned: bool) -> dict[SDVariable, Any]:
    """A graph that `is_pruned` may have lost an input for which there is an array."""
    if is_data_set(given):
        return DataSetFeeder(sd, [], sd.data_set_mapping or _mapping_by_order(sd, given))(given)
    for name in given:
        if name not in sd and not is_pruned:
            inputs = [variable.name for variable in sd.placeholders]
            raise ValueError(f"the model has no tensor named {name!r}; name the arrays after its inputs, {inputs}")
        if name not in sd:
            print(f"note: the array {name!r} is not used", file=sys.stderr)
    return running.by_variable(sd, {name: value for name, value in given.items() if name in sd})


def _mapping_by_order(sd: SameDiff, data: Any) -> dict[str, list[str]]:
    """The inputs in their order take the features, and if there are more, the labels."""
    is_multi, names = isinstance(data, MultiDataSet), [variable.name for variable in sd.placeholders]
    features, labels = (len(part) if is_multi else int(part is not None) for part in (data.features, data.labels))
    if len(names) not in (features, features + labels):
        raise ValueError(f"the inputs {names} do not match the data set's {features} features and {labels} labels")
    return {"features": names[:features], "labels": names[features:]}


def _within_reach(sd: SameDiff, feeds: dict[SDVariable, Any]) -> list[str]:
    """The outputs that the feeds suffice for, so that predicting needs no labels; or all, if there are none."""
    unfed = {variable for variable in sd.placeholders if variable not in feeds}

    def is_reached(name: str) -> bool:
        read = (value for op in ops_for([sd[name]], feeds) for value in op.args if isinstance(value, SDVariable))
        return unfed.isdisjoint([sd[name], *read])

    reached = list(filter(is_reached, sd.outputs)) if unfed else sd.outputs
    if reached and (left := [name for name in sd.outputs if name not in reached]):
        print(f"note: {left} not computed, for want of {sorted(each.name for each in unfed)}", file=sys.stderr)
    return reached or sd.outputs
