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

# An operator on NDArrays, the INDArray method that does the same, and the op object that does.
ND4J_FORMS = {
    "AddOp": ("r = a + b", "r = a.add(b)", "ops.AddOp(a, b)"),
    "AddOp_in_place": ("a += b", "a.addi(b)", "ops.AddOp(a, b, z=a)"),
    "ScalarMultiplication": ("r = a * 2.0", "r = a.mul(2.0)", "ops.ScalarMultiplication(a, scalar=2.0)"),
    "Negative": ("r = -a", "r = a.neg()", "ops.Negative(a)"),
    "Tanh": ("r = np.tanh(a)", "r = nd.tanh(a)", "ops.Tanh(a)"),
    "Sum": ("r = a.sum()", "r = a.sum_number()", "ops.Sum(a)"),
    "Dot": ("r = a @ b", "r = a.mmul(b)", "ops.Dot(a, b)"),
}
