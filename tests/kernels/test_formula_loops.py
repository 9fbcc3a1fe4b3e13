"""Every generated loop against the reference of the op that declares it, at every SIMD level."""

import numpy as np
import pytest
from loops import DECLARED, LETTERS, Formula, call, call_into, kernels, run_loop
from samples import assert_identical, operands, random_values

from nd4jpy import _kernels, ops
from nd4jpy._executioner.descriptor import opcodes

LEVELS = _kernels.available_levels()
KEYS = [(op.family, op.op_num) for op in DECLARED]
FORMULAS = pytest.mark.parametrize("key", KEYS, ids=[f"{op.family}-{op.op_name}" for op in DECLARED])
UFUNCS = [name for name, row in opcodes.by_ufunc.items() if row.signatures and "." not in name]

pytestmark = pytest.mark.parametrize("level", LEVELS)


@pytest.mark.parametrize("name", UFUNCS)
def test_loops_that_stand_for_a_ufunc_match_it_on_awkward_values(level, name):
    formula = Formula(level, name)
    for dtype in formula.loops:
        inputs = operands(dtype, formula.arity)
        if name == "power" and "int" in dtype:
            inputs = [array[inputs[1] >= 0] for array in inputs]
        if name in ("fmax", "fmin") and "float" in dtype:  # NumPy's choice between zeros varies along an array
            inputs = [array[(inputs[0] != 0) | (inputs[1] != 0)] for array in inputs]
        actual = run_loop(level, name, dtype, *inputs)
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(*inputs)
        if formula.row.cost > 3 and "float" in dtype:
            info = np.finfo(dtype)
            np.testing.assert_allclose(actual, expected, rtol=8 * info.eps, atol=4 * info.smallest_subnormal)
        else:
            assert_identical(actual, expected, *inputs)


@FORMULAS
def test_loops_match_their_declared_reference(level, key):
    op, formula = ops.by_num(*key), Formula(level, key)
    reference = op.ufunc or op.reference
    rng = np.random.default_rng(1)
    for dtype in formula.loops:
        plain = np.array([0, 1, 2, 3] if dtype[0] in "ub" else [-3, -1, -0.5, 0, 0.5, 1, 2, 2.5]).astype(dtype)
        inputs = [np.concatenate([rng.choice(plain, 200), random_values(dtype, rng)]) for _ in range(formula.arity)]
        if "float" in dtype:
            inputs = [np.fmod(array, 8) for array in inputs]
        elif reference is np.power:
            inputs[1] &= 63
        actual = run_loop(level, key, dtype, *inputs)
        with np.errstate(all="ignore"):
            expected = np.asarray(reference(*(a.astype(np.float64) if "float" in dtype else a for a in inputs)))
            expected = expected.astype(actual.dtype)
        if actual.dtype.kind == "f":
            tolerance = 64 * np.finfo(dtype).eps
            np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=dtype)
        else:
            assert_identical(actual, expected, *inputs)


@FORMULAS
def test_position_and_working_in_place_do_not_change_a_result(level, key):
    formula = Formula(level, key)
    rng = np.random.default_rng(2)
    for dtype, address in formula.loops.items():
        inputs = [random_values(dtype, rng, 600) for _ in range(formula.arity)]
        whole = run_loop(level, key, dtype, *inputs)
        for piece in (slice(0, 0), slice(5, 6), slice(1, 16), slice(3, 132)):
            assert_identical(call(address, whole.dtype, *(array[piece] for array in inputs)), whole[piece])
        for overwritten in range(formula.arity if whole.dtype == dtype else 0):
            copies = [array.copy() for array in inputs]
            call_into(address, *copies, copies[overwritten])
            assert_identical(copies[overwritten], whole, *inputs)


def test_a_formula_has_a_loop_for_each_signature_of_its_row(level):
    for op in DECLARED:
        row = opcodes.numbered[op.family, op.op_num]
        found = {"".join(LETTERS[name] for name in key) for key in kernels(level, row)}
        assert found == {signature.replace("->", "") for signature in row.signatures if signature[0] != "e"}
        assert Formula(level, (op.family, op.op_num)).predicate == op.predicate or set("".join(found)) == {"?"}


def test_any_nonzero_byte_is_true(level):
    raw = np.random.default_rng(3).choice(np.array([0, 0, 1, 2, 128, 255], np.uint8), (6, 300))
    for formula in (Formula(level, key) for key in KEYS):
        if "bool" in formula.loops:
            inputs = raw[: formula.arity]
            expected = call(formula.loops["bool"], np.uint8, *(inputs != 0))
            assert expected.max() <= 1
            assert_identical(call(formula.loops["bool"], np.uint8, *inputs), expected)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_division_through_floating_point_is_exact_next_to_multiples(level, name, dtype):
    rng = np.random.default_rng(4)
    info = np.iinfo(dtype)
    limit = min(info.max, 2**50 - 2) - 1
    y = rng.integers(1, limit, 5000) >> rng.integers(0, min(info.bits, 50), 5000) | 1
    x = (rng.integers(limit // 2, limit, y.size) // y * y + rng.integers(-1, 2, y.size)).clip(0)
    x, y = ((array * rng.choice([-1 if info.min else 1, 1], y.size)).astype(dtype) for array in (x, y))
    assert_identical(run_loop(level, name, dtype, x, y), getattr(np, name)(x, y), x, y)
