"""The logistic regression that `estimator=None` stands for."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight

from .warning_log import Log


def default_estimator(*, alpha: float = 0.1, by_c: bool = False) -> LogisticRegression:
    """Return a new one. The user guide gives the evidence for its settings.

    scikit-learn 1.10 replaces `C` with `alpha`, and refuses a model that sets both.
    """
    model = LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=1000)
    if hasattr(model, "alpha") and not by_c:
        return model.set_params(alpha=alpha)
    return model.set_params(C=1 / alpha)


def uses_newton_cg(estimator: Any) -> bool:
    """Whether this is the default estimator, or one with the same solver."""
    return type(estimator) is LogisticRegression and estimator.solver == "newton-cg"


def judge_line_searches(
    log: Log, model: Any, X: Any, y: NDArray[np.integer], weight: Any
) -> Log:
    """Replace Newton-CG's warnings about its line search with a verdict on the fit.

    Its `tol` bounds the raw gradient, which rounding keeps large on a large column,
    so the search ends by failing even at the optimum. Here each entry of the gradient
    is measured against the most that it could be.
    """
    others = [entry for entry in log if "line search" not in entry[0].lower()]
    if len(others) == len(log):
        return log
    X = check_array(X, accept_sparse="csr")
    weight = compute_sample_weight(model.class_weight, y) * (
        1.0 if weight is None else weight
    )
    residual = model.predict_proba(X) - np.equal.outer(y, model.classes_)
    residual = weight[:, None] * residual[:, -len(model.coef_) :]
    by_c = isinstance(getattr(model, "C", None), Real)
    gradient = X.T @ residual + model.coef_.T * (1 / model.C if by_c else model.alpha)
    if (np.abs(gradient).max(axis=1) <= 1e-3 * (abs(X).T @ weight)).all():
        return others
    message = "Newton-CG's line search failed short of the optimum. Scale the features."
    return [*others, (message, ConvergenceWarning)]
