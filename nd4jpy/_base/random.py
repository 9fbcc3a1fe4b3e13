"""The generator behind every random op and factory. Import this on first use: `numpy.random` is slow to load."""

from __future__ import annotations

import os

import numpy as np


class Random(np.random.Generator):
    """A NumPy generator that can be seeded again, like ND4J's `Random`."""

    def set_seed(self, seed: int | None) -> None:
        """Restart the stream as `numpy.random.default_rng(seed)` starts it."""
        self.bit_generator.state = np.random.PCG64(seed).state


SHARED = Random(np.random.PCG64())
# Another thread may have been drawing numbers.
os.register_at_fork(after_in_child=SHARED.bit_generator.lock._at_fork_reinit)  # type: ignore[attr-defined]


def generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    """The shared generator, or one for `seed` alone."""
    return SHARED if seed is None else np.random.default_rng(seed)
