"""Fit clones of any scikit-learn classifier, in parallel."""

import inspect
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.validation import has_fit_parameter

from .._core.data import TrainingData
from .._core.folds import FitContext
from .._core.warning_log import Log, logged_warnings
from .._parallel.blocks import map_blocks, split_by_cost
from .._solvers import interrupt
from .._utils.errors import errors_naming
from .._utils.routing import declines_weights
from .._utils.rows import take_rows
from .._utils.types import Indices


class Subproblem(NamedTuple):
    """What one sub-model is fitted on."""

    rows: Indices | None  # None for all
    y: NDArray[np.integer]
    name: str  # for an error


class Subproblems(NamedTuple):
    """Many of those, which are made where they are fitted."""

    make: Callable[[int], Subproblem]
    cost: NDArray[Any]  # of each
    unit: str  # for a progress bar


_liblinear_lock = threading.Lock()


def fit_submodels(
    base: Any,
    data: TrainingData,
    problems: Subproblems,
    context: FitContext,
    previous: list[Any] | None = None,
) -> tuple[list[Any], Log]:
    """Fit a clone of `base` on each problem.

    Return them, and the warnings for the caller to give under its own filters. With
    `previous` models, in which None is a new one, `partial_fit` is called on those.
    """
    (problem, cost, unit), weight = problems, data.sample_weight
    method = "fit" if previous is None else "partial_fit"
    if weight is not None and declines_weights(base, method):
        weight = None
    names = [] if weight is None else weight_parameters(base)
    if weight is not None and not names:
        raise ValueError(
            f"sample_weight was given, but the base estimator {base!r} takes none. "
            "Leave it out, or choose an estimator whose fit has sample_weight."
        )
    blocks = split_by_cost(cost)
    # Most estimators hold the GIL, and some keep their random state in a global.
    results = map_blocks(
        _fit_block,
        (base, data.X, weight, names, problem, previous, context.shared_process),
        blocks,
        prefer="processes",
        unit=unit,
        **context.workers._asdict(),
    )
    models: list[Any] = [None] * len(cost)
    logs: list[Log] = [[]] * len(cost)
    for block, fitted in zip(blocks, results, strict=True):
        for i, (model, log) in zip(block, fitted, strict=True):
            models[i], logs[i] = model, log
    return models, _summarise(logs)


def weight_parameters(estimator: Any) -> list[str]:
    """Name the arguments of `fit` through which row weights reach the classifier."""
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    if isinstance(estimator, Pipeline):
        if not weight_parameters(estimator[-1]):
            return []
        # A scaler is weighted too, or a weight of 2 would not repeat a row.
        names = [
            f"{name}__{parameter}"
            for name, step in estimator.steps
            for parameter in weight_parameters(step)
        ]
    elif _passes_arguments_on(estimator):
        inner = getattr(estimator, "estimator", None)
        names = ["sample_weight"] if inner is None else weight_parameters(inner)
    else:
        return []
    routed = get_config()["enable_metadata_routing"]
    return ["sample_weight"] if names and routed else names


def _passes_arguments_on(estimator: Any) -> bool:
    """Whether this is a classifier whose `fit` takes any keyword, like a search."""
    if not hasattr(estimator, "predict"):
        return False
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _fit_block(shared: tuple[Any, ...], block: Indices) -> list[tuple[Any, Log]]:
    base, X, weight, names, problem, previous, shared_process = shared
    # Threads that ran liblinear together would draw from one random generator.
    liblinear = type(base) is LinearSVC or getattr(base, "solver", "") == "liblinear"
    fitted: list[tuple[Any, Log]] = []
    for i in block:
        interrupt.checkpoint()
        rows, y, name = problem(i)
        model = clone(base) if previous is None or previous[i] is None else previous[i]
        if len(y) == 0:  # a batch need not have rows for every sub-model
            fitted.append((model, []))
            continue
        X_part = X if rows is None else take_rows(X, rows)
        weight_part = weight if rows is None or weight is None else weight[rows]
        weights = dict.fromkeys(names, weight_part)
        with (
            errors_naming(name),
            logged_warnings(unless_in=shared_process) as log,
            _liblinear_lock if liblinear else nullcontext(),
            # The first clone has shown that the parameters are valid.
            config_context(skip_parameter_validation=True if fitted else None),
        ):
            if previous is None:
                model.fit(X_part, y, **weights)
            else:
                model.partial_fit(X_part, y, classes=np.array([0, 1]), **weights)
        fitted.append((model, list(dict.fromkeys(log))))
    return fitted


def _summarise(logs: list[Log]) -> Log:
    """Keep each distinct warning once, and one for all that did not converge."""
    others: Log = []
    stalled: dict[int, str] = {}
    for i, log in enumerate(logs):
        for message, category in log:
            if issubclass(category, ConvergenceWarning):
                stalled.setdefault(i, message)
            else:
                others.append((message, category))
    joined = list(dict.fromkeys(others))
    if stalled:
        message = (
            f"{len(stalled)} of {len(logs)} sub-models did not converge. The first "
            f"reported: {stalled[min(stalled)]}"
        )
        joined.append((message, ConvergenceWarning))
    return joined
