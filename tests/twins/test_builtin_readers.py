"""Compiled code that twins trust not to look at a pending value, given values that it does look at."""

import collections
import contextvars
import copy
import enum
import functools
import itertools
import math
import re
import types
import typing
import weakref

import numpy as np
import pytest
from following import agree_on_each, each_line, each_size


class Holder:
    def __init__(self, value):
        self.value = value


class Sequence(Holder):
    def __len__(self):
        return len(self.value)

    def __getitem__(self, place):
        return self.value[place]


class Iterable(Holder):
    def __iter__(self):
        return iter(self.value)


class Peaks(Holder):
    def __iter__(self):
        for k in (1, 2):
            yield self.value.max() * k


class Convertible(Holder):
    def __float__(self):
        return float(self.value)


BASES = {"List": list, "Dict": dict, "Tuple": tuple, "Float": float, "Subclass": np.ndarray, "Failure": Exception}
MODULES = collections, contextvars, copy, enum, functools, itertools, math, re, types, typing, weakref
NAMES = {
    **globals(), **{module.__name__: module for module in MODULES}, "variable": contextvars.ContextVar("variable"),
    **{name: type(name, (base,), {}) for name, base in BASES.items()},
}


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@each_size
@each_line("""
    s = x.max(); Float(s)
    s = x.max(); float.__new__(Float, s)
    s = x.max(); str(Tuple([s]))
    s = x.max(); List([s]) == [5.75]
    s = x.max(); str(Dict(a=s))
    s = x.max(); d = collections.OrderedDict(); d[1] = s + 1; str(d.values())
    d = collections.OrderedDict(); v = d.values(); d[1] = x.max() + 1; max(v)
    d = collections.deque(); d.append(x.max()); 5.75 in d
    d = collections.deque(); i = x.max(); d.append(i); max(d), sum(d)
    max(Peaks(x)), sum(Peaks(x)), sorted(Peaks(x)), list(Peaks(x))
    a, b = Peaks(x); a + b
    max(Iterable([x.max(), 1]))
    max(Sequence([x.max(), 1]))
    np.array(Sequence([x.max(), 1]))
    list(zip(Iterable(x + 1), range(3)))
    list(zip(Sequence(x + 1), range(3)))
    list(enumerate(Peaks(x)))
    [*Iterable(x + 1)][:2]
    list(reversed(Sequence((x + 1)[:3])))
    dict(Iterable([(x.max(), 1)]))
    dict(a=1, **{'b': x.max()})
    dict(zip((x + 1)[:3], 'abc'))
    dict(enumerate((x + 1)[:3]))
    dict([(x + 1)[:2]])
    dict((x + 1).reshape(-1, 2)[:3])
    list(zip(*(x + 1).reshape(2, -1)[:, :3]))
    list(zip(x, x + 1, strict=True))[0]
    z = zip([1, 2], x); x += 1; list(z)
    z = enumerate(x); x += 1; dict(z)[0]
    z = iter(x); x += 1; list(z)[0]
    z = iter(x); x += 1; a, *b = z; a
    z = iter(x); x += 1; 1.25 in z
    z = iter(x); x += 1; tuple(zip(z))[0]
    z = reversed(x); x += 1; next(z)
    z = iter(x.reshape(4, -1)); x += 1; next(z) + 1
    z = iter(x.max, 0); x += 1; next(z)
    z = map(x.item, [0, 1]); x += 1; next(z)
    z = zip(map(x.item, [0, 1])); x += 1; next(z)
    z = zip(x, (x.__iadd__(1) is None for _ in 'ab')); list(z)
    z = zip((x.__iadd__(1) is None for _ in 'ab'), x); list(z)
    items = []; items[:] = (x + 1)[:3]; items
    items = []; items.extend((x + 1)[:3]); items
    items = []; items += (k.max() for k in [x]); items
    [1, 2] + list((x + 1)[:2])
    sorted((k.max() for k in [x, x - 9]), key=abs)
    max((k for k in [x, x + 9]), key=np.max)[0]
    max((k for k in [x, x + 9]), key=sum)[0]
    max((k for k in [x, x + 9]), key=np.sum)[0]
    max((k for k in [0, 1]), key=lambda k: x[k])
    max([0, 1, 2, 3, 4, 5], key=Holder(x + 1).value.item)
    max([Holder(x.max()), Holder(1)], key=vars().get('q', lambda h: h.value)).value
    max([Holder([x.max()]), Holder([1])], key=repr) is None
    max([np.arange(3)], key=len)
    sorted([x.max(), x.min()], key=float)
    sorted(x[:5] + 1)
    min(x[:5] + 1), any(x[:5] - x[:5]), set((x + 1)[:3].tolist())
    set((k + 0 for k in (x + 1)[:3])) == set((x + 1)[:3])
    v = (x + 1).view(Subclass); (v * 2)[:3].view(np.ndarray)
    v = (x + 1).view(Subclass); v[3], v[1:4].tolist(), len(v), v.T[0], float(v.sum())
    v = (x + 1).view(Subclass); v[0] = 5; v.base
    v = x.view(Subclass); y = x * 2; v[0] = 5; y
    v = x.view(Subclass); y = x * 2; v += 5; y
    v = (x + 1).view(Subclass); [k for k in v[:3]]
    v = (x + 1).view(Subclass)[:3]; a, b, c = v; a
    v = (x + 1).view(np.matrix); (v * v.T).item()
    v = (x + 1).view(np.memmap); v[:3].tolist(), (v + 1)[0]
    np.ndarray((3,), float, x + 1)
    np.ndarray.__new__(Subclass, (3,), float, x + 1).tolist()
    (x + 1).view(np.uint8)[:16]
    (x + 1).view('U2')[1:3].tobytes()
    (x + 1).view('i4,i4')['f1'][:3]
    ((x + 1) * 1j).imag[:3] + 1
    (x + 1).imag[:3]
    (x + 1).reshape(4, -1).diagonal() + 1
    (x + 1)[5:5], (x + 1)[len(x):]
    (x + 1)[3, ...], (x + 1)[3, ...] + 1
    (x + 1)[True].shape, (x + 1)[np.True_].shape
    (x + 1)[np.array(3)]
    (x + 1)[np.array(3):][:2]
    np.split(x + 1, [x.argmax()])[0]
    np.squeeze([x + 1])[:3]
    np.transpose(x.max())
    np.atleast_1d(x.max(), x + 1)
    np.atleast_1d(x + 1, x.max())
    np.atleast_1d(x, [x.max()])
    np.broadcast_arrays(x[:3], Holder(1), x.max())[2]
    np.broadcast_to(x + 1, (2, len(x)), subok=True)[1, :3]
    np.moveaxis((x + 1).reshape(2, 2, -1), [0], [x.argmin() + 1])[0, 0, :3]
    np.rot90((x + 1).reshape(4, -1))[0]
    np.flip(x + 1)[:3], np.real(x + 1)[:3], np.ravel(x + 1)[:3], np.trim_zeros(x + 1).shape
    np.lib.stride_tricks.sliding_window_view(x + 1, 3)[0]
    np.result_type(x + 1, x.max()), np.can_cast((x + 1).dtype, 'f4'), np.min_scalar_type(x.max().astype(int) * 100)
    np.dtype((float, (x > 0).sum() // len(x) * 2))
    np.finfo((x + 1).dtype).eps
    np.geterr()['over'] == 'raise'
    np.iinfo(np.int8).max + x.argmax()
    np.r_[x.max(), (x + 1)[:2]], np.c_[x + 1, x][0], np.s_[x.argmax():]
    np.ix_((x > 2)[:5], [1])
    np.errstate(all='ignore')(lambda: (x + 1)[0])()
    variable.set(x.max()); str(variable.get())
    t = variable.set(x.max()); t = variable.set(1); str(t.old_value)
    str(Failure(x.max()))
    e = Failure(); e.args = (x.max(),); str(e)
    e = Failure(); e.value = x.max(); str(e.value), str(vars(e))
    f = lambda: 0; f.value = x.max(); f'{f.value}', str(f.__dict__)
    f = lambda a=x.max(): 0; str(f.__defaults__), '{0.__defaults__}'.format(f)
    s = x.max(); f = lambda: s; str(f.__closure__[0].cell_contents)
    s = x.max(); c = (lambda: s).__closure__[0]; c == types.CellType(5.75)
    Holder.k = x.max(); '{0.k}'.format(Holder)
    Holder.k = x.max(); str(vars(Holder)['k']), str(Holder.__dict__.get('k'))
    repr(list[x.max()])
    repr(typing.Literal[x.max()])
    repr(Holder(1).__init__.__func__.__get__(x.max()))
    m = (x + 1).sum; y = x + 2; m.__self__[0]
    p = functools.partial(np.add, x.max()); p.args[0] + 1, p(1)
    math.sqrt(Convertible(x.max()))
    math.hypot(*(x + 1)[:2])
    complex(x.max(), x.min()), int(x.max()), int('11', x.argmin() + 2)
    re.compile(b'.').findall((x + 1)[:1])
    re.compile('a').match('ba', x.argmin() + 1) is None
    'abc'.startswith('b', x.argmin() + 1)
    b''.join([(x + 1)[:1]])
    str((x + 1)[:1].view('u1'), 'latin1')
    int.from_bytes((x + 1)[:1].view('u1'), 'little')
    5 .to_bytes(x.argmin() + 2, 'little')
    b'a' + (x + 1)[:1].data
    bytearray(b'a').__add__((x + 1)[:1])
    'a' * (x.argmin() + 2)
    b'%b' % (x + 1)[:1].data
    range(5).index(x.argmin() + 2), range(5).count(x.argmin() + 7), x.argmin() + 7 in range(5)
    {1} | {x.argmin() + 1}, {1}.union([x.argmin() + 1]), {1}.issubset(iter([x.argmin() + 1]))
    {1: 2}.keys() & [x.argmin() + 1]
    {1: x.max()}.items() & {(1, 5.75)}
    (1, 5.75) in {1: x.max()}.items()
    {1: x.max()}.items() == {1: 5.75}.items()
    {(1, 2): 3}[x.argmin() + 1, 2]
    [[x.max()] * 300] == [[5.75] * 300]
    items = [x.max()]; items.append(items); str(items)
    items = [x.max()]; items.remove(5.75); items
    items = [3, x.max()]; items.__lt__([3, 6])
    slice(x.max()) == slice(5.75)
    x.max().__array__(), x.max().__reduce__()[1][1], x.max().view('i8')
    x.max() + [1, 2], [1, 2] * x.argmax(), x.max() == None, x.max() == 'a'
    x.max() + Float(1), Float(1) + x.max(), Float(1) < x.max()
    x.max() * enum.IntEnum('A', 'a b').b
    (x + 1) * Float(2)
    x + 1 + range(len(x))
    x + 1 == None
    (x + 1)[:3] + (x.max(), 1, 2)
    (x + 1)[range(3)], (x + 1)[[x.argmax()]], (x + 1)[List([1, 2])]
    y = np.zeros(3); y[:] = [x.max(), 1, 2]; y
    y = np.zeros(3); y[:] = Sequence([x.max(), 1, 2]); y
    y = np.zeros(3, int); y[0] = x.max(); y
    y = np.zeros(3, 'U9'); y[0] = x.max(); y
    y = np.zeros(3, 'f8,f8'); y[0] = (x.max(), 1); y.tolist()
    y = np.zeros(3, 'f8,f8'); y[0]['f0'] = x.max(); y.tolist()
    y = np.zeros(3); y.flat[0] = x.max(); y
    y = np.zeros(3); y[x.argmin() + 1] += x.max(); y
    y = np.zeros(len(x)); y[0] = x.max(); y[1] = y[0]; y[2] = x.min(); y[:4]
    y = np.zeros(len(x)); y[[0, 1]] = x.max(); y[:4]
    y = np.zeros(len(x)); v = y[:5]; v += 1; w = y + x; y[:6], w
    y = np.zeros(len(x)); v = y[:5]; w = v + 1; y += x; y[:6], w
    y = np.zeros(len(x)); v = np.broadcast_to(y, (2, len(x))); (v + x)[0, :3], y.flags.writeable
    y = np.zeros(len(x)); y.flags.writeable = False; y.flags.writeable = True; y += 1; y
    y = x + 1; v = y[:]; v.flags.writeable = False; y += 1; v + 1
    y = x + 1; v = y[::2]; del y; v + 1, v.base.shape
    y = x + 1; f = y.flags; y2 = y + 1; f.writeable = False; y.flags.writeable, y2
    y = x + 1; y.setflags(write=False); (y + 1).flags.writeable
    y = x[x > 2]; b = y.base; f = np.asarray(y); f is y, len(f)
    y = x[x > 2]; np.result_type(y), np.isscalar(y), np.ndim(y), np.iterable(y)
    y = x[x > 2]; x[:len(y)] = y; x
    y = x[x > 2]; z = np.zeros(len(x)); z[x > 2] = y * 2; z
    y = x[x > 2]; z = np.zeros(len(x)); z[x > 2] = y; y += 1; z, y
    y = x[x > 2]; y2 = y[y > 3]; y += 1; y2[y2 > 4].shape, y
    y = x[x > 2]; np.add(y, 1, out=y) is y, y
    y = x[x > 2]; y.astype('f4', copy=False).shape, y.astype(float, copy=False) is y
    y = (x > 2)[x > 1]; x[x > 1][y]
    y = x[x > 2]; sorted([x, y], key=len)[0].shape
    y = x[x > 2]; list(map(len, [y])), max((len(k) for k in [y]))
    y = x[x > 2]; sorted([Holder(x), Holder(y)], key=lambda h: len(h.value))[0].value.shape
    y = x[x > 2]; np.iinfo(int).max, np.issubdtype(y.dtype, float), len(y)
    d = collections.defaultdict(x.copy); x += 1; d[0]
    d = collections.defaultdict(functools.partial(np.array, x)); x += 1; d[0]
    d = collections.defaultdict(x.tolist); x += 1; d[0][0]
    list(itertools.starmap(lambda a, b: a + b, [(x + 1)[:2]]))
    [k for k in itertools.starmap(lambda a, b: a + b, [(x + 1)[:2]])]
    [k for k in itertools.starmap(lambda a, b: a + b, (x + 1).reshape(-1, 2)[:2])]
    [k for k in map(lambda a: a + 1, (x + 1)[:2])]
    list(map(lambda a, b: a + b, [1, 2], (x + 1)[:2]))
    list(map(float, [x.max()])), list(map(str, (k.max() for k in [x])))
    [k for k in map(float, (k.max() for k in [x]))]
    [k for k in map(lambda k: k, map(float, (k.max() for k in [x])))]
    [k for k in filter(None, [x.max()])]
    [k for k in filter(lambda k: k, [x.max() - 5.75])]
    [k for k in filter(None, (k.max() - 5.75 for k in [x]))]
    [k for k in itertools.chain([1], (x + 1)[:2])]
    [k for k in itertools.chain((x.__iadd__(1) is None for _ in 'a'), iter(x[:2]))]
    [k for k in itertools.chain(Iterable(x[:2] + 1), Sequence(x[:2] + 2))]
    [k for k in itertools.chain.from_iterable((x[:2] + 1,))]
    y = x + 1; z = zip((x.__iadd__(1) is None for _ in 'ab'), x[:2].copy(), memoryview(x)); y = x * 2; list(z)
    i = iter(x); memoryview(x); z = zip((x.__iadd__(1) is None for _ in 'ab'), i); y = x * 2; [k for k in z]
    i = iter(x); memoryview(x); z = zip((x.__iadd__(1) is None for _ in 'ab'), i); y = x * 2; next(z)
    i = iter(x); memoryview(x); z = map(lambda a, b: b, (x.__iadd__(1) is None for _ in 'ab'), i); y = x * 2; next(z)
    memoryview(x); z = zip((x.__iadd__(1) is None for _ in 'ab'), x); y = x * 2; list(z)
    y = x + 1; dict.fromkeys((k.max() for k in [y]))[6.75]
    y = x + 1; 6.75 in (k.max() for k in [y])
    y = x + 1; {6.75}.issubset((k.max() for k in [y]))
    y = x + 1; 6.75 in Iterable([y.max()])
    y = x + 1; 6.75 in Sequence([y.max()])
    y = x + 1; 6.75 in Peaks(y)
    y = x + 1; math.dist(Peaks(y), [0, 0])
    y = x + 1; ','.join(map(str, Peaks(y)))
    y = x + 1; dict(zip(Peaks(y), 'ab'))[6.75]
    y = x + 1; collections.OrderedDict(zip(Peaks(y), 'ab'))[6.75]
    y = x + 1; Dict(zip(Peaks(y), 'ab'))[6.75]
    y = x + 1; Dict([(y.max(), 1)])[6.75]
    y = x + 1; List(y[:2]), Tuple(y[:2])
    y = x + 1; type('S', (set,), {})([y.max()]) == {6.75}
    items = [x + 1, x - 1]; items.sort(key=np.ndarray.max); items
    items = [Holder(x.max()), Holder(1)]; items.sort(key=lambda h: (h.value,)); items[0].value
    items = [0, 1]; items.sort(key=lambda k: k, reverse=(x > 0).sum()); items
    f = functools.lru_cache(lambda k: k + 1); f(x.max()), f(5.75), f.cache_info().hits
    f = functools.lru_cache(lambda: x.__iadd__(1)); y = x * 2; f(), y
    str(KeyError(x.max())), repr(ValueError(x[x > 2].shape)), ValueError(x.max()).args[0] + 1
    '%s' % ValueError(x.max()), f'{Failure(x.max())}'
    types.MappingProxyType({1: x.max()}) == {1: 5.75}
    5.75 in types.MappingProxyType({1: x.max()}).values()
    types.MappingProxyType(collections.defaultdict(x.copy))[0]
    types.MappingProxyType(x + 1)[0]
    '{0.__self__}'.format((x + 1).sum)[:30]
    '{0.value}'.format(type('K', (), {'value': x.max()}))
    f = lambda: 0; f.value = x.max(); '{0.value}'.format(f)
    m = types.ModuleType('m'); m.value = x.max(); '{0.value}'.format(m)
    '{0[0].value}'.format([Holder(x.max())])
    '{a.value}'.format(a=Holder(x.max()))
    np.float32(x + 1), np.int8(x[x > 2]), np.float64(x) is x
    copy.copy(x + 1), copy.deepcopy([x, x])[1] is x
    np.add.__call__(x, 1), np.piecewise(x + 1, [x > 2], [lambda v: v * 2, np.sqrt])
    np.broadcast_shapes((x.argmin() + 2,), x[x > 2].shape[:0])
    r = weakref.ref((y := (x + 1))); r()[0]
    r = weakref.ref((y := (x + 1)[:2])); z = y * 2; del y; r()
    r = weakref.proxy(x); x += 1; r[0], r.max(), len(r)
    h = Holder(1); r = weakref.ref(h); h.value = x * 2; r().value[0]
    Holder.k = x.max(); Holder.k.item(), repr(list[Holder.k])
    repr(list[x.max()]), list[x.max()] == list[5.75]
    y = x + 1; list.__eq__([y.max()], [6.75]), dict.__contains__({6.75: 1}, y.max())
    z = zip((x.__iadd__(1) for _ in 'ab'), x.view()); [k for _, k in z]
    i = iter(x); x.tobytes(); y = x * 2; next(map(lambda a, b: b, (x.__iadd__(1) for _ in 'a'), i))
""")
def test_reader(source, size):
    agree_on_each(source, NAMES, size)
