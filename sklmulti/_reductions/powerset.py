"""One class per set of labels."""

from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from .._core.base import fit_untuned
from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.warning_log import Log
from .._linear.problem import BASE
from .._linear.softmax import SoftmaxClassifier, softmax_search
from .._scoring.adapter import scores_pairs
from .._scoring.links import apply_link, hinge_link
from .._scoring.scores import DenseScores, Scores
from .._utils.indicators import Target, indicator, one_per_row
from .._utils.params import integer
from .._utils.rows import count_rows, rows_per_batch
from .._utils.types import Indices
from .base import REDUCTION_RULES, Reduction
from .default import is_default, with_penalty
from .linear_models import make_template
from .submodels import Subproblem, Subproblems
from .translation import MIN_GAP, problem_of


@with_shared_text
class LabelPowersetClassifier(Reduction):
    """One multiclass model, whose classes are the sets of labels seen in training.

    It learns which labels go together, and suits targets with few of them. The
    probability of a label is the sum over the sets that hold it::

        P(label | x) = sum of P(set | x) over the sets with that label

    For a base estimator with no `predict_proba`, ``P(set | x)`` follows from its
    margins, or else is 1 for the set that it predicts.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier, Pipeline or search; it is cloned. None stands for
        :class:`SoftmaxClassifier`, whose solver also fits a ``LogisticRegression``.
    max_label_sets : int, default=1000
        A target with more distinct sets is refused before anything is fitted.
    $decision
    n_jobs : int, default=None
        The number of threads that predict and that run our own solver. Over another
        base estimator, as many processes fit the folds of threshold tuning.
    verbose : int, default=0
        If not 0, show progress bars over the folds and the final model.

    Attributes
    ----------
    estimator_ : classifier or None
        The fitted clone, whose class i is row i of `label_sets_`. None if all rows
        had the same labels.
    $penalty_factor_
    $solver_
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

    _rules = REDUCTION_RULES | {"max_label_sets": integer(1)}

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_label_sets: int = 1000,
        threshold: Any = None,
        outlier_label: Any = None,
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
        self.outlier_label = outlier_label
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        sets, _ = _distinct_rows(data.Y)
        if sets.shape[0] > self.max_label_sets:
            raise ValueError(
                f"y has {sets.shape[0]} distinct sets of labels, more than "
                f"max_label_sets={self.max_label_sets}, and each would be a class. Use "
                "RobustHingeClassifier, SigmoidClassifier, OneVsAllClassifier or "
                "LabelTreeClassifier, or raise max_label_sets."
            )
        if self._softmax(data) is None:  # one model has no parallel work of its own
            folds = replace(folds, at_once_in="processes")
        search = None
        if is_default(base := self._base) and self._tunes:
            search = softmax_search(base.fit_intercept, self._labels)
        return self._search_and_fit(search, data, folds, context)

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        self.label_sets_, classes = _distinct_rows(data.Y)
        self._link = hinge_link(np.bincount(classes, data.weight) / data.weight.sum())
        n_sets, data = self.label_sets_.shape[0], self._start_fit(data, context)
        if n_sets == 1:
            self.estimator_, self.solver_ = None, BASE
            return []
        if (softmax := self._softmax(data)) is None:
            base, data, _ = self._resolve_base(data, context)
            whole = Subproblems(partial(_whole_problem, classes), np.ones(1), "model")
            (self.estimator_,), log = self._fit_submodels(base, data, whole, context)
            return log

        Y = one_per_row(classes, n_sets)
        sets = replace(data, target=Target(Y, np.arange(n_sets), "classes"))
        softmax, log = fit_untuned(softmax, sets, context)
        self.estimator_, self.solver_ = softmax, softmax.solver_
        if (base := self.estimator) is not None:  # the sub-model has the base's class
            base = with_penalty(base, softmax.alpha_) if is_default(base) else base
            model = make_template(base)
            for name in "classes_", "coef_", "intercept_", "n_features_in_":
                setattr(model, name, getattr(softmax, name))
            self.estimator_, model.n_iter_[:] = model, softmax.n_iter_.max()
        return log

    def _softmax(self, data: TrainingData) -> Any:
        """Return the softmax that has the base estimator's objective, if one does."""
        model, base = SoftmaxClassifier(threshold=None), self.estimator
        if base is None:
            return model
        if type(base) is not LogisticRegression or base.class_weight:
            return None
        numeric = with_penalty(base, 1.0) if is_default(base) else base
        if (problem := problem_of(numeric, data, np.ones((1, 2)))) is None:
            return None
        return model.set_params(
            alpha="auto" if is_default(base) else problem.l2,
            fit_intercept=problem.fit_intercept,
            tol=max(problem.tol**2, MIN_GAP),
            max_iter=problem.max_iter,
        )

    def _batch_rows(self) -> int:
        return rows_per_batch(max(self.label_sets_.shape))

    def _set_scores(self, X: Any) -> Scores:
        """Return the scores of the label sets."""
        model, n_sets = self.estimator_, self.label_sets_.shape[0]
        if model is None:
            return DenseScores(np.ones((count_rows(X), 1)))
        if self._linear and type(model) is SoftmaxClassifier:
            return model._scores(X)  # noqa: SLF001 (X need not be validated again)
        if hasattr(model, "predict_proba"):
            return DenseScores(np.asarray(model.predict_proba(X), dtype=np.float64))
        if not hasattr(model, "decision_function") or scores_pairs(model):
            return DenseScores(1.0 * (model.predict(X)[:, None] == np.arange(n_sets)))
        margins = np.asarray(model.decision_function(X), dtype=np.float64)
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        proba = apply_link(self._link, margins)
        return DenseScores(proba / proba.sum(axis=1, keepdims=True))

    def _scores(self, X: Any) -> Scores:
        of_sets, sets = self._set_scores(X), self.label_sets_
        link = partial(self._labels.link, calibration=self._validation.calibration)
        if self._labels.exclusive and sets.shape[0] == len(self.labels_):
            # Each set is a class, so `predict` needs no probabilities.
            of_classes = link(lambda _: of_sets.proba().copy())
            return DenseScores(of_sets.to_dense(), of_classes, reports_proba=True)
        proba = of_sets.proba()
        of_labels = link(np.ascontiguousarray)((sets.T @ proba.T).T)
        return DenseScores(of_labels, own_rule=lambda: sets[proba.argmax(axis=1)])


def _distinct_rows(Y: sparse.csr_array) -> tuple[sparse.csr_array, Indices]:
    """Return the distinct rows of Y, sorted, and each row's place among them."""
    labels = Y.indices.tolist()
    rows = [tuple(labels[start:stop]) for start, stop in pairwise(Y.indptr.tolist())]
    place = {row: i for i, row in enumerate(sorted(set(rows)))}
    indices = np.fromiter(chain.from_iterable(place), np.intp)
    sets = indicator(indices, np.cumsum([0, *map(len, place)]), Y.shape[1])
    return sets, np.array([place[row] for row in rows], dtype=np.intp)


def _whole_problem(classes: Indices, _: int) -> Subproblem:
    return Subproblem(None, classes, "the model of label sets")
