from collections.abc import Callable, Sequence
from typing import Any

from ..ops._core.op import Op
from ..ops._core.recordings import Recordings

class Step:
    op: Op
    inputs: list[int]
    outputs: list[int]
    finished: list[int]
    def __init__(self, op: Op, inputs: list[int], outputs: list[int], replayable: bool) -> None: ...
    @property
    def recordings(self) -> Recordings | None: ...

def record_steps(steps: list[Step]) -> None: ...
def run_steps(
    steps: list[Step],
    values: list[Any],
    constant: bytes,
    evaluate: Callable[[Op, list[Any]], Sequence[Any]] | None,
    watch: Callable[[Any, Any], Any] | None,
    watched: dict[int, Any],
    blame: Callable[[Exception, Op], None],
) -> None: ...
