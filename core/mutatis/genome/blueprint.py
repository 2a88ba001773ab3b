"""An encoding's tables, laid out as the workspace in which compiled code holds one genome."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.genome.limits import Limits, Numbers
from mutatis.genome.schema import Column, Schema
from mutatis.kernels import coordinates as co
from mutatis.kernels import workspace as ws
from mutatis.kernels.callbacks import address_of

_TYPES = {"f": ws.REAL, "i": ws.SIGNED, "u": ws.UNSIGNED, "b": ws.FLAG}
_MOST_KEPT = 256  # A schedule makes a new operator for each generation.


class Screen(NamedTuple):
    """`function(genome, constants, 0, 0)`, a helper, is true if a genome may break a rule.

    It need not test keys, references or bounds, nor what the last move left alone (`is_edited`).
    If it is `whole`, it covers all of `violations` and `change_violations`; if not, those are
    called once the driver is done.
    """

    function: Callable[..., Any]
    constants: Any
    whole: bool


class Blueprint:
    """The words that every workspace for an encoding starts with, and the places of its records."""

    def __init__(
        self, schemas: Mapping[str, Schema], limits: Mapping[str | tuple[str, str], Limits]
    ) -> None:
        self.schemas = schemas
        self.words = [0] * ws.HEADER
        self._made: dict[Hashable, Any] = {}
        self._tables: dict[str, int] = {}
        self._columns: dict[str, dict[str, int]] = {}
        self._kept: list[object] = []
        for name, schema in schemas.items():
            self._tables[name], self._columns[name] = len(self.words), {}
            self.words += [0] * ws.TABLE_WORDS
            for column, spec in schema.columns.items():
                self._columns[name][column] = len(self.words)
                self.words += self._column_record(name, spec, limits.get((name, column)))
            self._fill_table_record(name, schema)
        self.words[ws.TABLES_END] = len(self.words)

    def table(self, name: str) -> int:
        """The number by which compiled code names a table."""
        if name not in self._tables:
            raise MutatisError(unknown("table", name, self._tables))
        return self._tables[name]

    def column(self, table: str, name: str) -> int:
        """The number by which compiled code names a column."""
        self.table(table)
        if name not in self._columns[table]:
            raise MutatisError(unknown("column", name, self._columns[table]))
        return self._columns[table][name]

    def cached[T](self, key: Hashable, make: Callable[..., T], *arguments: object) -> T:
        """`make(*arguments)`, which is kept for the next call with this key, up to a limit."""
        made: T | None = self._made.get(key)
        if made is None:
            if len(self._made) >= _MOST_KEPT:
                self._made.clear()
            made = self._made[key] = make(*arguments)
        return made

    def _fill_table_record(self, name: str, schema: Schema) -> None:
        words, table, columns = self.words, self._tables[name], self._columns[name]
        words[table + ws.END], words[table + ws.NUMBER] = len(words), len(self._tables) - 1
        words[table + ws.FROZEN] = columns.get("frozen", 0)
        words[table + ws.BORN] = columns["born"] if "born" in schema.defaults else 0
        if schema.key:
            words[table + ws.MAJOR] = columns[schema.key[0]]
            words[table + ws.MINOR] = columns[schema.key[-1]]
        for column, referred in schema.references.items():
            words[columns[column] + ws.REFERS] = self.table(referred)
            words[self.table(referred) + ws.REFERRED] = 1

    def _column_record(self, table: str, spec: Column, limits: Limits | None) -> list[int]:
        record, dtype = [0] * ws.COLUMN_WORDS, np.dtype(spec.dtype)
        is_plain = dtype.itemsize in ((4, 8) if dtype.kind == "f" else (1, 2, 4, 8))
        record[ws.TYPE] = _TYPES.get(dtype.kind, ws.OPAQUE) if is_plain else ws.OPAQUE
        record[ws.WIDTH], record[ws.TABLE] = dtype.itemsize, self._tables[table]
        record[ws.LABELS] = len(spec.labels)
        default: Numbers | None = spec.default
        if limits is not None and limits.options is None:
            if default is not None:  # A new row is the last, as far as bounds by row go.
                default = limits.clip(np.array([default]), np.array([-1]))
            record[ws.LOW], record[ws.HIGH] = (self._address(end, dtype) for end in limits[:2])
            record[ws.BOUNDS] = limits.low.size
        if default is not None:
            record[ws.DEFAULT] = self._address(default, dtype)
        if limits is not None and (limits.declared or not limits.is_linear):
            record[ws.DOMAIN] = self._address(_domain_numbers(spec, limits), np.float64)
        return record

    def _address(self, values: Any, dtype: Any) -> int:
        self._kept.append(array := np.ascontiguousarray(values, dtype))
        return address_of(array)


def _domain_numbers(spec: Column, limits: Limits) -> list[float]:
    """What `kernels.coordinates` reads."""
    form = {"real": co.LINEAR, "integer": co.WHOLE, "choice": co.CHOICE}[limits.kind]
    drawn = -1 if spec.domain is None else spec.domain.default is None
    ends = *limits[:2], *limits.in_coordinates()[:2], *limits[2:6]
    numbers = [co.LOGARITHMIC if limits.log else form, drawn, *(np.ravel(e)[0] for e in ends)]
    if limits.options is None:
        return numbers
    return [*numbers, *limits.options, *limits.coordinates(np.arange(int(limits.high) + 1))]
