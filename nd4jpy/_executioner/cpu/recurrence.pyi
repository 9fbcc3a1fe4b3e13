from numpy import ndarray

PLACES: dict[str, int]

def forward(
    order: str, resets_after: bool, memo: ndarray, x: ndarray, weights: ndarray, recurrent_weights: ndarray,
    bias: ndarray, h: ndarray, c: ndarray | None = None,
) -> None: ...  # fmt: skip
def backward(
    order: str, resets_after: bool, gradient: ndarray, memo: ndarray, recurrent_weights: ndarray, of_h: ndarray,
    of_c: ndarray | None = None,
) -> None: ...  # fmt: skip
