"""Fingerprints of every genome that was scored, and of each stage in its making.

They are what lets `diff` name a genome and a step, with no need to run anything again.
"""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mutatis.experiments.generation import Generation
from mutatis.extension.operator import Operator
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import ranges
from mutatis.mutation.log import Legend, LoggedTurns
from mutatis.mutation.turns import Turn

# The rows of a block. A row for each step of the plan follows.
GENOME, FITNESS, PARENTS, CHANCE, FIRST_STEP = range(5)
_HEADER = struct.Struct("<III")  # The generation, the rows and the genomes.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_MOST_OPERATORS_KEPT = 256
# Children of one generation, their loci, and where that generation starts among those at hand.
type _Moves = tuple[Array, Array, int]


class Block(NamedTuple):
    """One generation's fingerprints: 16 bits for each row and genome."""

    generation: int
    prints: Array


class Tracer:
    """Turns generations into blocks. It takes many at once, since each has few genomes."""

    def __init__(self) -> None:
        self._operators: dict[int, tuple[Operator, int]] = {}

    def blocks(self, generations: Sequence[Generation]) -> bytes:
        """A block for each generation in which genomes were born."""
        if not (generations := [each for each in generations if len(each.fitness)]):
            return b""
        ends = [0, *accumulate([len(each.fitness) for each in generations])]
        rows, alike = self._sort_moves(generations, ends)
        sums = np.zeros((max(rows), ends[-1]), np.uint64)
        sums[GENOME] = np.concatenate([each.genes for each in generations])
        sums[FITNESS] = np.concatenate([each.fitness for each in generations]).view(np.uint64)
        _add_origins(generations, ends, sums)
        for (step, mark), moves in alike.items():
            _add_moves(moves, mark, sums[FIRST_STEP + step])
        prints, parts = (sums * _ODD >> 48).astype("<u2"), []
        for each, count, start, stop in zip(generations, rows, ends, ends[1:], strict=False):
            own = prints[:count, start:stop]
            own = own if each.asked is None else own[:, each.asked]
            parts += [_HEADER.pack(each.number, count, own.shape[1]), own.tobytes()]
        return b"".join(parts)

    def _sort_moves(
        self, generations: Sequence[Generation], starts: Sequence[int]
    ) -> tuple[list[int], dict[tuple[int, int], list[_Moves]]]:
        """The rows that each generation needs, and all moves by their step and operator."""
        rows: list[int] = []
        parts: list[tuple[Array | None, Sequence[Turn], int]] = []
        logged: dict[Legend, list[tuple[LoggedTurns, int]]] = {}
        for each, start in zip(generations, starts, strict=False):
            last = -1
            for own, turns in each.records.parts if each.records is not None else ():
                is_everyone = len(own) == len(each.parents)
                if is_everyone and isinstance(turns, LoggedTurns) and turns.everyone is not None:
                    logged.setdefault(turns.legend, []).append((turns, start))
                    last = max(last, turns.legend.last_step)
                else:
                    parts.append((None if is_everyone else own, turns, start))
                    last = max([last, *(turn.step for turn in turns)])
            rows.append(FIRST_STEP + last + 1)
        # Logs of one program are decoded together, since each decoding has a fixed cost.
        parts += [
            (None, LoggedTurns.joined(*zip(*runs, strict=True)), 0) for runs in logged.values()
        ]
        alike: dict[tuple[int, int], list[_Moves]] = {}
        for places, turns, start in parts:
            for step, _, made, _ in turns:
                for moved in made:
                    genomes = moved.genomes if places is None else places[moved.genomes]
                    kind = step, self._mark(moved.operator)
                    alike.setdefault(kind, []).append((genomes, moved.loci, start))
        return rows, alike

    def _mark(self, operator: Operator) -> int:
        """A hash of an operator with its settings."""
        if id(operator) not in self._operators:
            if len(self._operators) > _MOST_OPERATORS_KEPT:  # A schedule makes a new one each time.
                self._operators.clear()
            text = json.dumps(operator.describe(), default=lambda value: type(value).__name__)
            self._operators[id(operator)] = operator, zlib.crc32(text.encode())
        return self._operators[id(operator)][1]


def _add_origins(generations: Sequence[Generation], starts: Sequence[int], sums: Array) -> None:
    bred = [
        (start, each.parents, each.parents if each.mates is None else each.mates, each.records)
        for each, start in zip(generations, starts, strict=False)
        if each.records
    ]
    if bred:
        firsts, parents, mates, records = zip(*bred, strict=True)
        children = ranges(np.array(firsts), np.array([*map(len, parents)]))
        strengths = np.concatenate([own.strengths for own in records]).view(np.uint64)
        sums[PARENTS][children] = np.concatenate(parents) + 1 + (np.concatenate(mates) << 32)
        sums[CHANCE][children] = np.concatenate([own.keys for own in records]) ^ strengths


def _add_moves(moves: Sequence[_Moves], mark: int, row: Array) -> None:
    genomes, loci, starts = zip(*moves, strict=True)
    places = np.concatenate(genomes) + np.repeat(starts, [*map(len, genomes)])
    marks = np.full(len(places), mark, np.uint64)
    for cells in np.concatenate(loci).T:
        if cells.dtype == object:
            cells = np.array([zlib.crc32(repr(cell).encode()) for cell in cells])
        marks = marks * _ODD + cells.astype(np.uint64)
    np.add.at(row, places, marks)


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
