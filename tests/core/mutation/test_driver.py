"""The driver gives what the hooks give, and holds strangers' compiled operators to their word."""

import pickle

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Observer, discovery, hookimpl
from mutatis.extension.compiled import CompiledOperator
from mutatis.kernels import (
    add_row,
    context_value,
    driver,
    drop_row,
    note,
    one_normal,
    read,
    size,
    threads,
    write,
)
from mutatis.mutation.builder import OffspringBuilder
from mutatis.testing import audit
from tests.samples import ENCODINGS, WIRED, graph, untidy

pytestmark = pytest.mark.bounds

GENES = {
    "node_genes": {"tau": mt.Real(0.1, 5, log=True), "gain": mt.Real(0.5, 2, default=1)},
    "edge_genes": {"rule": mt.Choice(["hebb", "oja", "none"]), "delay": mt.Integer(0, 9)},
}
CASES = ENCODINGS | {
    f"{name}-genes": attrs.evolve(WIRED[name], **GENES) for name in ("graph", "masked")
}


class Wrapper(Observer):
    """It wraps a hook, so every step of its plan runs hook by hook."""

    @hookimpl(wrapper=True)
    def mutatis_apply(self):
        return (yield)


@pytest.fixture
def hook_calls(monkeypatch):
    calls, make = [], OffspringBuilder.make

    def counting(builder, operator, *rest):
        calls.append(operator.name)
        return make(builder, operator, *rest)

    monkeypatch.setattr(OffspringBuilder, "make", counting)
    return calls


def parents_of(name, count=24):
    encoding, rng = CASES[name], np.random.default_rng(3)
    founders = encoding.create(count, rng)
    return mt.concatenate([founders, untidy(encoding, count, rng)]) if name in WIRED else founders


def compiled_for(encoding):
    everything = [mt.operator(plugin.name) for plugin in discovery.built_in("operator")]
    compiled = [each for each in everything if type(each).apply is CompiledOperator.apply]
    return [each for each in compiled if not each.misfit(encoding)]


def assert_alike(one, other):
    assert one.children == other.children
    assert list(one.records) == list(other.records)
    assert one.records.changed.tolist() == other.records.changed.tolist()
    uses = [{k: v.tolist() for k, v in each.records.uses().items()} for each in (one, other)]
    assert uses[0] == uses[1]


@pytest.mark.parametrize("name", CASES)
def test_a_plan_gives_the_same_children_and_records_in_the_driver_and_hook_by_hook(
    name, hook_calls
):
    parents = parents_of(name)
    operators = compiled_for(parents.encoding)
    values = [each for each in operators if hasattr(each, "targets")]
    steps = [
        mt.one_of(values, mt.FromContext("chance")),
        mt.operator("gaussian", rate="auto", at_least_one=True, sigma_base=mt.Schedule(1, 0, 9)),
        *values,
    ]
    if structure := [each for each in operators if each not in values]:
        steps += [mt.repeat(mt.repeat(mt.one_of(structure, 0.8), 3), 2), *structure, "gaussian"]
    options = {
        "mates": parents[::-1],
        "generation": 4,
        "strength": np.linspace(0, 2, len(parents)),
        "context": {"chance": np.linspace(0, 1, len(parents))},
    }
    driven = mt.Mutator(*steps).mutate(parents, np.random.default_rng(1), **options)
    assert not hook_calls
    hooked = mt.Mutator(*steps, observers=[Wrapper()])
    assert_alike(driven, hooked.mutate(parents, np.random.default_rng(1), **options))
    assert {*hook_calls} >= {step.operator for r in driven.records for step in r.steps} - {None}


@pytest.mark.parametrize("name", ["graph", "graph-genes", "masked-capped", "conv", "self-loops"])
def test_a_brood_is_the_same_in_the_driver_and_hook_by_hook(name, hook_calls):
    parents, options = parents_of(name, 6), {"per_kind": 2, "depth": 2, "max_children": 400}
    driven = mt.propose_batch(parents, np.random.default_rng(1), **options)
    assert set(hook_calls) == {"union_crossover"}
    hooked = mt.propose_batch(parents, np.random.default_rng(1), observers=[Wrapper()], **options)
    assert_alike(driven, hooked)


@pytest.mark.parametrize("name", ["graph", "graph-genes", "masked", "conv"])
def test_moves_that_a_constraint_has_judged_are_made_in_the_driver(name, hook_calls):
    parents, rules = parents_of(name), {"constraints": [mt.constraint("max_fan_in", limit=2)]}
    steps = "gaussian", mt.repeat(mt.one_of(["add_edge", "split_edge", "remove_node"]), 4)
    driven = mt.Mutator(*steps, **rules).mutate(parents, np.random.default_rng(1))
    assert not hook_calls
    hooked = mt.Mutator(*steps, **rules, observers=[Wrapper()])
    assert_alike(driven, hooked.mutate(parents, np.random.default_rng(1)))
    assert_alike(
        mt.propose_batch(parents, np.random.default_rng(1), **rules),
        mt.propose_batch(parents, np.random.default_rng(1), **rules, observers=[Wrapper()]),
    )


def test_statistics_are_the_same_from_the_drivers_log_and_from_the_hooks():
    capped, structure = CASES["graph-capped"], mt.one_of(["split_edge", "add_edge"], 0.7)
    plan = mt.Mutator(mt.operator("gaussian", rate=0.3), mt.repeat(structure, 3))
    logged, hooked = (
        mt.evolve(
            lambda network: float(network(np.ones(capped.inputs))[0]),
            capped,
            plan,
            seed=1,
            generations=12,
            observers=observers,
        ).history
        for observers in ([], [Wrapper()])
    )
    assert list(logged) == list(hooked)
    assert logged[-1]["steps.0:gaussian.changed"] > 0 < logged[-1]["steps.1:split_edge.stuck"]


@pytest.mark.parametrize(
    "steps",
    [
        [mt.repeat("gaussian", 0)],
        ["gaussian", mt.repeat("add_edge", 0)],
        ["gaussian", mt.one_of(["split_edge", "add_edge"], 0.05)],
        [mt.repeat("split_edge", mt.Schedule(0, 2, 8))],
    ],
)
def test_a_run_leaves_the_same_trace_from_the_drivers_log_and_from_the_hooks(steps, tmp_path):
    for name, observers in {"logged": [], "hooked": [Wrapper()]}.items():
        mt.evolve(
            lambda network: float(network(np.ones(2))[0]),
            CASES["graph"],
            mt.Mutator(*steps),
            seed=1,
            population=8,
            generations=12,
            observers=observers,
            out=tmp_path / name,
        )
    logged, hooked = ((tmp_path / name / "trace.bin").read_bytes() for name in ("logged", "hooked"))
    assert logged == hooked != b""


def test_a_plan_of_compiled_operators_is_one_call_of_the_driver(monkeypatch, rng):
    calls, drive = [], driver.drive
    monkeypatch.setattr(driver, "drive", lambda *given: calls.append(1) or drive(*given))
    mt.preset("basic", probability=1).mutate(parents_of("graph"), rng)
    assert len(calls) == 1


def test_a_batch_operator_ends_a_stretch_and_another_begins_after_it(hook_calls):
    parents, steps = parents_of("graph"), ["add_edge", "union_crossover", "gaussian", "split_edge"]
    mutators = mt.Mutator(*steps), mt.Mutator(*steps, observers=[Wrapper()])
    driven = mutators[0].mutate(parents, np.random.default_rng(1), mates=parents[::-1])
    assert hook_calls == ["union_crossover"]
    assert_alike(driven, mutators[1].mutate(parents, np.random.default_rng(1), mates=parents[::-1]))
    some = np.array([5, 40, 2])
    assert list(driven.records.take(some)) == [driven.records[child] for child in some]
    assert driven.records.take(some).changed.tolist() == driven.records.changed[some].tolist()


def test_threads_change_nothing_though_children_outgrow_their_first_room(monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_NANOSECONDS_A_THREAD", 1)
    monkeypatch.setattr(threads, "_LONG_JOB_NANOSECONDS", 0)
    parents = parents_of("recurrent")
    steps = mt.repeat(mt.one_of(["split_edge", "add_edge"]), 150), "dissolve_node", "remove_edges"
    alone, shared = (
        mt.Mutator(*steps).mutate(parents, np.random.default_rng(1), workers=n) for n in (1, 3)
    )
    assert_alike(alone, shared)
    assert mt.check(pickle.loads(pickle.dumps(shared.children))) == []
    assert len(shared.children.tables["edges"]) > len(parents.tables["edges"]) + 100 * len(parents)


def test_a_genome_that_needs_more_scratch_space_gets_it(rng):
    parents = mt.encoding("graph", inputs=9000, outputs=1).create(3, rng)
    children = mt.Mutator("split_edge", "remove_edge").mutate(parents, rng).children
    assert mt.check(children) == []
    assert children.tables["edges"].sizes.min() >= 9000


def test_strided_columns_give_the_children_of_plain_ones(rng):
    parents = parents_of("graph")
    edges = parents.tables["edges"]
    strided = parents.replace({"edges": edges.replace({"weight": edges["weight"].repeat(2)[::2]})})
    mutator = mt.preset("basic", probability=1)
    assert strided[[3, 1]] == parents[[3, 1]]
    assert_alike(*(mutator.mutate(each, np.random.default_rng(1)) for each in (parents, strided)))


def test_a_used_mutator_and_its_records_pickle(rng):
    parents, mutator = parents_of("graph"), mt.preset("basic")
    records = pickle.loads(pickle.dumps((offspring := mutator.mutate(parents, rng)).records))
    assert (
        pickle.loads(pickle.dumps(mutator)).replay(records[7], parents) == offspring.children[[7]]
    )


@attrs.frozen(kw_only=True)
class Sprout(CompiledOperator):
    """Add a node that reads one input."""

    adds = {"nodes": 1, "edges": 1}  # noqa: RUF012
    notes = ("added",)

    nodes: int = 1

    def misfit(self, encoding):
        is_free = encoding.name == "graph" and encoding.max_edges is encoding.max_nodes is None
        return None if is_free else "it needs a graph with no cap"

    def constants(self, binding):
        tables = binding.table("nodes"), binding.table("edges"), binding.column("nodes", "id")
        columns = [binding.column("edges", name) for name in ("source", "target", "weight")]
        return binding.encoding.inputs, self.nodes, binding.context("sigma", 0.1), *tables, *columns

    @staticmethod
    def count_moves(genome, constants):
        return constants[0]

    @staticmethod
    def make_move(genome, constants, move, key):
        _, count, sigma, nodes, edges, ids, source, target, weight = constants
        for _ in range(count):
            node, edge = add_row(genome, nodes), add_row(genome, edges)
            name = int(read(genome, ids, node - 1)) + 1
            write(genome, ids, node, name)
            write(genome, source, edge, move)
            write(genome, target, edge, node)
            write(genome, weight, edge, context_value(genome, sigma) * one_normal(key))
            note(genome, 0, name)


def test_a_strangers_operator_runs_in_the_driver_and_passes_the_audit(hook_calls, rng):
    parents = mt.encoding("graph", inputs=2, outputs=1).create(2, rng)
    mutator = mt.Mutator("gaussian", mt.repeat(Sprout(), 2))
    offspring = mutator.mutate(parents, rng, context={"sigma": [0, 1]})
    assert not hook_calls
    assert [step.notes for step in offspring.records[0].steps[1:]] == [
        {"added": [3]},
        {"added": [4]},
    ]
    weights = [[e.weight for e in child.edges if e.target > 2] for child in offspring.children]
    assert weights[0] == [0, 0]
    assert np.count_nonzero(weights[1]) == 2
    assert audit(Sprout, examples=3) == []


@pytest.mark.parametrize("observers", [[], [Wrapper()]])
def test_an_operator_that_grows_past_what_it_stated_gets_an_error(observers, rng):
    mutator = mt.Mutator("gaussian", Sprout(nodes=2), observers=observers)
    with pytest.raises(mt.PluginError, match=r"Sprout' from .* more rows than its `adds` states"):
        mutator.mutate(graph((0, 1)), rng)


WRITE, DROP, ADD, RAISE = range(4)


@attrs.frozen(kw_only=True)
class Vandal(CompiledOperator):
    """Make one edit, whatever it breaks."""

    adds = {"edges": 1}  # noqa: RUF012

    edit: tuple = ()

    def constants(self, binding):
        action, table, column, row, value = self.edit
        return action, binding.table(table), binding.column(table, column), row, float(value)

    @staticmethod
    def count_moves(genome, constants):
        return size(genome, constants[1])

    @staticmethod
    def make_move(genome, constants, move, key):
        action, table, column, row, value = constants
        if action == RAISE:
            raise ValueError("its own complaint")
        if action == DROP:
            drop_row(genome, table, row)
        else:
            write(genome, column, add_row(genome, table) if action == ADD else row, value)


@pytest.mark.parametrize(
    ("edit", "error", "words"),
    [
        ((WRITE, "edges", "weight", 4, 0), mt.PluginError, "a row that the genome does not have"),
        ((WRITE, "edges", "weight", -1, 0), mt.PluginError, "a row that the genome does not have"),
        ((DROP, "edges", "weight", 4, 0), mt.PluginError, "a row that the parent does not have"),
        ((WRITE, "edges", "source", 0, 0), mt.PluginError, "identifies its row"),
        ((WRITE, "nodes", "activation", 1, 300), mt.PluginError, "cannot hold"),
        ((WRITE, "edges", "enabled", 1, 2), mt.PluginError, "cannot hold"),
        ((ADD, "edges", "source", 0, 0), mt.PluginError, "a cell that has no default"),
        ((ADD, "edges", "source", 0, 9), mt.PluginError, "a row that the genome does not have"),
        ((ADD, "nodes", "id", 0, 9), mt.PluginError, "more rows than its `adds` states"),
        ((WRITE, "edges", "wieght", 0, 0), mt.PluginError, "weight"),
        ((WRITE, "edges", "weight", 0, 0), mt.IllegalGenomeError, "frozen"),
        ((WRITE, "edges", "weight", 1, np.nan), mt.IllegalGenomeError, "finite"),
        (
            (WRITE, "nodes", "activation", 1, 200),
            mt.IllegalGenomeError,
            "activation must be a known one",
        ),
        ((WRITE, "edges", "enabled", 3, 1), mt.IllegalGenomeError, "cycle"),
        ((DROP, "nodes", "id", 2, 0), mt.IllegalGenomeError, "missing-node"),
    ],
)
def test_a_wrong_edit_is_refused_with_the_operators_name(edit, error, words, rng):
    parent = graph((0, 1, {"frozen": True}), (7, 1), (0, 7), (1, 7, {"enabled": False}))
    with pytest.raises(error, match="Vandal") as caught:
        mt.Mutator(Vandal(edit=edit), "split_edge").mutate(parent, rng)
    assert words in str(caught.value)


def test_a_written_value_is_clipped_to_its_bounds(rng):
    mutator = mt.Mutator(Vandal(edit=(WRITE, "edges", "weight", 0, np.inf)))
    assert mutator.mutate(graph((0, 1)), rng).children[0].edges[0].weight == 5


def test_an_operators_own_error_reaches_the_caller(rng):
    with pytest.raises(ValueError, match="its own complaint"):
        mt.Mutator(Vandal(edit=(RAISE, "edges", "weight", 0, 0))).mutate(graph((0, 1)), rng)


class VandalOfVectors(Vandal):
    adds = {}  # noqa: RUF012


def test_an_encodings_python_rules_hold_for_compiled_operators(rng):
    flat, masked = (CASES[name].create(2, rng) for name in ("flat", "masked"))
    with pytest.raises(mt.IllegalGenomeError, match=r"Vandal[\s\S]*length"):
        mt.Mutator(VandalOfVectors(edit=(DROP, "genes", "value", 0, 0))).mutate(flat, rng)
    with pytest.raises(mt.IllegalGenomeError, match=r"Vandal[\s\S]*slots"):
        mt.Mutator(Vandal(edit=(DROP, "edges", "weight", 0, 0))).mutate(masked, rng)
    capped = graph((0, 1), (0, 7, {"enabled": False}), max_edges=1)
    with pytest.raises(mt.IllegalGenomeError, match=r"Vandal[\s\S]*max_edges"):
        mt.Mutator(Vandal(edit=(WRITE, "edges", "enabled", 1, 1))).mutate(capped, rng)
