"""The graph from features to margins, and the room that its weights take."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._linear.view import LinearView
from .._linear.weights import MIN_BLAS_DENSITY
from .._utils.types import Floats
from ._graph import Graph, Value

# An ONNX model is one protocol buffer.
MAX_BYTES = 2**31 - 1


def check_size(n_bytes: int) -> None:
    """Refuse a model that the format cannot hold."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"This model takes {n_bytes / 2**30:,.2f} GiB ({n_bytes:,} bytes) in ONNX, "
            "and the format holds less than 2 GiB. Use fewer features, or "
            "RobustHingeClassifier, whose weights are sparse, with a larger alpha."
        )


def weight_bytes(coef: Any) -> tuple[int, float]:
    """Return the bytes that weights take as a dense matrix, and as a sparse one."""
    n_labels, n_features = coef.shape
    listed = 12 * coef.nnz + 16 * n_features if sparse.issparse(coef) else np.inf
    return 8 * n_labels * n_features, listed


def add_margins(g: Graph, view: LinearView, X: Value, sparse_rows: bool) -> Value:
    """Return a column per label, also for two classes. X is dense in any case."""
    coef, intercept = view.coef, view.intercept.astype(np.float64)
    if view.columns is not None:
        X = g.Gather(X, view.columns.astype(np.int64), axis=1)
    if _stays_sparse(coef, sparse_rows):
        of_row = partial(_sparse_margins, g, coef.tocsc(), intercept)
        margins = g.map_rows(of_row, X, np.float64, len(intercept))
    else:
        weights = coef.T.toarray("C") if sparse.issparse(coef) else coef.T
        weights = weights.astype(np.float64, copy=False)
        if sparse_rows:
            of_row = partial(_gathered_products, g, weights)
            products = g.map_rows(of_row, X, np.float64, len(intercept))
        else:
            products = g.MatMul(X, weights)
        margins = g.Add(products, intercept)
    return g.Mul(margins, [-1.0, 1.0]) if view.labels.binary else margins


def _stays_sparse(coef: Any, sparse_rows: bool) -> bool:
    full, listed = weight_bytes(coef)
    if full <= listed:
        return False
    # For dense rows a matrix product is so much faster that it is worth the room.
    for_speed = not sparse_rows and coef.nnz > MIN_BLAS_DENSITY * np.prod(coef.shape)
    return not (for_speed and full < MAX_BYTES / 2)


def _features_in_use(g: Graph, row: Value) -> Value:
    return g.nonzero(g.cast(row, np.bool_))


def _gathered_products(g: Graph, weights: Floats, row: Value) -> Value:
    """Read only the weights of the row's features."""
    # An extra term of zero keeps the product of an empty row from being empty.
    used = _features_in_use(g, row)
    values = g.Concat(g.Gather(row, used), [0.0], axis=0)
    return g.MatMul(values, g.Gather(weights, g.Concat(used, [0], axis=0)))


def _sparse_margins(
    g: Graph, coef: sparse.csc_array, intercept: Floats, row: Value
) -> Value:
    """Add the weights of the row's features, which lie in runs, to the intercepts."""
    indptr = coef.indptr.astype(np.int64)
    used = _features_in_use(g, row)
    sizes = g.Gather(np.diff(indptr), used)
    # With the runs laid end to end, find the run of each place, and then its weight.
    ends = g.CumSum(g.Concat([0], sizes, axis=0), 0)
    total = g.Gather(ends, -1)
    zeros = g.Expand(0, g.Add(total, [1]))
    marks = g.ScatterElements(zeros, ends, g.Expand(1, g.Shape(ends)), reduction="add")
    runs = g.Slice(g.Sub(g.CumSum(marks, 0), 1), [0], [-1])
    shifts = g.Sub(g.Gather(indptr, used), g.Slice(ends, [0], [-1]))
    places = g.Add(g.Range(0, total, 1), g.GatherElements(shifts, runs))

    values = g.GatherElements(g.Gather(row, used), runs)
    terms = g.Mul(g.GatherElements(coef.data, places), values)
    labels = g.GatherElements(coef.indices.astype(np.int32), places)
    return g.ScatterElements(intercept, labels, terms, reduction="add")
