from typing import Any

lookups: dict[tuple[str, int, str], int]

def compact(items: Any, mask: Any, out: Any) -> None: ...
