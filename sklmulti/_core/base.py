"""The base class of all estimators: the steps of `fit`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._parallel.blocks import Workers, meanwhile
from .._utils.label_weights import propensity_factors, weight_unit
from .._utils.params import N_JOBS, VERBOSE, Rule, is_auto, one_of
from .._utils.targets import Target, encode_target
from .._utils.types import Floats
from ..metrics._counts import known_weight
from ..model_selection._goals import Goal, as_goal
from .data import TrainingData
from .decision import DECISION_RULES, decision_rule, label_limits
from .out_of_fold import Fold, fit_folds, fold_jobs
from .predictor import Predictor
from .storage import FORMAT_VERSION, migrate
from .tuning import Validation, validate

if TYPE_CHECKING:
    from typing_extensions import Self


class BaseClassifier(Predictor):
    """A classifier that works on one sparse indicator, whatever the target.

    A subclass lists its parameters in `_rules`, and supplies `_fit_model` and
    `_scores`. It may also override the other private members above `fit`, and those at
    the top of `Predictor`.
    """

    _rules: dict[str, Rule] = {
        "n_jobs": N_JOBS,
        "verbose": VERBOSE,
        "unknown": one_of("error", "ignore"),
        **DECISION_RULES,
    }
    # A model of one fold leaves warnings to the fit on all rows, so there is one.
    _is_fold = False
    # Whether its fits may run at once: they release the GIL, and are not random.
    _fits_on_threads = False
    # As with splitters, routed groups arrive unasked: without them the folds leak.
    __metadata_request__fit = {"groups": True}

    calibrate: Any
    cv: Any
    verbose: int

    def _fit_model(self, data: TrainingData) -> None:
        """Learn from rows that all have a positive weight."""
        raise NotImplementedError

    def _encode_target(self, y: Any) -> Target:
        """Read the y of `fit`. It runs after `_check_X`."""
        return encode_target(y, self.unknown)

    def _cross_validate(self, data: TrainingData) -> Iterable[Fold]:
        """Return the folds that tuning would use. It runs before `_fit_model`."""
        return fit_folds(self, data)

    def _calibrates_by_default(self) -> bool:
        """Return what `calibrate="auto"` means."""
        return as_goal(self.threshold) is not None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "Self":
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
        groups : array-like of shape (n_samples,), default=None
            The group of each row, such as its author or source. If `fit` makes folds,
            the rows of a group stay together. See :ref:`groups`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting():
            X = self._check_X(X, reset=True)
            target = self._encode_target(y)
            data = TrainingData.checked(X, target, sample_weight, groups)
            train = data.with_weight()
            self._record_labels(train)
            label_limits(self)
            tunes, folds = self._tunes, self._cross_validate(data)
            found = Validation(None, None)
            if tunes:
                work = partial(validate, data, folds, self._calibrates)
                with meanwhile(work, fold_jobs(self, data)) as wait:
                    self._fit_model(train)
                    found = wait()
            else:
                self._fit_model(train)
            self._adopt_validation(found)
        return self

    @contextmanager
    def _fitting(self) -> Iterator[dict[str, Any]]:
        """Check the parameters, and yield the attributes that a failure restores."""
        before = vars(self).copy()
        try:
            for name, rule in self._rules.items():
                rule.check(name, getattr(self, name))
            yield before
        except BaseException:
            self.__dict__ = before
            raise

    def tune(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "Self":
        """Refit the calibration and the thresholds on validation rows.

        The model's weights stay as they are. It is calibrated unless `calibrate` is
        False, or is "auto" and `threshold` is no goal. Any goal can be set afterwards.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows that the model was not fitted on.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels. Tags that the model does not know are left
            out.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 repeats a row, and one of 0 drops it.

        Returns
        -------
        self : object
            The estimator.
        """
        adapter = self._adapter(X)
        for name in "calibrate", "unknown":
            self._rules[name].check(name, getattr(self, name))
        decision_rule(self)
        target = adapter.read_target(y, self.unknown)
        Y = target.indicator
        if self._exclusive and Y.shape[1] > len(self.labels_):
            raise ValueError(
                "y has a class that the model was not fitted on, first at row "
                f"{np.argmax(Y.indices >= len(self.labels_))}. Leave such rows out."
            )
        target = target._replace(
            indicator=Y[:, : len(self.labels_)], labels=self.labels_
        )
        data = TrainingData.checked(adapter.X, target, sample_weight).with_weight()
        own = copy(self)
        own._calibration = None
        self._adopt_validation(validate(data, [Fold(own, data)], self._calibrates))
        return self

    @property
    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    @property
    def _tunes(self) -> bool:
        """Whether `fit` needs out-of-fold scores."""
        return isinstance(decision_rule(self), Goal) or self._calibrates

    @property
    def _calibrates(self) -> bool:
        if is_auto(self.calibrate):
            return self._calibrates_by_default()
        return bool(self.calibrate)

    def _adopt_validation(self, found: Validation) -> None:
        self._calibration = found.calibration
        self._counts = found.counts.pack() if found.counts else None
        self._cut()

    def _record_labels(self, data: TrainingData) -> None:
        """Set the attributes that describe the target."""
        Y, target, labels = data.Y, data.target, data.target.labels
        if target.kind == "classes" and len(labels) < 2:
            raise ValueError(
                f"y has only one class, {labels.tolist()[0]!r}; at least 2 are needed."
            )
        if len(labels) == 0:
            raise ValueError("No row of y has a tag; at least one is needed.")

        self._target_kind, self._target_dtype = target.kind, target.dtype
        self.labels_ = labels
        # scikit-learn's scorers tell a multilabel model by this shape of classes_.
        self.classes_ = labels if self._exclusive else np.tile([0, 1], (len(labels), 1))
        n_positive = np.bincount(Y.indices, minlength=len(labels))
        n_known = known_weight(target, np.ones(Y.shape[0]))
        self._absent = n_positive == 0
        self._always = (n_positive == n_known) & ~self._absent
        self.label_counts_ = Y.T @ data.weight
        totals = np.append(data.known_weight, data.weight.sum())
        self._set_propensities(totals, weight_unit(data.weight))
        self._calibration = None

    def _set_propensities(self, totals: Floats, unit: float) -> None:
        """`totals` has the weight of each label's known rows, and then of all rows."""
        counts = np.append(self.label_counts_, 0.0)
        factors = propensity_factors(counts / unit, totals / unit)
        self.inverse_propensity_ = factors[:-1]
        self._unseen_inverse_propensity = float(factors[-1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(type(self), state))
