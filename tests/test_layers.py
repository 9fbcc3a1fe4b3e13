"""The order of the package's folders, and that no modules import each other in a circle.

The sources are read, not imported, so cimports, includes and imports inside functions all count.
"""

import ast
import graphlib
import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "nd4jpy"
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(PACKAGE.rglob("*"))
    if path.suffix in (".py", ".pyi", ".pyx", ".pxd", ".pxi", ".tp")
}

# By package, its parts from the top down; those in one string are level. The package's other files come last.
ORDER = {
    "nd4jpy": ["_base", "_kernels", "_executioner", "_ndarray", "ops", "_fuse", "_autodiff", "_samediff", "_formats"],
    "nd4jpy._executioner": ["buffers", "descriptor", "planner", "cpu", "queueing"],
    "nd4jpy._ndarray": ["small small_parts", "core core_parts construct numpy_arguments", "numpy_api", "indarray"],
    "nd4jpy.ops": ["_core", "_custom", "_numbered", "_layers"],
}
# What the order would allow, but a part must do without.
BARRED = {
    "_fuse": ["ops"],
    "_executioner.planner": [
        "_executioner.buffers.storage",
        "_executioner.buffers.controls",
        "_executioner.descriptor.nodes",
        "_kernels",
    ],
    "_executioner": ["_kernels.abi"],
    "_ndarray": ["_kernels.abi"],
}
BACK_END = "_executioner.cpu"  # the one part of the executioner that calls kernels

CYTHON_IMPORT = re.compile(r"^( *)(?:from +([\w.]+) +)?c?import +(\([^)]*\)|.*)", re.MULTILINE)
INCLUDE = re.compile(r"""^ *include +["'](.+?)["']""", re.MULTILINE)
LOAD_BY_NAME = re.compile(r"""\b(?:lazy\.load|import_module)\(["']([\w.]+)["']""")


class Import(NamedTuple):
    path: str
    module: str
    target: str
    when: str  # "at once", "in a function", "by name" or "for types"

    def __str__(self):
        return f"{self.path} imports {self.target} {self.when}"


def module_of(path):
    """A .pyx, its .pxd and its .pyi are one module. An included file is one of its own."""
    file = PurePosixPath(path.removesuffix(".tp"))
    name = file.name.replace(".", "_") if file.suffix == ".pxi" else file.stem
    return ".".join(["nd4jpy", *file.parent.parts, name]).removesuffix(".__init__")


def is_in(module, part):
    return f"{module}.".startswith(f"nd4jpy.{part}.")


def python_statements(nodes, when):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield "", [alias.name for alias in node.names], when
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or ""), [alias.name for alias in node.names], when
        elif isinstance(node, ast.If) and re.fullmatch(r"[\w.]*TYPE_CHECKING", ast.unparse(node.test)):
            yield from python_statements(node.body, "for types")
            yield from python_statements(node.orelse, when)
        else:
            defers = when == "at once" and isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
            yield from python_statements(ast.iter_child_nodes(node), "in a function" if defers else when)


def statements(path, text):
    """For each import, what follows `from` (or nothing), the names, and when it happens."""
    if path.endswith((".py", ".pyi")):
        yield from python_statements(ast.parse(text).body, "for types" if path.endswith(".pyi") else "at once")
    else:
        for indent, origin, names in CYTHON_IMPORT.findall(re.sub("#.*", "", text)):
            listed = re.findall(r"[\w.*]+", re.sub(r"\bas +\w+", "", names))
            yield origin, listed, "in a function" if indent else "at once"
    for name in LOAD_BY_NAME.findall(text):
        yield name, ["*"], "by name"


def imports_of(sources):
    modules, found = set(map(module_of, sources)), set()
    for path, text in sources.items():
        folders = ["nd4jpy", *PurePosixPath(path).parent.parts]
        for origin, names, when in statements(path, text):
            if dots := len(origin) - len(origin.lstrip(".")):
                origin = ".".join([*folders[: len(folders) + 1 - dots], origin[dots:]]).rstrip(".")
            for name in names:
                target = f"{origin}.{name}".lstrip(".")
                found.add(Import(path, module_of(path), target if target in modules or not origin else origin, when))
        for name in INCLUDE.findall(text):
            included = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            found.add(Import(path, module_of(path), module_of(included), "at once"))
    return sorted(each for each in found if each.target.split(".")[0] == "nd4jpy" and not is_the_exception(each))


def is_the_exception(each):
    """SameDiff loads the optional formats when it is asked for one."""
    is_deferred = each.when in ("in a function", "by name")
    return is_deferred and is_in(each.module, "_samediff") and is_in(each.target, "_formats")


def rank(module, package):
    part = module.removeprefix(package).lstrip(".").partition(".")[0]
    return next((place for place, level in enumerate(ORDER[package]) if part in level.split()), len(ORDER[package]))


def against_the_order(imports, package):
    return [
        str(each)
        for each in imports
        if all(f"{name}.".startswith(f"{package}.") for name in (each.module, each.target))
        if each.when != "for types" or package == "nd4jpy"  # within a layer, annotations may name what comes later
        if rank(each.target, package) > rank(each.module, package)
    ]


def barred(imports, part):
    return [
        str(each)
        for each in imports
        if is_in(each.module, part) and not is_in(each.module, BACK_END)
        if any(is_in(each.target, other) for other in BARRED[part])
    ]


def circles(imports):
    """Circles of modules, each found after the one before has been cut."""
    needs = {}
    for _, module, target, when in imports:
        if when != "for types":
            # An import first runs the packages around its target, but for those that the importer is in.
            around = [target[: dot.start()] for dot in re.finditer(r"\.", target)]
            entered = [package for package in around if not f"{module}.".startswith(f"{package}.")]
            needs.setdefault(module, []).extend(name for name in (target, *entered) if name != module)
    found = []
    while True:
        try:
            graphlib.TopologicalSorter(needs).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        found.append(" -> ".join(circle))
        needs[circle[0]] = [name for name in needs[circle[0]] if name != circle[1]]


def unplaced_folders(sources):
    packages = {module_of(posixpath.join(posixpath.dirname(path), "__init__.py")) for path in sources}
    parents = {name: name.rpartition(".")[0] for name in sorted(packages)}
    return [name for name, parent in parents.items() if parent in ORDER and rank(name, parent) == len(ORDER[parent])]


def empty_stubs(sources):
    stubs = {path: ast.parse(text) for path, text in sources.items() if path.endswith(".pyi")}
    return [path for path, tree in stubs.items() if all(isinstance(node, ast.Expr) for node in tree.body)]


IMPORTS = imports_of(SOURCES)


def test_every_folder_has_a_place_in_the_order():
    assert unplaced_folders(SOURCES) == []


def test_the_rules_name_parts_that_exist():
    named = [f"{package}.{part}" for package, levels in ORDER.items() for part in " ".join(levels).split()]
    named += [f"nd4jpy.{part}" for parts in ([BACK_END], BARRED, *BARRED.values()) for part in parts]
    modules = [f"{module_of(path)}." for path in SOURCES]
    assert [name for name in named if not any(module.startswith(f"{name}.") for module in modules)] == []


@pytest.mark.parametrize("package", ORDER)
def test_a_folder_imports_only_those_above_it(package):
    assert against_the_order(IMPORTS, package) == []


@pytest.mark.parametrize("part", BARRED)
def test_a_part_does_without_what_is_barred_to_it(part):
    assert barred(IMPORTS, part) == []


def test_no_modules_import_each_other_in_a_circle():
    assert circles(IMPORTS) == []


def test_no_stub_is_empty():
    assert empty_stubs(SOURCES) == []


# The checks themselves, on the package's files left blank but for a few lines.

IN_A_FUNCTION = "def f():\n    "
FOR_TYPES = "if TYPE_CHECKING:\n    "


def faults(written):
    sources = {path: "" for path in SOURCES if not path.endswith(".pyi")} | written
    imports = imports_of(sources)
    found = {
        "order": [fault for package in ORDER for fault in against_the_order(imports, package)],
        "barred": [fault for part in BARRED for fault in barred(imports, part)],
        "circle": circles(imports),
        "unplaced": unplaced_folders(sources),
        "empty": empty_stubs(sources),
    }
    return " ".join(kind for kind, listed in found.items() if listed)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("ops/a.py", "from .._ndarray import NDArray", ""),
        ("ops/a.py", "from .. import _fuse", "order"),
        ("ops/a.py", "import nd4jpy as nd", "order"),
        ("ops/a.py", FOR_TYPES + "from .._samediff import SameDiff", "order"),
        ("ops/a.py", "lazy.load('nd4jpy._autodiff')", "order"),
        ("ops/a.py", "from ._numbered import a", ""),
        ("ops/_custom/a.py", "from .._numbered.a import A", "order"),
        ("ops/_core/a.py", IN_A_FUNCTION + "from .. import _grid", "order"),
        ("ops/_core/a.py", FOR_TYPES + "from .._grid import GridOp", ""),
        ("ops/_core/a.py", FOR_TYPES + "pass\nelse:\n    from .._grid import GridOp", "order"),
        ("_ndarray/construct.py", "from .ndarray import NDArray", "order"),
        ("_ndarray/core.pyx", 'include "core_parts/a.pxi"', ""),
        ("_ndarray/core.pyx", 'include "numpy_api/a.pxi"', "order"),
        ("_executioner/buffers/a.pxd", "from nd4jpy._executioner cimport (\n    buffers,  # )\n    cpu,\n)", "order"),
        ("_samediff/a.py", IN_A_FUNCTION + "from .._formats import onnx", ""),
        ("_samediff/a.py", "from .._formats import onnx", "order"),
        ("_autodiff/a.py", IN_A_FUNCTION + "from .._formats import onnx", "order"),
        ("_fuse/a.py", "from ..ops._core import op", "barred"),
        ("_executioner/planner/a.pyx", "from nd4jpy._executioner.buffers.storage cimport View", "barred"),
        ("_executioner/planner/a.pyx", "from nd4jpy import _kernels", "barred"),
        ("_executioner/queueing/a.pyx", "from nd4jpy._kernels cimport abi", "barred"),
        ("_executioner/cpu/a.pyx", "from nd4jpy._kernels cimport abi", ""),
        ("_ndarray/core_parts/a.pxi", "cimport nd4jpy._kernels.abi as abi", "barred"),
        ("ops/extra/a.py", "", "unplaced"),
        ("_fuse/a.pyi", '"""Nothing for Python."""', "empty"),
        ("_fuse/a.pyi", "def f() -> None: ...", ""),
    ],
)
def test_a_fault_in_one_file_would_be_noticed(path, text, expected):
    assert faults({path: text}) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"b.py": "from . import a"}, "circle"),
        ({"b.py": IN_A_FUNCTION + "from .a import f"}, "circle"),
        ({"b.py": FOR_TYPES + "from .a import A"}, ""),
        ({"b.pxd": "from nd4jpy._fuse.a cimport f"}, "circle"),
        ({"b.pyx": 'include "c.pxi"', "c.pxi": IN_A_FUNCTION + "from nd4jpy._fuse import a"}, "circle"),
        ({"b.py": "from .c.d import f", "c/__init__.py": "from .. import a"}, "circle"),
        ({"b.py": "", "__init__.py": "from . import a"}, ""),
    ],
)
def test_a_circle_would_be_noticed(written, expected):
    written = {"a.py": "from . import b", **written}
    assert faults({f"_fuse/{path}": text for path, text in written.items()}) == expected
