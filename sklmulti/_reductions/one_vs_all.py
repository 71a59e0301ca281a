"""One binary model per class or label."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.metaestimators import available_if

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext
from .._core.predictor import WithMargins
from .._core.warning_log import Log
from .._linear.hinge import RobustHingeClassifier
from .._linear.model import LinearModel
from .._linear.weights import SparseWeights, read_only
from .._scoring.links import CERTAIN, SIGMOID, apply_link, hinge_link
from .._scoring.scores import DenseScores, Scores
from .._utils.types import Floats, Indices
from .._utils.validation import check_memory
from .binary import BinaryReduction, in_order_of
from .linear_models import stack_models
from .submodels import Subproblem, Subproblems


def _has_margins(self: "OneVsAllClassifier") -> bool:
    if hasattr(self, "estimators_") and len(self._slots):
        return self._with_margins
    return hasattr(self._base, "decision_function")


@with_shared_text
class OneVsAllClassifier(BinaryReduction):
    """One clone of a classifier per class or label, fitted against all other rows.

    A label's margin, if the base has one, and its probability are its sub-model's. With
    no `predict_proba`, that is a function of the margin, or else the prediction itself.
    For a 1-D target the probabilities sum to 1, and rank the classes as the margins do.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    $binary_estimator
    $unknown
    $decision
    $binary_workers

    Attributes
    ----------
    estimators_ : sequence
        The sub-model of each label, fitted on the classes 0 and 1; None for a label
        that is on every training row or on none. A binary 1-D target has one entry,
        for its second class. Those from our own solvers are made on demand.
    coef_ : ndarray of shape (n_labels, n_features)
        Over a linear base, a copy of the sub-models' weights; CSR over a hinge. A
        binary 1-D target has one row.
    $intercept_
    $penalty_factor_
    $solver_
    n_classes_ : int
        The number of classes or labels.
    multilabel_ : bool
        Whether the target was multilabel.
    label_binarizer_ : LabelBinarizer
        Turns classes, or an indicator matrix, into the sub-models' targets.
    $attributes

    See Also
    --------
    SigmoidClassifier : Logistic regression per label, with defaults for rare labels.
    OneVsOneClassifier : One model per pair of classes.

    Examples
    --------
    >>> from sklearn.svm import LinearSVC
    >>> from sklmulti import OneVsAllClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> OneVsAllClassifier(LinearSVC()).fit(X, tags).predict([[4, 4], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        unknown: str = "error",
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
        self.unknown = unknown
        self.threshold = threshold
        self.outlier_label = outlier_label
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.n_jobs = n_jobs
        self.verbose = verbose

    decision_function = available_if(_has_margins)(WithMargins.decision_function)

    @property
    def coef_(self) -> Any:
        """A copy of the weights of linear sub-models, with a row for each label."""
        weights: Any = self._model.weights
        if isinstance(self._base, RobustHingeClassifier):
            return weights.coef
        check_memory(weights.shape, 8, "coef_", "Read it from each of estimators_.")
        return read_only(weights.coef.toarray())

    @property
    def intercept_(self) -> Floats:
        """A copy of the intercepts of linear sub-models."""
        return read_only(self._model.intercept)

    @property
    def multilabel_(self) -> bool:
        """Whether the target was multilabel."""
        return not self._labels.exclusive

    @property
    def label_binarizer_(self) -> LabelBinarizer:
        """Turns classes, or an indicator matrix, into the sub-models' targets."""
        y = self.labels_ if self._labels.exclusive else sparse.eye(len(self.labels_))
        return LabelBinarizer(sparse_output=True).fit(y)

    @property
    def _modelled(self) -> Indices:
        """The labels whose sub-model is in use."""
        return self._labels.varying[int(self._labels.binary) :]

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        self._link, first = hinge_link(self._labels.rates), int(self._labels.binary)
        rows = np.full(len(self.labels_) - first, -1)
        rows[self._modelled - first] = np.arange(len(self._modelled))
        data = self._start_fit(data, context).of_labels(self._modelled)
        positives = data.weight @ data.Y
        counts = np.column_stack([data.known_weight - positives, positives])
        subproblems = partial(_subproblems, data)
        return self._fit_binary(data, counts, rows, subproblems, context)

    def _start_batch(self, data: TrainingData) -> Subproblems:
        self._link, first = hinge_link(self._labels.rates), int(self._labels.binary)
        self._slots = self._modelled - first
        return _subproblems(data.of_labels(np.arange(first, len(self.labels_))))

    @property
    def _model(self) -> LinearModel:
        """The sub-models as one. Unless they are linear, there is no such attribute."""
        labels, first = self._modelled, int(self._labels.binary)
        intercept, link = self._labels.constant_scores, self._submodel_link
        coef = sparse.csr_array((len(intercept), self.n_features_in_))
        if len(labels):
            if (stack := self._stacked()) is None:  # such as SVC with a linear kernel
                models = [self.estimators_[slot] for slot in self._slots]
                if not self._with_margins:
                    raise AttributeError("The sub-models have no margins.")
                stack = stack_models(models)
                link = SIGMOID if isinstance(models[0], LogisticRegression) else link
            rows, intercept[labels] = stack.weights.rows(), stack.intercept
            sizes = np.zeros(len(intercept) + 1, np.intp)
            sizes[labels + 1] = np.diff(rows.indptr)
            arrays = rows.data, rows.indices, sizes.cumsum()
            coef = sparse.csr_array(arrays, coef.shape)
        return LinearModel(SparseWeights(coef[first:]), intercept[first:], link)

    def _per_label(self, columns: Any, low: float, high: float) -> Any:
        """Add the labels without a sub-model to an output from `low` to `high`."""
        if columns.shape[1] == len(self.labels_):
            return columns
        if self._labels.binary and columns.shape[1]:
            return np.hstack([(low + high) - columns, columns])
        full = np.tile(np.where(self._labels.always, high, low), (len(columns), 1))
        full[:, self._modelled] = columns
        return full

    def _scores(self, X: Any) -> Scores:
        confidences, exclusive = self._confidences(X), self._labels.exclusive

        def proba(scores: Floats) -> Floats:
            if exclusive and (link := self._submodel_link) is not None:
                return in_order_of(scores, apply_link(link, scores, exclusive))
            own = self._per_label(self._probabilities(X, confidences), 0.0, 1.0)
            if exclusive and self._with_margins:
                return in_order_of(scores, own)
            return own.copy() if own is confidences else own

        def own_rule() -> sparse.csr_array:
            decisions = self._decisions(X, confidences)
            return sparse.csr_array(self._per_label(decisions, False, True))

        link = self._labels.link(proba, self._validation.calibration)
        if self._with_margins:
            scores = self._per_label(confidences, -CERTAIN, CERTAIN)
        else:
            scores = link(confidences) + self._labels.constant_scores
        return DenseScores(scores, link, own_rule=own_rule)


def _subproblems(data: TrainingData) -> Subproblems:
    make = partial(_label_problem, data.marks.tocsc(), data.target.labels.tolist())
    return Subproblems(make, np.ones(data.Y.shape[1]), "label")


def _label_problem(marks: sparse.csc_array, names: list[Any], j: int) -> Subproblem:
    y, entries = np.zeros(marks.shape[0], np.int8), slice(*marks.indptr[j : j + 2])
    y[marks.indices[entries]] = marks.data[entries]
    known = np.flatnonzero(y >= 0) if y.min() < 0 else None
    return Subproblem(known, y[y >= 0], f"the label {names[j]!r}")
