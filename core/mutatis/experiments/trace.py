"""Fingerprints of every genome that was scored, and of each stage in its making.

They are what lets `diff` name a genome and a step, with no need to run anything again.
"""

import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mutatis.evolution.loop import Turnover
from mutatis.extension.operator import Operator
from mutatis.kernels.compiler import Array
from mutatis.mutation.records import Records

# The rows of a block. A row for each step of the plan follows.
GENOME, FITNESS, PARENTS, CHANCE, FIRST_STEP = range(5)
_HEADER = struct.Struct("<III")  # The generation, the rows and the genomes.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_MOST_OPERATORS_KEPT = 256


class Block(NamedTuple):
    """One generation's fingerprints: 16 bits for each row and genome."""

    generation: int
    prints: Array


class Tracer:
    """Turns each generation into the bytes of a block."""

    def __init__(self) -> None:
        self._operators: dict[int, tuple[Operator, int]] = {}

    def block(self, generation: int, turnover: Turnover) -> bytes:
        """The block of one generation."""
        proposal, records = turnover.proposal, turnover.proposal.records
        turns = [turn for _, turns in records.parts for turn in turns] if records else []
        rows = FIRST_STEP + max([turn.step + 1 for turn in turns], default=0)
        sums = np.zeros((rows, len(turnover.genomes)), np.uint64)
        _add_genomes(turnover, sums[GENOME])
        sums[FITNESS] = turnover.scored.fitness.view(np.uint64)
        if records:
            mates = 0 if proposal.mates is None else proposal.mates << 32
            sums[PARENTS, : len(records)] = proposal.parents + 1 + mates
            sums[CHANCE, : len(records)] = records.keys ^ records.strengths.view(np.uint64)
            self._add_steps(records, sums[FIRST_STEP:])
        sums *= _ODD
        return _HEADER.pack(generation, *sums.shape) + (sums >> 48).astype("<u2").tobytes()

    def _add_steps(self, records: Records, sums: Array) -> None:
        for own, turns in records.parts:
            for turn in turns:
                for moved in turn.moved:
                    marks: Any = self._mark(moved.operator)
                    for cells in moved.loci.T:
                        if cells.dtype == object:
                            cells = np.array([zlib.crc32(repr(cell).encode()) for cell in cells])
                        marks = marks * 1_000_003 + cells.astype(np.uint64)
                    sums[turn.step, own[moved.genomes]] += marks

    def _mark(self, operator: Operator) -> int:
        """A hash of an operator with its settings."""
        if id(operator) not in self._operators:
            if len(self._operators) > _MOST_OPERATORS_KEPT:  # A schedule makes a new one each time.
                self._operators.clear()
            text = json.dumps(operator.describe(), default=lambda value: type(value).__name__)
            self._operators[id(operator)] = operator, zlib.crc32(text.encode())
        return self._operators[id(operator)][1]


def _add_genomes(turnover: Turnover, sums: Array) -> None:
    for table in turnover.genomes.tables.values():
        filled: Any = ... if table.sizes.all() else table.sizes.nonzero()[0]
        starts = table.offsets[:-1][filled]
        for column in table.columns.values() if len(table) else ():
            sums *= _ODD
            sums[filled] += np.add.reduceat(
                column.view(f"u{column.itemsize}"), starts, dtype=f"u{column.itemsize}"
            )


def read_blocks(path: Path) -> Iterator[Block]:
    """The whole blocks of a trace. A run that was killed may have left a part of one more."""
    with path.open("rb") as file:
        left = path.stat().st_size
        while left >= _HEADER.size:
            generation, rows, genomes = _HEADER.unpack(file.read(_HEADER.size))
            left -= _HEADER.size + 2 * rows * genomes
            if left < 0:
                return
            if rows < FIRST_STEP or not genomes:
                raise ValueError(f"a block has {rows} rows of {genomes} genomes")
            prints = np.frombuffer(file.read(2 * rows * genomes), "<u2")
            yield Block(generation, prints.reshape(rows, genomes))
