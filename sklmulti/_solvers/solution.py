"""What every solver of linear models returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.compressed import narrow_indices
from .._utils.types import Floats, Indices, Mask


class Solution(NamedTuple):
    """A row or an entry for each model."""

    coef: Any  # an array, a CSR array, or `DenseWeights`
    intercept: Floats
    n_iter: NDArray[Any]
    converged: Mask
    dual_gap: Any = None  # if the solver measures it

    @classmethod
    def before_any_step(cls, coef: Any) -> "Solution":
        """Return what stands for the labels that never vary, to fill the others in."""
        size = coef.shape[0]
        return cls(coef, np.zeros(size), np.zeros(size, np.int32), np.ones(size, bool))

    @classmethod
    def join(cls, parts: Sequence["Solution"], order: Indices) -> "Solution":
        """Stack solutions whose weights are sparse, and select their rows `order`."""
        coefs, *vectors = zip(*parts, strict=True)
        coef = narrow_indices(sparse.vstack(coefs, format="csr")[order])
        coef.sort_indices()
        joined = [None if v[0] is None else np.concatenate(v)[order] for v in vectors]
        return cls._make([coef, *joined])
