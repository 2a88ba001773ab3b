import pickle

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Column, Encoding, PlainOperator, Schema, parameter_operator
from mutatis.testing import audit
from tests.benchmarks.plain_split import Split, SplitByRows
from tests.samples import ENCODINGS, WIRED, enabled_pairs, graph, grown


def scripted(edit):
    class Scripted(PlainOperator):
        encodings = ("graph", "masked", "flat")

        def moves(self, genome):
            return ["go"]

        def edit(self, draft, move, rng):
            edit(draft)

    return mt.Mutator(Scripted)


@parameter_operator
def shift(values, rng, by: float = 0.5):
    """Move every value."""
    return values + by * rng.uniform(0.5, 1, len(values))


@pytest.mark.parametrize("name", ["graph", "graph-capped", "self-loops"])
def test_a_split_in_plain_python_makes_the_built_ins_very_children(name, rng):
    parents = grown(WIRED[name], 200, rng)
    plain, compiled = (
        mt.Mutator(step).mutate(parents, np.random.default_rng(1)) for step in (Split, "split_edge")
    )
    assert plain.children == compiled.children
    assert [r.steps[0].move for r in plain.records] == [r.steps[0].move for r in compiled.records]


def test_a_draft_sees_its_own_changes(rng):
    def edit(draft):
        doomed, first, second = (
            draft.add_node(),
            draft.add_node(activation="relu"),
            draft.add_node(between=(0, 1)),
        )
        for source, target in ((0, doomed), (0, first), (first, second), (second, 1)):
            draft.add_edge(source, target, 1.0)
        draft.remove_node(doomed)
        draft.remove_node(7)
        draft.set_weight(first, second, draft.weight(first, second) + 99)
        draft.disable_edge(0, 1)
        draft.add_edge(0, 1, -2.0)
        draft.set_node(1, bias=0.25)

    child = scripted(edit).mutate(graph((0, 1), (0, 7), (7, 1)), rng).children[0]
    first, second = sorted(child.hidden, key=lambda node: (0, node) not in enabled_pairs(child))
    assert {edge[:2]: edge.weight for edge in child.edges} == {
        (0, 1): -2,
        (0, first): 1,
        (first, second): 5,
        (second, 1): 1,
    }
    assert {node.id: node.activation for node in child.nodes}[first] == "relu"
    assert child.nodes[1].bias == 0.25


def test_drafts_serve_masks_and_tables_without_a_key(rng):
    masked = mt.encoding("masked", layers=[1, 2, 1], skip=False).create(1, rng)
    assert enabled_pairs(scripted(lambda d: d.remove_node(2)).mutate(masked, rng).children[0]) == {
        (0, 3),
        (3, 1),
    }
    flat = mt.encoding("flat", genes=2, bounds=(0, [1, 2])).encode([0, 0])
    assert scripted(lambda d: d.set("genes", 1, value=9)).mutate(flat, rng).children[0].genes == [
        0,
        2,
    ]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda d: d.add_edge(0, 77, 1.0),
            r"of genome 0: edge 0→77: there is no node 77 \[missing-node\]",
        ),
        (lambda d: d.add_edge(0, 1, 1.0), "has edge 0→1 already"),
        (lambda d: d.set_weight(1, 0, 1.0), "has no edge 1→0"),
        (lambda d: d.set_weight(0, 1, "big"), "weight must be a number"),
        (lambda d: d.set_node(1, activation="rleu"), "Did you mean 'relu'"),
        (lambda d: d.set_node(1, bais=1), "Did you mean 'bias'"),
        (lambda d: d.add("links", source=0), "unknown table 'links'"),
        (lambda d: d.remove_node(1), "an input or an output is missing"),
    ],
)
def test_a_bad_edit_names_the_operator_and_the_fault(edit, message, rng):
    with pytest.raises(mt.MutatisError, match=f"(?s)Scripted' from module.*{message}"):
        scripted(edit).mutate(graph((0, 1)), rng)


def test_a_set_of_moves_is_refused_because_it_has_no_order(rng):
    class Unordered(Split):
        def moves(self, genome):
            return set(genome.mutable_edges)

    with pytest.raises(mt.PluginError, match="sort it"):
        mt.Mutator(Unordered).mutate(graph((0, 1)), rng)


def test_a_function_of_values_is_an_operator_for_every_encoding(rng):
    assert audit(shift, examples=4) == []
    parents = ENCODINGS["flat-float64"].encode([0.9, 0.05, 2.0])
    offspring = mt.Mutator(pickle.loads(pickle.dumps(shift(by=1)))).mutate(parents, rng, strength=2)
    clipped, frozen, moved = offspring.children[0].genes
    assert (clipped, frozen, offspring.records[0].changed) == (1, 0.05, 2)
    assert 3 <= moved <= 4
    child = mt.Mutator(shift(on="biases")).mutate(graph((0, 1)), rng).children[0]
    assert (child.edges[0].weight, child.nodes[0].bias, child.nodes[1].bias > 0) == (0.5, 0, True)


def test_a_function_must_return_every_value(rng):
    with pytest.raises(mt.PluginError, match="as many values as it is given, 2; got None"):
        mt.Mutator(parameter_operator(lambda values, rng: None)).mutate(graph((0, 1)), rng)


def test_moves_too_many_to_hold_give_the_same_children(rng, monkeypatch):
    parents = grown(WIRED["graph"], 20, rng)

    def children():
        brood = mt.propose_batch(
            parents, np.random.default_rng(1), {"split": SplitByRows}, per_kind=3
        )
        return brood.children, mt.Mutator(SplitByRows).mutate(
            parents, np.random.default_rng(1)
        ).children

    held = children()
    monkeypatch.setattr("mutatis.extension.plain_operator._MOST_MOVES_HELD", 30)
    assert children() == held


@attrs.frozen(kw_only=True)
class Linked(Encoding):
    decoder = "array"

    def define_tables(self):
        link = Schema(
            "link", {"to": Column(np.int32, refers="spots"), "pull": Column(np.float32, 0)}
        )
        return {
            "spots": Schema(
                "spot", {"id": Column(np.int64), "mass": Column(np.float32, 0)}, key=("id",)
            ),
            "links": link,
        }

    def founders(self, count, rng):
        return self.read([{"spots": [{"id": 4}], "links": [{"to": 4}]}] * count).tables

    def violations(self, population, genomes):
        return ()


def test_the_core_checks_any_encodings_keys_and_references(rng):
    class Drop(PlainOperator):
        encodings = (Linked,)

        def moves(self, genome):
            return [4]

        def edit(self, draft, move, rng):
            draft.drop("spots", move)

    with pytest.raises(mt.IllegalGenomeError, match=r"spot 4: .*duplicate-spot"):
        Linked().encode({"spots": [{"id": 4}, {"id": 4}]})
    with pytest.raises(mt.IllegalGenomeError, match=r"link 0: .*missing-spot"):
        mt.Mutator(Drop).mutate(Linked().create(2, rng), rng)
