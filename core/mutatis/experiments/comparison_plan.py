"""`comparison.json`: what each variant is, so that a folder is only ever added to by its own.

Defaults change from release to release. So a variant is known by what its user stated, and it goes
on with the settings that its first runs had.
"""

import csv
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.experiments.changes import differences
from mutatis.experiments.configuration import Configuration
from mutatis.experiments.experiment import START, Experiment, is_file_hash
from mutatis.experiments.recorder import write_json
from mutatis.experiments.setting_types import with_types
from mutatis.experiments.sources import first_change, variables
from mutatis.files.genomes import load
from mutatis.genome.population import Population
from mutatis.storage import (
    claim_folder,
    interpreting,
    locked,
    parse_json,
    read_bytes,
    require_format,
)

FORMAT = "mutatis-comparison/1"
PLAN = "comparison.json"


class Variant(NamedTuple):
    """One of the experiments that are compared, and what it is called in the tables."""

    source: Configuration
    built: Experiment
    label: Mapping[str, str]

    def entry(self) -> dict[str, Any]:
        """As the plan has it. `stated` is None if it has an object that plain data cannot tell."""
        record = self.built.record()
        try:
            stated = json.loads(json.dumps(self.source.stated, default=_described))
        except TypeError:
            stated = None
        return record | {"stated": stated, "code": self.built.sources(of_all=True)}


@contextmanager
def open_plan(folder: Path, variants: Sequence[Variant]) -> Iterator[list[Configuration]]:
    """Start a comparison's folder, or go on with this same one. Gives what each variant runs."""
    entries, path = [variant.entry() for variant in variants], folder / PLAN
    if path.exists():
        sources = _going_on(folder, variants, entries)
        with locked(folder):
            yield sources
        return
    with claim_folder(folder):
        write_json(path, {"format": FORMAT, "variants": entries})
    with locked(folder):
        try:
            yield [variant.source for variant in variants]
        finally:
            for entry, variant in zip(entries, variants, strict=True):
                for name in variables(entry["code"], variant.built.sources(of_all=True)):
                    del entry["code"][name]
            with suppress(MutatisError):
                write_json(path, {"format": FORMAT, "variants": entries})


def _going_on(
    folder: Path, variants: Sequence[Variant], entries: list[dict[str, Any]]
) -> list[Configuration]:
    path = folder / PLAN
    with interpreting(path):
        stored = require_format(parse_json(read_bytes(path)), FORMAT)["variants"]
        if len(stored) != len(variants):
            raise _another("the number of variants", len(stored), len(variants))
        labels, sources = _stored_labels(folder), []
        for place, (old, new, variant) in enumerate(zip(stored, entries, variants, strict=True)):
            name = f"variants.{place}"
            _require_same_start(folder, place, variant)
            _require_same_code(name, old, new)
            if "stated" not in old and labels:
                _require_same_label(name, labels[place], variant.label)
            for key, values in _conflicts(old, new, is_labelled=bool(labels)).items():
                raise _another(f"{name}.{key}", *values)
            sources.append(_as_stored(old, new, variant.source))
        for name, (was, now) in differences(stored[0]["versions"], entries[0]["versions"]).items():
            if was and now and not is_file_hash(was):
                log.event(logging.WARNING, "version_changed", package=name, was=was, now=now)
        return sources


def _described(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Population):
        return value.digest()
    if hasattr(value, "describe") and hasattr(value, "api_version"):
        return value.describe(brief=True)
    if callable(value):  # Its code tells it from another.
        return "<function>"
    raise TypeError


def _another(key: str, old: object, new: object) -> MutatisError:
    return MutatisError(
        f"it is another comparison: {key} was {old!r:.60}, and is now {new!r:.60}. "
        "Choose a new folder."
    )


def _require_same_start(folder: Path, place: int, variant: Variant) -> None:
    start = variant.built.evolution.breeder.start
    file = next(folder.glob(f"variant{place}-seed*/{START}"), None)
    if file and isinstance(start, Population) and (old := load(file).digest()) != start.digest():
        raise _another(f"the digest of variants.{place}.start", old, start.digest())


def _require_same_code(name: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    if "code" in old:
        changed = first_change(old["code"], new["code"])
    else:
        hashes = {key: text for key, text in old["versions"].items() if is_file_hash(text)}
        changed = first_change(hashes, new["versions"])
    if changed:
        raise MutatisError(
            f"it is another comparison: the code of {name} has changed ({changed}), so new runs "
            "could not be ranked with the old. Choose a new folder."
        )


def _stored_labels(folder: Path) -> list[dict[str, str]]:
    """Each variant's label, if the comparison has once been finished."""
    if not (folder / "summary.csv").is_file():
        return []
    text = read_bytes(folder / "summary.csv").decode("utf-8-sig")
    header, *rows = csv.reader(text.splitlines(keepends=True))
    return [dict(list(zip(header, row, strict=True))[1 : header.index("runs")]) for row in rows]


def _require_same_label(name: str, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    # An object's label has its address in it, and the tables quote what looks like a formula.
    if old.keys() != new.keys() or any(
        old[key] not in (text, f"'{text}") for key, text in new.items() if "<" not in text
    ):
        raise _another(name, dict(old), dict(new))


def _conflicts(
    old: Mapping[str, Any], new: Mapping[str, Any], *, is_labelled: bool
) -> dict[str, list[Any]]:
    """The settings that differ for another reason than a change of defaults."""
    found, stated = differences(old["experiment"], new["experiment"]), new["stated"]
    if stated is not None and old.get("stated") is not None:
        return {} if old["stated"] == stated else found
    if stated is None or not is_labelled or "stated" in old:
        return {
            key: pair for key, pair in found.items() if pair[0] is not None or key in (stated or ())
        }
    # The first release did not keep what was stated, so only what is stated now can be checked.
    return {key: pair for key, pair in found.items() if _is_stated(key, pair[1], stated)}


def _is_stated(key: str, value: object, stated: Mapping[str, object]) -> bool:
    for given, its_value in stated.items():
        is_a_bare_name = key.startswith(f"{given}.") and value == its_value
        # A bare name among the steps may be a preset's, whose own steps are defaults.
        is_within = f"{given}.".startswith(f"{key}.") and (key != "steps" or given.count(".") > 1)
        if is_a_bare_name or is_within:
            return True
    return False


def _as_stored(
    old: Mapping[str, Any], new: Mapping[str, Any], source: Configuration
) -> Configuration:
    if not (defaults := differences(old["experiment"], new["experiment"])):
        return source
    if kept := [key for key, (was, _) in defaults.items() if was is not None]:
        log.event(logging.WARNING, "stored_settings_kept", new_defaults=",".join(kept))
    live = {
        key: source.settings[key]
        for key in ("start", *new["in_python"])
        if key in old["experiment"]
    }
    return source._replace(settings=with_types(old["experiment"], old.get("types", [])) | live)
