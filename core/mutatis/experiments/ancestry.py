"""Who came from whom. Only the births that lead to a living genome are ever written."""

import heapq
import json
import mmap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from mutatis.evolution.loop import Turnover
from mutatis.extension.settings import number, whole
from mutatis.kernels.compiler import Array
from mutatis.mutation.records import Record, Records, StepRecord
from mutatis.storage import parse_json


@attrs.frozen
class Ancestor:
    """One genome in the champion's line of first parents. Ids count a run's genomes from 0.

    records: how it was made from its parent: one record, several in a cone, none for a founder.
    """

    id: int
    parent: int | None
    mate: int | None
    generation: int
    fitness: float | None
    records: tuple[Record, ...]


class Births(NamedTuple):
    """What has to be kept of a generation until it is known who in it has descendants."""

    generation: int
    first: int
    fitness: Array
    records: Records | None
    old_ids: Array
    parents: Array
    mates: Array | None

    @staticmethod
    def of(generation: int, turnover: Turnover) -> "Births":
        before, made, _, scored, first = turnover
        return Births(
            generation, first, scored.fitness, made.records, before.ids, made.parents, made.mates
        )

    def entry(self, birth: int) -> dict[str, Any]:
        place, parent, mate, line = birth - self.first, None, None, []
        if self.records and place < len(self.records):
            parent, line = self.old_ids.item(self.parents[place]), self.records.ancestry(place)
            mate = None if self.mates is None else self.old_ids.item(self.mates[place])
        fitness = self.fitness.item(place)
        return {
            "id": birth,
            "parent": parent,
            "mate": mate,
            "generation": self.generation,
            "fitness": fitness if fitness - fitness == 0 else None,
            "records": line,
        }


def lines_leading_to(living: Iterable[int], generations: Sequence[Births]) -> bytes:
    """A line of JSON for each birth in these generations that is an ancestor of the living."""
    wanted, entries = sorted({-birth for birth in living}), list[dict[str, Any]]()
    for births in reversed(generations):
        while wanted and -wanted[0] >= births.first:
            birth = -heapq.heappop(wanted)
            if not entries or entries[-1]["id"] != birth:
                entries.append(births.entry(birth))
                if entries[-1]["parent"] is not None:
                    heapq.heappush(wanted, -entries[-1]["parent"])
    return "".join([f"{_ENCODER.encode(entry)}\n" for entry in reversed(entries)]).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Record | StepRecord):
        cells = {name: getattr(value, name) for name in _WRITTEN[type(value)]}
        return {name: cell for name, cell in cells.items() if cell is not None and cell != {}}
    return value.tolist() if hasattr(value, "tolist") else repr(value)


# A record's own parent and mate are places in a batch, which mean nothing here.
_WRITTEN: dict[type, Sequence[str]] = {
    Record: ("key", "strength", "label", "rank", "depth", "steps"),
    StepRecord: tuple(attrs.fields_dict(StepRecord)),
}
_ENCODER = json.JSONEncoder(default=_plain, check_circular=False)


def lines_back_from(path: Path, birth: int | None) -> Iterator[bytes]:
    """The lines of a genome and of its ancestors, newest first, as far as the file has them."""
    if birth is None or not (path.is_file() and path.stat().st_size):
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        end = len(text)
        while (
            birth is not None and (end := text.rfind(b'{"id": %d, "parent"' % birth, 0, end)) >= 0
        ):
            line = text[end : text.find(b"\n", end) + 1]
            yield line
            birth = parse_json(line[: line.index(b', "mate"')] + b"}")["parent"]


def read_ancestor(line: bytes) -> Ancestor:
    """One line of the file."""
    entry = parse_json(line)
    birth, generation = whole(0)(entry["id"]), whole(0)(entry["generation"])
    parent, mate, records = entry["parent"], entry["mate"], []
    for record in entry["records"]:
        steps = [
            StepRecord(operator=step.pop("operator", None), **step) for step in record["steps"]
        ]
        for step in steps:
            whole(0)(step.changed)
        records.append(
            Record(parent, mate, generation=generation, **record | {"steps": tuple(steps)})
        )
    fitness = None if entry["fitness"] is None else number()(entry["fitness"])
    return Ancestor(birth, parent, mate, generation, fitness, tuple(records))
