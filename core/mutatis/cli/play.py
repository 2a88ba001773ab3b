"""`mutatis play`."""

import json
import math
from pathlib import Path
from typing import IO, Annotated, Protocol, runtime_checkable

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback
from mutatis.errors import MutatisError
from mutatis.storage import atomic_write


@runtime_checkable
class Playable(Protocol):
    """A task whose episodes can be watched."""

    def play(self, genome: mt.Population, seed: int, gif: IO[bytes] | None = None) -> float:
        """Show one episode, or write it as a GIF, and return its reward."""


def play(
    folder: options.RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.gif", help="Save a GIF, and open no window.")
    ] = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Watch a run's champion play one episode, or save that as a GIF."""
    from mutatis.experiments.lifecycle import rebuild
    from mutatis.settings import fresh_seed

    if out and out.suffix.lower() != ".gif":
        raise MutatisError(f"play writes a GIF, but {out} is not named as one. End it in .gif.")
    if out:
        options.require_writable(out, force=force)
    seed = fresh_seed() if seed is None else seed
    with feedback():
        run = mt.Run(folder)
        task = rebuild(run, options.read_settings(settings)).task
        if not isinstance(task, Playable):
            raise MutatisError(
                f"the task {run.task} has no episodes to show. `mutatis report` draws its champion."
            )
        champion = options.champion_of(run)
        if out:
            with atomic_write(out) as file:
                reward = task.play(champion, seed, file)
        else:
            reward = task.play(champion, seed)
    if as_json:
        finite = reward if math.isfinite(reward) else None
        print(json.dumps({"reward": finite, "seed": seed, "gif": out and str(out)}))
    else:
        print(f"The champion earned {reward:.6g} with seed {seed}.", *[f"Wrote {out}."] * bool(out))
