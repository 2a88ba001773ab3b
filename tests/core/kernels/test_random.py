import numpy as np
import pytest
from scipy import stats

from mutatis.kernels.keys import choose, derive, draw
from mutatis.kernels.noise import BLOCK, NORMAL, UNIFORM, WAIT, fill_noise, fill_waits, noise_block

NEIGHBOURS = np.arange(60_000, dtype=np.uint64)  # The hardest keys: they differ in few bits.


@pytest.fixture(scope="module")
def noise():
    blocks = np.empty((16_000, 3, BLOCK), np.float32)
    for index, block in enumerate(blocks):
        fill_noise(np.uint64(index // 4), index % 4, BLOCK, block)
        fill_waits(np.uint64(index // 4), index % 4, BLOCK, 0.2, block)
    return blocks


def test_normals_follow_the_normal_law_far_into_the_tails(noise):
    edges = np.array([-np.inf, -4.5, *np.linspace(-4, 4, 161), 4.5, np.inf])
    counts = np.histogram(noise[:, NORMAL], edges)[0]
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * counts.sum()).pvalue > 1e-3
    assert 4.8 < abs(noise[:, NORMAL]).max() < 6.67


def test_waits_are_geometric(noise):
    counts = np.bincount(np.minimum(noise[:, WAIT].astype(int), 50).ravel())
    expected = np.append(stats.geom(0.2).pmf(np.arange(1, 51)), 0.8**50)
    assert stats.chisquare(counts, expected * counts.sum()).pvalue > 1e-3


def test_every_pair_of_numbers_that_share_a_source_is_independent(noise):
    half = BLOCK // 2
    uniform, normal = noise[:, UNIFORM], stats.norm.cdf(noise[:, NORMAL])
    assert uniform.min() >= 0
    assert uniform.max() < 1
    parts = [uniform[:, :half], uniform[:, half:], normal[:, :half], normal[:, half:]]
    pairs = [(one, other) for i, one in enumerate(parts) for other in parts[:i]]
    pairs += [(part[:, 1:], part[:, :-1]) for part in parts]
    pairs += [(part[1:], part[:-1]) for part in parts]
    # Differences between neighbours cancel a block's salt, and would show a weak stir.
    pairs += [(np.diff(parts[0]) % 1, np.diff(parts[1]) % 1)]
    for one, other in pairs:
        cells = np.minimum(one * 64, 63).astype(int) * 64 + np.minimum(other * 64, 63).astype(int)
        assert stats.chisquare(np.bincount(cells.ravel(), minlength=4096)).pvalue > 1e-4


def test_noise_has_the_same_bits_everywhere():
    block = noise_block()
    fill_noise(np.uint64(1), 0, 4, block)
    assert block[NORMAL, :2].view(np.uint32).tolist() == [1057726152, 1044952669]


@pytest.mark.parametrize("count", [1, 2, 3, 17, 64, 1000])
def test_siblings_draw_every_rank_before_any_twice(count):
    keys, places = np.full(2 * count, 7, np.uint64), np.arange(2 * count)
    ranks, fresh = draw(keys, np.full(2 * count, count), places)
    assert sorted(ranks[:count]) == sorted(ranks[count:]) == list(range(count))
    assert len(set(fresh.tolist())) == 2 * count


def test_the_first_two_siblings_draw_a_uniform_pair():
    counts = np.full(len(NEIGHBOURS), 5)
    first, second = (draw(NEIGHBOURS, counts, counts * 0 + place)[0] for place in (0, 1))
    pairs = np.bincount(5 * first + second)
    assert stats.chisquare(pairs[pairs > 0]).pvalue > 1e-3
    assert np.count_nonzero(pairs) == 20


def test_choices_follow_their_weights_without_replacement():
    weights, tried = np.array([1.0, 2, 5]), np.zeros((len(NEIGHBOURS), 3), bool)
    first, second = np.empty((2, len(NEIGHBOURS)), np.int64)
    for choices in (first, second):
        choose(NEIGHBOURS, np.arange(len(NEIGHBOURS)), weights, 0.5, tried, choices)
    assert (
        stats.chisquare(np.bincount(first + 1), np.array([8, 1, 2, 5]) / 16 * len(first)).pvalue
        > 1e-3
    )
    after = np.bincount(second[first == 2])
    assert stats.chisquare(after, np.array([1, 2]) / 3 * after.sum()).pvalue > 1e-3


def test_branches_of_neighbouring_keys_never_meet():
    assert len(np.unique([derive(NEIGHBOURS, branch) for branch in range(8)])) == 8 * len(
        NEIGHBOURS
    )
