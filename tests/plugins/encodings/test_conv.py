import json
import pickle
import tracemalloc

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import PlainOperator
from mutatis.genome.attachments import handle_of
from tests.samples import ENCODINGS, WIRED, grown


def with_trained_kernels(population):
    encoding, edges = population.encoding, population.tables["edges"]
    arrays = [
        np.full(shape, row, np.float32)
        for row, shape in enumerate(encoding.kernel_shapes(population))
    ]
    handles = np.array([handle_of(array) for array in arrays])
    trained = population.replace(
        {"edges": edges.replace({"kernel": handles})},
        attachments=dict(zip(handles.tolist(), arrays, strict=True)),
    )
    assert mt.check(trained) == []
    return trained


def test_a_split_gets_the_middle_size_and_fresh_kernels(rng):
    parent = mt.encoding("conv", image=[3, 9, 6], classes=2).create(1, rng)
    child = mt.Mutator("split_edge").mutate(parent, rng).children
    node = child[0].nodes[2]
    assert (node.channels, node.height, node.width) == (8, 5, 3)
    assert child.encoding.kernel_shapes(child).tolist() == [
        [2, 3, 9, 6],
        [2, 8, 5, 3],
        [8, 3, 5, 4],
    ]
    assert len({edge.kernel for edge in child[0].edges}) == 3


def test_a_fresh_kernel_keeps_the_variance(rng):
    conv = WIRED["conv"]
    kernel = conv.kernel(conv.create(1, rng), 5, (300, 4, 5, 5))
    assert (kernel**2).sum(axis=(1, 2, 3)).mean() == pytest.approx(1, rel=0.03)


def test_weight_mutation_never_changes_a_kernel(rng):
    parents = with_trained_kernels(grown(WIRED["conv"], 5, rng))
    children = mt.Mutator("aggressive_mutate_weights", "gaussian").mutate(parents, rng).children
    assert children.tables["edges"]["kernel"] is parents.tables["edges"]["kernel"]


def test_kernels_come_from_mates_and_unused_ones_are_dropped(rng):
    family = with_trained_kernels(grown(WIRED["conv"], 12, rng))
    plan = mt.Mutator("union_crossover", "remove_node")
    for each in (family[[3]], plan.mutate(family[:6], rng, mates=family[6:]).children):
        assert each.attachments.keys() == set(each.tables["edges"]["kernel"].tolist())
        assert all(
            array is family.attachments[handle] for handle, array in each.attachments.items()
        )


@pytest.mark.parametrize(("channels", "image", "total"), [(2, 16, 10**4), (100, 80, 10**8)])
def test_a_childs_payload_is_small_and_making_it_copies_no_kernel(channels, image, total, rng):
    conv = mt.encoding(
        "conv", image=[channels, image, image], classes=channels, hidden_channels=channels
    )
    parent = (
        mt.Mutator(mt.repeat("split_edge", 5), mt.repeat("add_edge", 30))
        .mutate(conv.create(1, rng), rng)
        .children
    )
    genome = parent[0].to_dict()
    parent = with_trained_kernels(conv.encode(genome | {"edges": genome["edges"][:18]}))
    assert sum(array.nbytes for array in parent.attachments.values()) > total
    plan = mt.Mutator("mutate_weights", "split_edge")
    mt.to_payload(plan.mutate(parent, rng).children, attachments=False)  # Compiles and imports.
    tracemalloc.start()
    child = plan.mutate(parent, rng).children
    payload = mt.to_payload(child, attachments=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(child[0].edges) == 20
    assert max(len(json.dumps(payload)), len(pickle.dumps(payload))) < 2048
    assert peak < 100_000
    restored = mt.from_payload(payload, parent.attachments)
    assert restored == child
    assert all(
        array is parent.attachments[handle] for handle, array in restored.attachments.items()
    )


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_payload_is_plain_data_that_converts_back(name, rng):
    population = grown(ENCODINGS[name], 4, rng)
    population = with_trained_kernels(population) if name == "conv" else population
    restored = mt.from_payload(json.loads(json.dumps(mt.to_payload(population))))
    assert restored == population
    np.testing.assert_equal(dict(restored.attachments), dict(population.attachments))


def test_topology_alone_mutates_but_neither_decodes_nor_saves(rng, tmp_path):
    bare = mt.from_payload(
        mt.to_payload(with_trained_kernels(grown(WIRED["conv"], 2, rng)), attachments=False)
    )
    children = mt.Mutator("split_edge").mutate(bare, rng).children
    for use in (mt.decode, lambda population: mt.save(population, tmp_path / "p.npz")):
        with pytest.raises(mt.MutatisError, match=r"trained attachment -\d+ is missing"):
            use(children)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_files_hold_the_trained_kernels(suffix, rng, tmp_path):
    population = with_trained_kernels(grown(WIRED["conv"], 2, rng))
    mt.save(population, tmp_path / f"p{suffix}")
    np.testing.assert_equal(
        dict(mt.load(tmp_path / f"p{suffix}").attachments), dict(population.attachments)
    )


def test_an_edited_kernel_is_noticed(rng, tmp_path):
    mt.save(with_trained_kernels(WIRED["conv"].create(1, rng)), tmp_path / "p.json")
    (tmp_path / "p.json").write_text(
        (tmp_path / "p.json").read_text().replace("[[[[0.0", "[[[[0.5")
    )
    with pytest.raises(mt.MutatisError, match="damaged or edited"):
        mt.load(tmp_path / "p.json")


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"height": 9, "width": 4}, "must not grow"),
        ({"height": 2, "width": 2}, "would pass max_kernel"),
        ({}, "needs a height"),
        ({"height": 4, "width": 4, "aggregation": "max"}, "sums its inputs"),
    ],
)
def test_the_size_rule_is_checked(node, message):
    conv = mt.encoding("conv", image=[8, 8], classes=2, max_kernel=5)
    with pytest.raises(mt.IllegalGenomeError, match=message):
        conv.encode({"nodes": [{"id": 7, **node}], "edges": [{"source": 0, "target": 7}]})


def test_an_operator_cannot_resize_a_map_under_its_trained_kernels(rng):
    class Widen(PlainOperator):
        encodings = ("conv",)

        def moves(self, genome):
            return genome.hidden

        def edit(self, draft, move, rng):
            draft.set_node(move, channels=5)

    parent = mt.Mutator("split_edge").mutate(WIRED["conv"].create(1, rng), rng).children
    with pytest.raises(mt.IllegalGenomeError, match="trained kernel has another shape"):
        mt.Mutator(Widen).mutate(with_trained_kernels(parent), rng)
