"""One binary model per class or label."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import LabelBinarizer
from sklearn.svm import LinearSVC
from sklearn.utils.metaestimators import available_if

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._scoring.links import CERTAIN, expit, hinge_tails, scaled_expit
from .._scoring.scores import DenseScores, Scores
from .._utils.public import exported_from
from .._utils.types import Floats, Indices
from .binary import BinaryReduction, in_order_of
from .joint import fit_labels, of_labels, suits_liblinear
from .linear_models import Stack
from .submodels import Subproblem


def _has_margins(self: "OneVsAllClassifier") -> bool:
    if hasattr(self, "estimators_") and len(self._slots):
        return self._with_margins
    return hasattr(self._base, "decision_function")


@exported_from("sklmulti")
@with_shared_text
class OneVsAllClassifier(BinaryReduction):
    """One clone of a classifier per class or label, fitted against all other rows.

    A label's probability is its sub-model's; for a sub-model with no `predict_proba`
    it is a function of the margin, or else the prediction itself. For a 1-D target
    the probabilities are scaled to sum to 1, and rank the classes as the margins do.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier, Pipeline or search; it is cloned. None stands for a
        ``LogisticRegression`` whose penalty follows the data. That, ``LinearSVC`` and
        our linear estimators are solved for all labels together; see
        :ref:`own_solvers`.
    $unknown
    $decision
    n_jobs : int, default=None
        The number of threads that predict and that run our own solvers, and of
        processes that fit other sub-models.
    verbose : int, default=0
        If not 0, show a progress bar over the labels.

    Attributes
    ----------
    estimators_ : sequence
        The sub-model of each label, fitted on the classes 0 and 1; None for a label
        that is on every training row or on none. A binary 1-D target has one entry,
        for its second class. Those from our own solvers are made on demand.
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
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.n_jobs = n_jobs
        self.verbose = verbose

    @available_if(_has_margins)
    def decision_function(self, X: Any) -> Floats:
        """Return each sub-model's margin, if the base estimator has one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels) or (n_samples,)
            For a binary 1-D target, the margin of the second class.
        """
        return self._margins(X)

    @property
    def multilabel_(self) -> bool:
        """Whether the target was multilabel."""
        return not self._exclusive

    @property
    def label_binarizer_(self) -> LabelBinarizer:
        """Turns classes, or an indicator matrix, into the sub-models' targets."""
        y = self.labels_ if self._exclusive else sparse.eye(len(self.labels_))
        return LabelBinarizer(sparse_output=True).fit(y)

    @property
    def _modelled(self) -> Indices:
        """The labels whose sub-model is in use."""
        labels = np.flatnonzero(~(self._absent | self._always))
        return labels[1:] if self._binary else labels

    def _set_tails(self) -> None:
        known = np.where(self._absent, 1.0, self._known[:-1])
        self._tails = hinge_tails(self.label_counts_ / known)

    def _fit_model(self, data: TrainingData) -> None:
        self._set_tails()
        labels, size = self._modelled, len(self.labels_) - self._binary
        slots, part = (
            labels - self._binary,
            of_labels(self._as_requested(data), labels),
        )
        positives = part.weight @ part.Y
        counts = np.column_stack([part.known_weight - positives, positives])
        objective = self._objective(part, counts, same_rows=True)
        if objective is not None and not (
            type(self.estimator) is LinearSVC and suits_liblinear(part, objective)
        ):
            solve = partial(fit_labels, part, objective, self._workers)
            self._store_solution(solve, objective, counts, slots, size)
        else:
            models = self._fit_each(part)
            model_of = dict(zip(slots.tolist(), models, strict=True))
            self._store([model_of.get(slot) for slot in range(size)], slots)

    def _fit_more(self, data: TrainingData) -> None:
        self._set_tails()
        labels = np.arange(self._binary, len(self.labels_))
        previous = list(getattr(self, "estimators_", [None] * len(labels)))
        models = self._fit_each(of_labels(data, labels), previous)
        self._store(models, self._modelled - self._binary, stack=False)

    def _fit_each(
        self, data: TrainingData, previous: list[Any] | None = None
    ) -> list[Any]:
        marks = data.Y if data.unknown is None else data.Y - data.unknown
        problem = partial(_label_problem, marks.tocsc(), data.target.labels.tolist())
        cost = np.ones(marks.shape[1])
        return self._fit_submodels(data, problem, cost, "label", previous)

    def _linear_model(self) -> tuple[sparse.csr_array, Floats, Any] | None:
        """Return each label's weights and intercept, and the tails of a hinge's link.

        The tails are None for the sigmoid. The result is None for any other model.
        """
        link, labels = self._own_probability, self._modelled
        if not self._linear or (link is None and len(labels)):
            return None
        intercept = np.where(self._always, CERTAIN, -CERTAIN)
        coef = sparse.csr_array((len(intercept), self.n_features_in_))
        if len(labels):
            stack = self._stack or Stack.of_models(
                [self.estimators_[slot] for slot in self._slots]
            )
            rows, intercept[labels] = stack.rows(), stack.intercept
            sizes = np.zeros(len(intercept) + 1, np.intp)
            sizes[labels + 1] = np.diff(rows.indptr)
            coef = sparse.csr_array(
                (rows.data, rows.indices, sizes.cumsum()), coef.shape
            )
        first = int(self._binary)
        tails = None if link is expit else self._tails
        return coef[first:].sorted_indices(), intercept[first:], tails

    def _per_label(self, columns: Any, low: float, high: float) -> Any:
        """Add the labels without a sub-model to an output from `low` to `high`."""
        labels = self._modelled
        if len(labels) == len(self.labels_):
            return columns
        if self._binary and len(labels):
            return np.hstack([(low + high) - columns, columns])
        full = np.tile(np.where(self._always, high, low), (len(columns), 1))
        full[:, labels] = columns
        return full

    def _scores(self, X: Any) -> Scores:
        confidences = self._confidences(X)

        def proba(scores: Floats) -> Floats:
            if self._exclusive and (link := self._own_probability) is not None:
                link = scaled_expit if link is expit else link
                return in_order_of(scores, link(scores))
            own = self._per_label(self._probabilities(X, confidences), 0.0, 1.0)
            if self._exclusive and self._with_margins:
                return in_order_of(scores, own)
            return own.copy() if own is confidences else own

        def own_rule() -> sparse.csr_array:
            decisions = self._decisions(X, confidences)
            return sparse.csr_array(self._per_label(decisions, False, True))

        whole_link = self._link(proba)
        if self._with_margins:
            scores = self._per_label(confidences, -CERTAIN, CERTAIN)
        else:
            scores = whole_link(confidences)
            scores[:, self._absent], scores[:, self._always] = -CERTAIN, CERTAIN
        return DenseScores(scores, whole_link, own_rule=own_rule)


def _label_problem(marks: sparse.csc_array, names: list[Any], j: int) -> Subproblem:
    y, entries = np.zeros(marks.shape[0], np.int8), slice(*marks.indptr[j : j + 2])
    y[marks.indices[entries]] = marks.data[entries]
    known = np.flatnonzero(y >= 0) if y.min() < 0 else None
    return Subproblem(known, y[y >= 0], f"the label {names[j]!r}")
