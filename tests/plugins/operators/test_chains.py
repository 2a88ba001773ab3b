"""State machines that chain every operator, on every encoding."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import mutatis as mt
from mutatis.extension import discovery
from tests.oracles import Oracle, frozen_genes
from tests.samples import ENCODINGS, WIRED, untidy

pytestmark = pytest.mark.bounds

SEEDS = st.integers(0, 2**32).map(np.random.default_rng)
STRONG = {"gaussian": {"rate": 0.7, "sigma_base": 3}, "multiplicative": {"rate": 1, "sigma": 2}}


@pytest.mark.parametrize("name", ENCODINGS)
def test_children_stay_legal_whatever_the_order_of_operators(name):
    encoding, wired = ENCODINGS[name], name in WIRED
    everything = [mt.operator(n, **STRONG.get(n, {})) for n in discovery.names("operator")]
    operators = st.sampled_from([each for each in everything if not each.misfit(encoding)])

    class Chain(RuleBasedStateMachine):
        @initialize(rng=SEEDS)
        def found(self, rng):
            self.population = encoding.create(3, rng)
            if wired:
                self.population = mt.concatenate([self.population, untidy(encoding, 3, rng)])

        @rule(
            chosen=st.lists(operators, min_size=1, max_size=3), times=st.integers(1, 3), rng=SEEDS
        )
        def mutate(self, chosen, times, rng):
            parents, digest = self.population, self.population.digest()
            mates = parents[rng.permutation(len(parents))]
            mutator = mt.Mutator(mt.repeat(mt.one_of(chosen), times))
            offspring = mutator.mutate(parents, rng, mates=mates)
            self.population = offspring.children
            assert parents.digest() == digest
            assert mutator.replay(offspring.records[1], parents, mates) == offspring.children[[1]]
            for parent, child in zip(parents, offspring.children, strict=True) if wired else ():
                before, after = Oracle(parent), Oracle(child)
                assert frozen_genes(child) == frozen_genes(parent)
                assert before.fed(before.graph) & before.outputs <= after.fed(after.graph)
                dead = [
                    each.hidden - each.spare - each.live(each.graph) for each in (before, after)
                ]
                assert dead[0] or not dead[1]
                grew = after.graph.size() > before.graph.size()
                assert not (grew and after.graph.size() > (encoding.max_edges or 999))

        @invariant()
        def is_legal_and_decodes(self):
            assert mt.check(self.population) == []
            assert not wired or all(Oracle(genome).is_legal() for genome in self.population)
            values = mt.decode(self.population)
            if encoding.name == "conv":
                values = values(np.ones((2, *encoding.image))).numpy()
                assert values.shape == (len(self.population), 2, encoding.classes)
            elif encoding.ports:
                values = values(np.ones((2, encoding.ports[0])))
            assert np.isfinite(values).all()
            assert values.dtype == (encoding.dtype or "float32")

    run_state_machine_as_test(Chain, settings=settings(max_examples=8, stateful_step_count=15))
