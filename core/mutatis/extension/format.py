"""The base class of readers for other programs' files."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs

from mutatis.extension.component import Component
from mutatis.genome.population import Population
from mutatis.hookspecs import hookimpl


@attrs.frozen(kw_only=True)
class Format(Component, ABC):
    """Reads another program's files."""

    kind: ClassVar[str] = "format"

    @abstractmethod
    def read(self, document: Any) -> Population | None:
        """The genomes in a parsed JSON document, or None if it is not in this format."""

    @staticmethod
    @hookimpl
    def mutatis_encode(reader: "Format", source: object) -> Population | None:
        return reader.read(source)
