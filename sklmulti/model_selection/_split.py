"""Splitters that spread every label over the folds."""

import math
import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from .._utils.params import BOOLEAN, NONE, RANDOM_STATE, integer, real
from .._utils.rows import count_rows
from .._utils.targets import encode_target
from .._utils.types import Indices
from .._utils.validation import check_same_length
from ._stratify import stratify

Split = tuple[Indices, Indices]


class _StratifiedSplitter(BaseCrossValidator):
    n_splits: int

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the training and test rows of each split.

        Parameters
        ----------
        X : array-like or sparse matrix
            Only its number of rows is used.
        y : array-like, sparse matrix, or sequence of sets or lists
            An indicator matrix, each row's tags, or one class per row.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, which :class:`MultilabelStratifiedGroupKFold` needs.
            The other splitters ignore it, with a warning, as in scikit-learn.

        Returns
        -------
        splits : iterator of (train, test)
            Arrays of row indices, in increasing order.
        """
        raise NotImplementedError

    def _read(self, X: Any, y: Any, ignored_groups: Any = None) -> sparse.csr_array:
        """Return the positives of y, which are all that is balanced."""
        if ignored_groups is not None:
            message = f"The groups parameter is ignored by {type(self).__name__}."
            warnings.warn(message, stacklevel=3)
        Y = encode_target(y, unknown="ignore").indicator
        if X is not None:
            check_same_length("X and y", count_rows(X), Y.shape[0])
        return Y

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits


class MultilabelStratifiedKFold(_StratifiedSplitter):
    """K folds of equal size, with each label spread evenly over them.

    This is iterative stratification: rows are placed rarest label first, each in the
    fold that most lacks its labels. The time grows with the positives of `y`, not with
    rows times labels. The order of the labels, and labels on no row, change nothing.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2. Their sizes differ by at most one row.
    shuffle : bool, default=False
        Whether ties between rows are broken at random, and not in the order given.
    random_state : int, RandomState instance or None, default=None
        Seeds `shuffle`.

    Examples
    --------
    >>> from sklmulti.model_selection import MultilabelStratifiedKFold
    >>> tags = [{"a"}, {"a", "b"}, {"c"}, {"b", "c"}]
    >>> [test.tolist() for _, test in MultilabelStratifiedKFold(2).split(tags, tags)]
    [[0, 3], [1, 2]]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None
    ) -> None:
        integer(2).check("n_splits", n_splits)
        BOOLEAN.check("shuffle", shuffle)
        RANDOM_STATE.check("random_state", random_state)
        if random_state is not None and not shuffle:
            raise ValueError(
                f"random_state={random_state!r} has no effect unless shuffle=True."
            )
        self.n_splits, self.shuffle, self.random_state = n_splits, shuffle, random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        Y = self._read(X, y, groups)
        if self.n_splits > Y.shape[0]:
            raise ValueError(
                f"n_splits={self.n_splits} needs as many rows; got "
                f"n_samples={Y.shape[0]}."
            )
        return self._folds(Y, np.arange(Y.shape[0]))

    def _folds(self, Y: sparse.csr_array, groups: Indices) -> Iterator[Split]:
        sizes = np.bincount(np.arange(Y.shape[0]) % self.n_splits)
        order = np.arange(groups.max() + 1)
        if self.shuffle:
            check_random_state(self.random_state).shuffle(order)
        folds = stratify(Y, sizes, order, groups)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


class MultilabelStratifiedShuffleSplit(_StratifiedSplitter):
    """Random splits, with each label divided in proportion to the parts' sizes.

    The method is that of :class:`MultilabelStratifiedKFold`. A label's share is rounded
    to the nearest row, so one with very few rows stays in the larger part.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits.
    test_size : float, int or None, default=None
        A share or a number of rows. By default what `train_size` leaves, or 0.1.
    train_size : float, int or None, default=None
        A share or a number of rows. By default what `test_size` leaves.
    random_state : int, RandomState instance or None, default=None
        Seeds the splits.

    Examples
    --------
    >>> from sklmulti.model_selection import MultilabelStratifiedShuffleSplit
    >>> tags = [{"a"}] * 8 + [{"a", "b"}] * 4
    >>> splitter = MultilabelStratifiedShuffleSplit(1, test_size=0.25, random_state=0)
    >>> train, test = next(splitter.split(tags, tags))
    >>> [sorted(tags[i]) for i in test]
    [['a'], ['a'], ['a', 'b']]
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        test_size: float | None = None,
        train_size: float | None = None,
        random_state: Any = None,
    ) -> None:
        integer(1).check("n_splits", n_splits)
        size = NONE | integer(1) | real(0, 1, strict=True)
        size.check("test_size", test_size)
        size.check("train_size", train_size)
        RANDOM_STATE.check("random_state", random_state)
        self.n_splits, self.random_state = n_splits, random_state
        self.test_size, self.train_size = test_size, train_size

    def _sizes(self, n_samples: int) -> Indices:
        """Count the training, the test and any unused rows, as `ShuffleSplit` does."""
        train, test = self.train_size, self.test_size
        if train is None and test is None:
            test = 0.1
        if not (train is None or isinstance(train, Integral)):
            train = math.floor(train * n_samples)
        if not (test is None or isinstance(test, Integral)):
            test = math.ceil(test * n_samples)
        rest = n_samples - (train or 0) - (test or 0)
        sizes = [rest if size is None else size for size in (train, test)]
        if min(sizes) < 1 or rest < 0:
            raise ValueError(
                f"train_size={self.train_size} and test_size={self.test_size} must "
                f"each give at least one row, and together at most n_samples="
                f"{n_samples}; they give {sizes[0]} and {sizes[1]}."
            )
        return np.trim_zeros(np.array([*sizes, n_samples - sum(sizes)], np.intp))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        Y = self._read(X, y, groups)
        sizes = self._sizes(Y.shape[0])
        rng = check_random_state(self.random_state)
        orders = (rng.permutation(Y.shape[0]) for _ in range(self.n_splits))
        parts = (stratify(Y, sizes, order) for order in orders)
        return ((np.flatnonzero(p == 0), np.flatnonzero(p == 1)) for p in parts)
