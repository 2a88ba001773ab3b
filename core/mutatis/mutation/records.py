"""What happened to each child. It is kept as columns, and put into words only when read."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, overload

import attrs
import numpy as np

from mutatis.display import MOST_ROWS, Displayed, TextTable, spell_move
from mutatis.genome.context import NO_CONTEXT, Context
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import read_only
from mutatis.mutation.log import LoggedTurns
from mutatis.mutation.turns import StepRecord, Tally, Turn, place_of, tally


@attrs.frozen(slots=False)
class Record(Displayed):
    """How one child was made. `parent` and `mate` index the populations that were passed in.

    A child of a brood also has its kind's `label`, and the `rank` of its first move among the
    candidates. In a cone, the parent and mate of a child with `depth` above 1 index the children.
    `context` is the part of the call's context that this child was made with.
    """

    parent: int
    mate: int | None
    key: int
    generation: int
    strength: float
    steps: tuple[StepRecord, ...]
    label: str | None = None
    rank: int | None = None
    depth: int = 1
    context = NO_CONTEXT  # Not a field, so that the fields stay plain data.

    @property
    def changed(self) -> int:
        """The genes changed, summed over the steps."""
        return sum(step.changed for step in self.steps)

    @property
    def summary(self) -> str:
        """The moves in one line."""
        moves = [f"{s.operator} {spell_move(s.move)}".strip() for s in self.steps if s.operator]
        return ", ".join(moves) or "no move"

    def _text_tables(self) -> list[TextTable]:
        mate = "" if self.mate is None else f" and mate {self.mate}"
        title = f"{self.label or 'Child'} of parent {self.parent}{mate}, key {self.key}"
        rows = [
            [s.step, s.operator, spell_move(s.move), s.changed, s.reason or s.notes or None]
            for s in self.steps
        ]
        return [TextTable(title, ["step", "operator", "move", "changed", "notes"], rows)]


class Lineage(NamedTuple):
    """Where the children of a brood stand in it."""

    labels: Array
    ranks: Array
    depths: Array


@attrs.frozen(eq=False, repr=False, slots=False)  # With no slots it is quicker to make.
class Records(Sequence[Record], Displayed):
    """A record for each child. `parents`, `keys`, `changed` and `labels` give whole columns."""

    parents: Array
    mates: Array | None
    keys: Array
    generation: Array
    strengths: Array
    # Children made together: their indices, rising, and some of their turns, counted among them.
    parts: Sequence[tuple[Array, Sequence[Turn]]]
    lineage: Lineage | None = None
    context: Context = NO_CONTEXT
    kept: Array | None = None  # After `take`: each child's index in `parts`.

    @cached_property
    def changed(self) -> Array:
        """How many genes changed in each child, summed over the steps."""
        changed = np.zeros(self._made, np.int64)
        for own, turns in self.parts:
            for moved in (moved for turn in turns for moved in turn.moved):
                changed[own[moved.genomes]] += moved.changed
        return read_only(changed if self.kept is None else changed[self.kept])

    @property
    def _made(self) -> int:
        if self.kept is None:
            return len(self)
        return max((own.item(-1) + 1 for own, _ in self.parts if len(own)), default=0)

    def take(self, children: Array) -> Records:
        """The records of some of the children."""
        return Records(
            self.parents[children],
            None if self.mates is None else self.mates[children],
            self.keys[children],
            self.generation[children],
            self.strengths[children],
            self.parts,
            self.lineage and Lineage(*(column[children] for column in self.lineage)),
            self.context.take(children),
            children if self.kept is None else self.kept[children],
        )

    def _without_context(self) -> Records:
        columns = self.parents, self.mates, self.keys, self.generation, self.strengths
        return Records(*columns, self.parts, self.lineage, NO_CONTEXT, self.kept)

    @property
    def labels(self) -> list[str] | None:
        """In a brood, each child's kind."""
        return None if self.lineage is None else self.lineage.labels.tolist()

    def uses(self) -> dict[str, Array]:
        """A mask of the children on which each "step:operator" moved; in a brood, by kind."""
        if self.lineage is not None:
            return {label: self.lineage.labels == label for label in sorted(set(self.labels or ()))}
        uses: dict[str, Array] = {}
        for name, each in self._tallies:
            used = each.used if self.kept is None else each.used[self.kept]
            uses[name] = uses[name] | used if name in uses else used.copy()
        return uses

    @cached_property
    def _tallies(self) -> list[tuple[str, Tally]]:
        """Those of all the children that were made, each with its "step:operator", in order."""
        found, made = list[Tally](), self._made
        for own, turns in self.parts:
            found += (
                turns.tally(own, made) if type(turns) is LoggedTurns else tally(turns, own, made)
            )
        found.sort(key=lambda each: (each.step, each.operator.name))
        return [(f"{each.step}:{each.operator.name}", each) for each in found]

    def ancestry(self, child: int) -> list[Record]:
        """The records that lead from one of the parents passed in to this child."""
        line = [self[child]]
        while line[-1].depth > 1:
            line.append(self[line[-1].parent])
        return line[::-1]

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Record]:
        return (self[child] for child in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return [self[child] for child in range(len(self))[index]]
        child = range(len(self))[index]
        made = child if self.kept is None else self.kept.item(child)
        steps = [
            turn.record(place)
            for own, turns in self.parts
            if (place := place_of(own, made)) is not None
            for turn in turns
            if place_of(turn.genomes, place) is not None
        ]
        record = Record(
            int(self.parents[child]),
            None if self.mates is None or self.mates[child] < 0 else int(self.mates[child]),
            int(self.keys[child]),
            int(self.generation[child]),
            float(self.strengths[child]),
            tuple(steps),
            *(column.item(child) for column in self.lineage or ()),
        )
        vars(record)["context"] = self.context.take([child])
        return record

    def __repr__(self) -> str:
        return f"<Records of {len(self):,} children>"

    def _text_tables(self) -> list[TextTable]:
        rows = [[i, r.parent, r.changed, r.summary] for i, r in enumerate(self[:MOST_ROWS])]
        return [
            TextTable(repr(self)[1:-1], ["child", "parent", "changed", "moves"], rows, len(self))
        ]


@attrs.frozen(eq=False)
class Offspring:
    """Children, and how each was made."""

    children: Population
    records: Records
