"""The steps of `fit`, and the batches of prediction, that all estimators share."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._blocks import map_blocks
from ._kernels.ranking import top_of_dense
from ._label_weights import propensity_factors
from ._links import ALWAYS, HIGHEST, LOWEST, NEVER
from ._params import N_JOBS, VERBOSE, Rule
from ._rows import count_rows, row_batches, take_rows
from ._targets import Target, align_target, encode_target
from ._validation import check_features, check_memory, check_sample_weight

Self = TypeVar("Self", bound="BaseClassifier")
Result = TypeVar("Result")
Floats = NDArray[np.float64]
Ranking = tuple[NDArray[np.intp], Floats]

# Of the fitted state in a pickle. To change that state, raise this and migrate the
# older formats in `__setstate__`.
FORMAT_VERSION = 1


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that works on one sparse indicator, whatever the target.

    A subclass lists its parameters in `_rules`, and supplies `_fit_model` and
    `_raw_proba`; one with a margin also overrides `_scores`. Methods with a leading
    underscore take validated rows, and those that predict take one batch of them.
    Their outputs have a column per label, so two for a binary target.
    """

    _rules: dict[str, Rule] = {"n_jobs": N_JOBS, "verbose": VERBOSE}
    # A model of one fold leaves warnings to the fit on all rows, so there is one.
    _is_fold = False

    n_jobs: int | None
    verbose: int

    def _fit_model(self, X: Any, Y: sparse.csr_array, weight: Floats | None) -> None:
        """Learn from rows that all have a positive weight; None means unweighted."""
        raise NotImplementedError

    def _raw_proba(self, X: Any) -> Floats:
        """Return a new array of probabilities, which `_proba` clips and normalises."""
        raise NotImplementedError

    def _scores(self, X: Any) -> Floats:
        """Return what labels are ranked by. Those with no training row come last."""
        return self._proba(X)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return check_features(self, X, reset=reset)

    def _batch_rows(self) -> int:
        """Return how many rows to predict at once."""
        return max(1, 2**20 // len(self.labels_))

    def fit(self: Self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If this fails, the estimator is left as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows.
        y : array-like, sparse matrix, or sequence of sets or lists
            One class per row; or, for a multilabel estimator, a 0/1 matrix of shape
            (n_samples, n_labels) or each row's tags.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 repeats a row, and one of 0 drops it.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        before = vars(self).copy()
        try:
            for name, rule in self._rules.items():
                rule.check(name, getattr(self, name))
            X = self._check_X(X, reset=True)
            target = encode_target(y)
            n_samples = target.indicator.shape[0]
            if count_rows(X) != n_samples:
                raise ValueError(
                    f"X and y have inconsistent numbers of samples: {count_rows(X)} "
                    f"and {n_samples}."
                )
            if sample_weight is not None:
                sample_weight = check_sample_weight(sample_weight, n_samples)
            self._fit(X, target, sample_weight)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, target: Target, weight: Floats | None) -> None:
        self._fit_model(*self._prepare(X, target, weight))

    def _prepare(
        self, X: Any, target: Target, weight: Floats | None
    ) -> tuple[Any, sparse.csr_array, Floats | None]:
        """Record what the target says, and return the rows that have a weight."""
        Y, labels = target.indicator, target.labels
        if target.kind == "classes" and len(labels) < 2:
            raise ValueError(
                f"y has only one class, {labels.tolist()[0]!r}; at least 2 are needed."
            )
        if len(labels) == 0:
            raise ValueError("No row of y has a tag; at least one is needed.")
        if weight is not None and not weight.all():
            rows = np.flatnonzero(weight)
            X, Y, weight = take_rows(X, rows), Y[rows], weight[rows]

        self._target_kind, self._target_dtype = target.kind, target.dtype
        self.labels_ = labels
        # scikit-learn's scorers tell a multilabel model by this shape of classes_.
        self.classes_ = labels if self._exclusive else np.tile([0, 1], (len(labels), 1))
        n_positive = np.bincount(Y.indices, minlength=len(labels))
        self._absent, self._always = n_positive == 0, n_positive == Y.shape[0]
        weights = np.ones(Y.shape[0]) if weight is None else weight
        self.label_counts_ = Y.T @ weights
        self.inverse_propensity_ = propensity_factors(self.label_counts_, weights.sum())
        return X, Y, weight

    @property
    def _exclusive(self) -> bool:
        """Whether the target was 1-D."""
        return self._target_kind == "classes"

    @property
    def _binary(self) -> bool:
        return self._exclusive and len(self.labels_) == 2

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
        return self._decode(self._indicate(self._check_rows(X)))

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
        return self._stack(type(self)._proba, self._check_rows(X), "predict_proba")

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
        predicted = self._indicate(self._check_rows(X))
        true = align_target(y, self.labels_, self._target_kind)
        if true.shape[0] != predicted.shape[0]:
            raise ValueError(
                "X and y have inconsistent numbers of samples: "
                f"{predicted.shape[0]} and {true.shape[0]}."
            )
        predicted.resize(true.shape)
        right = np.diff((predicted != true).indptr) == 0
        weight = check_sample_weight(sample_weight, len(right))
        return float(np.average(right, weights=weight))

    def _check_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._check_X(X, reset=False)

    def _indicate(self, X: Any) -> sparse.csr_array:
        """Return the predictions for any number of rows, as an indicator."""
        parts = list(self._map_rows(type(self)._decide, X))
        return sparse.csr_array(sparse.vstack(parts, format="csr"))

    def _decide(self, X: Any) -> sparse.csr_array:
        best = self._top_k(X, 1)[0].ravel()
        arrays = np.ones(len(best), np.int8), best, np.arange(len(best) + 1)
        return sparse.csr_array(arrays, shape=(len(best), len(self.labels_)))

    def _decode(self, Y: sparse.csr_array) -> Any:
        return self.classes_[Y.indices]

    def _proba(self, X: Any) -> Floats:
        proba = self._raw_proba(X)
        if self._exclusive:
            proba[:, self._absent] = 0.0
            proba = np.maximum(proba, LOWEST)
            proba /= proba.sum(axis=1, keepdims=True)
        return self._bound(proba)

    def _bound(self, proba: Floats) -> Floats:
        """Keep probabilities inside (0, 1), in place, and set the certain ones."""
        np.clip(proba, LOWEST, HIGHEST, out=proba)
        proba[..., self._absent] = NEVER
        proba[..., self._always] = ALWAYS
        return proba

    def _margins(self, X: Any) -> Floats:
        """The body of `decision_function`, for the subclasses that have one."""
        scores = self._stack(
            type(self)._scores, self._check_rows(X), "decision_function"
        )
        return scores[:, 1].copy() if self._binary else scores

    def _top_k(self, X: Any, k: int, boost: Floats | None = None) -> Ranking:
        """Rank by score, or by probability times `boost`."""
        if boost is None:
            return top_of_dense(self._scores(X), k)
        return top_of_dense(self._proba(X) * boost, k)

    def _map_rows(
        self, method: Callable[[Any, Any], Result], X: Any
    ) -> Iterator[Result]:
        """Yield `method(self, batch)` for each batch of the rows of X, in order."""
        batches = row_batches(count_rows(X), self._batch_rows())
        if len(batches) <= 1:
            return iter([method(self, X)])
        return map_blocks(
            partial(_on_batch, method),
            (self, X),
            batches,
            n_jobs=self.n_jobs,
        )

    def _stack(self, method: Callable[[Any, Any], Floats], X: Any, name: str) -> Floats:
        shape = (count_rows(X), len(self.labels_))
        check_memory(shape, 8, name, "Call predict_top_k or predict instead.")
        out, start = np.empty(shape), 0
        for part in self._map_rows(method, X):
            out[start : start + len(part)] = part
            start += len(part)
        return out

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("_format_version")) > FORMAT_VERSION:
            raise ValueError(
                f"This model was stored in format {version}, and this sklmulti reads "
                f"formats up to {FORMAT_VERSION}. Upgrade sklmulti."
            )
        super().__setstate__(state)


def _on_batch(
    method: Callable[[Any, Any], Result], shared: tuple[Any, Any], rows: slice
) -> Result:
    estimator, X = shared
    return method(estimator, take_rows(X, rows))
