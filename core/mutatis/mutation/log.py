"""The driver's log, which is read as turns only when somebody asks for records."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mutatis.extension.compiled import CompiledOperator
from mutatis.extension.encoding import Encoding
from mutatis.genome.edits import Edits
from mutatis.kernels import workspace as ws
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.pointers import cells
from mutatis.mutation.turns import Moved, Stuck, Tally, Turn


class Labels(NamedTuple):
    """What the numbers of a program's turn stand for."""

    step: int
    operators: Sequence[CompiledOperator]


class Legend:
    """The labels of a program's turns, and a number for each of its steps' operators."""

    def __init__(self, labels: Sequence[Labels]) -> None:
        self.labels, self.operators = labels, list[tuple[int, CompiledOperator]]()
        most = max((len(own) for _, own in labels), default=0)
        self.numbers = np.zeros((len(labels), most), np.int64)
        self.last_step = max((step for step, _ in labels), default=-1)
        known: dict[tuple[int, int], int] = {}
        for turn, (step, operators) in enumerate(labels):
            for option, operator in enumerate(operators):
                if (step, id(operator)) not in known:
                    known[step, id(operator)] = len(known)
                    self.operators.append((step, operator))
                self.numbers[turn, option] = known[step, id(operator)]


class LoggedTurns(Sequence[Turn]):
    """The turns of one run of the driver. `everyone` took each, or in a brood is None."""

    def __init__(
        self,
        encoding: Encoding,
        legend: Legend,
        logs: list[Array],
        everyone: Array | None,
    ) -> None:
        self._encoding, self.legend, self._logs, self.everyone = encoding, legend, logs, everyone

    @staticmethod
    def joined(runs: Sequence[LoggedTurns], starts: Sequence[int]) -> LoggedTurns:
        """Runs of one program as one, which decodes far sooner. Children count from `starts`."""
        logs = [(log, start) for run, start in zip(runs, starts, strict=True) for log in run._logs]
        whole = np.concatenate([log for log, _ in logs])
        whole[:, 1] += np.repeat([start for _, start in logs], [len(log) for log, _ in logs])
        return LoggedTurns(runs[0]._encoding, runs[0].legend, [whole], None)

    def __len__(self) -> int:
        return len(self._turns)

    def __getitem__(self, index: Any) -> Any:
        return self._turns[index]

    def __iter__(self) -> Any:
        return iter(self._turns)

    def tally(self, own: Array, children: int) -> list[Tally]:
        """As `turns.tally`, straight from the log."""
        operators = self.legend.operators
        used, counts = (
            np.zeros((len(operators), children), bool),
            np.zeros((len(operators), 3), np.int64),
        )
        for log in self._logs:
            _tally(log, self.legend.numbers, own, used, counts)
        return [
            Tally(*operators[number], used[number], *row)
            for number, row in enumerate(counts.tolist())
            if row[0] or row[1]
        ]

    @cached_property
    def _turns(self) -> list[Turn]:
        log = self._logs[0] if len(self._logs) == 1 else np.concatenate(self._logs)
        log = log.take(log[:, 0].argsort(kind="stable"), axis=0)
        self._logs = [log]
        events, children, values = np.ascontiguousarray(log[:, :3].T)
        stops = [*((events[1:] != events[:-1]).nonzero()[0] + 1).tolist(), len(log)]
        turns: dict[int, Turn] = {}
        if self.everyone is not None:
            for number, labels in enumerate(self.legend.labels):
                turns[number << ws.TURN_SHIFT] = Turn(labels.step, self.everyone, [], [])
        edits: dict[int, Edits] = {}
        for start, stop in zip([0, *stops], stops if len(log) else (), strict=False):
            event, own = events.item(start), slice(start, stop)
            step, operators = self.legend.labels[event >> ws.TURN_SHIFT]
            kind, option = event >> ws.KIND_SHIFT & 255, event & 255
            operator, genomes = operators[option], children[own]
            turn = turns.get(place := event >> ws.ROUND_SHIFT << ws.ROUND_SHIFT)
            if kind > ws.MOVED:  # The move's own entries sort before its notes.
                edits[option].note(operator.notes[kind - ws.NOTED], genomes, values[own])
                continue
            if turn is None or turn.genomes is not self.everyone:
                united = genomes if turn is None else np.union1d(turn.genomes, genomes)
                turn = turns[place] = Turn(step, united, *(turn[2:] if turn else ([], [])))
            if kind == ws.MOVED:
                edits[option], loci = Edits(), operator.logged_loci(self._encoding, log[own, 3:])
                turn.moved.append(Moved(operator, genomes, loci, edits[option], values[own]))
            else:
                reasons = list(map(operator.reasons().__getitem__, values[own].tolist()))
                turn.stuck.append(Stuck(operator, genomes, reasons))
        return [turns[place] for place in sorted(turns)]


@kernel
def _tally(log: Array, numbers: Array, own: Array, used: Array, counts: Array) -> None:
    """Count each operator's moves, the times that it had none, and the genes that it changed."""
    for row in range(len(log)):
        entry = cells(log, row)
        kind = entry[0] >> ws.KIND_SHIFT & 255
        number = cells(numbers, entry[0] >> ws.TURN_SHIFT)[entry[0] & 255]
        total, has_moved = cells(counts, number), kind == ws.MOVED
        cells(used, number)[cells(own, 0)[entry[1]]] |= has_moved
        total[0] += has_moved
        total[1] += kind < ws.MOVED
        total[2] += has_moved * entry[2]
