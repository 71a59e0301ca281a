"""Stratified folds that keep groups of rows together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.frames import is_missing
from ._split import MultilabelStratifiedKFold, Split


def check_groups(groups: ArrayLike | None, n_samples: int) -> NDArray[Any]:
    """Return one group per row, as an array that can be sorted."""
    # NumPy would turn a NaN in a list of strings into the string "nan".
    values = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if values.shape != (n_samples,):
        seen = "None" if groups is None else f"shape {values.shape}"
        raise ValueError(
            f"groups must have shape ({n_samples},), one group per row; got {seen}."
        )
    missing = (
        list(map(is_missing, values)) if values.dtype == object else values != values
    )
    if np.any(missing):
        raise ValueError(
            f"groups has a missing value at row {np.argmax(missing)}. Give such a row "
            "a group of its own."
        )
    if values.dtype == object:
        try:
            sorted(set(values))
        except TypeError as error:
            raise ValueError(
                f"groups must be all strings or all numbers: {error}."
            ) from error
    return values


class MultilabelStratifiedGroupKFold(MultilabelStratifiedKFold):
    """K folds that never split a group, with each label spread evenly over them.

    Use it where rows are not independent, such as the pages of one document or the
    posts of one author. Large groups are placed first and the others rarest label
    first, each in the fold that most lacks its labels.

    Read more in the :ref:`user guide <groups>`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, from 2 to the number of groups. No fold exceeds an equal
        share of the rows by more than the size of the largest group.
    shuffle : bool, default=False
        Whether ties between groups are broken at random, and not in sorted order.
    random_state : int, RandomState instance or None, default=None
        Seeds `shuffle`.

    See Also
    --------
    MultilabelStratifiedKFold : The same method for independent rows.
    sklearn.model_selection.GroupKFold : Keeps groups together and ignores the labels.

    Examples
    --------
    >>> from sklmulti.model_selection import MultilabelStratifiedGroupKFold
    >>> tags = [{"a"}, {"a"}, {"a"}, {"a", "b"}, {"b"}, {"b"}]
    >>> authors = ["ann", "ann", "bob", "bob", "cy", "di"]
    >>> splits = MultilabelStratifiedGroupKFold(2).split(tags, tags, authors)
    >>> [test.tolist() for _, test in splits]
    [[0, 1, 4], [2, 3, 5]]
    """

    __metadata_request__split = {"groups": True}

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        Y = self._read(X, y)
        names, codes = np.unique(check_groups(groups, Y.shape[0]), return_inverse=True)
        if self.n_splits > len(names):
            raise ValueError(
                f"n_splits={self.n_splits} needs as many groups; got {len(names)}."
            )
        return self._folds(Y, codes)
