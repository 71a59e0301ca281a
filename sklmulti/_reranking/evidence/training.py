"""The training rows that a source learns from, and what a model may keep of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._solvers.repeats import rank_rows
from ..._utils.compressed import holding, narrow_indices
from ..._utils.rows import entry_rows
from ..._utils.types import Floats, Indices, Mask
from ..groups import similar_groups
from ..vectors import in_scipy, is_dense, ones_in, unit_rows

# Unless the rows themselves are stored, a summary is of at least `MIN_ROWS` distinct
# rows. It has a sparse feature only if `MIN_SHARING` of them have that.
MIN_ROWS, MIN_SHARING = 5, 2


@dataclass(frozen=True)
class TrainingView:
    """The training rows in one view of X (see `View`).

    A set of rows is a row of a CSR matrix that has a column for each training row.
    """

    X: Any
    Y: sparse.csr_array
    weight: Floats  # of each row, where 1 counts as one row
    descriptions: Any  # a row per label, in the same view; None if there are none
    n_neighbors: int  # unless this is 0, the model may keep anything
    seed: int
    share: float = 1.0  # of the weight of all rows, which is less in a fold

    @cached_property
    def label_rows(self) -> sparse.csr_array:
        """The set of each label's rows, with their weights."""
        rows = self.Y.T.tocsr()
        return narrow_indices(holding(rows, self.weight[rows.indices]).tocsr())

    @cached_property
    def counts(self) -> Floats:
        """The weight of each label's rows."""
        return self.Y.T @ self.weight

    @cached_property
    def common(self) -> Mask:
        """The labels whose rows may be summarised."""
        return np.diff(self._distinct_in(self.label_rows).indptr) > 0

    def may_summarise(self, n_rows: Any) -> Any:
        """Whether a model may keep a summary of so many distinct rows."""
        return n_rows >= (1 if self.n_neighbors else MIN_ROWS)

    @cached_property
    def is_first(self) -> Mask:
        """Marks one of each set of rows that are equal in this view."""
        return self._first_equal == np.arange(len(self.weight))

    def sharing(self, sets: sparse.csr_array) -> sparse.csr_array:
        """Mark the sparse features that a summary of each set may have."""
        n_rows = self._distinct_in(sets) @ ones_in(self.X).tocsr()
        return n_rows >= (1 if self.n_neighbors else MIN_SHARING)

    def sums(self, sets: sparse.csr_array) -> Any:
        """Sum each set's distinct rows, as far as a model may keep the result.

        Weights do not count, or a heavy row would be its set's summary.
        """
        sums = self._distinct_in(sets) @ self.X
        if is_dense(sums):
            return sums.astype(self.X.dtype)
        shared = sums.multiply(self.sharing(sets)).tocsr()
        return narrow_indices(shared).sorted_indices()

    @cached_property
    def prototypes(self) -> tuple[Any, sparse.csr_array, Floats]:
        """The rows, or else means of similar rows; their labels, and their weights."""
        if self.n_neighbors:
            return self.X, self.Y, self.weight
        firsts, distinct = np.unique(self._first_equal, return_inverse=True)
        group = similar_groups(self.X[firsts], self.Y[firsts], MIN_ROWS, self.seed)
        group, rows = group[distinct], np.arange(len(distinct))
        weight = np.bincount(group, self.weight).astype(np.float64)
        sets = sparse.csr_array((self.weight / weight[group], (group, rows)))
        shares = sets @ self.Y * self.may_summarise(len(firsts))
        return in_scipy(unit_rows(self.sums(sets))), narrow_indices(shares), weight

    @cached_property
    def _first_equal(self) -> Indices:
        rank = rank_rows(self.X)
        return np.unique(rank, return_index=True)[1][rank]

    def _distinct_in(self, sets: sparse.csr_array) -> sparse.csr_array:
        """Mark each set's distinct rows, or none if they are too few to summarise."""
        places = entry_rows(sets), self._first_equal[sets.indices]
        sets = narrow_indices(sparse.csr_array((sets.data, places), sets.shape))
        enough = self.may_summarise(np.diff(sets.indptr))
        sets.data[:] = enough[entry_rows(sets)]
        sets.eliminate_zeros()
        return sets
