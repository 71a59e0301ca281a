"""One way to reach the labels and scores of any classifier, bare or wrapped."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, singledispatch
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._utils.rows import count_rows, row_batches, rows_per_batch, take_rows
from .._utils.targets import Target, aligned_target, encode_target
from .._utils.types import Floats, Mask
from .scores import DenseScores

Result = TypeVar("Result")

# Where scikit-learn's wrappers keep the model whose margins they pass on.
_DELEGATES = ("final_estimator_", "best_estimator_", "estimator_")


class Adapter(ABC):
    """A fitted classifier, and the rows that it is asked about."""

    # Only the estimators of sklmulti know these.
    absent: Mask | None = None  # the labels that the model cannot predict
    inverse_propensity: Floats | None = None
    unseen_inverse_propensity: float | None = None  # of a label on no training row
    lineage: sparse.csr_array | None = None  # of each label, if they have a hierarchy

    def __init__(self, classifier: Any, X: Any) -> None:
        self.classifier, self.X = classifier, X

    @property
    @abstractmethod
    def labels(self) -> NDArray[Any]:
        """The name of each column of the scores."""

    @property
    def thresholds(self) -> Floats | None:
        """The probabilities that `predict` cuts at, if they are known."""
        return None

    @abstractmethod
    def map_scores(
        self, function: Callable[..., Result], *by_row: Any, proba: bool = False
    ) -> Iterator[Result]:
        """Yield `function(scores, *parts of by_row)` for each batch of rows.

        Say whether the function needs the scores' probabilities.
        """

    @abstractmethod
    def predict(self, like: Target) -> Target:
        """Return the predictions; in the columns of `like` if they have none."""

    @abstractmethod
    def read_target(self, y: Any, unknown: str = "error") -> Target:
        """Return y in the columns of the scores, followed by any other labels."""


def parts_of(by_row: tuple[Any, ...], rows: slice) -> list[Any]:
    """Select a batch's rows from each array; None stays None."""
    return [None if part is None else part[rows] for part in by_row]


def adapt(estimator: Any, X: Any) -> Adapter:
    """Adapt the classifier inside `estimator`, with X as it reaches that."""
    classifier, steps = find_classifier(estimator)
    for step in steps:
        X = step.transform(X)
    return make_adapter(classifier, X)


@singledispatch
def make_adapter(classifier: Any, X: Any) -> Adapter:
    """Adapt a bare classifier. Our own estimators register an adapter of theirs."""
    return ForeignAdapter(classifier, X.tocsr() if sparse.issparse(X) else X)


def find_classifier(estimator: Any) -> tuple[Any, list[Any]]:
    """Return the classifier in searches and Pipelines, and the steps before it."""
    steps: list[Any] = []
    while True:
        # The check takes longer than a prediction. A Pipeline's last step will get it.
        if not (isinstance(estimator, Pipeline) or hasattr(estimator, "label_counts_")):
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
            estimator = estimator.steps[-1][1]
        else:
            return estimator, steps


class ForeignAdapter(Adapter):
    """A classifier from outside sklmulti, through scikit-learn's interface."""

    @cached_property
    def labels(self) -> NDArray[Any]:
        n_labels = self._ask(take_rows(self.X, slice(1)), proba=False).shape[1]
        classes = getattr(self.classifier, "classes_", None)
        if isinstance(classes, np.ndarray) and classes.shape == (n_labels,):
            return classes
        return np.arange(n_labels)

    def map_scores(
        self, function: Callable[..., Result], *by_row: Any, proba: bool = False
    ) -> Iterator[Result]:
        for rows in self._batches(len(self.labels)):
            values = self._ask(take_rows(self.X, rows), proba)
            if np.isnan(values).any():
                raise ValueError(f"{type(self.classifier).__name__} gave NaN scores.")
            yield function(DenseScores(values), *parts_of(by_row, rows))

    def predict(self, like: Target) -> Target:
        if like.kind not in ("classes", "tags"):  # the output may be dense
            parts = []
            for rows in self._batches(len(like.labels)):
                output = self.classifier.predict(take_rows(self.X, rows))
                parts.append(aligned_target(output, like.labels, like.kind).indicator)
            return like._replace(indicator=sparse.vstack(parts, format="csr"))
        output = self.classifier.predict(self.X)
        if like.kind == "tags" and getattr(output, "ndim", 1) == 2:
            return encode_target(output)._replace(kind="tags")  # they name its columns
        predicted = aligned_target(output, like.labels, like.kind)
        return like._replace(indicator=predicted.indicator)

    def read_target(self, y: Any, unknown: str = "error") -> Target:
        return aligned_target(y, self.labels, encode_target(y, unknown).kind, unknown)

    def _batches(self, n_labels: int) -> list[slice]:
        size = rows_per_batch(n_labels, costly_calls=True)
        return row_batches(count_rows(self.X), size)

    def _ask(self, X: Any, proba: bool) -> Floats:
        """Return probabilities, or margins if it has any; a column per label."""
        classifier = self.classifier
        has_proba = hasattr(classifier, "predict_proba")
        if hasattr(classifier, "decision_function") and not (proba and has_proba):
            if scores_pairs(classifier):
                raise ValueError(
                    f"{type(classifier).__name__} scores pairs of classes, not classes,"
                    " because of decision_function_shape='ovo'. Use 'ovr'."
                )
            scores = np.asarray(classifier.decision_function(X), dtype=np.float64)
            if scores.ndim == 1:
                scores = np.column_stack([-scores, scores])
            return special.expit(scores) if proba else scores
        if not has_proba:
            raise ValueError(
                f"{type(classifier).__name__} cannot rank labels: it has neither "
                "decision_function nor predict_proba."
            )
        given = classifier.predict_proba(X)
        if isinstance(given, list):  # per label, a column for each value seen
            outputs = zip(given, classifier.classes_, strict=True)
            given = np.column_stack([p @ (np.asarray(c) == 1) for p, c in outputs])
        dense = given.toarray() if sparse.issparse(given) else given
        return np.asarray(dense, np.float64)


def scores_pairs(model: Any) -> bool:
    """Whether an SVM, perhaps inside wrappers, has a margin per pair of classes.

    The shape cannot tell, since three classes have as many pairs as classes.
    """
    is_binary = len(getattr(model, "classes_", ())) == 2
    while model is not None:
        if getattr(model, "decision_function_shape", None) == "ovo":
            return not is_binary
        inner = (getattr(model, name) for name in _DELEGATES if hasattr(model, name))
        model = model[-1] if isinstance(model, Pipeline) else next(inner, None)
    return False
