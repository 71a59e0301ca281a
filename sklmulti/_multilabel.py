"""From scores to labels: the rule that the multilabel estimators share."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Tags

from ._base import BaseClassifier, Floats
from ._folds import make_folds
from ._links import HIGHEST, NEVER
from ._params import CV, NONE, integer, one_of, real, sequence_of
from ._rows import take_rows
from ._targets import Target, decode_target, indicator
from .model_selection._thresholds import GOALS, PROBA_FLOOR, ThresholdTuner

Self = TypeVar("Self", bound="MultilabelClassifier")


class MultilabelClassifier(BaseClassifier):
    """A classifier with the parameters `threshold`, `cv` and `min_labels`.

    By default `threshold=None` cuts probabilities at 0.5. A subclass with another
    rule of its own sets `_own_threshold` to None and supplies `_own_rule`.
    """

    _rules = BaseClassifier._rules | {
        "threshold": NONE | one_of(*GOALS) | real(0, 1) | sequence_of(real(0, 1)),
        "cv": CV,
        "min_labels": integer(0),
    }
    _own_threshold: float | None = 0.5

    threshold: Any
    cv: Any
    min_labels: int

    def _own_rule(self, X: Any) -> sparse.csr_array:
        """Return the indicator that `threshold=None` predicts on a multilabel task."""
        raise NotImplementedError

    def _fit(self, X: Any, target: Target, weight: Floats | None) -> None:
        rule = self._decision_rule(target)
        training = self._prepare(X, target, weight)
        models = self._fold_models(X, target, weight)
        rule = self._tuned(rule, models, X, target, weight)
        self._fit_model(*training)
        self._set_thresholds(rule)

    def _decision_rule(self, target: Target) -> Any:
        """Return None, a goal or thresholds, once they are known to suit the target."""
        rule, n_labels = self.threshold, len(target.labels)
        exclusive = target.kind == "classes"
        if self.min_labels > (most := 1 if exclusive else n_labels):
            raise ValueError(
                f"min_labels must be at most {most}, the labels that a row of this "
                f"target can have; got {self.min_labels}."
            )
        if rule is None or (exclusive and isinstance(rule, str) and rule == "auto"):
            return None if exclusive else self._own_threshold
        if exclusive and n_labels > 2:
            raise ValueError(
                f"threshold must be None or 'auto' for a target of {n_labels} classes, "
                f"which is predicted by the arg max; got {rule!r}."
            )
        if np.ndim(rule) and len(rule) != (expected := 1 if exclusive else n_labels):
            raise ValueError(
                f"threshold must hold one value per label, {expected} in all; "
                f"got {len(rule)}."
            )
        return rule

    @property
    def _n_thresholds(self) -> int:
        """One per label; in a binary target, for the second class alone."""
        return 1 if self._exclusive else len(self.labels_)

    def _fold_copy(self: Self) -> Self:
        """Return an unfitted copy, to be fitted on validated rows of one fold."""
        model = copy(self)
        model.cv = 2  # a generator of splits cannot be cloned
        model = clone(model)
        model._is_fold = True
        if hasattr(self, "n_features_in_"):
            model.n_features_in_ = self.n_features_in_
        return model

    def _fold_models(
        self: Self, X: Any, target: Target, weight: Floats | None
    ) -> Iterator[tuple[Self, NDArray[np.intp]]]:
        """Yield a model of each fold's training rows, and the fold's test rows."""
        for train, test in make_folds(self.cv, X, target, weight):
            model = self._fold_copy()
            model._fit_model(*model._prepare(*select(X, target, weight, train)))
            yield model, test

    def _tuned(
        self: Self,
        rule: Any,
        models: Iterable[tuple[Self, NDArray[np.intp]]],
        X: Any,
        target: Target,
        weight: Floats | None,
    ) -> float | Floats | None:
        """Turn a goal into thresholds, on each model's test rows; pass others on."""
        if not isinstance(rule, str):
            return rule
        tuner = ThresholdTuner(self._n_thresholds, rule)
        for model, test in models:
            model._feed(tuner, *select(X, target, weight, test))
        return tuner.thresholds()

    def _feed(
        self, tuner: ThresholdTuner, X: Any, target: Target, weight: Floats | None
    ) -> None:
        """Show the tuner this model's probabilities."""
        floor = np.full(len(self.labels_), PROBA_FLOOR)
        start = 0
        for proba in self._map_rows(partial(type(self)._proba_above, cut=floor), X):
            batch = slice(start, start := start + proba.shape[0])
            Y = target.indicator[batch]
            if self._exclusive:
                Y, proba = Y[:, [1]], proba[:, [1]]
            tuner.add(Y, proba, None if weight is None else weight[batch])

    def _set_thresholds(self, rule: float | Floats | None) -> None:
        self.thresholds_: Floats | None = None
        if rule is not None:
            cut = np.full(self._n_thresholds, rule, dtype=np.float64)
            # Not even a threshold of 0 or 1 overrules a label that never varied.
            absent, always = self._absent[-len(cut) :], self._always[-len(cut) :]
            cut[absent] = np.maximum(cut[absent], NEVER)
            cut[always] = np.minimum(cut[always], HIGHEST)
            self.thresholds_ = cut

    def _proba_above(self, X: Any, cut: Floats) -> sparse.csr_array:
        """Return the probabilities above each label's `cut`, in canonical CSR."""
        proba = self._proba(X)
        above = np.flatnonzero(proba > cut)
        rows, labels = np.divmod(above, proba.shape[1])
        indptr = np.searchsorted(rows, np.arange(len(proba) + 1))
        return sparse.csr_array((proba.ravel()[above], labels, indptr), proba.shape)

    def _decide(self, X: Any) -> sparse.csr_array:
        if self._exclusive:
            if self.thresholds_ is None:
                return super()._decide(X)
            second = self._proba(X)[:, 1] > self.thresholds_
            return indicator(second, np.arange(len(second) + 1), 2)
        if self.thresholds_ is None:
            Y = self._own_rule(X)
        else:
            Y = self._proba_above(X, self.thresholds_)
        return self._fill_up(X, indicator(Y.indices, Y.indptr, Y.shape[1]))

    def _fill_up(self, X: Any, Y: sparse.csr_array) -> sparse.csr_array:
        """Give each row its best further labels, until it has `min_labels`."""
        wanted = min(int(self.min_labels), int(np.count_nonzero(~self._absent)))
        missing = wanted - np.diff(Y.indptr)
        short = np.flatnonzero(missing > 0)
        if short.size == 0:
            return Y
        best, _ = self._top_k(take_rows(X, short), wanted)
        rows = np.repeat(short, wanted)
        new = np.asarray(Y[rows, best.ravel()]).reshape(best.shape) == 0
        new &= np.cumsum(new, axis=1) <= missing[short, None]
        indptr = np.concatenate([[0], np.cumsum(np.maximum(missing, 0))])
        return Y + indicator(best[new], indptr, Y.shape[1])

    def _decode(self, Y: sparse.csr_array) -> Any:
        if self._exclusive:
            return super()._decode(Y)
        return decode_target(Y, self.labels_, self._target_kind, self._target_dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def select(
    X: Any, target: Target, weight: Floats | None, rows: NDArray[np.intp]
) -> tuple[Any, Target, Floats | None]:
    """Take the same rows of features, target and weights."""
    part = target._replace(indicator=target.indicator[rows])
    return take_rows(X, rows), part, None if weight is None else weight[rows]
