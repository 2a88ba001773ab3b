"""Print the search tables, as Markdown."""

import argparse
import itertools

import loky
import numpy as np
from scipy import stats

import mutatis as mt
from mutatis_plugins.presets.auto import Auto
from tests.benchmarks.search import peers
from tests.benchmarks.search.unseen import UNSEEN

TARGETS = {"double-pole": 450, "double-pole-blind": 450, "double-pole-damped": 1700, "xor": 2000}
ENVIRONMENTS = ("CartPole-v1", "Acrobot-v1")
FIRST_SEED = 1001  # Settings were tuned on other seeds.
BUDGET = 20_000
AUTO = {"steps": [{"preset": "auto"}]}
WITHOUT = {
    "no self-adaptation": {"evolution.control": "none"},
    "no restarts": {"evolution.restart": False},
    "no line steps": {"steps.0.line": 0},
    "GESMR for self-adaptation": {"evolution.control": "gesmr"},
    "adaptive shares added": {"evolution.shares": True},
    "species added": {"evolution.species": {"count": 2}},
}


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def head(*names):
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def task_of(name):
    return {"name": "gymnasium", "environment": name} if name in ENVIRONMENTS else name


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def spent(runs):
    """Mean evaluations, in which a failed run counts all that it spent."""
    evaluations, solved = np.transpose(runs)
    failed = f" ({len(runs) - solved.sum()} failed)" if not solved.all() else ""
    return f"{evaluations.mean():,.0f} ± {evaluations.std(ddof=1) / len(runs) ** 0.5:,.0f}{failed}"


def ours(name, count, options, changes=None):
    found = mt.compare(
        task_of(name),
        {},
        seeds=seeds(count),
        evaluations=100_000,
        changes=changes,
        workers=options.workers,
    )
    return [(run["evaluations"], run["solved"]) for run in found.runs]


def theirs(peer, name, options):
    pool = loky.get_reusable_executor(options.workers or None)
    arguments = itertools.repeat(task_of(name)), seeds(options.peer_seeds), itertools.repeat(BUDGET)
    return list(pool.map(peer, *arguments))


def solve(options):
    head(
        "Task",
        "Its own settings",
        "Target",
        "`auto`",
        "neat-python",
        "neat-python / `auto`",
        "pycma",
    )
    for name in options.tasks or (*TARGETS, *ENVIRONMENTS):
        count = 20 if name in ENVIRONMENTS else 100
        own, auto = ours(name, count, options), ours(name, count, options, AUTO)
        neat, cma = (theirs(peer, name, options) for peer in (peers.neat_python, peers.pycma))
        target = TARGETS.get(name)
        verdict = (
            f"{target:,}, {'met' if np.mean(own, axis=0)[0] <= target else 'missed'}"
            if target
            else ""
        )
        ratio = np.mean(neat, axis=0)[0] / np.mean(auto, axis=0)[0]
        row(f"`{name}`", spent(own), verdict, spent(auto), spent(neat), f"{ratio:.1f}", spent(cma))


def outcome(summary):
    """A variant's cell: evaluations where runs solve, and else the fitness; bold if p < 0.05."""
    text = f"fitness {summary['median_fitness']:.5g}"
    if summary["solved"]:
        failed = summary["runs"] - summary["solved"]
        text = f"{summary['mean_evaluations']:,.0f}" + f" ({failed} failed)" * bool(failed)
    return f"**{text}**" if (summary["p_value"] or 1) < 0.05 else text


def ablation(options):
    tasks = {f"`{name}`": {"task": name} for name in ("double-pole", "double-pole-blind", "xor")}
    tasks |= {name: UNSEEN[name] for name in ("fitting x * y, masked", "Rosenbrock, 10 genes")}
    plans = [{}, *WITHOUT.values()]
    columns = [
        mt.compare(
            each | AUTO, plans, seeds=seeds(20), evaluations=4000, workers=options.workers
        ).summary
        for each in tasks.values()
    ]
    head("`auto`, with", *tasks)
    for name, *cells in zip(["nothing changed", *WITHOUT], *columns, strict=True):
        row(name, *map(outcome, cells))


def unseen(options):
    head("Task", "`auto`", "`basic`")
    for name, experiment in UNSEEN.items():
        count, budget = (10, 3000) if "Mountain" in name else (10, 15_000)
        found = mt.compare(
            experiment,
            {"steps": ["auto", "basic"]},
            seeds=seeds(count),
            evaluations=budget,
            workers=options.workers,
        )
        row(name, *map(outcome, found.summary))


def order(options):
    head("Task", "Order", "Champion's edges", "Evaluations", "p, of the sizes")
    for name, experiment in (
        ("`xor`", {"task": "xor"}),
        ("parity of 3 bits", UNSEEN["parity of 3 bits, graph"]),
    ):
        values = {"operator": "gaussian", "rate": 1, "sigma_base": 0.4, "newborn_sigma": 1}
        structure = {
            "one_of": {"add_edge": 6, "split_edge": 2, "remove_edge": 2},
            "probability": 0.5,
        }
        loop = Auto().loop()
        changes = {f"evolution.{key}": value for key, value in loop.items()}
        vary = {"steps": [[values, structure], [structure, values]]}
        found = mt.compare(
            experiment,
            vary,
            seeds=seeds(50),
            evaluations=BUDGET,
            changes=changes,
            workers=options.workers,
        )
        sizes = np.reshape([run["size"] for run in found.runs], (2, -1))
        tests = "", f"{stats.wilcoxon(*sizes).pvalue:.2f}"
        for first, summary, test in zip(
            ("parameters", "structure"), found.summary, tests, strict=True
        ):
            row(
                name,
                f"{first} first",
                f"{summary['mean_size']:.1f}",
                f"{summary['mean_evaluations']:,.0f}",
                test,
            )


TABLES = {"solve": solve, "unseen": unseen, "ablation": ablation, "order": order}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--tasks", nargs="*", choices=[*TARGETS, *ENVIRONMENTS])
    parser.add_argument("--peer-seeds", type=int, default=20)
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()
    for table in options.tables or TABLES:
        TABLES[table](options)
