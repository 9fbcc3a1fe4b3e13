"""The table, the failures by kind, and the verdict."""

from collections import Counter
from typing import NamedTuple

from .differences import explanation
from .modules import PROJECTS
from .runner import Outcome

LEAST_PASSING = 0.98
LEAST_FUSING = 0.40
MOST_LISTED = 25


class Result(NamedTuple):
    """A test that passes plainly."""

    module: str
    test: str
    plain: Outcome
    fused: Outcome

    @property
    def passed(self) -> bool:
        return self.fused["status"] == "passed"

    @property
    def explanation(self) -> tuple[str, str] | None:
        return explanation(self.test, self.plain, self.fused)

    @property
    def cause(self) -> str:
        return self.fused.get("exception", self.fused["status"])


def shares(results: list[Result]) -> tuple[float, float]:
    """Of the tests that pass fused, and of those that ran at least one pass."""
    fusing = sum(result.fused.get("passes", 0) > 0 for result in results)
    return sum(result.passed for result in results) / len(results), fusing / len(results)


def unexplained(results: list[Result]) -> list[Result]:
    return [result for result in results if not result.passed and result.explanation is None]


def summary(results: list[Result]) -> str:
    rows: dict[str, list[Result]] = {}
    for result in results:
        package = result.module.partition(".")[0]
        rows.setdefault(PROJECTS.get(package, package), []).append(result)
    lines = [f"{'':14}{'pass plainly':>14}{'pass fused':>12}{'ran a pass':>12}{'explained':>11}{'unexplained':>13}"]
    for name, row in (rows | {"all": results}).items():
        (passing, fusing), left = shares(row), len(unexplained(row))
        explained = sum(not result.passed for result in row) - left
        lines.append(f"{name:14}{len(row):14,}{passing:12.2%}{fusing:12.1%}{explained:11,}{left:13,}")
    reasons = Counter(result.explanation for result in results if not result.passed and result.explanation)
    for kind in sorted({kind for kind, _ in reasons}):
        lines += ["", f"{kind}:", *(f"{n:7}  {reason}" for (of, reason), n in reasons.most_common() if of == kind)]
    functions = Counter((result.test.partition("[")[0], result.cause) for result in unexplained(results))
    if functions:
        lines += ["", "unexplained:"]
        lines += [f"{n:7}  {test}: {cause}" for (test, cause), n in functions.most_common(MOST_LISTED)]
    if len(functions) > MOST_LISTED:
        lines.append(f"{'':9}and {len(functions) - MOST_LISTED} more")
    return "\n".join(lines)


def details(results: list[Result]) -> str:
    """Every failure in full, the unexplained first."""
    entries = []
    for result in sorted((r for r in results if not r.passed), key=lambda r: r.explanation or ()):
        fused = result.fused
        lines = [f"=== {result.test}", ": ".join(result.explanation or ["unexplained"])]
        if "ulps" in fused:
            lines.append(f"off by {fused['ulps']:.3g} ULP, or {fused['ulps_of_largest']:.3g} of the largest element")
        lines += [fused.get("traceback", "").rstrip(), f"{result.cause}: {fused.get('message', '')}"]
        entries.append("\n".join(lines) + "\n\n")
    return "".join(entries)


def shortfalls(results: list[Result], whole_modules: bool) -> list[str]:
    """Why the run fails. The shares say nothing about a rerun of the failures alone."""
    (passing, fusing), left = shares(results), len(unexplained(results))
    checks = [(whole_modules and passing < LEAST_PASSING, f"under {LEAST_PASSING:.0%} pass fused"),
              (whole_modules and fusing < LEAST_FUSING, f"under {LEAST_FUSING:.0%} ran a pass"),
              (left > 0, f"{left} unexplained")]  # fmt: skip
    return [message for failed, message in checks if failed]
