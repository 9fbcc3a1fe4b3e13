"""Runs the kernels of a checkout of NPBench for the `npbench` suite. None of NPBench is part of this project."""
