"""Recognise rows that need no conversion, as most rows to predict are.

The full validation takes longer than the prediction of a few rows, and reads many rows
several times. It is left to find out what is wrong with any others.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.scan import all_within, is_canonical
from .._utils.validation import LARGEST_VALUE


def ready_rows(model: Any, X: Any) -> Any:
    """Return what `check_features` would for a fitted model, or None if in doubt."""
    kind = type(X)
    if (
        kind not in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
        or X.shape[1:] != (model.n_features_in_,)
        or X.shape[0] == 0
        or hasattr(model, "feature_names_in_")
    ):
        return None
    if kind is np.ndarray:
        plain = X.dtype in (np.float64, np.float32) and X.flags.forc and X.flags.aligned
        return X if plain and all_within(X.ravel("K"), -1.0, LARGEST_VALUE) else None
    data, indices, indptr = arrays = X.data, X.indices, X.indptr
    if (
        (data.dtype, indices.dtype, indptr.dtype) == (np.float64, np.int32, np.int32)
        and (data.shape, indptr.shape) == (indices.shape, (X.shape[0] + 1,))
        and all(array.flags.c_contiguous for array in arrays)
        and is_canonical(indices, indptr, X.shape[1])
        and all_within(data, 0.0, LARGEST_VALUE)
    ):
        return X if kind is sparse.csr_array else sparse.csr_array(X)
    return None
