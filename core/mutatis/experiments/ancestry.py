"""Who came from whom. Only the births that lead to a living genome are ever written."""

import heapq
import json
import math
import mmap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from mutatis.experiments.generation import Generation
from mutatis.mutation.records import Record
from mutatis.mutation.turns import StepRecord
from mutatis.settings import number, whole
from mutatis.storage import interpreting, parse_json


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


def lines_leading_to(living: Iterable[int], generations: Sequence[Generation], first: int) -> bytes:
    """A line of JSON for each ancestor of the living that the `first` generations gave birth to."""
    wanted, entries, last = sorted({-birth for birth in living}), [], None
    for place, generation in reversed(list(enumerate(generations))):
        while wanted and -wanted[0] >= generation.first_id:
            if (birth := -heapq.heappop(wanted)) != last:
                last, parent = birth, generation.parent_of(birth)
                if parent is not None:
                    heapq.heappush(wanted, -parent)
                if place < first:
                    entries.append(_entry(generation, birth, parent))
    return "".join([f"{_spell(entry)}\n" for entry in reversed(entries)]).encode()


def _entry(generation: Generation, birth: int, parent: int | None) -> dict[str, Any]:
    place, mate, records = birth - generation.first_id, None, []
    if generation.records and parent is not None:
        records = [_written(record) for record in generation.records.ancestry(place)]
        mate = (
            None if generation.mates is None else generation.old_ids.item(generation.mates[place])
        )
    fitness = generation.fitness.item(place)
    return {
        "id": birth,
        "parent": parent,
        "mate": mate,
        "generation": generation.number,
        "fitness": fitness if math.isfinite(fitness) else None,
        "records": records,
    }


def _written(record: Record) -> dict[str, Any]:
    """Without its parent and mate, which are places in a batch, and without what is empty."""
    steps = []
    for step in record.steps:
        cells: dict[str, Any] = {
            "step": step.step,
            "operator": step.operator,
            "changed": step.changed,
        }
        if step.move is not None or step.reason or step.notes:
            cells |= {"move": step.move, "reason": step.reason, "notes": step.notes}
        steps.append(cells)
    kind = (
        {"label": record.label, "rank": record.rank, "depth": record.depth} if record.label else {}
    )
    return {"key": record.key, "strength": record.strength, **kind, "steps": steps}


def _plain(move: Any) -> Any:
    return move.tolist() if hasattr(move, "tolist") else repr(move)


_spell = json.JSONEncoder(default=_plain, check_circular=False).encode


def lines_back_from(path: Path, birth: int | None) -> Iterator[bytes]:
    """The lines of a genome and of its ancestors, newest first, as far as the file has them."""
    if birth is None or not (path.is_file() and path.stat().st_size):
        return
    with (
        interpreting(path),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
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
        steps = [StepRecord(**step) for step in record["steps"]]
        for step in steps:
            whole(0)(step.changed)
        records.append(
            Record(parent, mate, generation=generation, **record | {"steps": tuple(steps)})
        )
    fitness = None if entry["fitness"] is None else number()(entry["fitness"])
    return Ancestor(birth, parent, mate, generation, fitness, tuple(records))
