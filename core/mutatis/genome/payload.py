"""Payloads: populations as plain data, to send to another process or program."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mutatis.errors import MutatisError
from mutatis.genome.attachments import attachments_from_plain, attachments_to_plain
from mutatis.genome.files import FORMAT, from_arrays, read_header
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, require_population
from mutatis.kernels.compiler import Array


def to_payload(population: Population, *, attachments: bool = True) -> dict[str, Any]:
    """The population as dictionaries, lists and numbers. What has its default is left out."""
    require_population(population, "population")
    encoding = population.encoding
    columns: dict[str, Any] = {"generation": population.generation.tolist()}
    for name, table in population.tables.items():
        columns[name] = table.offsets.tolist()
        for column, spec in encoding.schema[name].columns.items():
            if spec.default is None or (table[column] != spec.default).any():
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
    try:
        given = payload["genomes"]
        arrays = {"generation": np.array(given["generation"], np.int32)}
        for name, schema in encoding.schema.items():
            arrays[name] = np.array(given[name], np.int64)
            for column, spec in schema.columns.items():
                cells = given.get(f"{name}.{column}") or [spec.default] * given[name][-1]
                arrays[f"{name}.{column}"] = np.array(cells, spec.dtype)
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        raise MutatisError(f"this is not a payload from to_payload: {error!r}.") from None
    held = {**(attachments or {}), **attachments_from_plain(payload.get("attachments", {}))}
    population = from_arrays(encoding, arrays).replace(attachments=held)
    return require_legal(population, "the payload holds illegal genomes")
