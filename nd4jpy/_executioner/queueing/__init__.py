"""Decides when queued ops run, remembers their plans, and recovers when a pass cannot finish."""
