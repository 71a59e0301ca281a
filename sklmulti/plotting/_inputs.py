"""Check the models and the test rows that a display is given."""

from collections.abc import Mapping
from typing import Any

from sklearn.utils import check_consistent_length

from .._scoring.adapter import Adapter, adapt
from .._utils.targets import Target


def named_models(estimator: Any) -> Mapping[str, Any]:
    """Return a dict of models as it is, and name a single one by its class."""
    if not isinstance(estimator, Mapping):
        return {type(estimator).__name__: estimator}
    if not estimator:
        raise ValueError("estimator must hold at least one model; got {}.")
    return estimator


def adapt_with_target(estimator: Any, X: Any, y: Any) -> tuple[Adapter, Target]:
    """Return the adapter, and y in its columns and any further ones."""
    adapter = adapt(estimator, X)
    labels, target = adapter.labels, adapter.read_target(y, "ignore")
    Y = target.indicator
    check_consistent_length(adapter.X, Y)
    if Y.nnz and Y.indices.min() >= len(labels):
        raise ValueError(
            f"No label of y is one of the estimator's, such as {labels[0]}. Pass y "
            "in the form that it was fitted on."
        )
    return adapter, target
