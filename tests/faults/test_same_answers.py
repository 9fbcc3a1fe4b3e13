"""Code that could tell a fused call from a plain one. Each scenario is run with `nd.fuse` and with no decorator."""

import collections
import contextlib
import dataclasses
import functools
import io
import types

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd

SCENARIOS = {}
SHARED = KEPT = None


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def line():
    return np.arange(40_000.0) % 97 - 40


# ---- an argument that is also reached by another name


def through(other_name, a):
    """Reads and writes of `a`, each followed by the opposite through a plain array on the same memory."""
    before = a * 2
    other_name()[:] = 1
    a += 2
    return before, other_name().sum()


@dataclasses.dataclass(slots=True)
class Slotted:
    values: object


def _shared():
    return SHARED


@scenario
def a_closure(fuse):
    x = line()
    return fuse(lambda a: through(lambda: x[::2], a))(x)


@scenario
def a_global_that_a_helper_names(fuse):
    global SHARED
    SHARED = line()
    return fuse(lambda a: through(_shared, a))(SHARED[1:])


@scenario
def a_default_and_a_partial(fuse):
    x, y = line(), line()
    bound = functools.partial(lambda b, a: through(lambda: b, a), y)
    return fuse(lambda a, b=x: through(lambda: b, a))(x), fuse(bound)(y)


@scenario
def an_attribute_behind_a_property_and_a_method(fuse):
    class Model:
        @property
        def weights(self):
            return self._layers["first"]

        @fuse
        def current(self):
            return self.weights

        @np.errstate(all="ignore")
        def step(self, a):
            return through(self.current, a)

    model = Model()
    model._layers = {"first": line()}
    return fuse(model.step)(model.weights)


@scenario
def a_part_of_another_argument(fuse):
    ways = [
        (Slotted, lambda b: b.values),
        (lambda x: collections.OrderedDict(x=x), lambda b: b["x"]),
        (lambda x: collections.deque([x]), lambda b: b[0]),
        (np.ma.array, lambda b: b.data),
        (lambda x: x.view([("field", "f8")]), lambda b: b["field"]),
        (lambda x: x.view(">i8"), lambda b: b),
    ]
    results = []
    for wrap, reach in ways:
        x = line()
        results.append(fuse(lambda a, b, reach=reach: through(lambda: reach(b), a))(x, wrap(x)))
    return results


@scenario
def a_container_that_a_closure_holds(fuse):
    def f(items):
        items.append(items[0] + 1)
        history.append(len(history))

    history = [line()]
    fuse(f)(history)
    return history


@scenario
def the_same_array_twice(fuse):
    def f(a, b, c):
        a += b[::-1]
        c *= 2
        return a is b, a + b

    x = line()
    return fuse(f)(x, x, x[100:]), x


# ---- results that leave by another way than `return`


@scenario
def in_an_exception_and_before_one(fuse):
    def f(a):
        holder.doubled = a * 2
        raise ValueError(a + 1, a.max())

    holder = types.SimpleNamespace()
    with pytest.raises(ValueError) as caught:
        fuse(f)(line())
    return caught.value.args, holder.doubled


def _keep(value):
    global KEPT
    KEPT = value


@scenario
def on_classes_functions_defaults_and_globals(fuse):
    class Registry:
        pass

    def f(a, cache={}):  # noqa: B006
        Registry.latest, f.latest, cache["latest"] = a + 1, a + 2, a + 3
        _keep(a + 4)

    fuse(f)(line())
    return Registry.latest, f.latest, f.__defaults__, KEPT


@scenario
def in_keys_sets_object_arrays_and_long_lists(fuse):
    def f(a):
        ragged = np.empty(2, object)
        ragged[0], ragged[1] = a[:5] * 2, a.min()
        history.extend(a.max() + step for step in range(1000))
        return {a.max(): 1, "other": 2, a.min(): a * 2}, {a.max()}, ragged

    history = []
    table, members, ragged = fuse(f)(line())
    return list(table.items()), list(members), list(ragged), history


@scenario
def in_a_closure_that_is_returned(fuse):
    def f(a):
        doubled = a * 2
        return lambda: doubled + a

    return fuse(f)(line())()


@scenario
def an_argument_container_that_is_kept(fuse):
    parameters = [line()]
    return fuse(lambda items: Slotted(items))(parameters).values is parameters


# ---- awkward arrays and NumPy's state


@scenario
def unaligned_byte_swapped_and_read_only_input(fuse):
    def f(unaligned, swapped, frozen):
        unaligned[::2] *= frozen[1::2]
        with pytest.raises(ValueError, match="read-only"):
            frozen += 1
        return unaligned.sum(), np.where(frozen > 0, swapped, unaligned), swapped + frozen, frozen.astype(">f4"), frozen

    unaligned, frozen = np.zeros(8 * 40_000 + 1, np.uint8)[1:].view(float), line()
    unaligned[:], frozen.flags.writeable = line(), False
    return fuse(f)(unaligned, line().astype(">f8"), frozen), unaligned


@scenario
def masked_arrays_and_subclasses(fuse):
    class Tagged(np.ndarray):
        pass

    def f(a, masked, tagged):
        masked += a * 2
        masked[a > 30] = np.ma.masked
        return a + masked, masked * np.abs(a), np.ma.masked_where(a > 0, a * 2), a - tagged, (a * 2).view(Tagged)

    results = fuse(f)(line(), np.ma.masked_less(line(), 0), line().view(Tagged))
    return [(type(each).__name__, np.ma.getmaskarray(each), np.array(np.ma.filled(each, 0))) for each in results]


@scenario
def errstate_that_raises(fuse):
    def raises(function):
        with np.errstate(all="raise"), contextlib.suppress(FloatingPointError):
            fuse(function)(line())
            return False
        return True

    return list(map(raises, [np.log, lambda a: np.log(a[a > 0]), lambda a: (a * 0 + 1e308).sum(), lambda a: a.max() / 0,
                             lambda a: (a * 1e300).astype("f4"), lambda a: (a * 1e200) @ (a * 1e200)]))  # fmt: skip


@scenario
def random_numbers(fuse):
    def f(a, generator):
        buffer, total = np.empty(a.shape), a * 0
        for _ in range(3):
            generator.random(out=buffer)
            total = total + a * buffer
        return total, generator.normal(a, np.abs(a)), generator.choice(a * 2, 5), generator.permutation(a * 2)

    return fuse(f)(line(), np.random.default_rng(0))


@scenario
def shuffled_rows(fuse):
    def f(a):
        doubled = a * 2
        np.random.default_rng(0).shuffle(doubled)
        np.random.RandomState(0).shuffle(a)
        return doubled, a

    return fuse(f)(line().reshape(200, 200))


@scenario
def printing(fuse):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        fuse(lambda a: print(a * 2, repr(a > 0), [a.max()], f"{a.min():.2f} {a.argmax():d}"))(line())
    return output.getvalue()


@scenario
def asking_for_the_type(fuse):
    @functools.singledispatch
    def kind(_):
        return "other"

    kind.register(np.ndarray, lambda _: "array")
    kind.register(float, lambda _: "float")
    def describe(value):
        protocols = [isinstance(value, getattr(collections.abc, name)) for name in ("Sized", "Iterable", "Hashable")]
        return kind(value), np.isscalar(value), np.iterable(value), hasattr(value, "__len__"), protocols

    return fuse(lambda a: (describe(a * 2), describe(a.max()), (a * 2).__array_interface__["shape"]))(line())


# ---- nested and recursive functions, methods and generators


@scenario
def nested_calls(fuse):
    @fuse
    def scale(a, factor):
        a *= factor
        return a.sum()

    @fuse
    def outer(a):
        plain = line()
        totals = scale(a, plain), scale(plain, 2), scale(a[::2], 3)
        plain[:] = 0
        return totals, a + plain

    x = line()
    return outer(x), x


@scenario
def an_inner_call_that_captures_an_argument_and_raises(fuse):
    def outer(a, whole):
        with contextlib.suppress(ZeroDivisionError):
            fuse(lambda b: (a + b, 1 // 0))(line())
        doubled = whole * 2
        a.fill(0)
        return doubled

    x = line()
    return fuse(outer)(x[::-1], x)


@scenario
def recursion(fuse):
    @fuse
    def halve(a, depth):
        if depth == 0:
            return a.sum()
        a[::2] += 1
        return halve(a[: len(a) // 2], depth - 1) - halve(a[len(a) // 2 :] * 2, depth - 1)

    @fuse
    def forever(a):
        a += 0
        return forever(a)

    x = line()
    with pytest.raises(RecursionError):
        forever(x)
    return halve(x, 5), x


@scenario
def methods_of_every_kind(fuse):
    class Base:
        @fuse
        def apply(self, a):
            return a * self.factor

    class Scaler(Base):
        factor = 3

        @fuse
        def apply(self, a):
            return super().apply(a) + self.static(a) + self.of_class(a)

        static = staticmethod(fuse(lambda a: a - 1))
        of_class = classmethod(fuse(lambda cls, a: a * cls.factor))
        __call__ = fuse(lambda self, a: self.apply(a) * self.table)
        table = property(fuse(lambda self: line() + 1))

    return Scaler()(line()), Scaler.of_class(line()), Scaler.static(line())


@scenario
def generators_that_take_turns(fuse):
    @fuse
    def running(a):
        total = a * 0
        try:
            while True:
                total += a * ((yield total + 1) or 1)
        except KeyError:
            a -= total
            yield total

    x, results = line(), []
    first, second = running(x), running(x)
    for factor in (None, 2, 3):
        results += [first.send(factor), next(second)]
        x += 1
    return results, first.throw(KeyError()), second.close(), x


@pytest.mark.parametrize("name", SCENARIOS)
def test_fused_and_plain_give_the_same(name):
    assert_same(SCENARIOS[name](nd.fuse), SCENARIOS[name](lambda function: function))


def test_arrays_that_the_code_does_not_name_cost_no_fusion(stats):
    global SHARED
    holder = types.SimpleNamespace(values=line(), scale=line())
    SHARED = holder.values
    nd.fuse(lambda a, b: a * 2 + a * len(b.scale) if b else b.SHARED)(holder.values, holder)
    assert (stats.passes, stats.buffers_allocated) == (1, 1)


def test_explain_says_why_a_shuffle_is_not_fused():
    report = nd.explain(lambda a: np.random.shuffle(a * 2), line())
    assert "shuffle is compiled code" in report.cuts[0].reason


def test_a_generator_expression_that_escapes_gives_real_arrays():
    x = line()
    items = list(nd.fuse(lambda a: (a * factor for factor in (2, 3)))(x))
    x[:] = 0
    assert_same(np.asarray(items[0] + items[1]), line() * 5)
