"""Each built-in operator's children on each encoding, pinned by a digest.

A change that moves one changes users' seeded runs. If it is meant, say so in the changelog, and
write the digests again with `python -m tests.plugins.operators.test_pinned_children`.
"""

import json

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import discovery
from tests import ROOT
from tests.samples import ENCODINGS, WIRED, untidy

PINNED = ROOT / "tests" / "fixtures" / "children.json"


def digests(name):
    encoding, rng = ENCODINGS[name], np.random.default_rng(14)
    parents = encoding.create(8, rng)
    if name in WIRED:
        parents = mt.concatenate([parents, untidy(encoding, 24, rng)])
    mates, found = parents[rng.permutation(len(parents))], {}
    for plugin in discovery.built_in("operator"):
        if not (operator := mt.operator(plugin.name)).misfit(encoding):
            mutator = mt.Mutator(mt.repeat(operator, 2))
            children = mutator.mutate(parents, np.random.default_rng(1), mates=mates).children
            found[plugin.name] = children.digest()
    found.pop("safe_mutation", None)  # Its sensitivities come from the platform's arithmetic.
    return found


@pytest.mark.parametrize("name", ENCODINGS)
def test_operators_make_the_children_that_they_made_before(name):
    assert digests(name) == json.loads(PINNED.read_text())[name]


if __name__ == "__main__":
    PINNED.write_text(json.dumps({name: digests(name) for name in ENCODINGS}, indent=1) + "\n")
