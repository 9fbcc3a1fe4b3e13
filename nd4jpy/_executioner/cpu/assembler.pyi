# Only other Cython modules use this one, through assembler.pxd.
