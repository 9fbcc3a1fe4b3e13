"""Keeps NumPy's default floating-point warnings out of a whole program, as they are out of a fused call.

A pass emits none, so those of the ops that NumPy happens to run would come and go with the size of the data. A fused
call changes the error state for its length. A program has a warnings filter instead, since its `np.seterr` must last
and its `np.geterr` must tell the truth.
"""

import contextlib
import warnings

NOTICE = "NumPy's default floating-point warnings, as for a division by zero, are not emitted."
_MESSAGE = "(divide by zero|overflow|underflow|invalid value) encountered in "


def silence() -> None:
    """Add the filter."""
    warnings.filterwarnings("ignore", _MESSAGE, RuntimeWarning)


def restore() -> None:
    """Remove the filter, if the program has not."""
    for entry in list(warnings.filters):
        if getattr(entry[1], "pattern", None) == _MESSAGE:
            with contextlib.suppress(ValueError):
                warnings.filters.remove(entry)  # type: ignore[attr-defined]
