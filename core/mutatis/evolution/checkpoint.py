"""The loop's state in one NPZ file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from mutatis.evolution.restarts import Attempt
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Adaptation, Champion, Members, State, Streams
from mutatis.extension.encoding import Encoding
from mutatis.extension.settings import build, flag, number, whole
from mutatis.genome.attachments import require_attachments
from mutatis.genome.files import from_arrays, to_arrays
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population
from mutatis.storage import atomic_write, interpreting, parse_json, read_arrays, require_format

FORMAT = "mutatis-checkpoint/1"
_COUNTS = ("epoch", "generation", "evaluations", "births")
_FLAGS = ("solved", "is_stale")
_CHAMPIONS = ("leader", "former")


def write_checkpoint(
    path: Path, state: State, settings: LoopSettings, seed: int, extra: Mapping[str, Any]
) -> None:
    """Save a state, with the settings that it was reached under, and any plain `extra`."""
    champions = {name: best for name in _CHAMPIONS if (best := getattr(state, name))}
    header = {
        "format": FORMAT,
        "seed": seed,
        "encoding": state.population and state.population.encoding.describe(),
        "settings": settings.describe(),
        **{name: getattr(state, name) for name in (*_COUNTS, *_FLAGS, "streams")},
        "attempt": attrs.asdict(state.attempt),
        "adaptation": [rule and attrs.asdict(rule) for rule in state.adaptation],
        "champions": {name: best[1:] for name, best in champions.items()},
        "extra": extra,
    }
    arrays = {f"members/{name}": column for name, column in state.members._asdict().items()}
    populations = {"population": state.population} | {n: c.genome for n, c in champions.items()}
    for part, population in populations.items():
        if population is not None:
            arrays |= {f"{part}/{name}": a for name, a in to_arrays(population).items()}
    with atomic_write(path) as file:
        np.savez(file, header=json.dumps(header).encode(), **arrays)


def read_checkpoint(
    path: Path, encoding: Encoding, settings: LoopSettings
) -> tuple[int, State, dict[str, Any]]:
    """The seed, the state and the extra. What the present settings make void is started afresh."""
    with interpreting(path):
        arrays = read_arrays(path)
        header = require_format(parse_json(arrays["header"].item()), FORMAT)
        old, new = header["settings"], json.loads(json.dumps(settings.describe()))
        rules = []
        for name, saved in zip(Adaptation._fields, header["adaptation"], strict=True):
            rule = getattr(settings, name)
            rules.append(
                build(type(rule), name, saved) if rule and old[name] == new[name] else rule
            )
        for saved, _ in zip(header["streams"], Streams._fields, strict=True):
            np.random.PCG64(0).state = saved
        plain = {name: whole(0, 2**62)(header[name]) for name in _COUNTS}
        plain |= {name: flag(header[name]) for name in _FLAGS}
        plain["attempt"] = build(Attempt, "attempt", header["attempt"])
        state = State(Adaptation(*rules), tuple(header["streams"]), **plain)
        if header["encoding"] is not None:
            state = _with_genomes(state, header["champions"], arrays, encoding)
        if not settings.restart:
            state = state._replace(attempt=attrs.evolve(state.attempt, has_stalled=False))
        same = header["encoding"] in (None, json.loads(json.dumps(encoding.describe())))
        if not same or any(old[name] != new[name] for name in ("direction", "target")):
            state = state.staled()
        return whole(0)(header["seed"]), state, dict(header["extra"])


def _with_genomes(
    state: State, champions: Mapping[str, Any], arrays: Mapping[str, Any], encoding: Encoding
) -> State:
    def read(part: str) -> Population:
        own = {n.partition("/")[2]: a for n, a in arrays.items() if n.startswith(f"{part}/")}
        population = from_arrays(encoding, own)
        require_attachments(population)
        return require_legal(population, "its genomes do not fit the encoding")

    population = read("population")
    members = Members(*(arrays[f"members/{name}"] for name in Members._fields))
    for column, empty in zip(members, Members(), strict=True):
        if (column.shape, column.dtype) != ((len(population),), empty.dtype) or not len(column):
            raise ValueError("the columns of its members do not fit its population")
    named: dict[str, Any] = {
        name: Champion(read(name)[:1], number()(fitness), whole(0)(birth))
        for name, (fitness, birth) in champions.items()
    }
    return state._replace(population=population, members=members, **named)
