"""Reads op classes with `ast`, so that the build never imports an unbuilt package."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .dtypes import KINDS_BY_RULE

FAMILY_BY_BASE = {
    "TransformOp": "transform",
    "PairwiseOp": "pairwise",
    "ScalarOp": "scalar",
    "BroadcastOp": "broadcast",
}
MAX_OPERANDS = 6

Key = tuple[str, int]
"""An op's family and opNum."""


class DeclarationError(ValueError):
    """An op class says something that cannot be turned into a loop."""


@dataclass
class Declaration:
    """One formula, with the other ops that share it."""

    name: str
    key: Key
    location: str
    operands: list[str]
    kernels: dict[str, ast.expr]  # by dtype kind
    predicate: bool
    ufunc: str
    aliases: list[Key] = field(default_factory=list)


class _Class:
    """A class statement, with attribute look-up through its bases."""

    def __init__(self, node: ast.ClassDef, path: Path, classes: dict[str, "_Class"]) -> None:
        self.location = f"{path}:{node.lineno} ({node.name})"
        self.keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        self.bases = [_last_name(base) for base in node.bases]
        self.attributes: dict[str, ast.expr] = {}
        self._classes = classes
        for statement in node.body:
            if isinstance(statement, ast.Assign):
                self.attributes[_last_name(statement.targets[0])] = statement.value
            elif isinstance(statement, ast.AnnAssign) and statement.value:
                self.attributes[_last_name(statement.target)] = statement.value

    def lineage(self) -> Iterator["_Class"]:
        yield self
        for base in self.bases:
            if self._classes.get(base, self) is not self:
                yield from self._classes[base].lineage()

    def lookup(self, name: str) -> ast.expr | None:
        value = next((cls.attributes[name] for cls in self.lineage() if name in cls.attributes), None)
        return None if isinstance(value, ast.Constant) and not value.value else value

    def family(self) -> str | None:
        if stated := self.lookup("family"):
            return ast.literal_eval(stated)
        return next((FAMILY_BY_BASE[b] for cls in self.lineage() for b in cls.bases if b in FAMILY_BY_BASE), None)

    def ufunc(self) -> str:
        """The name of the ufunc that the class itself says that it equals, if any."""
        ufunc = self.lookup("ufunc") if "ufunc" in self.attributes else None
        return _last_name(ufunc) if ufunc else ""

    def error(self, message: str) -> DeclarationError:
        return DeclarationError(f"{self.location}: {message}")


def _last_name(node: ast.expr) -> str:
    """`exp` for `np.exp`, `Op` for `Op[V]`."""
    return ast.unparse(node).partition("[")[0].rpartition(".")[2]


def _kernels(cls: _Class, kernel: ast.expr) -> dict[str, ast.expr]:
    rule = cls.lookup("dtype_rule")
    if rule is None or _last_name(rule) not in KINDS_BY_RULE:
        raise cls.error(f"dtype_rule must be one of {', '.join(KINDS_BY_RULE)}")
    allowed = KINDS_BY_RULE[_last_name(rule)]
    try:
        value = ast.literal_eval(kernel)
        by_kinds = {allowed: value} if isinstance(value, str) else value
        trees = {kinds: ast.parse(text.strip(), mode="eval").body for kinds, text in by_kinds.items()}
    except (ValueError, SyntaxError, AttributeError) as error:
        raise cls.error(f"kernel must be an expression in a string literal, or a dict of them: {error}") from None
    return {kind: tree for kinds, tree in trees.items() for kind in kinds if kind in allowed}


def _declare(cls: _Class, key: Key, kernel: ast.expr) -> Declaration:
    kernels = _kernels(cls, kernel)
    named = {node.id for tree in kernels.values() for node in ast.walk(tree) if isinstance(node, ast.Name)}
    extra = cls.lookup("extra")
    extras = [ast.literal_eval(key) for key in extra.keys if key] if isinstance(extra, ast.Dict) else []
    operands = ["x"] if key[0] == "transform" else ["x", "y"]
    operands += [name for name in extras if name in named]
    if len(operands) > MAX_OPERANDS:
        raise cls.error(f"a loop takes at most {MAX_OPERANDS} operands, not {len(operands)}")
    name = ast.literal_eval(cls.keywords["name"])
    return Declaration(name, key, cls.location, operands, kernels, cls.lookup("predicate") is not None, cls.ufunc())


class OpClasses:
    """The op classes under a directory. Nothing here depends on the order in which they are written."""

    def __init__(self, ops_directory: Path) -> None:
        self._by_name: dict[str, _Class] = {}
        ops = []
        for path in sorted(ops_directory.rglob("*.py")):
            for node in ast.parse(path.read_text(encoding="utf-8"), str(path)).body:
                if isinstance(node, ast.ClassDef):
                    ops.append(_Class(node, path, self._by_name))
                    if "num" in ops[-1].keywords or node.name not in self._by_name:
                        self._by_name[node.name] = ops[-1]
        self._keys = {
            cls: (family, ast.literal_eval(cls.keywords["num"]))
            for cls in ops
            if "num" in cls.keywords and (family := cls.family())
        }

    def key_of(self, name: str) -> Key:
        """The family and opNum of a class."""
        if self._by_name.get(name) not in self._keys:
            raise DeclarationError(f"the opcode table names {name}, which is not a numbered op class")
        return self._keys[self._by_name[name]]

    def name_of(self, name: str) -> str:
        """The `op_name` of a class."""
        return ast.literal_eval(self._by_name[name].keywords["name"])

    def ufuncs_without_kernels(self) -> list[tuple[Key, str]]:
        """The ops that equal a ufunc and leave the work to its own loops."""
        return sorted((key, cls.ufunc()) for cls, key in self._keys.items() if cls.ufunc() and not cls.lookup("kernel"))

    def declarations(self) -> list[Declaration]:
        """The formulas, in order of family and opNum."""
        by_key: dict[Key, _Class] = {}
        for cls, key in self._keys.items():
            if (cls.lookup("kernel") or cls.lookup("formula")) and by_key.setdefault(key, cls) is not cls:
                raise cls.error(f"{key} already belongs to {by_key[key].location}")

        numbered = sorted(by_key.items())
        declared = {cls: _declare(cls, key, kernel) for key, cls in numbered if (kernel := cls.lookup("kernel"))}
        for key, cls in numbered:
            if cls not in declared and (formula := cls.lookup("formula")):
                if _last_name(formula) not in self._by_name:
                    raise cls.error(f"formula names no op class: {ast.unparse(formula)}")
                if (owner := self._by_name[_last_name(formula)]) in declared:
                    declared[owner].aliases.append(key)
        return list(declared.values())
