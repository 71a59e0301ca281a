"""Find the objective of a base estimator, where one of our solvers can minimise it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from .._core.data import TrainingData
from .._linear.hinge import RobustHingeClassifier
from .._linear.problem import BASE, COORDINATE, NEWTON, PROXIMAL, Problem
from .._linear.sigmoid import SigmoidClassifier
from .._linear.softmax import SoftmaxClassifier
from .._utils.label_weights import weight_unit, weights_by_count
from .._utils.params import NONE, POSITIVE, is_auto, real
from .._utils.types import Floats

# These end at least as close to the optimum as scikit-learn does with its `tol`.
# L-BFGS and SAG stop at a gradient of `tol` per row, and Newton's method far below it.
GRADIENT_SHARE, NEWTON_GRADIENT_SHARE, MAX_LOGISTIC_GAP = 0.2, 3e-5, 1e-3
# No smaller gap can be told from rounding.
MIN_GAP = 1e-13
MIN_STEPS = 200

# The parameters that are honoured, or that change nothing but the way to the optimum.
_COMMON = {"C", "class_weight", "dual", "fit_intercept", "max_iter", "penalty", "tol"}
_LOGISTIC = _COMMON | {"alpha", "l1_ratio", "n_jobs", "solver", "warm_start"}
_SVC = _COMMON | {"intercept_scaling", "loss"}


def problem_of(base: Any, data: TrainingData, counts: Floats) -> Problem | None:
    """Return what `base` minimises, or None unless all its settings can be honoured.

    `counts` has the weight of the negative and of the positive rows of each model.
    """
    if is_untuned(base):
        return _of_ours(base, data, counts)
    if type(base) not in (LogisticRegression, LinearSVC):
        return None
    weighted = data.sample_weight is not None
    class_weight = _class_weights(base.class_weight, counts, weighted)
    known = _SVC if type(base) is LinearSVC else _LOGISTIC
    if class_weight is None or not _sets_only(base, known | {"random_state"}):
        return None
    problem = Problem(
        data, class_weight, bool(base.fit_intercept), base.tol, base.max_iter
    )
    return (_of_svc if type(base) is LinearSVC else _of_logistic)(base, problem)


def is_untuned(base: Any) -> bool:
    """Whether this is a linear estimator of ours that decides by the margin's sign."""
    return (
        type(base) in (RobustHingeClassifier, SigmoidClassifier, SoftmaxClassifier)
        # A base with a bad parameter is fitted, so that it raises its own error.
        and all(rule.accepts(getattr(base, n)) for n, rule in base._rules.items())  # noqa: SLF001
        and (base.threshold is None or (is_auto(base.threshold) and not base.calibrate))
        and (is_auto(base.calibrate) or not base.calibrate)
        and base.outlier_label is None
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


def _of_logistic(base: Any, problem: Problem) -> Problem | None:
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
    return replace(
        problem,
        l2=1 / C if by_c else base.alpha,
        tol=float(np.clip(base.tol, MIN_GAP, MAX_LOGISTIC_GAP)),
        max_iter=int(max(base.max_iter, MIN_STEPS)),
        gradient_tol=base.tol * (NEWTON_GRADIENT_SHARE if newton else GRADIENT_SHARE),
    )


def _of_svc(base: Any, problem: Problem) -> Problem | None:
    if not (POSITIVE.accepts(base.C) and POSITIVE.accepts(base.intercept_scaling)):
        return None
    if base.loss != "squared_hinge":  # liblinear's dual method is the faster one
        return None
    l1 = base.penalty == "l1"
    return replace(
        problem,
        loss=base.loss,
        l1=l1 / base.C,
        l2=(not l1) / base.C,
        fit_intercept=False,
        bias=float(base.intercept_scaling) if base.fit_intercept else 0.0,
        tol=float(np.clip(base.tol if l1 else base.tol**2, MIN_GAP, 1e-2)),
        max_iter=int(base.max_iter),
        solvers=(COORDINATE, BASE, NEWTON, PROXIMAL),
    )


def _of_ours(base: Any, data: TrainingData, counts: Floats) -> Problem | None:
    """An automatic penalty follows each sub-model's own data, so only numbers count."""
    loss, pos_weight = getattr(base, "loss", "log"), getattr(base, "pos_weight", None)
    l1, l2 = (0.0, base.alpha) if loss == "log" else (base.alpha, base.l2)
    if not (real(0).accepts(l1) and (NONE | real(0)).accepts(l2) and (l1 or l2)):
        return None
    class_weight = np.ones_like(counts)
    if isinstance(pos_weight, str):
        counts = counts / weight_unit(data.weight)
        total = counts.sum(axis=1)
        for side in [1] if pos_weight == "balanced" else [0, 1]:
            class_weight[:, side] = weights_by_count(pos_weight, counts[:, side], total)
    elif POSITIVE.accepts(pos_weight):
        class_weight[:, 1] = pos_weight
    elif pos_weight is not None:
        return None
    settings = bool(base.fit_intercept), float(base.tol), int(base.max_iter)
    return Problem(data, class_weight, *settings, loss, l1, l2 or 0.0)
