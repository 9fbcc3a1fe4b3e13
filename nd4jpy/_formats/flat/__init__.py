"""The graphs that ND4J's SameDiff saves, which are FlatBuffers. See docs/files.md.

`buffer` gives checked access to a FlatBuffer, and `reading` turns one into plain variables and nodes. `importer` hands
each node to its entry in the table of `converters`, which the remaining modules fill, one family of ops each. The
arguments mean what they do in ND4J's source of January 2021, which followed 1.0.0-beta7. Importing this package needs
no extra.
"""

from . import custom, elementwise, indexing, layers, legacy, losses, reductions, shapes  # noqa: F401
from .importer import import_flat_graph, summarize

__all__ = ["import_flat_graph", "summarize"]
