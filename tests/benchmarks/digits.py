"""Print the digits tables, as Markdown: `python -m tests.benchmarks.digits [ten | ova]`."""

import sys
import time

import mutatis as mt


def ten():
    print("| Seed | Test accuracy | Seconds |\n| ---: | ---: | ---: |")
    for seed in range(11, 16):
        start = time.perf_counter()
        accuracy = mt.evolve("digits", seed=seed).report["test_accuracy"]
        print(f"| {seed} | {accuracy:.1%} | {time.perf_counter() - start:.0f} |", flush=True)


def ova():
    print("| Digit | Evolved | Best random |\n| ---: | ---: | ---: |")
    for digit in range(10):
        report = mt.evolve({"name": "digits-ova", "digit": digit}, seed=11).report
        print(
            f"| {digit} | {report['test_score']:.1%} | {report['random_test_score']:.1%} |",
            flush=True,
        )


for table in sys.argv[1:] or ("ten", "ova"):
    {"ten": ten, "ova": ova}[table]()
