"""What a source of evidence is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from ..._utils.types import Floats, Indices, Ranking

# Named values that broadcast to the shape of `Candidates.labels`.
Columns = dict[str, Floats]


@dataclass(frozen=True)
class Lesson:
    """The training rows that a source learns from, in one view."""

    X: Any
    Y: sparse.csr_array
    weight: Floats  # in units of one row
    descriptions: Any  # a row per label, in the same view; None if there are none
    n_neighbors: int
    seed: int

    @cached_property
    def weighted_Y(self) -> sparse.csr_array:
        """Y, with each row times its weight."""
        return sparse.csr_array(self.Y.multiply(self.weight[:, None]).tocsr())

    @cached_property
    def counts(self) -> Floats:
        """The weight of each label's rows."""
        return self.Y.T @ self.weight


@dataclass(frozen=True)
class Candidates:
    """The same number of labels for each row of a batch."""

    labels: Indices
    log_odds: Floats  # the mean of the first stage's models

    @cached_property
    def proba(self) -> Floats:
        """The probabilities of `log_odds`."""
        return special.expit(self.log_odds)


class Opinion(NamedTuple):
    """What a source has to say about a batch of rows."""

    describe: Callable[[Candidates], Columns]
    # Labels that it wants among the candidates, best first. A value of 0 is no label.
    proposal: Ranking | None = None


@dataclass(frozen=True)
class Source:
    """One kind of evidence on (row, label) pairs.

    Its fields are stored in the model, so they must be arrays and builtins.
    """

    # Whether it compares rows, and so is fitted once for each view of X.
    per_view = True

    @classmethod
    def fit(cls, lesson: Lesson) -> "Source | None":
        """Learn from training rows; return None if there is nothing to learn."""
        raise NotImplementedError

    def consult(self, rows: Any, depth: int) -> Opinion:
        """Look at rows in the view of `fit`, and propose at most `depth` labels."""
        raise NotImplementedError


def with_gap(name: str, values: Floats) -> Columns:
    """Return a column, and how far it is behind the best of each row."""
    return {name: values, f"{name} gap": values.max(axis=1, keepdims=True) - values}


def log_share(part: Floats, floor: float) -> Floats:
    """Return a logarithm that stops falling near `floor`."""
    return np.log(np.maximum(part, 0) + floor)
