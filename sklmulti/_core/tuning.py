"""Calibrate a model and count its probabilities, on rows that it has not seen."""

import reprlib
import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._parallel.threads import single_threaded_blas
from .._scoring.links import Calibration
from .._scoring.scores import DenseScores, Scores
from .._utils.indicators import Target
from .._utils.label_weights import weight_unit
from .._utils.types import Floats
from ..model_selection._counts import BinnedCounts, Counter, PackedCounts
from .answers import WEIGHT, count_answers, summarise_answers
from .calibration import fit_log_odds_map, fit_temperature
from .data import TrainingData
from .scorer import BatchScorer

# A model, and rows that it was not fitted on.
HeldOut = tuple[BatchScorer, TrainingData]


class Validation(NamedTuple):
    """What validation rows say of a model."""

    # Of its own probabilities; None for over two classes.
    counts: PackedCounts | None = None
    calibration: Calibration = None
    answers: PackedCounts | None = None  # of the best class's calibrated probability

    @classmethod
    def of(
        cls,
        counts: BinnedCounts | None,
        calibration: Calibration,
        answers: BinnedCounts | None,
    ) -> "Validation":
        """Pack the counts, which a model seldom reads."""
        own, of_answers = (c.pack() if c else None for c in (counts, answers))
        return cls(own, calibration, of_answers)


def known_labels(target: Target, n_known: int, outlier_label: Any) -> Target:
    """Leave out the tags that the model lacks, which are in the last columns.

    A row of the outlier label is left with no class.
    """
    Y, new = target.indicator, target.labels[n_known:].tolist()
    is_new = Y.indices >= n_known
    if target.kind == "classes":
        is_new = Y.indices >= n_known + (new[:1] == [outlier_label])
        if is_new.any():
            raise ValueError(
                "y has a class that the model was not fitted on, first at row "
                f"{is_new.argmax()}. Leave such rows out, or give them outlier_label."
            )
    if 2 * is_new.sum() > Y.nnz:
        message = (
            f"{is_new.mean():.0%} of the tags in y are unknown to the model, such as "
            f"{reprlib.repr(new[:3])}; its own are like {target.labels.tolist()[0]!r}. "
            "Unless they are really new, the tuned probabilities would be far too low."
        )
        if is_new.all():
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)
    return target._replace(indicator=Y[:, :n_known], labels=target.labels[:n_known])


def validate(
    data: TrainingData, folds: Iterable[HeldOut], calibrate: bool
) -> Validation:
    """Score the test rows of each fold of `data` once, with its uncalibrated model."""
    counts, summaries = score_held_out(data, folds)
    calibration, answers = conclude(counts, summaries, data.Y.shape[1], calibrate)
    return Validation.of(counts, calibration, answers)


def score_held_out(
    data: TrainingData, folds: Iterable[HeldOut], lowest: float | None = None
) -> tuple[BinnedCounts | None, list[Floats]]:
    """Return the counts of labels, as `Counter` does, and the summaries of classes."""
    exclusive, unit = data.target.kind == "classes", weight_unit(data.weight)
    counter = None
    if data.target.is_binary or not exclusive:
        counter = Counter(
            data.Y[:, [1]] if exclusive else data.Y, data.weight / unit, lowest
        )
    summaries = []
    for scorer, test in folds:
        count = partial(_count_batch, counter, exclusive)
        batches = scorer.map(test.X, count, test.Y, test.weight / unit, test.unknown)
        for counts, summary in batches:
            summaries.append(summary)
            if counter is not None and counts is not None:
                counter.add(counts)
        del scorer, batches  # so that no two folds' models are in memory at once

    return counter.result() if counter else None, summaries if exclusive else []


def conclude(
    counts: BinnedCounts | None, summaries: list[Floats], n_labels: int, calibrate: bool
) -> tuple[Calibration, BinnedCounts | None]:
    """Return the calibration and, from the summaries of classes, counts of answers."""
    with single_threaded_blas():
        if not summaries:
            line = fit_log_odds_map(*counts.pooled) if calibrate and counts else None
            return line, None
        rows = np.vstack(summaries)
        with_class = rows[rows[:, 0] >= 0, WEIGHT:]
        temperature = fit_temperature(with_class, n_labels) if calibrate else None
        return temperature, count_answers(rows, n_labels, temperature)


def _count_batch(
    counter: Counter | None,
    exclusive: bool,
    scores: Scores,
    Y: sparse.csr_array,
    weight: Floats,
    unknown: sparse.csr_array | None,
) -> tuple[BinnedCounts | None, Any]:
    """Return a batch's counts, and the summaries of its classes if it has those."""
    proba = scores.as_proba()
    summary = summarise_answers(proba, Y, weight) if exclusive else None
    if counter is None:
        return None, summary
    if exclusive:  # a threshold is for the second of two classes
        proba, Y = DenseScores(proba.to_dense()[:, [1]]), Y[:, [1]]
    return counter.count(proba, Y, weight, unknown), summary
