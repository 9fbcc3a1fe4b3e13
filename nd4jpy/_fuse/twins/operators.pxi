# Part of hooks.pyx: arithmetic, comparisons and truth.

cdef enum Arithmetic:   # the operators that hooks apply to numbers themselves
    NO_ARITHMETIC, PLUS, MINUS, TIMES, OVER, LESS, AT_MOST, EQUAL, UNEQUAL, MORE, AT_LEAST, NEGATED, ABSOLUTE

cdef list arithmetic_symbols = [None, "+", "-", "*", "/", "<", "<=", "==", "!=", ">", ">=", "neg", "abs"]


@cython.final
cdef class Operator:
    cdef str symbol
    cdef object python          # the function in `operator`
    cdef object ufunc
    cdef str method, reflected  # the special methods
    cdef Operator plain         # for an augmented assignment, the operator itself; else None
    cdef bint compares
    cdef Shortcut shortcut
    cdef Arithmetic arithmetic


cdef dict operators = {}
cdef object matmul = np.matmul, power = np.power


cdef Operator define_operator(str symbol, str name, ufunc, str reflected=None):
    cdef Operator defined = operators.setdefault(symbol, Operator.__new__(Operator))
    defined.symbol, defined.method, defined.ufunc = symbol, f"__{name}__", ufunc
    defined.python, defined.reflected = getattr(operator, defined.method), f"__{reflected or 'r' + name}__"
    defined.compares = reflected is not None
    defined.shortcut = small_product if ufunc is matmul else ufunc_for(ufunc)
    symbol = symbol if defined.compares else symbol.removesuffix("=")
    defined.arithmetic = <Arithmetic><int>(arithmetic_symbols.index(symbol) if symbol in arithmetic_symbols else 0)
    return defined


for _symbol, _name, _ufunc in [
        ("+", "add", np.add), ("-", "sub", np.subtract), ("*", "mul", np.multiply), ("/", "truediv", np.divide),
        ("//", "floordiv", np.floor_divide), ("%", "mod", np.remainder), ("**", "pow", np.power),
        ("@", "matmul", np.matmul), ("&", "and", np.bitwise_and), ("|", "or", np.bitwise_or),
        ("^", "xor", np.bitwise_xor), ("<<", "lshift", np.left_shift), (">>", "rshift", np.right_shift)]:
    define_operator(f"{_symbol}=", f"i{_name}", _ufunc).plain = define_operator(_symbol, _name, _ufunc)
for _symbol, _name, _ufunc, _reflected in [
        ("<", "lt", np.less, "gt"), ("<=", "le", np.less_equal, "ge"), ("==", "eq", np.equal, "eq"),
        ("!=", "ne", np.not_equal, "ne"), (">", "gt", np.greater, "lt"), (">=", "ge", np.greater_equal, "le")]:
    define_operator(_symbol, _name, _ufunc, _reflected)
for _name, _ufunc in [("neg", np.negative), ("pos", np.positive), ("abs", np.absolute), ("invert", np.invert)]:
    define_operator(_name, _name, _ufunc)


def operator_table():
    """Each operator's symbol, special method and reflected method."""
    return [(symbol, (<Operator>each).method, (<Operator>each).reflected) for symbol, each in operators.items()]


cdef inline bint is_numeric(value) except -1:
    return is_python_number(value) or is_plain_array(value) or is_numpy_scalar(value)


cdef inline bint is_sequence(value) noexcept:
    return type(value) is list or type(value) is tuple


cdef object binary(Operator op, left, right):
    if is_python_number(left) and is_python_number(right):
        return op.python(left, right)
    cdef Tracing tracing = current_tracing()
    if tracing is not None:
        result = tracing.operate(op.ufunc, op.python, op.plain is not None, (left, right))
        if result is not declined:
            return result
    if type(left) is complex and is_instance(right, float):  # which takes a float64 for a float
        await_value(waiting_follower(), right)
        return op.python(left, right)
    if (is_numeric(left) and is_numeric(right) or is_plain_array(left) and is_sequence(right)
            or is_sequence(left) and is_plain_array(right) and op.plain is None):
        return numpy_operator(current_follower(), op, (left, right))
    if is_engines(left) or is_engines(right):
        return call_engine(current_follower(), op.python, (left, right), None)
    if has_followed_operators(left) and has_followed_operators(right):
        return follow_binary(op, left, right)
    cdef Follower follower = waiting_follower()
    if follower is not None and op.symbol in ("+", "+=") and is_sequence(left) and is_sequence(right):
        publish(right)
    elif follower is not None and not (op.symbol == "*" and is_sequence(left) and type(right) is int):
        await_value(follower, left, op.plain is not None)
        await_value(follower, right)
        if cnp.PyArray_Check(left) or cnp.PyArray_Check(right):  # NumPy looks for its protocols on the other one
            follower.complete(NEEDED_BY_NUMPY)
    return op.python(left, right)


cdef object unary(Operator op, value):
    if is_python_number(value):
        return op.python(value)
    cdef Follower follower = current_follower()
    if follower.tracing is not None:
        result = follower.tracing.operate(op.ufunc, op.python, False, (value,))
        if result is not declined:
            return result
    if is_numeric(value):
        return numpy_operator(follower, op, (value,))
    if is_engines(value):
        return call_engine(follower, op.python, (value,), None)
    method = type_attribute(type(value), op.method)
    if PyFunction_Check(method) or cnp.PyArray_Check(value) and type(method) is WrapperDescriptorType:
        return call_operator_method(follower, method, (value,))
    await_value(follower, value)
    return op.python(value)


cdef object numpy_operator(Follower follower, Operator op, tuple operands):
    """An operator on plain arrays and numbers."""
    cdef Survey survey = survey_of(follower, operands, None)
    cdef bint in_place = op.plain is not None and is_plain_array(operands[0])
    if survey.product >= tune.small_size > survey.largest >= 0 and op.ufunc is not matmul:
        survey.largest = broadcast_size(operands)
    if in_place and follower.is_awaited(<cnp.ndarray>operands[0], True):
        survey.met |= AWAITED
    why = obstacle_in(&survey)
    if is_worth_queueing(&survey) and not (op.ufunc is matmul and is_for_blas(&survey, operands)):
        result = queue_form(follower, operator_form, op, operands, None, survey.largest)
        if result is not declined:
            return result
        why = core.last_refusal()
    if survey.met & ENGINES:
        return call_engine(follower, op.python, operands, None)
    if op.ufunc is not matmul:
        note_lost_reuse(survey.largest)
    return run_in_numpy(follower, op.python, operands, None, &survey, why, in_place)


cdef object operator_form(detail, tuple operands, dict kwargs):
    cdef Operator op = <Operator>detail
    first = operands[0]
    out = first if op.plain is not None and (is_plain_array(first) or isinstance(first, Array)
                                             and not (<Array>first)._scalar) else None
    if op.ufunc is matmul:
        return decline(NO_FORM) if out is not None else matrices.matmul(*operands)
    if op.ufunc is power and is_plain_array(first):  # it is empty
        return decline(None)
    if op.ufunc is power and isinstance(first, Array):
        result = special_power(<Array>first, operands[1], <Array>out)
        if result is not declined:
            return result
    return call_ufunc(op.ufunc, operands, out)


# ---- other classes' operators

cdef inline bint has_followed_operators(value) except -1:
    """Whether its operators are methods that Python would simply try in turn."""
    return (is_numeric(value) or cnp.PyArray_Check(value)
            or is_python_class(type(value), example_class, generic_class) and not is_inert(value))


cdef object follow_binary(Operator op, left, right):
    """Python's own protocol, with each method followed."""
    cdef Follower follower = current_follower()
    cdef Operator plain = op.plain or op
    cdef list attempts = [(type_attribute(type(left), plain.method), left, right)]
    if op.compares or type(left) is not type(right):
        reflected = type_attribute(type(right), plain.reflected)
        first = type(left) is not type(right) and is_instance(right, type(left)) and (
            op.compares or reflected is not type_attribute(type(left), plain.reflected))
        attempts.insert(0 if first else 1, (reflected, right, left))
    if op.plain is not None:
        attempts.insert(0, (type_attribute(type(left), op.method), left, right))
    if is_disabled(left, op.method) or is_disabled(left, plain.method) or is_disabled(right, plain.reflected):
        return run_foreign(follower, op.python, (left, right), None)
    for method, _, _ in attempts:
        if not (method is None or PyFunction_Check(method) or type(method) is WrapperDescriptorType):
            return run_foreign(follower, op.python, (left, right), None)
    if not any([PyFunction_Check(attempt[0]) for attempt in attempts]) and not (is_wrapper(left) or is_wrapper(right)):
        if is_numeric(left) or is_numeric(right) or cnp.PyArray_Check(left) or cnp.PyArray_Check(right):
            return run_foreign(follower, op.python, (left, right), None)
        return op.python(left, right)
    for method, receiver, other in attempts:
        if method is not None:
            result = call_operator_method(follower, method, (receiver, other))
            if result is not NotImplemented:
                return result
    if op.symbol in ("==", "!="):
        return (left is right) == (op.symbol == "==")
    names = f"{type_name(left)!r} and {type_name(right)!r}"
    if op.compares:
        raise TypeError(f"{op.symbol!r} not supported between instances of {names}")
    raise TypeError(f"unsupported operand type(s) for {'** or pow()' if op.symbol == '**' else op.symbol}: {names}")


cdef inline bint is_disabled(value, str name) noexcept:
    return _PyType_Lookup(Py_TYPE(value), name) == <PyObject*>None


cdef str type_name(value):
    return Py_TYPE(value).tp_name.decode()


cdef object call_operator_method(Follower follower, method, tuple operands):
    receiver = operands[0]
    if PyFunction_Check(method):
        return call_wrapper(follower, method, operands, None) if is_wrapper(receiver) else call(method, operands, None)
    if method.__objclass__ is object or is_python_number(receiver):
        return method(*operands)
    if cnp.PyArray_Check(receiver):
        return call(method, operands, None)
    cdef Rule rule = rule_of(type_attribute(ndarray, method.__name__))  # a NumPy scalar's are those of a 0-d array
    if rule is None:
        return run_foreign(follower, method, operands, None)
    return array_operator(follower, method, rule.detail, operands)


cdef object array_operator(Follower follower, method, tuple detail, tuple args):
    """One of ndarray's own operators, called by name. With a wrapper it is the ufunc, which the wrapper takes over."""
    cdef Operator op = operators[detail[0]]
    cdef tuple operands = args[::-1] if detail[1] else args
    cdef Survey survey = survey_of(follower, operands, None)
    ufunc = op.ufunc
    if len(args) == ufunc.nin and all([is_numeric(value) for value in args]):
        return numpy_operator(follower, op, operands)
    if len(args) == 2 and op.plain is None and not detail[1] and is_disabled(args[1], "__array_ufunc__") \
            and type(args[0]) is not type(args[1]):
        return NotImplemented
    if len(args) == ufunc.nin and survey.met & WRAPPER and op.plain is None and op.symbol not in ("==", "!="):
        if ufunc is power and cnp.PyArray_Check(operands[0]) and not is_wrapper(operands[1]):
            ufunc, operands = power_ufunc(operands[0], operands[1])
        result = NotImplemented if ufunc is None else override_ufunc(follower, ufunc, operands, &survey)
        if result is not NotImplemented:
            return result
    return run_foreign(follower, method, args, None)


cdef tuple power_ufunc(cnp.ndarray base, exponent):
    """NumPy's `**` calls other ufuncs for a few exponents. Where its versions differ on which, there is none."""
    if type(exponent) is int and exponent == 2:
        return np.square, (base,)
    if type(exponent) is float and exponent == 0.5 and base.descr.kind in b"fc":
        return np.sqrt, (base,)
    return (power if is_python_number(exponent) and exponent not in (-1, 0, 0.5, 1, 2) else None), (base, exponent)


# ---- truth and membership

cdef object truth(value):
    """The value itself once it can be tested, or its truth if Python code decides that."""
    if value is True or value is False or value is None or is_sequence(value) or type(value) is dict:
        return value
    if is_engines(value):
        return call_engine(current_follower(), bool, (value,), None)
    method = python_method(value, "__bool__")
    if method is not None:
        result = call(method, (value,), None)
        if type(result) is not bool:
            raise TypeError(f"__bool__ should return bool, returned {type_name(result)}")
        return result
    if _PyType_Lookup(Py_TYPE(value), "__bool__") == NULL:
        return length(value) > 0 if python_method(value, "__len__") is not None else value
    await_value(waiting_follower(), value)
    return value


cdef bint contains(item, container) except -1:
    method = python_method(container, "__contains__")
    if method is not None:
        return bool(truth(call(method, (container, item), None)))
    cdef Follower follower = waiting_follower()
    if ticker.users and cnp.PyArray_Check(container) and cnp.PyArray_SIZE(container) >= tune.small_size:
        report(current_follower(), "`in`", NO_FORM)
    if follower is not None:
        await_value(follower, item)
        if cnp.PyArray_Check(container) and not is_numeric(item):
            follower.complete(NEEDED_BY_NUMPY)
        elif not (isinstance(container, (dict, set, frozenset)) or type(container) is keys_view):
            await_value(follower, container)
    cdef Tracing tracing = current_tracing()
    if tracing is None:
        return item in container
    tracing.in_membership += 1
    try:
        return item in container
    finally:
        tracing.in_membership -= 1


cdef object keys_view = type({}.keys())
