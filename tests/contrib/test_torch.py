import copy
import json
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.signal import correlate

import mutatis as mt
from mutatis_contrib.tasks.digits import Digits
from mutatis_plugins.activations.codes import ACTIVATIONS, AGGREGATIONS
from tests import oracles
from tests.samples import WIRED, graph, grown, untidy

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def train(module, inputs, rate=0.05):
    optimiser = torch.optim.AdamW(module.parameters(), rate)
    for _ in range(5):
        optimiser.zero_grad()
        (module(inputs) - 1).square().mean().backward()
        optimiser.step()


@pytest.mark.parametrize("device", DEVICES)
def test_feed_forward_modules_agree_with_the_compiled_networks(device, rng):
    encoding = mt.encoding(
        "graph", inputs=3, outputs=2, dtype="float64", input_offset=[1, 2, 3], input_scale=2
    )
    population = untidy(
        encoding, 200, rng, activations=ACTIVATIONS, aggregations=AGGREGATIONS + ("sum",) * 5
    )
    inputs = rng.normal(size=(4, 3))
    outputs = mt.decode(population, "torch", device=device)(inputs)
    np.testing.assert_allclose(outputs.cpu(), mt.decode(population)(inputs), rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("device", DEVICES)
def test_conv_modules_agree_with_scipy(device, rng):
    population, image = grown(WIRED["conv"], 15, rng, generations=14), rng.normal(size=(2, 7, 5))
    for genome, module in zip(population, mt.decode(population, device=device), strict=True):
        oracle, maps = oracles.Oracle(genome), {0: image}
        for node in [oracle.nodes[n] for n in nx.topological_sort(oracle.graph) if n]:
            total = np.full((node.channels, node.height, node.width), node.bias)
            for edge in (oracle.edges[source, node.id] for source in oracle.graph.pred[node.id]):
                channels, height, width = maps[edge.source].shape
                shape = node.channels, channels, height - node.height + 1, width - node.width + 1
                kernel = population.encoding.kernel(population, edge.kernel, shape)
                total += edge.weight * np.concatenate(
                    [correlate(maps[edge.source], k, "valid") for k in kernel]
                )
            maps[node.id] = np.vectorize(oracles.ACTIVATIONS[node.activation], otypes=[float])(
                total
            )
        np.testing.assert_allclose(
            module(image[None]).numpy(force=True)[0],
            maps[1].ravel(),
            atol=1e-3 if device == "cuda" else 1e-5,
        )


@pytest.mark.parametrize("name", ["conv", "graph"])
def test_a_module_is_ordinary_and_follows_its_device(name, rng):
    population = grown(WIRED[name], 1, rng)
    module, inputs = (
        mt.decode(population, "torch")[0],
        torch.ones(3, *getattr(WIRED[name], "image", [2])),
    )
    twin = copy.deepcopy(module)
    train(twin, inputs)
    module.load_state_dict(twin.state_dict())
    assert torch.equal(module(inputs), twin(inputs))
    assert module.double()(inputs).dtype == torch.float64
    assert mt.decode(population, "torch", device="meta")[0](inputs).is_meta


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["conv", "graph", "masked", "flat"])
def test_what_was_learnt_goes_back_within_bounds_and_spares_frozen_genes(name, device, rng):
    if name == "flat":
        population = mt.encoding("flat", layers=[2, 3, 1], frozen=[0, 10], bounds=(-1, 1)).create(
            6, rng
        )
    else:
        population = untidy(WIRED[name], 6, rng, frozen=0.3)
    inputs = rng.normal(size=(8, *getattr(population.encoding, "image", [2])))
    modules = mt.decode(population, "torch", device=device)
    assert [*modules] and modules.to_population() == population  # noqa: PT018
    for module in modules:
        train(module, inputs, rate=2.0)
    trained = modules.to_population()
    assert mt.check(trained) == []
    assert trained != population
    torch.testing.assert_close(mt.decode(trained, "torch", device=device)(inputs), modules(inputs))
    if name == "flat":
        assert (
            (mt.decode(trained, "array") == mt.decode(population, "array")).all(axis=0).nonzero()[0]
            == [0, 10]
        ).all()
    else:
        assert list(map(oracles.frozen_genes, trained)) == list(
            map(oracles.frozen_genes, population)
        )


def test_children_inherit_trained_kernels_through_tell(rng):
    evolution = mt.Evolution(WIRED["conv"], "mutate_weights", seed=1, population=4, elites=0)
    modules = mt.decode(evolution.ask())
    for module in modules:
        train(module, rng.normal(size=(4, 2, 7, 5)))
    with torch.no_grad():
        modules[3].kernels[0][0] = torch.nan
    evolution.tell([1, 1, 1, 9], modules.to_population())
    assert evolution.best_fitness == 1
    for child in mt.decode(evolution.ask()):
        assert any(torch.equal(child.kernels[0], modules[parent].kernels[0]) for parent in range(3))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("gather", [list, torch.stack, lambda each: torch.stack(each).bfloat16()])
def test_fitness_may_be_tensors_with_gradients_on_any_device(gather, device):
    evolution = mt.Evolution(WIRED["graph"], "gaussian", seed=1, population=4)
    evolution.ask()
    scores = torch.tensor([1.0, 7.0, 3.0, 2.0], device=device, requires_grad=True)
    evolution.tell(gather(scores.unbind()))
    assert evolution.best_fitness == 7


def test_mistakes_name_their_cause(rng, monkeypatch):
    conv = WIRED["conv"].create(1, rng)
    with pytest.raises(mt.MutatisError, match=r"shape \(batch, 2, 7, 5\).*got \(4, 7, 5, 2\)"):
        mt.decode(conv)(np.ones((4, 7, 5, 2)))
    with pytest.raises(mt.MutatisError, match="cannot use the device 'gpu'"):
        mt.decode(conv, device="gpu")
    with pytest.raises(mt.MutatisError, match="allows cycles"):
        mt.decode(graph((0, 1), recurrent=True), "torch")
    monkeypatch.setitem(sys.modules, "torch", None)
    for use in (lambda: mt.decode(conv), lambda: mt.evolve("digits")):
        with pytest.raises(
            mt.MutatisError, match=r'needs torch.*pip install "\.\[(torch|digits)\]"'
        ):
            use()


def test_the_three_parts_of_the_digits_share_no_image():
    parts = [{image.tobytes() for image in part.images} for part in Digits().data[:3]]
    assert [len(part) for part in parts] == [1079, 359, 359]
    assert len(set().union(*parts)) == 1797


def test_a_short_run_learns_the_digits_and_repeats():
    first, again = (mt.evolve("digits", seed=1, evaluations=8) for _ in range(2))
    assert first.report["test_accuracy"] > 0.92
    assert first.champion.attachments
    assert first.digest == again.digest


@pytest.fixture
def stripes(rng):
    labels = np.array(["across", "down"] * 200)
    images = rng.normal(size=(len(labels), 6, 5, 3))
    images[::2, 2] += 3
    images[1::2, :, 2] += 3
    return {"images": images, "labels": labels}


@pytest.mark.parametrize(
    ("arguments", "figure"),
    [
        (["digits", "--evaluations", 4], "test_accuracy"),
        (["digits-ova", "--evaluations", 600, "--set", "task.digit=down"], "test_score"),
    ],
)
def test_users_can_bring_their_own_images(cli, stripes, arguments, figure):
    np.savez("mine.npz", **stripes)
    result = cli("run", *arguments, "--seed", 1, "--set", "task.images=mine.npz", "--json")
    assert json.loads(result.stdout)["report"][figure] > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": np.zeros((400, 64))}, "must have the shape (count, height, width)"),
        ({"images": np.full((400, 4, 4), np.nan)}, "finite numbers"),
        ({"labels": np.zeros(399)}, "one entry for each of the 400 images"),
        ({"labels": np.arange(400)}, "at least 5 images each"),
    ],
)
def test_images_of_the_wrong_form_are_refused(cli, stripes, change, message):
    np.savez("mine.npz", **stripes | change)
    result = cli("run", "digits", "--set", "task.images=mine.npz")
    assert result.returncode == 2
    assert "mine.npz" in result.stderr
    assert message in result.stderr
