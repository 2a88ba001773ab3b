"""The mistakes that newcomers make first are refused, with their cause and their fix."""

import json
from pathlib import Path

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import CompiledOperator, PlainOperator, Selector
from mutatis.kernels import write
from mutatis.testing import audit, checks

VECTOR = mt.encoding("flat", genes=3, frozen=[1])


class Plain(PlainOperator):
    encodings = ("flat",)

    def edit(self, draft, move, rng):
        draft.set("genes", 1, value=2.0)


class Compiled(CompiledOperator):
    def constants(self, binding):
        return binding.column("genes", "value")

    @staticmethod
    def count_moves(genome, column):
        return 1

    @staticmethod
    def make_move(genome, column, move, key):
        write(genome, column, 1, 2.0)


@pytest.mark.parametrize("operator", [Plain, Compiled])
def test_no_operator_changes_a_frozen_gene_of_a_vector(operator, rng):
    with pytest.raises(mt.IllegalGenomeError, match="genome 0, gene 1: its value is frozen"):
        mt.Mutator(operator).mutate(VECTOR.create(2, rng), rng)
    others = mt.encoding("flat", genes=3, frozen=[0, 2]).create(2, rng)
    assert (mt.decode(mt.Mutator(operator).mutate(others, rng).children)[:, 1] == 2).all()


def test_no_operator_changes_a_frozen_named_gene(rng):
    class Deepen(Plain):
        def edit(self, draft, move, rng):
            draft.set("genes", 0, depth=draft.get("genes", 0, "depth") + 1)

    genes = {"depth": mt.Integer(1, 8), "rate": mt.Real(0, 1)}
    parent = mt.encoding("flat", genes=genes, frozen=["depth"]).encode({"depth": 2, "rate": 0.5})
    with pytest.raises(mt.IllegalGenomeError, match="its depth is frozen"):
        mt.Mutator(Deepen).mutate(parent, rng)


def test_a_genome_lists_what_may_mutate(rng):
    assert VECTOR.create(2, rng)[1].mutable_rows("genes") == [0, 2]
    assert mt.encoding("flat", genes=2).create(1, rng)[0].mutable_rows("genes") == [0, 1]
    graph = mt.encoding("graph", inputs=2, outputs=2)
    grown = mt.Mutator("split_edge").mutate(graph.create(3, rng), rng).children
    fixed, seen = graph.freeze(grown, nodes=[2]), []

    class Look(PlainOperator):  # Its genomes lie among the others of their batch.
        def edit(self, draft, move, rng):
            seen.append(draft.parent.mutable_nodes)

    mt.Mutator(Look).mutate(fixed, rng)
    assert seen == [genome.mutable_nodes for genome in fixed] == [[3, *g.hidden] for g in fixed]


def test_a_wrong_attribute_of_a_genome_names_its_tables(rng):
    with pytest.raises(AttributeError, match="Its tables are: genes"):
        _ = VECTOR.create(1, rng)[0].values


def test_a_component_that_sets_attributes_is_told_to_declare_fields():
    class Best(Selector):
        def __init__(self, few=2):
            self.few = few

        def select(self, scores, count, rng):
            return np.argsort(-scores)[:count]

    with pytest.raises(mt.PluginError, match=r"Best sets an attribute.*@attrs\.frozen"):
        Best()


def test_an_environment_in_place_of_its_id_is_told_to_register():
    environment = pytest.importorskip("gymnasium").make("CartPole-v1")
    cls = type(environment.unwrapped)
    for given in (environment, cls, f"{cls.__module__}:{cls.__name__}"):
        with pytest.raises(mt.MutatisError, match=r"is an environment.*gymnasium\.register"):
            mt.evolve(given, evaluations=10)


def test_the_audit_finds_an_operator_that_has_the_name_of_a_built_in_preset(install):
    install("mine", {"operators": {"basic": "mutatis_plugins:Gaussian"}})
    assert str(checks("basic")[0]) == "legality"


def test_the_audit_passes_no_check_that_could_not_run(cli):
    Path("crashing.py").write_text(
        "from mutatis.extension import PlainOperator\n"
        "class Crashing(PlainOperator):\n"
        "    def edit(self, draft, move, rng): draft.parent.weights\n"
    )
    result = cli("audit", "crashing:Crashing", "--json", "--examples", 2)
    assert result.returncode == 1
    # Listing its moves is all that works.
    assert [e["check"] for e in json.loads(result.stdout) if e["passed"]] == ["uniform_draws"]
    text = cli("audit", "crashing:Crashing", "--examples", 2).stdout
    assert "fails 2 of 12 checks. 9 could not run." in text


def test_the_audit_says_which_kinds_it_takes():
    with pytest.raises(mt.MutatisError, match="'tanh' is among the activations, which have no"):
        audit("tanh")


def half(x):
    return x / 2


class Undecorated(Compiled):
    @staticmethod
    def make_move(genome, column, move, key):
        write(genome, column, 0, half(1.0))


def test_a_compiled_operator_that_cannot_compile_is_named_with_the_rules(rng):
    with pytest.raises(mt.PluginError, match=r"(?s)Undecorated.*@helper.*global name 'half'"):
        mt.Mutator(Undecorated).mutate(VECTOR.create(1, rng), rng)
    with pytest.raises(mt.PluginError, match=r"unknown table 'genes'.*say so in its `misfit`"):
        mt.Mutator(Compiled).mutate(mt.encoding("graph", inputs=1, outputs=1).create(1, rng), rng)
