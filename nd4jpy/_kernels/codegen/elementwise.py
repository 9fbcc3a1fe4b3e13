"""Assembles the source of the `elementwise` module: an include file a family, and the tables that index them."""

import re
from collections.abc import Iterable

from .casts import add_casts, add_selects
from .complexes import add_complex_loops
from .declarations import Declaration
from .dtypes import FORMULA_DTYPES
from .loops import LoopLibrary, add_formula_loop, is_costly

_HEADER = "# Generated from the op declarations by nd4jpy/_kernels/codegen. Do not edit.\n"

# The tables are text because Cython spends many lines of C on each item of a Python literal.
_MODULE = '''\
from libc cimport math as libm
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nd4jpy._kernels.abi cimport enter_loop

{includes}

cdef void* loops[{count}]
{assignments}

cdef int position
addresses = [<size_t>loops[position] for position in range({count})]

formula_table = """\\
{formulas}"""

cast_table = """\\
{casts}"""

select_table = """\\
{selects}"""

complex_table = """\\
{complexes}"""
'''


def defined_functions(sources: Iterable[str]) -> set[str]:
    """The names of the C functions that some Cython sources define or declare."""
    signature = re.compile(r"^(?:cdef +(?:inline +)?| +)\w+ +(\w+) *(?:\"\w+\" *)?\((?:const )?\w+ \w", re.MULTILINE)
    return {name for source in sources for name in signature.findall(source)}


def _formula_row(op: Declaration, loops: dict[str, int]) -> str:
    keys = " ".join(f"{family}:{number}" for family, number in op.keys)
    positions = " ".join(f"{dtype}:{position}" for dtype, position in loops.items())
    fields = op.name, keys, " ".join(op.ufuncs), len(op.operands), int(op.predicate), int(is_costly(op)), positions
    return "|".join(map(str, fields))


def generate(ops: Iterable[Declaration], includes: Iterable[str], defined: set[str]) -> dict[str, str]:
    """The module's files by name, given the include files that hold the scalar functions and what they define."""
    library = LoopLibrary()
    rows = []
    for op in ops:
        dtypes = [dtype for dtype in FORMULA_DTYPES if dtype.kind in op.kernels]
        rows.append(_formula_row(op, {dtype.name: add_formula_loop(library, op, dtype, defined) for dtype in dtypes}))
    casts, selects, complexes = add_casts(library), add_selects(library), add_complex_loops(library)

    files = {f"generated_{name}.pxi": "\n\n\n".join(loops) + "\n" for name, loops in library.files.items()}
    files["elementwise.pyx"] = _MODULE.format(
        includes="\n".join(f'include "{name}"' for name in (*includes, *files)),
        count=len(library.names),
        assignments="\n".join(f"loops[{k}] = <void*>{name}" for k, name in enumerate(library.names)),
        formulas="\n".join(rows),
        casts="\n".join(f"{source} {target} {position}" for (source, target), position in casts.items()),
        selects="\n".join(f"{size} {position}" for size, position in selects.items()),
        complexes="\n".join(f"{name} {dtype} {position}" for (name, dtype), position in complexes.items()),
    )
    return {name: _HEADER + text for name, text in files.items()}
