"""Benchmarks: run `python -m benchmarks --help` in a clone.

Each module in `suites/` is a suite, with a docstring and `run(options) -> list[Table]`; it may also have
`chart(tables, figure)`. `cases/` holds the functions that are measured, and `timing` the way to measure them.
"""
