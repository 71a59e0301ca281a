"""Sum stated probabilities and true labels in equally wide bins."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from .._scoring.scores import Scores, SparseScores
from .._utils.indicators import one_per_row
from .._utils.params import integer
from .._utils.rows import entry_rows
from .._utils.types import Floats


def inner_edges(n_bins: int) -> Floats:
    """Return the edges between the bins. A probability on one is in the lower bin."""
    integer(1).check("n_bins", n_bins)
    return np.linspace(0, 1, n_bins + 1)[1:-1]


def check_probabilities(y_prob: ArrayLike, n_labels: int) -> Floats:
    """Return a column of probabilities for each label."""
    proba = check_array(y_prob, dtype=np.float64, ensure_2d=False, input_name="y_prob")
    if proba.min() < 0 or proba.max() > 1:
        raise ValueError(
            f"y_prob must hold probabilities; got values from {proba.min():g} to "
            f"{proba.max():g}. Pass the output of predict_proba."
        )
    if proba.ndim == 1 and n_labels == 2:
        return np.column_stack([1 - proba, proba])
    if proba.shape[1:] != (n_labels,):
        raise ValueError(
            f"y_prob must have a column for each of the {n_labels} labels; got shape "
            f"{proba.shape}. Name its columns in labels, such as the model's labels_."
        )
    return proba


def sum_bins(
    edges: Floats,
    exclusive: bool,
    scores: Scores,
    Y: sparse.csr_array,
    weight: Floats,
    unknown: sparse.csr_array | None,
) -> Floats:
    """Return each bin's entries, weight, weighted probability and weight that is right.

    Rows without weight are left out.
    """
    proba, n_rows = scores.as_proba(), len(weight)
    if exclusive:
        best = np.ones(n_rows, np.intp) if Y.shape[1] == 2 else scores.top_k(1)[0][:, 0]
        chosen = one_per_row(best, Y.shape[1])
        sums, Y = _sum_entries(edges, proba, chosen, weight), Y.multiply(chosen)
    else:
        sums = _sum_all(edges, proba, weight)
    if unknown is not None:
        sums -= _sum_entries(edges, proba, unknown, weight)
    return np.vstack([sums, _sum_entries(edges, proba, Y, weight)[1]])


def _sum(edges: Floats, values: Floats, entries: Any, weights: Floats) -> Floats:
    bins, terms = np.searchsorted(edges, values), (entries, weights, weights * values)
    return np.array([np.bincount(bins, t, len(edges) + 1) for t in terms], np.float64)


def _sum_entries(
    edges: Floats, proba: Scores, Y: sparse.csr_array, weight: Floats
) -> Floats:
    weights = weight[entry_rows(Y)]
    return _sum(edges, proba.at(Y) if Y.nnz else np.empty(0), weights > 0, weights)


def _sum_all(edges: Floats, proba: Scores, weight: Floats) -> Floats:
    if not isinstance(proba, SparseScores):
        values = proba.to_dense()
        weights = np.repeat(weight, values.shape[1])
        return _sum(edges, values.ravel(), weights > 0, weights)
    listed, rest = proba.listed.tocsr(), proba.rest
    weights = weight[entry_rows(listed)]
    # A label has one probability on all the rows that do not list it.
    n_listing = np.bincount(listed.indices, weights > 0, len(rest))
    others = weight.sum() - np.bincount(listed.indices, weights, len(rest))
    unlisted = _sum(edges, rest, np.count_nonzero(weight) - n_listing, others)
    return _sum(edges, listed.data, weights > 0, weights) + unlisted
