"""A virtual environment for installation tests, which needs no network."""

import os
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest


class CleanEnvironment:
    """It has no Mutatis, and borrows only the dependencies from the environment of the tests."""

    def __init__(self, folder):
        self.folder, home = folder, folder / "venv"
        venv.create(home, symlinks=True)
        paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
        self.scripts, borrowed = Path(paths["scripts"]), folder / "borrowed"
        borrowed.mkdir()
        for package in Path(pytest.__file__).parent.parent.iterdir():
            if "mutatis" not in package.name:
                (borrowed / package.name).symlink_to(package)
        (Path(paths["purelib"]) / "borrowed.pth").write_text(str(borrowed))

    def install(self, *packages):
        offline = "--no-deps", "--no-build-isolation", "--no-index"
        self.run("python", "-m", "pip", "install", *offline, *packages)

    def run(self, program, *arguments):
        command = [self.scripts / program, *map(str, arguments)]
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
