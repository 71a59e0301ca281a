"""The fit and the outputs of many binary sub-models, side by side."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from .._core.data import TrainingData
from .._linear.hinge import RobustHingeClassifier
from .._linear.penalties import AutoPenalties
from .._scoring.links import LOWEST, expit
from .._utils.label_weights import weight_unit
from .._utils.rows import count_rows, rows_per_batch
from .._utils.types import Floats, Indices, Mask
from .base import Reduction
from .joint import Solution
from .linear_models import SolvedModels, Stack, make_template
from .streaming import partial_fit
from .translation import Objective, objective_of

if TYPE_CHECKING:
    from typing_extensions import Self


class BinaryReduction(Reduction):
    """A reduction to binary problems. Outputs here have a column per sub-model in use.

    `_slots` says where those stand in `estimators_`.
    """

    estimators_: Sequence[Any]
    _slots: Indices
    _stack: Stack | None

    def _fit_more(self, data: TrainingData) -> None:
        """Call `partial_fit` on the sub-models, and start those that are missing."""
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
    ) -> "Self":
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
        partial_fit(self, X, y, classes, sample_weight)
        return self

    def _record_labels(self, data: TrainingData) -> None:
        super()._record_labels(data)
        # `partial_fit` goes on from the weight of each label's known rows, and of all.
        self._known = np.append(data.known_weight, data.weight.sum())

    def _objective(
        self, data: TrainingData, counts: Floats, same_rows: bool
    ) -> Objective | None:
        """Return the base's objective on problems whose classes have these weights."""
        if len(counts) == 0:
            return None

        def auto() -> AutoPenalties:
            return AutoPenalties.of(data, bool(self._base.fit_intercept))

        if self.estimator is None:
            alpha = auto().logistic(weighted=False)
            return Objective("log", 0.0, alpha, np.ones_like(counts), True, 1e-4, 1000)
        weighted, unit = data.sample_weight is not None, weight_unit(data.weight)
        return objective_of(
            self._base, counts, weighted, auto if same_rows else None, unit
        )

    def _store_solution(
        self,
        solve: Callable[[], Solution],
        objective: Objective,
        counts: Floats,
        slots: Indices,
        size: int,
    ) -> None:
        """Keep what our solvers find, as `size` entries of `estimators_`."""
        template, found = make_template(self._base), solve()
        l1, l2 = (np.broadcast_to(p, len(slots)) for p in (objective.l1, objective.l2))
        own: dict[str, Any] = {"n_iter_": found.n_iter}
        if self.estimator is None:
            by_alpha = hasattr(template, "alpha")
            own |= {"alpha": l2.copy()} if by_alpha else {"C": 1 / l2}
        elif type(template) is RobustHingeClassifier:
            gap = np.full(len(l1), objective.tol)  # at most, by Newton's method
            own["dual_gap_"] = gap if found.dual_gap is None else found.dual_gap
            own |= {"alpha_": l1.copy(), "l2_": l2.copy(), "label_counts_": counts}
        elif hasattr(template, "calibrate"):
            own |= {"alpha_": l2.copy(), "label_counts_": counts}
        rows = np.full(size, -1)
        rows[slots] = np.arange(len(slots))
        self._stack = stack = Stack(found.coef, found.intercept)
        self.estimators_ = SolvedModels(stack, rows, template, own)
        self._slots, self._with_margins = slots, True
        if n_stalled := np.count_nonzero(~found.converged):
            message = (
                f"{n_stalled} of {len(slots)} sub-models did not converge in "
                f"{objective.max_iter} iterations. Scale the features, or strengthen "
                "the penalty."
            )
            self._warn([(message, ConvergenceWarning)])

    def _store(self, estimators: list[Any], slots: Indices, stack: bool = True) -> None:
        """Keep fitted sub-models, and stack linear ones for a single matrix product."""
        self.estimators_, self._slots = estimators, slots
        models = [estimators[slot] for slot in slots]
        self._with_margins = all(hasattr(m, "decision_function") for m in models)
        stack = stack and self._linear and len(models) > 0
        self._stack = Stack.of_models(models) if stack else None

    def _batch_rows(self) -> int:
        n_columns = max(len(self.estimators_), len(self.labels_))
        if self._stack is not None and self._own_probability is not None:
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
        if self._stack is None:
            return self._columns(X, lambda model, X: model.decision_function(X))
        return self._stack.margins(X)

    def _decisions(self, X: Any, margins: Floats) -> Mask:
        """Return each sub-model's own `predict`, which may follow from `margins`."""
        if not self._linear:
            return self._columns(X, lambda model, X: model.predict(X)) == 1
        return margins > 0

    @property
    def _own_probability(self) -> Callable[[Floats], Floats] | None:
        """The sub-models' probability as a function of the margin, if it is one."""
        models = self.estimators_
        if isinstance(models, SolvedModels):
            models = [models.template]
        else:
            models = [
                models[slot] for slot in self._slots[: 1 if self._linear else None]
            ]
        if not any(hasattr(model, "predict_proba") for model in models):
            if not self._with_margins:
                return None
            return expit if self._tails is None else self._margin_link
        logistic = self._linear and type(models[0]) is not RobustHingeClassifier
        return expit if logistic else None

    def _probabilities(self, X: Any, confidences: Floats) -> Floats:
        """Return each sub-model's probability, which may follow from `confidences`."""
        if not self._with_margins:
            return confidences
        if (link := self._own_probability) is not None:
            return link(confidences)
        return self._columns(X, self._probability)

    def _probability(self, model: Any, X: Any) -> Any:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(X)[:, 1]
        if hasattr(model, "decision_function"):
            return self._margin_link(np.asarray(model.decision_function(X), np.float64))
        return model.predict(X)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        stack, models = state.pop("_stack", None), state.get("estimators_")
        if isinstance(models, SolvedModels):
            parts = models.rows, models.template, models.attributes
            state["estimators_"] = stack.arguments(), *parts
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        models = getattr(self, "estimators_", None)
        if isinstance(models, tuple):
            self._stack = Stack(*models[0])
            self.estimators_ = SolvedModels(self._stack, *models[1:])
        elif models is not None:
            self._store(models, self._slots)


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
