import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from sklmulti._solvers.repeats import merge_rows, row_unit


@given(st.integers(0, 1000))
def test_merged_rows_do_not_depend_on_their_order_or_on_repeats(seed):
    rng = np.random.default_rng(seed)
    rows = sparse.csr_array(rng.integers(2, size=(30, 3)).astype(float))
    labels, counts = (
        sparse.csr_array(rng.integers(2, size=(30, 2))),
        rng.integers(1, 4, 30),
    )
    order = rng.permutation(np.arange(30).repeat(counts))
    weighted = merge_rows(rows, labels, counts.astype(float))
    repeated = merge_rows(rows[order], labels[order], np.ones(len(order)))
    both = sparse.hstack(weighted[:2]).toarray()
    assert_array_equal(both, sparse.hstack(repeated[:2]).toarray())
    assert_array_equal(weighted[2], repeated[2])
    assert_array_equal(weighted[2] @ both, counts @ sparse.hstack([rows, labels]))


def test_rows_that_only_a_huge_column_makes_alike_stay_apart():
    rows = sparse.csr_array([[1e30, 1.0], [1e30, 2.0]])
    assert len(merge_rows(rows, sparse.csr_array([[1], [1]]), np.ones(2))[2]) == 2


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_unit_is_the_lightest_distinct_row(container):
    X = np.random.default_rng(0).random((2000, 7))
    assert row_unit(container(X), np.ones(2000)) == 1
    assert row_unit(container(X), np.full(2000, 1e4)) == 1e4
    assert row_unit(container(X), np.full(2000, 1e-4)) == pytest.approx(1e-4)
    assert row_unit(container(X.repeat(3, axis=0)), np.ones(6000)) == 3
    assert row_unit(container(X[:, :1].round()), np.ones(2000)) == 2  # 1,000 rows
