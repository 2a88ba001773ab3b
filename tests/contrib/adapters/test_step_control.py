"""The loop's controllers at work in other libraries' loops."""

import pickle
import random

import attrs
import cloudpickle
import numpy as np
import pytest
from deap import algorithms, base, creator, tools
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from ribs.archives import GridArchive
from ribs.schedulers import Scheduler

import mutatis as mt
from mutatis.extension import Controller
from mutatis_contrib.adapters import deap, pymoo, pyribs
from tests.contrib.adapters.problems import NOISE, XOR_GRAPH, sphere, xor_errors
from tests.contrib.adapters.test_host_field_cases import DIRECTIONS, TwoAims

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]


def ellipsoid(rows):
    return ((rows - 2) @ ROTATION) ** 2 @ np.geomspace(1, 1e4, 6)


class Single(Problem):
    def __init__(self, function, **settings):
        super().__init__(**{"n_var": 6, "xl": -5, "xu": 5} | settings)
        self.function = function

    def _evaluate(self, rows, out):
        out["F"] = self.function(rows)
        if self.n_ieq_constr:
            out["G"] = rows[:, 0] - 1


def in_ga(problem, plan, generations, start=None, **settings):
    algorithm = GA(24, **pymoo.operators(plan, start, **settings))
    return minimize(problem, algorithm, ("n_gen", generations), seed=1)


def in_map_elites(plan, batches, seed=1, **settings):
    archive = GridArchive(
        solution_dim=6, dims=[8, 8], ranges=[(-4, 4)] * 2, qd_score_offset=-60, seed=seed
    )
    emitter = pyribs.Emitter(archive, plan, mt.encoding("flat", genes=6), seed=seed, **settings)
    scheduler = Scheduler(archive, [emitter])
    for _ in range(batches):
        solutions = scheduler.ask()
        assert len(solutions) == emitter.batch_size
        scheduler.tell(-sphere(solutions), solutions[:, :2])
    return archive


def test_auto_beats_basic_and_its_own_uncontrolled_steps_in_pymoo():
    auto, basic = (in_ga(Single(sphere), plan, 60).F[0] for plan in ("auto", "basic"))
    assert auto < min(basic, in_ga(Single(sphere), "auto", 60, control="none").F[0]) / 10


def test_auto_learns_correlations_in_pymoo():
    blind = in_ga(Single(ellipsoid), "auto", 150, control="self_adaptive")
    assert in_ga(Single(ellipsoid), "auto", 150).F[0] < 1e-4 < 0.1 < blind.F[0]


def test_autos_search_keeps_to_pymoos_constraints():
    assert in_ga(Single(sphere, n_ieq_constr=1), "auto", 120).F[0] == pytest.approx(1, abs=0.01)


def test_auto_grows_a_network_in_pymoo():
    problem = Single(lambda rows: xor_errors(pymoo.gather(rows)), n_var=1)
    assert in_ga(problem, "auto", 80, XOR_GRAPH).F[0] < 0.1


def test_step_control_brings_nsga2_nearer_to_a_front():
    def distance(control):
        algorithm = NSGA2(30, **pymoo.operators("auto", control=control))
        front = minimize(get_problem("dtlz2", 10, 2), algorithm, ("n_gen", 60), seed=1).F
        return np.mean(np.hypot(*front.T)) - 1

    assert distance(None) < distance("none") / 10


@pytest.mark.parametrize("graphs", [False, True])
def test_strengths_adapt_where_children_come_one_at_a_time(graphs):
    algorithm = MOEAD(DIRECTIONS, **pymoo.operators("auto", XOR_GRAPH if graphs else None))
    result = minimize(TwoAims(graphs), algorithm, ("n_gen", 5), seed=1)
    assert len({each.get("mutatis_strength") for each in result.pop}) > 2


def test_a_pickled_algorithm_goes_on_as_the_original_does():
    algorithm = GA(25, **pymoo.operators("auto")).setup(Single(sphere), seed=1)
    for _ in range(5):
        algorithm.next()
    twin = pickle.loads(cloudpickle.dumps(algorithm))
    for _ in range(5):
        algorithm.next(), twin.next()
    assert (algorithm.pop.get("X") == twin.pop.get("X")).all()


def test_a_mutation_that_serves_a_second_run_forgets_the_first():
    operators = pymoo.operators("auto")
    first, second = (
        minimize(Single(sphere), GA(24, **operators), ("n_gen", 6), copy_algorithm=False, seed=1)
        for _ in range(2)
    )
    assert (first.pop.get("X") == second.pop.get("X")).all()


def test_auto_beats_basic_in_pyribs_and_repeats():
    auto, basic = (in_map_elites(plan, 60).stats for plan in ("auto", "basic"))
    assert auto.qd_score > basic.qd_score
    assert auto.obj_max > basic.obj_max
    assert in_map_elites("auto", 60).stats.qd_score == auto.qd_score


def test_auto_beats_basic_in_deap_alike_on_lists_and_on_our_individuals():
    def error(plan, kind):
        random.seed(1)
        operators = deap.Operators(plan, mt.encoding("flat", genes=6), seed=1)
        toolbox = base.Toolbox()
        toolbox.register("mutate", operators.mutate)
        toolbox.register("mate", operators.mate)
        toolbox.register("select", tools.selBest)
        toolbox.register("evaluate", lambda genes: (sphere(genes),))
        people = operators.create(kind, 6)
        algorithms.eaMuPlusLambda(people, toolbox, 6, 24, 0.2, 0.8, 80, verbose=False)
        return people[0].fitness.values[0]

    auto = error("auto", creator.Ours)
    assert error("auto", creator.AsList) == auto < error("basic", creator.Ours) / 10


def test_a_strangers_controller_sets_the_strengths_and_hears_the_gains_in_both_hosts():
    heard = []

    @attrs.frozen(kw_only=True)
    class Constant(Controller):
        def draw(self, inherited, rng, ages=0):
            return np.full(len(inherited), 0.75)

        def update(self, gains, strengths):
            heard.extend(zip(gains > 0, strengths, strict=True))
            return self

    in_ga(Single(sphere), NOISE, 4, control=Constant())
    assert (len(heard), set(heard)) == (2 * 24, {(True, 0.75), (False, 0.75)})
    heard.clear()
    in_map_elites(NOISE, 4, control=Constant())
    assert (len(heard), set(heard)) == (3 * 64, {(True, 0.75), (False, 0.75)})
