"""Writes typed-memoryview loops, each distinct one once."""

import ast
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from .declarations import Declaration, DeclarationError
from .dtypes import DType
from .formulas import FormulaError, Translator, called_functions, storage_dtype

# `toolchain.annotate` knows these loop variables, and tells the C compiler that the iterations are independent.
# Unrolling pays only where a loop does little besides loading and storing.
PLAIN_INDEX = "simd_index"
UNROLLED_INDEX = "unrolled_index"
LANE_INDEX = "lane_index"

# These scalar functions are long chains of dependent steps, of which a processor overlaps too few by itself. Their
# loops compute several vectors side by side. That costs build time, so it is kept to those that gain.
_INTERLEAVED = re.compile(
    r"(exp|exp2|expm1|sigmoid|softplus|tanh|cosh|erf|log|log1p|pow|sin|cos|tan|atan|atan2)_f\d+|exp_f\d+_any|asin_f32"
)
_STREAMS = 4

_ENTRY = """\
cdef void {entry}(char** operands, Py_ssize_t n) noexcept nogil:
    enter_loop({name}, {count}, operands, n)"""


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _loads(inputs: Sequence[str], statement: str, position: str) -> list[str]:
    return [f"v{k} = x{k}[{position}]" for k in range(len(inputs)) if re.search(rf"\bv{k}\b", statement)]


def _for_each(inputs: Sequence[str], statement: str, index: str, start: str = "0") -> list[str]:
    return [f"for {index} in range({start}, z.shape[0]):", *_indented([*_loads(inputs, statement, index), statement])]


def map_body(inputs: Sequence[str], expression: str, *, unroll: bool) -> list[str]:
    """Statements that store an expression of the inputs' elements `v0`, `v1`, ... in each element of `z`."""
    index = UNROLLED_INDEX if unroll else PLAIN_INDEX
    return _for_each(inputs, f"z[{index}] = {expression}", index)


def _call_body(inputs: Sequence[str], function: str, arguments: str) -> list[str]:
    """Like `map_body` for one call, but several vectors at a time if the function gains by it."""
    call = f"{function}({arguments})"
    if not _INTERLEAVED.fullmatch(function):
        return map_body(inputs, call, unroll=False)
    lanes = f"{inputs[0].upper()}_LANES"
    positions = [f"done + {stream} * {lanes} + {LANE_INDEX}" for stream in range(_STREAMS)]
    # The stores come last: `z` may be an input, so the compiler cannot move a load above one.
    steps = [line for k, at in enumerate(positions) for line in (*_loads(inputs, call, at), f"result{k} = {call}")]
    steps += [f"z[{at}] = result{k}" for k, at in enumerate(positions)]
    return [
        "done = 0",
        f"while done + {_STREAMS} * {lanes} <= z.shape[0]:",
        *_indented([f"for {LANE_INDEX} in range({lanes}):", *_indented(steps), f"done += {_STREAMS} * {lanes}"]),
        *_for_each(inputs, f"z[{PLAIN_INDEX}] = {call}", PLAIN_INDEX, "done"),
    ]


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
            entry = f"enter_{name}"
            if any(LANE_INDEX in line for line in body):
                entry = f"enter_interleaved_{name}"  # `toolchain.annotate` knows this prefix
                results = ", ".join(f"result{k}" for k in range(_STREAMS))
                local_variables += [f"cdef Py_ssize_t done, {LANE_INDEX}", f"cdef {output} {results}"]
            lines = [f"cdef Py_ssize_t {PLAIN_INDEX}, {UNROLLED_INDEX}", *local_variables, *body]
            self.files[file] += [
                "\n    ".join([f"cdef inline void {name}({parameters}) noexcept nogil:", *lines]),
                _ENTRY.format(entry=entry, name=name, count=len(inputs) + 1),
            ]
            self._positions[key] = len(self.names)
            self.names.append(entry)
        return self._positions[key]


def guarded_body(inputs: Sequence[str], function: str, arguments: str) -> list[str]:
    """Run a function's fast form unless the tile holds a value that it cannot take."""
    # A count as wide as the elements costs the vectorised scan one subtraction of each mask.
    count = "uint32_t" if inputs[0] == "float" else "uint64_t"
    scan = _for_each(inputs, f"ordinary += <{count}>{function}_is_fast({arguments})", UNROLLED_INDEX)
    general = _call_body(inputs, f"{function}_any", arguments)
    fast = _call_body(inputs, function, arguments)
    branches = ["if ordinary == <uint64_t>z.shape[0]:", *_indented(fast), "else:", *_indented(general)]
    return [f"cdef {count} ordinary = 0", *scan, *branches]


def _formula_body(tree: ast.expr, translator: Translator, inputs: Sequence[str], boolean: bool) -> list[str]:
    if isinstance(tree, ast.Call) and not boolean and not any(map(called_functions, tree.args)):
        function = translator.function(ast.unparse(tree.func))
        arguments = ", ".join(map(translator.value, tree.args))
        if f"{function}_is_fast" in translator.defined:
            return guarded_body(inputs, function, arguments)
        if _INTERLEAVED.fullmatch(function):
            return _call_body(inputs, function, arguments)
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
