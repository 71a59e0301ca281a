"""Find the objective of a base estimator, where one of our solvers can minimise it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from .._linear.hinge import RobustHingeClassifier
from .._linear.sigmoid import SigmoidClassifier
from .._linear.softmax import SoftmaxClassifier
from .._utils.label_weights import weights_by_count
from .._utils.params import POSITIVE, is_auto, real
from .._utils.types import Floats

OUR_BASES = RobustHingeClassifier, SigmoidClassifier, SoftmaxClassifier

# These end at least as close to the optimum as scikit-learn does with its `tol`.
# L-BFGS and SAG stop at a gradient of `tol` per row, and Newton's method far below it.
GRADIENT_SHARE, NEWTON_GRADIENT_SHARE, MAX_LOGISTIC_GAP = 0.2, 3e-5, 1e-3
# For LinearSVC, the duality gap is this factor times `tol` to this power.
L2_GAP, L1_GAP = (1.0, 2), (1.0, 1)
# No smaller gap can be told from rounding.
MIN_GAP = 1e-13
MIN_STEPS = 200

# The parameters that are honoured, or that change nothing but the way to the optimum.
_COMMON = {"C", "class_weight", "dual", "fit_intercept", "max_iter", "penalty", "tol"}
_LOGISTIC = _COMMON | {"alpha", "l1_ratio", "n_jobs", "solver", "warm_start"}
_SVC = _COMMON | {"intercept_scaling", "loss"}


@dataclass(frozen=True)
class Objective:
    """sum_i c_i loss(margin_i) + l1 |w|_1 + l2 |w|^2 / 2, for each binary problem.

    c_i is a row's weight times that of its class. A `bias` other than 0 is the value
    of a further column, whose penalised weight stands in for the intercept.
    """

    loss: str  # "log", "squared_hinge" or "hinge"
    l1: Any  # a number, or one per problem
    l2: Any
    class_weight: Floats  # of shape (n_problems, 2)
    fit_intercept: bool
    tol: float
    max_iter: int
    gradient_tol: float = np.inf
    bias: float = 0.0

    @property
    def is_smooth(self) -> bool:
        """Whether Newton's method applies."""
        return self.loss != "hinge" and not np.any(self.l1)


def objective_of(
    base: Any, counts: Floats, weighted: bool, auto: Any = None, unit: float = 1.0
) -> Objective | None:
    """Return what `base` minimises, or None unless all its settings can be honoured.

    `counts` has the weight of both classes of each problem, and `unit` is that of one
    row. If the problems share their rows, `auto()` gives their `AutoPenalties`.
    """
    if type(base) in OUR_BASES:
        return _of_ours(base, counts, auto, unit) if is_untuned(base) else None
    if type(base) not in (LogisticRegression, LinearSVC):
        return None
    class_weight = _class_weights(base.class_weight, counts, weighted)
    known = _SVC if type(base) is LinearSVC else _LOGISTIC
    if class_weight is None or not _sets_only(base, known | {"random_state"}):
        return None
    return (_of_svc if type(base) is LinearSVC else _of_logistic)(base, class_weight)


def is_untuned(base: Any) -> bool:
    """Whether this is a linear estimator of ours that decides by the margin's sign."""
    return (
        type(base) in OUR_BASES
        and all(rule.accepts(getattr(base, name)) for name, rule in base._rules.items())
        and (base.threshold is None or (is_auto(base.threshold) and not base.calibrate))
        and (is_auto(base.calibrate) or not base.calibrate)
        and not base.verbose
    )


def _sets_only(base: Any, known: set[str]) -> bool:
    """Whether all else is as in a new estimator, and nothing cuts the fit short."""
    new, params = type(base)(), base.get_params()
    added = set(vars(clone(base))) - set(vars(new))  # callbacks, for one
    return (
        all(name in known or v == getattr(new, name) for name, v in params.items())
        and not any("request" not in name for name in added)
        and real(0).accepts(base.tol)
        and real(new.max_iter).accepts(base.max_iter)
    )


def _class_weights(rule: Any, counts: Floats, weighted: bool) -> Floats | None:
    if isinstance(rule, str):
        # scikit-learn's versions differ on whether sample_weight counts here.
        if rule != "balanced" or weighted:
            return None
        return counts.sum(axis=1, keepdims=True) / (2 * counts)
    rule = {} if rule is None else rule
    if not isinstance(rule, Mapping) or not all(map(POSITIVE.accepts, rule.values())):
        return None
    return np.tile([float(rule.get(0, 1)), float(rule.get(1, 1))], (len(counts), 1))


def _of_logistic(base: Any, class_weight: Floats) -> Objective | None:
    C: Any = getattr(base, "C", "deprecated")
    by_c = not isinstance(C, str)
    if (
        not POSITIVE.accepts(C if by_c else getattr(base, "alpha", None))
        or getattr(base, "penalty", "l2") not in ("l2", "deprecated")
        or base.l1_ratio
        or base.solver == "liblinear"  # which penalises the intercept
    ):
        return None
    newton = str(base.solver).startswith("newton")
    return Objective(
        "log",
        0.0,
        1 / C if by_c else base.alpha,
        class_weight,
        bool(base.fit_intercept),
        float(np.clip(base.tol, MIN_GAP, MAX_LOGISTIC_GAP)),
        int(max(base.max_iter, MIN_STEPS)),
        base.tol * (NEWTON_GRADIENT_SHARE if newton else GRADIENT_SHARE),
    )


def _of_svc(base: Any, class_weight: Floats) -> Objective | None:
    if not (POSITIVE.accepts(base.C) and POSITIVE.accepts(base.intercept_scaling)):
        return None
    if base.loss != "squared_hinge":  # liblinear's dual method is the faster one
        return None
    l1 = base.penalty == "l1"
    factor, power = L1_GAP if l1 else L2_GAP
    return Objective(
        base.loss,
        l1 / base.C,
        (not l1) / base.C,
        class_weight,
        False,
        float(np.clip(factor * base.tol**power, MIN_GAP, 1e-2)),
        int(base.max_iter),
        bias=float(base.intercept_scaling) if base.fit_intercept else 0.0,
    )


def _of_ours(base: Any, counts: Floats, auto: Any, unit: float) -> Objective | None:
    pos_weight: Any = getattr(base, "pos_weight", None)
    alpha, l2 = base.alpha, getattr(base, "l2", 0.0)
    follows_data = is_auto(alpha) or is_auto(l2)
    if np.ndim(alpha) or np.ndim(pos_weight) or (follows_data and auto is None):
        return None

    class_weight = np.ones_like(counts)
    if isinstance(pos_weight, str):
        total = counts.sum(axis=1, keepdims=True) / unit
        for side in [1] if pos_weight == "balanced" else [0, 1]:
            class_weight[:, side] = weights_by_count(
                pos_weight, counts[:, side] / unit, total[:, 0]
            )
    elif pos_weight is not None:
        class_weight[:, 1] = pos_weight

    rules: Any = auto() if follows_data else None
    positives, loss = counts[:, 1], getattr(base, "loss", "log")
    if is_auto(alpha):
        alpha = base._auto_alpha(rules, positives)
    if loss == "log":
        alpha, l2 = 0.0, alpha
    elif is_auto(l2):
        l2 = rules.hinge_l2(positives)
    if not (np.any(alpha) or np.any(l2)):
        return None
    return Objective(
        loss,
        alpha,
        l2,
        class_weight,
        bool(base.fit_intercept),
        float(base.tol),
        int(base.max_iter),
    )
