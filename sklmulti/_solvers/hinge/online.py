"""The state of online hinges, as values that a chunk of rows updates at its own cost.

A block of labels has a stack of segments, each with the whole state of some features. A
chunk adds one segment, and segments of like size are merged. No array is ever changed,
so an update that fails leaves nothing behind.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._kernels.hinge.online import ENTRY, Learner, gather
from ..._utils.types import Floats, Indices

# A block keeps so many pairs of a feature and a label that have no weight, at least.
# When it has grown twice as large, it forgets those that are furthest from having one.
SPARE_ENTRIES = 2**17

# Ascending features, where the entries of each start, and the entries.
Segment = tuple[NDArray[np.int32], Indices, NDArray[Any]]


class Rules(NamedTuple):
    """How each label learns. The kernel's `Rule` describes the fields."""

    l1: Floats
    damping: Floats
    positive: Floats
    negative: Floats
    intercept_step: Floats
    least_gradient: Floats


class LabelBlock(NamedTuple):
    """Some labels, in the order in which they came, and their state."""

    labels: Indices
    segments: tuple[Segment, ...]  # later ones replace earlier ones
    size_when_pruned: int

    @classmethod
    def with_weights(
        cls, labels: Indices, coef: sparse.csr_array, rules: Rules
    ) -> "LabelBlock":
        """Return the state that has these weights, and has seen no gradient."""
        by_feature = coef[labels].tocsc()
        value, label = by_feature.data, labels[by_feature.indices]
        entries = np.zeros(len(value), ENTRY)
        entries["label"] = by_feature.indices
        shrinkage = np.sign(value) * rules.l1[label]
        entries["steps"] = value * rules.damping[label] + shrinkage
        features = np.arange(coef.shape[1], dtype=np.int32)
        segment = _segment(features, by_feature.indptr, entries)
        return cls(labels, (segment,), len(value))

    def learner(
        self, features: NDArray[np.int32], rules: Floats, state: Floats
    ) -> Learner:
        """Return a copy of the state of some features, which it numbers from 0."""
        return Learner(*gather(self.segments, features), self.labels, rules, state)

    def updated(
        self, features: NDArray[np.int32], learner: Learner, l1: Floats
    ) -> "LabelBlock":
        """Return the block with what a learner has learnt."""
        *older, newest = *self.segments, _segment(features, *learner.entries())
        while older and len(older[-1][2]) <= 2 * len(newest[2]):
            both = older.pop(), newest
            features = features_of(both)
            indptr, entries = gather(both, features)
            newest = features, indptr, entries
        if older or len(newest[2]) <= 2 * max(self.size_when_pruned, SPARE_ENTRIES):
            return self._replace(segments=(*older, newest))
        features, indptr, entries = newest
        threshold = l1[self.labels].astype(np.float32)[entries["label"]]
        reach = np.abs(entries["steps"]) - threshold  # positive if there is a weight
        n_kept = int(np.count_nonzero(reach > 0)) + SPARE_ENTRIES
        kept = np.sort(np.argpartition(-reach, min(n_kept, len(reach) - 1))[:n_kept])
        pruned = _segment(features, np.searchsorted(kept, indptr), entries[kept])
        return LabelBlock(self.labels, (pruned,), len(kept))


def new_state(intercept: Floats, n_positives: Floats) -> Floats:
    """Return the kernel's `Label` for models that have learnt so many positives."""
    squares, zeros = n_positives, np.zeros(len(intercept))  # each had a gradient near 1
    return np.column_stack([intercept, squares, zeros, n_positives, zeros])


def features_of(segments: Any) -> NDArray[np.int32]:
    """Return the features that some segments have."""
    features = np.concatenate([features for features, *_ in segments])
    features.sort(kind="stable")  # which merges sorted runs, unlike `np.unique`
    return features[np.diff(features, prepend=-1) > 0]


def _segment(
    features: NDArray[np.int32], indptr: Any, entries: NDArray[Any]
) -> Segment:
    """Leave out the features that have no entry."""
    used = np.flatnonzero(indptr[1:] > indptr[:-1])
    starts = np.append(indptr[used], len(entries)).astype(np.intp)
    return features[used], starts, entries
