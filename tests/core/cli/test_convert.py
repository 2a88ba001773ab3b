import json
from pathlib import Path

import pytest

import mutatis as mt
from mutatis.extension import extras
from tests.samples import ENCODINGS, grown

PLUGIN = """
import mutatis as mt
from mutatis.extension import Format

class Numbers(Format):
    suffixes = (".txt",)

    def read(self, source):
        values = [float(word) for word in source.text.split()]
        return mt.encoding("flat", genes=len(values)).encode(values)

    def write(self, population):
        return " ".join(map(str, mt.decode(population)[0])).encode()
"""


@pytest.fixture
def genomes(cli, rng):
    mt.save(population := grown(ENCODINGS["graph"], 3, rng), "genomes.json")
    return population


def test_our_own_formats_convert_without_loss(genomes, cli):
    assert cli("convert", "genomes.json", "out.npz").stdout == "Wrote 3 genomes to out.npz.\n"
    assert mt.load("out.npz") == genomes


def test_a_chosen_genome_goes_to_a_named_format_and_comes_back(genomes, cli):
    result = cli("convert", "genomes.json", "neat.json", "--to", "neat-python", "--genome", 2)
    assert result.stdout == "Wrote 1 genome to neat.json, as neat-python.\n"
    assert json.loads(Path("neat.json").read_text())["network_type"] == "feedforward"
    cli("convert", "neat.json", "back.npz")
    expected = mt.decode(genomes)[2]([1, 2])
    assert mt.decode(mt.load("back.npz"))[0]([1, 2]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("genomes.json out.onnx", "--genome 0"),
        ("genomes.json out.onnx --genome 3", "there is no genome 3"),
        ("genomes.json out.net", "cannot write sharpneat files"),
        (
            "genomes.json out.png",
            "must end in one of .json, .npz, .c, .dot, .gv, .graphml, .onnx, .py",
        ),
        ("genomes.json out.json --to neat", "Choose from: c, graphviz, neat-python"),
        ("genomes.json out.json --from neat-python", "not in the format neat-python"),
        ("genomes.json genomes.json", "--force"),
        ("genomes.json absent/out.npz", "cannot write"),
        ("model.onnx out.json", "cannot read onnx files"),
        ("absent.net out.json", "cannot read absent.net"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(arguments, message, genomes, cli):
    result = cli("convert", *arguments.split())
    assert result.returncode == 2
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["genomes.json"]
    assert mt.load("genomes.json") == genomes


@pytest.mark.parametrize(("suffix", "extra"), [("onnx", "onnx"), ("graphml", "networkx")])
def test_a_missing_extra_gives_its_install_command(suffix, extra, genomes, cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    assert f"[{extra}]" in cli("convert", "genomes.json", f"out.{suffix}", "--genome", 0).stderr


def test_a_strangers_format_acts_only_where_it_is_named(cli, install):
    install("numbers", {"formats": {"numbers": "number_files:Numbers"}}, number_files=PLUGIN)
    Path("in.txt").write_text("1 2.5", "utf-8-sig")
    assert cli("convert", "in.txt", "out.json").returncode == 2
    cli("convert", "in.txt", "out.txt", "--from", "numbers", "--to", "numbers")
    assert Path("out.txt").read_text() == "1.0 2.5"
