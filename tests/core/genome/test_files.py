import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import mutatis as mt
from tests.samples import ENCODINGS, graph, grown

DOCUMENT = {
    "format": "mutatis/1",
    "encoding": {"name": "graph", "inputs": 2, "outputs": 1, "bounds": [-5, 5]},
    "genomes": [
        {
            "nodes": [
                {"id": 2, "bias": 0.3, "activation": "identity"},
                {"id": 7, "activation": "tanh"},
            ],
            "edges": [
                {"source": 0, "target": 7, "weight": 1.5},
                {"source": 7, "target": 2, "weight": -0.5},
                {"source": 1, "target": 2, "weight": 0.2, "enabled": False},
            ],
        }
    ],
}
TEXT = json.dumps(DOCUMENT, indent=1)

STORED = Path(__file__).parents[2] / "fixtures/genomes-1"


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "genomes.json").write_bytes(text.encode(encoding))
        return mt.load(tmp_path / "genomes.json")

    return load_text


@pytest.mark.parametrize("suffix", [".json", ".npz", ".NPZ"])
@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("count", [0, 7])
def test_a_saved_population_loads_bit_for_bit(name, suffix, count, tmp_path, rng):
    population = grown(ENCODINGS[name], count, rng)
    mt.save(population, tmp_path / f"p{suffix}")
    assert mt.load(tmp_path / f"p{suffix}") == population
    assert [path.name for path in tmp_path.iterdir()] == [f"p{suffix}"]


def test_every_kind_of_float32_survives_json(tmp_path, rng):
    values = rng.integers(0x7F800000, size=50_000, dtype=np.uint32).view(np.float32)
    population = mt.encoding("flat", genes=len(values), bounds=None).encode(values)
    mt.save(population, tmp_path / "p.json")
    assert mt.load(tmp_path / "p.json") == population


def test_omitted_cells_take_defaults_and_rows_come_in_any_order(load):
    population = load(TEXT)
    assert mt.decode(population)([1, 1])[0, 0] == pytest.approx(0.3 - 0.5 * np.tanh(1.5))
    genome = {name: rows[::-1] for name, rows in DOCUMENT["genomes"][0].items()}
    assert load(json.dumps(DOCUMENT | {"genomes": [genome]})) == population


def test_a_file_reads_the_same_however_an_editor_saved_it(load):
    clean = load(TEXT)
    assert load(TEXT.replace("\n", "\r\n"), "utf-8-sig") == load(TEXT, "utf-16") == clean
    assert load(TEXT.replace("tanh", "Tanh").replace('"id": 7', '"id": 7.0')) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"weight": 1.5', '"wieght": 1.5', "unknown edge column 'wieght'. Did you mean 'weight'"),
        ('"weight": 1.5', '"weight": "1,5"', "weight must be a number, got '1,5'"),
        (
            '"weight": 1.5',
            '"weight": 15',
            r"edge 0→7: weight 15.0 is outside the bounds \[-5.0, 5.0\]",
        ),
        ('"weight": 1.5', '"weight": NaN', "weight is nan, but values must be finite"),
        ('"weight": 1.5', '"weight": 1e300', "does not fit in float32"),
        ('"weight": 1.5', '"weight": 1.5, "weight": 2', "'weight' stands twice"),
        ('"enabled": false', '"enabled": "false"', "enabled must be true or false"),
        ('"source": 0,', "", "has no source"),
        ('"source": 0,', '"source": 99,', "edge 99→7: there is no node 99"),
        ('"source": 0,', '"source": 2,', "cycle 2→7→2"),
        ('"source": 0,', '"source": 7,', "self-loop"),
        ('"source": 1,', '"source": 7,', "duplicate-edge"),
        ('"target": 7,', '"target": 1,', "edge-into-input"),
        ('"id": 2', '"id": 7', "duplicate-node"),
        ('"id": 2', '"id": -4', "node-id"),
        ('"id": 2', '"id": 2.5', "id must be a whole number"),
        ('"id": 2', '"id": 9007199254740993', "node-id"),
        ('"bias": 0.3', '"gain": Infinity', "gain must be finite"),
        ('"tanh"', '"tahn"', "unknown activation 'tahn'. Did you mean 'tanh'"),
        ('"edges"', '"links"', "unknown table 'links'"),
        ('"inputs"', '"input"', "unknown setting 'input'. Did you mean 'inputs'"),
        ('"graph"', '"grpah"', "unknown encoding 'grpah'. Did you mean 'graph'"),
        ("mutatis/1", "mutatis/2", "upgrade Mutatis"),
        ('"format"', '"kind"', "no known format"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(load, old, new, message):
    with pytest.raises(mt.MutatisError, match=f"(?s)genomes.json.*{message}"):
        load(TEXT.replace(old, new, 1))


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_a_truncated_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"p{suffix}"
    mt.save(graph((0, 1)), path)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 2, 37):
        path.write_bytes(whole[:length])
        with pytest.raises(mt.MutatisError, match="cut short"):
            mt.load(path)


def test_a_file_cannot_make_us_import_a_module(load, tmp_path, monkeypatch):
    (tmp_path / "lurker.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(mt.MutatisError, match="not installed"):
        load(TEXT.replace('"graph"', '"lurker:Encoding"'))
    assert "lurker" not in sys.modules


def test_an_illegal_file_can_be_inspected_but_not_used(tmp_path, rng):
    (tmp_path / "cycle.json").write_text(TEXT.replace('"source": 0,', '"source": 2,'))
    population = mt.load(tmp_path / "cycle.json", check=False)
    assert [violation.rule for violation in mt.check(population)] == ["cycle"]
    uses = (
        mt.decode,
        lambda p: mt.Mutator("gaussian").mutate(p, rng),
        lambda p: mt.candidates(p, "add_edge"),
    )
    for use in uses:
        with pytest.raises(mt.IllegalGenomeError, match="cycle 2→7→2"):
            use(population)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    mt.save(graph((0, 1)), tmp_path / "p.json")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(mt.MutatisError, match="No space left"):
        mt.save(graph((0, 1, 2.0)), tmp_path / "p.json")
    assert mt.load(tmp_path / "p.json") == graph((0, 1))
    assert len(list(tmp_path.iterdir())) == 1


def _nearly(value):
    if isinstance(value, dict):
        return {name: _nearly(cell) for name, cell in value.items()}
    return pytest.approx(value, rel=1e-6, abs=0) if isinstance(value, float) else value


@pytest.mark.parametrize("path", sorted(STORED.glob("*.*[nz]")), ids=lambda path: path.name)
def test_files_of_format_1_open_whole(path):
    written, population = json.loads(path.with_suffix(".json").read_text()), mt.load(path)
    assert written["encoding"].items() <= population.encoding.describe().items()
    assert sorted(map(str, population.attachments)) == sorted(written.get("attachments", {}))
    assert len(population) == len(written["genomes"]) == 2
    for genome, plain in zip(population, written["genomes"], strict=True):
        assert genome.generation == plain.pop("generation") > 0
        for table, rows in plain.items():
            for row, expected in zip(genome.to_dict()[table], rows, strict=True):
                assert row == _nearly(expected)
