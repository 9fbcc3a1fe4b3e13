"""What ND4J's formats share: taking a path or an open file, and the limits on a shape."""

from __future__ import annotations

import contextlib
import io
import math
import os
import sys
from collections.abc import Iterator, Sequence
from typing import IO, Any, TypeAlias

import numpy as np

from nd4jpy._base.atomic import atomic_write

File: TypeAlias = str | os.PathLike[str] | IO[Any]

MAX_RANK = 64  # NumPy's own limit; ND4J's is 32

_OTHER_FORMATS = {
    b"PK": "a zip archive; open it with zipfile and read a member such as coefficients.bin",
    b"\x1f\x8b": "gzip data; unzip it, or open it with gzip.open",
    b"\x93N": "a .npy file; use numpy.load",
    b"{\n": "text; use read_txt",
    b"{\r": "text; use read_txt",
}


def is_path(file: object) -> bool:
    return isinstance(file, str | os.PathLike)


@contextlib.contextmanager
def reading(file: File) -> Iterator[IO[Any]]:
    """Open a path, or pass an open file through. A ValueError from the block gains the file's name."""
    with contextlib.ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            stream: IO[Any] = stack.enter_context(open(file, "rb"))
        elif hasattr(file, "read"):
            stream = file
        else:
            hint = "; wrap bytes in io.BytesIO" if isinstance(file, bytes | bytearray | memoryview) else ""
            raise TypeError(f"expected a path or an open file, not {type(file).__name__}{hint}")
        try:
            yield stream
        except ValueError as error:
            name = getattr(stream, "name", None)
            if type(error) is not ValueError or not isinstance(name, str):
                raise
            raise ValueError(f"{name}: {error}") from None


def reading_bytes(file: File) -> contextlib.AbstractContextManager[IO[bytes]]:
    """`reading`, for a format that is never text."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'rb'")
    return reading(file)


def refuse_other_format(head: bytes, expected: str) -> None:
    """Say what a file is, if its first two bytes are those of a well-known format."""
    if head[:2] in _OTHER_FORMATS:
        raise ValueError(f"not {expected}: it looks like {_OTHER_FORMATS[head[:2]]}")


def writing(file: File) -> contextlib.AbstractContextManager[IO[Any]]:
    """Open a path for an atomic write, or pass an open file through and leave it open."""
    if isinstance(file, str | os.PathLike):
        return atomic_write(file)
    if not hasattr(file, "write"):
        raise TypeError(f"expected a path or an open file to write to, not {type(file).__name__}")
    return contextlib.nullcontext(file)


def write_all(stream: IO[bytes], data: bytes) -> None:
    """Write every byte, though an unbuffered file may take only some of them at a time."""
    if not isinstance(stream, io.RawIOBase):
        stream.write(data)
        return
    rest = memoryview(data)
    while rest:
        written = stream.write(rest)
        if not written:
            raise BlockingIOError("the file took no data; it must be in blocking mode")
        rest = rest[written:]


def values_to_write(array: Any) -> np.ndarray:
    """The array's values, if they are of a kind that ND4J has."""
    if is_path(array) or hasattr(array, "write"):
        raise TypeError("the array comes first, then the file")
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("ND4J files cannot hold a mask; write array.filled(value)")
    values = np.asarray(array)
    if values.dtype.kind not in "biuf" or values.dtype.itemsize > 8:
        raise TypeError(f"ND4J files hold booleans, integers and floats of up to 64 bits, not {values.dtype}")
    return values


def check_shape(shape: Sequence[int]) -> None:
    """Refuse a shape that no array can have."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"the rank is {len(shape)}, above the limit of {MAX_RANK}")
    if any(size < 0 for size in shape):
        raise ValueError(f"the shape {list(shape)} has a negative size")
    if math.prod(size for size in shape if size) > sys.maxsize // 8:
        raise ValueError(f"the shape {list(shape)} is too large for an array")
