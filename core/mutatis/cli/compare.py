"""`mutatis compare`."""

import json
import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback, progress, say
from mutatis.cli.report import page_writer
from mutatis.cli.running import free_folder
from mutatis.errors import MutatisError

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|.""", re.DOTALL)


def compare(
    experiment: options.Experiment,
    vary: Annotated[
        list[str], typer.Option(metavar="KEY=A,B", help="Values to try. The first is the baseline.")
    ],
    evaluations: Annotated[int, typer.Option(min=1, help="The budget of each run.")],
    seeds: Annotated[int, typer.Option(min=1, help="How many runs of each variant.")] = 30,
    first_seed: Annotated[int, typer.Option(min=0, help="Where the seeds start.")] = 1,
    workers: Annotated[int, typer.Option(min=0, help="Runs at a time; 0 for every CPU.")] = 0,
    settings: options.Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder, or one to go on with.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run variants of an experiment on paired seeds and equal budgets, and rank them."""
    varied: dict[str, list[Any]] = {}
    for key, text in map(options.split_assignment, vary):
        varied.setdefault(key, []).extend(map(options.read_value, _split(key, text)))
    folder = out or free_folder("comparisons", Path(experiment).stem)
    with feedback(), redirect_stdout(sys.stderr), progress("compare") as report:
        try:
            comparison = mt.compare(
                experiment,
                varied,
                evaluations=evaluations,
                seeds=range(first_seed, first_seed + seeds),
                changes=options.read_settings(settings),
                out=folder,
                workers=workers,
                observe=lambda done, wanted: report(done / wanted, f"{done:,} of {wanted:,} runs"),
            )
        except KeyboardInterrupt:
            say(f"Stopped. To go on, repeat the command with --out {shlex.quote(str(folder))}")
            raise typer.Exit(130) from None
        try:
            say(f"Curves: {page_writer('comparison')(comparison, folder / 'report.html')}")
        except MutatisError as error:  # The tables are the result, and they are safe.
            say(f"No picture of the curves: {error}")
    if as_json:
        print(json.dumps({"folder": str(folder), "variants": comparison.summary}))
    else:
        print(f"{comparison}\n\nTables: {folder / 'runs.csv'}, and those beside it.")


def _split(key: str, text: str) -> list[str]:
    """The parts between commas that stand outside all brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth or not all(map(str.strip, parts)):
        raise MutatisError(
            f"--vary {key} takes values with commas between, as in 0.1,0.5; got {text!r}."
        )
    return [part.strip() for part in parts]
