"""Adds the steps that only matter when a whole call is followed: those that make, convert, keep and hand over arrays.

Names starting with `o` are other objects, which hold arrays or their memory. They bind their arrays at once and do
nothing when dropped, so that a step means the same wherever program_layout puts it.
"""

from contextlib import suppress
from math import prod

from program_writer import SCALARS, Writer
from programs import Invalid
from whole_programs import Model


class WholeWriter(Writer):
    new_model = Model
    errors_dropped = 0  # a step may have written something before it raised

    def __init__(self, random, scale=1):
        super().__init__(random, scale)
        self.uses = {}

    def _say(self, *forms):
        """Add one of these. One that starts with `=` defines an array, which its later lines call `@it`."""
        form = self._one(*forms)
        if form.startswith("= "):
            self._define(form[2:].replace("@it", f"a{self.count + 1}"))
        else:
            self._add(form)

    def _pair(self, min_ndim=0, writeable=False):
        """A named array, and another that broadcasts to it."""
        name, value = self._pick(min_ndim, writeable)
        return name, self._operand(value.shape, 0)

    def _keep(self, array, expression, *uses, argument=False):
        """Make an object, called `@o` in its uses, and use it by turns with the array that it holds."""
        self.count += 1
        name = f"o{self.count}"
        self._add(f"{name} = {expression}", argument=argument)
        self.uses[name] = array, [use.replace("@o", name) for use in uses]
        if len(self.uses) > 4:
            oldest = next(iter(self.uses))
            del self.uses[oldest]
            self._add(f"del {oldest}")
        for _ in range(self._one(1, 2, 3)):
            with suppress(Invalid):
                self.use(name)

    def use(self, name=None):
        """Leave a read or a write of an array pending, and go to its memory through an object."""
        if not self.uses:
            raise Invalid
        array, uses = self.uses[name or self._one(*self.uses)]
        if array in self.live and self._chance(0.8):
            with suppress(Invalid):
                self._say(f"= {array} + 1", f"= {array} > 0", f"{array} += {array}", f"{self._part(array)[0]} = 1")
        self._say(*uses)

    def alias(self):
        """A second name for an argument, or for a part of one. Its home may be a global or an attribute."""
        if arguments := [name for name in self.live if name in self.model.arguments and self.values[name].ndim]:
            name = self._one(*arguments)
            other = self._define(self._one(name, name, f"{name}[::-1]", f"{name}[...]"), argument=True)
            for _ in range(self._one(2, 4)):
                x, y = self._one((name, other), (other, name))
                self._say(f"{x} += {x}", f"{self._part(x)[0]} = 3", f"= {x} + {y}", f"read({x} is {y})")

    def factory(self):
        shape, dtype = tuple(self.shape), repr(self._one(*self.dtypes, "float64"))
        order, last = self._one("", "", ", order='F'"), self.shape[-1]
        name = self._define(self._one(
            f"np.zeros({shape}, {dtype}{order})", f"np.ones({shape}, dtype={dtype}{order})", f"np.zeros({last})",
            f"np.full({shape}, {self._one(*SCALARS)}{order})", f"np.full({shape}, 2, {dtype})",
            f"np.full({shape}, {self._operand(shape, 0)})", f"np.arange({last})", f"np.arange({last}, 0, -1)",
            f"np.arange(-1, {last / 10 - 1.05:.2f}, 0.1)", f"np.arange({last}, dtype='{self._one(*'fi')}')",
        ))  # fmt: skip
        if self._chance(0.3):
            self._add(f"read(({name}.base is None, {name}.flags.owndata, {name}.flags.f_contiguous))")

    def fill(self):
        x, shape = self._source(1)
        empty = self._one(f"np.empty({shape}, {x}.dtype)", f"np.empty_like({x})", f"np.empty({shape}, {x}.dtype, 'F')")
        self._say(f"= {empty}\n@it[...] = {x} + {x}", f"= {empty}\n@it[1:] = {x}[:-1]\n@it[:1] = 1",
                  f"= {empty}\nnp.add({x}, {x}, out=@it)", f"= {empty}\n@it.fill(1)",
                  f"= {empty}\nfor i in range(3):\n    @it[i::3] = {x}[i::3]")  # fmt: skip

    def grid(self):
        shape, last = tuple(self.shape), self.shape[-1]
        lines = ", ".join(self._one(f"np.arange({n})", f"np.linspace(-1, 2, {n})") for n in shape)
        slices = ", ".join(self._one(f":{n}", f"-1:{n - 1}", f"0:1:{n}j", f"0:{n / 2}:0.5") for n in shape) + ","
        if self._chance(0.4):
            option = self._one("", ", endpoint=False", ", dtype='float32'")
            self._say(f"= np.linspace({self._one(0, -1.5, 0.1)}, {self._one(1, 7, -3)}, {last}{option})",
                      f"= np.arange({prod(shape)}).reshape({shape})")  # fmt: skip
            return
        made = self._one(f"np.meshgrid({lines}, indexing='ij')", f"np.meshgrid({lines})", f"np.mgrid[{slices}]",
                         f"np.meshgrid({lines}, sparse=True)", f"np.ogrid[{slices}]", f"np.indices({shape})",
                         f"np.indices({shape}, 'float32', sparse=True)")  # fmt: skip
        if self._chance(0.5):
            self._say(f"= {made}[{self.random.randrange(len(shape))}]", f"= sum(axis * axis for axis in {made})")
        else:
            self._keep(None, made, "= @o[0]", "= @o[0] - @o[-1]", "= doubled(@o[-1])", "read(@o)")

    def convert(self):
        x, value = self._pick()
        dtype = self._one(*self.dtypes, value.dtype.name, "float64")
        plain = "asarray asarray asanyarray array ascontiguousarray asfortranarray atleast_1d atleast_2d atleast_3d"
        y = self._define(self._one(
            *(f"np.{name}({x})" for name in plain.split()), f"np.asarray({x}, '{dtype}')", f"np.array([{x}, {x}])",
            f"np.asarray({x}, order='{self._one(*'CFK')}')", f"np.array({x}, copy=None, ndmin={self._one(0, 3)})",
            f"np.array({x}, '{dtype}', copy={self._one(True, False, None)})", f"np.atleast_1d({x}, 2)[0]",
            f"np.broadcast_arrays({x}, 1)[0]", f"np.add(*np.broadcast_arrays({x}, {self._operand(value.shape)}))",
        ), f"castable({x}, '{dtype}')")  # fmt: skip
        self._say(f"read({y} is {x})", f"read(({y} is {x}, id({y}) == id({x}), {y} is {x} or {y}.flags.owndata))",
                  f"read({y} is {x} or {y}.base is ({x} if {x}.base is None else {x}.base))",
                  f"read(({y}.flags.c_contiguous, {y}.flags.f_contiguous, {y}.flags.writeable))",
                  f"read((type({y}) is np.ndarray, isinstance({x}, np.generic), np.isscalar({x})))",
                  f"read(np.shares_memory({x}, {y}))", f"{y} += {y}", f"{y}[...] = 1")  # fmt: skip

    def scalar(self):
        x, (y, value) = self._source()[0], self._pick(1)
        k = self._define(self._one(f"({x} > 1).sum()", f"np.argmax({x} > 0)", f"np.sum({x} < 0) // 2 + 1"))
        self.used.add(k)
        for _ in range(self._one(1, 2)):
            self._say(
                f"= {y}[{k} % {len(value) or 1}]", f"= {y}[: {k} % 4 + 1]", f"{y}[{k} % {len(value) or 1}] = 1",
                f"= np.ones({k} % 5 + 1)", f"= np.roll({y}, {k}, 0)", f"= {y} + 1 if {k} > 2 else {y} + {y}",
                f"= [{y}, {y} + 1, {k}][{k} % 3]", f"= {{0: {y}, 1: {y} + 1}}[{k} % 2]", f"= {k} % 2 and {y}",
                f"read({{{k}: 1}}.get(int({k})))", f"read(f\"{{{k}:03d}} {{{k} / 4:.2f}} {{{k} + 1!r}}\")",
                f"read(('%d' % {k}, str({k} > 1), 'abc'[{k} % 3], hash({k}), {k} in (0, 1, 2)))",
                f"read((math.sqrt({k}), round({k} / 3), max({k}, 3), divmod({k}, 3), ({k} / 2).is_integer()))",
                f"read((isinstance({k} / 2, float), type({k} + 1).__name__, ({k} > 1) is np.True_, {k}.item()))",
                f"if 0 < {k} < 9 or not {k} % 3:\n    {y} += {y}", f"for i in range({k} % 3):\n    {y} += {y}",
            )  # fmt: skip

    def loop(self):
        x, y = self._pair(1, writeable=True)
        self._say(
            f"= {x}\nfor i in range({self._one(2, 5, 30)}):\n    @it = @it + {y}",
            f"for i in range(1, min(len({x}), 6)):\n    {x}[i] += {x}[i - 1]",
            f"for row in {x}[:4]:\n    row += row", f"for i, row in enumerate({x}[:3] + 1):\n    read(row)",
            f"for i in range(4):\n    if ({x} > 4 * i).sum() % 2:\n        break\n    {x} += {x}\nelse:\n    read({x})",
            f"i = 0\nwhile (total := ({x} > i).sum()) and i < 3:\n    {x}[{x} > i] = i\n    i += 1\nread(total)",
            f"= {x}\nold = {y}\nfor i in range(4):\n    old, @it = @it, @it + old",
            f"= np.stack([{x} + i for i in range(3)])", f"= sum(row + 1 for row in {x}[:5])",
            f"= {{i: {x} + i for i in range(3)}}[1]", f"= repeatedly({x}, 3)",
            f"read([first + second for first, second in zip({x}[:2], {x} + 1)])",
        )  # fmt: skip

    def container(self):
        x, y = self._pair()
        if self._chance(0.5):
            self._keep(x, self._one(f"[{x} + 1, {x}, {y}]", f"list(({x}, {x} + {y}))", f"[{x} + 1] * 2"),
                       "@o.append(@o[0] + @o[-1])", "@o.extend([@o[-1] + 1, @o[0]])", "= @o.pop()", "@o.reverse()",
                       "@o.insert(0, @o[-1] + 1)", "@o[0] += @o[0]", "@o[-1] = @o[-1] + 1", "@o += [@o[0] + 1]",
                       "= sum(@o)", "read(@o)", "= copy.deepcopy(@o)[0]", "read(pickle.loads(pickle.dumps(@o)))",
                       "= np.array(@o[:1])", "@o[0], @o[-1] = @o[-1], @o[0]", "= @o[1:][0]")  # fmt: skip
        elif self._chance(0.6):
            self._keep(x, self._one(f"{{'u': {x}, 'v': {x} + {y}}}", f"dict(u={x} + 1, v={x})"),
                       "@o.update(u=@o['v'] + 1)", "@o.update({'w': @o['u'] + @o['v']})", "@o['u'] += @o['u']",
                       "= @o.pop('w', @o['u'])", "= @o.setdefault('w', @o['v'] + 1)", "= sum(@o.values())",
                       "read({**@o})", "= (lambda u, v, w=1: u + v + w)(**@o)", "= copy.copy(@o['v'])")  # fmt: skip
        else:
            self._keep(x, self._one(f"({x} + 1, [{x}, {y} + 1])", f"collections.deque([{x}, ({x} + 1, {y})])"),
                       "= doubled(@o[0])", "= np.add(*@o[1])", "read(tuple(@o))", "= @o[1][0] + @o[0]")  # fmt: skip

    def instance(self):
        x, y = self._pair(1, writeable=True)
        form = self._one("operators", "operators", "state", "context")
        if form == "operators":
            self._keep(x, self._one(f"Quantity({x})", f"Quantity({x})[::-1]", f"{y} + Quantity({x})"),
                       "= (@o + @o + 1).value", "= (@o.value + @o)[::-1].value", "@o += @o", "@o[:1] = 2", "= @o.twice",
                       "@o.value = @o.value + 1", "= np.asarray(@o)", "= np.array(@o) + 1", "read(not @o)")  # fmt: skip
        elif form == "state":
            self._keep(x, f"Particle({x})", "@o.step()", "= @o.step().step().speed", "= @o.position + @o.speed",
                       "= vars(@o)['speed']", "setattr(@o, 'speed', @o.speed + 1)", "read(@o.history)")  # fmt: skip
        else:
            self._say(f"= {x} + 1\nwith Doubling({x}) as inside:\n    @it = @it + inside + {x}",
                      f"= {x} + 1\nwith cleared({x}) as saved:\n    @it = @it + saved + {x}",
                      f"= {x} + 1\nDoublesWhenDropped({x})\n@it = @it + {x}",
                      f"holder = [DoublesWhenDropped({x})]\n{x}[:1] = 1\nholder = None\nread({x})")  # fmt: skip

    def suspended(self):
        """Generators and closures. Those that are left at the end escape from the call."""
        x, y = self._pair()
        if self._chance(0.6):
            self._keep(x, self._one(f"stages({x})", f"(v + i for v in [{x}] for i in range(4))",
                                    f"map(doubled, [{x}, {x} + {y}, {x}])", f"itertools.accumulate([{x}, {y}, {x}])"),
                       "= next(@o, np.int8(0))", "read(next(@o, None))", "for value in @o:\n    break",
                       "read(list(itertools.islice(@o, 2)))")  # fmt: skip
        else:
            self._keep(x, self._one(f"running_total({x})", f"lambda k=1, v={x} + 1, w={x}: v + w + k",
                                    f"functools.partial(np.add, {x} + {y})"), "= @o(1)", "read(@o(2))")  # fmt: skip

    def callback(self):
        x, y = self._pair(1)
        few = f"np.ravel({x} > 0)[:5]"
        self._say(
            f"= sorted([{x}, {x} + 1, {y}], key=lambda v: (v > 1).sum())[0]", f"= sum([{x} + 1, {y}, {x}])",
            f"= max({x} + 1, {y}, key=lambda v: np.count_nonzero(v + v))", f"= list(map(doubled, [{x} + 1, {x}]))[0]",
            f"read(sorted(range(3), key=lambda i: (doubled({x}) > 3).sum() % 3))",
            f"= functools.reduce({self._one('operator.add', 'np.add', 'lambda u, v: u + v + 1')}, [{x} + 1, {y}, {x}])",
            f"= np.fromiter((({x} > i).sum() for i in range(4)), 'int64')", f"= np.fromiter({few}, 'float32')",
            f"= np.vectorize(lambda v: v + ({y} > 0).sum())({few})", f"= operator.iadd({x}, {x})",
            f"= np.vectorize(lambda v: (doubled({x}) > 2).sum(), otypes='d')({few})",
            f"= np.apply_along_axis(lambda row: row + row, -1, ({x} + 1)[:2])",
            f"= np.fromfunction(lambda *axes: sum(axes) + {x}, {x}.shape)",
        )  # fmt: skip

    def foreign(self):
        """Ways into an array's memory that name no array when they are used."""
        x, value = self._pick(1, writeable=True)
        index = tuple(self.random.randrange(length or 1) for length in value.shape)
        early = x in self.model.arguments and self._chance(0.4)
        form = self._one("memoryview", "reader", "writer", "flat", "buffer", "bytes", "call")
        if form == "memoryview" and value.dtype.char not in "eFD":
            self._keep(x, self._one(f"memoryview({x})", f"{x}.data"), f"read(@o[{index}])", f"@o[{index}] = 1",
                       "read(@o.tolist())", "= np.asarray(@o)", argument=early)  # fmt: skip
        elif form == "reader":
            self._keep(x, f"{x}.{self._one('tolist', 'copy', 'any', 'flatten')}", "read(@o())", argument=early)
        elif form == "writer":
            name, call = self._one(("fill", 2), ("__setitem__", f"{index}, 3"), ("put", "0, 1"), ("__iadd__", True))
            self._keep(x, f"{x}.{name}", f"@o({call})", argument=early)
        elif form == "flat":
            self._keep(x, f"{x}.flat", "read(@o[0])", "@o[-1] = 2", "= @o[::2]", argument=early)
        elif form == "buffer" and value.flags.c_contiguous:
            other = self._define(f"np.frombuffer({self._one(x, f'{x}.data')}, {x}.dtype)")
            self._say(f"{x} += {x}\nread({other})", f"= {x} + 1\n{other}[:2] = 3")
        elif form == "bytes":
            self._keep(None, f"bytearray(i % 7 for i in range({self.shape[-1]}))", "read(sum(@o))")
            holder = next(reversed(self.uses))
            array = self._define(f"np.frombuffer({holder}, 'uint8')")
            self.uses[holder] = array, [f"{holder}[0] = 5", f"read({holder}[-1])", f"read(bytes({holder}))",
                                        f"read(4 in {holder})", f"read([byte for byte in {holder}])"]  # fmt: skip
            self.use(holder)
        else:
            self._say(f"np.random.default_rng(1).shuffle({x})", f"read(({x} > 0).tobytes())", f"read(repr({x} > 0))",
                      f"= {x} + np.random.default_rng(2).integers(0, 5, {x}.shape)")  # fmt: skip

    def interruption(self):
        x, y = self._pair(1, writeable=True)
        self._say(
            f"= {x} + 1\ntry:\n    interrupt({x})\nexcept Interrupted as error:\n    @it = @it + error.args[0]",
            f"= {x} + 1\nwith Doubling({x}):\n    @it = @it + {y}\n    interrupt(@it)\n    @it = None",
            f"try:\n    {x} += {x}\n    {x}[{x}.size] = 1\n    {x} += {x}\nfinally:\n    read({x})",
            f"with contextlib.suppress(Interrupted):\n    sorted([{x}, {x}], key=interrupt)",
            f"with contextlib.suppress(Interrupted), cleared({x}):\n    [interrupt(v) for v in stages({x})]",
            f"= doubled({x}) + np.ones({x}.shape + (71,))[..., :{x}.shape[-1] + 2]",
            f"for i in range(3):\n    {x} += {x}\n    read(1 // int(({x} != {x}).sum() + 1 - i))",
        )  # fmt: skip
