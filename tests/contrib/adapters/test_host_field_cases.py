"""Hosts and models as users really have them, each with the right result."""

import array
import copy
import random

import numpy as np
import pytest
import torch
from deap import algorithms, base, creator, tools
from pymoo.algorithms.moo.ctaea import CTAEA
from pymoo.algorithms.moo.moead import MOEAD, ParallelMOEAD
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.duplicate import DefaultDuplicateElimination
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from ribs.archives import GridArchive
from torch import nn
from torch.nn.utils import prune

import mutatis as mt
from mutatis_contrib.adapters import deap, pymoo, pyribs
from mutatis_contrib.adapters.mlp import from_mlp
from mutatis_contrib.adapters.models import from_model, load_into
from tests.contrib.adapters.problems import NOISE, XOR_GRAPH, sphere, xor_errors

DIRECTIONS = np.column_stack([np.linspace(0, 1, 8), np.linspace(1, 0, 8)])


class Distance(Problem):
    def __init__(self, optimum, xl, xu):
        super().__init__(n_var=2, xl=xl, xu=xu)
        self.optimum = optimum

    def _evaluate(self, rows, out):
        out["F"] = ((rows - self.optimum) ** 2).sum(axis=1)


class TwoAims(Problem):
    def __init__(self, graphs):
        super().__init__(n_var=1 if graphs else 3, n_obj=2)

    def _evaluate(self, rows, out):
        if self.n_var == 1:
            genomes = pymoo.gather(rows)
            out["F"] = np.column_stack([xor_errors(genomes), mt.decode(genomes)([1, 1]) ** 2])
        else:
            out["F"] = np.column_stack([sphere(rows), sphere(-rows)])


@pytest.mark.parametrize("graphs", [False, True])
@pytest.mark.parametrize("kind", [MOEAD, ParallelMOEAD, NSGA3, CTAEA, RVEA, SMSEMOA, SPEA2])
def test_each_genetic_algorithm_of_pymoo_takes_our_operators(kind, graphs):
    first = 8 if kind in (SMSEMOA, SPEA2) else DIRECTIONS
    algorithm = kind(first, **pymoo.operators("basic", XOR_GRAPH if graphs else None))
    result = minimize(TwoAims(graphs), algorithm, ("n_gen", 3), seed=1)
    assert result.algorithm.evaluator.n_eval == 24
    assert pytest.approx(TwoAims(graphs).evaluate(result.X)) == result.F


def test_schedules_advance_under_an_algorithm_that_does_not_tell_its_mutation_the_generation():
    algorithm = MOEAD(DIRECTIONS, **pymoo.operators(NOISE))
    result = minimize(TwoAims(graphs=False), algorithm, ("n_gen", 4), seed=1)
    assert result.algorithm.mating.mutation.records[0].generation == 3


@pytest.mark.parametrize(
    ("ends", "settings", "best"),
    [
        ((-100, 100), {}, 50),
        ((20, 100), {}, 50),
        ((None, None), {}, 50),
        ((-100, 100), {"init_range": (0, 1)}, 50),
        ((-100, 100), {"bounds": (-5, 5)}, 5),
    ],
)
def test_pymoos_bounds_beat_our_default_ones_but_not_stated_ones(ends, settings, best):
    step = mt.operator("gaussian", rate=0.5, sigma_base=2, sigma_rel=0, reset_share=0)
    algorithm = GA(20, **pymoo.operators(step, mt.encoding("flat", genes=2, **settings)))
    result = minimize(Distance(50, *ends), algorithm, ("n_gen", 60), seed=1)
    assert pytest.approx([best, best], abs=0.3) == result.X


def test_a_duplicate_elimination_that_the_user_chose_stays():
    own = DefaultDuplicateElimination(epsilon=0.1)
    algorithm = GA(5, eliminate_duplicates=own, **pymoo.operators("basic"))
    result = minimize(Distance(0, -1, 1), algorithm, ("n_gen", 2), seed=1)
    assert result.algorithm.mating.eliminate_duplicates.epsilon == 0.1


def test_a_mutated_copy_keeps_the_individuals_data_but_not_its_fitness(rng):
    parents = Population.new(X=np.zeros((3, 2)), F=np.ones((3, 1)), tags=[{"a": 1}] * 3)
    parents[0].evaluated.add("F")
    children = pymoo.Mutation(NOISE).do(Distance(0, -1, 1), parents, False, random_state=rng)
    children[0].get("tags")["a"] = 2
    assert [child.get("tags")["a"] for child in (*children, parents[0])] == [2, 1, 1, 1]
    assert not any(child.evaluated or child.F.size for child in children)


@pytest.mark.parametrize(
    ("bounds", "low", "high"),
    [((-3, [1, 2]), [-3, -3], [1, 2]), (None, [-np.inf] * 2, [np.inf] * 2)],
)
def test_the_emitter_reports_the_bounds_that_it_keeps_to(bounds, low, high):
    archive = GridArchive(solution_dim=2, dims=[2], ranges=[(0, 1)])
    emitter = pyribs.Emitter(archive, NOISE, mt.encoding("flat", genes=2, bounds=bounds), seed=1)
    assert (emitter.lower_bounds.tolist(), emitter.upper_bounds.tolist()) == (low, high)


creator.create("Cost", base.Fitness, weights=(-1.0,))
creator.create("Ours", deap.Individual, fitness=creator.Cost)
creator.create("AsList", list, fitness=creator.Cost)
creator.create("AsNumpy", np.ndarray, fitness=creator.Cost)
creator.create("AsArray", array.array, typecode="d", fitness=creator.Cost)


@pytest.mark.parametrize("blend", [False, True])
@pytest.mark.parametrize("dtype", [None, "float32"])
def test_every_container_of_deaps_gives_the_same_run_whatever_the_dtype(dtype, blend):
    def run(kind):
        random.seed(1)
        operators = deap.Operators(NOISE, mt.encoding("flat", genes=5, dtype=dtype), seed=1)
        toolbox = base.Toolbox()
        toolbox.register("mutate", operators.mutate)
        toolbox.register(
            "mate", (lambda *two: tools.cxBlend(*two, 0.3)) if blend else operators.mate
        )
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.register("evaluate", lambda genes: (sphere(genes),))
        people = operators.create(kind, 12)
        algorithms.eaSimple(people, toolbox, 0.5, 0.7, 5, verbose=False)
        return [(*each, *each.fitness.values) for each in people]

    assert run(creator.Ours) == run(creator.AsList) == run(creator.AsNumpy) == run(creator.AsArray)


def perceptron(seed=1):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, 2))


@pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "hook",
    [
        lambda layer: prune.l1_unstructured(layer, "weight", 0.5),
        nn.utils.weight_norm,
        nn.utils.spectral_norm,
    ],
    ids=["prune", "weight_norm", "spectral_norm"],
)
def test_weights_that_a_hook_works_out_are_read_as_the_model_uses_them(hook, mode):
    model, trained = perceptron(1), perceptron(2)
    hook(model[0]), hook(trained[0])
    model.load_state_dict(trained.state_dict())
    with mode():
        genome = from_mlp(model)
    assert model.training
    inputs = torch.randn(9, 3)
    assert mt.decode(genome)[0](inputs) == pytest.approx(model.eval()(inputs).detach(), abs=1e-5)
    assert not any(edge.frozen for edge in genome[0].edges)


@pytest.mark.parametrize("place", [0, 1, None])
def test_a_hook_that_changes_the_outputs_is_refused(place):
    model = perceptron()
    (model if place is None else model[place]).register_forward_hook(lambda _, __, out: 1.1 * out)
    with pytest.raises(mt.MutatisError, match="more than its layers show"):
        from_mlp(model)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_rounding_and_standardised_inputs_are_no_reason_to_refuse_a_perceptron(dtype):
    genome = from_mlp(perceptron().to(dtype), input_offset=[1, 2, 3], input_scale=0.5)
    expected = perceptron().eval()(torch.zeros(3)).detach()
    assert mt.decode(genome)[0]([1, 2, 3]) == pytest.approx(expected, abs=0.01)


def test_frozen_values_set_no_bounds(rng):
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
    model[1].num_batches_tracked += 500_000
    model[1].running_var += 900
    parents = from_model(model)[[0] * 50]
    children = mt.Mutator(mt.operator("polynomial", rate=1)).mutate(parents, rng).children
    for tensors in mt.decode(children):
        assert abs(tensors["0.weight"]).max() <= 5
        assert (tensors["1.num_batches_tracked"], tensors["1.running_var"][0]) == (500_000, 901)


@pytest.mark.parametrize("view", [torch.t, lambda w: w[:2].t(), lambda w: w.view(3, 8)])
def test_a_weight_that_is_a_view_of_another_stays_tied_to_it(view, rng):
    model = perceptron()
    model[3].weight = nn.Parameter(view(model[0].weight.data))
    child = mt.Mutator(mt.operator("gaussian", rate=1)).mutate(from_model(model), rng).children
    tensors = mt.decode(child)[0]
    load_into(model, child)
    assert "3.weight" not in tensors
    assert torch.equal(model[0].weight, torch.tensor(tensors["0.weight"]))
    assert torch.equal(model[3].weight, view(model[0].weight))
    assert from_model(model, frozen="3.weight").encoding.frozen == ("0.weight",)


def test_parts_of_one_array_are_separate_unless_they_overlap():
    block = np.arange(12.0).reshape(3, 4)
    apart = {"left": block[:, :2], "right": block[:, 2:], "mirror": block[::-1, 2:]}
    assert list(mt.decode(from_model(apart))[0]) == ["left", "right"]
    with pytest.raises(mt.MutatisError, match="'left' and 'middle' share some of their memory"):
        from_model(apart | {"middle": block[:, 1:3]})


def test_nested_dictionaries_go_in_and_come_back(rng):
    def nested(fill):
        return {"net": {"w": fill((2, 3)), "layers": [{"b": fill(2)}, fill(4)]}, "epoch": 7}

    model = nested(rng.random)
    genome = from_model(model, frozen="net.layers.0.*")
    assert list(mt.decode(genome)[0]) == ["net.w", "net.layers.0.b", "net.layers.1", "epoch"]
    np.testing.assert_equal(load_into(nested(np.zeros), genome), model)
    with pytest.raises(mt.MutatisError, match=r"two tensors .* 'net\.w'"):
        from_model(model | {"net.w": np.ones(1)})


def test_a_frozen_tensor_that_genes_cannot_hold_stays_in_the_model(rng):
    model = perceptron()
    model.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(3))
    model.register_buffer("rotations", torch.ones(2, dtype=torch.complex64))
    twin = copy.deepcopy(model)
    for source, frozen in ((model, ()), (model.state_dict(), ["mask", "rotations"])):
        parent = from_model(source, frozen=frozen)
        load_into(twin, mt.Mutator(NOISE).mutate(parent, rng).children)
        assert torch.equal(twin.mask, model.mask)
        assert not torch.equal(twin[0].weight, model[0].weight)


def test_a_refused_load_leaves_the_model_as_it_was():
    model = {"a": np.zeros(2), "b": [0.0, 0.0]}
    with pytest.raises(mt.MutatisError, match="'b' cannot be written to"):
        load_into(model, {"a": np.ones(2), "b": np.ones(2)})
    assert not model["a"].any()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_modules_of_a_narrow_type_give_legal_genomes_with_their_frozen_genes(dtype, rng):
    graph = mt.encoding("graph", inputs=2, outputs=1, bounds=(-0.999, 0.999))
    parents = graph.freeze(graph.create(2, rng), edges=[(0, 2)])
    modules = mt.decode(parents, "torch")
    modules[0].to(dtype).weights.data += 9
    frozen, trained = modules.to_population()[0].edges
    assert frozen == parents[0].edges[0]
    assert 0.998 < trained.weight <= 0.999


def test_a_module_first_built_for_inference_can_be_trained(rng):
    modules = mt.decode(XOR_GRAPH.create(1, rng), "torch")
    with torch.inference_mode():
        modules(torch.ones(2))
    modules[0](torch.ones(2)).sum().backward()
    assert modules[0].weights.grad.all()
