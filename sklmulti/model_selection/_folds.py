"""What a `cv` parameter means, and which fold an error came from."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from .._utils.errors import errors_naming
from .._utils.indicators import Target
from .._utils.types import Indices
from ._distinct import DistinctRows, labels_of_sets
from ._groups import MultilabelStratifiedGroupKFold
from ._split import Split

# The default `cv` makes fewer folds if there are fewer rows or groups than this.
DEFAULT_FOLDS = 3


def split_rows(
    cv: Any, X: Any, target: Target, groups: NDArray[Any] | None, distinct: DistinctRows
) -> list[Split]:
    """Return (train, test) indices of the rows that have a weight; none for one row."""
    Y, used = target.indicator, distinct.number >= 0
    if isinstance(cv, int | np.integer):
        rows = np.flatnonzero(used)
        if groups is None:
            return _split_distinct(int(cv), rows, distinct)
        return _split_groups(
            int(cv), rows, distinct.number[rows], Y[rows], groups[rows]
        )

    y = Y.indices if target.kind == "classes" else Y
    given = {} if groups is None else {"groups": groups}
    try:
        splits = list(check_cv(cv).split(X, y, **given))
    except (TypeError, ValueError) as error:
        needs_groups = groups is None and uses_groups(cv)
        advice = "an int, MultilabelStratifiedKFold, or a list of splits"
        raise ValueError(
            f"cv={cv!r} cannot split this data: {error} "
            f"Pass {'groups' if needs_groups else advice}."
        ) from error
    folds = []
    for split in splits:
        train, test = (_row_indices(rows, len(used)) for rows in split)
        train, test = train[used[train]], test[used[test]]
        if len(train) and len(test):
            folds.append((train, test))
    if not folds:
        raise ValueError(
            f"cv must give a split with training and test rows; {cv!r} gave none. "
            "A generator is spent after one fit: pass a list."
        )
    if groups is not None and not uses_groups(cv):
        _check_groups_are_whole(folds, groups)
    return folds


def uses_groups(cv: Any) -> bool:
    """Return whether `cv` is a splitter that asks for groups."""
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _split_distinct(cv: int, rows: Indices, distinct: DistinctRows) -> list[Split]:
    """Keep equal rows together. Those that new data will repeat are never withheld."""
    if cv > max(len(rows), DEFAULT_FOLDS):
        raise ValueError(f"cv={cv} needs as many rows; got n_samples={len(rows)}.")
    number, Y = distinct.number[rows], distinct.Y
    stays = distinct.recurs[number]
    if Y.shape[0] == 1:
        return [(rows, rows)] if stays.all() else []
    tests = (
        np.isin(number, test) for test in _test_parts(cv, Y, np.arange(Y.shape[0]))
    )
    return [(rows[stays | ~test], rows[test]) for test in tests]


def _split_groups(
    cv: int, rows: Indices, number: Indices, Y: sparse.csr_array, groups: NDArray[Any]
) -> list[Split]:
    """Keep groups together. The equal rows of a group count as one."""
    names, groups = np.unique(groups, return_inverse=True)
    if cv > max(len(names), DEFAULT_FOLDS) or len(names) == 1:
        raise ValueError(f"cv={cv} needs as many groups; got {len(names)}.")
    keys = groups * (number.max() + 1) + number
    _, first, sets = np.unique(keys, return_index=True, return_inverse=True)
    parts = _test_parts(cv, labels_of_sets(Y, sets), groups[first])
    return [(rows[~test], rows[test]) for test in (np.isin(sets, p) for p in parts)]


def _test_parts(cv: int, Y: sparse.csr_array, groups: Indices) -> list[Indices]:
    n_folds = min(cv, groups.max() + 1)
    splitter = MultilabelStratifiedGroupKFold(n_folds, shuffle=True, random_state=0)
    return [test for _, test in splitter.split(None, Y, groups)]


def _row_indices(rows: Any, n_samples: int) -> Indices:
    try:
        return np.arange(n_samples)[rows]
    except IndexError as error:
        raise ValueError(
            f"cv must select among the {n_samples} rows of X; {error}."
        ) from error


def _check_groups_are_whole(folds: list[Split], groups: NDArray[Any]) -> None:
    names, codes = np.unique(groups, return_inverse=True)
    for train, test in folds:
        if (shared := np.intersect1d(codes[train], codes[test])).size:
            raise ValueError(
                f"cv ignores groups: it puts rows of the group {names[shared[0]]} in "
                "both the training and the test part of a split. Pass an int, or a "
                "splitter for groups such as MultilabelStratifiedGroupKFold."
            )


def naming_fold(index: int, n_folds: int) -> AbstractContextManager[None]:
    """Add the fold to the message of any error."""
    return errors_naming(f"fold {index + 1} of {n_folds}")
