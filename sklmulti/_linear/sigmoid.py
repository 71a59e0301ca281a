"""One logistic model per label, with tuned thresholds."""

from typing import Any

from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._scoring.links import expit, scaled_expit
from .._scoring.scores import DenseScores, Scores
from .._utils.compressed import drop_empty_columns
from .._utils.label_weights import POS_WEIGHT
from .._utils.params import AUTO, POSITIVE, sequence_of
from .._utils.public import exported_from
from .._utils.types import Floats
from .base import warn_unless_converged
from .dense import DenseLinearClassifier
from .labelwise import fit_newton
from .objectives import Objectives
from .penalties import AutoPenalties


@exported_from("sklmulti")
@with_shared_text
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
    alpha : "auto", float or array-like of shape (n_labels,), default="auto"
        The strength of the L2 penalty: ``1 / C`` of ``LogisticRegression``. "auto"
        follows the scale and size of X; see :ref:`penalties`.
    $pos_weight
    $unknown
    $decision
    $fit_intercept
    tol : float, default=1e-4
        A label stops when the :term:`duality gap`, which bounds the distance to the
        optimum, is estimated at no more than this share of the objective.
    max_iter : int, default=200
        The maximum number of Newton steps.
    $threads

    Attributes
    ----------
    coef_ : ndarray of shape (n_labels, n_features)
        The weights. A binary 1-D target has one row, that of the second class.
    $intercept_
    alpha_ : ndarray of shape (n_labels,)
        The penalty in use.
    n_iter_ : ndarray of shape (n_labels,)
        The Newton steps that each label took; 0 for a label that never varies.
    $attributes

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

    _rules = DenseLinearClassifier._rules | {
        "alpha": AUTO | POSITIVE | sequence_of(POSITIVE),
        "pos_weight": POS_WEIGHT,
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        pos_weight: Any = "propensity",
        unknown: str = "error",
        threshold: Any = "auto",
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.pos_weight = pos_weight
        self.unknown = unknown
        self.threshold = threshold
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_model(self, data: TrainingData) -> None:
        X, columns = drop_empty_columns(data.X)
        self._start_model(columns, data.X.shape[1])
        goal = Objectives(data, bool(self.fit_intercept), self.pos_weight)
        self.alpha_ = goal.penalty(
            "alpha", self.alpha, lambda: self._auto_alpha(goal.auto, goal.positives)
        )
        _, intercept, self.n_iter_, converged = fit_newton(
            X, goal, self.alpha_, self._settings(), self._weights.coef, self._workers
        )
        self.intercept_ += intercept
        warn_unless_converged(self, converged)

    def _auto_alpha(self, auto: AutoPenalties, positives: Floats) -> Any:
        return auto.logistic(weighted=self.pos_weight is not None)

    def _scores(self, X: Any) -> Scores:
        link = self._link(scaled_expit if self._exclusive else expit)
        return DenseScores(self._add_intercept(self._weights.products(X)), link)
