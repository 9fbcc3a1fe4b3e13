"""ND4J's DataSet and MultiDataSet, and their files: a short head, then a stream of `Nd4j.write` for each array."""

from __future__ import annotations

import io
import struct
import warnings
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from nd4jpy._formats.nd4j_binary import read_array, read_bytes, write
from nd4jpy._formats.nd4j_streams import File, is_path, reading_bytes, refuse_other_format, write_all, writing
from nd4jpy._ndarray import NDArray

_FEATURES, _LABELS, _LABELS_ARE_FEATURES, _FEATURES_MASK, _LABELS_MASK, _METADATA = (1 << bit for bit in range(6))
_PARTS = {
    _FEATURES: "features",
    _LABELS: "labels",
    _FEATURES_MASK: "features_mask_array",
    _LABELS_MASK: "labels_mask_array",
}
_LISTS = ("features", "labels", "features_mask_arrays", "labels_mask_arrays")
_COUNTS = struct.Struct(">4i")
_MAX_ARRAYS = 2**16 - 1  # in each list; so the file's first byte is 0, which tells it from a DataSet's
_NO_MASK = np.array([-1], np.float32)
_JAVA_OBJECT = b"\xac\xed"
_HAS_METADATA = (1).to_bytes(4, "big")


class DataSet:
    """Features and labels, with an example in each row, and masks that say which of their steps count.

    Each is an array or None. Arrays are kept as they are given, not copied.
    """

    def __init__(
        self, features: Any = None, labels: Any = None, features_mask_array: Any = None, labels_mask_array: Any = None
    ) -> None:
        self.features = _as_array(features)
        self.labels = self.features if labels is features else _as_array(labels)
        self.features_mask_array = _as_array(features_mask_array)
        self.labels_mask_array = _as_array(labels_mask_array)

    def __repr__(self) -> str:
        return f"<DataSet with {', '.join(f'{name} {_brief(getattr(self, name))}' for name in _PARTS.values())}>"

    @classmethod
    def load(cls, file: File) -> DataSet:
        """Read what ND4J's `DataSet.save` wrote, from a path or a binary file. A damaged file is a ValueError."""
        with reading_bytes(file) as stream:
            flags = _read_flags(stream)
            parts = {name: _read_part(stream, name) for flag, name in _PARTS.items() if flags & flag}
            if flags & _LABELS_ARE_FEATURES:
                parts["labels"] = parts["features"]
            if flags & _METADATA:
                _pass_over_metadata(stream)
            elif (is_path(file) or not flags) and stream.read(1):  # the other formats open like an empty DataSet
                hint = "" if flags else "; if this is a MultiDataSet or one array, use MultiDataSet.load or read"
                raise ValueError(f"more data follows the DataSet{hint}")
        return cls(**parts)

    def save(self, file: File) -> None:
        """Write the data set as ND4J does, to a binary file or, atomically, to a path."""
        parts = {flag: value for flag, name in _PARTS.items() if (value := getattr(self, name)) is not None}
        flags = sum(parts)
        if self.labels is not None and self.labels is self.features:
            del parts[_LABELS]
            flags += _LABELS_ARE_FEATURES - _LABELS
        _write(file, bytes([flags]), parts.values())


class MultiDataSet:
    """A data set for a graph with several inputs or outputs: four lists of arrays.

    A list of masks is empty, or has a mask or None for each array. A lone array stands for a list of one.
    """

    def __init__(
        self, features: Any = None, labels: Any = None, features_mask_arrays: Any = None, labels_mask_arrays: Any = None
    ) -> None:
        self.features = _as_list(features)
        self.labels = _as_list(labels)
        self.features_mask_arrays = _as_list(features_mask_arrays)
        self.labels_mask_arrays = _as_list(labels_mask_arrays)
        self._checked_lists()

    def __repr__(self) -> str:
        lists = (f"{name} [{', '.join(map(_brief, _as_list(getattr(self, name))))}]" for name in _LISTS)
        return f"<MultiDataSet with {', '.join(lists)}>"

    def _checked_lists(self) -> list[list[Any]]:
        lists = [_as_list(getattr(self, name)) for name in _LISTS]
        _check_counts([len(each) for each in lists])
        for name, arrays in zip(_LISTS[:2], lists, strict=False):
            if any(array is None for array in arrays):
                raise ValueError(f"{name} holds None, which only a list of masks may")
        return lists

    @classmethod
    def load(cls, file: File) -> MultiDataSet:
        """Read what ND4J's `MultiDataSet.save` wrote, from a path or a binary file. A damaged file is a ValueError."""
        with reading_bytes(file) as stream:
            features, labels, *masks = (
                [_read_part(stream, f"{name}[{index}]") for index in range(count)]
                for name, count in zip(_LISTS, _read_counts(stream), strict=True)
            )
            if is_path(file) and (rest := stream.read(len(_HAS_METADATA))):
                if rest != _HAS_METADATA:
                    raise ValueError("more data follows the MultiDataSet")
                _pass_over_metadata(stream)
        return cls(features, labels, *([None if _is_no_mask(mask) else mask for mask in each] for each in masks))

    def save(self, file: File) -> None:
        """Write the data set as ND4J does, to a binary file or, atomically, to a path."""
        features, labels, *masks = lists = self._checked_lists()
        listed = [mask for each in masks for mask in each]
        if any(mask is not None and _is_no_mask(mask) for mask in listed):
            raise ValueError("a mask whose only element is -1 cannot be saved: the format reads it as no mask")
        arrays = [*features, *labels, *(_NO_MASK if mask is None else mask for mask in listed)]
        _write(file, _COUNTS.pack(*map(len, lists)), arrays)


def _as_array(value: Any) -> Any:
    if value is None or isinstance(value, np.ndarray | NDArray):
        return value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        hint = "; to read a file, use load" if is_path(value) else ""
        raise TypeError(f"a data set holds arrays of numbers, not {type(value).__name__}{hint}")
    return array


def _as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return [_as_array(value) for value in (values if isinstance(values, list | tuple) else [values])]


def _brief(array: Any) -> str:
    return "None" if array is None else str(np.shape(array))


def _is_no_mask(array: Any) -> bool:
    return array.size == 1 and array.item() == -1


def _read_flags(stream: IO[bytes]) -> int:
    head = read_bytes(stream, 1, "first byte")
    flags = head[0]
    is_contradictory = flags & _LABELS_ARE_FEATURES and flags & (_FEATURES | _LABELS) != _FEATURES
    if flags >= 2 * _METADATA or is_contradictory:
        refuse_other_format(bytes(head) + stream.read(1), "a DataSet")
        raise ValueError(f"not a DataSet, or damaged: its first byte, {flags}, names no possible set of arrays")
    return flags


def _read_counts(stream: IO[bytes]) -> list[int]:
    head = bytes(read_bytes(stream, 2, "counts of arrays"))
    refuse_other_format(head, "a MultiDataSet")
    counts = list(_COUNTS.unpack(head + read_bytes(stream, _COUNTS.size - 2, "counts of arrays")))
    try:
        _check_counts(counts)
    except ValueError as error:
        hint = "; if this is a DataSet or one array, use DataSet.load or read" if any(head) else ""
        raise ValueError(f"not a MultiDataSet, or damaged: {error}{hint}") from None
    return counts


def _check_counts(counts: list[int]) -> None:
    for name, count in zip(_LISTS, counts, strict=True):
        if not 0 <= count <= _MAX_ARRAYS:
            raise ValueError(f"{name} has {count} arrays, and the limit is {_MAX_ARRAYS}")
    for name, arrays, masks in zip(_LISTS[:2], counts[:2], counts[2:], strict=True):
        if masks and masks != arrays:
            raise ValueError(f"{name} has {arrays} array(s) but {masks} mask(s); give None for an array without one")


def _read_part(stream: IO[bytes], name: str) -> NDArray:
    try:
        return read_array(stream, alone=False)
    except ValueError as error:
        raise ValueError(f"in {name}: {error}") from None


def _pass_over_metadata(stream: IO[bytes]) -> None:
    if read_bytes(stream, len(_JAVA_OBJECT), "examples' metadata") != _JAVA_OBJECT:
        raise ValueError("the file is damaged: it announces metadata, but no Java object follows the arrays")
    warnings.warn("the examples' metadata is a Java object, and was not read", stacklevel=3)


def _write(file: File, head: bytes, arrays: Iterable[Any]) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'wb'")
    with writing(file) as stream:
        write_all(stream, head)
        for array in arrays:
            write(array, stream)
