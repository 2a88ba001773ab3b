"""A run folder, read as data: nothing that it names is imported or run."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from mutatis.errors import MaybeNone, MutatisError, counted
from mutatis.evolution.settings import STRATEGIES, LoopSettings
from mutatis.evolution.statistics import Statistics
from mutatis.experiments.ancestry import Ancestor, lines_back_from, read_ancestor
from mutatis.experiments.diagnosis import diagnose
from mutatis.experiments.history import LATER_FIGURES, STEP_COUNTS, History
from mutatis.extension.finding import Finding
from mutatis.files.genomes import load
from mutatis.genome.population import Population
from mutatis.settings import build, flag, text, whole
from mutatis.storage import interpreting, parse_json, read_bytes, require_format

FORMAT = "mutatis-run/1"
RUN, SUMMARY, CHECKPOINT = "run.json", "summary.json", "checkpoint.npz"
LOG, TRACE, BIRTHS = "log.jsonl", "trace.bin", "births.jsonl"
CHAMPION, ANCESTRY, POPULATION = "champion.json", "ancestry.jsonl", "population.npz"
MOST_LINE_BYTES = 1 << 20
_FIGURES = {f.name: f.type for f in attrs.fields(Statistics) if f.name not in ("steps", "digest")}
_NOT_BEGUN = {
    "finished": False,
    "solved": False,
    "generations": 0,
    "evaluations": 0,
    "best_fitness": None,
    "champion": None,
}


class Run:
    """A run as its folder has it, whether it has finished, is going on, or was killed.

    settings: the experiment, with every default written out.
    versions: those of the code that it uses.
    resumes: for each time that it was resumed, the generation and what changed.
    summary: its result, or how it stood at the last checkpoint.
    champion, ancestry, diagnosis: its best genome, the line that led to that, and its faults.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / RUN).is_file():
            raise MutatisError(
                f"{self.folder} is no run folder: it has no {RUN}. Give the folder that "
                "`mutatis run` wrote, by default under runs/."
            )
        with interpreting(self.folder / RUN):
            self.record = require_format(parse_json(read_bytes(self.folder / RUN)), FORMAT)
            self.settings: dict[str, Any] = {**self.record["experiment"]}
            loop = self.settings["evolution"]  # Building its strategies would import them.
            self.strategies = [key for key in STRATEGIES if loop.get(key)]
            self.loop = build(LoopSettings, "evolution", {**loop, **dict.fromkeys(STRATEGIES)})
            self.seed: int = whole(0)(self.settings["seed"])
            self.task: str = text(self.settings["task"]["name"])
            self.versions = {name: text(v) for name, v in self.record["versions"].items()}
            self.resumes = [_resume(**resume) for resume in self.record["resumes"]]
            self.imports = Path(self.record["imports"])
            self.in_python = [text(key) for key in self.record["in_python"]]
            self.settings["steps"] = [{**step} for step in self.settings["steps"]]
        self.summary: dict[str, Any] = dict(_NOT_BEGUN)
        if (self.folder / SUMMARY).exists():
            with interpreting(self.folder / SUMMARY):
                self.summary = parse_json(read_bytes(self.folder / SUMMARY))
                _require_summary(self.summary)

    def log(self) -> Iterator[dict[str, Any]]:
        """Each generation's statistics. A last line that was cut short is passed over."""
        if not (self.folder / LOG).is_file():
            return
        with interpreting(self.folder / LOG), (self.folder / LOG).open("rb") as file:
            while (line := file.readline(MOST_LINE_BYTES)).endswith(b"\n"):
                if line.strip():
                    yield _statistics(parse_json(line))
            if len(line) == MOST_LINE_BYTES:
                raise MutatisError(f"a line is past the limit of {MOST_LINE_BYTES >> 20} MiB.")

    @cached_property
    def history(self) -> History:
        """A sample of the log, with running totals."""
        history = History(self.loop.sign)
        for line in self.log():
            history.add(line)
        return history

    @cached_property
    def champion(self) -> Population | MaybeNone:
        """The best genome, if any fitness has been finite."""
        return load(self.folder / CHAMPION) if (self.folder / CHAMPION).exists() else None

    @cached_property
    def ancestry(self) -> list[Ancestor]:
        """The line of first parents from a founder to the champion."""
        lines = list(lines_back_from(self.folder / BIRTHS, self.summary["champion"]))
        with interpreting(self.folder / BIRTHS):
            return [*map(read_ancestor, lines)][::-1]

    @cached_property
    def diagnosis(self) -> list[Finding]:
        """What seems to be wrong with the search."""
        if "diagnosis" in self.summary:  # A run that has ended has seen more than its log holds.
            with interpreting(self.folder / SUMMARY):
                return [
                    Finding(**{k: text(v) for k, v in each.items()})
                    for each in self.summary["diagnosis"]
                ]
        steps, solved = self.settings["steps"], self.summary["solved"]
        table = self.settings.get("encoding")  # A run that began from genomes has none.
        encoding = table.get("name") if isinstance(table, dict) else None
        return diagnose(
            self.history, self.loop, self.strategies, steps, solved=solved, encoding=encoding
        )

    def __repr__(self) -> str:
        length = counted(self.summary["generations"], "generation")
        return f"<Run of {self.task} in {self.folder}: {length}>"


def _resume(generation: int, settings: Any, versions: Any) -> dict[str, Any]:
    changes = [
        {key: [old, new] for key, (old, new) in each.items()} for each in (settings, versions)
    ]
    return {"generation": whole(0)(generation), "settings": changes[0], "versions": changes[1]}


def _require_summary(summary: Any) -> None:
    for name in ("finished", "solved"):
        flag(summary[name])
    for count in (summary["generations"], summary["evaluations"], summary["champion"] or 0):
        _require_figure(count, int)
    for figure in (summary["best_fitness"], summary.get("standard_error")):
        _require_figure(figure, float | None)


def _statistics(line: Any) -> dict[str, Any]:
    for name, kind in _FIGURES.items():
        _require_figure(line.get(name) if name in LATER_FIGURES else line[name], kind)
    for step in line["steps"].values():
        for count in STEP_COUNTS:
            _require_figure(step[count], float)
    text(line["digest"])
    return line  # type: ignore[no-any-return]


def _require_figure(value: Any, kind: Any) -> None:
    if not (abs(value) < 2**63 if type(value) is int else isinstance(value, kind)):
        raise ValueError(f"{value!r:.40} is not a figure of the right kind")
