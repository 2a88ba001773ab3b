"""Growth and pruning that keep the function."""

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import genome_sizes
from tests.samples import WIRED, enabled_pairs, untidy

NETWORKS = [name for name in WIRED if not name.startswith("conv")]


def outputs(population):
    rows = np.random.default_rng(0).normal(size=(6, population.encoding.inputs))
    return mt.decode(population)(rows)


@pytest.mark.parametrize("operator", ["silent_node", "silent_edge"])
@pytest.mark.parametrize("name", NETWORKS)
def test_silent_growth_keeps_the_function(name, operator, rng):
    parents = untidy(WIRED[name], 200, rng, aggregations=("sum",) * 20 + ("product", "max", "mean"))
    children = mt.Mutator(mt.repeat(operator, 2)).mutate(parents, rng).children
    np.testing.assert_allclose(outputs(children), outputs(parents), atol=1e-6)
    can_grow = (name, operator) != ("masked-no-skip", "silent_node")
    assert (genome_sizes(children) > genome_sizes(parents)).any() == can_grow


@pytest.mark.parametrize("name", NETWORKS)
def test_pruning_silent_edges_keeps_the_function(name, rng):
    parents = untidy(WIRED[name], 200, rng, aggregations=("sum",) * 6 + ("product",))
    edges = parents.tables["edges"]
    weights = edges["weight"] * (rng.random(len(edges)) < 0.6)
    parents = parents.replace({"edges": edges.replace({"weight": weights})})
    children = mt.Mutator("prune_silent").mutate(parents, rng).children
    np.testing.assert_allclose(outputs(children), outputs(parents), atol=1e-6)
    assert (genome_sizes(children) < genome_sizes(parents)).any()


@pytest.mark.parametrize("name", ["graph", "masked", "self-loops"])
def test_pruning_undoes_silent_growth(name, rng):
    parent = WIRED[name].create(1, rng)
    grown = mt.Mutator(mt.operator("silent_node", count=2)).mutate(parent, rng).children
    assert genome_sizes(grown) > genome_sizes(parent)
    pruned = mt.Mutator("prune_silent").mutate(grown, rng).children
    assert enabled_pairs(pruned[0]) == enabled_pairs(parent[0])


def test_a_silent_node_reads_the_inputs_with_the_stated_spread(rng):
    parents = mt.encoding("graph", inputs=9, outputs=2, bounds="none").create(300, rng)
    offspring = mt.Mutator(mt.operator("silent_node", fan_in=4, sigma=3)).mutate(parents, rng)
    inward = [e for child in offspring.children for e in child.edges if e.target >= 11]
    assert len(inward) == 4 * 300
    assert np.std([edge.weight for edge in inward]) == pytest.approx(1.5, rel=0.08)
    assert np.bincount([edge.source for edge in inward]).min() > 100
    assert offspring.records[0].steps[0].notes["added"] == list(offspring.children[0].hidden)


@pytest.mark.parametrize(("room", "nodes", "edges"), [(1, 0, 0), (2, 1, 2), (7, 1, 4), (9, 2, 8)])
def test_silent_nodes_fit_the_room_that_a_cap_leaves(room, nodes, edges, rng):
    parent = mt.encoding("graph", inputs=3, outputs=1, max_edges=3 + room).create(1, rng)
    child = mt.Mutator("silent_node").mutate(parent, rng, context={"nodes": 3}).children
    assert (len(child[0].hidden), genome_sizes(child).item() - 3) == (nodes, edges)


def test_silent_growth_is_refused_where_no_weight_can_be_zero(rng):
    encoding = attrs.evolve(WIRED["graph"], bounds=(0.5, 1))
    for operator in ("silent_node", "silent_edge"):
        with pytest.raises(mt.MutatisError, match="weight of 0"):
            mt.Mutator(operator).mutate(encoding.create(1, rng), rng)
    assert mt.evolve(lambda network: network([1, 1])[0], encoding, generations=30).champion
