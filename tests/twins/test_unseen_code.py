"""Code that starts with no call in the twin finds every value in place."""

import gc
import operator
import signal
import sys
import threading
import time
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from following import Cases, agree, each_size, fused, queueing, values

case = Cases()


class Witness:
    """Notes an array's first element whenever one of its special methods runs."""

    def __init__(self, x, seen):
        self.x, self.seen = x, seen

    def look(self, *_):
        self.seen.append(self.x.item(0))
        return 1

    __hash__ = __eq__ = __lt__ = __index__ = __missing__ = __delitem__ = __delattr__ = look

    def __repr__(self):
        return str(self.look())


class Mortal(Witness):
    __del__ = Witness.look


@case
def finaliser(x):
    mortal = Mortal(x, seen := [])
    x += 1
    del mortal
    x += 1
    return seen


@case
def finaliser_that_writes(x):
    class Resets:
        def __del__(self):
            x[:] = 9

    resets = Resets()
    y = x * 2
    del resets
    return y + x


@case
def finaliser_of_a_callees_local(x):
    def inner(x):
        mortal = Mortal(x, seen)
        x += 1
        return mortal.x * 2

    seen = []
    return inner(x) + 1, seen


@case
def finaliser_during_an_exception(x):
    seen = []
    try:
        [Mortal(x, seen), x.__iadd__(1), 1 / 0]
    except ZeroDivisionError:
        x += 1
    return seen


@case
def weak_reference_callback(x):
    target, witness = Witness(x, []), Witness(x, [])
    reference = weakref.ref(target, witness.look)
    x += 1
    del target
    x += 1
    return witness.seen, reference()


@case
def finalize_with_a_compiled_function(x):
    target, copy = Witness(x, []), np.zeros(len(x))
    weakref.finalize(target, np.copyto, copy, x)
    x += 1
    del target
    x += 1
    return copy


@case
def weak_reference_to_an_operand(x):
    y = x + 1
    reference = weakref.ref(y)
    z = y * 2
    del y
    return reference(), z


@case
def abandoned_generator(x):
    def guard():
        try:
            yield
        finally:
            seen.append(float(x[0]))
            x[1:] += 1

    seen, generator = [], guard()
    next(generator)
    x += 1
    del generator
    return seen, memoryview(x)[1]


@case
def keys_of_dicts_and_sets(x):
    key, twin = Witness(x, seen := []), Witness(x, seen)
    x += 1
    table = {key: 1}
    x += 1
    table[twin] += 1
    x += 1
    found = twin in {key}
    x += 1
    del table[twin]
    return seen, found


@case
def comparisons_in_lists(x):
    first, second = Witness(x, seen := []), Witness(x, seen)
    x += 1
    found = [[first] == [second]]
    x += 1
    found += [first in [second]]
    x += 1
    found += [len(sorted([first, second]))]
    return seen, found


@case
def conversions(x):
    witness = Witness(x, seen := [])
    x += 1
    found = [x[witness]]
    x += 1
    found += [f"{witness}"]
    x += 1
    found += [x[witness:].shape, range(witness)]
    x += 1
    del witness[0]
    x += 1
    del witness.anything
    return seen, found


@case
def missing_key(x):
    table = type("Table", (dict,), {"__missing__": lambda self, key: x.item(key)})()
    x += 1
    return table[3]


@case
def sort_keys(x):
    x += 1
    orders = [sorted(range(9), key=lambda k: x[k])]
    x *= -1
    orders += [sorted(range(9), key=x.__getitem__)]
    x *= -1
    orders += [max(range(9), key=x.item), min([x[:3], x[3:6] - 9], key=np.sum), min([x[:3] + 9, x[3:6]], key=sum)]
    return orders + [sorted([x + 1, x - 1], key=operator.itemgetter(0))]


@case
def class_hooks(x):
    class Meta(type):
        def __instancecheck__(cls, value):
            return bool(value[0] > 1)

        @property
        def first(cls):
            return x.item(0)

    class Base(metaclass=Meta):
        def __class_getitem__(cls, key):
            return x.item(key)

    x += 1
    found = [isinstance(x + 0, Base)]
    x += 1
    found += [Base.first]
    x += 1
    return [*found, Base[0]]


@case
def subclass_hook_of_an_abstract_class(x):
    import abc

    class Positive(abc.ABC):  # noqa: B024
        @classmethod
        def __subclasshook__(cls, other):
            return x.item(0) > 1

    x += 1
    return isinstance(x, Positive)


@case
def array_protocols(x):
    class Converts:
        def __array__(self, dtype=None, copy=None):
            return x.copy()

    class Finalised(np.ndarray):
        def __array_finalize__(self, source):
            self.first = self.item(0)

    converts = Converts()
    x += 1
    found = [np.asarray(converts), (x + 1).view(Finalised).first]
    x += 1
    return [*found, x + converts]


@case
def error_callback(x):
    witness = Witness(x, [])
    with np.errstate(call=witness.look, divide="call"):
        x += 1
        x / 0
    return witness.seen


@case.each()
@each_size
def test_unseen_code(function, size):
    agree(function, size)


@each_size
def test_collector_callbacks(size):
    x, seen, results = values(size), [], []

    def look(phase, info):
        seen.extend(y.item(0) for y in results[-1:])

    def work(x):
        litter = []
        for _ in range(50):
            results.append(x + 1)
            litter += [[[]] for _ in range(30)]
        return litter

    thresholds = gc.get_threshold()
    gc.callbacks.append(look)
    gc.set_threshold(5)
    try:
        with queueing(size):
            fused(work, x)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(look)
    assert set(seen) == {x[0] + 1}
    assert all(np.array_equal(y, x + 1) for y in results)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there are no interval timers")
def test_signal_handler():
    state, seen = SimpleNamespace(field=values() + 1), []

    def work(x):
        while len(seen) < 50:
            state.field = x + 1

    previous = signal.signal(signal.SIGVTALRM, lambda *_: seen.append(state.field.item(0)))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        fused(work, values())
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert set(seen) == {values()[0] + 1}


def test_a_module_that_is_imported(tmp_path, monkeypatch):
    (tmp_path / "imported_late.py").write_text("import sys\nFIRST = sys.modules['late_state'].field.item(0)\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "late_state", state := type(sys)("late_state"))
    state.__getattr__ = lambda name: state.field.item(1) if name == "second" else getattr(None, name)

    def work(x):
        state.field = x + 1
        from imported_late import FIRST

        state.field = x + 2
        from late_state import second

        return FIRST, second

    try:
        assert fused(work, values()) == (values()[0] + 1, values()[1] + 2)
    finally:
        sys.modules.pop("imported_late", None)


STORES = {
    "attribute": ("box.field = x + 1", "box.field"),
    "scalar": ("box.peak = (x * 0 + x[0] + 1).max()", "[box.peak]"),
    "view": ("box.field = (x + 1)[:4]", "box.field"),
    "item": ("box.items[0] = x + 1", "box.items[0]"),
    "slice": ("box.items[:] = [x + 1]", "box.items[0]"),
    "append": ("box.items.append(x + 1); del box.items[0]", "box.items[-1]"),
    "extend": ("box.items.extend([x + 1]); del box.items[0]", "box.items[-1]"),
    "extend_by_generator": ("box.items.extend(x + k for k in [1]); del box.items[0]", "box.items[-1]"),
    "add": ("items = box.items; items += [x + 1]; del items[0]", "box.items[-1]"),
    "update": ("vars(box).update(field=x + 1)", "box.field"),
    "merge": ("table = vars(box); table |= {'field': x + 1}", "box.field"),
    "setattr": ("setattr(box, 'field', x + 1)", "box.field"),
    "nested": ("box.items = [{'a': (x + 1,)}['a'][0]]", "box.items[0]"),
    "global": ("global shared; shared = x + 1", "shared"),
}


@pytest.mark.parametrize("kind", STORES)
def test_another_thread_polls_what_is_stored(kind):
    x, seen, done = values(), [], threading.Event()
    box = SimpleNamespace(field=x + 1, peak=x[0] + 1, items=[x + 1])
    store, load = STORES[kind]
    namespace = {"box": box, "seen": seen, "shared": x + 1}
    # The short wait holds no call, so only the interpreter's own switch lets the other thread in.
    exec(f"def work(x):\n    {store}\n    looks = len(seen)\n    for _ in range(40):\n"
         f"        if len(seen) > looks + 1: break\n        7**20000\n"
         f"def look(): return {load}[0]", namespace)

    def poll():
        while not done.is_set():
            seen.append(namespace["look"]())
            time.sleep(0)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    (thread := threading.Thread(target=poll)).start()
    try:
        fused(namespace["work"], x)
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)
    assert set(seen) == {x[0] + 1}


def test_threads_fuse_the_same_function_at_once():
    def work(x, k):
        return [float((y * k).max()) for y in (x + n for n in range(100))]

    results = {}
    threads = [threading.Thread(target=lambda k=k: results.update({k: fused(work, values(), k)})) for k in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: work(values(), k) for k in range(1, 5)}
