"""Edits against a plain-Python model of what they mean."""

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Edits
from mutatis.mutation.splicing import edit_rows
from tests.samples import untidy

pytestmark = pytest.mark.bounds

ENCODING = mt.encoding("graph", inputs=2, outputs=1, recurrent=True, self_loops=True)


@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_edits_gives_what_editing_dictionaries_gives(seed):
    rng = np.random.default_rng(seed)
    parents = untidy(ENCODING, 6, rng, frozen=0)
    edits, expected = Edits(), {}
    for index in rng.permutation(6).tolist():
        genome, own = parents[index].to_dict(), np.array([index])
        ids = [node["id"] for node in genome["nodes"]]
        busy = rng.choice([0, 0.2, 0.7])
        doomed = {node for node in ids[3:] if rng.random() < busy}
        for node in doomed:
            edits.drop("nodes", own, [ids.index(node)])
        for node in rng.permutation(np.setdiff1d(np.arange(3, 70), ids))[: int(busy * 9)].tolist():
            edits.add("nodes", own, id=node, bias=99.0)
            genome["nodes"].append({"id": node, "bias": 5.0})
            ids.append(node)
        taken, edges = {(edge["source"], edge["target"]) for edge in genome["edges"]}, []
        for row, edge in enumerate(genome["edges"]):
            if rng.random() < busy:
                edits.set("edges", own, [row], weight=0.25)
                edge["weight"] = 0.25
            if doomed & {edge["source"], edge["target"]} or rng.random() < busy / 2:
                edits.drop("edges", own.repeat(2), [row, row])
            else:
                edges.append(edge)
        for source, target in rng.integers(len(ids), size=(int(busy * 60), 2)).tolist():
            pair = ids[source], ids[target]
            if target >= 2 and pair not in taken and not doomed & set(pair):
                taken.add(pair)
                edits.add("edges", own, source=source, target=target)
                edges.append({"source": pair[0], "target": pair[1]})
        expected[index] = {
            "nodes": [n for n in genome["nodes"] if n["id"] not in doomed],
            "edges": edges,
        }
    assert edit_rows(parents, [edits]) == ENCODING.encode([expected[index] for index in range(6)])


def test_a_value_that_is_set_is_clipped_to_its_own_bounds_and_a_nan_stays_to_be_seen():
    parents = mt.encoding("flat", genes=3, bounds=(-1, [1, 2, 3])).encode(np.zeros((2, 3), "f4"))
    edits = Edits().set("genes", [1, 1, 1], [2, 1, 0], value=np.array([1e300, -9, np.nan]))
    edits.set("genes", [0, 0], [1, 2], value=2.5)
    values = edit_rows(parents, [edits]).tables["genes"]["value"]
    np.testing.assert_equal(values, [0, 2, 2.5, np.nan, -1, 3])


def test_values_in_a_list_stay_with_their_rows_when_one_of_those_is_dropped(rng):
    parent = ENCODING.create(1, rng)
    edits = Edits().set("edges", [0, 0], [0, 1], weight=[0.25, 0.5]).drop("edges", [0], [0])
    assert edit_rows(parent, [edits])[0].edges[0].weight == 0.5
