"""Translates a formula, for one dtype, into a branch-free Cython expression."""

import ast
import math
from collections.abc import Container, Sequence
from functools import reduce
from typing import NamedTuple

from .dtypes import UNSIGNED, DType

TRANSCENDENTAL = {
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sigmoid", "softplus", "erf", "erfc", "ndtr", "pow",
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "hypot", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "cbrt",
}  # fmt: skip
_PREDICATES = {"signbit", "isnan", "isinf", "isfinite"}
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_BITWISE = {ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OPERATOR_FUNCTIONS = {
    ast.FloorDiv: "floor_divide", ast.Mod: "floor_mod", ast.LShift: "left_shift", ast.RShift: "right_shift",
}  # fmt: skip


class FormulaError(Exception):
    """A formula uses something that its dtype does not have."""


class Term(NamedTuple):
    """Cython code for a value of the element type, or for a truth value."""

    code: str
    is_condition: bool = False


def called_functions(tree: ast.expr) -> set[str]:
    """The names of the functions that a formula calls."""
    return {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}


def storage_dtype(tree: ast.expr, dtype: DType) -> DType:
    """The unsigned twin of a signed dtype if the formula gives the same bits for both, so that they share a loop."""
    reads_sign = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.FloorDiv, ast.Mod, ast.RShift, ast.Pow)
    if dtype.kind != "i" or called_functions(tree) - {"left_shift"}:
        return dtype
    return dtype if any(isinstance(node, reads_sign) for node in ast.walk(tree)) else UNSIGNED[dtype.bits]


class Translator(ast.NodeVisitor):
    """Turns formulas over some operands into Cython. Operand k is read from the local `v{k}`."""

    def __init__(self, operands: Sequence[str], dtype: DType, defined: Container[str]) -> None:
        self.operands = operands
        self.dtype = dtype
        self.defined = defined

    def value(self, node: ast.expr) -> str:
        """Code for the node in the element type."""
        term: Term = self.visit(node)
        return f"op_select_{self.dtype.suffix}({term.code}, 1, 0)" if term.is_condition else term.code

    def condition(self, node: ast.expr) -> str:
        """Code for the node as 0 or 1."""
        term: Term = self.visit(node)
        return term.code if term.is_condition else f"({term.code} != 0)"

    def function(self, name: str) -> str:
        """The scalar function behind a name: one of the helpers, or of the maths."""
        for candidate in (f"op_{name}_{self.dtype.suffix}", f"{name}_{self.dtype.suffix}"):
            if candidate in self.defined:
                return candidate
        raise FormulaError(f"there is no function {name}() for {self.dtype.name}")

    def _typed(self, code: str) -> Term:
        # C widens small integers to int; the cast makes each step wrap as NumPy's does.
        return Term(f"(<{self.dtype.ctype}>({code}))")

    def _literal(self, number: float) -> Term:
        if self.dtype.kind == "f":
            return self._typed({"inf": "libm.INFINITY", "nan": "libm.NAN"}.get(str(number), repr(float(number))))
        if not math.isfinite(number) or number != int(number):
            raise FormulaError(f"{number} is not a value of {self.dtype.name}")
        return self._typed(str(int(number)))

    def _call(self, name: str, arguments: Sequence[ast.expr]) -> Term:
        function = self.function(name)
        if f"{function}_any" in self.defined:
            function += "_any"
        return Term(f"{function}({', '.join(map(self.value, arguments))})", name in _PREDICATES)

    def generic_visit(self, node: ast.AST) -> Term:
        raise FormulaError(f"`{ast.unparse(node)}` is not supported for {self.dtype.name}")

    def visit_Constant(self, node: ast.Constant) -> Term:
        return self._literal(node.value) if isinstance(node.value, int | float) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> Term:
        if node.id in self.operands:
            local = f"v{self.operands.index(node.id)}"
            return Term(f"({local} != 0)", True) if self.dtype.kind == "b" else Term(local)
        if node.id in _CONSTANTS:
            return self._literal(_CONSTANTS[node.id])
        raise FormulaError(f"`{node.id}` is not among the operands ({', '.join(self.operands)})")

    def visit_Call(self, node: ast.Call) -> Term:
        return self.generic_visit(node) if node.keywords else self._call(ast.unparse(node.func), node.args)

    def visit_IfExp(self, node: ast.IfExp) -> Term:
        arguments = self.condition(node.test), self.value(node.body), self.value(node.orelse)
        return Term(f"op_select_{self.dtype.suffix}({', '.join(arguments)})")

    def visit_BoolOp(self, node: ast.BoolOp) -> Term:
        symbol = "&" if isinstance(node.op, ast.And) else "|"
        return Term(reduce(lambda a, b: f"({a} {symbol} {b})", map(self.condition, node.values)), True)

    def visit_Compare(self, node: ast.Compare) -> Term:
        if any(type(op) not in _COMPARISONS for op in node.ops):
            return self.generic_visit(node)
        sides = [self.value(side) for side in (node.left, *node.comparators)]
        links = [f"({sides[k]} {_COMPARISONS[type(op)]} {sides[k + 1]})" for k, op in enumerate(node.ops)]
        return Term(f"({' & '.join(links)})", True)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Term:
        if isinstance(node.op, ast.Not) or (isinstance(node.op, ast.Invert) and self.visit(node.operand).is_condition):
            return Term(f"(not {self.condition(node.operand)})", True)
        if isinstance(node.op, ast.Invert) and self.dtype.kind == "f":
            return self.generic_visit(node)
        symbol = {ast.USub: "-", ast.UAdd: "", ast.Invert: "~"}[type(node.op)]
        return self._typed(symbol + self.value(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> Term:
        op, is_float = type(node.op), self.dtype.kind == "f"
        if op in _OPERATOR_FUNCTIONS:
            return self._call(_OPERATOR_FUNCTIONS[op], [node.left, node.right])
        if op in _BITWISE and self.visit(node.left).is_condition and self.visit(node.right).is_condition:
            return Term(f"({self.condition(node.left)} {_BITWISE[op]} {self.condition(node.right)})", True)
        symbol = _ARITHMETIC.get(op) if is_float else {**_ARITHMETIC, **_BITWISE, ast.Div: None}.get(op)
        if symbol is None:
            return self.generic_visit(node)
        return self._typed(f"{self.value(node.left)} {symbol} {self.value(node.right)}")
