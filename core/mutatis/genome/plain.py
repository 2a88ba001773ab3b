"""Populations from plain genomes: dictionaries of rows, as people write them in JSON."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Any

import numpy as np

from mutatis.errors import IllegalGenomeError, MutatisError, Violation, unknown
from mutatis.genome.population import LAST_GENERATION, Layout, Population
from mutatis.genome.schema import Column, Schema
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import offsets_of

Rows = dict[str, list[dict[str, Any]]]
"""One genome as plain data: for each table a list of rows, and for each row its cells by name."""

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "b": ((bool, np.bool_), "true or false"),
    "f": ((float, int, np.floating, np.integer), "a number"),
    "i": ((int, np.integer), "a whole number"),
    "u": ((int, np.integer), "a whole number"),
}


def from_plain(encoding: Layout, genomes: Sequence[Any]) -> Population:
    """Read genomes whose rows come in any order, and whose omitted cells take defaults."""
    parsed, generations = [], []
    for index, genome in enumerate(genomes):
        with _blaming(index):
            parsed.append(encoding.complete(_rows(encoding, genome)))
            generations.append(_generation(genome.get("generation", 0)))
    tables: dict[str, Table] = {}
    for name in encoding.schema:
        tables[name] = _joined(encoding, name, [genome[name] for genome in parsed], tables)
    return Population(encoding, tables, np.array(generations, np.int32))


@contextmanager
def _blaming(genome: int) -> Iterator[None]:
    try:
        yield
    except MutatisError as error:
        raise MutatisError(f"genome {genome}: {error}") from None


def _generation(value: Any) -> int:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    if type(value) is not int or not 0 <= value < LAST_GENERATION:
        raise MutatisError(f"generation must be a whole number from 0 up, got {value!r:.60}.")
    return value


def _rows(encoding: Layout, genome: Any) -> Rows:
    if not isinstance(genome, Mapping):
        tables = " and ".join(encoding.schema)
        raise MutatisError(f"a genome must be an object with {tables}, got {genome!r:.60}.")
    for name in genome:
        if name != "generation" and name not in encoding.schema:
            raise MutatisError(unknown("table", name, encoding.schema))
    return {name: _table(name, s, genome.get(name, [])) for name, s in encoding.schema.items()}


def _table(name: str, schema: Schema, rows: Any) -> list[dict[str, Any]]:
    if not isinstance(rows, list | tuple | np.ndarray):
        raise MutatisError(f"{name} must be a list, got {rows!r:.60}.")
    if len(schema.columns) == 1:
        (only,) = schema.columns
        return [row if isinstance(row, dict) else {only: row} for row in rows]
    required = [column for column, spec in schema.columns.items() if spec.default is None]
    for row in rows:
        if not isinstance(row, dict):
            raise MutatisError(f"each {schema.row} must be an object, got {row!r:.60}.")
        if not row.keys() <= schema.columns.keys():
            stray = next(column for column in row if column not in schema.columns)
            raise MutatisError(unknown(f"{schema.row} column", stray, schema.columns))
        for column in required:
            if column not in row:
                raise MutatisError(f"the {schema.row} {row!r:.80} has no {column}. Add one.")
    for column in schema.key:  # `Encoding.complete` looks rows up by their keys.
        _require_kind(column, "i", [row[column] for row in rows])
    return list(rows)


def _joined(
    encoding: Layout, name: str, genomes: list[list[dict[str, Any]]], earlier: Mapping[str, Table]
) -> Table:
    """One table of all the genomes, with each one's rows in the order of their keys."""
    schema, sizes = encoding.schema[name], [len(rows) for rows in genomes]
    rows, offsets = list(chain.from_iterable(genomes)), offsets_of(sizes)
    owners = np.arange(len(genomes)).repeat(sizes)
    columns, dangling = {}, []
    for column, spec in schema.columns.items():
        default: Any = spec.default
        if spec.labels and default is not None:
            default = spec.labels[default]
        elif (name, column) in encoding.limits and default is not None:
            default = encoding.limits[name, column].clip(default)
        referred = encoding.schema[spec.refers] if spec.refers else None
        cells = [row.get(column, default) for row in rows]
        if not (spec.refers and referred and referred.key):
            columns[column] = _whole_column(column, spec, cells, offsets)
            continue
        keys = _whole_column(column, Column(np.int64), cells, offsets)
        places = _places(earlier[spec.refers], referred.key[0], owners, keys)
        columns[column] = places.astype(spec.dtype)
        for row in np.flatnonzero(places < 0).tolist():
            locus = f"{schema.row} {'→'.join(str(rows[row][end]) for end in schema.references)}"
            message = f"there is no {referred.row} {keys[row]}; list it in {spec.refers}"
            dangling.append(Violation(int(owners[row]), locus, f"missing-{referred.row}", message))
    if dangling:
        raise IllegalGenomeError("illegal genomes", sorted(dangling, key=lambda v: v.genome))
    if schema.key:
        order = np.lexsort([*(columns[key] for key in reversed(schema.key)), owners])
        columns = {column: cells[order] for column, cells in columns.items()}
    return Table(columns, offsets)


def _whole_column(name: str, column: Column, cells: list[Any], offsets: Array) -> Array:
    try:
        return to_column(name, column, cells)
    except MutatisError:
        for genome, (start, stop) in enumerate(pairwise(offsets.tolist())):
            with _blaming(genome):
                to_column(name, column, cells[start:stop])
        raise


def _places(table: Table, key: str, owners: Array, wanted: Array) -> Array:
    """The row that has each wanted key, counted within its owner; -1 where there is none."""
    if not len(table):
        return np.full(len(wanted), -1)
    # A genome and the rank of a key fit in one number, which rises down the whole table.
    distinct, ranks = np.unique(table[key], return_inverse=True)
    held = table.owners() * len(distinct) + ranks
    sought = owners * len(distinct) + distinct.searchsorted(wanted)
    rows = np.minimum(held.searchsorted(sought), len(held) - 1)
    found = (held[rows] == sought) & (table[key][rows] == wanted)
    return np.where(found, rows - table.offsets[owners], -1)


def to_column(name: str, column: Column, cells: list[Any]) -> Array:
    """Cells as an array, refusing any of the wrong kind."""
    if column.labels:
        return np.array([column.code(cell, name) for cell in cells], column.dtype)
    _require_kind(name, np.dtype(column.dtype).kind, cells)
    try:
        with np.errstate(over="raise"):
            return np.array(cells, column.dtype)
    except OverflowError, FloatingPointError:
        extreme, dtype = max(cells, key=abs), np.dtype(column.dtype)
        raise MutatisError(f"{name} {extreme!r:.60} does not fit in {dtype}.") from None


def _require_kind(name: str, kind: str, cells: list[Any]) -> None:
    types, expected = _TYPES[kind]
    for found in dict.fromkeys(map(type, cells)):
        if not issubclass(found, types) or (found is bool and kind != "b"):
            for cell in (cell for cell in cells if type(cell) is found):
                if not (kind in "iu" and isinstance(cell, float) and cell.is_integer()):
                    raise MutatisError(f"{name} must be {expected}, got {cell!r:.60}.")
