"""Order labels so that related ones are neighbours, by recursive 2-means."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._kernels.tree.kmeans import Halver
from ..._utils.compressed import Compressed, compressed, drop_empty_columns, with_values
from ..._utils.types import Floats, Indices, Map
from ..interrupt import checkpoint

# The two centres of a large set of labels are fitted on a sample of this size.
_SAMPLE_SIZE = 4096
# A task has a fixed cost, so a level is split into at most this many.
_MAX_TASKS = 16
# A column is left out if its mean square is this many times that of a typical row.
_HUGE_COLUMN = 4.0


class LabelSums(NamedTuple):
    """The normalised sums of rows that describe the labels, as factors of X.

    Labels with the same sum are one point, and the points are in an order that comes
    from their sums. So a clustering does not depend on how the labels are numbered.
    """

    X: Compressed
    n_features: int
    factors: Compressed  # of the rows in each point
    point_of: Indices  # each label


def describe_labels(
    X: sparse.csr_array,
    positives: sparse.csr_array,
    weight: Floats,
    scale: float,
    parallel_map: Map = map,
) -> LabelSums:
    """Describe the labels whose rows `positives` lists.

    `scale` is the typical length of a row. A column that is larger than that alone, as
    a timestamp is, would make all labels look alike, so it is left out.
    """
    X, _ = drop_empty_columns(X)
    huge = weight @ with_values(X, X.data**2) > _HUGE_COLUMN * scale**2 * weight.sum()
    if huge.any() and not huge.all():
        X = X[:, np.flatnonzero(~huge)]
    arrays = weight[positives.indices], positives.indices, positives.indptr
    factors = sparse.csr_array(arrays, shape=positives.shape)
    fingerprint = factors @ (X @ np.random.default_rng(0).normal(size=X.shape[1]))
    _, first, point_of = np.unique(fingerprint, return_index=True, return_inverse=True)
    factors = factors[first]

    # The sums can be several times larger than X, so only a few exist at once.
    entries = np.cumsum(positives[first] @ np.diff(X.indptr).astype(np.int64))
    cuts = np.flatnonzero(np.diff(entries // max(2**20, 8 * X.shape[1]))) + 1

    def norms_of(ends: tuple[int, int]) -> Floats:
        checkpoint()
        sums = factors[slice(*ends)] @ X
        sums.data **= 2
        return np.sqrt(sums @ np.ones(X.shape[1]))

    norms = np.concatenate([*parallel_map(norms_of, pairwise([0, *cuts, len(first)]))])
    factors.data /= np.repeat(np.where(norms > 0, norms, 1), np.diff(factors.indptr))
    return LabelSums(compressed(X), X.shape[1], compressed(factors), point_of)


def cluster_labels(
    sums: LabelSums, n_halvings: int, seed: int, parallel_map: Map = map
) -> Indices:
    """Return each label's leaf among `2 ** n_halvings`, none of them empty.

    The binary digits of a leaf's number are its path from the root.
    """
    rng = np.random.default_rng(seed)
    points = np.arange(len(sums.factors.indptr) - 1, dtype=np.int32)

    def draw(part: Any) -> tuple[Any, ...]:
        sample = part
        if len(part) > 2 * _SAMPLE_SIZE:
            sample = rng.choice(part, _SAMPLE_SIZE, replace=False)
        return part, sample, *rng.choice(len(sample), 2, replace=False)

    def halve(draws: list[tuple[Any, ...]]) -> None:
        halver = Halver(sums.X, sums.factors, sums.n_features)
        for drawn in draws:
            checkpoint()
            halver.halve(*drawn)

    bounds = np.array([0, len(points)])
    for _ in range(n_halvings):
        draws = [draw(points[start:stop]) for start, stop in pairwise(bounds)]
        n_tasks = min(len(draws), _MAX_TASKS)
        list(parallel_map(halve, [draws[first::n_tasks] for first in range(n_tasks)]))
        bounds = np.sort(np.concatenate([bounds, (bounds[:-1] + bounds[1:]) // 2]))
    leaf_of = np.empty(len(points), np.intp)
    leaf_of[points] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    return leaf_of[sums.point_of]
