"""What a `cv` parameter means, and which fold an error came from."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from .._utils.errors import errors_naming
from .._utils.targets import Target
from .._utils.types import Indices, Mask
from ._groups import MultilabelStratifiedGroupKFold
from ._split import MultilabelStratifiedKFold, Split

# The default `cv` makes fewer folds if there are fewer rows or groups than this.
DEFAULT_FOLDS = 3


def split_rows(
    cv: Any, X: Any, target: Target, groups: NDArray[Any] | None, used: Mask
) -> list[Split]:
    """Return (train, test) indices of the rows that are `used`; none for one row."""
    Y = target.indicator
    if isinstance(cv, int | np.integer):
        return _stratified(int(cv), Y, groups, np.flatnonzero(used))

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


def _stratified(
    cv: int, Y: Any, groups: NDArray[Any] | None, rows: Indices
) -> list[Split]:
    if groups is None:
        splitter, n_parts = MultilabelStratifiedKFold, len(rows)
        if cv > max(n_parts, DEFAULT_FOLDS):
            raise ValueError(f"cv={cv} needs as many rows; got n_samples={n_parts}.")
    else:
        names, groups = np.unique(groups[rows], return_inverse=True)
        splitter, n_parts = MultilabelStratifiedGroupKFold, len(names)
        if cv > max(n_parts, DEFAULT_FOLDS) or n_parts == 1:
            raise ValueError(f"cv={cv} needs as many groups; got {n_parts}.")
    if n_parts == 1:
        return []
    folds = splitter(min(cv, n_parts), shuffle=True, random_state=0)
    return [(rows[a], rows[b]) for a, b in folds.split(rows, Y[rows], groups)]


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
