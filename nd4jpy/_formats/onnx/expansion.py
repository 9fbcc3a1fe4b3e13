"""The bound on what a model's own functions expand to. A few that call each other twice stand for millions of nodes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import onnx

from .reading import Model
from .support import local_function

NODES = 32_768  # for any model, and one more for each byte of its file
_BYTES_A_NODE = 256


class Expansion:
    """Counts the nodes that calls of a model's functions have brought in."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._count = 0
        self._is_counting = False

    def check(self, count: int) -> None:
        """Raise if so many nodes are more than the file warrants."""
        if count > NODES and count > (most := NODES + self._model.file_bytes):
            raise ValueError(f"the model's functions expand to more than {most:,} nodes, the most for a file its size")

    @contextmanager
    def inside(self, call: onnx.NodeProto) -> Iterator[None]:
        """Wraps the import of a body. A standard one has a fixed size, so counts only within one of the model's own."""
        before = self._is_counting
        self._is_counting = before or local_function(self._model, call) is not None
        try:
            yield
        finally:
            self._is_counting = before

    def add(self, node: onnx.NodeProto) -> None:
        """Count a node of a body. One with many inputs or large attributes takes the room of several."""
        if self._is_counting:
            # Each value of a sparse tensor may take a page of memory.
            pages = sum(max(each.sparse_tensor.values.dims, default=0) for each in node.attribute)
            links = max(1, len(node.input) // 2, len(node.output))
            self._count += links + node.ByteSize() // _BYTES_A_NODE + max(pages, 0)
            self.check(self._count)
