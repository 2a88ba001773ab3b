"""Genome files: `.json` to read and edit, `.npz` for size and speed. Neither uses pickle."""

import json
import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.extension.component import hooks
from mutatis.extension.encoding import Encoding
from mutatis.extension.format import Source
from mutatis.extension.load_limits import require_listed
from mutatis.files import foreign
from mutatis.genome.attachments import (
    attachments_from_plain,
    attachments_to_plain,
    require_attachments,
    verified,
)
from mutatis.genome.legality import require_legal
from mutatis.genome.population import LAST_GENERATION, Population, as_population
from mutatis.genome.table import Table
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array
from mutatis.storage import (
    atomic_write,
    parse_json,
    read_arrays,
    read_bytes,
    reading,
    require_format,
)

FORMAT = "mutatis/1"
_ATTACHED = "attachments/"
_KEYS = ("format", "encoding", "genomes", "attachments")
PathLike = str | os.PathLike[str]


def save(
    population: Population | Genome, path: PathLike, *, format: foreign.GivenFormat = None
) -> None:
    """Write a file in the format that its suffix stands for, or in the one named.

    `format` is a name, or a table of a name and settings. A file already there is replaced whole,
    or not at all.
    """
    population = as_population(population, "population")
    path = Path(path)
    writer = foreign.writer_for(path, format)
    require_legal(population, "cannot save illegal genomes")
    require_attachments(population)
    with atomic_write(path) as file:
        if writer:
            file.write(foreign.write(population, writer))
        else:
            write = _write_npz if path.suffix.lower() == ".npz" else _write_json
            write(population, {"format": FORMAT, "encoding": population.encoding.describe()}, file)


def load(path: PathLike, *, format: foreign.GivenFormat = None, check: bool = True) -> Population:
    """Read one of our files, or another program's.

    Built-in formats are known by their suffix or their contents; name any other with `format`.
    Illegal genomes are refused, unless `check` is false.
    """
    path = Path(path)
    with reading(path):
        reader = foreign.format_of(path, format, "read")
        if not reader and path.suffix.lower() == ".npz":
            population = _read_npz(path)
        else:
            source = Source(read_bytes(path))
            if not reader:
                _refuse_pickle(source.data)
            ours = not reader and isinstance(source.json, dict) and "format" in source.json
            population = _read_document(source.json) if ours else foreign.read(source, reader)
        require_attachments(population)
        return require_legal(population, "illegal genomes") if check else population


def _refuse_pickle(data: bytes) -> None:
    if data.startswith(b"\x1f\x8b"):  # neat-python's checkpoints are gzipped.
        with suppress(zlib.error):
            data = zlib.decompressobj(wbits=31).decompress(data, 16)
    if re.match(rb"\x80[\x02-\x05]|ccopy_reg\n", data):
        raise MutatisError(
            "it is a pickle, which Mutatis never opens, since that can run any code. If it is a "
            "neat-python genome or checkpoint that you trust, unpickle it yourself and call "
            "mutatis_contrib.adapters.neat_python.to_population; the manual's neat-python page "
            "has the recipe."
        )


def _write_json(population: Population, header: Mapping[str, Any], file: IO[bytes]) -> None:
    """One row a line, so that the file reads and compares well."""
    file.write(f'{json.dumps(header)[:-1]},\n "genomes": ['.encode())
    for genome in _shortened(population):
        fields = []
        for name, value in genome.to_dict().items():
            text = json.dumps(value)
            if text.startswith("[{"):  # With its first key, a row's start cannot be part of a text.
                start = f"{{{json.dumps(next(iter(value[0])))}: "
                text = "[\n    " + text[1:].replace(f"}}, {start}", f"}},\n    {start}")
            fields.append(f'"{name}": {text}')
        file.write((("," if genome.index else "") + "\n  {" + ",\n   ".join(fields) + "}").encode())
    if population.attachments:
        attachments = json.dumps(attachments_to_plain(population.attachments))
        file.write(f'],\n "attachments": {attachments}}}\n'.encode())
    else:
        file.write(b"]}\n")


def _shortened(population: Population) -> Population:
    """Each float32 as the shortest decimal that reads back to it: 0.1, not 0.10000000149."""
    tables = {}
    for name, table in population.tables.items():
        narrow = {k: column for k, column in table.columns.items() if column.dtype == np.float32}
        short = {k: column.astype(bytes).astype(float) for k, column in narrow.items()}
        # Reading rounds twice, which can land on a neighbour. Those few keep all their digits.
        exact = {
            k: np.where(v.astype(np.float32) == narrow[k], v, narrow[k]) for k, v in short.items()
        }
        tables[name] = table.replace(exact)
    return population.replace(tables)


def _write_npz(population: Population, header: Mapping[str, Any], file: IO[bytes]) -> None:
    np.savez(file, header=json.dumps(header).encode(), **to_arrays(population))


def to_arrays(population: Population) -> dict[str, Any]:
    """A population's arrays, named as in an NPZ file."""
    arrays = {"generation": population.generation}
    for name, table in population.tables.items():
        arrays[name] = table.offsets
        arrays.update({f"{name}.{column}": values for column, values in table.columns.items()})
    return arrays | {f"{_ATTACHED}{handle}": a for handle, a in population.attachments.items()}


def _read_document(document: dict[str, Any]) -> Population:
    encoding, genomes = read_header(document), document.get("genomes")
    if not isinstance(genomes, list):
        raise MutatisError('it has no list of "genomes". Add one.')
    require_listed(encoding, len(genomes), sum(map(_listed_rows, genomes)))
    population: Population = hooks(type(encoding)).mutatis_encode(
        reader=encoding, source=genomes, clip=False
    )
    return population.replace(attachments=attachments_from_plain(document.get("attachments", {})))


def _listed_rows(genome: Any) -> int:
    """A flat genome may also be a bare list, or a dictionary of nested lists."""
    if not isinstance(genome, dict | list):
        return 1
    if isinstance(genome, list) and not (genome and isinstance(genome[0], list)):
        return len(genome)
    return sum(map(_listed_rows, genome.values() if isinstance(genome, dict) else genome))


def read_header(header: Any) -> Encoding:
    for key in require_format(header, FORMAT):
        if key not in _KEYS:
            raise MutatisError(unknown("key", key, _KEYS))
    settings = header.get("encoding")
    if not isinstance(settings, dict) or not isinstance(settings.get("name"), str):
        raise MutatisError('it needs an encoding, as in "encoding": {"name": NAME, ...}.')
    return Encoding.of(settings, may_import=False)


def _read_npz(path: Path) -> Population:
    arrays = read_arrays(path)
    if np.asarray(arrays.get("header")).dtype.kind != "S" or arrays["header"].ndim:
        raise MutatisError(
            "it is not a genome file. For plain arrays, use a flat encoding's encode."
        )
    return from_arrays(read_header(parse_json(arrays["header"].item())), arrays)


def from_arrays(encoding: Encoding, arrays: Mapping[str, Any]) -> Population:
    """A population from arrays named as in an NPZ file, once they are known to fit together."""
    generation = _member(arrays, "generation", np.int32, None)
    if ((generation < 0) | (generation >= LAST_GENERATION)).any():
        raise MutatisError("it is damaged: a generation is out of range. Write it again.")
    tables = {}
    for name, schema in encoding.schema.items():
        offsets = _member(arrays, name, np.int64, len(generation) + 1)
        if offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any():
            raise MutatisError(f"it is damaged: the offsets of {name} do not rise. Write it again.")
        columns = {
            column: _member(arrays, f"{name}.{column}", spec.dtype, offsets[-1])
            for column, spec in schema.columns.items()
        }
        tables[name] = Table(columns, offsets)
    require_listed(encoding, len(generation), sum(map(len, tables.values())))
    attached = {n.removeprefix(_ATTACHED): a for n, a in arrays.items() if n.startswith(_ATTACHED)}
    return Population(encoding, tables, generation, verified(attached))


def _member(arrays: Mapping[str, Any], name: str, dtype: Any, length: int | None) -> Array:
    array = np.asarray(arrays.get(name))
    if (
        array.ndim != 1
        or length not in (None, len(array))
        or array.dtype.newbyteorder("=") != dtype
    ):
        raise MutatisError(
            f"it is damaged: {name} is missing, or is not a column of {np.dtype(dtype)} of the "
            "right length. Write it again."
        )
    # Kernels count on a flag being the byte 0 or 1.
    return array.view(np.uint8) != 0 if array.dtype == bool else array.astype(dtype, copy=False)
