# Only other Cython modules use this one, through slicing.pxd.
