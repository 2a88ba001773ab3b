"""What a run folder costs: `python -m tests.benchmarks.runs`."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import psutil

import mutatis as mt
from mutatis_contrib.report import write_report

GENERATIONS = 10_000


def timed(generations, **options):
    start = time.perf_counter()
    mt.evolve("rastrigin", seed=1, generations=generations, **options)
    return time.perf_counter() - start


def in_turns(generations, out, mine, theirs, results):
    """Run while holding a baton, which passes to the other process every tenth of a second."""
    timed(50, out=out and out.with_suffix(".warm"))
    waits = []

    def observe(line):
        if line.generation % 100 == 0:
            start = time.perf_counter()
            theirs.release()
            mine.acquire()
            waits.append(time.perf_counter() - start)

    mine.acquire()
    results.put((bool(out), timed(generations, out=out, observe=observe) - sum(waits)))
    theirs.release()


def bare_and_kept(generations, folder):
    """The seconds of both. The host's pace drifts by more than they differ, so they take turns."""
    context = multiprocessing.get_context("spawn")
    first, second, results = context.Semaphore(1), context.Semaphore(0), context.SimpleQueue()
    for side in (None, first, second), (folder, second, first):
        context.Process(target=in_turns, args=(generations, *side, results)).start()
    return [seconds for _, seconds in sorted([results.get(), results.get()])]


def main(folder):
    timed(50, out=folder / "warm")
    generations = round(10 / timed(300) * 300)
    pairs = [bare_and_kept(generations, folder / f"run{turn}") for turn in range(7)]
    least, _, _, median, _, _, most = sorted(kept / bare - 1 for bare, kept in pairs)
    shares = f"{median:.1%} ({least:.1%} to {most:.1%})"
    print("| Figure | Measured | Limit |\n| --- | ---: | ---: |")
    print(f"| Time added to a {pairs[0][0]:.0f} s `rastrigin` run by its folder | {shares} | 10% |")

    process, memory = psutil.Process(), []

    def observe(line):
        if line.generation % 100 == 0:
            memory.append(process.memory_info().rss / 1e6)

    timed(GENERATIONS, out=folder / "long", observe=observe)
    growth = max(memory[70:]) - max(memory[:40])
    print(f"| Growth of peak memory from generation 4,000 to {GENERATIONS:,} | {growth:.1f} MB | |")
    stored = sum(path.stat().st_size for path in (folder / "long").iterdir())
    print(f"| That run's folder | {stored / 1e6:.0f} MB | |")
    size = write_report(folder / "long", folder / "report.html").stat().st_size
    print(f"| Its report | {size / 1e6:.2f} MB | 5 MB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
