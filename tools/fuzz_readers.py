"""Fuzzes the readers of ND4J files and saved graphs with atheris (`pip install atheris`).

    python tools/fuzz_readers.py TARGET [libFuzzer options, such as -max_total_time=300]

The targets, which are in tests/fuzz with their seeds, are binary, text, data_set and multi_data_set for arrays; flat
and flat_node for ND4J's graphs; and graph, manifest and op for ours. The corpus and any failing input go to build/fuzz;
once the fault is fixed, add it to the tests.
"""

import importlib
import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
LIMITS = ["-timeout=10", "-rss_limit_mb=1500", "-max_len=8192"]


def main() -> None:
    """Run one target until it fails or its time is up."""
    sys.path[:0] = [str(ROOT), str(ROOT / "tests"), str(ROOT / "tests" / "fuzz")]
    # The other layers hold no parsing, and instrumenting them only slows the search.
    traced = ["nd4jpy._autodiff", "nd4jpy._formats", "nd4jpy._samediff", "nd4jpy.ops", "zipfile"]
    importlib.import_module("nd4jpy")
    sys.modules.pop("zipfile", None)
    with atheris.instrument_imports(include=traced):
        targets = importlib.import_module("fuzz_targets").TARGETS
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    check, seeds = targets[sys.argv[1]]
    corpus = ROOT / "build" / "fuzz" / sys.argv[1]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", *LIMITS, *sys.argv[2:]], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
