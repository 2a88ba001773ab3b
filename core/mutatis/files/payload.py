"""Payloads: populations as plain data, to send to another process or program."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.extension.encoding import Encoding
from mutatis.files.genomes import FORMAT, from_arrays, read_header
from mutatis.genome.attachments import attachments_from_plain, attachments_to_plain
from mutatis.genome.legality import require_legal
from mutatis.genome.plain import to_column
from mutatis.genome.population import Population, as_population
from mutatis.genome.schema import Column
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array


def to_payload(population: Population | Genome, *, attachments: bool = True) -> dict[str, Any]:
    """The population as dictionaries, lists and numbers. What has its default is left out."""
    population = as_population(population, "population")
    encoding = population.encoding
    columns: dict[str, Any] = {"generation": population.generation.tolist()}
    for name, table in population.tables.items():
        columns[name] = table.offsets.tolist()
        for column, spec in encoding.schema[name].columns.items():
            # The first column always goes, to vouch for the number of rows.
            first = column == next(iter(table.columns))
            if first or spec.default is None or (table[column] != spec.default).any():
                columns[f"{name}.{column}"] = table[column].tolist()
    return {
        "format": FORMAT,
        "encoding": encoding.describe(brief=True),
        "genomes": columns,
        "attachments": attachments_to_plain(population.attachments) if attachments else {},
    }


def from_payload(
    payload: Mapping[str, Any], attachments: Mapping[int, Array] | None = None
) -> Population:
    """The reverse of `to_payload`. `attachments` supplies those that the payload left out."""
    encoding = read_header(payload)
    arrays = _arrays(encoding, payload.get("genomes"))
    held = {**(attachments or {}), **attachments_from_plain(payload.get("attachments", {}))}
    population = from_arrays(encoding, arrays).replace(attachments=held)
    return require_legal(population, "the payload holds illegal genomes")


def _arrays(encoding: Encoding, given: Any) -> dict[str, Array]:
    specs = {"generation": Column(np.int32)}
    for name, schema in encoding.schema.items():
        specs[name] = Column(np.int64)
        specs |= {f"{name}.{c}": Column(s.dtype, s.default) for c, s in schema.columns.items()}
    if not (isinstance(given, Mapping) and all(isinstance(v, list) for v in given.values())):
        raise MutatisError("this is not a payload from to_payload: its genomes are not columns.")
    for name in given:
        if name not in specs:
            raise MutatisError(unknown("column", name, specs))
    arrays = {name: to_column(name, specs[name], cells) for name, cells in given.items()}
    for name, schema in encoding.schema.items():
        first, *others = (f"{name}.{column}" for column in schema.columns)
        for column in others:
            if column not in arrays and specs[column].default is not None:
                rows = len(arrays.get(first, ()))
                arrays[column] = np.full(rows, specs[column].default, specs[column].dtype)
    return arrays
