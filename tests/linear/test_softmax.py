import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.linear_model import LogisticRegression

from sklmulti import SoftmaxClassifier
from sklmulti._solvers.newton import softmax as solver
from sklmulti._utils import validation
from sklmulti.datasets import make_long_tail_classification


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("rows", [slice(None), slice(50, None)], ids=["3", "2"])
def test_classes_match_logistic_regression(container, fit_intercept, rows):
    X, y = (part[rows] for part in load_iris(return_X_y=True))
    weight = np.random.default_rng(0).uniform(0.1, 3, len(y))
    model = SoftmaxClassifier(2, threshold=None, fit_intercept=fit_intercept, tol=1e-18)
    model.fit(container(X), y, weight)
    expected = LogisticRegression(
        C=1 / 2, fit_intercept=fit_intercept, solver="newton-cg", tol=1e-10
    ).fit(X, y, weight)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_labels_reach_the_optimum_of_the_written_objective(container, monkeypatch):
    monkeypatch.setattr(solver, "BATCH_SCORES", 1)  # three batches
    X, Y = make_multilabel_classification(150, 6, n_classes=4, length=5, random_state=0)
    Y[0], Y[1] = 0, 1
    weight = np.random.default_rng(0).uniform(0.1, 3, len(Y))

    def objective(flat):
        W, b = flat[:-4].reshape(4, 6), flat[-4:]
        scores = X @ W.T + b
        negatives = np.log1p(((1 - Y) * np.exp(scores)).sum(axis=1))
        positives = np.log1p((Y * np.exp(-scores)).sum(axis=1))
        return weight @ (negatives + positives) + 0.5 / 2 * np.sum(W**2)

    best = optimize.minimize(objective, np.zeros(28), jac="cs", tol=1e-9).x
    model = SoftmaxClassifier(0.5, tol=1e-16).fit(container(X), Y, weight)
    assert_allclose(np.r_[model.coef_.ravel(), model.intercept_], best, atol=1e-5)


def test_a_class_of_no_weight_leaves_the_binary_model():
    X, y = load_iris(return_X_y=True)
    weighted = SoftmaxClassifier().fit(X, y, y > 0).predict_proba(X)
    dropped = SoftmaxClassifier().fit(X[50:], y[50:]).predict_proba(X)
    assert_allclose(weighted[:, 1:], dropped, atol=1e-12)


def test_labels_that_never_vary_do_not_move_the_others():
    X, Y = make_multilabel_classification(random_state=0)
    padded = SoftmaxClassifier().fit(X, np.c_[np.tile([0, 1], (len(Y), 1)), Y])
    assert_allclose(padded.coef_[2:], SoftmaxClassifier().fit(X, Y).coef_, atol=1e-12)


def test_memory_does_not_grow_with_rows_times_labels():
    n_rows, n_classes = 20_000, 500
    y = np.arange(n_rows) % n_classes
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    tracemalloc.start()
    try:
        SoftmaxClassifier(tol=1e-2, threshold=None).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n_rows * n_classes / 5


def test_work_arrays_that_cannot_fit_are_refused(monkeypatch):
    X, y = load_iris(return_X_y=True)
    monkeypatch.setattr(validation, "physical_memory", lambda: 4 * 8 * 3 * 4)
    with pytest.raises(MemoryError, match=r"softmax solver.*RobustHingeClassifier"):
        SoftmaxClassifier().fit(X, y)


def test_default_precision_on_bibtex(load):
    X, Y, X_test, Y_test = load("bibtex")
    best = SoftmaxClassifier().fit(X, Y).decision_function(X_test).argmax(axis=1)
    assert Y_test.toarray()[np.arange(len(best)), best].mean() >= 0.635


def test_default_accuracy_on_clinc150(load):
    X, y, X_test, y_test = load("clinc150")
    # LogisticRegression(C=10) has 91.3%.
    assert SoftmaxClassifier().fit(X, y).score(X_test, y_test) >= 0.913 - 0.008


def test_the_level_of_the_scores_does_not_depend_on_tol():
    """Otherwise the thresholds of roughly solved folds would not suit the model."""
    X, Y = make_long_tail_classification(
        600, 100, 200, labels_per_row=20, random_state=0
    )
    rough, exact = (
        SoftmaxClassifier(3.0, threshold=None, tol=tol).fit(X, Y).decision_function(X)
        for tol in (1e-2, 1e-9)
    )
    assert abs(rough.mean() - exact.mean()) < 0.1
