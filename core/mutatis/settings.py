"""Fields for components. Each checks its value once, for Python, TOML and the command line."""

import math
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAliasType, TypedDict, Unpack, cast, get_origin, overload

import attrs
import numpy as np

from mutatis.errors import MutatisError, offer, unknown

type Check[T] = Callable[[object], T]
"""Returns a value in its proper type, or raises `InvalidSettingError`."""
_WHOLE = int, np.integer
_REAL: tuple[Any, ...] = float, int, np.floating, np.integer


class InvalidSettingError(MutatisError):
    """Raised by a check with what the value must be, as in `InvalidSettingError("a number")`."""

    def __init__(self, expected: str, hint: str = "") -> None:
        super().__init__(expected, hint)
        self.expected, self.hint = expected, hint


def checked[T](owner: str, name: str, check: Check[T], value: object) -> T:
    """The value as the check converts it, or an error that names owner, setting and value."""
    try:
        return check(value)
    except InvalidSettingError as invalid:
        message = f"{owner}: {name} must be {invalid.expected}, got {value!r:.80}. {invalid.hint}"
        raise MutatisError(message.strip()) from None


class FieldOptions(TypedDict, total=False):
    """The arguments of `attrs.field` that a setting may pass on."""

    alias: str
    eq: bool | Callable[[object], object]
    hash: bool
    kw_only: bool
    metadata: Mapping[str, object]
    repr: bool


@overload
def setting[T](check: Check[T], default: None, **options: Unpack[FieldOptions]) -> T | None: ...
@overload
def setting[T](check: Check[T], default: object = ..., **options: Unpack[FieldOptions]) -> T: ...
def setting[T](
    check: Check[T], default: object = attrs.NOTHING, **options: Unpack[FieldOptions]
) -> T | None:
    """A field with a check. If its default is None, it takes None too.

    Further arguments go to `attrs.field`.
    """

    def convert(value: Any, instance: Any, field: Any) -> Any:
        if value is None and default is None:
            return None
        return checked(instance.name, field.name, check, value)

    converter = attrs.Converter(convert, takes_self=True, takes_field=True)
    options["metadata"] = {**options.get("metadata", {}), "is_path": check is path}
    return cast("T", attrs.field(default=default, converter=converter, **options))


def fresh_seed() -> int:
    """A seed for a user who gave none. It is short, since people copy it by hand."""
    return secrets.randbits(32)


def number(least: float = -math.inf, most: float = math.inf) -> Check[float]:
    """A finite number within these limits."""

    def check(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, _REAL) or not -1e308 < value < 1e308:
            raise InvalidSettingError("a finite number")
        if not least <= float(value) <= most:
            raise InvalidSettingError(_span(least, most))
        return float(value)

    return check


def probability(value: object) -> float:
    """A number from 0 to 1."""
    share = number()(value)
    if not 0 <= share <= 1:
        hint = f"For {share:g}%, write {share / 100:g}." if 1 < share <= 100 else ""
        raise InvalidSettingError("between 0 and 1", hint)
    return share


def whole(least: float = 0, most: float = math.inf) -> Check[int]:
    """A whole number within these limits."""

    def check(value: Any) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, _WHOLE):
            raise InvalidSettingError("a whole number")
        if not least <= int(value) <= most:
            raise InvalidSettingError(_span(least, most))
        return int(value)

    return check


def flag(value: object) -> bool:
    """True or false."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidSettingError("true or false")
    return bool(value)


def text(value: object) -> str:
    """A string."""
    if not isinstance(value, str):
        raise InvalidSettingError("text")
    return value


def path(value: object) -> str:
    """The name of a file or a folder. In an experiment file, it counts from that file's folder."""
    return text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def is_path(field: attrs.Attribute[Any]) -> bool:
    """Whether a field has the check `path`, or the type `Path`."""
    return bool(field.metadata.get("is_path")) or _class_of(field.type) is Path


def choice(*names: str) -> Check[str]:
    """One of these names, in any letter case."""

    def check(value: Any) -> str:
        if not isinstance(value, str) or value.strip().lower() not in names:
            raise InvalidSettingError("a known name", offer(value, names))
        return value.strip().lower()

    return check


def several[T](each: Check[T], least: int = 0) -> Check[tuple[T, ...]]:
    """A list whose items pass `each`. One item stands for a list of one."""

    def check(value: Any) -> tuple[T, ...]:
        listed = isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)
        try:
            items = tuple(each(item) for item in (value if listed else [value]))
        except InvalidSettingError as invalid:
            raise InvalidSettingError(
                f"a list in which each is {invalid.expected}", invalid.hint
            ) from None
        if len(items) < least:
            raise InvalidSettingError(f"a list of at least {least}")
        return items

    return check


def interval(value: object) -> tuple[float, float]:
    """A pair [low, high] of finite numbers."""
    ends = several(number())(value)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InvalidSettingError("a pair [low, high] with low <= high")
    return ends[0], ends[1]


def _span(least: float, most: float) -> str:
    return f"at least {least:,}" if most == math.inf else f"between {least:,} and {most:,}"


def _array(value: Any) -> Any:
    try:
        return np.array(value) if isinstance(value, list) else value
    except ValueError:
        raise InvalidSettingError("an array, with rows of one length") from None


_BY_ANNOTATION: dict[Any, Check[object]] = {
    bool: flag,
    int: whole(-math.inf),
    float: number(),
    str: text,
    Path: lambda value: Path(path(value)),
    np.ndarray: _array,
}


def _class_of(annotation: object) -> object:
    """What an annotation stands for, behind any aliases and without its parameters."""
    origin = get_origin(annotation) or annotation
    return _class_of(origin.__value__) if isinstance(origin, TypeAliasType) else origin


@lru_cache(maxsize=512)
def _fields(cls: Any) -> dict[str, Any]:
    return {field.alias: field for field in attrs.fields(cls) if field.init}


def build[T](cls: type[T], owner: str, settings: Mapping[str, object]) -> T:
    """Make an attrs class from settings, refusing unknown and missing ones by name."""
    fields, values = _fields(cast("Any", cls)), {}
    for name, value in settings.items():
        if name not in fields:
            raise MutatisError(f"{owner}: {unknown('setting', name, fields)}")
        field = fields[name]
        check = _BY_ANNOTATION.get(_class_of(field.type)) if field.converter is None else None
        values[name] = checked(owner, name, check, value) if check else value
    for name, field in fields.items():
        if field.default is attrs.NOTHING and name not in values:
            raise MutatisError(f"{owner}: the setting {name} is required. Give it a value.")
    return cls(**values)
