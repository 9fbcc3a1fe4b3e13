from collections.abc import Callable
from typing import Any

from ..descriptor.nodes import Bindings, Node
from ..descriptor.words import Descriptor

class Queue:
    nodes: list[Node]
    batch_depth: int
    forced_depth: int
    unfused_depth: int
    trace: Any
    back_end: Callable[[Descriptor, Bindings], None] | None
    def __len__(self) -> int: ...
    def flush(self, reason: str, interrupted: bool = False) -> int: ...

class Batching:
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...

def current_queue() -> Queue: ...
