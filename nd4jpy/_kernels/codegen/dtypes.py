"""The element types that loops are generated for."""

from typing import NamedTuple


class DType(NamedTuple):
    """A NumPy dtype as the generated code spells it."""

    name: str
    kind: str
    bits: int
    ctype: str

    @property
    def suffix(self) -> str:
        """The ending of scalar functions on this type, as in `exp_f32`."""
        return f"{'u' if self.kind == 'b' else self.kind}{self.bits}"

    @property
    def char(self) -> str:
        """NumPy's letter for it, the same on every platform."""
        return {"b": "?", "i": "bhiq", "u": "BHIQ", "f": " efd", "c": "   FD"}[self.kind][self.bits.bit_length() - 4]


BOOL = DType("bool", "b", 8, "uint8_t")
SIGNED = {bits: DType(f"int{bits}", "i", bits, f"int{bits}_t") for bits in (8, 16, 32, 64)}
UNSIGNED = {bits: DType(f"uint{bits}", "u", bits, f"uint{bits}_t") for bits in SIGNED}
FLOAT16 = DType("float16", "f", 16, "uint16_t")
FLOAT32 = DType("float32", "f", 32, "float")
FLOAT64 = DType("float64", "f", 64, "double")
COMPLEX64 = DType("complex64", "c", 64, "Complex64")
COMPLEX128 = DType("complex128", "c", 128, "Complex128")
COMPLEX_PARTS = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}

FORMULA_DTYPES = (BOOL, *SIGNED.values(), *UNSIGNED.values(), FLOAT32, FLOAT64)
CAST_DTYPES = (*FORMULA_DTYPES, FLOAT16, COMPLEX64, COMPLEX128)

KINDS_BY_RULE = {"FLOATING": "f", "NUMERIC": "iuf", "INTEGER": "iu", "BITS": "biu", "ANY": "biuf", "BOOLEAN": "b"}
