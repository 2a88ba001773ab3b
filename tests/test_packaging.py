"""Installed away from the checkout, Mutatis finds its plugins and runs."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.environments import CleanEnvironment
from tests.kernel_cache import ROOT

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
