"""Writes typed-memoryview loops, each distinct one once."""

import ast
import re
from collections import defaultdict
from collections.abc import Container, Sequence

from .declarations import Declaration, DeclarationError
from .dtypes import DType
from .formulas import FormulaError, Translator, called_functions, storage_dtype

# `toolchain.annotate` knows these loop variables, and tells the C compiler that the iterations are independent.
# Unrolling pays only where a loop does little besides loading and storing.
PLAIN_INDEX = "simd_index"
UNROLLED_INDEX = "unrolled_index"

_ENTRY = """\
cdef void enter_{name}(char** operands, Py_ssize_t n) noexcept nogil:
    enter_loop({name}, {count}, operands, n)"""


def _for_each(inputs: Sequence[str], statement: str, index: str) -> list[str]:
    loads = [f"    v{k} = x{k}[{index}]" for k in range(len(inputs)) if re.search(rf"\bv{k}\b", statement)]
    return [f"for {index} in range(z.shape[0]):", *loads, f"    {statement}"]


def map_body(inputs: Sequence[str], expression: str, *, unroll: bool) -> list[str]:
    """Statements that store an expression of the inputs' elements `v0`, `v1`, ... in each element of `z`."""
    index = UNROLLED_INDEX if unroll else PLAIN_INDEX
    return _for_each(inputs, f"z[{index}] = {expression}", index)


class LoopLibrary:
    """The source of every loop, by include file."""

    def __init__(self) -> None:
        self.files: dict[str, list[str]] = defaultdict(list)
        self.names: list[str] = []
        self._positions: dict[tuple[str, ...], int] = {}

    def add(self, file: str, label: str, inputs: Sequence[str], output: str, body: Sequence[str]) -> int:
        """Define a loop from and to the given C types, unless an equal one exists; return its place in `names`."""
        parameters = ", ".join([*(f"const {ctype}[::1] x{k}" for k, ctype in enumerate(inputs)), f"{output}[::1] z"])
        key = (parameters, *body)
        if key not in self._positions:
            name = re.sub(r"\W", "_", f"loop_{label}")
            local_variables = [f"cdef {ctype} v{k}" for k, ctype in enumerate(inputs)]
            lines = [f"cdef Py_ssize_t {PLAIN_INDEX}, {UNROLLED_INDEX}", *local_variables, *body]
            self.files[file] += [
                "\n    ".join([f"cdef inline void {name}({parameters}) noexcept nogil:", *lines]),
                _ENTRY.format(name=name, count=len(inputs) + 1),
            ]
            self._positions[key] = len(self.names)
            self.names.append(f"enter_{name}")
        return self._positions[key]


def guarded_body(inputs: Sequence[str], function: str, arguments: str) -> list[str]:
    """Run a function's fast form unless the tile holds a value that it cannot take."""
    # A flag as wide as the elements saves the vectorised scan from packing its masks.
    flag = "uint32_t" if inputs[0] == "float" else "uint64_t"
    scan = _for_each(inputs, f"awkward |= <{flag}>(not {function}_is_fast({arguments}))", PLAIN_INDEX)
    general = map_body(inputs, f"{function}_any({arguments})", unroll=False)
    fast = map_body(inputs, f"{function}({arguments})", unroll=False)
    branches = ["if awkward:", *(f"    {line}" for line in general), "else:", *(f"    {line}" for line in fast)]
    return [f"cdef {flag} awkward = 0", *scan, *branches]


def _formula_body(tree: ast.expr, translator: Translator, inputs: Sequence[str], boolean: bool) -> list[str]:
    if isinstance(tree, ast.Call) and not boolean and not any(map(called_functions, tree.args)):
        function = translator.function(ast.unparse(tree.func))
        if f"{function}_is_fast" in translator.defined:
            return guarded_body(inputs, function, ", ".join(map(translator.value, tree.args)))
    expression = translator.condition(tree) if boolean else translator.value(tree)
    is_short = expression.count("(") <= 8 and called_functions(tree) <= {"abs", "maximum", "minimum"}
    # Narrowing to bytes already takes several vectors a step.
    narrows = boolean and translator.dtype.bits > 8
    return map_body(inputs, expression, unroll=is_short and not narrows)


def add_formula_loop(library: LoopLibrary, op: Declaration, dtype: DType, defined: Container[str]) -> int:
    """Define the loop of one op for one dtype."""
    tree = op.kernels[dtype.kind]
    stored = storage_dtype(tree, dtype)
    inputs = [stored.ctype] * len(op.operands)
    boolean = op.predicate or dtype.kind == "b"
    try:
        body = _formula_body(tree, Translator(op.operands, stored, defined), inputs, boolean)
    except FormulaError as error:
        raise DeclarationError(f"{op.location}: {error}") from None
    label = f"{op.key[0]}_{op.key[1]}_{op.name}_{stored.name}"
    return library.add(op.key[0], label, inputs, "uint8_t" if boolean else stored.ctype, body)
