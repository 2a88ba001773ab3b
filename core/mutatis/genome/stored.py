"""The little that views and attachments need of a population, which is built on them."""

from collections.abc import Mapping
from typing import Protocol, Self

from mutatis.genome.schema import Schema
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array


class Tabular(Protocol):
    """An encoding, as far as its tables. `Encoding.of`, called on its class, gives the rest."""

    @property
    def name(self) -> str: ...
    @property
    def schema(self) -> Mapping[str, Schema]: ...
    @property
    def referred_tables(self) -> frozenset[str]: ...


class Stored(Protocol):
    """A population, as far as its columns."""

    @property
    def encoding(self) -> Tabular: ...
    @property
    def tables(self) -> Mapping[str, Table]: ...
    @property
    def generation(self) -> Array: ...
    @property
    def attachments(self) -> Mapping[int, Array]: ...
    def __len__(self) -> int: ...
    def _part(self, tables: Mapping[str, Table], generation: Array) -> Self: ...
