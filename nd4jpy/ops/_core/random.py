"""The base of the random family and of the two dropout transforms.

Each execution takes one key from the shared generator at the line that executes the op, and draws its values from that
key in row-major order. So the stream depends on neither the threads nor what fuses. The arithmetic on the draws is
queued as usual.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .legacy import REQUIRED, PerElementOp
from .op import OpType
from .operands import (
    working_dtype,
)


class RandomOp(PerElementOp):
    """An op that draws from `nd.get_random()`. Given a `seed`, it draws the same values at every execution instead."""

    family = "random"
    op_type = OpType.RANDOM
    _imports = False
    # Extra arguments that must lie in [0, 1].
    _probabilities: ClassVar[tuple[str, ...]] = ()
    _last_key: Any = None

    def __init__(self, *operands: Any, seed: int | None = None, **keywords: Any) -> None:
        if seed is not None and not (isinstance(seed, (int, np.integer)) and seed >= 0):
            raise ValueError(f"the seed of {type(self).__name__} must be a non-negative integer, not {seed!r}")
        self.seed = None if seed is None else int(seed)
        super().__init__(*operands, **keywords)

    @classmethod
    def _gather_extras(cls, ordered: Sequence[float] | None, named: Mapping[str, Any]) -> dict[str, Any]:
        """`from` and `lambda` are Python keywords, so ours end in an underscore; ND4J's still work through ``**``."""
        return super()._gather_extras(ordered, {f"{k}_" if f"{k}_" in cls.extra else k: v for k, v in named.items()})

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return super().properties | ({} if self.seed is None else {"seed": self.seed})

    def _require(self, holds: Any, rule: str) -> None:
        if not holds:
            raise ValueError(f"{type(self).__name__} needs {rule}; its extra args are {self._extras}")

    def _check(self) -> None:
        super()._check()
        for name in self._probabilities:
            self._require(self._extras[name] is REQUIRED or 0 <= self._extras[name] <= 1, f"{name} from 0 to 1")
        if REQUIRED not in self._extras.values():
            self._check_extras()

    def _check_extras(self) -> None:
        """Raise if the extra arguments describe no distribution."""

    def _generator(self) -> np.random.Generator:
        from ..._base.random import SHARED

        self._last_key = key = SHARED.integers(2**63, size=2) if self.seed is None else self.seed
        return np.random.default_rng(key)


def draw_dtype(dtype: np.dtype) -> Any:
    """The dtype in which NumPy's generators draw for a result of `dtype`."""
    return np.float32 if working_dtype(dtype) == np.float32 else np.float64
