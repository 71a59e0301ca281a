"""Trained label trees, indexed for prediction."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.labels import LabelFacts
from .._core.scorer import LastResult
from .._kernels.tree.beam import BeamSearch, ForestIndex
from .._linear.weights import SparseWeights
from .._scoring.links import (
    CERTAIN,
    Calibration,
    Link,
    MarginLink,
    apply_link,
    calibrated,
)
from .._scoring.scores import (
    DenseScores,
    Scores,
    SparseScores,
    best_first,
    calibrate_listed,
)
from .._solvers.tree.forest import Forest
from .._utils.compressed import LightCsr, compressed, nonzeros
from .._utils.types import Floats


class TreeModel:
    """A forest, the link of its hinges, and the power of a path above its leaf."""

    def __init__(
        self,
        forest: Forest,
        link: MarginLink,
        upper_power: float,
        labels: LabelFacts,
        n_features: int,
    ) -> None:
        self.forest, self.link, self.upper_power = forest, link, upper_power
        self.labels, self._unreached_order = labels, best_first(labels.constant_scores)
        self._unreached = labels.link(np.copy, None).of_unlisted(np.zeros(1))
        self._index, self._last = None, LastResult()
        if forest.depth > 1 or forest.n_trees > 1:
            self._index = ForestIndex(forest)
            return
        # A lone leaf is a flat model, which needs no search.
        places = forest.target[forest.weight_child], forest.weight_feature
        shape = len(labels.names), n_features
        self._weights = SparseWeights(sparse.coo_array((forest.weight, places), shape))
        self._intercept = labels.constant_scores
        self._intercept[forest.target] = np.clip(forest.intercept, -CERTAIN, CERTAIN)

    @classmethod
    def from_state(cls, state: Any, labels: LabelFacts, n_features: int) -> "TreeModel":
        """Undo `to_state`. Kernels trust the arrays, so damaged ones are refused."""
        arrays, link, upper_power = state
        try:
            forest = Forest(**arrays)
            forest.check(len(labels.names))
            return cls(forest, link, upper_power, labels, n_features)
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise ValueError(f"The stored tree is damaged: {error}.") from error

    def to_state(self) -> tuple[Any, ...]:
        """Return what cannot be derived, in classes that a pickle may name."""
        return self.forest._asdict(), self.link, self.upper_power

    def scores(self, X: Any, beam_size: int, calibration: Calibration) -> Scores:
        """Score a batch of validated rows."""
        link, rest = self._last.get(self._prepare, calibration)
        if self._index is None:
            margins = self._weights.margins(X, self._intercept)
            return DenseScores(margins, link, reports_proba=True)
        beam_size = min(beam_size, len(self.forest.first_child))
        rows = compressed(X) if sparse.issparse(X) else nonzeros(X)
        _, floor, knee = self.link
        search = BeamSearch(self._index, rows, beam_size, floor, knee, self.upper_power)
        proba = LightCsr._make((*search.run(), (X.shape[0], len(rest))))
        order = self._unreached_order
        if link.exclusive or calibration is None:
            return SparseScores(calibrate_listed(proba, link), rest, None, order)
        # A calibration keeps the order, so a ranking needs it only for a few labels.
        calibrated(proba.data, None)
        link = replace(link, function=np.copy)
        return SparseScores(
            proba, self._unreached, link, order, rest, reports_proba=True
        )

    def _prepare(self, calibration: Calibration) -> tuple[Link, Floats]:
        """Return the whole link, and the probabilities of labels outside the beams."""
        link = self.labels.link(partial(apply_link, self.link), calibration)
        return link, link.of_unlisted(np.zeros(1))
