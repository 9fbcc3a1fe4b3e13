"""The scalar family: pairwise formulas whose second operand is one number, s."""

from .._core.elementwise import ScalarOp
from .arithmetic import AddOp, DivOp, MulOp, OldMax, OldMin, RDivOp, RSubOp, SafeDivide, Set, SquaredSubtract, SubOp
from .logic import EqualTo, GreaterThan, GreaterThanOrEqual, LessThan, LessThanOrEqual, NotEqualTo
from .remainders import FloorDivOp, FloorModOp, FModOp, RemainderOp, ReverseMod, TruncateDiv


class ScalarAdd(ScalarOp, num=0, name="add_scalar"):
    """x + s."""

    formula = AddOp


class ScalarSubtraction(ScalarOp, num=1, name="sub_scalar"):
    """x - s."""

    formula = SubOp


class ScalarMultiplication(ScalarOp, num=2, name="mul_scalar"):
    """x * s."""

    formula = MulOp


class ScalarDivision(ScalarOp, num=3, name="div_scalar"):
    """x / s."""

    formula = DivOp


class ScalarReverseDivision(ScalarOp, num=4, name="rdiv_scalar"):
    """s / x."""

    formula = RDivOp


class ScalarReverseSubtraction(ScalarOp, num=5, name="rsub_scalar"):
    """s - x."""

    formula = RSubOp


class ScalarMax(ScalarOp, num=6, name="max_scalar"):
    """The larger of x and s."""

    formula = OldMax


class ScalarLessThan(ScalarOp, num=7, name="lessthan_scalar"):
    """1 where x < s, else 0."""

    formula = LessThan


class ScalarGreaterThan(ScalarOp, num=8, name="greaterthan_scalar"):
    """1 where x > s, else 0."""

    formula = GreaterThan


class ScalarEquals(ScalarOp, num=9, name="equals_scalar"):
    """1 where x equals s exactly, else 0."""

    formula = EqualTo


class ScalarLessThanOrEqual(ScalarOp, num=10, name="lessthanorequal_scalar"):
    """1 where x <= s, else 0."""

    formula = LessThanOrEqual


class ScalarNotEquals(ScalarOp, num=11, name="notequals_scalar"):
    """1 where x differs from s, else 0."""

    formula = NotEqualTo


class ScalarMin(ScalarOp, num=12, name="scalar_min"):
    """The smaller of x and s."""

    formula = OldMin


class ScalarSet(ScalarOp, num=13, name="set_scalar"):
    """s for every element."""

    formula = Set


class ScalarMod(ScalarOp, num=14, name="mod_scalar"):
    """Python's x % s."""

    formula = FloorModOp


class ScalarReverseMod(ScalarOp, num=15, name="reverse_mod_scalar"):
    """Python's s % x."""

    formula = ReverseMod


class ScalarGreaterThanOrEqual(ScalarOp, num=16, name="greaterthanorequal_scalar"):
    """1 where x >= s, else 0."""

    formula = GreaterThanOrEqual


class ScalarRemainder(ScalarOp, num=17, name="remainder_scalar"):
    """IEEE 754's remainder of x by s."""

    formula = RemainderOp


class ScalarFMod(ScalarOp, num=18, name="fmod_scalar"):
    """C's fmod of x by s."""

    formula = FModOp


class ScalarTruncateDiv(ScalarOp, num=19, name="truncate_div_scalar"):
    """x / s rounded toward zero."""

    formula = TruncateDiv


class ScalarFloorDiv(ScalarOp, num=20, name="floor_div_scalar"):
    """floor(x / s)."""

    formula = FloorDivOp


class ScalarFloorMod(ScalarOp, num=21, name="floor_mod_scalar"):
    """Python's x % s."""

    formula = FloorModOp


class ScalarSquaredSubtract(ScalarOp, num=22, name="squared_subtract_scalar"):
    """(x - s) squared."""

    formula = SquaredSubtract


class ScalarSafeDivide(ScalarOp, num=23, name="safe_divide_scalar"):
    """0 if s is 0, else x / s."""

    formula = SafeDivide
