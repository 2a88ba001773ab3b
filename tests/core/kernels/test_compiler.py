import gc
import os
import shutil
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

from mutatis.kernels import cells, helper, kernel
from tests import ROOT

MUTATE = """
import numpy as np, mutatis as mt
mutator = mt.Mutator(mt.operator("gaussian", rate=1))
print(mt.__file__, np.count_nonzero(mutator.mutate_array(np.zeros(7), np.random.default_rng(1))))
"""
DERIVE = """
import numpy as np, mutatis.kernels as kernels
print(kernels.__file__, len(kernels.derive(np.zeros(7, np.uint64), 0)))
"""


@pytest.fixture
def read_only_site(tmp_path):
    """Files stand where the cache folders would, which stops even a user who may write anywhere."""
    site, skipped = tmp_path / "site", shutil.ignore_patterns("__pycache__")
    for package in ("core/mutatis", "plugins/mutatis_plugins"):
        shutil.copytree(ROOT / package, site / package.partition("/")[2], ignore=skipped)
    for folder in {path.parent for path in site.rglob("*.py")}:
        (folder / "__pycache__").touch()
    return site


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep users' caches elsewhere")
@pytest.mark.parametrize(("script", "home_is_writable"), [(MUTATE, False), (DERIVE, True)])
def test_a_read_only_installation_works(script, home_is_writable, read_only_site, tmp_path):
    home, before = tmp_path / "home", sorted(read_only_site.rglob("*"))
    (home.mkdir if home_is_writable else home.touch)()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(read_only_site), "XDG_CACHE_HOME": str(home)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.startswith(str(read_only_site))
    assert printed.split()[-1] == "7"
    assert sorted(read_only_site.rglob("*")) == before
    assert any(tmp_path.rglob("*.kernel")) == home_is_writable


def _summing():
    @helper
    def total(own, count):
        result = 0
        for i in range(count):
            result += own[i]
        return result

    @kernel
    def sum_from(values, start, count):
        return total(cells(values, start), count)

    return sum_from


def test_cells_start_at_an_item_of_a_vector_or_at_a_row_of_a_matrix():
    sum_from = _summing()
    assert sum_from(np.arange(12), 3, 2) == 3 + 4
    assert sum_from(np.arange(12).reshape(3, 4), 2, 2) == 8 + 9
    assert gc.isenabled()


@pytest.mark.bounds
@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="bounds checks are off")
@pytest.mark.parametrize(("shape", "start", "count"), [(12, 3, 10), ((3, 4), 1, 5), ((3, 4), 3, 1)])
def test_cells_obey_bounds_checks(shape, start, count):
    with pytest.raises(IndexError):
        _summing()(np.arange(12).reshape(shape), start, count)


def test_a_kernel_from_a_script_can_be_sent_to_another_process():
    script = (
        "import pickle, sys, numpy; print(pickle.load(sys.stdin.buffer)(numpy.arange(5), 1, 3))"
    )
    message = cloudpickle.dumps(_summing())
    assert int(subprocess.check_output([sys.executable, "-c", script], input=message)) == 1 + 2 + 3
