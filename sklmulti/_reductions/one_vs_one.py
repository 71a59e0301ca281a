"""One binary model per pair of classes."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.out_of_fold import Fold
from .._scoring.links import CERTAIN, hinge_tails
from .._scoring.scores import DenseScores, Scores
from .._solvers.coupling import couple
from .._utils.public import exported_from
from .._utils.types import Floats, Indices
from .binary import BinaryReduction, in_order_of
from .submodels import Subproblem


@exported_from("sklmulti")
@with_shared_text
class OneVsOneClassifier(BinaryReduction):
    """One clone of a classifier per pair of classes, fitted on those two alone.

    Each sub-model votes for one of its classes, and summed confidences break ties.
    With ``r_ij`` the probability that a sub-model gives class i against class j, the
    probabilities ``p`` sum to 1 and minimise (Wu, Lin and Weng, JMLR 2004)::

        sum over i < j of (r_ji p_i - r_ij p_j)**2

    Where they rank the classes otherwise than the votes, they are put in the votes'
    order. So `predict` is the arg max of `decision_function` and `predict_proba`.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier, Pipeline or search; it is cloned. None stands for
        ``LogisticRegression(C=10, solver="newton-cg", tol=1e-10, max_iter=1000)``.
    calibrate : bool or "auto", default="auto"
        Whether to fit a temperature on out-of-fold scores, so that the confidence
        matches the accuracy. "auto" does so over the default base estimator. See
        :ref:`calibration`.
    cv : int, splitter or list of splits, default=3
        The folds for that. An int is a number of stratified folds.
    n_jobs : int, default=None
        Processes that fit sub-models, and threads that predict batches of rows.
    verbose : int, default=0
        If not 0, show a progress bar over the pairs.

    Attributes
    ----------
    estimators_ : list
        The sub-models of the pairs (0, 1), (0, 2), ..., (1, 2), ..., each fitted with
        its first class as 0 and its second as 1. A class whose rows all weigh 0 is in
        no pair.
    $attributes

    See Also
    --------
    OneVsAllClassifier : One model per class; it takes multilabel targets too.
    SoftmaxClassifier : One linear model of all classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sklmulti import OneVsOneClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = OneVsOneClassifier(SVC()).fit(X, y)
    >>> model.predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    >>> model.predict_proba(X[[0, 60, 120]]).argmax(axis=1).tolist()
    [0, 1, 2]
    """

    # These are not parameters here, as the class with the most votes is predicted.
    threshold, min_labels, max_labels = None, 0, None

    def __init__(
        self,
        estimator: Any = None,
        *,
        calibrate: Any = "auto",
        cv: Any = 3,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.calibrate = calibrate
        self.cv = cv
        self.n_jobs = n_jobs
        self.verbose = verbose

    def decision_function(self, X: Any) -> Floats:
        """Return each class's votes, plus its confidence squeezed into (-1/3, 1/3).

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_classes) or (n_samples,)
            For two classes, the second one's score less 1/2: positive if it wins.
        """
        return self._margins(X)

    def _calibrates_by_default(self) -> bool:
        return self.estimator is None

    def _cross_validate(self, data: TrainingData) -> Iterable[Fold]:
        if not self._exclusive:
            raise ValueError(
                "OneVsOneClassifier needs one class per row; got a multilabel target "
                f"of {len(self.labels_)} labels. Use OneVsAllClassifier, "
                "SigmoidClassifier, RobustHingeClassifier or LabelPowersetClassifier."
            )
        return super()._cross_validate(data)

    def _fit_model(self, data: TrainingData) -> None:
        present = np.flatnonzero(~self._absent)
        pairs = present[np.column_stack(np.triu_indices(len(present), 1))]
        problem = partial(_pair_problem, data.Y.indices, pairs)
        n_rows = np.add(*np.bincount(data.Y.indices)[pairs.T])
        counts = self.label_counts_[pairs]
        self._tails = hinge_tails(counts[:, 0] / counts.sum(axis=1))
        self._store(self._fit_submodels(data, problem, n_rows, "pair"))

    def _scores(self, X: Any) -> Scores:
        confidences = self._confidences(X)
        present = np.flatnonzero(~self._absent)
        # A class wins all pairs with later classes, less those that they win.
        votes = _net_gain(self._decisions(X, confidences), len(present))
        votes += np.arange(len(present))[::-1] - (0.5 if self._binary else 0.0)
        confidence = _net_gain(confidences, len(present))
        scores = np.full((len(votes), len(self.labels_)), -CERTAIN)
        scores[:, present] = votes + confidence / (3 * (np.abs(confidence) + 1))
        scores[:, self._always] = CERTAIN

        def coupled(scores: Floats) -> Floats:
            proba, pairs = np.zeros_like(scores), self._probabilities(X, confidences)
            proba[:, present] = couple(pairs, len(present))
            return in_order_of(scores, proba)

        return DenseScores(scores, self._link(coupled))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags


def _pair_problem(classes: NDArray[Any], pairs: Indices, i: int) -> Subproblem:
    first, second = pairs[i].tolist()
    rows = np.flatnonzero((classes == first) | (classes == second))
    return rows, (classes[rows] == second).astype(np.int8)


def _net_gain(per_pair: NDArray[Any], n_classes: int) -> Floats:
    """Add each pair's value to its second class, and take it from its first."""
    gain, stop = np.zeros((len(per_pair), n_classes)), 0
    for first in range(n_classes - 1):
        values = per_pair[:, stop : (stop := stop + n_classes - 1 - first)]
        gain[:, first] -= values.sum(axis=1)
        gain[:, first + 1 :] += values
    return gain
