"""Replace a file all at once, so that a failed write never damages what was there."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def atomic_write(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> Iterator[BinaryIO]:
    """Give a binary file whose contents become `path` only if the block ends without an error.

    A symbolic link is followed and an existing file keeps its permissions. A pipe or a device is written directly.
    """
    given = os.fsdecode(path)
    try:
        mode: int | None = os.stat(given).st_mode
    except FileNotFoundError:
        mode = None
    if given.endswith(os.sep) or (mode is not None and not stat.S_ISREG(mode)):
        with open(given, "wb") as file:  # also raises the right error for a directory
            yield file
        return
    if mode is not None and not os.access(given, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), given)

    target = os.path.realpath(given)
    temporary = os.path.join(os.path.dirname(target), f".nd4jpy-{os.urandom(8).hex()}.tmp")
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, given) from None  # name the user's file, not ours
    try:
        try:
            if mode is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            with open(descriptor, "wb", closefd=False) as file:  # the block may close `file` itself
                yield file
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
