import numpy as np
import pytest

import mutatis as mt
from mutatis_contrib.widening import widen
from tests.samples import grown

SCALED = {"input_offset": [1, -2], "input_scale": [3, 0.5], "input_names": ["x", "y"]}
ENCODINGS = {
    "graph": {"name": "graph", "inputs": 2, "outputs": 2, **SCALED},
    "layers": {"name": "graph", "inputs": 2, "outputs": 2, "wiring": "layers", "hidden": [3]},
    "recurrent": {
        "name": "graph",
        "inputs": 2,
        "outputs": 2,
        "recurrent": True,
        "self_loops": True,
    },
    "positive": {"name": "graph", "inputs": 2, "outputs": 2, "bounds": (0.1, 1)},
    "masked": {"name": "masked", "layers": [2, 3, 2, 2], **SCALED},
    "no skip": {"name": "masked", "layers": [2, 3, 2], "skip": False, "recurrent": True},
    "flat": {"name": "flat", "layers": [2, 3, 4, 2], **SCALED},
    "flat recurrent": {"name": "flat", "layers": [2, 3, 2], "recurrent": True, "dtype": "float64"},
}


def encoding(name, **settings):
    return mt.encoding(name, **settings)


@pytest.mark.parametrize(("inputs", "outputs"), [(5, None), (None, 3), (3, 4), (None, None)])
@pytest.mark.parametrize("kind", ENCODINGS)
def test_the_old_outputs_stay_the_same_whatever_the_new_inputs_hold(kind, inputs, outputs, rng):
    old = grown(encoding(**ENCODINGS[kind]), 6, rng)
    new, rows = widen(old, inputs=inputs, outputs=outputs), rng.normal(size=(7, inputs or 2))
    assert new.encoding.ports == (inputs or 2, outputs or 2)
    assert mt.decode(new)(rows)[..., :2] == pytest.approx(mt.decode(old)(rows[:, :2]), abs=1e-6)
    assert (new.generation == old.generation).all()


@pytest.mark.parametrize("kind", ["graph", "layers", "masked", "no skip", "flat"])
def test_a_change_of_weights_alone_puts_the_new_ports_to_use(kind, rng):
    wide = widen(encoding(**ENCODINGS[kind]).create(1, rng)[0], inputs=3, outputs=3)
    network = mt.decode(mt.Mutator(mt.operator("gaussian", rate=1)).mutate(wide, rng).children)[0]
    assert (network([[0, 0, 0]] * 3)[-1] != network([[0, 0, 1]] * 3)[-1]).all()


def test_a_node_that_does_not_sum_gets_no_silent_edge():
    edges = [{"source": source, "target": 2, "weight": 2.0} for source in (0, 1)]
    nodes = [{"id": 2, "aggregation": "product", "activation": "identity"}]
    old = mt.encoding("graph", inputs=2, outputs=1).encode({"nodes": nodes, "edges": edges})
    assert mt.decode(widen(old, inputs=3))[0]([1, 3, 9]) == 12


def test_caps_hold_and_leave_as_much_room_for_hidden_nodes_as_before(rng):
    old = mt.encoding("graph", inputs=2, outputs=1, max_edges=3, max_nodes=4).create(1, rng)
    new = widen(old, inputs=5)
    assert (len(new[0].edges), new.encoding.max_nodes) == (3, 7)


def test_each_gene_of_a_vector_keeps_its_bounds_and_stays_frozen(rng):
    flat = mt.encoding("flat", layers=[1, 1], bounds=([1, -3], [2, 3]), frozen=[1], scale=[2, 3])
    wide = widen(flat.encode([1.5, 0.25]), inputs=2, outputs=2)
    assert wide.tables["genes"]["value"].tolist() == [1.5, 0, 0, 0, 0.25, 0]
    assert wide.encoding.frozen.tolist() == [4]
    assert wide.encoding.bounds[0].tolist() == [1, -3, -3, -3, -3, -3]
    assert wide.encoding.scale.tolist() == [2, 1, 1, 1, 3, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "graph", "inputs": 4, "outputs": 1}, "inputs must be at least 4, got 3"),
        ({"name": "flat", "genes": 4}, "flat ones with `layers`"),
        ({"name": "flat", "layers": [2, 1], "bounds": (1, 2)}, "weights must be 0"),
    ],
)
def test_what_cannot_be_widened_is_refused(settings, message, rng):
    with pytest.raises(mt.MutatisError, match=message):
        widen(encoding(**settings).create(1, rng), inputs=3)


def test_a_curriculum_goes_on_from_a_widened_champion(rng):
    rows = rng.uniform(-1, 1, (20, 2))

    def stage(start, inputs):
        def error(network, _):
            return np.mean((network(rows[:, :inputs])[:, 0] - rows[:, :inputs].sum(axis=1)) ** 2)

        return mt.evolve(error, start, seed=1, direction="minimize", target=0.01, evaluations=5000)

    first = stage(mt.encoding("graph", inputs=1, outputs=1, output_activation="identity"), 1)
    assert stage(widen(first.champion, inputs=2), 2).solved
