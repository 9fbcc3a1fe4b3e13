"""Measures JSON's nesting before it is parsed: the parser recurses, and can overflow the stack."""

import re

import numpy as np

# The closing quote is optional, or each quote of an unterminated string would start a search to the end.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


def json_depth(text: bytes) -> int:
    """The most brackets and braces that are open at once, outside strings, in UTF-8 text."""
    steps = _STRING.sub(b"", text).translate(_STEPS, _NOT_BRACKETS)
    return int(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max(initial=0))
