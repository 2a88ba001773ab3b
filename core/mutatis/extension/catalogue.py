"""Components described from their classes, for `mutatis plugins` and for the manual."""

import inspect
import re
from typing import Any

import attrs

from mutatis.errors import PluginError
from mutatis.extension import discovery
from mutatis.extension.component import Component, require_usable

# A line of a docstring that starts "name: " or "name, name: " explains those settings.
_SETTING = re.compile(r"^(\w+(?:, \w+)*): (.*(?:\n {4}.*)*)\n?", re.MULTILINE)


def describe(plugin: discovery.Plugin) -> dict[str, Any]:
    """A plugin as plain data. If it cannot load, `error` says why."""
    entry: dict[str, Any] = attrs.asdict(plugin) | {"summary": "", "settings": [], "error": None}
    del entry["fault"]
    entry["clash"] = discovery.clash(plugin)
    try:
        loaded = plugin.load()
        if (
            isinstance(loaded, type)
            and issubclass(loaded, Component)
            and loaded.kind == plugin.kind
        ):
            require_usable(loaded)
        elif not (plugin.kind == "task" and callable(loaded)):
            raise PluginError(
                f"{plugin.target} is no {plugin.kind}: it must subclass the base class."
            )
        return entry | describe_class(loaded)
    except PluginError as error:
        return entry | {"error": str(error)}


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
