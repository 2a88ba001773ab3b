"""The statistical tests behind the play-off."""

import math

import numpy as np

from mutatis.kernels.compiler import Array

# The numbers of scores at which the test of a target looks. Under 100, it can only give up: a
# rare failure, such as a crash, may not have been seen yet.
LOOKS = (8, 32, 100, 200, 400, 800)
_LEAST_TO_PASS = 100
_FALSE_CLAIMS = 0.05  # The chance of any, in a whole run.
_OUTLIER = 1e-3


def verdict(margins: Array, number: int, shortfall: float = 0.0) -> bool | None:
    """Whether the true mean of these margins is at least 0; None if it takes more to tell.

    The `number`-th test of a run gets 1 / (number (number + 1)) of the error rate, which adds up
    to all of it however many there are. It shares that evenly among its looks.

    shortfall: the most by which earlier tests have seen a score miss the target.
    """
    count, mean = len(margins), float(margins.mean())
    if not mean >= 0:
        return False
    if count < _LEAST_TO_PASS:
        return None
    looks = sum(look >= _LEAST_TO_PASS for look in LOOKS)
    chance = _FALSE_CLAIMS / (number * (number + 1) * looks)
    if not np.ptp(margins):
        # Equal scores only limit how often it fails, and a failure may be as bad as any seen.
        failures = -math.log(chance) / count
        return (1 - failures) * mean >= failures * shortfall or count >= LOOKS[-1] or None
    needed, deviation = _critical(count, chance), float(margins.std(ddof=1))
    effect, skew = mean / deviation, float((((margins - mean) / deviation) ** 3).mean())
    # Hall's transformation (1992): with a long lower tail, the plain t statistic is too hopeful.
    corrected = effect + skew * effect**2 / 3 + skew**2 * effect**3 / 27 + skew / (6 * count)
    if min(effect, corrected) * math.sqrt(count) >= needed:
        return True
    return None if count < LOOKS[-1] and effect * math.sqrt(LOOKS[-1]) >= needed else False


def is_behind(scores: Array, leaders: Array) -> bool:
    """Whether more seeds would be wasted on a contender, given the leader's on the same seeds."""
    both = np.isfinite(scores) & np.isfinite(leaders)
    gaps = leaders[both] - scores[both]
    if len(gaps) < 2:
        return not np.isfinite(scores).any()
    return bool(gaps.mean() * math.sqrt(len(gaps)) >= _critical(len(gaps), 0.05) * gaps.std(ddof=1))


def is_outlier(score: float, earlier: Array) -> bool:
    """Whether a score lies far outside the range that earlier ones of its genome predict."""
    earlier = earlier[np.isfinite(earlier)]
    if len(earlier) < 2:
        return False
    reach = (
        _critical(len(earlier), _OUTLIER) * earlier.std(ddof=1) * math.sqrt(1 + 1 / len(earlier))
    )
    return bool(abs(score - earlier.mean()) > reach + 1e-5 * abs(score))


def _critical(count: int, chance: float) -> float:
    """The value that the t statistic of so many scores passes with this chance."""
    from scipy.special import stdtrit  # Slow to import, and only noise needs it.

    return -float(stdtrit(count - 1, chance))
