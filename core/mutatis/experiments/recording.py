"""A run folder for a loop that its user drives with `ask` and `tell`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

import attrs

from mutatis.errors import MutatisError
from mutatis.evolution.loop import Evolution
from mutatis.evolution.statistics import Statistics
from mutatis.experiments.experiment import Experiment
from mutatis.experiments.folder import RUN, Run
from mutatis.experiments.history import History
from mutatis.experiments.lifecycle import begin, reopen
from mutatis.experiments.recorder import Recorder
from mutatis.experiments.running import Folder, conclude, history_so_far
from mutatis.extension.task import Task
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array


@attrs.frozen
class _Caller(Task):
    """Stands for the fitness, which only the caller knows."""

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        return {"name": "<object ask and tell>"}

    def evaluate(self, population: Population, seeds: Array) -> NoReturn:
        raise MutatisError("this run is scored by its caller, through ask and tell.")


@contextmanager
def recording(evolution: Evolution, folder: Folder) -> Iterator[History]:
    """Keep a run folder of what is told within the `with` block, which is given the history.

    If the folder holds this run already, the evolution goes on from its last checkpoint. So the
    same script starts a run and resumes it.
    """
    if evolution.generation:
        raise MutatisError(
            "recording needs an evolution that has not been told anything yet, but this one is at "
            f"generation {evolution.generation:,}. Make it again, and record it from its start."
        )
    folder, experiment = Path(folder), Experiment(_Caller(), evolution, Path.cwd())
    with ExitStack() as stack:
        recorder: Recorder | None
        if not (folder / RUN).exists():
            recorder = stack.enter_context(begin(experiment, folder))
        elif ((run := Run(folder)).task, run.seed) == (
            _Caller().describe()["name"],
            evolution.seed,
        ):
            recorder = stack.enter_context(reopen(folder, {}, experiment))[1]
        else:
            raise MutatisError(
                f"{folder} holds another run, of {run.task} with seed {run.seed}. Choose a new "
                "folder; or, to go on with a run of ask and tell, give its seed."
            )
        if recorder is None:
            yield Run(folder).history
            return
        history = history_so_far(evolution, recorder)

        def add(statistics: Statistics) -> None:
            history.add(line := statistics.to_dict())
            recorder.add(line)

        evolution.listeners.append(add)
        try:
            yield history
        finally:
            evolution.listeners.remove(add)
            recorder.save()
        if evolution.generation:
            conclude(experiment, history, recorder)
