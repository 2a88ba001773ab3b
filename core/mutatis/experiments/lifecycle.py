"""Taking hold of a run folder: a new one, or one that is to go on."""

import logging
import math
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.evolution.checkpoint import is_unchanged, read_checkpoint
from mutatis.experiments import folder as names
from mutatis.experiments.changes import changed, differences, leaves
from mutatis.experiments.configuration import Configuration, paths_in
from mutatis.experiments.experiment import START, Experiment, is_file_hash, set_up
from mutatis.experiments.folder import Run
from mutatis.experiments.recorder import GROWING, Recorder, write_json
from mutatis.experiments.setting_types import with_types
from mutatis.experiments.sources import first_change, variables
from mutatis.extension.modules import allow_imports_from, holds
from mutatis.files.genomes import save
from mutatis.genome.population import Population
from mutatis.storage import atomic_write, claim_folder, interpreting, locked, writing

_WRITTEN = (
    *GROWING,
    names.RUN,
    names.SUMMARY,
    names.CHECKPOINT,
    names.CHAMPION,
    names.ANCESTRY,
    names.POPULATION,
)
_CODE = "<code>"  # In a checkpoint, beside the task's settings: the code that gave its scores.


@contextmanager
def begin(experiment: Experiment, folder: Path) -> Iterator[Recorder]:
    """Start a run folder. If the first generation fails, it is taken away again."""
    record = {
        "format": names.FORMAT,
        **experiment.record(),
        **_places(experiment, folder),
        "resumes": [],
    }
    evolution, is_new = experiment.evolution, not folder.exists()
    with claim_folder(folder):
        if isinstance(evolution.breeder.start, Population):
            save(evolution.breeder.start, folder / START)
        write_json(folder / names.RUN, record)
    try:
        with locked(folder), _noting_variables(experiment, folder, record):
            yield Recorder(folder, evolution, _scorer(record))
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
    with interpreting(run.folder / names.RUN):
        settings = with_types(run.settings, run.record.get("types", []))
        project = _project_of(run)
    allow_imports_from(project)
    moved = {key: _moved(path, run.imports, project) for key, path in paths_in(settings).items()}
    start = {"start": str(run.folder / START)} if "start" in run.settings else {}
    # A function that is passed again is still given the phenotypes that it had.
    decoder = {"decoder": settings["task"].get("decoder")} if callable(changes.get("task")) else {}
    settings = changed(settings | start | decoder, {**moved, **changes})
    whole = {key: str(Path(path).absolute()) for key, path in paths_in(settings).items()}
    return set_up(Configuration(changed(settings, whole), project))


@contextmanager
def reopen(
    folder: Path, changes: Mapping[str, Any], given: Experiment | None = None
) -> Iterator[tuple[Experiment, Recorder | None]]:
    """Put a run back at its last checkpoint. There is no recorder if nothing is left to do.

    given: the experiment, if the caller has built it. It is restored even if the run has finished.

    If it then fails before one more generation is told, its folder is left as it was.
    """
    Run(folder)  # So that no lock is left in a folder that is not ours.
    with locked(folder):
        run = Run(folder)
        experiment = given or rebuild(run, changes)
        record, evolution = experiment.record(), experiment.evolution
        news = _changes_since(run, record["experiment"], changes, is_given=given is not None)
        with interpreting(folder / names.RUN):
            edit = _edit_since(run, run.record.get("code"), record)
        is_finished = run.summary["finished"]
        if is_finished and not (edit or given or (changes and news)):
            yield experiment, None
            return
        lengths, is_rescored = _restore(experiment, run, record)
        # The checkpoint may be from before the generations that spent the budget.
        limits = evolution.settings.evaluations, evolution.settings.generation_limit
        spent = run.summary["evaluations"], run.summary["generations"]
        was_spent = any(
            used >= (limit or math.inf) for used, limit in zip(spent, limits, strict=True)
        )
        is_spent = evolution.done or (is_rescored and was_spent)
        if is_spent and evolution.state.is_stale and (is_rescored or not is_finished):
            cause = f"{edit} has changed, so" if edit else "after these changes"
            raise MutatisError(
                f"{cause} the genomes of {folder} must be scored again, but its budget is spent. "
                "Raise generations or evaluations too."
            )
        if evolution.done and is_finished:
            yield experiment, None
            return
        versions = differences(run.versions, record["versions"])
        for name, (old, new) in versions.items():
            if old and new:
                log.event(logging.WARNING, "version_changed", package=name, was=old, now=new)
        if edit and is_rescored:
            log.event(logging.WARNING, "scoring_again", changed=edit)
        entry = {"generation": evolution.state.now, "settings": news, "versions": versions}
        record |= {**_places(experiment, folder), "resumes": [*run.resumes, entry]}
        recorder, told = Recorder(folder, evolution, _scorer(record)), evolution.generation
        _cut_links(folder)
        with _undone_on_failure(folder, lengths, unless=lambda: evolution.generation > told):
            recorder.write_standing({})  # First, so that the run no longer counts as finished.
            write_json(folder / names.RUN, record := run.record | record)
            _drop_what_is_ahead(folder, lengths)
            with _noting_variables(experiment, folder, record):
                yield experiment, recorder


@contextmanager
def _noting_variables(
    experiment: Experiment, folder: Path, record: Mapping[str, Any]
) -> Iterator[None]:
    try:
        yield
    finally:
        if found := variables(record["code"], experiment.sources()):
            with suppress(MutatisError):  # Without it, a resume may merely score again.
                write_json(folder / names.RUN, {**record, "variables": found})


def _changes_since(
    run: Run, now: Mapping[str, Any], changes: Mapping[str, Any], *, is_given: bool
) -> dict[str, list[Any]]:
    """How the settings differ. One that a later release added, and nobody set, is no change."""
    stored = leaves(run.settings)
    asked = tuple(f"{key}." for key in changes)
    return {
        key: pair
        for key, pair in differences(run.settings, now).items()
        if is_given
        or pair[0] is not None
        or key in stored
        or f"{key}.".startswith(asked)
        or any(a.startswith(f"{key}.") for a in asked)
    }


def _places(experiment: Experiment, folder: Path) -> dict[str, str]:
    return {"imports": str(experiment.folder), "folder": str(folder.resolve())}


def _scorer(record: Mapping[str, Any]) -> dict[str, Any]:
    return {**record["experiment"]["task"], _CODE: record["code"]}


def _project_of(run: Run) -> Path:
    """Where a run's own modules and files lie: with it, if the project was copied or moved."""
    here = run.folder.resolve()
    if "folder" in run.record:
        project = (here / os.path.relpath(run.imports, run.record["folder"])).resolve()
    elif here.is_relative_to(Path.cwd()) and not here.is_relative_to(run.imports):
        project = Path.cwd()  # The first release did not note where a run was written.
    else:
        return run.imports
    own = [name for name, version in run.versions.items() if is_file_hash(version)]
    texts = [text for text in leaves(run.settings["task"]).values() if isinstance(text, str)]
    is_copy = any(holds(project, name) for name in own) or any(
        _moved(text, run.imports, project) != text for text in texts
    )
    return project if is_copy else run.imports


def _moved(path: str, old: Path, new: Path) -> str:
    if not Path(path).is_relative_to(old):
        return path
    there = new / Path(path).relative_to(old)
    return str(there) if os.path.exists(there) else path  # noqa: PTH110  It may be any text.


def _edit_since(run: Run, code: Mapping[str, str] | None, record: Mapping[str, Any]) -> str | None:
    """What has changed in the code that scores genomes, if anything has."""
    if code is not None:
        passed_over = run.record.get("variables", ())
        return first_change({k: code[k] for k in code if k not in passed_over}, record["code"])
    if "task" in run.in_python:  # The first release kept only the hash of a named task's file.
        return "task"
    module = run.task.partition(":")[0]
    return (
        f"module {module}" if run.versions.get(module) != record["versions"].get(module) else None
    )


def _restore(
    experiment: Experiment, run: Run, record: Mapping[str, Any]
) -> tuple[dict[str, int], bool]:
    """Load the checkpoint. Returns the growing files' lengths, and whether the task is another."""
    evolution, path = experiment.evolution, run.folder / names.CHECKPOINT
    if not path.exists():
        # Only the founders can have been recorded without one, and they are made again.
        has_lost_more = (run.folder / names.CHAMPION).exists() and not run.summary["generations"]
        if run.summary["generations"] > 1 or has_lost_more:
            raise MutatisError(
                f"{path} is missing, so the run cannot go on. Put it back; or begin a new run "
                f"with start set to {run.folder / names.POPULATION}, or to its {names.CHAMPION}."
            )
        return dict.fromkeys(GROWING, 0), False
    seed, state, extra = read_checkpoint(path, evolution.encoding, evolution.settings)
    with interpreting(path):
        if seed != evolution.seed:
            raise MutatisError(f"it is of another run, with seed {seed}. Put back this run's own.")
        task: dict[str, Any] = {
            key: _moved(value, run.imports, experiment.folder) if isinstance(value, str) else value
            for key, value in extra["task"].items()
        }
        code, module = task.pop(_CODE, None), run.task.partition(":")[0]
        # A checkpoint of the first release may have outlasted a resume that noted an edit.
        later = [each for each in run.resumes if each["generation"] >= state.now and code is None]
        is_edited = _edit_since(run, code, record) or any(module in r["versions"] for r in later)
        same = not is_edited and is_unchanged(experiment.task, task, record["experiment"]["task"])
        evolution.go_on_from(state if same else state.staled())
        return {name: extra["lengths"][name] for name in GROWING}, not same


@contextmanager
def _undone_on_failure(
    folder: Path, lengths: Mapping[str, int], unless: Callable[[], bool]
) -> Iterator[None]:
    tails = {}
    with writing(folder):
        replaced = [folder / name for name in (names.CHAMPION, names.RUN, names.SUMMARY)]
        contents = {path: path.read_bytes() for path in replaced if path.is_file()}
        for name in (name for name in lengths if (folder / name).is_file()):
            with (folder / name).open("rb") as file:
                file.seek(lengths[name])
                tails[name] = file.read()
    try:
        yield
    except BaseException:
        if not unless():
            with suppress(OSError, MutatisError):  # The first error is the one to report.
                for name in (name for name in tails if tails[name]):
                    with (folder / name).open("r+b") as file:
                        file.seek(lengths[name])
                        file.write(tails[name])
                for path, content in contents.items():
                    with atomic_write(path) as copy:
                        copy.write(content)
        raise


def _drop_what_is_ahead(folder: Path, lengths: Mapping[str, int]) -> None:
    with writing(folder):
        for name, length in lengths.items():
            if (folder / name).exists() and (folder / name).stat().st_size > length:
                os.truncate(folder / name, length)
        for path in (*folder.glob(".*.partial"), folder / ".claimed"):
            path.unlink(missing_ok=True)


def _cut_links(folder: Path) -> None:
    """A run may come from anyone, so writing to its files must never change one outside it."""
    for name in _WRITTEN:
        if (folder / name).is_symlink():
            with writing(folder):
                (folder / ".copy.partial").unlink(missing_ok=True)
                if (folder / name).is_file():
                    shutil.copyfile(folder / name, folder / ".copy.partial")
                    (folder / ".copy.partial").replace(folder / name)
                else:
                    (folder / name).unlink()
