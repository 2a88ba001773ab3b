"""The loop's state in one NPZ file."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from mutatis.evolution.restarts import Attempt
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Adaptation, Champion, Members, State
from mutatis.extension.component import Component
from mutatis.extension.encoding import Encoding
from mutatis.files.genomes import from_arrays, to_arrays
from mutatis.genome.attachments import require_attachments
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population
from mutatis.settings import build
from mutatis.storage import atomic_write, interpreting, parse_json, read_arrays, require_format

FORMAT = "mutatis-checkpoint/1"
_PLAIN = ("epoch", "generation", "evaluations", "births", "solved", "is_stale")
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
        **{name: getattr(state, name) for name in (*_PLAIN, "streams")},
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
    arrays["header"] = np.array(json.dumps(header).encode())
    with atomic_write(path) as file:
        np.savez(file, seal=_seal(arrays), **arrays)


def _seal(arrays: Mapping[str, Any]) -> bytes:
    """A hash of all but the genomes, which have their own check. So no edit goes unnoticed."""
    hasher = hashlib.sha256()
    for name in ("header", *(f"members/{name}" for name in Members._fields)):
        hasher.update(arrays[name].dtype.str.encode() + arrays[name].tobytes())
    return hasher.hexdigest().encode()


def read_checkpoint(
    path: Path, encoding: Encoding, settings: LoopSettings
) -> tuple[int, State, dict[str, Any]]:
    """The seed, the state and the extra. What the present settings make void is started afresh."""
    with interpreting(path):
        arrays = read_arrays(path)
        header = require_format(parse_json(arrays["header"].item()), FORMAT)
        if arrays["seal"].item() != _seal(arrays):
            raise ValueError("it does not match its seal")
        old, new = header["settings"], json.loads(json.dumps(settings.describe()))
        rules = []
        for name, saved in zip(Adaptation._fields, header["adaptation"], strict=True):
            rule = getattr(settings, name)
            rules.append(
                build(type(rule), name, saved) if rule and old[name] == new[name] else rule
            )
        plain, attempt = {name: header[name] for name in _PLAIN}, Attempt(**header["attempt"])
        state = State(Adaptation(*rules), tuple(header["streams"]), attempt=attempt, **plain)
        if header["encoding"] is not None:
            state = _with_genomes(state, header["champions"], arrays, encoding)
        if not settings.restart:
            state = state._replace(attempt=attrs.evolve(state.attempt, has_stalled=False))
        described = json.loads(json.dumps(encoding.describe()))
        same = header["encoding"] is None or is_unchanged(encoding, header["encoding"], described)
        if not same or any(old[name] != new[name] for name in ("direction", "target")):
            state = state.staled()
        return header["seed"], state, header["extra"]


def is_unchanged(component: Component, saved: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Whether its two descriptions agree. A setting that did not exist yet had its default."""
    changed = component.describe(brief=True)
    return saved == {name: now[name] for name in now if name in saved or name in changed}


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
    if members.fitness.shape != (len(population),):
        raise ValueError("its members do not fit its population")
    named: dict[str, Any] = {name: Champion(read(name), *rest) for name, rest in champions.items()}
    return state._replace(population=population, members=members, **named)
