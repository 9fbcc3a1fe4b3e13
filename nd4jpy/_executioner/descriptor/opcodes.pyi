from typing import Any

import numpy as np

class Row:
    family: str
    op_num: int
    name: str
    ufunc: str
    cost: int
    numbers: dict[str, int]
    identity: float
    @property
    def signatures(self) -> list[str]: ...
    def at(self, *dtypes: np.dtype[Any]) -> Opcode | None: ...

class Opcode:
    word: int
    row: Row
    signature: str
    dtype: np.dtype[Any]
    arity: int
    cost: int
    @property
    def borrowed(self) -> bool: ...

rows: list[Row]
named: dict[str, Row]
numbered: dict[tuple[str, int], Row]
by_ufunc: dict[str, Row]
