import numpy as np

import mutatis as mt
from mutatis.display import TextTable
from tests.samples import graph


def test_a_genome_prints_its_tables_with_ids_and_names():
    lines = str(graph((0, 7, 1.5), (7, 1))[0]).splitlines()
    assert lines[0] == "3 nodes"
    assert lines[4].split()[:4] == ["7", "0", "1", "tanh"]
    assert lines[-1].split()[:4] == ["0", "7", "1.5", "True"]


def test_a_long_table_is_cut_short():
    population = mt.encoding("flat", genes=5000).encode(np.zeros((300, 5000)))
    assert str(population).endswith("and 280 more")
    assert "and 4,980 more" in population[0]._repr_html_()


def test_records_show_their_moves(rng):
    records = mt.Mutator("split_edge", "remove_node").mutate(graph((0, 1)), rng).records
    assert "split_edge 0→1" in str(records)
    assert "no legal move" in str(records[0])
    assert "<td>0→1</td>" in records[0]._repr_html_()


def test_markup_and_terminal_codes_stay_text():
    sheet = TextTable("<b>", ["<i>"], [["<script>\x1b[2J"]])
    assert not {"<b>", "<i>", "<script>"} & {
        f"<{tag.split('>')[0]}>" for tag in sheet.html().split("<")
    }
    assert "\x1b" not in sheet.text()
