"""Cartesian genetic programming (Miller and Thomson, 2000): circuits as rows of whole numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import mutatis as mt
from mutatis.extension import Decoder, DecodingTask, Encoding, Schema, Table, networks_misfit
from mutatis.extension.settings import setting, several, whole

GATES = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor, "equal": np.equal}


@attrs.frozen(kw_only=True)
class Cartesian(Encoding):
    """A row of gates. Each reads two earlier signals, which it names by how far back they lie.

    ports: the numbers of inputs and outputs.
    gates: the length of the row. A gate that no output depends on is free to drift.
    """

    api_version = 1
    decoder = f"{__name__}:Circuit"

    ports: tuple[int, ...] = setting(several(whole(1), least=2))
    gates: int = setting(whole(1), 20)

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        return cls(ports=(2, 1), gates=3), cls(ports=(1, 2))

    def define_tables(self) -> Mapping[str, Schema]:
        back = mt.Integer(1, self.gates)
        gate = Schema("gate", {"kind": mt.Choice(list(GATES)), "left": back, "right": back})
        return {"gates": gate, "outputs": Schema("output", {"back": back})}

    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        sizes = {"gates": self.gates, "outputs": self.ports[1]}
        return {name: self.new_table(name, np.full(count, sizes[name]), rng) for name in sizes}

    def violations(self, population: mt.Population, genomes: Any) -> Iterator[mt.Violation]:
        for name, size in (("gates", self.gates), ("outputs", self.ports[1])):
            for genome in np.flatnonzero(population.tables[name].sizes != size).tolist():
                yield mt.Violation(genome, name, "length", f"there must be {size}")


def _run(genome: Any, inputs: ArrayLike) -> NDArray[np.bool_]:
    signals = list(np.asarray(inputs).T > 0.5)
    for kind, left, right in genome.gates:  # A link that reaches past the start wraps round.
        signals.append(GATES[kind](signals[-left % len(signals)], signals[-right % len(signals)]))
    return np.array([signals[-back] for back in genome.outputs]).T


class Circuit(Decoder):
    """A function for each genome, from one row of bits or many to the outputs' bits."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        return None if isinstance(encoding, Cartesian) else "it reads cartesian genomes only"

    def decode(self, population: mt.Population) -> list[Callable[[ArrayLike], NDArray[np.bool_]]]:
        return [partial(_run, genome) for genome in population]


_BITS = np.array(list(product((0, 1), repeat=3)))
_SUMS = np.column_stack(np.divmod(_BITS.sum(axis=1), 2))


class Adder(DecodingTask):
    """Add three bits, to a carry and a sum. Fitness is the share of right bits."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (3, 2), self.decoder)

    def evaluate(self, population: mt.Population, seeds: Any) -> NDArray[np.float64]:
        return np.array([((run(_BITS) > 0.5) == _SUMS).mean() for run in self.decode(population)])

    def goal(self) -> Mapping[str, Any]:
        return {"target": 1.0}

    def experiment(self) -> Mapping[str, Any]:
        return {
            "encoding": {"name": f"{__name__}:Cartesian", "ports": [3, 2]},
            "steps": [{"operator": "reset", "rate": 0.08, "at_least_one": True}],
            "evolution": {"population": 10, "evaluations": 100_000},
        }
