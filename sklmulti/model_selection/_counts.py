"""Binned counts of validation probabilities, from which any goal can be met.

They add up over batches and folds, so no matrix of all probabilities is needed.
"""

import math
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._kernels.binning import N_BINS, bins_of, count_batch, log_odds_at
from .._scoring.links import ALWAYS, NEVER
from .._scoring.scores import Scores
from .._utils.compressed import compressed, with_values
from .._utils.rows import entry_rows, values_at
from .._utils.types import Floats, Indices
from ..metrics._counts import Counts, ratio

# The probability at the lower edge of each bin, and one that nothing exceeds.
CUTS = np.append(special.expit(log_odds_at(np.arange(N_BINS) - 0.5)), 1.0)
# Lower bins hold labels that a model rules out, which no threshold should select.
LOWEST_CUT = int(np.searchsorted(CUTS, 1e-290))

# To bound the memory, a label counts only its most probable rows, down to a total
# weight that is called its depth. That is `DEPTH_PER_POSITIVE` times its positives,
# below which its precision is too low to matter, plus an equal part of `SHARED_DEPTH`.
DEPTH_PER_POSITIVE = 10
SHARED_DEPTH = 2**17
# For average="samples", the F-scores of rows are counted at these values of beta. Only
# a row's best RANKS_PER_LABEL * (mean labels per row) + SPARE_RANKS labels take part.
ROW_BETAS = np.array([0.25, 0.5, 1.0, 2.0, 4.0])
RANKS_PER_LABEL, SPARE_RANKS = 3, 5

# A count that has faded to this weight is dropped.
FADED = 0.003
_SUMMED = "n_rows", "listed", "right", "row_gains", "pooled"

PackedCounts = dict[str, Any]


@dataclass
class BinnedCounts:
    """Histograms of each label's probabilities, which sum the weights of the rows."""

    n_rows: float
    listed: sparse.csr_array  # labels by bins, of all rows
    right: sparse.csr_array  # the same, of the positive rows
    floor: Indices  # the lowest bin that `listed` keeps for each label
    # For each of `ROW_BETAS`, what each bin adds to the sum of the rows' F-scores.
    row_gains: Floats
    pooled: Floats  # by bin, over the labels that vary: all rows, then positive ones

    @property
    def true(self) -> Floats:
        """The weight of each label's positive rows."""
        return self.right.sum(axis=1)

    def kept_right(self) -> sparse.csr_array:
        """Return `right` without the bins that `listed` lacks."""
        return _from_floor(self.right, self.floor)

    def take(self, labels: Indices) -> "BinnedCounts":
        """Select labels; -1 stands for one that has no counts."""
        listed, right = (
            sparse.vstack([table, sparse.csr_array((1, N_BINS))], format="csr")[labels]
            for table in (self.listed, self.right)
        )
        floor = np.append(self.floor, LOWEST_CUT)[labels]
        return replace(self, listed=listed, right=right, floor=floor)

    def plus(self, other: "BinnedCounts") -> "BinnedCounts":
        """Add other counts of the same labels."""
        sums = {name: getattr(self, name) + getattr(other, name) for name in _SUMMED}
        return BinnedCounts(floor=np.maximum(self.floor, other.floor), **sums)

    def blend(self, fade: float, new: "BinnedCounts | None" = None) -> "BinnedCounts":
        """Return these counts times `fade`, plus any new ones."""
        total = replace(self, **{name: fade * getattr(self, name) for name in _SUMMED})
        total = total if new is None else total.plus(new)
        listed = _from_floor(total.listed, total.floor, FADED)
        right = _from_floor(total.right, 0 * total.floor, FADED)
        return replace(total, listed=listed, right=right)

    def without(self, label: int) -> "BinnedCounts":
        """Return the counts of the other labels, in the same places."""
        listed, right = (
            with_values(table, table.data * (entry_rows(table) != label))
            for table in (self.listed, self.right)
        )
        return replace(self, listed=listed, right=right, pooled=0 * self.pooled)

    def totals_from(self, bins: Indices) -> Counts:
        """Return the outcome of predicting each label from its bin upwards."""
        # What the floors cut off is known in sum, and is shared among their labels.
        cut_off = np.maximum(self.pooled[0] - self.listed.sum(axis=0), 0)
        lacking, asking = (
            from_bin_up(np.bincount(ends, minlength=N_BINS + 1))[1:]
            for ends in (self.floor, np.minimum(bins, self.floor))
        )
        predicted = _from_floor(self.listed, bins).sum()
        predicted += cut_off @ ratio(lacking - asking, lacking)
        return Counts(self.true.sum(), predicted, _from_floor(self.right, bins).sum())

    def mean_average_precision(self) -> float:
        """Return the mean over the labels that have a positive; a bin is a tie."""
        right = self.kept_right()
        labels = entry_rows(right)
        listed = with_values(self.listed, _from_entry_up(self.listed))
        predicted = (
            np.asarray(listed[labels, right.indices]).ravel() if right.nnz else 1
        )
        parts = right.data * _from_entry_up(right) / predicted / self.true[labels]
        return float(parts.sum() / max(int(np.count_nonzero(self.true)), 1))

    def pack(self) -> PackedCounts:
        """Return the counts in few bytes, for a model to store."""
        arrays: dict[str, Any] = {
            "floor": self.floor.astype(np.int16),
            "row_gains": self.row_gains,
            "pooled": self.pooled,
        }
        for name, table in ("listed", self.listed), ("right", self.right):
            arrays[f"{name}_sizes"] = np.diff(table.indptr).astype(np.int16)
            arrays[f"{name}_steps"] = np.diff(table.indices, prepend=0).astype(np.int16)
            arrays[name] = table.data.astype(np.float32)
        return {"n_rows": self.n_rows} | {k: _deflate(a) for k, a in arrays.items()}

    @classmethod
    def unpack(cls, packed: PackedCounts) -> "BinnedCounts":
        """Undo `pack`."""
        arrays = {k: _inflate(*a) for k, a in packed.items() if k != "n_rows"}
        listed, right = (
            sparse.csr_array(
                (
                    arrays[name].astype(np.float64),
                    np.cumsum(arrays[f"{name}_steps"], dtype=np.int32),
                    np.append(0, np.cumsum(arrays[f"{name}_sizes"])).astype(np.int32),
                ),
                shape=(len(arrays["floor"]), N_BINS),
            )
            for name in ("listed", "right")
        )
        floor, gains = arrays["floor"].astype(np.intp), arrays["row_gains"]
        pooled: Any = arrays.get("pooled")
        if pooled is None:  # as in format 2
            pooled = [A.sum(axis=0) for A in (listed, _from_floor(right, floor))]
        gains, pooled = (np.reshape(a, (-1, N_BINS)) for a in (gains, pooled))
        return cls(packed["n_rows"], listed, right, floor, gains, pooled)


def _deflate(array: NDArray[Any]) -> tuple[str, bytes]:
    """Compress an array. Grouping its bytes by their place makes it much smaller."""
    planes = array.ravel().view(np.uint8).reshape(-1, array.itemsize).T
    return array.dtype.str, zlib.compress(planes.tobytes(), level=1)


def _inflate(dtype: str, deflated: bytes) -> NDArray[Any]:
    planes = np.frombuffer(zlib.decompress(deflated), np.uint8)
    return planes.reshape(np.dtype(dtype).itemsize, -1).T.copy().ravel().view(dtype)


class Counter:
    """Collects `BinnedCounts`. `count` is safe in any thread; `add` takes its result.

    `Y` and `weight` are all the rows that may be counted, which set the depths. With
    a `lowest` probability, every label keeps the rows above that instead.
    """

    def __init__(
        self, Y: sparse.csr_array, weight: Floats, lowest: float | None = None
    ) -> None:
        n_labels, true = Y.shape[1], Y.T @ weight
        self._depth = None if lowest else _depth(true)
        floor = np.searchsorted(CUTS, lowest) if lowest else LOWEST_CUT
        per_row = true.sum() / weight.sum()
        n_ranks = math.ceil(RANKS_PER_LABEL * per_row - 1e-9) + SPARE_RANKS
        self._n_ranks = min(n_ranks, n_labels)
        self._total = BinnedCounts(
            n_rows=0.0,
            listed=sparse.csr_array((n_labels, N_BINS)),
            right=sparse.csr_array((n_labels, N_BINS)),
            floor=np.full(n_labels, floor, np.intp),
            row_gains=np.zeros((len(ROW_BETAS), N_BINS)),
            pooled=np.zeros((2, N_BINS)),
        )

    def count(
        self,
        scores: Scores,
        Y: sparse.csr_array,
        weight: Floats,
        unknown: sparse.csr_array | None = None,
    ) -> BinnedCounts:
        """Count the probabilities of a batch, except at its `unknown` entries."""
        proba, floor = scores.as_proba(), self._total.floor
        listed, rest = proba.arrays()
        varies = (rest > NEVER) & (rest < ALWAYS)
        if unknown is not None:  # they go to bin 0, which is below every floor
            proba = proba.masked(unknown, 0.0)
            listed, _ = proba.arrays()
        table, pooled, bins = count_batch(
            listed, rest, compressed(Y), weight, floor, varies.view(np.uint8)
        )
        pooled[0] = 0.0  # only the unknown entries have a probability of 0
        shape, weights = (len(floor), N_BINS), weight[entry_rows(Y)]
        right = sparse.coo_array((weights, (Y.indices, bins)), shape).tocsr()
        pooled_right = np.bincount(bins, weights * varies[Y.indices], N_BINS)
        return BinnedCounts(
            float(weight.sum()),
            sparse.csr_array(table, shape),
            right,
            floor,
            _row_gains(proba, Y, weight, self._n_ranks),
            np.array([pooled, pooled_right]),
        )

    def add(self, batch: BinnedCounts) -> None:
        """Add a batch's counts, and drop the bins that are now below the depth."""
        self._total = self._total.plus(batch)
        if self._depth is not None:
            self._prune(self._depth)

    def result(self) -> BinnedCounts:
        """Return the counts of all that was added."""
        if self._depth is not None:
            self._prune(_depth(self._total.true))
        return self._total

    def _prune(self, depth: Floats) -> None:
        """Raise each floor to the bin in which the depth is reached.

        Counts only grow, so the order of the batches does not change the last floor.
        """
        table = self._total.listed
        labels = entry_rows(table)
        deep = _from_entry_up(table) >= depth[labels]
        floor = self._total.floor.copy()  # other threads may be reading it
        np.maximum.at(floor, labels[deep], table.indices[deep].astype(floor.dtype))
        self._total = replace(
            self._total, listed=_from_floor(table, floor), floor=floor
        )


def from_bin_up(counts: NDArray[Any]) -> Floats:
    """Turn counts by bin into those of each bin and all above it."""
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


def _from_entry_up(table: sparse.csr_array) -> Floats:
    """Return `from_bin_up` at the stored entries of a canonical table."""
    total = np.append(0.0, np.cumsum(table.data))
    return total[table.indptr[1:]][entry_rows(table)] - total[:-1]


def _depth(true: Floats) -> Floats:
    shared = SHARED_DEPTH / max(int(np.count_nonzero(true)), 1)
    # With the 0.01, no sum of whole weights equals the depth, so rounding is harmless.
    return DEPTH_PER_POSITIVE * true + shared + 0.01


def _from_floor(
    table: sparse.csr_array, floor: Indices, least: float = 0.0
) -> sparse.csr_array:
    """Keep each label's counts from its floor up, if they are over `least`."""
    table, lowest = table.copy(), floor.astype(np.int16).repeat(np.diff(table.indptr))
    table.data *= (table.indices >= lowest) & (table.data > least)
    table.eliminate_zeros()
    return table


def _row_gains(
    proba: Scores, Y: sparse.csr_array, weight: Floats, n_ranks: int
) -> Floats:
    """Sum by bin what each row's best labels, in turn, add to its F-scores."""
    top, values = proba.top_k(n_ranks)
    bins = bins_of(values.ravel())
    hits = values_at(Y, top).cumsum(axis=1) * weight[:, None]
    n_true = np.diff(Y.indptr)[:, None]
    gains = []
    for square in ROW_BETAS**2:
        scores = (1 + square) * hits / (square * n_true + np.arange(1, n_ranks + 1))
        gains.append(np.bincount(bins, np.diff(scores, prepend=0).ravel(), N_BINS))
    return np.array(gains)
