"""The NumPy functions that the suites measure, and their inputs.

A user case takes a rough number of elements and returns a function with fresh, seeded arguments for it.
Some of the functions write into their arguments.
"""

from . import data_analysis, earth, learning, media, signals, simulation

USER_CASES = {
    name.removeprefix("case_"): case
    for module in (data_analysis, earth, learning, media, signals, simulation)
    for name, case in vars(module).items()
    if name.startswith("case_")
}
