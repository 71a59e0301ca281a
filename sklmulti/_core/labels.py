"""What a fitted model knows of its labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._scoring.links import CERTAIN, Calibration, Link
from .._utils.label_weights import propensity_factors, weight_unit
from .._utils.names import per_label
from .._utils.types import Floats, Indices, Mask
from ..metrics._counts import known_weight
from .data import TrainingData


@dataclass(frozen=True)
class LabelFacts:
    """The labels of a target, the form it came in, and how often each label occurs."""

    names: NDArray[Any]
    kind: str  # this and `dtype` are as in `Target`
    dtype: str
    absent: Mask  # the labels that the model cannot predict, as no row had them
    always: Mask  # and those that were on every row where they were known
    counts: Floats  # the weight of each label's positive rows
    # These two end with an entry for a label that the model has never seen.
    known: Floats  # the weight of the rows on which each label is known
    inverse_propensity: Floats

    @classmethod
    def of(cls, data: TrainingData) -> "LabelFacts":
        """Count the labels of rows that all have a positive weight."""
        if data.target.kind == "classes" and len(names := data.target.labels) < 2:
            raise ValueError(
                f"y has only one class, {names.tolist()[0]!r}; at least 2 are needed."
            )
        return cls.of_batch(data)

    @classmethod
    def of_batch(cls, data: TrainingData) -> "LabelFacts":
        """The same, for rows that may have only one class."""
        Y, target, names = data.Y, data.target, data.target.labels
        if len(names) == 0:
            raise ValueError("No row of y has a tag; at least one is needed.")
        n_positive = np.bincount(Y.indices, minlength=len(names))
        absent = n_positive == 0
        always = (n_positive == known_weight(target, np.ones(Y.shape[0]))) & ~absent
        counts = Y.T @ data.weight
        known = np.append(data.known_weight, data.weight.sum())
        factors = _inverse_propensity(counts, known, data.weight)
        return cls(
            names, target.kind, target.dtype, absent, always, counts, known, factors
        )

    def with_batch(self, batch: TrainingData) -> "LabelFacts":
        """Count in more rows, whose target has the same columns."""
        both = self, LabelFacts.of_batch(batch)
        absent = np.all([part.absent for part in both], axis=0)
        no_negative = np.all([p.always | (p.known[:-1] == 0) for p in both], axis=0)
        counts, known = self.counts + both[1].counts, self.known + both[1].known
        return replace(
            self,
            absent=absent,
            always=no_negative & ~absent,
            counts=counts,
            known=known,
            inverse_propensity=_inverse_propensity(counts, known, batch.weight),
        )

    def without_rows(self) -> "LabelFacts":
        """Return the same labels, before any row."""
        empty = self.with_names(self.names, np.full(len(self.names), -1))
        return replace(empty, known=0 * self.known)

    def with_names(self, names: NDArray[Any], source: Indices) -> "LabelFacts":
        """Add labels that are known on no row yet, where `source` is -1."""
        return replace(
            self,
            names=names,
            absent=np.append(self.absent, True)[source],
            always=np.append(self.always, False)[source],
            counts=np.append(self.counts, 0.0)[source],
            known=np.append(np.append(self.known[:-1], 0.0)[source], self.known[-1]),
            inverse_propensity=self.inverse_propensity[np.append(source, -1)],
        )

    def to_state(self) -> dict[str, Any]:
        """Return the fields, since a pickle must not name this class."""
        return vars(self)

    @property
    def exclusive(self) -> bool:
        """Whether each row has exactly one class."""
        return self.kind == "classes"

    @property
    def binary(self) -> bool:
        """Whether there are two classes, which share one model and one threshold."""
        return self.exclusive and len(self.names) == 2

    @property
    def varying(self) -> Indices:
        """The labels that have both positive and negative rows."""
        return np.flatnonzero(~(self.absent | self.always))

    @property
    def constant_scores(self) -> Floats:
        """The score of each label that never varies, and 0 for the others."""
        return CERTAIN * (self.always.astype(np.float64) - self.absent)

    @property
    def rates(self) -> Floats:
        """The share of its known rows that each label is on."""
        return self.counts / np.where(self.counts > 0, self.known[:-1], 1.0)

    @property
    def model_rates(self) -> Floats:
        """The same for the labels that have a model: of two classes, the second."""
        return self.rates[int(self.binary) :]

    def with_constants(self, intercept: Floats) -> Floats:
        """Give the models of labels that never vary their constant scores."""
        constant = self.constant_scores[int(self.binary) :]
        return np.where(constant == 0, intercept, constant)

    def per_model(self, argument: str, value: Any, default: Any = None) -> Floats:
        """Resolve a parameter into a number for each label that has a model."""
        return per_label(argument, value, self.names, default, self.binary)

    def link(
        self, function: Callable[[Floats], Floats], calibration: Calibration
    ) -> Link:
        """Return the link that applies `function`, and makes its results proper."""
        return Link(function, self.exclusive, self.absent, self.always, calibration)


def _inverse_propensity(counts: Floats, known: Floats, weight: Floats) -> Floats:
    unit = weight_unit(weight)
    return propensity_factors(np.append(counts, 0.0) / unit, known / unit)
