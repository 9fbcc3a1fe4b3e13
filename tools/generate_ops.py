"""Writes the files that derive from the op classes: their list, the typed functions and the op reference.

Run `python tools/generate_ops.py` after changing a declaration. With `--check` it only names the stale files.
"""

import argparse
import importlib
import inspect
import itertools
import pkgutil
import sys
import types
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Written by `python tools/generate_ops.py` from the op classes; edit those instead."
# These list their own classes, or are not for users.
UNLISTED_MODULES = ("_adapters", "_core.layout", "_custom.", "_layers.", "_numbered.distributions",
                    "_numbered.dropout", "_numbered.special")  # fmt: skip
FAMILIES = {
    "transform": "`Cls(x)`: a function of each element, or for a few ops of a slice.",
    "pairwise": "`Cls(x, y)`: a function of matching elements, with NumPy's broadcasting.",
    "scalar": "`Cls(x, scalar=s)`: a pairwise formula with one number.",
    "broadcast": "`Cls(x, y, dimensions=[1])`: a pairwise formula that applies y to each slice of x.",
    "reduce": "`Cls(x, dimensions=[0])`: one number from each slice, or from the whole array.",
    "reduce3": "`Cls(x, y, dimensions=[1], all_pairs=False)`: one number from each pair of slices.",
    "index_reduce": "`Cls(x, dimensions=[0])`: a position in each slice, as int64.",
    "summary_stats": "`Cls(x, dimensions=[0])`: the spread of each slice.",
    "random": "Ops that draw random numbers.",
    "meta": "`Cls(first, second)`: two ops as one fused plan.",
    "grid": "`Cls(*ops)`: any ops as one fused plan.",
    "custom": "Ops found by name. The opNum is the low half of the name's hash.",
}


def load_ops() -> types.ModuleType:
    """Import every declaration, but not the generated modules, which may name classes that are gone."""
    sys.path.insert(0, str(ROOT))
    for name in ("_catalogue", "_declared_functions"):
        blank = sys.modules[f"nd4jpy.ops.{name}"] = types.ModuleType(name)
        blank.__dict__["__all__"] = []
    ops = importlib.import_module("nd4jpy.ops")
    for module in pkgutil.walk_packages(ops.__path__, "nd4jpy.ops."):
        importlib.import_module(module.name)
    return ops


def module_of(cls: type) -> str:
    """The module of nd4jpy.ops that declares `cls`."""
    return cls.__module__.removeprefix("nd4jpy.ops.")


def summary(cls: type) -> str:
    """The first paragraph of the docstring, on one line."""
    return " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())


def name_list(names: list[str]) -> str:
    """An `__all__`."""
    return "__all__ = [\n" + "".join(f'    "{name}",\n' for name in sorted(names)) + "]\n"


def catalogue(classes: list[type]) -> str:
    """The module that imports each class by name, where editors and type checkers can see it."""
    text = f'"""The legacy op classes. {NOTICE}"""\n\n# isort: skip_file\n'
    for module, members in itertools.groupby(sorted(classes, key=module_of), module_of):
        names = sorted(cls.__name__ for cls in members)
        text += f"from .{module} import (\n" + "".join(f"    {name},\n" for name in names) + ")\n"
    return f"{text}\n{name_list([cls.__name__ for cls in classes])}"


def functions_of(cls: type) -> dict[str, str]:
    """The source of each function that a class asks for, by name."""
    name, path = vars(cls).get("function"), f"{module_of(cls).removeprefix('_numbered.')}.{cls.__name__}"
    if name is None:
        return {}
    extras = [
        f"{key}: float" + ("" if repr(value) == "REQUIRED" else f" = {value}") for key, value in cls.extra.items()
    ]
    passed = [f"{key}={key}" for key in cls.extra]

    def define(name: str, parameters: list[str], doc: str, method: str, arguments: list[str]) -> str:
        call = f"{path}.{method}({', '.join(arguments)})"
        return f'def {name}({", ".join(parameters)}) -> V:\n    """{doc}"""\n    return {call}\n'

    if cls.family == "reduce3":
        found = {name: define(name, ["x: V", "y: V", "axis: Axes = None"], summary(cls), "between", ["x", "y", "axis"])}
        if pairs := vars(cls).get("all_pairs_function"):
            doc = f"The matrix of `{name}` between every slice of x along `axis` and every slice of y."
            arguments = ["x", "y", "axis", "all_pairs=True"]
            found[pairs] = define(pairs, ["x: V", "y: V", "axis: Axes = -1"], doc, "between", arguments)
        return found
    if hasattr(cls, "result_rule"):
        parameters = ["x: V", "axis: Axes = None", "*", *extras, "keepdims: bool = False"]
        return {name: define(name, parameters, summary(cls), "apply", ["x", "axis", "keepdims", *passed])}
    operands = ["x", "y"] if cls.family == "pairwise" else ["x"]
    return {name: define(name, [f"{key}: V" for key in operands] + extras, summary(cls), "apply", operands + passed)}


def declared_functions(classes: list[type]) -> str:
    """The module of typed functions."""
    functions = dict(sorted(item for cls in classes for item in functions_of(cls).items()))
    modules = sorted({module_of(cls).removeprefix("_numbered.") for cls in classes if functions_of(cls)})
    imports = "from ._numbered import (\n" + "".join(f"    {module},\n" for module in modules) + ")\n"
    head = f'"""A function for each op that names one.\n\n{NOTICE}\n"""\n\n'
    head += f"from ._core.operands import Axes, V\n{imports}\n"
    return "\n\n".join([head + name_list(list(functions)), *functions.values()])


def reference(classes: list[type]) -> str:
    """The op reference page."""
    lines = [
        "# Op reference",
        "",
        f"<!-- {NOTICE} -->",
        "",
        "The classes in `nd.ops`; [Op objects](ops.md) says how to use them. `nd.ops.by_num(family, op_num)`",
        "finds a class. Legacy numbers from 1000 are ops that ND4J lacks, or NumPy's meaning where ND4J's differs.",
        "Extra args are in order, with their defaults. The last two columns name the matching operators.",
    ]
    for family, description in FAMILIES.items():
        lines += ["", f"## {family}", "", description, ""]
        lines += [
            "| opNum | Class | `op_name` | Meaning | Extra args | Function | ONNX | TensorFlow |",
            "| --- " * 8 + "|",
        ]
        members = [cls for cls in classes if cls.family == family]
        for cls in sorted(members, key=lambda cls: cls.__name__) if family == "custom" else members:
            extras = [k if repr(v) == "REQUIRED" else f"{k}={v}" for k, v in getattr(cls, "extra", {}).items()]
            cells = [
                str(cls.op_num),
                f"`{cls.__name__}`",
                f"`{cls.op_name}`",
                summary(cls).replace("``", "`").replace("|", r"\|").replace(" * ", r" \* ").replace(" ** ", r" \*\* "),
                ", ".join(f"`{extra}`" for extra in extras),
                ", ".join(f"`nd.{name}`" for name in functions_of(cls)),
                ", ".join(cls.onnx_names),
                ", ".join(cls.tensorflow_names),
            ]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    """Write or check the three files."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is stale")
    check = parser.parse_args().check
    ops = load_ops()
    listed = [cls for cls in ops.all_ops() if not module_of(cls).startswith(UNLISTED_MODULES)]
    public = [cls for cls in ops.all_ops() if cls in listed or getattr(ops, cls.__name__, None) is cls]
    files = {
        "nd4jpy/ops/_catalogue.py": catalogue(listed),
        "nd4jpy/ops/_declared_functions.py": declared_functions(listed),
        "docs/op-reference.md": reference(public),
    }
    stale = [name for name, text in files.items() if not (ROOT / name).exists() or (ROOT / name).read_text() != text]
    if check and stale:
        sys.exit(f"stale: {', '.join(stale)}; run `python tools/generate_ops.py`")
    for name in stale:
        (ROOT / name).write_text(files[name])


if __name__ == "__main__":
    main()
