"""What the command line asks of a suite. Imports no NumPy, because the environment must be set up before that."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

_THREAD_VARIABLES = ("ND4JPY", "OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")


class OptionError(ValueError):
    """An option names something that the suite does not have."""


class MissingInputError(OptionError):
    """A suite cannot run without an option that was not given. `all` leaves such a suite out."""


def choose(requested: Sequence[str] | None, known: Iterable[str], what: str) -> list[str]:
    """The requested names in the order of the known ones, or all of those."""
    known = list(known)
    if unknown := [name for name in requested or () if name not in known]:
        raise OptionError(f"unknown {what}: {', '.join(unknown)}; the choices are {', '.join(known)}")
    return [name for name in known if not requested or name in requested]


@dataclass(frozen=True)
class Options:
    """None means the suite's own default."""

    size: int | None = None
    threads: int | None = None
    simd: str | None = None
    engines: Sequence[str] | None = None
    rows: Sequence[str] | None = None
    dtypes: Sequence[str] | None = None
    seconds: float = 0.25
    output: Path = Path("benchmark-results")
    checkout: Path | None = None
    preset: str = "M"
    time_limit: float = 300

    def apply_to_environment(self) -> None:
        """Set up this process and its children."""
        # These pin OpenBLAS to some other processor's kernels, which would slow whoever calls it.
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(name, None)
        if self.simd:
            os.environ["ND4JPY_SIMD"] = self.simd
        if self.threads:
            os.environ.update({f"{library}_NUM_THREADS": str(self.threads) for library in _THREAD_VARIABLES})
            if hasattr(os, "sched_setaffinity"):  # the only limit that XLA obeys
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.threads])
