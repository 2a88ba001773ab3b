"""`mutatis run`."""

import itertools
import json
import re
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback, progress, say
from mutatis.storage import atomic_write, claim_folder


def run(
    experiment: Annotated[str, typer.Argument(help="A TOML file, or a built-in such as xor.")],
    seed: options.Seed = None,
    generations: Annotated[int | None, typer.Option(help="Stop after this many.")] = None,
    evaluations: Annotated[int | None, typer.Option(help="Stop after this many.")] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Threads, or processes for plain Python; 0 for every CPU."),
    ] = None,
    evaluation_workers: Annotated[
        int | None, typer.Option(min=0, help="The same for evaluation alone.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help='Use this Dask cluster; "local" starts one.'),
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(help="The seconds that one genome may take.")
    ] = None,
    settings: options.Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder; by default one under runs/.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every generation.")] = False,
    as_json: options.Json = False,
) -> None:
    """Evolve a population, and save its champion."""
    from mutatis.evolution import experiment as experiments
    from mutatis.parallel.cluster import connect
    from mutatis.parallel.placement import Placement

    flags = {
        "seed": seed,
        "evolution.generations": generations,
        "evolution.evaluations": evaluations,
    }
    changes = [*(settings or ()), *(f"{key}={v}" for key, v in flags.items() if v is not None)]
    # What a fitness function prints must not get into the result.
    with feedback(verbose=verbose), redirect_stdout(sys.stderr):
        resolved = options.apply_settings(experiments.read_experiment(experiment), changes)
        task, evolution = experiments.set_up(resolved)
        if "seed" not in resolved:
            say(f"Drew seed {evolution.seed}. To repeat this run, pass --seed {evolution.seed}.")
        folder = out or _free_folder(experiment, evolution.seed)
        with claim_folder(folder), progress(experiment) as report, ExitStack() as stack:
            evaluators = workers if evaluation_workers is None else evaluation_workers
            size = Placement(evaluators).size
            client = stack.enter_context(connect(scheduler, size)) if scheduler else None
            evolution.placement = Placement(workers, client if evolution.is_plain_python else None)
            evaluator = mt.Evaluator(task, workers=evaluators, executor=client, timeout=timeout)
            limits = evolution.settings.generation_limit, evolution.settings.evaluations

            def observe(statistics: "mt.Statistics") -> None:
                spent = zip((evolution.generation, evolution.evaluations), limits, strict=True)
                share = max(used / limit for used, limit in spent if limit)
                report(
                    share, f"generation {statistics.generation:,}, best {_figure(statistics.best)}"
                )

            result = experiments.run(evolution, evaluator, observe)
            _save(result, folder)

    if as_json:
        print(json.dumps(result.summary() | {"folder": str(folder)}))
        return
    print(
        f"{'Solved' if result.solved else 'Stopped'} after {result.generations:,} generations and "
        f"{result.evaluations:,} evaluations, with best fitness {_figure(result.best_fitness)}.\n"
        f"Seed {result.seed}, digest {result.digest}."
    )
    for name, figure in result.report.items():
        print(f"{name.replace('_', ' ').capitalize()}: {figure:.4g}")
    print(f"Champion: {folder / 'champion.json'}" if result.champion else "No fitness was finite.")


def _figure(fitness: float | None) -> str:
    return "none" if fitness is None else f"{fitness:,.6g}"


def _free_folder(experiment: str, seed: int) -> Path:
    name = re.sub(r"[^\w.-]", "-", f"{Path(experiment).stem}-seed{seed}")
    folders = (Path("runs", f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def _save(result: "mt.Result", folder: Path) -> None:
    if result.champion:
        mt.save(result.champion, folder / "champion.json")
    mt.save(result.population, folder / "population.npz")
    with atomic_write(folder / "summary.json") as file:
        file.write(json.dumps(result.summary(), indent=1).encode())
