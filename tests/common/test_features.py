"""Every form of X and of `sample_weight` gives the same model, or a clear error."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer


def read_only(X):
    X = X.copy()
    for array in (X.data, X.indices, X.indptr):
        array.flags.writeable = False
    return X


def unsorted_duplicates(X):
    """Store each row backwards, and each entry as two halves."""
    order = np.lexsort((-X.indices, X.nonzero()[0])).repeat(2)
    arrays = X.data[order] / 2, X.indices[order], 2 * X.indptr
    return sparse.csr_matrix(arrays, shape=X.shape)


def wide_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def mapped(X, path):
    np.save(path, X.toarray())
    return np.load(path, mmap_mode="r")


def test_forms_of_x_agree_and_stay_unchanged(estimator, task, tmp_path):
    X, y = task
    X = sparse.csr_array(np.round(4 * X.toarray()) / 4)  # exact in float32
    expected = clone(estimator).fit(X, y).predict_proba(X)
    for form in (
        read_only(X),
        unsorted_duplicates(X),
        wide_indices(X),
        sparse.csc_matrix(X),
        sparse.coo_array(X),
        X.astype(np.float32),
        X.toarray(),
        np.asfortranarray(X.toarray(), dtype=np.float32),
        mapped(X, tmp_path / "X.npy"),
        pd.DataFrame(X.toarray()).add_prefix("x"),
    ):
        arrays = (form.data, form.indices) if hasattr(form, "indices") else form
        before = pickle.dumps(arrays)
        proba = clone(estimator).fit(form, y).predict_proba(form)
        single = getattr(form, "dtype", None) == np.float32
        assert_allclose(proba, expected, atol=1e-3 if single else 1e-6)
        assert pickle.dumps(arrays) == before


def test_integer_features(estimator, task):
    X, y = task
    counts = (3 * X.toarray()).astype(np.int8)
    expected = clone(estimator).fit(counts.astype(float), y).predict_proba(counts)
    assert_allclose(estimator.fit(counts, y).predict_proba(counts), expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_awkward_columns_converge(estimator, container):
    """A ConvergenceWarning is an error in this suite."""
    X, y = load_breast_cancer(return_X_y=True)
    assert clone(estimator).fit(container(X), y).score(container(X), y) > 0.93

    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    y = X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=150) > 0
    X = container(np.column_stack([X[:, 0] + 1e6, X[:, 1:], X[:, 1:], np.zeros(150)]))
    assert estimator.fit(X, y).score(X, y) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_the_scale_of_x_changes_nothing(estimator, task, container, factor):
    X, y = container(task[0].toarray()), task[1]
    plain, scaled = clone(estimator).fit(X, y), estimator.fit(factor * X, y)
    assert_allclose(scaled.predict_proba(factor * X), plain.predict_proba(X), atol=1e-6)
    assert_array_equal(scaled.predict(factor * X), plain.predict(X))


def test_weights_that_sum_to_one_change_nothing(estimator, task):
    X, y = task
    plain = clone(estimator).fit(X, y)
    estimator.fit(X, y, sample_weight=np.full(120, 1 / 120))
    assert_allclose(estimator.predict_proba(X), plain.predict_proba(X), atol=1e-6)
    assert_array_equal(estimator.predict(X), plain.predict(X))
    assert_allclose(estimator.inverse_propensity_, plain.inverse_propensity_)


def test_a_timestamp_does_not_set_the_penalty(estimator, task):
    X, y = task
    seconds = 1.7e9 + 1e7 * np.random.default_rng(0).random((120, 1))
    stamped = sparse.hstack([X, sparse.csr_array(seconds)], format="csr")
    plain = clone(estimator).fit(X, y).predict_proba(X)
    assert (
        np.abs(estimator.fit(stamped, y).predict_proba(stamped) - plain).mean() < 0.04
    )


@pytest.mark.filterwarnings("ignore:.* has no non-zero weight")
def test_features_that_are_all_zero(estimator):
    X, y = sparse.csr_array((12, 3)), np.array([0, 1, 1, 1, 1, 2] * 2)
    proba = estimator.fit(X, y).predict_proba(X)
    assert_allclose(proba.sum(axis=1), 1)
    assert_allclose(proba, proba[::-1])


@pytest.mark.parametrize(
    ("array", "position", "value", "message"),
    [
        ("data", 3, np.nan, "NaN"),
        ("data", 3, np.inf, "infinity"),
        ("indices", 3, 10**6, "index 1000000, outside its shape"),
        ("indices", 3, -1, "index -1, outside its shape"),
        ("indptr", 3, 10**6, "indptr must rise"),
    ],
)
def test_corrupt_x_is_refused(estimator, task, array, position, value, message):
    X, y = task
    estimator.fit(X, y)
    for corrupt in (X.copy(), X.tocsc()):
        getattr(corrupt, array)[position] = value
        with pytest.raises(ValueError, match=message):
            estimator.predict(corrupt)
        with pytest.raises(ValueError, match=message):
            clone(estimator).fit(corrupt, y)


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 1000))
def test_weights_equal_repeated_rows(estimator, task, seed):
    X, y = task
    counts = np.random.default_rng(seed).integers(0, 3, size=len(y))
    counts[np.unique(y, return_index=True, axis=0)[1]] = 2  # so that no class is lost
    rows = np.arange(len(y)).repeat(counts)
    models = []
    for kept, weight in ((np.arange(len(y)), counts), (rows, None)):
        model = clone(estimator)
        if "cv" in model.get_params():
            halves = [np.flatnonzero(kept % 2 == half) for half in (0, 1)]
            model.set_params(cv=[halves, halves[::-1]])
        if "threshold" in model.get_params():
            model.set_params(threshold="auto")
        models.append(model.fit(X[kept], y[kept], sample_weight=weight))
    weighted, repeated = models
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)
    if weighted.thresholds_ is not None:
        assert_allclose(weighted.thresholds_, repeated.thresholds_)


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ([-1.0] * 120, "negative"),
        ([np.nan] * 120, "NaN"),
        ([1e308] * 120, "at most"),
        ([1.0] * 3, r"\(120,\)"),
    ],
)
def test_bad_weights_are_refused(estimator, task, weight, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*task, sample_weight=weight)


def test_raw_texts_are_pointed_to_a_vectorizer(estimator):
    with pytest.raises(ValueError, match=r"X holds texts.*TextVectorizer"):
        estimator.fit(["sour dough", "soup"], [0, 1])


def test_empty_columns_change_nothing(estimator, task):
    X, y = task
    spread = sparse.csr_array((X.data, 50 * X.indices + 7, X.indptr), (120, 1000))
    expected = clone(estimator).fit(X, y).predict_proba(X)
    assert_allclose(estimator.fit(spread, y).predict_proba(spread), expected, atol=1e-6)
