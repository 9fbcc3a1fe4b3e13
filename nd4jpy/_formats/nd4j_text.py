"""The text of `Nd4j.writeTxt`: JSON, but for Java's spelling of numbers and the habits of releases before 1.0."""

from __future__ import annotations

import io
import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from nd4jpy._base.nesting import json_depth
from nd4jpy._formats.nd4j_streams import (
    MAX_RANK,
    File,
    check_shape,
    reading,
    refuse_other_format,
    values_to_write,
    write_all,
    writing,
)
from nd4jpy._ndarray import NDArray, adopt

_COLUMNS = 25
_NUMBERS_PER_WRITE = 1 << 14
_LOST_SYMBOL = "Java wrote ? for NaN or ∞, which its encoding lacked; put NaN or Infinity in its place"

# What Java's locales, editors and word processors put in place of JSON's characters. U+FFFD is Java 8's NaN.
_SPELLINGS = {
    "∞": "Infinity", "\ufffd": "NaN", "\u2212": "-", "\u201c": '"', "\u201d": '"',
    "\ufeff": "", "\u200b": "", "\x1a": "",
}  # fmt: skip
_OTHER_SPACE = re.compile(r"[^\S \t\n]")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d{18}E)")

# Before 1.0 a comma between digits grouped thousands, and the separator, which callers could choose, had spaces around
# it. `writeTxt` then put two colons inside the quotes. `writeTxtString` did not, so its numbers must give it away.
_BEFORE_1_0 = re.compile(r'\s*\{\s*"filefrom(?::"|":"dl4j",\s.*?(?:\d [,;|]? |"data":\s*-?\d+,\d))', re.DOTALL)
_COLON_IN_QUOTES = re.compile(r'"(filefrom|ordering):"')
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})++(?![\d,])")
_OTHER_SEPARATOR = re.compile(r"(?<=[\w\]])(\s++)[;|]?(?=\s*+[-\w\[])")


def read_txt(file: File) -> NDArray:
    """Read the text of any release's `Nd4j.writeTxt` or of `write_txt`, as float64, from a path or an open file.

    Line ends, spacing, a byte order mark and UTF-16 make no difference. Data that does not match the stated shape
    is a ValueError.
    """
    with reading(file) as stream:
        fields = _parse(_decode(stream.read()))
        shape, order = _shape(fields), fields.get("ordering", "c")
        if order not in ("c", "f", "C", "F"):
            raise ValueError(f'"ordering" is {_brief(order)}; expected "c" or "f"')
        values = np.array(_flatten(fields["data"], shape), np.float64).reshape(shape)
        return adopt(np.asarray(values, order="F" if order in "fF" else "C"))


def write_txt(array: Any, file: File) -> None:
    """Write an array as `Nd4j.writeTxt` does, to an open file or, atomically, to a path.

    The format holds float64 values and no dtype. Integers that float64 would round are a ValueError.
    """
    values = values_to_write(array)
    if values.dtype.kind in "iu":
        for value in values[(values > 2**53) | (values < -(2**53))].tolist():
            if float(value) != value:
                raise ValueError(f"the text format holds float64 values, which would round {value}; use write")
    order = "f" if values.flags.f_contiguous and not values.flags.c_contiguous else "c"
    head = f'{{\n"filefrom": "dl4j",\n"ordering": "{order}",\n"shape":\t{list(values.shape)},\n"data":\n'
    with writing(file) as stream:
        is_text = isinstance(stream, io.TextIOBase) or hasattr(stream, "encoding")
        for piece in itertools.chain([head], _format_data(values), ["\n}\n"]):
            if is_text:
                stream.write(piece)
            else:
                write_all(stream, piece.encode())


def _format_data(values: np.ndarray) -> Iterator[str]:
    if values.size == 0:
        yield "[]"
    elif values.size == 1 and values.ndim <= 2:  # what ND4J regards as a scalar
        yield _format_number(float(values.item()))
    else:
        yield from _format_block(values, open_brackets=1)


def _format_block(block: np.ndarray, open_brackets: int) -> Iterator[str]:
    yield "["
    if block.ndim == 1:
        for start in range(0, block.size, _NUMBERS_PER_WRITE):
            numbers = block[start : start + _NUMBERS_PER_WRITE].astype(np.float64).tolist()
            yield ("," if start else "") + ",".join(_format_number(number).rjust(_COLUMNS) for number in numbers)
    else:
        for index, inner in enumerate(block):
            if index:
                yield ", " + "\n" * (block.ndim - 1) + " " * open_brackets
            yield from _format_block(inner, open_brackets + 1)
    yield "]"


def _format_number(number: float) -> str:
    """The shortest digits that give the number back, filled out to 18 decimals."""
    if math.isnan(number):
        return "NaN"
    sign = "-" if math.copysign(1, number) < 0 else ""
    if number == 0 or math.isinf(number):
        return sign + ("∞" if number else "0")
    mantissa, _, exponent = np.format_float_scientific(abs(number), unique=True, trim=".").partition("e")
    return f"{sign}{mantissa:0<20}E{int(exponent)}"


def _decode(content: str | bytes) -> str:
    if not isinstance(content, str):
        if re.match(rb"\0.(MIXED_DATA_TYPES|LONG_SHAPE|JAVACPP|HEAP|DIRECT)", content, re.DOTALL):
            raise ValueError("this is an ND4J binary array; use read")
        if not content.startswith(b"{"):
            refuse_other_format(content, "an ND4J text array")
        encoding = json.detect_encoding(content)
        try:
            content = content.decode(encoding)
        except UnicodeDecodeError as error:
            raise ValueError(f"not {encoding.upper()} text: {error.reason} at byte {error.start}") from None
    text = content.replace("\r\n", "\n").replace("\r", "\n")
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    text = _OTHER_SPACE.sub(" ", text)
    if _BEFORE_1_0.match(text):
        head, key, data = text.partition('"data"')
        data = _OTHER_SEPARATOR.sub(r",\1", _GROUPED.sub(lambda number: number[0].replace(",", ""), data))
        return _COLON_IN_QUOTES.sub(r'"\1":', head) + key + data
    return text if "." in text else _DECIMAL_COMMA.sub(".", text)


def _parse(text: str) -> dict[str, Any]:
    if not text.strip():
        raise ValueError("the file is empty")
    if json_depth(text.encode(errors="replace")) > MAX_RANK + 1:
        raise ValueError(f"brackets are nested deeper than the limit of {MAX_RANK}")
    try:
        # Integers are read as floats so that -0 keeps its sign and a very long one costs no more than its length.
        fields = json.loads(text, parse_int=float, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 30].partition("\n")[0]
        if not text[error.pos :].strip() or error.msg.startswith("Unterminated"):
            raise ValueError(f"the file is truncated: it ends at line {error.lineno}, inside the array") from None
        problem = _LOST_SYMBOL if found.startswith(("?", "-?")) else error.msg
        raise ValueError(f"line {error.lineno}, column {error.colno}: {problem}, at {found!r}") from None
    if not isinstance(fields, dict):
        raise ValueError('not an ND4J text array: expected an object with "filefrom", "ordering", "shape" and "data"')
    for key in ("filefrom", "shape", "data"):
        if key not in fields:
            raise ValueError(f'not an ND4J text array: "{key}" is missing')
    if fields["filefrom"] != "dl4j":
        raise ValueError(f'"filefrom" is {_brief(fields["filefrom"])}; expected "dl4j"')
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{_brief(key)} appears twice")
        fields[key] = value
    return fields


def _brief(value: Any) -> str:
    """A parsed value, short enough for a message."""
    if isinstance(value, (list, dict)):
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value)[:40]


def _shape(fields: dict[str, Any]) -> list[int]:
    sizes = fields["shape"]
    if not isinstance(sizes, list) or not all(isinstance(size, float) and size.is_integer() for size in sizes):
        raise ValueError('"shape" must be a list of whole numbers')
    shape = [int(size) for size in sizes]
    check_shape(shape)
    return shape


def _flatten(data: Any, shape: list[int]) -> list[float]:
    """The numbers in row-major order. Brackets for an axis of size 1 may be left out, as ND4J does for scalars."""
    if 0 in shape and data == []:
        return []
    level = [data]
    for axis, size in enumerate(shape):
        if size == 1 and level and not (isinstance(level[0], list) and len(level[0]) == 1):
            continue
        for position, block in enumerate(level):
            if not isinstance(block, list) or len(block) != size:
                found = f"{len(block)} entries" if isinstance(block, list) else _brief(block)
                where = _subscript(position, shape[:axis])
                raise ValueError(f"the shape {shape} needs {size} entries in data{where}, but it holds {found}")
        level = list(itertools.chain.from_iterable(level))
    if not set(map(type, level)) <= {float}:
        position, value = next((i, value) for i, value in enumerate(level) if not isinstance(value, float))
        raise ValueError(f"the shape {shape} needs a number at data{_subscript(position, shape)}, not {_brief(value)}")
    return level


def _subscript(position: int, shape: list[int]) -> str:
    return "".join(f"[{index}]" for index in np.unravel_index(position, shape)) if shape else ""
