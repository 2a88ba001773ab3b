"""Our estimators, with default settings on raw tables, beside two of scikit-learn's on scaled ones.

Prints a Markdown table of mean scores under cross-validation: accuracy, or R² for regression.
"""

import argparse
import time
import warnings

import numpy as np
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.parallel import Parallel, delayed

from mutatis_contrib.adapters.sklearn import MutatisClassifier, MutatisRegressor

MLP = {"hidden_layer_sizes": (32,), "max_iter": 1500, "random_state": 0}
CLASSIFIERS = MutatisClassifier, LogisticRegression, MLPClassifier, RepeatedStratifiedKFold
REGRESSORS = MutatisRegressor, LinearRegression, MLPRegressor, RepeatedKFold
# Each table, its models, and whether it is there to test how much of the gap to the MLP we close.
TABLES = {
    "breast-cancer": (lambda: datasets.load_breast_cancer(return_X_y=True), CLASSIFIERS, False),
    "wine": (lambda: datasets.load_wine(return_X_y=True), CLASSIFIERS, False),
    "diabetes": (lambda: datasets.load_diabetes(return_X_y=True, scaled=False), REGRESSORS, False),
    "moons": (lambda: datasets.make_moons(400, noise=0.2, random_state=0), CLASSIFIERS, True),
    "friedman1": (lambda: datasets.make_friedman1(500, noise=1, random_state=0), REGRESSORS, True),
}


def fold(models, rows, targets, train, test, seed):
    """Our score, the two peers', our edges, and the CPU seconds of our fit."""
    ours, linear, mlp, _ = models
    ours(evaluations=300).fit(rows[train], targets[train])  # Compile time is left out.
    start = time.process_time()
    fitted = [ours(random_state=seed).fit(rows[train], targets[train])]
    seconds = time.process_time() - start
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for peer in (linear(), mlp(**MLP)):
            scaled = make_pipeline(StandardScaler(), clone(peer))
            fitted.append(scaled.fit(rows[train], targets[train]))
    edges = sum(edge.enabled for edge in fitted[0].genome_[0].edges)
    return *(model.score(rows[test], targets[test]) for model in fitted), edges, seconds


def line(name, table, repeats, workers):
    load, models, is_curved = table
    rows, targets = load()
    splits = models[3](n_splits=5, n_repeats=repeats, random_state=0).split(rows, targets)
    jobs = (delayed(fold)(models, rows, targets, *split, n) for n, split in enumerate(splits))
    results = np.array(Parallel(workers)(jobs))
    (ours, linear, mlp, edges, seconds), (*_, most, longest) = results.mean(0), results.max(0)
    if is_curved:
        closed = (ours - linear) / (mlp - linear)
        target, is_met = f"closes {closed:.0%} of the gap; needs 80%", closed >= 0.8
    else:
        target = f"{ours - max(linear, mlp):+.3f}; needs -0.02, 40 edges and 10 s"
        is_met = ours >= max(linear, mlp) - 0.02 and most <= 40 and longest <= 10
    return (
        f"| {name} | {ours:.3f} | {linear:.3f} | {mlp:.3f} | {edges:.0f} ({most:.0f}) "
        f"| {seconds:.1f} ({longest:.1f}) | {target}: {'met' if is_met else 'missed'} |"
    )


def main(tables):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    parser.add_argument("--repeats", type=int, default=5, help="of the five folds")
    parser.add_argument("--workers", type=int, default=1, help="folds at a time")
    arguments = parser.parse_args()
    print("| Table | Mutatis | Linear | MLP | Edges (most) | CPU seconds a fit (most) | Target |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | --- |")
    for name in arguments.tables or tables:
        print(line(name, tables[name], arguments.repeats, arguments.workers), flush=True)


if __name__ == "__main__":
    main(TABLES)
