"""Runs a script, a folder, a zip file, a module or standard input as the `python` command does, but followed."""

from __future__ import annotations

import builtins
import io
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from importlib.util import decode_source
from types import CodeType, FunctionType, ModuleType, TracebackType
from typing import Any

from ..call import run_as_program
from ..twins.hooks import program_twin
from . import quiet

# How the files of frames begin. Compiled modules have relative names.
_RUNNER = (os.path.dirname(__file__) + os.sep, "nd4jpy/_fuse/call.pyx")
_ENGINE = (os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep, "nd4jpy/")
_INPUT = "<stdin>"
Translation = Callable[[CodeType], CodeType]


def new_main_module() -> ModuleType:
    """An empty `__main__` in place of our own, as the interpreter makes it."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__loader__=BuiltinImporter, __builtins__=builtins)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    return main


def run(
    main: ModuleType, target: str, is_module: bool, args: Sequence[str], translate: Translation = program_twin
) -> None:
    """Run the program in `main`. The process is the program's from here on, so what it raises should end it."""
    quiet.silence()
    sys.argv = ["-m" if is_module else target, *args]
    path = os.getcwd() if target == "." else os.path.join(os.getcwd(), target)  # not normalised, as in the interpreter
    try:
        if is_module:
            run_as_program(_module_runner(translate), target)
        elif target == "-":
            _lead_search_path("")
            run_as_program(exec, translate(_load_input(main)), vars(main))
        elif pkgutil.get_importer(path) is not None:
            _lead_search_path(path, always=True)
            run_as_program(_module_runner(translate), "__main__", False)
        else:
            _lead_search_path(os.path.dirname(os.path.realpath(path)))
            run_as_program(exec, translate(_load(main, path)), vars(main))
    except SystemExit:
        raise
    except BaseException as error:
        _show_as_python_would(error)
        raise


def _lead_search_path(folder: str, always: bool = False) -> None:
    """`python -m` has put the working directory first, unless `-P` or `-I` forbids such an entry."""
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif always:
        sys.path.insert(0, folder)


def _load(main: ModuleType, path: str) -> CodeType:
    try:
        with io.open_code(path) as file:
            contents = file.read()
    except OSError as error:
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        raise SystemExit(2) from None
    compiled = pkgutil.read_code(io.BytesIO(contents))
    loader = (SourceFileLoader if compiled is None else SourcelessFileLoader)("__main__", path)
    vars(main).update(__loader__=loader, __file__=path, __cached__=None)
    return compiled or _compile(contents, path)


def _load_input(main: ModuleType) -> CodeType:
    vars(main).update(__file__=_INPUT, __cached__=None)
    return _compile(b"" if sys.stdin is None else sys.stdin.buffer.read(), _INPUT)


def _compile(source: bytes, path: str) -> CodeType:
    """The interpreter reads a file more strictly than `compile` reads bytes, so it gets to refuse what is no text."""
    try:
        is_text = "\0" not in decode_source(source)
    except (SyntaxError, UnicodeError, LookupError):
        is_text = False
    if not is_text:
        import subprocess

        given = source if path == _INPUT else None
        raise SystemExit(subprocess.run([sys.executable, *sys.argv], input=given, check=False).returncode)
    return compile(source, path, "exec", dont_inherit=True)


def _module_runner(translate: Translation) -> Callable[..., Any]:
    """A copy of the function that the interpreter calls for `-m`, which finds the same code but runs its twin."""

    def translating(find: Callable[..., Any]) -> Callable[..., Any]:
        def details(*args: Any) -> tuple[Any, ...]:
            *names, code = find(*args)
            return *names, translate(code)

        return details

    own = vars(runpy)
    replaced = {name: translating(own[name]) for name in ("_get_module_details", "_get_main_module_details")}
    original = own["_run_module_as_main"]
    return FunctionType(original.__code__, own | replaced, argdefs=original.__defaults__)


def _show_as_python_would(error: BaseException) -> None:
    """The interpreter prints the error and chooses the exit status. By then our frames are in its traceback."""
    hook, entry, kept = sys.excepthook, error.__traceback__, []
    ours = _ENGINE if isinstance(error, KeyboardInterrupt) else _RUNNER  # Ctrl-C may come anywhere
    while entry is not None:
        if not entry.tb_frame.f_code.co_filename.startswith(ours):
            kept.append(entry)
        entry = entry.tb_next
    traceback = None
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno or -1)

    def show(kind: type[BaseException], value: BaseException, given: TracebackType | None) -> None:
        sys.excepthook = hook
        if value is error:
            given = value.__traceback__ = sys.last_traceback = traceback
        hook(kind, value, given)

    sys.excepthook = show
