"""From scores to probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.link import hinge_probas, map_log_odds, normalise_rows, sigmoids
from .._utils.types import Floats, Indices, Mask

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
# How margins become probabilities: `SIGMOID`, `SOFTMAX`, or ("hinge", floor, knee).
MarginLink = tuple[Any, ...]
SIGMOID, SOFTMAX = ("sigmoid",), ("softmax",)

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

    def of_labels(self, scores: Floats, labels: Indices) -> Floats:
        """Return the probabilities of single scores of these labels."""
        proba = self.of_entries(scores)
        proba[self.absent[labels]], proba[self.always[labels]] = NEVER, ALWAYS
        return proba

    def of_entries(self, scores: Floats) -> Floats:
        """Return the probabilities of single scores, of labels that vary."""
        return calibrated(self.function(scores), self.calibration)

    def of_unlisted(self, proba: Floats) -> Floats:
        """Calibrate what all labels, or each, get on the rows that do not list them."""
        proba = calibrated(proba, None if self.exclusive else self.calibration)
        return np.where(self.absent, NEVER, np.where(self.always, ALWAYS, proba))

    def _normalised(self, proba: Floats) -> Floats:
        proba = np.ascontiguousarray(proba)
        normalise_rows(proba, self.absent.view(np.uint8), LOWEST, HIGHEST)
        return proba


def calibrated(proba: Floats, calibration: Calibration) -> Floats:
    """Calibrate probabilities, overwriting them, and keep them inside (0, 1).

    After a temperature they no longer sum to 1.
    """
    proba = inside_unit(proba)
    if calibration is None:
        return proba
    if isinstance(calibration, float):
        proba **= 1 / calibration
    else:
        proba = np.ascontiguousarray(proba)
        map_log_odds(proba.ravel(), *calibration)
    return inside_unit(proba)


def inside_unit(proba: Floats) -> Floats:
    """Keep probabilities from `LOWEST` to `HIGHEST`, in place. `np.clip` is slower."""
    return np.minimum(np.maximum(proba, LOWEST, out=proba), HIGHEST, out=proba)


def hinge_link(rates: Floats) -> MarginLink:
    """Return the link of hinges whose labels are on these shares of the rows.

    It is about (margin + 1) / 2, with increasing tails below -1 and above a knee.
    """
    rarer = np.sort(np.minimum(rates, 1 - rates))
    rarer = rarer[rarer > 1e-12]
    mean_rate = float(rarer.mean()) if len(rarer) else 0.5
    return "hinge", HINGE_FLOOR_PER_RATE * mean_rate, HINGE_KNEE


def apply_link(link: MarginLink, margins: Floats, exclusive: bool = False) -> Floats:
    """Return probabilities; for `exclusive` classes, up to a factor in each row."""
    if link == SOFTMAX:
        proba = margins - margins.max(axis=1, keepdims=True)
        return np.exp(proba, out=proba)
    if link != SIGMOID:
        return hinge_probas(margins.ravel(), *link[1:]).reshape(margins.shape)
    proba = sigmoids(margins.ravel()).reshape(margins.shape)
    if exclusive and proba.min(initial=1.0) < UNDERFLOW:  # perhaps in a whole row
        rows = np.flatnonzero(proba.max(axis=1) < UNDERFLOW)
        proba[rows] = apply_link(SOFTMAX, margins[rows])
    return proba
