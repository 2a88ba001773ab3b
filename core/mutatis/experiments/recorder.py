"""Writes a run folder, so that a run which is killed at any moment can go on.

The log, the trace and the births only grow. A checkpoint is written after them, atomically, and
holds their lengths: whatever lies past those is dropped on resuming, and made again.
"""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from mutatis.evolution.checkpoint import write_checkpoint
from mutatis.evolution.loop import Evolution
from mutatis.experiments import folder as names
from mutatis.experiments.ancestry import lines_back_from, lines_leading_to
from mutatis.experiments.generation import Generation
from mutatis.experiments.trace import Tracer
from mutatis.files.genomes import save
from mutatis.storage import atomic_write, writing

SECONDS_BETWEEN_CHECKPOINTS = 1.9
# Where a checkpoint is slow to write, they are spaced so as to take at most this share of the time.
_MOST_SHARE_OF_TIME = 0.05
# Most lines of descent end within a few generations, and those need never be written.
_MOST_HELD, _GENERATIONS_TO_DIE_OUT = 90, 24
_LOG_STYLE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
GROWING = (names.LOG, names.TRACE, names.BIRTHS)


def write_json(path: Path, value: Any) -> None:
    """Replace a file with plain data, whole or not at all."""
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=1).encode() + b"\n")


class Recorder:
    """Gathers generations, and saves them every second or two."""

    def __init__(self, folder: Path, evolution: Evolution, task: Any) -> None:
        self.folder, self._evolution, self._task = folder, evolution, task
        self._state, self._tracer = evolution.state, Tracer()
        self._held: list[tuple[bytes, Generation]] = []
        # Let go of one for each new one, or the garbage collector would scan them all in between.
        self._spent: list[tuple[bytes, Generation]] = []
        self._unwritten = {name: bytearray() for name in GROWING}
        self._due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        self._saved_champion: object = None
        self._is_provisional = False

    def add(self, line: Mapping[str, Any]) -> None:
        """Take the generation that has just been told, with its statistics."""
        evolution = self._evolution
        assert evolution.told is not None
        if not self._is_provisional and evolution.told[0].is_cut and not evolution.solved:
            # A larger budget would have made it otherwise, so a resumed run makes it again.
            self.save()
            self._is_provisional = True
        text = orjson.dumps(line, option=_LOG_STYLE)
        self._held.append((text, Generation.of(line["generation"], *evolution.told)))
        self._state = evolution.state
        del self._spent[-1:]
        if len(self._held) == _MOST_HELD:
            self._spell_out(_MOST_HELD - _GENERATIONS_TO_DIE_OUT)
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        """Write the generations gathered so far, and a checkpoint."""
        began, evolution = time.monotonic(), self._evolution
        if evolution.generation == self._state.generation:  # With any `inject` or `rescore` since.
            self._state = evolution.state
        state = self._state
        # After a failed write or an interrupt within `add`, the last checkpoint has to stand.
        if not self._held or self._held[-1][1].number != state.now - 1:
            return
        self._spell_out(len(self._held))
        self._spent.clear()
        lengths = {name: self._append(name) for name in GROWING}
        if not self._is_provisional:
            extra = {"lengths": lengths, "task": self._task}
            path = self.folder / names.CHECKPOINT
            write_checkpoint(
                path, state, evolution.encoding, evolution.settings, evolution.seed, extra
            )
        self.write_standing({})
        now = time.monotonic()
        self._due = now + max(SECONDS_BETWEEN_CHECKPOINTS, (now - began) / _MOST_SHARE_OF_TIME)

    def finish(self, result: Mapping[str, Any]) -> None:
        """Write the last population, the champion's ancestry and the result."""
        self.save()
        assert self._state.population is not None
        save(
            self._evolution.calibrated(self._state.population, self._state.memory),
            self.folder / names.POPULATION,
        )
        best = self._state.champion
        with atomic_write(self.folder / names.ANCESTRY) as file:
            file.writelines([*lines_back_from(self.folder / names.BIRTHS, best and best.id)][::-1])
        self.write_standing({**result, "finished": self._evolution.done})

    def write_standing(self, result: Mapping[str, Any]) -> None:
        """Write the champion, and the summary."""
        state = self._state
        best = state.champion
        if best and best is not self._saved_champion:
            save(self._evolution.calibrated(best.genome, best.memory), self.folder / names.CHAMPION)
            self._saved_champion = best
        standing = {
            "finished": False,
            "solved": state.solved,
            "generations": state.generation,
            "evaluations": state.evaluations,
            "best_fitness": best and best.fitness,
            "standard_error": state.standard_error,
            "champion": best and best.id,
        }
        write_json(self.folder / names.SUMMARY, {**standing, **result})

    def _spell_out(self, count: int) -> None:
        """Turn the oldest generations that are held into the files' bytes."""
        (lines, generations), state = zip(*self._held, strict=True), self._state
        held, self._held = self._held, []
        self._unwritten[names.LOG] += b"".join(lines[:count])
        self._unwritten[names.TRACE] += self._tracer.blocks(generations[:count])
        self._unwritten[names.BIRTHS] += lines_leading_to(state.living, generations, count)
        self._spent, self._held = held[:count], held[count:]

    def _append(self, name: str) -> int:
        with writing(self.folder / name), (self.folder / name).open("ab") as file:
            file.write(self._unwritten[name])
            self._unwritten[name].clear()
            file.flush()
            if name != names.TRACE:  # A run can go on without it.
                os.fsync(file.fileno())
            return file.tell()
