import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis.experiments.comparison_results import Comparison, Outcome

SPHERE = {
    "task": mt.batched(lambda genes, seeds: (genes**2).sum(axis=1)),
    "encoding": {"name": "flat", "genes": 6},
    "evolution": {"population": 10, "direction": "minimize"},
    "steps": [{"operator": "gaussian", "rate": 1}],
}


def outcomes(*variants):
    curve = np.array([[1.0], [0.0]])
    return [
        Outcome(v, seed, *run, 0.0, 1, curve)
        for v, runs in enumerate(variants)
        for seed, run in enumerate(runs)
    ]


def test_variants_share_seeds_and_budgets_and_the_better_one_wins():
    found = mt.compare(SPHERE, {"steps.0.sigma_base": [3, 0.05]}, seeds=8, evaluations=200)
    assert [(run["seed"], run["evaluations"]) for run in found.runs] == [
        (s, 200) for s in range(1, 9)
    ] * 2
    alone = mt.evolve(SPHERE, seed=3, evaluations=200, changes={"steps.0.sigma_base": 0.05})
    assert found.runs[10]["best_fitness"] == alone.best_fitness
    assert (found.summary[1]["wins"], found.summary[1]["p_value"]) == (8, pytest.approx(2 / 2**8))
    first, last = ([row for row in found.curves if row["evaluations"] == n] for n in (10, 200))
    assert first[0]["median"] == first[1]["median"]  # The same founders.
    assert (
        last[1]["low"] < last[1]["median"] == found.summary[1]["median_fitness"] < last[1]["high"]
    )


def test_solving_beats_fitness_and_p_values_are_corrected():
    base = [(True, 10 + seed, 0.0) for seed in range(10)]
    quicker = [(True, 5, -9.0)] * 10
    mixed = [(False, 99, 50.0)] * 4 + quicker[:6]
    summary = Comparison([{}] * 3, outcomes(base, quicker, mixed), 99, 1).summary
    assert [(row["wins"], row["losses"]) for row in summary[1:]] == [(10, 0), (6, 4)]
    assert summary[1]["p_value"] == pytest.approx(2 * stats.wilcoxon(np.arange(1, 11)).pvalue)
    assert summary[2]["mean_evaluations"] == (4 * 99 + 6 * 5) / 10


def test_the_interval_of_a_curve_is_scipys_for_the_median():
    runs = [Outcome(0, s, False, 1, s, 0.0, 1, np.array([[1.0], [s]])) for s in range(30)]
    (row,) = Comparison([{}], runs, 1, -1).curves
    assert (row["low"], row["high"]) == tuple(stats.quantile_test(range(30)).confidence_interval())


def test_processes_give_the_same_and_a_folder_is_resumed(tmp_path):
    def run(seeds, **options):
        return mt.compare(
            SPHERE, {"steps.0": ["gaussian", "polynomial"]}, seeds=seeds, evaluations=50, **options
        )

    run(2, out=tmp_path / "out")
    stamp = (tmp_path / "out/variant1-seed2/summary.json").stat().st_mtime_ns
    assert run(3, out=tmp_path / "out", workers=2).runs == run(3).runs
    assert (tmp_path / "out/variant1-seed2/summary.json").stat().st_mtime_ns == stamp
    with pytest.raises(mt.MutatisError, match=r"another comparison: .*population was 10"):
        run(3, out=tmp_path / "out", changes={"evolution.population": 12})


def test_the_command_varies_encodings_and_writes_tidy_tables(cli):
    masked = '{name="masked", layers=[2,3,1]}'
    arguments = [
        "compare",
        "xor",
        "--seeds",
        2,
        "--evaluations",
        150,
        "--workers",
        1,
        "--out",
        "out",
    ]
    done = cli(
        *arguments, "--vary", f"encoding=graph,{masked}", "--vary", "steps=auto,basic", "--json"
    )
    assert len(json.loads(done.stdout)["variants"]) == 4
    rows = list(csv.DictReader(Path("out/runs.csv").read_text().splitlines()))
    assert [(row["steps"], row["seed"]) for row in rows[:3]] == [
        ("auto", "1"),
        ("auto", "2"),
        ("basic", "1"),
    ]
    assert json.loads(rows[-1]["encoding"])["layers"] == [2, 3, 1]
    assert "<svg" in Path("out/report.html").read_text()


def test_a_bad_variant_is_refused_before_any_run(cli):
    done = cli("compare", "rastrigin", "--vary", "steps.0.rate=0.1,5", "--evaluations", 300)
    assert (done.returncode, "rate must be between 0 and 1" in done.stderr) == (2, True)
    assert not Path("comparisons").exists()


def test_a_label_is_no_formula_in_a_spreadsheet(tmp_path):
    Comparison(
        [{"key": "=1+1"}, {"key": "-2"}], outcomes([(True, 1, -1.0)], [(True, 1, 0)]), 1, 1
    ).save(tmp_path)
    assert [
        row["key"] for row in csv.DictReader((tmp_path / "runs.csv").read_text().splitlines())
    ] == ["'=1+1", "-2"]
