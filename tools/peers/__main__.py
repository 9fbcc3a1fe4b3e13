"""Runs tests of NumPy, SciPy, scikit-learn, scikit-image and pandas as fused calls, against their plain outcomes.

It tests the nd4jpy in the current folder, with every op queued. It fails if under 98% of the tests that pass plainly
pass fused, if under 40% run a pass, or if tools/peers/differences.py does not explain a failure.
"""

import argparse
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import report
from .modules import MODULES, QUICK
from .runner import ModuleFailed, Runner, versions_key

WORK = Path("build", "peers")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.peers", description=__doc__)
    parser.add_argument("parts", nargs="*", help="run the modules whose names contain one of these, as scipy.stats")
    parser.add_argument("--quick", action="store_true", help="the part that CI runs")
    parser.add_argument("--failed", action="store_true", help="only the tests that failed when they last ran")
    parser.add_argument("--plain", action="store_true", help="only fill the cache of plain outcomes")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="modules at a time")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one test")
    return parser.parse_args()


def compare(runner: Runner, module: str, only: list[str] | None) -> list[report.Result]:
    plain = runner.plain(module)
    start = time.monotonic()
    results = [report.Result(module, test, plain[test], fused)
               for test, fused in runner.fused(module, plain, only).items()]  # fmt: skip
    passed = sum(result.passed for result in results)
    print(f"{module}: {passed} of {len(results)} in {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    return results


def main() -> int | str:
    options, work = parse_arguments(), WORK.resolve()
    packages, failed_file = work / "packages", work / "failed.json"
    runner = Runner(Path.cwd(), packages, work / f"plain-{versions_key(packages)}", options.timeout)
    failed = json.loads(failed_file.read_text()) if failed_file.exists() else {}
    modules = [module for module in (QUICK if options.quick else MODULES)
               if any(part in module for part in options.parts or [""])]  # fmt: skip
    if not modules:
        return f"no module's name contains {' or '.join(options.parts)}: see tools/peers/modules.py"
    pool = ThreadPoolExecutor(options.jobs)
    try:
        if options.plain:
            print(f"{sum(map(len, pool.map(runner.plain, modules))):,} plain outcomes are in {runner.cache}")
            return 0
        chosen = {module: failed[module] if options.failed else None
                  for module in modules if not options.failed or failed.get(module)}  # fmt: skip
        results = [result for part in pool.map(lambda item: compare(runner, *item), chosen.items()) for result in part]
    except ModuleFailed as error:
        return str(error)
    finally:
        pool.shutdown(cancel_futures=True)
    if not results:
        print("No failures are on record.")
        return 0
    failed |= {module: [r.test for r in results if r.module == module and not r.passed] for module in chosen}
    failed_file.write_text(json.dumps(failed))
    (work / "failures.txt").write_text(report.details(results), errors="backslashreplace")
    print(f"\n{report.summary(results)}\n\nThe failures in full: {WORK / 'failures.txt'}", flush=True)
    problems = report.shortfalls(results, whole_modules=not options.failed)
    return f"FAILED: {'; '.join(problems)}" if problems else 0


if __name__ == "__main__":
    sys.exit(main())
