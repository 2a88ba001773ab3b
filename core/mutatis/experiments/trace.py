"""Fingerprints of every genome that was scored, and of each stage in its making.

They are what lets `diff` name a genome and a step, with no need to run anything again.
"""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mutatis.experiments.generation import Generation
from mutatis.extension.operator import Operator
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import ranges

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
    """Turns generations into blocks. It takes many at once, since each has few genomes."""

    def __init__(self) -> None:
        self._operators: dict[int, tuple[Operator, int]] = {}

    def blocks(self, generations: Sequence[Generation]) -> bytes:
        """A block for each generation."""
        ends = [0, *accumulate(len(each.fitness) for each in generations)]
        bred = [
            (each, first) for each, first in zip(generations, ends, strict=False) if each.records
        ]
        steps = {each.number: 1 + _last_step(each.records) for each, _ in bred}
        sums = np.zeros((FIRST_STEP + max(steps.values(), default=0), ends[-1]), np.uint64)
        for column in zip(*[each.genes for each in generations], strict=True):
            sums[GENOME] = sums[GENOME] * _ODD + np.concatenate(column)
        sums[FITNESS] = np.concatenate([each.fitness for each in generations]).view(np.uint64)
        if bred:
            self._add_children(bred, sums)
        prints, parts = (sums * _ODD >> 48).astype("<u2"), []
        for each, start, stop in zip(generations, ends, ends[1:], strict=False):
            block = prints[: FIRST_STEP + steps.get(each.number, 0), start:stop]
            parts += [_HEADER.pack(each.number, *block.shape), block.tobytes()]
        return b"".join(parts)

    def _add_children(self, bred: Sequence[tuple[Any, int]], sums: Array) -> None:
        counts, firsts = np.array([(len(each.parents), first) for each, first in bred]).T
        columns = [
            (
                e.parents,
                e.parents if e.mates is None else e.mates,
                e.records.keys,
                e.records.strengths,
            )
            for e, _ in bred
        ]
        parents, mates, keys, strengths = map(np.concatenate, zip(*columns, strict=True))
        children = ranges(firsts, counts)
        sums[PARENTS, children] = parents + 1 + (mates << 32)
        sums[CHANCE, children] = keys ^ strengths.view(np.uint64)
        alike: dict[tuple[int, int], list[Any]] = {}
        for each, first in bred:
            for own, turns in each.records.parts:
                for turn in turns:
                    for moved in turn.moved:
                        is_everyone = len(own) == len(each.parents)
                        made = (
                            moved.genomes if is_everyone else own[moved.genomes],
                            moved.loci,
                            first,
                        )
                        alike.setdefault((turn.step, self._mark(moved.operator)), []).append(made)
        for (step, mark), moves in alike.items():
            genomes, cells_of, starts = zip(*moves, strict=True)
            places = np.concatenate(genomes) + np.repeat(starts, list(map(len, genomes)))
            loci = np.concatenate(cells_of)
            marks = np.full(len(places), mark, np.uint64)
            for cells in loci.T:
                if cells.dtype == object:
                    cells = np.array([zlib.crc32(repr(cell).encode()) for cell in cells])
                marks = marks * _ODD + cells.astype(np.uint64)
            np.add.at(sums[FIRST_STEP + step], places, marks)

    def _mark(self, operator: Operator) -> int:
        """A hash of an operator with its settings."""
        if id(operator) not in self._operators:
            if len(self._operators) > _MOST_OPERATORS_KEPT:  # A schedule makes a new one each time.
                self._operators.clear()
            text = json.dumps(operator.describe(), default=lambda value: type(value).__name__)
            self._operators[id(operator)] = operator, zlib.crc32(text.encode())
        return self._operators[id(operator)][1]


def _last_step(records: Any) -> int:
    return max([turn.step for _, turns in records.parts for turn in turns], default=0)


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
