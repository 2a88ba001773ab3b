"""Running statistics of observations, from which networks get their input offset and scale.

Moments are a row of numbers: a count, then each input's mean, then its sum of squared deviations.
"""

import numpy as np

from mutatis.kernels import Array, kernel

# An input that varies by less than this share of its size is a constant with rounding errors.
_CONSTANT = 1e-6


def no_moments(episodes: int, inputs: int) -> Array:
    """A row of moments for each episode, before its first observation."""
    return np.zeros((episodes, 1 + 2 * inputs))


@kernel
def observe(observations: Array, episodes: Array, inputs: Array, moments: Array) -> None:
    """Add these inputs of each observation to its episode's moments, by Welford's method."""
    for row in range(len(episodes)):
        episode = episodes[row]
        moments[episode, 0] += 1
        for place in range(len(inputs)):
            value = observations[row, inputs[place]]
            deviation = value - moments[episode, 1 + place]
            moments[episode, 1 + place] += deviation / moments[episode, 0]
            square = deviation * (value - moments[episode, 1 + place])
            moments[episode, 1 + len(inputs) + place] += square


def merged(moments: Array) -> Array:
    """The moments of all these rows' observations together. A row that diverged is left out."""
    kept = moments[(abs(moments) < 1e100).all(axis=1)]
    counts, (means, squares) = kept[:, :1], np.hsplit(kept[:, 1:], 2)
    count = counts.sum()
    mean = (counts * means).sum(axis=0) / max(count, 1)
    return np.hstack([count, mean, (squares + counts * (means - mean) ** 2).sum(axis=0)])


def standardising(moments: Array) -> tuple[Array, Array]:
    """Each input's mean and standard deviation. An input that has never varied gets a 0."""
    mean, squares = np.split(moments[1:], 2)
    deviation = np.sqrt(squares / max(moments[0], 1))
    return mean, np.where(deviation > _CONSTANT * abs(mean), deviation, 0)
