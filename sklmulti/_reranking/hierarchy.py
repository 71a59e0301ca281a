"""Keep probabilities and predictions in line with a hierarchy of labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._scoring.links import LOWEST, Link
from .._scoring.scores import Scores, SparseScores, calibrate_listed
from .._utils.compressed import narrow_indices, with_values
from .._utils.rows import entry_rows
from .._utils.targets import columns_of, indicator
from .._utils.types import Floats, Indices
from .vectors import as_csr

# A label loses this share of its probability for each ancestor, so that it never ties
# with one, and any number of a row's best labels include their ancestors.
STEP = 1e-8


def lineages(parents: Mapping[Any, Any], labels: NDArray[Any]) -> sparse.csr_array:
    """Return an indicator whose row for each label holds it and all its ancestors."""
    graph = {child: _as_list(above) for child, above in parents.items()}
    names = list(dict.fromkeys(chain(graph, *graph.values())))
    column = dict(
        zip(names, columns_of(names, labels, "parents").tolist(), strict=True)
    )
    try:
        parents_first = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " > ".join(map(repr, error.args[1]))
        raise ValueError(
            f"parents has a cycle, {cycle}, and no label can be its own ancestor. "
            "Remove one of these links."
        ) from None
    lineage = [{label} for label in range(len(labels))]
    for name in parents_first:
        lineage[column[name]].update(*(lineage[column[p]] for p in graph.get(name, ())))
    indptr = np.cumsum([0, *map(len, lineage)])
    return indicator(np.fromiter(chain(*lineage), np.intp), indptr, len(labels))


def _as_list(above: Any) -> list[Any]:
    if above is None:
        return []
    is_one = isinstance(above, str) or not hasattr(above, "__iter__")
    names = [above] if is_one else list(above)
    if not all(map(np.isscalar, names)):
        raise ValueError(
            f"parents must map a label to a label or a list of labels; got {above!r}."
        )
    return names


def with_ancestors(Y: sparse.csr_array, lineage: sparse.csr_array) -> sparse.csr_array:
    """Add the ancestors of each row's labels to an indicator."""
    closed = Y.astype(bool) @ lineage.astype(bool)
    return indicator(closed.indices, closed.indptr, Y.shape[1])


def reconcile(proba: sparse.csr_array, lineage: sparse.csr_array) -> sparse.csr_array:
    """Return probabilities that list all ancestors, and are below each of theirs.

    They are the mean of two such matrices: one raises the ancestors, and the other
    lowers the descendants.
    """
    closed = with_ancestors(proba, lineage)
    if closed.nnz == 0:
        return proba
    n_labels = np.int64(proba.shape[1])
    keys = entry_rows(closed) * n_labels + closed.indices

    def links(A: sparse.csr_array) -> tuple[Indices, Indices]:
        """Pair each entry of A with the places of its lineage in `closed`."""
        above = lineage[A.indices]
        entries = entry_rows(above)
        wanted = entry_rows(A)[entries] * n_labels + above.indices
        return entries, np.searchsorted(keys, wanted)

    raised = np.zeros(closed.nnz)
    entries, places = links(proba)
    np.maximum.at(raised, places, proba.data[entries])
    own = raised.copy()
    own[np.searchsorted(keys, entry_rows(proba) * n_labels + proba.indices)] = (
        proba.data
    )
    lowered = own.copy()
    entries, places = links(closed)
    np.minimum.at(lowered, entries, own[places])
    n_ancestors = np.diff(lineage.indptr)[closed.indices] - 1
    return with_values(closed, (raised + lowered) / 2 * (1 - STEP) ** n_ancestors)


def candidate_scores(
    labels: Indices, log_odds: Floats, link: Link, lineage: sparse.csr_array | None
) -> Scores:
    """Return the probabilities of all labels, given the log-odds of some candidates."""
    listed = as_csr((labels, special.expit(log_odds)), len(link.absent))
    if lineage is None:
        listed = calibrate_listed(narrow_indices(listed), link)
        return SparseScores(listed, link.of_unlisted(np.zeros(1)))
    listed = reconcile(listed, lineage)
    listed = with_values(listed, listed.data * ~link.always[listed.indices])
    listed.eliminate_zeros()
    sizes = np.diff(lineage.indptr)
    rest = link.of_unlisted(LOWEST * (1 + sizes.max() - sizes))  # ancestors come first
    return NestedScores(
        calibrate_listed(narrow_indices(listed), link), rest, lineage=lineage
    )


@dataclass(frozen=True)
class NestedScores(SparseScores):
    """Probabilities from `reconcile`. A label that passes brings its ancestors."""

    lineage: Any = None

    def choose_labels(
        self, thresholds: Floats | None, min_labels: int, max_labels: int | None
    ) -> sparse.csr_array:
        Y = with_ancestors(super().choose_labels(thresholds, 0, None), self.lineage)
        Y = Y if max_labels is None else self._trim(Y, max_labels)
        return self._fill_up(Y, min_labels)
