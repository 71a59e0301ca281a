import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier

from sklmulti.model_selection import (
    MultilabelStratifiedGroupKFold,
    MultilabelStratifiedKFold,
)


def draw(seed, n_samples=600):
    """Return long-tailed labels, and groups whose rows share half of theirs."""
    rng, rates = np.random.default_rng(seed), 0.3 / np.arange(1, 61)
    groups = rng.integers(n_samples // 5, size=n_samples)
    shared = rng.random((n_samples, 60)) < rates
    return shared[groups] | (rng.random((n_samples, 60)) < rates), groups


def rows_tested(cv, y, groups):
    return [test for _, test in cv.split(groups, y, groups)]


def empty_pairs(cv, Y, groups):
    return sum((Y[test].sum(axis=0) == 0).sum() for test in rows_tested(cv, Y, groups))


@settings(max_examples=100)
@given(st.lists(st.integers(1, 30), min_size=4, max_size=12), st.integers(2, 4))
def test_groups_stay_whole_and_folds_even(sizes, n_splits):
    rng = np.random.default_rng(sum(sizes))
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    Y = rng.random((len(groups), 4)) < 0.1
    cv = MultilabelStratifiedGroupKFold(n_splits, shuffle=True, random_state=0)
    for train, test in cv.split(Y, Y, groups):
        assert_array_equal(np.sort([*train, *test]), np.arange(len(Y)))
        assert not set(groups[train]) & set(groups[test])
        assert 0 < len(test) < len(Y) / n_splits + max(sizes)
    assert sorted(np.concatenate(rows_tested(cv, Y, groups))) == list(range(len(Y)))


def test_small_groups_even_out_a_large_one():
    """The large group has no label, which alone would place it last."""
    groups = np.append(np.zeros(40, int), np.arange(1, 61))
    Y = np.column_stack([groups > 0, groups > 30])
    tests = rows_tested(MultilabelStratifiedGroupKFold(2), Y, groups)
    assert list(map(len, tests)) == [50, 50]


@given(st.integers(0, 999))
def test_fewer_empty_pairs_than_group_k_fold(seed):
    Y, groups = draw(seed)
    ours = empty_pairs(MultilabelStratifiedGroupKFold(), Y, groups)
    assert ours < empty_pairs(GroupKFold(), Y, groups)


def test_fewer_empty_pairs_on_cooking(load):
    Y = sparse.csr_array(load("cooking").Y)
    groups = np.random.default_rng(0).integers(1000, size=Y.shape[0])
    ours = empty_pairs(MultilabelStratifiedGroupKFold(), Y, groups)
    assert ours < 0.7 * empty_pairs(GroupKFold(), Y, groups)


def test_groups_of_one_row_give_the_ungrouped_folds():
    Y, _ = draw(0)
    assert_equal(
        list(MultilabelStratifiedGroupKFold().split(Y, Y, np.arange(len(Y)))),
        list(MultilabelStratifiedKFold().split(Y, Y)),
    )


def test_forms_of_target_and_of_groups_agree():
    (Y, groups), cv = draw(0), MultilabelStratifiedGroupKFold()
    expected, names = rows_tested(cv, Y, groups), [f"g{group:03}" for group in groups]
    tags = [{f"tag{j}" for j in np.flatnonzero(row)} for row in Y]
    partial = np.where(Y | (groups % 2 == 0)[:, None], Y, np.nan)
    for y in tags, sparse.csr_matrix(Y[:, ::-1]), partial:
        assert_equal(rows_tested(cv, y, groups), expected)
    for same in names, pd.Series(names, dtype="category"), groups.astype("M8[D]"):
        assert_equal(rows_tested(cv, Y, same), expected)


def test_seeds_differ():
    first, second = (
        rows_tested(
            MultilabelStratifiedGroupKFold(shuffle=True, random_state=seed), *draw(0)
        )
        for seed in (0, 1)
    )
    assert set(first[0]) != set(second[0])


@pytest.mark.parametrize("routing", [False, True])
def test_pickles_and_serves_a_search(routing):
    Y, groups = draw(0, 100)
    cv = pickle.loads(pickle.dumps(MultilabelStratifiedGroupKFold(3)))
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(KNeighborsClassifier(1), {}, cv=cv)
        assert search.fit(Y.astype(float), Y, groups=groups).n_splits_ == 3


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (None, r"shape \(4,\), one group per row; got None"),
        (np.eye(4), r"got shape \(4, 4\)"),
        ([1, 1, 2, 2], "n_splits=3 needs as many groups; got 2"),
        (["a", "b", np.nan, "c"], "missing value at row 2"),
        (np.array([1, np.nan, 2, 3]), "missing value at row 1"),
        (pd.Series(["a", "b", "c", None], dtype="string"), "missing value at row 3"),
        (["a", 1, "b", "c"], "all strings or all numbers"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        MultilabelStratifiedGroupKFold(3).split(None, np.eye(4), groups)
