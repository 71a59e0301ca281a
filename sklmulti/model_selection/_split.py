"""Splitters that spread every label over the folds."""

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from .._kernels.stratify import deal_rows
from .._public import exported_from
from .._targets import encode_target


@exported_from("sklmulti.model_selection")
class MultilabelStratifiedKFold(BaseCrossValidator):
    """K folds of equal size, with each label spread evenly over them."""

    def __init__(self, n_splits=5, *, shuffle=False, random_state=None):
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X=None, y=None, groups=None):
        return self.n_splits

    def split(self, X, y, groups=None):
        Y = encode_target(y).indicator
        n = Y.shape[0]
        rows = np.arange(n)
        if self.shuffle:
            check_random_state(self.random_state).shuffle(rows)
        Y = Y[rows]
        counts = np.bincount(Y.indices, minlength=Y.shape[1])
        sizes = np.bincount(np.arange(n) % self.n_splits)
        folds = np.empty(n, np.intp)
        folds[rows] = deal_rows(
            Y.indices.astype(np.intp), Y.indptr.astype(np.intp), counts, sizes
        )
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
