"""One binary model per pair of classes."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.predictor import WithMargins
from .._core.warning_log import Log
from .._kernels.pairs import net_gain
from .._parallel.threads import single_threaded_blas
from .._scoring.links import CERTAIN, hinge_link
from .._scoring.scores import DenseScores, Scores
from .._solvers.coupling import couple
from .._utils.types import Floats, Indices
from .binary import BinaryReduction, in_order_of
from .submodels import Subproblem, Subproblems


@with_shared_text
class OneVsOneClassifier(WithMargins, BinaryReduction):
    """One clone of a classifier per pair of classes, fitted on those two alone.

    Each sub-model votes for one of its classes. `decision_function` is a class's votes,
    plus its summed confidence squeezed into (-1/3, 1/3); of two classes, less 1/2.
    With ``r_ij`` the probability that a sub-model gives class i against class j, the
    probabilities ``p`` sum to 1 and minimise (Wu, Lin and Weng, JMLR 2004)::

        sum over i < j of (r_ji p_i - r_ij p_j)**2

    If they and the votes rank the classes differently, they are put in the order of the
    votes. So `predict` is the arg max of `decision_function` and `predict_proba`.

    Read more in the :ref:`User Guide <reductions>`.

    Parameters
    ----------
    $binary_estimator
    threshold : None, float, array-like, dict, str or goal, default=None
        The probability that a class needs, if there is an `outlier_label`; or else that
        which the second of two classes needs. See :ref:`thresholds`.
    $outlier_label
    calibrate : bool or "auto", default="auto"
        Whether to fit a temperature on out-of-fold scores, so that the confidence
        matches the accuracy. "auto" does so over the default base estimator. See
        :ref:`calibration`.
    cv : int, splitter or list of splits, default=3
        The folds for that. An int is a number of stratified folds.
    $binary_workers

    Attributes
    ----------
    estimators_ : sequence
        The sub-models of the pairs (0, 1), (0, 2), ..., (1, 2), ..., each fitted with
        its first class as 0 and its second as 1. A class whose rows all weigh 0 is in
        no pair. Those from our own solvers are made on demand.
    $penalty_factor_
    $solver_
    n_classes_ : int
        The number of classes.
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

    # These are not parameters here, as each row has one class.
    min_labels, max_labels = 0, None

    def __init__(
        self,
        estimator: Any = None,
        *,
        threshold: Any = None,
        outlier_label: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.outlier_label = outlier_label
        self.calibrate = calibrate
        self.cv = cv
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        self._refuse_multilabel()  # before the folds would
        return super()._fit(data, folds, context)

    def _refuse_multilabel(self) -> None:
        if not self._labels.exclusive:
            raise ValueError(
                "OneVsOneClassifier needs one class per row; got a multilabel target "
                f"of {len(self.labels_)} labels. Use OneVsAllClassifier, "
                "SigmoidClassifier, RobustHingeClassifier or LabelPowersetClassifier."
            )

    def _start_pairs(self) -> Indices:
        """Return the pairs of classes that have rows, and set the link for them."""
        pairs = _pairs_of(np.flatnonzero(~self._labels.absent))
        counts = self.label_counts_[pairs]
        self._link = hinge_link(counts[:, 0] / counts.sum(axis=1))
        return pairs

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        pairs, data = self._start_pairs(), self._start_fit(data, context)
        counts, rows = (data.weight @ data.Y)[pairs], np.arange(len(pairs))
        subproblems = partial(_subproblems, data, pairs)
        return self._fit_binary(data, counts, rows, subproblems, context, pairs)

    def _start_batch(self, data: TrainingData) -> Subproblems:
        self._refuse_multilabel()
        self._start_pairs()
        pairs = _pairs_of(np.arange(len(self.labels_)))
        if len(getattr(self, "estimators_", pairs)) != len(pairs):
            raise ValueError(
                "partial_fit cannot go on from a fit in which a class had no weight."
            )
        self._slots = np.flatnonzero(~self._labels.absent[pairs].any(axis=1))
        return _subproblems(data, pairs)

    def _scores(self, X: Any) -> Scores:
        confidences = self._confidences(X)
        present = np.flatnonzero(~self._labels.absent)
        # A class wins all pairs with later classes, less those that they win.
        decisions = np.ascontiguousarray(self._decisions(X, confidences))
        votes = net_gain(decisions.view(np.uint8), len(present))
        votes += np.arange(len(present))[::-1] - (0.5 if self._labels.binary else 0.0)
        confidence = net_gain(np.ascontiguousarray(confidences), len(present))
        scores = np.full((len(votes), len(self.labels_)), -CERTAIN)
        scores[:, present] = votes + confidence / (3 * (np.abs(confidence) + 1))
        scores[:, self._labels.always] = CERTAIN

        def coupled(scores: Floats) -> Floats:
            proba, pairs = np.zeros_like(scores), self._probabilities(X, confidences)
            with single_threaded_blas():
                proba[:, present] = couple(pairs, len(present))
            return in_order_of(scores, proba)

        return DenseScores(
            scores, self._labels.link(coupled, self._validation.calibration)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags


def _pairs_of(classes: Indices) -> Indices:
    return classes[np.column_stack(np.triu_indices(len(classes), 1))]


def _subproblems(data: TrainingData, pairs: Indices) -> Subproblems:
    classes, names = data.Y.indices, data.target.labels.tolist()
    n_rows = np.bincount(classes, minlength=len(names))[pairs].sum(axis=1)
    return Subproblems(partial(_pair_problem, classes, pairs, names), n_rows, "pair")


def _pair_problem(
    classes: NDArray[Any], pairs: Indices, names: list[Any], i: int
) -> Subproblem:
    first, second = pairs[i].tolist()
    rows = np.flatnonzero((classes == first) | (classes == second))
    name = f"the pair of classes {names[first]!r} and {names[second]!r}"
    return Subproblem(rows, (classes[rows] == second).astype(np.int8), name)
