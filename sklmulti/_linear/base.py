"""What the linear estimators share: coefficients, margins and convergence."""

import reprlib
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from .._core.base import COMMON_RULES, BaseClassifier
from .._core.data import TrainingData
from .._core.folds import FitContext, Folds
from .._core.labels import LabelFacts
from .._core.predictor import WithMargins
from .._core.tuning import Validation
from .._core.warning_log import Log
from .._parallel.blocks import Workers
from .._scoring.links import SIGMOID, MarginLink, hinge_link
from .._scoring.scores import Scores
from .._solvers.hinge.design import Weights
from .._solvers.solution import Solution
from .._utils.params import BOOLEAN, POSITIVE, integer, is_auto
from .._utils.targets import encode_target
from .._utils.types import Floats, Mask, Self
from .dispatch import choose_solver, solve
from .model import LinearModel
from .priors import excess, with_prior_share
from .problem import NEWTON, PROXIMAL, Problem, weigh_classes
from .search import Search, auto_context
from .units import in_users_units
from .weights import DenseWeights, SparseWeights, read_only

LINEAR_RULES = COMMON_RULES | {
    "fit_intercept": BOOLEAN,
    "tol": POSITIVE,
    "max_iter": integer(1, 2**31 - 1),
}


class LinearClassifier(WithMargins, BaseClassifier):
    """A classifier whose scores are `X @ coef_.T + intercept_`.

    For a binary target `coef_` has one row, that of the second class.
    """

    _rules = LINEAR_RULES

    alpha: Any
    fit_intercept: bool
    tol: float
    max_iter: int
    _model: LinearModel

    @property
    def coef_(self) -> Any:
        """The weights. Dense ones are spread over all features when first asked for."""
        if isinstance(weights := self._model.weights, DenseWeights):
            self._model = replace(self._model, weights=weights.spread())
        return self._model.weights.coef

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        if isinstance(self._model.weights, SparseWeights):
            weights: Any = SparseWeights(sparse.csr_array(coef, copy=True))
        else:
            weights = DenseWeights(np.asarray(coef), None, np.shape(coef)[-1])
        self._model = replace(self._model, weights=weights)

    @property
    def intercept_(self) -> Floats:
        """The intercepts. Beside sparse weights, they cannot be edited in place."""
        is_sparse = isinstance(self._model.weights, SparseWeights)
        return read_only(self._model.intercept) if is_sparse else self._model.intercept

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self._model = replace(self._model, intercept=np.array(intercept, np.float64))

    def _search_and_fit(
        self,
        search: Search | None,
        data: TrainingData,
        folds: Folds,
        context: FitContext,
    ) -> Log:
        """Do `_fit`, after any search for the strength of an automatic penalty."""
        folds = replace(folds, at_once_in="threads")
        if is_auto(self.alpha):
            context = auto_context(data, folds, context, self.fit_intercept, search)
            if search is not None:
                context = with_prior_share(self, search.probe, folds, context)
        return super()._fit(data, folds, context)

    def _problem(self, data: TrainingData, l1: Any, l2: Any) -> Problem:
        """Return the problem of a model per label, under this estimator's settings."""
        data, class_weight = weigh_classes(data, getattr(self, "pos_weight", None))
        settings = bool(self.fit_intercept), float(self.tol), int(self.max_iter)
        loss = getattr(self, "loss", "log")
        # A hinge promises a certified gap, which only proximal gradient gives.
        solver = NEWTON if loss == "log" else PROXIMAL
        return Problem(data, class_weight, *settings, loss, l1, l2, (solver,))

    def _solve(
        self, problem: Problem, context: FitContext, start: Weights | None = None
    ) -> Log:
        problem = problem.in_context(context)
        solver, rates = choose_solver(problem), self._labels.model_rates
        link = SIGMOID if problem.loss == "log" else hinge_link(rates)
        solution = solve(problem, solver, context.workers, start)
        return self._set_solution(solution, solver, link, context)

    def _set_solution(
        self, solution: Solution, solver: str, link: MarginLink, context: FitContext
    ) -> Log:
        """Keep what a solver found, and return the warnings that it calls for."""
        weights, intercept, self.n_iter_, converged, gap = solution
        self.penalty_factor_ = context.penalty_factor
        weights = in_users_units(weights, context)
        weights = SparseWeights(weights) if sparse.issparse(weights) else weights
        intercept = self._labels.with_constants(intercept)
        if context.priors is not None:
            mean_row, share = context.priors
            intercept -= excess(weights.margins(mean_row, intercept)[0], share)
        self._model = LinearModel(weights, intercept, link)
        self.solver_ = solver
        if gap is not None:
            self.dual_gap_ = gap
        log = convergence_warning(self, converged, "labels")
        if isinstance(weights, SparseWeights):
            log += no_weight_warning(self, self._labels, weights.coef.nnz)
        return log

    def _with_solution(
        self,
        labels: LabelFacts,
        solution: Solution,
        solver: str,
        link: MarginLink,
        context: FitContext,
    ) -> Self:
        """Return a clone whose model is a solution. It has no thresholds yet."""
        model: LinearClassifier = self._unfitted()
        model.n_features_in_ = solution.coef.shape[1]
        model._set_labels(labels)
        model._set_solution(solution, solver, link, context)
        return model

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        X = super()._check_X(X, reset=reset)
        if not reset and "_model" in vars(self):  # the user may have assigned weights
            shape = (1 if self._labels.binary else len(self.labels_), X.shape[1])
            found = self._model.weights.shape, self._model.intercept.shape
            if found != (shape, shape[:1]):
                raise ValueError(
                    f"coef_ and intercept_ must have the shapes {shape} and "
                    f"{shape[:1]}, as after fit; got {found[0]} and {found[1]}."
                )
        return X

    def _batch_rows(self) -> int:
        return self._model.batch_rows

    def _scores(self, X: Any) -> Scores:
        return self._model.scores(X, self._labels, self._validation.calibration)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._restore("_model", LinearModel.from_state)


def as_binary_estimator(
    template: Any, counts: Floats, solution: Solution, solver: str
) -> Any:
    """Return a clone whose model of two classes is a solution.

    `counts` has the weights of the classes 0 and 1, and the solution's weights are CSR.
    """
    labels = LabelFacts.of(TrainingData(None, encode_target([0, 1]), counts))
    is_hinge = hasattr(template, "loss")
    if not is_hinge:
        solution = solution._replace(coef=DenseWeights.of(solution.coef))
    link = hinge_link(labels.model_rates) if is_hinge else SIGMOID
    context = FitContext(Workers())
    model = template._with_solution(labels, solution, solver, link, context)  # noqa: SLF001
    model._set_validation(Validation())  # noqa: SLF001 (both are of our own class)
    return model


def convergence_warning(estimator: Any, converged: Mask, unit: str) -> Log:
    """Return one warning for all the models that stopped short of `tol`."""
    message = (
        f"{type(estimator).__name__} stopped short of tol={estimator.tol} on "
        f"{np.count_nonzero(~converged)} of {len(converged)} {unit}. Raise max_iter "
        f"(now {estimator.max_iter}), tol or alpha, or scale the features."
    )
    return [] if converged.all() else [(message, ConvergenceWarning)]


def no_weight_warning(estimator: Any, labels: LabelFacts, n_weights: int) -> Log:
    """Return a warning if a model has no weights, though some label varies."""
    if n_weights or len(labels.varying) == 0:
        return []
    name = "alphas" if hasattr(estimator, "alphas") else "alpha"
    message = (
        f"{type(estimator).__name__} has no non-zero weight, so it scores every row "
        f"alike. Lower {name}={reprlib.repr(getattr(estimator, name))}, unless the "
        "features say nothing of the labels."
    )
    return [(message, UserWarning)]
