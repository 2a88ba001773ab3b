import numpy as np
import pytest
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mutatis as mt
from mutatis_contrib.adapters import supervised
from mutatis_contrib.adapters.sklearn import MutatisClassifier, MutatisRegressor

QUICK = {"evaluations": 1500, "random_state": 1}
IRIS = datasets.load_iris(return_X_y=True)


def line(rng, rows=80):
    """Columns and two targets in awkward units, with a column that never varies."""
    standard = rng.normal(size=(rows, 2))
    table = np.column_stack([standard * [1e-4, 300] + [7, -5000], np.full(rows, 0.1)])
    return table, standard @ [[2000, 0.001], [-1000, 0.002]] + [1e7, 0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [MutatisClassifier, MutatisRegressor])
def test_it_passes_scikit_learns_own_checks(kind):
    results = check_estimator(kind(evaluations=700))
    assert sum(result["status"] == "passed" for result in results) > 45


def test_it_works_in_a_pipeline_under_a_grid_search():
    pipeline = make_pipeline(PCA(2), MutatisClassifier(**QUICK))
    search = GridSearchCV(pipeline, {"mutatisclassifier__alpha": [1e6, 0.1]}, cv=2).fit(*IRIS)
    assert search.best_params_ == {"mutatisclassifier__alpha": 0.1}
    assert search.best_score_ > 0.9


def test_a_linear_problem_gets_logistic_regressions_probabilities():
    rows, labels = IRIS[0][50:, :2], IRIS[1][50:]
    ours = MutatisClassifier(evaluations=8000, tolerance=0, random_state=1).fit(rows, labels)
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, labels)
    assert ours.predict_proba(rows) == pytest.approx(theirs.predict_proba(rows), abs=0.02)


def test_a_curved_boundary_gets_hidden_nodes_and_a_useless_column_no_edge(rng):
    rows, labels = datasets.make_circles(600, noise=0.1, factor=0.4, random_state=1)
    rows = np.column_stack([rows, rng.normal(size=600)])
    model = MutatisClassifier(evaluations=12_000, random_state=1).fit(rows[:300], labels[:300])
    assert model.score(rows[300:], labels[300:]) > 0.95
    assert {edge.source for edge in model.genome_[0].edges if edge.enabled} & {0, 1, 2} == {0, 1}


def test_a_data_frames_names_and_any_labels_are_kept():
    pytest.importorskip("pandas")
    iris = datasets.load_iris(as_frame=True)
    labels = iris.target_names[iris.target]
    model = MutatisClassifier(**QUICK).fit(iris.data, labels)
    assert np.mean(model.predict(iris.data) == labels) > 0.85
    assert model.genome_.encoding.input_names == tuple(iris.data.columns)
    with pytest.raises(mt.MutatisError, match=r"row 3 .* NaN in the column 'petal width"):
        model.predict(iris.data.assign(**{"petal width (cm)": [1, 1, 1, None, *[1] * 146]}))


@pytest.mark.parametrize(
    ("encoding", "mutator"),
    [
        ("graph", "auto"),
        ({"name": "masked", "hidden": [2], "max_edges": 12}, "auto"),
        ({"name": "flat", "hidden": []}, mt.operator("gaussian", rate=0.5)),
        (mt.encoding("graph", inputs=3, outputs=2, output_activation="identity"), "auto"),
    ],
    ids=["graph", "masked", "flat", "instance"],
)
def test_the_saved_genome_alone_turns_raw_rows_into_raw_targets(encoding, mutator, rng, tmp_path):
    rows, targets = line(rng)
    model = MutatisRegressor(encoding=encoding, mutator=mutator, evaluations=4000, random_state=1)
    mt.save(model.fit(rows, targets).genome_, tmp_path / "model.json")
    assert model.score(rows, targets) > 0.95
    assert (mt.decode(mt.load(tmp_path / "model.json"))[0](rows) == model.predict(rows)).all()


def test_outputs_that_cannot_take_the_targets_scale_are_scaled_by_the_estimator(rng):
    rows, targets = line(rng)
    model = MutatisRegressor(encoding={"output_activation": "tanh"}, **QUICK).fit(rows, targets)
    assert model.score(rows, targets) > 0.7


def test_a_large_table_is_scored_in_parts_with_the_same_result(rng, monkeypatch):
    whole = MutatisClassifier(evaluations=300, random_state=1).fit(*IRIS).genome_
    monkeypatch.setattr(supervised, "_MOST_OUTPUTS_AT_ONCE", 2000)
    assert MutatisClassifier(evaluations=300, random_state=1).fit(*IRIS).genome_ == whole


@pytest.mark.parametrize(
    ("settings", "rows", "labels", "message"),
    [
        ({}, [[0, 1], [2, np.nan]], "ab", "row 1 of the table has NaN in the column 1"),
        ({}, [[-np.inf], [2]], "ab", "row 0 of the table has inf in the column 0"),
        ({}, [[0], [1]], "aa", "only 1 class, 'a'"),
        ({}, [["red"], ["blue"]], "ab", "OneHotEncoder"),
        ({"validation_fraction": 25}, [[0], [1]], "ab", "validation_fraction must be between"),
        ({"encoding": "grap"}, [[0], [1]], "ab", "Did you mean 'graph'"),
        ({"encoding": {"recurrent": True}}, [[0], [1]], "ab", "rows as a sequence"),
        ({"encoding": mt.encoding("flat", layers=[3, 1])}, [[0], [1]], "ab", "needs 1 inputs"),
    ],
)
def test_bad_input_is_refused_with_its_cause(settings, rows, labels, message):
    with pytest.raises(ValueError, match=message):
        MutatisClassifier(**settings).fit(rows, list(labels))
