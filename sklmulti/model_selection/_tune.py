"""Tune thresholds for the probabilities or margins of any model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special
from sklearn.utils import check_array

from .._scoring.adapter import parts_of
from .._scoring.scores import DenseScores, SparseScores
from .._utils.frames import as_frame, column_names
from .._utils.label_weights import weight_unit
from .._utils.names import are_positions
from .._utils.rows import row_batches, rows_per_batch
from .._utils.targets import aligned_target, encode_target
from .._utils.types import Floats
from .._utils.validation import canonical_csr, check_sample_weight
from ._counts import Counter
from ._goals import GOAL, as_goal, meet_goal

# Margins are counted at the log-odds `MARGIN_SLOPE * arcsinh(standardised margin)`. As
# they are, an SVM's would crowd into a few bins. The arcsinh keeps the extremes apart,
# and slopes of 1.5 to 4 did about equally well on held-out rows.
MARGIN_SLOPE = 3.0


def tune_thresholds(
    Y_true: Any,
    proba: Any,
    goal: Any = "auto",
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Choose a threshold per label, so that `proba > thresholds` meets a goal.

    Rare labels borrow evidence from labels of like frequency, so the thresholds do
    better on new rows than each label's own optimum; see :ref:`thresholds`.

    Parameters
    ----------
    Y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one of two classes per row. Missing
        values in a matrix are unknown entries, and are left out.
    proba : {array-like, sparse matrix} of shape (n_samples, n_labels)
        Probabilities from a model that was not fitted on these rows. A sparse matrix
        may leave out those too low to matter. A list of one (n_samples, 2) array per
        label, as forests give, works too. For two classes: both columns, or the second
        alone. A dense array with values outside 0 to 1 holds margins, such as those of
        `decision_function`, and the thresholds are then margins too.
    goal : {"auto", "f1_micro", "f1_macro", "f1_samples"} or goal, default="auto"
        "auto" maximises the sum of micro- and macro-F1. The goals are :class:`FScore`,
        :class:`PrecisionAtLeast` and :class:`RecallAtLeast`. For two classes, a goal is
        about the second.
    labels : array-like of shape (n_labels,), default=None
        The tag or class of each column of `proba`; by default its column names, or else
        those of `Y_true`, sorted. Other tags are left out.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of 2 repeats a row, and one of 0 drops it.

    Returns
    -------
    thresholds : ndarray of shape (n_labels,), or (1,) for two classes
        A label with no positive row gets one that none of its values exceeds.

    Examples
    --------
    >>> from sklmulti.model_selection import tune_thresholds
    >>> Y = [[1, 0], [1, 1], [0, 1], [0, 0]]
    >>> proba = [[0.4, 0.05], [0.3, 0.2], [0.1, 0.3], [0.05, 0.1]]
    >>> (proba > tune_thresholds(Y, proba, "f1_macro")).astype(int).tolist()
    [[1, 0], [1, 1], [0, 1], [0, 0]]
    """
    GOAL.check("goal", goal)
    if labels is None and (frame := as_frame(proba)) is not None and frame.shape[1] > 1:
        names = column_names(frame)
        labels = None if are_positions(names.tolist(), names[:0]) else names
    Y, unknown, proba = _common_shape(Y_true, _check_proba(proba), labels)
    weight = check_sample_weight(sample_weight, Y.shape[0])
    if not weight.all():
        kept = np.flatnonzero(weight)
        Y, proba, weight = Y[kept], proba[kept], weight[kept]
        unknown = None if unknown is None else unknown[kept]
    weight = weight / weight_unit(weight)

    counter, seen = Counter(Y, weight), Y.T @ weight > 0
    are_margins = proba.min() < 0 or proba.max() > 1
    if are_margins:
        centre, spread = _centre_and_spread(proba, np.outer(weight, seen), unknown)
    row_size = proba.size // Y.shape[0] + 1  # of a sparse matrix, the stored entries
    for rows in row_batches(Y.shape[0], rows_per_batch(row_size + 64)):
        part = proba[rows].astype(np.float64)
        if are_margins:
            part = special.expit(MARGIN_SLOPE * np.arcsinh((part - centre) / spread))
        scores = (
            SparseScores(part, np.zeros(Y.shape[1]))
            if sparse.issparse(part)
            else DenseScores(part)
        )
        by_row = parts_of((Y, weight, unknown), rows)
        counter.add(counter.count(scores.times(seen), *by_row))
    goal = as_goal(goal)
    thresholds = meet_goal(goal, counter.result())
    if are_margins:
        standardised = np.sinh(special.logit(thresholds) / MARGIN_SLOPE)
        thresholds = centre + spread * standardised
    if (unseen := np.flatnonzero(~seen)).size:
        values = proba[:, unseen]
        if unknown is not None:
            values = values - unknown[:, unseen].multiply(values)
        highest = values.max(axis=0)
        highest = highest.toarray().ravel() if sparse.issparse(highest) else highest
        thresholds[unseen] = np.maximum(thresholds[unseen], highest)
    return thresholds


def _centre_and_spread(
    margins: Floats, weight: Floats, unknown: sparse.csr_array | None
) -> tuple[float, float]:
    """Return the median of the known entries, and the others' median distance from it.

    Medians ignore the huge margins that a fold's model may give a label that it lacks.
    """
    if unknown is not None:
        weight[unknown.nonzero()] = 0
    centre = _median(margins, weight)
    distance = np.abs(margins - centre)
    return centre, _median(distance, weight * (distance > 0)) or 1.0


def _median(values: Floats, weight: Floats) -> float:
    order = np.argsort(values, axis=None)
    below = np.cumsum(weight.take(order))
    return float(values.take(order[np.searchsorted(below, below[-1] / 2)]))


def _check_proba(proba: Any) -> Any:
    """Return a 2-D array, or a CSR array of values from 0 to 1."""
    if sparse.issparse(proba):
        proba = canonical_csr(proba, "proba")
    elif isinstance(proba, list) and proba and np.ndim(proba[0]) == 2:
        # A label that never varied in training has only one column.
        proba = np.column_stack([np.asarray(p)[:, 1:].sum(axis=1) for p in proba])
    proba = check_array(proba, accept_sparse="csr", ensure_2d=False, input_name="proba")
    if not sparse.issparse(proba):
        return proba.reshape(len(proba), -1)
    for extreme in proba.min(), proba.max():
        if not 0 <= extreme <= 1:
            raise ValueError(
                f"A sparse proba must hold probabilities, from 0 to 1; got {extreme}. "
                "Pass margins as a dense array."
            )
    return sparse.csr_array(proba)


def _common_shape(
    Y_true: Any, proba: Any, labels: ArrayLike | None
) -> tuple[sparse.csr_array, sparse.csr_array | None, Any]:
    """Return y, its unknown entries and proba, with a column for each threshold."""
    target = encode_target(Y_true, unknown="ignore")
    names, kind = target.labels, target.kind
    if labels is not None:
        names = np.asarray(labels)
        target = aligned_target(Y_true, names, kind, unknown="ignore")
    Y = target.indicator[:, : len(names)]
    if kind == "classes":
        if len(names) != 2:
            raise ValueError(
                f"A 1-D Y_true must have two classes; got {len(names)}. More classes "
                "are predicted by the arg max, with no threshold."
            )
        Y, proba = Y[:, [1]], proba[:, [1]] if proba.shape[1] == 2 else proba
    if proba.shape != Y.shape:
        advice = " Name the columns with labels=." if kind == "tags" else ""
        raise ValueError(
            f"proba must have shape {Y.shape}, a value per row and label of Y_true; "
            f"got {proba.shape}.{advice}"
        )
    return Y, target.unknown, proba
