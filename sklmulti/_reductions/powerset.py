"""One class per set of labels."""

from collections.abc import Iterable
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse, special

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.out_of_fold import Fold, fit_folds
from .._scoring.links import hinge_tails
from .._scoring.scores import DenseScores, Scores
from .._utils.params import integer
from .._utils.public import exported_from
from .._utils.rows import count_rows, rows_per_batch
from .._utils.targets import indicator
from .._utils.types import Floats, Indices
from .base import Reduction
from .submodels import Subproblem


@exported_from("sklmulti")
@with_shared_text
class LabelPowersetClassifier(Reduction):
    """One multiclass model, whose classes are the sets of labels seen in training.

    It learns which labels go together, and suits targets with few of them. The
    probability of a label is the sum over the sets that hold it::

        P(label | x) = sum of P(set | x) over the sets with that label

    For a base estimator with no `predict_proba`, ``P(set | x)`` is the softmax of its
    margins, or else 1 for the set that it predicts.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier, Pipeline or search; it is cloned. None stands for
        ``LogisticRegression(C=10, solver="newton-cg", tol=1e-10, max_iter=1000)``.
    max_label_sets : int, default=1000
        A target with more distinct sets is refused before anything is fitted.
    $decision
    n_jobs : int, default=None
        Processes that fit the folds of threshold tuning, and threads that predict
        batches of rows.
    verbose : int, default=0
        If not 0, show progress bars over the folds and the final model.

    Attributes
    ----------
    estimator_ : classifier or None
        The fitted clone, whose class i is row i of `label_sets_`. None if all rows
        had the same labels.
    label_sets_ : sparse array of shape (n_label_sets, n_labels)
        The distinct rows of the target.
    $attributes

    See Also
    --------
    OneVsAllClassifier : One model per label, for any number of label sets.

    Examples
    --------
    >>> from sklmulti import LabelPowersetClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 4]]
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"beer", "yeast"}, {"beer", "yeast"}]
    >>> model = LabelPowersetClassifier().fit(X, tags)
    >>> model.label_sets_.shape
    (3, 3)
    >>> model.predict([[0, 5]])
    [('beer', 'yeast')]
    """

    _rules = Reduction._rules | {"max_label_sets": integer(1)}

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_label_sets: int = 1000,
        threshold: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.max_label_sets = max_label_sets
        self.threshold = threshold
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _cross_validate(self, data: TrainingData) -> Iterable[Fold]:
        sets, _ = _distinct_rows(data.Y[np.flatnonzero(data.weight)])
        if sets.shape[0] > self.max_label_sets:
            raise ValueError(
                f"y has {sets.shape[0]} distinct sets of labels, more than "
                f"max_label_sets={self.max_label_sets}, and each would be a class. Use "
                "RobustHingeClassifier, SigmoidClassifier, OneVsAllClassifier or "
                "LabelTreeClassifier, or raise max_label_sets."
            )
        return fit_folds(self, data, side_by_side=True)

    def _fit_model(self, data: TrainingData) -> None:
        self.label_sets_, classes = _distinct_rows(data.Y)
        self._tails = hinge_tails(np.bincount(classes, data.weight) / data.weight.sum())
        cost = np.ones(1 if self.label_sets_.shape[0] > 1 else 0)
        problem = partial(_whole_problem, classes)
        models = self._fit_submodels(data, problem, cost, "model")
        self.estimator_ = models[0] if models else None

    def _batch_rows(self) -> int:
        return rows_per_batch(max(self.label_sets_.shape))

    def _set_proba(self, X: Any) -> Floats:
        model, n_sets = self.estimator_, self.label_sets_.shape[0]
        if model is None:
            return np.ones((count_rows(X), 1))
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(X), dtype=np.float64)
        if not hasattr(model, "decision_function") or _scores_pairs(model):
            return np.equal.outer(model.predict(X), np.arange(n_sets)).astype(float)
        margins = np.asarray(model.decision_function(X), dtype=np.float64)
        if self._tails is None:
            if margins.ndim == 1:
                margins = np.column_stack([np.zeros_like(margins), margins])
            return special.softmax(margins, axis=1)
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        proba = self._margin_link(margins)
        return proba / proba.sum(axis=1, keepdims=True)

    def _scores(self, X: Any) -> Scores:
        of_sets = self._set_proba(X)
        proba = self._link(np.ascontiguousarray)(of_sets @ self.label_sets_)
        return DenseScores(
            proba, own_rule=lambda: self.label_sets_[of_sets.argmax(axis=1)]
        )


def _distinct_rows(Y: sparse.csr_array) -> tuple[sparse.csr_array, Indices]:
    """Return the distinct rows of Y, sorted, and each row's place among them."""
    labels = Y.indices.tolist()
    rows = [tuple(labels[start:stop]) for start, stop in pairwise(Y.indptr.tolist())]
    place = {row: i for i, row in enumerate(sorted(set(rows)))}
    indices = np.fromiter(chain.from_iterable(place), np.intp)
    sets = indicator(indices, np.cumsum([0, *map(len, place)]), Y.shape[1])
    return sets, np.array([place[row] for row in rows], dtype=np.intp)


def _whole_problem(classes: Indices, _: int) -> Subproblem:
    return None, classes


def _scores_pairs(model: Any) -> bool:
    """Whether a support vector machine inside has a margin per pair, not per class."""
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in model.get_params().items()
    )
