"""The properties that a part of the loop must have. Each is tried in a short run."""

import tempfile
from pathlib import Path

import attrs
import numpy as np

from mutatis.evolution.loop import Evolution
from mutatis.evolution.packing import pack_strategy
from mutatis.evolution.settings import KEY_OF_KIND
from mutatis.extension.strategy import Strategy
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.testing.cases import Case, expect

_GENERATIONS = 6


def _loop(case: Case, **settings: object) -> Evolution:
    """The default plan, with the strategy in its place."""
    own: dict[str, object] = {KEY_OF_KIND[case.component.kind]: case.component, "noisy": False}
    return Evolution(case.family, seed=case.seed, **own | settings)  # type: ignore[arg-type]


def _fitness(genomes: Population) -> Array:
    """A smooth function of the values, whatever the encoding."""
    fitness = np.zeros(len(genomes))
    for name, table in genomes.tables.items():
        for column in genomes.encoding.schema[name].tunables:
            fitness -= np.bincount(table.owners(), (table[column] - 0.3) ** 2, len(genomes))
    return fitness


def _advance(evolution: Evolution, generations: int, unit: float = 1.0) -> str:
    digests = [evolution.tell(unit * _fitness(evolution.ask())).digest for _ in range(generations)]
    return digests[-1]


def _contents(strategy: Strategy) -> str:
    arrays: dict[str, Array] = {}
    return repr((pack_strategy(strategy, "", arrays), [a.tobytes() for a in arrays.values()]))


def repeatability(case: Case) -> None:
    """The same seed gives the same run."""
    expect(
        _advance(_loop(case), _GENERATIONS) == _advance(_loop(case), _GENERATIONS),
        "two runs with one seed differ. Draw only from the generator that the loop passes.",
    )


def immutability(case: Case) -> None:
    """It leaves itself as it is, and gives a new strategy for the next generation."""
    evolution = _loop(case)
    for _ in range(_GENERATIONS):
        strategy = evolution.state.strategies[KEY_OF_KIND[case.component.kind]]
        before = _contents(strategy)
        _advance(evolution, 1)
        expect(
            _contents(strategy) == before, "it changed in place. Return attrs.evolve(self, ...)."
        )


def resumption(case: Case) -> None:
    """A run that is saved and restored goes on as the unbroken one does."""
    first = _loop(case)
    _advance(first, _GENERATIONS // 2)
    second = _loop(case._replace(component=attrs.evolve(case.component)))
    with tempfile.TemporaryDirectory() as folder:
        first.save(Path(folder, "state.npz"))
        second.restore(Path(folder, "state.npz"))
    expect(
        _advance(first, _GENERATIONS // 2) == _advance(second, _GENERATIONS // 2),
        "a restored run goes another way. Keep all that it learns in its fields.",
    )


def independence_from_the_unit(case: Case) -> None:
    """Multiplying the fitness by a power of two changes nothing."""
    expect(
        _advance(_loop(case), _GENERATIONS) == _advance(_loop(case), _GENERATIONS, 2.0**-20),
        "a fitness in another unit gives another run. Use ranks, or ratios of differences.",
    )


def ties_and_failures(case: Case) -> None:
    """It goes on when all scores are equal, and when some or all are not finite."""
    evolution, rng = _loop(case), case.rng()
    for failing in (0, 0.5, 1, 1, 0.9, 0):
        with np.errstate(invalid="raise", divide="raise"):
            evolution.tell(np.where(rng.random(len(evolution.ask())) < failing, np.nan, 1.0))


CHECKS = (
    repeatability,
    immutability,
    resumption,
    independence_from_the_unit,
    ties_and_failures,
)
