"""The arithmetic of CMA-ES, on plain vectors.

The covariance is held as a scale for each gene and a matrix of correlations, each with its own
learning rate (Akimoto and Hansen, "Diagonal acceleration for covariance matrix adaptation evolution
strategies", 2020). Without the matrix, what is left is the separable CMA-ES, which is linear in the
genes. Nothing here calls BLAS, whose results may depend on the number of threads.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mutatis.kernels import Array, inline, kernel
from mutatis_plugins.operators.correlated import correlate

_NO_MATRIX, _TRUE = np.empty((0, 0)), np.ones(1, bool)
_GENES_PER_FACTORISATION = 25  # A matrix is factorised again after 1 + genes / this generations.
_WIDENING = 1.3  # Of the scales, after a generation in which all scores tie.
_LEAST_PIVOT = 1e-13
_STEP_SIZE, _CORRELATIONS, _SCALES = range(3)


class Pace(NamedTuple):
    """Factors on the usual learning rates: the centre's, the correlations' and the scales'."""

    centre: float
    correlations: float
    scales: float


class _Weights(NamedTuple):
    """What each rank counts for, best first, and how many equal weights that is worth."""

    good: Array  # They sum to 1.
    bad: Array  # They sum to -1.
    mass: float
    bad_mass: float
    path_mass: float


class _Rates(NamedTuple):
    rank_one: float
    rank_mu: float
    path: float


class Cma(NamedTuple):
    """A search distribution, and what it remembers of its last steps.

    factor, inverse: the Cholesky factor of the correlations when last factorised, and its inverse.
    paths: shape (3, genes): the recent steps of the centre, faded at each part's own rate.
    is_singular: whether the correlations have run out of precision.
    """

    centre: Array
    scales: Array
    correlations: Array
    factor: Array
    inverse: Array
    paths: Array
    path_variance: float = 0.0
    age: int = 0
    is_singular: bool = False

    @staticmethod
    def around(centre: Array, scales: Array, *, full: bool) -> Cma:
        """A distribution with no correlations yet. It learns them only if it is `full`."""
        matrix = np.eye(len(centre)) if full else _NO_MATRIX
        return Cma(centre, scales, matrix, matrix, matrix, np.zeros((3, len(centre))))

    def inherit(self, old: Cma, places: Array) -> Cma:
        """This one, with what `old` knows of its genes at `places`, where -1 is a new gene."""
        ours = (places >= 0).nonzero()[0]
        theirs, centre, scales = places[ours], self.centre.copy(), self.scales.copy()
        centre[ours], scales[ours] = old.centre[theirs], old.scales[theirs]
        heir = self._replace(centre=centre, scales=scales, age=old.age)
        if not (self.correlations.size and old.correlations.size):
            return heir
        matrix = self.correlations.copy()
        matrix[np.ix_(ours, ours)] = old.correlations[np.ix_(theirs, theirs)]
        return heir._replace(correlations=matrix)._factorised()

    def draw(self, count: int, rng: np.random.Generator, *, mirror: bool) -> Array:
        """Shape (count, genes): standard normal rows. Mirrored ones are orthogonal pairs, ±z."""
        drawn = (count + 1) // 2 if mirror else count
        normals = np.empty((count, len(self.centre)), np.float32)
        rng.standard_normal(dtype=np.float32, out=normals[:drawn])
        if mirror and self.factor.size:  # Among many genes they are nearly orthogonal anyway.
            _orthogonalise(normals[:drawn])
        np.negative(normals[: count - drawn], out=normals[drawn:])
        return normals

    def updated(self, normals: Array, scores: Array, pace: Pace, *, mirror: bool) -> Cma:
        """The distribution after these draws got these scores. Only their order matters."""
        ordered = np.sort(-scores)
        firsts = np.concatenate([_TRUE, ordered[1:] != ordered[:-1]]).nonzero()[0]  # Of each tie.
        if len(firsts) == 1:
            return self._replace(scales=self.scales * _WIDENING, age=self.age + 1)
        genes, weights = len(self.centre), _weights(len(scores), mirror=mirror)
        levels = ordered[firsts]
        groups, sizes = levels.searchsorted(-scores), ordered.searchsorted(levels, "right") - firsts
        good, bad = (  # Ties share.
            (np.add.reduceat(by_rank, firsts) / sizes)[groups] for by_rank in weights[:2]
        )
        steps = correlate(self.factor, normals)
        shift = np.einsum("k,ki->i", good, steps)
        of_matrix = _rates(
            genes, genes * (genes + 1) / 2, weights.mass, len(scores), pace.correlations
        )
        of_scales = _rates(genes, genes, weights.mass, len(scores), pace.scales)

        # The step size grows while successive shifts agree, and shrinks while they cancel.
        fade = (weights.mass + 2) / (genes + weights.mass + 5)
        paths, variance = np.empty_like(self.paths), 1 - (1 - fade) ** 2 * (1 - self.path_variance)
        plain = np.einsum("k,ki->i", good, normals) if self.factor.size else shift
        paths[_STEP_SIZE] = _faded(self.paths[_STEP_SIZE], plain, fade, weights)
        length = float(np.square(paths[_STEP_SIZE]).sum())
        usual = math.sqrt(genes) * (1 - 1 / (4 * genes) + 1 / (21 * genes**2))
        damping = 1 + fade + 2 * max(math.sqrt((weights.mass - 1) / (genes + 1)) - 1, 0)
        growth = min(fade / damping * (math.sqrt(length) / usual - math.sqrt(variance)), 1)
        # While the step size is far too small, its growth is not to be mistaken for a shape.
        trusted = shift * (length / variance < (2 + 4 / (genes + 1)) * genes)
        for row, rates in ((_CORRELATIONS, of_matrix), (_SCALES, of_scales)):
            paths[row] = _faded(self.paths[row], trusted, rates.path, weights)

        # The worse half narrow the distribution. At a fixed length, they cannot overshoot.
        bad *= min(
            1 + of_matrix.rank_one / of_matrix.rank_mu,
            1 + 2 * weights.bad_mass / (weights.mass + 2),
        )
        lengths = np.einsum("ki,ki->k", normals, normals, dtype=float)
        shortened = bad * genes / np.maximum(lengths, 1e-12)
        votes, total = good + shortened, 1 + bad.sum()
        stretch = self._stretch(normals, steps, votes, total, paths[_SCALES], of_scales)
        matrix = self.correlations
        if matrix.size:
            safe = min(0.75 / (of_matrix.rank_mu * genes * -bad.sum()), 1)  # It stays definite.
            votes = of_matrix.rank_mu * (good + safe * shortened)
            matrix = matrix * (1 - of_matrix.rank_one - of_matrix.rank_mu * (1 + safe * bad.sum()))
            matrix += of_matrix.rank_one * (paths[_CORRELATIONS, :, None] * paths[_CORRELATIONS])
            matrix += np.einsum("ki,kj->ij", votes[:, None] * steps, steps.astype(float))
        paths[_CORRELATIONS:] /= stretch
        following = self._replace(
            centre=self.centre + pace.centre * self.scales * shift,
            scales=self.scales * stretch * math.exp(growth),
            correlations=matrix,
            paths=paths,
            path_variance=variance,
            age=self.age + 1,
        )
        is_due = following.age % (1 + genes // _GENES_PER_FACTORISATION) == 0
        return following._factorised() if matrix.size and is_due else following

    def _stretch(
        self, normals: Array, steps: Array, votes: Array, total: float, path: Array, rates: _Rates
    ) -> Array:
        """The factor on each gene's scale: a step up the gradient of the likelihood in its log."""
        pulls, path_pull, precisions = normals, path, np.ones(1)
        if self.inverse.size:
            pulls = np.einsum("kj,ji->ki", normals.astype(float), self.inverse)
            path_pull = np.einsum("j,ji->i", np.einsum("ji,i->j", self.inverse, path), self.inverse)
            # A gene that others nearly determine must change slowly, or it would spoil their fit.
            precisions = np.square(self.inverse).sum(axis=0)
        gradient = rates.rank_one * (path * path_pull - 1)
        gradient += rates.rank_mu * (np.einsum("k,ki,ki->i", votes, steps, pulls) - total)
        return np.exp(np.minimum(np.maximum(gradient / (2 * precisions), -0.5), 0.5))  # type: ignore[no-any-return]

    def _factorised(self) -> Cma:
        """With the variances moved from the matrix into the scales, and a fresh factor."""
        spread = np.sqrt(np.maximum(self.correlations.diagonal(), _LEAST_PIVOT))
        matrix, paths = self.correlations / (spread[:, None] * spread), self.paths.copy()
        factor, inverse = np.zeros(matrix.shape), np.zeros(matrix.shape)
        if not _factorise(matrix, factor, inverse):
            return self._replace(
                correlations=np.einsum("ik,jk->ij", self.factor, self.factor), is_singular=True
            )
        paths[_CORRELATIONS:] /= spread
        return Cma(self.centre, self.scales * spread, matrix, factor, inverse, paths, *self[6:])


def _faded(path: Array, shift: Array, rate: float, weights: _Weights) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * weights.path_mass) * shift


@lru_cache(maxsize=16)
def _weights(count: int, *, mirror: bool) -> _Weights:
    raw = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    good, bad = np.maximum(raw, 0), np.minimum(raw, 0)
    good, bad = good / good.sum(), bad / -bad.sum()
    variance = float(np.square(good).sum())
    # Under random selection a mirrored pair partly cancels, which is no sign of too long a step.
    cancelled = mirror * (count // 2 * 2) * (1 - variance) / (count * (count - 1))
    return _Weights(good, bad, 1 / variance, 1 / np.square(bad).sum(), 1 / (variance - cancelled))


def _rates(genes: int, freedom: float, mass: float, count: int, pace: float) -> _Rates:
    """The learning rates for a part of the covariance that has this many degrees of freedom."""
    rank_one = pace / (2 * (freedom / genes + 1) * (genes + 1) ** 0.75 + mass / 2)
    rank_mu = (mass + 1 / mass - 2 + count / (2 * count + 10)) * rank_one
    return _Rates(rank_one, min(rank_mu, 0.9 - rank_one), min(math.sqrt(mass * rank_one) / 2, 1))


@kernel
def _factorise(matrix: Array, factor: Array, inverse: Array) -> bool:
    """Fill in the Cholesky factor and its inverse, which start as zeros. False if there is none."""
    for row in range(len(matrix)):
        inverse[row, row] = 1.0
        for column in range(row + 1):
            rest = matrix[row, column]
            for k in range(column):
                rest -= factor[row, k] * factor[column, k]
            if column < row:
                factor[row, column] = rest / factor[column, column]
                for k in range(column + 1):
                    inverse[row, k] -= factor[row, column] * inverse[column, k]
            elif rest > _LEAST_PIVOT:
                factor[row, row] = math.sqrt(rest)
            else:
                return False
        for column in range(row + 1):
            inverse[row, column] /= factor[row, row]
    return True


@kernel
def _orthogonalise(rows: Array) -> None:
    """Gram and Schmidt's process, in groups of as many rows as genes. Each keeps its length."""
    genes = rows.shape[1]
    for row in range(len(rows)):
        length = _dot(rows[row], rows[row])
        for other in range(row - row % genes, row):
            share = _dot(rows[row], rows[other]) / max(_dot(rows[other], rows[other]), 1e-30)
            for gene in range(genes):
                rows[row, gene] -= share * rows[other, gene]
        stretch = math.sqrt(length / max(_dot(rows[row], rows[row]), 1e-30))
        for gene in range(genes):
            rows[row, gene] *= stretch


@inline
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
