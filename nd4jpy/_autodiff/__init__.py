"""Gradients of NumPy code: tracers record ops on a tape, which is then walked backwards."""
