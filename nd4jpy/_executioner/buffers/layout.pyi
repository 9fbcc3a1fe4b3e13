from typing import Any

import numpy as np

DTYPES: tuple[np.dtype[Any], ...]

class Layout:
    dtype: np.dtype[Any]
    ndim: int
    code: int
    size: int
    itemsize: int
    distinct: bool
    c_contiguous: bool
    f_contiguous: bool
    shape_tuple: tuple[int, ...]
    strides_tuple: tuple[int, ...]
