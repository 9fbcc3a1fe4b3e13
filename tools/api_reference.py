"""A Sphinx extension that fills the pages of docs/api from `__all__`, so that a new public name needs no edit there.

A line `.. public-names:: _settings` stands for an autodoc entry for each name that nd4jpy._settings exports. Names
that follow the module's on that line come first, and the rest are in alphabetical order.
"""

import enum
import importlib
import inspect
import re
from typing import Any

import nd4jpy as nd

REQUEST = re.compile(r"^\.\. public-names:: (.+)$", re.MULTILINE)
BASES_WITH_ENTRIES = {*nd.ops.__all__, "Updater"}


def entry(namespace: str, name: str, value: Any) -> str:
    """The autodoc directive for one public function or class."""
    if not inspect.isclass(value):
        return f".. autofunction:: {namespace}.{name}\n"
    heading = f".. autoclass:: {namespace}.{name}\n"
    if value in nd.ops.all_ops() or issubclass(value, Exception):
        return heading  # an op's members are those of its family
    if issubclass(value, enum.Enum):
        return f"{heading}   :members:\n   :undoc-members:\n"
    # autodoc lists what a class inherits, except from the bases that the option names.
    left_out = [
        base.__name__ for base in value.__mro__[1:]
        if base.__name__ in BASES_WITH_ENTRIES or not base.__module__.startswith("nd4jpy")
    ]  # fmt: skip
    return f"{heading}   :members:\n   :inherited-members: {', '.join(left_out)}\n"


def entries(request: re.Match[str]) -> str:
    """The directives for a module's exports. Users reach those of a private module through nd4jpy itself."""
    path, *first = request[1].split()
    module = importlib.import_module(f"nd4jpy.{path}")
    namespace = "nd4jpy" if "._" in module.__name__ else module.__name__
    names = dict.fromkeys([*first, *sorted(module.__all__, key=str.lower)])
    return "\n".join(entry(namespace, name, getattr(module, name)) for name in names)


def expand(page: str) -> str:
    """The page, with each request replaced by its entries."""
    return REQUEST.sub(entries, page)


def setup(app: Any) -> None:
    """Sphinx's entry point."""

    def expand_page(app: Any, name: str, source: list[str]) -> None:
        source[0] = expand(source[0])

    def escape_markup(app: Any, what: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
        """Outside backticks, reStructuredText would take |x| for a substitution, and from_ for a link."""
        lines[:] = [re.sub(r"(`+[^`]*`+)|\||_\b", lambda found: found[1] or f"\\{found[0]}", line) for line in lines]

    app.connect("source-read", expand_page)
    app.connect("autodoc-process-docstring", escape_markup)
