"""Installed away from the checkout, Mutatis finds its plugins and runs."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests import ROOT
from tests.environments import CleanEnvironment

SHIPPED = ("core", "plugins", "contrib", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in SHIPPED:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, folder / name)
    return folder


def wheel(source):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *command], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(
    "package",
    [
        wheel,
        pytest.param(git_url, marks=pytest.mark.skipif(not shutil.which("git"), reason="no git")),
    ],
)
def test_an_installation_finds_its_plugins_and_runs(package, source, tmp_path):
    environment = CleanEnvironment(tmp_path)
    environment.install(package(source))
    assert environment.run("python", "-c", "import mutatis; print(mutatis.__file__)").startswith(
        str(tmp_path)
    )
    plugins = json.loads(environment.run("mutatis", "plugins", "--json"))
    assert {"graph", "split_edge", "neat-python", "double-pole"} <= {
        p["name"] for p in plugins if not p["error"]
    }
    assert (
        json.loads(environment.run("mutatis", "run", "rastrigin", "--generations", 3, "--json"))[
            "generations"
        ]
        == 3
    )


def test_a_stranger_ships_an_operator_and_an_encoding_with_no_edit_to_mutatis(source, tmp_path):
    environment = CleanEnvironment(tmp_path)
    environment.install(source)
    environment.run("mutatis", "new", "my-bypass")
    environment.install(
        tmp_path / "my-bypass", *(source / "contrib" / f"mutatis-{n}" for n in ("trees", "ranking"))
    )
    assert "12 passed" in environment.run("python", "-m", "pytest", "my-bypass")
    for component in (
        "my_bypass",
        "branch",
        "tree",
        "classifier",
        "linear_ranking",
        "median_success",
    ):
        assert "passes all" in environment.run("mutatis", "audit", component)
    summary = json.loads(environment.run("mutatis", "run", "tree-disc", "--seed", 1, "--json"))
    nodes = json.loads((tmp_path / summary["folder"] / "champion.json").read_text())["genomes"][0][
        "nodes"
    ]
    assert summary["solved"]
    assert 5 <= sum(not node["enabled"] for node in nodes) <= 12


def test_the_trees_package_uses_public_names_only():
    public = {"mutatis", "mutatis.extension", "mutatis.extension.settings"}
    for path in (ROOT / "contrib" / "mutatis-trees").rglob("*.py"):
        imported = set(re.findall(r"(?:from|import) (mutatis(?!_trees)[\w.]*)", path.read_text()))
        assert imported <= public, path


CALLER = """
from mutatis.kernels import kernel, uniform

@kernel
def draw(key):
    return uniform(key, 0)
"""
DRAW = """
import os
del os.environ["NUMBA_CACHE_DIR"]
from mutatis.kernels.caller import draw
print(draw(7), len(draw.stats.cache_hits))
"""


def test_an_upgrade_in_which_only_a_kernels_helper_changed_runs_the_new_code(source, tmp_path):
    own = shutil.copytree(source, tmp_path / "source", ignore=shutil.ignore_patterns("dist"))
    keys, project = own / "core/mutatis/kernels/keys.py", own / "pyproject.toml"
    keys.with_name("caller.py").write_text(CALLER)
    environment = CleanEnvironment(tmp_path)
    environment.install(wheel(own))
    (old, hit), again = (environment.run("python", "-c", DRAW).split() for _ in range(2))
    assert (hit, again) == ("0", [old, "1"])
    keys.write_text(keys.read_text().replace("2.0**-53", "2.0**-54"))
    project.write_text(re.sub(r'(?m)^version = ".*"', 'version = "99"', project.read_text()))
    shutil.rmtree(own / "dist")
    environment.install(wheel(own))
    assert any(tmp_path.glob("venv/**/*caller.draw-*.kernel"))  # pip leaves the old code there.
    assert float(environment.run("python", "-c", DRAW).split()[0]) == float(old) / 2
