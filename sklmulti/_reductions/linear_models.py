"""Linear sub-models as one matrix of weights, and as estimators on demand."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._linear.base import LinearClassifier, as_binary_estimator
from .._linear.model import LinearModel
from .._linear.softmax import SoftmaxClassifier
from .._linear.view import linear_view
from .._linear.weights import DenseWeights, in_smaller_form
from .._solvers.solution import Solution
from .._utils.types import Indices


def stack_models(models: list[Any]) -> LinearModel:
    """Copy the weights of fitted binary estimators into one model."""
    coef = sparse.vstack(list(map(_weights_of, models)), format="csr")
    intercept = np.hstack([model.intercept_ for model in models]).astype(np.float64)
    return LinearModel(in_smaller_form(coef), intercept, None)


def _weights_of(model: Any) -> sparse.csr_array:
    if isinstance(model, LinearClassifier):  # its coef_ could be far larger
        view = linear_view(model, "")
        if view.columns is not None:
            return DenseWeights(view.coef, view.columns, model.n_features_in_).rows()
    return sparse.csr_array(model.coef_.reshape(1, -1))


def make_template(base: Any) -> Any:
    """Return a clone of `base` whose parameters are valid, to be given weights.

    One of scikit-learn's is fitted on two rows, which gives it the attributes that its
    version has. It stops at once, so that it cannot warn of their convergence.
    """
    model = clone(base)
    if isinstance(base, LinearClassifier):
        return model
    model.set_params(tol=1e9).fit([[-1.0], [1.0]], np.array([0, 1], np.int8))
    return model.set_params(tol=base.tol)


class SolvedModels(Sequence[Any]):
    """Fitted estimators of the template's class, each made when it is first asked for.

    `rows` has the row of the stack for each entry, and -1 where the entry is None.
    `attributes` has a value for each row of the stack.
    """

    def __init__(
        self,
        stack: LinearModel,
        rows: Indices,
        template: Any,
        attributes: dict[str, Any],
        solver: str,
    ) -> None:
        self.stack, self.rows, self.solver = stack, rows, solver
        self.template, self.attributes = template, attributes
        self._made: dict[int, Any] = {-1: None}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        if (row := int(self.rows[index])) not in self._made:
            self._made.setdefault(row, self._make(slice(row, row + 1)))
        return self._made[row]

    def _make(self, row: slice) -> Any:
        own = {name: values[row].copy() for name, values in self.attributes.items()}
        coef, intercept = self.stack.weights.rows(row), self.stack.intercept[row].copy()
        if isinstance(self.template, LinearClassifier):
            n_iter, gap = own.pop("n_iter_"), own.pop("dual_gap_", None)
            solution = Solution(coef, intercept, n_iter, np.ones(1, bool), gap)
            counts = own.pop("label_counts_")[0]
            model = as_binary_estimator(self.template, counts, solution, self.solver)
            if isinstance(model, SoftmaxClassifier):
                own["alpha_"] = own["alpha_"].item()
            vars(model).update(own)
            return model
        model = deepcopy(self.template)
        for name, values in own.items():
            is_array = np.ndim(getattr(model, name)) > 0
            setattr(model, name, values if is_array else values.item())
        model.coef_, model.intercept_ = coef.toarray(), intercept
        model.n_features_in_ = coef.shape[1]
        return model

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {type(self.template).__name__}, made on demand>"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # this class is private, so no pickle may name it
