from typing import Any

from .nodes import Node

class Queue:
    nodes: list[Node]
    batch_depth: int
    fuse_depth: int
    forced_depth: int
    trace: Any
    def __len__(self) -> int: ...
    def flush(self, reason: str, interrupted: bool = False) -> int: ...

def current_queue() -> Queue: ...
