"""The addresses of one SIMD level's elementwise loops, indexed by (family, opNum), ufunc, dtypes and item size."""

from types import ModuleType

import numpy as np


class Formula:
    """One elementwise formula and its loop for each dtype.

    A loop is a `Kernel` of abi.pxd with `arity` inputs. Its output has their type, or is a byte for a predicate,
    and may be exactly one of the inputs.
    """

    __slots__ = ("arity", "costly", "loops", "name", "numbers", "predicate")

    def __init__(
        self, name: str, numbers: dict[str, int], arity: int, predicate: bool, costly: bool, loops: dict[str, int]
    ) -> None:
        self.name = name
        self.numbers = numbers  # the opNum in each family that shares the formula
        self.arity = arity
        self.predicate = predicate
        self.costly = costly  # calls a transcendental function
        self.loops = loops  # addresses by dtype name

    def __repr__(self) -> str:
        return f"<Formula {self.name}>"


def _numbered(text: str) -> list[tuple[str, int]]:
    return [(name, int(number)) for name, number in (item.split(":") for item in text.split())]


def _by_two_words(table: str, addresses: list[int]) -> dict[tuple[str, str], int]:
    return {(first, second): addresses[int(place)] for first, second, place in map(str.split, table.splitlines())}


class Tables:
    """What a compiled `elementwise` module holds."""

    def __init__(self, module: ModuleType) -> None:
        addresses: list[int] = module.addresses
        self.formulas: dict[tuple[str, int], Formula] = {}
        self.by_ufunc: dict[str, Formula] = {}
        for row in module.formula_table.splitlines():
            name, key_text, ufuncs, arity, predicate, costly, positions = row.split("|")
            keys = _numbered(key_text)
            loops = {dtype: addresses[position] for dtype, position in _numbered(positions)}
            formula = Formula(name, dict(reversed(keys)), int(arity), predicate == "1", costly == "1", loops)
            self.formulas.update(dict.fromkeys(keys, formula))
            for ufunc in ufuncs.split():
                # A declaration may use an alias, such as np.abs for np.absolute.
                self.by_ufunc.setdefault(getattr(vars(np).get(ufunc), "__name__", ufunc), formula)
        self.casts = _by_two_words(module.cast_table, addresses)  # source and target dtype
        self.complexes = _by_two_words(module.complex_table, addresses)  # name and complex dtype
        self.selects: dict[int, int] = {
            int(size): addresses[int(position)] for size, position in map(str.split, module.select_table.splitlines())
        }
