"""The index of op classes: by number, by name, by NumPy ufunc and by the operator they import."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .op import Op

_by_name: dict[tuple[str, str], type[Op]] = {}
_by_num: dict[tuple[str, int], type[Op]] = {}
by_onnx_name: dict[str, type[Op]] = {}
by_tensorflow_name: dict[str, type[Op]] = {}
by_ufunc: dict[Any, Any] = {}


def register(cls: type[Op], *, numbered: bool, imports: bool) -> None:
    """Index `cls`, or raise and index nothing if one of its keys is taken."""
    claims: list[tuple[dict[Any, type[Op]], Any, str]] = [(_by_name, (cls.family, cls.op_name), "name")]
    if numbered:
        claims.append((_by_num, (cls.family, cls.op_num), "number"))
    if imports:
        claims += [(by_onnx_name, name, "ONNX operator") for name in cls.onnx_names]
        claims += [(by_tensorflow_name, name, "TensorFlow op") for name in cls.tensorflow_names]
    if (ufunc := cls._routed_ufunc()) is not None:
        claims.append((by_ufunc, ufunc, "ufunc"))
    for table, key, what in claims:
        if key in table:
            raise ValueError(f"{cls.__name__} cannot take the {what} {key!r}: {table[key].__name__} has it")
    for table, key, _ in claims:
        table[key] = cls


def unregister(cls: type[Op]) -> None:
    """Remove `cls` from every index."""
    tables: tuple[dict[Any, type[Op]], ...] = (_by_name, _by_num, by_onnx_name, by_tensorflow_name, by_ufunc)
    for table in tables:
        for key in [key for key, owner in table.items() if owner is cls]:
            del table[key]


def _check_family(family: str) -> None:
    families = sorted({known for known, _ in _by_name})
    if family not in families:
        raise ValueError(f"unknown op family {family!r}; the families are {', '.join(families)}")


def _as_ranges(numbers: list[int]) -> str:
    starts = [n for n in numbers if n - 1 not in numbers]
    ends = [n for n in numbers if n + 1 not in numbers]
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))


def by_num(family: str, op_num: int) -> type[Op]:
    """The op class that ND4J numbers `op_num` in `family`, such as ``by_num("transform", 3)`` for `Exp`."""
    if (family, op_num) not in _by_num:
        _check_family(family)
        known = _as_ranges(sorted(num for other, num in _by_num if other == family))
        raise ValueError(f"there is no {family} op with opNum {op_num!r}; that family has {known}")
    return _by_num[family, op_num]


def by_name(family: str, op_name: str) -> type[Op]:
    """The op class of `family` whose `op_name` is the one given."""
    if (family, op_name) not in _by_name:
        _check_family(family)
        near = difflib.get_close_matches(str(op_name), [name for other, name in _by_name if other == family])
        hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise ValueError(f"there is no {family} op named {op_name!r}{hint}")
    return _by_name[family, op_name]


def all_ops(family: str | None = None) -> list[type[Op]]:
    """Every op class, or those of one family, in order of family and number."""
    if family is not None:
        _check_family(family)
    chosen = [cls for cls in _by_name.values() if family in (None, cls.family)]
    return sorted(chosen, key=lambda cls: (cls.family, cls.op_num, cls.op_name))
