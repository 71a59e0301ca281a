"""Products with some rows of X and a last column of ones, for the intercepts.

Parameters have a row per feature and a column per label, and scores a row per row of X.
"""

from typing import Any, Literal

import numpy as np
from scipy import sparse

from ..._kernels.newton.products import add_product
from ..._utils.compressed import compressed
from ..._utils.types import Floats
from ..mixed import MixedRows


class SparseProducts:
    """The products with sparse rows."""

    def __init__(self, X: sparse.csr_array) -> None:
        self.every_row = np.arange(X.shape[0], dtype=np.int32)
        X = sparse.hstack([X, sparse.csr_array(np.ones((X.shape[0], 1)))], "csr")
        self.X = compressed(X)
        self.features, columns = np.unique(self.X.indices, return_inverse=True)
        narrow = sparse.csr_array((X.data, columns, X.indptr))
        self.transposed = compressed(narrow.tocsc())

    def scores(self, parameters: Floats) -> Floats:
        """Return `X @ parameters`."""
        scores = np.zeros((len(self.every_row), parameters.shape[1]))
        add_product(self.X, np.ascontiguousarray(parameters), scores, self.every_row)
        return scores

    def add_transposed(
        self, values: Any, weight: Floats | None, out: Floats, *, squared: bool = False
    ) -> None:
        """Add `X.T @ (weight * values)` to `out`; for `squared`, square X first."""
        data, rows, _ = self.transposed
        data = np.square(data) if squared else data
        data = data if weight is None else data * weight[rows]
        values = np.ascontiguousarray(values, np.float64)
        add_product(self.transposed._replace(data=data), values, out, self.features)


class MixedProducts:
    """The same for dense columns, in their precision, and then any sparse ones."""

    def __init__(self, rows: MixedRows) -> None:
        self.dense, self.width = rows.dense, rows.dense.shape[1]
        self.rest = SparseProducts(rows.sparse) if rows.sparse.nnz else None

    def scores(self, parameters: Floats, order: Literal["C", "F"] = "C") -> Floats:
        dtype, rest = self.dense.dtype, parameters[self.width :]
        head = parameters[: self.width].astype(dtype, copy=False)
        scores = self.dense @ head if order == "C" else (head.T @ self.dense.T).T
        scores += self.rest.scores(rest) if self.rest else rest[-1].astype(dtype)
        return scores

    def add_transposed(
        self, values: Any, weight: Floats | None, out: Floats, *, squared: bool = False
    ) -> None:
        if self.rest:
            self.rest.add_transposed(values, weight, out[self.width :], squared=squared)
        if weight is not None:
            values = values * weight[:, None].astype(values.dtype)
        dense = np.square(self.dense) if squared else self.dense
        out[: self.width] += dense.T @ values
        if not self.rest:
            out[-1] += values.sum(axis=0)
