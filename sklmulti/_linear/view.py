"""One description of every linear model, for code that reads its weights."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._scoring.adapter import find_classifier
from .._utils.types import Floats, Indices
from .._utils.validation import canonical_csr
from .dense import DenseLinearClassifier
from .hinge_base import BaseRobustHinge


class LinearView(NamedTuple):
    """A classifier whose margins are `X[:, columns] @ coef.T + intercept`.

    `coef` has a row per label; of two classes, only the second has one. The arrays
    are the classifier's own, so they must only be read.
    """

    classifier: Any
    steps: list[Any]  # the transformers before it
    coef: Any  # an array, or a canonical CSR array
    intercept: Floats
    columns: Indices | None  # ascending; None for all
    tails: tuple[float, float] | None  # of `hinge_link`, if that is the link


def linear_view(estimator: Any, caller: str) -> LinearView:
    """Find the linear model at the end of Pipelines and searches, for `caller`."""
    model, steps = find_classifier(estimator)
    if isinstance(model, DenseLinearClassifier):
        coef, columns, _ = model._weights
        return LinearView(
            model, steps, np.asarray(coef), np.asarray(model.intercept_), columns, None
        )
    found: Any
    if isinstance(model, BaseRobustHinge):
        found = model.coef_, model.intercept_, model._tails
    else:  # one-vs-all, which is in a layer above
        found = model._linear_model() if hasattr(model, "_linear_model") else None
    if found is None:
        name = type(model).__name__
        if getattr(model, "estimator", None) is not None:
            name += f" over {type(model.estimator).__name__}"
        raise ValueError(
            f"{caller} needs a linear model of sklmulti, alone or at the end of a "
            "Pipeline or a search: RobustHingeClassifier, RobustHingeClassifierCV, "
            "SigmoidClassifier, SoftmaxClassifier, or OneVsAllClassifier over a linear "
            f"base such as LogisticRegression or LinearSVC; got {name}."
        )
    coef, intercept, tails = found
    coef = canonical_csr(sparse.csr_array(coef, dtype=np.float64), "coef_")
    return LinearView(model, steps, coef, np.asarray(intercept), None, tails)
