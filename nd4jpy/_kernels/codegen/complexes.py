"""The loops on complex numbers. Formulas are real; what is not here runs NumPy's own loop, which vectorises."""

from .dtypes import COMPLEX_PARTS, DType
from .loops import LoopLibrary, guarded_body, map_body

_EXPRESSIONS = {"real": "v0.real", "imag": "v0.imag", "complex": "make_{}(v0, v1)", "divide": "divide_{}(v0, v1)"}


def add_complex_loop(library: LoopLibrary, name: str, signature: tuple[DType, ...]) -> int:
    """Define the loop of the row with this name."""
    whole = next(dtype for dtype in signature if dtype in COMPLEX_PARTS)
    *inputs, output = (dtype.ctype for dtype in signature)
    if name in _EXPRESSIONS:
        body = map_body(inputs, _EXPRESSIONS[name].format(whole.name), unroll=False)
    else:
        body = guarded_body([COMPLEX_PARTS[whole].ctype], f"{name}_{whole.name}", "v0")
    return library.add("complexes", f"{name}_{whole.name}", inputs, output, body)
