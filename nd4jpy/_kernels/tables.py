"""The addresses of one SIMD level's elementwise loops, indexed by (family, opNum), ufunc, dtypes and item size."""

from functools import cached_property
from types import ModuleType

import numpy as np


class Formula:
    """One elementwise formula and its loop for each dtype.

    A loop is a `Kernel` of abi.pxd with `arity` inputs. Its output has their type, or is a byte for a predicate,
    and may be exactly one of the inputs.
    """

    def __init__(self, row: str, addresses: list[int]) -> None:
        self.name, keys, ufuncs, arity, predicate, costly, self._positions = row.split("|")
        self.keys, self.ufuncs, self._addresses = _numbered(keys), ufuncs.split(), addresses
        self.numbers = dict(reversed(self.keys))  # the opNum in each family that shares the formula
        self.arity = int(arity)
        self.predicate = predicate == "1"
        self.costly = costly == "1"  # calls a transcendental function

    @cached_property
    def loops(self) -> dict[str, int]:
        """Addresses by dtype name. Reading them all would be a tenth of the time of our import."""
        return {dtype: self._addresses[position] for dtype, position in _numbered(self._positions)}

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
            formula = Formula(row, addresses)
            self.formulas.update(dict.fromkeys(formula.keys, formula))
            for ufunc in formula.ufuncs:
                # A declaration may use an alias, such as np.abs for np.absolute.
                self.by_ufunc.setdefault(getattr(vars(np).get(ufunc), "__name__", ufunc), formula)
        self.casts = _by_two_words(module.cast_table, addresses)  # source and target dtype
        self.complexes = _by_two_words(module.complex_table, addresses)  # name and complex dtype
        self.selects: dict[int, int] = {
            int(size): addresses[int(position)] for size, position in map(str.split, module.select_table.splitlines())
        }
