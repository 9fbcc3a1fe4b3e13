"""The layers of networks, and ND4J's other custom ops that are formulas in simpler ones.

SameDiff's methods and the importers share them. An op that ND4J has bears its name and takes its integer,
floating-point and boolean arguments in ND4J's order, so `DynamicCustomOp.builder` makes it as Java would.
"""

# They register their ops.
from . import blocks, classes, dense, image_forms, normalizing, placing, recurrent_forms, statistics  # noqa: F401
