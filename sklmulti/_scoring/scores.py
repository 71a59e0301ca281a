"""The scores of a batch of rows, and all that is derived from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._kernels.ranking import top_of_dense, top_of_listed
from .._utils.compressed import compressed, with_values
from .._utils.rows import entry_rows
from .._utils.targets import indicator
from .._utils.types import Floats, Indices, Ranking
from .links import Link


@dataclass(frozen=True, kw_only=True)
class Scores(ABC):
    """A score for each row and label, by which the labels are ranked.

    `own_rule` returns the labels that a model predicts when it has no thresholds.
    """

    own_rule: Callable[[], sparse.csr_array] | None = None

    @abstractmethod
    def to_dense(self) -> Floats:
        """Return all scores, to be read only."""

    @abstractmethod
    def proba(self) -> Floats:
        """Return all probabilities, to be read only."""

    @abstractmethod
    def _rank(self, k: int, rows: Indices | None = None) -> Ranking:
        """Return the best `k` labels by score, of all rows or of some."""

    def top_k(self, k: int, boost: Floats | None = None) -> Ranking:
        """Rank by score, or by probability times each label's `boost`."""
        return self._rank(k) if boost is None else top_of_dense(self.proba() * boost, k)

    def proba_above(self, cut: Floats) -> sparse.csr_array:
        """Return the probabilities above each label's `cut`, in canonical CSR."""
        proba = self.proba()
        above = np.flatnonzero(proba > cut)
        rows, labels = np.divmod(above, proba.shape[1])
        indptr = np.searchsorted(rows, np.arange(len(proba) + 1))
        return sparse.csr_array((proba.ravel()[above], labels, indptr), proba.shape)

    def choose_class(self, threshold: Floats | None) -> Indices:
        """Return each row's best class, or the second of two if it passes."""
        if threshold is None:
            return self._rank(1)[0].ravel()
        return (self.proba()[:, 1] > threshold).astype(np.intp)

    def choose_labels(
        self, thresholds: Floats | None, min_labels: int
    ) -> sparse.csr_array:
        """Return the labels that pass, and a row's best others up to `min_labels`."""
        if thresholds is not None:
            Y = self.proba_above(thresholds)
        else:
            assert self.own_rule is not None
            Y = self.own_rule()
        Y = indicator(Y.indices, Y.indptr, Y.shape[1])

        missing = min_labels - np.diff(Y.indptr)
        short = np.flatnonzero(missing > 0)
        if short.size == 0:
            return Y
        best, _ = self._rank(min_labels, short)
        rows = np.repeat(short, min_labels)
        new = np.asarray(Y[rows, best.ravel()]).reshape(best.shape) == 0
        new &= np.cumsum(new, axis=1) <= missing[short, None]
        indptr = np.concatenate([[0], np.cumsum(np.maximum(missing, 0))])
        return Y + indicator(best[new], indptr, Y.shape[1])


@dataclass(frozen=True)
class DenseScores(Scores):
    """An array of rows by labels."""

    values: Floats
    link: Callable[[Floats], Floats]

    def to_dense(self) -> Floats:
        return self.values

    def proba(self) -> Floats:
        return self.link(self.values)

    def _rank(self, k: int, rows: Indices | None = None) -> Ranking:
        return top_of_dense(self.values if rows is None else self.values[rows], k)


@dataclass(frozen=True)
class SparseScores(Scores):
    """The scores that each row lists, and one per label for the rest.

    A row then costs time in the labels that it touches. A label that never varied in
    training must not be listed.
    """

    listed: sparse.csr_array
    rest: Floats
    link: Link
    rest_order: Indices | None = None  # best first, if it is known

    def to_dense(self) -> Floats:
        return _fill_in(self.listed, self.rest)

    def proba(self) -> Floats:
        if self.link.exclusive:
            return self.link(self.to_dense())
        return _fill_in(*self._sparse_proba())

    def _sparse_proba(self) -> tuple[sparse.csr_array, Floats]:
        proba = self.link.of_entries(self.listed.data)
        return with_values(self.listed, proba), self.link(self.rest)

    def _rank(self, k: int, rows: Indices | None = None) -> Ranking:
        listed = self.listed if rows is None else self.listed[rows]
        order = best_first(self.rest) if self.rest_order is None else self.rest_order
        return top_of_listed(compressed(listed), self.rest, order, k)

    def top_k(self, k: int, boost: Floats | None = None) -> Ranking:
        if boost is None or self.link.exclusive:
            return super().top_k(k, boost)
        listed, rest = self._sparse_proba()
        listed.data *= boost[listed.indices]
        return replace(self, listed=listed, rest=rest * boost, rest_order=None)._rank(k)

    def proba_above(self, cut: Floats) -> sparse.csr_array:
        if self.link.exclusive:
            return super().proba_above(cut)
        listed, rest = self._sparse_proba()
        kept = listed.data > np.where(rest > cut, np.inf, cut)[listed.indices]
        indptr = np.searchsorted(np.flatnonzero(kept), listed.indptr)
        arrays = listed.data[kept], listed.indices[kept], indptr
        found = sparse.csr_array(arrays, shape=listed.shape)
        found.sort_indices()
        # Some labels may pass even on the rows that do not list them.
        if (common := np.flatnonzero(rest > cut)).size:
            dense = _fill_in(listed[:, common], rest[common])
            passed = sparse.csr_array(np.where(dense > cut[common], dense, 0.0))
            arrays = passed.data, common[passed.indices], passed.indptr
            found = found + sparse.csr_array(arrays, shape=listed.shape)
        return found


def best_first(scores: Floats) -> Indices:
    """Order labels by falling score, then by index."""
    return np.argsort(-scores, kind="stable")


def _fill_in(listed: sparse.csr_array, rest: Floats) -> Floats:
    dense = np.tile(rest, (listed.shape[0], 1))
    dense[entry_rows(listed), listed.indices] = listed.data
    return dense
