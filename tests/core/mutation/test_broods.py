from collections import Counter

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Candidates, Edits, Observer, Operator, hookimpl
from mutatis.extension.program import Program
from tests.samples import WIRED, copies, enabled_pairs, graph, grown

LABELS = [
    "split",
    "without_split",
    "mutate_weights",
    "aggressive_mutate_weights",
    "remove_edge",
    "remove_edges",
    "remove_node",
    "dissolve_node",
    "crossover",
    "aggressive_clone",
]


@pytest.fixture(scope="module")
def parents():
    encoding = mt.encoding("graph", inputs=4, outputs=2)
    return (
        mt.Mutator(mt.repeat("split_edge", 4))
        .mutate(encoding.create(12, rng := np.random.default_rng(1)), rng)
        .children
    )


def test_each_parent_gives_one_child_of_every_kind(parents, rng):
    offspring = mt.propose_batch(parents, rng)
    assert offspring.records.labels == LABELS * 12
    assert offspring.records.parents.tolist() == np.arange(12).repeat(10).tolist()
    for record, child in zip(offspring.records, offspring.children, strict=True):
        assert record.changed > 0
        assert (record.mate not in (None, record.parent)) == (record.label == "crossover")
        if record.label == "aggressive_clone":
            assert len(enabled_pairs(child) - enabled_pairs(parents[record.parent])) == 5


def test_a_kind_with_no_move_gives_no_child(rng):
    labels = mt.propose_batch(graph((0, 1)), rng).records.labels
    assert labels == ["split", "mutate_weights", "aggressive_mutate_weights"]


def test_the_presets_differ_in_their_kinds(parents, rng):
    def kinds(name, **settings):
        return set(mt.propose_batch(parents, rng, mt.preset(name, **settings)).records.labels)

    assert kinds("cnn-neat") - kinds("cnn-neat-ova") == {"remove_edge", "remove_edges"}
    assert kinds("cnn-neat", evolve_node_activations=True) - kinds("cnn-neat") == {
        "mutate_activation"
    }


def test_each_candidate_set_is_enumerated_once_per_parent(parents, rng, monkeypatch):
    asked = Counter()

    def counted(original):
        def candidates(self, batch):
            if batch.population.tables["edges"] is parents.tables["edges"]:
                asked.update((type(self).__name__, genome) for genome in batch.genomes.tolist())
            return original(self, batch)

        return candidates

    class Wrapper(Observer):
        @hookimpl(wrapper=True)
        def mutatis_candidates(self):
            return (yield)

    # The driver draws for seven operators at once. Two of them each serve two kinds.
    calls, draw_moves = [], Program.draw_moves
    monkeypatch.setattr(Program, "draw_moves", lambda *a: calls.append(a[2]) or draw_moves(*a))
    assert len(mt.propose_batch(parents, rng, per_kind=4).children) == 480
    assert [sorted(wanted) for wanted in calls] == [[4, 4, 4, 4, 4, 8, 8]]

    for name in ("split_edge", "add_edge", "remove_edge", "remove_node", "dissolve_node"):
        cls = Operator.find(name)
        monkeypatch.setattr(cls, "candidates", counted(cls.candidates))
    assert len(mt.propose_batch(parents, rng, per_kind=4, observers=[Wrapper()]).children) == 480
    assert len(asked) == 5 * 12
    assert set(asked.values()) == {1}


def test_siblings_get_different_moves_while_there_are_any(parents, rng):
    records = mt.propose_batch(parents, rng, per_kind=6).records
    counts = {
        name: mt.candidates(parents, name).counts
        for name in ("split_edge", "add_edge", "remove_edge", "remove_node")
    }
    moves = {}
    for record in records:
        moves.setdefault((record.parent, record.steps[0].operator.removesuffix("s")), []).append(
            str(record.steps[0].move)
        )
    for (parent, name), own in moves.items():
        assert name not in counts or len(set(own)) == min(len(own), counts[name][parent])
    assert len(set(records.keys.tolist())) == len(records)


@pytest.mark.parametrize("most", [0, 5, 12, 30, 64, 119])
def test_the_cap_trims_evenly_over_parents_and_kinds(parents, most, rng):
    records = mt.propose_batch(parents, rng, max_children=most).records
    assert len(records) == most
    assert np.ptp(np.bincount(records.parents, minlength=12)) <= 1
    assert np.ptp([records.labels.count(label) for label in LABELS]) <= 1


@pytest.mark.parametrize("name", ["graph", "masked-capped", "conv", "self-loops"])
def test_a_cone_keeps_to_its_cap_and_every_child_can_be_made_again(name, rng):
    parents, brood = grown(WIRED[name], 3, rng), mt.preset("cnn-neat")
    cone = mt.propose_batch(parents, rng, brood, depth=3, max_children=45)
    assert len(cone.children) == 45
    assert mt.check(cone.children) == []
    for child, record in enumerate(cone.records):
        assert [each.depth for each in cone.records.ancestry(child)] == list(
            range(1, record.depth + 1)
        )
        assert record.generation == parents[0].generation + record.depth
        assert (
            brood.replay(record, parents if record.depth == 1 else cone.children)
            == cone.children[[child]]
        )
    assert cone.records[-1].depth == 3


def test_a_brood_is_the_same_on_any_number_of_threads(parents):
    many = copies(parents, 600)
    assert (
        len(
            {
                mt.propose_batch(many, np.random.default_rng(1), workers=n).children
                for n in (1, 2, 3)
            }
        )
        == 1
    )


def test_a_brood_can_be_written_out_for_any_encoding(rng):
    brood = {"small": "gaussian", "big": mt.repeat("reset", 2), "mix": "aligned_crossover"}
    assert (
        mt.propose_batch(mt.encoding("flat", genes=3).create(2, rng), rng, brood).records.labels
        == list(brood) * 2
    )


def test_in_brood_mode_the_best_of_elites_and_children_go_on():
    evolution = mt.Evolution(
        mt.encoding("graph", inputs=2, outputs=1),
        "cnn-neat",
        seed=1,
        population=4,
        evaluations=300,
        size_penalty=0,
    )
    while not evolution.done:
        fitness = mt.decode(evolution.ask())([1, -1])[:, 0]
        best = np.sort([*evolution.fitness, *fitness])[-4:]
        statistics = evolution.tell(fitness)
        assert sorted(evolution.fitness) == best.tolist()
    assert evolution.evaluations == 300
    assert statistics.steps.keys() <= set(LABELS)


def test_mistakes_name_their_cause(parents, rng):
    with pytest.raises(mt.MutatisError, match="cnn-neat is a brood"):
        mt.Mutator("cnn-neat")
    with pytest.raises(mt.MutatisError, match="a brood is a preset such as"):
        mt.propose_batch(parents, rng, "basic")
    with pytest.raises(mt.MutatisError, match="Set max_children"):
        mt.propose_batch(parents, rng, depth=9)
    with pytest.raises(mt.MutatisError, match="does not fit this flat encoding"):
        mt.Evolution(mt.encoding("flat", genes=3), "cnn-neat")
    with pytest.raises(mt.MutatisError, match="shape a brood"):
        mt.Evolution(parents, depth=2)


class Spoil(Operator):
    """Make the first weight a NaN."""

    def candidates(self, batch):
        return Candidates.one_where(batch.genomes >= 0)

    def apply(self, batch, moves):
        return Edits().set("edges", batch.genomes, batch.genomes * 0, weight=np.nan)


def test_an_illegal_child_is_blamed_on_its_kind_and_numbered_among_all(parents, rng):
    with pytest.raises(mt.IllegalGenomeError, match=r"^the operator '[\w.:]*Spoil' from") as caught:
        mt.propose_batch(parents[:2], rng, {"a": "add_edge", "b": Spoil, "c": "gaussian"})
    assert "add_edge" not in str(caught.value)
    assert [violation.genome for violation in caught.value.violations] == [1, 4]


def test_an_operator_may_implement_a_hook_with_fewer_arguments(parents, rng):
    class Zero(Spoil):
        @staticmethod
        @hookimpl
        def mutatis_apply(batch):
            return Edits().set("edges", batch.genomes, batch.genomes * 0, weight=0.0)

    children = mt.propose_batch(parents, rng, {"zero": Zero}).children
    assert {child.edges[0].weight for child in children} == {0}
