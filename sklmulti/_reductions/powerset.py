"""One class per set of labels."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.out_of_fold import Fold, fit_folds
from .._core.tuning import Validation
from .._linear.softmax import SoftmaxClassifier
from .._scoring.links import hinge_tails
from .._scoring.scores import DenseScores, Scores
from .._utils.params import integer
from .._utils.public import exported_from
from .._utils.rows import count_rows, rows_per_batch
from .._utils.targets import Target, indicator
from .._utils.types import Floats, Indices
from .base import Reduction
from .linear_models import make_template
from .submodels import Subproblem
from .translation import MIN_GAP, objective_of
from .warning_log import shared_process


@exported_from("sklmulti")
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
        fit = partial(_fit_fold, shared_process())
        return fit_folds(self, data, fit, side_by_side=self._softmax() is None)

    def _fit_model(self, data: TrainingData) -> None:
        self.label_sets_, classes = _distinct_rows(data.Y)
        self._tails = hinge_tails(np.bincount(classes, data.weight) / data.weight.sum())
        n_sets, data = self.label_sets_.shape[0], self._as_requested(data)
        if n_sets == 1:
            self.estimator_ = None
        elif (softmax := self._softmax()) is None:
            problem = partial(_whole_problem, classes)
            (self.estimator_,) = self._fit_submodels(data, problem, np.ones(1), "model")
        else:
            Y = indicator(classes, np.arange(len(classes) + 1), n_sets)
            sets = replace(data, target=Target(Y, np.arange(n_sets), "classes"))
            self.estimator_ = self._fit_softmax(softmax, sets)

    def _softmax(self) -> SoftmaxClassifier | None:
        """Return the softmax that has the base estimator's objective, if one does."""
        model, base = SoftmaxClassifier(**self._workers._asdict()), self.estimator
        if base is None:
            return model
        goal = objective_of(base, np.ones((1, 2)), weighted=True)
        if type(base) is not LogisticRegression or goal is None or base.class_weight:
            return None
        return model.set_params(
            alpha=goal.l2,
            fit_intercept=goal.fit_intercept,
            tol=max(goal.tol**2, MIN_GAP),
            max_iter=goal.max_iter,
        )

    def _fit_softmax(self, softmax: SoftmaxClassifier, sets: TrainingData) -> Any:
        """Fit it, and return it as an estimator of the base's class."""
        model = None if self.estimator is None else make_template(self.estimator)
        softmax._is_fold, softmax.n_features_in_ = self._is_fold, sets.X.shape[1]
        softmax._record_labels(sets)
        softmax._fit_model(sets)
        softmax._adopt_validation(Validation(None, None))
        del softmax._is_fold
        if model is None:
            return softmax.set_params(n_jobs=None, verbose=0)
        for name in "classes_", "coef_", "intercept_", "n_features_in_":
            setattr(model, name, getattr(softmax, name))
        model.n_iter_[:] = softmax.n_iter_.max()
        return model

    def _batch_rows(self) -> int:
        return rows_per_batch(max(self.label_sets_.shape))

    @property
    def _has_own_softmax(self) -> bool:
        """Whether `estimator_` is ours, and takes the rows as they are checked here."""
        return self._linear and type(self.estimator_) is SoftmaxClassifier

    @property
    def _sets_are_classes(self) -> bool:
        return self._exclusive and self.label_sets_.shape[0] == len(self.labels_)

    def _class_scores(self, X: Any) -> Scores:
        softmax: Any = self.estimator_
        if self._has_own_softmax and self._sets_are_classes and not self._binary:
            return softmax._scores(X)
        return self._scores(X)

    def _set_proba(self, X: Any) -> Floats:
        model, n_sets = self.estimator_, self.label_sets_.shape[0]
        if model is None:
            return np.ones((count_rows(X), 1))
        if self._has_own_softmax:
            return model._scores(X).proba()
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
        proba = self._link(np.ascontiguousarray)(
            of_sets if self._sets_are_classes else (self.label_sets_.T @ of_sets.T).T
        )
        return DenseScores(
            proba, own_rule=lambda: self.label_sets_[of_sets.argmax(axis=1)]
        )


def _fit_fold(busy_process: int | None, model: Any, train: TrainingData) -> Any:
    """The thread that fits a fold is our own, so it says nothing of the process."""
    model._busy_process = lambda: busy_process
    model._fit_model(train)
    del model._busy_process
    return model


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


def _scores_pairs(model: Any) -> bool:
    """Whether a support vector machine inside has a margin per pair, not per class."""
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in model.get_params().items()
    )
