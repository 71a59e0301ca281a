"""Reach the scores and labels of any classifier: ours or not, bare or wrapped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._base import BaseClassifier, Floats
from ._links import logistic_link
from ._rows import take_rows
from ._targets import align_target, encode_target


def find_classifier(estimator: Any) -> tuple[Any, list[Any]]:
    """Return the classifier in searches and Pipelines, and the steps before it."""
    steps: list[Any] = []
    while True:
        check_is_fitted(estimator)
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif hasattr(estimator, "cv_results_") and not getattr(
            estimator, "refit", True
        ):
            raise ValueError(
                f"This {type(estimator).__name__} has refit=False, and so no model."
            )
        elif isinstance(estimator, Pipeline):
            steps += [s for _, s in estimator.steps[:-1] if hasattr(s, "transform")]
            estimator = estimator[-1]
        else:
            return estimator, steps


def unwrap(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return that classifier, and X as it reaches it."""
    classifier, steps = find_classifier(estimator)
    for step in steps:
        X = step.transform(X)
    return classifier, X


def align_with(
    classifier: Any, X: Any, y: Any
) -> tuple[sparse.csr_array, NDArray[Any], str]:
    """Return y in a classifier's columns, their names, and the kind of its target."""
    if isinstance(classifier, BaseClassifier):
        labels, kind = classifier.labels_, classifier._target_kind
    else:
        labels, kind = foreign_labels(classifier, X), encode_target(y).kind
    return align_target(y, labels, kind), labels, kind


def foreign_labels(classifier: Any, X: Any) -> NDArray[Any]:
    """Name the columns of the scores of a classifier from outside sklmulti."""
    n_labels = foreign_scores(classifier, take_rows(X, slice(1)), False).shape[1]
    classes = getattr(classifier, "classes_", None)
    if isinstance(classes, np.ndarray) and classes.shape == (n_labels,):
        return classes
    return np.arange(n_labels)


def foreign_scores(classifier: Any, X: Any, as_proba: bool) -> Floats:
    """Return margins or probabilities, with a column per label."""
    scores = _ask_for_scores(classifier, X, as_proba)
    if np.isnan(scores).any():
        raise ValueError(f"{type(classifier).__name__} gave NaN scores.")
    return scores


def _ask_for_scores(classifier: Any, X: Any, as_proba: bool) -> Floats:
    has_proba = hasattr(classifier, "predict_proba")
    if hasattr(classifier, "decision_function") and not (as_proba and has_proba):
        if getattr(classifier, "decision_function_shape", None) == "ovo":
            raise ValueError(
                "decision_function_shape='ovo' scores pairs, not classes: use 'ovr'."
            )
        scores = np.asarray(classifier.decision_function(X), dtype=np.float64)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return logistic_link(scores, exclusive=False) if as_proba else scores
    if not has_proba:
        raise ValueError(
            f"{type(classifier).__name__} cannot rank labels: it has neither "
            "decision_function nor predict_proba."
        )
    proba = classifier.predict_proba(X)
    if isinstance(proba, list):  # per label, a column for each value seen in training
        outputs = zip(proba, classifier.classes_, strict=True)
        proba = np.column_stack([p @ (np.asarray(seen) == 1) for p, seen in outputs])
    return np.asarray(proba.toarray() if sparse.issparse(proba) else proba, np.float64)
