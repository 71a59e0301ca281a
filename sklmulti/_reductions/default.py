"""The logistic regression that `estimator=None` stands for."""

from typing import Any

from sklearn.linear_model import LogisticRegression

# What it has once a nested parameter is set, and until that is the penalty.
FIXED_ALPHA = 0.1


def default_estimator(penalty: str | None = None) -> LogisticRegression:
    """Return a new one, whose penalty is set through the parameter of that name.

    scikit-learn 1.10 replaces `C` with `alpha`, and refuses a model that sets both.
    """
    model = LogisticRegression(max_iter=1000)
    if penalty != "C" and hasattr(model, "alpha"):
        return model.set_params(alpha=FIXED_ALPHA)
    return model.set_params(C=1 / FIXED_ALPHA)


def with_nested(base: Any, names: set[str]) -> Any:
    """Return the base estimator on which parameters of these names are to be set."""
    penalty = "C" if "C" in names else "alpha" if "alpha" in names else None
    if base is None:
        return default_estimator(penalty)
    if penalty and type(base) is LogisticRegression and hasattr(base, "alpha"):
        # The penalty may so far have been set through the other name.
        other = "alpha" if penalty == "C" else "C"
        base.set_params(**{other: getattr(LogisticRegression(), other)})
    return base
