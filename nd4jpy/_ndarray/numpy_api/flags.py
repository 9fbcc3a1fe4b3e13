"""`array.flags`, answered without running anything."""

from typing import Any

from .. import core

_LETTERS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "O": "owndata", "A": "aligned"}


class Flags:
    """As the flags of an ndarray."""

    __slots__ = ("_array",)

    def __init__(self, array: Any) -> None:
        self._array = array

    @property
    def writeable(self) -> bool:
        return not (self._array._readonly or self._array._scalar)

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        array = self._array
        if allowed and not (self.writeable or array._memory_is_writeable):
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        array._readonly = not allowed

    @property
    def owndata(self) -> bool:
        return self._array._base is None

    @property
    def behaved(self) -> bool:
        return self.aligned and self.writeable

    @property
    def carray(self) -> bool:
        return self.behaved and self.c_contiguous

    def __getattr__(self, name: str) -> Any:
        return getattr(core.outline(self._array).flags, name)

    def __getitem__(self, name: str) -> Any:
        attribute = _LETTERS.get(name, name.lower())
        return getattr(self, attribute) if hasattr(Flags, attribute) else core.outline(self._array).flags[name]

    def __setitem__(self, name: str, value: bool) -> None:
        if name not in ("W", "WRITEABLE"):
            raise KeyError(f"the flag {name!r} cannot be set")
        self.writeable = value

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _LETTERS.values())
