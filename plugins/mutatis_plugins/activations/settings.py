"""Settings that name activations and aggregations, and the list of its own that an encoding keeps.

A node stores a code: the place of its function among the built-in ones and then the encoding's
own. That list is a setting, so files keep it, and a change to another setting only adds to it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from mutatis import MutatisError
from mutatis.extension import Activation, Aggregation
from mutatis.extension.settings import InvalidSettingError, setting, several

_MOST_CODES = 255
Function = Callable[..., Any]


def name_or_function(value: object) -> Any:
    """A name or a function. The encoding looks it up, once it has all its settings."""
    if not (isinstance(value, str) or callable(value)):
        raise InvalidSettingError("a name or a function")
    return value


def activation_setting(default: str | tuple[str, ...]) -> Any:
    """A field that takes names or functions, and holds names: one, or a list, as its default."""
    return _naming("activation", default)


def aggregation_setting(default: str | tuple[str, ...]) -> Any:
    """The same for aggregations."""
    return _naming("aggregation", default)


def _naming(kind: str, default: str | tuple[str, ...]) -> Any:
    check = name_or_function if isinstance(default, str) else several(name_or_function, 1)
    return setting(check, default, metadata={"names": kind})


def collect_functions[T: (Activation, Aggregation)](
    encoding: Any, kind: type[T], standard: Sequence[T]
) -> None:
    """List every further function that a new encoding's settings name, and leave names in them."""
    known, listing = {function.name: function for function in standard}, f"{kind.kind}s"

    def enter(field: str, given: str | Function) -> str:
        if isinstance(given, str) and (name := given.strip().lower()) in known:
            return name
        try:
            function = kind.of(given)
            if known.setdefault(function.name, function) != function:
                raise MutatisError(
                    f"two different {listing} have the name {function.name!r}. Rename one, as in "
                    f'{kind.kind}(function, name="my_{function.name}").'
                )
        except MutatisError as error:
            raise type(error)(f"{encoding.name}: {field}: {error}") from error.__cause__
        return function.name

    for given in getattr(encoding, listing):
        enter(listing, given)
    for field in attrs.fields(type(encoding)):
        if field.metadata.get("names") == kind.kind:
            value = getattr(encoding, field.name)
            if isinstance(value, tuple):
                object.__setattr__(encoding, field.name, tuple(enter(field.name, v) for v in value))
            else:
                object.__setattr__(encoding, field.name, enter(field.name, value))
    if len(known) > _MOST_CODES:
        raise MutatisError(
            f"{encoding.name}: {len(known) - len(standard)} {listing} of its own are past the "
            f"limit of {_MOST_CODES - len(standard)}. Leave some out."
        )
    object.__setattr__(encoding, listing, tuple(known.values())[len(standard) :])
