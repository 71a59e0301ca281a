"""`partial_fit` for the hinge."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._core.batches import read_batch_target
from .._core.data import TrainingData
from .._core.labels import LabelFacts
from .._core.scorer import BatchScorer
from .._core.tally import Tally
from .._core.thresholds import NOT_CHOSEN
from .._core.tuning import Validation
from .._solvers.repeats import merge_rows
from .._utils.params import is_auto
from .._utils.types import Self
from .base import LinearClassifier
from .problem import PROXIMAL
from .stream import Stream
from .stream_units import ENOUGH_ROWS, measure_units

# Rows are scored before they are learnt, a piece at a time, so a piece must be small
# beside what has been learnt. It has this share of the rows so far, within limits.
PIECE_SHARE, PIECE_ROWS = 0.5, (25, 50_000)

# The state from which each of two attributes is derived.
_SOURCES = {"_model": "_stream", "_validation": "_tally"}


class OnlineHinge(LinearClassifier):
    """The part of `RobustHingeClassifier` that learns from a stream.

    A call updates only `_stream` and `_tally`. The model and its validation, which cost
    time in the size of the model, follow from those when they are first needed.
    """

    _stream: Stream
    _tally: Tally

    _model: Any = cached_property(lambda self: self._stream.model())
    _validation: Any = cached_property(
        lambda self: self._tally.validation(self._labels)
    )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SOURCES:  # the stream will go on from the new value
            self.__dict__.pop(_SOURCES[name], None)
        super().__setattr__(name, value)

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more rows, by one pass of online proximal gradient.

        It starts a model, or continues one from `fit`. Thresholds and calibration
        follow the scores that the rows get before they are learnt. If it fails, the
        estimator is left as it was. See :ref:`life`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows that the model has not seen.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their classes or labels. New classes and tags may appear in any call, and
            earlier rows do not count against them. A matrix keeps its columns.
        classes : array-like of shape (n_labels,), default=None
            Classes or tags to add to `labels_` now, though no row has them yet; or the
            names of the columns of a matrix.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 repeats a row, and one of 0 drops it.

        Returns
        -------
        self : object
            The estimator.
        """
        with self._fitting() as context:
            last = context.last_labels
            X = self._check_X(X, reset=last is None)
            target = read_batch_target(y, classes, last, self.unknown, may_grow=True)
            data = TrainingData.checked(X, target, sample_weight).with_weight()
            stream, tally = self._resume(data, last)
            if len(target.labels) > len(known := stream.labels.names):
                source = np.full(len(target.labels), -1)
                source[np.searchsorted(target.labels, known)] = np.arange(len(known))
                stream = stream.with_labels(self, target.labels, source)
                tally = tally.with_labels(stream.labels, source)
            self._labels = stream.labels
            stream, tally = self._learn(_merged_and_shuffled(data), stream, tally)
            self._set_labels(stream.labels)
            for name in *_SOURCES, "n_iter_", "dual_gap_":
                self.__dict__.pop(name, None)
            self._stream, self._tally, self._thresholds = stream, tally, NOT_CHOSEN
            self.alpha_, self.l2_ = stream.penalties(self)
            self.penalty_factor_, self.solver_ = stream.units.factors, PROXIMAL
        return self

    def _resume(
        self, data: TrainingData, last: LabelFacts | None
    ) -> tuple[Stream, Tally]:
        """Return the state so far, or else make it from the present model."""
        stream = self.__dict__.get("_stream")
        labels = last or LabelFacts.of_batch(data).without_rows()
        factors: Any = "auto" if is_auto(self.alpha) else None
        if factors and labels.known[-1] > max(data.weight.sum(), ENOUGH_ROWS):
            factors = self.penalty_factor_  # which come from more rows
        before = stream.units if stream else None
        units = measure_units(data, before, bool(self.fit_intercept), factors)
        if stream and units.n_measured == stream.units.n_measured:
            stream = replace(stream, units=units)
        else:
            stream = Stream.start(self, units, labels, self._model if last else None)
        tally = self.__dict__.get("_tally")
        return stream, tally or Tally.after(self._validation if last else Validation())

    def _learn(
        self, data: TrainingData, stream: Stream, tally: Tally
    ) -> tuple[Stream, Tally]:
        tunes, n_rows, stop = self._tunes, data.Y.shape[0], 0
        while (start := stop) < n_rows:
            last = stream.labels
            n_seen = last.known[-1] / stream.units.weight
            stop = min(start + int(np.clip(PIECE_SHARE * n_seen, *PIECE_ROWS)), n_rows)
            piece = data.take(np.arange(start, stop)) if stop - start < n_rows else data
            stream, model, X = stream.learn(self, piece)
            if tunes:
                scores = partial(model.scores, labels=last, calibration=None)
                scorer = BatchScorer(scores, model.batch_rows, self.n_jobs)
                tally = tally.with_rows(scorer, replace(piece, X=X), n_seen)
        tally = tally if tunes else Tally.after(Validation())
        return stream, tally._replace(calibrate=self._calibrates)

    def __getstate__(self) -> dict[str, Any]:
        # What is derived is stored too, so that any later release predicts the same.
        for name in *_SOURCES, "thresholds_":
            hasattr(self, name)
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._restore("_stream", Stream.from_state)
        self._restore("_tally", Tally.from_state)


def _merged_and_shuffled(data: TrainingData) -> TrainingData:
    """Merge repeated rows and shuffle them, as a chunk may be sorted by label."""
    X = sparse.csr_array(data.X, dtype=np.float64)
    if X.shape[0] == 1:
        return replace(data, X=X)
    X, marks, weight = merge_rows(X, data.marks, data.weight)
    Y, unknown = (A.astype(np.int8) for A in (marks > 0, marks < 0))
    target = data.target._replace(indicator=Y, unknown=unknown if unknown.nnz else None)
    order = np.random.RandomState(0).permutation(len(weight))
    return TrainingData(X, target, weight).take(order)
