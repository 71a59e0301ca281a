"""What the estimators that are built on a base classifier share."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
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

from .._core.base import BaseClassifier
from .._core.data import TrainingData
from .._linear.penalties import AutoPenalties
from .._scoring.links import hinge_link
from .._solvers.centring import centre
from .._utils.params import NONE, Rule
from .._utils.types import Floats
from .._utils.validation import canonical_csr
from .default import default_estimator, uses_newton_cg
from .submodels import Subproblem, fit_submodels

if TYPE_CHECKING:
    from typing_extensions import Self


def _is_classifier(value: Any) -> bool:
    return (
        not isinstance(value, type)
        and hasattr(value, "__sklearn_tags__")
        and is_classifier(value)
    )


ESTIMATOR = NONE | Rule(_is_classifier, "an instance of a scikit-learn classifier")


def is_plain_linear(estimator: Any) -> bool:
    """Whether all that a binary fit predicts follows from `X @ coef_.T + intercept_`.

    That is its margin, it predicts by the sign, and its probability, if it has one,
    is the sigmoid. Subclasses do not count, since they can override any of this.
    """
    if type(estimator) is LogisticRegression:
        return getattr(estimator, "multi_class", None) != "multinomial"
    if type(estimator) is SGDClassifier:
        return estimator.loss != "modified_huber"
    return type(estimator) in (
        LinearSVC,
        Perceptron,
        RidgeClassifier,
        RidgeClassifierCV,
    )


class Reduction(BaseClassifier):
    """A classifier made of clones of the parameter `estimator`.

    X is validated here if they are plain linear models. Otherwise only they know
    what is valid (texts, NaN, named columns), and get X as it was given.
    """

    _rules = BaseClassifier._rules | {"estimator": ESTIMATOR}
    _own_threshold = None

    estimator: Any
    _tails: tuple[float, float] | None  # of the link for a base that has only margins

    @property
    def _base(self) -> Any:
        return default_estimator() if self.estimator is None else self.estimator

    def set_params(self, **params: Any) -> "Self":
        """Set parameters, also those of the base estimator, as in `estimator__C`.

        Parameters
        ----------
        **params : dict
            New values. Given a nested one, `estimator=None` becomes the logistic
            regression that it stands for.

        Returns
        -------
        self : object
            The estimator.
        """
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = default_estimator(by_c="estimator__C" in params)
        return super().set_params(**params)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if reset:
            if get_tags(self._base).input_tags.pairwise:
                raise ValueError(
                    f"{type(self).__name__} takes features, not precomputed kernels or "
                    f"distances; got estimator={self._base!r}. Give the base estimator "
                    "the kernel or metric by name, or as a callable."
                )
            self._linear = is_plain_linear(self._base)
            for name in _INPUT_ATTRIBUTES:
                self.__dict__.pop(name, None)
        if not self._linear:
            return _with_selectable_rows(X)
        X = super()._check_X(X, reset=reset)
        if reset and uses_newton_cg(self._base):
            return X.astype(np.float64, copy=False)  # float32 stalls its line search
        return X

    def _margin_link(self, margins: Floats) -> Floats:
        """Return the probabilities of a base that has only margins.

        In scikit-learn those are hinges and least squares, which aim at margins of ±1.
        """
        if self._tails is None:
            return special.expit(margins)
        return hinge_link(margins, self._tails)

    def _default_alpha(self, data: TrainingData) -> float:
        """Return the penalty of the default base, 1 / C."""
        return AutoPenalties.of(data, centred=True).logistic(weighted=False)

    def _fit_submodels(
        self,
        data: TrainingData,
        problem: Callable[[int], Subproblem],
        cost: NDArray[Any],
        unit: str,
    ) -> list[Any]:
        self._linear = is_plain_linear(self._base)  # a fold's model skips _check_X
        X, offset, base = data.X, None, self._base
        if self.estimator is None:
            base = default_estimator(alpha=self._default_alpha(data))
        if self._linear and uses_newton_cg(self._base) and self._base.fit_intercept:
            # Newton-CG cannot tell a column with a large mean from the intercept.
            X, offset = centre(X, data.weight, fit_intercept=True)
        # Sub-models need not search X for NaN again, if that has been done here.
        with config_context(assume_finite=True if self._linear else None):
            models, log = fit_submodels(
                base,
                X,
                data.sample_weight,
                problem,
                cost,
                n_jobs=self.n_jobs,
                verbose=self.verbose,
                unit=unit,
            )
        for model in models if offset is not None else []:
            model.intercept_ = model.intercept_ - model.coef_ @ offset
        if not self._is_fold:
            for message, category in log:
                warnings.warn(message, category, stacklevel=5)
        if models and not self._linear:
            for name in _INPUT_ATTRIBUTES:
                if hasattr(models[0], name):
                    setattr(self, name, getattr(models[0], name))
        return models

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
