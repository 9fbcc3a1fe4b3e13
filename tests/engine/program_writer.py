"""Writes random programs a step at a time, running each in NumPy so that the next can fit the arrays at hand.

Operands are mostly recent results, and most names are deleted once used. That makes the long unread chains of
dead temporaries in which the planner has choices.
"""

import re
from contextlib import suppress
from math import prod

import numpy as np
from programs import Invalid, Run, Step, run_in_numpy

DTYPES = ["float32", "float64"] * 5 + ["int32", "int64", "bool", "uint8"] * 2 + [
    "float16", "float16", "complex64", "complex128", "int8", "int16", "uint16", "uint32", "uint64"]  # fmt: skip
SCALARS = ["2", "3", "1", "0", "-1", "0.5", "-1.5", "2.0", "0.25"] * 3 + [
    "True", "0.1", "300", "1j", "nan", "inf", "2**40", "np.float32(1.5)", "np.float64(2)", "np.int64(3)", "np.uint8(2)",
    "np.float16(2)", "np.array(2.0)"]  # fmt: skip
UNARY = ["-{}", "+{}", "abs({})", "np.square({})", "{} ** 2", "np.sqrt({})"] * 2 + ["~{}"] + [
    f"np.{name}({{}})" for name in "floor ceil rint trunc sign isnan isinf isfinite logical_not conj fabs".split()
]  # fmt: skip
OPERATORS = ["+", "-", "*"] * 5 + ["/", "/", "//", "%", "&", "|", "^", "<<", ">>"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
BINARY = ["add", "subtract", "multiply", "maximum", "minimum"] * 3 + (
    "divide fmax fmin fmod copysign logical_and logical_or logical_xor greater equal heaviside gcd".split())
ROUNDED = [f"np.{name}({{}})" for name in "exp exp tanh log log1p expm1 sin cos arctan cbrt exp2 log2 sinh".split()] + [
    "{} ** 3", "{} ** 4", "{} ** 1.5", "{} ** 0.5", "1.5 ** {}", "np.hypot({}, 2)", "np.logaddexp(0, {})"]  # fmt: skip
SUMS = ["sum"] * 5 + ["mean", "mean", "nansum", "nanmean"]
PICKS = ["max", "min"] * 3 + ["argmax", "argmin", "any", "all", "count_nonzero", "nanmax", "nanmin", "ptp"]
SCANS = ["cumsum"] * 3 + ["cumprod", "maximum.accumulate", "minimum.accumulate"]
_SIGN_MATTERS = ("/", "//", "divide", "copysign")


class Writer:
    """Each method without an underscore tries to add one step of its kind, and may raise Invalid instead."""

    new_model = Run
    errors_dropped = 0.8

    def __init__(self, random, scale=1):
        self.random, self.model, self.steps = random, self.new_model(), []
        self.values = self.model.names
        self.live, self.plain, self.used = [], [], set()
        self.count = self.written = 0
        lengths = [1, 2, 3, 3, 4, 4, 5, 6, 8, 12, 16, 17, 33, 70]
        self.shape = [random.choice(lengths) for _ in range(random.choice([1, 2, 2, 2, 3, 3, 4]))]
        while prod(self.shape) > 1200:
            self.shape[self.shape.index(max(self.shape))] //= 2
        while scale > 1 and prod(self.shape) < 100 * scale:
            self.shape[random.randrange(len(self.shape))] *= random.choice([2, 3, 5])
        self.largest = 4 * prod(self.shape) + 200
        self.dtypes = [random.choice(DTYPES) for _ in range(random.choice([1, 1, 2, 6]))]
        self.forgetfulness = random.choice([0.3, 0.6, 0.6, 0.9])

    def write(self, kinds, length):
        """Add up to `length` steps, drawn from the names of the methods in `kinds`."""
        for kind in self.random.choices(kinds, k=length):
            with suppress(Invalid):
                getattr(self, kind if self.live else "create")()
            self._forget()

    def _chance(self, probability):
        return self.random.random() < probability

    def _one(self, *choices):
        return choices[int(self.random.random() * len(choices))]

    def _add(self, line, guard=None, argument=False):
        """Keep a step that works, and now and then one that raises."""
        step = Step(line, guard, argument)
        worked = self.model.execute_checked(step)
        if not worked and (argument or self._chance(self.errors_dropped)):
            self.model.seen.pop()
            raise Invalid
        self.steps.append(step)
        self.written += not line.startswith("del ")
        if not worked:
            raise Invalid

    def _define(self, expression, guard=None, plain=False, argument=False):
        self.count += 1
        name = f"{'m' if plain else 'a'}{self.count}"
        self._add(f"{name} = {expression}", guard, argument)
        value = self.values[name]
        if not isinstance(value, (np.ndarray, np.generic)) or value.size > self.largest or value.ndim > 5:
            self._add(f"del {name}")
            raise Invalid
        (self.plain if plain else self.live).append(name)
        return name

    def _forget(self):
        doomed = [name for name in self.live[:-1] if name in self.used and self._chance(self.forgetfulness)]
        if len(self.live) - len(doomed) > 7:
            doomed.append(self._one(*(name for name in self.live if name not in doomed)))
        if self.plain and not self.model.batches and self._chance(0.15):
            doomed.append(self.plain.pop(0))
        self.used.clear()
        if doomed and (len(self.live) > 2 or doomed[-1][0] == "m"):
            self.live = [name for name in self.live if name not in doomed]
            self._add(f"del {', '.join(doomed)}")

    def _pick(self, min_ndim=0, writeable=False):
        """A recent name, with a liking for big arrays, or everything would soon be reduced to one number."""
        for attempt in range(6):
            name = self.live[-1] if attempt == 0 and self._chance(0.55) else self._one(*self.live)
            value = self.values[name]
            if value.ndim >= min_ndim and (value.size * 8 >= prod(self.shape) or self._chance(0.3)):
                if not writeable or isinstance(value, np.ndarray) and (value.flags.writeable or self._chance(0.1)):
                    self.used.add(name)
                    return name, value
        self.create()
        raise Invalid

    def _window(self, length, wanted):
        """A slice of `wanted` elements, forwards or backwards, from an axis of `length`."""
        if wanted == length and self._chance(0.9):
            return ":"
        step = self._one(1, 2, 3) if 1 < wanted <= (length + 2) // 3 and self._chance(0.5) else 1
        span = max((wanted - 1) * step + 1, 0)
        start = self.random.randint(0, length - span)
        if wanted and self._chance(0.15):
            return f"{start + span - 1}:{start - 1 if start else ''}:{-step}"
        return f"{start}:{start + span}" + (f":{step}" if step > 1 else "")

    def _fitted(self, name, shape):
        """A view of the named array that broadcasts to `shape`."""
        own = self.values[name].shape
        if len(own) > 1 and (own[::-1] == shape and (own != shape or self._chance(0.2)) or self._chance(0.03)):
            name, own = f"{name}.T", own[::-1]
        if 0 < len(own) < len(shape) and own == shape[: len(own)] and self._chance(0.8):
            return f"{name}[...{', None' * (len(shape) - len(own))}]"
        if 0 in own or not own or self._chance(0.01):
            return name
        extra = max(len(own) - len(shape), 0)
        key = [str(self.random.randrange(length)) for length in own[:extra]]
        for length, wanted in zip(own[extra:], shape[len(shape) - len(own) + extra :], strict=True):
            key.append(self._window(length, wanted if length >= wanted and self._chance(0.96) else 1))
        return name if set(key) == {":"} else f"{name}[{', '.join(key)}]"

    def _operand(self, shape, scalars=0.3):
        if self._chance(scalars):
            return self._one(*SCALARS)
        name = self._one(*self.plain) if self.plain and self._chance(0.2) else self._one(*self.live)
        self.used.add(name)
        return self._fitted(name, shape)

    def _part(self, name):
        """A basic index into the named array, and the shape that it gives."""
        key, shape = [], []
        for length in self.values[name].shape:
            if length and self._chance(0.12):
                key.append(str(self.random.randrange(-length, length)))
                continue
            wanted = self._one(length, length, length, length - 1, length - 2, length // 2, (length + 2) // 3)
            shape.append(0 if self._chance(0.003) else min(max(wanted, 1), length))
            key.append(self._window(length, shape[-1]))
        return f"{name}[{', '.join(key) or '...'}]", tuple(shape)

    def _source(self, min_ndim=0):
        """An array, or less often a part of one, with its shape."""
        name, value = self._pick(min_ndim)
        part, shape = self._part(name) if value.ndim and self._chance(0.2) else (name, ())
        return (part, shape) if shape else (name, value.shape)

    def _target(self):
        name = self._one(*self.plain) if self.plain and self._chance(0.2) else self._pick(writeable=True)[0]
        self.used.discard(name)
        return (name, *(self._part(name) if self._chance(0.6) else (name, self.values[name].shape)))

    def _mask(self, shape):
        return f"({self._operand(shape, 0)} {self._one(*COMPARISONS)} {self._one(0, 1, 2)})"

    def _guard(self, operation, *operands):
        """NumPy's own complex loops round differently from one stride to the next."""
        listed = ", ".join(operands)
        if "j" in listed or any(self.values[name].dtype.kind == "c" for name in self.values if name in listed):
            exact = operation not in (*_SIGN_MATTERS, "abs({})", "np.sqrt({})", "np.sign({})")
            return f"tame({listed})" if exact else "False"
        return f"signed({operands[-1]})" if operation in _SIGN_MATTERS else None

    def _data(self):
        shape = list(self.shape)
        if self._chance(0.3):
            axis = self.random.randrange(len(shape))
            resized = [*shape[:axis], self._one(1, shape[axis] + 2), *shape[axis + 1 :]]
            shape = self._one(shape[axis:], shape[::-1], resized)
        order = ", 'F'" if self._chance(0.12) else ""
        return f"data({self.random.randrange(9999)}, {tuple(shape)}, '{self._one(*self.dtypes)}'{order})"

    def create(self):
        name = self._define(f"own({self._data()})", argument=True)
        if self._chance(0.15):  # two arguments that share memory
            self._define(self._one(self._part(name)[0], f"{name}.T", f"{name}[::-1]"), argument=True)

    def unary(self):
        form, (x, _) = self._one(*UNARY), self._source()
        self._define(form.format(x), self._guard(form, x))

    def binary(self):
        x, shape = self._source()
        x, y = self._one(*[(x, self._operand(shape))] * 2, (self._operand(shape), x))
        if self._chance(0.7):
            symbol = self._one(*OPERATORS, *COMPARISONS[:3])
            self._define(f"({x}) {symbol} ({y})", self._guard(symbol, x, y))
        else:
            name = self._one(*BINARY)
            dtype = f", dtype='{self._one(*self.dtypes, 'float64')}'" if self._chance(0.08) else ""
            self._define(f"np.{name}({x}, {y}{dtype})", self._guard(name, x, y))

    def rounded(self):
        x = self._source()[0]
        value = f"{self._one(*ROUNDED).format(x)} * 3"
        self._define(f"np.rint({value})", f"not np.iscomplexobj({x}) and steady({value}) and not ({value} > 6e4).any()")

    def select(self):
        x, shape = self._source()
        if self._chance(0.7):
            first, second = self._one((x, self._operand(shape)), (self._operand(shape), x))
            common = f"np.result_type({first}, {second})"
            guard = f"castable({first}, {common}) and {common} != object"
            self._define(f"np.where({self._mask(shape)}, {first}, {second})", guard)
        else:
            self._define(f"np.clip({x}, {self._one('-4', '0', 'None', self._operand(shape))}, {self._one(4, 2.5)})")

    def cast(self):
        x, dtype = self._source()[0], self._one(*DTYPES, *self.dtypes * 4)
        order = self._one("K", "K", "K", "C", "F")
        form = self._one(*[f"{x}.astype('{dtype}', '{order}')"] * 3, f"{x}.copy('{order}')", f"np.zeros_like({x})",
                         f"np.full_like({x}, 3, '{dtype}')", f"{x}.astype('{dtype}', copy=False)")  # fmt: skip
        self._define(form, f"castable({x}, '{dtype}')")

    def view(self):
        name, value = self._pick(1)
        axes = self.random.sample(range(value.ndim), value.ndim)
        self._define(self._one(
            *[self._part(name)[0]] * 6, f"{name}.T", f"{name}.transpose({axes})", f"np.flip({name}, {axes[0]})",
            f"np.expand_dims({name}, {axes[0]})", f"np.squeeze({name})", f"{name}.real", f"{name}.imag",
            f"np.broadcast_to({name}, {(2, *(3 if n == 1 else n for n in value.shape))})", f"np.diagonal({name})",
            f"np.lib.stride_tricks.sliding_window_view({name}, {self._one(2, 3)}, {axes[0]})",
        ))  # fmt: skip

    def reshape(self):
        name, value = self._pick()
        factor = self._one(1, *(n for n in (2, 3, 4, 5, 8, 17, *self.shape) if value.size % n == 0))
        shape = self._one((-1,), (factor, -1), (-1, factor), value.shape[::-1], (*value.shape[:1], -1), (factor, 1, -1))
        if self._chance(0.1):
            self._define(f"{name}.view('{self._one('uint8', 'int16', 'int32', 'int64')}')",
                         f"signed({name}.real) and ({name}.dtype.kind != 'c' or signed({name}.imag))")  # fmt: skip
        else:
            self._define(self._one(*[f"{name}.reshape({shape})"] * 5, f"{name}.reshape({shape}, order='F')",
                                   f"{name}.ravel('{self._one(*'CCFK')}')", f"{name}.flatten()"))  # fmt: skip

    def rearrange(self):
        x, shape = self._source(1)
        axis, other = self.random.randrange(len(shape)), f"np.broadcast_to({self._operand(shape, 0)}, {shape})"
        self._define(self._one(
            f"np.concatenate([{x}, {other}], {axis})", f"np.stack([{other}, {x}], {self._one(axis, -1)})",
            f"np.roll({x}, {self._one(1, -1, 2, 5)}, {self._one(axis, axis, None)})", f"np.diff({x}, axis={axis})",
            f"np.pad({x}, {self._one(1, (0, 2))}, '{self._one('constant', 'edge', 'wrap', 'reflect')}')",
            f"np.take({x}, [0, -1, 0], {axis})", f"np.repeat({x}, 2, {axis})", f"np.tile({x}, 2)",
        ))  # fmt: skip

    def reduce(self):
        x, shape = self._source(1)
        axes = tuple(self.random.sample(range(len(shape)), self.random.randint(1, len(shape))))
        name = self._one(*SUMS, *PICKS, "var", "std", "prod")
        axis = self._one(-1, -1, 0, axes[0], axes[0] if "arg" in name else axes, None)
        keepdims = self._chance(0.6)
        dtype = self._one(*DTYPES) if name == "sum" and self._chance(0.1) else None
        call = f"np.{name}({x}, axis={axis}, keepdims={keepdims}" + (f", dtype='{dtype}')" if dtype else ")")
        if name in ("var", "std") or "mean" in name and self._chance(0.5):
            guard = f"tame({x}) and {x}.dtype != 'float16' and steady({call} * 3, 64)"
            result = self._define(f"np.rint({call} * 3)", guard)
        elif name == "prod":
            result = self._define(call, f"{x}.dtype.kind in 'biu' or tame({x}) and np.max({x}.size // {call}.size) < 3")
        elif "mean" in name:
            result = self._define(call, f"{x}.dtype.char not in 'eFD' and summable({x} * 1.0)")
        else:
            result = self._define(call, f"summable({x}, {dtype!r})" if name in SUMS else self._guard(name, x))
        if keepdims and self._chance(0.7):  # broadcast back, as a softmax does
            symbol = self._one("-", "-", "+", "*", ">=")
            self._define(f"{x} {symbol} {result}", self._guard(symbol, x, result))
            self.used.add(result)

    def scan(self):
        x, shape = self._source(1)
        name, axis = self._one(*SCANS), self.random.randrange(-1, len(shape))
        guard = f"not np.iscomplexobj({x})" if name == "cumprod" else None
        self._define(f"np.{name}({x}, axis={None if self._chance(0.1) else axis})", guard)

    def matmul(self):
        x, shape = self._source(1)
        y = self._operand(shape[-2:], 0)
        y = f"{y}.T" if self._chance(0.7) else f"{y}[0]"
        guard = f"tame({x}, {y}) and np.size({x}) * np.size({y}) < {self.largest * shape[-1] ** 2}"
        guard += f" and {shape[-1]} < 2000 and np.result_type({x}, {y}) != 'float16'"
        self._define(self._one(f"{x} @ {y}", f"{x} @ {y}", f"np.dot({x}, {y})"), guard)

    def assign(self):
        name, target, shape = self._target()
        value = self._fitted(name, shape) if self._chance(0.25) else self._operand(shape)
        # NumPy's own copy of one axis onto itself is only sound if both have the same stride.
        guard = f"castable({value}, {name}.dtype) and (np.ndim({target}) != 1 or apart({target}, {value})"
        guard += f" or np.asarray({value}).strides == {target}.strides and ({value}).dtype == {name}.dtype)"
        self._add(f"{target if target != name else name + '[...]'} = {value}", guard)

    def update(self):
        name, target, shape = self._target()
        value = self._fitted(name, shape) if self._chance(0.25) else self._operand(shape)
        if self._chance(0.6) or not shape:
            symbol = self._one(*OPERATORS)
            guard = self._guard(symbol, target, value)
            if not shape:
                guard = f"{guard or True} and castable({target} {symbol} ({value}), {name}.dtype)"
            self._add(f"{target} {symbol}= {value}", guard)
            return
        function, first = self._one(*BINARY), self._operand(shape, 0)
        where = f", where={self._mask(shape)}" if self._chance(0.2) else ""
        guard = self._guard(function, first, value)
        if where:  # with an overlap, NumPy copies back a buffer that the mask left partly unset
            guard = f"{guard or True} and apart({target}, {first}) and apart({target}, {value})"
        if where and function.endswith(("equal", "less", "greater")):  # NumPy 2.4 crashes on an int that does not fit
            guard += "".join(f" and not (type({x}) is int and not 0 <= ({x}) < 128)" for x in (first, value))
        self._add(f"np.{function}({first}, {value}, out={target}{where})", guard)

    def _drop(self, *names):
        self.live = [name for name in self.live if name not in names]
        self._add(f"del {', '.join(names)}")

    def stencil(self):
        """Shifted views of a temporary, along one axis or across the ends of its rows."""
        x, shape = self._source(1)
        temporary = self._define(self._one(f"{x} * 2", f"{x} + 1", f"np.maximum({x}, 1)"), self._guard("*", x))
        whole = temporary
        if self._chance(0.3):
            self._add(f"{x} += 1", self._guard("+", x))  # so that it cannot be recomputed afterwards
        if self._chance(0.25):
            whole, shape = f"{temporary}.reshape(-1)", (prod(shape),)
        wanted = [max(length - self._one(0, 0, 1, 2), 1) if length else 0 for length in shape]
        windows = [f"{whole}[{', '.join(map(self._window, shape, wanted))}]" for _ in range(self._one(2, 3))]
        if self._chance(0.2):
            self._add(f"{windows[0]} += {windows[1]}", self._guard("+", temporary))
            windows = [temporary, "1"]
        self._define(" - ".join(windows), self._guard("-", temporary))
        self._drop(temporary)

    def overwrite(self):
        """Values that are taken from an array, and used after it has changed."""
        name, x, shape = self._target()
        guard = self._guard("*", name)
        saved = self._define(self._one(f"{x}.copy('K')", f"{x} * 2", f"np.maximum({x}, 1)"), guard)
        if self._chance(0.5):
            self._add(f"{x} {self._one('+= 1', '*= 2')}", guard)
        else:
            value = self._operand(shape)
            self._add(f"{x}[...] = {value}", f"castable({value}, {name}.dtype) and apart({x}, {value})")
        if self._chance(0.6):
            other = self._operand(shape, 0)
            self._add(f"{other}[...] = {saved}", f"castable({saved}, {other}.dtype)")
        else:
            self._define(f"{saved} - {x}", guard)
        self._drop(saved)

    def tangle(self):
        """Reads and writes by turns through arrays that share memory, as arguments or as wrapped ndarrays."""
        if self._chance(0.5):
            first = self._define(f"own({self._data()})", argument=True)
            names = [first, self._define(self._one(f"{first}[::-1]", self._part(first)[0]), argument=True)]
            if self._chance(0.3):
                names.append(self._define(f"np.asarray({first})", plain=True))
        else:
            memory = self._define(self._data(), plain=True)
            names = [self._define(f"wrap({view})") for view in (memory, f"{self._part(memory)[0]}[...]")]
            self._add("enter_batch()")
        for _ in range(self._one(3, 6)):
            x, y = self._one(*names), self._one(*names)
            form = self._one("write", "write", "use", "use", "read")
            with suppress(Invalid):
                if form == "write":
                    self._add(f"{self._part(x)[0]} {self._one('+= 1', '*= 2', '= 3')}", self._guard("*", x))
                elif form == "use":
                    self._define(f"{x} + {self._fitted(y, self.values[x].shape)}", self._guard("+", x))
                else:
                    self._add(f"read({self._part(x)[0]})")
        if self.model.batches:
            self._add("leave_batch()")

    def mask(self):
        name, value = self._pick(1, writeable=True)
        shape = value.shape[: self._one(1, value.ndim, value.ndim, value.ndim)]
        mask = self._define(f"np.broadcast_to({self._operand(shape, 0)}, {shape}) {self._one(*COMPARISONS)} 1")
        self.used.add(mask)
        other = f"np.broadcast_to({self._operand(value.shape, 0)}, {value.shape})"
        form = self._one("fill", "fill", "update", "transfer", "transfer", "keep", "sum", "copyto")
        if form == "fill":
            self._add(f"{name}[{mask}] = {self._one(*SCALARS[:9])}", f"castable(-1.5, {name}.dtype)")
        elif form == "update":
            self._add(f"{name}[{mask}] {self._one('+', '*')}= 2", self._guard("*", name))
        elif form == "transfer":
            self._add(f"{name}[{mask}] = {other}[{mask}] + 1", f"castable({other} + 1, {name}.dtype)")
        elif form == "copyto":
            self._add(f"np.copyto({name}, {other}, where={mask})", f"apart({name}, {other})")
        else:
            self._define(f"{name}[{mask}]" + (".sum()" if form == "sum" else ""), f"summable({name})")

    def share(self):
        form = self._one("fresh", "wrap", "wrap", "export", "export") if self.plain else self._one("fresh", "export")
        if form == "export":
            name, _ = self._pick(1)
            self._define(f"np.asarray({self._one(name, self._part(name)[0])})", plain=True)
            return
        name = self._define(self._data(), plain=True) if form == "fresh" else self._one(*self.plain)
        part, shape = self._part(name)
        self._define(f"wrap({part if shape and self._chance(0.5) else name})")

    def scribble(self):
        """A write that the engine is not told of."""
        if self.plain:
            self._add(f"{self._part(self._one(*self.plain))[0]} = {self._one(0, 1, 5)}")

    def batch(self):
        self._add("leave_batch()" if self.model.batches and self._chance(0.8) else "enter_batch()")

    def read(self):
        name = self._one(*self.live, *self.plain)
        index = tuple(self.random.randrange(length or 1) for length in self.values[name].shape)
        form = self._one(name, name, self._part(name)[0], f"{name}[{index}]", f"{name}.tolist()", f"bool({name}.any())")
        self._add(f"read({form})")

    def mistake(self):
        name, value = self._pick()
        self._define(self._one(
            f"{name} + own(data(1, {(*value.shape[:-1], 71)}, 'float32'))", f"{name}.sum({value.ndim + 1})",
            f"{name}[{prod(value.shape[:1])}]", f"{name}.reshape({value.size + 1})",
            f"{name}[{'0, ' * (value.ndim + 1)}]",
            f"{name}.transpose({[0] * (value.ndim + 1)})", f"{name}.astype('int8', casting='no')",
            f"({name} > 0).astype('int32') ** -1", f"{name}[:0].max()", f"({name} > 0) - ({name} > 1)",
        ))  # fmt: skip


def variant(steps, random):
    """A program of the same structure, or nearly, which a cached plan must not be mistaken for; and NumPy's run of it.

    It has other data and scalars, keeps some names alive, and has copies for some of the arguments that were views.
    """
    shift, scalars = random.randrange(1, 99), dict(zip("123", random.choices("123", k=3), strict=True))
    model, changed, rarely = Run(), [], random.choice([0, 0.1])

    def edited(source):
        source = re.sub(r"data\((\d+)", lambda match: f"data({int(match[1]) + shift}", source)
        operand = r"(?<=[-+*=] )(?<!\*\* )[123]$|(?<=[-+*] \()[123](?=\))"  # not an exponent: a cube is not exact
        return re.sub(operand, lambda match: scalars[match[0]], source)

    for step in steps:
        line = edited(step.line)
        if line.startswith("del ") and random.random() < rarely:
            continue
        if step.argument and "own(" not in line and random.random() < 3 * rarely:
            line += ".copy('K')"
        try:
            model.execute_checked(Step(line, step.guard, step.argument))
        except (Invalid, NameError):
            break
        changed.append(Step(line, step.guard, step.argument))
    return changed, run_in_numpy(changed)  # the step that broke off may have deleted some of its names
