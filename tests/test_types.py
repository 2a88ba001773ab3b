"""What a user's type checker makes of the manual's examples, and of mistakes."""

import re
import subprocess
import sys

import pytest

from tests import ROOT
from tests.test_docs import PAGES, examples

MISTAKES = """
import mutatis as mt
from mutatis.extension import Draft, Math, Value
from mutatis.extension.settings import setting, whole
from mutatis_plugins import GraphDraft, GraphGenome


def mistakes(draft: GraphDraft, genome: GraphGenome, other: Draft, genomes: mt.Population) -> None:
    draft.add_edge(0, 1, genome.edges[0].weight + draft.mate.weight(*genome.mutable_edges[0]))
    draft.add_egde(0, 1, 0.5)  # Wrong.
    draft.add_edge(0, 1, "heavy")  # Wrong.
    draft.mate.has_rom(edges=1)  # Wrong.
    other.isnert("lines", 0)  # Wrong.
    print(genome.edges[0].wieght)  # Wrong.
    print(len(genome.mutable_edgs))  # Wrong.
    print(genome.encoding.imputs)  # Wrong.
    genomes[0].to_dcit()  # Wrong.
    mt.decode(genomes)[0].stpe([0.0])  # Wrong.
    print(draft.get("nodes", 2, "bias") + 1, genome.get("nodes", 2, "activation").upper())
    print(draft.get("nodes", 2, "activation") + 1)  # Wrong.
    print(genomes[0].encoding.shcema)  # Wrong.


def curve(x: Value, xp: Math) -> Value:
    print(x.sqrt())  # Wrong.
    return xp.where((x > 0) & (x < 1), 1 - x**2, 0.0)


class Settings:
    count: int = setting(whole(1), 3)
    limit: int = setting(whole(1), None)  # Wrong.
    name: str = setting(whole(1))  # Wrong.
"""


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """Each page's examples are one module. The result lists the errors by module."""
    folder = tmp_path_factory.mktemp("typed")
    (folder / "mistakes.py").write_text(MISTAKES)
    for page in PAGES:
        blocks = [block for block in examples(page) if block[0] == "python"]
        package = folder / module_of(page)
        package.mkdir()
        (package / "__init__.py").write_text("".join(b[2] for b in blocks if not b[1]), "utf-8")
        for _, title, text in (block for block in blocks if block[1]):
            (package / title.replace("/", "_")).write_text(text, "utf-8")
            (folder / title.replace("/", "_")).write_text(text, "utf-8")
    sources = ", ".join(str(ROOT / part) for part in ("core", "plugins", "contrib"))
    (folder / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {sources}\ncache_dir = {ROOT / '.mypy_cache' / 'manual'}\n"
        "check_untyped_defs = true\nallow_redefinition = true\nfollow_imports = silent\n"
        "ignore_missing_imports = true\n"
        "[mypy-torch.*,numba.*,onnx.*,gymnasium.*,distributed.*,pymoo.*,ribs.*]\n"
        "follow_imports = skip\n"
    )
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "."], cwd=folder, capture_output=True, text=True
    )
    assert "errors prevented further checking" not in result.stdout, result.stdout
    assert "mistakes.py" in result.stdout, result.stdout + result.stderr
    return re.findall(r"^(\w+)\S*?:(\d+): error: (.*)", result.stdout, re.MULTILINE)


def module_of(page):
    return "page_" + re.sub(r"\W", "_", str(page.relative_to(ROOT).with_suffix("")))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=module_of)
def test_mypy_accepts_the_examples(page, errors):
    assert [error for error in errors if error[0] == module_of(page)] == []


def test_mypy_catches_each_mistake_and_nothing_else(errors):
    wrong = {n for n, line in enumerate(MISTAKES.splitlines(), 1) if line.endswith("# Wrong.")}
    assert {int(line) for module, line, _ in errors if module == "mistakes"} == wrong
