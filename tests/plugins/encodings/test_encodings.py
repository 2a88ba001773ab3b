import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Encoding
from tests.samples import enabled_pairs, graph


@pytest.mark.parametrize(
    ("bounds", "span"),
    [((-5, 5), (-1, 1)), ((0, 9), (0, 9)), (None, (-1, 1)), ((3, np.inf), (3, 5))],
)
def test_founders_start_within_one_or_else_within_the_bounds(bounds, span, rng):
    values = mt.decode(mt.encoding("flat", genes=5000, bounds=bounds).create(1, rng))
    assert (values.min(), values.max()) == pytest.approx(span, abs=0.02)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("graph", {"inputs": 2, "outputs": 2}), ("masked", {"layers": [2, 1, 2]})],
)
def test_each_wiring_gives_its_edges(name, settings, rng):
    def wirings(wiring, **more):
        founders = mt.encoding(name, wiring=wiring, **settings, **more).create(200, rng)
        return {frozenset(enabled_pairs(genome)) for genome in founders}

    assert wirings("full") == {frozenset({(0, 2), (0, 3), (1, 2), (1, 3)})}
    assert wirings("none") == {frozenset()}
    assert len(wirings("sparse")) == 9
    assert all({target for _, target in pairs} == {2, 3} for pairs in wirings("sparse"))
    hidden = {"hidden": [1]} if name == "graph" else {}
    assert wirings("layers", **hidden) == {frozenset({(0, 4), (1, 4), (4, 2), (4, 3)})}


def test_a_flat_genome_keeps_the_type_of_its_array_and_shares_no_memory():
    for dtype in (np.float32, np.float64):
        array = np.full((2, 3), 0.1, dtype)
        population = mt.encoding("flat", genes=3).encode(array)
        array[:] = 0
        mt.decode(population)[:] = 0
        assert mt.decode(population).dtype == dtype
        assert (mt.decode(population) == dtype(0.1)).all()
    assert (
        mt.decode(mt.encoding("flat", genes=3, dtype=np.float32).encode(array)).dtype == np.float32
    )


def test_named_arrays_make_the_round_trip(rng):
    arrays = {"w": rng.uniform(size=(2, 3)), "b": rng.uniform(size=3), "t": np.array(0.5)}
    flat = mt.encoding("flat", shapes={name: array.shape for name, array in arrays.items()})
    np.testing.assert_equal(mt.decode(flat.encode([arrays, arrays])), [arrays, arrays])
    with pytest.raises(
        mt.MutatisError, match=r"gives 'w' the shape \(2, 3\), but the dictionary has \(3, 2\)"
    ):
        flat.encode(arrays | {"w": arrays["w"].T})
    with pytest.raises(mt.MutatisError, match="differ in length"):
        flat.encode(arrays | {"w": [[1, 2, 3], [4]]})
    with pytest.raises(mt.MutatisError, match="must be a dictionary"):
        flat.encode([arrays, 5])


def test_tensors_are_scaled_and_frozen_by_name(rng):
    shapes = {"w": (1000,), "still": (5,), "b": (1000,)}
    flat = mt.encoding("flat", shapes=shapes, scale={"w": 0.01}, frozen="still")
    assert (flat.describe()["scale"], flat.describe()["frozen"]) == ({"w": 0.01}, ["still"])
    zeros = flat.encode(np.zeros(2005, np.float32))
    mutator = mt.Mutator(mt.operator("gaussian", rate=1, sigma_base=1, reset_share=0))
    (child,) = mt.decode(mutator.mutate(zeros, rng).children)
    assert [values.std() for values in child.values()] == pytest.approx([0.01, 0, 1], rel=0.1)
    assert mt.from_payload(mt.to_payload(zeros)) == zeros


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    "loops", [{}, {"recurrent": True}, {"recurrent": True, "self_loops": True}]
)
def test_a_mask_knows_its_size_before_it_is_laid_out(skip, loops, rng):
    masked = mt.encoding("masked", layers=[2, 5, 3, 4], skip=skip, **loops)
    assert masked.least_rows == sum(map(len, masked.create(1, rng).tables.values()))


@pytest.mark.parametrize("name", ["flat", "masked"])
def test_layered_values_are_scaled_by_fan_in(name, rng):
    table, column = ("genes", "value") if name == "flat" else ("edges", "weight")
    population = mt.encoding(name, layers=[100, 3]).create(50, rng)
    assert abs(population.tables[table][column]).max() == pytest.approx(0.1, rel=0.01)


def test_freeze_takes_ids():
    population = graph((0, 7), (7, 1), (0, 1))
    frozen = population.encoding.freeze(population, nodes=[7], edges=[(0, 1)])[0]
    assert [gene.frozen for gene in frozen.nodes + frozen.edges] == [
        False,
        False,
        True,
        True,
        False,
        False,
    ]
    with pytest.raises(mt.MutatisError, match="cannot freeze edge 1→0"):
        population.encoding.freeze(population, edges=[(1, 0)])


def test_a_mask_takes_only_its_own_slots():
    masked = mt.encoding("masked", layers=[1, 2, 1], skip=False)
    assert enabled_pairs(masked.encode({"edges": [{"source": 0, "target": 3}]})[0]) == {(0, 3)}
    with pytest.raises(mt.MutatisError, match="no slot for the edge 0→1"):
        masked.encode({"edges": [{"source": 0, "target": 1}]})
    with pytest.raises(mt.IllegalGenomeError, match="exactly those of the layers"):
        masked.encode({"nodes": [{"id": 9}]})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((2, 4)), r"shape \(genomes, 3\), got \(2, 4\)"),
        ([[1, 2, 3], [1]], "differ in length"),
        (["a", "b", "c"], "real numbers"),
        ([0, np.nan, 0], "gene 1: value is nan"),
        ([0, 5.001, 0], "outside the bounds"),
        ([{"genes": [1, 2]}], "it has 2 genes"),
    ],
)
def test_a_bad_array_is_refused(source, message):
    with pytest.raises(mt.MutatisError, match=message):
        mt.encoding("flat", genes=3).encode(source)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("graph", {"inputs": 2}, "outputs is required"),
        ("graph", {"inputs": 0, "outputs": 1}, "inputs must be between 1 and"),
        ("graph", {"inputs": 1, "outputs": 1, "self_loops": True}, "set recurrent=true"),
        ("graph", {"inputs": 1, "outputs": 1, "bounds": (2, 1)}, "low <= high"),
        ("graph", {"inputs": 1, "outputs": 1, "hidden": [3]}, 'need wiring="layers"'),
        ("graph", {"inputs": 1, "outputs": 1, "dtype": "float16"}, "Choose from: float32, float64"),
        ("graph", {"inputs": 3, "outputs": 1, "input_scale": [1, 2]}, "2 numbers, for 3 inputs"),
        ("masked", {"layers": [3]}, "a list of at least 2"),
        ("masked", {"layers": [3, 3, 1], "skip": False, "wiring": "full"}, "needs skip"),
        ("masked", {"layers": [10**5, 10**5]}, "past the limit"),
        ("masked", {"layers": [1] * 1001}, "1,001 layers are past the limit"),
        ("flat", {"shapes": {"w": [10**5, 10**5]}}, "genes are past the limit"),
        ("flat", {"shapes": {"weight": [2]}, "scale": {"wieght": 1}}, "Did you mean 'weight'"),
        ("flat", {"shapes": {"w": [2]}, "scale": {"w": 0}}, "above 0"),
        ("flat", {"genes": 3, "frozen": ["w"]}, "unknown tensor 'w'"),
        ("flat", {"genes": 3, "scale": 1e300}, "at most 1e"),
        ("flat", {}, "exactly one of genes, shapes and layers"),
        ("flat", {"genes": 3, "bounds": ([0, 0], [1, 1])}, "2 numbers, for 3 genes"),
        ("flat", {"genes": 3, "bounds": (0.1, 0.1)}, "no float32 lies within"),
        ("flat", {"genes": 3, "frozen": [3]}, "cannot freeze gene 3"),
        ("flat", {"genes": 3, "frozen": [True, False]}, "2 flags, for 3 genes"),
        ("flat", {"genes": 3, "init_range": (7, 9)}, "outside the bounds"),
    ],
)
def test_an_impossible_encoding_is_refused(name, settings, message):
    with pytest.raises(mt.MutatisError, match=message):
        mt.encoding(name, **settings)


@pytest.mark.parametrize(
    "settings",
    [{"name": "graph", "inputs": 2, "outputs": 2}, {"name": "masked", "layers": [2, 3, 2]}],
)
def test_full_wiring_gives_outputs_their_self_loops_where_those_are_allowed(settings, rng):
    encoding = Encoding.of(settings | {"recurrent": True, "self_loops": True})
    pairs = {
        (edge.source, edge.target) for edge in encoding.create(1, rng)[0].edges if edge.enabled
    }
    assert pairs == {(0, 2), (1, 2), (0, 3), (1, 3), (2, 2), (3, 3)}
