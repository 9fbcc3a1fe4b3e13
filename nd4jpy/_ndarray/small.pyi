from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jpy._executioner.descriptor.opcodes import Opcode, Row

def connect(
    row_of: Callable[[np.ufunc], Row | None],
    resolve_opcode: Callable[[np.ufunc, list[int], np.dtype[Any] | None], Opcode | None],
) -> None: ...
def errors_watched() -> bool: ...
