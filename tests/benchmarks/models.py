"""How far a child of an imported policy strays: `python -m tests.benchmarks.models`."""

import copy

import numpy as np
import torch
from torch import nn

import mutatis as mt
from mutatis_contrib.adapters.models import from_model, load_into

WIDTHS = (64, 256, 1024)
POLICIES = {
    "tanh": (nn.Tanh, nn.Identity),
    "ReLU": (nn.ReLU, nn.Identity),
    "tanh, with two settled BatchNorm layers": (nn.Tanh, nn.BatchNorm1d),
    "ReLU, with the same": (nn.ReLU, nn.BatchNorm1d),
}


def changes(width, activation, norm, seed):
    torch.manual_seed(seed)
    hidden = [(nn.Linear(size, width), norm(width), activation()) for size in (17, width)]
    model = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(width, 6))
    for _ in range(50):
        model(torch.randn(64, 17))
    twin, inputs = copy.deepcopy(model.eval()), torch.randn(64, 17)
    parents, outputs = from_model(model)[[0] * 20], model(inputs)
    for child in mt.Mutator("gaussian").mutate(parents, np.random.default_rng(seed)).children:
        yield float((load_into(twin, child)(inputs) - outputs).norm() / outputs.norm())


torch.set_grad_enabled(False)
print("| Policy | W = 64 | 256 | 1,024 |\n| --- | ---: | ---: | ---: |")
for name, kinds in POLICIES.items():
    medians = [np.median([list(changes(w, *kinds, seed)) for seed in range(5)]) for w in WIDTHS]
    print(f"| {name} | {' | '.join(f'{median:.1%}' for median in medians)} |", flush=True)
