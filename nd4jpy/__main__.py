"""The command line: `python -m nd4jpy`."""

import argparse
import sys
from collections.abc import Sequence

from ._formats.cli import add_commands


def _element_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive whole number, not {text!r}")
    return int(text)


def _demo(arguments: argparse.Namespace) -> int:
    from . import _demo

    return _demo.main(arguments.size or _demo.SIZE)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    parser = argparse.ArgumentParser(prog="python -m nd4jpy", description="Fused, vectorised and threaded NumPy code.")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    demo = commands.add_parser("demo", help="compare NumPy functions, a class and a library call, plain and fused")
    demo.add_argument("--size", type=_element_count, help="elements in each array (default: 4 million)")
    demo.set_defaults(handler=_demo)
    add_commands(commands)
    arguments = parser.parse_args(argv)
    return arguments.handler(arguments) or 0


if __name__ == "__main__":
    sys.exit(main())
