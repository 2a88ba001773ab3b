"""Evolved networks as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

import mutatis as mt
from mutatis import MutatisError, Population, StepLike
from mutatis.extension import Encoding, as_networks, networks_misfit, require_extra
from mutatis.extension.settings import checked, number, whole
from mutatis.kernels import Array
from mutatis_contrib.adapters.folding import Scaling, folded
from mutatis_contrib.adapters.supervised import TableFit, Trainer

require_extra("sklearn", "the scikit-learn adapter", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import Tags, check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["MutatisClassifier", "MutatisRegressor"]

_HIDDEN_WIDTH = 8


class _Estimator(BaseEstimator):  # type: ignore[misc]
    genome_: Population

    def __init__(
        self,
        *,
        encoding: str | Mapping[str, object] | Encoding = "graph",
        mutator: StepLike = "auto",
        evaluations: int = 40_000,
        alpha: float = 1.0,
        tolerance: float = 0.005,
        validation_fraction: float = 0.25,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.encoding = encoding
        self.mutator = mutator
        self.evaluations = evaluations
        self.alpha = alpha
        self.tolerance = tolerance
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def _table(self, table: ArrayLike, *targets: ArrayLike, **checks: bool) -> Any:
        """The rows as floats; and the targets too, if any are given."""
        try:
            valid = validate_data(
                self, table, *targets, dtype=float, ensure_all_finite=False, **checks
            )
        except ValueError as error:
            if "could not convert" in str(error):
                error.add_note("Columns must hold numbers. Put a OneHotEncoder before this model.")
            raise
        rows = valid[0] if targets else valid
        if not (is_finite := np.isfinite(rows)).all():
            row, column = np.argwhere(~is_finite)[0].tolist()
            name = getattr(self, "feature_names_in_", range(column + 1))[column]
            raise MutatisError(
                f"row {row} of the table has {'NaN' if np.isnan(rows[row, column]) else 'inf'} in "
                f"the column {name!r}, but a network needs finite numbers. Drop such rows, or put "
                "a SimpleImputer before this model."
            )
        return valid

    def _fit(self, rows: Array, targets: Array, scaling: Scaling | None) -> None:
        """Fit one-hot classes; or numbers, which have been standardised by a scaling."""
        owner, classifies = type(self).__name__, scaling is None
        evaluations = checked(owner, "evaluations", whole(1), self.evaluations)
        alpha = checked(owner, "alpha", number(0), self.alpha)
        tolerance = checked(owner, "tolerance", number(0), self.tolerance)
        share = checked(owner, "validation_fraction", number(0, 0.9), self.validation_fraction)
        outputs = 1 if classifies and targets.shape[1] == 2 else targets.shape[1]
        encoding = _encoding_for(self.encoding, rows.shape[1], outputs)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))

        inputs = Scaling.of(rows)
        standard, wanted = inputs.apply(rows).astype(np.float32), targets.astype(np.float32)
        task = TableFit(rows=standard, targets=wanted, classifies=classifies, alpha=alpha)
        trainer = Trainer(
            encoding=encoding,
            mutator=self.mutator,
            evaluations=evaluations,
            tolerance=tolerance,
            rng=rng,
        )
        strata = targets.argmax(axis=1) if classifies else targets[:, 0]
        genome = trainer.fit(task, *_split(strata, share, rng))
        names = list(getattr(self, "feature_names_in_", ()))
        self.genome_, self._inputs, self._outputs = folded(genome, inputs, scaling, names)

    def _run(self, table: ArrayLike) -> Array:
        check_is_fitted(self, "genome_")
        rows = self._inputs.apply(self._table(table, reset=False))
        return self._outputs.undo(as_networks(mt.decode(self.genome_))[0](rows))


class MutatisClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A small evolved network that classifies the rows of a raw table.

    encoding: a name, or a table of a name and settings, whose inputs and outputs are filled in from
        the data; or an encoding that has the right ones.
    mutator: any step, plan or preset.
    evaluations: about how many networks a fit scores.
    alpha: the penalty on squared weights, as 1 / C in logistic regression.
    tolerance: how much simplifying may raise the loss, in nats for each row.
    validation_fraction: the share of the rows on which the champion is chosen.
    random_state: the seed.

    After `fit`, `genome_` is a population of one, which takes raw rows. Its outputs are the logits
    of `classes_`; with two classes, there is only that of the second.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        """Evolve a network for these rows and their labels, which may be of any type."""
        rows, labels = self._table(X, y)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) == 1:
            raise MutatisError(
                f"the labels have only 1 class, {classes.tolist()[0]!r}, so there is nothing to "
                "tell apart. Give rows of at least two classes."
            )
        self._fit(rows, codes[:, None] == np.arange(len(classes)), None)
        self.classes_ = classes
        return self

    def decision_function(self, X: ArrayLike) -> Array:  # noqa: N803
        """The network's outputs: a logit for each class, or only the second's if there are two."""
        logits = self._run(X)
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: ArrayLike) -> Array:  # noqa: N803
        """For each row, the probability of each of `classes_`."""
        probabilities: Array = softmax(self._logits(X), axis=1)
        return probabilities

    def predict(self, X: ArrayLike) -> Array:  # noqa: N803
        """For each row, the most probable label."""
        codes = self._logits(X).argmax(axis=1)
        labels: Array = self.classes_[codes]
        return labels

    def _logits(self, table: ArrayLike) -> Array:
        logits = self._run(table)
        return np.pad(logits, ((0, 0), (len(self.classes_) - logits.shape[1], 0)))


class MutatisRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A small evolved network that predicts one or more numbers from the rows of a raw table.

    Its settings are those of `MutatisClassifier`. After `fit`, `genome_` is a population of one,
    which takes raw rows and gives the targets in their own units.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        """Evolve a network for these rows and their targets."""
        rows, targets = self._table(X, y, multi_output=True, y_numeric=True)
        columns = np.asarray(targets, float).reshape(len(rows), -1)
        scaling = Scaling.of(columns)
        self._fit(rows, scaling.apply(columns), scaling)
        self._shape = targets.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> Array:  # noqa: N803
        """For each row, the targets."""
        return self._run(X).reshape(-1, *self._shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _encoding_for(given: object, inputs: int, outputs: int) -> Encoding:
    """The encoding that is given, with what the data decides filled in."""
    if isinstance(given, str | Mapping):
        settings = {"name": given} if isinstance(given, str) else {"name": "graph", **given}
        known = attrs.fields_dict(Encoding.find(settings["name"]))
        layers = (
            [inputs, *settings.pop("hidden", [_HIDDEN_WIDTH]), outputs]
            if "layers" in known
            else None
        )
        decided = {
            "inputs": inputs,
            "outputs": outputs,
            "layers": layers,
            "output_activation": "identity",
            "bounds": None,
        }
        given = {key: value for key, value in decided.items() if key in known} | settings
    encoding = Encoding.of(given)
    if getattr(encoding, "recurrent", False):
        raise MutatisError(
            "a recurrent network would read the table's rows as a sequence. Set recurrent=False."
        )
    if reason := networks_misfit(encoding, (inputs, outputs)):
        raise MutatisError(f"the {encoding.name} encoding does not fit this table: {reason}.")
    return encoding


def _split(strata: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Training and validation rows, spread evenly over the strata. With too few, all are both."""
    order = np.lexsort([rng.random(len(strata)), strata])
    is_held = np.diff(np.floor(np.arange(len(strata) + 1) * share)) > 0
    return order[~is_held], order[is_held] if is_held.any() else order
