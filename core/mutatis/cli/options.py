"""Options that several commands share, and how their values are read."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from mutatis.errors import MutatisError

GenomeFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="Genomes: our JSON or NPZ, or neat-python's JSON.")
]
OperatorName = Annotated[
    str, typer.Option("--operator", metavar="NAME", help="See `mutatis plugins`.")
]
Mate = Annotated[
    Path | None, typer.Option(metavar="FILE", help="For crossover: one mate, or one per parent.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting. The value is TOML or a word."
    ),
]
Seed = Annotated[int | None, typer.Option(min=0, help="Without one, a seed is drawn and printed.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]


def apply_settings(settings: dict[str, Any], assignments: list[str] | None) -> dict[str, Any]:
    """Apply each KEY=VALUE. Dots in a key lead into tables, and numbers into lists."""
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise MutatisError(f"--set takes KEY=VALUE, as in rate=0.1; got {assignment!r}.")
        *path, last = key.split(".")
        place: Any = settings
        for part in path:
            slot = _slot(place, part, key)
            place = place.setdefault(slot, {}) if isinstance(place, dict) else place[slot]
        place[_slot(place, last, key)] = _value(text)
    return settings


def _slot(place: Any, part: str, key: str) -> Any:
    if isinstance(place, dict):
        return part
    if not isinstance(place, list):
        raise MutatisError(f"--set {key}: {place!r:.60} is one value, and has no part {part!r}.")
    if not (part.isdecimal() and int(part) < len(place)):
        raise MutatisError(f"--set {key}: {part!r} must be a place from 0 to {len(place) - 1}.")
    return int(part)


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        pass
    try:
        return float(text)  # TOML has no .5.
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)
