"""Read the output of any classifier in batches, and keep it sparse."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._any_classifier import foreign_scores
from .._base import BaseClassifier
from .._multilabel import MultilabelClassifier
from .._rows import count_rows, row_batches, take_rows
from .._targets import Target, align_target
from ..model_selection._histogram import PROBA_FLOOR


def listed_probabilities(
    classifier: Any, X: Any, n_labels: int
) -> Iterator[sparse.csr_array]:
    """Yield the probabilities above `PROBA_FLOOR`, for one batch of rows at a time."""
    if isinstance(classifier, MultilabelClassifier):
        floor = np.full(n_labels, PROBA_FLOOR)
        above = partial(type(classifier)._proba_above, cut=floor)
        yield from classifier._map_rows(above, classifier._check_rows(X))
        return
    for batch in _batches(X, n_labels):
        proba = foreign_scores(classifier, batch, as_proba=True)
        yield sparse.csr_array(proba * (proba > PROBA_FLOOR))


def predictions(classifier: Any, X: Any, train: Target) -> sparse.csr_array:
    """Return what `predict` does, in the columns of the training target."""
    if isinstance(classifier, BaseClassifier):
        if _has_labels(train, classifier.labels_):
            return classifier._indicate(classifier._check_rows(X))
    else:
        parts = [
            align_target(classifier.predict(batch), train.labels, train.kind)
            for batch in _batches(X, len(train.labels))
        ]
        if all(part.shape[1] == len(train.labels) for part in parts):
            return sparse.csr_array(sparse.vstack(parts, format="csr"))
    raise ValueError(
        f"The labels of {type(classifier).__name__} are not the {len(train.labels)} of "
        "y_train. Pass the target that it was fitted on."
    )


def _has_labels(target: Target, labels: NDArray[Any]) -> bool:
    if target.kind in ("classes", "tags") or set(target.labels) == set(labels):
        return np.array_equal(target.labels, labels)
    return len(target.labels) == len(labels)  # other names say nothing of the order


def _batches(X: Any, n_labels: int) -> Iterator[Any]:
    X = X.tocsr() if sparse.issparse(X) else X
    for rows in row_batches(count_rows(X), max(1, 2**22 // n_labels)):
        yield take_rows(X, rows)
