# Written by tools/fit_polynomials.py: change the fits there.
#
# Each polynomial minimises the largest error that it causes in its function's result (a weighted minimax fit, in
# 200-bit arithmetic). Coefficients are rounded one at a time, lowest power first, and the rest refitted after each.
# Groups of four terms are evaluated side by side, since one long Horner chain would leave the vector units waiting.


cdef inline real exp_tail(real x) noexcept nogil:
    """P in exp(x) = 1 + x + x**2 P(x)."""
    cdef real p
    if real is float:
        # On [-0.3467, 0.3467]; relative error 1.4e-08.
        p = 0.001387066
        p = prepend4(x, 0.49999997, 0.16666546, 0.041667435, 0.008366261, p)
    else:
        # On [-0.3467, 0.3467]; relative error 1.9e-17.
        p = poly2(x, 2.762592547481634e-07, 2.5063438200111247e-08)
        p = prepend4(x, 0.0013888888931460294, 0.00019841269767430401, 2.480150552005812e-05, 2.7557371651889635e-06, p)
        p = prepend4(x, 0.5000000000000006, 0.16666666666666646, 0.0416666666665761, 0.008333333333361675, p)
    return p


cdef inline real tanh_tail(real x) noexcept nogil:
    """P in tanh(r) = r + r**3 P(r**2)."""
    cdef real p
    if real is float:
        # On [0, 0.0301]; relative error 1.6e-10.
        p = poly3(x, -0.33333322, 0.1333114, -0.05271453)
    else:
        # On [0, 0.0301]; relative error 4.1e-18.
        p = poly2(x, -0.008857286669390441, 0.0034445610902308628)
        p = prepend4(x, -0.33333333333332477, 0.13333333332778977, -0.053968252773504456, 0.021869370065991944, p)
    return p


cdef inline real erf_exponent(real x) noexcept nogil:
    """P in erfc(x) = exp(-x - x P(x))."""
    cdef real p
    if real is float:
        # On [0, 4]; relative error 3.9e-08.
        p = poly4(x, 0.00022314941, 0.0012381114, -0.0003761531, 4.01001e-05)
        p = prepend4(x, 0.12837921, 0.63661623, 0.10281726, -0.01933231, p)
    else:
        # On [0, 6]; relative error 1.1e-16.
        p = poly3(x, 5.186671558166416e-12, -2.782580426303892e-13, 6.72484777409342e-15)
        p = prepend4(x, 1.203572847933899e-09, -1.5571074111060814e-09,
                     3.8941247273272737e-10, -5.6704004140519504e-11, p)
        p = prepend4(x, -2.583437369681815e-06, 9.54110488092115e-07, -2.257476369069347e-07, 2.924562115735451e-08, p)
        p = prepend4(x, 6.421968534833554e-05, -2.9196976756011884e-05,
                     2.6220436600094123e-06, 3.749513147471341e-06, p)
        p = prepend4(x, -0.0002091954896205237, 0.0016962123924161698,
                     -0.0005901556388949284, 2.5984427748669287e-05, p)
        p = prepend4(x, 0.12837916709551245, 0.6366197723676281, 0.10277260329909937, -0.019128446941232023, p)
    return p


cdef inline real log_tail(real x) noexcept nogil:
    """P in 2 atanh(s) = 2 s + s**3 P(s**2)."""
    cdef real p
    if real is float:
        # On [0, 0.02944]; relative error 8.1e-10.
        p = poly3(x, 0.66666776, 0.3997758, 0.29870927)
    else:
        # On [0, 0.02944]; relative error 1.2e-18.
        p = poly3(x, 0.18183563194183266, 0.153140749087771, 0.14795743007021547)
        p = prepend4(x, 0.6666666666666734, 0.39999999999416525, 0.2857142874207037, 0.22222198599475232, p)
    return p


cdef inline real softplus_tail(real x) noexcept nogil:
    """P in 2 atanh(s) = 2 s + s**3 P(s**2)."""
    cdef real p
    if real is float:
        # On [0, 0.11112]; relative error 4.6e-09.
        p = poly4(x, 0.6666641, 0.4002175, 0.27998212, 0.28029427)
    else:
        # On [0, 0.11112]; relative error 1.3e-18.
        p = poly2(x, 0.0834082181110128, 0.17017408867764613)
        p = prepend4(x, 0.18181744062437502, 0.15386557453140828, 0.13301001321220746, 0.12105896727452956, p)
        p = prepend4(x, 0.6666666666666631, 0.40000000000156255, 0.2857142854794888, 0.2222222396500513, p)
    return p


cdef inline real sin_tail(real x) noexcept nogil:
    """P in sin(r) = r + r**3 P(r**2)."""
    cdef real p
    if real is float:
        # On [0, 0.69]; relative error 5.8e-09.
        p = poly3(x, -0.16666651, 0.00833191, -0.00019481138)
    else:
        # On [0, 0.62]; relative error 3.7e-18.
        p = poly2(x, -2.5050728182416095e-08, 1.5895012673476082e-10)
        p = prepend4(x, -0.1666666666666663, 0.008333333333321796, -0.00019841269829292188, 2.755731350657142e-06, p)
    return p


cdef inline real cos_tail(real x) noexcept nogil:
    """P in cos(r) = 1 + r**2 P(r**2)."""
    cdef real p
    if real is float:
        # On [0, 0.69]; relative error 1.8e-10.
        p = poly4(x, -0.5, 0.041666638, -0.0013886947, 2.4391516e-05)
    else:
        # On [0, 0.62]; relative error 5.1e-20.
        p = poly3(x, -2.7557314191861193e-07, 2.0875700727479322e-09, -1.135844549998543e-11)
        p = prepend4(x, -0.5, 0.041666666666666595, -0.0013888888888873303, 2.4801587288947076e-05, p)
    return p


cdef inline real asin_tail(real x) noexcept nogil:
    """P in asin(s) = s + s**3 P(s**2)."""
    cdef real p
    if real is float:
        # On [0, 0.25]; relative error 5.0e-09.
        p = 0.04221181
        p = prepend4(x, 0.16666754, 0.07495252, 0.04547604, 0.02415209, p)
    else:
        # On [0, 0.25]; relative error 1.5e-17.
        p = poly4(x, 0.006511018397434688, 0.01957347045267959, -0.016293412450992088, 0.03195852643060877)
        p = prepend4(x, 0.022371753570717055, 0.017359770436772472, 0.013884604775172272, 0.012173239632132836, p)
        p = prepend4(x, 0.16666666666665383, 0.07500000000342946, 0.04464285682354488, 0.030381959329067933, p)
    return p


cdef inline real atan_tail(real x) noexcept nogil:
    """P in atan(s) = s + s**3 P(s**2)."""
    cdef real p
    if real is float:
        # On [0, 1]; relative error 1.7e-08.
        p = poly4(x, -0.07551741, 0.04320629, -0.016364576, 0.002919883)
        p = prepend4(x, -0.33333153, 0.19993767, -0.14211003, 0.10665788, p)
    else:
        # On [0, 1]; relative error 2.8e-17.
        p = poly3(x, -0.001164170550544508, 0.00022304504602644703, -2.0260942495847313e-05)
        p = prepend4(x, -0.02582741185534196, 0.016978663223666188, -0.009185037048442472, 0.003856237932572021, p)
        p = prepend4(x, -0.05239236926992203, 0.04673961205074326, -0.040926645107636245, 0.0340682697418153, p)
        p = prepend4(x, -0.09090901238138531, 0.0769221295804141, -0.06665860558003217, 0.05877308781787218, p)
        p = prepend4(x, -0.3333333333333186, 0.19999999999755194, -0.1428571427134249, 0.1111111067893309, p)
    return p


cdef inline double pow_log_tail(double x) noexcept nogil:
    """P in 2 atanh(s) = 2 s + 2/3 s**3 + s**5 P(s**2)."""
    cdef double p
    # On [0, 0.02944]; relative error 1.1e-20.
    p = poly3(x, 0.15386757352882424, 0.13256817215601457, 0.13196333717011738)
    p = prepend4(x, 0.40000000000002256, 0.2857142857009957, 0.22222222519926224, 0.18181784366710563, p)
    return p


cdef inline double short_log2(double x) noexcept nogil:
    """P in 2 atanh(s) / log(2) = s P(s**2)."""
    cdef double p
    # On [0, 0.02944]; relative error 6.9e-10.
    p = poly4(x, 2.885390079778074, 0.9617988543646416, 0.5767137629973632, 0.43175022983940037)
    return p


cdef inline double short_exp2(double x) noexcept nogil:
    """P in 2**x = 1 + x P(x)."""
    cdef double p
    # On [-0.5, 0.5]; relative error 2.0e-09.
    p = poly2(x, 0.0013398873681707399, 0.00015353366759480666)
    p = prepend4(x, 0.6931472028524012, 0.24022647913621145, 0.055503324736818696, 0.009618437344582875, p)
    return p
