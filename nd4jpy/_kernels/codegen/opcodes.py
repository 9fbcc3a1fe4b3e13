"""The opcode table: a row for everything that can be queued, and no address.

A class with a `kernel` or a `ufunc` gets its row by being declared. The other rows are listed here; where such an op
has a class, the row names it and takes its number from there.
"""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .declarations import Declaration, Key, OpClasses
from .dtypes import (
    BOOL,
    CAST_DTYPES,
    COMPLEX_PARTS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FORMULA_DTYPES,
    SIGNED,
    UNSIGNED,
    DType,
)
from .formulas import TRANSCENDENTAL, called_functions

# Costs count additions. They decide what is recomputed rather than stored, and when threads pay.
_DIVISION_COST, _LOOKUP_COST, _FUNCTION_COST = 3, 8, 12
_DIVISIONS = {"sqrt", "floor_mod", "trunc_mod", "remainder"}

_INT64 = SIGNED[64]
_FLOATS = (FLOAT32, FLOAT64)
_SUMMED = (*_FLOATS, _INT64)
_ORDERED = (*_FLOATS, *SIGNED.values(), *UNSIGNED.values())

Signature = tuple[DType, ...]
"""The types of the inputs, and then that of the output."""


def spelled(signature: Signature) -> str:
    """A signature as NumPy's `ufunc.types` writes it, such as `dd->?`."""
    return "".join(dtype.char for dtype in signature[:-1]) + "->" + signature[-1].char


@dataclass
class Row:
    """One op. `descriptor/opcodes.pxd` says what the kinds and traits mean."""

    key: Key
    name: str
    kind: str = "map"
    signatures: Sequence[Signature] = ()  # those that have a kernel of ours
    cost: int = 1
    traits: Sequence[str] = ()
    identity: float = 0  # what a reduction starts from
    handle: str = ""  # the name by which the engine's code asks for a row that no ufunc leads to
    ufunc: str = ""  # whose own loops serve the other signatures
    aliases: list[Key] = field(default_factory=list)  # the scalar and broadcast ops that share it
    formula: Declaration | None = None

    def key_at(self, signature: Signature) -> tuple[str, int, str]:
        """The index of one of its kernels."""
        return (*self.key, spelled(signature))


def _cost(trees: Sequence[ast.expr]) -> int:
    called = {name for tree in trees for name in called_functions(tree)}
    divides = any(isinstance(node, (ast.Div, ast.FloorDiv, ast.Mod)) for tree in trees for node in ast.walk(tree))
    return _FUNCTION_COST if called & TRANSCENDENTAL else _DIVISION_COST if divides or called & _DIVISIONS else 1


def _is_arithmetic(tree: ast.expr | None) -> bool:
    operators = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub)
    return tree is not None and isinstance(getattr(tree, "op", None), operators) and not called_functions(tree)


def formula_row(op: Declaration) -> Row:
    """The row of a class that has a `kernel`. Its float16 form is its float32 kernel between two casts."""
    dtypes = [dtype for dtype in (*FORMULA_DTYPES, FLOAT16) if dtype.kind in op.kernels]
    signatures = [(*[dtype] * len(op.operands), BOOL if op.predicate else dtype) for dtype in dtypes]
    ufunc = getattr(np, op.ufunc).__name__ if op.ufunc else ""  # a class may use an alias, such as np.abs
    traits = ["arithmetic"] if _is_arithmetic(op.kernels.get("f")) else []
    return Row(op.key, ufunc or op.name, "map", signatures, _cost([*op.kernels.values()]), traits,
               ufunc=ufunc, aliases=op.aliases, formula=op)  # fmt: skip


def _same(dtypes: Iterable[DType]) -> list[Signature]:
    return [(dtype, dtype) for dtype in dtypes]


def _hand_written(classes: OpClasses) -> list[Row]:
    """Numbers are public: a new row takes a new one."""
    key = classes.key_of
    casts = [(a, b) for a in CAST_DTYPES for b in CAST_DTYPES if a != b and (a.kind != "c" or b.kind == "c")]
    parts = list(COMPLEX_PARTS.items())
    counts = [(BOOL, dtype) for dtype in _SUMMED]
    takes = [(index, dtype) for index in (UNSIGNED[8], SIGNED[32], _INT64) for dtype in CAST_DTYPES]
    searches, positions = [(FLOAT64, _INT64), (_INT64, _INT64)], [(dtype, _INT64) for dtype in _ORDERED]
    return [
        Row(key("CopyOp"), "copy", "map", _same(CAST_DTYPES), 0, ["copies"]),
        Row(key("Cast"), "cast", "map", casts, 0, ["copies"]),
        Row(key("Where"), "where", "map", [(BOOL, dtype, dtype, dtype) for dtype in CAST_DTYPES]),
        Row(("engine", 0), "arange", "map", _same([_INT64, FLOAT64]), 0, ["copies"]),
        Row(("engine", 1), "real", "map", parts),
        Row(("engine", 2), "imag", "map", parts),
        Row(("engine", 3), "complex", "map", [(part, part, whole) for whole, part in parts]),
        Row(("engine", 4), "take", "lookup", takes, _LOOKUP_COST, ["moves"]),
        Row(("engine", 5), "searchsorted", "lookup", searches, _LOOKUP_COST, handle="search_left"),
        Row(("engine", 6), "searchsorted", "lookup", searches, _LOOKUP_COST, handle="search_right"),
        Row(("engine", 7), "interp", "lookup", _same([FLOAT64]), _LOOKUP_COST),
        Row(("engine", 8), "bin", "lookup", [(FLOAT64, _INT64)], _LOOKUP_COST),
        Row(("engine", 9), "bincount", "scatter", [(_INT64, _INT64)], _DIVISION_COST),
        Row(("engine", 10), "add_at", "scatter", [(_INT64, each, each) for each in (_INT64, FLOAT64)], _DIVISION_COST),
        Row(key("Sum"), "sum", "reduce", _same(_SUMMED) + counts, traits=["compensated"]),
        Row(key("Mean"), "mean", "reduce", _same(_FLOATS) + counts[:2], traits=["compensated"]),
        Row(key("Prod"), "prod", "reduce", _same(_SUMMED), traits=["ordered"], identity=1),
        Row(key("Max"), "max", "reduce", _same(_ORDERED), identity=-np.inf),
        Row(key("Min"), "min", "reduce", _same(_ORDERED), identity=np.inf),
        Row(key("Any"), "any", "reduce", _same([BOOL])),
        Row(key("All"), "all", "reduce", _same([BOOL]), identity=1),
        Row(key("IMax"), "argmax", "reduce", positions, traits=["indexed"], identity=-np.inf),
        Row(key("IMin"), "argmin", "reduce", positions, traits=["indexed"], identity=np.inf),
        Row(("transform", 2001), "cumsum", "scan", _same(_SUMMED), identity=-0.0),  # keeps a first zero's sign
        Row(("transform", 2003), "cummax", "scan", _same(_SUMMED), identity=-np.inf),
        Row(("transform", 2004), "cummin", "scan", _same(_SUMMED), identity=np.inf),
        Row(("transform", 2008), "cumprod", "scan", _same(_SUMMED), identity=1),
        Row(("engine", 100), "call", "call"),  # for a user's subclass of one of the ops below
        Row(("engine", 101), "matmul", "call"),
        Row(("engine", 102), "norm_root", "call"),
        Row(("engine", 103), "convolution", "call"),
        Row(("engine", 104), "convolution_gradient", "call"),
        *(Row(("engine", number), name, "call") for number, name in enumerate(_TENSORFLOW_CALLS, 105)),
        *(Row(key(name), classes.name_of(name), "call") for name in _WHOLE_ARRAY_CLASSES),
    ]


_WHOLE_ARRAY_CLASSES = ("Col2Im", "FirstIndex", "Histogram", "Im2col", "IsMax", "LastIndex", "LegacyPooling2D")
# What imported TensorFlow graphs queue, numbered by its place here.
_TENSORFLOW_CALLS = (
    "tensorflow.drop_low_bits", "Lgamma", "Digamma", "Polygamma", "Zeta", "Igamma", "Igammac", "Betainc",
)  # fmt: skip
_SCIPY_CLASSES = {"Erf": "erf", "Erfc": "erfc", "Sigmoid": "expit", "NormalCdf": "ndtr"}
# Ufuncs with no class, numbered by their place here. SciPy's are known to be thread-safe and never to call Python.
_BORROWED = (
    "bitwise_count", "clip", "ldexp", "spacing", "_ones_like",
    *(f"scipy.{name}" for name in (
        "logit", "log_expit", "xlogy", "xlog1py", "entr", "rel_entr", "kl_div", "huber", "gamma", "gammaln", "psi",
        "erfcx", "erfinv", "ndtri", "log_ndtr", "j0", "j1", "i0", "i0e", "i1", "i1e",
    )),
)  # fmt: skip


def opcode_table(classes: OpClasses) -> list[Row]:
    """Every row."""
    formulas = {op.key: formula_row(op) for op in classes.declarations()}
    by_ufunc = {row.ufunc: row for row in formulas.values()}
    for name, ufunc in _SCIPY_CLASSES.items():
        formulas[classes.key_of(name)].ufunc = f"scipy.{ufunc}"
    for row, arity in ((by_ufunc["divide"], 2), (by_ufunc["exp"], 1)):
        row.signatures = [*row.signatures, *((whole,) * (arity + 1) for whole in COMPLEX_PARTS)]

    borrowed = [(key, ufunc) for key, ufunc in classes.ufuncs_without_kernels() if ufunc not in by_ufunc]
    borrowed += [(("ufunc", number), ufunc) for number, ufunc in enumerate(_BORROWED)]
    return [
        *formulas.values(),
        *(replace(row, handle=row.handle or row.name) for row in _hand_written(classes)),
        *(Row(key, ufunc.removeprefix("scipy."), traits=["arithmetic"] * (ufunc == "conjugate"), ufunc=ufunc)
          for key, ufunc in borrowed),
    ]  # fmt: skip


def table_text(rows: Iterable[Row]) -> str:
    """The table as `descriptor/opcodes.pyx` reads it. Cython would spend many lines of C on each item of a literal."""
    lines = []
    for row in rows:
        keys = " ".join(f"{family}:{number}" for family, number in (row.key, *row.aliases))
        signatures, traits = " ".join(map(spelled, row.signatures)), " ".join(row.traits)
        fields = keys, row.name, row.kind, signatures, row.cost, traits, row.identity, row.handle, row.ufunc
        lines.append("|".join(map(str, fields)))
    return 'cdef str TABLE = """\\\n' + "\n".join(lines) + '"""\n'
