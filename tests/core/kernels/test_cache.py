"""A kept kernel is used exactly when compiling it again would give the same code."""

import importlib
import os
import shutil
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

from mutatis.kernels import cache, helper, kernel

SOURCES = {
    "far": """
import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from mutatis.kernels import inline

IMPORTED, DOTTED, TABLE = 1, 10, np.array([100])

@inline
def deep(default=1_000):
    return default + 10_000

def stub(): ...

@overload(stub)
def _stub():
    return lambda: 100_000

@intrinsic
def built(_):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 1_000_000)

def plain_python():
    return "unused"
""",
    "near": """
from far import IMPORTED, deep
from mutatis.kernels import helper

LIMIT = IMPORTED + 0

@helper
def middle():
    return LIMIT + deep()
""",
    "user": """
import far
from near import middle
from mutatis.kernels import kernel

@kernel
def total():
    return middle() + far.DOTTED + far.TABLE[0] + far.stub() + far.built()
""",
}
TOTAL = 1_111_111


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kept"))
    return tmp_path / "kept" / "mutatis"


@pytest.fixture
def project(tmp_path, kept, monkeypatch):
    """project(old, new) imports the sources afresh, so edited; it gives the result, and a hit."""

    def run(old="", new="", folder="project"):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name, source in SOURCES.items():
            (tmp_path / folder / f"{name}.py").write_text(source.replace(old, new))
        with monkeypatch.context() as patch:
            patch.syspath_prepend(tmp_path / folder)
            patch.setattr(sys, "dont_write_bytecode", True)
            try:
                total = importlib.import_module("user").total
                return total(), bool(total.stats.cache_hits)
            finally:
                for name in SOURCES:
                    sys.modules.pop(name, None)

    return run


@pytest.mark.parametrize(
    ("old", "new", "gain"),
    [
        ("= 1, 10,", "= 2, 10,", 1),
        ("= 1, 10,", "= 1, 20,", 10),
        ("[100]", "[200]", 100),
        ("default=1_000", "default=2_000", 1_000),
        ("+ 10_000", "+ 20_000", 10_000),
        ("lambda: 100_000", "lambda: 200_000", 100_000),
        ("1_000_000", "2_000_000", 1_000_000),
    ],
)
def test_an_edit_to_anything_that_a_kernel_uses_takes_effect(project, old, new, gain):
    assert project() == (TOTAL, False)
    assert project(old, new) == (TOTAL + gain, False)
    assert project() == (TOTAL, True)


def test_a_copy_a_comment_and_an_edit_to_plain_python_compile_nothing(project):
    project()
    assert project(folder="copy") == (TOTAL, True)
    assert project("\n@", "\n# A comment.\n@") == (TOTAL, True)
    assert project("unused", "edited") == (TOTAL, True)


def test_bounds_checks_have_their_own_code(project, monkeypatch):
    project()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert project() == (TOTAL, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:],
    ],
    ids=["empty", "truncated", "one bit"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(project, kept, damage):
    project()
    [file] = kept.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [project(), project()] == [(TOTAL, False), (TOTAL, True)]


def test_a_file_or_a_folder_that_cannot_be_written_costs_only_time(project, kept):
    project()
    [file] = kept.iterdir()
    file.unlink()
    file.mkdir()
    assert project() == (TOTAL, False)
    shutil.rmtree(kept)
    kept.touch()
    assert project() == (TOTAL, False)


def test_idle_kernels_go_and_the_rest_keep_within_a_size(project, kept, monkeypatch):
    project()
    [used] = kept.iterdir()
    idle, users = shutil.copy(used, kept / "idle.kernel"), shutil.copy(used, kept / "notes.txt")
    for file in (used, idle, users):
        os.utime(file, (0, time.time() - 2 * cache.MOST_IDLE_SECONDS))
    project()
    project("[100]", "[200]")
    assert [file.exists() for file in (used, idle, users)] == [True, False, True]
    monkeypatch.setattr(cache, "MOST_BYTES", used.stat().st_size * 1.5)
    project("[100]", "[300]")
    assert len(list(kept.glob("*.kernel"))) == 1
    assert project("[100]", "[300]") == (TOTAL + 200, True)


def test_code_from_a_helper_whose_constant_has_since_changed_is_not_kept(kept):
    table = np.array([1])

    def made():
        return helper(lambda: table[0])

    def calling(read):
        return kernel(lambda: read())

    early = made()
    assert calling(early)() == 1
    table[0] = 2
    calling(early)()  # As in a notebook, where numba goes on with the old helper.
    assert calling(made())() == 2


def _python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_kernels_of_one_name_that_two_processes_kept_stay_apart(kept):
    script = """
import sys
from mutatis.kernels import kernel
def adding(number):
    return kernel(lambda x: x + number)
made = [adding(int(number)) for number in sys.argv[1:]]
print([each(0) for each in made], sum(len(each.stats.cache_hits) for each in made))
"""
    printed = [_python(script, *numbers, NUMBA_CACHE_DIR=str(kept)) for numbers in ("1", "2", "12")]
    assert [each.stdout for each in printed] == ["[1] 0\n", "[2] 0\n", "[1, 2] 2\n"]


def test_with_the_jit_disabled_a_kernel_says_why_it_cannot_compile(kept, monkeypatch):
    from mutatis import MutatisError

    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    with pytest.raises(MutatisError, match="Unset NUMBA_DISABLE_JIT"):
        kernel(lambda values: values[0])(np.ones(1))


def test_an_unknown_release_of_numba_gives_the_same_children_without_our_pipeline():
    script = """
import sys, numba, numpy as np
if sys.argv[1:]:
    numba.version_info = numba.version_info._replace(short=(9, 0))
import mutatis as mt
print(mt.Mutator("gaussian").mutate_array(np.zeros((2, 9)), np.random.default_rng(1)).tolist())
print("mutatis.kernels.pipeline" in sys.modules)
"""
    children, pipeline = _python(script).stdout.splitlines()
    assert pipeline == "True", "raise _KNOWN_NUMBA, if the other tests pass"
    assert _python(script, "unknown").stdout.splitlines() == [children, "False"]
