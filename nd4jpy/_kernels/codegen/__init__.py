"""The build: turns op declarations into Cython loops and compiles every extension module.

`declarations` reads the op classes, `opcodes` makes the opcode table, `formulas` translates one formula for one
dtype, `loops` and `casts` wrap the result in typed-memoryview loops, `elementwise` assembles the module, and
`builder` runs Cython and the C compiler with the options in `toolchain`. `setup.py` loads this package by path, so it
imports nothing else from nd4jpy. It is not installed.
"""
