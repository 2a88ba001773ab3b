"""What the steps of a plan did, as columns with an entry for each child that took them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from mutatis.extension.operator import Operator
from mutatis.genome.edits import Edits
from mutatis.kernels.compiler import Array


@attrs.frozen
class StepRecord:
    """What one step did to one child.

    step: its place in the plan. A repeated step has an entry for each turn.
    operator: the operator that moved, or None; then `reason` says why none did.
    move: an edge as [source, target], a node as its id, and None for a parameter step.
    changed: how many genes were set, added or dropped.
    notes: what else the operator reported, such as the ids of the nodes `swept` away.
    """

    step: int
    operator: str | None
    move: Any = None
    changed: int = 0
    reason: str | None = None
    notes: Mapping[str, list[Any]] = attrs.Factory(dict)


class Moved:
    """The children on which one operator made a move."""

    def __init__(
        self,
        operator: Operator,
        genomes: Array,
        loci: Array,
        edits: Edits,
        changed: Array | None = None,
    ) -> None:
        self.operator, self.genomes, self.loci = operator, genomes, loci
        self._tallies, self._notes = edits.tallies, edits.notes
        self._changes = edits.sets, edits.drops, edits.adds
        if changed is not None:
            self.changed = changed

    @cached_property
    def changed(self) -> Array:
        """How many genes changed in each of these children."""
        sets, drops, adds = self._changes
        tallies: list[tuple[Array, Any]] = [*self._tallies, *((add.genomes, 1) for add in adds)]
        for table in {change.table for change in sets + drops}:
            rows = [c.genomes << 32 | c.rows for c in sets + drops if c.table == table]
            tallies.append((np.unique(np.concatenate(rows)) >> 32, 1))
        changed = np.zeros(len(self.genomes), np.int64)
        for genomes, counts in tallies:
            np.add.at(changed, self.genomes.searchsorted(genomes), counts)
        return changed

    @cached_property
    def _notes_by_child(self) -> dict[int, dict[str, list[Any]]]:
        notes: dict[int, dict[str, list[Any]]] = {}
        for name, genomes, loci in self._notes:
            for genome, locus in zip(genomes.tolist(), loci.tolist(), strict=True):
                notes.setdefault(genome, {}).setdefault(name, []).append(locus)
        return notes

    def record(self, step: int, place: int) -> StepRecord:
        """The entry of the child at this place of `genomes`."""
        move = self.operator.show(self.loci[place].tolist())
        notes = self._notes_by_child.get(int(self.genomes[place]), {})
        return StepRecord(step, self.operator.name, move, int(self.changed[place]), None, notes)


class Stuck(NamedTuple):
    """The children on which one operator had no legal move."""

    operator: Operator
    genomes: Array
    reasons: Sequence[str]


class Turn(NamedTuple):
    """One run of one step, on some of the children."""

    step: int
    genomes: Array
    moved: list[Moved]
    stuck: list[Stuck]

    def record(self, child: int) -> StepRecord:
        """The entry of one child."""
        for moved in self.moved:
            if (place := place_of(moved.genomes, child)) is not None:
                return moved.record(self.step, place)
        reasons = [
            f"{stuck.operator.name}: {stuck.reasons[place]}"
            for stuck in self.stuck
            if (place := place_of(stuck.genomes, child)) is not None
        ]
        reason = f"no legal move ({'; '.join(reasons)})" if reasons else "left out by chance"
        return StepRecord(self.step, None, reason=reason)


def place_of(genomes: Array, child: int) -> int | None:
    """Where a child stands among these rising numbers, if it does."""
    place = int(genomes.searchsorted(child))
    return place if place < len(genomes) and genomes[place] == child else None


class Tally(NamedTuple):
    """What one operator of a step did in all. `used` marks the children on which it moved."""

    step: int
    operator: Operator
    used: Array
    moves: int
    stuck: int
    changed: int  # It is counted only for an operator with a rate, as it is slow for others.


def tally(turns: Sequence[Turn], own: Array, children: int) -> list[Tally]:
    """The tallies of these turns, which were taken by the `own` among so many children."""
    tallies: dict[tuple[int, int], Tally] = {}

    def so_far(step: int, operator: Operator) -> Tally:
        known = tallies.get((step, id(operator)))
        return known or Tally(step, operator, np.zeros(children, bool), 0, 0, 0)

    for turn in turns:
        for moved in turn.moved:
            step, operator, used, moves, stuck, changed = so_far(turn.step, moved.operator)
            used[own[moved.genomes]], moves = True, moves + len(moved.genomes)
            changed += int(moved.changed.sum()) if hasattr(operator, "rate") else 0
            tallies[step, id(operator)] = Tally(step, operator, used, moves, stuck, changed)
        for operator, genomes, _ in turn.stuck:
            known = so_far(turn.step, operator)
            tallies[turn.step, id(operator)] = known._replace(stuck=known.stuck + len(genomes))
    return list(tallies.values())
