from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

class LoopKind(IntEnum):
    COPY = 0
    KERNEL = 1
    UFUNC = 2

class Loop:
    name: str
    numbers: dict[str, int]
    arity: int
    dtype: np.dtype[Any]
    def __init__(
        self,
        name: str,
        numbers: dict[str, int],
        kind: LoopKind,
        inputs: Sequence[np.dtype[Any]],
        output: np.dtype[Any],
        function: int = 0,
        data: int = 0,
        cost: int = 1,
        widened: bool = False,
        ufunc_name: str | None = None,
        owner: object = None,
    ) -> None: ...

class Reducer:
    name: str
    numbers: dict[str, int]
    def __init__(
        self, name: str, family: str, op_num: int, dtype: np.dtype[Any], addresses: Sequence[int], identity: float
    ) -> None: ...

class Node:
    name: str

def inner_loop(ufunc: np.ufunc, dtypes: tuple[np.dtype[Any], ...]) -> tuple[int, int] | None: ...
