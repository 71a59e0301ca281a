"""Linear sub-models as one matrix of weights, and as estimators on demand."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._linear.dense_weights import DenseWeights
from .._linear.sparse_weights import SparseWeights
from .._utils.compressed import drop_empty_columns
from .._utils.types import Floats, Indices
from .translation import OUR_BASES

# Sparse weights are made dense if they fill this share of the columns in use.
DENSE_FILL = 0.5


class Stack:
    """The weights of many linear models, whose margins are one matrix product."""

    def __init__(self, coef: Any, intercept: Floats) -> None:
        """`coef` is a CSR array, or the fields of `DenseWeights`."""
        self.intercept = intercept
        if sparse.issparse(coef):
            used, columns = drop_empty_columns(coef)
            if used.nnz < DENSE_FILL * used.shape[0] * used.shape[1]:
                self.weights: Any = SparseWeights(coef, intercept)
                return
            dense = DenseWeights.zeros(coef.shape[0], columns, coef.shape[1])
            coef = dense._replace(coef=used.toarray(order="F"))
        self.weights = DenseWeights(*coef)

    @classmethod
    def of_models(cls, models: list[Any]) -> "Stack":
        """Copy the weights of fitted binary estimators."""
        rows = [sparse.csr_array(model.coef_.reshape(1, -1)) for model in models]
        coef = sparse.csr_array(sparse.vstack(rows, format="csr"), dtype=np.float64)
        return cls(coef, np.hstack([model.intercept_ for model in models]))

    def arguments(self) -> tuple[Any, Floats]:
        """Return what makes this stack again, in classes that are not ours."""
        weights = self.weights
        dense = isinstance(weights, DenseWeights)
        return tuple(weights) if dense else weights.by_label, self.intercept

    def margins(self, X: Any) -> Floats:
        """Return a column for each model."""
        if isinstance(self.weights, SparseWeights):
            return self.weights.margins(X)
        margins = self.weights.products(X)
        margins += self.intercept
        return margins

    def rows(self, models: slice = slice(None)) -> sparse.csr_array:
        """Return the weights of some models on all features."""
        if isinstance(self.weights, SparseWeights):
            return self.weights.by_label[models]
        coef, columns, n_features = self.weights
        rows = sparse.csr_array(coef[models])
        indices = rows.indices if columns is None else columns[rows.indices]
        arrays = rows.data, indices, rows.indptr
        return sparse.csr_array(arrays, shape=(rows.shape[0], n_features))


def make_template(base: Any) -> Any:
    """Return a clone of `base` whose parameters are valid, to be given weights.

    One of scikit-learn's is fitted on two rows, which gives it the attributes that its
    version has. It stops at once, so that it cannot warn of their convergence.
    """
    model = clone(base)
    if type(base) in OUR_BASES:
        return model
    model.set_params(tol=1e9).fit([[-1.0], [1.0]], np.array([0, 1], np.int8))
    return model.set_params(tol=base.tol)


class SolvedModels(Sequence[Any]):
    """Fitted estimators of the template's class, each made when it is asked for.

    `rows` has the row of the stack for each entry, and -1 where the entry is None.
    `attributes` has a value for each row of the stack.
    """

    def __init__(
        self, stack: Stack, rows: Indices, template: Any, attributes: dict[str, Any]
    ) -> None:
        self.stack, self.rows = stack, rows
        self.template, self.attributes = template, attributes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        if (row := self.rows[index]) < 0:
            return None
        own = {name: values[row] for name, values in self.attributes.items()}
        coef = self.stack.rows(slice(row, row + 1))
        model = deepcopy(self.template)
        if type(model) in OUR_BASES:
            # This gives it all that depends on the classes' weights alone.
            model._is_fold = True  # which does not warn
            model.fit([[-1.0], [1.0]], [0, 1], sample_weight=own.pop("label_counts_"))
            del model._is_fold
        for name, value in own.items():
            if hasattr(model, name):
                like = getattr(model, name)
                setattr(
                    model,
                    name,
                    np.full_like(like, value) if np.ndim(like) else value.item(),
                )
        model.coef_ = coef if sparse.issparse(model.coef_) else coef.toarray()
        model.intercept_ = self.stack.intercept[row : row + 1].copy()
        model.n_features_in_ = coef.shape[1]
        return model

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {type(self.template).__name__}, made on demand>"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # this class is private, so no pickle may name it
