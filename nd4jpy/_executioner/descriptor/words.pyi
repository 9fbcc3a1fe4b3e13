from typing import Any

from ..buffers.layout import Layout

FLAGS: dict[str, int]

class Descriptor:
    def records(self) -> tuple[list[dict[str, Any]], list[dict[str, int]], list[dict[str, int]], list[Layout]]: ...
