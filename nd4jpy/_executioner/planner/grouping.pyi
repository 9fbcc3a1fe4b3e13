# Only other Cython modules use this one, through grouping.pxd.
