"""Print what a generation on Dask costs: `python -m tests.benchmarks.cluster`."""

import time

import numpy as np

import mutatis as mt
from mutatis.parallel import backends, chunks
from mutatis.parallel.cluster import connect
from tests.benchmarks.graphs import population
from tests.benchmarks.plain_split import Split

GENERATIONS, CHUNKS = 10, 200


def measure(client, work):
    """A generation's bytes out and back, and the CPU seconds of the scheduler and of the caller."""
    sent, received, pack, loads = [], [], backends.pack, chunks.pickle.loads

    class Counting:
        @staticmethod
        def loads(data):
            received.append(len(data))
            return loads(data)

    work()
    backends.pack = lambda value: sent.append(len(data := pack(value))) or data
    chunks.pickle, pickle = Counting, chunks.pickle
    before = client.run_on_scheduler(time.thread_time), time.thread_time()
    for _ in range(GENERATIONS):
        work()
    after = client.run_on_scheduler(time.thread_time), time.thread_time()
    backends.pack, chunks.pickle = pack, pickle
    return np.array([sum(sent), sum(received), *np.subtract(after, before)]) / GENERATIONS


def main():
    parents, rng = population("M"), np.random.default_rng(1)
    print("| Work | Chunks | MB out | MB back | Scheduler, ms | Caller, ms |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with connect("local", 2) as client:
        evaluator = mt.Evaluator(lambda network, rng: 0.0, executor=client)
        works = {
            "Evaluation": lambda: evaluator(parents, np.arange(len(parents))),
            "Mutation": lambda: mt.Mutator(Split).mutate(parents, rng, executor=client),
        }
        for name, work in works.items():
            for count in (10, CHUNKS):
                chunks._ROUNDS = (2 / count,) * (count // 2)
                out, back, scheduler, caller = measure(client, work)
                sizes = f"{out / 1e6:.1f} | {back / 1e6:.2f}"
                print(
                    f"| {name} | {count} | {sizes} | {scheduler * 1e3:.0f} | {caller * 1e3:.0f} |"
                )


if __name__ == "__main__":
    main()
