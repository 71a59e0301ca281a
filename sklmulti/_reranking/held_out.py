"""Make the ranker's training pairs, from rows held out of the first stage."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._core.folds import FitContext, Folds
from .._parallel.blocks import map_blocks
from .._utils.label_weights import weight_unit
from .._utils.rows import row_batches, rows_per_batch, values_at
from .._utils.types import Floats
from .first_stage import FirstStage, Pairs, Plan, without_repeats
from .ranker import Examples

# No further fold is fitted once this many rows have been held out. Of a fold with n
# times as many, every n-th row is used.
ENOUGH_ROWS = 20_000
# To learn to predict a label from its description alone, the ranker needs this many
# right pairs whose label is on none of the fold's training rows. To get them, up to
# this share of the described labels is removed from those rows.
MIN_UNSEEN, MAX_HIDDEN_SHARE = 30, 1 / 3
# Beside the held-out rows, the candidates count as missing so many labels on so many
# rows. So no label is ruled out, however few rows there are.
PRIOR_MISSED, PRIOR_ROWS = 0.5, 5.0


def batch_rows(n_candidates: int) -> int:
    """Return how many rows to describe at once."""
    return rows_per_batch(8 * max(n_candidates, 16))


def held_out_examples(
    folds: Folds, plan: Plan, context: FitContext
) -> tuple[Examples, TrainingData] | None:
    """Return the examples of all folds, and their rows, whose X is the row number."""
    if plan.n_candidates == 0:
        return None
    parts: list[Pairs] = []
    data, targets, weights = folds.data, [], []
    unit, counts = weight_unit(data.weight), data.Y.T @ data.weight
    fit = partial(_fit_fold, plan, counts, unit)
    for stage, test in folds.fit(fit, context, ENOUGH_ROWS):
        if stage is None:
            continue
        # A row says nothing if the fold has seen none of its labels.
        unseen = (stage.prior == 0) & ~plan.described
        n_unseen = test.Y @ unseen.astype(np.intp)
        telling = (n_unseen == 0) | (n_unseen < np.diff(test.Y.indptr))
        if not telling.any():
            continue
        test = without_repeats(test.take(np.flatnonzero(telling)), unit)
        if (step := len(test.weight) // ENOUGH_ROWS) > 1:
            test = test.take(np.arange(0, len(test.weight), step))
        batches = row_batches(len(test.weight), batch_rows(plan.n_candidates))
        parts += map_blocks(
            _pairs,
            (stage, test.X),
            batches,
            sizes=[batch.stop - batch.start for batch in batches],
            unit="row",
            **context.workers._asdict(),
        )
        targets.append(test.Y)
        weights.append(test.weight)
    if not parts:
        return None
    labels, log_odds, evidence = (
        np.concatenate([p[i] for p in parts]) for i in range(3)
    )
    pairs = Pairs(labels, log_odds, evidence, parts[0].names)
    Y, weight = sparse.csr_array(sparse.vstack(targets, "csr")), np.concatenate(weights)
    rows = TrainingData(
        np.arange(len(weight)), data.target._replace(indicator=Y), weight * unit
    )
    return Examples(pairs, values_at(Y, labels) > 0, weight), rows


def outside_rate(
    held_out: tuple[Examples, TrainingData] | None, plan: Plan, exclusive: bool
) -> float:
    """Return how often a label is right on a row where it is no candidate."""
    n_labels = np.count_nonzero(plan.eligible)
    if n_labels == plan.n_candidates:
        return 0.0
    missed, n_pairs = PRIOR_MISSED, PRIOR_ROWS * n_labels
    if held_out:
        (_, right, weight), rows = held_out
        missed += weight @ (rows.Y @ (1.0 * plan.eligible) - right.sum(axis=1))
        n_pairs += weight.sum() * (n_labels - plan.n_candidates)
    # The floors of all classes together leave the candidates at least a half.
    return float(min(missed / n_pairs, 0.5 / n_labels if exclusive else 0.5))


def _pairs(shared: tuple[FirstStage, Any], rows: slice) -> Pairs:
    return shared[0].pairs(shared[1][rows])


def _fit_fold(
    plan: Plan, counts: Floats, unit: float, train: TrainingData, context: FitContext
) -> FirstStage | None:
    """Fit a first stage, unless the rows have only one class."""
    if (plan.described & (counts == 0)).any():
        train = _hide_labels(train, plan, counts, unit)
    if train.target.kind == "classes" and np.ptp(train.Y.indices) == 0:
        return None
    return FirstStage.fit(plan, train, context)


def _hide_labels(
    train: TrainingData, plan: Plan, counts: Floats, unit: float
) -> TrainingData:
    """Drop the rows of the rarest described labels, until `MIN_UNSEEN` is met.

    `counts` has the weight of each label in all folds.
    """
    seen = train.Y.T @ train.weight
    labels = np.flatnonzero(plan.described & plan.eligible & (counts > 0))
    labels = labels[np.argsort(seen[labels], kind="stable")]
    held_out = (counts - seen)[labels] / unit
    needed = np.count_nonzero(np.cumsum(held_out) - held_out < MIN_UNSEEN)
    hidden = labels[: min(needed, int(MAX_HIDDEN_SHARE * len(labels)))]
    kept = np.flatnonzero(np.diff(train.Y[:, hidden].indptr) == 0)
    return train.take(kept) if 2 * len(kept) >= len(train.weight) else train
