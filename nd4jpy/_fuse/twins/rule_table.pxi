# Part of hooks.pyx: what is known of particular callees and types. rules.py and adapters.py fill it in.

cpdef enum Way:
    FOREIGN             # everything is completed first; the detail says why
    BLIND               # it looks only into the arguments that `reads` names; with a detail, at shapes and scalars too
    CONSUMES            # as BLIND, but it runs through its iterable arguments
    ITERATES            # as BLIND, but it makes an iterator of them
    VIEWS               # as BLIND, but it gives views of the ndarrays that `reads` leaves out
    RESHAPES            # VIEWS if the array is contiguous
    NUMPYS              # Python code of NumPy's that needs only its arguments, as its compiled code does
    CONVERTS            # the detail binds its arguments
    CREATES             # the detail names how to tell the result's size
    OPERATES            # the detail is an operator's symbol
    OPERATES_ON_ARRAY   # one of ndarray's own operators: (symbol, whether it is reflected)
    SPECIAL             # the detail names a function in builtins.pxi
    REDIRECTS           # the detail gives (callee, *args) for the same call, or None: then compiled code is BLIND
    SHORTCUT            # as with no rule, but the detail is the direct path's form of it


@cython.final
cdef class Rule:
    cdef Way way
    cdef object detail
    cdef long long reads    # a bit for each position whose value it reads, counting `self`; if negative, keywords too
    cdef bint stores        # it keeps its arguments in its first one
    cdef object callee      # or a weak reference to it, so that no other object takes its identity


cdef enum:
    RULES_SEEN = 256

cdef struct RuleSeen:   # a recent answer of `rules`, which saves making an int for the key
    size_t key
    PyObject* rule

cdef dict rules = {}
cdef RuleSeen rules_seen[<int>RULES_SEEN]
cdef set blind_types = set()    # compiled types whose attributes and operators touch no array's contents
cdef tuple wrappers = ()        # classes whose __array_ufunc__, __array_function__ and __array__ are followed
cdef dict modules = sys.modules
cdef object adapt = None
import_rules = None     # the rules are built on this module, so the package hands over the way to them
cdef Py_ssize_t modules_seen = 0


def set_rule(callee, Way way, detail=None, *, long long reads=0, bint stores=False):
    """Says how a call of `callee` is made in followed code."""
    cdef Rule rule = Rule.__new__(Rule)
    rule.way, rule.detail, rule.reads, rule.stores, rule.callee = way, detail, reads, stores, callee
    if way == SPECIAL:
        rule.detail = specials[detail]
    elif way == CONVERTS:
        rule.detail = converters[detail]
    if PyFunction_Check(callee):
        record_of(callee.__code__).has_rule = True
    forget_rules_seen()
    rules[identity_of(callee)] = rule


def declare_shortcuts(ufuncs):
    """Gives a rule to each callee that the direct path knows, and to those of the ufuncs that it can run."""
    for callee, shortcut in {**{ufunc: ufunc_for(ufunc) for ufunc in ufuncs}, **shortcuts}.items():
        if shortcut is not None:
            set_rule(callee, SHORTCUT, shortcut)


def drop_rule(key, reference):
    forget_rules_seen()
    del rules[key]


def declare_blind(callee):
    """Says that a callee never reads or writes the contents of an array that has axes.

    For a Python function that must hold for all that it calls too, and for arrays and NumPy scalars of any kind.
    """
    if PyFunction_Check(callee):
        record_of(callee.__code__).blind = True
    else:
        set_rule(callee, BLIND, True)


def declare_blind_type(cls):
    """Says the same of the attributes, operators and iteration of a compiled type."""
    blind_types.add(cls)
    blindness.clear()


def declare_wrapper(cls):
    """Says that NumPy hands calls on this class's instances to the Python methods that its protocols name."""
    global wrappers
    wrappers += (cls,)


def leave_unfollowed(callee):
    load_rules()
    set_rule(callee, FOREIGN, "it is marked by nd.unfused")
    key = identity_of(callee)
    if type(callee).__weakrefoffset__ and key == id(callee):
        (<Rule>rules[key]).callee = weakref.ref(callee, partial(drop_rule, key))


cdef inline Rule rule_of(callee):
    cdef size_t key = identity_of(callee)
    cdef RuleSeen* seen = &rules_seen[(key >> 4 ^ key >> 12) % RULES_SEEN]
    if seen.key != key:
        rule = rules.get(key)
        seen[0] = RuleSeen(key, <PyObject*>rule)
    return <Rule>seen.rule


cdef void forget_rules_seen() noexcept:
    memset(rules_seen, 0, sizeof(rules_seen))


cdef int load_rules() except -1:
    """On first use, to keep `import nd4jpy` quick; and again when there are new modules that may have adapters."""
    global adapt, modules_seen
    if len(modules) == modules_seen:
        return 0
    cdef Follower follower = current_follower()
    follower.in_blind += 1
    try:
        if adapt is None:
            adapt = import_rules()
        seen = len(modules)
        adapt()
        modules_seen = seen
    finally:
        follower.in_blind -= 1
    return 0
