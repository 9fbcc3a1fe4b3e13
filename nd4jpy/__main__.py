"""The command line: `python -m nd4jpy`."""

import argparse
import sys
from collections.abc import Sequence

from ._fuse.programs import cli as programs
from ._fuse.programs import quiet


def _element_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive whole number, not {text!r}")
    return int(text)


def _demo(arguments: argparse.Namespace) -> int:
    from . import _demo

    return _demo.main(arguments.size or _demo.SIZE)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="python -m nd4jpy",
        description="Fused, vectorised and threaded NumPy code. Each command has a --help of its own.",
        epilog=f"In IPython and Jupyter, `%load_ext nd4jpy` fuses every later cell. {quiet.NOTICE}",
    )
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    programs.add_commands(commands)
    demo = commands.add_parser("demo", help="compare NumPy functions, a class and a library call, plain and fused")
    demo.add_argument("--size", type=_element_count, help="elements in each array (default: 4 million)")
    demo.set_defaults(handler=_demo)
    args: list[str] = []
    if argv and argv[0] in programs.COMMANDS:
        argv, args = programs.split_arguments(argv)
    else:
        from ._formats.cli import add_commands  # which a script should not wait for

        add_commands(commands)
    arguments = parser.parse_args(argv, argparse.Namespace(args=args))
    return arguments.handler(arguments) or 0


if __name__ == "__main__":
    sys.exit(main())
