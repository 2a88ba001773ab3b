"""Copying chosen genomes out of one population or several, with one pass for all their tables."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import attrgetter

import numpy as np
from numpy import int64

from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array, inline, kernel
from mutatis.kernels.memory import item_in, length_of, move_bytes, plain_vector, vector_in
from mutatis.kernels.pointers import Cells, cells, cells_at
from mutatis.kernels.threads import spread

_WHOLE, _OBJECTS = ord("i"), ord("O")
# The rows of `places`: each genome's part; where the run of genomes that follow on from it there
# ends; and for each table, its first row in that part.
_PART, _RUN_END, _FIRST_ROWS = range(3)
_SHORT = 32  # So many bytes take two instructions to copy, where a call would take dozens.
_dtype_of, _arrays_of = attrgetter("dtype"), attrgetter("arrays")


def gather_tables(parts: Sequence[Mapping[str, Table]], genomes: Array) -> dict[str, Table]:
    """The tables of these genomes, which count through all the parts and must be among them."""
    tables = _gather(parts, genomes) or _gather(_alike(parts), genomes)
    if tables is None:
        raise TypeError("a column must be a vector of numbers or labels, and not of Python objects")
    return tables


def _gather(parts: Sequence[Mapping[str, Table]], genomes: Array) -> dict[str, Table] | None:
    """None if the parts' arrays are strided, or differ in type or order."""
    first, count = parts[0], len(genomes)
    for part in parts[1:]:
        if [[*table.columns] for table in part.values()] != [[*t.columns] for t in first.values()]:
            return None
    sources = tuple([tuple(map(_arrays_of, part.values())) for part in parts])
    places = np.empty((_FIRST_ROWS + len(first), count + len(parts)), int64)
    layout = np.empty((len(first), count + 2), int64)  # Each table's offsets, then its largest.
    if not _lay_out(id(sources), genomes, places, layout):
        return None
    tables, cost = {}, 0.0
    for number, (name, table) in enumerate(first.items()):
        rows, dtypes = layout.item(number, count), map(_dtype_of, table.columns.values())
        columns = zip(table.columns, map(np.empty, repeat(rows), dtypes))  # noqa: B905
        tables[name] = Table(dict(columns), layout[number, :-1], layout.item(number, -1))
        cost += len(table.columns) * (0.1 * rows + 2 * count)
    targets = tuple(map(_arrays_of, tables.values()))
    return tables if all(spread(_copy, count, cost, id(targets), id(sources), places)) else None


def _alike(parts: Sequence[Mapping[str, Table]]) -> list[dict[str, Table]]:
    """The parts with plain vectors, in the first one's order and in types that hold them all."""
    converted: list[dict[str, Table]] = [{} for _ in parts]
    for name, first in parts[0].items():
        tables = [part[name] for part in parts]
        dtypes = {c: np.result_type(*{table[c].dtype for table in tables}) for c in first.columns}
        for own, table in zip(converted, tables, strict=True):
            columns = {column: plain_vector(table[column], dtypes[column]) for column in dtypes}
            own[name] = Table(columns, plain_vector(table.offsets, int64))
    return converted


@kernel
def _lay_out(sources: int, genomes: Array, places: Array, layout: Array) -> bool:
    count, parts, total, owners = len(genomes), length_of(sources), 0, cells(places, _PART)
    starts = cells(owners, count)
    for part in range(parts):
        starts[part] = total
        total += vector_in(item_in(item_in(sources, part), 0), 0)[1] - 1
    for table in range(len(layout)):
        offsets, old, largest = cells(layout, table), cells(places, _FIRST_ROWS + table), 0
        offsets[0], part, first, length, address = 0, 0, 0, 0, 0
        for i in range(count):
            genome = genomes[i] + total * (genomes[i] < 0)
            if not 0 <= genome - first < length - 1:
                part = _part_of(genome, starts, parts)
                address, length, stride, kind = vector_in(item_in(item_in(sources, part), table), 0)
                if stride != 8 or kind != _WHOLE:
                    return False
                first = starts[part]
                if not 0 <= genome - first < length - 1:
                    raise IndexError("a table has fewer genomes than its population")
            rows = cells_at(address + 8 * (genome - first), int64, 2)
            owners[i], old[i], size = part, rows[0], rows[1] - rows[0]
            offsets[i + 1], largest = offsets[i] + size, size if size > largest else largest
        offsets[count + 1] = largest
    end = count
    for i in range(count - 1, -1, -1):
        cells(places, _RUN_END)[i] = end
        # Genome 0 does not follow on from genome -1.
        follows = i > 0 and genomes[i] != 0 and genomes[i] == genomes[i - 1] + 1
        end = end if follows and owners[i] == owners[i - 1] else i
    return True


@inline
def _part_of(genome: int, starts: Cells, parts: int) -> int:
    part = 0
    while parts > 1:
        half = parts >> 1
        part, parts = part + half * (starts[part + half] <= genome), parts - half
    return part


@kernel
def _copy(targets: int, sources: int, places: Array, start: int, stop: int) -> bool:
    owners, ends = cells(places, _PART), cells(places, _RUN_END)
    for table in range(length_of(targets)):
        ours, old = item_in(targets, table), cells(places, _FIRST_ROWS + table)
        new = cells_at(vector_in(ours, 0)[0], int64, stop + 1)
        for column in range(1, length_of(ours) if new[stop] > new[start] else 0):
            target, _, width, kind = vector_in(ours, column)
            first, part, source, length = start, -1, 0, 0
            while first < stop:
                if owners[first] != part:
                    part = owners[first]
                    theirs = item_in(item_in(sources, part), table)
                    source, length, stride, their_kind = vector_in(theirs, column)
                    if kind == _OBJECTS or (length and (stride != width or their_kind != kind)):
                        return False
                end = min(ends[first], stop)
                here, there = target + new[first] * width, source + old[first] * width
                rows, room = new[end] - new[first], min(new[stop] - new[first], length - old[first])
                if rows * width <= _SHORT <= room * width:
                    move_bytes(here, there, _SHORT)  # The next genomes overwrite the excess.
                else:
                    move_bytes(here, there, rows * width)
                first = end
    return True
