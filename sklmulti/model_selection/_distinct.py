"""Find the rows of X that are equal, since a copy cannot test its original."""

import pickle
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._solvers.repeats import rank_rows
from .._utils.compressed import with_values
from .._utils.frames import as_frame
from .._utils.indicators import one_per_row, reached
from .._utils.label_weights import weight_unit
from .._utils.rows import entry_rows
from .._utils.types import Floats, Indices, Mask

# A row with less weight is taken for a copy, even if it could have recurred by chance.
MIN_RECURRENCES = 4
# Fewer distinct rows than this say too little of each other to be held out.
FEW_ROWS = 20


class DistinctRows(NamedTuple):
    """The distinct rows of X that have a weight, in an order that follows from them.

    So they are the same for repeated rows and for weights, in any order of the rows.
    """

    number: Indices  # of each row of X; -1 if it has no weight
    Y: sparse.csr_array  # the labels that each has on any of its copies
    recurs: Mask  # whether new data will have it too, as with a few discrete features

    @classmethod
    def of(cls, X: Any, Y: sparse.csr_array, weight: Floats) -> "DistinctRows":
        """Look at X in any form that an estimator may take."""
        X, rows = _as_numbers(X), np.flatnonzero(weight)
        X = X if len(rows) == len(weight) else X[rows]
        number = np.full(len(weight), -1)
        number[rows] = ranks = rank_rows(X, any_units=True)
        totals = np.bincount(ranks, weight[rows]) / weight_unit(weight)
        if len(totals) < FEW_ROWS and totals.mean() >= 2:
            recurs = np.ones(len(totals), bool)
        else:
            recurs = _recur_by_chance(X, np.unique(ranks, return_index=True)[1], totals)
        return cls(number, labels_of_sets(Y[rows], ranks), recurs)

    def apart(self, Y: sparse.csr_array) -> "DistinctRows":
        """Count each recurrence of a row as distinct, so that all can be withheld."""
        own = len(self.recurs) + np.arange(len(self.number))
        keys = np.where(self.recurs[self.number], own, self.number)
        number = np.unique(keys, return_inverse=True)[1]
        return DistinctRows(
            number, labels_of_sets(Y, number), np.zeros(number.max() + 1, bool)
        )


def labels_of_sets(Y: sparse.csr_array, sets: Indices) -> sparse.csr_array:
    """Return the labels of any row of each set, given the set of each row."""
    members = one_per_row(sets, sets.max() + 1)
    return reached(members.T.tocsr(), Y)


def _as_numbers(X: Any) -> Any:
    """Return finite numbers that are equal where the rows of X are."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64).sorted_indices()
        return with_values(X, np.nan_to_num(X.data))
    if (frame := as_frame(X)) is not None:
        X = frame.to_numpy()
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        X = X.reshape(len(X), -1)
        return X if np.isfinite(X).all() else np.nan_to_num(X, nan=np.pi)
    # Texts and other objects are one column, in which each value has its own code.
    rows = X.tolist() if isinstance(X, np.ndarray) else X
    keys = [pickle.dumps(row) if hasattr(row, "shape") else repr(row) for row in rows]
    codes = np.unique(np.array(keys, object), return_inverse=True)[1]
    return codes[:, None] + 1.0


def _recur_by_chance(X: Any, first: Indices, totals: Floats) -> Mask:
    """Find the heavy rows that independent columns would give at least once.

    `first` has a row of X for each distinct row, and `totals` its weight in rows.
    """
    recurs = totals >= MIN_RECURRENCES
    if not recurs.any():
        return recurs
    heavy, share = sparse.csr_array(X[first[recurs]]), totals / totals.sum()
    zero = np.maximum(1 - share @ (X[first] != 0), 1e-300)
    # How common a value is in its column is counted among the heavy rows alone.
    _, cells = np.unique(heavy.indices + 1j * heavy.data, return_inverse=True)
    rows = entry_rows(heavy)
    common = np.bincount(cells, share[recurs][rows])[cells]
    odds = np.bincount(rows, np.log(common / zero[heavy.indices]), heavy.shape[0])
    recurs[recurs] = odds + np.log(zero).sum() + np.log(totals.sum()) >= 0
    return recurs
