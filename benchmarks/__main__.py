"""Measure nd4jpy beside NumPy and its peers. Results are checked first, then printed and saved as Markdown and JSON."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from . import suites
from .options import MissingInputError, OptionError, Options, choose

SUITES = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(suites.__path__)}


def _positive(text: str) -> int:
    if not 1 <= float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(float(text))


def _names(text: str) -> list[str]:
    return text.split(",")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=["workloads"], help=f"{', '.join(SUITES)}, or all")
    parser.add_argument("--size", type=_positive, help="elements in an array, such as 4e6; for `sizes`, the largest")
    parser.add_argument("--threads", type=_positive, help="cores that every engine may use")
    parser.add_argument("--simd", help="nd4jpy's SIMD level: baseline, avx2, avx512 or neon")
    parser.add_argument("--engines", type=_names, help="such as nd4jpy,jax; by default all that are installed")
    parser.add_argument("--rows", type=_names, help="such as gelu,softmax")
    parser.add_argument("--dtypes", type=_names, help="float32, float64 or both")
    parser.add_argument("--seconds", type=float, default=Options.seconds, help="time spent on each measurement")
    parser.add_argument("--output", type=Path, default=Options.output, help="folder for tables, JSON and charts")
    npbench = parser.add_argument_group("the npbench suite")
    npbench.add_argument("--checkout", type=Path, help="a clone of github.com/spcl/npbench, whose code will be run")
    npbench.add_argument("--preset", choices=["S", "M", "L"], default=Options.preset, help="the kernels' size")
    npbench.add_argument("--time-limit", type=_positive, default=Options.time_limit, help="seconds for one kernel")
    return parser


def main() -> None:
    """Run the suites that the command line names."""
    parser = _parser()
    arguments = vars(parser.parse_args())
    requested = arguments.pop("suites")
    options = Options(**arguments)
    options.apply_to_environment()

    from .report import describe_machine, save
    from .timing import in_own_process, progress

    try:
        names = choose(None if requested == ["all"] else requested, SUITES, "suite")
        machine = describe_machine()
    except ValueError as error:
        parser.error(str(error))
    for name in names:
        suite = importlib.import_module(f"{suites.__name__}.{SUITES[name]}")
        try:
            tables = in_own_process(suite.run, options)
        except OptionError as error:
            if requested == ["all"] and isinstance(error, MissingInputError):
                progress(f"left out, since {error}")
                continue
            parser.error(str(error))
        print(save(options.output / name, machine, tables, getattr(suite, "chart", None)))
    print(f"saved in {options.output}", file=sys.stderr)


if __name__ == "__main__":
    main()
