# Only other Cython modules use this one, through tiles.pxd.
