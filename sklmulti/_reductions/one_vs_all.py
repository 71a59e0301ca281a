"""One binary model per class or label."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.metaestimators import available_if

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._scoring.links import CERTAIN, hinge_tails, normalised_expit
from .._scoring.scores import DenseScores, Scores
from .._utils.public import exported_from
from .._utils.types import Floats, Indices
from .binary import BinaryReduction, in_order_of
from .submodels import Subproblem


def _has_margins(self: "OneVsAllClassifier") -> bool:
    if hasattr(self, "estimators_") and self._models:
        return self._with_margins
    return hasattr(self._base, "decision_function")


@exported_from("sklmulti")
@with_shared_text
class OneVsAllClassifier(BinaryReduction):
    """One clone of a classifier per class or label, fitted against all other rows.

    A label's probability is its sub-model's; for a sub-model with no `predict_proba`
    it is the sigmoid of the margin, or else the prediction itself. For a 1-D target
    the probabilities are scaled to sum to 1, and rank the classes as the margins do.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier, Pipeline or search; it is cloned. None stands for
        ``LogisticRegression(C=10, solver="newton-cg", tol=1e-10, max_iter=1000)``.
    $decision
    n_jobs : int, default=None
        Processes that fit sub-models, and threads that predict batches of rows.
    verbose : int, default=0
        If not 0, show a progress bar over the labels.

    Attributes
    ----------
    estimators_ : list
        The sub-model of each label, fitted on the classes 0 and 1; None for a label
        that is on every training row or on none. A binary 1-D target has one entry,
        for its second class.
    $attributes

    See Also
    --------
    SigmoidClassifier : Logistic regression per label, with a faster solver.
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
        threshold: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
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
    def _modelled(self) -> Indices:
        """The labels that have a sub-model."""
        labels = np.flatnonzero(~(self._absent | self._always))
        return labels[1:] if self._binary else labels

    def _fit_model(self, data: TrainingData) -> None:
        labels = self._modelled
        self._tails = hinge_tails(self.label_counts_ / data.weight.sum())
        problem = partial(_label_problem, data.Y.tocsc()[:, labels])
        models = self._fit_submodels(data, problem, np.ones(len(labels)), "label")
        model_of = dict(zip(labels.tolist(), models, strict=True))
        self._store([model_of.get(j) for j in range(self._binary, data.Y.shape[1])])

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
            if self._exclusive and self._with_margins and self._sigmoid_link:
                return in_order_of(scores, normalised_expit(scores))
            own = self._per_label(self._probabilities(X, confidences), 0.0, 1.0)
            if self._exclusive and self._with_margins:
                return in_order_of(scores, own)
            return own.copy() if own is confidences else own

        def own_rule() -> sparse.csr_array:
            decisions = self._decisions(X, confidences)
            return sparse.csr_array(self._per_label(decisions, False, True))

        link = self._link(proba)
        if self._with_margins:
            scores = self._per_label(confidences, -CERTAIN, CERTAIN)
        else:
            scores = link(confidences)
            scores[:, self._absent], scores[:, self._always] = -CERTAIN, CERTAIN
        return DenseScores(scores, link, own_rule=own_rule)


def _label_problem(Y: sparse.csc_array, j: int) -> Subproblem:
    y = np.zeros(Y.shape[0], np.int8)
    y[Y.indices[Y.indptr[j] : Y.indptr[j + 1]]] = 1
    return None, y
