"""What the user cases share."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray
Case = tuple[Callable[..., Any], tuple[Any, ...]]


def grid_shape(elements: int) -> tuple[int, int]:
    """A landscape grid of about this many cells."""
    height = max(3, int((elements * 0.75) ** 0.5))
    return height, max(3, elements // height)
