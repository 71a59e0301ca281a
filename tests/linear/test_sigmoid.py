import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from sklmulti import SigmoidClassifier

FORMATS = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def untuned(**params):
    return SigmoidClassifier(threshold=None, **params)


def oracle(alpha, **params):
    return LogisticRegression(
        C=1 / alpha, solver="newton-cholesky", tol=1e-12, **params
    )


@pytest.fixture(scope="module")
def data():
    return make_multilabel_classification(
        150, 30, n_classes=19, n_labels=3, length=12, random_state=0
    )


@FORMATS
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_each_label_is_a_weighted_logistic_regression(data, container, fit_intercept):
    X, Y = data
    rng = np.random.default_rng(0)
    weight, pos_weight = rng.uniform(0.1, 3, len(X)), rng.uniform(0.5, 9, Y.shape[1])
    model = untuned(
        alpha=0.7, pos_weight=pos_weight, fit_intercept=fit_intercept, tol=1e-18
    ).fit(container(X), Y, weight)
    for j in np.flatnonzero(Y.any(axis=0)):
        expected = oracle(
            0.7, fit_intercept=fit_intercept, class_weight={0: 1, 1: pos_weight[j]}
        ).fit(X, Y[:, j], weight)
        assert_allclose(model.coef_[j], expected.coef_[0], atol=1e-6)
        assert_allclose(model.intercept_[j], expected.intercept_[0], atol=1e-6)


def test_a_threshold_of_one_half_predicts_as_logistic_regression(data):
    X, Y = data[0], data[1][:, data[1].any(axis=0)]
    model = SigmoidClassifier(1, pos_weight=None, threshold=0.5, tol=1e-16).fit(X, Y)
    expected = OneVsRestClassifier(oracle(1)).fit(X, Y)
    assert_array_equal(model.predict(X), expected.predict(X))
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("rows", [slice(None), slice(50, None)], ids=["3", "2"])
def test_classes_stand_against_the_rest(rows):
    X, y = (part[rows] for part in load_iris(return_X_y=True))
    model = untuned(alpha=1, pos_weight=None, tol=1e-16).fit(X, y)
    expected = OneVsRestClassifier(oracle(1)).fit(X, y)
    assert model.coef_.shape == (len(expected.estimators_), 4)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@FORMATS
@given(seed=st.integers(0, 2**32 - 1), n_labels=st.integers(2, 19))
def test_a_label_does_not_depend_on_the_others(data, container, seed, n_labels):
    X, Y = container(data[0]), data[1]
    labels = np.random.default_rng(seed).permutation(Y.shape[1])[:n_labels]
    constant = np.tile([0, 1], (len(Y), 1))
    whole, part = untuned().fit(X, Y), untuned().fit(X, np.c_[constant, Y[:, labels]])
    # Some BLAS builds round a column of a product by its position.
    atol = 0 if sparse.issparse(X) else 1e-10
    assert_allclose(part.coef_[2:], whole.coef_[labels], rtol=0, atol=atol)
    assert_allclose(part.intercept_[2:], whole.intercept_[labels], rtol=0, atol=atol)
    assert_array_equal(part.n_iter_, [0, 0, *whole.n_iter_[labels]])


@pytest.mark.parametrize(
    ("name", "micro", "macro"),
    [("bibtex", 48, 40.1), ("cooking", 53, 35.5), ("yeast", 62.5, 44)],
)
def test_default_f1_on_real_data(load, name, micro, macro):
    X, Y, X_test, Y_test = load(name)
    predicted = SigmoidClassifier().fit(X, Y).predict(X_test)
    for average, floor in ("micro", micro), ("macro", macro):
        assert (
            100 * f1_score(Y_test, predicted, average=average, zero_division=0) >= floor
        )
