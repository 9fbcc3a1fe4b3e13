# Elementary functions for the generated element loops, as `NAME_f32` and `NAME_f64` (see entry_points.pxi.tp).
#
# Each is straight-line code whose conditionals only choose between values, so that the C compiler can vectorise the
# calling loop. There are no tables, since gathers cost more than the polynomial terms they would save. The including
# module must set `cdivision`, and the compiler must neither reassociate nor contract. Errors: docs/accuracy.md.

include "primitives.pxi"
include "polynomials.pxi"
include "exponentials.pxi"
include "logarithms.pxi"
include "trigonometry.pxi"
include "hyperbolic.pxi"
include "powers.pxi"
include "remainders.pxi"
include "entry_points.pxi"
