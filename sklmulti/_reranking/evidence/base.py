"""What a source of evidence is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from ..._utils.types import Floats, Indices, Ranking
from .training import TrainingView

# Named values that broadcast to the shape of `Candidates.labels`.
Columns = dict[str, Floats]


@dataclass(frozen=True)
class Candidates:
    """The same number of labels for each row of a batch."""

    labels: Indices
    log_odds: Floats  # the mean of the first stage's models

    @cached_property
    def proba(self) -> Floats:
        """The probabilities of `log_odds`."""
        return special.expit(self.log_odds)


@dataclass(frozen=True)
class Source:
    """One kind of evidence on (row, label) pairs.

    Its fields are stored in the model, so they must be arrays and builtins.
    """

    # Whether it compares rows, and so is fitted once for each view of X.
    per_view = True
    # Whether it proposes probabilities, which then count like those of a classifier.
    is_model = False

    @classmethod
    def fit(cls, train: TrainingView) -> "Source | None":
        """Learn from training rows; return None if there is nothing to learn."""
        raise NotImplementedError

    def propose(self, rows: Any, depth: int) -> tuple[Ranking | None, Any]:
        """Rank up to `depth` labels as candidates, for rows in the view of `fit`.

        A value of 0 in the ranking means no label. The second result is passed to
        `describe`; it is the rows, unless the source has work to share with that.
        """
        return None, rows

    def describe(self, rows: Any, candidates: Candidates, /) -> Columns:
        """Return the evidence on each row's candidates."""
        return {}


def with_gap(name: str, values: Floats) -> Columns:
    """Return a column, and how far it is behind the best of each row."""
    return {name: values, f"{name} gap": values.max(axis=1, keepdims=True) - values}


def log_share(part: Floats, floor: float) -> Floats:
    """Return log(part + floor), so that a share of 0 has a finite value."""
    return np.log(np.maximum(part, 0) + floor)
