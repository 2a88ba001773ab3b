"""The edits that a hook returns, handed to the driver, which commits them as it does its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.extension.assembly import Choice, Option
from mutatis.extension.binding import Binding, Input
from mutatis.extension.encoding import Encoding
from mutatis.extension.program import Program
from mutatis.genome.batch import Batch
from mutatis.genome.context import Context
from mutatis.genome.editing import added_rows, locate, set_cells
from mutatis.genome.edits import Change, Edits
from mutatis.genome.population import Population
from mutatis.kernels import workspace as ws
from mutatis.kernels.callbacks import routine
from mutatis.kernels.compiler import Array
from mutatis.kernels.memory import move_bytes
from mutatis.kernels.pointers import cells_at
from mutatis.kernels.row_edits import WAS_DROPPED
from mutatis.kernels.workspace import Workspace

_NANOSECONDS_A_ROW = 3.0


def edit_rows(population: Population, edits: Sequence[Edits]) -> Population:
    """Set, add and drop the rows of validated edits."""
    population = set_cells(population, [change for each in edits for change in each.sets])
    adds = [change for each in edits for change in each.adds]
    drops = [change for each in edits for change in each.drops]
    if not (adds or drops):
        return population
    added, inputs = {}, dict[str, object]()
    for name in population.tables:
        flags = _drop_flags(population, name, [c for c in drops if c.table == name])
        added[name], places = added_rows(population, name, [c for c in adds if c.table == name])
        if places is not None and flags is not None:  # The driver counts among the rows that stay.
            starts = population.tables[name].offsets[added[name].owners()]
            dropped = flags.nonzero()[0]
            places -= dropped.searchsorted(starts + places) - dropped.searchsorted(starts)
        inputs[f"drops {name}"], inputs[f"places {name}"] = flags, places
    # The added rows travel as mates.
    mates, count = Population(population.encoding, added, population.generation), len(population)
    zeros = np.zeros(2 * count, np.int64)
    batch = Batch(
        population,
        zeros,
        zeros.view(np.uint64)[:count],
        mates,
        zeros.view(float),
        Context(inputs, {}),
    )
    encoding = Encoding.of(population.encoding)
    made = encoding.blueprint.cached(_program, _program, encoding).run(batch, moves=zeros)
    assert made is not None
    return population.replace(made[0])


def _drop_flags(population: Population, table: str, drops: list[Change]) -> Array | None:
    if not drops:
        return None
    flags = np.zeros(len(population.tables[table]), np.uint8)
    for change in drops:
        flags[locate(population, change)] = WAS_DROPPED
    return flags


def _program(encoding: Encoding) -> Program:
    binding = Binding(encoding)
    for name in encoding.schema:
        binding.input(Input(_given, (f"drops {name}",), np.uint8, name))
        binding.input(Input(_given, (f"places {name}",), np.int64, name, of_mates=True))
    binding.function = routine(_take_edits)
    option = Option(binding, needs_mates=True, cost=_NANOSECONDS_A_ROW)
    return Program(encoding, [Choice([option])], splicing=True)


def _given(batch: Batch, name: str) -> Any:
    return batch.context.get(name)


def _take_edits(genome: Workspace, _: int, __: int, ___: int) -> Any:
    """Leave the workspace as `add_row` and `drop_row` would have."""
    table = ws.HEADER
    while table < genome[ws.TABLES_END]:
        size, slot = ws.size(genome, table), 2 * genome[table + ws.NUMBER]
        first, added = genome[table + ws.MATE_START], genome[table + ws.MATE_SIZE]
        flags, places = ws.input_at(genome, slot), ws.input_at(genome, slot + 1)
        if flags:
            genome[table + ws.FLAGS] = flags + genome[table + ws.START]
            marked = cells_at(genome[table + ws.FLAGS], np.uint8, size)
            genome[table + ws.DROPPED] = ws.count_marks(marked, size) // WAS_DROPPED
        genome[table + ws.ADDED] = added
        genome[table + ws.PLACES] = places + 8 * first if places else 0
        column = table + ws.TABLE_WORDS
        while added and column < genome[table + ws.END]:
            width = genome[column + ws.WIDTH]
            source = genome[column + ws.MATE] + first * width
            move_bytes(ws.own_cells(genome, column) + size * width, source, added * width)
            column += ws.COLUMN_WORDS
        table = genome[table + ws.END]
    return 0
