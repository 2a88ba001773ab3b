import json
import shutil
from pathlib import Path

import pytest

import mutatis as mt
from mutatis_contrib import report
from tests.samples import ENCODINGS, grown

MARKUP = "</text></svg><script>document.title='run'</script><img src=x> $\\oops{$ & _"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path):
    page, troubles = browser.new_context(offline=True).new_page(), []
    for event in ("request", "pageerror", "console"):
        page.on(event, lambda trouble: troubles.append(getattr(trouble, "url", trouble)))
    page.goto(Path(path).resolve().as_uri())
    assert troubles == [page.url]
    return page


def test_the_report_shows_a_run_with_no_network(cli, browser):
    cli("run", "xor", "--seed", 1, "--out", "run")
    page, run = (
        opened(browser, json.loads(cli("report", "run", "--json").stdout)["report"]),
        mt.Run("run"),
    )
    for name in ("fitness", "diversity", "size", "age", "success", "champion"):
        assert page.locator(f"figure#{name} svg").bounding_box()["height"] > 200
    assert "gaussian" in page.locator("figure#success").text_content()
    assert page.locator("#diagnosis").inner_text() == "No fault found."
    assert page.locator("#ancestry tbody tr").count() == len(run.ancestry)
    assert "split_edge" in page.locator("#ancestry").inner_text()


def test_a_name_that_contains_markup_stays_text(cli, browser):
    still = [f"--set=steps.0.{each}" for each in ("rate=0.5", "sigma_base=1e-12", "sigma_rel=0")]
    cli("run", "rastrigin", "--generations", 5, *still, "--out", "run")
    for name in ("run.json", "log.jsonl", "births.jsonl", "summary.json"):
        text, markup = Path("run", name).read_text(), json.dumps(MARKUP)[1:-1]
        Path("run", name).write_text(text.replace("gaussian", markup).replace("rastrigin", markup))
    assert cli("report", "run").returncode == 0
    page = opened(browser, "run/report.html")
    assert page.locator("script, img").count() == 0
    assert page.title().startswith(MARKUP)
    for part in ("h1", "#diagnosis", "#ancestry"):
        assert MARKUP in page.locator(part).inner_text()
    assert MARKUP[:50] in page.locator("figure#success").text_content()


def test_the_report_of_a_long_run_stays_small(tmp_path):
    mt.evolve("xor", seed=1, generations=30, target="none", out=tmp_path / "run")
    lines = list(mt.Run(tmp_path / "run").log())
    longer = (json.dumps(lines[n * 7 % 30] | {"generation": n}) + "\n" for n in range(10_000))
    (tmp_path / "run/log.jsonl").write_text("".join(longer))
    assert report.write_report(tmp_path / "run", tmp_path / "a.html").stat().st_size < 1e6


def test_the_figures_hold_the_logs_numbers():
    seen = []
    result = mt.evolve("rastrigin", seed=1, generations=6, observe=seen.append)
    figures = report.figures(result)
    assert figures["diversity"].axes[0].lines[0].get_ydata().tolist() == [s.diversity for s in seen]
    assert figures["fitness"].axes[0].lines[-1].get_ydata()[-1] == result.best_fitness
    assert "champion" not in figures


@pytest.mark.parametrize("name", ["conv", "self-loops", "masked-recurrent", "flat-layers"])
def test_a_network_is_drawn_with_an_arrow_for_each_enabled_edge(name, rng):
    genome = grown(ENCODINGS[name], 1, rng, 25)
    edges = 9 if name == "flat-layers" else sum(edge.enabled for edge in genome[0].edges)
    assert len(report.network_figure(genome).axes[0].patches) == edges


def test_a_run_with_no_finite_fitness_has_a_report(tmp_path):
    mt.evolve(lambda *_: float("nan"), ENCODINGS["flat"], generations=1, out=tmp_path / "run")
    assert (
        "non-finite-fitness"
        in report.write_report(tmp_path / "run", tmp_path / "a.html").read_text()
    )
