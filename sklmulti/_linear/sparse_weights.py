"""Sparse weights, arranged so that a sparse row reads only those of its features."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.listing import all_scores, list_scores
from .._scoring.scores import best_first
from .._utils.compressed import compressed
from .._utils.rows import BATCH_VALUES
from .._utils.types import Floats
from .._utils.validation import canonical_csr
from .dense_weights import DenseWeights

MIN_BLAS_DENSITY = 0.03
# A row touches most of so few labels, so it does not pay to list them.
FEW_LABELS = 128


class SparseWeights:
    """`coef` and `intercept`, by label and by feature."""

    def __init__(self, coef: Any, intercept: Floats) -> None:
        self.by_label = canonical_csr(sparse.csr_array(coef, dtype=np.float64), "coef_")
        self.intercept = np.array(intercept, dtype=np.float64)
        self._by_feature = compressed(self.by_label.tocsc())

    def margins(self, X: Any) -> Floats:
        """Return `X @ coef.T + intercept` as a dense array."""
        n_labels, n_features = self.by_label.shape
        if n_labels <= FEW_LABELS and n_labels * n_features <= BATCH_VALUES:
            margins = DenseWeights(self._dense.T, None, n_features).products(X)
        elif sparse.issparse(X):
            return all_scores(compressed(X), self._by_feature, self.intercept)
        else:
            margins = self._dense_products(X)
        margins += self.intercept
        return margins

    def scores(self, X: sparse.csr_array) -> sparse.csr_array:
        """Return the scores of the labels that have a weight on a row's features."""
        arrays = list_scores(compressed(X), self._by_feature, self.intercept)
        return sparse.csr_array(arrays, shape=(X.shape[0], len(self.intercept)))

    def _dense_products(self, X: Any) -> Floats:
        """Return `X @ coef.T` for dense rows."""
        coef = self.by_label
        # BLAS is so much faster that it pays to multiply by many zeros.
        if coef.nnz > MIN_BLAS_DENSITY * coef.shape[0] * coef.shape[1]:
            return X @ self._dense
        return np.ascontiguousarray(X @ coef.T)

    @cached_property
    def _dense(self) -> Floats:
        return self.by_label.T.toarray(order="C")


class WeightIndex(SparseWeights):
    """The same, with a copy that shows whether the user has edited the weights."""

    def __init__(self, coef: Any, intercept: Floats) -> None:
        self._copies = [np.array(array) for array in _arrays(coef, intercept)]
        super().__init__(coef, intercept)
        self.intercept_order = best_first(self.intercept)

    def follows(self, coef: Any, intercept: Floats) -> bool:
        """Whether these are still the weights that it was made from."""
        arrays = _arrays(coef, intercept)
        return len(arrays) == len(self._copies) and all(
            map(np.array_equal, arrays, self._copies)
        )


def _arrays(coef: Any, intercept: Floats) -> list[Any]:
    if not sparse.issparse(coef):
        return [coef, intercept]
    coef = coef.tocsr()
    return [coef.data, coef.indices, coef.indptr, intercept]
