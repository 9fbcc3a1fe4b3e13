from typing import Any

addresses: dict[str, int]

class Table:
    def __init__(self, memory: Any, length: int) -> None: ...
    @property
    def address(self) -> int: ...

def compact(items: Any, mask: Any, out: Any) -> None: ...
