# Only other Cython modules use this one, through thread_pool.pxd.
