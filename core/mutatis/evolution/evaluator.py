"""Scoring genomes, here or on workers."""

import logging
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from mutatis import log
from mutatis.errors import MutatisError, PluginError
from mutatis.evolution.fitness import TaskLike, as_fitness, as_scores, as_task, first_genome
from mutatis.extension.decoder import decode
from mutatis.extension.encoding import Encoding
from mutatis.extension.task import Scores, Task
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.parallel.dispatcher import Dispatcher, ExecutorLike, remember
from mutatis.settings import checked, number


class Evaluator:
    """Scores populations with a fitness function or a task: `tell(*evaluator(genomes, seeds))`.

    workers: from 2 up, plain-Python tasks run on that many processes. With 0 they move to a process
        for each CPU once that pays. By default they stay in this process.
    executor: "threads", "processes", an Executor or a Dask Client, to use whatever the task.
    timeout: the seconds that one genome may take. It needs processes, and starts them.

    If a worker dies or times out, its genomes are tried again alone. One that fails again gets NaN.
    """

    def __init__(
        self,
        task: TaskLike,
        *,
        workers: int | None = None,
        executor: ExecutorLike | None = None,
        timeout: float | None = None,
    ) -> None:
        self.task, self._dispatcher = as_task(task), Dispatcher(workers, executor)
        self._timeout = (
            None if timeout is None else checked("evaluator", "timeout", number(0.001), timeout)
        )
        if executor is None and (timeout or (self.task.plain_python and (workers or 0) > 1)):
            self._dispatcher = Dispatcher(1 if workers is None else workers, "processes")
        self._kind = object()  # Under which its pace is remembered.
        self._backend, self._shared = self._dispatcher.named_backend(), None

    def __call__(self, population: Population, seeds: Array) -> tuple[Array, Population | None]:
        """Each genome's fitness; and the genomes, if the task trained them."""
        return self.scores(population, seeds)[:2]

    def scores(self, population: Population, seeds: Array) -> Scores:
        """All that the task says of each genome."""
        backend, dispatcher, count = self._backend, self._dispatcher, len(population)
        if len(seeds) != count:
            raise MutatisError(f"got {len(seeds)} seeds for {count} genomes. Give one each.")
        if backend is None and self.task.plain_python and dispatcher.may_use_pool():
            backend = dispatcher.pool_if_it_pays(self._kind, count, population.nbytes)
        if backend is not None and count:
            with suppress(_UnsendableError):
                return self._on(backend, population, seeds)
        return dispatcher.here(self._kind, count, lambda: _score(self.task, population, seeds))  # type: ignore[no-any-return]

    def _on(self, backend: Any, population: Population, seeds: Array) -> Scores:
        from mutatis.parallel.chunks import cut, gather
        from mutatis.parallel.serialisation import process_name

        if self._shared is None:
            try:
                self._shared = backend.share(_Job(self.task, self._timeout, process_name()))
            except MutatisError:
                if self._backend is not None:
                    raise
                self._dispatcher = Dispatcher()  # The pool was only our own idea.
                raise _UnsendableError from None

        def run(spans: list[slice]) -> list[slice]:
            outcomes = gather(
                backend, self._shared, spans, lambda s: (population[s], seeds[s], s.start)
            )
            for span, outcome in zip(spans, outcomes, strict=True):
                if outcome and outcome.error:
                    raise outcome.error
                if outcome:
                    done[span.start], seconds[span.start] = outcome.value, outcome.seconds
            return [span for span in spans if span.start not in done]

        done: dict[int, Scores] = {}
        seconds: dict[int, float] = {}
        count = len(population)
        waiting = (
            [slice(i, i + 1) for i in range(count)] if self._timeout else cut(count, backend.size)
        )
        while waiting := run(waiting):
            if not backend.recovers:
                raise MutatisError(
                    "the executor broke while it scored genomes; a fitness function may have "
                    'killed its worker. With executor="processes" or Dask, the run would go on.'
                )
            # Any chunk in flight could be the culprit. The later ones had not started.
            suspects, waiting = waiting[: backend.in_flight], waiting[backend.in_flight :]
            genomes = [genome for span in suspects for genome in range(span.start, span.stop)]
            log.event(logging.WARNING, "worker_lost", genomes_retried_alone=len(genomes))
            for genome in genomes:
                if run([slice(genome, genome + 1)]):
                    log.event(
                        logging.WARNING,
                        "genome_scored_worst",
                        genome=genome,
                        cause="it killed or hung its worker twice",
                    )
                    done[genome] = Scores(np.array([np.nan]))
        remember(self._kind, count, sum(seconds.values()))

        parts = [(start, done[start]) for start in sorted(done)]
        return Scores.join([(population[at : at + len(own.fitness)], own) for at, own in parts])


class _UnsendableError(Exception):
    pass


@attrs.define
class _Job:
    """The task as a worker keeps it, from one chunk to the next."""

    task: Task
    timeout: float | None
    caller: str
    is_warm: bool = False

    def __call__(self, population: Population, seeds: Array, first: int) -> Scores:
        from mutatis.parallel.serialisation import within

        token = first_genome.set(first)
        try:
            if self.timeout is None:
                return _score(self.task, population, seeds)
            if not self.is_warm:  # Loading our kernels is not on the genome's time.
                self.is_warm = True
                with suppress(Exception):
                    encoding = Encoding.of(population.encoding)
                    inputs: Any = encoding.sample_inputs(np.random.default_rng(0))
                    decode(population)(inputs)
            return within(self.timeout, self.caller, _score, self.task, population, seeds)  # type: ignore[no-any-return]
        finally:
            first_genome.reset(token)


def _score(task: Task, population: Population, seeds: Array) -> Scores:
    scored = as_scores(task.evaluate(population, seeds))
    for name in ("timesteps", "details"):
        if (own := getattr(scored, name)) is not None and len(own) != len(population):
            raise PluginError(f"{task.blame} gave {len(own)} {name} for {len(population)} genomes.")
    return Scores(as_fitness(scored.fitness, len(population)), *scored[1:])
