"""Puts hooks into a function's bytecode.

A hook is a constant that the twin calls with an instruction's operands. It either does the instruction's work, or
hands one operand back once it is safe for the instruction to use. Each loop also gets a copy without hooks, to which
it changes over when it keeps meeting no large array. The frame keeps its variables, name, file and lines.
"""
cimport cython

import opcode
import sys

from nd4jpy._fuse.twins.bytecode cimport Handler, Instruction, assemble, disassemble, instruction
from nd4jpy._fuse.twins.interpreter cimport CO_GENERATOR
from nd4jpy._fuse.twins.records cimport record_of

cdef int minor = sys.version_info.minor

cdef enum:
    IMPORT_STAR = 2         # arguments of CALL_INTRINSIC_1; the one below this prints at a prompt
    STOP_ITERATION_ERROR = 3
    UNARY_POSITIVE = 5
    EXTRA_STACK = 4
    LONGEST_LOOP = 1000     # instructions that are worth a second copy
    MOST_INDICES = 4        # that a hook takes without their tuple
    LONG_TURN = 100         # instructions beside which one hook costs little

# These run no code but Python's own, which the tripwire sees, and look into no array or number.
cdef frozenset INERT = frozenset("""
    BUILD_CONST_KEY_MAP BUILD_INTERPOLATION BUILD_LIST BUILD_SLICE BUILD_STRING BUILD_TEMPLATE BUILD_TUPLE
    CALL_INTRINSIC_2 CHECK_EXC_MATCH CLEANUP_THROW COPY COPY_FREE_VARS DELETE_DEREF DELETE_FAST DELETE_GLOBAL
    DELETE_NAME END_FOR END_SEND IMPORT_FROM IS_OP JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD
    KW_NAMES LIST_APPEND LIST_TO_TUPLE LOAD_ASSERTION_ERROR LOAD_BUILD_CLASS LOAD_CLASSDEREF LOAD_COMMON_CONSTANT
    LOAD_CLOSURE LOAD_CONST LOAD_DEREF LOAD_FAST LOAD_FAST_AND_CLEAR LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW
    LOAD_FAST_CHECK LOAD_FAST_LOAD_FAST LOAD_FROM_DICT_OR_DEREF LOAD_FROM_DICT_OR_GLOBALS LOAD_GLOBAL LOAD_LOCALS
    LOAD_NAME LOAD_SMALL_INT LOAD_SPECIAL MAKE_CELL MAKE_FUNCTION MATCH_MAPPING MATCH_SEQUENCE NOP NOT_TAKEN POP_EXCEPT
    POP_ITER POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE POP_JUMP_FORWARD_IF_NONE
    POP_JUMP_FORWARD_IF_NOT_NONE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE POP_TOP PRECALL PUSH_EXC_INFO PUSH_NULL
    RAISE_VARARGS RERAISE RESUME RETURN_CONST RETURN_GENERATOR RETURN_VALUE SETUP_ANNOTATIONS
    SET_FUNCTION_ATTRIBUTE STORE_FAST STORE_FAST_LOAD_FAST STORE_FAST_STORE_FAST SWAP YIELD_VALUE
""".split())

# These are rare, so they simply have everything completed first.
cdef frozenset OPAQUE = frozenset("""
    CHECK_EG_MATCH DELETE_ATTR IMPORT_STAR MATCH_CLASS MATCH_KEYS PREP_RERAISE_STAR PRINT_EXPR
""".split())

# The hook that one operand passes through, and how deep in the stack that lies.
cdef dict GUARDED = {
    "BEFORE_WITH": ("manager", 1), "CONVERT_VALUE": ("value", 1), "DICT_MERGE": ("mapping", 1),
    "DICT_UPDATE": ("mapping", 1), "FORMAT_SIMPLE": ("value", 1), "FORMAT_WITH_SPEC": ("value", 2),
    "FOR_ITER": ("step", 1), "JUMP_IF_FALSE_OR_POP": ("value", 1), "JUMP_IF_TRUE_OR_POP": ("value", 1),
    "LIST_EXTEND": ("items", 1), "MAP_ADD": ("value", 2), "SET_ADD": ("value", 1), "SET_UPDATE": ("value", 1),
    "STORE_DEREF": ("publish", 1), "STORE_GLOBAL": ("publish", 1), "STORE_NAME": ("publish", 1),
    "TO_BOOL": ("truth", 1), "UNPACK_EX": ("items", 1), "UNPACK_SEQUENCE": ("items", 1),
    "GET_YIELD_FROM_ITER": ("delegate", 1), "SEND": ("relay", 2), "GET_LEN": ("measured", 1),
    "WITH_EXCEPT_START": ("callee", 5 if minor > 13 else 4),
}
cdef frozenset TESTS = frozenset("""
    POP_JUMP_BACKWARD_IF_FALSE POP_JUMP_BACKWARD_IF_TRUE POP_JUMP_FORWARD_IF_FALSE POP_JUMP_FORWARD_IF_TRUE
    POP_JUMP_IF_FALSE POP_JUMP_IF_TRUE UNARY_NOT
""".split())  # from Python 3.13 these get a bool

# The hook that does the instruction's work, its detail, its operands, and whether its result is dropped.
cdef dict REPLACED = {
    "BINARY_SLICE": ("get_item", None, 2, False),
    "DELETE_SUBSCR": ("delete_item", None, 2, True), "GET_ITER": ("iterate", None, 1, False),
    "STORE_SLICE": ("set_item", None, 3, True), "STORE_SUBSCR": ("set_item", None, 3, True),
    "UNARY_INVERT": ("unary", "invert", 1, False), "UNARY_NEGATIVE": ("unary", "neg", 1, False),
    "UNARY_POSITIVE": ("unary", "pos", 1, False),
}
cdef frozenset ENDS = frozenset("""
    JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD RAISE_VARARGS RERAISE RETURN_CONST RETURN_VALUE
""".split())
cdef tuple EXPRESSIONS = ("CALL", "BINARY_", "UNARY_", "COMPARE_OP")
cdef list SYMBOLS = [symbol for _, symbol in getattr(opcode, "_nb_ops", ())]  # a later Python may lack it


cdef object rewrite(code, make_hook, bint is_program):
    """The twin's code. `make_hook(name, detail)` gives the hooks. NotImplementedError tells why there is none.

    A program's twin can be run by any code, since it begins and ends a call on the engine itself.
    """
    cdef Rewriter rewriter = Rewriter(code, make_hook, is_program)
    rewriter.write_hooked()
    rewriter.write_plain_loops()
    if rewriter.generator or is_program:
        rewriter.write_last_handler()
    return assemble(code, rewriter.written, tuple(rewriter.constants), EXTRA_STACK)


@cython.final
cdef class Rewriter:
    cdef object make_hook
    cdef tuple names
    cdef bint generator, is_program, is_users
    cdef list original, written, constants
    cdef dict hooks             # (name, detail) -> its place among the constants
    cdef list starts            # for each original instruction, the first one written for it
    cdef dict loops             # index of a loop's first instruction -> index of its last
    cdef dict turns, changes    # by the same key: where its next turn starts, and the jump to its plain copy
    cdef dict skips             # and the jump from there past the guard of its FOR_ITER
    cdef dict nulls             # index of a call -> the stack before it, a bit for each NULL, the top lowest
    cdef set targets            # indices of the instructions that can be reached other than from the one before
    cdef int tested             # index of the test whose operand has been through its guard
    cdef Instruction model      # the instruction being rewritten

    def __init__(self, code, make_hook, bint is_program):
        self.is_program, self.is_users = is_program, record_of(code).is_users
        self.make_hook, self.names, self.generator = make_hook, code.co_names, code.co_flags & CO_GENERATOR
        self.original, self.constants = disassemble(code), list(code.co_consts)
        self.written, self.starts, self.hooks, self.turns, self.changes = [], [], {}, {}, {}
        self.loops, self.skips = find_loops(self.original), {}
        self.targets, self.tested = find_targets(self.original), -1
        self.nulls = find_nulls(self.original) if minor < 13 else None

    # ---- writing

    cdef Instruction write(self, str name, int argument=0, Instruction target=None):
        cdef Instruction made = instruction(name, argument, self.model)
        made.target = target
        self.written.append(made)
        return made

    cdef int call_hook(self, str name, detail, int operands) except -1:
        """The hook changes places with the first operand. The interpreter takes it for a method of the next one."""
        key = name, repr(detail)  # 1 and 1.0 are equal
        place = self.hooks.get(key)
        if place is None:
            place = self.hooks[key] = len(self.constants)
            self.constants.append(self.make_hook(name, detail))
        self.write("LOAD_CONST", place)
        if operands:
            self.write("SWAP", operands + 1)
        else:
            self.write("LOAD_CONST", place)
        if minor == 11 and operands > 1:  # it does nothing here, but a debugger's jump counts on its stack effect
            self.write("PRECALL", operands - 1)
        self.write("CALL", max(operands - 1, 0))
        return 0

    cdef int guard(self, str name, int depth) except -1:
        if depth > 1:
            self.write("SWAP", depth)
        self.call_hook(name, None, 1)
        if depth > 1:
            self.write("SWAP", depth)
        return 0

    cdef int notify(self, str name, detail=None) except -1:
        self.call_hook(name, detail, 0)
        self.write("POP_TOP")
        return 0

    cdef int keep(self) except -1:
        """Writes the instruction itself. The ways out of a generator or a program must leave nothing pending."""
        cdef Instruction current = self.model
        cdef str name = current.name
        if self.generator and (name in ("SEND", "RETURN_VALUE", "RETURN_CONST")
                               or name == "YIELD_VALUE" and self.name_at(current.index - 1) != "SEND"):
            self.notify("leave", name.startswith("RETURN"))
        elif self.is_program and name in ("RETURN_VALUE", "RETURN_CONST"):
            self.notify("end")
        self.write(name, current.argument, current.target)
        return 0

    cdef str name_at(self, int index):
        return (<Instruction>self.original[index]).name if 0 <= index < len(self.original) else ""

    # ---- the hooked copy

    cdef int write_hooked(self) except -1:
        cdef Instruction current, made
        cdef int first, joined = -1
        cdef list jumps = []
        cdef set resumptions = {current.target.index for current in self.original if current.name == "SEND"}
        for current in self.original:
            self.model = current
            if current.index == joined:
                self.starts.append(None)
                continue
            if current.index in self.loops:
                self.write_turn(current)
            first = len(self.written)
            if current.index in resumptions:
                self.notify("resume")
            if self.write_pair(current):
                joined = current.index + 1
            else:
                self.write_with_hooks(current)
            self.starts.append(self.written[first])
            if current.index in self.skips:
                (<Instruction>self.skips[current.index]).target = self.written[len(self.written) - 1]
            if current.target is not None:
                jumps.append((self.written[len(self.written) - 1], current.index))
            if current.name == "RESUME" and (self.generator or self.is_program):
                self.notify("resume" if self.generator else "begin")
        for made, index in jumps:
            made.target = self.hooked_target(made.target.index, index)
        for head, turn in self.turns.items():
            (<Instruction>turn[0]).target = self.starts[head]
        redirect_handlers(self.written, self.starts, {})
        return 0

    cdef Instruction hooked_target(self, int target, int source):
        return self.turns[target][1] if target in self.turns and target <= source else self.starts[target]

    cdef int write_turn(self, Instruction head) except -1:
        """A loop's first turn has hooks. Before each later one a hook says whether to change to the plain copy."""
        cdef Instruction entry = self.write("JUMP_FORWARD")
        cdef int first = len(self.written)
        cdef bint steps = head.name == "FOR_ITER"  # then one hook serves for that too
        if steps:
            self.write("COPY", 1)
        self.call_hook("turn_and_step" if steps else "turn", (head.index, self.asks_again(head.index)), steps)
        self.changes[head.index] = self.write("POP_JUMP_FORWARD_IF_TRUE" if minor == 11 else "POP_JUMP_IF_TRUE")
        if steps:
            self.skips[head.index] = self.write("JUMP_FORWARD")
        self.turns[head.index] = entry, self.written[first]
        return 0

    cdef Instruction successor_of(self, Instruction current):
        """The next instruction, if one hook can stand for both without changing what a tracer or a handler sees."""
        cdef int index = current.index + 1
        cdef Instruction following = self.original[index] if index < len(self.original) else None
        if following is None or index in self.targets or following.handler is not current.handler:
            return None
        return following if following.position[0] == current.position[0] else None

    cdef bint write_pair(self, Instruction current) except -1:
        """Each instruction costs a twin several nanoseconds, so a hook takes over the making of its last operand."""
        cdef Instruction following = self.successor_of(current)
        if following is None:
            return False
        symbol = symbol_of(following)
        if current.name == "BUILD_TUPLE" and 1 < current.argument <= MOST_INDICES:
            if symbol != "[]" and following.name != "STORE_SUBSCR":
                return False
            self.model = following
            if symbol is None:
                self.call_hook("set_items", current.argument, current.argument + 2)
                self.write("POP_TOP")
            else:
                self.call_hook("get_items", current.argument, current.argument + 1)
            return True
        if current.name not in ("LOAD_CONST", "LOAD_SMALL_INT") or symbol is None or symbol == "[]":
            return False
        number = self.constants[current.argument] if current.name == "LOAD_CONST" else current.argument
        if not (type(number) is float or type(number) is int and number.bit_length() < 64):
            return False
        self.model = following
        self.write_operator(symbol, number)
        return True

    cdef int write_operator(self, str symbol, number) except -1:
        """`number` is the right operand, or None if that is on the stack."""
        cdef Instruction following = self.successor_of(self.model)
        cdef bint to_bool = minor > 12 and self.model.name == "COMPARE_OP" and self.model.argument & 16
        cdef bint tests = minor < 13 and following is not None and following.name in TESTS
        self.call_hook("test" if tests or to_bool else "binary", (symbol, number), 2 if number is None else 1)
        if tests:
            self.tested = following.index
        if to_bool:
            self.write("TO_BOOL")
        return 0

    cdef int write_with_hooks(self, Instruction current) except -1:
        cdef str name = current.name
        cdef int argument = current.argument, depth
        if name in ("KW_NAMES", "PRECALL", "CALL", "CALL_KW"):
            self.guard_callee(current)
        elif name == "POP_TOP" and self.is_users and self.name_at(current.index - 1).startswith(EXPRESSIONS):
            if current.index not in self.targets:
                self.guard("discard", 1)
        elif name == "IMPORT_NAME":
            self.notify("import", self.names[argument] or "the package")
        elif name in INERT:
            pass
        elif minor > 13 and name == "LOAD_ATTR" and self.names[argument >> 1] == "resize":
            self.notify("complete")  # ndarray's counts references, and would count a bound method's
        elif name in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
            return self.write_attribute(name, argument)
        elif symbol_of(current) == "[]":
            return self.call_hook("get_item", None, 2)
        elif symbol_of(current) is not None:
            return self.write_operator(symbol_of(current), None)
        elif name == "CONTAINS_OP":
            return self.call_hook("contains", bool(argument), 2)
        elif name in REPLACED:
            hook, detail, operands, dropped = REPLACED[name]
            if name.endswith("_SLICE"):
                self.write("BUILD_SLICE", 2)
            self.call_hook(hook, detail, operands)
            if dropped:
                self.write("POP_TOP")
            return 0
        elif name == "STORE_ATTR":
            self.call_hook("set_attribute", self.names[argument], 2)
            self.write("POP_TOP")
            return 0
        elif name in GUARDED:
            hook, depth = GUARDED[name]
            self.guard(hook, depth)
        elif name in TESTS:
            if minor < 13 and current.index != self.tested:
                self.guard("truth", 1)
        elif name == "CALL_FUNCTION_EX":
            depth = 2 if minor > 13 or argument & 1 else 1
            self.guard("items", depth)
            self.guard("callee", depth + (1 if minor < 13 else 2))
        elif name == "FORMAT_VALUE":
            self.guard("value", 2 if argument & 4 else 1)
        elif name == "BUILD_SET" or name == "BUILD_MAP":  # hashing reads the keys
            for depth in range(1, argument + 1):
                self.guard("value", depth if name == "BUILD_SET" else 2 * depth)
        elif name == "CALL_INTRINSIC_1":
            if argument == UNARY_POSITIVE:
                return self.call_hook("unary", "pos", 1)
            if argument <= IMPORT_STAR:
                self.notify("complete")
        elif name in OPAQUE:
            self.notify("complete")
        else:
            raise NotImplementedError(f"it uses the instruction {name}")
        return self.keep()

    cdef int guard_callee(self, Instruction current) except -1:
        """Up to Python 3.12 a call takes up to three instructions, and nothing may come between them."""
        cdef Instruction call = current
        if self.name_at(current.index - 1) in ("KW_NAMES", "PRECALL"):
            return 0
        while call.name not in ("CALL", "CALL_KW"):
            call = <Instruction>self.original[call.index + 1]
        cdef int depth = call.argument + 2 + (call.name == "CALL_KW")
        if self.nulls is not None and self.nulls.get(call.index, 0) >> depth - 1 & 1:
            depth -= 1
        return self.guard("callee", depth)

    cdef int write_attribute(self, str name, int argument) except -1:
        """A method is loaded bound, as other attributes are."""
        if name == "LOAD_SUPER_ATTR":
            self.call_hook("super_attribute", (self.names[argument >> 2], bool(argument & 2)), 3)
        else:
            self.call_hook("get_attribute", self.names[argument >> (minor > 11)], 1)
        if loads_method(name, argument):
            self.write("PUSH_NULL")
            if minor < 13:
                self.write("SWAP", 2)
        return 0

    # ---- the copies of loops without hooks

    cdef int write_plain_loops(self) except -1:
        for head, last in self.loops.items():
            (<Instruction>self.changes[head]).target = self.write_plain_loop(head, last)
        return 0

    cdef bint asks_again(self, int head) except -1:
        """Whether the plain copy goes back to the hook after each turn, and so can change over again."""
        last = self.loops[head]
        return last - head >= LONG_TURN or any([head < other <= last for other in self.loops])

    cdef Instruction write_plain_loop(self, int head, int last):
        cdef dict copies = {}, exits = {}
        cdef list jumps = []
        cdef Instruction made
        cdef int index, first, begin = len(self.written)
        for index in range(head, last + 1):
            self.model, first = <Instruction>self.original[index], len(self.written)
            self.keep()
            copies[index] = self.written[first]
            if self.model.target is not None:
                jumps.append(self.written[len(self.written) - 1])
            if self.model.name == "RESUME":  # whoever resumed the generator may have queued ops
                self.notify("complete")
        if self.model.name not in ENDS:
            self.write("JUMP_BACKWARD", 0, self.starts[last + 1])
        cdef bint asks_again = self.asks_again(head)
        for made in jumps:
            index = made.target.index
            if head <= index <= last and not (index == head and asks_again):
                made.target = copies[index]
            elif "BACKWARD" in made.name:
                made.target = self.hooked_target(index, last)
            else:
                if index not in exits:
                    self.model = made
                    exits[index] = self.write("JUMP_BACKWARD", 0, self.starts[index])
                made.target = exits[index]
        redirect_handlers(self.written[begin:], self.starts, copies)
        return copies[head]

    # ---- generators and programs

    cdef int write_last_handler(self) except -1:
        """An exception leaves for whoever resumed the generator or ran the program, who may not be followed."""
        cdef Handler leaving = Handler.__new__(Handler), closing = Handler.__new__(Handler)
        cdef Instruction current
        cdef bint started = False
        for current in self.written:
            if current.name == "YIELD_VALUE":  # if it is closed there, outside any `try`, none of its code runs
                if current.handler is not None and current.handler.target.name == "CALL_INTRINSIC_1":
                    current.handler = closing
            elif started and current.handler is None:
                current.handler = leaving
            started = started or current.name == "RESUME"
        cdef int first = len(self.written)
        self.model = Instruction.__new__(Instruction)
        self.model.position = (None,) * 4
        if self.generator:
            self.notify("leave", True)
        else:
            self.write("COPY", 1)
            self.call_hook("end", None, 1)
            self.write("POP_TOP")
        self.write("RERAISE", 1)
        leaving.target, leaving.depth_and_lasti = self.written[first], 1
        if minor > 11 and self.generator:  # as the compiler's own last handler
            closing.target, closing.depth_and_lasti = self.write("CALL_INTRINSIC_1", STOP_ITERATION_ERROR), 1
            self.write("RERAISE", 1)
        return 0


cdef str symbol_of(Instruction current):
    """That of a binary operator, a comparison or a subscript; else None."""
    if current.name == "COMPARE_OP":
        return opcode.cmp_op[current.argument >> (0 if minor == 11 else 4 if minor == 12 else 5)]
    if current.name == "BINARY_OP":
        return SYMBOLS[current.argument]
    return "[]" if current.name == "BINARY_SUBSCR" else None


cdef set find_targets(list original):
    cdef Instruction current
    return ({current.target.index for current in original if current.target is not None}
            | {current.handler.target.index for current in original if current.handler is not None})


cdef inline bint loads_method(str name, int argument) except -1:
    return name == "LOAD_METHOD" or minor > 11 and argument & 1 and name in ("LOAD_ATTR", "LOAD_SUPER_ATTR")


cdef int redirect_handlers(list written, list starts, dict copies) except -1:
    cdef dict redirected = {}
    cdef Instruction current
    cdef Handler old, new
    for current in written:
        old = current.handler
        if old is not None:
            new = redirected.get(old)
            if new is None:
                new = redirected[old] = Handler.__new__(Handler)
                new.target = copies.get(old.target.index) or starts[old.target.index]
                new.depth_and_lasti = old.depth_and_lasti
            current.handler = new
    return 0


cdef dict find_loops(list original):
    """The loops that can have a plain copy. From Python 3.12 handlers come last, and their jumps back are no loops."""
    cdef dict ends = {}, loops = {}
    cdef Instruction current
    cdef int head, last, index, limit = len(original)
    for current in original if minor > 11 else ():
        if current.handler is not None:
            limit = min(limit, current.handler.target.index)
    for current in original[:limit]:
        if current.target is not None and "BACKWARD" in current.name and "NO_INTERRUPT" not in current.name:
            ends[current.target.index] = current.index
    for head, last in ends.items():
        index = head
        while index <= last and (<Instruction>original[index]).name != "SEND":
            current = <Instruction>original[index]
            if current.name == "FOR_ITER" and minor > 11:  # it skips its target, and in 3.13 the next one too
                last = max(last, current.target.index + (minor == 13))
            index += 1
        if index > last and last - head < LONGEST_LOOP:
            loops[head] = last
    return loops


cdef dict find_nulls(list original):
    """Up to Python 3.12 a callee lies above a NULL, unless it lies below its first argument, as a decorator does."""
    cdef dict nulls = {}
    cdef list waiting = [(0, 0)]
    cdef set seen = set()
    cdef Instruction current
    cdef int index
    for current in original:
        if current.handler is not None:
            waiting.append((current.handler.target.index, 0))
    while waiting:
        index, stack = waiting.pop()
        while index not in seen:
            seen.add(index)
            current = <Instruction>original[index]
            if current.name == "CALL":
                nulls[index] = stack
            if current.target is not None:
                waiting.append((current.target.index, after(current, stack, True)))
            if current.name in ENDS:
                break
            index, stack = index + 1, after(current, stack, False)
    return nulls


cdef object after(Instruction current, stack, bint jumping):
    if current.name == "PRECALL":
        return stack
    if current.name == "CALL":
        return stack >> current.argument + 2 << 1
    if current.name == "PUSH_NULL":
        return stack << 1 | 1
    number = opcode.opmap[current.name]
    effect = opcode.stack_effect(number, current.argument if number >= opcode.HAVE_ARGUMENT else None, jump=jumping)
    stack = stack << effect if effect >= 0 else stack >> -effect
    if current.name == "CALL_FUNCTION_EX":
        return stack & ~1
    if loads_method(current.name, current.argument) or current.name == "LOAD_GLOBAL" and current.argument & 1:
        return stack | 2
    return stack
