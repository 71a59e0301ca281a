"""What the estimators that are built on a base classifier share."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.linear_model import (
    LogisticRegression,
    Perceptron,
    RidgeClassifier,
    RidgeClassifierCV,
    SGDClassifier,
)
from sklearn.svm import LinearSVC
from sklearn.utils import Tags, get_tags

from .._core.base import COMMON_RULES, BaseClassifier
from .._core.data import TrainingData
from .._core.folds import FitContext, Folds
from .._core.thresholds import Defaults
from .._core.warning_log import Log
from .._linear.penalties import AutoPenalties
from .._linear.problem import BASE
from .._linear.search import Search, auto_context
from .._linear.units import equalised
from .._scoring.links import MarginLink
from .._utils.params import NONE, Rule
from .._utils.routing import declines_weights
from .._utils.types import Self
from .._utils.validation import canonical_csr
from .default import default_estimator, is_default, with_nested, with_penalty
from .submodels import Subproblems, fit_submodels
from .translation import is_untuned


def _is_classifier(value: Any) -> bool:
    return (
        not isinstance(value, type)
        and hasattr(value, "__sklearn_tags__")
        and is_classifier(value)
    )


REDUCTION_RULES = COMMON_RULES | {
    "estimator": NONE | Rule(_is_classifier, "an instance of a scikit-learn classifier")
}


def is_plain_linear(estimator: Any) -> bool:
    """Whether all that a binary fit predicts follows from `X @ coef_.T + intercept_`.

    That is its margin, it predicts by the sign, and its probability, if it has one,
    is the sigmoid. Subclasses do not count, since they can override any of this.
    """
    if type(estimator) is LogisticRegression:
        return getattr(estimator, "multi_class", None) != "multinomial"
    if type(estimator) is SGDClassifier:
        return estimator.loss != "modified_huber"
    plain = LinearSVC, Perceptron, RidgeClassifier, RidgeClassifierCV
    return type(estimator) in plain


class Reduction(BaseClassifier):
    """A classifier made of clones of the parameter `estimator`.

    X is validated here if they are plain linear models. Otherwise only they know
    what is valid (texts, NaN, named columns), and get X as it was given.
    """

    _rules = REDUCTION_RULES

    estimator: Any
    # For a base that has only margins. In scikit-learn those are hinges and least
    # squares, which aim at margins of ±1.
    _link: MarginLink

    @property
    def _base(self) -> Any:
        return default_estimator() if self.estimator is None else self.estimator

    @property
    def _is_linear(self) -> bool:
        return is_plain_linear(self._base) or is_untuned(self._base)

    @property
    def _defaults(self) -> Defaults:
        return Defaults(threshold=None, calibrate=is_default(self._base))

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        return self._search_and_fit(None, data, folds, context)

    def _search_and_fit(
        self,
        search: Search | None,
        data: TrainingData,
        folds: Folds,
        context: FitContext,
    ) -> Log:
        """Do `_fit`, after any search for the strength of the default penalty."""
        if is_default(base := self._base):
            folds = replace(folds, at_once_in=folds.at_once_in or "threads")
            context = auto_context(data, folds, context, base.fit_intercept, search)
        return super()._fit(data, folds, context)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of the base estimator, as in `estimator__C`.

        Parameters
        ----------
        **params : dict
            New values. Given a nested one, `estimator=None` becomes the logistic
            regression that it stands for. Its penalty stays "auto" unless it is set.

        Returns
        -------
        self : object
            The estimator.
        """
        prefix = "estimator__"
        if nested := {n.removeprefix(prefix) for n in params if n.startswith(prefix)}:
            base = params.get("estimator", self.estimator)
            params["estimator"] = with_nested(base, nested)
        return super().set_params(**params)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if reset:
            if get_tags(self._base).input_tags.pairwise:
                raise ValueError(
                    f"{type(self).__name__} takes features, not precomputed kernels or "
                    f"distances; got estimator={self._base!r}. Give the base estimator "
                    "the kernel or metric by name, or as a callable."
                )
            self._linear = self._is_linear
            for name in _INPUT_ATTRIBUTES:
                self.__dict__.pop(name, None)
        if not self._linear:
            return _with_selectable_rows(X)
        return super()._check_X(X, reset=reset)

    def _start_fit(self, data: TrainingData, context: FitContext) -> TrainingData:
        """Return the data without its weights, if the base estimator declines them."""
        self._linear = self._is_linear  # a fold's model has not been through _check_X
        self.penalty_factor_ = context.penalty_factor
        if data.sample_weight is not None and declines_weights(self._base, "fit"):
            return replace(data, sample_weight=None)
        return data

    def _resolve_base(
        self, data: TrainingData, context: FitContext
    ) -> tuple[Any, TrainingData, Any]:
        """Return the estimator to fit, its data, and any automatic penalty.

        With unknown entries, that has a value for each label.
        """
        if not is_default(base := self._base):
            return base, data, None
        data = equalised(data, context)
        auto = AutoPenalties.of(data, bool(base.fit_intercept))
        alpha = auto.logistic(weighted=False)
        return with_penalty(base, float(np.mean(alpha))), data, alpha

    def _fit_submodels(
        self,
        base: Any,
        data: TrainingData,
        problems: Subproblems,
        context: FitContext,
        previous: list[Any] | None = None,
    ) -> tuple[list[Any], Log]:
        # Sub-models need not search X for NaN again, if that has been done here.
        with config_context(assume_finite=True if self._linear else None):
            models, log = fit_submodels(base, data, problems, context, previous)
        self.solver_ = BASE
        for model in [] if context.penalty_factor is None else models:
            model.coef_ /= context.penalty_factor
        if models and not self._linear:
            for name in _INPUT_ATTRIBUTES:
                if hasattr(models[0], name):
                    setattr(self, name, getattr(models[0], name))
        return models, log

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if _is_classifier(base := self._base):
            theirs = get_tags(base)
            tags.input_tags = replace(theirs.input_tags, pairwise=False)
            tags.non_deterministic = theirs.non_deterministic
            if theirs.classifier_tags is not None:
                tags.classifier_tags.poor_score = theirs.classifier_tags.poor_score
        return tags


_INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")


def _with_selectable_rows(X: Any) -> Any:
    """Return X itself, or the nearest thing whose rows can be counted and selected."""
    if sparse.issparse(X) and X.ndim == 2:
        rows = canonical_csr(X, "X")
        return sparse.csr_matrix(rows) if isinstance(X, sparse.spmatrix) else rows
    if hasattr(X, "__array__") and not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    has_rows = len(X.shape) > 0 if hasattr(X, "shape") else isinstance(X, list | tuple)
    if not has_rows:
        raise ValueError(
            "X must be an array, a sparse matrix, a DataFrame or a list of rows; got "
            f"{type(X).__name__}."
        )
    return X
