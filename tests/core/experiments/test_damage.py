"""Every reader of an experiment or a run gives a sound result, or a clear error."""

import contextlib
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mutatis as mt
from mutatis.storage import read_arrays

STORED = Path(__file__).parents[2] / "fixtures/run-1"
STRAYS = st.sampled_from(
    [None, True, -1, 2**70, 0.5, float("nan"), "", "x", [], [[]], {}, {"a": 1}]
)
EXPERIMENT = b"""task = "xor"
evolution = { population = 6, generations = 2, restart = { patience = 5 } }
[[steps]]
one_of = { add_edge = { weight = 2 }, gaussian = 1 }
"""


def mangled_bytes(data, text):
    start = data.draw(st.integers(0, len(text)))
    cut, new = data.draw(st.sampled_from([0, 1, 4, 10**9])), data.draw(st.binary(max_size=3))
    return text[:start] + new + text[start + cut :]


def mangled_json(data, value):
    if not (value and isinstance(value, dict | list)) or not data.draw(st.integers(0, 9)):
        return data.draw(STRAYS)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = mangled_json(data, value[key])
    return value


def mangle(data, path):
    if path.suffix == ".bin" or not data.draw(st.integers(0, 3)):
        path.write_bytes(mangled_bytes(data, path.read_bytes()))
    elif path.suffix == ".npz":
        arrays = read_arrays(path)
        name = data.draw(st.sampled_from(["header"] * len(arrays) + list(arrays)))
        if name == "header":
            arrays[name] = json.dumps(mangled_json(data, json.loads(arrays[name].item()))).encode()
        else:
            arrays[name] = data.draw(
                st.sampled_from([arrays[name][1:], arrays[name][::-1], arrays[name] * 1.5])
            )
        np.savez(path, **arrays)
    else:
        texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
        place = data.draw(st.integers(0, len(texts) - 1))
        texts[place] = json.dumps(mangled_json(data, json.loads(texts[place])))
        path.write_text("\n".join(texts) + "\n")


@pytest.mark.parametrize(
    "name", ["run.json", "summary.json", "log.jsonl", "births.jsonl", "trace.bin", "checkpoint.npz"]
)
def test_a_mangled_run_folder_reads_or_is_refused(name, tmp_path):
    @settings(max_examples=25)
    @given(st.data())
    def check(data):
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        folder = shutil.copytree(STORED, tmp_path / "run")
        mangle(data, folder / name)
        with contextlib.suppress(mt.MutatisError):
            run = mt.Run(folder)
            assert all(str(record) for each in run.ancestry for record in each.records)
            assert all(map(str, run.diagnosis))
        with contextlib.suppress(mt.MutatisError):
            assert mt.diff(folder, STORED).shared <= 12
        with contextlib.suppress(mt.MutatisError):
            assert mt.check(mt.resume(folder, generations=13, population=10).population) == []

    check()


def test_a_mangled_experiment_runs_or_is_refused(tmp_path):
    @settings(max_examples=150)
    @given(st.data())
    def check(data):
        (tmp_path / "a.toml").write_bytes(mangled_bytes(data, EXPERIMENT))
        with contextlib.suppress(mt.MutatisError):
            assert mt.check(mt.evolve(tmp_path / "a.toml", seed=1, generations=2).population) == []

    check()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 40 + "]" * 40, "more than 32 levels"),
        ("a = " + "[" * 100_000, "more than 32 levels"),
        ("a." * 1_000_000 + "a = 1", "more than 32 levels"),
        ("[" + "'a'." * 1_000_000 + "a]", "more than 32 levels"),
        ("#" * (17 << 20), "past the limit of 16 MiB"),
    ],
    ids=["lists", "more lists", "key", "table", "size"],
)
def test_an_experiment_past_a_limit_is_refused(text, message, tmp_path):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(mt.MutatisError, match=message):
        mt.evolve(tmp_path / "a.toml")


def test_a_newer_run_or_checkpoint_says_to_upgrade(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    np.savez(folder / "checkpoint.npz", header=b'{"format": "mutatis-checkpoint/3"}')
    with pytest.raises(mt.MutatisError, match=r"checkpoint\.npz.*upgrade Mutatis"):
        mt.resume(folder, generations=20)
    (folder / "run.json").write_text('{"format": "mutatis-run/2"}')
    with pytest.raises(mt.MutatisError, match=r"run\.json.*upgrade Mutatis"):
        mt.Run(folder)


def test_an_array_whose_header_lies_is_refused_before_it_is_made(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("header.npy", header.getvalue())
    with pytest.raises(mt.MutatisError, match="claims the shape"):
        read_arrays(tmp_path / "a.npz")


def test_reading_a_run_imports_nothing_that_it_names(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED, tmp_path / "run")
    (tmp_path / "named.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    text = (folder / "run.json").read_text()
    (folder / "run.json").write_text(
        text.replace('"xor"', '"named:task"').replace('"gaussian"', '"named:Step"')
    )
    assert mt.Run(folder).diagnosis == []
    assert mt.diff(folder, STORED).settings["task.name"] == ["named:task", "xor"]


def test_an_invisible_character_in_an_experiment_is_shown(tmp_path):
    (tmp_path / "a.toml").write_text('seed = 1\ntask\xa0= "xor"', "utf-8")
    with pytest.raises(mt.MutatisError, match=r"line 2.*task\\xa0="):
        mt.evolve(tmp_path / "a.toml")
