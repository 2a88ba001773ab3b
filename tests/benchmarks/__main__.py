"""Print the speed table, as Markdown."""

import argparse
import platform
from importlib.metadata import version

from mutatis.kernels.threads import usable_cpus
from tests.benchmarks.rows import ROWS

PACKAGES = ("numpy", "numba", "neat-python", "radiate", "evosax", "torch", "pymoo", "deap")


def figure(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(description="Time Mutatis beside its peers.")
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    rows = parser.parse_args().rows or list(ROWS)
    if strays := [row for row in rows if row not in ROWS]:
        parser.error(f"there is no row {strays[0]}")

    print(f"{usable_cpus()} CPUs, {platform.machine()}, Python {platform.python_version()}")
    print(", ".join(f"{package} {version(package)}" for package in PACKAGES), end="\n\n")
    print("| Row | Work | Unit | Mutatis | One thread | Peer | Its figure | Ratio | Target |")
    print("| --- | --- | --- | ---: | ---: | --- | ---: | ---: | --- |")
    for row in rows:
        for line in ROWS[row]():
            ratio = line.peer_cost / line.ours
            verdict = (
                line.target and f"{line.target:g}, {'met' if ratio >= line.target else 'missed'}"
            )
            costs = figure(line.ours), figure(line.one_thread), line.peer, figure(line.peer_cost)
            cells = row, line.work, line.unit, *costs, figure(ratio), verdict or ""
            print(f"| {' | '.join(cells)} |", flush=True)


main()
