"""A SameDiff graph as an ONNX model.

An op is written by its entry in `nodes.writers`, as the operator that it names, or as the simpler ops of a formula.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import onnx

from ...._base.atomic import atomic_write
from .control_flow import NestingExporter as Exporter

if TYPE_CHECKING:
    from ...._samediff.graph import File, Names, SameDiff


def export(sd: SameDiff, file: File | None, outputs: Names | None) -> onnx.ModelProto:
    """See `SameDiff.to_onnx`."""
    if not (file is None or isinstance(file, (str, os.PathLike)) or hasattr(file, "write")):
        raise TypeError(f"a model is written to a path or a binary file, not to {type(file).__name__}")
    model = Exporter(sd).model(sd._resolve(sd.outputs if outputs is None else outputs))
    if isinstance(file, (str, os.PathLike)):
        with atomic_write(file) as opened:
            opened.write(model.SerializeToString())
    elif file is not None:
        file.write(model.SerializeToString())
    return model
