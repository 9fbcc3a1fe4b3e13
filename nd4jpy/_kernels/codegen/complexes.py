"""The loops on complex numbers. Formulas are real; what is not here runs NumPy's own loop, which vectorises."""

from .dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from .loops import LoopLibrary, guarded_body, map_body


def add_complex_loops(library: LoopLibrary) -> dict[tuple[str, str], int]:
    """Define the loops, and give their places by name and complex dtype."""
    places = {}
    for dtype, part in ((COMPLEX64, FLOAT32), (COMPLEX128, FLOAT64)):
        whole, real = dtype.ctype, part.ctype
        for name, inputs, output, expression in (
            ("real", [whole], real, "v0.real"),
            ("imag", [whole], real, "v0.imag"),
            ("complex", [real, real], whole, f"make_{dtype.name}(v0, v1)"),
            ("divide", [whole, whole], whole, f"divide_{dtype.name}(v0, v1)"),
            ("exp", [whole], whole, None),
        ):
            if expression is None:
                body = guarded_body([real], f"{name}_{dtype.name}", "v0")
            else:
                body = map_body(inputs, expression, unroll=False)
            places[name, dtype.name] = library.add("complexes", f"{name}_{dtype.name}", inputs, output, body)
    return places
