"""Frozen TensorFlow graphs as SameDiff graphs. See docs/tensorflow.md.

`reading` parses a GraphDef, `nodes` orders its nodes and `tensors` decodes its constants. `importer` then hands each
node to its entry in the table of `converters`, which the remaining modules fill, one family of ops each. Importing
this package needs no extra, so a saved graph that uses its few composite ops loads without TensorBoard.
"""

from . import elementwise, networks, reductions, selections, shapes, special  # noqa: F401  (they fill the table)
from .importer import import_graph, summarize

__all__ = ["import_graph", "summarize"]
