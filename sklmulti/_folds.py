"""Turn a `cv` parameter into the folds of an estimator's own validation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from ._targets import Target
from .model_selection import MultilabelStratifiedKFold

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


def make_folds(
    cv: Any, X: Any, target: Target, weight: NDArray[np.float64] | None
) -> list[Fold]:
    """Return (train, test) row indices, without the rows that weigh nothing."""
    Y = target.indicator
    kept = np.arange(Y.shape[0]) if weight is None else np.flatnonzero(weight)
    if isinstance(cv, int | np.integer):
        if cv > len(kept):
            raise ValueError(f"cv={cv} needs as many rows; got n_samples={len(kept)}.")
        splitter = MultilabelStratifiedKFold(int(cv), shuffle=True, random_state=0)
        return [(kept[a], kept[b]) for a, b in splitter.split(kept, Y[kept])]

    folds = []
    y = Y.indices if target.kind == "classes" else Y
    try:
        splits = list(check_cv(cv).split(X, y))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"cv={cv!r} cannot split this data from X and a sparse y alone: {error} "
            "Pass an int, MultilabelStratifiedKFold, or a list of splits."
        ) from error
    for split in splits:
        train, test = (_row_indices(rows, Y.shape[0]) for rows in split)
        if weight is not None:
            train, test = train[weight[train] > 0], test[weight[test] > 0]
        if len(train) and len(test):
            folds.append((train, test))
    if not folds:
        raise ValueError(
            f"cv must give a split with training and test rows; {cv!r} gave none. "
            "A generator is spent after one fit: pass a list."
        )
    return folds


def _row_indices(rows: Any, n_samples: int) -> NDArray[np.intp]:
    try:
        return np.arange(n_samples)[rows]
    except IndexError as error:
        raise ValueError(
            f"cv must select among the {n_samples} rows of X; {error}."
        ) from error
