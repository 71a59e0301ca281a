"""What the solvers of binary linear models minimise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._core.folds import FitContext
from .._solvers.hinge.solver import HingeObjectives, HingeSettings
from .._solvers.mixed import in_best_form
from .._solvers.newton.settings import NewtonSettings
from .._utils.label_weights import positive_weights, weight_unit
from .._utils.names import by_name, per_label
from .._utils.types import Floats, Indices

COORDINATE, BASE = "coordinate_ascent", "base"
NEWTON, PROXIMAL = "newton", "proximal_gradient"
# A fold's `tol` is so many times larger, up to a limit: for a hinge, and the log loss.
FOLD_TOL = (5, 0.05), (100, 0.01)
# With fewer rows, that saves no time.
MIN_LOOSE_ROWS = 500


@dataclass(frozen=True)
class Problem:
    """A binary model for each column of `data.Y`, or for each of `pairs` of classes.

    Each minimises `sum_i c_i loss(margin_i) + l1 |w|_1 + l2 |w|^2 / 2`, where c_i is a
    row's weight times that of its class.
    """

    data: TrainingData
    class_weight: Floats  # of the negative and of the positive rows of each model
    fit_intercept: bool
    tol: float
    max_iter: int
    loss: str = "log"  # or "squared_hinge" or "hinge"
    l1: Any = 0.0  # a number, or one for each model
    l2: Any = 0.0
    solvers: tuple[str, ...] = (NEWTON, PROXIMAL)  # that `choose_solver` may pick from
    gradient_tol: float = np.inf
    # Unless 0, the value of one more column, whose penalised weight is the intercept.
    bias: float = 0.0
    pairs: Indices | None = None

    def of_labels(self, labels: Indices) -> "Problem":
        """Select some of the models of labels."""
        size = len(self.class_weight)
        l1, l2 = (np.broadcast_to(p, size)[labels] for p in (self.l1, self.l2))
        data, class_weight = self.data.of_labels(labels), self.class_weight[labels]
        return replace(self, data=data, class_weight=class_weight, l1=l1, l2=l2)

    def in_context(self, context: FitContext) -> "Problem":
        """Let a fold stop early, since thresholds need only rough scores."""
        n_rows = self.weight.sum() / weight_unit(self.weight)
        if not context.is_fold or n_rows < MIN_LOOSE_ROWS:
            return self
        factor, loosest = FOLD_TOL[self.loss == "log"]
        rough = replace(self, tol=max(self.tol, min(factor * self.tol, loosest)))
        if self.solvers != (PROXIMAL,) or self.varying.size == 0:
            return rough
        # Nor does it need a certified gap, so the faster method may take sparse rows.
        data = replace(self.data, X=in_best_form(self.data.X, self.weight))
        return replace(rough, data=data, solvers=(COORDINATE, PROXIMAL))

    @property
    def is_smooth(self) -> bool:
        """Whether the objective has a gradient everywhere."""
        return self.loss != "hinge" and not np.any(self.l1)

    @property
    def weight(self) -> Floats:
        """The weight of each row."""
        return self.data.weight

    @cached_property
    def marks(self) -> sparse.csr_array:
        """The target, with -1 where a label is unknown."""
        return self.data.marks

    @cached_property
    def positives(self) -> Floats:
        """The weight of each label's positive rows."""
        return self.data.Y.T @ self.weight

    @cached_property
    def varying(self) -> Indices:
        """The labels that have both positive and negative rows."""
        n_rows, n_labels = self.data.Y.shape
        n_positive, n_marked = (
            np.bincount(A.indices, minlength=n_labels)
            for A in (self.data.Y, self.marks)
        )
        return np.flatnonzero((n_positive > 0) & (n_marked < n_rows))

    @property
    def objectives(self) -> HingeObjectives:
        """The weights and penalties, scaled so that a negative row has the weight 1."""
        negative, positive = self.class_weight.T
        l1, l2 = self.l1 / negative, self.l2 / negative
        return HingeObjectives(positive / negative, l1[:, None], l2)

    @property
    def hinge_settings(self) -> HingeSettings:
        """When the solvers of hinges stop."""
        return HingeSettings(self.loss == "squared_hinge", self.tol, self.max_iter)

    @property
    def newton_settings(self) -> NewtonSettings:
        """When Newton's method stops."""
        hinge = self.loss == "squared_hinge"
        return NewtonSettings(
            self.fit_intercept, self.tol, self.max_iter, self.gradient_tol, hinge
        )


def weigh_classes(data: TrainingData, pos_weight: Any) -> tuple[TrainingData, Floats]:
    """Return the `data` and the `class_weight` of a problem with a model per label.

    Of two classes, only the second gets a model.
    """
    names, binary = data.target.labels, data.target.is_binary
    by_rule = partial(
        positive_weights, Y=data.Y, weight=data.weight, unknown=data.unknown
    )
    factors = class_factors(pos_weight, names, binary, by_rule)
    if not binary:
        return data, np.column_stack([np.ones(len(factors)), factors])
    if factors[0] != 1:  # both classes have factors, which go into the rows' weights
        data = replace(data, sample_weight=data.weight * factors[data.Y.indices])
        factors = np.ones(2)
    return data.of_labels(np.array([1])), factors[None]


def class_factors(
    pos_weight: Any, names: Any, binary: bool, by_rule: Callable[[str], Floats]
) -> Floats:
    """Return the weight of each label's positive rows; of two classes, of both."""
    pos_weight = by_name(1.0 if pos_weight is None else pos_weight, names, "pos_weight")
    if isinstance(pos_weight, str):
        factors = by_rule(pos_weight)
        only_second = binary and pos_weight == "balanced"
        return np.append(1, factors[1]) if only_second else factors
    if binary and not isinstance(pos_weight, Mapping):
        return np.append(1, per_label("pos_weight", pos_weight, names[1:]))
    return per_label("pos_weight", pos_weight, names, default=1.0)
