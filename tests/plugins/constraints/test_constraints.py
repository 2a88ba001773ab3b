from collections import Counter

import attrs
import networkx as nx
import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis.extension import Constraint, Observer
from tests.oracles import Oracle
from tests.samples import WIRED, copies, graph, grown

MEASURES = {
    "max_fan_in": lambda network: max(degree for _, degree in network.in_degree),
    "max_depth": nx.dag_longest_path_length,
}


@pytest.mark.parametrize("name", MEASURES)
def test_a_constraint_leaves_exactly_the_moves_that_keep_to_it(name, rng):
    limit, parents = mt.constraint(name, limit=3), grown(WIRED["graph"], 60, rng)
    narrowed, struck = mt.candidates(parents, "add_edge", constraints=limit), 0
    for genome, every, kept in zip(
        parents, mt.candidates(parents, "add_edge"), narrowed, strict=True
    ):
        network = Oracle(genome).graph
        if MEASURES[name](network) <= 3:
            assert kept == [
                move for move in every if MEASURES[name](nx.DiGraph([*network.edges, move])) <= 3
            ]
            struck += len(every) - len(kept)
    assert struck > 10


@pytest.mark.parametrize("plan", [mt.preset("basic", probability=1), "cnn-neat"])
@pytest.mark.parametrize("name", MEASURES)
def test_no_genome_of_a_run_breaks_a_constraint_that_it_names(name, plan):
    def highest(**rules):
        evolution, seen = mt.Evolution(WIRED["graph"], plan, seed=1, population=6, **rules), 0
        for _ in range(12):
            measures = [MEASURES[name](Oracle(genome).graph) for genome in evolution.ask()]
            evolution.tell(measures)
            seen = max(seen, *measures)
        return seen

    assert highest(constraints=[{"name": name, "limit": 3}]) == 3 < highest()


class FromLowInputs(Constraint):
    def allows(self, operator, batch, loci):
        return loci[:, 0] % 7 == 0


def test_the_draw_is_uniform_among_the_moves_that_are_left_and_repeats(rng):
    parents, mutator = (
        copies(graph(inputs=30), 6000),
        mt.Mutator("add_edge", constraints=FromLowInputs()),
    )
    offspring = mutator.mutate(parents, rng)
    drawn = Counter(record.steps[0].move[0] for record in offspring.records)
    assert drawn.keys() == {0, 7, 14, 21, 28}
    assert stats.chisquare(list(drawn.values())).pvalue > 1e-3
    assert all(
        mutator.replay(offspring.records[i], parents) == offspring.children[[i]] for i in range(20)
    )


def test_when_every_move_is_struck_the_next_operator_is_tried_or_the_record_says_why(rng):
    parents, shallow = copies(graph((0, 2), inputs=2), 30), mt.constraint("max_depth", limit=1)
    records = (
        mt.Mutator(mt.one_of({"split_edge": 99, "add_edge": 1}), "split_edge", constraints=shallow)
        .mutate(parents, rng)
        .records
    )
    assert {record.steps[0].operator for record in records} == {"add_edge"}
    assert (
        records[0].steps[1].reason
        == "no legal move (split_edge: every move is rejected by max_depth)"
    )


def test_a_parent_past_the_limit_can_still_change_but_not_go_further(rng):
    deep, limit = graph((0, 5), (5, 6), (6, 1), (0, 1)), mt.constraint("max_depth", limit=1)
    assert mt.candidates(deep, "split_edge", constraints=limit)[0] == [[0, 1]]
    assert (
        mt.Mutator(mt.operator("reset", rate=1), constraints=limit)
        .mutate(deep, rng)
        .records[0]
        .changed
    )


class Positive(Constraint):
    def excess(self, population):
        return -mt.decode(population)[:, 0]


def test_a_rejected_parameter_step_leaves_the_genome_as_it_was(rng):
    children = mt.Mutator(mt.operator("reset", rate=1), constraints=Positive()).mutate_array(
        np.full((400, 2), 2.0), rng
    )
    kept = (children == 2).all(axis=1)
    assert 150 < kept.sum() < 250
    assert (children[~kept, 0] >= 0).all()


@attrs.frozen
class Diary(Observer):
    seen: list = attrs.Factory(list)

    def observe(self, operator, genomes, moves):
        self.seen.extend(
            (genome, operator.name, move)
            for genome, move in zip(genomes.tolist(), moves, strict=True)
        )


def test_observers_see_the_moves_that_are_made_and_no_trials(rng):
    parents, diaries, limit = (
        grown(WIRED["graph"], 40, rng),
        [Diary(), Diary()],
        mt.constraint("max_fan_in", limit=3),
    )
    step = mt.one_of(["add_edge", "remove_node"])
    watched = mt.Mutator(step, constraints=limit, observers=diaries).mutate(
        parents, np.random.default_rng(1)
    )
    made = [
        (child, s.operator, s.move)
        for child, r in enumerate(watched.records)
        for s in r.steps
        if s.operator
    ]
    assert sorted(diaries[0].seen) == sorted(diaries[1].seen) == made
    assert (
        watched.children
        == mt.Mutator(step, constraints=limit).mutate(parents, np.random.default_rng(1)).children
    )


def test_a_constraint_that_does_not_fit_is_refused(cli):
    result = cli("run", "rastrigin", "--set", 'constraints=[{name="max_depth", limit=2}]')
    assert "the constraint 'max_depth' does not fit this flat encoding" in result.stderr
