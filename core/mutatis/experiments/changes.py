"""Changes to nested settings, by dotted keys such as `steps.0.rate`."""

from collections.abc import Mapping
from typing import Any

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.storage import MOST_NESTING


def changed(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with the changes made. Dots in a key lead into tables, and numbers into lists."""
    result = dict(settings)
    for key, value in changes.items():
        if key.count(".") >= MOST_NESTING:
            raise MutatisError(f"the key {key:.60} nests past the limit of {MOST_NESTING} levels.")
        result = _with(result, key.split("."), 0, value)
    return result


def _with(place: Any, path: list[str], depth: int, value: Any) -> Any:
    if depth == len(path):
        return value
    part, key = path[depth], ".".join(path)
    if isinstance(place, str):
        place = _spelt_out(place, path[:depth])
    if place is None or isinstance(place, bool | Mapping):
        table = dict(place) if isinstance(place, Mapping) else {}
        return table | {part: _with(table.get(part), path, depth + 1, value)}
    if not isinstance(place, list | tuple):
        raise MutatisError(f"{key}: {place!r:.60} is one value, and has no part {part!r}.")
    if not (part.isdecimal() and int(part) < len(place)):
        raise MutatisError(f"{key}: {part!r} must be a place from 0 to {len(place) - 1}.")
    items = list(place)
    items[int(part)] = _with(items[int(part)], path, depth + 1, value)
    return items


def _spelt_out(name: str, path: list[str]) -> Any:
    """What a bare name is short for."""
    if path == ["steps"]:
        return [name]
    if path[:-1] == ["steps"]:
        return {discovery.first_claim(name, "operator", "preset"): name}
    return {"name": name}


def leaves(value: Any, key: str = "") -> dict[str, Any]:
    """The values in nested tables, and in the lists of steps and constraints, by dotted key."""
    if isinstance(value, list | tuple) and key in ("steps", "constraints", "observers"):
        value = dict(enumerate(value))
    if not (isinstance(value, Mapping) and value):
        return {key: value}
    found = (leaves(part, f"{key}.{name}" if key else str(name)) for name, part in value.items())
    return {name: leaf for each in found for name, leaf in each.items()}


def differences(old: Any, new: Any, key: str = "") -> dict[str, list[Any]]:
    """Each dotted key at which two plain values differ, with the two values there."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(name, old.get(name), new.get(name)) for name in old | new]
    elif isinstance(old, list) and isinstance(new, list) and _are_tables(old, new):
        parts = [(str(i), *pair) for i, pair in enumerate(zip(old, new, strict=True))]
    else:
        return {} if old == new else {key: [old, new]}
    found = (differences(a, b, f"{key}.{name}" if key else name) for name, a, b in parts)
    return {key: pair for each in found for key, pair in each.items()}


def _are_tables(old: list[Any], new: list[Any]) -> bool:
    return len(old) == len(new) and all(isinstance(item, dict) for item in old + new)
