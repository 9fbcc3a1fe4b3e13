"""FlatBuffers with every offset and count checked, which the `flatbuffers` package leaves to its caller."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.extras import require

_WORD = 4
# References may share their target, so a small file could hold the same large table any number of times. ND4J shares
# nothing, and no more than this multiple of the file's size is read.
_MOST_READ = 2


class Buffer:
    """The bytes of one file, and how many more may be read from them."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.types = require("flatbuffers.number_types", extra="flatbuffers")
        self._table_type = require("flatbuffers.table", extra="flatbuffers").Table
        self._whole = self._table_type(data, 0)
        self._left = _MOST_READ * len(data)

    def root(self, name: str) -> Table:
        """The table that the file starts by pointing to."""
        return Table(self, self.follow(0, name), name)

    def check(self, start: int, size: int, what: str) -> None:
        """Refuse a span that is not within the file."""
        if start < 0 or start + size > len(self.data):
            raise ValueError(
                f"the file is truncated or damaged: {what} would take bytes {start} to {start + size}, "
                f"but there are {len(self.data)}"
            )

    def take(self, start: int, size: int, what: str) -> None:
        """`check` a span, and count it as read."""
        self.check(start, size, what)
        self._left -= size
        if self._left < 0:
            raise ValueError(f"the file is damaged: its parts overlap, and add up to over {_MOST_READ} times its size")

    def number(self, position: int, flags: Any, what: str) -> Any:
        """The number at a position, of one of the package's `number_types`."""
        self.check(position, flags.bytewidth, what)
        return self._whole.Get(flags, position)

    def follow(self, position: int, what: str) -> int:
        """Where the reference at a position points."""
        return position + self.number(position, self.types.UOffsetTFlags, what)

    def vector(self, position: int, width: int, what: str) -> range:
        """The positions of the elements of the vector that the reference at a position points to."""
        start = self.follow(position, what)
        size = self.number(start, self.types.UOffsetTFlags, what) * width
        self.take(start, _WORD + size, what)
        return range(start + _WORD, start + _WORD + size, width)

    def string(self, position: int, what: str) -> str:
        """The string that the reference at a position points to."""
        span = self.vector(position, 1, what)
        try:
            return self.data[span.start : span.stop].decode()
        except UnicodeDecodeError:
            raise ValueError(f"the file is damaged: {what} is not UTF-8 text") from None

    def fields_at(self, position: int, what: str) -> tuple[Any, int]:
        """The package's view of the table at a position, and its size, once it and its vtable are found to fit."""
        vtable = position - self.number(position, self.types.SOffsetTFlags, what)
        own_size, size = (self.number(vtable + skip, self.types.VOffsetTFlags, what) for skip in (0, 2))
        if own_size < _WORD or own_size % 2 or size < _WORD:
            raise ValueError(f"the file is damaged: {what} has no valid list of fields")
        self.check(vtable, own_size, what)
        self.take(position, size, what)
        return self._table_type(self.data, position), size


class Table:
    """A table whose fields are asked for by number. An absent number is 0, and an absent vector empty."""

    def __init__(self, buffer: Buffer, position: int, name: str) -> None:
        self._buffer, self._name = buffer, name
        self._fields, self._size = buffer.fields_at(position, name)

    def _what(self, field: int) -> str:
        return f"field {field} of {self._name}"

    def _position(self, field: int, width: int = _WORD) -> int | None:
        offset = self._fields.Offset(_WORD + 2 * field)
        if offset and not _WORD <= offset <= self._size - width:
            raise ValueError(f"the file is damaged: {self._what(field)} lies outside its table")
        return self._fields.Pos + offset if offset else None

    def _vector(self, field: int, width: int = _WORD) -> range:
        position = self._position(field)
        return range(0) if position is None else self._buffer.vector(position, width, self._what(field))

    def integer(self, field: int, bits: int) -> int:
        """A signed integer."""
        flags = getattr(self._buffer.types, f"Int{bits}Flags")
        position = self._position(field, flags.bytewidth)
        return 0 if position is None else self._fields.Get(flags, position)

    def numbers(self, field: int, dtype: str) -> np.ndarray:
        """A read-only view of a vector of numbers."""
        span = self._vector(field, np.dtype(dtype).itemsize)
        return np.frombuffer(self._buffer.data, f"<{dtype}", len(span), span.start)

    def string(self, field: int) -> str:
        """A string, which is empty if absent."""
        position = self._position(field)
        return "" if position is None else self._buffer.string(position, self._what(field))

    def strings(self, field: int) -> list[str]:
        """A vector of strings."""
        return [self._buffer.string(position, self._what(field)) for position in self._vector(field)]

    def table(self, field: int, name: str) -> Table | None:
        """A table, which errors will call `name`."""
        position = self._position(field)
        return None if position is None else Table(self._buffer, self._buffer.follow(position, name), name)

    def tables(self, field: int, name: str) -> list[Table]:
        """A vector of tables."""
        return [Table(self._buffer, self._buffer.follow(position, name), name) for position in self._vector(field)]
