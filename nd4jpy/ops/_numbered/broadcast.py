"""The broadcast family: pairwise formulas that apply y to each slice of x."""

from .._core.elementwise import BroadcastOp
from .arithmetic import (
    AddOp,
    DivOp,
    MulOp,
    OldMax,
    OldMin,
    PairwiseAMax,
    PairwiseAMin,
    RDivOp,
    RSubOp,
    SafeDivide,
    Set,
    SquaredSubtract,
    SubOp,
)
from .logic import EqualTo, GreaterThan, GreaterThanOrEqual, LessThan, LessThanOrEqual, NotEqualTo
from .remainders import FloorDivOp, FloorModOp, ReverseMod, TruncateDiv


class BroadcastAddOp(BroadcastOp, num=0, name="broadcastadd"):
    """x + y."""

    formula = AddOp


class BroadcastSubOp(BroadcastOp, num=1, name="broadcastsub"):
    """x - y."""

    formula = SubOp


class BroadcastMulOp(BroadcastOp, num=2, name="broadcastmul"):
    """x * y."""

    formula = MulOp


class BroadcastDivOp(BroadcastOp, num=3, name="broadcastdiv"):
    """x / y."""

    formula = DivOp


class BroadcastRDivOp(BroadcastOp, num=4, name="broadcastrdiv"):
    """y / x."""

    formula = RDivOp


class BroadcastRSubOp(BroadcastOp, num=5, name="broadcastrsub"):
    """y - x."""

    formula = RSubOp


class BroadcastCopyOp(BroadcastOp, num=6, name="broadcastcopy"):
    """y in every slice."""

    formula = Set


class BroadcastEqualTo(BroadcastOp, num=7, name="broadcast_equalto"):
    """1 where x equals y exactly, else 0."""

    formula = EqualTo


class BroadcastGreaterThan(BroadcastOp, num=8, name="broadcast_greaterthan"):
    """1 where x > y, else 0."""

    formula = GreaterThan


class BroadcastGreaterThanOrEqual(BroadcastOp, num=9, name="broadcast_greaterthanorequal"):
    """1 where x >= y, else 0."""

    formula = GreaterThanOrEqual


class BroadcastLessThan(BroadcastOp, num=10, name="broadcast_lessthan"):
    """1 where x < y, else 0."""

    formula = LessThan


class BroadcastLessThanOrEqual(BroadcastOp, num=11, name="broadcast_lessthanorequal"):
    """1 where x <= y, else 0."""

    formula = LessThanOrEqual


class BroadcastNotEqual(BroadcastOp, num=12, name="broadcast_notequal"):
    """1 where x differs from y, else 0."""

    formula = NotEqualTo


class BroadcastMin(BroadcastOp, num=13, name="broadcast_min"):
    """The smaller of x and y."""

    formula = OldMin


class BroadcastMax(BroadcastOp, num=14, name="broadcast_max"):
    """The larger of x and y."""

    formula = OldMax


class BroadcastAMin(BroadcastOp, num=15, name="broadcast_amin"):
    """x if |x| < |y|, else y."""

    formula = PairwiseAMin


class BroadcastAMax(BroadcastOp, num=16, name="broadcast_amax"):
    """x if |x| > |y|, else y."""

    formula = PairwiseAMax


class BroadcastSquaredSubtract(BroadcastOp, num=17, name="broadcast_squared_subtract"):
    """(x - y) squared."""

    formula = SquaredSubtract


class BroadcastFloorMod(BroadcastOp, num=18, name="broadcast_floor_mod"):
    """Python's x % y."""

    formula = FloorModOp


class BroadcastFloorDiv(BroadcastOp, num=19, name="broadcast_floor_div"):
    """floor(x / y)."""

    formula = FloorDivOp


class BroadcastReverseMod(BroadcastOp, num=20, name="broadcast_reverse_mod"):
    """Python's y % x."""

    formula = ReverseMod


class BroadcastSafeDivide(BroadcastOp, num=21, name="broadcast_safe_divide"):
    """0 where y is 0, else x / y."""

    formula = SafeDivide


class BroadcastMod(BroadcastOp, num=22, name="broadcast_mod"):
    """Python's x % y."""

    formula = FloorModOp


class BroadcastTruncateDiv(BroadcastOp, num=23, name="broadcast_truncate_div"):
    """x / y rounded toward zero."""

    formula = TruncateDiv
