"""Whole programs with no edit: `script` runs one as `python` would, and `notebook` is the IPython extension.

Both give their top-level code to `program_twin`. `cli` has the commands, and `checking` the two runs of `check`.
"""
