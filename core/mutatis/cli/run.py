"""`mutatis run`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from mutatis.cli import options, running
from mutatis.cli.feedback import feedback, say


def run(
    experiment: options.Experiment,
    seed: options.Seed = None,
    generations: running.Generations = None,
    evaluations: running.Evaluations = None,
    workers: running.Workers = None,
    evaluation_workers: running.EvaluationWorkers = None,
    scheduler: running.Scheduler = None,
    timeout: running.Timeout = None,
    settings: options.Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder; by default one under runs/.")
    ] = None,
    verbose: running.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Evolve a population, with its log, champion and checkpoints in a folder."""
    from mutatis.experiments.configuration import read_configuration
    from mutatis.experiments.experiment import set_up
    from mutatis.experiments.lifecycle import begin

    changes = running.changes_of(
        settings, seed=seed, generations=generations, evaluations=evaluations
    )
    # What a fitness function prints must not get into the result.
    with feedback(verbose=verbose), redirect_stdout(sys.stderr):
        built = set_up(source := read_configuration(experiment, changes))
        seed = built.evolution.seed
        if "seed" not in source.settings:
            say(f"Drew seed {seed}. To repeat this run, pass --seed {seed}.")
        folder = out or running.free_folder("runs", f"{Path(experiment).stem}-seed{seed}")
        with begin(built, folder) as recorder:
            where = running.WorkerOptions(workers, evaluation_workers, scheduler, timeout)
            result = running.run_with_progress(built, recorder, where)
    running.show(result, folder, as_json=as_json)
