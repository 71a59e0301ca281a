"""One description of every linear model, for code that reads its weights."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from .._scoring.adapter import find_classifier
from .._scoring.links import CERTAIN
from .._utils.types import Floats, Indices
from .._utils.validation import canonical_csr
from .dense import DenseLinearClassifier
from .hinge_base import BaseRobustHinge

# The link of sub-models that have probabilities of their own kind.
OTHER_LINK = "other"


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
    tails: Any  # those of `hinge_link`; None for the sigmoid or softmax; or OTHER_LINK


def linear_view(estimator: Any, caller: str) -> LinearView:
    """Find the linear model at the end of Pipelines and searches, for `caller`."""
    model, steps = find_classifier(estimator)
    if isinstance(model, DenseLinearClassifier):
        coef, columns, _ = model._weights
        return LinearView(
            model, steps, np.asarray(coef), np.asarray(model.intercept_), columns, None
        )
    found: Any = None
    if isinstance(model, BaseRobustHinge):
        found = model.coef_, model.intercept_, model._tails
    elif hasattr(model, "_linear_model"):  # one-vs-all, which is in a layer above
        found = model._linear_model() or _of_submodels(model)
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


def _of_submodels(model: Any) -> tuple[Any, Floats, Any] | None:
    """Stack linear sub-models that one-vs-all asks one by one, such as `SVC`."""
    first, shape = int(model._binary), (1, model.n_features_in_)
    intercept = np.where(model._always, CERTAIN, -CERTAIN)[first:]
    rows, tails = [sparse.csr_array(shape)] * len(intercept), model._tails
    for slot in model._modelled - first:
        sub = model.estimators_[slot]
        if (coef := _weights_of(sub)) is None or coef.shape != shape:
            return None
        rows[slot] = coef
        intercept[slot] = np.ravel(sub.intercept_)[0]
        if hasattr(sub, "predict_proba"):
            tails = None if isinstance(sub, LogisticRegression) else OTHER_LINK
    return sparse.vstack(rows, format="csr"), intercept, tails


def _weights_of(binary: Any) -> sparse.csr_array | None:
    if isinstance(binary, DenseLinearClassifier):  # its coef_ would spread them out
        (row,), columns, n_features = binary._weights
        columns = np.arange(n_features) if columns is None else columns
        return sparse.csr_array((row, columns, [0, len(row)]), (1, n_features))
    if hasattr(binary, "coef_") and hasattr(binary, "decision_function"):
        return sparse.csr_array(binary.coef_.reshape(1, -1))
    return None
