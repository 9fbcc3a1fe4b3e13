"""Assembles the source of the `elementwise` module: an include file a family, and the table that indexes them."""

import re
from collections.abc import Iterable

from .casts import add_cast, add_select
from .complexes import add_complex_loop
from .dtypes import FLOAT16
from .loops import LoopLibrary, add_formula_loop
from .opcodes import Row, Signature, spelled

_HEADER = "# Generated from the op declarations by nd4jpy/_kernels/codegen. Do not edit.\n"

# The table is text because Cython spends many lines of C on each item of a Python literal.
_MODULE = '''\
from libc cimport math as libm
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nd4jpy._kernels.abi cimport enter_loop

{includes}

cdef void* loops[{count}]
{assignments}

cdef int position
addresses = [<size_t>loops[position] for position in range({count})]

kernel_table = """\\
{table}"""
'''


def defined_functions(sources: Iterable[str]) -> set[str]:
    """The names of the C functions that some Cython sources define or declare."""
    signature = re.compile(r"^(?:cdef +(?:inline +)?| +)\w+ +(\w+) *(?:\"\w+\" *)?\((?:const )?\w+ \w", re.MULTILINE)
    return {name for source in sources for name in signature.findall(source)}


def _add_loop(library: LoopLibrary, row: Row, signature: Signature, defined: set[str]) -> int | None:
    """The place of the row's loop. A plain copy needs none, and a formula computes float16 in float32."""
    if row.handle == "cast":
        return add_cast(library, *signature)
    if row.handle == "where":
        return add_select(library, signature[-1])
    if "copies" in row.traits:
        return None
    if row.formula is None or signature[0].kind == "c":
        return add_complex_loop(library, row.name, signature)
    return None if signature[0] == FLOAT16 else add_formula_loop(library, row.formula, signature[0], defined)


def generate(rows: Iterable[Row], includes: Iterable[str], defined: set[str]) -> dict[str, str]:
    """The module's files by name, given the include files that hold the scalar functions and what they define."""
    library = LoopLibrary()
    table = []
    for row in (row for row in rows if row.kind == "map"):
        places = {spelled(signature): _add_loop(library, row, signature, defined) for signature in row.signatures}
        items = " ".join(f"{signature}:{place}" for signature, place in places.items() if place is not None)
        table.append(f"{row.key[0]} {row.key[1]}|{items}")

    files = {f"generated_{name}.pxi": "\n\n\n".join(loops) + "\n" for name, loops in library.files.items()}
    files["elementwise.pyx"] = _MODULE.format(
        includes="\n".join(f'include "{name}"' for name in (*includes, *files)),
        count=len(library.names),
        assignments="\n".join(f"loops[{k}] = <void*>{name}" for k, name in enumerate(library.names)),
        table="\n".join(table),
    )
    return {name: _HEADER + text for name, text in files.items()}
