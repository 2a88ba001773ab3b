"""Print the search tables, as Markdown. Runs are kept in a file, so that it can be resumed."""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy import stats

import mutatis as mt
from mutatis.extension import genome_sizes
from tests.benchmarks.search import peers, solvers
from tests.benchmarks.search.rows import ROWS, Row
from tests.benchmarks.search.tuning import PROBLEMS

FIRST_SEED = 2001  # Settings were tuned on other seeds.
SOLVERS = {
    "auto": solvers.auto,
    "self-adaptive": solvers.self_adaptive,
    "pycma": peers.pycma,
    "pycma-hidden": peers.pycma_hidden,
    "neat-python": peers.neat_python,
}
WITHOUT = {
    "`auto`": {},
    "no correlations": {"control": {"name": "alternating", "full_up_to": 0}},
    "no mirroring": {"control": {"name": "alternating", "mirror": False}},
    "no growth": {"control": {"name": "alternating", "grow": False}},
    "no restarts": {"control": {"name": "alternating", "restart": False}},
    "no self-adaptive turns": {"control": "covariance"},
    "self-adaptive only": solvers.SELF_ADAPTIVE,
}


class Runs:
    """The runs so far, by (row, solver) and seed."""

    def __init__(self, options):
        self.options, self.found = options, {}
        for line in options.out.read_text().splitlines() if options.out.exists() else ():
            name, solver, seed, figures = json.loads(line)
            self.found.setdefault((name, solver), {})[seed] = figures

    def make(self, name, solver, seeds, run):
        """Add the runs of the first seeds that are still missing."""
        wanted = not self.options.print and name in (self.options.rows or [name])
        for seed in range(FIRST_SEED, FIRST_SEED + (self.options.seeds or seeds) * wanted):
            if seed not in self.found.setdefault((name, solver), {}):
                self.found[name, solver][seed] = figures = run(seed)
                with self.options.out.open("a") as file:
                    print(json.dumps([name, solver, seed, figures]), file=file)

    def of(self, name, solver):
        return {seed: run for seed, run in self.found.get((name, solver), {}).items() if run}


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def head(*names):
    print()
    line(*names)
    line("---", *["---:"] * (len(names) - 1))


def cost(row, run):
    """A run's figure, with the sign that makes less better. A failure counts the whole budget."""
    if row.judged_by == "evaluations":
        return run["evaluations"] if run["solved"] else row.budget
    return -run["reward"] if row.judged_by == "reward" else run["fitness"]


def figure(row, runs):
    costs = [cost(row, run) for run in runs.values()]
    return -np.median(costs) if row.judged_by == "reward" else np.mean(costs)


def number(value):
    return f"{value:,.0f}".replace("-", "\N{MINUS SIGN}") if abs(value) >= 100 else f"{value:.3g}"


def cell(row, runs, *, count=True):
    if not runs:
        return ""
    failed = sum(not run["solved"] for run in runs.values()) * (row.judged_by == "evaluations")
    notes = [f"n = {len(runs)}"] * count + [f"{failed} failed"] * bool(failed)
    return number(figure(row, runs)) + f" ({', '.join(notes)})" * bool(notes)


def paired(row, first, second):
    """The first's wins and losses on the seeds that both have, and Wilcoxon's two-sided p."""
    gaps = np.array([cost(row, second[s]) - cost(row, first[s]) for s in first.keys() & second])
    return sum(gaps > 0), sum(gaps < 0), stats.wilcoxon(gaps).pvalue if gaps.any() else 1.0


def holm(p_values):
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()]


def verdict(row, ours, pycma):
    needed = row.needed or (pycma and 1.25 * figure(row, pycma))
    if not (ours and needed):
        return ""
    short = (figure(row, ours) - needed) * (-1 if row.judged_by == "reward" else 1)
    text = f"{number(needed)}: " + ("met" if short <= 0 else f"missed by {number(short)}")
    edges = np.median([run["edges"] for run in ours.values()])
    return text + f"; {row.edges} edges: {edges:g}" * bool(row.edges)


def table(runs):
    for name, row in ROWS.items():
        for solver in runs.options.solvers or SOLVERS:
            runs.make(name, solver, row.seeds, lambda seed: SOLVERS[solver](row, seed))  # noqa: B023
    head("Task", "Needed", *SOLVERS)
    tests = {}
    for name, row in ROWS.items():
        own = {solver: runs.of(name, solver) for solver in SOLVERS}
        line(name, verdict(row, own["auto"], own["pycma"]), *(cell(row, r) for r in own.values()))
        if own["auto"] and own["self-adaptive"]:
            tests[name] = paired(row, own["auto"], own["self-adaptive"])
    head("`auto` against self-adaptive", "Wins", "Losses", "p, with Holm's correction")
    for (name, test), p in zip(tests.items(), holm([t[2] for t in tests.values()]), strict=True):
        line(name, *test[:2], f"{p:.2g}")
    if shares := [run["own_share"] for run in runs.of("LunarLander-v3", "auto").values()]:
        print(f"\nOutside the task, in a LunarLander-v3 run: {np.median(shares):.1%} of CPU time.")


def ablation(runs):
    """On the tuning problems, each seed being another instance. Bold differs at p < 0.05."""

    def row_of(name, seed):
        experiment = PROBLEMS[name](seed)
        has_target = experiment["evolution"]["target"] != "none"
        return Row(experiment, "evaluations" if has_target else "fitness")

    head("Problem", "n", *WITHOUT)
    for name in PROBLEMS:
        for variant, settings in WITHOUT.items():
            runs.make(name, variant, 10, lambda s: solvers.auto(row_of(name, s), s, **settings))  # noqa: B023
        row, (whole, *others) = row_of(name, 0), (runs.of(name, variant) for variant in WITHOUT)
        if whole:
            differ = holm([paired(row, whole, other)[2] for other in others]) < 0.05
            cells = (cell(row, other, count=False) for other in others)
            marked = (f"**{c}**" if bold else c for c, bold in zip(cells, differ, strict=True))
            line(name, len(whole), cell(row, whole, count=False), *marked)


def simplify(runs):
    """Champions of the multiplexer, before and after."""
    experiment = ROWS["multiplexer"].experiment

    def run(seed, settings):
        result, _ = solvers.evolve(experiment, seed, **settings)
        if not result.solved:
            return None
        small = mt.simplify(result.champion, experiment["task"], direction="minimize", seed=seed)
        error = experiment["task"](mt.decode(small.genomes)).item()
        sizes = (genome_sizes(genome).item() for genome in (result.champion, small.genomes))
        return [*sizes, small.evaluations, error == 0]

    head("Solved by", "n", "Edges", "After", "At most", "Evaluations", "Every row right")
    for solver, settings in ("auto", {}), ("self-adaptive", solvers.SELF_ADAPTIVE):
        runs.make("simplify", solver, 10, lambda seed: run(seed, settings))  # noqa: B023
        if found := list(runs.of("simplify", solver).values()):
            before, after, spent, right = np.transpose(found)
            figures = np.median(before), np.median(after), after.max(), np.median(spent)
            line(solver, len(found), *map(number, figures), f"{right.sum()} of {len(found)}")


TABLES = {"table": table, "ablation": ablation, "simplify": simplify}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--rows", nargs="*", choices=[*ROWS, *PROBLEMS], help="run only these")
    parser.add_argument("--solvers", nargs="*", choices=SOLVERS, help="run only these")
    parser.add_argument("--seeds", type=int, help="in place of each row's own number")
    parser.add_argument("--print", action="store_true", help="run nothing, and show what is kept")
    parser.add_argument("--out", type=Path, default=Path("search-runs.jsonl"))
    kept = Runs(parser.parse_args())
    for each in kept.options.tables or TABLES:
        TABLES[each](kept)
