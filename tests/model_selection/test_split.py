import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

from sklmulti.model_selection import (
    MultilabelStratifiedKFold,
    MultilabelStratifiedShuffleSplit,
)

indicators = arrays(bool, st.tuples(st.integers(5, 30), st.integers(2, 8)))
splitters = pytest.mark.parametrize(
    "cv",
    [
        MultilabelStratifiedKFold(3),
        MultilabelStratifiedKFold(3, shuffle=True, random_state=0),
        MultilabelStratifiedShuffleSplit(3, test_size=0.3, random_state=0),
    ],
    ids=["ordered", "shuffled", "shuffle_split"],
)


@pytest.fixture
def Y():
    return np.random.default_rng(0).random((400, 30)) < 0.4 / np.arange(1, 31)


def splits(cv, y):
    return list(cv.split(np.zeros(y.shape[0] if hasattr(y, "shape") else len(y)), y))


def count_per_fold(cv, Y):
    Y = sparse.csr_array(Y, dtype=int)
    return np.array([Y[test].sum(axis=0) for _, test in splits(cv, Y)])


def assert_in_proportion(counts, Y, share):
    """Random folds leave about a third of the counts over one deviation off."""
    expected = share * Y.sum(axis=0)
    deviation = np.sqrt(expected * (1 - share))
    assert (np.abs(counts - expected) <= np.maximum(deviation, 1)).all()


@given(indicators, st.integers(2, 5))
def test_folds_partition_the_rows_evenly(Y, n_splits):
    folds = splits(MultilabelStratifiedKFold(n_splits, shuffle=True, random_state=1), Y)
    rows, tests = np.arange(len(Y)), [test for _, test in folds]
    assert len(folds) == n_splits
    assert_array_equal(np.sort(np.concatenate(tests)), rows)
    assert np.ptp([len(test) for test in tests]) <= 1
    for train, test in folds:
        assert_array_equal(train, np.setdiff1d(rows, test))


@splitters
@given(Y=indicators, seed=st.integers(0, 99))
def test_label_order_and_empty_labels_change_nothing(cv, Y, seed):
    wider = np.column_stack([Y, np.zeros(len(Y), bool)])
    permuted = np.random.default_rng(seed).permutation(wider, axis=1)
    assert_equal(splits(cv, permuted), splits(cv, Y))


@splitters
def test_every_form_of_target_gives_the_same_splits(cv, Y):
    tags = [{f"tag{j}" for j in np.flatnonzero(row)} for row in Y]
    for y in sparse.coo_matrix(Y), pd.DataFrame(Y), Y.tolist(), tags, pd.Series(tags):
        assert_equal(splits(cv, y), splits(cv, Y))


@given(st.lists(st.sampled_from("abcd"), min_size=5, max_size=80), st.integers(2, 5))
def test_classes_are_spread_to_within_a_row(y, n_splits):
    y = np.array(y)
    folds = splits(MultilabelStratifiedKFold(n_splits), y)
    for name in set(y):
        assert np.ptp([np.sum(y[test] == name) for _, test in folds]) <= 1


def test_each_label_reaches_as_many_folds_as_it_can(Y):
    counts = count_per_fold(MultilabelStratifiedKFold(), Y)
    assert_array_equal((counts > 0).sum(axis=0), np.minimum(Y.sum(axis=0), 5))
    assert_in_proportion(counts, Y, 0.2)


def test_shuffle_split_divides_labels_in_proportion(Y):
    cv = MultilabelStratifiedShuffleSplit(4, test_size=0.25, random_state=0)
    assert_in_proportion(count_per_fold(cv, Y), Y, 0.25)
    assert len({tuple(test) for _, test in splits(cv, Y)}) == 4


def test_shuffle_split_gives_no_small_class_wholly_to_the_test_part():
    y = np.repeat(np.arange(150), 4)
    for _, test in splits(MultilabelStratifiedShuffleSplit(random_state=0), y):
        assert np.bincount(y[test]).max() == 1


@pytest.mark.parametrize(
    ("train_size", "test_size"),
    [(None, None), (None, 0.333), (0.333, None), (7, None), (0.5, 0.2), (100, 0.1)],
)
def test_shuffle_split_sizes_are_those_of_scikit_learn(Y, train_size, test_size):
    sizes = {"train_size": train_size, "test_size": test_size, "random_state": 0}
    [(train, test)] = splits(MultilabelStratifiedShuffleSplit(1, **sizes), Y)
    [expected] = splits(ShuffleSplit(1, **sizes), Y)
    assert [len(train), len(test)] == [len(rows) for rows in expected]
    assert not set(train) & set(test)


def test_seeds_differ(Y):
    first, second = (
        splits(MultilabelStratifiedKFold(shuffle=True, random_state=seed), Y)[0][1]
        for seed in (0, 1)
    )
    assert set(first) != set(second)


@splitters
@pytest.mark.parametrize("routing", [False, True])
def test_pickles_and_serves_a_search(cv, Y, routing):
    copy = pickle.loads(pickle.dumps(cv))
    assert_equal(splits(copy, Y), splits(cv, Y))
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 99]}, cv=copy)
        search.fit(Y.astype(float), Y)
    assert (search.n_splits_, search.best_params_) == (3, {"n_neighbors": 1})


@pytest.mark.parametrize(
    ("splitter", "params", "message"),
    [
        (MultilabelStratifiedKFold, {"n_splits": 1}, "n_splits must be .* got 1"),
        (MultilabelStratifiedKFold, {"n_splits": 401}, "n_splits=401 .*n_samples=400"),
        (MultilabelStratifiedKFold, {"shuffle": "yes"}, "shuffle must be"),
        (MultilabelStratifiedKFold, {"random_state": 0}, "unless shuffle=True"),
        (MultilabelStratifiedShuffleSplit, {"test_size": 1.5}, "test_size .* got 1.5"),
        (MultilabelStratifiedShuffleSplit, {"test_size": 1.0}, "give 0 and 400"),
        (MultilabelStratifiedShuffleSplit, {"train_size": 0.001}, "give 0 and 400"),
        (
            MultilabelStratifiedShuffleSplit,
            {"train_size": 300, "test_size": 0.5},
            "give 300 and 200",
        ),
    ],
)
def test_bad_parameters(Y, splitter, params, message):
    with pytest.raises(ValueError, match=message):
        splits(splitter(**params), Y)


@splitters
def test_bad_arguments(cv, Y):
    with pytest.raises(ValueError, match="399 and 400"):
        cv.split(Y[1:], Y)
    with pytest.raises(ValueError, match="requires y"):
        cv.split(Y)
    with pytest.warns(UserWarning, match="groups parameter is ignored"):
        cv.split(Y, Y, groups=np.arange(400))


def test_few_empty_pairs_on_citeulike(load):
    cv = MultilabelStratifiedKFold(shuffle=True, random_state=0)
    # iterative-stratification leaves 2,737.
    assert (count_per_fold(cv, load("citeulike-8k").Y) == 0).sum() <= 2737
