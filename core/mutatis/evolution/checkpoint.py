"""The loop's state in one NPZ file."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution import first_checkpoints
from mutatis.evolution.packing import pack, pack_strategy, unpack
from mutatis.evolution.settings import BUDGETS, LoopSettings
from mutatis.evolution.state import State
from mutatis.extension.component import Component
from mutatis.extension.encoding import Encoding
from mutatis.files.genomes import from_arrays
from mutatis.genome.attachments import require_attachments
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population
from mutatis.genome.values import clip_values
from mutatis.kernels.compiler import Array
from mutatis.storage import atomic_write, interpreting, parse_json, read_arrays, require_format

FORMAT = "mutatis-checkpoint/2"


def write_checkpoint(
    path: Path,
    state: State,
    encoding: Encoding,
    settings: LoopSettings,
    seed: int,
    extra: Mapping[str, Any],
) -> None:
    """Save a state, with the settings that it was reached under, and any plain `extra`."""
    arrays: dict[str, Any] = {}
    fields = {k: v for k, v in state._asdict().items() if k not in ("strategies", "streams")}
    header = {
        "format": FORMAT,
        "seed": seed,
        "encoding": encoding.describe(),
        "labels": _labels(encoding),
        "settings": settings.describe(),
        "streams": state.streams,
        "state": {name: pack(value, name, arrays) for name, value in fields.items()},
        "strategies": {key: pack_strategy(s, key, arrays) for key, s in state.strategies.items()},
        "extra": extra,
    }
    arrays["header"] = np.array(_spell(header).encode())
    with atomic_write(path) as file:
        np.savez(file, seal=_seal(arrays), **arrays)


def read_checkpoint(
    path: Path, encoding: Encoding, settings: LoopSettings
) -> tuple[int, State, dict[str, Any]]:
    """The seed, the state and the extra. What the present settings make void is started afresh."""
    with interpreting(path):
        arrays = dict(read_arrays(path))
        header = parse_json(arrays["header"].item())
        if header.get("format") == first_checkpoints.FORMAT:
            header = first_checkpoints.migrate(header, arrays)
        elif require_format(header, FORMAT) and arrays.pop("seal").item() != _seal(arrays):
            raise ValueError("it does not match its seal")
        described = json.loads(_spell(encoding.describe()))
        is_same = header["encoding"] is None or is_unchanged(
            encoding, header["encoding"], described
        )
        _require_labels(header["labels"], encoding)

        def read(name: str) -> Population:
            return _genomes(name, arrays, encoding, is_same=is_same)

        old, new = header["settings"], json.loads(_spell(settings.describe()))
        strategies = settings.strategies()
        for key, saved in header["strategies"].items():
            own = getattr(settings, key)
            if own and old.get(key) and is_unchanged(own, old[key], new[key]):
                fields = {name: unpack(value, arrays, read) for name, value in saved.items()}
                strategies[key] = attrs.evolve(own, **fields)
        fields = {name: unpack(value, arrays, read) for name, value in header["state"].items()}
        state = State(strategies, tuple(header["streams"]), **fields)
        if state.population and state.members.fitness.shape != (len(state.population),):
            raise ValueError("its members do not fit its population")

        is_noisy = state.is_noisy if settings.noisy is None else settings.noisy
        was_ending = state.play_off.is_final or state.play_off.stage == "closed"
        if was_ending and any(old.get(name) != new[name] for name in BUDGETS):
            state = state._replace(play_off=state.play_off.afresh())
        same_goal = all(old[name] == new[name] for name in ("direction", "target"))
        if not (is_same and same_goal and is_noisy == state.is_noisy):
            state = state.staled()._replace(is_noisy=is_noisy)
        return header["seed"], state, header["extra"]


def is_unchanged(component: Component, saved: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Whether its two descriptions agree. A setting that did not exist yet had its default."""
    changed = component.describe(brief=True)
    return saved == {name: now[name] for name in now if name in saved or name in changed}


def _spell(value: object) -> str:
    return json.dumps(value, default=lambda other: f"<object {type(other).__name__}>")


def _seal(arrays: Mapping[str, Array]) -> bytes:
    """A hash of all that the file holds, so that no edit goes unnoticed."""
    hasher = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name}{array.dtype.str}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hasher.hexdigest().encode()


def _labels(encoding: Encoding) -> dict[str, list[str]]:
    return {
        f"{table}.{name}": [*map(str, column.labels)]
        for table, schema in encoding.schema.items()
        for name, column in schema.columns.items()
        if column.labels
    }


def _require_labels(saved: Mapping[str, list[str]], encoding: Encoding) -> None:
    """Genomes hold codes, which must go on meaning the same."""
    now = _labels(encoding)
    for column, labels in saved.items():
        if now.get(column, [])[: len(labels)] != labels:
            raise MutatisError(
                f"the options of {column} have changed, so its genomes would be misread. Keep the "
                "old options in their order, and put any new ones after them."
            )


def _genomes(
    name: str, arrays: Mapping[str, Array], encoding: Encoding, *, is_same: bool
) -> Population:
    own = {n.removeprefix(f"{name}/"): a for n, a in arrays.items() if n.startswith(f"{name}/")}
    for table, schema in () if is_same else encoding.schema.items():
        for column, spec in schema.columns.items():
            if (stored := own.get(f"{table}.{column}")) is None:
                raise MutatisError(
                    f"its genomes have no {table}.{column}, which the changed encoding needs. "
                    "Start a new run for that encoding."
                )
            if stored.dtype.kind == "f":
                own[f"{table}.{column}"] = stored.astype(spec.dtype)
    population = from_arrays(encoding, own)
    require_attachments(population)
    population = population if is_same else clip_values(population, only_rounding=True)
    return require_legal(population, "its genomes do not fit the encoding")
