"""The outputs of many binary sub-models, side by side."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from .._scoring.links import LOWEST
from .._utils.rows import count_rows, rows_per_batch
from .._utils.types import Floats, Mask
from .base import Reduction


class BinaryReduction(Reduction):
    """A reduction to binary problems. Outputs here have a column per sub-model."""

    estimators_: list[Any]

    @property
    def _models(self) -> list[Any]:
        return [model for model in self.estimators_ if model is not None]

    def _store(self, estimators: list[Any]) -> None:
        """Keep the sub-models, and stack linear ones for a single matrix product."""
        self.estimators_ = estimators
        models = self._models
        self._with_margins = all(hasattr(m, "decision_function") for m in models)
        self._coef: Floats | None = None
        if self._linear and models:
            rows = np.array([model.coef_.ravel() for model in models])
            self._coef = np.ascontiguousarray(rows.T)
            self._intercept = np.hstack([model.intercept_ for model in models])

    def _batch_rows(self) -> int:
        n_columns = max(len(self.estimators_), len(self.labels_))
        if self._linear:
            return rows_per_batch(n_columns)
        # A sub-model may need much memory for each row, as a kernel does.
        return rows_per_batch(max(n_columns, 4096), costly_calls=True)

    def _columns(self, X: Any, output: Callable[[Any, Any], Any]) -> Floats:
        models = self._models
        columns = np.empty((len(models), count_rows(X)))
        for column, model in zip(columns, models, strict=True):
            column[:] = np.ravel(output(model, X))
        return columns.T

    def _confidences(self, X: Any) -> Floats:
        """Return margins if `_with_margins`, and otherwise probabilities."""
        if not self._with_margins:
            return self._columns(X, self._probability)
        if self._coef is None:
            return self._columns(X, lambda model, X: model.decision_function(X))
        margins = np.asarray(X @ self._coef, dtype=np.float64)
        margins += self._intercept
        return margins

    def _decisions(self, X: Any, margins: Floats) -> Mask:
        """Return each sub-model's own `predict`, which may follow from `margins`."""
        if not self._linear:
            return self._columns(X, lambda model, X: model.predict(X)) == 1
        return margins > 0

    @property
    def _sigmoid_link(self) -> bool:
        """Whether the probabilities are the sigmoid of the margins."""
        if self._has_proba:
            return self._linear
        return self._with_margins and self._tails is None

    def _probabilities(self, X: Any, confidences: Floats) -> Floats:
        """Return each sub-model's probability, which may follow from `confidences`."""
        if not self._with_margins:
            return confidences
        if self._sigmoid_link:
            return special.expit(confidences)
        if self._has_proba:
            return self._columns(X, self._probability)
        return self._margin_link(confidences)

    @property
    def _has_proba(self) -> bool:
        return any(hasattr(model, "predict_proba") for model in self._models)

    def _probability(self, model: Any, X: Any) -> Any:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(X)[:, 1]
        if hasattr(model, "decision_function"):
            return self._margin_link(np.asarray(model.decision_function(X), np.float64))
        return model.predict(X)


def in_order_of(scores: Floats, proba: Floats) -> Floats:
    """Give each row's highest probability to its best class, and so on down.

    A row whose probabilities already rank the classes as `scores` do stays as it is.
    """
    ranked = np.sort(np.maximum(proba, LOWEST), axis=1)[:, ::-1]
    # The arg max must not be a tie, even after the row is normalised.
    ranked[:, 0] = np.maximum(ranked[:, 0], ranked[:, 1] * (1 + 1e-14))
    result = np.empty_like(ranked)
    order = np.argsort(-scores, axis=1, kind="stable")
    np.put_along_axis(result, order, ranked, axis=1)
    return result
