"""Runs other projects' own tests plainly and as fused calls, and compares the outcomes.

    modules (what to run) -> runner (processes, the cache) -> plugin, evidence (inside pytest) -> differences -> report
"""
