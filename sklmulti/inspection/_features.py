"""The largest weights of each label, and the largest terms of each prediction."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from .._linear.view import LinearView, linear_view
from .._scoring.adapter import adapt
from .._scoring.scores import SparseScores
from .._utils.compressed import with_values
from .._utils.params import NONE, integer
from .._utils.rows import entry_rows, row_batches, rows_per_batch
from .._utils.types import Indices
from ._names import feature_names

Terms = list[tuple[str, float]]
N_TERMS = NONE | integer(1)


def top_features(estimator: Any, k: int | None = 10) -> dict[Any, Terms]:
    """Return the features with the largest weights, for each class or label.

    Read more in the :ref:`User Guide <shipping>`.

    Parameters
    ----------
    estimator : fitted linear classifier, or a Pipeline or search that ends in one
        :class:`~sklmulti.RobustHingeClassifier`, its CV form,
        :class:`~sklmulti.SigmoidClassifier`, :class:`~sklmulti.SoftmaxClassifier`, or
        :class:`~sklmulti.OneVsAllClassifier` over a linear base. Features are named by
        the Pipeline's steps or a data frame's columns, or else "x0", "x1" and so on.
    k : int or None, default=10
        The maximum number of features per label. None means all.

    Returns
    -------
    features : dict of label to list of (str, float)
        The names and weights of each label's features, largest first, so negative
        weights come last. Weights of zero are left out. Of two classes, the first has
        the negated weights of the second.

    See Also
    --------
    explain : The features behind single predictions.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklmulti import SigmoidClassifier
    >>> from sklmulti.inspection import top_features
    >>> texts = ["rye loaf", "rye starter", "wild starter", "sharp knife"] * 5
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5
    >>> tagger = make_pipeline(CountVectorizer(), SigmoidClassifier()).fit(texts, tags)
    >>> top_features(tagger, k=1)
    {'bread': [('rye', ...)], 'yeast': [('starter', ...)]}
    """
    N_TERMS.check("k", k)
    view = linear_view(estimator, "top_features")
    labels = view.classifier.labels_
    size = rows_per_batch(_longest_row(view.coef))
    batches = (
        _weights(view, np.arange(part.start, part.stop))
        for part in row_batches(len(labels), size)
    )
    return dict(zip(labels.tolist(), _largest(view, batches, k), strict=True))


def explain(estimator: Any, X: Any, k: int | None = 5) -> list[dict[Any, Terms]]:
    """Return the features that contribute most to each predicted class or label.

    A feature contributes its weight times its value, as that reaches the classifier.
    All of a row's contributions to a label, plus the label's intercept, add up to its
    margin in `decision_function`. The first of two classes has the negated weights,
    intercept and margin of the second.

    Read more in the :ref:`User Guide <shipping>`.

    Parameters
    ----------
    estimator : fitted linear classifier, or a Pipeline or search that ends in one
        As for :func:`top_features`.
    X : array-like or sparse matrix
        Rows, as `estimator.predict` takes them.
    k : int or None, default=5
        The maximum number of features per prediction. None means all.

    Returns
    -------
    explanations : list of dict of label to list of (str, float)
        For each row, the labels that `predict` gives it. Each has the names and
        contributions of its features, largest first, so negative contributions come
        last. Those of zero are left out.

    See Also
    --------
    top_features : The largest weights of each label, whatever the row.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklmulti import SigmoidClassifier
    >>> from sklmulti.inspection import explain
    >>> texts = ["rye loaf", "rye starter", "wild starter", "sharp knife"] * 5
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5
    >>> tagger = make_pipeline(CountVectorizer(), SigmoidClassifier()).fit(texts, tags)
    >>> explain(tagger, ["a loaf of rye", "a sharp knife"])
    [{'bread': [('rye', ...), ('loaf', ...)]}, {}]
    """
    N_TERMS.check("k", k)
    view = linear_view(estimator, "explain")
    adapter: Any = adapt(estimator, X)
    Y = adapter.predict().indicator[:, : len(adapter.labels)]  # no outlier label
    terms = _largest(view, _contributions(view, adapter.X, Y), k)
    pairs = zip(adapter.labels[Y.indices].tolist(), terms, strict=True)
    return [dict(islice(pairs, size)) for size in np.diff(Y.indptr).tolist()]


def _longest_row(A: Any) -> int:
    return int(np.diff(A.indptr).max(initial=0)) if sparse.issparse(A) else A.shape[1]


def _rows_and_signs(view: LinearView, labels: Indices) -> tuple[Indices, Any]:
    """Return each label's row of `coef`, and -1 for the first of two classes."""
    if view.labels.binary:
        return np.zeros_like(labels), 2.0 * labels - 1
    return labels, np.ones(len(labels))


def _weights(view: LinearView, labels: Indices) -> sparse.csr_array:
    rows, signs = _rows_and_signs(view, labels)
    weights = sparse.csr_array(view.coef[rows])
    return with_values(weights, weights.data * signs[entry_rows(weights)])


def _contributions(
    view: LinearView, X: Any, Y: sparse.csr_array
) -> Iterator[sparse.csr_array]:
    """Yield weights times values in batches, with a row for each entry of Y."""
    X = X if view.columns is None else X[:, view.columns]
    rows, is_sparse = entry_rows(Y), sparse.issparse(view.coef)
    width = _longest_row(X) + (_longest_row(view.coef) if is_sparse else 0)
    for part in row_batches(Y.nnz, rows_per_batch(width)):
        values, labels = sparse.csr_array(X[rows[part]]), Y.indices[part]
        if is_sparse:
            yield _weights(view, labels).multiply(values)
        else:  # only the weights of each row's own features are read
            at, signs = _rows_and_signs(view, labels[entry_rows(values)])
            weights = signs * view.coef[at, values.indices]
            yield with_values(values, weights * values.data)


def _largest(
    view: LinearView, batches: Iterable[sparse.csr_array], k: int | None
) -> list[Terms]:
    """Return the names and values of the `k` largest non-zero entries of each row."""
    n_columns = view.coef.shape[1]
    unlisted, order = np.full(n_columns, -np.inf), np.arange(n_columns)
    columns, values, sizes = [order[:0]], [], []
    for batch in batches:
        batch.eliminate_zeros()
        width = max(min(k or n_columns, _longest_row(batch)), 1)
        top, best = SparseScores(batch, unlisted, rest_order=order).top_k(width)
        listed = best > -np.inf
        columns.append(top[listed])
        values += best[listed].tolist()
        sizes += listed.sum(axis=1).tolist()
    features = np.concatenate(columns)
    if view.columns is not None:
        features = view.columns[features]
    terms = zip(feature_names(view, features), values, strict=True)
    return [list(islice(terms, size)) for size in sizes]
