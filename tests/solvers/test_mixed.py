import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklmulti._solvers.mixed import MixedRows, in_best_form
from sklmulti._solvers.newton.products import MixedProducts

DENSITIES = st.lists(st.sampled_from([0, 0.1, 0.4, 0.7, 1]), min_size=1, max_size=8)


def draw(densities, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, len(densities)))
    return X * (rng.random(X.shape) < densities), rng.integers(1, 4, 30), rng


@given(DENSITIES, st.integers(0, 99))
def test_products_of_the_parts_are_those_of_the_whole(densities, seed):
    X, weight, rng = draw(densities, seed)
    rows = MixedRows.of(sparse.csr_array(X), weight)
    assert sorted(rows.columns) == list(range(X.shape[1]))
    products, whole = MixedProducts(rows), np.c_[X[:, rows.columns], np.ones(30)]
    parameters, values = rng.normal(size=(whole.shape[1], 3)), rng.normal(size=(30, 3))
    for order in "CF":
        assert_allclose(products.scores(parameters, order), whole @ parameters)
    for squared in False, True:
        out = np.zeros_like(parameters)
        products.add_transposed(values, weight, out, squared=squared)
        assert_allclose(out, (whole.T ** (1 + squared) * weight) @ values)


@given(DENSITIES, st.integers(0, 99))
def test_weighted_and_repeated_rows_take_the_same_form(densities, seed):
    X, weight, _ = draw(densities, seed)
    forms, dense_columns = set(), []
    for A, w in (X, weight), (X.repeat(weight, axis=0), np.ones(weight.sum())):
        forms.add(sparse.issparse(in_best_form(A, w)))
        rows = MixedRows.of(sparse.csr_array(A), w)
        dense_columns.append(np.sort(rows.columns[: rows.dense.shape[1]]))
    assert len(forms) == 1
    assert_array_equal(*dense_columns)
