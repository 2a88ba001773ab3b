"""The base class of other programs' file formats."""

from functools import cached_property
from typing import Any, ClassVar

import attrs

from mutatis.errors import MutatisError
from mutatis.extension.applicable import Applicable
from mutatis.genome.population import Population
from mutatis.hookspecs import hookimpl
from mutatis.storage import parse_json


@attrs.frozen
class Source:
    """A file's contents. Each way to see them is worked out once, for all the formats that ask."""

    data: bytes

    @cached_property
    def text(self) -> str:
        """As UTF-8 text, without any byte-order mark."""
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise MutatisError(
                f"it is not UTF-8 text (see byte {error.start:,}). Save it as UTF-8."
            ) from None

    @cached_property
    def json(self) -> Any:
        """As a JSON value."""
        return parse_json(self.data)


@attrs.frozen(kw_only=True)
class Format(Applicable):
    """Another program's files. Define `read`, `write` or both."""

    kind: ClassVar[str] = "format"
    suffixes: ClassVar[tuple[str, ...]] = ()  # In lower case, as in ".net".

    def read(self, source: Source) -> Population | None:
        """The genomes in a file, or None if it is not in this format."""
        raise NotImplementedError

    def write(self, population: Population) -> bytes:
        """A file of legal genomes. Refuse by name whatever the format cannot hold."""
        raise NotImplementedError

    def can(self, action: str) -> bool:
        """Whether it defines "read" or "write"."""
        return getattr(type(self), action) is not getattr(Format, action)

    @staticmethod
    @hookimpl
    def mutatis_encode(reader: Format, source: Source) -> Population | None:
        return reader.read(source)

    @staticmethod
    @hookimpl
    def mutatis_decode(decoder: Format, population: Population) -> bytes:
        return decoder.write(population)
