"""Choosing among other programs' formats, and reaching them through the hooks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.component import hooks
from mutatis.extension.encoding import Encoding
from mutatis.extension.format import Format, Source
from mutatis.genome.population import Population

OUR_SUFFIXES = (".json", ".npz")
type GivenFormat = str | Mapping[str, Any] | Format | None


def built_in() -> list[Format]:
    """The formats that a file's name or contents can choose. Any other has to be named."""
    return [Format.named(plugin.name, {}) for plugin in discovery.built_in("format")]


def format_of(path: Path, name: GivenFormat, action: str) -> Format | None:
    """The named format, or else the foreign one that the suffix stands for, if any."""
    suffix = path.suffix.lower()
    if name is None and suffix in OUR_SUFFIXES:
        return None
    if name is None:
        found = next((each for each in built_in() if suffix in each.suffixes), None)
    else:
        found = Format.of(name)
    if found and not found.can(action):
        able = ", ".join(each.name for each in built_in() if each.can(action))
        raise MutatisError(
            f"Mutatis cannot {action} {found.name} files. It can {action} its own, and: {able}."
        )
    return found


def writer_for(path: Path, name: GivenFormat) -> Format | None:
    """The format in which to write a file, or None for one of ours."""
    writer = format_of(path, name, "write")
    if writer is None and path.suffix.lower() not in OUR_SUFFIXES:
        foreign = [suffix for each in built_in() if each.can("write") for suffix in each.suffixes]
        endings = ", ".join(dict.fromkeys([*OUR_SUFFIXES, *foreign]))
        raise MutatisError(f"{path}: to choose the format, the name must end in one of {endings}.")
    return writer


def read(source: Source, reader: Format | None) -> Population:
    """Read with this format, or else with the first built-in one that knows the JSON."""
    readers = [reader] if reader else [each for each in built_in() if ".json" in each.suffixes]
    for each in readers:
        found = _hooks(each).mutatis_encode(reader=each, source=source, clip=False)
        if found is not None:
            return found  # type: ignore[no-any-return]
    if reader:
        raise MutatisError(f"it is not in the format {reader.name}. Name another, or none.")
    raise MutatisError(
        'it is in no known format. Ours starts with {"format": "mutatis/1"; '
        f"also tried: {', '.join(each.name for each in readers)}."
    )


def write(population: Population, writer: Format) -> bytes:
    """A file's contents in a foreign format."""
    writer.require_fit(Encoding.of(population.encoding))
    return _hooks(writer).mutatis_decode(decoder=writer, population=population)  # type: ignore[no-any-return]


def _hooks(format: Format) -> Any:
    kind: type = type(format)
    return hooks(kind)
