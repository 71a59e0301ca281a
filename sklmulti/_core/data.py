"""The rows that an estimator is fitted on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils.indicators import Target
from .._utils.rows import count_rows, take_rows
from .._utils.types import Floats, Indices
from .._utils.validation import check_same_length, check_sample_weight
from ..metrics._counts import known_weight
from ..model_selection._groups import check_groups


@dataclass(frozen=True)
class TrainingData:
    """Validated features, their target and their weights, all to be read only."""

    X: Any
    target: Target
    sample_weight: Floats | None  # None if the user gave none
    groups: NDArray[Any] | None = None  # rows that must stay in one fold

    @classmethod
    def checked(
        cls,
        X: Any,
        target: Target,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None = None,
    ) -> "TrainingData":
        """Check that the parts have the same rows, and that the weights are valid."""
        n_samples = target.indicator.shape[0]
        check_same_length("X and y", count_rows(X), n_samples)
        if sample_weight is not None:
            sample_weight = check_sample_weight(sample_weight, n_samples)
        groups = None if groups is None else check_groups(groups, n_samples)
        return cls(X, target, sample_weight, groups)

    @property
    def Y(self) -> sparse.csr_array:
        """The indicator of the target, with two columns for two classes."""
        return self.target.indicator

    @property
    def unknown(self) -> sparse.csr_array | None:
        """The entries of `Y` that are not known, if there are any."""
        return self.target.unknown

    @property
    def marks(self) -> sparse.csr_array:
        """`Y`, with -1 at the entries that are not known."""
        return self.Y if self.unknown is None else self.Y - self.unknown

    @property
    def weight(self) -> Floats:
        """The weight of each row."""
        given = self.sample_weight
        return np.ones(self.Y.shape[0]) if given is None else given

    @property
    def known_weight(self) -> Floats:
        """For each label, the total weight of the rows on which it is known."""
        return known_weight(self.target, self.weight)

    def take(self, rows: Indices) -> "TrainingData":
        """Select some rows."""
        given = self.sample_weight
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(
            self,
            X=take_rows(self.X, rows),
            target=self.target._replace(indicator=self.Y[rows], unknown=unknown),
            sample_weight=None if given is None else given[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def of_labels(self, labels: Indices) -> "TrainingData":
        """Select some labels, as a multilabel target."""
        return replace(
            self, target=self.target.take(labels)._replace(kind="sparse_array")
        )

    def with_weight(self) -> "TrainingData":
        """Leave out the rows that weigh nothing."""
        return self if self.weight.all() else self.take(np.flatnonzero(self.weight))
