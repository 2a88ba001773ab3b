"""A call on one genome takes a shorter way, which must never show in its result."""

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import CompiledOperator, Observer
from mutatis.extension.program import Program
from mutatis.kernels import add_row, marks, write
from mutatis_plugins.encodings.flat import Flat
from tests.core.mutation.test_driver import CASES, Wrapper, assert_alike, compiled_for, parents_of
from tests.samples import graph

pytestmark = pytest.mark.bounds


@pytest.fixture
def tries(monkeypatch):
    """Whether each try at the shorter way made the child."""
    outcomes, run_one = [], Program.run_one

    def noting(*arguments):
        outcomes.append(bool(made := run_one(*arguments)))
        return made

    monkeypatch.setattr(Program, "run_one", noting)
    return outcomes


def assert_a_line_is_as_by_the_hooks(steps, parent, generations=6):
    mutators = mt.Mutator(*steps), mt.Mutator(*steps, observers=[Wrapper()])
    streams = [np.random.default_rng(1) for _ in mutators]
    for turn in range(generations):
        digest = parent.replace().digest()
        short, hooked = (
            mutator.mutate(parent, rng, strength=turn / 2)
            for mutator, rng in zip(mutators, streams, strict=True)
        )
        assert_alike(short, hooked)
        assert parent.replace().digest() == digest
        assert mutators[0].replay(short.records[0], parent) == short.children
        parent = short.children
        assert mt.check(parent) == []
    assert streams[0].random() == streams[1].random()


@pytest.mark.parametrize("name", CASES)
def test_every_compiled_operator_gives_the_child_and_record_of_the_hooks(name, tries):
    parents = parents_of(name, 2)
    for operator in compiled_for(parents.encoding):
        if not operator.needs_mates:
            assert_a_line_is_as_by_the_hooks([operator], parents[[-1]])
    assert sum(tries) > 20


def test_a_genome_that_outgrows_its_room_or_its_log_is_made_all_the_same(tries):
    fan = graph(
        *((i, 40) for i in range(20)), *((40, 20 + i) for i in range(20)), inputs=20, outputs=20
    )
    assert_a_line_is_as_by_the_hooks([mt.one_of(["dissolve_node"], 0.3)], fan, 12)
    assert False in tries
    tries.clear()
    assert_a_line_is_as_by_the_hooks([mt.repeat("split_edge", 200)], graph((0, 1)), 2)
    assert tries == [False]


@attrs.frozen(kw_only=True)
class Faulty(CompiledOperator):
    """Needs much scratch space. Its weight is not finite, or it adds a row that it never stated."""

    fault: int = 0

    def constants(self, binding):
        return binding.table("edges"), binding.column("edges", "weight"), self.fault

    @staticmethod
    def count_moves(genome, constants):
        marks(genome, 10_000_000 * (constants[2] == 0))
        return 1

    @staticmethod
    def make_move(genome, constants, move, key):
        write(genome, constants[1], 0, np.nan if constants[2] == 1 else 0.25)
        if constants[2] == 2:
            add_row(genome, constants[0])


def test_an_operator_gets_all_the_scratch_space_that_it_asks_for(tries):
    assert_a_line_is_as_by_the_hooks([Faulty()], graph((0, 1)), 2)
    assert tries == [False]


@pytest.mark.parametrize(("fault", "message"), [(1, "finite"), (2, "more rows than")])
def test_a_fault_is_reported_on_every_call(fault, message, tries, rng):
    mutator, parent = mt.Mutator(Faulty(fault=fault)), graph((0, 1))
    for _ in range(2):
        with pytest.raises(mt.MutatisError, match=message):
            mutator.mutate(parent, rng)
    assert tries == [False]


def test_later_calls_are_checked_and_observed_as_the_first_is(rng):
    parent, seen = mt.encoding("flat", genes=3).create(1, rng), []

    class Noting(Observer):
        def observe(self, *arguments):
            seen.append(arguments)

    plain, observed = mt.Mutator("gaussian"), mt.Mutator("gaussian", observers=[Noting()])
    for mutator in (plain, observed, observed):
        mutator.mutate(parent, rng)
    assert len(seen) == 2
    broken = parent.replace(
        {"genes": parent.tables["genes"].replace({"value": np.full(3, np.nan, "f")})}
    )
    with pytest.raises(mt.IllegalGenomeError, match="illegal parents"):
        plain.mutate(broken, rng)
    for strength in (-1.0, np.nan, np.inf):
        with pytest.raises(mt.MutatisError, match="strength"):
            plain.mutate(parent, rng, strength=strength)


@pytest.mark.parametrize("method", ["mutable", "mutable_in"])
def test_a_subclass_of_flat_has_its_own_mask_kept(method, rng):
    def first_only(self, population, *_):
        return np.tile([True, False, False], len(population))

    parent = type("Own", (Flat,), {method: first_only})(genes=3).create(1, rng)
    mutator, before = mt.Mutator(mt.operator("gaussian", rate=1)), mt.decode(parent)[0]
    for _ in range(2):
        after = mt.decode(mutator.mutate(parent, rng).children)[0]
        assert (after != before).tolist() == [True, False, False]
