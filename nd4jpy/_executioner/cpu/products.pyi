import numpy as np

def multiply(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, depth_axes: int = 1, column_axes: int = 1
) -> None: ...
