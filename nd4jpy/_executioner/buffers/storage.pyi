# Only other Cython modules use this one, through storage.pxd.
