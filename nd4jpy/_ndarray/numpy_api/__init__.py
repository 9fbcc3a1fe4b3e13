"""NumPy's functions and methods as queued ops. Each module registers one group of them in `dispatch`."""
