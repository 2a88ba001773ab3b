"""The order in which the loop ranks genomes."""

import numpy as np
import pytest

from mutatis.extension import Contest


@pytest.mark.parametrize("count", [1, 40, 3000])
@pytest.mark.parametrize("levels", [1, 7, 10**12])
def test_the_best_come_first_then_the_smallest_then_the_earliest(count, levels, rng):
    scores, sizes = rng.integers(levels, size=count).astype(float), rng.integers(4, size=count)
    scores[:1], scores[5 : 5 + 3 * (levels < 10)] = -0.0, -np.inf
    expected = sorted(range(count), key=lambda genome: (-scores[genome], sizes[genome], genome))
    assert Contest(scores, sizes, 0, sizes[:0]).ranking.tolist() == expected
