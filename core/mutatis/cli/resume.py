"""`mutatis resume`."""

import sys
from contextlib import redirect_stdout

import mutatis as mt
from mutatis.cli import options, running
from mutatis.cli.feedback import feedback, say


def resume(
    folder: options.RunFolder,
    generations: running.Generations = None,
    evaluations: running.Evaluations = None,
    workers: running.Workers = None,
    evaluation_workers: running.EvaluationWorkers = None,
    scheduler: running.Scheduler = None,
    timeout: running.Timeout = None,
    settings: options.Settings = None,
    verbose: running.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Go on from a run's last checkpoint: exactly, or with changed settings."""
    from mutatis.experiments.lifecycle import reopen
    from mutatis.experiments.running import stored_result

    changes = running.changes_of(settings, generations=generations, evaluations=evaluations)
    with (
        feedback(verbose=verbose),
        redirect_stdout(sys.stderr),
        reopen(folder, changes) as (built, recorder),
    ):
        run = mt.Run(folder)
        if recorder is None or built.evolution.done:
            say(
                f"{folder} has reached its target or its budget. Budgets count from the start of "
                "the run. To go on, raise --generations or --evaluations, or evolution.target."
            )
        else:
            say(f"Resuming at generation {run.resumes[-1]['generation']:,}.")
        if recorder is None:
            result = stored_result(run)
        else:
            for key, (old, new) in run.resumes[-1]["settings"].items():
                say(f"  {key}: {old!r:.60} → {new!r:.60}")
            where = running.WorkerOptions(workers, evaluation_workers, scheduler, timeout)
            result = running.run_with_progress(built, recorder, where)
    running.show(result, folder, as_json=as_json)
