"""Dense weights, stored only for the columns that training rows had."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.newton.products import add_product
from .._utils.compressed import compressed
from .._utils.types import Floats, Indices
from .._utils.validation import check_memory

# One binary search takes as long as filling so many entries of a table.
SEARCH_COST = 20


class DenseWeights(NamedTuple):
    """A row of `coef` for each model; in Fortran order, products need no copy."""

    coef: Floats
    columns: Indices | None  # ascending; None for all
    n_features: int

    @classmethod
    def zeros(cls, n_models: int, columns: Indices, n_features: int) -> "DenseWeights":
        """Make room for weights on some columns."""
        used = None if len(columns) == n_features else columns
        return cls(np.zeros((n_models, len(columns)), order="F"), used, n_features)

    def spread(self, advice: str) -> "DenseWeights":
        """Return the same weights with a column for every feature."""
        if self.columns is None:
            return self
        shape = len(self.coef), self.n_features
        check_memory(shape, 8, "coef_", advice)
        coef = np.zeros(shape, order="F")
        coef[:, self.columns] = self.coef
        return DenseWeights(coef, None, self.n_features)

    def compact(self) -> "DenseWeights":
        """Return the same weights without the columns that have none."""
        if self.columns is not None:
            return self
        used = np.count_nonzero(self.coef, axis=0) > 0
        if used.all():
            return self
        used[0] = True  # so that there is one
        columns = np.flatnonzero(used)
        return DenseWeights(
            np.asfortranarray(self.coef[:, columns]), columns, self.n_features
        )

    def products(self, X: Any) -> Floats:
        """Return `X @ coef.T`."""
        by_feature = np.ascontiguousarray(self.coef.T, dtype=np.float64)
        if not sparse.issparse(X):
            return (X if self.columns is None else X[:, self.columns]) @ by_feature
        rows = compressed(X)
        if self.columns is not None:  # other features count as 0 times a known one
            at = self._positions(rows.indices)
            values = rows.data * (self.columns[at] == rows.indices)
            rows = rows._replace(data=values, indices=at)
        out = np.zeros((X.shape[0], len(self.coef)))
        add_product(rows, by_feature, out, np.arange(len(out), dtype=np.int32))
        return out

    def _positions(self, features: Any) -> Any:
        """Return where features are among `columns`; some position for the others."""
        assert self.columns is not None
        if self.n_features > SEARCH_COST * len(features):
            found = np.searchsorted(self.columns, features)
            return np.minimum(found, len(self.columns) - 1).astype(np.int32)
        table = np.zeros(self.n_features, np.int32)
        table[self.columns] = np.arange(len(self.columns))
        return table[features]
