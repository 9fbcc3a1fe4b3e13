"""The callees of Python and NumPy that need less than everything completed. Importing this module declares them."""

from __future__ import annotations

import abc
import collections
import contextvars
import functools
import itertools
import math
import operator
import re
import sys
import threading
import types
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, Generic

import numpy as np

from ..decorator import fuse
from .hooks import Way, declare_blind, declare_blind_type, declare_shortcuts, operator_table, set_rule

_EVERYTHING, _SECOND, _ALL_BUT_FIRST = -1, 2, -2  # the positions whose values are read, as bits


def _members(owner: Any, names: str) -> Iterator[Any]:
    """Those of the names that this version of the owner has."""
    return (getattr(owner, name) for name in names.split() if hasattr(owner, name))


def _methods(*classes: type) -> Iterator[Any]:
    return (each for cls in classes for each in vars(cls).values() if isinstance(each, types.MethodDescriptorType))


def _declare(way: Way, *callees: Any, **options: Any) -> None:
    for callee in callees:
        set_rule(callee, way, **options)


def _declare_python() -> None:
    _declare(
        Way.BLIND,
        *(isinstance, issubclass, type, id, callable, super, slice, object, object.__init__, vars, globals, locals),
        *(functools.partial, types.SimpleNamespace, operator.is_, operator.is_not, sys._getframe, sys.exc_info),
        *(type.mro, weakref.ref, sys.getrecursionlimit),
        *_members(list, "copy clear reverse"),
        *_members(dict, "copy clear items keys values popitem"),
        *_members(collections.OrderedDict, "items keys values"),
        *_members(types.MappingProxyType, "items keys values"),
        *_members(contextvars.ContextVar, "get set reset"),
    )
    _declare(Way.BLIND, list.append, collections.deque.append, stores=True)
    _declare(Way.BLIND, list.pop, dict.get, dict.pop, dict.__getitem__, dict.__contains__, tuple.__getitem__,
             list.__getitem__, types.MappingProxyType.get, collections.OrderedDict.pop, reads=_SECOND)  # fmt: skip
    _declare(Way.BLIND, list.insert, dict.setdefault, dict.__setitem__, reads=_SECOND, stores=True)
    _declare(
        Way.BLIND,
        *(int, float, complex, str, repr, format, hash, range, round, ord, chr, operator.index),
        *(member for member in vars(math).values() if isinstance(member, types.BuiltinFunctionType)),
        *_methods(str, int, float, complex, set, frozenset, re.Pattern, re.Match),
        *(tuple.index, tuple.count, list.index, list.count, list.remove, list.sort, dict.fromkeys),
        *(getattr(cls, name) for cls in (tuple, list, dict, str, float, int) for name in ("__eq__", "__ne__")),
        *(object.__eq__, object.__ne__, object.__hash__, tuple.__hash__, str.__hash__),
        reads=_EVERYTHING,
    )
    set_rule(str.format_map, Way.FOREIGN)
    _declare(Way.CONSUMES, tuple, list)
    _declare(Way.CONSUMES, list.extend, stores=True)
    _declare(Way.CONSUMES, any, all, max, min, sorted, set, frozenset, math.fsum, math.prod, reads=_EVERYTHING)
    _declare(Way.ITERATES, zip, reversed, map, filter, itertools.chain, itertools.starmap)
    _declare(Way.BLIND, *_members(warnings, "_filters_mutated _filters_mutated_lock_held _acquire_lock _release_lock"))
    _declare(Way.BLIND, collections.defaultdict, reads=_EVERYTHING)
    _declare(Way.BLIND, types.MappingProxyType, Exception, AttributeError, IndexError, KeyError, TypeError, ValueError)
    _declare(Way.ITERATES, enumerate, reads=_SECOND)

    special = {
        **{each.__name__: each for each in (len, bool, iter, next, getattr, hasattr, setattr, sum, dict)},
        **{each.__name__: each for each in (operator.getitem, operator.setitem, functools.reduce)},
        **{each.__qualname__: each for each in (object.__getattribute__, object.__setattr__, type.__call__)},
        **{each.__qualname__: each for each in (dict.update, str.join, str.format)},
    }
    for name, callee in special.items():
        set_rule(callee, Way.SPECIAL, name)
    for lock in (threading.Lock(), threading.RLock()):
        _declare(Way.SPECIAL, *_members(type(lock), "__enter__ __exit__"), detail="lock")
    for symbol, method, _ in operator_table():
        set_rule(getattr(operator, method), Way.OPERATES, symbol)
    set_rule(abs, Way.OPERATES, "abs")

    _declare(Way.BLIND, *_members(abc, "_abc_instancecheck _abc_subclasscheck"))
    declare_blind(fuse)
    for cls in (types.MethodType, types.BuiltinFunctionType, types.FrameType, types.MappingProxyType,
                types.SimpleNamespace, functools.partial, property, slice, threading.local, Generic):  # fmt: skip
        declare_blind_type(cls)


def _declare_numpy() -> None:
    declare_shortcuts(each for each in vars(np).values() if type(each) is np.ufunc and each.nout == 1)
    for converter in (np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray):
        set_rule(converter, Way.CONVERTS, converter.__name__)
    _declare(Way.CREATES, np.empty, np.zeros, np.ones, np.full, detail="shape")
    set_rule(np.arange, Way.CREATES, "range")
    set_rule(np.linspace, Way.CREATES, "samples")

    _declare(
        Way.VIEWS,
        *_members(np.ndarray, "transpose swapaxes squeeze diagonal view __array_namespace__"),
        *_members(np, "transpose matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims broadcast_to"),
        *_members(np, "fliplr flipud rot90 diagonal split array_split hsplit vsplit dsplit"),
        *_members(np, "shape ndim size iscomplexobj isrealobj"),
        reads=_ALL_BUT_FIRST,
    )
    _declare(Way.NUMPYS, np.broadcast_shapes, np.lib.array_utils.normalize_axis_index)
    _declare(Way.VIEWS, np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_arrays, np.result_type, np.can_cast)
    _declare(Way.RESHAPES, np.ndarray.reshape, np.ndarray.ravel, reads=_ALL_BUT_FIRST)
    _declare(Way.FOREIGN, np.fromfile, np.ndarray.tofile, np.ndarray.dump, detail="a file may be mapped to memory")
    _declare(Way.FOREIGN, np.ndarray.resize, np.ndarray.__setstate__)  # they move an array's memory

    for symbol, method, reflected in operator_table():
        for name, is_reflected in ((reflected, True), (method, False)):
            if hasattr(np.ndarray, name) and (not is_reflected or name.startswith("__r")):
                set_rule(getattr(np.ndarray, name), Way.OPERATES_ON_ARRAY, (symbol, is_reflected))
    for callee in _members(np.ndarray, "__getitem__ __array_ufunc__ __array_function__ __copy__ __deepcopy__"):
        set_rule(callee, Way.SPECIAL, callee.__qualname__)
    set_rule(np.ufunc.__call__, Way.SPECIAL, "ufunc.__call__")
    set_rule(np.piecewise, Way.SPECIAL, "piecewise")

    for callee in (*_members(np.errstate, "__init__ __enter__ __exit__"), np.geterr, np.issubdtype, np.isscalar,
                   np.finfo.__new__, np.iinfo.__init__, np.memmap.__array_finalize__):  # fmt: skip
        declare_blind(callee)


_declare_python()
_declare_numpy()
