from enum import IntEnum
from typing import Any

RETURNED: str

class Kind(IntEnum):
    FALLBACK = ...
    AT_ONCE = ...
    ITEMS = ...
    COMPILED = ...
    UNFOLLOWED = ...
    CUT = ...

class Reason:
    kind: Kind
    name: str
    why: str
    within_numpy: bool
    file: str
    line: int
    count: int
    time: float

class Tally:
    file: str
    line: int
    caller: Tally | None
    plain_time: float
    fused_time: float
    small_ops: int
    ops: dict[str, int]
    reasons: dict[Any, Reason]

class Recorder:
    tallies: dict[Any, Tally]
    passes: list[tuple[Any, ...]]
    cuts: list[Reason]
    fallbacks: list[Reason]
    events: list[Reason | tuple[Any, ...]]
    pass_count: int
    cut_count: int
    fallback_count: int
    small_ops: int
    bytes_moved: int
    started: float
    stopped: float
    def __enter__(self) -> Recorder: ...
    def __exit__(self, *exception: object) -> None: ...
