"""The short cut past the validation of X lets nothing through that it would not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from sklmulti import SoftmaxClassifier
from sklmulti._core.predictor import ready_rows

MODEL = SoftmaxClassifier().fit(np.eye(4), [0, 1, 0, 1])
VALUES = st.sampled_from([1.0, -2.5, 1.0, 0.0, np.nan, -np.inf, 1e51])


@given(arrays(float, (2, 4), elements=VALUES), st.sampled_from("CF"))
def test_dense_rows(X, order):
    X = np.array(X, order=order)
    assert (ready_rows(MODEL, X) is X) == (np.abs(X) <= 1e50).all()


@given(st.lists(st.lists(st.integers(-1, 4), max_size=3), min_size=1, max_size=4))
def test_sparse_indices(rows):
    X = sparse.csr_array((len(rows), 4))
    X.indices = np.array([j for row in rows for j in row], np.int32)
    X.indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    X.data = np.ones(len(X.indices))
    clean = all(row == sorted(set(row) & {0, 1, 2, 3}) for row in rows)
    assert (ready_rows(MODEL, X) is X) == clean


@pytest.mark.parametrize(
    "indptr", [[0, 3, 2], [0, -1, 2], [1, 1, 2], [0, 1, 1], [0, 2]]
)
def test_a_broken_indptr(indptr):
    X = sparse.csr_array(np.eye(2, 4))
    X.indptr = np.array(indptr, np.int32)
    assert ready_rows(MODEL, X) is None


@given(VALUES)
def test_sparse_values(value):
    X = sparse.csr_matrix(np.eye(2, 4))
    X.data[1] = value
    assert (ready_rows(MODEL, X) is not None) == (0 < abs(value) <= 1e50)
