import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests import ROOT

os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / "kernels"))
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Beside another lane, torch's threads only wait.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test files are not beside this checkout")
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, in this process, to spare its start-up."""
    from mutatis.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mutatis", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a distribution on the path: install(name, {group: {entry: target}}, module=source)."""
    from mutatis.extension import discovery

    modules = []

    def put(name, groups, folder="site", **sources):
        site = tmp_path / folder
        info = site / f"{name.replace('-', '_')}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        lines = []
        for group, entries in groups.items():
            lines += [f"[mutatis.{group}]", *(f"{entry} = {to}" for entry, to in entries.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        for module, source in sources.items():
            (site / f"{module}.py").write_text(source)
            modules.append(module)
        monkeypatch.syspath_prepend(site)
        discovery.forget()
        return site

    yield put
    for module in modules:
        sys.modules.pop(module, None)
    discovery.forget()
