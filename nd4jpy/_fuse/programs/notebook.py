"""The IPython extension: `%load_ext nd4jpy` fuses every later cell, and `%%explain` reports on one.

The shell is given a compiler whose code objects are program twins. Each leaves nothing pending when it ends, so the
shell, its display hooks and its magics see only finished ndarrays, and tracebacks have no frame of ours.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import os
import sys
import warnings
from types import CodeType
from typing import Any

from ..explanation import explanation_of
from ..twins.hooks import program_twin, rest_threads_in
from ..twins.recorder import Recorder
from . import quiet


class _TwinCompiler:
    """Stands for the shell's compiler, which `%time` and `%timeit` use too."""

    original: Any

    def __init__(self, original: Any) -> None:
        vars(self)["original"] = original

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.original, name, value)

    def __call__(self, *args: Any, **kwargs: Any) -> CodeType:
        code = self.original(*args, **kwargs)
        if code.co_filename != "<magic-timeit>":
            return program_twin(code)
        # It only defines the function that is timed, which the shell then calls.
        constants = [program_twin(each) if isinstance(each, CodeType) else each for each in code.co_consts]
        return code.replace(co_consts=tuple(constants))


class _Joiner(ast.NodeTransformer):
    """The shell compiles and runs each statement by itself, and a pass would end with each. So they become one."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell

    def visit(self, cell: Any) -> Any:
        if not isinstance(cell, ast.Module) or len(cell.body) < 2:
            return cell
        keeps_last = isinstance(cell.body[-1], ast.Expr) or self.shell.ast_node_interactivity not in (
            "last_expr",
            "none",
        )
        statements, last = (cell.body[:-1], cell.body[-1:]) if keeps_last else (cell.body, [])
        docstring = statements[:1] if ast.get_docstring(cell, clean=False) is not None else []  # it sets `__doc__`
        return ast.Module([*docstring, *_joined(statements[len(docstring) :]), *last], cell.type_ignores)


def _joined(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Each run of statements that may be one, as one."""
    result: list[ast.stmt] = []
    for joins, group in itertools.groupby(statements, lambda each: _compiles(_block([each]))):
        run = list(group)
        result += [_block(run)] if joins and _compiles(_block(run)) else run
    return result


def _block(statements: list[ast.stmt]) -> ast.stmt:
    return ast.fix_missing_locations(ast.copy_location(ast.If(ast.Constant(True), statements, []), statements[0]))


def _compiles(statement: ast.stmt) -> bool:
    """An `await`, an import from `__future__` or a late `global` is allowed only in a statement of its own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(ast.Module([statement], []), "<cell>", "exec", dont_inherit=True)
        except (SyntaxError, RecursionError):
            return False
    return True


class _Awaiter:
    """A magic cannot wait for the kernel's running loop. So `%%explain` on a cell that awaits is itself awaited."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell

    def __call__(self, lines: list[str]) -> list[str]:
        if len(lines) != 1 or not lines[0].startswith("get_ipython().run_cell_magic('explain', "):
            return lines
        match ast.parse(lines[0]).body:
            case [ast.Expr(ast.Call(args=[_, _, ast.Constant(str(cell))]))]:
                if self.shell.should_run_async(cell, transformed_cell=self.shell.transform_cell(cell)):
                    return [f"await {lines[0]}"]
        return lines


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext nd4jpy` calls."""
    if isinstance(shell.compile, _TwinCompiler):
        return

    def explain(line: str, cell: str) -> Any:
        """Run the cell fused, and show each line's time, what fused, and why the rest did not."""
        __tracebackhide__ = True
        return _explain_cell(shell, line, cell)

    shell.compile = _TwinCompiler(shell.compile)
    shell.ast_transformers.append(_Joiner(shell))
    shell.input_transformers_post.append(_Awaiter(shell))
    shell.register_magic_function(explain, "cell")
    # The kernel's own threads wait in its code, and never read a cell's variables from there.
    packages = {cls.__module__.partition(".")[0] for cls in type(shell).__mro__} | {"zmq"}
    paths = (getattr(sys.modules.get(name), "__path__", ()) for name in packages)
    rest_threads_in(tuple(os.path.join(folder, "") for folders in paths for folder in folders))
    quiet.silence()
    print(f"nd4jpy fuses every later cell. {quiet.NOTICE}")


def unload_ipython_extension(shell: Any) -> None:
    """What `%unload_ext nd4jpy` calls."""
    if isinstance(shell.compile, _TwinCompiler):
        shell.compile = shell.compile.original
    shell.ast_transformers[:] = [each for each in shell.ast_transformers if not isinstance(each, _Joiner)]
    transformers = shell.input_transformers_post
    transformers[:] = [each for each in transformers if not isinstance(each, _Awaiter)]
    shell.magics_manager.magics["cell"].pop("explain", None)
    rest_threads_in(())
    quiet.restore()


def _explain_cell(shell: Any, options: str, cell: str) -> Any:
    from IPython.core.error import UsageError

    __tracebackhide__ = True
    if options.strip():
        raise UsageError("%%explain takes no arguments; put the code on the lines below it")
    blank_lines = len(cell) - len(cell.lstrip("\n"))  # which the shell drops
    source = "#%%explain\n" + "\n" * blank_lines + shell.transform_cell(cell)  # so that its lines keep their numbers
    name = shell.compile.cache(source, shell.displayhook.prompt_count, raw_code=f"%%explain\n{cell}")
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    shows = tree.body and isinstance(tree.body[-1], ast.Expr)
    shown = [(ast.Expression(tree.body.pop().value), "eval")] if shows else []
    parts = [*((ast.Module([statement], []), "exec") for statement in tree.body), *shown]
    with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if shell.autoawait else 0):
        codes = [shell.compile(part, name, mode) for part, mode in parts]
    is_silent = shell.displayhook.semicolon_at_end_of_expression(source)

    async def run_awaiting() -> Any:
        __tracebackhide__ = True
        with _Report():
            for code in codes:
                value = eval(code, shell.user_global_ns, shell.user_ns)
                value = await value if code.co_flags & inspect.CO_COROUTINE else value
        return None if is_silent else value

    if any(code.co_flags & inspect.CO_COROUTINE for code in codes):
        return run_awaiting()
    value = None
    with _Report():
        for code in codes:
            value = eval(code, shell.user_global_ns, shell.user_ns)
    return None if is_silent else value


class _Report:
    """Records its block and displays the report, whether or not the block raises."""

    def __enter__(self) -> None:
        self.recording = Recorder().__enter__()

    def __exit__(self, *exception: object) -> None:
        from IPython.display import display

        self.recording.__exit__(*exception)
        display(explanation_of(self.recording))
