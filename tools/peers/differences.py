"""The documented ways in which a fused call departs from NumPy, and how to tell each from a failed test."""

import re
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from .runner import Outcome

WARNINGS = "floating-point warnings"
LAST_BITS = "last bits"
REFERENCES = "reference counts"

# Twice the 4 ULP that one function may be off, since tests compare two results that may each be.
MOST_ULPS = 8
ABOUT_WARNINGS = re.compile(r"(?i)warn|\blen\((w|rec|record|log|sup\.log)\)|\b(w|rec|record|log)\[")


class Rule(NamedTuple):
    kind: str
    reason: str
    applies: Callable[[Outcome, Outcome], bool]  # to the plain outcome and the fused one


def misses_a_warning(plain: Outcome, fused: Outcome) -> bool:
    return (fused["float_warnings"] < plain["float_warnings"]
            and fused["exception"] in ("AssertionError", "Failed", "IndexError")
            and bool(ABOUT_WARNINGS.search(f"{fused['message']} {fused['statement']}")))  # fmt: skip


RULES = [
    Rule(WARNINGS, "expects one of NumPy's default floating-point warnings, which fused code does not emit",
         misses_a_warning),
    Rule(WARNINGS, "asserts what np.geterr returns, where fused code has the default warnings off",
         lambda plain, fused: fused["exception"] == "AssertionError" and fused["reads_geterr"]
         and bool(re.search("'ignore'|'warn'|geterr", f"{fused['message']} {fused['statement']}"))),
    Rule(LAST_BITS, f"every element is within {MOST_ULPS} ULP: functions are not NumPy's, and sums go in another order",
         lambda plain, fused: fused.get("ulps", inf) <= MOST_ULPS),
    Rule(LAST_BITS, f"within {MOST_ULPS} ULP of the largest element, as after a cancellation",
         lambda plain, fused: fused.get("ulps_of_largest", inf) <= MOST_ULPS),
]  # fmt: skip

# For failures that the rules cannot tell from their evidence: (node id, kind, reason). A `*` matches anything.
KNOWN: list[tuple[str, str, str]] = [
    ("*/test_nanfunctions.py::*::test_allnans[*", WARNINGS, "expects the warning that a slice holds only NaNs"),
    ("*/test_nanfunctions.py::*::test_ddof_too_big", WARNINGS, "expects the warning that a slice has too few numbers"),
    ("*/test_numeric.py::TestIsclose::test_tol_warnings", WARNINGS, "np.isclose warns only if np.geterr says so"),
    ("*/test_data.py::test_standard_scaler_numerical_stability", LAST_BITS,
     "expects a warning about the rounding of a mean, which is more accurate here"),
    ("*/test_numeric.py::TestCreationFuncs::test_for_reference_leak", REFERENCES,
     "counts the references to the integer 1, some of which twins and plans hold"),
]  # fmt: skip


def explanation(test: str, plain: Outcome, fused: Outcome) -> tuple[str, str] | None:
    """The kind of difference and its reason. Nothing explains a crash or a hang."""
    if "exception" not in fused:
        return None
    for pattern, kind, reason in KNOWN:
        if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), test):
            return kind, reason
    return next(((rule.kind, rule.reason) for rule in RULES if rule.applies(plain, fused)), None)
