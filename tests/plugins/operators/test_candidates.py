"""Each candidate set equals a brute-force search, and each move has the stated effect."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from tests.oracles import Oracle, frozen_genes
from tests.samples import WIRED, copies, enabled_pairs, grown, untidy

pytestmark = pytest.mark.bounds

OPERATORS = ["add_edge", "split_edge", "remove_edge", "remove_node"]
ALL_OPERATORS = [*OPERATORS, "dissolve_node", "mutate_activation"]


@pytest.fixture(scope="module", params=WIRED)
def parents(request):
    encoding, rng = WIRED[request.param], np.random.default_rng(5)
    return mt.concatenate([untidy(encoding, 120, rng), grown(encoding, 30, rng)])


@pytest.mark.parametrize("operator", ALL_OPERATORS)
def test_candidates_equal_a_brute_force_search(parents, operator):
    moves = mt.candidates(parents, operator)
    for genome, own in zip(parents, moves, strict=True):
        assert sorted(own) == sorted(getattr(Oracle(genome), operator)()), genome.to_dict()
    needs_skips = operator in ("split_edge", "dissolve_node")
    assert moves.counts.any() or (needs_skips and parents.encoding is WIRED["masked-no-skip"])


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("operator", OPERATORS)
def test_candidates_are_right_past_one_word_of_nodes(operator, recurrent, rng):
    encoding = mt.encoding("graph", inputs=3, outputs=2, recurrent=recurrent)
    population = untidy(encoding, 12, rng, most_hidden=170, frozen=0.01)
    sizes, edges = (population.tables[name].sizes for name in ("nodes", "edges"))
    # The sparsest is alone, so that its later blocks are not kept between counting and drawing.
    for index in (sizes.argmax(), np.where(sizes > 128, edges, 10**6).argmin()):
        alone = population[[index]]
        assert sizes[index] > 128
        assert sorted(mt.candidates(alone, operator)[0]) == sorted(
            getattr(Oracle(alone[0]), operator)()
        )


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("operator", ["remove_edge", "remove_node"])
def test_removals_are_right_whether_or_not_outputs_have_spare_paths(operator, recurrent, rng):
    nodes, order, genomes = range(8), [0, 1, 6, 4, 7, 5, 2, 3], []
    for density in np.linspace(0.2, 0.9, 150):
        pairs = [(s, t) for i, s in enumerate(order) for t in order[2 if recurrent else i + 1 :]]
        edges = [
            {"source": s, "target": t, "enabled": rng.random() < density}
            for s, t in pairs
            if s != t and t > 1
        ]
        genomes.append({"nodes": [{"id": node} for node in nodes], "edges": edges})
    parents = mt.encoding("graph", inputs=2, outputs=2, recurrent=recurrent).encode(genomes)
    is_all_removable = []
    for genome, own in zip(parents, mt.candidates(parents, operator), strict=True):
        assert sorted(own) == sorted(getattr(Oracle(genome), operator)()), genome.to_dict()
        is_all_removable.append(
            len(own) == (4 if "node" in operator else len(enabled_pairs(genome)))
        )
    assert 0 < sum(is_all_removable) < len(parents)


def _sparse_graphs(nodes, count, rng):
    """Feed-forward, with exactly this many nodes: some dead, and many with one way in or out."""
    genomes = []
    for _ in range(count):
        path = [0, *(2 + rng.permutation(nodes - 2)).tolist(), 1]
        pairs = {
            (path[i], path[min(i + step, nodes - 1)]) for i in range(nodes - 1) for step in (1, 3)
        }
        edges = [
            {"source": s, "target": t, "enabled": rng.random() < 0.85} for s, t in sorted(pairs)
        ]
        genomes.append({"nodes": [{"id": node} for node in path], "edges": edges})
    return mt.encoding("graph", inputs=1, outputs=1).encode(genomes)


@pytest.mark.parametrize("nodes", [63, 64, 65])
def test_graphs_are_right_on_both_sides_of_one_word_of_nodes(nodes, rng):
    parents = _sparse_graphs(nodes, 4, rng)
    for operator in (*OPERATORS, "dissolve_node"):
        expected = getattr(Oracle(parents[0]), operator)()
        assert sorted(mt.candidates(parents, operator)[0]) == sorted(expected)
    many = copies(parents, 40)
    for operator in ("remove_edge", "remove_node"):
        test_each_move_has_its_effect_and_no_other(many, operator, rng)
    test_a_union_takes_the_edges_that_fit_and_records_the_rest(parents, rng)

    ring = [{"source": node, "target": node + 1} for node in range(2, nodes - 1)]
    genome = {"nodes": [{"id": node} for node in range(nodes)], "edges": ring}
    ring.append({"source": nodes - 1, "target": 2, "enabled": False})
    parents.encoding.encode(genome)
    ring[-1]["enabled"] = True
    with pytest.raises(mt.IllegalGenomeError, match="cycle"):
        parents.encoding.encode(genome)


def _large_graphs(count, rng):
    """Each has a path through 600 hidden nodes in an order of its own, with some edges missing."""
    genomes = []
    for _ in range(count):
        path = [0, *(2 + rng.permutation(600)).tolist(), 1]
        pairs = {(path[i], path[min(i + step, 601)]) for i in range(601) for step in (1, 9)}
        edges = [{"source": s, "target": t} for s, t in sorted(pairs) if rng.random() < 0.7]
        genomes.append({"nodes": [{"id": node} for node in path], "edges": edges})
    return mt.encoding("graph", inputs=1, outputs=1).encode(genomes)


def test_pairs_are_right_past_one_pass_over_the_ancestors(rng):
    population = _large_graphs(1, rng)
    graph = nx.DiGraph(enabled_pairs(population[0]))
    graph.add_nodes_from(range(602))
    expected = [
        [source, target]
        for source in [0, *range(2, 602)]
        for target in sorted(
            set(range(1, 602)) - {source, *nx.ancestors(graph, source), *graph[source]}
        )
    ]
    assert sorted(mt.candidates(population, "add_edge")[0]) == expected


def test_a_union_is_right_past_one_pass_over_the_ancestors(rng):
    parent, mate = (_large_graphs(1, rng) for _ in range(2))
    offspring = mt.Mutator("union_crossover").mutate(parent, rng, mates=mate)
    graph = nx.DiGraph(enabled_pairs(parent[0]))
    graph.add_nodes_from(range(602))
    for source, target in sorted(enabled_pairs(mate[0]), key=lambda pair: pair[::-1]):
        if not nx.has_path(graph, target, source):
            graph.add_edge(source, target)
    assert len(offspring.records[0].steps[0].notes["skipped"]) > 100
    assert enabled_pairs(offspring.children[0]) == set(graph.edges)


@pytest.mark.parametrize("operator", OPERATORS)
def test_each_move_has_its_effect_and_no_other(parents, operator, rng):
    offspring = mt.Mutator(operator).mutate(parents, rng)
    for parent, child, record in zip(parents, offspring.children, offspring.records, strict=True):
        before, after, (step,) = Oracle(parent), Oracle(child), record.steps
        assert frozen_genes(child) == frozen_genes(parent)
        expected = enabled_pairs(parent)
        if step.operator is None:
            assert not getattr(before, operator)()
            assert step.reason.startswith("no legal move")
            assert (after.nodes, after.edges) == (before.nodes, before.edges)
        elif operator == "add_edge":
            expected |= {tuple(step.move)}
            assert after.edges[tuple(step.move)].born == child.generation
            assert step.changed == 1
        elif operator == "split_edge":
            source, target = step.move
            (new,) = (after.hidden - after.spare) - (before.hidden - before.spare)
            expected = expected - {(source, target)} | {(source, new), (new, target)}
            assert (after.edges[source, new].weight, after.nodes[new].bias) == (1, 0)
            assert after.edges[new, target].weight == before.edges[source, target].weight
            assert after.nodes[new].born == child.generation
            assert not before.spare or new == before.fitting_spares(source, target)[0]
            assert step.changed == 4
        else:
            lost = (
                {"edges": [tuple(step.move)]}
                if operator == "remove_edge"
                else {"nodes": [step.move]}
            )
            remaining, swept = before.without(**lost)
            expected = set(remaining.edges)
            assert set(step.notes.get("swept", [])) == swept
            assert parents.encoding.fixed_slots or after.nodes.keys() == set(remaining.nodes)
        assert enabled_pairs(child) == expected
        kept = expected & enabled_pairs(parent)
        assert all(after.edges[pair] == before.edges[pair] for pair in kept)


@pytest.mark.parametrize("name", ["graph", "masked"])
@pytest.mark.parametrize("operator", ALL_OPERATORS)
def test_draws_are_uniform_over_the_candidates(name, operator, rng):
    population = grown(WIRED[name], 40, rng)
    parent = population[[mt.candidates(population, operator).counts.argmax()]]
    moves = [str(move) for move in mt.candidates(parent, operator)[0]]
    records = mt.Mutator(operator).mutate(copies(parent, 3000), rng).records
    drawn = Counter(str(record.steps[0].move) for record in records)
    assert len(moves) > 2
    assert drawn.keys() == set(moves)
    assert stats.chisquare(list(drawn.values())).pvalue > 1e-3


@pytest.mark.parametrize(
    ("settings", "distribution"),
    [({}, stats.norm(0, 0.05)), ({"distribution": "uniform"}, stats.uniform(-0.1, 0.2))],
)
def test_new_edges_have_small_weights(settings, distribution, rng):
    parents = mt.encoding("graph", inputs=2, outputs=2, wiring="none").create(20_000, rng)
    children = mt.Mutator(mt.operator("add_edge", **settings)).mutate(parents, rng).children
    edges = children.tables["edges"]
    assert stats.kstest(edges["weight"], distribution.cdf).pvalue > 1e-3
    assert stats.pearsonr(edges["weight"], edges["source"] + 2 * edges["target"]).pvalue > 1e-3


def test_dissolving_joins_each_predecessor_to_each_successor(parents, rng):
    offspring = mt.Mutator("dissolve_node").mutate(parents, rng)
    for parent, child, record in zip(parents, offspring.children, offspring.records, strict=True):
        if (node := record.steps[0].move) is not None:
            kept = {pair for pair in enabled_pairs(parent) if node not in pair}
            assert enabled_pairs(child) == kept | set(Oracle(parent).bypass(node))
            assert frozen_genes(child) == frozen_genes(parent)


def test_a_change_of_activation_changes_exactly_one_node(parents, rng):
    offspring = mt.Mutator("mutate_activation").mutate(parents, rng)
    for parent, child, record in zip(parents, offspring.children, offspring.records, strict=True):
        expected = parent.to_dict() | {"generation": child.generation}
        for node in expected["nodes"]:
            if record.steps[0].move and node["id"] == record.steps[0].move[0]:
                assert node["activation"] != record.steps[0].move[1]
                node["activation"] = record.steps[0].move[1]
        assert child.to_dict() == expected


def test_a_union_takes_the_edges_that_fit_and_records_the_rest(parents, rng):
    mates = parents[rng.permutation(len(parents))]
    offspring = mt.Mutator("union_crossover").mutate(parents, rng, mates=mates)
    for parent, mate, child, record in zip(
        parents, mates, offspring.children, offspring.records, strict=True
    ):
        ours, theirs, after = Oracle(parent), Oracle(mate), Oracle(child)
        edges, skipped = ours.union(theirs)
        assert enabled_pairs(child) == edges
        assert record.steps[0].notes.get("skipped", []) == skipped
        assert frozen_genes(child) == frozen_genes(parent)
        for pair in edges - set(ours.graph.edges):
            assert after.edges[pair]._asdict() == theirs.edges[pair]._asdict() | {"frozen": False}
        for node in (after.hidden - after.spare) - (ours.hidden - ours.spare):
            assert after.nodes[node]._asdict() == theirs.nodes[node]._asdict() | {"frozen": False}


def test_aligned_crossover_takes_each_shared_gene_whole_from_either_parent(parents, rng):
    mates = parents[rng.permutation(len(parents))]
    children = mt.Mutator("aligned_crossover").mutate(parents, rng, mates=mates).children
    from_mate = []
    for ours, theirs, after in zip(
        *(map(Oracle, each) for each in (parents, mates, children)), strict=True
    ):
        assert after.edges.keys() == ours.edges.keys()
        assert after.nodes.keys() == ours.nodes.keys()
        for pair, edge in ours.edges.items():
            other = theirs.edges.get(pair, edge)._asdict()
            taken = edge._asdict() | {
                name: other[name] for name in ("weight", "kernel") if name in other
            }
            if taken != edge._asdict() and edge.enabled and other["enabled"] and not edge.frozen:
                from_mate.append(after.edges[pair]._asdict() == taken)
                assert from_mate[-1] or after.edges[pair] == edge
            else:
                assert after.edges[pair] == edge
    assert stats.binomtest(sum(from_mate), len(from_mate)).pvalue > 1e-4
