"""Gradients of `scipy.special`."""

import numpy as np
import pytest
from rule_checks import check_rules

import nd4jpy as nd

special = pytest.importorskip("scipy.special")

# Each function's arguments: None is traced.
ARGUMENTS = {
    (None,): """gamma gammaln loggamma rgamma psi erf erfc erfi erfinv erfcinv erfcx ndtr ndtri log_ndtr wofz dawsn
        fresnel i0 i1 i0e i1e j0 j1 y0 y1 k0 k1 k0e k1e airy exp1 expi sici shichi spence ellipk ellipkm1 ellipe
        lambertw wrightomega exprel cosm1 exp10 entr softmax log_softmax logsumexp""",
    (None, None): """beta betaln binom poch owens_t ellipkinc ellipeinc powm1 boxcox boxcox1p inv_boxcox inv_boxcox1p
        huber pseudo_huber kl_div rel_entr xlogy xlog1py""",
    (None, None, None): "voigt_profile",
    (2.5, None): """zeta gammainc gammaincc gammaincinv gammainccinv jv yv iv kv ive kve hankel1 hankel2 hyp0f1 stdtr
        stdtrit chdtr chdtrc pdtr pdtrc""",
    (2, None): "polygamma yn kn expn",
    (0, None): "polygamma jv kn expn pdtr",
    (1.5, 2.5, None): "betainc betaincc betaincinv hyp1f1 fdtr fdtrc",
    (1.5, 0.5, 2.5, None): "hyp2f1",
    (None, 0.0): "boxcox inv_boxcox",
    (None, 0.0, None): "voigt_profile",
}  # fmt: skip


@pytest.mark.parametrize(("name", "given"), [(name, given) for given in ARGUMENTS for name in ARGUMENTS[given].split()])
def test_partial_derivatives(name, given, either_path):
    def function(x):
        return getattr(special, name)(*[x[place] if each is None else each for place, each in enumerate(given)])

    check_rules(function, (len(given), 5), 0.05, 0.95)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("name", ["wofz", "erf", "erfc", "dawsn", "exp1", "lambertw", "airy", "fresnel", "sici"])
def test_complex_arguments(name):
    check_rules(lambda x: getattr(special, name)(x[0] + 1j * x[1]), (2, 3), 0.2, 1)


def test_several_arguments_in_the_queue(engine):
    check_rules(lambda x: [special.voigt_profile(*x), special.boxcox(x[0], x[1]), special.jv(2, x)], (3, 4), 0.1, 1)


def test_where_a_formula_would_divide_by_zero():
    def function(x):
        elliptic = special.ellipk(x), special.ellipe(x), special.ellipkinc(0.9, x), special.ellipeinc(0.9, x)
        return *elliptic, special.ellipkm1(1 + x), special.spence(1 + x), special.exprel(x), special.rgamma(x - 1)

    check_rules(function, 1, 0, 0)


def test_an_argument_with_no_rule_is_named():
    with pytest.raises(nd.LostGradientError, match="jv, in its argument number 1"):
        nd.grad(lambda a: special.jv(a, 2.0))(1.5)


def test_logsumexp_with_weights_and_signs(either_path):
    def function(x):
        return [
            special.logsumexp(x[0], 1, abs(x[1]), keepdims=True), *special.logsumexp(x[0], 0, x[1], return_sign=True),
            special.logsumexp(x[0] + [0, 0, 0, 900], b=[1, 2, 3, 0]), special.logsumexp(x, (0, 2)),
            special.softmax(x, 1), special.log_softmax(x, (0, 1)), special.logsumexp(x[0, 0], -1, abs(x[1])),
        ]  # fmt: skip

    check_rules(function, (2, 3, 4))


@pytest.mark.parametrize("weights", [None, [1.0, 1.0]])
def test_logsumexp_of_impossible_states(weights, either_path):
    x = np.array([[-np.inf, -np.inf], [0.0, -np.inf]])
    gradient = nd.grad(lambda x: special.logsumexp(special.logsumexp(x, 1, weights)))(x)
    np.testing.assert_array_equal(gradient, [[0, 0], [1, 0]])
