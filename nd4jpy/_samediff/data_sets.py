"""Data sets as feeds. Anything with the attributes of `DataSet` or `MultiDataSet` will do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .schedule import ops_for
from .variable import SDVariable

if TYPE_CHECKING:
    from .graph import SameDiff

# By key of a mapping, the attribute of a DataSet and that of a MultiDataSet.
_PARTS = {
    "features": ("features", "features"),
    "labels": ("labels", "labels"),
    "features_masks": ("features_mask_array", "features_mask_arrays"),
    "labels_masks": ("labels_mask_array", "labels_mask_arrays"),
}
_HOW = "pass fit a data_set_mapping such as {'features': ['x'], 'labels': ['y']}, or set that attribute of the graph"


def is_data_set(value: Any) -> bool:
    """Whether `value` has features and labels."""
    return not isinstance(value, Mapping) and hasattr(value, "features") and hasattr(value, "labels")


def _arrays(data_set: Any) -> dict[str, list[Any]]:
    """For each part, its arrays. A mask that is missing from its list is None."""
    is_multi = hasattr(data_set, "features_mask_arrays")
    found = {part: getattr(data_set, names[is_multi], None) for part, names in _PARTS.items()}
    return {part: [] if value is None else list(value) if is_multi else [value] for part, value in found.items()}


def names_by_part(mapping: Any) -> dict[str, list[Any]]:
    """A checked `data_set_mapping` as lists of names, in which None stands for an array that is not used."""
    if not isinstance(mapping, Mapping) or not mapping.keys() <= _PARTS.keys():
        raise ValueError(f"a data_set_mapping is a dict with keys among {list(_PARTS)}, not {mapping!r}")
    found = {}
    for part, given in mapping.items():
        listed = [] if given is None else given if isinstance(given, (list, tuple)) else [given]
        found[part] = [each.name if isinstance(each, SDVariable) else each for each in listed]
        if not all(name is None or isinstance(name, str) for name in found[part]):
            raise ValueError(f"the {part} of a data_set_mapping must be placeholders or their names, not {given!r}")
    return found


class DataSetFeeder:
    """Gives a data set's arrays to placeholders: those of a mapping, or else in order those that the losses need."""

    def __init__(self, sd: SameDiff, losses: Sequence[SDVariable], mapping: Mapping[str, Any] | None) -> None:
        self._sd, self._losses = sd, losses
        self._mapping = sd.data_set_mapping if mapping is None else mapping

    def __call__(self, data: Any) -> Any:
        """The feeds for a data set. Anything else is taken to be feeds already."""
        if not is_data_set(data):
            return data
        return self._in_order(_arrays(data)) if self._mapping is None else self._mapped(_arrays(data), self._mapping)

    def _mapped(self, arrays: dict[str, list[Any]], mapping: Any) -> dict[SDVariable, Any]:
        feeds, mapping = {}, names_by_part(mapping)
        for part, values in arrays.items():
            names = mapping.get(part, [])
            if names and values and len(names) != len(values):
                raise ValueError(f"the data set has {len(values)} array(s) of {part}, but the mapping has {names}")
            for name, value in zip(names, values, strict=False):
                if name is not None and value is not None:
                    if self._sd[name] in feeds:
                        raise ValueError(f"the data_set_mapping names {self._sd[name].name!r} twice")
                    feeds[self._sd[name]] = value
        return feeds

    def _in_order(self, arrays: dict[str, list[Any]]) -> dict[SDVariable, Any]:
        used = {value for op in ops_for(self._losses) for value in op.args if isinstance(value, SDVariable)}
        needed = [variable for variable in self._sd.placeholders if variable in used]
        names = [variable.name for variable in needed]
        if any(mask is not None for mask in (*arrays["features_masks"], *arrays["labels_masks"])):
            raise ValueError(f"the data set has masks, so it is not clear which of {names} take its arrays; {_HOW}")
        values = [*arrays["features"], *arrays["labels"]]
        if len(values) != len(needed):
            raise ValueError(f"the data set has {len(values)} array(s), but the loss needs {names}; {_HOW}")
        for place, name in enumerate(names):
            given, other = ("features", "label") if place < len(arrays["features"]) else ("labels", "feature")
            if other in name.lower():
                raise ValueError(f"by the placeholders' order, {name!r} would take the {given}; {_HOW}")
        return dict(zip(needed, values, strict=True))
