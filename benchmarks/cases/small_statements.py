"""Statements of one small op each, as source text, so that a loop over one has no call around it.

`a` and `b` are short vectors, `m` is a matrix of 16 by 16 or less, `picks` holds a few positions, and `s` and `t` are
NumPy scalars. Repeating a statement keeps every value finite and normal.
"""

STATEMENTS = {
    "read": "r = a[3]",
    "write": "a[3] = 0.5",
    "read_2d": "r = m[1, 2]",
    "write_2d": "m[1, 2] = 0.5",
    "iterate": "for r in a: pass",
    "slice": "r = a[1:-1]",
    "row": "r = m[1]",
    "write_slice": "a[1:] = b[:-1]",
    "add": "r = a + b",
    "formula": "r = a * b + a",
    "times_float": "r = a * 2.0",
    "times_scalar": "r = s * a",
    "in_place": "a += b",
    "in_place_slice": "a[1:] += b[:-1]",
    "unary_ufunc": "r = np.sqrt(a)",
    "binary_ufunc": "r = np.maximum(a, b)",
    "sum_method": "r = a.sum()",
    "max_function": "r = np.max(a)",
    "dot": "r = np.dot(a, b)",
    "matmul": "r = a @ b",
    "outer": "r = np.outer(a[:8], b)",
    "where": "r = np.where(a > 0.5, a, 0.0)",
    "copy": "r = a.copy()",
    "gather": "r = a[picks]",
    "concatenate": "r = np.concatenate([a, b])",
    "scalar_arithmetic": "r = s * t + 1.0",
}

# An operator on NDArrays, and the op object that does the same. Each family has at least one.
OP_OBJECTS = {
    "Negative": ("r = -a", "ops.Negative(a)"),
    "Tanh": ("r = np.tanh(a)", "ops.Tanh(a)"),
    "RectifiedLinear": ("r = np.maximum(a, 0)", "ops.RectifiedLinear(a)"),
    "ClipByValue": ("r = np.clip(a, 0.25, 0.75)", "ops.ClipByValue(a, min=0.25, max=0.75)"),
    "SoftMax": ("r = (e := np.exp(a - a.max())) / e.sum()", "ops.SoftMax(a)"),
    "AddOp": ("r = a + b", "ops.AddOp(a, b)"),
    "AddOp_in_place": ("a += b", "ops.AddOp(a, b, z=a)"),
    "CopyOp": ("r = a.copy()", "ops.CopyOp(a)"),
    "ScalarMultiplication": ("r = a * 2.0", "ops.ScalarMultiplication(a, scalar=2.0)"),
    "BroadcastAddOp": ("r = m + row", "ops.BroadcastAddOp(m, row, dimensions=[1])"),
    "Sum": ("r = a.sum()", "ops.Sum(a)"),
    "Sum_of_columns": ("r = m.sum(0)", "ops.Sum(m, dimensions=[0])"),
    "Dot": ("r = a @ b", "ops.Dot(a, b)"),
    "IMax": ("r = a.argmax()", "ops.IMax(a)"),
    "Add": ("r = a + b", "ops.Add(a, b)"),
    "Permute": ("r = m.T.copy()", "ops.Permute(m, [1, 0])"),
    "Concat": ("r = np.concatenate([a, b])", "ops.Concat(a, b)"),
    "MatMul": ("r = m @ m", "ops.MatMul(m, m)"),
    "PostulateMetaOp": (
        "r = (a * 2.0).sum()",
        "ops.PostulateMetaOp(first := ops.ScalarMultiplication(a, scalar=2.0), ops.Sum(first.z))",
    ),
    "InvertedPredicateMetaOp": (
        "r = np.tanh(a + b)",
        "ops.InvertedPredicateMetaOp(first := ops.AddOp(a, b), ops.Tanh(first.z))",
    ),
}

# An operator on NDArrays, and the INDArray method that does the same.
METHODS = {
    "a.add": ("r = a + b", "r = a.add(b)"),
    "a.addi": ("a += b", "a.addi(b)"),
    "a.muli": ("a *= -1", "a.muli(-1)"),
    "a.rsub": ("r = 2.0 - a", "r = a.rsub(2.0)"),
    "a.neg": ("r = -a", "r = a.neg()"),
    "a.gt": ("r = (a > b).astype(a.dtype)", "r = a.gt(b)"),
    "a.sum_number": ("r = a.sum().item()", "r = a.sum_number()"),
    "a.mmul": ("r = a @ b", "r = a.mmul(b)"),
    "a.get_double": ("r = float(a[3])", "r = a.get_double(3)"),
    "m.put_scalar": ("m[1, 2] = 1.5", "m.put_scalar(1, 2, 1.5)"),
    "m.get_row": ("r = m[1]", "r = m.get_row(1)"),
    "m.add_row_vector": ("r = m + row", "r = m.add_row_vector(row)"),
    "m.arg_max": ("r = m.argmax(1)", "r = m.arg_max(1)"),
}
