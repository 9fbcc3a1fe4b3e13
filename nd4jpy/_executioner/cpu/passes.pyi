# Only other Cython modules use this one, through passes.pxd.
