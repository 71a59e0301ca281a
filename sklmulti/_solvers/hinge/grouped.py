"""Bring labels that use much of X close to their optimum, many at a time.

Working sets save little on such a label. Here FISTA runs on the squared hinge itself,
in all features, and each pass over X serves sixteen labels in float32. A step is scaled
by the diagonal of the label's Hessian, with the intercept eliminated, and is taken back
if the loss curves more than was assumed. No label's steps depend on another's.

The result is only a start, which `solver` certifies in float64, and improves if needed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._kernels.hinge.group_fista import WIDTH, GroupFista
from ..._utils.compressed import compressed, nonzeros, with_values
from ..._utils.rows import row_batches
from ..._utils.types import Indices
from ..interrupt import checkpoint
from .design import Design, Weights
from .solver import HingeObjectives, HingeSettings

# A label switches to this solver when its working set would cost over MIN_SHARE of a
# full pass. A pass costs nnz + ROW_COST * n_rows + FEATURE_COST * n_features.
MIN_SHARE, ROW_COST, FEATURE_COST = 0.25, 6, 10
# Only the commonest features stay in the cache. An entry of another adds MISS_COST.
# That keeps wide text with working sets, which leave it fewer weights.
CACHED_FEATURES, MISS_COST = 2**14, 12
# With fewer labels, or fewer entries in X, working sets are always faster.
MIN_LABELS, MIN_ENTRIES = 6, 50_000
# The gap here is an estimate, so it aims at a share of `tol`, as far as float32 allows.
TOL_SHARE, MIN_TOL = 0.8, 1e-4


class ScaledRows(NamedTuple):
    """X in float32, in units that do not depend on those of the data."""

    data: NDArray[Any]
    indices: NDArray[Any]
    indptr: Indices
    weight: NDArray[Any]
    length_factor: NDArray[Any]  # of each row in the metric
    inverse_norm: NDArray[Any]  # of each column, relative to `scale`
    mean: NDArray[Any]
    order: Indices  # of the rows
    scale: float


def max_working_entries(
    design: Design, settings: HingeSettings, n_labels: int
) -> float:
    """Return the `max_entries` from which working sets are the slower way."""
    entries = design.occupied.sum()
    if not (
        settings.squared
        and n_labels >= MIN_LABELS
        and entries >= MIN_ENTRIES * design.unit
        and 2 * design.occupied[: len(design.dense_columns)].sum() < entries
    ):
        return np.inf
    entries += ROW_COST * design.weight.sum()
    entries += MISS_COST * design.occupied[CACHED_FEATURES:].sum()
    return MIN_SHARE * (entries + FEATURE_COST * design.unit * len(design.offset))


@np.errstate(over="ignore")
def scale_rows(design: Design) -> ScaledRows:
    """Lay out the design for `approximate`."""
    shape = len(design.weight), len(design.offset)
    X = sparse.csr_array(design.by_row, shape)
    if design.dense_rows.size:
        X = X + sparse.csr_array(nonzeros(design.dense_rows), shape)
    # Among rows of one length, the CPU predicts where each loop ends.
    order = np.argsort(np.diff(X.indptr), kind="stable")
    X, weight = X[order], design.weight[order] / design.unit
    # A long row couples many features, so each of them has to step more cautiously.
    lengths = np.diff(X.indptr)
    factor = (1 + lengths / np.average(lengths, weights=weight)) / 2
    norm = np.sqrt((weight * factor) @ with_values(X, X.data**2))
    scale = float(norm.max())
    norm[norm < 1e-12 * scale] = scale  # such a column is left to the solver
    X.data /= norm[X.indices]
    return ScaledRows(
        X.data.astype(np.float32),
        X.indices.astype(np.int32, copy=False),
        X.indptr.astype(np.intp),
        weight.astype(np.float32),
        factor.astype(np.float32),
        (scale / norm).astype(np.float32),
        (weight @ X / weight.sum()).astype(np.float32),
        order,
        scale,
    )


def approximate(
    design: Design,
    rows: ScaledRows,
    settings: HingeSettings,
    positives: sparse.csr_array,
    objectives: HingeObjectives,
    start: Weights,
) -> Weights:
    """Return better models than `start`, at the first of each label's alphas."""
    coef, intercept = design.import_weights(start)
    unscale = rows.inverse_norm.astype(np.float64) / rows.scale
    coef = with_values(coef, coef.data / unscale[coef.indices])
    alpha = objectives.alphas[:, 0] / design.unit
    parameters = np.array(
        [
            objectives.pos_weight,
            alpha / rows.scale,
            objectives.l2 / (design.unit * rows.scale**2),
            intercept,
            settings.intercept_penalty * alpha * np.sign(intercept),
        ]
    )
    tol = max(TOL_SHARE * settings.tol, MIN_TOL)
    fista, positives = GroupFista(rows, checkpoint), positives[:, rows.order]
    parts = []
    for group in row_batches(len(alpha), WIDTH):
        given = compressed(positives[group]), compressed(coef[group])
        found = fista.fit(*given, parameters[:, group], design.fit_intercept, tol)
        found[~np.isfinite(found).all(axis=1)] = 0  # weights beyond float32
        weights, intercept[group] = found[:, :-1], found[:, -1]
        parts.append(sparse.csr_array(nonzeros(weights), weights.shape))
    coef = sparse.vstack(parts, "csr")
    arrays = coef.data * unscale[coef.indices], coef.indices, coef.indptr
    return design.export_weights(arrays, intercept)
