"""What a plain operator can read and ask: its mate, strength and context, and the graph's paths."""

import itertools
import pickle
import tracemalloc

import attrs
import networkx as nx
import numpy as np
import pytest
from hypothesis import Phase, find, settings

import mutatis as mt
from mutatis.extension import (
    Candidates,
    Column,
    Decoder,
    Edits,
    Encoding,
    Operator,
    PlainOperator,
    Schema,
)
from mutatis.testing import audit, checks, populations
from mutatis_plugins.encodings.graph import Graph
from tests.benchmarks.plain_split import Split
from tests.core.extension.test_plain_operators import scripted
from tests.samples import WIRED, copies, enabled_pairs, graph, grown, untidy


class Blend(PlainOperator):
    needs_mates = True

    def edit(self, draft, move, rng):
        for pair in draft.parent.mutable_edges:
            if draft.mate.has("edges", pair):
                draft.set_weight(*pair, (draft.weight(*pair) + draft.mate.weight(*pair)) / 2)


class Borrow(PlainOperator):
    needs_mates = True

    def moves(self, genome, mate, context):
        wanted = context["mate_fitness"] > context["fitness"]
        return [pair for pair in mate.mutable_edges if wanted and genome.can_add_edge(*pair)]

    def edit(self, draft, move, rng):
        draft.add_edge(*move, draft.mate.weight(*move))


def test_a_crossover_reads_each_childs_own_mate_and_passes_the_audit(rng):
    parents = copies(graph((0, 1, 1.0), (0, 5, 2.0), (5, 1, 3.0)), 2)
    mates = mt.concatenate([graph((0, 1, 2.0)), graph((0, 5, 4.0), (5, 1, 3.0))])
    offspring = mt.Mutator(Blend).mutate(parents, rng, mates=mates)
    weights = [[edge.weight for edge in child.edges] for child in offspring.children]
    assert weights == [[1.5, 3, 2], [1, 3, 3]]
    assert offspring.records.changed.tolist() == [1, 1]
    assert audit(Blend, examples=4) == []


def test_moves_may_depend_on_the_mate_and_the_context(rng):
    parents, mate = copies(graph((0, 5), (5, 1)), 2), graph((0, 1, 4.0))
    context = {"fitness": [0, 2], "mate_fitness": 1}
    children = mt.Mutator(Borrow).mutate(parents, rng, mates=mate, context=context).children
    assert [child.has("edges", (0, 1)) for child in children] == [True, False]
    assert children[0].weight(0, 1) == 4
    assert audit(Borrow, examples=4) == []


def test_reading_a_mate_without_asking_for_one_says_how_to_ask(rng):
    class Unasked(Borrow):
        needs_mates = False

    for plan in (scripted(lambda draft: draft.mate), mt.Mutator(Unasked)):
        with pytest.raises(mt.PluginError, match="needs_mates = True"):
            plan.mutate(graph((0, 1)), rng, mates=graph((0, 1)))


def test_a_draft_has_its_childs_strength_and_context(rng):
    plan = scripted(lambda draft: draft.set_weight(0, 1, draft.strength + draft.context["lift"]))
    parents = copies(graph((0, 1)), 2)
    offspring = plan.mutate(parents, rng, strength=[0.25, 2], context={"lift": [1, 2]})
    assert [child.weight(0, 1) for child in offspring.children] == [1.25, 4]
    assert plan.replay(offspring.records[1], parents) == offspring.children[[1]]


def digraph(genome):
    found = nx.DiGraph(enabled_pairs(genome))
    found.add_nodes_from(node.id for node in genome.nodes)
    return found


@pytest.mark.parametrize("name", WIRED)
def test_can_add_edge_says_whether_the_child_would_be_legal_and_reaches_agrees_with_networkx(
    name, rng
):
    class Adding(PlainOperator):
        encodings = ("graph", "masked", "conv")

        def edit(self, draft, move, rng):
            draft.add_edge(*pair, 0.5)

    for genome in untidy(WIRED[name], 3, rng, most_hidden=3, frozen=0.2):
        paths = digraph(genome)
        for pair in itertools.product(list(paths)[:6], repeat=2):
            assert genome.reaches(*pair) == nx.has_path(paths, *pair)
            try:
                legal = bool(mt.Mutator(Adding).mutate(genome, rng).children)
            except mt.MutatisError:
                legal = False
            assert genome.can_add_edge(*pair) == legal, pair


@pytest.mark.parametrize("name", ["graph", "graph-capped", "masked", "masked-capped"])
def test_a_draft_answers_for_its_own_edits(name, rng):
    def saturate(draft):
        ids = [node.id for node in draft.parent.nodes]
        for pair in draft.parent.mutable_edges[:2]:
            draft.disable_edge(*pair)
        for pair in itertools.product(draft.rng.permutation(ids).tolist(), repeat=2):
            if draft.can_add_edge(*pair):
                draft.add_edge(*pair, 0.1)
                assert draft.reaches(*pair)

    for child in scripted(saturate).mutate(untidy(WIRED[name], 20, rng), rng).children:
        ids = [node.id for node in child.nodes]
        assert not any(child.can_add_edge(*pair) for pair in itertools.product(ids, repeat=2))


@pytest.mark.parametrize("name", ["graph", "self-loops", "masked", "masked-recurrent"])
def test_a_sweep_gives_the_child_and_the_record_of_the_built_in_removal(name, rng):
    class Cut(PlainOperator):
        encodings = ("graph", "masked")

        def edit(self, draft, move, rng):
            if pair := records[draft.parent.index].steps[0].move:
                draft.disable_edge(*pair)
                draft.sweep()

    parents = mt.concatenate([untidy(WIRED[name], 60, rng), grown(WIRED[name], 60, rng)])
    built_in = mt.Mutator("remove_edge").mutate(parents, rng)
    records = list(built_in.records)
    plain = mt.Mutator(Cut).mutate(parents, rng)
    assert plain.children == built_in.children
    notes = [record.steps[0].notes for record in records]
    assert [record.steps[0].notes for record in plain.records] == notes
    assert any(notes)


@attrs.frozen(kw_only=True)
class Program(Encoding):
    decoder = f"{__name__}:Listing"

    def define_tables(self):
        columns = {"value": Column(self.dtype, 0.0, tunable="values")}
        return {"lines": Schema("line", columns | {"jump": Column(np.int32, 0, refers="lines")})}

    def founders(self, count, rng):
        return self.read(
            [{"lines": [{"value": 0}, {"value": 1}, {"value": 2, "jump": 1}]}] * count
        ).tables

    def violations(self, population, genomes):
        return ()

    @classmethod
    def examples(cls):
        return [cls()]


class Listing(Decoder):
    def decode(self, population):
        return [[line.value for line in genome.lines] for genome in population]


def test_rows_are_inserted_into_a_table_with_no_key_and_references_follow(rng):
    class Insert(PlainOperator):
        encodings = (Program,)

        def edit(self, draft, move, rng):
            doomed, last = draft.add("lines", value=-5), draft.add("lines", value=4, jump=2)
            draft.drop("lines", doomed)
            for value in (0.25, 0.5, 0.75):
                draft.insert("lines", 1 + draft.parent.index, value=value, jump=last)
            draft.insert("lines", 0, value=-1, jump=1)
            draft.set("lines", 0, jump=2)

    first, second = mt.Mutator(Insert).mutate(Program().create(2, rng), rng).children
    assert first.lines == [(-1, 5), (0, 6), (0.25, 7), (0.5, 7), (0.75, 7), (1, 1), (2, 5), (4, 6)]
    assert [line.value for line in second.lines] == [-1, 0, 1, 0.25, 0.5, 0.75, 2, 4]


def test_an_insertion_that_has_no_meaning_is_refused(rng):
    with pytest.raises(mt.PluginError, match="sorted by their key"):
        scripted(lambda draft: draft.insert("nodes", 0, id=9)).mutate(graph((0, 1)), rng)
    flat = mt.encoding("flat", genes=3).create(1, rng)
    with pytest.raises(mt.PluginError, match="from 0 to 3, got 4"):
        scripted(lambda draft: draft.insert("genes", 4, value=0)).mutate(flat, rng)


def test_an_operator_for_graph_fits_a_subclass_but_not_conv(rng):
    @attrs.frozen(kw_only=True)
    class Mine(Graph):
        pass

    assert (
        mt.Mutator(Split).mutate(Mine(inputs=1, outputs=1).create(1, rng), rng).children[0].hidden
    )
    assert "written for graph" in Split().misfit(WIRED["conv"])


def test_a_genome_and_its_rows_pickle_after_they_were_read(rng):
    population = grown(WIRED["graph"], 200, rng)
    genome = population[7]
    read = genome.edges, genome.nodes, genome.reaches(0, 2)
    assert pickle.loads(pickle.dumps((genome, read))) == (genome, read)
    assert pickle.loads(pickle.dumps(genome)).edges[0].weight == genome.edges[0].weight
    assert len(pickle.dumps(genome)) < population.nbytes / 10


@pytest.mark.parametrize("pick", [lambda genomes: genomes[3], lambda genomes: next(iter(genomes))])
def test_kept_genomes_hold_about_their_own_size(pick, rng):
    parents, plan = mt.encoding("flat", genes=1000).create(200, rng), mt.Mutator("gaussian")
    plan.mutate(parents, rng)
    tracemalloc.start()
    archive = [pick(plan.mutate(parents, rng).children) for _ in range(100)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2.5 * len(archive) * 4000


class Revive(PlainOperator):
    def moves(self, genome):
        dormant = [edge[:2] for edge in genome.edges if not (edge.enabled or edge.frozen)]
        return dormant if genome.has_room(edges=1) else []

    def edit(self, draft, move, rng):
        draft.add_edge(*move, 0.25)


class ReviveWithCare(Revive):
    def moves(self, genome):
        return [pair for pair in super().moves(genome) if genome.can_add_edge(*pair)]


@pytest.mark.parametrize("seed", range(3))
def test_the_audit_fails_an_operator_that_enables_an_edge_with_no_test_for_cycles(seed):
    (check,) = (each for each in checks(Revive, seed=seed) if str(each) == "candidates_apply")
    assert "cycle" in check.run().message


def test_the_audit_passes_it_with_that_test():
    assert audit(ReviveWithCare, examples=6) == []


def test_the_audit_tries_a_decoder_on_the_encoding_that_it_is_for():
    seen = set()

    class Spy(Decoder):
        def decode(self, population):
            seen.add(type(population.encoding))
            return Listing().decode(population)

    assert audit(Listing, examples=2) == audit(Spy, examples=2) == []
    assert seen == {Program}


GENES = mt.encoding(
    "graph",
    inputs=2,
    outputs=1,
    node_genes={"tau": mt.Real(10, 20, log=True), "kind": mt.Integer(7, 9, mutable=False)},
    edge_genes={"rule": mt.Choice(["hebb", "oja", 3])},
)


def test_a_draft_sets_extra_genes_within_their_domains_and_reads_only_known_ones(rng):
    def edit(draft):
        node = draft.add_node(tau=99)
        draft.add_edge(0, node, 1.0, rule="oja")
        draft.add_edge(node, 2, 1.0, rule=3)
        with pytest.raises(mt.MutatisError, match=r"the kind of the new node \d+ is drawn"):
            draft.get("nodes", node, "kind")

    child = scripted(edit).mutate(GENES.create(1, rng), rng).children[0]
    (node,) = child.hidden
    assert child.get("nodes", node, "tau") == 20
    assert [child.get("edges", pair, "rule") for pair in ((0, node), (node, 2))] == ["oja", 3]


def test_generated_genomes_reach_the_ends_of_every_domain():
    def at_the_ends(genomes):
        nodes = genomes.tables["nodes"]
        return {10, 20} <= set(nodes["tau"].tolist()) and nodes["frozen"].any()

    find(
        populations(GENES),
        at_the_ends,
        settings=settings(phases=[Phase.generate], derandomize=True),
    )


class Retype(PlainOperator):
    def moves(self, genome):
        return [node.id for node in genome.nodes[2:] if not node.frozen]

    def edit(self, draft, move, rng):
        draft.set_node(move, kind=7 + draft.get("nodes", move, "kind") % 3)


class Overshoot(Operator):
    def candidates(self, batch):
        return Candidates.one_where(np.ones(len(batch.genomes), bool))

    def apply(self, batch, moves):
        return Edits().replace("nodes", "tau", batch.population.tables["nodes"]["tau"] + 1)


@pytest.mark.parametrize(
    ("operator", "name", "message"),
    [(Retype, "frozen_genes", "has mutable=False"), (Overshoot, "bounds", "outside its domain")],
)
def test_the_audit_holds_operators_to_domains(operator, name, message):
    (check,) = (each for each in checks(operator, encodings=[GENES]) if str(each) == name)
    assert message in check.run().message


@pytest.mark.parametrize("operator", [Split, Blend, "gaussian", "union_crossover"])
def test_sound_operators_pass_the_audit_on_extra_genes(operator):
    assert audit(operator, encodings=[GENES], examples=4) == []
