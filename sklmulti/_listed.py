"""Predict from scores that are stored only where they differ from a default."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._base import Floats, Ranking
from ._kernels.ranking import top_of_listed
from ._links import HIGHEST, LOWEST
from ._multilabel import MultilabelClassifier
from ._rows import entry_rows
from ._solvers.compressed import compressed


class Listed(NamedTuple):
    """A batch of scores: those that each row lists, and one per label for the rest."""

    scores: sparse.csr_array
    rest: Floats
    rest_order: NDArray[np.intp] | None = None  # best first, if it is known

    def to_dense(self) -> Floats:
        dense = np.tile(self.rest, (self.scores.shape[0], 1))
        dense[entry_rows(self.scores), self.scores.indices] = self.scores.data
        return dense

    def top_k(self, k: int) -> Ranking:
        order = best_first(self.rest) if self.rest_order is None else self.rest_order
        return top_of_listed(*compressed(self.scores), self.rest, order, k)

    def above(self, cut: Floats) -> sparse.csr_array:
        """Return the scores above each label's `cut`, which is not negative."""
        scores, common = self.scores, np.flatnonzero(self.rest > cut)
        kept = scores.data > np.where(self.rest > cut, np.inf, cut)[scores.indices]
        indptr = np.searchsorted(np.flatnonzero(kept), scores.indptr)
        arrays = scores.data[kept], scores.indices[kept], indptr
        found = sparse.csr_array(arrays, shape=scores.shape)
        found.sort_indices()
        if common.size:  # labels that pass even where they are not listed
            dense = Listed(scores[:, common], self.rest[common]).to_dense()
            passed = sparse.csr_array(np.where(dense > cut[common], dense, 0.0))
            arrays = passed.data, common[passed.indices], passed.indptr
            found = found + sparse.csr_array(arrays, shape=scores.shape)
        return found


def best_first(scores: Floats) -> NDArray[np.intp]:
    """Order labels by falling score, then by index."""
    return np.argsort(-scores, kind="stable")


class ListingClassifier(MultilabelClassifier):
    """A classifier whose cost per row follows the labels that the row touches.

    A subclass supplies `_listed` and `_link`. It lists no label that never varies.
    """

    def _listed(self, X: Any) -> Listed:
        raise NotImplementedError

    def _link(self, scores: Floats) -> Floats:
        """Return the probabilities of scores, in a new array."""
        raise NotImplementedError

    def _lists(self, X: Any) -> bool:
        """Whether `_listed` suits this batch; if not, dense scores are used."""
        return True

    def _lists_proba(self, X: Any) -> bool:
        """Whether `_link` alone turns listed scores into probabilities."""
        return self._lists(X) and not self._exclusive

    def _raw_proba(self, X: Any) -> Floats:
        return self._link(self._scores(X))

    def _listed_proba(self, X: Any) -> Listed:
        scores, rest, _ = self._listed(X)
        scores.data = np.clip(self._link(scores.data), LOWEST, HIGHEST)
        return Listed(scores, self._bound(self._link(rest)))

    def _top_k(self, X: Any, k: int, boost: Floats | None = None) -> Ranking:
        if self._lists(X) and boost is None:
            return self._listed(X).top_k(k)
        if self._lists_proba(X) and boost is not None:
            proba, rest, _ = self._listed_proba(X)
            proba.data *= boost[proba.indices]
            return Listed(proba, rest * boost).top_k(k)
        return super()._top_k(X, k, boost)

    def _proba_above(self, X: Any, cut: Floats) -> sparse.csr_array:
        if self._lists_proba(X):
            return self._listed_proba(X).above(cut)
        return super()._proba_above(X, cut)
