# Written by tools/fit_polynomials.py: change the fits there.
#
# Each polynomial minimises the largest error that it causes in its function's result (a weighted minimax fit, in
# 200-bit arithmetic). Coefficients are rounded one at a time, lowest power first, and the rest refitted after each.
# Most are evaluated in groups of four terms, since one long Horner chain would leave the vector units waiting.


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


cdef inline real exp_slope(real x) noexcept nogil:
    """P in exp(x) = 1 + x P(x)."""
    cdef real p
    if real is float:
        # On [-0.3467, 0.3467]; relative error 6.4e-08.
        p = 0.008262636
        p = prepend2(x, 0.16668174, 0.041898534, p)
        p = prepend2(x, 0.99999946, 0.49999145, p)
    else:
        # On [-0.3467, 0.3467]; relative error 1.7e-16.
        p = poly2(x, 2.7638192407299578e-06, 2.745448926753251e-07)
        p = prepend4(x, 0.008333333379841209, 0.0013888888390618883, 0.00019841176078636225, 2.480202165540741e-05, p)
        p = prepend4(x, 1.000000000000004, 0.49999999999997, 0.16666666666577276, 0.04166666666884586, p)
    return p


cdef inline real coth_tail(real x) noexcept nogil:
    """P in r coth(r) = 1 + r**2 P(r**2)."""
    cdef real p
    if real is float:
        # On [0, 0.0301]; relative error 2.2e-09.
        p = poly2(x, 0.3333325, -0.022133702)
    else:
        # On [0, 0.0301]; relative error 8.7e-19.
        p = 2.1186952083840288e-05
        p = prepend4(x, 0.33333333333333204, -0.02222222222160962, 0.0021164020224735632, -0.0002116339292083878, p)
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


cdef inline real wide_sin_tail(real x) noexcept nogil:
    """P in sin(r) = r + r**3 P(r**2), lifted by 0.9 ULP at pi / 2."""
    cdef real p
    if real is float:
        # On [0, 2.78]; relative error 1.1e-08.
        p = poly2(x, -0.00019801134, 2.5870863e-06)
        p = prepend2(x, -0.16666655, 0.0083329575, p)
    else:
        # On [0, 2.48]; relative error 3.1e-19.
        p = poly2(x, -7.643007474318811e-13, 2.7212781383238925e-15)
        p = prepend2(x, -2.5052106898177672e-08, 1.6058940611888978e-10, p)
        p = prepend2(x, -0.0001984126984121232, 2.7557319211520418e-06, p)
        p = prepend2(x, -0.16666666666666666, 0.008333333333333217, p)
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


cdef inline real tan_tail(real x) noexcept nogil:
    """P in tan(r) = r + r**3 P(r**2)."""
    cdef real p
    if real is float:
        # On [0, 0.69]; relative error 4.2e-09.
        p = poly3(x, 0.0121356845, -0.0014926157, 0.0051260293)
        p = prepend4(x, 0.3333338, 0.13331693, 0.0541654, 0.020759631, p)
    else:
        # On [0, 0.62]; relative error 1.5e-17.
        p = poly2(x, -4.670211854682285e-05, 2.1295180313273378e-05)
        p = prepend4(x, 0.00022100960562577635, 0.0001392870315038744,
                     -3.0201032670374995e-05, 9.289350693606454e-05, p)
        p = prepend4(x, 0.00886321691669566, 0.0035923087428101014, 0.0014546418502766293, 0.0005955406951190263, p)
        p = prepend4(x, 0.3333333333333266, 0.1333333333343015, 0.05396825391953409, 0.021869489773941403, p)
    return p


cdef inline real sinh_tail(real x) noexcept nogil:
    """P in sinh(a) = a + a**3 P(a**2)."""
    cdef real p
    if real is float:
        # On [0, 1]; relative error 3.2e-10.
        p = poly4(x, 0.16666667, 0.008333311, 0.00019842635, 2.7839258e-06)
    else:
        # On [0, 1]; relative error 2.6e-19.
        p = poly3(x, 2.5052130676488194e-08, 1.6056687032511508e-10, 7.775693039654355e-13)
        p = prepend4(x, 0.16666666666666669, 0.008333333333332915, 0.00019841269841589253, 2.7557319108480516e-06, p)
    return p


cdef inline real erfc_excess(real x) noexcept nogil:
    """P in (1 + 2 a) exp(a**2) erfc(a) = 1 + u P(2 u - 1), where u = a / (a + 3)."""
    cdef real p
    if real is float:
        # On [-1, 0.55]; relative error 9.5e-09.
        p = poly2(x, -0.0009344221, -0.0004614462)
        p = prepend4(x, 0.1843162, -0.04769381, 4.420345e-05, 0.0049692434, p)
        p = prepend4(x, 0.50601614, -0.77725834, 0.6821322, -0.4228423, p)
    else:
        # On [-1, 0.81]; relative error 2.7e-17.
        p = poly2(x, -8.053676410368633e-09, -8.017335359278837e-09)
        p = prepend4(x, -8.358610956994734e-07, -3.6975144909625026e-07,
                     1.0751926049107625e-07, 7.310772134762307e-08, p)
        p = prepend4(x, -3.334551224723972e-05, -6.846098095924515e-06,
                     5.389447015460922e-06, 1.5350853556046403e-06, p)
        p = prepend4(x, -0.0011423915688222887, -0.00041727241936222783,
                     0.0002069531549333696, 4.3242660366330314e-05, p)
        p = prepend4(x, 0.18429609584562592, -0.047680041153579406, 0.0001390113187964017, 0.004919772248798652, p)
        p = prepend4(x, 0.5060161165394593, -0.7772583287886208, 0.682133740081719, -0.42284342267631364, p)
    return p


cdef inline real ndtr_excess(real x) noexcept nogil:
    """P in 2 (1 + a) exp(a**2 / 2) ndtr(-a) = 1 + u P(2 u - 1), where u = a / (a + 4)."""
    cdef real p
    if real is float:
        # On [-1, 0.57]; relative error 2.3e-09.
        p = poly2(x, 4.9951566e-05, -0.0002838968)
        p = prepend4(x, 0.08783723, -0.016077152, -0.0039464585, 0.002728794, p)
        p = prepend4(x, -0.11178717, -0.2750267, 0.33102494, -0.21662475, p)
    else:
        # On [-1, 0.82]; relative error 4.5e-17.
        p = poly2(x, 1.5925203000533916e-08, 2.1946741201825577e-10)
        p = prepend4(x, 3.081137355057909e-07, -3.0309429981015427e-07,
                     -1.0202676770098352e-07, 3.07354421722307e-08, p)
        p = prepend4(x, -3.5443833592360602e-06, -1.0180447532019035e-05,
                     -2.5048415519864663e-07, 1.8639898562626036e-06, p)
        p = prepend4(x, 6.446348345059987e-07, -0.0003783652505497924,
                     2.6954381320199805e-05, 5.8044140453468085e-05, p)
        p = prepend4(x, 0.08783246831558959, -0.016088078393012656, -0.00392143594566059, 0.00277894349953175, p)
        p = prepend4(x, -0.11178717396062135, -0.27502673534548083, 0.33102527424320455, -0.21662381802912345, p)
    return p


cdef inline real asin_tail(real x) noexcept nogil:
    """P in asin(s) = s + s**3 P(s**2)."""
    cdef real p
    if real is float:
        # On [0, 0.25]; relative error 5.0e-09.
        p = 0.04221181
        p = prepend2(x, 0.04547604, 0.02415209, p)
        p = prepend2(x, 0.16666754, 0.07495252, p)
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
