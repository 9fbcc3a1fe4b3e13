"""The commands `fuse`, `explain` and `check`."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence
from typing import Any

from . import quiet, script

COMMANDS = ("fuse", "explain", "check")
_REPORT_OPTIONS = ("--html", "--json")
_RUNNING = (
    "The program's top-level code and all that it calls are followed. Its arguments, streams, tracebacks and exit "
    "status are as under `python`. Threads, other processes and the top-level code of imported modules run plainly. "
)


def add_commands(commands: Any) -> None:
    """Add the three commands to the subparsers of `python -m nd4jpy`."""
    for name, handler, summary, description in (
        ("fuse", _fuse, "run a script or a module fused, with no edit", _RUNNING + quiet.NOTICE),
        (
            "explain", _explain, "run it fused, and report where the time went and what did not fuse",
            "The report goes to stderr when the program ends, even by an error or Ctrl-C. " + _RUNNING + quiet.NOTICE,
        ),
        (
            "check", _check, "run it plain and fused, and compare the arrays left in its globals",
            "The program runs twice, in two processes, so its side effects happen twice. Both start from the same "
            "state of `random` and `np.random`; give other generators a seed. It names what it could not compare. "
            "The exit status is 0 if the arrays agree, 1 if they differ, and 2 if a run fails or leaves no array to "
            "compare. " + quiet.NOTICE,
        ),
    ):  # fmt: skip
        options = "[--html FILE] [--json FILE] " if name == "explain" else ""
        parser = commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}. {description}", allow_abbrev=False,
            usage=f"%(prog)s [-h] {options}(SCRIPT | -m MODULE) [ARGS ...]",
            epilog="Everything after the script or the module is the program's.",
        )  # fmt: skip
        if name == "explain":
            parser.add_argument("--html", metavar="FILE", help="also write a page of the source with bars for time")
            parser.add_argument("--json", metavar="FILE", help="also write the report as JSON")
        parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
        parser.add_argument("target", metavar="SCRIPT | MODULE", help="what to run; - reads a script from stdin")
        parser.set_defaults(handler=handler, fail=parser.error)


def split_arguments(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Ours, up to the script or the module, and the program's. argparse would drop a `--` from those."""
    place = 1
    while place < len(argv) and argv[place].startswith("-") and argv[place] != "-" and argv[place - 1] != "--":
        place += 2 if argv[place] in _REPORT_OPTIONS else 1
    return list(argv[: place + 1]), list(argv[place + 1 :])


def _fuse(arguments: argparse.Namespace) -> None:
    script.run(script.new_main_module(), arguments.target, arguments.is_module, arguments.args)


def _explain(arguments: argparse.Namespace) -> None:
    from ..._base.atomic import atomic_write
    from ..explanation import explanation_of
    from ..twins.recorder import Recorder

    files = {kind: _report_file(arguments, kind) for kind in ("html", "json") if getattr(arguments, kind) is not None}
    if len(set(files.values())) < len(files):
        arguments.fail("--html and --json name the same file")
    for option in {each.partition("=")[0] for each in arguments.args}.intersection(_REPORT_OPTIONS):
        print(f"note: {option} goes to the program. For a report, put it before the program's name.", file=sys.stderr)
    process, stderr, recording = os.getpid(), os.dup(2), Recorder()
    try:
        with recording:
            _fuse(arguments)
    finally:
        if os.getpid() == process and recording.tallies:  # not in a forked child, or if the program never started
            with contextlib.suppress(Exception):  # the program may have closed or replaced it
                sys.stdout.flush()
            report = explanation_of(recording)
            with open(stderr, "w", errors="backslashreplace") as stream:
                print(report, file=stream)
            for kind, path in files.items():
                with atomic_write(path) as file:
                    file.write((report.to_html() if kind == "html" else report.to_json()).encode())


def _report_file(arguments: argparse.Namespace, kind: str) -> str:
    """Checked before a long run, and absolute since the program may change its directory."""
    given = getattr(arguments, kind)
    path = os.path.abspath(given)
    if os.path.isdir(path) or not os.access(path if os.path.exists(path) else os.path.dirname(path), os.W_OK):
        arguments.fail(f"--{kind}: cannot write {given!r}")
    is_script = os.path.exists(path) and os.path.exists(arguments.target) and os.path.samefile(path, arguments.target)
    if is_script or path.endswith(".py"):
        arguments.fail(f"--{kind} takes the report's file, and {given!r} is a script")
    return path


def _check(arguments: argparse.Namespace) -> int:
    from .checking import check_program

    return check_program(arguments.target, arguments.is_module, arguments.args)
