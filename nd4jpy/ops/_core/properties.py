"""An op's settings by name."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, ClassVar


class Properties:
    """Reads and changes the entries of `properties`."""

    op_name: ClassVar[str]
    # ND4J keeps the settings of some ops in a config object. Here they are always the op's own.
    is_config_properties: ClassVar[bool] = False
    config_field_name: ClassVar[str | None] = None

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data: ``type(op)(*op.args, **op.properties)`` does the same work."""
        return {}

    def as_properties(self) -> dict[str, Any]:
        """The op's `name`, its `properties` as `field_names`, and a custom op's `i_args` and `t_args` as l and d."""
        return {"name": self.op_name, "field_names": self.properties, "l": [], "d": []}

    def get_value(self, name: str) -> Any:
        """The setting with this name, or None if it is unset."""
        self._require_settings([name])
        return self.properties.get(name)

    def set_value_for(self, name: str, value: Any) -> None:
        """Change one setting of an op on arrays. The next `exec` uses it."""
        self.set_properties_for_function({name: value})

    def set_properties_for_function(self, mapping: Mapping[str, Any]) -> None:
        """Change several settings of an op on arrays. If they do not suit its inputs, none is changed."""
        changes = dict(mapping)
        self._require_settings(changes)
        if changes:
            self._change_settings(changes)

    def _require_settings(self, names: Collection[str]) -> None:
        known = self._setting_names()
        for name in names:
            if name not in known:
                raise KeyError(f"{type(self).__name__} has no setting {name!r}; it has {', '.join(known) or 'none'}")

    def _setting_names(self) -> Collection[str]:
        """The keys of `properties`, and any that it leaves out while they are unset."""
        return self.properties

    def _change_settings(self, changes: dict[str, Any]) -> None:
        raise NotImplementedError
