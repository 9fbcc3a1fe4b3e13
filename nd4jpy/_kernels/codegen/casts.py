"""The loops that are no formula: conversions between dtypes, and `where`."""

from .dtypes import COMPLEX64, FLOAT16, FLOAT32, FLOAT64, SIGNED, UNSIGNED, DType
from .loops import LoopLibrary, guarded_body, map_body


def _convert(code: str, source: DType, target: DType) -> str:
    """Code that converts one element as NumPy does."""
    if source == target:
        return code
    if target.kind == "c":
        part = FLOAT32 if target == COMPLEX64 else FLOAT64
        if source.kind == "c":
            return f"make_{target.name}(<{part.ctype}>{code}.real, <{part.ctype}>{code}.imag)"
        return f"make_{target.name}({_convert(code, source, part)}, 0)"
    if source == FLOAT16:
        return _convert(f"half_to_f32({code})", FLOAT32, target)
    if target == FLOAT16:
        wide = FLOAT64 if source == FLOAT64 else FLOAT32
        return f"{wide.suffix}_to_half({_convert(code, source, wide)})"
    if target.kind == "b":
        return f"({code} != 0)"
    if source.kind == "b":
        return f"<{target.ctype}><int32_t>({code} != 0)"
    if source.kind == "f" and target.kind != "f":
        return f"{source.suffix}_to_{target.suffix}({code})"
    if source.kind != "f" and source.bits == 64 and target == FLOAT64:
        return f"{source.suffix}_to_f64({code})"
    return f"<{target.ctype}>{code}"


def _same_bits(source: DType, target: DType) -> tuple[DType, DType]:
    """An equivalent pair without needless signs, so that casts share loops."""
    if source.kind != "f" and target.kind == "i":
        target = UNSIGNED[target.bits]
    if source.kind == "i" and target.kind in "bu" and target.bits <= source.bits:
        source = UNSIGNED[source.bits]
    return source, target


def add_cast(library: LoopLibrary, source: DType, target: DType) -> int:
    """Define the loop from one dtype to another."""
    source, target = _same_bits(source, target)
    if source in (FLOAT32, FLOAT64) and target == SIGNED[64]:
        body = guarded_body([source.ctype], f"truncate_{source.suffix}", "v0")
    else:
        body = map_body([source.ctype], _convert("v0", source, target), unroll=False)
    return library.add("casts", f"{source.name}_to_{target.name}", [source.ctype], target.ctype, body)


def add_select(library: LoopLibrary, dtype: DType) -> int:
    """Define `z = x if mask else y`, which types of one size share."""
    ctype = UNSIGNED[dtype.bits].ctype if dtype.bits in UNSIGNED else "Bits128"
    inputs = ["uint8_t", ctype, ctype]
    body = map_body(inputs, f"op_select_u{dtype.bits}(v0 != 0, v1, v2)", unroll=False)
    return library.add("selects", f"select_{dtype.bits // 8}", inputs, ctype, body)
