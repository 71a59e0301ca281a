"""The forms of X in which rows are compared with each other."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._linear.feature_scale import MAX_HUGE_COLUMNS
from .._utils.compressed import narrow_indices, with_values
from .._utils.types import Floats, Indices
from .vectors import unit_rows

# Columns with more than this share of non-zeros are a table or an embedding.
DENSE_SHARE = 0.5
# Such rows get a constant coordinate, so that in few dimensions their cosine also tells
# how far they are from the centre.
LIFT = 2.0


class View(NamedTuple):
    """Some columns of X, weighted so that the cosine of two rows is meaningful.

    It depends on the values of X, and not on whether their container is sparse.
    """

    columns: Indices
    factors: Floats
    centre: Floats | None  # None if the view is sparse
    dtype: str

    @classmethod
    def fit(cls, X: Any, weight: Floats, span: tuple[int, int]) -> "View":
        """Learn the view of the columns of X in a span."""
        part = sparse.csr_array(X[:, slice(*span)], dtype=np.float64)
        used = np.unique(part.indices) if part.nnz else np.zeros(1, np.intp)
        part, share = part[:, used], weight / weight.sum()
        columns = span[0] + used.astype(np.intp)
        if share @ np.diff(part.indptr) > DENSE_SHARE * len(used):
            table = part.toarray()
            centre = share @ table
            spread = np.sqrt(share @ (table - centre) ** 2)
            # What a constant column has left is the rounding of its mean.
            spread[spread <= 1e-13 * np.abs(centre)] = np.inf
            return cls(columns, 1 / spread, centre, X.dtype.name)
        size = np.sqrt(share @ with_values(part, part.data**2)) + 1e-100
        ceiling = np.sort(size)[-1 - min(MAX_HUGE_COLUMNS, len(size) // 2)]
        factors = 1 / np.maximum(size, ceiling)
        return cls(columns, factors, None, "float64")

    def unit_rows(self, X: Any) -> Any:
        """Return the rows of X in this view, with a length of 1."""
        part = X[:, self.columns]
        if self.centre is None:
            part = narrow_indices(sparse.csr_array(part, dtype=np.float64))
            return unit_rows(with_values(part, part.data * self.factors[part.indices]))
        part = part.toarray() if sparse.issparse(part) else part
        part = (part - self.centre) * self.factors
        return unit_rows(np.insert(part, 0, LIFT, axis=1)).astype(self.dtype)
