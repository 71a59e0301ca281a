"""A fitted linear model: its weights, its intercepts and its link."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from scipy import sparse

from .._core.labels import LabelFacts
from .._scoring.links import Calibration, MarginLink, apply_link
from .._scoring.scores import DenseScores, Scores, SparseScores, best_first
from .._utils.types import Floats, Indices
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

    @classmethod
    def from_state(cls, weights: Any, *others: Any) -> "LinearModel":
        """Undo `to_state`."""
        is_dense = isinstance(weights, tuple)
        return cls(
            DenseWeights(*weights) if is_dense else SparseWeights(weights), *others
        )

    def to_state(self) -> tuple[Any, ...]:
        """Return the model in classes that a pickle may name."""
        return self.weights.to_state(), self.intercept, self.link

    def margins(self, X: Any) -> Floats:
        """Return a column for each row of the weights."""
        return self.weights.margins(X, self.intercept)

    @property
    def lists_labels(self) -> bool:
        """Whether sparse rows are scored only on the labels that share a feature."""
        many = len(self.intercept) > FEW_LABELS
        return many and isinstance(self.weights, SparseWeights)

    def scores(self, X: Any, labels: LabelFacts, calibration: Calibration) -> Scores:
        """Score a batch of validated rows, with two columns for two classes."""
        assert self.link is not None
        function = partial(apply_link, self.link, exclusive=labels.exclusive)
        link = labels.link(function, calibration)
        if self.lists_labels and sparse.issparse(X):
            listed = self.weights.listed_margins(X, self.intercept)  # type: ignore[union-attr]
            return SparseScores(listed, self.intercept, link, self._intercept_order)
        margins = self.margins(X)
        return DenseScores(margins * [-1, 1] if labels.binary else margins, link)

    @cached_property
    def _intercept_order(self) -> Indices:
        return best_first(self.intercept)
