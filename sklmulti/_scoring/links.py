"""From scores to probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._kernels.link import hinge_probas, map_log_odds, normalise_rows, sigmoids
from .._utils.types import Floats, Mask

# The score of a label that is on every training row; its negative, on none. It is
# finite because scikit-learn's metrics refuse infinities.
CERTAIN = 1e30

# The probabilities of those two kinds of label, and the range left to all others.
NEVER = float(np.finfo(np.float64).tiny)
ALWAYS = float(np.nextafter(1.0, 0.0))
LOWEST = 2 * NEVER
HIGHEST = float(np.nextafter(ALWAYS, 0.0))
# Below this the sigmoid is the exponential, and smaller values could underflow.
UNDERFLOW = 1e-100

# A temperature for classes, or the knots and values of a map of log-odds for labels.
Calibration = float | Floats | None

# A hinge's probability at a margin of -1, over the mean rate of its labels; and the
# margin above which it falls behind (margin + 1) / 2. See doc/evidence.rst.
HINGE_FLOOR_PER_RATE = 0.15
HINGE_KNEE = 0.5


@dataclass(frozen=True)
class Link:
    """A model's map from scores to probabilities that lie strictly inside (0, 1).

    `function` returns a new array. Unless the classes are `exclusive`, so that each
    row is scaled to sum to 1, a link of sparse scores must act on each score alone.
    """

    function: Callable[[Floats], Floats]
    exclusive: bool
    absent: Mask  # the labels that were on no training row
    always: Mask  # and those that were on all
    calibration: Calibration = None

    def __call__(self, scores: Floats) -> Floats:
        """Return the probabilities of scores whose last axis is the labels."""
        proba = self.function(scores)
        if self.exclusive:
            proba = self._normalised(proba)
            if self.calibration is not None:
                proba **= 1 / self.calibration
                proba = self._normalised(proba)
        else:
            proba = calibrated(proba, self.calibration)
        proba[..., self.absent] = NEVER
        proba[..., self.always] = ALWAYS
        return proba

    def of_entries(self, scores: Floats) -> Floats:
        """Return the probabilities of single scores, of labels that vary."""
        return calibrated(self.function(scores), self.calibration)

    def _normalised(self, proba: Floats) -> Floats:
        proba = np.ascontiguousarray(proba)
        normalise_rows(proba, self.absent.view(np.uint8), LOWEST, HIGHEST)
        return proba


def calibrated(proba: Floats, calibration: Calibration) -> Floats:
    """Calibrate probabilities, overwriting them, and keep them inside (0, 1).

    After a temperature they no longer sum to 1.
    """
    proba = np.clip(proba, LOWEST, HIGHEST, out=proba)
    if calibration is None:
        return proba
    if isinstance(calibration, float):
        proba **= 1 / calibration
    else:
        proba = np.ascontiguousarray(proba)
        map_log_odds(proba.ravel(), *calibration)
    return np.clip(proba, LOWEST, HIGHEST, out=proba)


def hinge_tails(rates: Floats) -> tuple[float, float]:
    """Return the `tails` of `hinge_link`, for labels of these rates."""
    rarer = np.sort(np.minimum(rates, 1 - rates))
    rarer = rarer[rarer > 1e-12]
    return HINGE_FLOOR_PER_RATE * (
        float(rarer.mean()) if len(rarer) else 0.5
    ), HINGE_KNEE


def hinge_link(scores: Floats, tails: tuple[float, float]) -> Floats:
    """Return about (score + 1) / 2, with increasing tails below -1 and above a knee."""
    return hinge_probas(scores.ravel(), *tails).reshape(scores.shape)


def expit(scores: Floats) -> Floats:
    """Return the sigmoid of the scores."""
    return sigmoids(np.asarray(scores, np.float64).ravel()).reshape(scores.shape)


def scaled_expit(scores: Floats) -> Floats:
    """Return the sigmoid of the scores, up to a factor in each row."""
    proba = expit(scores)
    if proba.min(initial=1.0) < UNDERFLOW:  # perhaps for every class of a row
        rows = np.flatnonzero(proba.max(axis=1) < UNDERFLOW)
        proba[rows] = special.softmax(scores[rows], axis=1)
    return proba
