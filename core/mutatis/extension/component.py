"""What all components share: a name, settings, and a place in a plugin manager."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pluggy

from mutatis import hookspecs
from mutatis.errors import PluginError
from mutatis.extension import discovery
from mutatis.extension.settings import build


@attrs.frozen
class Component:
    """A frozen attrs class whose fields are its settings and whose docstring is its manual."""

    kind: ClassVar[str]

    @property
    def name(self) -> str:
        """The name that settings files and records use."""
        cls: type = type(self)
        return discovery.name_of(cls)

    @classmethod
    def find(cls, name: str, *, may_import: bool = True) -> type[Self]:
        """The subclass of this name."""
        found = discovery.find(cls.kind, name, may_import=may_import)
        if not (isinstance(found, type) and issubclass(found, cls)):
            raise PluginError(
                f"{name!r} is {found!r:.60}, not a subclass of mutatis.extension.{cls.__name__}."
            )
        return found

    @classmethod
    def named(cls, name: str, settings: Mapping[str, Any], *, may_import: bool = True) -> Self:
        """The component of this name, with these settings."""
        return build(cls.find(name, may_import=may_import), name, settings)

    def describe(self) -> dict[str, Any]:
        """The name and every setting, as plain data."""
        settings = {f.alias: getattr(self, f.name) for f in attrs.fields(type(self)) if f.init}
        return {"name": self.name, **{name: _plain(value) for name, value in settings.items()}}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


@lru_cache(maxsize=512)
def hooks(*plugins: type[Component]) -> Any:
    """The hooks of a manager that holds these components and no other.

    Classes are registered, and each call carries the instance. So a setting that follows a
    schedule costs no new manager, and installing a package changes nothing until it is named.
    """
    manager = pluggy.PluginManager("mutatis")
    manager.add_hookspecs(hookspecs)
    for place, plugin in enumerate(plugins):
        implementations = {n: getattr(plugin, n) for n in dir(plugin) if n.startswith("mutatis_")}
        manager.register(_Implementations(implementations), f"{place}:{plugin.__name__}")
    manager.check_pending()
    return manager.hook


class _Implementations:
    def __init__(self, functions: Mapping[str, Any]) -> None:
        vars(self).update(functions)
