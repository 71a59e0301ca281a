"""The scores of a batch of rows, and all that is derived from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._kernels.ranking import labels_above, top_of_dense, top_of_listed
from .._utils.compressed import Compressed, LightCsr, compressed, full_rows, holding
from .._utils.indicators import indicator
from .._utils.rows import entry_rows
from .._utils.types import Floats, Indices, Mask, Ranking
from .links import Link, calibrated

Csr: TypeAlias = sparse.csr_array | LightCsr


@dataclass(frozen=True, kw_only=True)
class Scores(ABC):
    """A score for each row and label, by which the labels are ranked.

    Without a `link` the scores are probabilities. `own_rule` returns the labels that
    a model predicts when it has no thresholds. A model without `decision_function`
    `reports_proba`: its scores only spare a ranking the link.
    """

    own_rule: Callable[[], sparse.csr_array] | None = None
    reports_proba: bool = False

    @abstractmethod
    def to_dense(self) -> Floats:
        """Return all scores, to be read only."""

    @abstractmethod
    def as_proba(self) -> "Scores":
        """Return the probabilities, as scores."""

    @abstractmethod
    def arrays(self) -> tuple[Compressed, Floats]:
        """Return the scores that each row lists, and each label's score elsewhere."""

    @abstractmethod
    def at(self, Y: Csr) -> Floats:
        """Return the score of each entry of an indicator."""

    @abstractmethod
    def times(self, factors: Floats) -> "Scores":
        """Multiply each label's scores by a factor."""

    @abstractmethod
    def top_k(self, k: int, rows: Indices | None = None) -> Ranking:
        """Return the best `k` labels and their scores, of all rows or of some."""

    @abstractmethod
    def of_labels(self, labels: Indices) -> "Scores":
        """Return the scores of some labels, with no link."""

    @abstractmethod
    def masked(self, entries: sparse.csr_array, value: float) -> "Scores":
        """Return the scores with `value` at an indicator's entries, and no link."""

    def above(self, cut: Floats) -> LightCsr:
        """Return the indicator of the scores above each label's `cut`."""
        indices, indptr = labels_above(*self.arrays(), cut)
        shape = len(indptr) - 1, len(cut)
        return LightCsr(np.ones(len(indices), np.int8), indices, indptr, shape)

    def proba(self) -> Floats:
        """Return all probabilities, to be read only."""
        return self.as_proba().to_dense()

    def proba_of(self, top: Indices, values: Floats | None = None) -> Floats:
        """Return the probabilities of the labels that each row of `top` lists.

        Their `values`, if these are at hand, may spare looking them up.
        """
        indptr = np.arange(0, top.size + 1, top.shape[1])
        entries = LightCsr(top.ravel(), top.ravel(), indptr, top.shape)
        return self.as_proba().at(entries).reshape(top.shape)

    def choose_class(self, thresholds: Floats | None, outlier: int | None) -> Indices:
        """Return each row's best class, or `outlier` if that is below its threshold.

        With no outlier, a threshold is for the second of two classes.
        """
        if thresholds is not None and outlier is None:
            return (self.proba()[:, 1] > thresholds).astype(np.intp)
        best, values = self.top_k(1)
        if thresholds is None or outlier is None:
            return best.ravel()
        declined = self.proba_of(best, values) < thresholds[best]
        return np.where(declined, outlier, best).ravel()

    def choose_labels(
        self,
        thresholds: Floats | None,
        min_labels: int,
        max_labels: int | None,
        absent: Mask,
    ) -> Csr:
        """Return the labels that pass; a row with too few or too many gets its best."""
        Y: Csr
        if thresholds is not None:
            Y = self.as_proba().above(thresholds)
        else:
            assert self.own_rule is not None
            Y = self.own_rule()
        if max_labels is not None:
            Y = self._trim(Y, max_labels)
        if min_labels:
            Y = self._fill_up(Y, min_labels, turned_off(thresholds) | absent)
        return Y

    def _trim(self, Y: Csr, max_labels: int) -> Csr:
        sizes = np.diff(Y.indptr)
        if sizes.max(initial=0) <= max_labels:
            return Y
        rows = entry_rows(Y)
        order = np.lexsort((-self.at(Y), rows))
        kept = order[np.arange(len(rows)) - Y.indptr[rows] < max_labels]
        indptr = np.append(0, np.cumsum(np.minimum(sizes, max_labels)))
        return indicator(Y.indices[kept], indptr, Y.shape[1])

    def _fill_up(self, Y: Csr, min_labels: int, barred: Mask) -> Csr:
        allowed = np.flatnonzero(~barred)
        min_labels = min(min_labels, len(allowed))
        missing = min_labels - np.diff(Y.indptr)
        short = np.flatnonzero(missing > 0)
        if short.size == 0:
            return Y
        Y = Y.tocsr()
        candidates = self.of_labels(allowed) if barred.any() else self
        best = allowed[candidates.top_k(min_labels, short)[0]]
        rows = np.repeat(short, min_labels)
        new = np.asarray(Y[rows, best.ravel()]).reshape(best.shape) == 0
        new &= np.cumsum(new, axis=1) <= missing[short, None]
        indptr = np.concatenate([[0], np.cumsum(np.maximum(missing, 0))])
        return Y + indicator(best[new], indptr, Y.shape[1])


@dataclass(frozen=True)
class DenseScores(Scores):
    """An array of rows by labels."""

    values: Floats
    link: Callable[[Floats], Floats] | None = None

    def to_dense(self) -> Floats:
        return self.values

    def as_proba(self) -> Scores:
        return self if self.link is None else DenseScores(self.link(self.values))

    def arrays(self) -> tuple[Compressed, Floats]:
        return full_rows(self.values), self.values[0].copy()

    def at(self, Y: Csr) -> Floats:
        return self.values[entry_rows(Y), Y.indices]

    def times(self, factors: Floats) -> Scores:
        return DenseScores(self.values * factors)

    def of_labels(self, labels: Indices) -> Scores:
        return DenseScores(self.values.take(labels, axis=1))

    def masked(self, entries: sparse.csr_array, value: float) -> Scores:
        values = self.values.copy()
        values[entry_rows(entries), entries.indices] = value
        return DenseScores(values)

    def top_k(self, k: int, rows: Indices | None = None) -> Ranking:
        return top_of_dense(self.values if rows is None else self.values[rows], k)


@dataclass(frozen=True)
class SparseScores(Scores):
    """The scores that each row lists, and one per label for the rest.

    A row then costs time in the labels that it touches. A label that never varied in
    training must not be listed.
    """

    listed: Csr
    rest: Floats
    link: Link | None = None
    # What a model can work out once: the order of `rest`, and its probabilities.
    rest_order: Indices | None = None
    rest_proba: Floats | None = None

    def to_dense(self) -> Floats:
        dense = self.rest[None].repeat(self.listed.shape[0], axis=0)
        dense[entry_rows(self.listed), self.listed.indices] = self.listed.data
        return dense

    def as_proba(self) -> Scores:
        if (link := self.link) is None:
            return self
        if link.exclusive:
            return DenseScores(link(self.to_dense()))
        rest = link(self.rest) if self.rest_proba is None else self.rest_proba
        proba = link.of_entries(self.listed.data)
        return SparseScores(holding(self.listed, proba), rest)

    def proba_of(self, top: Indices, values: Floats | None = None) -> Floats:
        if values is None or (self.link is not None and self.link.exclusive):
            return super().proba_of(top)
        return values if self.link is None else self.link.of_labels(values, top)

    def arrays(self) -> tuple[Compressed, Floats]:
        return compressed(self.listed), self.rest

    def at(self, Y: Csr) -> Floats:
        place = np.asarray(self._places()[entry_rows(Y), Y.indices]).ravel()
        return np.where(
            place, np.append(0.0, self.listed.data)[place], self.rest[Y.indices]
        )

    def times(self, factors: Floats) -> Scores:
        values = self.listed.data * factors[self.listed.indices]
        return SparseScores(holding(self.listed, values), self.rest * factors)

    def of_labels(self, labels: Indices) -> Scores:
        return SparseScores(self.listed.tocsr()[:, labels], self.rest[labels])

    def masked(self, entries: sparse.csr_array, value: float) -> Scores:
        # A sum of the scores themselves would drop those that are 0.
        places = self._places() + entries.astype(np.int64) * (len(self.listed.data) + 1)
        values = np.append(self.listed.data, value).take(places.data - 1, mode="clip")
        return SparseScores(holding(places, values), self.rest)

    def _places(self) -> sparse.csr_array:
        """Number the listed entries from 1."""
        return holding(self.listed, np.arange(1, len(self.listed.data) + 1)).tocsr()

    def top_k(self, k: int, rows: Indices | None = None) -> Ranking:
        listed = self.listed if rows is None else self.listed.tocsr()[rows]
        order = best_first(self.rest) if self.rest_order is None else self.rest_order
        return top_of_listed(compressed(listed), self.rest, order, k)


def turned_off(thresholds: Floats | None) -> Any:
    """Mark the labels that a threshold of 1 keeps from ever being predicted."""
    return thresholds is not None and thresholds >= 1


def calibrate_listed(proba: Csr, link: Link) -> Csr:
    """Apply a link's calibration to the probabilities that rows list, in place."""

    def normalise() -> None:
        rows = entry_rows(proba)
        proba.data[:] /= np.bincount(rows, calibrated(proba.data, None))[rows]
        calibrated(proba.data, None)

    if link.exclusive:
        normalise()
    calibrated(proba.data, link.calibration)
    if link.exclusive and link.calibration is not None:
        normalise()
    return proba


def best_first(scores: Floats) -> Indices:
    """Order labels by falling score, then by index."""
    return np.argsort(-scores, kind="stable")
