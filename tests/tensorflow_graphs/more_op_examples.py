"""Further single nodes for `op_examples.EXAMPLES`: those that index, search, factorise, resize and recur."""

import functools
import itertools
import math

import numpy as np
from op_examples import EXAMPLES, counting, example, f16, f32, f64, i32, i64, inf, nan, normal, windows

__all__ = ["EXAMPLES"]

x = normal(2, 3, 4, dtype=f64)

# Elementwise and shapes

example("DeepCopy Snapshot", [x], x)
example("CheckNumerics CheckNumericsV2", [x], x, message="checked")
example("EnsureShape PlaceholderWithDefault", [x], x, shape=(2, None, 4))
example("ClipByValue", [[-3.0, 0.5, 2.0], -1.0, 1.0], [-1.0, 0.5, 1.0])
example("MulNoNan", [[inf, nan, 2.0], [0.0, 0.0, 3.0]], [0.0, 0.0, 6.0])
example("Xdivy", [[0.0, 0.0, 3.0], [0.0, nan, 2.0]], [0.0, 0.0, 1.5])
example("Xlogy", [[0.0, 0.0, 3.0], [0.0, nan, 2.0]], [0.0, 0.0, 3 * math.log(2)])
example("Xlog1py", [[0.0, 0.0, 3.0], [-1.0, nan, 1.0]], [0.0, 0.0, 3 * math.log(2)])
example("Xlogy", [x, abs(x[0])], x * np.log(abs(x[0])))
example("BroadcastArgs", [[2, 1, 0], [5, 1]], [2, 5, 0])
example("LinSpace", [1.0, 2.0, 5], [1, 1.25, 1.5, 1.75, 2])
example("LinSpace", [f64(3), f64(9), i64(1)], f64([3]))
example("Roll", [x, [1, -1, 2], [2, 1, -1]], x[:, [1, 2, 0]][..., [1, 2, 3, 0]])
example("Roll", [[1, 2, 3], 4, 0], [3, 1, 2])
example("ReverseSequence", [[[1, 2], [3, 4], [5, 6]], i64([3, 2])], [[5, 4], [3, 2], [1, 6]], seq_dim=0, batch_dim=1)
example("InvertPermutation", [i64([3, 4, 0, 2, 1])], i64([2, 4, 3, 0, 1]))
example("Concat", [1, x, x[:, :1]], x[:, [0, 1, 2, 0]])
example("ParallelConcat", [x[1:], x[:1]], x[::-1], shape=(2, 3, 4))
for exclusive, reverse in itertools.product((False, True), repeat=2):
    taken = [[(j > i if reverse else j < i) or (i == j and not exclusive) for j in range(3)] for i in range(3)]
    options = {"exclusive": exclusive, "reverse": reverse}
    example("Cumprod", [x, -2], np.stack([x[:, row].prod(1) for row in taken], 1), **options)
    with np.errstate(divide="ignore"):
        logs = np.stack([np.log(np.exp(x[:, row]).sum(1)) for row in taken], 1)
    example("CumulativeLogsumexp", [x, 1], logs, **options)
example("Cumprod", [np.int8([2, 0, 3]), 0], np.int8([2, 0, 0]))
example("Cumprod", [x[:0], 0], x[:0], exclusive=True)

# Segments, scatters and counts

rows, lowest, highest = normal(5, 2, dtype=f64), np.finfo(f64).min, np.finfo(f64).max
for kind, reduce, empty, first_empty in (
    ("Sum", np.sum, 0, 0), ("Prod", np.prod, 1, 1), ("Max", np.max, lowest, 0), ("Min", np.min, highest, 0),
    ("Mean", np.mean, None, 0),
):  # fmt: skip

    def segments(ids, count, empty, reduce=reduce):
        return f64([reduce(rows[np.ravel(ids) == k], 0) if k in np.ravel(ids) else [empty] * 2 for k in range(count)])

    example(f"Segment{kind}", [rows, [0, 0, 0, 2, 3]], segments([0, 0, 0, 2, 3], 4, first_empty))
    example(f"Segment{kind}", [rows[:0], i64([])], rows[:0])
    if empty is not None:
        example(f"Segment{kind}V2", [rows, [0, 0, 1, 1, 2], 3], segments([0, 0, 1, 1, 2], 3, empty))
        example(f"Segment{kind}V2", [rows, [0, 0, 2, 2, 2], 4], segments([0, 0, 2, 2, 2], 4, empty))
        ids = [[2, -1, 0, 2, 2]]
        example(f"UnsortedSegment{kind}", [rows[None], ids, 4], segments(ids, 4, empty))
example("SegmentMean", [[7, 2, -7, -2], [0, 0, 1, 1]], [4, -4])
example("SegmentMax", [[-inf, 1.0], [0, 2]], [-inf, 0, 1])
example("UnsortedSegmentMin", [np.uint8([3, 9]), [1, 1], 2], np.uint8([255, 3]))
example("UnsortedSegmentSum", [f16([1, 2]), 1, 2], f16([[0, 0], [1, 2]]))
for kind, divisor in {"Sum": 1, "Mean": 2, "SqrtN": math.sqrt(2)}.items():
    totals = f64([(rows[4] + rows[1]) / divisor, [0, 0], rows[1], [0, 0]])
    example(f"SparseSegment{kind}", [rows, [4, 1, 1], [0, 0, 2]], totals[:3])
    example(f"SparseSegment{kind}WithNumSegments", [rows, [4, 1, 1], [0, 0, 2], 4], totals)

example("ScatterNd", [[[2], [0], [2]], rows[:3], [3, 2]], f64([rows[1], [0, 0], rows[0] + rows[2]]))
example("ScatterNd", [[[[0, 1]], [[1, 0]]], [[5], [6]], [2, 2]], [[0, 5], [6, 0]])
example("ScatterNd", [[[1], [5], [-1]], [7, 8, 9], [2]], [0, 7], bad_indices_policy="IGNORE")
for kind, combine in {"Add": np.add, "Sub": np.subtract, "Max": np.maximum, "Min": np.minimum}.items():
    updated = f64([rows[0], combine(combine(rows[1], rows[2]), rows[3])])
    example(f"TensorScatter{kind}", [rows[:2], [[1], [1]], rows[2:4]], updated)
example("TensorScatterUpdate", [rows[:3], [[2], [0]], rows[3:]], rows[[4, 1, 3]])
example("TensorScatterUpdate", [[[True, False]], [[0, 1]], [True]], [[True, True]])
example("DynamicPartition", [rows, [2, 0, 2, 0, 0]], rows[[1, 3, 4]], rows[:0], rows[[0, 2]], num_partitions=3)
example("DynamicStitch", [[2, 0], 2, [[1]], rows[:2], rows[2], rows[None, 3:4]], rows[[1, 3, 2]])
example("ParallelDynamicStitch", [[1], [2, 0], [7], [8, 9]], [9, 7, 8])
example("Bincount DenseBincount", [[1, 3, 1, 9], 4, i64([])], i64([0, 2, 0, 1]))
example("Bincount DenseBincount", [[1, 0, 1], 2, rows[:3, 0]], f64([rows[1, 0], rows[0, 0] + rows[2, 0]]))
example("DenseBincount", [[[1, 1], [0, 2]], 2, f32([])], f32([[0, 2], [1, 0]]))
example("DenseBincount", [[[1, 1], [0, 2]], 2, f32([])], f32([[0, 1], [1, 0]]), binary_output=True)
example("HistogramFixedWidth", [[-1.0, 0.0, 1.5, 2.0, 5.0, 15.0], [0.0, 5.0], 5], [2, 1, 1, 0, 2])
example("HistogramFixedWidth", [[1, 2, 3, 9], [0, 10], 4], i64([2, 1, 0, 1]), dtype=i64)

# Orders and searches

ranked = [[1, 5, 5, 0], [-2, -3, 7, -2]]
example("TopKV2", [ranked, 3], [[5, 5, 1], [7, -2, -2]], [[1, 2, 0], [2, 0, 3]])
example("TopKV2", [x, 2], np.sort(x)[..., :1:-1], np.argsort(-x)[..., :2], index_type=i64)
example("TopKV2", [x, 0], x[..., :0], i32(x[..., :0]))
example("TopK", [np.uint8([0, 9, 4])], np.uint8([9, 4]), [1, 2], k=2)
example("NthElement", [x, 1], np.sort(x)[..., 1])
example("NthElement", [ranked, 0], [5, 7], reverse=True)
scores = [[0.1, 0.5, 0.5], [0.9, 0.1, 0.3], [0.9, nan, 0.1], [0.1, 0.2, 0.3]]
example("InTopK", [scores, [2, 2, 0, 3]], [True, False, False, False], k=1)
example("InTopKV2", [scores, [0, 2, 0, -1], 2], [False, True, False, False])
example("Where", [[[0.0, 2.0], [nan, 0.0]]], i64([[0, 1], [1, 0]]))
example("Unique", [[4, 1, 4, 2, 1]], [4, 1, 2], i64([0, 1, 0, 2, 1]), out_idx=i64)
example("Unique", [f32([])], f32([]), i32([]))
example("UniqueWithCounts", [[nan, 1.0, nan, 1.0]], [nan, 1, nan], [0, 1, 2, 1], [1, 2, 1])
example("UniqueV2", [[[2, 1, 2], [0, 5, 0]], [-1]], [[2, 1], [0, 5]], [0, 1, 0])
example("UniqueWithCountsV2", [[3, 3, 1], i32([])], [3, 1], [0, 0, 1], [2, 1])
example("ListDiff", [[5, 1, 5, 3], [1, 9]], [5, 5, 3], [0, 2, 3])
example("LowerBound", [[[0, 3, 3], [1, 2, 9]], [[3], [10]]], [[1], [3]])
example("UpperBound", [[[0, 3, 3], [1, 2, 9]], [[3], [0]]], i64([[3], [0]]), out_type=i64)

# Diagonals

example("Diag", [[1, 2]], [[1, 0], [0, 2]])
example("Diag", [x[0, :2, :2]], np.diag(x[0, :2, :2].ravel()).reshape(2, 2, 2, 2))
example("DiagPart", [counting(2, 3, 2, 3)], f32([[0, 7, 14], [21, 28, 35]]))
example("MatrixDiag", [x], x[..., None] * np.eye(4))
example("MatrixDiag", [[True, False]], [[True, False], [False, False]])
example("MatrixDiagPart", [x], x[:, [0, 1, 2], [0, 1, 2]])
example("MatrixDiagPart", [x[:, :0]], x[:, 0, :0])
example("MatrixSetDiag", [x, x[:, 0, :3]], np.where(np.eye(3, 4), x[:, 0, :3, None], x))
example("MatrixBandPart", [x, 0, 1], x * (np.eye(3, 4) + np.eye(3, 4, 1)))
example("MatrixBandPart", [x, i64(-1), i64(0)], np.tril(x))
matrix, band = [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]], [[1, 2, 3, 0], [5, 6, 7, 8], [0, 10, 11, 12]]
for align, (above, below) in {
    "LEFT_LEFT": ([3, 8, 0], [5, 10, 0]), "LEFT_RIGHT": ([3, 8, 0], [0, 5, 10]),
    "RIGHT_LEFT": ([0, 3, 8], [5, 10, 0]), "RIGHT_RIGHT": ([0, 3, 8], [0, 5, 10]),
}.items():  # fmt: skip
    packed = [above, [2, 7, 12], [1, 6, 11], below]
    for version, options in {"V3": {"align": align}, **({"V2": {}} if align == "LEFT_LEFT" else {})}.items():
        example(f"MatrixDiagPart{version}", [matrix, [-1, 2], 0], packed, **options)
        example(f"MatrixDiag{version}", [packed, [-1, 2], 3, 4, 0], band, **options)
        example(f"MatrixSetDiag{version}", [np.zeros((3, 4), i32), packed, [-1, 2]], band, **options)
example("MatrixDiagV3", [[1.0, 2.0], -1, -1, -1, 9.0], f32([[9, 9, 9], [1, 9, 9], [9, 2, 9]]))
example("MatrixDiagV3", [[[1, 2]], 1, 2, -1, 0], [[[0, 1, 0], [0, 0, 2]]])
example("MatrixDiagPartV3", [x, [-2, -1], f64(7)], f64([[[m[1, 0], m[2, 1]], [m[2, 0], 7]] for m in x]))

# Linear algebra. Each answer is chosen first, and its question made from it.

lower = np.tril(normal(2, 3, 3, dtype=f64), -1) / 4 + np.eye(3)
upper = np.triu(normal(2, 3, 3, dtype=f64), 1) + np.diag([2.0, -3.0, 0.5])
square = lower @ upper
example("MatrixDeterminant", [square], f64([-3, -3]))
example("MatrixDeterminant", [f32([[1, 2], [3, 4]])], f32(-2))
example("LogMatrixDeterminant", [square], f64([-1, -1]), np.log([3.0, 3.0]))
example("MatrixInverse", [f64([[[2, 1], [5, 3]]])], f64([[[3, -1], [-5, 2]]]))
example("MatrixInverse", [np.complex64([[1j, 1], [0, 1]])], np.complex64([[1j, 0], [-1j, 1]]), adjoint=True)
example("MatrixSolve", [square, square @ x], x)
example("MatrixSolve", [square, square.mT @ x], x, adjoint=True)
example("MatrixTriangularSolve", [square[:1], np.tril(square[:1]) @ x], x)
example("MatrixTriangularSolve", [square, np.triu(square).mT @ x], x, lower=False, adjoint=True)
example("Cholesky", [4 * lower @ lower.mT], 2 * lower)
example("Cholesky", [f32([[[4, 0], [2, 2]], [[1, 0], [2, 1]]])], f32([[[2, 0], [1, 1]], [[nan, 0], [nan, nan]]]))
example("Lu", [square[:, [2, 0, 1]]], lower - np.eye(3) + upper, [[1, 2, 0]] * 2)
example("Lu", [f32([[1, 2], [2, 2]])], f32([[2, 2], [0.5, 1]]), i64([1, 0]), output_idx_type=i64)
for fast in (True, False):
    example("MatrixSolveLs", [x.mT, x.mT @ square, f64(0)], square, fast=fast)
    example("MatrixSolveLs", [f64([[1, 1]]), f64([[4]]), f64(2)], f64([[1], [1]]) * (1 if fast else 2), fast=fast)
example("Svd", [f64([[0, -2], [3, 0], [0, 0]])], f64([3, 2]), compute_uv=False)
example("SelfAdjointEigV2", [f64([[2, 9], [1, 2]])], f64([1, 3]), compute_v=False)
example("Qr", [f64([[3, 1], [4, 3]])], f64([[-0.6, -0.8], [-0.8, 0.6]]), f64([[-5, -3], [0, 1]]))
example("Cross", [x[..., :3], x[..., 1:]], np.cross(x[..., :3], x[..., 1:]))
example("Einsum", [x, square], (x.mT @ square).sum(0), equation="bij,bik->jk")
example("Einsum", [square], square[:, [0, 1, 2], [0, 1, 2]], equation="...ii->...i")

# Images

images = normal(2, 5, 6, 2, dtype=f64)
block = counting(1, 2, 4, 1)
deep = f32([[[[0, 1, 4, 5], [2, 3, 6, 7]]]])
example("SpaceToDepth", [block], deep, block_size=2)
example("DepthToSpace", [deep], block, block_size=2)
example(
    "DepthToSpace",
    [counting(1, 8, 1, 1)],
    f32([[[[0, 2], [4, 6]], [[1, 3], [5, 7]]]]),
    block_size=2,
    data_format="NCHW",
)
batched = f32([[0, 1, 3], [0, 2, 0], [0, 5, 7], [4, 6, 0]]).reshape(4, 1, 3, 1)
example("SpaceToBatch", [block, [[0, 0], [1, 1]]], batched, block_size=2)
example("BatchToSpace", [batched, [[0, 0], [1, 1]]], block, block_size=2)
example("SpaceToBatchND", [[[1, 2, 3]], [2], [[1, 0]]], [[0, 2], [1, 3]])
example("BatchToSpaceND", [[[0, 2], [1, 3]], [2], [[1, 0]]], [[1, 2, 3]])
pixels = normal(1, 2, 2, 5)
sums = np.stack([(pixels[..., max(c - 1, 0) : c + 2] ** 2).sum(-1) for c in range(5)], -1)
example("LRN", [pixels], pixels / (2 + 0.5 * sums) ** 0.75, depth_radius=1, bias=2.0, alpha=0.5, beta=0.75)
example(
    "MaxPoolV2", [counting(1, 2, 3, 1), [1, 2, 2, 1], [1, 1, 2, 1]], f32([[[[4], [5]], [[4], [5]]]]), padding="SAME"
)


def per_window(images, kernel, strides, padding, dilations, function):
    """`function` makes [N, C] of a window's (tap, pixel) pairs."""
    shape, found = windows(images, kernel, strides, padding, dilations)
    return np.stack(list(map(function, found)), 1).reshape(len(images), *shape, -1)


def patch(images, kernel, window):
    found = np.zeros((len(images), *kernel, images.shape[-1]), images.dtype)
    for tap, pixel in window:
        found[:, *tap] = images[:, *pixel]
    return found.reshape(len(images), -1)


def transposed_example(op, shape, filters, strides, padding, dilations=None):
    """Each pixel of the gradient is spread over its window."""
    result, is_depthwise = np.zeros(shape), op.startswith("Depthwise")
    positions, found = windows(result, filters.shape[:-2], strides, padding, dilations)
    gradient = normal(shape[0], *positions, math.prod(filters.shape[-1 - is_depthwise :]), dtype=f64)
    for at, window in zip(np.ndindex(positions), found, strict=True):
        for tap, pixel in window:
            spread = gradient[:, *at].reshape(shape[0], shape[-1] if is_depthwise else 1, -1)
            result[:, *pixel] += (spread * filters[tap]).sum(-1)
    options = {"strides": [1, *strides, 1], "padding": padding}
    options |= {"dilations": [1, *dilations, 1]} if dilations else {}
    if not isinstance(padding, str):
        options |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *np.ravel(padding).tolist(), 0, 0]}
    example(op, [result if op == "Conv3DBackpropInput" else list(shape), filters, gradient], result, **options)
    if op == "Conv2DBackpropInput" and padding == "SAME":
        example(op, [list(shape[1:3]), filters, gradient], result, **options)
        first = {key: [1, 1, *value[1:3]] if isinstance(value, list) else value for key, value in options.items()}
        gradient, result = (np.moveaxis(each, -1, 1) for each in (gradient, result))
        example(op, [list(result.shape), filters, gradient], result, data_format="NCHW", **first)


tied, volumes, weights = np.round(images), normal(1, 3, 4, 3, 2), normal(2, 3, 2, dtype=f64)
for padding in ("SAME", "VALID"):
    options = {"strides": [1, 2, 1, 1], "rates": [1, 1, 2, 1], "padding": padding}
    geometry = (images, (2, 3), [2, 1], padding, [1, 2])
    dilated = per_window(*geometry, lambda window: np.max([images[:, *at] + weights[tap] for tap, at in window], 0))
    example("Dilation2D", [images, weights], dilated, **options)
    patches = per_window(*geometry, functools.partial(patch, images, (2, 3)))
    example("ExtractImagePatches", [images], patches, ksizes=[1, 2, 3, 1], **options)
    patches = per_window(volumes, (2, 2, 2), [1, 2, 2], padding, None, functools.partial(patch, volumes, (2, 2, 2)))
    example(
        "ExtractVolumePatches", [volumes], patches, ksizes=[1, 2, 2, 2, 1], strides=[1, 1, 2, 2, 1], padding=padding
    )
    for source, is_whole in ((images, False), (i32(tied), True)):
        places = counting(*source.shape, dtype=i64)

        def winner(window, source=source, places=places):
            first = np.argmax([source[:, *at] for _, at in window], 0)
            return np.choose(first, [places[:, *at] for _, at in window])

        best = per_window(source, (3, 2), [2, 2], padding, None, winner)
        example("MaxPoolWithArgmax", [source], source.ravel()[best], best if is_whole else best % source[0].size,
                ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding=padding, include_batch_in_index=is_whole)  # fmt: skip
    transposed_example("Conv2DBackpropInput", (2, 5, 6, 2), normal(2, 3, 2, 3, dtype=f64), [3, 2], padding)
    transposed_example(
        "DepthwiseConv2dNativeBackpropInput", (1, 5, 4, 2), normal(2, 3, 2, 2, dtype=f64), [2, 2], padding
    )
    for op in ("Conv3DBackpropInput", "Conv3DBackpropInputV2"):
        transposed_example(op, (1, 3, 4, 3, 2), normal(2, 2, 2, 2, 1, dtype=f64), [1, 2, 2], padding)
transposed_example("Conv2DBackpropInput", (1, 5, 4, 2), normal(2, 2, 2, 1, dtype=f64), [1, 1], [[1, 0], [2, 1]], [2, 1])


def keys_kernel(distance, a):
    return (
        (a + 2) * distance**3 - (a + 3) * distance**2 + 1 if distance <= 1 else a * (distance - 1) * (distance - 2) ** 2
    )


def resampling(op, length, count, align_corners=False, half_pixel_centers=False):
    """The matrix [count, length] that resizes one axis."""
    scale = (length - 1) / (count - 1) if align_corners and count > 1 else length / count
    matrix = np.zeros((count, length))
    for new in range(count):
        at = (new + 0.5) * scale - 0.5 if half_pixel_centers else new * scale
        if op == "ResizeNearestNeighbor":
            shares = {math.floor(at + 0.5 * (align_corners or half_pixel_centers)): 1}
        elif op == "ResizeBilinear":
            shares = {math.floor(at): 1 - at % 1, math.floor(at) + 1: at % 1}
        elif op == "ResizeArea":
            shares = {old: max(min(old + 1, at + scale) - max(old, at), 0) for old in range(2 * length)}
        else:
            near = [old for old in range(-2, length + 2) if abs(old - at) < 2]
            near = [old for old in near if 0 <= old < length or not half_pixel_centers]
            a = -0.5 if half_pixel_centers else -0.75
            shares = {old: keys_kernel(abs(old - round(at * 1024) / 1024), a) for old in near}
        for old, share in shares.items():
            matrix[new, min(max(old, 0), length - 1)] += share / sum(shares.values())
    return matrix


small = images[:1, :, :3]
for op, options in itertools.product(
    ("ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic", "ResizeArea"),
    ({}, {"align_corners": True}, {"half_pixel_centers": True}),
):
    if op != "ResizeArea" or "half_pixel_centers" not in options:
        down, across = resampling(op, 5, 2, **options), resampling(op, 3, 9, **options)
        resized = np.einsum("ih,jw,nhwc->nijc", down, across, small)
        example(op, [small, [2, 9]], resized if "Nearest" in op else f32(resized), **options)
example("ResizeArea", [[[[[3]]]], [1, 2]], f32([[[[3], [3]]]]), align_corners=True)
example("Dilation2D", [f32([[[[1]]]]), f32([[[1]], [[1]]])], f32([[[[np.finfo(f32).min]]]]),
        strides=[1] * 4, rates=[1, 2, 1, 1], padding="SAME")  # fmt: skip
example("ResizeBilinear", [np.uint8([[[[0], [255]]]]), [1, 4]], f32([0, 127.5, 255, 255]).reshape(1, 1, 4, 1))
ramp, boxes = counting(2, 3, 5, 1), [[0.1, 0.1, 0.6, 0.35], [0.9, 0.6, 0.4, 1.5]]
crops = f32([[[16.4, 17.4], [21.4, 22.4]], [[11.4, -1], [6.4, -1]]])[..., None]
example("CropAndResize", [ramp, boxes, [1, 0], [2, 2]], crops, extrapolation_value=-1.0)
example("CropAndResize", [ramp, boxes[:1], [0], [1, 1]], f32([[[[6]]]]), method="nearest")

# Losses, normalisation and cells

logits, labels = normal(3, 4, dtype=f64), np.eye(4)[[2, 0, 2]]
chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
losses = -np.log(chances[[0, 1, 2], [2, 0, 2]])
example("SoftmaxCrossEntropyWithLogits", [logits, labels], losses, chances - labels)
example("SoftmaxCrossEntropyWithLogits", [logits, labels[:1]], -np.log(chances[:, 2]), chances - labels[0])
example("SparseSoftmaxCrossEntropyWithLogits", [logits, [2, 0, 2]], losses, chances - labels)

batch, (scale, offset, old_mean, old_variance) = f32(images), abs(normal(4, 2))
mean, variance = batch.mean((0, 1, 2)), batch.var((0, 1, 2))
y, unbiased = (batch - mean) / np.sqrt(variance + 0.5) * scale + offset, batch.var((0, 1, 2), ddof=1)
example("FusedBatchNorm", [batch, scale, offset, f32([]), f32([])], y, mean, unbiased, mean, variance, epsilon=0.5)
example("FusedBatchNormV3", [batch, scale, offset, old_mean, old_variance], y, 0.75 * old_mean + mean / 4,
        0.75 * old_variance + unbiased / 4, U=f32, epsilon=0.5, exponential_avg_factor=0.25)  # fmt: skip


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm_step(x, c, h, w, wci, wcf, wco, b, order="icfo", forget_bias=1.0, cell_clip=3.0, use_peephole=False):
    sums = dict(zip(order, np.split(np.hstack([x, h]) @ w + b, 4, 1), strict=True))
    i = sigmoid(sums["i"] + use_peephole * wci * c)
    f, candidate = sigmoid(sums["f"] + forget_bias + use_peephole * wcf * c), np.tanh(sums["c"])
    c = candidate * i + c * f
    c = np.clip(c, -cell_clip, cell_clip) if cell_clip > 0 else c
    o = sigmoid(sums["o"] + use_peephole * wco * c)
    return i, c, f, o, candidate, np.tanh(c), o * np.tanh(c)


steps, (c, h), others = normal(3, 2, 3), 3 * normal(2, 2, 2), [normal(5, 8), *normal(3, 2), normal(8)]
for options in ({}, {"forget_bias": 0.5, "cell_clip": 0.25, "use_peephole": True}, {"cell_clip": -1.0}):
    example("LSTMBlockCell", [steps[0], c, h, *others], *lstm_step(steps[0], c, h, *others, **options), **options)
for op, options, defaults in (
    ("BlockLSTM", {"use_peephole": True}, {}),
    ("BlockLSTMV2", {"use_peephole": True}, {"order": "ifco", "forget_bias": 0, "cell_clip": 0}),
):
    history = [(None, c, h)]
    for step in steps:
        history.append(lstm_step(step, history[-1][1], history[-1][-1], *others, **options, **defaults))
    example(op, [i64(3), steps, c, h, *others], *np.stack(history[1:], 1), **options)
w_gates, w_candidate, b_gates, b_candidate = normal(5, 4), normal(5, 2), normal(4), normal(2)
reset, update = np.split(sigmoid(np.hstack([steps[0], h]) @ w_gates + b_gates), 2, 1)
candidate = np.tanh(np.hstack([steps[0], h * reset]) @ w_candidate + b_candidate)
example("GRUBlockCell", [steps[0], h, w_gates, w_candidate, b_gates, b_candidate],
        reset, update, candidate, update * h + (1 - update) * candidate)  # fmt: skip
