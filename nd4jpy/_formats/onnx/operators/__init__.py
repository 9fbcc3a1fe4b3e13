"""The ONNX operators that are more than one op of the same name, each written once as a function of its operands.

A rule takes the node's inputs in order and its attributes by keyword, with the defaults of the model's opset filled in.
An attribute that later became an input therefore needs no code. Importing the modules here fills the table `rules`.
"""

from . import (  # noqa: F401
    elementwise,
    features,
    indexing,
    layers,
    quantizing,
    recurrent,
    reducing,
    resizing,
    sampling,
    selecting,
    shaping,
    trees,
)
from .table import DeferredNode, Rule, converted, rules

__all__ = ["DeferredNode", "Rule", "converted", "rules"]
