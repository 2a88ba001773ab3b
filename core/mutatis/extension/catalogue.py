"""Components described from their classes, for `mutatis plugins` and for the manual."""

import inspect
import re
from typing import Any

import attrs

from mutatis.errors import MutatisError, PluginError
from mutatis.extension import discovery
from mutatis.extension.component import Component, require_usable
from mutatis.extension.functions import Activation, Aggregation

# A line of a docstring that starts "name: " or "name, name: " explains those settings.
_SETTING = re.compile(r"^(\w+(?:, \w+)*): (.*(?:\n {4}.*)*)\n?", re.MULTILINE)
_FUNCTIONS: dict[str, type[Activation | Aggregation]] = {
    "activation": Activation,
    "aggregation": Aggregation,
}


def describe(plugin: discovery.Plugin) -> dict[str, Any]:
    """A plugin as plain data. If it cannot load, `error` says why."""
    entry: dict[str, Any] = attrs.asdict(plugin) | {"summary": "", "settings": [], "error": None}
    del entry["fault"]
    entry["clash"] = discovery.clash(plugin)
    try:
        loaded = plugin.load()
        kind = _kind_of(loaded)
        if plugin.kind in _FUNCTIONS:
            function = _FUNCTIONS[plugin.kind].define(loaded, plugin.name).function
            return entry | {"summary": inspect.getdoc(function) or ""}
        if plugin.kind == "kind":
            if kind != plugin.name:
                raise PluginError(
                    f"{plugin.target} is no base class for a kind: it must subclass "
                    f'mutatis.extension.Component, and set kind = "{plugin.name}".'
                )
        elif kind == plugin.kind:
            require_usable(loaded)
        elif not (plugin.kind == "task" and callable(loaded)):
            raise PluginError(
                f"{plugin.target} is no {plugin.kind}: it must subclass the base class."
            )
        return entry | describe_class(loaded)
    except MutatisError as error:
        return entry | {"error": str(error)}


def _kind_of(loaded: object) -> str | None:
    is_component = isinstance(loaded, type) and issubclass(loaded, Component)
    return getattr(loaded, "kind", None) if is_component else None


def describe_class(cls: Any) -> dict[str, Any]:
    """A class's `summary` and `settings`, from its fields and its own and its bases' docstrings."""
    fields = (
        [field for field in attrs.fields(cls) if field.init and field.repr]
        if attrs.has(cls)
        else []
    )
    texts = [inspect.cleandoc(base.__doc__ or "") for base in getattr(cls, "__mro__", [cls])]
    explanations = {
        name: " ".join(explanation.split())
        for text in reversed(texts)
        for names, explanation in _SETTING.findall(text)
        for name in names.split(", ")
    }
    settings = [
        {
            "name": field.alias,
            "required": field.default is attrs.NOTHING,
            "default": None if field.default is attrs.NOTHING else field.default,
            "help": explanations.get(field.name, ""),
        }
        for field in sorted(fields, key=lambda field: field.inherited)
    ]
    return {"summary": _SETTING.sub("", texts[0]).strip(), "settings": settings}
