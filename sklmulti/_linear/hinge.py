"""The robust L1 hinge classifier."""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.labels import LabelFacts
from .._core.warning_log import Log
from .._scoring.links import CERTAIN
from .._solvers.hinge.design import Weights
from .._utils.label_weights import POS_WEIGHT
from .._utils.params import AUTO, BOOLEAN, NONE, for_labels, one_of, real
from .base import LINEAR_RULES
from .online import OnlineHinge
from .penalties import L1_ALONE, hinge_penalties
from .search import Search, probe_like
from .units import divide_columns, equalised

HINGE_RULES = {
    "l2": NONE | AUTO | real(0),
    "loss": one_of("squared_hinge", "hinge"),
    "pos_weight": POS_WEIGHT,
}


@with_shared_text
class RobustHingeClassifier(OnlineHinge):
    """A sparse linear model per label, from the hinge loss with an L1 penalty.

    This is Babbar and Schölkopf's method, named for the penalty's equivalence to a
    worst-case shift of the features. With ``y_i = ±1``, each label minimises::

        sum_i c_i max(0, 1 - y_i (w.x_i + b))^2 + alpha |w|_1 + (l2 / 2) |w|^2

    where ``c_i`` is the row's `sample_weight`, times `pos_weight` on a positive row.
    It is solved by accelerated proximal gradient (FISTA) on a quadratic model of the
    loss, with a line search on the objective itself, to a certified duality gap.

    Read more in the :ref:`user guide <robust_hinge>`.

    Parameters
    ----------
    alpha : "auto", float, array-like of shape (n_labels,) or dict, default="auto"
        The strength λ of the L1 penalty: ``1 / C`` of ``LinearSVC(penalty="l1")``.
        "auto" follows the units of the columns and each label's positives; see
        :ref:`penalties`. It may be 0 only if `l2` is not.
    l2 : None, "auto" or float, default=None
        The strength of the L2 penalty, which spreads weight over related features.
        None is 0 beside a numeric `alpha`. Beside "auto", held-out rows decide whether
        there is one, and how strong both are. "auto" always has one, with no search.
    $loss
    $pos_weight
    $unknown
    $decision
    $fit_intercept
    tol : float, default=1e-2
        A label stops when its relative :term:`duality gap` is at most this. With
        ``l2=0``, the objective is then usually far closer to the optimum than that.
    max_iter : int, default=100
        The maximum number of working sets of features for each label.
    warm_start : bool, default=False
        Start each label from its weights in the last fit, which must have had the same
        features. Labels are matched by name, so new ones may appear and old ones go.
    $threads

    Attributes
    ----------
    coef_ : CSR array of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    $intercept_
    alpha_, l2_ : ndarray of shape (n_labels,)
        The penalties of each label.
    $penalty_factor_
    $solver_
    dual_gap_ : ndarray of shape (n_labels,)
        A bound on (objective - optimum) / objective.
    n_iter_ : ndarray of shape (n_labels,)
        The working sets that each label took; 0 for a label that never varies.
    $attributes

    See Also
    --------
    RobustHingeClassifierCV : Chooses `alpha` by cross-validation.
    LabelTreeClassifier : The same models on a tree, for very many labels.

    References
    ----------
    R. Babbar and B. Schölkopf, "Adversarial Extreme Multi-label Classification",
    arXiv:1803.01570, 2018.

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> RobustHingeClassifier().fit(X, tags).predict([[3, 3], [0, 4]])
    [('bread', 'yeast'), ('yeast',)]
    """

    _rules = {
        **LINEAR_RULES,
        **HINGE_RULES,
        "alpha": AUTO | for_labels(real(0)),
        "warm_start": BOOLEAN,
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        l2: Any = None,
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        unknown: str = "error",
        threshold: Any = "auto",
        outlier_label: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-2,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.l2 = l2
        self.loss = loss
        self.pos_weight = pos_weight
        self.unknown = unknown
        self.threshold = threshold
        self.outlier_label = outlier_label
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        if self.l2 is not None:
            return self._search_and_fit(None, data, folds, context)
        # The sparser a model, the earlier it stands. Few rows need L2 and little L1.
        strengths = L1_ALONE, 1.0, 1 / 4, 1 / 16
        probe = probe_like(self, RobustHingeClassifier)
        search = Search(probe, strengths, fallback=1 / 4, min_positives=100, margin=0.0)
        return self._search_and_fit(search, data, folds, context)

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        data, labels = equalised(data, context), self._labels
        penalties = hinge_penalties(self, self.alpha, data, labels, context.strength)
        (self.alpha_, self.l2_), problem = penalties, self._problem(data, *penalties)
        start = None
        if self.warm_start and context.last_labels and hasattr(self, "_model"):
            start = self._last_weights(context.last_labels, data.X.shape[1])
            if (factors := context.penalty_factor) is not None:
                start = start._replace(coef=divide_columns(start.coef, 1 / factors))
        return self._solve(problem, context, start)

    def _last_weights(self, last: LabelFacts, n_features: int) -> Weights:
        """Return the last fit's weights in the order of the new target's labels."""
        coef, intercept = self._model.of_each_label(last)
        learnt = np.where(np.abs(intercept) < CERTAIN, intercept, np.nan)
        if coef.shape != (len(last.names), n_features):
            raise ValueError(
                f"warm_start needs the features of the last fit, {coef.shape[1]}, and "
                f"its whole coef_; got {n_features} features. Set warm_start=False."
            )
        row_of = {label: row for row, label in enumerate(last.names.tolist())}
        labels = self.labels_[int(self._labels.binary) :].tolist()
        rows = [row_of.get(label, len(learnt)) for label in labels]
        coef = sparse.vstack([coef, sparse.csr_array((1, n_features))], format="csr")
        return Weights(sparse.csr_array(coef)[rows], np.append(learnt, np.nan)[rows])
