"""Populations from plain genomes: dictionaries of rows, as people write them in JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mutatis.errors import IllegalGenomeError, MutatisError, Violation, unknown
from mutatis.genome.population import LAST_GENERATION, Population
from mutatis.genome.schema import Column, Schema
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import offsets_of

if TYPE_CHECKING:
    from mutatis.extension.encoding import Encoding

Rows = dict[str, list[dict[str, Any]]]

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "b": ((bool, np.bool_), "true or false"),
    "f": ((float, int, np.floating, np.integer), "a number"),
    "i": ((int, np.integer), "a whole number"),
    "u": ((int, np.integer), "a whole number"),
}


def from_plain(encoding: Encoding, genomes: Sequence[Any]) -> Population:
    """Read genomes whose rows come in any order, and whose omitted cells take defaults."""
    parsed, generations = [], []
    dangling: list[Violation] = []
    for index, genome in enumerate(genomes):
        try:
            rows = _rows(encoding, genome)
            parsed.append(_columns(encoding, encoding.complete(rows), index, dangling))
            generations.append(_generation(genome.get("generation", 0)))
        except MutatisError as error:
            raise MutatisError(f"genome {index}: {error}") from None
    if dangling:
        raise IllegalGenomeError("illegal genomes", dangling)
    tables = {}
    for name, schema in encoding.schema.items():
        columns = {
            column: np.concatenate([np.empty(0, spec.dtype), *(p[name][column] for p in parsed)])
            for column, spec in schema.columns.items()
        }
        first = next(iter(schema.columns))
        tables[name] = Table(columns, offsets_of([len(p[name][first]) for p in parsed]))
    return Population(encoding, tables, np.array(generations, np.int32))


def _generation(value: Any) -> int:
    if type(value) is not int or not 0 <= value < LAST_GENERATION:
        raise MutatisError(f"generation must be a whole number from 0 up, got {value!r:.60}.")
    return value


def _rows(encoding: Encoding, genome: Any) -> Rows:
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
        to_column(column, Column(np.int64), [row[column] for row in rows])
    return list(rows)


def _columns(
    encoding: Encoding, genome: Rows, index: int, dangling: list[Violation]
) -> dict[str, dict[str, Array]]:
    tables: dict[str, dict[str, Array]] = {}
    for name, schema in encoding.schema.items():
        rows, columns = genome[name], {}
        for column, spec in schema.columns.items():
            default = spec.default
            if spec.tunable and default is not None:
                default = encoding.limits[name].clip(default)
            cells = [row.get(column, default) for row in rows]
            referred = encoding.schema[spec.refers] if spec.refers else None
            if not (spec.refers and referred and referred.key):
                columns[column] = to_column(column, spec, cells)
                continue
            places = {
                key: row for row, key in enumerate(tables[spec.refers][referred.key[0]].tolist())
            }
            keys = to_column(column, Column(np.int64), cells).tolist()
            columns[column] = np.array([places.get(key, -1) for key in keys], spec.dtype)
            for row in np.flatnonzero(columns[column] < 0):
                ends = "→".join(str(rows[row][end]) for end in schema.references)
                message = f"there is no {referred.row} {keys[row]}; list it in {spec.refers}"
                rule = f"missing-{referred.row}"
                dangling.append(Violation(index, f"{schema.row} {ends}", rule, message))
        order = np.lexsort([columns[key] for key in reversed(schema.key)]) if schema.key else ...
        tables[name] = {column: cells[order] for column, cells in columns.items()}
    return tables


def to_column(name: str, column: Column, cells: list[Any]) -> Array:
    """Cells as an array, refusing any of the wrong kind."""
    if column.labels:
        cells = [_code(name, column.labels, cell) for cell in cells]
    kind = np.dtype(column.dtype).kind
    types, expected = _TYPES[kind]
    if kind in "iu":
        cells = [int(c) if type(c) is float and c.is_integer() else c for c in cells]
    for found in dict.fromkeys(map(type, cells)):
        if not issubclass(found, types) or (found is bool and kind != "b"):
            cell = next(cell for cell in cells if type(cell) is found)
            raise MutatisError(f"{name} must be {expected}, got {cell!r:.60}.")
    try:
        with np.errstate(over="raise"):
            return np.array(cells, column.dtype)
    except (OverflowError, FloatingPointError):
        extreme, dtype = max(cells, key=abs), np.dtype(column.dtype)
        raise MutatisError(f"{name} {extreme!r:.60} does not fit in {dtype}.") from None


def _code(name: str, labels: tuple[str, ...], cell: Any) -> int:
    if isinstance(cell, str) and cell.strip().lower() in labels:
        return labels.index(cell.strip().lower())
    if type(cell) is int and 0 <= cell < len(labels):
        return cell
    raise MutatisError(unknown(name, cell, labels))
