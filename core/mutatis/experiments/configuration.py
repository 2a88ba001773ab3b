"""An experiment's settings, from a TOML file, from a task that brings its own, or from Python."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mutatis.errors import MutatisError, unknown
from mutatis.evolution.fitness import as_task
from mutatis.evolution.settings import BUDGETS
from mutatis.experiments.changes import changed
from mutatis.extension import discovery
from mutatis.storage import blaming, parse_toml, read_bytes

MOST_BYTES = 16 << 20
_ENVIRONMENT = re.compile(r"[\w/.-]+-v\d+")


class Configuration(NamedTuple):
    """Settings as they were given, and the folder in which their `module:object` names lie."""

    settings: dict[str, Any]
    folder: Path


def read_configuration(source: Any, changes: Mapping[str, Any]) -> Configuration:
    """The settings of a file, a table, a task or a fitness function, with these changes."""
    folder = Path.cwd()
    if isinstance(source, Mapping) and "name" not in source:  # With a name, it is a task.
        settings = dict(source)
    elif (task := _task_of(source)) is not None:
        settings = _own_experiment(task, changes)
    else:
        folder = Path(source).parent.resolve()
        settings = _anchored(_read_toml(Path(source)), folder)
        allow_imports_from(folder)
    settings = changed({"steps": ["auto"], **settings}, changes)
    return Configuration(_anchored(settings, Path.cwd()), folder)


def allow_imports_from(folder: Path) -> None:
    """Let `module:object` names find modules in a folder, as a script there would."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _task_of(source: Any) -> Any:
    """The task that a source names or is; None if it is a file."""
    if not isinstance(source, str):
        return None if isinstance(source, os.PathLike) else source
    if source.lower() in discovery.names("task"):
        return source
    if source.lower().endswith(".toml") or Path(source).is_file():
        return None
    if ":" in source:
        return source
    if _ENVIRONMENT.fullmatch(source):
        return {"name": "gymnasium", "environment": source}
    choices = unknown("experiment", source, discovery.names("task"))
    raise MutatisError(f"{choices} Or give the path of a TOML file.")


def _own_experiment(task: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    on_task = {key: value for key, value in changes.items() if key.split(".")[0] == "task"}
    # The encoding is left to `set_up`, where a change to a part of it is laid over the task's.
    own = dict(as_task(changed({"task": task}, on_task)["task"]).experiment())
    own.pop("encoding", None)
    if "steps" in changes:  # The loop's settings were tuned for the steps that they replace.
        own["evolution"] = {k: v for k, v in own.get("evolution", {}).items() if k in BUDGETS}
    return {"task": task, **own}


def _read_toml(path: Path) -> dict[str, Any]:
    with blaming(path):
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
    paths = (
        {"start": str(folder / start)} if isinstance(start := settings.get("start"), str) else {}
    )
    for key, value in settings["task"].items() if isinstance(settings.get("task"), dict) else ():
        if key != "name" and isinstance(value, str) and os.path.isfile(folder / value):  # noqa: PTH113
            paths[f"task.{key}"] = str(folder / value)
    return changed(settings, paths)
