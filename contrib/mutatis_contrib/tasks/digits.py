"""Classifying images, with a short gradient training of each child."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from mutatis import Population, decode
from mutatis.extension import Encoding
from mutatis.extension.settings import number, setting, whole
from mutatis.kernels import Array
from mutatis_contrib.tasks.images import ImageTask, Part


@attrs.frozen(kw_only=True)
class Digits(ImageTask):
    """Tell all the classes apart. Each child trains briefly, and passes on what it has learnt.

    Fitness is the geometric mean of the chance given to the right class, on the fitness images.

    updates: each child's steps of Adam.
    batch: the images in one step.
    learning_rate: Adam's first, which falls to 0 over the steps.
    noise: the standard deviation of noise on training images, in units of their own.
    jitter: that of the shift, stretch and shear of training images, as a share of half their size.
    """

    updates: int = setting(whole(0), 150)
    batch: int = setting(whole(1), 64)
    learning_rate: float = setting(number(0), 0.01)
    noise: float = setting(number(0), 0.2)
    jitter: float = setting(number(0), 0.08)

    def misfit(self, encoding: Encoding) -> str | None:
        return self.misfit_for(encoding, len(self.data.classes))

    def evaluate(self, population: Population, seeds: Array) -> tuple[Array, Population]:
        modules = decode(population, "torch", device=self.device)
        for module, seed in zip(modules, seeds.tolist(), strict=True):
            self._train(module, np.random.default_rng(seed))
        images, labels = self.data.fitness
        chances = (
            modules(images).log_softmax(2).numpy(force=True)[:, np.arange(len(labels)), labels]
        )
        return np.exp(chances.mean(axis=1)), modules.to_population()

    def _train(self, module: Any, rng: np.random.Generator) -> None:
        import torch

        images, labels = self.data.training
        sigma = self.noise * float(images.std())
        optimiser = torch.optim.Adam(module.parameters(), fused=True)
        for update in range(self.updates):
            chosen = rng.integers(len(labels), size=self.batch)
            batch = self._warped(images[chosen], rng)
            batch += sigma * torch.from_numpy(rng.standard_normal(batch.shape, np.float32))
            answers = torch.as_tensor(labels[chosen], device=self.device)
            optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - update / self.updates)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(module(batch), answers).backward()  # type: ignore[no-untyped-call]
            optimiser.step()

    def _warped(self, images: Array, rng: np.random.Generator) -> Any:
        import torch
        from torch.nn import functional

        warps = np.eye(2, 3) + rng.normal(0, self.jitter, (len(images), 2, 3))
        grid = functional.affine_grid(
            torch.tensor(warps, dtype=torch.float32), list(images.shape), align_corners=False
        )
        return functional.grid_sample(
            torch.from_numpy(images), grid, padding_mode="border", align_corners=False
        )

    def report(self, champion: Population, evaluations: int, seed: int) -> Mapping[str, float]:
        def accuracy(part: Part) -> float:
            guesses = decode(champion, "torch", device=self.device)(part.images)[0].argmax(1)
            return float((guesses.numpy(force=True) == part.labels).mean())

        return {
            "fitness_accuracy": accuracy(self.data.fitness),
            "test_accuracy": accuracy(self.data.test),
        }

    def experiment(self) -> Mapping[str, Any]:
        side = max(
            max(self.data.training.images.shape[2:]) - 2, 1
        )  # One 3 x 3 layer to start with.
        shape = {
            "wiring": "layers",
            "hidden": [side],
            "hidden_channels": 32,
            "max_edges": 6,
            "init_range": [0.5, 1.0],
        }
        return {
            "encoding": {**self.encoding_for(len(self.data.classes)), **shape},
            "evolution": {"population": 2, "max_children": 8, "evaluations": 100},
            "steps": [{"preset": "cnn-neat"}],
        }
