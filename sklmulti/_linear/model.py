"""A fitted linear model: its weights, its intercepts and its link."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.labels import LabelFacts
from .._core.scorer import LastResult
from .._scoring.links import Calibration, MarginLink, apply_link
from .._scoring.scores import DenseScores, Scores, SparseScores, best_first
from .._utils.rows import rows_per_batch
from .._utils.types import Floats
from .weights import FEW_LABELS, DenseWeights, SparseWeights


@dataclass(frozen=True)
class LinearModel:
    """Margins `X @ weights.T + intercept`, with a row of weights for each label.

    Two classes have one row, that of the second. Over sub-models whose probabilities
    are of another kind, the `link` is None.
    """

    weights: DenseWeights | SparseWeights
    intercept: Floats
    link: MarginLink | None
    _last: LastResult = field(default_factory=LastResult, init=False)

    @classmethod
    def from_state(cls, state: tuple[Any, ...]) -> "LinearModel":
        """Undo `to_state`."""
        weights, intercept, link = state
        if isinstance(weights, tuple):
            return cls(DenseWeights(*weights), intercept, link)
        return cls(SparseWeights(weights), intercept, link)

    def to_state(self) -> tuple[Any, ...]:
        """Return the model in classes that a pickle may name."""
        return self.weights.to_state(), self.intercept, self.link

    def of_each_label(self, labels: LabelFacts) -> tuple[sparse.csr_array, Floats]:
        """Return the weights and the intercept of each label, also of two classes."""
        coef, intercept = self.weights.rows(), self.intercept
        if not labels.binary:
            return coef, intercept
        return sparse.vstack([-coef, coef], "csr"), np.append(-intercept, intercept)

    def margins(self, X: Any) -> Floats:
        """Return a column for each row of the weights."""
        return self.weights.margins(X, self.intercept)

    @property
    def lists_labels(self) -> bool:
        """Whether sparse rows are scored only on the labels that share a feature."""
        many = len(self.intercept) > FEW_LABELS
        return many and isinstance(self.weights, SparseWeights)

    @property
    def batch_rows(self) -> int:
        """How many rows to score at once; few list over a quarter of the labels."""
        n_labels = max(len(self.intercept), 2)
        return rows_per_batch(
            max(n_labels // 4, 512) if self.lists_labels else n_labels
        )

    def scores(self, X: Any, labels: LabelFacts, calibration: Calibration) -> Scores:
        """Score a batch of validated rows, with two columns for two classes."""
        link, *of_intercepts = self._last.get(self._prepare, labels, calibration)
        if of_intercepts and sparse.issparse(X):
            listed = self.weights.listed_margins(X, self.intercept)  # type: ignore[union-attr]
            return SparseScores(listed, self.intercept, link, *of_intercepts)
        margins = self.margins(X)
        return DenseScores(margins * [-1, 1] if labels.binary else margins, link)

    def _prepare(self, labels: LabelFacts, calibration: Calibration) -> tuple[Any, ...]:
        """Return the whole link, and what `SparseScores` needs of unlisted labels."""
        assert self.link is not None
        function = partial(apply_link, self.link, exclusive=labels.exclusive)
        link = labels.link(function, calibration)
        if not self.lists_labels:
            return (link,)
        proba = None if labels.exclusive else link(self.intercept)
        return link, best_first(self.intercept), proba
