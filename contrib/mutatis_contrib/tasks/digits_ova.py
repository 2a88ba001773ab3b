"""Telling one class of images from the rest, by mutation alone."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from mutatis import MutatisError, Population, decode
from mutatis.extension import Encoding, unknown
from mutatis.extension.settings import setting
from mutatis.kernels import Array
from mutatis_contrib.tasks.images import ImageTask, Part

_AT_A_TIME = 200


@attrs.frozen(kw_only=True)
class DigitsOva(ImageTask):
    """One class against the rest, with no training: an output above 0 says yes.

    Fitness is the balanced accuracy on all but the test images. The report gives the champion's on
    the test images, beside that of the best of as many random founders as the run evaluated.

    digit: the label of the class to find.
    """

    digit: str = setting(str, "0")

    def misfit(self, encoding: Encoding) -> str | None:
        self._wanted()
        return self.misfit_for(encoding, 1)

    def evaluate(self, population: Population, seeds: Array) -> Array:
        parts = zip(self.data.training, self.data.fitness, strict=True)
        return self._balanced_accuracy(population, Part(*map(np.concatenate, parts)))

    def report(self, champion: Population, evaluations: int, seed: int) -> Mapping[str, float]:
        founders = champion.encoding.create(evaluations, np.random.default_rng(seed))
        chunks = (
            founders[start : start + _AT_A_TIME] for start in range(0, evaluations, _AT_A_TIME)
        )
        luckiest = np.concatenate([self.evaluate(chunk, np.empty(0)) for chunk in chunks]).argmax()
        return {
            "test_score": self._balanced_accuracy(champion, self.data.test).item(),
            "random_test_score": self._balanced_accuracy(
                founders[[int(luckiest)]], self.data.test
            ).item(),
        }

    def experiment(self) -> Mapping[str, Any]:
        # Each hidden map is one more random feature. It takes a split and an edge before one pays,
        # which is why broods are three deep.
        features = {"hidden_channels": 1, "hidden_activation": "identity", "max_edges": 100}
        steps = {"reset_probability": 0, "newborn_sigma": 1}
        operators = {
            "mutate_weights": {**steps, "rate": 0.25, "tau": 0.4},
            # Nothing else moves the threshold.
            "aggressive_mutate_weights": {**steps, "on": "biases", "rate": 0.2, "tau": 0.3},
            "add_edge": {"sigma": 0.3},
        }
        # Accuracy rises in steps, on which fewer parents soon get stuck.
        broods = {"population": 12, "depth": 3, "max_children": 120}
        return {
            "encoding": {**self.encoding_for(1), **features},
            "evolution": {**broods, "evaluations": 8000},
            "steps": [{"preset": "cnn-neat-ova", "clone_edges": 2, "settings": operators}],
        }

    def _wanted(self) -> int:
        labels = [str(label).removesuffix(".0") for label in self.data.classes]
        if self.digit not in labels:
            raise MutatisError(f"{self.name}: {unknown('digit', self.digit, labels)}")
        return labels.index(self.digit)

    def _balanced_accuracy(self, population: Population, part: Part) -> Array:
        said = (
            decode(population, "torch", device=self.device)(part.images)[..., 0].numpy(force=True)
            > 0
        )
        is_wanted = part.labels == self._wanted()
        return (said[:, is_wanted].mean(axis=1) + (~said[:, ~is_wanted]).mean(axis=1)) / 2  # type: ignore[no-any-return]
