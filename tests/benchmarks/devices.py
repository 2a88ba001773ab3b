"""Time the torch paths on the CPU and on a GPU: `python -m tests.benchmarks.devices`."""

from functools import partial

import numpy as np
import torch
from torch import nn

import mutatis as mt
from mutatis_contrib.adapters.models import from_model, load_into
from tests.benchmarks.timing import Job, race
from tests.samples import grown

DEVICES = ["cpu", "cuda"][: 1 + torch.cuda.is_available()]


def scoring(encoding, shape, device):
    rng = np.random.default_rng(1)
    population = grown(encoding, 20, rng, generations=10)
    inputs = rng.standard_normal(shape, np.float32)
    return Job(lambda: mt.decode(population, "torch", device=device)(inputs).cpu(), len(population))


def training(encoding, shape, device):
    population = grown(encoding, 4, np.random.default_rng(1), generations=10)
    inputs = torch.randn(shape, device=device)

    def call():
        modules = mt.decode(population, "torch", device=device)
        for module in modules:
            optimiser = torch.optim.Adam(module.parameters(), fused=True)
            for _ in range(10):
                optimiser.zero_grad()
                module(inputs).square().mean().backward()
                optimiser.step()
        return modules.to_population()

    return Job(call, len(population))


def loading(width, device):
    model = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1)).to(device)
    tensors = mt.decode(from_model(model))[0]
    return Job(lambda: load_into(model, tensors)[2].bias.item(), 1)


def running(task, evaluations, device):
    settings = {"name": task, "device": device}
    return Job(lambda: mt.evolve(settings, seed=1, evaluations=evaluations), evaluations)


def main():
    graph = mt.encoding("graph", inputs=16, outputs=4)
    small = mt.encoding("conv", image=(1, 8, 8), classes=10)
    large = mt.encoding("conv", image=(3, 32, 32), classes=10, hidden_channels=32)
    rows = {
        "Decode and run a graph on 256 rows": partial(scoring, graph, (256, 16)),
        "The same on 65,536 rows": partial(scoring, graph, (65536, 16)),
        "Decode and run a conv genome on 256 images of 8 by 8": partial(
            scoring, small, (256, 1, 8, 8)
        ),
        "The same on colour images of 32 by 32": partial(scoring, large, (256, 3, 32, 32)),
        "Decode, train for 10 steps and read back, 8 by 8": partial(training, small, (64, 1, 8, 8)),
        "The same at 32 by 32": partial(training, large, (64, 3, 32, 32)),
        "`load_into`, 1,000 values": partial(loading, 32),
        "`load_into`, 4 million values": partial(loading, 2000),
        "An evaluation of `digits`": partial(running, "digits", 10),
        "An evaluation of `digits-ova`": partial(running, "digits-ova", 400),
    }
    print("| Work |", *(f"ms a genome, {device} |" for device in DEVICES))
    print("| --- |", *("---: |" for _ in DEVICES))
    for work, job in rows.items():
        seconds = race({device: job(device) for device in DEVICES})
        print(f"| {work} |", *(f"{1e3 * each:,.2f} |" for each in seconds.values()), flush=True)


if __name__ == "__main__":
    main()
