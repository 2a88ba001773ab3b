"""Users' annotations may name what only a type checker imports, and may be aliases."""

from typing import TYPE_CHECKING

import attrs
import numpy as np
import pytest
from numpy.typing import NDArray

import mutatis as mt
from mutatis.extension import (
    CompiledOperator,
    Observer,
    PlainOperator,
    activation,
    hookimpl,
    parameter_operator,
)
from mutatis.kernels import write
from mutatis.settings import build

if TYPE_CHECKING:
    from numpy.random import Generator

    from mutatis.extension import Batch, Math, Network, Value
    from mutatis.kernels import Array, Workspace
    from mutatis_plugins import GraphDraft, GraphGenome

GRAPH = mt.encoding("graph", inputs=2, outputs=1)

type Share = float


def weights(population):
    return population.tables["edges"]["weight"].tolist()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_fitness_function_is_called_as_it_would_be_without_them(workers):
    def annotated(network: Network, rng: Generator) -> float:
        return network(rng.normal(size=2))[0]

    one, other = (
        mt.evolve(each, GRAPH, "gaussian", seed=1, generations=2, evaluation={"workers": workers})
        for each in (annotated, lambda network, rng: network(rng.normal(size=2))[0])
    )
    assert one.digest == other.digest


def test_an_activation_computes():
    @activation
    def annotated_softsign(x: Value, xp: Math) -> Value:
        return x / (1 + xp.abs(x))

    encoding = mt.encoding("graph", inputs=1, outputs=1, output_activation=annotated_softsign)
    genome = encoding.encode({"edges": [{"source": 0, "target": 1, "weight": 1}]})
    assert mt.decode(genome)[0]([3.0]).tolist() == [0.75]


@pytest.mark.parametrize("workers", [1, 2])
def test_every_kind_of_operator_mutates(workers, rng):
    @parameter_operator
    def fill(values: Array, rng: Generator, level: Share = 0.25) -> Array:
        return np.full_like(values, level)

    class Plain(PlainOperator):
        def moves(self, genome: GraphGenome):
            return genome.mutable_edges[:1]

        def edit(self, draft: GraphDraft, move, rng: Generator) -> None:
            draft.set_weight(*move, 1.0)

    class Compiled(CompiledOperator):
        def constants(self, binding):
            return binding.column("edges", "weight")

        @staticmethod
        def count_moves(genome: Workspace, constants) -> int:
            return 1

        @staticmethod
        def make_move(genome: Workspace, constants, move, key) -> None:
            write(genome, constants, 1, 2.0)

    parent = GRAPH.create(1, rng)
    assert weights(mt.Mutator(fill).mutate(parent, rng).children) == [0.25, 0.25]
    offspring = mt.Mutator(fill, Plain, Compiled).mutate(parent[[0] * 4], rng, workers=workers)
    assert weights(offspring.children) == [1, 2] * 4
    with pytest.raises(mt.MutatisError, match="level must be a finite number"):
        build(fill, "fill", {"level": "high"})


def test_a_hook_is_called(rng):
    sizes = []

    class Counter(Observer):
        @hookimpl(wrapper=True)
        def mutatis_apply(self, batch: Batch):
            sizes.append(len(batch.genomes))
            return (yield)

    mt.Mutator("gaussian", observers=[Counter()]).mutate(GRAPH.create(3, rng), rng)
    assert sizes == [3]


@pytest.mark.parametrize("annotation", [np.ndarray, NDArray[np.float64], mt.kernels.Array])
def test_a_setting_that_is_an_array_under_any_name_takes_a_list(annotation):
    holder = attrs.make_class("Holder", {"centre": attrs.field(type=annotation)})
    assert build(holder, "holder", {"centre": [1, 2]}).centre.shape == (2,)
