"""HTML pages: one file each, with no script and nothing to fetch."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

import matplotlib
from matplotlib.figure import Figure

from mutatis import Comparison, Run
from mutatis.display import TextTable, spell_length
from mutatis.extension import atomic_write
from mutatis_contrib.report.charts import comparison_figure, figures

_MOST_ROWS = 300
_LONGEST_CELL = 300


def write_report(run: Run | str | os.PathLike[str], path: str | os.PathLike[str]) -> Path:
    """Write the page of a run folder."""
    run = run if isinstance(run, Run) else Run(run)
    charts = "".join(_svg(name, figure) for name, figure in figures(run).items())
    sections = [
        f"<p>{escape(_headline(run))}</p>",
        f'<h2>Diagnosis</h2><div id="diagnosis">{_diagnosis(run)}</div>',
        f'<div class="figures">{charts}</div>',
        _steps(run).html(),
        f'<div id="ancestry">{_ancestry(run).html()}</div>',
        *(
            f"<details><summary>{s.title}</summary>{s.html()}</details>"
            for s in _particulars(run)
            if s.rows
        ),
    ]
    return _write(Path(path), f"{run.task}, seed {run.seed}", sections)


def write_comparison(comparison: Comparison, path: str | os.PathLike[str]) -> Path:
    """Write the page of a comparison."""
    sections = [comparison._repr_html_(), _svg("curves", comparison_figure(comparison))]
    return _write(Path(path), "Comparison", sections)


def _write(path: Path, title: str, sections: Iterable[str]) -> Path:
    template = Template((resources.files(__package__) / "page.html").read_text("utf-8"))
    page = template.substitute(title=escape(title), body="\n".join(sections))
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    return path


def _svg(name: str, figure: Figure) -> str:
    text, unsigned = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(text, format="svg", metadata=unsigned)
    return f'<figure id="{name}">{text.getvalue()[text.getvalue().index("<svg") :]}</figure>'


def _headline(run: Run) -> str:
    summary = run.summary
    end = "Solved" if summary["solved"] else "Stopped" if summary["finished"] else "Unfinished"
    best = "none" if summary["best_fitness"] is None else f"{summary['best_fitness']:,.6g}"
    best += f" ± {error:.2g}" if (error := summary.get("standard_error")) else ""
    restarts = run.history.rows[-1]["restarts"]
    return (
        f"{end} after {spell_length(summary['generations'], summary['evaluations'])}. "
        f"Best fitness: {best}." + f" Restarts (dotted): {restarts:,}." * bool(restarts)
    )


def _diagnosis(run: Run) -> str:
    findings = [
        f'<p class="finding"><b>{escape(f.kind)}</b> {escape(f.evidence)}<br>{escape(f.advice)}</p>'
        for f in run.diagnosis
    ]
    return "".join(findings) or '<p class="well">No fault found.</p>'


def _steps(run: Run) -> TextTable:
    totals = run.history.rows[-1]["steps"]
    rows = [
        [
            name,
            s["uses"],
            s["successes"],
            f"{s['successes'] / s['uses']:.1%}" if s["uses"] else None,
            s["stuck"],
        ]
        for name, s in list(totals.items())[:_MOST_ROWS]
    ]
    return TextTable(
        "Steps", ["step", "uses", "successes", "rate", "no legal move"], rows, len(totals)
    )


def _ancestry(run: Run) -> TextTable:
    rows = [
        [
            each.generation,
            each.id,
            each.fitness,
            sum(record.changed for record in each.records),
            "; ".join(record.summary for record in each.records)[:_LONGEST_CELL] or "founder",
        ]
        for each in run.ancestry[::-1][:_MOST_ROWS]
    ]
    header = ["generation", "genome", "fitness", "genes changed", "moves"]
    return TextTable(
        "The mutations that led to the champion, newest first", header, rows, len(run.ancestry)
    )


def _particulars(run: Run) -> Iterator[TextTable]:
    changes = [
        [resume["generation"], key, *map(_short, pair)]
        for resume in run.resumes
        for key, pair in (resume["settings"] | resume["versions"]).items()
    ]
    yield TextTable(
        "Changes on resuming",
        ["generation", "key", "from", "to"],
        changes[:_MOST_ROWS],
        len(changes),
    )
    settings = list(_flattened(run.settings))
    yield TextTable("Settings", ["key", "value"], settings[: 2 * _MOST_ROWS], len(settings))
    yield TextTable("Versions", ["code", "version"], list(run.versions.items())[:_MOST_ROWS])


def _flattened(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _flattened(part, f"{key}.{name}" if key else name)
    else:
        yield key, _short(value)


def _short(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:_LONGEST_CELL]
