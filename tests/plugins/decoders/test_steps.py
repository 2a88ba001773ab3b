import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Network, Networks
from tests.samples import copies, graph, grown

pytestmark = pytest.mark.bounds


@pytest.fixture
def counters():
    """Three networks that add up their inputs."""
    settings = {"recurrent": True, "self_loops": True, "output_activation": "identity"}
    return mt.decode(copies(graph((0, 1, 1), (1, 1, 1), **settings), 3))


def test_the_state_carries_on_and_is_cleared_through_every_handle(counters):
    assert [counters[0].step([1]).item() for _ in range(4)] == [1, 2, 3, 4]
    assert counters.step([1]).ravel().tolist() == [5, 1, 1]
    assert [network.step([1]).item() for network in counters] == [6, 2, 2]
    kept = counters[-1]
    counters[1].reset()
    assert counters.step([0]).ravel().tolist() == [6, 0, 2]
    counters.reset()
    assert (counters[0].step([1]).item(), kept.step([1]).item()) == (1, 1)


def test_a_call_neither_reads_nor_changes_the_state(counters):
    counters.step([5])
    assert counters[0]([1]).item() == counters([1])[0].item() == 1
    assert counters[0].step([0]).item() == 5


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_goes_on_from_the_same_state_by_itself(clone, counters):
    counters[1].step([5])
    twin = clone(counters[1])
    assert (twin.step([1]).item(), counters[1].step([2]).item()) == (6, 7)


def test_one_genome_decodes_to_one_phenotype(rng):
    population = mt.encoding("flat", layers=[2, 1]).create(3, rng)
    networks, network = mt.decode(population), mt.decode(population[2])
    assert isinstance(networks, Networks)
    assert isinstance(network, Network)
    assert network([1, 2]) == networks([1, 2])[2]
    assert (mt.decode(population[2], "array") == mt.decode(population, "array")[2]).all()


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("inputs", [3, 40, 1100])
def test_steps_give_the_bits_of_a_call_at_any_size(inputs, dtype, recurrent, rng):
    settings = {"input_offset": rng.normal(size=inputs), "input_scale": 30, "dtype": dtype}
    encoding = mt.encoding("graph", inputs=inputs, outputs=2, recurrent=recurrent, **settings)
    networks = mt.decode(grown(encoding, 3, rng, generations=3))
    rows = rng.integers(-3, 4, (3, 6, inputs))
    wanted = networks(rows)
    forms = (np.asarray, np.float32, tuple, np.ndarray.tolist, list, lambda row: row.repeat(2)[::2])
    stepped = [networks[2].step(form(row)) for form, row in zip(forms, rows[2], strict=True)]
    np.testing.assert_array_equal(stepped, wanted[2], strict=True)
    networks.reset()
    np.testing.assert_array_equal(
        [networks.step(rows[:, row]) for row in range(6)], wanted.swapaxes(0, 1)
    )


@pytest.mark.parametrize(
    "inputs",
    [[1], [1, 2, 3], [[1, 2]], np.ones((2, 1)), np.array(1.0), ["1", "2"], [1j, 2], {0: 1, 1: 2}],
)
def test_a_step_refuses_what_is_no_row_of_numbers(inputs):
    with pytest.raises(mt.MutatisError, match="inputs must"):
        mt.decode(graph((0, 2), inputs=2)[0]).step(inputs)


def test_threads_can_share_a_feed_forward_network():
    network = mt.decode(graph((0, 2, 1), (2, 1, 1), output_activation="identity")[0])
    rows = np.linspace(-1, 1, 4000)[:, None]
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda part: [network(row) for row in part], np.split(rows, 4))
    np.testing.assert_array_equal(np.concatenate(list(parts)), network(rows))


def test_no_genomes_take_a_step(rng):
    networks = mt.decode(mt.encoding("graph", inputs=2, outputs=3).create(0, rng))
    assert networks.step([1, 2]).shape == (0, 3)
