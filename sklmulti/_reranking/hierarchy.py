"""Keep probabilities and predictions in line with a hierarchy of labels."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse, special

from .._scoring.links import LOWEST, Link
from .._scoring.scores import Scores, SparseScores, calibrate_listed, turned_off
from .._utils.compressed import narrow_indices, with_values
from .._utils.frames import is_missing
from .._utils.indicators import Target, indicator, one_per_row, reached, with_ancestors
from .._utils.names import columns_of
from .._utils.rows import entry_rows
from .._utils.types import Floats, Indices, Mask
from .inputs import with_labels
from .vectors import as_csr

# A label loses this share of its probability for each ancestor, so that it never ties
# with one, and any number of a row's best labels include their ancestors.
STEP = 1e-8


def read_hierarchy(parents: Any, target: Target) -> tuple[Target, sparse.csr_array]:
    """Return the target with its labels' ancestors, and each label's parents.

    Ancestors that no row has become tags. Nodes with no label below them are left out.
    """
    if target.kind == "classes":
        raise ValueError(
            "parents needs a multilabel target, and y has one class per row. Put each "
            "row's class in a set."
        )
    graph = {child: _as_list(above) for child, above in dict(parents).items()}
    try:
        parents_first = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " > ".join(map(repr, error.args[1]))
        raise ValueError(
            f"parents has a cycle, {cycle}, and no label can be its own ancestor. "
            "Remove one of these links."
        ) from None
    if (used := set(target.labels.tolist())).isdisjoint(parents_first):
        columns_of(graph, target.labels, "parents")  # raises, and names a label
    for node in reversed(parents_first):
        used.update(graph.get(node, ()) if node in used else ())
    target = with_labels(target, used, "parents")
    above = [graph.get(label, ()) for label in target.labels.tolist()]
    columns = columns_of(chain(*above), target.labels, "parents")
    direct = indicator(columns, np.cumsum([0, *map(len, above)]), len(above))
    return with_ancestors(target, lineages(direct)), direct


def _as_list(above: Any) -> list[Any]:
    is_one = isinstance(above, str) or not hasattr(above, "__iter__")
    names = [name for name in ([above] if is_one else above) if not is_missing(name)]
    if not all(map(np.isscalar, names)):
        raise ValueError(
            f"parents must map a label to a label or a list of labels; got {above!r}."
        )
    # Beside a NaN, pandas keeps integers as floats.
    return [
        int(name) if isinstance(name, float) else name for name in names if name != ""
    ]


def lineages(parents: sparse.csr_array) -> sparse.csr_array:
    """Return an indicator whose row for each label holds it and all its ancestors."""
    size = parents.shape[0]
    lineage = parents + one_per_row(np.arange(size), size)
    while (longer := reached(lineage, lineage)).nnz > lineage.nnz:
        lineage = longer
    return longer


def reconcile(proba: sparse.csr_array, lineage: sparse.csr_array) -> sparse.csr_array:
    """Return probabilities that list all ancestors, and are below each of theirs.

    They are the mean of two such matrices. In `raised`, a label has the maximum over
    its descendants; in `lowered`, the minimum over its ancestors.
    """
    closed = reached(proba, lineage)
    if closed.nnz == 0:
        return proba
    n_labels = np.int64(proba.shape[1])
    keys = entry_rows(closed) * n_labels + closed.indices

    def links(A: sparse.csr_array) -> tuple[Indices, Indices]:
        """Pair each entry of A with those of `closed` for it and its ancestors."""
        above = lineage[A.indices]
        entries = entry_rows(above)
        wanted = entry_rows(A)[entries] * n_labels + above.indices
        return entries, np.searchsorted(keys, wanted)

    raised = np.zeros(closed.nnz)
    entries, places = links(proba)
    np.maximum.at(raised, places, proba.data[entries])
    own = raised.copy()
    listed = np.searchsorted(keys, entry_rows(proba) * n_labels + proba.indices)
    own[listed] = proba.data
    lowered = own.copy()
    entries, places = links(closed)
    np.minimum.at(lowered, entries, own[places])
    n_ancestors = np.diff(lineage.indptr)[closed.indices] - 1
    return with_values(closed, (raised + lowered) / 2 * (1 - STEP) ** n_ancestors)


def candidate_scores(
    labels: Indices,
    log_odds: Floats,
    floor: float,
    link: Link,
    parents: Any,
    lineage: Any,
) -> Scores:
    """Return the probabilities of all labels, given the log-odds of some candidates.

    The other labels get the `floor`, and the candidates are raised above it.
    """
    listed: Any = as_csr((labels, special.expit(log_odds)), len(link.absent))
    if link.exclusive:
        listed = calibrate_listed(listed, link)
        listed.data[:] = floor + listed.data * (1 - floor * np.sum(~link.absent))
        return SparseScores(listed, link.of_unlisted(np.full(1, floor)))
    listed.data[:] = floor + listed.data * (1 - floor)
    if lineage is None:
        rest = link.of_unlisted(np.full(1, floor))
        return SparseScores(calibrate_listed(listed, link), rest)
    listed = reconcile(listed.tocsr(), lineage)
    listed = with_values(listed, listed.data * ~link.always[listed.indices])
    listed.eliminate_zeros()
    sizes = np.diff(lineage.indptr)
    # Ancestors come first, also if the floor is 0.
    rest = floor * (1 - STEP) ** sizes + LOWEST * (1 + sizes.max() - sizes)
    return NestedScores(
        calibrate_listed(narrow_indices(listed), link),
        link.of_unlisted(rest),
        parents=parents,
        lineage=lineage,
    )


@dataclass(frozen=True)
class NestedScores(SparseScores):
    """Probabilities from `reconcile`. A label that passes brings its ancestors."""

    parents: Any = None
    lineage: Any = None

    def choose_labels(
        self,
        thresholds: Floats | None,
        min_labels: int,
        max_labels: int | None,
        absent: Mask,
    ) -> sparse.csr_array:
        assert thresholds is not None
        off, lineage = turned_off(thresholds), self.lineage
        if off.any():
            # A label is off too once all its parents are, and no path leads through it.
            has_parent = np.diff(self.parents.indptr) > 0
            while (cut := has_parent & ~off & (self.parents @ (1.0 - off) == 0)).any():
                off = off | cut
            still_on = sparse.diags(1.0 - off, format="csr")
            lineage = lineages(reached(self.parents, still_on))
        Y = reached(self.above(np.where(off, 1.0, thresholds)).tocsr(), lineage)
        Y = Y if max_labels is None else self._trim(Y, max_labels)
        return self._fill_up(Y, min_labels, off | absent)
