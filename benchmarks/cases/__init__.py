"""The NumPy functions that the suites measure, and their inputs.

A user case takes a rough number of elements and returns a function with fresh, seeded arguments for it.
Some of the functions write into their arguments.

A job is a case of a fixed size, which takes plain NumPy 30 to 400 ms. It imports its library when it is made.
Some jobs keep state, so make one afresh for each result that is to be compared.
"""

from collections.abc import Callable
from types import ModuleType

from . import data_analysis, earth, held_out_jobs, learning, library_jobs, media, plain_python, signals, simulation
from .common import Case


def _cases_in(*modules: ModuleType) -> dict[str, Callable[..., Case]]:
    return {
        name.removeprefix("case_"): case
        for module in modules
        for name, case in vars(module).items()
        if name.startswith("case_")
    }


USER_CASES = _cases_in(data_analysis, earth, learning, media, signals, simulation)
LIBRARY_JOBS = _cases_in(library_jobs)
HELD_OUT_JOBS = _cases_in(held_out_jobs)
PLAIN_PYTHON = _cases_in(plain_python)
