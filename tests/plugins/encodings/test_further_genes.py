"""Genes beyond weights and biases, on the built-in encodings and on other people's."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mutatis as mt
from mutatis.extension import Column, Edits, Encoding, Operator, Schema, activation, discovery
from mutatis_plugins.encodings.graph import Graph
from tests.samples import copies, graph

CROSSOVERS = ["aligned_crossover", "union_crossover"]


def crossed(name, first, second, rng, count=200):
    return mt.Mutator(name).mutate(copies(first, count), rng, mates=copies(second, count)).children


def graph_with(table, **columns):
    """A subclass of the graph encoding, with further columns in one table."""

    @attrs.frozen(kw_only=True)
    class Extended(Graph):
        def define_tables(self):
            tables = dict(super().define_tables())
            own = {**tables[table].columns, **columns}
            return tables | {table: attrs.evolve(tables[table], columns=own)}

    return Extended


def vectors_of(column):
    """An encoding of five genes of this column."""

    @attrs.frozen(kw_only=True)
    class Vectors(Encoding):
        decoder = "none"

        def define_tables(self):
            return {"genes": Schema("gene", {"value": column})}

        def founders(self, count, rng):
            return self.read([{"genes": [column.default] * 5}] * count).tables

        def violations(self, population, genomes):
            return ()

    return Vectors()


# An encoding's own rules for values.


@attrs.frozen(kw_only=True)
class Dropout(graph_with("nodes", dropout=Column(np.float32, 0.01, tunable="dropout"))):
    def violations(self, population, genomes):
        yield from super().violations(population, genomes)
        for genome in genomes.tolist():
            if not 0 <= sum(node.dropout for node in population[genome].nodes[1:]) < 1:
                yield mt.Violation(genome, "nodes", "dropout", "it must be in [0, 1)")


@mt.extension.parameter_operator
def shift(values, rng):
    return values + rng.normal(size=len(values))


@pytest.mark.parametrize(
    "step",
    [mt.operator("gaussian", rate=1), mt.operator("polynomial", rate=1), shift],
    ids=["gaussian", "polynomial", "function"],
)
def test_a_step_that_breaks_a_rule_for_values_leaves_the_genome_as_it_was(step, rng):
    parents = Dropout(inputs=1, outputs=1).create(100, rng)
    mutator = mt.Mutator(step)
    offspring = mutator.mutate(parents, rng)
    assert mt.check(offspring.children) == []
    rejected = ["rejected" in record.steps[0].notes for record in offspring.records]
    assert 10 < sum(rejected) < 90
    for parent, child, record, is_rejected in zip(
        parents, offspring.children, offspring.records, rejected, strict=True
    ):
        assert ((parent.nodes, parent.edges) == (child.nodes, child.edges)) == is_rejected
        assert (record.changed == 0) == is_rejected
    record = offspring.records[rejected.index(True)]
    assert record.steps[0].notes["rejected"] == ["nodes: it must be in [0, 1) [dropout]"]
    assert mutator.replay(record, parents)[0] == offspring.children[rejected.index(True)]


@pytest.mark.parametrize("name", CROSSOVERS)
def test_a_crossover_of_legal_parents_keeps_a_rule_for_values(name, rng):
    encoding = Dropout(inputs=1, outputs=2)
    first, second = (encoding.encode({"nodes": [{"id": n, "dropout": 0.9}]}) for n in (1, 2))
    assert mt.check(crossed(name, first, second, rng)) == []


@pytest.mark.parametrize("preset", ["basic", "cnn-neat"])
def test_the_champion_of_an_encoding_with_a_rule_for_values_loads(preset, tmp_path):
    encoding = Dropout(inputs=1, outputs=1)
    fitness = lambda network, rng: float(network(np.ones(1))[0])  # noqa: E731
    result = mt.evolve(fitness, encoding, mt.preset(preset), seed=1, generations=5, population=20)
    mt.save(result.champion, tmp_path / "champion.json")
    assert mt.load(tmp_path / "champion.json") == result.champion


# Whole numbers, flags and labels in plain columns.

PLAIN = {
    "whole": (Column(np.int32, 0), 0, 3),
    "flag": (Column(bool, False), False, True),
    "label": (Column(np.uint8, 0, labels=("Low", "High")), "Low", "High"),
    "real": (Column(np.float64, 0.0), 0.0, 1.0),
}


@pytest.mark.parametrize("kind", PLAIN)
def test_crossover_distance_and_diversity_see_genes_that_are_not_tunable(kind, rng):
    column, *ends = PLAIN[kind]
    encoding = vectors_of(column)
    first, second = (encoding.encode({"genes": [end] * 5}) for end in ends)
    children = crossed("aligned_crossover", first, second, rng, 600)
    assert len({tuple(child.genes) for child in children}) == 32
    assert mt.distance(first, second, weight=1) == 1
    assert mt.Statistics.of(children, np.zeros(600)).diversity > 0.45
    assert mt.Statistics.of(copies(second, 9), np.zeros(9)).diversity == 0


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (Column(np.int32, 0, tunable="n"), set(range(-5, 6))),
        (Column(np.uint8, 0, tunable="n"), set(range(6))),
        (Column(bool, False, tunable="n"), {False, True}),
        (Column(np.uint8, 0, tunable="n", labels=("a", "b", "c")), {"a", "b", "c"}),
    ],
)
def test_a_tunable_column_of_any_type_mutates_among_its_own_values(column, values, rng):
    plan = mt.Mutator(mt.repeat(mt.operator("gaussian", rate=0.5, reset_share=0), 30))
    children = plan.mutate(vectors_of(column).create(100, rng), rng).children
    assert {gene for child in children for gene in child.genes} == values


def test_an_operator_for_real_numbers_says_why_it_does_not_fit_whole_ones():
    assert "only real genes" in shift().misfit(vectors_of(Column(np.int32, 0, tunable="n")))


@pytest.mark.parametrize(("column", "value"), [("activation", 200), ("gain", np.nan)])
def test_an_operator_cannot_put_a_meaningless_value_into_a_gene(column, value, rng):
    class Careless(Operator):
        def candidates(self, batch):
            return mt.extension.Candidates.one_where(np.ones(len(batch.genomes), bool))

        def apply(self, batch, moves):
            old = batch.population.tables["nodes"][column]
            return Edits().replace("nodes", column, np.full_like(old, value))

    with pytest.raises(mt.PluginError, match=f"nodes.{column} the value"):
        mt.Mutator(Careless).mutate(graph((0, 1)), rng)


# Crossover.


@pytest.mark.parametrize("name", CROSSOVERS)
@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize(
    ("gene", "other"), [("activation", "relu"), ("gain", 2.0), ("aggregation", "max")]
)
def test_either_parents_activation_gain_or_aggregation_can_pass(name, biases, gene, other, rng):
    first = graph((0, 1), biases=biases)
    second = graph((0, 1), nodes=[{"id": 1, gene: other}], biases=biases)
    children = crossed(name, first, second, rng)
    assert 70 < sum(getattr(child.nodes[1], gene) == other for child in children) < 130


@pytest.mark.parametrize("name", CROSSOVERS)
@pytest.mark.parametrize(
    "encoding",
    [
        Graph(inputs=2, outputs=1, edge_genes={"sigma": mt.Real(0, 9)}),
        Graph(inputs=2, outputs=1, edge_genes={"sigma": mt.Real(0, 9, mutable=False)}),
        graph_with("edges", sigma=Column(np.float32, 0.1))(inputs=2, outputs=1),
    ],
)
def test_a_weight_and_its_own_step_size_travel_together(name, encoding, rng):
    first, second = (
        encoding.encode(
            {"edges": [{"source": s, "target": 2, "weight": v, "sigma": v} for s in (0, 1)]}
        )
        for v in (1, 2)
    )
    found = {tuple((e.weight, e.sigma) for e in c.edges) for c in crossed(name, first, second, rng)}
    assert found == {((a, a), (b, b)) for a in (1, 2) for b in (1, 2)}


def test_a_node_with_very_many_genes_still_comes_whole_from_one_parent(rng):
    genes = {f"gene{number}": mt.Real(0, 1) for number in range(38)}
    first, second = (
        graph((0, 1), nodes=[{"id": 1} | dict.fromkeys(genes, end)], node_genes=genes)
        for end in (0, 1)
    )
    children = crossed("aligned_crossover", first, second, rng)
    assert {child.nodes[1] for child in children} == {first[0].nodes[1], second[0].nodes[1]}


def test_a_column_that_is_not_inherited_stays_the_first_parents(rng):
    encoding = vectors_of(Column(np.int32, 0, inherited=False))
    first, second = (encoding.encode({"genes": [end] * 5}) for end in (0, 1))
    assert not crossed("aligned_crossover", first, second, rng).tables["genes"]["value"].any()


# Nodes and edges.


@pytest.mark.parametrize("shape", [{"inputs": 1, "outputs": 1}, {"layers": [1, 1, 1]}])
def test_a_split_passes_an_edges_genes_on_with_its_weight_and_starts_the_rest_anew(shape, rng):
    genes = {"eta": mt.Real(0, 9, default=1)}
    name = "masked" if "layers" in shape else "graph"
    encoding = mt.encoding(name, node_genes=genes, edge_genes=genes, **shape)
    spare = [{"id": 2, "eta": 5}] if "layers" in shape else []
    parent = encoding.encode({"nodes": spare, "edges": [{"source": 0, "target": 1, "eta": 7}]})
    child = mt.Mutator("split_edge").mutate(parent, rng).children[0]
    assert {(edge.source == 0, edge.eta) for edge in child.edges if edge.enabled} == {
        (True, 1),
        (False, 7),
    }
    assert child.nodes[2].eta == 1


@activation
def softsign(x, xp):
    return x / (1 + xp.abs(x))


def test_activation_aggregation_and_gain_evolve_when_they_have_a_domain(rng):
    genes = {
        "activation": mt.Choice(["relu", "softsign"]),
        "aggregation": mt.Choice(["sum", "max"]),
        "gain": mt.Real(0.5, 2, default=1),
    }
    encoding = Graph(inputs=1, outputs=1, activations=[softsign], node_genes=genes, biases=False)
    founders = encoding.create(200, rng)
    assert {(g.nodes[1].activation, g.nodes[1].gain) for g in founders} == {("tanh", 1)}
    children = mt.Mutator(mt.operator("gaussian", rate=0.5)).mutate(founders, rng).children
    assert {child.nodes[1].activation for child in children} == {"tanh", "relu", "softsign"}
    assert len({child.nodes[1].gain for child in children}) > 50
    assert {child.nodes[1].bias for child in children} == {0}
    assert len({child.nodes[0] for child in children}) == 1
    assert np.isfinite(mt.decode(children)(np.ones((1, 1)))).all()


def test_the_record_names_an_activation_of_ones_own(rng):
    parent = graph((0, 1), activation_pool=[softsign])
    offspring = mt.Mutator("mutate_activation").mutate(parent, rng)
    assert offspring.records[0].steps[0].move == [1, "softsign"]
    assert mt.candidates(parent, "mutate_activation")[0] == [[1, "softsign"]]


def test_mutate_activation_keeps_to_the_options_of_a_domain():
    parent = graph((0, 1), node_genes={"activation": mt.Choice(["Sin", "tanh"])})
    assert mt.candidates(parent, "mutate_activation")[0] == [[1, "sin"]]


def test_a_gene_that_is_not_mutable_is_never_mutated(rng):
    encoding = Graph(inputs=1, outputs=1, edge_genes={"kind": mt.Integer(0, 99, mutable=False)})
    parents = encoding.create(50, rng)
    children = mt.Mutator(mt.operator("reset", rate=1)).mutate(parents, rng).children
    assert (children.tables["edges"]["kind"] == parents.tables["edges"]["kind"]).all()


# Every operator, in any order, on any genes.

_ENDS = st.lists(st.integers(-(2**40), 2**40) | st.integers(-3, 3), min_size=2, max_size=2)
_OPTIONS = {"mutable": st.booleans(), "group": st.sampled_from(["", "apart"])}
DOMAINS = st.one_of(
    _ENDS.map(sorted).flatmap(lambda e: st.builds(mt.Integer, *map(st.just, e), **_OPTIONS)),
    st.builds(mt.Real, st.floats(-9, 0.1), st.floats(0.11, 1e9), **_OPTIONS),
    st.builds(mt.Real, st.floats(1e-9, 0.1), st.floats(0.11, 1e9), st.just(True), **_OPTIONS),
    st.builds(mt.Choice, st.sampled_from([["a"], [True, False], [3, 1, 2.5, "x"]]), **_OPTIONS),
)
GENES = st.dictionaries(st.sampled_from("abc"), DOMAINS, min_size=1, max_size=2)
SHAPES = {
    "graph": {"inputs": 2, "outputs": 2},
    "masked": {"layers": [2, 3, 2, 1]},
    "conv": {"image": [5, 4], "classes": 2},
}


def is_in(domain, value):
    if isinstance(domain, mt.Choice):
        return value in domain.options
    return domain.low <= value <= domain.high and isinstance(value, type(domain.low))


@pytest.mark.bounds
@pytest.mark.parametrize("name", [*SHAPES, "flat"])
@settings(max_examples=6)
@given(node_genes=GENES, edge_genes=GENES, seed=st.integers(0, 2**32))
def test_every_gene_stays_in_its_domain_through_a_chain_of_all_operators(
    name, node_genes, edge_genes, seed
):
    genes, rng = {"nodes": node_genes, "edges": edge_genes}, np.random.default_rng(seed)
    if name == "flat":
        genes = {"genes": node_genes | edge_genes | {"z": mt.Real(0, 1)}}
        encoding = mt.encoding(name, **genes)
    else:
        encoding = mt.encoding(name, node_genes=node_genes, edge_genes=edge_genes, **SHAPES[name])
    operators = [mt.operator(plugin.name) for plugin in discovery.built_in("operator")]
    operators += [mt.operator("gaussian", rate=1, sigma_base=9), *[mt.operator("split_edge")] * 3]
    operators = [each for each in operators if not each.misfit(encoding)]
    population = encoding.create(6, rng)
    for place in rng.permutation(2 * len(operators)) // 2:
        mutator, mates = mt.Mutator(operators[place]), population[rng.permutation(6)]
        offspring = mutator.mutate(population, rng, mates=mates)
        assert mutator.replay(offspring.records[3], population, mates)[0] == offspring.children[3]
        population = offspring.children
        for table, domains in genes.items():
            for row in (row for genome in population for row in getattr(genome, table)):
                assert all(is_in(d, getattr(row, gene, row)) for gene, d in domains.items())
    assert mt.check(population) == []


def test_a_subclasses_plain_column_must_be_finite():
    encoding = graph_with("nodes", note=Column(np.float32, default=0.0))(inputs=1, outputs=1)
    with pytest.raises(mt.IllegalGenomeError, match="its note must be finite"):
        encoding.encode({"nodes": [{"id": 1, "note": np.nan}], "edges": []})
