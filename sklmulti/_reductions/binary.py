"""The fit and the outputs of many binary sub-models, side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from .._core.batches import read_batch_target
from .._core.data import TrainingData
from .._core.folds import FitContext
from .._core.labels import LabelFacts
from .._core.tuning import Validation
from .._core.warning_log import Log, give_warnings
from .._linear.base import LinearClassifier
from .._linear.dispatch import choose_solver, solve
from .._linear.hinge import RobustHingeClassifier
from .._linear.model import LinearModel
from .._linear.problem import BASE, Problem
from .._linear.units import in_users_units
from .._linear.weights import in_smaller_form
from .._scoring.links import LOWEST, SIGMOID, MarginLink, apply_link
from .._utils.rows import count_rows, rows_per_batch
from .._utils.types import Floats, Indices, Mask, Self
from ..model_selection._goals import as_goal
from .base import Reduction
from .default import PENALTY, is_default
from .linear_models import SolvedModels, make_template, stack_models
from .submodels import Subproblems
from .translation import problem_of


class BinaryReduction(Reduction):
    """A reduction to binary problems. Outputs here have a column per sub-model in use.

    `_slots` says where those stand in `estimators_`.
    """

    estimators_: Sequence[Any]
    _slots: Indices
    _stack: LinearModel | None  # of linear ones, once it is needed

    def _start_batch(self, data: TrainingData) -> Subproblems:
        """Set `_link` and `_slots`, and return a problem for each of `estimators_`."""
        raise NotImplementedError

    @property
    def n_classes_(self) -> int:
        """The number of classes or labels."""
        return len(self.labels_)

    @available_if(lambda self: hasattr(self._base, "partial_fit"))
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Update each sub-model with more samples, if the base estimator can do that.

        There are no folds here, so to meet a goal or to calibrate, call `tune` after
        the last batch.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their classes or labels, in the same form on every call.
        classes : array-like of shape (n_labels,), default=None
            All classes or tags, including those of later calls. The first call needs
            them, unless `y` is an indicator matrix.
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
            target = read_batch_target(y, classes, last, self.unknown)
            data = TrainingData.checked(X, target, sample_weight).with_weight()
            self._set_labels(last.with_batch(data) if last else LabelFacts.of(data))
            asked = as_goal(self.threshold) or self.calibrate not in ("auto", False)
            if self._tunes and asked:
                raise ValueError(
                    f"partial_fit has no folds for threshold={self.threshold!r} and "
                    f"calibrate={self.calibrate!r}. Set them after the last batch, and "
                    "call tune(X, y) on validation rows."
                )
            self.penalty_factor_ = None
            problems = self._start_batch(data)
            old = list(getattr(self, "estimators_", [None] * len(problems.cost)))
            models, log = self._fit_submodels(self._base, data, problems, context, old)
            self._keep(models, stack_now=False)
            give_warnings(log)
            self._set_validation(Validation())
        return self

    def _fit_binary(
        self,
        data: TrainingData,
        counts: Floats,
        rows: Indices,
        subproblems: Callable[[], Subproblems],
        context: FitContext,
        pairs: Indices | None = None,
    ) -> Log:
        """Fit a model for each label or pair, given the weights of its two classes.

        `rows` has the model of each of `estimators_`, or -1.
        """
        base, data, alpha = self._resolve_base(data, context)
        self._slots = np.flatnonzero(rows >= 0)
        if len(counts) and (problem := problem_of(base, data, counts)):
            problem = replace(problem, pairs=pairs)
            if alpha is not None:  # a bound on the gradient would depend on X's units
                problem = replace(problem, l2=alpha, gradient_tol=np.inf)
            if (solver := choose_solver(problem)) != BASE:
                return self._solve(base, problem, solver, counts, rows, context)
        models, log = self._fit_submodels(base, data, subproblems(), context)
        self._keep([None if row < 0 else models[row] for row in rows])
        return log

    def _solve(
        self,
        base: Any,
        problem: Problem,
        solver: str,
        counts: Floats,
        rows: Indices,
        context: FitContext,
    ) -> Log:
        template = make_template(base)
        found = solve(problem.in_context(context), solver, context.workers)
        own: dict[str, Any] = {"n_iter_": found.n_iter}
        l1, l2 = (np.full(len(counts), p, float) for p in (problem.l1, problem.l2))
        if is_default(self._base):
            own[PENALTY] = l2 if PENALTY == "alpha" else 1 / l2
        elif isinstance(template, LinearClassifier):
            own["label_counts_"] = counts
            is_hinge = problem.loss != "log"
            own |= {"alpha_": l1, "l2_": l2} if is_hinge else {"alpha_": l2}
            if found.dual_gap is not None:
                own["dual_gap_"] = found.dual_gap
        self.solver_ = solver
        weights = in_smaller_form(in_users_units(found.coef, context))
        stack = LinearModel(weights, found.intercept, None)
        self._keep(SolvedModels(stack, rows, template, own, solver))
        message = (
            f"{np.count_nonzero(~found.converged)} of {len(counts)} sub-models did not "
            f"converge in {problem.max_iter} iterations. Scale the features, or "
            "strengthen the penalty."
        )
        return [] if found.converged.all() else [(message, ConvergenceWarning)]

    def _keep(self, estimators: Sequence[Any], stack_now: bool = True) -> None:
        """Keep fitted sub-models, and note how their outputs are best computed."""
        self.estimators_, self._stack = estimators, None
        if isinstance(estimators, SolvedModels):
            models, self._stack = [estimators.template], estimators.stack
        else:
            models = [estimators[slot] for slot in self._slots]
        self._with_margins = all(hasattr(m, "decision_function") for m in models)
        # The sub-models' probability as a function of the margin, if it is one.
        self._submodel_link: MarginLink | None = None
        if not any(hasattr(model, "predict_proba") for model in models):
            self._submodel_link = self._link if self._with_margins else None
        elif self._linear and type(models[0]) is not RobustHingeClassifier:
            self._submodel_link = SIGMOID
        if stack_now:
            self._stacked()

    def _stacked(self) -> LinearModel | None:
        """Return linear sub-models as one, whose margins are one matrix product."""
        if self._stack is None and self._linear and len(self._slots):
            self._stack = stack_models([self.estimators_[s] for s in self._slots])
        return self._stack

    def _batch_rows(self) -> int:
        n_columns = max(len(self.estimators_), len(self.labels_))
        if self._linear and self._submodel_link is not None:
            return rows_per_batch(n_columns)
        # A sub-model may need much memory for each row, as a kernel does.
        return rows_per_batch(max(n_columns, 4096), costly_calls=True)

    def _columns(self, X: Any, output: Callable[[Any, Any], Any]) -> Floats:
        columns = np.empty((len(self._slots), count_rows(X)))
        for column, slot in zip(columns, self._slots, strict=True):
            column[:] = np.ravel(output(self.estimators_[slot], X))
        return columns.T

    def _confidences(self, X: Any) -> Floats:
        """Return margins if `_with_margins`, and otherwise probabilities."""
        if not self._with_margins:
            return self._columns(X, self._probability)
        if (stack := self._stacked()) is None:
            return self._columns(X, lambda model, X: model.decision_function(X))
        return stack.margins(X)

    def _decisions(self, X: Any, margins: Floats) -> Mask:
        """Return each sub-model's own `predict`, which may follow from `margins`."""
        if not self._linear:
            return self._columns(X, lambda model, X: model.predict(X)) == 1
        return margins > 0

    def _probabilities(self, X: Any, confidences: Floats) -> Floats:
        """Return each sub-model's probability, which may follow from `confidences`."""
        if not self._with_margins:
            return confidences
        if self._submodel_link is not None:
            return apply_link(self._submodel_link, confidences)
        return self._columns(X, self._probability)

    def _probability(self, model: Any, X: Any) -> Any:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(X)[:, 1]
        if hasattr(model, "decision_function"):
            return apply_link(self._link, np.asarray(model.decision_function(X), float))
        return model.predict(X)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        for derived in "_stack", "_with_margins", "_submodel_link":
            state.pop(derived, None)
        if isinstance(models := state.get("estimators_"), SolvedModels):
            parts = models.rows, models.template, models.attributes
            state["estimators_"] = models.stack.to_state(), *parts
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        models = getattr(self, "estimators_", None)
        if isinstance(models, tuple):
            stack, rows, template, own = models
            stack = LinearModel.from_state(stack)
            self._keep(SolvedModels(stack, rows, template, own, self.solver_))
        elif models is not None:
            self._keep(models)


def in_order_of(scores: Floats, proba: Floats) -> Floats:
    """Give each row's highest probability to its best class, and so on down.

    A row whose probabilities already rank the classes as `scores` do stays as it is.
    """
    ranked = np.sort(np.maximum(proba, LOWEST), axis=1)[:, ::-1]
    # The arg max must not be a tie, even after the row is normalised.
    ranked[:, 0] = np.maximum(ranked[:, 0], ranked[:, 1] * (1 + 1e-14))
    result = np.empty_like(ranked)
    order = np.argsort(-scores, axis=1, kind="stable")
    np.put_along_axis(result, order, ranked, axis=1)
    return result
