"""ONNX models in and out.

`reading` parses and checks a file, `support` says how each node can be imported, and `importer` walks the nodes. A node
becomes the op that carries its name, the ops that a rule in `operators` writes, or the nodes of its function body.
Constants are folded on the way, and `sizes` follows shape arithmetic. `expansion` keeps function bodies in proportion
to the file. `control_flow` turns If, Loop and Scan into branches and loops. `export` goes the other way.

Only `operators` is imported here. It needs no `onnx` package, so a saved graph loads and runs without the extra.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..._base.extras import require
from . import operators  # noqa: F401  (it defines the op that saved graphs name)

if TYPE_CHECKING:
    from ..._samediff.graph import File, Names, SameDiff
    from ..model_graph import ModelSummary


def import_model(
    source: Any,
    *,
    inputs: Mapping[str, tuple[Any, Any]] | None = None,
    outputs: Iterable[str] | None = None,
    external_data_dir: str | os.PathLike[str] | None = None,
) -> SameDiff:
    """See `SameDiff.from_onnx`."""
    require("onnx", extra="onnx")
    from .importer import Importer
    from .reading import Model

    return Importer(Model(source, external_data_dir), inputs).run(outputs)


def summarize(source: Any) -> ModelSummary:
    """What a model holds, and what of that cannot be imported. No weights are decoded."""
    require("onnx", extra="onnx")
    from .reading import Model
    from .support import summary_of

    return summary_of(Model(source))


def export_model(sd: SameDiff, file: File | None = None, *, outputs: Names | None = None) -> Any:
    """See `SameDiff.to_onnx`."""
    require("onnx", extra="onnx")
    from .export import export

    return export(sd, file, outputs)
