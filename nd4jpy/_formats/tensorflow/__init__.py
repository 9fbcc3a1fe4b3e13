"""Frozen TensorFlow graphs as SameDiff graphs. See docs/tensorflow.md.

`reading` parses a GraphDef into `nodes`, `tensors` and a `library` of functions. `support` says what of it cannot be
imported, and `structure` finds its branches and loops. `importer` then has `control` walk the nodes and make
`statements` of those, while `building` hands every other node to `lists` or to its entry in the table of `converters`.
The remaining modules fill that table, one family of ops each. Importing this package needs no extra, so a saved graph
that uses its few composite ops loads without TensorBoard.
"""

from . import (  # noqa: F401  (they fill the table)
    diagonals,
    elementwise,
    images,
    linear_algebra,
    networks,
    normalizing,
    recurrent,
    reductions,
    resizing,
    searching,
    segments,
    selections,
    shapes,
    special,
)
from .importer import import_graph, summarize

__all__ = ["import_graph", "summarize"]
