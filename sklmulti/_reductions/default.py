"""The logistic regression that `estimator=None` stands for, whose penalty is "auto".

scikit-learn 1.10 replaces its `C` with `alpha`, and refuses a model that sets both.
"""

from typing import Any

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from .._utils.params import is_auto

PENALTY = "alpha" if hasattr(LogisticRegression(), "alpha") else "C"


def default_estimator() -> LogisticRegression:
    """Return a new one. It cannot be fitted before `with_penalty`."""
    return LogisticRegression(max_iter=1000, **{PENALTY: "auto"})


def is_default(base: Any) -> bool:
    """Whether this is the default estimator, perhaps with other nested parameters."""
    return type(base) is LogisticRegression and is_auto(getattr(base, PENALTY))


def with_penalty(base: Any, alpha: float) -> LogisticRegression:
    """Return a clone of the default estimator with this strength of its L2 penalty."""
    value = alpha if PENALTY == "alpha" else 1 / alpha
    return clone(base).set_params(**{PENALTY: value})


def with_nested(base: Any, names: set[str]) -> Any:
    """Return the base estimator on which parameters of these names are to be set."""
    base = default_estimator() if base is None else base
    has_two_names = type(base) is LogisticRegression and PENALTY == "alpha"
    if has_two_names and names & {"C", "alpha"}:
        # The penalty may so far have been set through the other name.
        other = "alpha" if "C" in names else "C"
        base.set_params(**{other: getattr(LogisticRegression(), other)})
    return base
