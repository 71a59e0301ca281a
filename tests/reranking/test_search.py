"""The search for neighbours and its kernels, against dense products."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklmulti._kernels.listing import products_at
from sklmulti._kernels.reranking.similarity import shared_sums
from sklmulti._reranking import groups, search
from sklmulti._reranking.vectors import dots, keep_largest, unit_rows
from sklmulti._reranking.views import Span, View
from sklmulti._utils.compressed import compressed

SIZES = st.integers(1, 12)


def draw(seed, *shape):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) * (rng.random(shape) < 0.5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@given(seed=st.integers(0, 99), n_rows=SIZES, n_features=SIZES, k=SIZES)
def test_a_small_search_is_exact(container, seed, n_rows, n_features, k):
    table, rows = draw(seed, n_rows, n_features), draw(seed + 1, 5, n_features)
    index = search.build_index(container(table), 0)
    found, products = search.nearest(index, container(rows), k)
    exact = np.column_stack([np.maximum(rows @ table.T, 0), np.zeros((5, k))])
    assert_allclose(products, -np.sort(-exact)[:, :k], atol=1e-12)
    assert_allclose(np.take_along_axis(exact, found, axis=1), products, atol=1e-12)
    assert_array_equal(found < 0, products == 0)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_bounded_search_finds_most_neighbours(container, monkeypatch):
    monkeypatch.setattr(search, "LEAF_SIZE", 100)
    monkeypatch.setattr(search, "ROWS_PER_FEATURE", 150)
    rng = np.random.default_rng(0)
    centres = rng.random((100, 60)) ** 4 * (rng.random((100, 60)) < 0.2)
    points = unit_rows(
        centres[rng.integers(100, size=2100)] * rng.gamma(8, size=(2100, 60))
    )
    table, rows = points[100:], points[:100]
    index = search.build_index(container(table), 0)
    found, _ = search.nearest(index, container(rows), 5)
    exact = np.argsort(-rows @ table.T)[:, :5]
    assert all(len(set(row)) == 5 for row in found)
    assert np.mean([np.isin(a, b) for a, b in zip(exact, found, strict=True)]) > 0.9
    if container is np.asarray:
        assert len(index["trees"]) == search.N_TREES
    else:
        assert np.diff(index["postings"].indptr).max() == 150


def test_equal_rows_do_not_stop_the_trees(monkeypatch):
    monkeypatch.setattr(search, "LEAF_SIZE", 4)
    index = search.build_index(np.ones((50, 2)), 0)
    assert_allclose(search.nearest(index, np.ones((1, 2)), 2)[1], 2)


@given(seed=st.integers(0, 99), n_features=SIZES, k=SIZES)
def test_kernels(seed, n_features, k):
    table, rows = draw(seed, 7, n_features), draw(seed + 1, 5, n_features)
    picks = np.random.default_rng(seed).integers(7, size=(5, k))
    assert_allclose(
        dots(sparse.csr_array(rows), sparse.csr_array(table), picks),
        np.take_along_axis(rows @ table.T, picks, axis=1),
        atol=1e-12,
    )
    X, T = (compressed(sparse.csr_array(A)) for A in (rows, table))
    by_feature = compressed(sparse.csr_array(table.T))
    products = products_at(X, by_feature, 7, picks)
    assert_allclose(products, np.take_along_axis(rows @ table.T, picks, 1), atol=1e-12)
    sums = shared_sums(
        X, T, n_features, picks, np.outer(T.data, [1, 2, 3]), np.arange(3)
    )
    for power in range(3):
        exact = (power + 1) * (rows**power * (rows != 0)) @ table.T
        assert_allclose(
            sums[..., power], np.take_along_axis(exact, picks, 1), atol=1e-12
        )
    ranks = np.argsort(-np.abs(table)).argsort()
    kept = keep_largest(sparse.csr_array(table), k)
    assert_array_equal(kept.tocsr().toarray(), table * (ranks < k))


def test_a_table_is_compared_in_standard_units():
    X = np.random.default_rng(0).normal(size=(30, 4))
    skewed = np.column_stack([X * [1, 1e6, 1e-3, 5] + 7, np.full(30, 0.1)])
    view = View.fit(skewed, np.ones(30), Span(0, 5, is_dense=True))
    rows = unit_rows(view.unit_rows(skewed)[:, 1:])
    assert_allclose(rows[:, :4], unit_rows((X - X.mean(axis=0)) / X.std(axis=0)))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_groups_are_of_similar_rows(container, monkeypatch):
    monkeypatch.setattr(groups, "BLOCK_ROWS", 50)
    rng = np.random.default_rng(0)
    topic = rng.permutation(160) % 8
    X = container(unit_rows(np.eye(8)[topic] + 0.1 * rng.random((160, 8))))
    group = groups.similar_groups(X, sparse.csr_array((160, 2)), 5, 0)
    assert np.mean([np.ptp(topic[group == g]) == 0 for g in set(group)]) > 0.7


@given(seed=st.integers(0, 99), n_rows=st.integers(1, 60))
def test_no_group_is_too_small(seed, n_rows):
    X, Y = draw(seed, n_rows, 3), sparse.csr_array(draw(seed + 1, n_rows, 2) > 0)
    with mock.patch.object(groups, "BLOCK_ROWS", 16):
        sizes = np.bincount(groups.similar_groups(X, Y, 5, seed))
    assert min(n_rows, 5) <= sizes.min() <= sizes.max() < 10
