"""The weights of many linear models, dense or sparse, and their products with rows."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.listing import all_scores, list_scores
from .._kernels.newton.products import add_product
from .._utils.compressed import Compressed, LightCsr, compressed, drop_empty_columns
from .._utils.rows import BATCH_VALUES
from .._utils.types import Floats, Indices
from .._utils.validation import canonical_csr, check_memory

USE_SPARSE_MODEL = (
    "Use RobustHingeClassifier or LabelTreeClassifier, whose weights are sparse."
)
# One binary search takes as long as filling so many entries of a table.
SEARCH_COST = 20
# From this share of non-zero weights on, BLAS is faster although it multiplies zeros.
MIN_BLAS_DENSITY = 0.03
# A sparse row has a feature of most of so few labels, so all of them are scored.
FEW_LABELS = 128
# Sparse weights take more room than dense ones if they fill this share of the columns.
DENSE_FILL = 0.5


class DenseWeights(NamedTuple):
    """A row of `coef` for each model, on the columns that the training rows used."""

    coef: Floats  # in Fortran order, products need no copy
    columns: Indices | None  # ascending; None for all
    n_features: int

    @classmethod
    def on(cls, coef: Floats, columns: Indices, n_features: int) -> "DenseWeights":
        """Place weights on some columns, which may be all."""
        return cls(coef, None if len(columns) == n_features else columns, n_features)

    @classmethod
    def of(cls, coef: sparse.csr_array) -> "DenseWeights":
        """Make sparse weights dense, on the columns that they use."""
        used, columns = drop_empty_columns(coef)
        return cls.on(used.toarray("F"), columns, coef.shape[1])

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of models and of features."""
        return *np.shape(self.coef)[:-1], self.n_features

    def spread(self) -> "DenseWeights":
        """Return the same weights with a column for every feature."""
        if self.columns is None:
            return self
        check_memory(self.shape, 8, "coef_", USE_SPARSE_MODEL)
        coef = np.zeros(self.shape, order="F")
        coef[:, self.columns] = self.coef
        return DenseWeights(coef, None, self.n_features)

    def to_state(self) -> tuple[Any, ...]:
        """Return the fields, without the columns that have no weight."""
        used = np.count_nonzero(self.coef, axis=0) > 0
        if self.columns is not None or used.all():
            return tuple(self)
        used[0] = True  # so that there is one
        columns = np.flatnonzero(used)
        return np.asfortranarray(self.coef[:, columns]), columns, self.n_features

    def rows(self, models: slice = slice(None)) -> sparse.csr_array:
        """Return the weights of some models on all features."""
        rows = sparse.csr_array(self.coef[models])
        indices = rows.indices if self.columns is None else self.columns[rows.indices]
        arrays = rows.data, indices, rows.indptr
        return sparse.csr_array(arrays, shape=(rows.shape[0], self.n_features))

    def margins(self, X: Any, intercept: Floats) -> Floats:
        """Return `X @ coef.T + intercept`."""
        by_feature = np.ascontiguousarray(self.coef.T, dtype=np.float64)
        if sparse.issparse(X):
            rows = compressed(X)
            if self.columns is not None:  # other features count as 0 times a known one
                at = _positions(rows.indices, self.columns, self.n_features)
                values = rows.data * (self.columns[at] == rows.indices)
                rows = rows._replace(data=values, indices=at)
            out = np.zeros((X.shape[0], len(self.coef)))
            add_product(rows, by_feature, out, np.arange(len(out), dtype=np.int32))
        else:
            out = (X if self.columns is None else X[:, self.columns]) @ by_feature
        out += intercept
        return out


def _positions(features: Any, columns: Indices, n_features: int) -> Any:
    """Return where features are among `columns`; some position for the others."""
    if n_features > SEARCH_COST * len(features):
        found = np.searchsorted(columns, features)
        return np.minimum(found, len(columns) - 1).astype(np.int32)
    table = np.zeros(n_features, np.int32)
    table[columns] = np.arange(len(columns))
    return table[features]


class SparseWeights:
    """A row of `coef` for each model. A sparse row reads only its features' weights.

    For that they are also kept by feature, so `coef` must never change.
    """

    columns = None

    def __init__(self, coef: Any) -> None:
        self.coef = canonical_csr(sparse.csr_array(coef, dtype=np.float64), "coef_")
        self.shape = self.coef.shape
        for name in Compressed._fields:
            setattr(self.coef, name, read_only(getattr(self.coef, name)))

    def to_state(self) -> sparse.csr_array:
        """Return what makes these weights again."""
        return self.coef

    def rows(self, models: slice = slice(None)) -> sparse.csr_array:
        """Return the weights of some models."""
        return self.coef[models]

    def margins(self, X: Any, intercept: Floats) -> Floats:
        """Return `X @ coef.T + intercept` as a dense array."""
        n_models, n_features = self.shape
        size, few = n_models * n_features, n_models <= FEW_LABELS
        full = self.coef.nnz > MIN_BLAS_DENSITY * size
        if (few and size <= BATCH_VALUES) or (full and not sparse.issparse(X)):
            return self._dense.margins(X, intercept)
        if sparse.issparse(X):
            return all_scores(compressed(X), self._by_feature, intercept)
        return np.ascontiguousarray(X @ self.coef.T) + intercept

    def listed_margins(self, X: sparse.csr_array, intercept: Floats) -> LightCsr:
        """Return the margins of the models that have a weight on a row's features."""
        return sparse_product(X, self._by_feature, intercept)

    @cached_property
    def _by_feature(self) -> Compressed:
        return compressed(self.coef.tocsc())

    @cached_property
    def _dense(self) -> DenseWeights:
        return DenseWeights(self.coef.toarray(order="F"), None, self.shape[1])


def sparse_product(rows: Any, table: Compressed, offset: Floats) -> LightCsr:
    """Return `rows @ table`, plus each column's `offset` where that stores a value."""
    data, indices, indptr = list_scores(compressed(rows), table, offset)
    return LightCsr(data, indices, indptr, (rows.shape[0], len(offset)))


def read_only(array: Any) -> Any:
    """Return a view of an array through which it cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view


def in_smaller_form(coef: Any) -> DenseWeights | SparseWeights:
    """Return dense weights as they are, and CSR ones in their smaller form."""
    if isinstance(coef, DenseWeights):
        return coef
    used, _ = drop_empty_columns(coef := sparse.csr_array(coef, dtype=np.float64))
    is_sparse = used.nnz < DENSE_FILL * used.shape[0] * used.shape[1]
    return SparseWeights(coef) if is_sparse else DenseWeights.of(coef)
