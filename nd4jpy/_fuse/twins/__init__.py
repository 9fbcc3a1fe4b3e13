"""Twins: a function's own bytecode with hooks on everything that could read, write or make an array.

    bytecode -> rewriter -> records (one twin a code object) -> hooks -> pending -> the queue

Followed code holds real ndarrays and NumPy scalars, but their contents may be pending. The hooks queue NumPy's
work, call the twins of Python callees, and complete all that is pending before any other code runs. `rules` and
`adapters` list what needs less than that. Only `call` enters this package. docs/architecture.md tells the story.
"""
