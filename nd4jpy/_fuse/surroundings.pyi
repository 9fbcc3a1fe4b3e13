# Only other Cython modules use this one, through surroundings.pxd.
