import copy

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn
from torch.nn import functional

import mutatis as mt
from mutatis_contrib.adapters.mlp import from_mlp
from mutatis_contrib.adapters.models import from_model, load_into


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def policy(width, activation=nn.Tanh, norm=nn.Identity):
    def block(inputs):
        return nn.Linear(inputs, width), norm(width), activation()

    model = nn.Sequential(*block(17), *block(width), nn.Linear(width, 6))
    model(2 * torch.randn(64, 17) + 1)  # Moves the statistics.
    return model.eval()


def median_change(model, outputs_of_children):
    inputs = torch.randn(64, 17)
    with torch.no_grad():
        before = model(inputs).numpy()
        after = np.array(outputs_of_children(inputs))
    return np.median(np.linalg.norm(after - before, axis=(1, 2)) / np.linalg.norm(before))


@pytest.mark.parametrize("width", [64, 256, 1024])
@pytest.mark.parametrize(
    "kinds", [(nn.Tanh,), (nn.ReLU,), (nn.ReLU, nn.BatchNorm1d)], ids=["tanh", "relu", "batch-norm"]
)
def test_default_children_change_a_policy_by_under_a_fifth_and_spare_its_statistics(
    width, kinds, rng
):
    model = policy(width, *kinds)
    children, twin = (
        mt.Mutator("gaussian").mutate(from_model(model)[[0] * 21], rng).children,
        copy.deepcopy(model),
    )

    def outputs(inputs):
        for child in children:
            yield load_into(twin, child)(inputs).numpy()
            assert all(map(torch.equal, twin.buffers(), model.buffers(), strict=True))

    change = median_change(model, lambda inputs: list(outputs(inputs)))
    assert 0.02 < change < 0.2


@pytest.mark.parametrize("encoding", ["graph", "masked"])
def test_default_children_change_an_imported_perceptron_by_under_a_fifth(encoding, rng):
    model = policy(128)
    children = mt.Mutator("gaussian").mutate(from_mlp(model, encoding)[[0] * 21], rng).children
    assert 0.02 < median_change(model, mt.decode(children)) < 0.2


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_module_comes_back_bit_for_bit_through_a_small_header(dtype, tmp_path):
    model, other = (policy(64, norm=nn.BatchNorm1d).to(dtype) for _ in "ab")
    model[1].num_batches_tracked += 123_456
    model[0].weight.data[0, 0] = 40
    mt.save(from_model(model), tmp_path / "model.npz")
    assert np.load(tmp_path / "model.npz")["header"].nbytes < 1500
    genome = mt.load(tmp_path / "model.npz")
    assert genome.encoding.dtype == ("float64" if dtype is torch.float64 else "float32")
    torch.testing.assert_close(
        load_into(other, genome).state_dict(), model.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    "form", [lambda model: model, nn.Module.state_dict], ids=["module", "state"]
)
def test_tied_weights_are_one_tensor_and_statistics_are_frozen(form):
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(3, 3))
    model[2].weight = model[0].weight
    flat = from_model(form(model), frozen="0.b*").encoding
    assert "2.weight" not in dict(flat.shapes)
    assert flat.frozen == ("0.bias", "1.running_mean", "1.running_var", "1.num_batches_tracked")


def test_untrained_parameters_are_frozen():
    model = policy(4)
    model[0].requires_grad_(False)
    assert from_model(model).encoding.frozen == ("0.weight", "0.bias")
    genome = from_mlp(model)[0]
    assert {edge.source for edge in genome.edges if edge.frozen} == set(range(17))
    assert [node.id for node in genome.nodes if node.frozen] == [23, 24, 25, 26]


def test_a_dictionary_gets_a_scale_per_tensor_and_takes_its_values_back(rng):
    arrays = {
        "a.weight": np.full((2, 25), 3.0),
        "a.bias": np.zeros(2),
        "steps": np.array(2**30 + 1),
    }
    genome = from_model(arrays)
    assert dict(genome.encoding.scale) == {"a.weight": 3, "a.bias": 0.2}
    blank = {name: np.zeros_like(array) for name, array in arrays.items()}
    np.testing.assert_equal(load_into(blank, mt.decode(genome)[0]), arrays)


def test_a_gain_is_reset_around_its_mean_and_a_weight_around_zero(rng, tmp_path):
    arrays = {"gain": np.full(500, 2.0), "weight": rng.choice([-2.0, 2.0], 500)}
    mt.save(from_model(arrays), tmp_path / "model.npz")
    parent = mt.load(tmp_path / "model.npz")
    reset = mt.Mutator(mt.operator("reset", rate=1)).mutate(parent, rng).children
    for (fresh,) in map(mt.decode, (reset, parent.encoding.create(1, rng))):
        assert stats.kstest(fresh["gain"], stats.uniform(1, 2).cdf).pvalue > 0.001
        assert stats.kstest(fresh["weight"], stats.uniform(-1, 2).cdf).pvalue > 0.001


class Chain(nn.Module):
    def __init__(self, step=functional.gelu):
        super().__init__()
        self.first, self.second, self.last = (
            nn.Linear(3, 5),
            nn.Linear(5, 5, bias=False),
            nn.Linear(5, 2),
        )
        self.step, self.dropout = step, nn.Dropout()

    def forward(self, inputs):
        hidden = self.step(self.second(self.dropout(torch.relu(self.first(inputs)))))
        return self.last(hidden).sigmoid()


@pytest.mark.parametrize("encoding", ["graph", "masked"])
@pytest.mark.parametrize(
    "make",
    [
        Chain,
        lambda: nn.Linear(3, 2).double(),
        lambda: nn.Sequential(
            nn.Flatten(),
            nn.Linear(3, 4),
            nn.LeakyReLU(),
            nn.Linear(4, 9),
            nn.ELU(),
            nn.Linear(9, 1),
        ),
    ],
)
def test_a_perceptron_computes_the_same_as_a_genome_that_can_grow(make, encoding, rng):
    model = make().eval()
    inputs = 3 * torch.randn(20, 3, dtype=next(model.parameters()).dtype)
    genome = from_mlp(model, encoding)
    assert mt.decode(genome)[0](inputs) == pytest.approx(model(inputs).detach().numpy(), abs=1e-6)
    assert mt.candidates(genome, "remove_edge").counts[0] > 0


def test_a_list_of_arrays_is_a_perceptron_too():
    genome = from_mlp([([[9.0, -1.0]], [0.5], "relu"), ([[2.0], [3.0]], None, "identity")])
    assert mt.decode(genome)[0]([1, 2]).tolist() == [15, 22.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_mlp(policy(4, norm=nn.BatchNorm1d)), "cannot compute BatchNorm1d"),
        (lambda: from_mlp(policy(4, nn.SiLU)), "cannot compute SiLU"),
        (lambda: from_mlp(Chain(lambda x: x + x.tanh())), "add does not follow"),
        (lambda: from_mlp(Chain(lambda x: functional.leaky_relu(x, 0.2))), "0.01, not 0.2"),
        (lambda: from_mlp(Chain(lambda x: x.tanh().relu())), "straight after a linear layer"),
        (lambda: from_mlp(Chain(lambda x: x if x.sum() > 0 else -x)), "cannot trace"),
        (lambda: from_mlp([(np.ones((2, 3)),), (np.ones((1, 3)),)]), "takes 3 inputs"),
        (lambda: from_mlp([(np.full((1, 1), 3),)], bounds=(-1, 1)), "outside the bounds"),
        (lambda: from_model(policy(4), frozen="0.wieght"), "Did you mean '0.weight'"),
        (lambda: from_model({"mask": np.array([-np.inf])}), "'mask' must hold finite"),
        (lambda: from_model(nn.LazyLinear(2)), "lazy layer"),
        (lambda: from_model([1.0]), "torch module or a dictionary"),
        (lambda: load_into(policy(5), from_model(policy(4))), r"\(5, 17\) in the model"),
        (lambda: load_into(policy(4), from_mlp(policy(4))), "one flat genome with shapes"),
    ],
)
def test_what_would_compute_something_else_is_refused_by_name(call, message):
    with pytest.raises(mt.MutatisError, match=message):
        call()
