"""Honesty under noise, where true means are known: `python -m tests.benchmarks.noise`.

It counts outcomes and takes no times, so it may run on a busy machine.
"""

import numpy as np

import mutatis as mt

FLAT, RUNS, SPHERES = mt.encoding("flat", genes=10), 200, 30


def noisy(true, source, seed):
    """A fitness with unit noise, from the loop's seeds or from a generator that it cannot see."""
    own = np.random.default_rng([seed, 99])
    return lambda genes, rng: true(genes) + (rng if source == "seeds" else own).normal()


def level(mean, source):
    runs = [
        mt.evolve(noisy(lambda _: mean, source, seed), FLAT, seed=seed, target=0, evaluations=2000)
        for seed in range(RUNS)
    ]
    errors = np.array([run.best_fitness - mean for run in runs])
    print(
        f"| {mean:+} | {source} | {sum(run.solved for run in runs)} of {RUNS} | "
        f"{errors.mean():+.3f} | {abs(errors).mean():.3f} |"
    )


def sphere(source):
    runs = [
        mt.evolve(
            noisy(lambda x: x @ x, source, seed),
            FLAT,
            seed=seed,
            direction="minimize",
            evaluations=8000,
        )
        for seed in range(SPHERES)
    ]
    true = np.array([(mt.decode(run.champion) ** 2).sum() for run in runs])
    errors = [run.best_fitness for run in runs] - true
    print(
        f"| sphere, median true value {np.median(true):.2g} | {source} | | "
        f"{errors.mean():+.3f} | {abs(errors).mean():.3f} |"
    )


if __name__ == "__main__":
    print("| True mean less the target | Noise from | Solved | Mean error | Mean absolute error |")
    print("| --- | --- | --- | --- | --- |")
    for source in ("seeds", "elsewhere"):
        level(-0.01, source)
        level(0.5, source)
        sphere(source)
