"""Runs code that may crash or never end, without losing the process that asked for it."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")


class ProcessFailure(RuntimeError):
    """A call raised, crashed or ran out of time. The message is one line."""


def _answer(connection: Connection, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    try:
        connection.send((True, function(*args)))
    except Exception as error:  # as text, since another library's exception may not survive pickling
        first_line = str(error).strip().partition("\n")[0]
        connection.send((False, f"{type(error).__name__}: {first_line}"))


def in_limited_process(time_limit: float, function: Callable[..., T], *args: Any) -> T:
    """Call a module-level function in a fresh interpreter, which is killed after `time_limit` seconds."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(sender, function, args))
    process.start()
    sender.close()  # so that a crash ends the pipe
    try:
        if not receiver.poll(time_limit):
            raise ProcessFailure(f"stopped after {time_limit:g} s")
        succeeded, value = receiver.recv()
        process.join(1)
    except EOFError:
        process.join(1)
        raise ProcessFailure(f"its process died with the exit code {process.exitcode}") from None
    finally:
        process.kill()
        process.join()
        receiver.close()
    if not succeeded:
        raise ProcessFailure(value)
    return value
