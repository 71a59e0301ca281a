"""What every fitted estimator does: from its scores to probabilities and labels."""

from collections.abc import Callable, Iterator
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._kernels.scan import all_within, is_canonical
from .._scoring.adapter import Adapter, Result, make_adapter
from .._scoring.scores import Csr, Scores
from .._utils.indicators import Target, one_per_row, with_ancestors
from .._utils.rows import count_rows, rows_per_batch
from .._utils.targets import aligned_target, decode_target
from .._utils.types import Floats, Indices, Self
from .._utils.validation import (
    LARGEST_VALUE,
    check_features,
    check_memory,
    check_same_length,
    check_sample_weight,
)
from ..metrics._counts import overlap
from .answers import possible_answers, read_answers
from .decision import label_limits, thresholded_labels
from .labels import LabelFacts
from .scorer import BatchScorer
from .thresholds import Thresholded

_FLOATS, _INT32 = (np.dtype(np.float64), np.dtype(np.float32)), np.dtype(np.int32)


class Predictor(ClassifierMixin, Thresholded):
    """The half of `BaseClassifier` that uses what `fit` has learnt."""

    # An estimator that can skip unknown entries makes this a parameter.
    unknown = "error"
    _lineage: Any = None  # each label's ancestors and itself, if they have a hierarchy

    min_labels: int
    max_labels: int | None
    n_jobs: int | None

    def _scores(self, X: Any) -> Scores:
        """Score a batch of validated rows, with two columns for two classes.

        A label that was on no training row must come last.
        """
        raise NotImplementedError

    def _batch_rows(self) -> int:
        """Return how many rows to score at once."""
        return rows_per_batch(len(self.labels_))

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        ready = None if reset else ready_rows(self, X)
        return check_features(self, X, reset=reset) if ready is None else ready

    def predict(self, X: Any) -> Any:
        """Predict classes or labels, in the form of the `y` given to `fit`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        y : ndarray, sparse matrix, or list of tuples
            One class per row, a dense or CSR indicator matrix, or each row's tags.
        """
        adapter = self._adapter(X)
        if self._labels.exclusive:
            return adapter.answers[0][adapter.classes()]
        Y, labels = adapter.chosen(), self._labels
        return decode_target(Target(Y, self.labels_, labels.kind, labels.dtype))

    def predict_proba(self, X: Any) -> Floats:
        """Estimate the probability of each class or label.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_labels)
            Strictly between 0 and 1. For a 1-D target each row sums to 1.
        """
        return self._adapter(X).stack(methodcaller("proba"), "predict_proba")

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        log_proba : ndarray of shape (n_samples, n_labels)
            Finite, since no probability is 0.
        """
        return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy: the share of rows whose labels are all right.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Test rows.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows.

        Returns
        -------
        score : float
            Between 0 and 1.
        """
        adapter = self._adapter(X)
        predicted = adapter.predict().indicator
        target = adapter.read_target(y, self.unknown)
        check_same_length("X and y", predicted.shape[0], target.indicator.shape[0])
        true, predicted, _ = overlap(target.indicator, predicted, target.unknown)
        right = np.diff((predicted != true).indptr) == 0
        weight = check_sample_weight(sample_weight, len(right))
        return float(np.average(right, weights=weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_thresholds")

    def __copy__(self) -> Self:
        """Share the indices of the weights, which loading a state would make again."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _scorer(self) -> BatchScorer:
        return BatchScorer(self._scores, self._batch_rows(), self.n_jobs)

    def _adapter(self, X: Any) -> "NativeAdapter":
        if not self.__sklearn_is_fitted__():  # the check builds the tags, which is slow
            check_is_fitted(self)
        X = self._check_X(X, reset=False)
        adapter = NativeAdapter(
            self, X, self._labels, self._scorer(), self._present_thresholds
        )
        adapter.lineage = self._lineage
        return adapter


class WithMargins(Predictor):
    """An estimator whose scores are margins, and not probabilities."""

    def decision_function(self, X: Any) -> Floats:
        """Return the margin of each class or label.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels) or (n_samples,)
            For a binary 1-D target, that of the second class: positive if it wins.
        """
        scores = self._adapter(X).stack(methodcaller("to_dense"), "decision_function")
        return scores[:, 1].copy() if self._labels.binary else scores


make_adapter.register(Predictor, lambda model, X: model._adapter(X))  # noqa: SLF001 (our own class)


class NativeAdapter(Adapter):
    """An estimator of sklmulti, and rows that it has validated."""

    def __init__(
        self,
        classifier: Any,
        X: Any,
        facts: LabelFacts,
        scorer: BatchScorer,
        thresholds: Callable[[], Floats | None],
    ) -> None:
        super().__init__(classifier, X)
        self.facts, self.scorer, self.absent = facts, scorer, facts.absent
        self._find_thresholds = thresholds
        self.inverse_propensity = classifier.inverse_propensity_
        self.unseen_inverse_propensity = float(facts.inverse_propensity[-1])

    @property
    def thresholds(self) -> Floats | None:
        return self._find_thresholds()

    @property
    def labels(self) -> NDArray[Any]:
        return self.classifier.labels_

    def map_scores(
        self, function: Callable[..., Result], *by_row: Any, proba: bool = False
    ) -> Iterator[Result]:
        return self.scorer.map(self.X, function, *by_row)

    @property
    def answers(self) -> tuple[NDArray[Any], int | None]:
        """What `predict` may return, and where the outlier label is among that."""
        if (outlier_label := self.classifier.outlier_label) is None:
            return self.labels, None
        thresholded_labels(self.classifier, self.facts)  # which checks it
        return possible_answers(self.labels, outlier_label)

    def classes(self) -> Indices:
        """Return the position of each row's predicted class in `answers`."""
        label_limits(self.classifier, self.facts)
        choose = methodcaller("choose_class", self.thresholds, self.answers[1])
        return np.concatenate(list(self.scorer.map(self.X, choose)))

    def chosen(self) -> Csr:
        """Return the indicator of each row's labels."""
        limits = label_limits(self.classifier, self.facts)
        choose = methodcaller("choose_labels", self.thresholds, *limits, self.absent)
        Y, *others = self.scorer.map(self.X, choose)
        if not others:
            return Y
        return sparse.csr_array(sparse.vstack([A.tocsr() for A in (Y, *others)], "csr"))

    def predict(self, like: Target | None = None) -> Target:
        names, _ = self.answers
        if self.facts.exclusive:
            classes = self.classes()
            Y = one_per_row(classes, len(names))
        else:
            Y = self.chosen().tocsr()
        return Target(Y, names, self.facts.kind, self.facts.dtype)

    def read_target(self, y: Any, unknown: str = "error") -> Target:
        if self.answers[1] is not None:
            return read_answers(y, self.labels, self.classifier.outlier_label)
        target = aligned_target(y, self.labels, self.facts.kind, unknown)
        return with_ancestors(target, self.lineage)

    def stack(self, function: Callable[[Scores], Floats], name: str) -> Floats:
        """Return a dense result for all rows. `name` is the method that wants it."""
        shape = (count_rows(self.X), len(self.labels))
        check_memory(shape, 8, name, "Call predict_top_k or predict instead.")
        parts = self.scorer.map(self.X, function)
        if shape[0] <= self.scorer.batch_rows:
            return np.ascontiguousarray(next(parts))
        out, start = np.empty(shape), 0
        for part in parts:
            out[start : start + len(part)] = part
            start += len(part)
        return out


def ready_rows(model: Any, X: Any) -> Any:
    """Return rows that a fitted model can score as they are, or None if in doubt.

    Most rows to predict need no conversion, and the full validation takes longer than
    the prediction of a few rows. It is left to find out what is wrong with any others.
    """
    kind = type(X)
    if (
        kind not in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
        or X.shape[1:] != (model.n_features_in_,)
        or X.shape[0] == 0
        or hasattr(model, "feature_names_in_")
    ):
        return None
    if kind is np.ndarray:
        plain = X.dtype in _FLOATS and X.flags.forc and X.flags.aligned
        return X if plain and all_within(X.ravel("K"), -1.0, LARGEST_VALUE) else None
    data, indices, indptr = X.data, X.indices, X.indptr
    if (
        data.dtype in _FLOATS
        and indices.dtype == indptr.dtype == _INT32
        and (data.shape, indptr.shape) == (indices.shape, (X.shape[0] + 1,))
        and data.flags.c_contiguous
        and indices.flags.c_contiguous
        and indptr.flags.c_contiguous
        and is_canonical(indices, indptr, X.shape[1])
        and all_within(data, 0.0, LARGEST_VALUE)
    ):
        return X
    return None
