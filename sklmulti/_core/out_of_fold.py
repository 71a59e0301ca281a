"""Fit an estimator on folds, so that it can be judged on rows it has not seen."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import clone

from .._parallel.blocks import count_threads, map_blocks, map_on_threads, uses_threads
from .._parallel.threads import single_threaded_blas
from .._utils.types import Indices
from ..model_selection._folds import naming_fold, split_rows
from .data import TrainingData

# The most values in X, and features times labels, of fits that run at the same time.
SMALL_X, SMALL_MODEL = 2**23, 2**22


class Fold(NamedTuple):
    """What was fitted on a fold's training rows, and the fold's test rows."""

    model: Any
    test: TrainingData


def _fit_model(model: Any, train: TrainingData) -> Any:
    model._fit_model(train)
    return model


def fit_folds(
    estimator: Any,
    data: TrainingData,
    fit: Callable[[Any, TrainingData], Any] = _fit_model,
    *,
    side_by_side: bool = False,
) -> Iterator[Fold]:
    """Yield `fit(copy of the estimator, training rows)` for each split of its `cv`.

    Nothing is done until a fold is asked for. They are fitted `side_by_side` in
    processes, for an estimator whose own fit has no parallel work. Otherwise
    `fold_jobs` says how many are fitted at once.
    """
    splits = make_splits(estimator.cv, data)
    trains = [(index, train) for index, (train, _) in enumerate(splits)]
    work, shared = partial(_fit_fold, fit, len(splits)), (_fold_copy(estimator), data)
    if side_by_side:
        shared[0].verbose = 0  # the bar counts folds
        models = map_blocks(
            work,
            shared,
            trains,
            n_jobs=estimator.n_jobs,
            prefer="processes",
            verbose=estimator.verbose,
            sizes=[1] * len(trains),
            unit="fold",
        )
    elif (n_jobs := fold_jobs(estimator, data)) != 1:
        models = iter(map_on_threads(partial(work, shared), trains, n_jobs))
    else:
        models = (work(shared, train) for train in trains)
    for model, (_, test) in zip(models, splits, strict=True):
        yield Fold(model, data.take(test))


def fold_jobs(estimator: Any, data: TrainingData) -> int:
    """Return how many whole fits, such as those of the folds, may run at once.

    A small fit has too much serial work to keep several threads busy alone. Large ones
    take turns, so that one at a time is in memory, and so do those with progress bars.
    """
    if not estimator._fits_on_threads or estimator.verbose or not uses_threads():
        return 1
    small = data.X.size <= SMALL_X and data.X.shape[1] * data.Y.shape[1] <= SMALL_MODEL
    return count_threads(estimator.n_jobs) if small else 1


def _fit_fold(
    fit: Callable[[Any, TrainingData], Any],
    n_folds: int,
    shared: tuple[Any, TrainingData],
    fold: tuple[int, Indices],
) -> Any:
    index, rows = fold
    model, train = _fold_copy(shared[0]), shared[1].take(rows)
    with naming_fold(index, n_folds), single_threaded_blas():
        model._record_labels(train)
        return fit(model, train)


def _fold_copy(estimator: Any) -> Any:
    """Return an unfitted copy, which takes rows that `estimator` has validated."""
    model = copy(estimator)
    model.cv = 2  # a generator of splits cannot be cloned
    model = clone(model)
    model._is_fold = True
    if hasattr(estimator, "n_features_in_"):
        model.n_features_in_ = estimator.n_features_in_
    return model


def make_splits(cv: Any, data: TrainingData) -> list[tuple[Indices, Indices]]:
    """Return (train, test) row indices, without the rows that weigh nothing."""
    return split_rows(cv, data.X, data.target, data.groups, data.weight > 0)
