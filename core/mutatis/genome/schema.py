"""How an encoding describes its tables."""

import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import DTypeLike

from mutatis.errors import MutatisError, unknown
from mutatis.genome.domains import AnyDomain, Choice, Option, Real, option_key

_BOOKKEEPING = ("enabled", "frozen", "born")


@attrs.frozen
class Column:
    """One column of a table. For a gene, it is simpler to give its domain in place of a column.

    dtype: a numpy type. None is the encoding's own, for real numbers.
    default: the value where a file or an edit gives none; None makes the column required.
    tunable: for values that parameter operators may change, their name in `on=`.
    domain: where its values lie. A tunable column with none follows the encoding's `bounds`.
    refers: the table whose rows these numbers are. Files and views show that table's key.
    labels: the names that these numbers stand for.
    attached: a negative number is the handle of an attachment.
    inherited: whether crossover may take it from the mate, together with the rest of its row.
    defining: rows of two genomes are the same gene only if they agree here too.
    """

    dtype: DTypeLike | None
    default: float | None = None
    tunable: str | None = attrs.field(default=None, kw_only=True)
    domain: AnyDomain | None = attrs.field(default=None, kw_only=True)
    refers: str | None = attrs.field(default=None, kw_only=True)
    labels: tuple[Option, ...] = attrs.field(default=(), kw_only=True)
    attached: bool = attrs.field(default=False, kw_only=True)
    inherited: bool = attrs.field(default=True, kw_only=True)
    defining: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        is_flag = self.dtype is not None and np.dtype(self.dtype) == bool
        if self.tunable and not self.domain and (self.labels or is_flag):
            object.__setattr__(self, "domain", Choice(self.labels or (False, True)))
        if isinstance(self.domain, Choice) and not self.labels:
            object.__setattr__(self, "labels", tuple(self.domain.options))

    @staticmethod
    def of(name: str, domain: AnyDomain, labels: tuple[Option, ...] = ()) -> Column:
        """The column of a gene. A file that leaves it out gets its default, or else the middle."""
        dtype: Any = None
        default: Any = domain.default
        if isinstance(domain, Choice):
            labels = labels or tuple(domain.options)
            dtype = np.uint8 if len(labels) <= 256 else np.int32
            first = domain.options[0] if default is None else default
            default = Column(dtype, labels=labels).code(first, name)
        elif isinstance(domain, Real):
            default = domain.middle if default is None else default
        else:
            dtype = np.int32 if max(-domain.low, domain.high) < 2**31 else np.int64
            default = (domain.low + domain.high) // 2 if default is None else default
        tunable = name if domain.mutable else None
        return Column(dtype, default, tunable=tunable, domain=domain, labels=labels)

    @property
    def kind(self) -> str:
        """Which of "real", "integer" and "choice" its values are."""
        if self.labels or np.dtype(self.dtype) == bool:
            return "choice"
        return "real" if np.dtype(self.dtype).kind == "f" else "integer"

    def code(self, cell: object, name: str = "option") -> int:
        """The number that stands for a label. Letter case counts only between two labels."""
        found = self._codes.get(option_key(cell))
        if found is None and isinstance(cell, str):
            found = self._codes.get(_loosely(cell))
        if found is not None:
            return found
        if type(cell) is int and 0 <= cell < len(self.labels) and self._has_only_names:
            return cell
        raise MutatisError(unknown(name, cell, map(str, self.labels)))

    @cached_property
    def _codes(self) -> dict[object, int]:
        codes = list(enumerate(self.labels))
        loose: dict[object, int] = {
            _loosely(label): code for code, label in codes if isinstance(label, str)
        }
        return {**loose, **{option_key(label): code for code, label in codes}}

    @cached_property
    def _has_only_names(self) -> bool:
        return all(isinstance(label, str) for label in self.labels)


def _loosely(label: str) -> str:
    return unicodedata.normalize("NFC", label.strip().lower())


def _columns(given: Mapping[str, Column | AnyDomain]) -> Mapping[str, Column]:
    return {
        n: each if isinstance(each, Column) else Column.of(n, each) for n, each in given.items()
    }


@attrs.frozen
class Schema:
    """One table: what a row is called, its columns, and the columns that identify a row.

    Rows are kept sorted by `key` (one or two whole-number columns), so a genome has one layout,
    whatever its history. Three column names have a meaning: parameter operators skip a row that is
    not `enabled`, nothing changes a `frozen` row, and `born` is the generation that made it.
    A table comes after the tables that it refers to. The columns that are none of these, nor keys,
    references or `defining`, are the row's genes. A crossover takes them from one parent; with
    `linked` false, it chooses a parent for each.
    """

    row: str
    columns: Mapping[str, Column] = attrs.field(converter=_columns)
    key: tuple[str, ...] = ()
    linked: bool = attrs.field(default=True, kw_only=True)

    @cached_property
    def references(self) -> dict[str, str]:
        """The columns that hold rows of a table, and that table."""
        return {name: column.refers for name, column in self.columns.items() if column.refers}

    @cached_property
    def referring(self) -> dict[str, list[str]]:
        """The same the other way round: the columns that hold rows of each table."""
        pairs = self.references.items()
        return {table: [name for name, to in pairs if to == table] for _, table in pairs}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The columns that have a default, and that value."""
        return {name: c.default for name, c in self.columns.items() if c.default is not None}

    @cached_property
    def required(self) -> frozenset[str]:
        """The columns that have no default."""
        return frozenset(self.columns.keys() - self.defaults.keys())

    @cached_property
    def settable(self) -> frozenset[str]:
        """The columns that do not identify a row."""
        return frozenset(self.columns.keys() - self.key)

    @cached_property
    def genes(self) -> list[str]:
        """The columns that hold a row's values. An operator may replace these whole."""
        return [
            name
            for name, column in self.columns.items()
            if column.tunable
            or not (name in (*self.key, *_BOOKKEEPING) or column.refers or column.defining)
        ]

    @cached_property
    def groups(self) -> list[list[str]]:
        """The genes that crossover passes on, in the groups that travel together."""
        groups: dict[str, list[str]] = {}
        for name in self.genes:
            if (column := self.columns[name]).inherited:
                named = column.domain.group if column.domain else ""
                groups.setdefault(named or ("" if self.linked else name), []).append(name)
        return list(groups.values())

    @cached_property
    def domains(self) -> dict[str, AnyDomain]:
        """The columns that have a domain, and that domain."""
        return {name: column.domain for name, column in self.columns.items() if column.domain}

    @cached_property
    def tunables(self) -> dict[str, str]:
        """The tunable columns, and their names in `on=`."""
        return {name: column.tunable for name, column in self.columns.items() if column.tunable}

    @cached_property
    def attached(self) -> list[str]:
        """The columns that hold handles."""
        return [name for name, column in self.columns.items() if column.attached]

    @cached_property
    def identity(self) -> list[str]:
        """The key as people write it: in the order of the columns."""
        return [name for name in self.columns if name in self.key]
