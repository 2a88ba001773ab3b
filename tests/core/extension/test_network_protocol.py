import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Decoder, Network, Networks, as_networks, networks_misfit
from tests.samples import graph


class Counter:
    """It hands out its own state, as users' networks often do."""

    def __init__(self):
        self.total = np.zeros(1)

    def step(self, inputs):
        self.total += np.sum(inputs)
        return self.total

    def reset(self):
        self.total[:] = 0


class Subclassed(Counter, Network):
    pass


@pytest.mark.parametrize("kind", [Counter, Subclassed])
def test_anything_with_a_step_gets_every_call_of_networks(kind):
    networks = as_networks([kind(), kind()])
    assert isinstance(networks, Networks)
    assert networks([[1, 1], [2, 0]]).tolist() == [[[2], [4]]] * 2
    assert networks([[[1, 1]], [[3, 0]]]).tolist() == [[[2]], [[3]]]
    assert networks([1, 1]).tolist() == [[2], [2]]
    networks.step([1, 0])
    assert networks.step([[1, 0], [2, 0]]).tolist() == [[2], [3]]
    networks.reset()
    assert networks[1].step([1, 0]).tolist() == [1]


def test_a_function_of_one_row_is_a_network():
    assert as_networks([np.sum, np.max])([[1, 2], [3, 4]]).tolist() == [[[3], [7]], [[2], [4]]]


def test_the_built_in_networks_pass_as_they_are():
    networks = mt.decode(graph((0, 1)))
    assert as_networks(networks) is networks


def test_mistakes_are_named():
    with pytest.raises(mt.MutatisError, match="the decoder gave a ndarray"):
        as_networks(np.ones((2, 3)))
    with pytest.raises(mt.MutatisError, match=r"\(3, 2\) do not fit 2 networks"):
        as_networks([np.sum, np.max]).step(np.ones((3, 2)))


def test_a_decoder_may_give_networks_of_another_size_than_the_genomes():
    class Painter(Decoder):
        def decode(self, population):
            return [np.sum] * len(population)

        def ports(self, encoding):
            return 9, 1

    vector, small = mt.encoding("flat", genes=3), mt.encoding("graph", inputs=2, outputs=1)
    assert networks_misfit(small, (2, 1)) is None
    assert networks_misfit(vector, (9, 1), Painter()) is None
    assert "needs 2 inputs and 1 outputs, not 9 and 1" in networks_misfit(small, (2, 1), Painter())
    assert "not networks" in networks_misfit(vector)
