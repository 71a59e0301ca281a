"""Which class a model would answer with, how surely, and whether it should decline.

A model with an `outlier_label` treats its best class as a label with a threshold. The
counts of those answers then meet any goal, as the counts of labels do.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._kernels.binning import N_BINS, bins_of
from .._scoring.links import NEVER
from .._scoring.scores import Scores
from .._utils.rows import entry_rows
from .._utils.targets import Target, aligned_target, indicator
from .._utils.types import Floats
from ..model_selection._counts import LOWEST_CUT, ROW_BETAS, BinnedCounts
from .calibration import N_BEST_CLASSES, confidence_of

# The columns of a summary, of which `N_FACTS` come before its probabilities.
CLASSES, WEIGHT, RIGHT, N_FACTS = slice(2), 2, 3, 4


def possible_answers(classes: NDArray[Any], outlier_label: Any) -> tuple[Any, int]:
    """Return the classes with the outlier label, and where that is among them."""
    if outlier_label in (names := classes.tolist()):
        return classes, names.index(outlier_label)
    if isinstance(outlier_label, str) != isinstance(names[0], str):
        classes = classes.astype(object)
    return np.append(classes, outlier_label), len(names)


def read_answers(y: Any, classes: NDArray[Any], outlier_label: Any) -> Target:
    """Encode y in the columns of `possible_answers`, whose types may be mixed."""
    answers, column = possible_answers(classes, outlier_label)
    values = np.asarray(y, dtype=object)
    declined = values == outlier_label
    others = np.where(declined, classes.tolist()[0], values).tolist()
    target = aligned_target(others, answers, "classes")
    columns = np.where(declined.ravel(), column, target.indicator.indices)
    Y = indicator(columns, target.indicator.indptr, len(target.labels))
    return target._replace(indicator=Y)


def summarise_answers(proba: Scores, Y: sparse.csr_array, weight: Floats) -> Floats:
    """Return a summary of each row, whose class is -1 if it should be declined.

    The columns are its class, the best class, its weight, whether that is right, and
    its highest probabilities.
    """
    top, values = proba.top_k(min(N_BEST_CLASSES, Y.shape[1]))
    true, rows = np.full(len(top), -1), entry_rows(Y)
    true[rows] = Y.indices
    # Classes that tie for the best share the credit, so their order does not matter.
    tied = values >= values[:, :1] * (1 - 1e-9)
    right = (tied & (top == true[:, None])).sum(axis=1) / tied.sum(axis=1)
    summaries = np.column_stack([true, top[:, 0], weight, right, values])
    # A row whose class the model was never shown says nothing of its confidence.
    return np.delete(summaries, rows[proba.at(Y) <= NEVER], axis=0)


def count_answers(summaries: Floats, n_classes: int, temperature: Any) -> BinnedCounts:
    """Count the best class of each row at its calibrated probability."""
    true, best = summaries[:, CLASSES].T.astype(int)
    weight, right = summaries[:, WEIGHT], summaries[:, RIGHT]
    bins = bins_of(confidence_of(summaries[:, N_FACTS:], n_classes)(temperature or 1.0))
    has_class = true >= 0

    def table(values: Floats, labels: Any, bins: Any) -> sparse.csr_array:
        return sparse.coo_array((values, (labels, bins)), (n_classes, N_BINS)).tocsr()

    # No threshold recalls a class that is not the best, so it goes to the lowest bin.
    missed = table(weight * (1 - right) * has_class, true * has_class, 0 * bins)
    listed, found = table(weight, best, bins), table(weight * right, best, bins)
    pooled = np.array([listed.sum(axis=0), found.sum(axis=0)])
    floor, gains = np.full(n_classes, LOWEST_CUT), pooled[[1] * len(ROW_BETAS)]
    return BinnedCounts(weight.sum(), listed, found + missed, floor, gains, pooled)
