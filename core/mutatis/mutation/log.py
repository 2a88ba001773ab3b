"""The driver's log, which is read as turns only when somebody asks for records."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mutatis.extension.compiled import CompiledOperator
from mutatis.extension.encoding import Encoding
from mutatis.genome.edits import Edits
from mutatis.kernels import workspace as ws
from mutatis.kernels.compiler import Array
from mutatis.mutation.records import Moved, Stuck, Turn


class Labels(NamedTuple):
    """What the numbers of a program's turn stand for."""

    step: int
    operators: Sequence[CompiledOperator]


class LoggedTurns(Sequence[Turn]):
    """The turns of one run of the driver. `everyone` took each, or in a brood is None."""

    def __init__(
        self,
        encoding: Encoding,
        labels: Sequence[Labels],
        logs: list[Array],
        everyone: Array | None,
    ) -> None:
        self._encoding, self._labels, self._logs, self._everyone = encoding, labels, logs, everyone

    def __len__(self) -> int:
        return len(self._turns)

    def __getitem__(self, index: Any) -> Any:
        return self._turns[index]

    def __iter__(self) -> Any:
        return iter(self._turns)

    @cached_property
    def _turns(self) -> list[Turn]:
        log = self._logs[0] if len(self._logs) == 1 else np.concatenate(self._logs)
        log, self._logs = log.take(log[:, 0].argsort(kind="stable"), axis=0), []
        events, children, values = np.ascontiguousarray(log[:, :3].T)
        stops = [*((events[1:] != events[:-1]).nonzero()[0] + 1).tolist(), len(log)]
        turns: dict[int, Turn] = {}
        if self._everyone is not None:
            for number, labels in enumerate(self._labels):
                turns[number << ws.TURN_SHIFT] = Turn(labels.step, self._everyone, [], [])
        edits: dict[int, Edits] = {}
        for start, stop in zip([0, *stops], stops if len(log) else (), strict=False):
            event, own = events.item(start), slice(start, stop)
            step, operators = self._labels[event >> ws.TURN_SHIFT]
            kind, option = event >> ws.KIND_SHIFT & 255, event & 255
            operator, genomes = operators[option], children[own]
            turn = turns.get(place := event >> ws.ROUND_SHIFT << ws.ROUND_SHIFT)
            if kind > ws.MOVED:  # The move's own entries sort before its notes.
                edits[option].note(operator.notes[kind - ws.NOTED], genomes, values[own])
                continue
            if turn is None or turn.genomes is not self._everyone:
                united = genomes if turn is None else np.union1d(turn.genomes, genomes)
                turn = turns[place] = Turn(step, united, *(turn[2:] if turn else ([], [])))
            if kind == ws.MOVED:
                edits[option], loci = Edits(), operator.logged_loci(self._encoding, log[own, 3:])
                turn.moved.append(Moved(operator, genomes, loci, edits[option], values[own]))
            else:
                reasons = list(map(operator.reasons().__getitem__, values[own].tolist()))
                turn.stuck.append(Stuck(operator, genomes, reasons))
        return [turns[place] for place in sorted(turns)]
