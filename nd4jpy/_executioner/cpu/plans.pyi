# Only other Cython modules use this one, through plans.pxd.
