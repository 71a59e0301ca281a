"""Validation that follows a stream, from each row's scores before it is learnt.

Old scores come from an older model, and perhaps from other data, so they fade.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Floats, Indices
from ..model_selection._counts import BinnedCounts
from .answers import CLASSES, N_FACTS, WEIGHT
from .calibration import N_BEST_CLASSES
from .data import TrainingData
from .folds import ENOUGH_TO_TUNE
from .labels import LabelFacts
from .scorer import BatchScorer
from .tuning import Validation, conclude, score_held_out

# Scores fade e-fold over this share of the rows so far, or over so many rows at most.
FADING_SHARE, MOST_FADING_ROWS = 0.4, 200_000
# Labels are counted above this probability, and classes on the latest rows only.
LOWEST_COUNTED, MOST_SUMMARIES = 0.02, 3000


class Tally(NamedTuple):
    """What a stream's rows, and the validation before them, say of its model."""

    counts: BinnedCounts | None
    # For classes: the latest rows' `summarise_answers`, and the validation before them.
    summaries: Floats
    answers: BinnedCounts | None
    temperature: float | None
    calibrate: bool = False

    @classmethod
    def after(cls, found: Validation) -> "Tally":
        """Go on from what `fit` or `tune` has found."""
        counts, calibration, answers = found
        return cls(
            BinnedCounts.unpack(counts) if counts else None,
            np.empty((0, N_FACTS + N_BEST_CLASSES)),
            BinnedCounts.unpack(answers) if answers else None,
            calibration if isinstance(calibration, float) else None,
        )

    def with_labels(self, labels: LabelFacts, source: Indices) -> "Tally":
        """Make room for new labels, where `source` is -1."""
        counts = None if labels.exclusive else self.counts and self.counts.take(source)
        summaries, moved = self.summaries.copy(), np.flatnonzero(source >= 0)
        summaries[:, CLASSES] = moved[summaries[:, CLASSES].astype(np.intp)]
        answers = self.answers and self.answers.take(source)
        return Tally(counts, summaries, answers, self.temperature)

    def with_rows(
        self, scorer: BatchScorer, data: TrainingData, n_seen: float
    ) -> "Tally":
        """Count shuffled rows, which follow `n_seen` others; of many, only some."""
        horizon = min(FADING_SHARE * n_seen + 1, MOST_FADING_ROWS)
        fade = float(np.exp(-(n_rows := data.Y.shape[0]) / horizon))
        if (n_scored := int(n_rows * ENOUGH_TO_TUNE / horizon) + 1) < n_rows:
            data = data.take(np.arange(n_scored))
        counts, new = score_held_out(data, [(scorer, data)], LOWEST_COUNTED)
        if counts and self.counts:
            counts = self.counts.blend(fade, counts)
        width = self.summaries.shape[1]
        padded = [np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in new]
        summaries = np.vstack([self.summaries, *padded])
        summaries[: len(self.summaries), WEIGHT] *= fade
        answers = self.answers and self.answers.blend(fade)
        return Tally(counts, summaries[-MOST_SUMMARIES:], answers, self.temperature)

    def validation(self, labels: LabelFacts) -> Validation:
        """Return the counts, and the calibration that they call for."""
        n_labels = len(labels.names)
        rows = [self.summaries[:, : N_FACTS + max(n_labels, 2)]] * labels.exclusive
        calibration, answers = conclude(self.counts, rows, n_labels, self.calibrate)
        if self.answers and self.answers.n_rows and answers:  # from `fit` or `tune`
            logs = np.log(np.append(self.temperature or 1.0, calibration or 1.0))
            mean = np.average(logs, weights=[self.answers.n_rows, answers.n_rows])
            calibration = float(np.exp(mean)) if self.calibrate else None
            answers = self.answers.blend(1.0, answers)
        return Validation.of(self.counts, calibration, answers)

    def to_state(self) -> tuple[Any, ...]:
        """Return the fields in classes that a pickle may name."""
        return tuple(vars(f) if isinstance(f, BinnedCounts) else f for f in self)

    @classmethod
    def from_state(cls, state: tuple[Any, ...]) -> "Tally":
        """Undo `to_state`."""
        return cls._make(BinnedCounts(**f) if isinstance(f, dict) else f for f in state)
