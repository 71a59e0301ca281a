"""Softmax cross-entropy, and its extension to rows with any number of labels."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special
from tqdm.auto import tqdm

from .._core.data import TrainingData
from .._parallel.threads import single_threaded_blas
from .._scoring.scores import DenseScores, Scores
from .._solvers.newton.softmax import WORK_ARRAYS, solve
from .._utils.compressed import drop_empty_columns
from .._utils.public import exported_from
from .._utils.validation import check_memory
from .base import warn_unless_converged
from .dense import USE_SPARSE_MODEL, DenseLinearClassifier


@exported_from("sklmulti")
class SoftmaxClassifier(DenseLinearClassifier):
    """A linear model whose classes or labels compete.

    With scores ``s_ij = w_j.x_i + b_j`` and ``c_i`` the row's `sample_weight`, a 1-D
    target minimises the cross-entropy, as ``LogisticRegression`` does::

        sum_i c_i [log sum_j exp(s_ij) - s_i,y_i] + (alpha / 2) |W|^2

    and a multilabel one its extension to sets of labels (Su et al., "ZLPR"), which
    asks the true labels to score above 0 and the others below::

        sum_i c_i [log(1 + sum_{j not in Y_i} exp(s_ij))
                   + log(1 + sum_{j in Y_i} exp(-s_ij))] + (alpha / 2) |W|^2

    A label's probability is then the sigmoid of its score. Two classes share one score.

    Read more in the :ref:`user guide <sigmoid_and_softmax>`.

    Parameters
    ----------
    alpha : float, default=0.1
        Strength of the L2 penalty: ``1 / C`` of ``LogisticRegression``.
    threshold : None, float, array-like of shape (n_labels,) or str, default=None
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
        The fit stops when the duality gap, which bounds the distance to the
        optimum, is estimated at no more than this share of the objective.
    max_iter : int, default=200
        The most Newton steps.
    n_jobs : int, default=None
        Threads over rows in prediction, that of the tuning folds too. -1 means all
        cores. The solver runs on one thread.
    verbose : int, default=0
        Show a progress bar over Newton steps, each of which moves all labels.

    Attributes
    ----------
    coef_ : ndarray of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    intercept_ : ndarray of shape (n_labels,)
        A label on no training row has -1e30, and one on every row 1e30.
    n_iter_ : ndarray of shape (n_labels,)
        The Newton steps taken; 0 for a label that never varies.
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
    SigmoidClassifier : Fits each label alone, in parallel and in less memory.

    Examples
    --------
    >>> from sklmulti import SoftmaxClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> model = SoftmaxClassifier().fit(X, ["rye", "oat", "corn", "rice"])
    >>> model.predict([[4, 0]]).tolist()
    ['rye']
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> model.fit(X, tags).predict([[3, 3], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        threshold: Any = None,
        cv: Any = 3,
        min_labels: int = 0,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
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
        if len(labels) == 0:
            return
        X, columns = drop_empty_columns(data.X)
        work = (WORK_ARRAYS, len(labels), len(columns))
        check_memory(work, 8, "The softmax solver", USE_SPARSE_MODEL)

        # Two classes make a binary problem, even if y names others that have no row.
        pair = self._exclusive and len(labels) == 2
        with tqdm(unit="step", disable=not self.verbose) as bar, single_threaded_blas():
            coef, intercept, n_iter, reached = solve(
                X,
                self._fitted_columns(data.Y)[:, labels[1:] if pair else labels],
                data.weight,
                self._settings(),
                exclusive=self._exclusive and len(labels) > 2,
                on_step=bar.update,
            )
        if pair:
            halves = np.array([-0.5, 0.5])
            coef, intercept = halves[:, None] * coef, halves * intercept
        self.coef_.T[np.ix_(columns, labels)] = coef.T
        self.intercept_[labels], self.n_iter_[labels] = intercept, n_iter
        converged = np.ones(len(self.intercept_), dtype=bool)
        converged[labels] = reached
        warn_unless_converged(self, converged)

    def _scores(self, X: Any) -> Scores:
        compete = self._exclusive and not self._binary
        link = self._link(
            partial(special.softmax, axis=1) if compete else special.expit
        )
        return DenseScores(self._add_intercept(X @ self.coef_.T), link)
