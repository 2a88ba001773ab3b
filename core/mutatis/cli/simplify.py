"""`mutatis simplify`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback


def simplify(
    folder: options.RunFolder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to write it; by default DIR/simplified.json."),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="How much fitness may be lost. Without it, a solved run's champion stays solved.",
        ),
    ] = None,
    evaluations: Annotated[int | None, typer.Option(min=10, help="The budget.")] = None,
    workers: Annotated[int | None, typer.Option(min=0, help="Processes; 0 is every CPU.")] = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Prune a run's champion for as long as its fitness holds up."""
    from mutatis.experiments.lifecycle import rebuild
    from mutatis.settings import fresh_seed

    seed = fresh_seed() if seed is None else seed
    with feedback():
        run, out = mt.Run(folder), out or folder / "simplified.json"
        options.require_writable(out, force=force)
        champion = options.champion_of(run)
        experiment = rebuild(run, options.read_settings(settings))
        loop = experiment.evolution.settings
        stays_solved = tolerance is None and run.summary["solved"]
        found = mt.simplify(
            champion,
            experiment.task,
            direction=loop.direction,
            tolerance=tolerance,
            target=loop.target if stays_solved else None,
            noisy=True if run.summary.get("standard_error") else loop.noisy,
            evaluations=evaluations,
            constraints=experiment.evolution.breeder.rules.constraints,
            seed=seed,
            workers=workers,
        )
        mt.save(found.genomes, out)
    names = ("edges_before", "edges", "fitness_before", "fitness")
    figures = {name: getattr(found, name).item() for name in names}
    if as_json:
        further = {"evaluations": found.evaluations, "seed": seed, "out": str(out)}
        print(json.dumps(figures | further))
    else:
        print("Edges: {edges_before:,} to {edges:,}.".format(**figures))
        print("Fitness: {fitness_before:.6g} to {fitness:.6g}.".format(**figures))
        print(f"It took {found.evaluations:,} evaluations, with seed {seed}. Wrote {out}.")
