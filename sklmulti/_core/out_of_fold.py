"""Fit an estimator on folds, so that it can be judged on rows it has not seen."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import check_cv

from .._parallel.blocks import map_blocks
from .._utils.types import Indices
from ..model_selection import MultilabelStratifiedKFold
from .data import TrainingData

# The default `cv` never fails: it makes fewer folds of fewer rows than this.
DEFAULT_FOLDS = 3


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

    Nothing is done until a fold is asked for. They are fitted one after another, or
    `side_by_side` in processes, for an estimator whose own fit has no parallel work.
    """
    splits = make_splits(estimator.cv, data)
    trains = [train for train, _ in splits]
    work, shared = partial(_fit_fold, fit), (_fold_copy(estimator), data)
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
    else:
        models = (work(shared, train) for train in trains)
    for model, (_, test) in zip(models, splits, strict=True):
        yield Fold(model, data.take(test))


def _fit_fold(
    fit: Callable[[Any, TrainingData], Any],
    shared: tuple[Any, TrainingData],
    rows: Indices,
) -> Any:
    model, train = _fold_copy(shared[0]), shared[1].take(rows)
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
    Y, weight = data.Y, data.weight
    kept = np.flatnonzero(weight)
    if isinstance(cv, int | np.integer):
        if cv > max(len(kept), DEFAULT_FOLDS):
            raise ValueError(f"cv={cv} needs as many rows; got n_samples={len(kept)}.")
        if len(kept) == 1:
            return []
        n_folds = min(int(cv), len(kept))
        splitter = MultilabelStratifiedKFold(n_folds, shuffle=True, random_state=0)
        return [(kept[a], kept[b]) for a, b in splitter.split(kept, Y[kept])]

    folds = []
    y = Y.indices if data.target.kind == "classes" else Y
    try:
        splits = list(check_cv(cv).split(data.X, y))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"cv={cv!r} cannot split this data from X and a sparse y alone: {error} "
            "Pass an int, MultilabelStratifiedKFold, or a list of splits."
        ) from error
    for split in splits:
        train, test = (_row_indices(rows, Y.shape[0]) for rows in split)
        train, test = train[weight[train] > 0], test[weight[test] > 0]
        if len(train) and len(test):
            folds.append((train, test))
    if not folds:
        raise ValueError(
            f"cv must give a split with training and test rows; {cv!r} gave none. "
            "A generator is spent after one fit: pass a list."
        )
    return folds


def _row_indices(rows: Any, n_samples: int) -> Indices:
    try:
        return np.arange(n_samples)[rows]
    except IndexError as error:
        raise ValueError(
            f"cv must select among the {n_samples} rows of X; {error}."
        ) from error
