"""Taking hold of a run folder: a new one, or one that is to go on."""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.evolution.checkpoint import is_unchanged, read_checkpoint
from mutatis.experiments import folder as names
from mutatis.experiments.changes import changed, differences
from mutatis.experiments.configuration import Configuration, allow_imports_from
from mutatis.experiments.experiment import START, Experiment, set_up
from mutatis.experiments.folder import Run
from mutatis.experiments.recorder import GROWING, Recorder, write_json
from mutatis.files.genomes import save
from mutatis.genome.population import Population
from mutatis.storage import claim_folder, interpreting, locked, writing


@contextmanager
def begin(experiment: Experiment, folder: Path) -> Iterator[Recorder]:
    """Start a run folder. If the first generation fails, it is taken away again."""
    settings, in_python = experiment.resolved()
    record = {
        "format": names.FORMAT,
        "experiment": settings,
        "versions": experiment.versions(),
        "imports": str(experiment.folder),
        "in_python": in_python,
        "resumes": [],
    }
    evolution, is_new = experiment.evolution, not folder.exists()
    with claim_folder(folder):
        if isinstance(evolution.breeder.start, Population):
            save(evolution.breeder.start, folder / START)
        write_json(folder / names.RUN, record)
    try:
        with locked(folder):
            yield Recorder(folder, evolution, settings["task"])
    except Exception:
        if not evolution.generation:
            for name in (names.RUN, START, ".lock"):
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                if is_new:
                    folder.rmdir()
        raise


def rebuild(run: Run, changes: Mapping[str, Any]) -> Experiment:
    """A run's experiment, with these changes, as it was before its first generation."""
    if missing := [key for key in run.in_python if key not in changes]:
        raise MutatisError(
            f"the {missing[0]} of {run.folder} was made in Python, and cannot be read from a file. "
            f"Pass it again: mutatis.resume(folder, {{{missing[0]!r}: ...}})."
        )
    for key in changes:
        if key in ("seed", "start") and changes[key] != run.settings.get(key):
            raise MutatisError(
                f"a run's {key} cannot change. For a new run from its genomes, set start to "
                f"{run.folder / names.POPULATION}."
            )
    allow_imports_from(run.imports)
    start = {"start": str(run.folder / START)} if "start" in run.settings else {}
    return set_up(Configuration(changed(run.settings | start, changes), run.imports))


@contextmanager
def reopen(
    folder: Path, changes: Mapping[str, Any]
) -> Iterator[tuple[Experiment, Recorder | None]]:
    """Put a run back at its last checkpoint. There is no recorder if nothing is left to do."""
    Run(folder)  # So that no lock is left in a folder that is not ours.
    with locked(folder):
        run = Run(folder)
        experiment = rebuild(run, changes)
        (settings, in_python), versions = experiment.resolved(), experiment.versions()
        news = differences(run.settings, settings), differences(run.versions, versions)
        evolution, is_finished = experiment.evolution, run.summary["finished"]
        is_over = is_finished and not news[0]
        lengths = {} if is_over else _restore(experiment, folder, settings["task"])
        if is_over or (evolution.done and is_finished):
            yield experiment, None
            return
        if evolution.done and evolution.state.is_stale:
            raise MutatisError(
                f"these changes need the genomes of {folder} scored again, but its budget is "
                "spent. Raise generations or evaluations too."
            )
        for name, (old, new) in news[1].items():
            if old and new:
                log.event(logging.WARNING, "version_changed", package=name, was=old, now=new)
        generation = evolution.state.now
        resumes = [
            *run.resumes,
            {"generation": generation, "settings": news[0], "versions": news[1]},
        ]
        recorder = Recorder(folder, evolution, settings["task"])
        recorder.write_standing({})  # First, so that the run no longer counts as finished.
        update = {"experiment": settings, "versions": versions, "in_python": in_python}
        write_json(folder / names.RUN, run.record | update | {"resumes": resumes})
        _drop_what_is_ahead(folder, lengths)
        yield experiment, recorder


def _restore(experiment: Experiment, folder: Path, task: Any) -> dict[str, int]:
    """Load the checkpoint, if there is one yet. Returns the lengths of the files that grow."""
    evolution, path = experiment.evolution, folder / names.CHECKPOINT
    if not path.exists():
        return dict.fromkeys(GROWING, 0)
    seed, state, extra = read_checkpoint(path, evolution.encoding, evolution.settings)
    with interpreting(path):
        if seed != evolution.seed:
            raise MutatisError(f"it is of another run, with seed {seed}. Put back this run's own.")
        same = is_unchanged(experiment.task, extra["task"], task)
        evolution.go_on_from(state if same else state.staled())
        return {name: extra["lengths"][name] for name in GROWING}


def _drop_what_is_ahead(folder: Path, lengths: Mapping[str, int]) -> None:
    with writing(folder):
        for name, length in lengths.items():
            if (folder / name).is_symlink():  # Appending would change a file outside the folder.
                shutil.copyfile(folder / name, folder / ".copy.partial")
                (folder / ".copy.partial").replace(folder / name)
            if (folder / name).exists() and (folder / name).stat().st_size > length:
                os.truncate(folder / name, length)
        for path in (
            *folder.glob(".*.partial"),
            folder / ".claimed",
            folder / names.ANCESTRY,
            folder / names.POPULATION,
        ):
            path.unlink(missing_ok=True)
