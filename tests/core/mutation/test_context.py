import attrs
import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis.extension import Candidates, Constraint, Edits, Observer, Operator, hookimpl
from mutatis.mutation.plan import describe_steps, read_steps

FLAT = mt.encoding("flat", genes=2, dtype="float64", bounds="none")


@attrs.frozen
class Write(Operator):
    """Writes the context's `own` into the first gene, and the sum of `common` into the second."""

    def candidates(self, batch):
        return Candidates.one_where(np.ones(len(batch.genomes), bool))

    def apply(self, batch, moves):
        genomes, first = batch.genomes, np.zeros(len(batch.genomes), int)
        edits = Edits().set("genes", genomes, first, value=batch.context["own"][genomes])
        return edits.set("genes", genomes, first + 1, value=np.sum(batch.context["common"]))


@attrs.frozen
class Copy(Write):
    needs_mates = True

    def apply(self, batch, moves):
        own = batch.context["mate_own"][batch.genomes]
        return Edits().set("genes", batch.genomes, np.zeros(len(own), int), value=own)


@attrs.frozen
class NotNegative(Constraint):
    @hookimpl
    def mutatis_check(self, population, genomes):
        below = population.tables["genes"]["value"].reshape(-1, 2).min(axis=1) < 0
        return [mt.Violation(g, "genes", "sign", "it is negative") for g in below.nonzero()[0]]


def context(count):
    return {"own": np.arange(count), "common": mt.Shared([1, 2, 4])}


@pytest.mark.parametrize("executor", [None, "threads", "processes"])
def test_a_context_is_cut_with_the_batch_and_reaches_replay(executor, rng):
    parents, mutator = FLAT.create(40, rng), mt.Mutator(Write, constraints=NotNegative())
    made = mutator.mutate(parents, rng, context=context(40), workers=2, executor=executor)
    assert mt.decode(made.children).tolist() == [[own, 7] for own in range(40)]
    assert mutator.replay(made.records[31], parents) == made.children[[31]]


def test_a_brood_gives_each_child_its_parents_and_its_mates_values(rng):
    cone = mt.propose_batch(
        FLAT.create(5, rng), rng, {"write": Write, "copy": Copy}, depth=2, context=context(5)
    )
    for child, record in enumerate(cone.records):
        if record.label == "write":
            assert mt.decode(cone.children)[child, 0] == cone.records.ancestry(child)[0].parent
        elif record.depth == 1:
            assert mt.decode(cone.children)[child, 0] == record.mate


def test_a_context_of_the_wrong_length_is_refused_by_name(rng):
    with pytest.raises(mt.MutatisError, match=r"'own' has 3 values for 4 parents.*Shared"):
        mt.Mutator(Write).mutate(FLAT.create(4, rng), rng, context=context(3))
    with pytest.raises(KeyError, match="the context has no 'own'"):
        mt.Mutator(Write).mutate(FLAT.create(4, rng), rng)


def test_a_steps_probability_can_come_from_the_context(rng):
    step = {"operator": "reset", "rate": 1, "probability": {"context": "now", "default": 0.0}}
    mutator, parents = read_steps([step]), FLAT.create(3000, rng)
    made = mutator.mutate(parents, rng, context={"now": np.tile([0, 1, 0.3], 1000)})
    never, always, some = (made.records.changed > 0).reshape(-1, 3).sum(axis=0)
    assert (never, always) == (0, 1000)
    assert stats.binomtest(int(some), 1000, 0.3).pvalue > 0.001
    assert not mutator.mutate(parents, rng).records.changed.any()
    assert read_steps(describe_steps(mutator, FLAT)) == mutator


def test_a_constraint_that_implements_the_check_hook_rules_out_moves(rng):
    step, parents = mt.operator("gaussian", rate=1, sigma_base=2), FLAT.encode(np.ones((200, 2)))
    made = mt.Mutator(step, constraints=NotNegative()).mutate(parents, rng)
    assert mt.decode(made.children).min() >= 0
    assert 0 < np.count_nonzero(made.records.changed) < 200


def test_an_observer_that_implements_the_check_hook_is_heard(rng):
    class Watch(Observer):
        mutatis_check = NotNegative.mutatis_check

    with pytest.raises(mt.IllegalGenomeError, match="it is negative"):
        mt.Mutator("reset", observers=Watch()).mutate(FLAT.create(200, rng), rng)
