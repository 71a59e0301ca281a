"""One logistic model per label, with tuned thresholds."""

from typing import Any

import numpy as np
from scipy import special

from .._core.data import TrainingData
from .._parallel.blocks import map_blocks
from .._scoring.links import normalised_expit
from .._scoring.scores import DenseScores, Scores
from .._solvers.newton.sigmoid import MOST_LANES, make_problem, solve
from .._utils.compressed import drop_empty_columns
from .._utils.label_weights import POS_WEIGHT, positive_weights
from .._utils.public import exported_from
from .._utils.rows import row_batches
from .base import warn_unless_converged
from .dense import DenseLinearClassifier


@exported_from("sklmulti")
class SigmoidClassifier(DenseLinearClassifier):
    """One logistic regression per label, with thresholds tuned on validation folds.

    With ``y_i = ±1``, each label minimises the binary cross-entropy::

        sum_i c_i log(1 + exp(-y_i (w.x_i + b))) + (alpha / 2) |w|^2

    where ``c_i`` is the row's `sample_weight`, times `pos_weight` on a positive row.
    For a 1-D target, each class stands against the rest, and the probabilities are
    scaled to sum to 1.

    Read more in the :ref:`user guide <sigmoid_and_softmax>`.

    Parameters
    ----------
    alpha : float, default=0.3
        Strength of the L2 penalty: ``1 / C`` of ``LogisticRegression``.
    pos_weight : None, float, array-like or str, default="propensity"
        Weight of the positive rows, for all labels or for each. "balanced" is negatives
        over positives; for a label of propensity p, "propensity" is 1/p and "unbiased"
        is 2/p - 1. A weight of k multiplies the odds in `predict_proba` by up to about
        k, for a 1-D target too. None gives plain logistic regression.
    threshold : None, float, array-like of shape (n_labels,) or str, default="auto"
        The probability above which a label is predicted, or a goal to tune it for on
        out-of-fold scores: "f1_micro", "f1_macro", "f1_samples", or "auto" (micro-
        and macro-F1 together). None is 0.5, a margin of 0. For a 1-D target, None
        and "auto" mean the arg max.
    cv : int, splitter or list of splits, default=3
        The folds for that tuning. An int means stratified folds, the same every run.
    min_labels : int, default=0
        A row with fewer labels over their thresholds is filled up with its best ones.
    fit_intercept : bool, default=True
        Whether to fit ``b``, which is never penalised.
    tol : float, default=1e-4
        A label stops when the duality gap, which bounds the distance to the
        optimum, is estimated at no more than this share of the objective.
    max_iter : int, default=200
        The most Newton steps that a label may take.
    n_jobs : int, default=None
        Threads, over labels in `fit` and over rows in prediction. -1 means all cores.
        The model does not depend on it.
    verbose : int, default=0
        Show a progress bar over labels.

    Attributes
    ----------
    coef_ : ndarray of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    intercept_ : ndarray of shape (n_labels,)
        A label on no training row has -1e30, and one on every row 1e30.
    n_iter_ : ndarray of shape (n_labels,)
        The Newton steps that each label took; 0 for a label that never varies.
    thresholds_ : ndarray of shape (n_labels,) or None
        The probabilities that `predict` cuts at; None where it takes the arg max.
    labels_ : ndarray of shape (n_labels,)
        The class, tag or column name of each column of the scores.
    classes_ : ndarray of shape (n_classes,) or (n_labels, 2)
        The classes of a 1-D target; for a multilabel one, ``[0, 1]`` per label.
    label_counts_ : ndarray of shape (n_labels,)
        The total weight of each label's positive training rows.
    inverse_propensity_ : ndarray of shape (n_labels,)
        1/p of each label, from those counts.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if X had column names.

    See Also
    --------
    SoftmaxClassifier : Makes classes or labels compete.
    RobustHingeClassifier : Has sparse weights, and so suits more labels.

    Examples
    --------
    >>> from sklmulti import SigmoidClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]] * 5
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5
    >>> SigmoidClassifier().fit(X, tags).predict([[3, 3], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    _rules = DenseLinearClassifier._rules | {"pos_weight": POS_WEIGHT}

    def __init__(
        self,
        alpha: float = 0.3,
        *,
        pos_weight: Any = "propensity",
        threshold: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.pos_weight = pos_weight
        self.threshold = threshold
        self.cv = cv
        self.min_labels = min_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_model(self, data: TrainingData) -> None:
        labels = self._start_model(data.X.shape[1])
        X, columns = drop_empty_columns(data.X)
        Y, weight = self._fitted_columns(data.Y), data.weight
        pos_weight = positive_weights(self.pos_weight, Y, weight)
        problem = make_problem(X, Y, weight, pos_weight, self._settings())

        # Labels of like frequency take like numbers of steps, so few wait in a block.
        labels = labels[np.argsort(-np.diff(problem.Y.indptr)[labels], kind="stable")]
        size = MOST_LANES * int(np.clip(len(labels) // (16 * MOST_LANES), 1, 8))
        blocks = [labels[part] for part in row_batches(len(labels), size)]
        solutions = map_blocks(
            solve, problem, blocks, n_jobs=self.n_jobs, verbose=self.verbose
        )
        converged = np.ones(Y.shape[1], dtype=bool)
        for solution, block in zip(solutions, blocks, strict=True):
            self.coef_.T[np.ix_(columns, block)] = solution.coef.T
            self.intercept_[block] = solution.intercept
            self.n_iter_[block], converged[block] = solution.n_iter, solution.converged
        warn_unless_converged(self, converged)

    def _scores(self, X: Any) -> Scores:
        link = self._link(normalised_expit if self._exclusive else special.expit)
        return DenseScores(self._add_intercept(X @ self.coef_.T), link)
