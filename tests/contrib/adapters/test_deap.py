import array
import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import algorithms, base, creator, tools

import mutatis as mt
from mutatis_contrib.adapters.deap import Individual, Operators
from tests.contrib.adapters.problems import NOISE, XOR_GRAPH, XOR_PLAN, sphere, xor_errors

creator.create("Loss", base.Fitness, weights=(-1.0,))
for name, kind in {"Batched": Individual, "Listed": list, "Numpy": np.ndarray}.items():
    creator.create(name, kind, fitness=creator.Loss)
creator.create("Packed", array.array, typecode="d", fitness=creator.Loss)

FLAT = mt.encoding("flat", genes=5, dtype="float64")


def evolve(operators, kind, evaluate, size, generations, **tools_in_place_of_ours):
    random.seed(1)
    toolbox = base.Toolbox()
    usual = {"mutate": operators.mutate, "mate": operators.mate, "evaluate": evaluate}
    for name, function in (usual | tools_in_place_of_ours).items():
        toolbox.register(name, function)
    toolbox.register("select", tools.selTournament, tournsize=4)
    best = tools.HallOfFame(1, similar=np.array_equal)
    population = operators.create(kind, size)
    for _ in range(0, generations, 5):
        algorithms.eaSimple(population, toolbox, 0.3, 0.7, 5, halloffame=best, verbose=False)
        if best[0].fitness.values[0] < 0.1:
            break
    return operators.gather(population), best[0].fitness.values[0]


def test_deaps_loop_solves_a_flat_task_alike_with_every_kind_of_individual():
    kinds = creator.Batched, creator.Listed, creator.Numpy, creator.Packed
    ends = {
        evolve(Operators(NOISE, FLAT, seed=1), k, lambda x: (sphere(x),), 24, 200) for k in kinds
    }
    ((_, error),) = ends
    assert error < 0.1


def test_deaps_loop_solves_xor_with_graphs_repeatably():
    def run():
        operators = Operators(XOR_PLAN, XOR_GRAPH, seed=1, crossover="union_crossover")

        def all_at_once(_, individuals):
            return xor_errors(operators.gather(individuals))[:, None].tolist()

        return evolve(operators, creator.Batched, print, 100, 300, map=all_at_once)

    assert (first := run()) == run()
    assert first[1] < 0.1


def test_deaps_own_operators_and_threads_work_on_our_individuals():
    def run(kind, **options):
        operators = Operators(NOISE, FLAT, seed=1)
        return evolve(operators, kind, lambda x: (sphere(x),), 20, 5, **options)

    with ThreadPoolExecutor(3) as pool:
        for mate in (tools.cxTwoPoint, lambda a, b: tools.cxBlend(a, b, 9)):
            assert run(creator.Batched, mate=mate, map=pool.map) == run(creator.Listed, mate=mate)


@pytest.mark.parametrize("encoding", [FLAT, XOR_GRAPH], ids=["flat", "graph"])
def test_a_child_is_the_same_whenever_it_is_read(encoding):
    def chain(read):
        first, second = Operators("basic", encoding, seed=1), Operators("reset", encoding, seed=2)
        people, chance = first.create(creator.Batched, 6), random.Random(1)
        for _ in range(40):
            one, other = chance.sample(people, 2)
            operators = chance.choice([first, first, second])
            operators.mate(one, other) if chance.random() < 0.4 else operators.mutate(one)
            read(one)
        return first.gather(people)

    assert chain(list) == chain(id)


def test_a_generations_children_take_one_call(monkeypatch):
    operators, sizes, mutate = Operators(NOISE, FLAT, seed=1), [], mt.Mutator.mutate
    people = operators.create(creator.Batched, 50)
    monkeypatch.setattr(
        mt.Mutator, "mutate", lambda *a, **k: sizes.append(len(a[1])) or mutate(*a, **k)
    )
    assert [operators.mutate(each)[0] for each in people][7].record.steps[0].operator == "gaussian"
    assert sizes == [50]


def test_clones_and_pickles_do_not_follow_the_original():
    operators = Operators(mt.operator("gaussian", rate=1), FLAT, seed=1)
    (original,) = operators.mutate(creator.Batched([0] * 5))
    clone, pickled = copy.deepcopy(original), pickle.loads(pickle.dumps(original))
    assert clone == pickled == original
    original[0] = 4
    np.asarray(clone)[:] = 0
    assert clone == pickled != operators.mutate(original)[0]


@pytest.mark.parametrize("kind", [creator.Batched, creator.Listed])
def test_schedules_see_one_generation_for_a_crossover_and_a_mutation(kind):
    fading = mt.operator("gaussian", rate=mt.Schedule(1, 0, generations=3))
    operators = Operators(fading, mt.encoding("flat", genes=50), seed=1)
    one, other, changed = kind([0.0] * 50), kind([1.0] * 50), []
    for _ in range(3):
        crossed = list(operators.mate(one, other)[0])
        changed.append(list(operators.mutate(one)[0]) != crossed)
    assert changed == [True, True, False]


def test_zeros_crossed_with_ones_are_real_mixtures_in_the_type_given():
    operators = Operators("gaussian", mt.encoding("flat", genes=50), seed=1)
    for dtype in (np.float32, np.float64):
        for child in operators.mate(
            Individual(np.zeros(50, dtype)), Individual(np.ones(50, dtype))
        ):
            assert (set(child), np.asarray(child).dtype) == ({0, 1}, dtype)


def test_parents_outside_the_bounds_give_children_within_them():
    operators = Operators(NOISE, FLAT, seed=1)
    for _ in range(2):
        (child,) = operators.mutate([99.0, -99.0, 0.0, 7.0, 5.0])
        assert max(map(abs, child)) <= 5


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_lists_one_after_another_get_the_children_that_a_batch_would(dtype):
    parents = [[0.1, 0.2, 0.3], [0.7, 1, -2], [1e30, -9.0, 0.1], [4.9999999, 0.0, 0.0]] * 2
    flat, gaussian = mt.encoding("flat", genes=3, dtype=dtype), mt.operator("gaussian", rate=0.5)
    one, other = (Operators(gaussian, flat, seed=1) for _ in range(2))
    batched = [other.mutate(Individual(genes))[0] for genes in parents]
    assert [one.mutate(list(genes))[0] for genes in parents] == [*map(list, batched)]
    with pytest.raises(mt.MutatisError, match="finite"):
        one.mutate([0.1, float("nan"), 0.3])
    with pytest.raises(mt.MutatisError, match="must hold floats"):
        one.mutate([0.1, "0.2", 0.3])


def test_a_run_can_start_from_given_genomes(rng):
    given, operators = (start := XOR_GRAPH.create(2, rng)), Operators("basic", start, seed=1)
    first = operators.gather(operators.create(creator.Listed, 9))
    assert (first[:2], len(set(first))) == (given, 9)


def test_misuse_is_refused_and_spoils_no_later_child():
    operators = Operators(NOISE, FLAT, seed=1)
    for call, message in (
        (lambda: operators.mutate([0.0] * 4), "has 4 items, but this flat encoding needs 5"),
        (lambda: operators.mutate(np.zeros(5, int)), "must hold floats"),
        (lambda: Operators("basic", XOR_GRAPH, seed=1).mutate([0.5]), "one Member"),
        (lambda: Operators("aligned_crossover", FLAT, seed=1), "crossover="),
        (lambda: Operators("add_edge", FLAT, seed=1), "does not fit"),
        (lambda: Operators("gaussian", "flat", seed=1), "must be an encoding"),
    ):
        with pytest.raises(mt.MutatisError, match=message):
            call()
    (spoilt,) = operators.mutate(Individual([np.nan] * 5))
    for _ in range(2):
        with pytest.raises(mt.IllegalGenomeError, match="nan"):
            list(spoilt)
    assert np.isfinite(operators.mutate(Individual([0.0] * 5))[0]).all()
