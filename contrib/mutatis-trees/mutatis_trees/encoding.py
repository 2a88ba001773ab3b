"""The encoding."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from mutatis import Population, Violation
from mutatis.extension import Column, Encoding, Schema, Table
from mutatis.extension.settings import setting, whole


@attrs.frozen(kw_only=True)
class Tree(Encoding):
    """A binary decision tree. The root has the id 1, and node n has the children 2n and 2n + 1.

    An enabled node is a test: a row goes to 2n + 1 if its feature is above the threshold. Any other
    node is a leaf, and answers with its label. So only tests have their thresholds tuned.

    features: the columns of a row.
    classes: the number of labels.
    """

    api_version = 1

    features: int = setting(whole(1))
    classes: int = setting(whole(2), 2)

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        return cls(features=2), cls(features=1, classes=3, dtype="float64", bounds=(0, 1))

    @property
    def decoder(self) -> str:
        return "classifier"

    def define_tables(self) -> Mapping[str, Schema]:
        columns = {
            "id": Column(np.int64),
            "enabled": Column(bool, False),
            "feature": Column(np.int32, 0),
            "threshold": Column(self.dtype, 0.0, tunable="thresholds"),
            "label": Column(np.int32, 0),
            "born": Column(np.int32, 0),
        }
        return {"nodes": Schema("node", columns, key=("id",))}

    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        leaves = [
            {"nodes": [{"id": 1, "label": label}]}
            for label in rng.integers(self.classes, size=count)
        ]
        return self.read(leaves).tables

    def violations(self, population: Population, genomes: Any) -> Iterator[Violation]:
        for genome in genomes.tolist():
            nodes = population[genome].nodes
            expected = [
                1,
                *(2 * node.id + side for node in nodes if node.enabled for side in (0, 1)),
            ]
            if [node.id for node in nodes] != expected:
                yield Violation(
                    genome, "nodes", "tree", "there must be a root, and two children of each test"
                )
            for node in nodes:
                if not (0 <= node.feature < self.features and 0 <= node.label < self.classes):
                    yield Violation(
                        genome, f"node {node.id}", "range", "there is no such feature or label"
                    )

    def sample_inputs(self, rng: np.random.Generator) -> Any:
        return rng.uniform(-1, 1, (8, self.features))
