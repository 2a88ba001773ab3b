"""An experiment's settings, from a TOML file, from a task that brings its own, or from Python."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from mutatis.errors import MutatisError, unknown
from mutatis.evolution.fitness import as_task
from mutatis.evolution.settings import BUDGETS
from mutatis.experiments.changes import changed, leaves
from mutatis.extension import discovery
from mutatis.extension.modules import allow_imports_from, prefer_imports_from
from mutatis.settings import is_path
from mutatis.storage import parse_toml, read_bytes, reading

MOST_BYTES = 16 << 20
_ENVIRONMENT = re.compile(r"(?:[\w.]+:)?[\w/.-]+-v\d+")


class Configuration(NamedTuple):
    """An experiment's settings, and the folder in which their `module:object` names lie.

    stated: by dotted key, those that the user gave, without what the task brought.
    """

    settings: dict[str, Any]
    folder: Path
    stated: Mapping[str, Any] = {}


def read_configuration(source: Any, changes: Mapping[str, Any]) -> Configuration:
    """The settings of a file, a table, a task or a fitness function, with these changes."""
    if isinstance(source, Configuration):
        return source._replace(settings=changed(source.settings, changes))
    folder = Path.cwd()
    is_table = isinstance(source, Mapping) and "name" not in source  # With a name, it is a task.
    if is_table or (task := _task_of(source)) is not None:
        given = dict(source) if is_table else {"task": task}
        prefer_imports_from(folder)
    else:
        folder, given = Path(source).parent.resolve(), _read_toml(Path(source))
        allow_imports_from(folder)
    stated = leaves({**given, **changes})
    given = _anchored(given, folder)
    settings = changed(_over_the_tasks_own(given, changes), changes)
    return Configuration(_anchored(settings, Path.cwd()), folder, stated)


def paths_in(settings: Mapping[str, Any]) -> dict[str, str]:
    """The task's settings that it declares to be paths, by dotted key."""
    task = settings.get("task")
    if not (isinstance(task, Mapping) and "name" in task and task.keys() - {"name", "decoder"}):
        return {}
    found = discovery.find("task", task["name"]) if isinstance(task["name"], str) else task["name"]
    declared = (
        [each.alias for each in attrs.fields(found) if is_path(each)]
        if isinstance(found, type) and attrs.has(found)
        else []
    )
    return {f"task.{key}": task[key] for key in declared if isinstance(task.get(key), str)}


def _task_of(source: Any) -> Any:
    """The task that a source names or is; None if it is a file."""
    if not isinstance(source, str):
        return None if isinstance(source, os.PathLike) else source
    if source.lower() in discovery.names("task"):
        return source
    if source.lower().endswith(".toml") or Path(source).is_file():
        return None
    if _ENVIRONMENT.fullmatch(source):
        return {"name": discovery.default("environment-task"), "environment": source}
    if ":" in source:
        return source
    choices = unknown("experiment", source, discovery.names("task"))
    raise MutatisError(f"{choices} Or give the path of a TOML file.")


def _over_the_tasks_own(given: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The settings laid over the experiment that their task brings, however the task is named."""
    on_task = {key: value for key, value in changes.items() if key.split(".")[0] == "task"}
    task = changed(given, on_task).get("task")
    _refuse_environment(task)
    own = {} if task is None else dict(as_task(task).experiment())
    # The encoding is left to `set_up`, where a change to a part of it is laid over the task's.
    own.pop("encoding", None)
    loop = own.get("evolution", {})
    if "steps" in given or "steps" in changes:  # The rest was tuned for the task's own steps.
        loop = {key: value for key, value in loop.items() if key in BUDGETS}
    settings = {"steps": [discovery.default("preset")], **own, **given}
    if isinstance(given.get("evolution", {}), Mapping):
        settings["evolution"] = {**loop, **given.get("evolution", {})}
    return settings


def _refuse_environment(task: object) -> None:
    """An environment's class is callable, so it would be taken for a fitness function."""
    found = discovery.find("task", task) if isinstance(task, str) else task
    bases = (found if isinstance(found, type) else type(found)).__mro__
    if any(base.__module__ == "gymnasium.core" for base in bases):
        raise MutatisError(
            f"{task!r:.60} is an environment, and a run takes an environment's id. Register it in "
            'its module with gymnasium.register("Name-v0", ...), and give "module:Name-v0".'
        )


def _read_toml(path: Path) -> dict[str, Any]:
    with reading(path):
        try:
            text = read_bytes(path, MOST_BYTES).decode("utf-8-sig")
            return parse_toml(text)
        except MutatisError:
            raise
        except ValueError as error:
            at = re.search(r"at line (\d+)", str(error))
            line = f" That line is {text.split(chr(10))[int(at[1]) - 1]!a:.100}." if at else ""
            raise MutatisError(f"it is not valid TOML in UTF-8: {error}.{line}") from None


def _anchored(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the files that they name as full paths, which hold wherever the run is resumed."""
    paths = paths_in(settings)
    if isinstance(settings.get("start"), str):
        paths["start"] = settings["start"]
    return changed(settings, {key: str(folder / path) for key, path in paths.items()})
