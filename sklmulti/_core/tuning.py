"""Calibrate a model and count its probabilities, on rows that it has not seen."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._parallel.threads import single_threaded_blas
from .._scoring.links import Calibration
from .._scoring.scores import DenseScores, Scores
from .._utils.label_weights import weight_unit
from .._utils.types import Floats
from ..model_selection._counts import BatchCounts, BinnedCounts, Counter
from .calibration import fit_log_odds_map, fit_temperature, summarise_classes
from .data import TrainingData
from .scorer import BatchScorer

# A model, and rows that it was not fitted on.
HeldOut = tuple[BatchScorer, TrainingData]


class Validation(NamedTuple):
    """What validation rows say of a model."""

    # Of its own probabilities; None for over two classes.
    counts: BinnedCounts | None = None
    calibration: Calibration = None


def validate(
    data: TrainingData, folds: Iterable[HeldOut], calibrate: bool
) -> Validation:
    """Score the test rows of each fold of `data` once, with its uncalibrated model."""
    exclusive, unit = data.target.kind == "classes", weight_unit(data.weight)
    counter = None
    if data.target.is_binary or not exclusive:
        counter = Counter(data.Y[:, [1]] if exclusive else data.Y, data.weight / unit)
    summaries = []
    for scorer, test in folds:
        count = partial(_count_batch, counter, exclusive)
        batches = scorer.map(test.X, count, test.Y, test.weight / unit, test.unknown)
        for counts, summary in batches:
            summaries.append(summary)
            if counter is not None and counts is not None:
                counter.add(counts)
        del scorer, batches  # so that no two folds' models are in memory at once

    calibration: Calibration = None
    with single_threaded_blas():
        if calibrate and summaries and exclusive:
            calibration = fit_temperature(np.vstack(summaries), data.Y.shape[1])
        elif calibrate and counter is not None:
            calibration = fit_log_odds_map(*counter.pooled)
    return Validation(counter.result() if counter else None, calibration)


def _count_batch(
    counter: Counter | None,
    exclusive: bool,
    scores: Scores,
    Y: sparse.csr_array,
    weight: Floats,
    unknown: sparse.csr_array | None,
) -> tuple[BatchCounts | None, Any]:
    proba = scores.as_proba()
    summary = summarise_classes(proba, Y, weight) if exclusive else None
    if counter is None:
        return None, summary
    if exclusive:  # a threshold is for the second of two classes
        proba, Y = DenseScores(proba.to_dense()[:, [1]]), Y[:, [1]]
    return counter.count(proba, Y, weight, unknown), summary
