"""From the candidates' log-odds to the probabilities of all labels."""

from typing import Any

import numpy as np
from scipy import sparse, special

from .._scoring.links import ALWAYS, LOWEST, NEVER, calibrated
from .._scoring.scores import Scores, SparseScores
from .._utils.compressed import narrow_indices, with_values
from .._utils.types import Floats, Indices
from .hierarchy import NestedScores, reconcile
from .vectors import as_csr


def as_scores(model: Any, labels: Indices, log_odds: Floats) -> Scores:
    """Return a reranker's probabilities, given its log-odds of some candidates."""
    proba, calibration = special.expit(log_odds), model._calibration
    n_labels, lineage = len(model.labels_), model._lineage
    if model._exclusive:
        proba /= proba.sum(axis=1, keepdims=True)
        proba = calibrated(proba, calibration)
        proba /= proba.sum(axis=1, keepdims=True)
        calibration = None
    listed = as_csr((labels, proba), n_labels)
    rest = np.full(n_labels, LOWEST)
    if lineage is not None:
        listed = reconcile(listed, lineage)
        listed = with_values(listed, listed.data * ~model._always[listed.indices])
        listed.eliminate_zeros()
        sizes = np.diff(lineage.indptr)
        rest *= 1 + sizes.max() - sizes  # ancestors come first here too
    listed = narrow_indices(sparse.csr_array(listed))
    listed = with_values(listed, calibrated(listed.data, calibration))
    rest = calibrated(rest, calibration)
    rest[model._absent], rest[model._always] = NEVER, ALWAYS
    if lineage is None:
        return SparseScores(listed, rest)
    return NestedScores(listed, rest, lineage=lineage)
