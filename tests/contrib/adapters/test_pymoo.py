import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import Termination
from pymoo.operators.crossover.nox import NoCrossover
from pymoo.optimize import minimize

import mutatis as mt
from mutatis_contrib.adapters.pymoo import (
    Crossover,
    Duplicates,
    Mutation,
    Sampling,
    gather,
    operators,
)
from tests.contrib.adapters.problems import NOISE, XOR_GRAPH, XOR_PLAN, sphere, xor_errors


class Solved(Termination):
    def _update(self, algorithm):
        return float(algorithm.opt.get("F")[:, 0].min() < 0.1 or algorithm.n_gen >= 400)


class Sphere(Problem):
    def __init__(self, variables=5, xl=-5, xu=5):
        super().__init__(n_var=variables, xl=xl, xu=xu)

    def _evaluate(self, rows, out):
        out["F"] = sphere(rows)


class ErrorAgainstSize(Problem):
    def __init__(self):
        super().__init__(n_var=1, n_obj=2)

    def _evaluate(self, rows, out):
        genomes = gather(rows)
        sizes = [sum(edge.enabled for edge in genome.edges) for genome in genomes]
        out["F"] = np.column_stack([xor_errors(genomes), sizes])


@pytest.mark.parametrize("bounds", [(-5, 5), (None, None)])
def test_pymoos_ga_solves_a_flat_task_repeatably(bounds):
    algorithm = GA(30, **operators(NOISE))
    first, second = (minimize(Sphere(5, *bounds), algorithm, Solved(), seed=1) for _ in "ab")
    assert first.F[0] < 0.1
    assert (first.pop.get("X") == second.pop.get("X")).all()
    assert first.X.dtype == np.float64


def test_nsga2_trades_error_against_size_and_solves_xor_repeatably():
    algorithm = NSGA2(50, **operators(XOR_PLAN, XOR_GRAPH, crossover="union_crossover"))
    first, second = (minimize(ErrorAgainstSize(), algorithm, Solved(), seed=1) for _ in "ab")
    assert gather(first.X) == gather(second.X)
    assert first.F[:, 0].min() < 0.1
    assert first.F[:, 1].min() == 1
    assert xor_errors(gather(first.X)) == pytest.approx(first.F[:, 0])


def test_without_crossover_parents_keep_their_genes_and_children_get_a_fitness_of_their_own():
    algorithm = GA(20, **operators(NOISE) | {"crossover": NoCrossover()})
    result = minimize(Sphere(), algorithm, ("n_gen", 10), seed=1)
    assert result.pop.get("F")[:, 0] == pytest.approx(sphere(result.pop.get("X")))
    assert result.algorithm.evaluator.n_eval == 200


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_children_keep_their_type_and_to_both_the_problems_and_the_encodings_bounds(dtype, rng):
    problem = Sphere(3, np.array([-9, 0.1, -9]), np.array([9, 0.3, 9]))
    flat = mt.encoding("flat", genes=3, bounds=(-2, 2), frozen=[2])
    parents = Population.new(X=np.tile(np.array([50, -50, 1], dtype), (200, 1)))
    mutation = Mutation(mt.operator("gaussian", rate=1, sigma_base=9), flat)
    children = mutation(problem, parents, random_state=rng).get("X")
    assert children.dtype == dtype
    assert (children.min(axis=0).astype(float) >= [-2, 0.1, 1]).all()
    assert (children.max(axis=0).astype(float) <= [2, 0.3, 1]).all()
    assert len(mutation.records) == 200


def test_sbx_and_polynomial_give_finite_children_of_parents_outside_the_bounds(rng):
    rows = rng.uniform(-50, 50, (40, 5))
    pairs = Population.new(X=rows).reshape(20, 2)
    crossed = Crossover("sbx", prob=1)(Sphere(), pairs, random_state=rng)
    mutated = Mutation("polynomial")(Sphere(), Population.new(X=rows), random_state=rng)
    assert (abs(np.vstack([crossed.get("X"), mutated.get("X")])) <= 5).all()


def test_a_share_is_mutated_and_a_copy_spares_the_original(rng):
    parents = Population.new(X=np.zeros((1000, 5)))
    mutation = Mutation(mt.Mutator("aligned_crossover", mt.operator("reset", rate=1)), prob=0.3)
    children = mutation.do(Sphere(), parents, inplace=False, random_state=rng)
    assert children.get("X").any(axis=1).mean() == pytest.approx(0.3, abs=0.05)
    assert not parents.get("X").any()


def test_schedules_follow_the_algorithms_generation():
    fading = mt.operator("gaussian", rate=mt.Schedule(1, 0, generations=3))
    algorithm = GA(10, mutation=Mutation(fading), eliminate_duplicates=False)
    for generations, changes in ((3, True), (4, False)):
        result = minimize(Sphere(), algorithm, ("n_gen", generations), seed=1)
        assert result.algorithm.mating.mutation.records.changed.any() == changes


def test_zeros_crossed_with_ones_are_real_mixtures(rng):
    parents = Population.new(X=np.array([np.zeros(50), np.ones(50)]))
    children = Crossover(prob=1)(Sphere(50), [parents], random_state=rng)
    assert [set(row) for row in children.get("X")] == [{0, 1}, {0, 1}]
    assert parents.get("X").sum(axis=1).tolist() == [0, 50]


def test_a_child_with_its_parents_genes_is_a_duplicate(rng):
    parents = Sampling(XOR_GRAPH.create(2, rng))(ErrorAgainstSize(), 30, random_state=rng)
    mutation = Mutation(mt.operator("gaussian", rate=0.2), XOR_GRAPH)
    children = mutation.do(ErrorAgainstSize(), parents, inplace=False, random_state=rng)
    new = Duplicates().do(Population.merge(children, children), parents)
    assert 0 < len(new) == (mutation.records.changed > 0).sum() < 30


def test_a_problem_of_another_width_is_refused():
    with pytest.raises(mt.MutatisError, match="n_var=5, but this graph encoding needs n_var=1"):
        minimize(Sphere(), GA(**operators("basic", XOR_GRAPH)), seed=1)
