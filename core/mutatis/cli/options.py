"""Options that several commands share, and how their values are read."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mutatis.errors import MutatisError
from mutatis.storage import parse_toml

if TYPE_CHECKING:
    from mutatis import Population, Run

GenomeFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="Genomes: our JSON or NPZ, neat-python's JSON, or SharpNEAT's .net."
    ),
]
Experiment = Annotated[
    str, typer.Argument(help="A TOML file, a built-in such as xor, or a Gymnasium environment.")
]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder from `mutatis run`.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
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


def read_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Each KEY=VALUE, with its value read."""
    return {key: read_value(text) for key, text in map(split_assignment, assignments or ())}


def split_assignment(assignment: str) -> tuple[str, str]:
    """The two sides of KEY=VALUE."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals):
        raise MutatisError(f"expected KEY=VALUE, as in rate=0.1; got {assignment!r}.")
    return key, text


def nested_settings(assignments: list[str] | None) -> dict[str, Any]:
    """The settings of one component. Dots in a key lead into tables."""
    from mutatis.experiments.changes import changed

    return changed({}, read_settings(assignments))


def require_writable(out: Path, *, force: bool) -> None:
    """Refuse, before any work, an output that would replace a file or has nowhere to go."""
    if out.exists() and not force:
        raise MutatisError(f"{out} exists already. Choose another name, or pass --force.")
    if not out.parent.is_dir():
        raise MutatisError(f"cannot write {out}: there is no folder {out.parent}. Make it first.")


def champion_of(run: Run) -> Population:
    """The champion of a run that has one."""
    if run.champion is None:
        raise MutatisError(f"{run.folder} has no champion yet. Resume it first.")
    return run.champion


def read_value(text: str) -> Any:
    """A value as TOML has it; or else the word itself."""
    try:
        return parse_toml(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        pass
    try:
        return float(text)  # TOML has no .5.
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)
