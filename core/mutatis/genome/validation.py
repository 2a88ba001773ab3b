"""What an operator's edits must satisfy before they are applied."""

from typing import Any, NoReturn

import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.genome.edits import Change, Edits
from mutatis.genome.integrity import meaningless
from mutatis.genome.population import Population
from mutatis.genome.schema import Schema
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import all_among


def validate(population: Population, edits: Edits, genomes: Array) -> None:
    """Refuse edits that do not fit the tables, or that touch any but the batch's `genomes`."""
    schemas = population.encoding.schema
    for place, change in enumerate((*edits.adds, *edits.sets, *edits.drops)):
        (name, own, rows, values), is_new = change, place < len(edits.adds)
        if name not in schemas:
            raise MutatisError(unknown("table", name, schemas))
        schema, columns = schemas[name], population.tables[name].columns
        if not (
            schema.required <= values.keys() <= columns.keys()
            if is_new
            else values.keys() <= schema.settable
        ):
            _refuse_columns(change, schema, is_new)
        if rows is not None and rows.shape != own.shape:
            raise MutatisError(f"it gives {rows.size} rows for {len(own)} genomes.")
        for column, cells in values.items():
            if type(cells) is not bool:
                _require_fit(column, columns[column].dtype, np.asarray(cells), own.shape)
        if own is not genomes and not all_among(own, genomes, np.zeros(len(population), bool)):
            raise MutatisError("it edits a genome that is not in `batch.genomes`.")
        if is_new and rows is not None:
            if schema.key:
                raise MutatisError(f"it inserts into {name}, which is sorted by key. Use add.")
            if (strays := (rows < 0) | (rows > population.tables[name].sizes[own])).any():
                raise MutatisError(f"it inserts before row {rows[strays][0]}, but there is none.")
    for name, replaced in edits.columns.items():
        for column, cells in replaced.items():
            if name not in schemas or column not in schemas[name].genes:
                raise MutatisError(f"it replaces {name}.{column}, which is not a gene.")
            old = population.tables[name].columns[column]
            if cells.shape != old.shape or cells.dtype != old.dtype:
                raise MutatisError(
                    f"it replaces {name}.{column} with {cells.dtype} of shape {cells.shape}, "
                    f"but the column is {old.dtype} of shape {old.shape}."
                )
            if (name, column) not in population.encoding.limits and (
                strays := meaningless(schemas[name].columns[column], cells)
            ) is not None:
                raise MutatisError(f"it gives {name}.{column} the value {cells[strays][0]}.")


def _refuse_columns(change: Change, schema: Schema, is_new: bool) -> NoReturn:
    for column in change.values:
        if column not in schema.columns:
            raise MutatisError(unknown("column", column, schema.columns))
    if is_new:
        missing = min(schema.required - change.values.keys())
        raise MutatisError(f"it adds {change.table} with no {missing}.")
    raise MutatisError("it sets a column that identifies its row. Drop the row and add one.")


def _require_fit(name: str, dtype: np.dtype[Any], values: Array, shape: tuple[int, ...]) -> None:
    if values.shape != shape and values.ndim:
        raise MutatisError(f"it gives {values.size} values of {name} for {shape[0]} rows.")
    if values.dtype is dtype or dtype.kind == "f":
        return
    if np.count_nonzero(values.astype(dtype) != values):  # Wrapped round, it could pass the check.
        raise MutatisError(f"{name} cannot hold {values!r:.60}; it is {dtype}.")
