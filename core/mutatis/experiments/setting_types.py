"""JSON makes lists of arrays and tuples. A run notes where they stood, and gets them back."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mutatis.extension.component import Listed

Place = list[str | int]


def types_in(value: object, place: Place) -> Iterator[tuple[Place, str]]:
    """Where each list stands for something else, innermost first: "tuple", or an array's dtype."""
    if isinstance(value, Mapping | list | tuple) and not (
        isinstance(value, Listed) and value.kind != "tuple"
    ):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(part, Mapping | list | tuple):
                yield from types_in(part, [*place, key])
    if isinstance(value, Listed):
        yield place, value.kind


def has_only_text_keys(value: object) -> bool:
    """Whether JSON would leave all its keys as they are."""
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and has_only_text_keys(v) for key, v in value.items())
    return not isinstance(value, list | tuple) or all(map(has_only_text_keys, value))


def with_types(settings: dict[str, Any], types: list[tuple[Place, str]]) -> dict[str, Any]:
    """A copy in which the lists at these places are what they were."""
    for place, kind in types:
        settings = _converted(settings, place, kind)
    return settings


def _converted(value: Any, place: Place, kind: str) -> Any:
    if place:
        value = value.copy()
        value[place[0]] = _converted(value[place[0]], place[1:], kind)
        return value
    if kind == "tuple":
        return tuple(value)
    return np.array(value, kind if np.dtype(kind).kind in "biuf" else None)
