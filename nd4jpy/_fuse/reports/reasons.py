"""Why a line did not fuse, in the user's words, and what the user could change."""

from __future__ import annotations

from dataclasses import dataclass

from ..twins import recorder
from ..twins.recorder import Kind

_NO_KERNEL = ("it has no fused form", "it has no loop that we can use")
_PRODUCTS = frozenset({"matmul", "imatmul", "dot", "tensordot"})
_CALL_PYTHON = ("vectorize", "apply_along_axis", "frompyfunc")
_OFTEN = 20  # times that a line must cut a pass before moving it is worth the trouble
_MANY_SMALL_OPS = 1000

_WHOLE_ARRAYS = "Work on whole arrays instead of looping over their parts."
_USE_NUMPY = "Use NumPy's function instead, such as np.max, np.sum or np.sort."
_READ_LESS = "Read the value less often, for example every tenth step or after the loop."
# The first whose words are in a reason applies.
_ADVICE = (
    ("no kernels for", "Use float32, float64, complex or integer data in the machine's own byte order."),
    ("neither a plain array", "Pass plain arrays, for example through np.asarray."),
    ("np.errstate", "Keep np.errstate with 'raise', 'call', 'print' or 'log' to the few lines that need it."),
    ("nd.unfused", "Remove nd.unfused if this function may run fused."),
    ("debugger", "Run without the debugger or the coverage tool."),
    ("asynchronous", "Move the arithmetic into an ordinary function, and decorate that with nd.fuse."),
    ("calls deep", "Turn the recursion into a loop."),
    ("cache is compiled", "Put @nd.fuse beneath the cache's decorator."),
    ("thread's stack", "Give the thread a larger stack with threading.stack_size."),
    ("free-threaded", "Use an ordinary build of CPython."),
    ("bytecode is known", "Use CPython 3.11 to 3.14."),
)
_ADVICE_FOR_CUTS = (
    ("Python needs", _READ_LESS),
    ("is compiled code", "Move this call before or after the arithmetic, so that it does not cut a pass in two."),
    ("another thread may see", "Keep results in local variables while other threads are at work."),
)


@dataclass(frozen=True)
class Reason:
    """One cause for which a line's work ran outside a pass, or for which a pass ended there."""

    kind: str
    """One of "no kernel", "NumPy", "too small", "compiled code", "Python", "not followed" and "cut"."""
    text: str
    count: int
    seconds: float
    advice: str
    """A change of the user's that would help, or nothing."""


def note_of(event: recorder.Reason) -> tuple[str, str]:
    """The subject and the predicate of a cut or a fallback."""
    if event.kind == Kind.CUT:
        return event.name, event.why
    why = "a part of it has no fused form" if event.within_numpy and event.why in _NO_KERNEL else event.why
    return event.name, f"ran in NumPy because {why}"


def reasons_of(tally: recorder.Tally) -> tuple[Reason, ...]:
    """All that a line did outside passes, the costliest first."""
    alike: dict[tuple[str, str], list[recorder.Reason]] = {}  # as for the parts of one of NumPy's functions
    for each in tally.reasons.values():
        alike.setdefault(_worded(each), []).append(each)
    reasons = [
        Reason(*words, min(each.count for each in parts), sum(each.time for each in parts) / 1e9, _advice(parts[0]))
        for words, parts in alike.items()
    ]
    if tally.small_ops:
        seconds = max(tally.plain_time / 1e9 - sum(each.seconds for each in reasons), 0.0)
        advice = _WHOLE_ARRAYS if tally.small_ops >= _MANY_SMALL_OPS else ""
        reasons.append(Reason("too small", "too small to queue, so it ran at once", tally.small_ops, seconds, advice))
    return tuple(sorted(reasons, key=lambda reason: (reason.kind == "cut", -reason.seconds)))


def _worded(reason: recorder.Reason) -> tuple[str, str]:
    name, why = reason.name, reason.why
    if reason.kind == Kind.CUT:
        if name != "the queue":
            return "cut", f"a new pass began, since {name} {why}"
        why = why.removeprefix("ran because ")
        return "cut", "a pass ended here, because " + why + (" and needs the values" if "compiled code" in why else "")
    if reason.kind == Kind.AT_ONCE:
        how = "in BLAS, which suits a large matrix product" if name in _PRODUCTS else "at once, which costs less here"
        return "NumPy", f"{name} ran {how}"
    if reason.kind == Kind.ITEMS:
        return "Python", f"{name} went through {why} item by item, as Python objects"
    if reason.kind == Kind.UNFOLLOWED:
        return "not followed", f"{name} was not followed, because {why}"
    if reason.kind == Kind.COMPILED and not reason.within_numpy:
        return "compiled code", f"{name} is compiled code, which cannot be followed"
    if reason.kind == Kind.COMPILED or why in _NO_KERNEL or reason.within_numpy and not _advice(reason):
        return "no kernel", f"{name} ran in NumPy, because there is no kernel for it"
    return "NumPy", f"{name} ran in NumPy, because {why}"


def _advice(reason: recorder.Reason) -> str:
    table: tuple[tuple[str, str], ...]
    if reason.kind == Kind.CUT:
        table = _ADVICE_FOR_CUTS if reason.count >= _OFTEN else ()
    elif reason.kind == Kind.ITEMS:
        return _USE_NUMPY if reason.why == "an array" else ""
    elif reason.name == "the loop":
        return _WHOLE_ARRAYS
    elif any(name in reason.name for name in _CALL_PYTHON):
        return "This calls Python for each item. Write the function in array operations, with np.where for branches."
    else:
        table = _ADVICE
    return next((advice for words, advice in table if words in reason.why), "")
